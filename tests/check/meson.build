gst_analytics_dep = dependency('gstreamer-analytics-1.0', required: false)
check_settings = {
  'c_args': gst_analytics_dep.found() ? ['-DHAVE_ANALYTICS'] : [],
  'dependencies': [reference_dep, gst_analytics_dep, dependency('gstreamer-controller-1.0')],
}
check_helpers = static_library('helpers', 'life-support.c', 'marks.c', 'random-line.c', 'wall.c', kwargs: check_settings)

# Few programs, since each process pays for a CUDA context. Each file is a test of its own.
foreach name, sources : {
  'elements': [
    'alpha-weights.c',
    'background.c',
    'bad-input.c',
    'bands.c',
    'batches.c',
    'bayer.c',
    'caps-queries.c',
    'colorimetry.c',
    'colour.c',
    'cuts.c',
    'every-format.c',
    'filters.c',
    'float-sums.c',
    'formats.c',
    'format-choice.c',
    'fusion.c',
    'geometry.c',
    'interlacing.c',
    'measures.c',
    'negotiation.c',
    'nnstreamer.c',
    'one-field.c',
    'random.c',
    'resize.c',
    'sizes.c',
    'slips.c',
    'tensors.c',
    'tone-map.c',
    'warps.c',
  ],
  'life': [
    'fault-buffers.c',
    'fault-races.c',
    'fault-settings.c',
    'life-batch-policy.c',
    'life-batch-pools.c',
    'life-batch-sources.c',
    'life-batch-storm.c',
    'life-changes.c',
    'life-cuda.c',
    'life-links.c',
    'life-memory.c',
    'life-metas.c',
    'life-pools.c',
    'life-qos.c',
    'life-sharing.c',
  ],
  'cameras': ['camera-caps.c', 'camera-metas.c', 'clips.c', 'random-cameras.c'],
  'camera-compiles': ['camera-compiles.c'],
  'metas': ['box-filters.c', 'boxes.c', 'foreign-metas.c', 'stock-elements.c', 'warp-boxes.c', 'warp-maps.c'],
  'support': ['support.c'],
}
  program = executable(name, sources, link_with: check_helpers, kwargs: check_settings)
  check_tests += [[program, sources]]
endforeach

python_tests += 'check/test_fault_driver.py'
