#include "meta/mtd.h"

#include "meta/describe.h"

#include <math.h>

#if GST_CHECK_VERSION(1, 26, 0)
/* What is left of a box's angle in the slot that sets it upright is rounding. */
#define LEAST_ANGLE 1e-6

/* Maps `box`, which is turned clockwise about its centre by `angle`. FALSE if the centre is not
 * shown. An uneven scale makes a parallelogram, of which this keeps one side and the area. */
static gboolean map_oriented(const FusedStep *step, int slot, GstFusedBox *box, float *angle) {
  const FusedPlacement *placement = &step->placements[slot];
  double x = box->x + box->width / 2;
  double y = box->y + box->height / 2 - (double)placement->from * step->input.height;
  double back[6], m[6];
  if (!fused_placement_point_to_output(placement, &x, &y) ||
      !fused_box_clip(&(GstFusedBox){x - 0.5, y - 0.5, 1, 1}, &placement->picture))
    return FALSE;
  memcpy(back, placement->to_input, sizeof back);
  if (placement->warp)
    fused_warp_tangent(placement->warp, x, y, back);
  if (!fused_map_invert(back, m))
    return FALSE;
  /* As for an upright box, a crop's quarter turn swaps the sides and leaves the angle. */
  const gboolean swaps = !step->is_warp && fabs(m[1]) > fabs(m[0]);
  const double determinant = m[0] * m[4] - m[1] * m[3], along = *angle + (swaps ? G_PI_2 : 0);
  const double dx = m[0] * cos(along) + m[1] * sin(along);
  const double dy = m[3] * cos(along) + m[4] * sin(along), stretch = hypot(dx, dy);
  const double width = (swaps ? box->height : box->width) * stretch;
  const double height = (swaps ? box->width : box->height) * fabs(determinant) / stretch;
  const double expected = determinant > 0 ? *angle : (*angle > 0 ? 2 * G_PI : 0) - *angle;
  const double turned = atan2(dy, dx);
  *angle = (float)(!step->is_warp               ? expected + remainder(turned - expected, G_PI)
                   : fabs(turned) < LEAST_ANGLE ? 0
                                                : turned);
  *box = (GstFusedBox){x - width / 2, y - height / 2 + (double)slot * step->output.height, width,
                       height};
  return MAX(width, height) < G_MAXINT / 2;
}

static gboolean copy_oriented(const FusedMtdTarget *target, GstAnalyticsMtd *detection, int slot,
                              GstAnalyticsMtd *copy) {
  GstVideoRectangle was;
  float angle = 0, confidence = 0;
  gst_analytics_od_mtd_get_oriented_location(detection, &was.x, &was.y, &was.w, &was.h, &angle,
                                             &confidence);
  GstFusedBox box = {was.x, was.y, was.w, was.h};
  return angle != 0 && isfinite(angle) && map_oriented(target->step, slot, &box, &angle) &&
         gst_analytics_relation_meta_add_oriented_od_mtd(
             target->meta, gst_analytics_od_mtd_get_obj_type(detection), (int)lround(box.x),
             (int)lround(box.y), MAX((int)lround(box.width), 1), MAX((int)lround(box.height), 1),
             angle, confidence, copy);
}
#endif

void fused_mtd_copy_detection(const FusedMtdTarget *target, GstAnalyticsMtd *detection,
                              const FusedShownBox *shown, GstAnalyticsMtd *copy) {
  const GstVideoRectangle *box = &shown->box;
  float confidence = 0;
#if GST_CHECK_VERSION(1, 26, 0)
  if (copy_oriented(target, detection, shown->slot, copy))
    return;
#endif
  gst_analytics_od_mtd_get_confidence_lvl(detection, &confidence);
  gst_analytics_relation_meta_add_od_mtd(target->meta, gst_analytics_od_mtd_get_obj_type(detection),
                                         box->x, box->y, box->w, box->h, confidence, copy);
}

static const GstAnalyticsMtdImpl *impl_of(GstAnalyticsMtd *result) {
  return GSIZE_TO_POINTER(gst_analytics_mtd_get_mtd_type(result)); /* as its header defines it */
}

static gboolean is_named(GstAnalyticsMtd *result, const char *name) {
  return g_strcmp0(impl_of(result)->name, name) == 0;
}

/* As the analytics meta's own transform does it: the bytes, and then the type's function. */
static gboolean duplicate(const FusedMtdTarget *target, GstAnalyticsMtd *result, GQuark type,
                          gpointer data, GstAnalyticsMtd *copy) {
  const GstAnalyticsMtdImpl *impl = impl_of(result);
  const gsize size = gst_analytics_mtd_get_size(result);
  gpointer bytes = gst_analytics_relation_meta_add_mtd(target->meta, impl, size, copy);
  memcpy(bytes, gst_analytics_relation_meta_get_mtd_data(result->meta, result->id), size);
  if (!impl->mtd_meta_transform ||
      impl->mtd_meta_transform(target->to, copy, target->from, type, data))
    return TRUE;
  /* A segmentation has a reference to its mask even now. Another type may own nothing yet. */
  if (!is_named(result, "segmentation"))
    memset(bytes, 0, size);
  return FALSE;
}

static gboolean duplicate_unmoved(const FusedMtdTarget *target, GstAnalyticsMtd *result,
                                  GstAnalyticsMtd *copy) {
  return duplicate(target, result, _gst_meta_transform_copy, &(GstMetaTransformCopy){.size = -1},
                   copy);
}

typedef struct {
  const FusedMtdTarget *target;
  GstAnalyticsMtd *result, *copy;
} Move;

/* Nothing can be removed from an analytics meta, so the result is moved on a spare buffer first. */
static gboolean try_move(GQuark type, gpointer data, gpointer user_data) {
  const Move *move = user_data;
  g_autoptr(GstBuffer) spare = gst_buffer_new();
  const FusedMtdTarget trial = {.from = move->target->from,
                                .to = spare,
                                .meta = gst_buffer_add_analytics_relation_meta(spare)};
  GstAnalyticsMtd moved;
  return duplicate(&trial, move->result, type, data, &moved) &&
         duplicate_unmoved(move->target, &moved, move->copy);
}

gboolean fused_mtd_copy_result(const FusedMtdTarget *target, GstAnalyticsMtd *result, int slot,
                               GstAnalyticsMtd *copy) {
  /* A tensor's function only takes a reference. */
  if (!impl_of(result)->mtd_meta_transform || is_named(result, "tensor"))
    return duplicate_unmoved(target, result, copy);
  return slot >= 0 &&
         fused_step_describe(target->step, slot, try_move, &(Move){target, result, copy});
}
