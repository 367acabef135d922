#include "fusion/cpu/tally.h"

#include <math.h>
#include <string.h>

#define NOWHERE G_MAXUINT64
#define TOTALS                                                                                     \
  (FUSION_TALLY_MIN | FUSION_TALLY_MAX | FUSION_TALLY_ARGMIN | FUSION_TALLY_ARGMAX |               \
   FUSION_TALLY_SUM | FUSION_TALLY_SQUARES)

G_STATIC_ASSERT(CPU_BINS == FUSION_HISTOGRAM_BINS);

static const FusionTally empty = {INFINITY, -INFINITY, NOWHERE, NOWHERE};

static gboolean wants(const Tallier *tallier, FusionTallyFields fields) {
  return (tallier->output->tap.fields & fields) != 0;
}

void tallier_reserve(Tallier *tallier, Arena *arena) {
  const FusionNode *node = tallier->output->node;
  tallier->codes = arena_take(arena, node->width * sizeof(guint16));
  tallier->values = arena_take(arena, step_pitch(node->width) * sizeof(float));
  if (wants(tallier, FUSION_TALLY_HISTOGRAM))
    tallier->histograms = arena_take(arena, node->channels * sizeof(CpuHistogram));
}

void tallier_begin(Tallier *tallier, FusionTally *parts) {
  int channels = tallier->output->node->channels;
  tallier->parts = parts;
  for (int c = 0; c < channels; c++)
    parts[c] = empty;
  if (tallier->histograms)
    memset(tallier->histograms, 0, channels * sizeof(CpuHistogram));
}

/* The place of the first of the run's samples that equals `value`. */
static guint64 locate(const Tallier *tallier, const Run *run, const void *samples, double value) {
  FusionSample sample = tallier->output->packing.sample;
  for (int i = 0; i < run->n; i++) {
    float here = sample == FUSION_U8    ? (float)((const guint8 *)samples)[i]
                 : sample == FUSION_U16 ? (float)((const guint16 *)samples)[i]
                                        : ((const float *)samples)[i];
    if (here == value)
      return (guint64)run->y * tallier->output->node->width + run->x + i;
  }
  return NOWHERE;
}

static void add_extremes(Tallier *tallier, const Run *run, const void *samples, double min,
                         double max) {
  FusionTally *part = &tallier->parts[run->channel];
  if (wants(tallier, FUSION_TALLY_ARGMIN) && (min < part->min || part->argmin == NOWHERE))
    part->argmin = locate(tallier, run, samples, min);
  if (wants(tallier, FUSION_TALLY_ARGMAX) && (max > part->max || part->argmax == NOWHERE))
    part->argmax = locate(tallier, run, samples, max);
  part->min = MIN(part->min, min);
  part->max = MAX(part->max, max);
}

/* The fields that are taken from floats, whatever the sample. */
static void add_comparisons(Tallier *tallier, const Run *run, const float *values,
                            FusionTallyFields fields) {
  const CpuKernels *kernels = tallier->kernels;
  const FusionTap *tap = &tallier->output->tap;
  const FusionNode *node = tallier->output->node;
  FusionTally *part = &tallier->parts[run->channel];
  if (fields & FUSION_TALLY_NONZERO)
    part->nonzero += kernels->count_nonzero(values, run->n);
  if (fields & FUSION_TALLY_BELOW)
    part->below += kernels->count_below(values, tap->threshold, run->n);
  if (fields & FUSION_TALLY_CHANGE) {
    gsize row = (gsize)run->slot * node->height + run->y;
    part->change += kernels->change(values, tap->saved + row * node->width + run->x, run->n);
  }
  if (fields & FUSION_TALLY_HISTOGRAM)
    kernels->bin_floats(&tallier->histograms[run->channel], values, tap->bin_origin, tap->bin_scale,
                        run->n);
}

static void add_floats(Tallier *tallier, const Run *run, const float *values) {
  if (wants(tallier, TOTALS)) {
    CpuFloatTotals totals = tallier->kernels->total_floats(values, run->n);
    tallier->parts[run->channel].sum += totals.sum;
    tallier->parts[run->channel].squares += totals.squares;
    add_extremes(tallier, run, values, totals.min, totals.max);
  }
  add_comparisons(tallier, run, values, tallier->output->tap.fields);
}

