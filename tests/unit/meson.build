foreach name, sources : {
  'cpu-graphs': ['cpu-graphs.c', 'cpu-oracle.c'],
}
  executable(name, sources, dependencies: fusion_dep)
  suite += 'gtest tests/unit/' + name
endforeach
