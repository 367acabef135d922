foreach name, sources : {
  'cpu-graphs': ['cpu-graphs.c', 'cpu-oracle.c'],
  'cpu-resample': ['cpu-resample.c'],
  'cpu-rows': ['cpu-rows.c'],
  'cpu-threads': ['cpu-threads.c'],
  'cpu-warp': ['cpu-warp.c'],
}
  glib_tests += [[executable(name, sources, dependencies: fusion_dep), 'cpu']]
endforeach

core_programs = ['cpu-plans', 'cut-search', 'planner']
core_programs += have_cuda ? ['kernel-cache', 'kernels-compile', 'kernels-run'] : []
chains_lib = static_library('chains', 'chains.c', dependencies: fusion_dep)
foreach name : core_programs
  program = executable(
    name,
    name + '.c',
    dependencies: [fusion_dep, cuda_headers_dep],
    link_with: chains_lib,
  )
  glib_tests += [[program, name == 'kernels-run' ? 'cuda' : 'cpu']]
endforeach

if have_cuda
  program = executable(
    'context-cache',
    ['context-cache.c', model_source],
    dependencies: [fusion_dep, cuda_headers_dep, gmodule_dep],
  )
  glib_tests += [[program, 'cuda']]
endif
