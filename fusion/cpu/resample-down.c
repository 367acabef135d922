/* The half of a cascade that filters down the columns, and the gather, which does both halves. */
#include "fusion/cpu/weight-cache.h"

#include <math.h>

/* The rows of a filter with more taps would outgrow the cache. */
#define FEWEST_TAPS_AHEAD 40
#define MOST_SUMS_AHEAD 8

/* An output row that has had its first `done` taps. */
struct PartialRow {
  int y, done;
  float *floats; /* laid out as a row's room */
};

int resample_sums_ahead(Reach down) {
  const int overlapping = (int)fmin(ceil(down.taps / down.scale), MOST_SUMS_AHEAD + 1);
  return down.taps >= FEWEST_TAPS_AHEAD && overlapping <= MOST_SUMS_AHEAD ? overlapping : 0;
}

static gboolean sums_integers(const RowNode *self) {
  return self->stored && self->stored->spare > 0 && self->context->kernels->sum_narrow;
}

static void vertical_reserve(RowNode *self, Arena *arena) {
  self->resample.down.cache = weight_cache_new(
      &self->resample.cascade, sums_integers(self) ? WEIGHTS_DOWN_WHOLE : WEIGHTS_DOWN, arena);
  self->resample.partials = arena_take(arena, self->resample.n_ahead * sizeof(PartialRow));
  for (int i = 0; i < self->resample.n_ahead; i++) {
    float *floats = arena_take(arena, sizeof(float) * self->channels * ring_pitch(self->width));
    if (floats)
      self->resample.partials[i].floats = floats;
  }
}

static void vertical_bind(RowNode *self) {
  resample_find_input_slot(self);
  self->resample.down.weights = weight_cache_get(self->resample.down.cache, self->slot);
  if (sums_integers(self)) /* loads then keep to one cache line */
    self->span.x0 -= self->span.x0 % (CPU_CACHE_LINE / (int)sizeof(int16_t));
  for (int i = 0; i < self->resample.n_ahead; i++)
    self->resample.partials[i].y = -1;
  if (self->n_inputs > 0)
    row_node_demand(self->inputs[0], self->resample.from, self->span);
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

/* Input rows count in the order in which they are computed, so upwards they count from the bottom.
 * Each turn back would make all filters before this one fill their windows again. */
static gboolean reads_upwards(const RowNode *self) {
  return self->runs_upwards != self->flips_rows;
}

static int first_tap(const RowNode *self, const RowSum *sum) {
  return reads_upwards(self) ? 1 - sum->y - sum->count : sum->y;
}

typedef struct {
  Row *rows[VERTICAL_BATCH];
  int first, count;
} Batch;

/* Adds the taps of `sum` that follow those of `from` in the batch, and leaves the result in `to`.
 * Taps are added one by one, so no result depends on where batches start. */
static void add_batch(const RowNode *self, const Batch *batch, const RowSum *sum,
                      const PartialRow *from, PartialRow *to) {
  const int done = from->done, skipped = first_tap(self, sum) + done - batch->first;
  const int count = MIN(batch->count - skipped, sum->count - done), pitch = self->rows->pitch;
  const float *terms[1 + VERTICAL_BATCH];
  float factors[1 + VERTICAL_BATCH] = {1};
  for (int k = 0; k < count; k++)
    factors[1 + k] = sum->weights[reads_upwards(self) ? sum->count - 1 - done - k : done + k];
  const CpuMix mix = {
      .in = terms + !done, .factors = factors + !done, .count = count + !!done, .bias = -0.0F};
  for (int c = 0; c < self->channels; c++) {
    terms[0] = from->floats + (gsize)c * pitch;
    for (int k = 0; k < count; k++)
      terms[1 + k] = row_at(batch->rows[skipped + k], c, self->span.x0);
    self->context->kernels->mix(to->floats + (gsize)c * pitch, &mix, span_length(self->span));
  }
  to->done = done + count;
}

static void add_to_rows_ahead(RowNode *self, const Batch *batch, int y) {
  for (int i = 0; i < self->resample.n_ahead; i++) {
    y += self->runs_upwards ? -1 : 1;
    if (y < 0 || y >= self->height)
      return;
    PartialRow *partial = &self->resample.partials[y % self->resample.n_ahead];
    const RowSum sum = row_sum(self, self->rows, y);
    if (partial->y != y)
      *partial = (PartialRow){y, 0, partial->floats};
    const int next = first_tap(self, &sum) + partial->done;
    if (partial->done < sum.count && next >= batch->first && next < batch->first + batch->count)
      add_batch(self, batch, &sum, partial, partial);
  }
}

static void sum_in_batches(RowNode *self, Row *row, int y, const RowSum *sum) {
  PartialRow own = {y, 0, row->room};
  const int n_ahead = self->resample.n_ahead;
  const PartialRow *begun = n_ahead ? &self->resample.partials[y % n_ahead] : NULL;
  const PartialRow *from = begun && begun->y == y ? begun : &own;
  do {
    Batch batch;
    batch.first = first_tap(self, sum) + from->done;
    batch.count = MIN(sum->count - from->done, VERTICAL_BATCH);
    for (int k = 0; k < batch.count; k++)
      batch.rows[k] = row_node_pull(self->inputs[0], ABS(batch.first + k));
    add_batch(self, &batch, sum, from, &own);
    from = &own;
    add_to_rows_ahead(self, &batch, y);
    for (int k = 0; k < batch.count; k++)
      row_release(batch.rows[k]);
  } while (own.done < sum->count);
}

static void vertical_fill(RowNode *self, Row *row, int y) {
  RowSum sum = row_sum(self, row, y);
  if (self->n_inputs == 0) {
    row_node_load(self, row, self->resample.cascade.input, self->resample.from, &sum);
    return;
  }
  const gboolean pairs = self->fills_pairs && y == self->resample.next_row &&
                         y + 1 < self->height && !self->flips_rows && !self->runs_upwards &&
                         vertical_pair(self, row, y, &sum);
  self->resample.next_row = y + 1 + pairs;
  if (!pairs)
    sum_in_batches(self, row, y, &sum);
}

const RowNodeClass vertical_row_class = {
    .reserve = vertical_reserve, .bind = vertical_bind, .fill = vertical_fill};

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
