examples = []
examples_option = get_option('examples')
example_app_dep = dependency('gstreamer-app-1.0', required: examples_option)
if not example_app_dep.found()
  subdir_done()
endif

examples += executable('watchdog', 'watchdog.c', dependencies: gst_dep)
examples += executable(
  'align-faces',
  'align-faces.c',
  dependencies: [gst_fused_dep, example_app_dep, gst_video_dep],
)
examples += executable(
  'cameras',
  'cameras.c',
  c_args: have_cuda ? ['-DWITH_CUDA'] : [],
  dependencies: [gst_fused_dep, example_app_dep, have_cuda ? [gst_cuda_dep, cuda_headers_dep] : []],
)
if have_cuda
  examples += executable(
    'cuda-appsink',
    'cuda-appsink.c',
    dependencies: [gst_fused_dep, example_app_dep, gst_cuda_dep, cuda_headers_dep],
  )
endif
