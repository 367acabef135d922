python_tests += [
  'peers/test_bayer.py',
  'peers/test_decoders.py',
  'peers/test_ffmpeg.py',
  'peers/test_photos.py',
  'peers/test_real_nnstreamer.py',
  'peers/test_recipes.py',
  'peers/test_warps.py',
  'peers/test_zscale.py',
]
