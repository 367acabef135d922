/* The row nodes that stay in place: reading, affine maps, rounding and stencils. */
#include "fusion/cpu/row-node.h"

static void load_cut(const RowNode *self, Row *row, int width, int slot, const RowSum *sum) {
  const CpuKernels *kernels = self->context->kernels;
  const StoredCut *cut = self->stored;
  CpuWholeTaps whole = {0};
  if (sum->whole)
    whole = (CpuWholeTaps){sum->whole->weights, sum->whole->unit / cut->steps,
                           sum->whole->bias / cut->steps, sum->whole->fresh};
  for (int c = 0; c < self->channels; c++) {
    float *out = row_at(row, c, self->span.x0);
    const CpuRows rows = {.first = cut_address(cut, c, slot, self->span.x0, sum->y),
                          .stride = cut->image.stride[c],
                          .count = sum->count,
                          .readable = width - self->span.x0,
                          .layout.pixel_stride = 1,
                          .ahead = (ptrdiff_t)cut->image.stride[c] * sum->advance};
    if (sum->whole)
      kernels->sum_narrow(out, &rows, &whole, span_length(self->span));
    else if (cut->steps != 0)
      kernels->load_narrow(out, &rows, sum->weights, cut->steps, span_length(self->span));
    else
      kernels->load[CPU_F32](out, &rows, sum->weights, span_length(self->span));
  }
}

void row_node_load(const RowNode *self, Row *row, const FusionNode *from, int slot,
                   const RowSum *sum) {
  if (self->stored) {
    load_cut(self, row, from->width, slot, sum);
    return;
  }
  const FusionReadNode *read = &from->read;
  const FusionPacking *packing = &read->packing;
  const FusionImage *source = self->context->source;
  for (int c = 0; c < self->channels; c++) {
    gsize stride = source->stride[packing->components[c].plane];
    CpuRows rows = {.first = packing_address(packing, c, source, slot, read->left + self->span.x0,
                                             read->top + sum->y),
                    .stride = stride,
                    .count = sum->count,
                    .readable = from->width - self->span.x0,
                    .layout = packing_layout(packing, c),
                    .ahead = (ptrdiff_t)stride * sum->advance};
    if (packing->sample == FUSION_U10_PACKED)
      rows.layout.shift = (packing->components[c].offset +
                           (read->left + self->span.x0) * rows.layout.pixel_stride) %
                          3;
    self->context->kernels->load[packing_sample(packing)](row_at(row, c, self->span.x0), &rows,
                                                          sum->weights, span_length(self->span));
  }
}

static void read_fill(RowNode *self, Row *row, int y) {
  static const float whole = 1;
  row_node_load(
      self, row, self->node, self->slot,
      &(RowSum){
          .y = y, .count = 1, .advance = row_node_lookahead(self, row, y), .weights = &whole});
}

const RowNodeClass read_row_class = {.fill = read_fill};

static void affine_reserve(RowNode *self, Arena *arena) {
  const FusionAffineNode *affine = &self->node->affine;
  const RowNode *owners[FUSION_MAX_CHANNELS] = {NULL};
  int n_columns = 0;
  for (int i = 0; i < self->n_inputs; i++)
    for (int c = 0; c < self->inputs[i]->channels; c++)
      owners[n_columns++] = self->inputs[i];
  for (int c = 0; c < self->channels; c++) {
    CpuMix *mix = &self->affine.mixes[c];
    *mix = (CpuMix){.in = self->affine.terms[c],
                    .factors = self->affine.factors[c],
                    .count = 0,
                    .bias = (float)affine->bias[c],
                    .limit = (float)affine->limit};
    for (int column = 0; column < n_columns; column++)
      if (affine->matrix[c][column] != 0) {
        self->affine.columns[c][mix->count] = column;
        self->affine.factors[c][mix->count++] = (float)affine->matrix[c][column];
      }
    /* Adding -0 changes nothing, not even a zero's sign. */
    if (mix->count > 0 && mix->bias == 0)
      mix->bias = -0.0F;
    self->affine.borrows[c] = mix->count == 1 && mix->factors[0] == 1 && mix->bias == 0 &&
                              mix->limit == 0 &&
                              row_node_may_borrow(self, owners[self->affine.columns[c][0]]);
  }
}

