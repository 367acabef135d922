/* The steps that stay in place: reading, affine maps, rounding and stencils. */
#include "fusion/cpu/step.h"

void step_load(const Step *step, Row *row, const FusionNode *read, int slot, RowSum sum) {
  const FusionPacking *packing = &read->read.packing;
  const FusionImage *source = step->frame->source;
  for (int c = 0; c < step->channels; c++) {
    gsize stride = source->stride[packing->components[c].plane];
    CpuRows rows = {.first = read_address(read, c, source, slot, step->span.x0, sum.y),
                    .stride = stride,
                    .count = sum.count,
                    .readable = read->width - step->span.x0,
                    .layout = packing_layout(packing, c),
                    .ahead = (ptrdiff_t)stride * sum.advance};
    step->frame->kernels->load[packing_sample(packing)](row_at(row, c, step->span.x0), &rows,
                                                        sum.weights, span_length(step->span));
  }
}

static void read_fill(Step *step, Row *row, int y) {
  static const float whole = 1;
  step_load(step, row, step->node, step->slot,
            (RowSum){y, 1, step_lookahead(step, row, y), &whole});
}

const StepKind read_step = {.fill = read_fill};

static void bind_in_place(Step *step) {
  for (int i = 0; i < step->n_inputs; i++)
    step_demand(step->inputs[i], step->slot, step->span);
}

static void affine_reserve(Step *step, Arena *arena) {
  const FusionAffineNode *affine = &step->node->affine;
  int n_columns = 0;
  for (int i = 0; i < step->n_inputs; i++)
    n_columns += step->inputs[i]->channels;
  for (int c = 0; c < step->channels; c++) {
    CpuMix *mix = &step->affine.mixes[c];
    *mix = (CpuMix){step->affine.terms[c], step->affine.factors[c], 0, (float)affine->bias[c],
                    (float)affine->limit};
    for (int column = 0; column < n_columns; column++)
      if (affine->matrix[c][column] != 0) {
        step->affine.columns[c][mix->count] = column;
        step->affine.factors[c][mix->count++] = (float)affine->matrix[c][column];
      }
    /* Adding -0 changes nothing, not even a zero's sign. */
    if (mix->count > 0 && mix->bias == 0)
      mix->bias = -0.0F;
  }
}

static void affine_channel(Step *step, Row *row, int channel, const float *const *in) {
  const CpuMix *mix = &step->affine.mixes[channel];
  for (int k = 0; k < mix->count; k++)
    step->affine.terms[channel][k] = in[step->affine.columns[channel][k]];
  if (mix->count > 0 || row->fresh)
    step->frame->kernels->mix(row_at(row, channel, step->span.x0), mix, span_length(step->span));
}

static void affine_fill(Step *step, Row *row, int y) {
  Row *held[FUSION_MAX_INPUTS];
  const float *in[FUSION_MAX_CHANNELS] = {NULL};
  int n_held = step->n_inputs, n_in = 0;
  gboolean blank = TRUE;
  for (int i = 0; i < n_held; i++) {
    held[i] = step_pull(step->inputs[i], y);
    blank = blank && held[i]->blank;
    for (int c = 0; c < step->inputs[i]->channels && n_in < FUSION_MAX_CHANNELS; c++)
      in[n_in++] = row_at(held[i], c, step->span.x0);
  }
  if (!blank || !row->blank)
    for (int c = 0; c < step->channels; c++)
      affine_channel(step, row, c, in);
  row->blank = blank;
  for (int i = 0; i < n_held; i++)
    row_release(held[i]);
}

const StepKind affine_step = {affine_reserve, bind_in_place, affine_fill};

static void round_fill(Step *step, Row *row, int y) {
  Row *in = step_pull(step->inputs[0], y);
  for (int c = 0; c < step->channels; c++)
    step->frame->kernels->round(row_at(row, c, step->span.x0), row_at(in, c, step->span.x0),
                                span_length(step->span));
  row_release(in);
}

const StepKind round_step = {.bind = bind_in_place, .fill = round_fill};

static void stencil_reserve(Step *step, Arena *arena) {
  gsize rows = (gsize)step->n_inputs * step->node->stencil.window_height;
  step->stencil.lines = arena_take(arena, rows * sizeof(float *));
  step->stencil.held = arena_take(arena, rows * sizeof(Row *));
}

static void stencil_bind(Step *step) {
  Span span = {step->span.x0, step->span.x1 + step->node->stencil.window_width - 1};
  for (int i = 0; i < step->n_inputs; i++)
    step_demand(step->inputs[i], step->slot, span);
}

static void stencil_fill(Step *step, Row *row, int y) {
  const FusionStencilNode *stencil = &step->node->stencil;
  CpuWindow window = {step->stencil.lines, stencil->window_width, stencil->window_height};
  if (stencil->n_constants > 0)
    window.constants =
        stencil->constants + (gsize)(step->slot % stencil->n_sets) * stencil->n_constants;
  Row **held = step->stencil.held;
  int n_held = 0;
  for (int i = 0; i < step->n_inputs; i++)
    for (int k = 0; k < window.height; k++)
      held[n_held++] = step_pull(step->inputs[i], y + k);
  for (int c = 0; c < step->channels; c++) {
    for (int k = 0; k < n_held; k++)
      step->stencil.lines[k] = row_at(held[k], c, step->span.x0);
    step->stencil.function(row_at(row, c, step->span.x0), &window, span_length(step->span));
  }
  for (int k = 0; k < n_held; k++)
    row_release(held[k]);
}

const StepKind stencil_step = {stencil_reserve, stencil_bind, stencil_fill};
