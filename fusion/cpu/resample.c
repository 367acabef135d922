/* The two halves of a cascade, which may come in either order. */
#include "fusion/cpu/weight-cache.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Only the half that comes first changes the slot. */
static void find_input_slot(RowNode *self) {
  self->resample.from = self->resample.is_second
                            ? self->slot
                            : cascade_input_slot(&self->resample.cascade, self->slot);
}

static gboolean sums_integers(const RowNode *self) {
  return self->stored && self->stored->spare > 0 && self->context->kernels->sum_narrow;
}

static void vertical_reserve(RowNode *self, Arena *arena) {
  self->resample.down.cache = weight_cache_new(
      &self->resample.cascade, sums_integers(self) ? WEIGHTS_DOWN_WHOLE : WEIGHTS_DOWN, arena);
}

static void vertical_bind(RowNode *self) {
  find_input_slot(self);
  self->resample.down.weights = weight_cache_get(self->resample.down.cache, self->slot);
  if (sums_integers(self)) /* loads then keep to one cache line */
    self->span.x0 -= self->span.x0 % (CPU_CACHE_LINE / (int)sizeof(int16_t));
  if (self->n_inputs > 0)
    row_node_demand(self->inputs[0], self->resample.from, self->span);
}

/* Sets `row` to, or with `adds` adds to it, the weighted sum of `count` input rows from `y`. */
static void vertical_batch(RowNode *self, Row *row, int y, const float *weights, int count,
                           gboolean adds) {
  Row *held[VERTICAL_BATCH];
  const float *terms[1 + VERTICAL_BATCH];
  float factors[1 + VERTICAL_BATCH] = {1};
  for (int k = 0; k < count; k++) {
    held[k] = row_node_pull(self->inputs[0], y + k);
    factors[1 + k] = weights[k];
  }
  CpuMix mix = {.in = terms + !adds,
                .factors = factors + !adds,
                .count = count + adds,
                .bias = -0.0F,
                .limit = 0};
  for (int c = 0; c < self->channels; c++) {
    float *out = row_at(row, c, self->span.x0);
    terms[0] = out;
    for (int k = 0; k < count; k++)
      terms[1 + k] = row_at(held[k], c, self->span.x0);
    self->context->kernels->mix(out, &mix, span_length(self->span));
  }
  for (int k = 0; k < count; k++)
    row_release(held[k]);
}

static inline RowSum row_sum(const RowNode *self, const Row *row, int y) {
  const Weights *weights = self->resample.down.weights;
  int last = span_length(weights->outputs) - 1, place = y - weights->outputs.x0;
  int now = CLAMP(place, 0, last), later = CLAMP(place + row_node_lookahead(self, row, y), 0, last);
  const gboolean takes_whole = weights->wholes && weights->counts[now] > 1 &&
                               weights->wholes[now].error <= self->stored->spare;
  return (RowSum){.y = weights->starts[now],
                  .count = weights->counts[now],
                  .advance = weights->starts[later] - weights->starts[now],
                  .weights = weights->values + (gsize)now * weights->stride,
                  .whole = takes_whole ? &weights->wholes[now].taps : NULL};
}

/* Weights of 0 stand in for the rows that only the other output has, and would spread infinities.
 */
gboolean resample_gains_by_pairs(const Cascade *cascade, Reach down) {
  for (int c = 0; c < cascade->input->channels; c++)
    if (!isfinite(cascade->input->high[c] - cascade->input->low[c]))
      return FALSE;
  return down.taps >= fmax(4, 2 * down.scale) && down.taps + ceil(down.scale) <= CPU_MIX_PAIR_ROWS;
}

/* Fills `row` and the one below it, which loads the rows that they share once. Fails if there is no
 * room for that one, or its taps do not follow. */
