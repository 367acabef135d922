worker_sources = files('cameras.c', 'pipeline.c', 'reference.c', 'worker.c')
if have_cuda
  worker_sources += files('kernel-floor.c', 'kernel-fused.c', 'kernel-npp.c', 'replay.c')
  worker_sources += files('../../gst/caps/formats.c', '../../gst/caps/probe.c')
endif
benchmark_worker = executable(
  'benchmark-worker',
  worker_sources,
  include_directories: include_directories('../../gst'),
  dependencies: [reference_dep, fusion_dep],
)
python_tests += 'benchmarks/test_trial.py'
