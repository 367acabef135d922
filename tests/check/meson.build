# Each program and its sources. Tests register themselves, and main() is the support library's.
check_programs = {
  'support': files('support.c'),
}

foreach name, sources : check_programs
  executable(name, sources, dependencies: test_support_dep)
  suite += 'check tests/check/' + name
endforeach
