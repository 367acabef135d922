#include "meta/transform.h"

#include "meta/describe.h"
#include "meta/records.h"
#include "meta/witness.h"

typedef enum { DROP, COPY, MAP } Treatment;

gboolean fused_meta_describes_memory(GType api) {
  return gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_MEMORY_STR)) ||
         gst_meta_api_type_has_tag(api,
                                   g_quark_from_static_string(GST_META_TAG_MEMORY_REFERENCE_STR));
}

static gboolean keeps_colours(const FusedStep *step) {
  FusionPicture resized = step->input;
  resized.width = step->output.width;
  resized.height = step->output.height;
  resized.slots = step->output.slots;
  return fusion_picture_equal(&resized, &step->output);
}

static gboolean is_ours(GType api) {
  return api == fused_records_api(FUSED_GEOMETRY) || api == fused_records_api(FUSED_STATS) ||
         fused_witness_owns_api(api);
}

static Treatment treatment_of(GType api, const FusedStep *step) {
  Treatment treatment = COPY;
  if (api == GST_VIDEO_META_API_TYPE || api == GST_VIDEO_CROP_META_API_TYPE ||
      api == GST_PARENT_BUFFER_META_API_TYPE || is_ours(api))
    return DROP;
  for (const char *const *tag = gst_meta_api_type_get_tags(api); tag && *tag; tag++) {
    if (g_str_equal(*tag, GST_META_TAG_VIDEO_SIZE_STR) ||
        g_str_equal(*tag, GST_META_TAG_VIDEO_ORIENTATION_STR))
      treatment = fused_step_stays_put(step) ? COPY : MAP;
    else if (g_str_equal(*tag, GST_META_TAG_VIDEO_COLORSPACE_STR)
                 ? !keeps_colours(step)
                 : !g_str_equal(*tag, GST_META_TAG_VIDEO_STR) &&
                       (!fusion_op_is_identity(step->op) || fused_meta_describes_memory(api)))
      return DROP;
  }
  return treatment;
}

typedef struct {
  GstMeta *meta;
  GstBuffer *from, *to;
} Carried;

static gboolean transform_meta(GQuark type, gpointer data, gpointer user_data) {
  const Carried *carried = user_data;
  return carried->meta->info->transform_func(carried->to, carried->meta, carried->from, type, data);
}

/* The last kind of meta that a step has met. A frame's boxes are all of one. */
typedef struct {
  GType api;
  Treatment treatment;
} LastKind;

/* A meta that cannot say where it now lies is dropped, rather than left in the wrong place. */
static void carry(GstMeta *meta, GstBuffer *from, const FusedStep *step, GstBuffer *to,
                  LastKind *last) {
  Carried carried = {meta, from, to};
  if (meta->info->api != last->api)
    *last = (LastKind){meta->info->api, treatment_of(meta->info->api, step)};
  const Treatment treatment = meta->info->transform_func ? last->treatment : DROP;
  if (treatment == COPY)
    transform_meta(_gst_meta_transform_copy, &(GstMetaTransformCopy){.size = -1}, &carried);
  else if (treatment == MAP && step->input.slots == 1 && step->output.slots == 1)
    fused_step_describe(step, 0, transform_meta, &carried);
}

gboolean fused_metas_all_hold(GstBuffer *buffer, const FusedStep *step) {
  GType api = G_TYPE_INVALID;
  gpointer state = NULL;
  for (GstMeta *meta = NULL; (meta = gst_buffer_iterate_meta(buffer, &state));
       api = meta->info->api)
    if (meta->info->api != api && !is_ours(meta->info->api) &&
        treatment_of(meta->info->api, step) != COPY)
      return FALSE;
  return TRUE;
}

void fused_meta_index_clear(FusedMetaIndex *index) {
  g_clear_pointer(&index->others, g_ptr_array_unref);
  g_clear_pointer(&index->boxes, fused_boxes_free);
}

GBytes *fused_meta_index_stats(FusedMetaIndex *index, GstBuffer *buffer) {
  if (!index->knows_stats)
    index->stats = fused_records_get(buffer, FUSED_STATS);
  index->knows_stats = TRUE;
  return index->stats;
}

/* Carries the metas that are not moving boxes, and fills in the index. */
static void carry_and_index(GstBuffer *from, FusedMetaIndex *index, const FusedStep *step,
                            GstBuffer *to) {
  const gboolean boxes_move = !fused_step_stays_put(step);
  GPtrArray *others = step->next && boxes_move ? (index->others = g_ptr_array_new()) : NULL;
  LastKind last = {0};
  GType box_api = G_TYPE_INVALID;
  gpointer state = NULL;
  for (GstMeta *meta = NULL; (meta = gst_buffer_iterate_meta(from, &state));) {
    const GType api = meta->info->api;
    if (api == box_api || (api != last.api && is_ours(api)))
      continue;
    if (boxes_move && fused_meta_holds_boxes(api)) {
      box_api = api;
      if (!index->boxes)
        index->boxes = fused_boxes_new(from, step);
      continue;
    }
    carry(meta, from, step, to, &last);
    if (others)
      g_ptr_array_add(others, meta);
  }
}

void fused_metas_transform(GstBuffer *from, FusedMetaIndex *index, const FusedStep *step,
                           GstBuffer *to) {
  const gboolean boxes_move = !fused_step_stays_put(step);
  LastKind last = {0};
  gst_buffer_copy_into(to, from, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  if (index->others && boxes_move)
    for (guint i = 0; i < index->others->len; i++)
      carry(index->others->pdata[i], from, step, to, &last);
  else
    carry_and_index(from, index, step, to);
  if (index->boxes && boxes_move)
    fused_boxes_map(index->boxes, step, to);
}
