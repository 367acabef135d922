suite += 'python tests/peers/photos.py'
