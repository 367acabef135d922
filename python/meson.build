# The build folder gets a whole package, which the tests import. Only pip installs it.
python_package = []
if get_option('wheel')
  python_dep = python.dependency(required: false)
  if not python_dep.found()
    error('Python\'s headers are missing. On Debian and Ubuntu, install python3-dev.')
  endif
else
  python_dep = dependency(
    'python3',
    version: '>= 3.11',
    method: 'pkg-config',
    required: get_option('python'),
  )
endif
if not python_dep.found()
  subdir_done()
endif

native_sources = files(
  'native/chain.c',
  'native/children.c',
  'native/decoders.c',
  'native/detour.c',
  'native/frame-api.c',
  'native/handover.c',
  'native/module.c',
  'native/pipeline-api.c',
  'native/pipeline.c',
  'native/record-api.c',
  'native/regions.c',
  'native/source.c',
  'native/tensor-api.c',
  'native/tensor.c',
  'native/transform-api.c',
  'native/transform.c',
  'native/upright.c',
  have_cuda ? 'native/gpu.c' : 'native/gpu-stub.c',
)
native_deps = [
  python_dep.partial_dependency(compile_args: true, includes: true).as_system(),
  gst_base_dep,
  gst_fused_dep,
  gst_video_dep,
  math_dep,
  have_cuda ? [gmodule_dep, gst_cuda_dep, cuda_headers_dep] : [],
]

subdir('gstfused')
