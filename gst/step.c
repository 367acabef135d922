#include "step.h"

#include <math.h>

FusedStep *fused_step_new(FusionOp *op) {
  if (!op)
    return NULL;
  FusedStep *step = g_new0(FusedStep, 1);
  g_atomic_ref_count_init(&step->references);
  step->op = op;
  step->input = *fusion_op_input(op);
  step->output = *fusion_op_output(op);
  return step;
}

FusedStep *fused_step_new_placed(FusionOp *op, const FusionPicture *input,
                                 const FusionPicture *output) {
  FusedStep *step = g_malloc0(sizeof *step + output->slots * sizeof(FusedPlacement));
  g_atomic_ref_count_init(&step->references);
  step->op = op;
  step->input = *input;
  step->output = *output;
  step->is_placed = TRUE;
  return step;
}

FusedStep *fused_step_ref(FusedStep *step) {
  g_atomic_ref_count_inc(&step->references);
  return step;
}

/* A loop, since a frame with many boxes has more steps than the stack has room for. */
void fused_step_unref(FusedStep *step) {
  while (step && g_atomic_ref_count_dec(&step->references)) {
    FusedStep *next = step->next;
    g_clear_pointer(&step->op, fusion_op_unref);
    g_free(step);
    step = next;
  }
}

void fused_step_set_next(FusedStep *step, FusedStep *next) {
  step->next = next;
  if (next)
    memcpy(step->shown_later, next->shown_later, sizeof step->shown_later);
  for (int slot = 0; next && slot < next->output.slots; slot++) {
    const FusedPlacement *placement = &next->placements[slot];
    step->shown_later[placement->from / 32] |= (guint32)placement->is_valid << placement->from % 32;
  }
}

gboolean fused_step_shows_later(const FusedStep *step, int input_slot) {
  return step->shown_later[input_slot / 32] >> input_slot % 32 & 1;
}

FusedPlacement fused_placement_shifted(int from, int x, int y, const FusionPicture *output) {
  return (FusedPlacement){.is_valid = TRUE,
                          .from = from,
                          .region_id = -1,
                          .to_input = {1, 0, -x, 0, 1, -y},
                          .picture = {0, 0, output->width, output->height}};
}

gboolean fused_map_invert(const double map[6], double inverse[6]) {
  const double determinant = map[0] * map[4] - map[1] * map[3];
  if (!isnormal(determinant))
    return FALSE;
  const double reciprocal = 1 / determinant;
  inverse[0] = map[4] * reciprocal;
  inverse[1] = -map[1] * reciprocal;
  inverse[3] = -map[3] * reciprocal;
  inverse[4] = map[0] * reciprocal;
  inverse[2] = -(inverse[0] * map[2] + inverse[1] * map[5]);
  inverse[5] = -(inverse[3] * map[2] + inverse[4] * map[5]);
  return TRUE;
}

static gboolean clip_span(double *start, double *length, double low, double high) {
  const double end = MIN(*start + *length, high);
  if (*start < low || end < *start + *length) {
    *start = MAX(*start, low);
    *length = end - *start;
  }
  return *length > 0;
}

gboolean fused_box_clip(GstFusedBox *box, const GstFusedBox *bounds) {
  return clip_span(&box->x, &box->width, bounds->x, bounds->x + bounds->width) &&
         clip_span(&box->y, &box->height, bounds->y, bounds->y + bounds->height);
}

GstFusedBox fused_box_grow(const GstFusedBox *box, double width, double height) {
  return (GstFusedBox){box->x - (width - box->width) / 2, box->y - (height - box->height) / 2,
                       width, height};
}

gboolean fused_placement_map_box(const FusedPlacement *placement, GstFusedBox *box) {
  GstFusedGeometry forward;
  if (!fused_map_invert(placement->to_input, forward.to_source))
    return FALSE;
  *box = gst_fused_geometry_map_box(&forward, *box);
  return fused_box_clip(box, &placement->picture);
}

gboolean fused_step_box_to_output(const FusedStep *step, int slot, GstFusedBox *box) {
  const FusedPlacement *placement = &step->placements[slot];
  box->y -= (double)placement->from * step->input.height;
  if (!placement->is_valid || !fused_placement_map_box(placement, box))
    return FALSE;
  box->y += (double)slot * step->output.height;
  return TRUE;
}

gboolean fused_step_point_to_output(const FusedStep *step, int slot, double *x, double *y) {
  const FusedPlacement *placement = &step->placements[slot];
  GstFusedGeometry forward = {0};
  if (!placement->is_valid || !fused_map_invert(placement->to_input, forward.to_source))
    return FALSE;
  *y -= (double)placement->from * step->input.height;
  gst_fused_geometry_map_point(&forward, x, y);
  *y += (double)slot * step->output.height;
  return TRUE;
}

gboolean fused_step_point_to_input(const FusedStep *step, double *x, double *y) {
  if (!isfinite(*x) || !isfinite(*y))
    return FALSE;
  const int slot = (int)CLAMP(floor(*y / step->output.height), 0, step->output.slots - 1);
  const FusedPlacement *placement = &step->placements[slot];
  GstFusedGeometry back;
  if (!placement->is_valid)
    return FALSE;
  memcpy(back.to_source, placement->to_input, sizeof back.to_source);
  *y -= (double)slot * step->output.height;
  gst_fused_geometry_map_point(&back, x, y);
  *y += (double)placement->from * step->input.height;
  return TRUE;
}

GstFusedBox fused_step_window(const FusedStep *step, int slot) {
  const FusedPlacement *placement = &step->placements[slot];
  GstFusedGeometry back;
  memcpy(back.to_source, placement->to_input, sizeof back.to_source);
  GstFusedBox window = gst_fused_geometry_map_box(&back, placement->picture);
  window.y += (double)placement->from * step->input.height;
  return window;
}

gboolean fused_step_scales_whole_frame(const FusedStep *step) {
  const double *map = step->placements[0].to_input;
  return step->input.slots == 1 && step->output.slots == 1 && map[2] == 0 && map[5] == 0 &&
         G_APPROX_VALUE(map[0] * step->output.width, step->input.width, 1e-6) &&
         G_APPROX_VALUE(map[4] * step->output.height, step->input.height, 1e-6);
}

gboolean fused_step_stays_put(const FusedStep *step) {
  return !step->is_placed ||
         (step->input.width == step->output.width && step->input.height == step->output.height &&
          !step->roi_type && fused_step_scales_whole_frame(step));
}
