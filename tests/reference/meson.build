reference_lib = static_library(
  'reference',
  files(
    'bayer.c',
    'chain.c',
    'colour.c',
    'cropresize.c',
    'fields.c',
    'filter.c',
    'layout.c',
    'light.c',
    'picture.c',
    'resample.c',
    'settings.c',
    'stack.c',
    'verify-measures.c',
    'verify-round.c',
    'verify.c',
    'warp-map.c',
    'warp.c',
  ),
  dependencies: test_support_dep,
)
reference_dep = declare_dependency(dependencies: test_support_dep, link_with: reference_lib)
