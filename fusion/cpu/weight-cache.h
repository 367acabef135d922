/* Tables of one axis of a cascade, made when a slot first needs them. */
#pragma once

#include "fusion/cpu/row-node.h"
#include "fusion/weights.h"

/* Slots whose tables do not all fit in this many bytes take turns. */
#define WEIGHT_CACHE_BYTES (3 << 20)

/* An output's weights as integers, for a narrow cut whose step is 1. */
typedef struct WholeTaps {
  CpuWholeTaps taps;
  float error; /* in steps, at most */
} WholeTaps;

/* Output outputs.x0 + i has counts[i] weights, none 0 at either end, for the samples from
 * starts[i]. Outputs before and after those listed are the axis's first and last sample, as is the
 * listed one next to them. */
typedef struct Weights {
  int slot;        /* -1 while unused */
  Span outputs;    /* x0 starts a wide group */
  int first, last; /* the samples that may be read */
  int stride;
  int32_t *starts, *counts;
  float *values; /* [output][stride] */
  /* The same, in the order that a horizontal row function wants. */
  CpuTapShape shape;
  CpuTaps taps;
  CpuGather *gathers;
  WholeTaps *wholes; /* per output */
  int16_t *whole_values;
} Weights;

typedef enum {
  WEIGHTS_DOWN,
  WEIGHTS_DOWN_WHOLE,
  WEIGHTS_PLAIN_ACROSS,
  WEIGHTS_ACROSS,
  WEIGHTS_IN_WINDOWS,
  WEIGHTS_GATHERED
} WeightUse;

/* Whether the node has two taps each way, near enough to each other, on the source's bytes. */
gboolean resample_can_gather(const FusionNode *node);

/* Whether a vertical half, of this reach and on computed rows, should make two rows at once. */
gboolean resample_gains_by_pairs(const Cascade *cascade, Reach down);

/* How many later rows the same should add each input row to, in place of keeping that row. */
int resample_sums_ahead(Reach down);

/* Only the half that comes first changes the slot. */
static inline void resample_find_input_slot(RowNode *self) {
  self->resample.from = self->resample.is_second
                            ? self->slot
                            : cascade_input_slot(&self->resample.cascade, self->slot);
}

/* NULL if the arena only counts. `cascade` must outlive it. */
WeightCache *weight_cache_new(const Cascade *cascade, WeightUse use, Arena *arena);
/* Valid until the next call. */
const Weights *weight_cache_get(WeightCache *cache, int slot);
