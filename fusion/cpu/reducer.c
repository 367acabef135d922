#include "fusion/cpu/reducer.h"

#include <math.h>
#include <string.h>

#define NOWHERE G_MAXUINT64
#define TOTALS                                                                                     \
  (FUSION_REDUCE_MIN | FUSION_REDUCE_MAX | FUSION_REDUCE_ARGMIN | FUSION_REDUCE_ARGMAX |           \
   FUSION_REDUCE_SUM | FUSION_REDUCE_SQUARES)

G_STATIC_ASSERT(CPU_BINS == FUSION_HISTOGRAM_BINS);

static const FusionTotals empty = {
    .min = INFINITY, .max = -INFINITY, .argmin = NOWHERE, .argmax = NOWHERE};

static gboolean wants(const TileReducer *self, FusionReductions reductions) {
  return (self->output->reducer.reductions & reductions) != 0;
}

void tile_reducer_reserve(TileReducer *self, Arena *arena) {
  const FusionNode *node = self->output->node;
  self->codes = arena_take(arena, node->width * sizeof(guint16));
  self->values = arena_take(arena, ring_pitch(node->width) * sizeof(float));
  if (wants(self, FUSION_REDUCE_HISTOGRAM))
    self->histograms = arena_take(arena, node->channels * sizeof(CpuHistogram));
}

void tile_reducer_begin(TileReducer *self, FusionTotals *partials) {
  int channels = self->output->node->channels;
  self->partials = partials;
  for (int c = 0; c < channels; c++)
    partials[c] = empty;
  if (self->histograms)
    memset(self->histograms, 0, channels * sizeof(CpuHistogram));
}

/* The place of the first of the run's samples that equals `value`. */
static guint64 locate(const TileReducer *self, const Run *run, const void *samples, double value) {
  FusionSample sample = self->output->packing.sample;
  for (int i = 0; i < run->n; i++) {
    float here = sample == FUSION_U8    ? (float)((const guint8 *)samples)[i]
                 : sample == FUSION_U16 ? (float)((const guint16 *)samples)[i]
                                        : ((const float *)samples)[i];
    if (here == value)
      return (guint64)run->y * self->output->node->width + run->x + i;
  }
  return NOWHERE;
}

static void add_extremes(TileReducer *self, const Run *run, const void *samples, double min,
                         double max) {
  FusionTotals *partial = &self->partials[run->channel];
  if (wants(self, FUSION_REDUCE_ARGMIN) && (min < partial->min || partial->argmin == NOWHERE))
    partial->argmin = locate(self, run, samples, min);
  if (wants(self, FUSION_REDUCE_ARGMAX) && (max > partial->max || partial->argmax == NOWHERE))
    partial->argmax = locate(self, run, samples, max);
  partial->min = MIN(partial->min, min);
  partial->max = MAX(partial->max, max);
}

/* The reductions that are taken from floats, whatever the sample. */
static void add_comparisons(TileReducer *self, const Run *run, const float *values,
                            FusionReductions reductions) {
  const CpuKernels *kernels = self->kernels;
  const FusionReducer *reducer = &self->output->reducer;
  const FusionNode *node = self->output->node;
  FusionTotals *partial = &self->partials[run->channel];
  if (reductions & FUSION_REDUCE_NONZERO)
    partial->nonzero += kernels->count_nonzero(values, run->n);
  if (reductions & FUSION_REDUCE_BELOW)
    partial->below += kernels->count_below(values, reducer->threshold, run->n);
  if (reductions & FUSION_REDUCE_CHANGE) {
    gsize row = (gsize)run->slot * node->height + run->y;
    partial->change += kernels->change(values, reducer->saved + row * node->width + run->x,
                                       (ptrdiff_t)node->width * (run->n > 512 ? 1 : 4), run->n);
  }
  if (reductions & FUSION_REDUCE_HISTOGRAM)
    kernels->bin_floats(&self->histograms[run->channel], values, reducer->bin_origin,
                        reducer->bin_scale, run->n);
}

static void add_floats(TileReducer *self, const Run *run, const float *values) {
  if (wants(self, TOTALS)) {
    CpuFloatTotals totals = self->kernels->total_floats(values, run->n);
    self->partials[run->channel].sum += totals.sum;
    self->partials[run->channel].squares += totals.squares;
    add_extremes(self, run, values, totals.min, totals.max);
  }
  add_comparisons(self, run, values, self->output->reducer.reductions);
}

