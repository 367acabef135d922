/* The half of a cascade that filters along the rows. */
#include "fusion/cpu/weight-cache.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void horizontal_reserve(RowNode *self, Arena *arena) {
  self->resample.across.cache = weight_cache_new(
      &self->resample.cascade,
      self->context->kernels->resample[CPU_TAPS_WINDOWS] ? WEIGHTS_IN_WINDOWS : WEIGHTS_ACROSS,
      arena);
}

/* The part of the row node's span that has weights. It lies in the span even if it is empty. */
static Span weighted_span(const RowNode *self) {
  Span listed = self->resample.across.weights->outputs, span = self->span;
  return (Span){CLAMP(listed.x0, span.x0, span.x1), CLAMP(listed.x1, span.x0, span.x1)};
}

static void horizontal_bind(RowNode *self) {
  const Weights *weights = weight_cache_get(self->resample.across.cache, self->slot);
  const int group = weights->shape == CPU_TAPS_WINDOWS ? CPU_WIDE_GROUP : CPU_GROUP;
  resample_find_input_slot(self);
  self->resample.across.weights = weights;
  self->span.x0 -= self->span.x0 % group;
  Span weighted = weighted_span(self), needed = {G_MAXINT, 0};
  for (int i = 0; i < fusion_round_up(span_length(weighted), group); i++) {
    int start = weights->taps.starts[weighted.x0 - weights->outputs.x0 + i];
    needed.x0 = MIN(needed.x0, start);
    needed.x1 = MAX(needed.x1, start + weights->taps.count);
  }
  needed.x1 = MIN(needed.x1, weights->last + 1);
  if (span_length(weighted) > 0)
    row_node_demand(self->inputs[0], self->resample.from, needed);
  if (self->span.x0 < weighted.x0)
    row_node_demand(self->inputs[0], self->resample.from,
                    (Span){weights->first, weights->first + 1});
  if (weighted.x1 < self->span.x1)
    row_node_demand(self->inputs[0], self->resample.from, (Span){weights->last, weights->last + 1});
}

/* The padding's weights of 0 would spread NaN and infinities further than the filter reaches. */
static void redo_not_numbers(const RowNode *self, Row *row, const Row *in, int channel, Span span) {
  const Weights *weights = self->resample.across.weights;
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

static void horizontal_filter(const RowNode *self, Row *row, const Row *in, Span span) {
  const Weights *weights = self->resample.across.weights;
  const FusionNode *input = self->resample.cascade.input;
  gsize place = span.x0 - weights->outputs.x0;
  CpuTaps taps = weights->taps;
  taps.starts += place;
  taps.weights += place * taps.count;
  if (weights->shape == CPU_TAPS_WINDOWS) {
    taps.windows += place / CPU_WIDE_GROUP * taps.parts;
    taps.places += place * taps.parts;
  }
  const CpuKernels *kernels = self->context->kernels;
  float *out[FUSION_MAX_CHANNELS] = {NULL};
  for (int c = 0; c < self->channels; c++) {
    /* The padding of an axis with few samples reaches into the slack. */
    if (weights->first + taps.count > weights->last + 1)
      memset(row_at(in, c, self->inputs[0]->span.x1), 0, CPU_WIDE_GROUP * sizeof(float));
    out[c] = row_at(row, c, span.x0);
  }
  int done = 0;
  for (; weights->shape == CPU_TAPS_WINDOWS && done + 2 <= self->channels; done += 2)
    kernels->resample_pair(out + done, (const float *const *)in->channels + done, in->x0, &taps,
                           span_length(span));
  for (; done < self->channels; done++)
    kernels->resample[weights->shape](out[done], in->channels[done], in->x0, &taps,
                                      span_length(span));
  for (int c = 0; c < self->channels; c++)
    if (!(input->low[c] > -FLT_MAX && input->high[c] < FLT_MAX))
      redo_not_numbers(self, row, in, c, span);
}

static void repeat_sample(const RowNode *self, Row *row, const Row *in, int sample, Span span) {
  for (int c = 0; span_length(span) > 0 && c < self->channels; c++)
    self->context->kernels->fill(row_at(row, c, span.x0), *row_at(in, c, sample),
                                 span_length(span));
}

static void horizontal_fill(RowNode *self, Row *row, int y) {
  const Weights *weights = self->resample.across.weights;
  Span weighted = weighted_span(self);
  Row *in = row_node_pull(self->inputs[0], y);
  if (span_length(weighted) > 0)
    horizontal_filter(self, row, in, weighted);
  repeat_sample(self, row, in, weights->first, (Span){self->span.x0, weighted.x0});
  repeat_sample(self, row, in, weights->last, (Span){weighted.x1, self->span.x1});
  row_release(in);
}

const RowNodeClass horizontal_row_class = {
    .reserve = horizontal_reserve, .bind = horizontal_bind, .fill = horizontal_fill};
