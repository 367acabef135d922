/* The two halves of a resampling node, which may come in either order. */
#include "fusion/cpu/weights.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Only the half that comes first changes the slot. */
static int input_slot(const Step *step) {
  gboolean second = step->n_inputs > 0 && step->inputs[0]->node == step->node;
  return second ? step->slot : step->node->resample.samplings[step->slot].from;
}

static void vertical_reserve(Step *step, Arena *arena) {
  step->resample.down.cache = weight_cache_new(step->node, WEIGHTS_DOWN, arena);
}

static void vertical_bind(Step *step) {
  step->resample.down.weights = weight_cache_get(step->resample.down.cache, step->slot);
  if (step->n_inputs > 0)
    step_demand(step->inputs[0], input_slot(step), step->span);
}

/* Sets `row` to, or with `adds` adds to it, the weighted sum of `count` input rows from `y`. */
static void vertical_batch(Step *step, Row *row, int y, const float *weights, int count,
                           gboolean adds) {
  Row *held[VERTICAL_BATCH];
  const float *terms[1 + VERTICAL_BATCH];
  float factors[1 + VERTICAL_BATCH] = {1};
  for (int k = 0; k < count; k++) {
    held[k] = step_pull(step->inputs[0], y + k);
    factors[1 + k] = weights[k];
  }
  CpuMix mix = {terms + !adds, factors + !adds, count + adds, -0.0F, 0};
  for (int c = 0; c < step->channels; c++) {
    float *out = row_at(row, c, step->span.x0);
    terms[0] = out;
    for (int k = 0; k < count; k++)
      terms[1 + k] = row_at(held[k], c, step->span.x0);
    step->frame->kernels->mix(out, &mix, span_length(step->span));
  }
  for (int k = 0; k < count; k++)
    row_release(held[k]);
}

static RowSum row_sum(const Step *step, const Row *row, int y) {
  const Weights *weights = step->resample.down.weights;
  int last = span_length(weights->outputs) - 1, place = y - weights->outputs.x0;
  int now = CLAMP(place, 0, last), later = CLAMP(place + step_lookahead(step, row, y), 0, last);
  return (RowSum){weights->starts[now], weights->counts[now],
                  weights->starts[later] - weights->starts[now],
                  weights->values + (gsize)now * weights->stride};
}

static void vertical_fill(Step *step, Row *row, int y) {
  RowSum sum = row_sum(step, row, y);
  if (step->n_inputs == 0) {
    step_load(step, row, step->node->inputs[0], input_slot(step), sum);
    return;
  }
  for (int k = 0; k < sum.count; k += VERTICAL_BATCH)
    vertical_batch(step, row, sum.y + k, sum.weights + k, MIN(sum.count - k, VERTICAL_BATCH),
                   k > 0);
}

const StepKind vertical_step = {vertical_reserve, vertical_bind, vertical_fill};

static void horizontal_reserve(Step *step, Arena *arena) {
  step->resample.across.cache = weight_cache_new(step->node, WEIGHTS_ACROSS, arena);
}

/* The part of the step's span that has weights. It lies in the span even if it is empty. */
static Span weighted_span(const Step *step) {
  Span listed = step->resample.across.weights->outputs, span = step->span;
  return (Span){CLAMP(listed.x0, span.x0, span.x1), CLAMP(listed.x1, span.x0, span.x1)};
}

static void horizontal_bind(Step *step) {
  const Weights *weights = weight_cache_get(step->resample.across.cache, step->slot);
  const FusionAxis *axis = resample_axis(step->node, step->slot, TRUE);
  step->resample.across.weights = weights;
  step->span.x0 -= step->span.x0 % CPU_GROUP;
  Span weighted = weighted_span(step), needed = {G_MAXINT, 0};
  for (int i = 0; i < round_up(span_length(weighted), CPU_GROUP); i++) {
    int start = weights->taps.starts[weighted.x0 - weights->outputs.x0 + i];
    needed.x0 = MIN(needed.x0, start);
    needed.x1 = MAX(needed.x1, start + weights->taps.count);
  }
  needed.x1 = MIN(needed.x1, axis->last + 1);
  if (span_length(weighted) > 0)
    step_demand(step->inputs[0], input_slot(step), needed);
  if (step->span.x0 < weighted.x0)
    step_demand(step->inputs[0], input_slot(step), (Span){axis->first, axis->first + 1});
  if (weighted.x1 < step->span.x1)
    step_demand(step->inputs[0], input_slot(step), (Span){axis->last, axis->last + 1});
}

