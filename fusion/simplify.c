#include "fusion/simplify.h"

#include <string.h>

#include "fusion/color.h"
#include "fusion/node.h"
#include "kernels/common/pixel.h"

/* Adds `factor` times a channel of `input` to a row of an affine draft. FALSE if there is no room
 * for that input. */
static gboolean add_term(FusionNode *draft, int row, FusionNode *input, int channel,
                         double factor) {
  if (factor == 0)
    return TRUE;
  int column = 0, i = 0;
  for (; i < draft->n_inputs && draft->inputs[i] != input; i++)
    column += draft->inputs[i]->channels;
  if (i == draft->n_inputs) {
    if (column + input->channels > FUSION_MAX_CHANNELS)
      return FALSE;
    draft->inputs[draft->n_inputs++] = input;
  }
  draft->affine.matrix[row][column + channel] += factor;
  return TRUE;
}

/* Adds `factor` times the formula of an affine node's channel, without its clamp. */
static gboolean add_formula(FusionNode *draft, int row, const FusionNode *affine, int channel,
                            double factor) {
  const double *inner = affine->affine.matrix[channel];
  draft->affine.bias[row] += factor * affine->affine.bias[channel];
  for (int i = 0; i < affine->n_inputs; i++)
    for (int c = 0; c < affine->inputs[i]->channels; c++)
      if (!add_term(draft, row, affine->inputs[i], c, factor * *inner++))
        return FALSE;
  return TRUE;
}

/* Writes `node` again, with the formulas of its affine inputs that have `limit` in their place.
 * Inputs that nothing uses fall away. */
static gboolean substitute(const FusionNode *node, double limit, FusionNode *result) {
  *result = *node;
  result->n_inputs = 0;
  memset(result->affine.matrix, 0, sizeof result->affine.matrix);
  for (int row = 0; row < node->channels; row++) {
    const double *factor = node->affine.matrix[row];
    for (int i = 0; i < node->n_inputs; i++) {
      FusionNode *input = node->inputs[i];
      gboolean inline_it = input->type == FUSION_NODE_AFFINE && input->affine.limit == limit;
      for (int c = 0; c < input->channels; c++, factor++)
        if (!(inline_it ? add_formula(result, row, input, c, *factor)
                        : add_term(result, row, input, c, *factor)))
          return FALSE;
    }
  }
  FusionAffineNode identity = fusion_affine_identity();
  identity.limit = result->affine.limit;
  result->affine = fusion_affine_compose(&identity, &result->affine);
  return TRUE;
}

static gboolean stays_within(const FusionNode *node, double limit) {
  const double slack = 1e-6 * limit; /* weights are floats */
  for (int c = 0; c < node->channels; c++) {
    double low, high;
    fusion_affine_bounds(node, c, &low, &high);
    if (!(low >= -slack && high <= limit + slack))
      return FALSE;
  }
  return TRUE;
}

/* Whether each channel is a constant or a copy of an input's. */
static gboolean only_picks(const FusionNode *node) {
  for (int row = 0; row < node->channels; row++) {
    int terms = node->affine.bias[row] != 0;
    for (int i = 0; i < FUSION_MAX_CHANNELS; i++) {
      double factor = node->affine.matrix[row][i];
      terms += factor == 0 ? 0 : factor == 1 ? 1 : 2;
    }
    if (terms > 1)
      return FALSE;
  }
  return !node->affine.limit;
}

static FusionNode *drop_idle_clamp(FusionBuilder *builder, const FusionNode *node) {
  if (!node->affine.limit || !stays_within(node, node->affine.limit))
    return NULL;
  FusionNode draft = *node;
  draft.affine.limit = 0;
  return fusion_build(builder, &draft);
}

static FusionNode *drop_identity(FusionBuilder *builder, const FusionNode *node) {
  if (node->n_inputs != 1 || node->inputs[0]->channels != node->channels || !only_picks(node))
    return NULL;
  for (int c = 0; c < node->channels; c++)
    if (node->affine.matrix[c][c] != 1)
      return NULL;
  return node->inputs[0];
}

