/* The map that sets each of a buffer's boxes upright. */
#include "meta/detections.h"
#include "meta/points.h"
#include "warp.h"

typedef struct {
  const FusedWarp *warp;
  const FusedNegotiated *negotiated;
  GstBuffer *buffer;
  GPtrArray *rois;
  GArray *points;
  gboolean ignores_landmarks;
} Reader;

static gboolean fit_quad(const Reader *reader, const double quad[8], double matrix[9]) {
  if (!fused_quad_is_convex(quad))
    return FALSE;
  fused_matrix_of_quad(quad, &reader->negotiated->out.picture, matrix);
  return TRUE;
}

/* `angle` is in radians, clockwise about the box's centre. */
static gboolean fit_box(const Reader *reader, const GstFusedBox *box, double angle,
                        double matrix[9]) {
  const double c = cos(angle), s = sin(angle);
  double quad[8];
  for (gsize i = 0; i < 4; i++) {
    const double x = (i == 1 || i == 2 ? 0.5 : -0.5) * box->width;
    const double y = (i >= 2 ? 0.5 : -0.5) * box->height;
    quad[2 * i] = box->x + box->width / 2 + x * c - y * s;
    quad[2 * i + 1] = box->y + box->height / 2 + x * s + y * c;
  }
  return box->width > 0 && box->height > 0 && fit_quad(reader, quad, matrix);
}

static double top_of(const Reader *reader, const FusedRegion *region) {
  return (double)region->slot * reader->negotiated->in.picture.height;
}

/* Within the region's slot; NULL unless `param` has `count` of them. */
static const double *read_points(const Reader *reader, const FusedRegion *region,
                                 const GstStructure *param, int count) {
  if (!fused_points_read(param, reader->points) || reader->points->len != 2 * (guint)count)
    return NULL;
  double *points = &g_array_index(reader->points, double, 0);
  for (int i = 1; i < 2 * count; i += 2)
    points[i] -= top_of(reader, region);
  return points;
}

static gboolean fit_roi(Reader *reader, const FusedRegion *region, double matrix[9]) {
  GstVideoRegionOfInterestMeta *roi = reader->rois->pdata[region->origin.index];
  const FusedArray *template = reader->warp->template;
  const GstStructure *param =
      gst_video_region_of_interest_meta_get_param(roi, FUSED_LANDMARKS_PARAM);
  if (param && template->size[0] > 0) {
    const double *points = read_points(reader, region, param, template->size[0]);
    return points && fused_matrix_of_landmarks(points, fused_array_numbers(template),
                                               template->size[0], matrix);
  }
  const GstStructure *quad = gst_video_region_of_interest_meta_get_param(roi, FUSED_QUAD_PARAM);
  if (quad) {
    const double *points = read_points(reader, region, quad, 4);
    return points && fit_quad(reader, points, matrix);
  }
  reader->ignores_landmarks |= param != NULL;
  return fit_box(reader, &region->box, 0, matrix);
}

static gboolean fit_region(const Reader *reader, const FusedRegion *region, double matrix[9]) {
  GstFusedBox box = region->box;
  double angle = 0;
  box.y += top_of(reader, region);
  if (region->origin.kind == FUSED_FROM_DETECTION)
    fused_detection_get_oriented(reader->buffer, region->origin.index, &box, &angle);
  box.y -= top_of(reader, region);
  return fit_box(reader, &box, angle, matrix);
}

gboolean fused_warp_read_boxes(const FusedWarp *warp, const FusedNegotiated *negotiated,
                               GstBuffer *buffer, GArray *slots) {
  g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(FusedRegion));
  g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GPtrArray) rois = g_ptr_array_new();
  Reader reader = {warp, negotiated, buffer, rois, points};
  fused_roi_collect(buffer, &warp->slots.roi, &negotiated->in.picture, regions, rois);
  for (guint i = 0; i < regions->len; i++) {
    const FusedRegion *region = &g_array_index(regions, FusedRegion, i);
    FusedWarpSlot slot = {.from = region->slot, .id = region->id, .origin = region->origin};
    const gboolean fits = region->origin.kind == FUSED_FROM_ROI
                              ? fit_roi(&reader, region, slot.matrix)
                              : fit_region(&reader, region, slot.matrix);
    if (fits &&
        fused_matrix_normalise(slot.matrix, &negotiated->out.picture) == FUSED_MATRIX_SOUND &&
        fused_warp_shows_input(slot.matrix, negotiated))
      g_array_append_val(slots, slot);
  }
  return !reader.ignores_landmarks;
}
