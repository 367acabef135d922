subdir('cpu')
subdir('cuda')

fusion_sources = files()

fusion_deps = [glib_dep, gmodule_dep, math_dep]
fusion_lib = static_library(
  'fusion',
  fusion_sources + cpu_backend_sources + cuda_backend_sources,
  include_directories: root_include,
  dependencies: fusion_deps + [cuda_headers_dep],
  link_with: cpu_kernels,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
fusion_dep = declare_dependency(
  include_directories: root_include,
  dependencies: fusion_deps,
  link_with: fusion_lib,
)