static gboolean has_input(const FusionNode *node, const FusionNode *input) {
  for (int i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] == input)
      return TRUE;
  return FALSE;
}

/* Two maps with no clamp between them are one. */
static FusionNode *merge_maps(FusionBuilder *builder, const FusionNode *node) {
  FusionNode draft;
  if (!substitute(node, 0, &draft))
    return NULL;
  for (int i = 0; i < node->n_inputs; i++)
    if (!has_input(&draft, node->inputs[i]))
      return fusion_build(builder, &draft);
  return NULL;
}

/* Picking channels of a clamped map is a clamped map of fewer rows. */
static FusionNode *pick_before_clamp(FusionBuilder *builder, const FusionNode *node) {
  for (int i = 0; i < node->n_inputs; i++) {
    const FusionNode *input = node->inputs[i];
    FusionNode draft;
    if (input->type != FUSION_NODE_AFFINE || !input->affine.limit || !only_picks(node) ||
        !stays_within(node, input->affine.limit) || !substitute(node, input->affine.limit, &draft))
      continue;
    draft.affine.limit = input->affine.limit;
    return fusion_build(builder, &draft);
  }
  return NULL;
}

/* A map of a bordered picture is a mapped picture with a mapped border, which costs nothing. */
static FusionNode *hoist_border(FusionBuilder *builder, const FusionNode *node) {
  FusionNode inside = *node;
  double color[FUSION_MAX_CHANNELS] = {0};
  int column = 0;
  for (int i = 0; i < node->n_inputs; i++) {
    const FusionNode *input = node->inputs[i];
    if (input->type != FUSION_NODE_BORDER ||
        memcmp(input->border.boxes, node->inputs[0]->border.boxes,
               node->slots * sizeof(FusionBox)) != 0)
      return NULL;
    for (int c = 0; c < input->channels; c++)
      color[column++] = input->border.color[c];
    inside.inputs[i] = input->inputs[0];
  }
  if (node->n_inputs == 0)
    return NULL;
  FusionNode draft = fusion_draft(FUSION_NODE_BORDER, fusion_build(builder, &inside));
  draft.border.boxes = node->inputs[0]->border.boxes;
  fusion_affine_apply(&node->affine, color, draft.border.color);
  return fusion_build(builder, &draft);
}

static FusionNode *hoist_border_over_pixel(FusionBuilder *builder, const FusionNode *node) {
  FusionNode border = *node->inputs[0];
  if (border.type != FUSION_NODE_BORDER)
    return NULL;
  float color[FUSION_MAX_CHANNELS];
  for (int c = 0; c < FUSION_MAX_CHANNELS; c++)
    color[c] = (float)border.border.color[c];
  apply_to_pixel(node->pixel.function, &node->pixel.params, color);
  for (int c = 0; c < FUSION_MAX_CHANNELS; c++)
    border.border.color[c] = color[c];
  border.inputs[0] =
      fusion_build_pixel(builder, border.inputs[0], node->pixel.function, &node->pixel.params);
  return fusion_build(builder, &border);
}

