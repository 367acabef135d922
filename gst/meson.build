plugin_sources = files(
  'array.c',
  'boxes.c',
  'caps-tensor.c',
  'caps.c',
  'deferred.c',
  'element-allocation.c',
  'element-cache.c',
  'element-caps.c',
  'element-input.c',
  'element-output.c',
  'element-update.c',
  'element.c',
  'elements/convert.c',
  'elements/crop-size.c',
  'elements/crop-windows.c',
  'elements/cropresize.c',
  'elements/filter.c',
  'elements/formats.c',
  'elements/reduce.c',
  'engine.c',
  'errors.c',
  'frame.c',
  'metas.c',
  'neighbours.c',
  'outlet.c',
  'pinned.c',
  'plugin.c',
  'pool.c',
  'reading.c',
  'records.c',
  'route.c',
  'settings.c',
  'step.c',
)
plugin_deps = [fusion_dep, gst_dep, gst_video_dep]
if have_cuda
  plugin_sources += files('device-cuda.c', 'device-memory.c', 'gpu.c', 'keeper.c')
  plugin_deps += [gst_cuda_dep, cuda_headers_dep]
else
  plugin_sources += files('device-none.c')
endif

gst_analytics_dep = dependency('gstreamer-analytics-1.0', required: false)
if gst_analytics_dep.found()
  plugin_deps += declare_dependency(
    dependencies: gst_analytics_dep,
    compile_args: ['-DHAVE_ANALYTICS', '-DGST_USE_UNSTABLE_API'],
  )
endif

gst_fused_plugin = shared_library(
  'gstfused',
  plugin_sources,
  dependencies: plugin_deps,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

install_headers('fused/meta.h', subdir: 'gstreamer-1.0/gst/fused')
gst_fused_dep = declare_dependency(include_directories: root_include, dependencies: gst_dep)
meson.override_dependency('gst-fused', gst_fused_dep)

import('pkgconfig').generate(
  name: 'gst-fused',
  description: 'The geometry and statistics metas of the gst-fused elements',
  version: meson.project_version(),
  subdirs: 'gstreamer-1.0',
  requires: 'gstreamer-1.0',
)
