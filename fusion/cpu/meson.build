cpu_backend_sources = files(
  'arithmetic.c',
  'backend.c',
  'geometry.c',
  'precision.c',
  'program.c',
  'resample.c',
  'sink.c',
  'step.c',
  'tally.c',
  'threads.c',
  'weights.c',
  'yuv.c',
)
