cuda_kernel_sources = []
if have_cuda
  cuda_kernel_sources = [
    custom_target(
      'device-functions.c',
      # Each may use those above it.
      input: files(
        '../common/parameters.h',
        'parameters.h',
        'core.cuh',
        '../common/demosaic.h',
        '../common/pixel.h',
        '../common/warp.h',
        'packing.cuh',
        'matrix.cuh',
        'read.cuh',
        'pointwise.cuh',
        'geometry.cuh',
        'stage.cuh',
        'weights.cuh',
        'resample.cuh',
        'separable.cuh',
        'raw-tile.cuh',
        'band.cuh',
        'banded.cuh',
        'long-filter.cuh',
        'fields.cuh',
        'warp.cuh',
        'demosaic.cuh',
        'stencils.cuh',
        'stencil.cuh',
        'banded-stencil.cuh',
        'sums.cuh',
        'reducer.cuh',
        'reduce.cuh',
        'write.cuh',
        'pass.cuh',
      ),
      output: 'device-functions.c',
      command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'],
    ),
  ]
endif
