emulator = []
if have_cuda and add_languages('cpp', required: false, native: false)
  emulator_settings = {
    'dependencies': [cuda_headers_dep, dependency('dl'), dependency('threads')],
    'cpp_args': ['-Wno-missing-field-initializers', '-fcf-protection=none', '-g1'],
    # Sanitizers cannot follow the fibers; kernels get their own instrumentation.
    'override_options': ['cpp_std=c++17', 'b_sanitize=none', 'optimization=1'],
    'link_args': ['-Wl,-z,nodelete'],
  }
  emulator = [
    shared_library(
      'cuda',
      ['context.cpp', 'grid.cpp', 'memory.cpp', 'module.cpp', 'stream.cpp', 'unsupported.c'],
      soversion: '1',
      kwargs: emulator_settings,
    ),
    shared_library('nvrtc', 'nvrtc.cpp', kwargs: emulator_settings),
    shared_library(
      'nvcuvid',
      'unsupported.c',
      c_args: '-DVIDEO_DECODER',
      soversion: '1',
      override_options: ['b_sanitize=none'],
    ),
  ]
  emulate = fs.copyfile('emulate')
  emulator += emulate
  foreach header : ['abi.h', 'device.h', 'device-math.h', 'device-matrix.h']
    emulator += fs.copyfile(header)
  endforeach
  alias_target('emulator', emulator)
  # Tests depend on this. Meson would put the folder of a library that a test depends on into
  # LD_LIBRARY_PATH, and the emulator would then pass for a GPU.
  emulator = custom_target(output: 'built', command: ['touch', '@OUTPUT@'], depends: emulator)
endif
