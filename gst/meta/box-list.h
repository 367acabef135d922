/* Many boxes in one meta, which become slots and go no further. An ROI meta for each, made anew by
 * every element, costs more than all the rest of a frame.
 *
 * It is private: the Python package, which brings its own copy of the plugin, is its only writer.
 */
#pragma once

#include <gst/gst.h>

/* For gst_meta_get_info(). */
#define FUSED_BOX_LIST_NAME "GstFusedBoxList"

typedef struct {
  int x, y;
  guint width, height;
  int id; /* 0 or more */
} FusedListedBox;

typedef struct {
  GstMeta meta;
  GArray *boxes; /* of FusedListedBox; whoever adds the meta gives it one */
} FusedBoxList;

/* The rest is the plugin's. */

void fused_box_list_register(void);
/* Appends a FusedRegion for each listed box of `buffer`. */
void fused_box_list_read(GstBuffer *buffer, GArray *regions);
