subdir('cpu')
subdir('cuda')

fusion_sources = files(
  'arena.c',
  'builder.c',
  'color.c',
  'cut-pass.c',
  'cut-search.c',
  'cuts.c',
  'describe.c',
  'error.c',
  'fields.c',
  'format.c',
  'history.c',
  'long-axis.c',
  'node.c',
  'operation.c',
  'ops/convert.c',
  'ops/field.c',
  'ops/filter.c',
  'ops/filters.c',
  'ops/light.c',
  'ops/measure.c',
  'ops/read.c',
  'ops/reread.c',
  'ops/resize.c',
  'ops/stack.c',
  'ops/stencils.c',
  'ops/warp.c',
  'picture.c',
  'plan.c',
  'planner.c',
  'precision.c',
  'runner.c',
  'simplify.c',
  'split.c',
  'subjob.c',
  'text.c',
  'view.c',
  'weights.c',
)

fusion_deps = [glib_dep, gmodule_dep, math_dep]
fusion_lib = static_library(
  'fusion',
  fusion_sources + cpu_backend_sources + cuda_backend_sources,
  include_directories: root_include,
  dependencies: fusion_deps + [cuda_headers_dep],
  # A node type that a back end's switch leaves out must fail every build.
  c_args: '-Werror=switch',
  link_with: cpu_kernels,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  implicit_include_directories: false,
)
fusion_dep = declare_dependency(
  include_directories: root_include,
  dependencies: fusion_deps,
  link_with: fusion_lib,
)