static const float *to_floats(TileReducer *self, const guint8 *stored, CpuLayout layout, int n) {
  static const float whole = 1;
  CpuRows rows = {.first = stored, .count = 1, .readable = n, .layout = layout};
  self->kernels->load[packing_sample(&self->output->packing)](self->values, &rows, &whole, n);
  return self->values;
}

static void add_codes(TileReducer *self, const Run *run, const guint8 *codes) {
  const FusionReducer *reducer = &self->output->reducer;
  CpuSample sample = packing_sample(&self->output->packing);
  FusionReductions left = reducer->reductions & ~(TOTALS | FUSION_REDUCE_NONZERO);
  if (left != reducer->reductions) {
    FusionTotals *partial = &self->partials[run->channel];
    CpuWholeTotals totals = self->kernels->total_whole[sample](codes, run->n);
    partial->whole_sum += totals.sum;
    partial->whole_squares += totals.squares;
    partial->nonzero += totals.nonzero;
    add_extremes(self, run, codes, totals.min, totals.max);
  }
  if (self->histograms && sample == CPU_U8 && reducer->bin_origin == 0 && reducer->bin_scale == 1) {
    self->kernels->bin_bytes(&self->histograms[run->channel], codes, run->n);
    left &= ~FUSION_REDUCE_HISTOGRAM;
  }
  if (left)
    add_comparisons(
        self, run,
        to_floats(self, codes, (CpuLayout){.pixel_stride = 1, .shift = 0, .mask = 0xffff}, run->n),
        left);
}

void tile_reducer_add_stored(TileReducer *self, const Run *run, const guint8 *stored,
                             CpuLayout layout) {
  CpuSample sample = packing_sample(&self->output->packing);
  if (!self->output->packing.bits) {
    add_floats(self, run, to_floats(self, stored, layout, run->n));
  } else if (stored == self->codes || (sample == CPU_U8 && layout.pixel_stride == 1)) {
    add_codes(self, run, stored);
  } else {
    self->kernels->extract[sample](self->codes, stored, &layout, run->n);
    add_codes(self, run, self->codes);
  }
}

void tile_reducer_add_values(TileReducer *self, const Run *run, const float *values) {
  const FusionPacking *packing = &self->output->packing;
  if (packing->sample == FUSION_F32) {
    add_floats(self, run, values);
    return;
  }
  CpuLayout layout = {.pixel_stride = 1, .shift = 0, .mask = packing_layout(packing, 0).mask};
  self->kernels->store[packing_sample(packing)](self->codes, &values, 1, &layout, run->n);
  tile_reducer_add_stored(self, run, self->codes, layout);
}

void tile_reducer_end(TileReducer *self, int slot) {
  int channels = self->output->node->channels;
  for (int c = 0; self->histograms && c < channels; c++) {
    guint32 *bins = self->output->reducer.histograms + ((gsize)slot * channels + c) * CPU_BINS;
    for (int bin = 0; bin < CPU_BINS; bin++) {
      guint32 count = 0;
      for (int copy = 0; copy < CPU_HISTOGRAM_COPIES; copy++)
        count += self->histograms[c].counts[copy][bin];
      if (count > 0)
        __atomic_fetch_add(&bins[bin], count, __ATOMIC_RELAXED);
    }
  }
}

static void merge(FusionTotals *all, const FusionTotals *partial) {
  if (partial->min <= all->min)
    all->argmin = partial->min < all->min ? partial->argmin : MIN(all->argmin, partial->argmin);
  if (partial->max >= all->max)
    all->argmax = partial->max > all->max ? partial->argmax : MIN(all->argmax, partial->argmax);
  all->min = MIN(all->min, partial->min);
  all->max = MAX(all->max, partial->max);
  all->whole_sum += partial->whole_sum;
  all->whole_squares += partial->whole_squares;
  all->sum += partial->sum;
  all->squares += partial->squares;
  all->nonzero += partial->nonzero;
  all->below += partial->below;
  all->change += partial->change;
}

FusionTotals totals_merge(const FusionTotals *partials, int count, int stride) {
  FusionTotals all = empty;
  for (int i = 0; i < count; i++)
    merge(&all, &partials[(gsize)i * stride]);
  all.argmin = all.argmin == NOWHERE ? 0 : all.argmin;
  all.argmax = all.argmax == NOWHERE ? 0 : all.argmax;
  return all;
}
