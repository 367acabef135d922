portable_rows = files(
  'load.c',
  'narrow.c',
  'pixel.c',
  'pointwise.c',
  'positions.c',
  'resample.c',
  'stencils.c',
  'store.c',
  'reduce.c',
  'warp.c',
  'warp-source.c',
)
x86_rows = files(
  'x86/load.c',
  'x86/narrow.c',
  'x86/repack.c',
  'x86/resample.c',
  'x86/store.c',
  'x86/reduce.c',
  'x86/yuv.c',
)
wide_rows = files(
  'avx512/load.c',
  'avx512/resample.c',
  'avx512/store.c',
  'x86/narrow.c',
  'x86/yuv.c',
)

# Nothing here may change a result: the rows round by adding a constant, and NaN has a meaning.
row_args = cc.get_supported_arguments(
  '-fno-fast-math',
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
)

row_levels = {'baseline': [portable_rows + files('dispatch.c'), []]}
if host_machine.cpu_family() == 'x86_64'
  avx2_args = ['-mavx2', '-mfma', '-mf16c']
  avx512_args = avx2_args + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  row_args += '-DCPU_HAVE_X86'
  row_levels += {
    'avx2': [portable_rows, avx2_args],
    'avx512': [portable_rows, avx512_args],
    'x86': [x86_rows, avx2_args + cc.get_supported_arguments('-mno-avx512f')],
    'x86_wide': [wide_rows, avx512_args],
  }
endif

row_libraries = []
foreach level, build : row_levels
  row_libraries += static_library(
    'rows-' + level,
    build[0],
    c_args: row_args + build[1] + ['-DCPU_LEVEL=' + level],
    include_directories: root_include,
    override_options: ['optimization=3'],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
cpu_kernels = [static_library('rows', link_whole: row_libraries, pic: true)]
