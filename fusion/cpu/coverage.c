/* The row node that puts in the colour of a border that a cascade has passed through. */
#include "fusion/cpu/weight-cache.h"

static float sum_of(const Weights *weights, int output) {
  const float *values = weights->values + (gsize)output * weights->stride;
  float sum = 0;
  for (int k = 0; k < weights->counts[output]; k++)
    sum += values[k];
  return sum;
}

static void coverage_reserve(RowNode *self, Arena *arena) {
  self->resample.across.cache =
      weight_cache_new(&self->resample.cascade, WEIGHTS_PLAIN_ACROSS, arena);
  self->resample.down.cache = weight_cache_new(&self->resample.cascade, WEIGHTS_DOWN, arena);
  self->resample.covered = arena_take(arena, ring_pitch(self->width) * sizeof(float));
}

static void coverage_bind(RowNode *self) {
  const Weights *across = weight_cache_get(self->resample.across.cache, self->slot);
  self->resample.down.weights = weight_cache_get(self->resample.down.cache, self->slot);
  for (int x = self->span.x0; x < self->span.x1; x++)
    self->resample.covered[x - self->span.x0] = sum_of(across, x);
  row_node_demand(self->inputs[0], self->slot, self->span);
}

static void coverage_fill(RowNode *self, Row *row, int y) {
  const float down = sum_of(self->resample.down.weights, y);
  Row *in = row_node_pull(self->inputs[0], y);
  for (int c = 0; c < self->channels; c++) {
    const float color = self->resample.colors[c], factors[] = {-color * down, 1};
    const float *terms[] = {self->resample.covered, row_at(in, c, self->span.x0)};
    const CpuMix mix = {.in = terms, .factors = factors, .count = 2, .bias = color};
    self->context->kernels->mix(row_at(row, c, self->span.x0), &mix, span_length(self->span));
  }
  row_release(in);
}

const RowNodeClass coverage_row_class = {
    .reserve = coverage_reserve, .bind = coverage_bind, .fill = coverage_fill};
