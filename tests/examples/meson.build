moving_boxes = executable('moving-boxes', 'moving-boxes.c', dependencies: gst_video_dep)
rtsp_wall = executable('rtsp-wall', 'rtsp-wall.c', include_directories: include_directories('../..'), dependencies: gst_app_dep)
python_tests += [
  'examples/test_camera_examples.py',
  'examples/test_demo.py',
  'examples/test_documents.py',
  'examples/test_kernel_counts.py',
  'examples/test_launch.py',
  'examples/test_many_decoders.py',
  'examples/test_pygobject.py',
  'examples/test_pytorch.py',
  'examples/test_rtsp_wall.py',
  'examples/test_warp_examples.py',
]
