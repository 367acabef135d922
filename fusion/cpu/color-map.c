#include "fusion/cpu/color-map.h"

#include <math.h>

enum { COLORS = 3 };

static int count_terms(const FusionNode *node, int channel) {
  int terms = 0;
  for (int i = 0; i < FUSION_MAX_CHANNELS; i++)
    terms += node->affine.matrix[channel][i] != 0;
  return terms;
}

/* It multiplies by factors of 0 too, which would spread an infinity. */
gboolean color_map_serves(const FusionNode *node) {
  int columns = 0, terms = 0;
  for (int i = 0; i < node->n_inputs; i++)
    for (int c = 0; c < node->inputs[i]->channels; c++, columns++)
      if (!isfinite(node->inputs[i]->high[c] - node->inputs[i]->low[c]))
        return FALSE;
  for (int c = 0; c < COLORS; c++)
    terms += count_terms(node, c);
  return columns == COLORS && node->channels >= COLORS && terms > COLORS &&
         (node->channels == COLORS || count_terms(node, COLORS) == 0);
}

gboolean color_map_absorbs(const FusionNode *node) {
  if (node->type != FUSION_NODE_AFFINE || node->affine.limit == 0)
    return FALSE;
  int columns = 0;
  for (int i = 0; i < node->n_inputs; i++)
    columns += node->inputs[i]->channels;
  for (int c = 0; c < node->channels; c++)
    if (count_terms(node, c) != 1 || node->affine.matrix[c][c] != 1 || node->affine.bias[c] != 0)
      return FALSE;
  return columns == node->channels;
}

void color_map_init(RowNode *self, const FusionNode *clamp) {
  const FusionAffineNode *affine = &self->node->affine;
  CpuColorMap *map = &self->color_map;
  *map = (CpuColorMap){.in_limit = clamp ? (float)clamp->affine.limit : 0,
                       .limit = (float)affine->limit};
  for (int c = 0; c < COLORS; c++) {
    map->bias[c] = (float)affine->bias[c];
    for (int i = 0; i < COLORS; i++)
      map->matrix[c][i] = (float)affine->matrix[c][i];
  }
}

const CpuColorMap *color_map_pull(RowNode *self, int y, Row **held) {
  const float **in = self->color_map.in;
  for (int i = 0; i < self->n_inputs; i++) {
    held[i] = row_node_pull(self->inputs[i], y);
    for (int c = 0; c < self->inputs[i]->channels; c++)
      *in++ = row_at(held[i], c, self->span.x0);
  }
  return &self->color_map;
}

void color_map_release(Row *const *held) {
  for (int i = 0; i < FUSION_MAX_INPUTS && held[i]; i++)
    row_release(held[i]);
}

static void color_map_fill(RowNode *self, Row *row, int y) {
  const CpuKernels *kernels = self->context->kernels;
  const FusionAffineNode *affine = &self->node->affine;
  Row *held[FUSION_MAX_INPUTS] = {NULL};
  kernels->map_colors(row->channels, color_map_pull(self, y, held), span_length(self->span));
  color_map_release(held);
  if (self->channels > COLORS && row->fresh) {
    const CpuMix constant = {.bias = (float)affine->bias[COLORS], .limit = (float)affine->limit};
    kernels->mix(row->channels[COLORS], &constant, span_length(self->span));
  }
}

const RowNodeClass color_map_row_class = {.bind = row_node_bind_in_place, .fill = color_map_fill};
