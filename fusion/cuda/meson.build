cuda_backend_sources = files('absent.c')
if have_cuda
  cuda_backend_sources += files('context.c', 'driver.c', 'library.c')
endif