/* Resampling or moving a constant channel, such as added alpha, gives that constant. */
static FusionNode *bypass_constants(FusionBuilder *builder, const FusionNode *node) {
  FusionNode *input = node->inputs[0];
  FusionChannels all = fusion_channels_all(input->channels), varying = 0;
  FusionNode restored = *node;
  restored.type = FUSION_NODE_AFFINE;
  restored.affine = (FusionAffineNode){0};
  for (int c = 0; c < input->channels; c++) {
    if (input->low[c] == input->high[c]) {
      restored.affine.bias[c] = input->low[c];
    } else {
      restored.affine.matrix[c][fusion_channels_count(varying)] = 1;
      varying |= 1U << c;
    }
  }
  if (varying == all)
    return NULL;
  restored.n_inputs = varying != 0;
  if (varying) {
    FusionAffineNode identity = fusion_affine_identity();
    FusionNode draft = *node;
    draft.inputs[0] = fusion_build_map(builder, input, all, &identity, varying);
    /* fold_window() would move a window back behind that map, and so on for ever. */
    if (node->type == FUSION_NODE_MOVE && fusion_move_is_window(node) &&
        draft.inputs[0]->type == FUSION_NODE_AFFINE && draft.inputs[0]->inputs[0] == input)
      return NULL;
    draft.channels = fusion_channels_count(varying);
    restored.inputs[0] = fusion_build(builder, &draft);
  }
  return fusion_build(builder, &restored);
}

/* A plain crop disappears into a read, if need be through the maps between. */
static FusionNode *fold_window(FusionBuilder *builder, const FusionNode *node) {
  if (!fusion_move_is_window(node))
    return NULL;
  FusionNode *input = node->inputs[0];
  FusionShift shift = node->move.shifts[0];
  if (node->width == input->width && node->height == input->height)
    return input;
  FusionNode draft = *input;
  draft.width = node->width;
  draft.height = node->height;
  if (input->type == FUSION_NODE_READ) {
    draft.read.left += shift.x;
    draft.read.top += shift.y;
    return fusion_build(builder, &draft);
  }
  if (input->type == FUSION_NODE_FIELDS) {
    FusionNode *rows = input->inputs[0];
    draft.fields.origin += shift.y * input->fields.scale;
    for (int i = 0; i < 2; i++)
      draft.fields.parities[i] = input->fields.parities[(i + shift.y) & 1];
    draft.inputs[0] = fusion_build_window(builder, rows, shift.x, 0, node->width, rows->height);
    return fusion_build(builder, &draft);
  }
  if (input->type != FUSION_NODE_AFFINE || input->n_inputs != 1)
    return NULL;
  draft.inputs[0] =
      fusion_build_window(builder, input->inputs[0], shift.x, shift.y, node->width, node->height);
  return fusion_build(builder, &draft);
}

static FusionNode *drop_idle_rounding(FusionBuilder *builder, const FusionNode *node) {
  FusionNode *input = node->inputs[0];
  return input->type == FUSION_NODE_READ && input->read.packing.bits ? input : NULL;
}

static FusionNode *drop_empty_pad(FusionBuilder *builder, const FusionNode *node) {
  FusionNode *input = node->inputs[0];
  return node->width == input->width && node->height == input->height ? input : NULL;
}

static const struct {
  FusionNodeType type;
  FusionNode *(*rewrite)(FusionBuilder *builder, const FusionNode *node);
} rewrites[] = {
    {FUSION_NODE_AFFINE, drop_idle_clamp},  {FUSION_NODE_AFFINE, drop_identity},
    {FUSION_NODE_AFFINE, merge_maps},       {FUSION_NODE_AFFINE, pick_before_clamp},
    {FUSION_NODE_AFFINE, hoist_border},     {FUSION_NODE_MOVE, fold_window},
    {FUSION_NODE_MOVE, bypass_constants},   {FUSION_NODE_RESAMPLE, bypass_constants},
    {FUSION_NODE_FIELDS, bypass_constants}, {FUSION_NODE_ROUND, drop_idle_rounding},
    {FUSION_NODE_PAD, drop_empty_pad},      {FUSION_NODE_PIXEL, hoist_border_over_pixel},
};

FusionNode *fusion_simplify(FusionBuilder *builder, const FusionNode *draft) {
  FusionNode *simpler = NULL;
  for (guint i = 0; !simpler && i < G_N_ELEMENTS(rewrites); i++)
    if (rewrites[i].type == draft->type)
      simpler = rewrites[i].rewrite(builder, draft);
  return simpler;
}
