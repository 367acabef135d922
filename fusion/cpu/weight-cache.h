/* Tables of one axis of a cascade, made when a slot first needs them. */
#pragma once

#include "fusion/cpu/row-node.h"
#include "fusion/weights.h"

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
} Weights;

typedef enum {
  WEIGHTS_DOWN,
  WEIGHTS_PLAIN_ACROSS,
  WEIGHTS_ACROSS,
  WEIGHTS_IN_WINDOWS,
  WEIGHTS_GATHERED
} WeightUse;

/* Whether the node has two taps each way, near enough to each other, on the source's bytes. */
gboolean resample_can_gather(const FusionNode *node);

/* NULL if the arena only counts. `cascade` must outlive it. */
WeightCache *weight_cache_new(const Cascade *cascade, WeightUse use, Arena *arena);
/* Valid until the next call. */
const Weights *weight_cache_get(WeightCache *cache, int slot);
