#include "boxes.h"

#include <math.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static gboolean type_matches(GQuark wanted, GQuark type) {
  static gsize any;
  if (g_once_init_enter(&any))
    g_once_init_leave(&any, g_quark_from_static_string("*"));
  return wanted && (wanted == type || wanted == any);
}

/* Calls `add` for each slot that shows `region`. */
typedef void (*AddBox)(GstBuffer *to, const GstVideoRectangle *box, gpointer data);

static void map_region(const FusedRegion *region, GQuark type, const FusedStep *step, GstBuffer *to,
                       AddBox add, gpointer data) {
  const gboolean has_own_slot = type_matches(step->roi_type, type);
  for (int slot = 0; slot < step->output.slots; slot++) {
    const FusedOrigin *origin = &step->placements[slot].origin;
    if (has_own_slot &&
        (origin->index != region->origin.index || origin->kind != region->origin.kind))
      continue;
    GstFusedBox box = region->box;
    if (fused_step_box_to_output(step, slot, &box)) {
      /* A box that shrinks to nothing keeps one pixel, so that the object is not lost. */
      const int x = MIN((int)(box.x + 0.5), step->output.width - 1);
      const int y = MIN((int)(box.y + 0.5), (slot + 1) * step->output.height - 1);
      const GstVideoRectangle whole = {x, y, MAX((int)(box.x + box.width + 0.5) - x, 1),
                                       MAX((int)(box.y + box.height + 0.5) - y, 1)};
      add(to, &whole, data);
    }
    if (has_own_slot)
      return;
  }
}

static GstVideoRegionOfInterestMeta *next_roi(GstBuffer *buffer, gpointer *state) {
  return (GstVideoRegionOfInterestMeta *)gst_buffer_iterate_meta_filtered(
      buffer, state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

/* Detectors store a corner left of or above the frame as a negative number, though it is unsigned.
 */
static FusedRegion region_of_roi(const GstVideoRegionOfInterestMeta *roi, guint index) {
  return (FusedRegion){
      {(int)roi->x, (int)roi->y, roi->w, roi->h}, {FUSED_FROM_ROI, index}, roi->id};
}

static void add_roi(GstBuffer *to, const GstVideoRectangle *box, gpointer data) {
  const GstVideoRegionOfInterestMeta *roi = data;
  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id(
      to, roi->roi_type, box->x, box->y, box->w, box->h);
  copy->id = roi->id;
  copy->parent_id = roi->parent_id;
  for (const GList *link = roi->params; link; link = link->next)
    gst_video_region_of_interest_meta_add_param(copy, gst_structure_copy(link->data));
}

void fused_boxes_map_rois(GstBuffer *from, const FusedStep *step, GstBuffer *to) {
  gpointer state = NULL;
  GstVideoRegionOfInterestMeta *roi = NULL;
  for (guint index = 0; (roi = next_roi(from, &state)); index++) {
    const FusedRegion region = region_of_roi(roi, index);
    map_region(&region, roi->roi_type, step, to, add_roi, roi);
  }
}

#ifdef HAVE_ANALYTICS

typedef struct {
  FusedRegion region;
  GQuark type;
  float confidence;
} Detection;

static gboolean next_detection(GstBuffer *buffer, gpointer *state, Detection *detection) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  GstAnalyticsODMtd found;
  int x = 0, y = 0, width = 0, height = 0;
  if (!meta || !gst_analytics_relation_meta_iterate(meta, state,
                                                    gst_analytics_od_mtd_get_mtd_type(), &found))
    return FALSE;
  gst_analytics_od_mtd_get_location(&found, &x, &y, &width, &height, &detection->confidence);
  detection->region =
      (FusedRegion){{x, y, width, height}, {FUSED_FROM_DETECTION, found.id}, (int)found.id};
  detection->type = gst_analytics_od_mtd_get_obj_type(&found);
  return TRUE;
}

static void collect_detections(GstBuffer *buffer, GQuark roi_type, GArray *regions) {
  Detection detection;
  for (gpointer state = NULL; next_detection(buffer, &state, &detection);)
    if (type_matches(roi_type, detection.type))
      g_array_append_val(regions, detection.region);
}

static void add_detection(GstBuffer *to, const GstVideoRectangle *box, gpointer data) {
  const Detection *detection = data;
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(to);
  GstAnalyticsODMtd added;
  gst_analytics_relation_meta_add_od_mtd(meta ? meta : gst_buffer_add_analytics_relation_meta(to),
                                         detection->type, box->x, box->y, box->w, box->h,
                                         detection->confidence, &added);
}

void fused_boxes_map_detections(GstBuffer *from, const FusedStep *step, GstBuffer *to) {
  Detection detection;
  for (gpointer state = NULL; next_detection(from, &state, &detection);)
    map_region(&detection.region, detection.type, step, to, add_detection, &detection);
}

gboolean fused_boxes_are_detections(const GstMeta *meta) {
  return meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

#else

static void collect_detections(GstBuffer *buffer, GQuark roi_type, GArray *regions) {}

void fused_boxes_map_detections(GstBuffer *from, const FusedStep *step, GstBuffer *to) {}

gboolean fused_boxes_are_detections(const GstMeta *meta) {
  return FALSE;
}

#endif

void fused_boxes_collect(GstBuffer *buffer, GQuark roi_type, GArray *regions) {
  gpointer state = NULL;
  const GstVideoRegionOfInterestMeta *roi = NULL;
  for (guint index = 0; (roi = next_roi(buffer, &state)); index++) {
    const FusedRegion region = region_of_roi(roi, index);
    if (type_matches(roi_type, roi->roi_type))
      g_array_append_val(regions, region);
  }
  collect_detections(buffer, roi_type, regions);
}
