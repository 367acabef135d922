#include "meta/box-list.h"

#include "meta/region.h"

#include <math.h>

static const GstMetaInfo *info;

static gboolean init_list(GstMeta *meta, gpointer params, GstBuffer *buffer) {
  ((FusedBoxList *)meta)->boxes = NULL;
  return TRUE;
}

static void free_list(GstMeta *meta, GstBuffer *buffer) {
  g_array_unref(((FusedBoxList *)meta)->boxes);
}

static gboolean copy_list(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  FusedBoxList *copy =
      GST_META_TRANSFORM_IS_COPY(type) ? (FusedBoxList *)gst_buffer_add_meta(to, info, NULL) : NULL;
  if (copy)
    copy->boxes = g_array_ref(((FusedBoxList *)meta)->boxes);
  return copy != NULL;
}

void fused_box_list_register(void) {
  static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR, NULL};
  info =
      gst_meta_register(gst_meta_api_type_register(FUSED_BOX_LIST_NAME "API", tags),
                        FUSED_BOX_LIST_NAME, sizeof(FusedBoxList), init_list, free_list, copy_list);
}

/* They count as settings, so that no slot looks for its meta. */
void fused_box_list_read(GstBuffer *buffer, GArray *regions) {
  const FusedBoxList *list = (const FusedBoxList *)gst_buffer_get_meta(buffer, info->api);
  const guint first = regions->len, count = list ? list->boxes->len : 0;
  g_array_set_size(regions, first + count);
  for (guint i = 0; i < count; i++) {
    const FusedListedBox *box = &g_array_index(list->boxes, FusedListedBox, i);
    g_array_index(regions, FusedRegion, first + i) =
        (FusedRegion){.box = {box->x, box->y, box->width, box->height},
                      .origin = {FUSED_FROM_SETTINGS},
                      .id = box->id,
                      .confidence = NAN};
  }
}
