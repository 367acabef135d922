executable('moving-boxes', 'moving-boxes.c', dependencies: gst_video_dep)
suite += [
  'python tests/examples/documents.py',
  'python tests/examples/kernel_counts.py 240',
  'python tests/examples/launch.py',
  'python tests/examples/pytorch.py 240',
]