static gboolean vertical_pair(RowNode *self, Row *row, int y, const RowSum *upper) {
  Row *const rows[] = {row, &self->rows[(y + 1) % self->n_rows]};
  const RowSum lower = row_sum(self, row, y + 1);
  const int count = MAX(upper->count, lower.y + lower.count - upper->y);
  if (rows[1] == row || rows[1]->holders > 0 || lower.y < upper->y || count > self->usage.rows)
    return FALSE;
  CpuMixPair mix;
  mix.count = count;
  Row *held[CPU_MIX_PAIR_ROWS];
  for (int k = 0; k < count; k++) {
    const int place = upper->y + k - lower.y;
    held[k] = row_node_pull(self->inputs[0], upper->y + k);
    mix.factors[0][k] = k < upper->count ? upper->weights[k] : 0;
    mix.factors[1][k] = place >= 0 && place < lower.count ? lower.weights[place] : 0;
  }
  for (int c = 0; c < self->channels; c++) {
    float *const out[] = {rows[0]->channels[c], rows[1]->channels[c]};
    for (int k = 0; k < count; k++)
      mix.in[k] = row_at(held[k], c, self->span.x0);
    self->context->kernels->mix_pair(out, &mix, span_length(self->span));
  }
  for (int k = 0; k < count; k++)
    row_release(held[k]);
  rows[1]->y = y + 1;
  rows[1]->fresh = FALSE;
  return TRUE;
}

static void vertical_fill(RowNode *self, Row *row, int y) {
  RowSum sum = row_sum(self, row, y);
  if (self->n_inputs == 0) {
    row_node_load(self, row, self->resample.cascade.input, self->resample.from, &sum);
    return;
  }
  const gboolean pairs = self->fills_pairs && y == self->resample.next_row &&
                         y + 1 < self->height && !self->flips_rows &&
                         vertical_pair(self, row, y, &sum);
  self->resample.next_row = y + 1 + pairs;
  if (pairs)
    return;
  if (self->runs_upwards != self->flips_rows)
    row_node_pull_in_order(self->inputs[0], sum.y, sum.count);
  for (int k = 0; k < sum.count; k += VERTICAL_BATCH)
    vertical_batch(self, row, sum.y + k, sum.weights + k, MIN(sum.count - k, VERTICAL_BATCH),
                   k > 0);
}

const RowNodeClass vertical_row_class = {
    .reserve = vertical_reserve, .bind = vertical_bind, .fill = vertical_fill};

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
  find_input_slot(self);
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

gboolean resample_can_gather(const FusionNode *node) {
  const FusionNode *read = node->inputs[0];
  const Cascade alone = cascade_of(node);
  if (read->type != FUSION_NODE_READ || read->read.packing.sample != FUSION_U8 ||
      cascade_greatest_reach(&alone, TRUE).taps > 2 ||
      cascade_greatest_reach(&alone, FALSE).taps > 2 || node->resample.method == FUSION_BICUBIC ||
      node->resample.method == FUSION_LANCZOS)
    return FALSE;
  int pitch = read->read.packing.components[0].pixel_stride;
  for (int c = 1; c < read->channels; c++)
    if (read->read.packing.components[c].pixel_stride != pitch)
      return FALSE;
  /* From the first tap of one output to the last tap of the fourth. */
  double samples = floor(3 * fusion_resample_greatest_scale(node, TRUE) + 1e-6) + 3;
  return samples * pitch <= CPU_GATHER_WINDOW && read->width * pitch >= CPU_GATHER_WINDOW;
}

static void gather_reserve(RowNode *self, Arena *arena) {
  vertical_reserve(self, arena);
  self->resample.across.cache = weight_cache_new(&self->resample.cascade, WEIGHTS_GATHERED, arena);
}

static void gather_bind(RowNode *self) {
  vertical_bind(self);
  self->resample.across.weights = weight_cache_get(self->resample.across.cache, self->slot);
  self->span.x0 -= self->span.x0 % CPU_GROUP;
}

static void gather_fill(RowNode *self, Row *row, int y) {
  const FusionNode *read = self->node->inputs[0];
  const FusionImage *source = self->context->source;
  const CpuGather *groups = self->resample.across.weights->gathers + row->x0 / CPU_GROUP;
  RowSum sum = row_sum(self, row, y);
  for (int c = 0; c < self->channels; c++) {
    FusionComponent at = read->read.packing.components[c];
    CpuRows rows = {.first = read_pixel_address(read, c, source, self->resample.from, 0, sum.y),
                    .stride = source->stride[at.plane],
                    .count = sum.count,
                    .ahead = (ptrdiff_t)source->stride[at.plane] * sum.advance};
    self->context->kernels->gather(row_at(row, c, row->x0), &rows, sum.weights, at.offset, groups,
                                   span_length(self->span));
  }
}

const RowNodeClass gather_row_class = {
    .reserve = gather_reserve, .bind = gather_bind, .fill = gather_fill};
