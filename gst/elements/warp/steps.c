/* From the slots that are wanted to the core's operation, and the placements that go with it. */
#include "outline.h"
#include "warp.h"

G_STATIC_ASSERT((int)FUSION_PINHOLE == GST_FUSED_LENS_PINHOLE &&
                (int)FUSION_FISHEYE == GST_FUSED_LENS_FISHEYE);

typedef struct {
  const FusedWarp *warp;
  const FusedNegotiated *negotiated;
  const GArray *slots;
  FusionLens lens;
} Request;

static GstFusedBox box_of(const FusionPicture *picture) {
  return (GstFusedBox){0, 0, picture->width, picture->height};
}

static gboolean find_picture(const GstFusedWarp *stages, const FusedNegotiated *negotiated,
                             GstFusedBox *picture) {
  const GstFusedBox in = box_of(&negotiated->in.picture), out = box_of(&negotiated->out.picture);
  return fused_outline_find(stages, &out, &in, picture) && fused_box_clip(picture, &out);
}

gboolean fused_warp_shows_input(const double matrix[9], const FusedNegotiated *negotiated) {
  GstFusedWarp stage = {.is_last = TRUE};
  GstFusedBox picture;
  memcpy(stage.matrix, matrix, sizeof stage.matrix);
  return find_picture(&stage, negotiated, &picture);
}

/* A lens takes a second stage, from its plane to the input's pixels. */
static void write_stages(const FusionLens *lens, const double matrix[9], GstFusedWarp *stages) {
  stages[0] = (GstFusedWarp){.lens = lens->model, .is_last = !lens->model};
  memcpy(stages[0].matrix, matrix, sizeof stages[0].matrix);
  memcpy(stages[0].distortion, lens->distortion, sizeof lens->distortion);
  if (lens->model)
    stages[1] = fused_warp_of_map((double[]){lens->fx, 0, lens->cx, 0, lens->fy, lens->cy});
}

static FusedPlacement place(const Request *request, const FusedWarpSlot *slot,
                            GstFusedWarp *stages) {
  const FusionPicture *out = &request->negotiated->out.picture;
  FusedPlacement placement = {
      .is_valid = TRUE, .from = slot->from, .region_id = slot->id, .origin = slot->origin};
  write_stages(&request->lens, slot->matrix, stages);
  memcpy(placement.to_input, slot->matrix, sizeof placement.to_input);
  if (request->lens.model || slot->matrix[6] != 0 || slot->matrix[7] != 0) {
    placement.warp = stages;
    fused_warp_tangent(stages, out->width / 2.0, out->height / 2.0, placement.to_input);
  }
  if (!find_picture(stages, request->negotiated, &placement.picture))
    placement.picture = (GstFusedBox){0};
  return placement;
}

static FusedStep *make_step(gconstpointer data, guint first, int count, GError **error) {
  const Request *request = data;
  const FusedWarp *warp = request->warp;
  const FusionPicture *in = &request->negotiated->in.picture,
                      *out = &request->negotiated->out.picture;
  const gsize stages_a_slot = request->lens.model ? 2 : 1;
  g_autoptr(FusedStep) step = fused_step_new_placed(NULL, in, out);
  g_autofree FusionWarpMap *maps = g_new0(FusionWarpMap, out->slots);
  step->is_warp = TRUE;
  step->stages = g_new(GstFusedWarp, stages_a_slot * count);
  step->roi_type = warp->slots.roi.types;
  for (int i = 0; i < count; i++) {
    const FusedWarpSlot *slot = &g_array_index(request->slots, FusedWarpSlot, first + i);
    step->placements[i] = place(request, slot, &step->stages[stages_a_slot * i]);
    maps[i] = (FusionWarpMap){.valid = TRUE, .from = slot->from};
    memcpy(maps[i].matrix, slot->matrix, sizeof slot->matrix);
  }
  const FusionWarp operation = {.width = out->width,
                                .height = out->height,
                                .n_maps = out->slots,
                                .maps = maps,
                                .lens = request->lens,
                                .method = warp->method,
                                .antialias = warp->antialias,
                                .border_color = warp->slots.border_color};
  step->op = fusion_op_new_warp(in, &operation, error);
  return step->op ? g_steal_pointer(&step) : NULL;
}

FusedStep *fused_warp_make_steps(const FusedWarp *warp, const FusedNegotiated *negotiated,
                                 const GArray *slots, GError **error) {
  const Request request = {warp, negotiated, slots, fused_warp_lens(warp)};
  return fused_slots_make_steps(slots->len, negotiated->out.picture.slots, make_step, &request,
                                error);
}
