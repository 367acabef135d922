cuda_backend_sources = files('absent.c')
if have_cuda
  cuda_backend_sources = cuda_kernel_sources + files(
    'backend.c',
    'block.c',
    'compiler.c',
    'context.c',
    'disk-cache.c',
    'driver.c',
    'generate.c',
    'kernel-cache.c',
    'launch.c',
    'library.c',
    'parts-resample.c',
    'parts-value.c',
    'parts-window.c',
    'route.c',
    'schedule.c',
    'tallies.c',
    'tiling.c',
    'transfer.c',
    'workspace.c',
  )
endif