static void affine_channel(RowNode *self, Row *row, int channel, float *const *in) {
  const CpuMix *mix = &self->affine.mixes[channel];
  for (int k = 0; k < mix->count; k++)
    self->affine.terms[channel][k] = in[self->affine.columns[channel][k]];
  if (mix->count > 0 || row->fresh)
    self->context->kernels->mix(row_at(row, channel, self->span.x0), mix, span_length(self->span));
}

static void affine_fill(RowNode *self, Row *row, int y) {
  Row *held[FUSION_MAX_INPUTS];
  float *in[FUSION_MAX_CHANNELS] = {NULL};
  int n_held = self->n_inputs, n_in = 0;
  gboolean blank = TRUE;
  for (int i = 0; i < n_held; i++) {
    held[i] = row_node_pull(self->inputs[i], y);
    blank = blank && held[i]->blank;
    for (int c = 0; c < self->inputs[i]->channels && n_in < FUSION_MAX_CHANNELS; c++)
      in[n_in++] = row_at(held[i], c, self->span.x0);
  }
  for (int c = 0; c < self->channels; c++)
    if (self->affine.borrows[c])
      row->channels[c] = in[self->affine.columns[c][0]];
    else if (!blank || !row->blank)
      affine_channel(self, row, c, in);
  row->blank = blank;
  for (int i = 0; i < n_held; i++)
    row_release(held[i]);
}

const RowNodeClass affine_row_class = {
    .reserve = affine_reserve, .bind = row_node_bind_in_place, .fill = affine_fill};

static void round_fill(RowNode *self, Row *row, int y) {
  Row *in = row_node_pull(self->inputs[0], y);
  for (int c = 0; c < self->channels; c++)
    self->context->kernels->round(row_at(row, c, self->span.x0), row_at(in, c, self->span.x0),
                                  span_length(self->span));
  row_release(in);
}

const RowNodeClass round_row_class = {.bind = row_node_bind_in_place, .fill = round_fill};

/* The rows by which an input's window lies within the padded picture's. */
static int inset(const FusionNode *node) {
  while (node->type == FUSION_NODE_STENCIL)
    node = node->inputs[0];
  return node->type == FUSION_NODE_MOVE ? node->move.shifts[0].y : 0;
}

static void stencil_reserve(RowNode *self, Arena *arena) {
  FusionNode *const *inputs = self->node->inputs;
  self->stencil.second_is_wider = self->n_inputs > 1 && inset(inputs[1]) < inset(inputs[0]);
  gsize rows = (gsize)self->n_inputs * self->node->stencil.window_height;
  self->stencil.lines = arena_take(arena, rows * sizeof(float *));
  self->stencil.held = arena_take(arena, rows * sizeof(Row *));
}

static void stencil_bind(RowNode *self) {
  Span span = {self->span.x0, self->span.x1 + self->node->stencil.window_width - 1};
  for (int i = 0; i < self->n_inputs; i++)
    row_node_demand(self->inputs[i], self->slot, span);
}

static void stencil_fill(RowNode *self, Row *row, int y) {
  const FusionStencilNode *stencil = &self->node->stencil;
  CpuWindow window = {self->stencil.lines, stencil->window_width, stencil->window_height};
  if (stencil->n_constants > 0)
    window.constants =
        stencil->constants + (gsize)(self->slot % stencil->n_sets) * stencil->n_constants;
  Row **held = self->stencil.held;
  int n_held = 0;
  if (self->runs_upwards || self->stencil.second_is_wider)
    row_node_pull_in_order(self->inputs[self->stencil.second_is_wider], y, window.height);
  for (int i = 0; i < self->n_inputs; i++)
    for (int k = 0; k < window.height; k++)
      held[n_held++] = row_node_pull(self->inputs[i], y + k);
  for (int c = 0; c < self->channels; c++) {
    for (int k = 0; k < n_held; k++)
      self->stencil.lines[k] = row_at(held[k], c, self->span.x0);
    self->stencil.function(row_at(row, c, self->span.x0), &window, span_length(self->span));
  }
  for (int k = 0; k < n_held; k++)
    row_release(held[k]);
}

const RowNodeClass stencil_row_class = {
    .reserve = stencil_reserve, .bind = stencil_bind, .fill = stencil_fill};
