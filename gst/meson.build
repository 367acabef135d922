plugin_sources = files(
  'base/array.c',
  'base/element.c',
  'base/input.c',
  'base/negotiation.c',
  'base/output.c',
  'base/promises.c',
  'base/properties.c',
  'base/proposal.c',
  'base/propose-allocation.c',
  'base/qos.c',
  'base/slips.c',
  'base/transform.c',
  'base/update.c',
  'caps/answers.c',
  'caps/caps.c',
  'caps/fixate.c',
  'caps/formats.c',
  'caps/light.c',
  'caps/peer.c',
  'caps/probe.c',
  'caps/structure.c',
  'caps/templates.c',
  'caps/tensor.c',
  'chain/cache.c',
  'chain/chain.c',
  'chain/deferred-memory.c',
  'chain/executor.c',
  'chain/job.c',
  'chain/measurement.c',
  'chain/neighbours.c',
  'chain/stack.c',
  'cuda/stream.c',
  'elements/batch/agreement.c',
  'elements/batch/arrivals.c',
  'elements/batch/collector.c',
  'elements/batch/element.c',
  'elements/batch/frame.c',
  'elements/batch/pad-object.c',
  'elements/batch/pad.c',
  'elements/batch/task.c',
  'elements/batch/turns.c',
  'elements/batch/upstream.c',
  'elements/clip.c',
  'elements/convert/element.c',
  'elements/convert/likely-slips.c',
  'elements/cropresize/element.c',
  'elements/cropresize/likely-slips.c',
  'elements/cropresize/properties.c',
  'elements/cropresize/regions.c',
  'elements/cropresize/settings.c',
  'elements/cropresize/size.c',
  'elements/cropresize/windows.c',
  'elements/filter.c',
  'elements/reduce/element.c',
  'elements/reduce/histories.c',
  'elements/slots.c',
  'elements/warp/boxes.c',
  'elements/warp/element.c',
  'elements/warp/matrices.c',
  'elements/warp/properties.c',
  'elements/warp/settings.c',
  'elements/warp/steps.c',
  'errors.c',
  'memory/allocation.c',
  'memory/layout.c',
  'memory/pinned.c',
  'memory/pool.c',
  'memory/request.c',
  'memory/trimmer.c',
  'memory/unpack.c',
  'meta/box-list.c',
  'meta/box-tree.c',
  'meta/describe.c',
  'meta/foreign.c',
  'meta/frames.c',
  'meta/geometry.c',
  'meta/points.c',
  'meta/records.c',
  'meta/roi.c',
  'meta/stages.c',
  'meta/stats.c',
  'meta/transform.c',
  'meta/witness.c',
  'outline.c',
  'placement.c',
  'plugin.c',
  'step.c',
)
plugin_deps = [fusion_dep, gst_dep, gst_video_dep]
if have_cuda
  plugin_sources += files('cuda/context.c', 'cuda/in-flight.c', 'cuda/memory.c', 'cuda/stock-pool.c',
 'cuda/submit.c')
  plugin_deps += [gst_cuda_dep, cuda_headers_dep]
else
  plugin_sources += files('cuda/stub.c')
endif

gst_analytics_dep = dependency('gstreamer-analytics-1.0', required: false)
if gst_analytics_dep.found()
  plugin_sources += files('meta/detections.c', 'meta/mtd.c')
  plugin_deps += declare_dependency(
    dependencies: gst_analytics_dep,
    compile_args: '-DGST_USE_UNSTABLE_API',
  )
else
  plugin_sources += files('meta/detections-stub.c')
endif

gst_fused_plugin = shared_library(
  'gstfused',
  plugin_sources,
  dependencies: plugin_deps,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

install_headers('fused/meta.h', 'fused/warp.h', subdir: 'gstreamer-1.0/gst/fused')
gst_fused_dep = declare_dependency(include_directories: root_include, dependencies: gst_dep)
meson.override_dependency('gst-fused', gst_fused_dep)

import('pkgconfig').generate(
  name: 'gst-fused',
  description: 'The geometry and statistics metas of the gst-fused elements',
  version: meson.project_version(),
  subdirs: 'gstreamer-1.0',
  requires: 'gstreamer-1.0',
)
