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
    g_free(step->stages);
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

gboolean fused_step_box_to_output(const FusedStep *step, int slot, GstFusedBox *box) {
  const FusedPlacement *placement = &step->placements[slot];
  const GstFusedBox input = {0, 0, step->input.width, step->input.height};
  box->y -= (double)placement->from * step->input.height;
  /* The box around a turned picture also holds some of what lies outside the input. */
  if (!placement->is_valid || (step->is_warp && !fused_box_clip(box, &input)) ||
      !fused_placement_map_box(placement, box))
    return FALSE;
  box->y += (double)slot * step->output.height;
  return TRUE;
}

gboolean fused_step_point_to_output(const FusedStep *step, int slot, double *x, double *y) {
  const FusedPlacement *placement = &step->placements[slot];
  *y -= (double)placement->from * step->input.height;
  if (!placement->is_valid || !fused_placement_point_to_output(placement, x, y))
    return FALSE;
  *y += (double)slot * step->output.height;
  return TRUE;
}

gboolean fused_step_point_to_input(const FusedStep *step, double *x, double *y) {
  if (!isfinite(*x) || !isfinite(*y))
    return FALSE;
  const int slot = (int)CLAMP(floor(*y / step->output.height), 0, step->output.slots - 1);
  const FusedPlacement *placement = &step->placements[slot];
  *y -= (double)slot * step->output.height;
  if (!placement->is_valid || !fused_placement_point_to_input(placement, x, y))
    return FALSE;
  *y += (double)placement->from * step->input.height;
  return TRUE;
}

GstFusedBox fused_step_window(const FusedStep *step, int slot) {
  const FusedPlacement *placement = &step->placements[slot];
  /* A lens may fold back, and then its outline does not hold all that it shows. */
  GstFusedBox window = placement->warp && placement->warp->lens
                           ? (GstFusedBox){0, 0, step->input.width, step->input.height}
                           : fused_placement_window(placement);
  window.y += (double)placement->from * step->input.height;
  return window;
}

gboolean fused_step_scales_whole_frame(const FusedStep *step) {
  const double *map = step->placements[0].to_input;
  return step->input.slots == 1 && step->output.slots == 1 && map[2] == 0 && map[5] == 0 &&
         fused_placement_is_upright(&step->placements[0]) &&
         G_APPROX_VALUE(map[0] * step->output.width, step->input.width, 1e-6) &&
         G_APPROX_VALUE(map[4] * step->output.height, step->input.height, 1e-6);
}

gboolean fused_step_stays_put(const FusedStep *step) {
  return !step->is_placed ||
         (step->input.width == step->output.width && step->input.height == step->output.height &&
          !step->roi_type && fused_step_scales_whole_frame(step));
}
