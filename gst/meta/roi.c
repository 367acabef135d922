#include "meta/roi.h"

#include "meta/box-list.h"
#include "meta/box-tree.h"
#include "meta/detections.h"
#include "meta/points.h"

#include <math.h>
#include <stdlib.h>

struct FusedBoxes {
  GArray *regions;        /* of FusedRegion, in the order of their origins */
  GPtrArray *rois;        /* the metas, by their origin's index */
  FusedBoxTree *slotless; /* the regions that are not of the type that became slots */
  gboolean has_slotless;
  FusedDetections *detections; /* NULL if there are none */
};

/* Whether `name` stands between commas or ends of `list`. It may hold commas itself. */
static gboolean lists(const char *list, const char *name) {
  const gsize length = strlen(name);
  for (const char *item = list; item; item = strchr(item, ',')) {
    item += strspn(item, ", ");
    if (strncmp(item, name, length) != 0)
      continue;
    const char after = item[length + strspn(item + length, " ")];
    if (after == ',' || after == '\0')
      return TRUE;
  }
  return FALSE;
}

/* Keeps its last answer, since boxes of one type come in runs. It starts with only `wanted` set. */
typedef struct {
  GQuark wanted, last;
  gboolean has_answer, did_match;
} TypeMatcher;

static gboolean type_matches(TypeMatcher *matcher, GQuark type) {
  if (!matcher->wanted || matcher->wanted == type)
    return matcher->wanted != 0;
  if (!matcher->has_answer || type != matcher->last) {
    const char *list = g_quark_to_string(matcher->wanted);
    matcher->has_answer = TRUE;
    matcher->last = type;
    matcher->did_match = lists(list, "*") || (type && lists(list, g_quark_to_string(type)));
  }
  return matcher->did_match;
}

/* That of the parameter `detection`, as DL Streamer writes it, or else of the first that has one.
 */
static float confidence_of(const GstVideoRegionOfInterestMeta *roi) {
  double confidence = NAN;
  for (const GList *link = roi->params; link; link = link->next) {
    const GValue *value = gst_structure_get_value(link->data, "confidence");
    if (value && (isnan(confidence) || gst_structure_has_name(link->data, "detection")))
      fused_value_get_number(value, &confidence);
  }
  return (float)confidence;
}

/* Detectors store a corner left of or above the frame as a negative number, though it is unsigned.
 */
static FusedRegion region_of_roi(const GstVideoRegionOfInterestMeta *roi, guint index) {
  return (FusedRegion){.box = {(int)roi->x, (int)roi->y, roi->w, roi->h},
                       .origin = {FUSED_FROM_ROI, index},
                       .id = roi->id,
                       .type = roi->roi_type,
                       .confidence = NAN};
}

/* `rois` may be NULL. */
static void list_regions(GstBuffer *buffer, GArray *regions, GPtrArray *rois) {
  const GType api = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  const guint first = regions->len, count = gst_buffer_get_n_meta(buffer, api);
  const guint first_roi = rois ? rois->len : 0;
  gpointer state = NULL;
  g_array_set_size(regions, first + count);
  if (rois)
    g_ptr_array_set_size(rois, (int)(first_roi + count));
  for (guint i = 0; i < count; i++) {
    gpointer roi = gst_buffer_iterate_meta_filtered(buffer, &state, api);
    g_array_index(regions, FusedRegion, first + i) = region_of_roi(roi, i);
    if (rois)
      rois->pdata[first_roi + i] = roi;
  }
  fused_detections_list(buffer, regions);
}

static gboolean passes(const FusedRegion *region, const FusedRoiFilter *filter, GstBuffer *buffer) {
  GstFusedBox own = region->box;
  double angle = 0;
  if (filter->min_size && region->origin.kind == FUSED_FROM_DETECTION)
    fused_detection_get_oriented(buffer, region->origin.index, &own, &angle);
  /* In float, since a detection's 0.7 is less than a double's. Below 0 stands for none. */
  return !(region->confidence >= 0 && region->confidence < (float)filter->min_confidence) &&
         MIN(own.width, own.height) >= filter->min_size;
}

