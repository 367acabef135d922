test_support_deps = [gst_check_dep, gst_app_dep, gst_video_dep, gmodule_dep, math_dep]
model_source = []
if have_cuda
  model_source = files('model.c')
  test_support_deps += [gst_cuda_dep, cuda_headers_dep]
endif

test_support_lib = static_library(
  'test-support',
  files(
    'cameras.c',
    'formats.c',
    'frames.c',
    'gpu.c',
    'guard.c',
    'main.c',
    'packing.c',
    'rig.c',
    'test.c',
  ),
  model_source,
  c_args: '-D_GNU_SOURCE',
  include_directories: root_include,
  dependencies: test_support_deps,
)
tsan_lib = []
if get_option('b_sanitize') == 'thread'
  tsan_lib = static_library(
    'tsan-glib',
    'tsan-glib.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: gst_dep,
  )
endif
test_support_dep = declare_dependency(
  include_directories: root_include,
  dependencies: test_support_deps,
  link_with: test_support_lib,
  link_whole: tsan_lib,
)
