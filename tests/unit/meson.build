foreach name, sources : {
  'cpu-graphs': ['cpu-graphs.c', 'cpu-oracle.c'],
  'cpu-resample': ['cpu-resample.c'],
  'cpu-rows': ['cpu-rows.c'],
  'cpu-threads': ['cpu-threads.c'],
}
  executable(name, sources, dependencies: fusion_dep)
  suite += 'gtest tests/unit/' + name
endforeach

core_programs = ['planner'] + (have_cuda ? ['kernel-cache', 'kernels-compile', 'kernels-run'] : [])
chains_lib = static_library('chains', 'chains.c', dependencies: fusion_dep)
foreach name : core_programs
  executable(name, name + '.c', dependencies: [fusion_dep, cuda_headers_dep], link_with: chains_lib)
  suite += 'gtest tests/unit/@0@ 120'.format(name)
endforeach
