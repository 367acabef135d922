/* Warp: a projective map for each slot, and a lens. */
#include "kernels/common/warp.h"
#include "fusion/color.h"
#include "fusion/op-class.h"

G_STATIC_ASSERT((int)FUSION_PINHOLE == WARP_PINHOLE && (int)FUSION_FISHEYE == WARP_FISHEYE);

typedef struct {
  FusionOp op;
  int taps;
  FusionLensModel model;
  LensParams lens;
  double border_color[FUSION_MAX_CHANNELS];
  WarpMapParams maps[];
} WarpOp;

static void add_input(FusionNode *draft, FusionPlannedOp *from, FusionChannels channels,
                      FusionGrid grid) {
  if (!channels)
    return;
  if (!fusion_grid_is_full(&grid))
    draft->warp.chroma = draft->n_inputs;
  draft->inputs[draft->n_inputs++] = fusion_planned_on_grid(from, channels, grid);
}

static FusionNode *build_warp(FusionPlannedOp *planned, FusionChannels channels) {
  const WarpOp *warp = (const WarpOp *)planned->op;
  const FusionPicture *input = &warp->op.input, *output = &warp->op.output;
  FusionPlannedOp *from = planned->previous;
  FusionBuilder *builder = &planned->planner->builder;
  const FusionGrid full = {0}, grid = fusion_grid_of_chroma(input, 0, 0);
  FusionNode draft = {
      .type = FUSION_NODE_WARP,
      .width = output->width,
      .height = output->height,
      .slots = output->slots,
      .warp = {.taps = warp->taps,
               .model = warp->model,
               .lens = &warp->lens,
               .maps = warp->maps,
               .size = {input->width, input->height},
               .chroma = -1,
               .shift = {grid.x.shift, grid.y.shift},
               .site = {(float)fusion_grid_site(&grid.x), (float)fusion_grid_site(&grid.y)}}};
  for (int c = 0; c < FUSION_MAX_CHANNELS; c++)
    if (channels >> c & 1)
      draft.warp.color[draft.channels++] = warp->border_color[c];
  if (from->split_chroma && !from->has_fields) {
    add_input(&draft, from, channels & FUSION_LUMA, full);
    add_input(&draft, from, channels & FUSION_CHROMA, grid);
    add_input(&draft, from, channels & FUSION_ALPHA, full);
  } else {
    add_input(&draft, from, channels, full);
  }
  FusionNode *node = fusion_build(builder, &draft);
  return output->format->bits
             ? fusion_build_clamp(builder, node, fusion_color_full_scale(output->format))
             : node;
}

static FusionNode *lower_warp(FusionPlannedOp *planned, const FusionDemand *demand) {
  const FusionGrid full = {0};
  const FusionView whole =
      fusion_view_whole(&planned->planner->builder, &planned->op->output, full);
  if (!demand->pending && fusion_views_equal(&demand->view, &whole))
    return build_warp(planned, demand->channels);
  return fusion_demand_meet(planned, demand, fusion_planned_whole(planned, demand->channels), full);
}

static int input_slot(const FusionOp *op, int slot) {
  return ((const WarpOp *)op)->maps[slot].from;
}

static FusionOp *slice_warp(FusionOp *op, FusionSlots in, FusionSlots out) {
  WarpOp *slice =
      fusion_op_copy(op, sizeof *slice, out.count * sizeof(WarpMapParams), in.count, out.count);
  for (int s = 0; s < out.count; s++) {
    slice->maps[s] = ((const WarpOp *)op)->maps[out.first + s];
    slice->maps[s].from -= in.first;
  }
  return &slice->op;
}

static const FusionOpClass warp_class = {
    .lower = lower_warp, .input_slot = input_slot, .slice = slice_warp};

/* In the input, of the pixel at the slot's centre along (x, y). */
static double length_at_centre(const WarpOp *op, const WarpMapParams *map, double x, double y) {
  const double left = op->op.output.width / 2.0 - x / 2, top = op->op.output.height / 2.0 - y / 2;
  const WarpPoint a = warp_locate(map, (int)op->model, &op->lens, left, top);
  const WarpPoint b = warp_locate(map, (int)op->model, &op->lens, left + x, top + y);
  return hypot(b.x - a.x, b.y - a.y);
}

static short samples_to_antialias(const WarpOp *op, const WarpMapParams *map) {
  const double ratio = fmax(length_at_centre(op, map, 1, 0), length_at_centre(op, map, 0, 1));
  return (short)fmin(fmax(ceil(ratio - 1e-6), 1), WARP_MOST_SAMPLES);
}

/* A parallelogram's map has a trace of perspective from rounding, which would cost a division. */
static gboolean make_affine(const WarpOp *op, double (*matrix)[3]) {
  const double w = matrix[2][2];
  if (!(fabs(matrix[2][0]) * op->op.output.width + fabs(matrix[2][1]) * op->op.output.height <
        1e-13 * w))
    return FALSE;
  for (int i = 0; i < 3; i++) {
    matrix[0][i] /= w;
    matrix[1][i] /= w;
    matrix[2][i] = i == 2;
  }
  return TRUE;
}

static gboolean place_map(WarpOp *op, const FusionWarp *warp, int slot, GError **error) {
  const FusionWarpMap *given = &warp->maps[slot];
  WarpMapParams *map = &op->maps[slot];
  if (!given->valid)
    return TRUE;
  if (given->from < 0 || given->from >= op->op.input.slots)
    return fusion_refuse(error, "matrices: there is no slot %d to warp", given->from);
  for (int row = 0; row < 3; row++) {
    for (int i = 0; i < 3; i++) {
      const double half = row < 2 && op->model == FUSION_NO_LENS ? given->matrix[2][i] / 2 : 0;
      map->matrix[row][i] = given->matrix[row][i] - half;
      if (!isfinite(map->matrix[row][i]))
        return fusion_refuse(error, "matrices: map %d holds a value that is not finite", slot);
    }
  }
  const double *k = op->lens.k;
  map->from = given->from;
  map->divides = (short)(!make_affine(op, map->matrix) || k[5] != 0 || k[6] != 0 || k[7] != 0);
  map->samples = 1;
  if (warp->antialias && warp->method != FUSION_NEAREST)
    map->samples = samples_to_antialias(op, map);
  return TRUE;
}

FusionOp *fusion_op_new_warp(const FusionPicture *input, const FusionWarp *warp, GError **error) {
  static const int taps[] = {[FUSION_NEAREST] = 1, [FUSION_BILINEAR] = 2, [FUSION_BICUBIC] = 4};
  g_return_val_if_fail(warp->method < G_N_ELEMENTS(taps), NULL);
  FusionPicture output = *input;
  output.width = warp->width;
  output.height = warp->height;
  output.slots = warp->n_maps;
  output.interlacing = FUSION_PROGRESSIVE;
  if (!fusion_picture_check(&output, error))
    return NULL;

  WarpOp *op = fusion_op_alloc(&warp_class, sizeof *op + output.slots * sizeof(WarpMapParams),
                               input, &output);
  const FusionLens *lens = &warp->lens;
  op->op.depends_on_slot = TRUE;
  op->taps = taps[warp->method];
  op->model = lens->model;
  op->lens = (LensParams){lens->fx, lens->fy, lens->cx - 0.5, lens->cy - 0.5};
  memcpy(op->lens.k, lens->distortion, sizeof op->lens.k);
  for (int s = 0; s < output.slots; s++) {
    if (!place_map(op, warp, s, error)) {
      fusion_op_unref(&op->op);
      return NULL;
    }
  }
  fusion_color_from_argb(input, warp->border_color, op->border_color);
  return &op->op;
}
