#include "config.h"

#include "chain/deferred-memory.h"
#include "elements/elements.h"
#include "errors.h"
#include "meta/box-list.h"
#include "meta/frames.h"
#include "meta/geometry.h"
#include "meta/stats.h"
#include "meta/witness.h"

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(fused_debug, "fused", 0, "Fused video operations");
  fused_geometry_register();
  fused_stats_register();
  fused_frames_register();
  fused_witness_register();
  fused_box_list_register();
  fused_deferred_register();
  return GST_ELEMENT_REGISTER(fusedcropresize, plugin) &&
         GST_ELEMENT_REGISTER(fusedconvert, plugin) && GST_ELEMENT_REGISTER(fusedreduce, plugin) &&
         GST_ELEMENT_REGISTER(fusedfilter, plugin) && GST_ELEMENT_REGISTER(fusedbatch, plugin) &&
         GST_ELEMENT_REGISTER(fusedclip, plugin) && GST_ELEMENT_REGISTER(fusedwarp, plugin);
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, fused,
                  "Crop, resize, convert, filter and measure in one CUDA kernel or CPU pass",
                  plugin_init, VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