void fused_roi_collect(GstBuffer *buffer, const FusedRoiFilter *filter, const FusionPicture *in,
                       GArray *regions, GPtrArray *rois) {
  g_autoptr(GPtrArray) own_rois = !rois && filter->min_confidence > 0 ? g_ptr_array_new() : NULL;
  TypeMatcher matcher = {.wanted = filter->types};
  guint kept = regions->len;
  rois = rois ? rois : own_rois;
  list_regions(buffer, regions, rois);
  fused_box_list_read(buffer, regions);
  FusedRegion *all = (FusedRegion *)regions->data;
  for (guint i = kept; i < regions->len; i++) {
    FusedRegion region = all[i];
    if (!type_matches(&matcher, region.type))
      continue;
    if (rois && filter->min_confidence > 0 && region.origin.kind == FUSED_FROM_ROI)
      region.confidence = confidence_of(rois->pdata[region.origin.index]);
    if (!passes(&region, filter, buffer))
      continue;
    const double centre = region.box.y + region.box.height / 2;
    region.slot = (int)CLAMP(centre / in->height, 0, in->slots - 1);
    region.box.y -= (double)region.slot * in->height;
    region.confidence = 0; /* so that a box that stays keeps its steps */
    all[kept++] = region;
  }
  g_array_set_size(regions, kept);
}

gboolean fused_meta_holds_boxes(GType api) {
  return api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE || fused_meta_holds_detections(api);
}

FusedBoxes *fused_boxes_new(GstBuffer *buffer, const FusedStep *step) {
  FusedBoxes *boxes = g_new(FusedBoxes, 1);
  GArray *slotless = g_array_new(FALSE, FALSE, sizeof(FusedTreeBox));
  TypeMatcher matcher = {.wanted = step->roi_type};
  guint slots = 0;
  boxes->regions = g_array_new(FALSE, FALSE, sizeof(FusedRegion));
  boxes->rois = g_ptr_array_new();
  boxes->detections = fused_detections_new(buffer);
  list_regions(buffer, boxes->regions, boxes->rois);
  for (guint i = 0; i < boxes->regions->len; i++) {
    const FusedRegion *region = &g_array_index(boxes->regions, FusedRegion, i);
    if (!type_matches(&matcher, region->type))
      g_array_append_vals(slotless, &(FusedTreeBox){region->box, i}, 1);
  }
  boxes->has_slotless = slotless->len > 0;
  for (; step; step = step->next)
    slots += step->output.slots;
  boxes->slotless = fused_box_tree_new(slotless, slots);
  return boxes;
}

void fused_boxes_free(FusedBoxes *boxes) {
  g_array_unref(boxes->regions);
  g_ptr_array_unref(boxes->rois);
  fused_box_tree_free(boxes->slotless);
  g_clear_pointer(&boxes->detections, fused_detections_free);
  g_free(boxes);
}