static const float *to_floats(Tallier *tallier, const guint8 *stored, CpuLayout layout, int n) {
  static const float whole = 1;
  CpuRows rows = {.first = stored, .count = 1, .readable = n, .layout = layout};
  tallier->kernels->load[packing_sample(&tallier->output->packing)](tallier->values, &rows, &whole,
                                                                    n);
  return tallier->values;
}

static void add_codes(Tallier *tallier, const Run *run, const guint8 *codes) {
  const FusionTap *tap = &tallier->output->tap;
  CpuSample sample = packing_sample(&tallier->output->packing);
  FusionTallyFields left = tap->fields & ~(TOTALS | FUSION_TALLY_NONZERO);
  if (left != tap->fields) {
    FusionTally *part = &tallier->parts[run->channel];
    CpuWholeTotals totals = tallier->kernels->total_whole[sample](codes, run->n);
    part->whole_sum += totals.sum;
    part->whole_squares += totals.squares;
    part->nonzero += totals.nonzero;
    add_extremes(tallier, run, codes, totals.min, totals.max);
  }
  if (tallier->histograms && sample == CPU_U8 && tap->bin_origin == 0 && tap->bin_scale == 1) {
    tallier->kernels->bin_bytes(&tallier->histograms[run->channel], codes, run->n);
    left &= ~FUSION_TALLY_HISTOGRAM;
  }
  if (left)
    add_comparisons(tallier, run, to_floats(tallier, codes, (CpuLayout){1, 0, 0xffff}, run->n),
                    left);
}

void tallier_add_stored(Tallier *tallier, const Run *run, const guint8 *stored, CpuLayout layout) {
  CpuSample sample = packing_sample(&tallier->output->packing);
  if (sample == CPU_F16 || sample == CPU_F32) {
    add_floats(tallier, run, to_floats(tallier, stored, layout, run->n));
  } else if (stored == tallier->codes || (sample == CPU_U8 && layout.step == 1)) {
    add_codes(tallier, run, stored);
  } else {
    tallier->kernels->extract[sample](tallier->codes, stored, &layout, run->n);
    add_codes(tallier, run, tallier->codes);
  }
}

void tallier_add_values(Tallier *tallier, const Run *run, const float *values) {
  const FusionPacking *packing = &tallier->output->packing;
  if (packing->sample == FUSION_F32) {
    add_floats(tallier, run, values);
    return;
  }
  CpuLayout layout = {1, 0, packing_layout(packing, 0).mask};
  tallier->kernels->store[packing_sample(packing)](tallier->codes, &values, 1, &layout, run->n);
  tallier_add_stored(tallier, run, tallier->codes, layout);
}

void tallier_end(Tallier *tallier, int slot) {
  int channels = tallier->output->node->channels;
  for (int c = 0; tallier->histograms && c < channels; c++) {
    guint32 *bins = tallier->output->tap.histograms + ((gsize)slot * channels + c) * CPU_BINS;
    for (int bin = 0; bin < CPU_BINS; bin++) {
      guint32 count = 0;
      for (int copy = 0; copy < CPU_HISTOGRAM_COPIES; copy++)
        count += tallier->histograms[c].counts[copy][bin];
      if (count > 0)
        __atomic_fetch_add(&bins[bin], count, __ATOMIC_RELAXED);
    }
  }
}

static void merge(FusionTally *all, const FusionTally *part) {
  if (part->min <= all->min)
    all->argmin = part->min < all->min ? part->argmin : MIN(all->argmin, part->argmin);
  if (part->max >= all->max)
    all->argmax = part->max > all->max ? part->argmax : MIN(all->argmax, part->argmax);
  all->min = MIN(all->min, part->min);
  all->max = MAX(all->max, part->max);
  all->whole_sum += part->whole_sum;
  all->whole_squares += part->whole_squares;
  all->sum += part->sum;
  all->squares += part->squares;
  all->nonzero += part->nonzero;
  all->below += part->below;
  all->change += part->change;
}

FusionTally tally_merge(const FusionTally *parts, int count, int stride) {
  FusionTally all = empty;
  for (int i = 0; i < count; i++)
    merge(&all, &parts[(gsize)i * stride]);
  all.argmin = all.argmin == NOWHERE ? 0 : all.argmin;
  all.argmax = all.argmax == NOWHERE ? 0 : all.argmax;
  return all;
}
