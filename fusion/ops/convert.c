/* Colour, depth, format and normalisation: one or two affine maps. */
#include <float.h>
#include <math.h>

#include "fusion/color.h"
#include "fusion/op-class.h"

typedef struct {
  FusionOp op;
  FusionAffineNode to_codes;  /* clamps, unless floats go to floats */
  FusionAffineNode normalize; /* the identity, unless codes go to floats */
} ConvertOp;

static FusionChannels channels_used(const FusionAffineNode *map, FusionChannels rows) {
  FusionChannels used = 0;
  for (int o = 0; o < FUSION_MAX_CHANNELS; o++)
    for (int i = 0; rows >> o & 1 && i < FUSION_MAX_CHANNELS; i++)
      used |= (FusionChannels)(map->matrix[o][i] != 0) << i;
  return used;
}

static FusionNode *build_blank(FusionPlannedOp *planned, const FusionView *view) {
  FusionNode draft = {.type = FUSION_NODE_AFFINE,
                      .width = view->width,
                      .height = view->height,
                      .slots = view->slots,
                      .channels = 1};
  return fusion_build(&planned->planner->builder, &draft);
}

static FusionNode *lower_convert(FusionPlannedOp *planned, const FusionDemand *demand) {
  const ConvertOp *convert = (const ConvertOp *)planned->op;
  FusionChannels used = channels_used(&convert->to_codes, demand->channels);
  FusionPending normalize = {.map = &convert->normalize,
                             .from = demand->channels,
                             .to = demand->channels,
                             .next = demand->pending};
  FusionPending to_codes = {.map = &convert->to_codes,
                            .from = used,
                            .to = demand->channels,
                            .next = convert->op.output.format->bits ? demand->pending : &normalize};
  FusionDemand behind = {.channels = used, .view = demand->view, .pending = &to_codes};
  if (!used)
    return fusion_demand_apply_pending(planned, &behind, build_blank(planned, &demand->view));

  gboolean full = fusion_grid_is_full(&demand->view.grid);
  const int parts = !!(used & FUSION_LUMA) + !!(used & FUSION_CHROMA) + !!(used & FUSION_ALPHA);
  const gboolean mixes_grids = planned->previous->split_chroma && parts > 1;
  if (!mixes_grids && (full || convert->op.keeps_grids))
    return fusion_planned_demand(planned->previous, &behind);
  if (demand->view.resizes || !full)
    return fusion_demand_meet(planned, &behind, fusion_planned_whole(planned->previous, used),
                              (FusionGrid){0});
  FusionNode *moved = fusion_planned_demand(
      planned->previous, &(FusionDemand){.channels = used, .view = demand->view});
  return fusion_demand_apply_pending(planned, &behind, moved);
}

static const FusionOpClass convert_class = {.lower = lower_convert};

static gboolean fits_float(double value) {
  return fabs(value) <= FLT_MAX;
}

static gboolean check_list(const char *name, const double *values, int count, int channels,
                           GError **error) {
  if (count != 1 && count != channels)
    return fusion_refuse(error, "%s has %d values, but needs 1 or one for each of the %d channels",
                         name, count, channels);
  for (int i = 0; i < count; i++)
    if (!fits_float(values[i]))
      return fusion_refuse(error, "%s holds a value that is not a finite float", name);
  return TRUE;
}

/* The map from 0 ... 1 to the values of `tensor`, or with `undo` the way back. */
static gboolean normalization_map(const FusionNormalization *n, const FusionFormat *tensor,
                                  gboolean undo, FusionAffineNode *map, GError **error) {
  if (!check_list("mean", n->mean, n->n_mean, tensor->channels, error) ||
      !check_list("std", n->std, n->n_std, tensor->channels, error))
    return FALSE;
  if (!fits_float(n->scale) || (undo && !fits_float(1 / n->scale)))
    return fusion_refuse(error, "scale is %g, which cannot be %s", n->scale,
                         undo ? "undone" : "applied");
  for (int c = 0; c < tensor->channels; c++) {
    int place = fusion_format_listed_at(tensor, c);
    double mean = n->mean[n->n_mean > 1 ? place : 0], std = n->std[n->n_std > 1 ? place : 0];
    if (!fits_float(n->scale / std) || !fits_float(mean / std))
      return fusion_refuse(error, "std holds %g, but values are divided by it", std);
    map->matrix[c][c] = undo ? std / n->scale : n->scale / std;
    map->bias[c] = undo ? mean / n->scale : -mean / std;
  }
  return TRUE;
}

static gboolean keeps_values(const ConvertOp *convert) {
  const FusionFormat *from = convert->op.input.format, *to = convert->op.output.format;
  gboolean same =
      from->family == to->family && from->channels <= to->channels && from->bits == to->bits;
  for (int o = 0; o < from->channels; o++)
    for (int i = 0; i < from->channels; i++)
      same = same && convert->to_codes.matrix[o][i] == (o == i) && convert->to_codes.bias[o] == 0;
  return same;
}

FusionOp *fusion_op_new_convert(const FusionPicture *input, const FusionPicture *output,
                                const FusionNormalization *normalization, GError **error) {
  g_return_val_if_fail(input->width == output->width && input->height == output->height &&
                           input->slots == output->slots,
                       NULL);
  const FusionFormat *from = input->format, *to = output->format;
  FusionAffineNode undo = fusion_affine_identity(), normalize = undo;
  if (normalization && !from->bits != !to->bits &&
      !normalization_map(normalization, from->bits ? to : from, !from->bits,
                         from->bits ? &normalize : &undo, error))
    return NULL;

  ConvertOp *convert = fusion_op_alloc(&convert_class, sizeof *convert, input, output);
  FusionAffineNode color = fusion_color_map(input, output);
  convert->to_codes = fusion_affine_compose(&color, &undo);
  if (!from->bits && !to->bits)
    convert->to_codes.limit = 0;
  convert->normalize = normalize;
  convert->op.keeps_values = keeps_values(convert);
  convert->op.keeps_grids = from->family == FUSION_YUV && to->family == FUSION_YUV;
  convert->op.keeps_field_rows = convert->op.keeps_grids;
  return &convert->op;
}
