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