/* The padding's weights of 0 would spread NaN and infinities further than the filter reaches. */
static void redo_not_numbers(const Step *step, Row *row, const Row *in, int channel, Span span) {
  const Weights *weights = step->resample.across.weights;
  for (int x = span.x0; x < span.x1; x++) {
    float *out = row_at(row, channel, x);
    if (!isnan(*out))
      continue;
    gsize place = x - weights->outputs.x0;
    const float *samples = row_at(in, channel, weights->starts[place]);
    *out = 0;
    for (int k = 0; k < weights->counts[place]; k++)
      *out += weights->values[place * weights->stride + k] * samples[k];
  }
}

static void horizontal_filter(const Step *step, Row *row, const Row *in, Span span) {
  const Weights *weights = step->resample.across.weights;
  const FusionNode *input = step->node->inputs[0];
  gsize place = span.x0 - weights->outputs.x0;
  CpuTaps taps = weights->taps;
  taps.starts += place;
  taps.weights += place * taps.count;
  for (int c = 0; c < step->channels; c++) {
    /* Padded windows may reach three samples into the slack. */
    memset(row_at(in, c, step->inputs[0]->span.x1), 0, 3 * sizeof(float));
    step->frame->kernels->resample[weights->shape](row_at(row, c, span.x0), row_at(in, c, in->x0),
                                                   in->x0, &taps, span_length(span));
    if (!(input->low[c] > -FLT_MAX && input->high[c] < FLT_MAX))
      redo_not_numbers(step, row, in, c, span);
  }
}

static void repeat_sample(const Step *step, Row *row, const Row *in, int sample, Span span) {
  for (int c = 0; span_length(span) > 0 && c < step->channels; c++)
    step->frame->kernels->fill(row_at(row, c, span.x0), *row_at(in, c, sample), span_length(span));
}

static void horizontal_fill(Step *step, Row *row, int y) {
  const FusionAxis *axis = resample_axis(step->node, step->slot, TRUE);
  Span weighted = weighted_span(step);
  Row *in = step_pull(step->inputs[0], y);
  if (span_length(weighted) > 0)
    horizontal_filter(step, row, in, weighted);
  repeat_sample(step, row, in, axis->first, (Span){step->span.x0, weighted.x0});
  repeat_sample(step, row, in, axis->last, (Span){weighted.x1, step->span.x1});
  row_release(in);
}

const StepKind horizontal_step = {horizontal_reserve, horizontal_bind, horizontal_fill};

gboolean resample_can_gather(const FusionNode *node) {
  const FusionNode *read = node->inputs[0];
  if (read->type != FUSION_NODE_READ || read->read.packing.sample != FUSION_U8 ||
      resample_most_taps(node, TRUE) > 2 || resample_most_taps(node, FALSE) > 2 ||
      node->resample.method == FUSION_BICUBIC || node->resample.method == FUSION_LANCZOS)
    return FALSE;
  int pitch = read->read.packing.components[0].step;
  for (int c = 1; c < read->channels; c++)
    if (read->read.packing.components[c].step != pitch)
      return FALSE;
  /* From the first tap of one output to the last tap of the fourth. */
  double samples = floor(3 * resample_greatest_step(node, TRUE) + 1e-6) + 3;
  return samples * pitch <= CPU_GATHER_WINDOW && read->width * pitch >= CPU_GATHER_WINDOW;
}

static void gather_reserve(Step *step, Arena *arena) {
  vertical_reserve(step, arena);
  step->resample.across.cache = weight_cache_new(step->node, WEIGHTS_GATHERED, arena);
}

static void gather_bind(Step *step) {
  vertical_bind(step);
  step->resample.across.weights = weight_cache_get(step->resample.across.cache, step->slot);
  step->span.x0 -= step->span.x0 % CPU_GROUP;
}

static void gather_fill(Step *step, Row *row, int y) {
  const FusionNode *read = step->node->inputs[0];
  const FusionImage *source = step->frame->source;
  const CpuGather *groups = step->resample.across.weights->gathers + row->x0 / CPU_GROUP;
  RowSum sum = row_sum(step, row, y);
  for (int c = 0; c < step->channels; c++) {
    FusionComponent at = read->read.packing.components[c];
    CpuRows rows = {.first = read_pixel_address(read, c, source, input_slot(step), 0, sum.y),
                    .stride = source->stride[at.plane],
                    .count = sum.count,
                    .ahead = (ptrdiff_t)source->stride[at.plane] * sum.advance};
    step->frame->kernels->gather(row_at(row, c, row->x0), &rows, sum.weights, at.offset, groups,
                                 span_length(step->span));
  }
}

const StepKind gather_step = {gather_reserve, gather_bind, gather_fill};