static int compare_origins(const FusedOrigin *a, const FusedOrigin *b) {
  if (a->kind != b->kind)
    return a->kind < b->kind ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

static int compare_with_region(const void *origin, const void *region) {
  return compare_origins(origin, &((const FusedRegion *)region)->origin);
}

static int compare_shown(gconstpointer a, gconstpointer b) {
  const FusedShownBox *first = a, *second = b;
  const int order = compare_origins(&first->origin, &second->origin);
  return order ? order : first->slot - second->slot;
}

/* lround() is a call, and a box that is shown has no negative coordinate. */
static int round_to_pixel(double coordinate) {
  return (int)(coordinate + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
}

static void show(const FusedRegion *region, const FusedStep *step, int slot, gboolean is_own_slot,
                 GArray *shown) {
  const FusionPicture *output = &step->output;
  GstFusedBox box = region->box;
  if (!fused_step_box_to_output(step, slot, &box)) {
    if (!is_own_slot || !step->is_warp)
      return;
    /* Its points made the slot, and its rectangle may be anything. */
    box = step->placements[slot].picture;
    box.y += (double)slot * output->height;
  }
  /* A box that shrinks to nothing keeps one pixel, so that the object is not lost. */
  const int x = MIN(round_to_pixel(box.x), output->width - 1);
  const int y = MIN(round_to_pixel(box.y), (slot + 1) * output->height - 1);
  const FusedShownBox entry = {
      .origin = region->origin,
      .slot = slot,
      .is_own_slot = is_own_slot,
      .box = {x, y, MAX(round_to_pixel(box.x + box.width) - x, 1),
              MAX(round_to_pixel(box.y + box.height) - y, 1)},
  };
  g_array_append_val(shown, entry);
}

/* NULL for a slot that was not cut from a box. ROI metas come first, each at its own index. */
static const FusedRegion *find_region(const FusedBoxes *boxes, const FusedOrigin *origin) {
  const FusedRegion *regions = (const FusedRegion *)boxes->regions->data;
  if (origin->kind == FUSED_FROM_ROI)
    return origin->index < boxes->rois->len ? &regions[origin->index] : NULL;
  return bsearch(origin, regions, boxes->regions->len, sizeof *regions, compare_with_region);
}

static gboolean is_in_order(const GArray *shown) {
  const FusedShownBox *each = (const FusedShownBox *)shown->data;
  for (guint i = 1; i < shown->len; i++)
    if (compare_shown(&each[i - 1], &each[i]) > 0)
      return FALSE;
  return TRUE;
}

/* The FusedShownBoxes of `step`, in the order of their origins and then of their slots. */
static GArray *list_shown(const FusedBoxes *boxes, const FusedStep *step) {
  const FusedRegion *regions = (const FusedRegion *)boxes->regions->data;
  GArray *shown = g_array_sized_new(FALSE, FALSE, sizeof(FusedShownBox), step->output.slots);
  g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(guint));
  for (int slot = 0; slot < step->output.slots && boxes->regions->len > 0; slot++) {
    if (!step->placements[slot].is_valid)
      continue;
    const FusedRegion *own = find_region(boxes, &step->placements[slot].origin);
    if (own)
      show(own, step, slot, TRUE, shown);
    if (!boxes->has_slotless)
      continue;
    const GstFusedBox window = fused_step_window(step, slot);
    fused_box_tree_find(boxes->slotless, &window, g_array_set_size(near, 0));
    for (guint i = 0; i < near->len; i++)
      show(&regions[g_array_index(near, guint, i)], step, slot, FALSE, shown);
  }
  if (!is_in_order(shown))
    g_array_sort(shown, compare_shown);
  return shown;
}

static void add_roi(GstBuffer *to, const GstVideoRegionOfInterestMeta *roi, const FusedStep *step,
                    const FusedShownBox *shown) {
  const GstVideoRectangle *box = &shown->box;
  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id(
      to, roi->roi_type, box->x, box->y, box->w, box->h);
  copy->id = roi->id;
  copy->parent_id = roi->parent_id;
  for (const GList *link = roi->params; link; link = link->next)
    gst_video_region_of_interest_meta_add_param(
        copy, fused_points_map_param(link->data, step, shown->slot));
}

void fused_boxes_map(FusedBoxes *boxes, const FusedStep *step, GstBuffer *to) {
  g_autoptr(GArray) list = list_shown(boxes, step);
  const FusedShownBox *shown = (const FusedShownBox *)list->data;
  guint count = list->len;
  for (; count > 0 && shown->origin.kind == FUSED_FROM_ROI; shown++, count--)
    add_roi(to, boxes->rois->pdata[shown->origin.index], step, shown);
  if (boxes->detections)
    fused_detections_map(boxes->detections, step, shown, count, to);
}
