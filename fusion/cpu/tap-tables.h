/* A horizontal filter's weights, in the order that a row function wants. */
#pragma once

#include "fusion/cpu/weight-cache.h"

typedef struct {
  int32_t *starts;
  float *weights;
  int32_t *windows; /* these two are NULL without CPU_TAPS_WINDOWS */
  guint8 *places;
} TapTables;

/* The most weights that an output with `taps` of its own takes in the tables. */
int tap_tables_padded(int taps);
/* For whole wide groups of `outputs`, with `weights` padded ones in all. */
TapTables tap_tables_new(gsize outputs, gsize weights, gboolean has_windows, Arena *arena);
/* Sets `shape` and `taps` from the other fields. No output has more than `count` taps. */
void tap_tables_fill(const TapTables *tables, Weights *weights, int count);
/* Sets `gathers`, for the samples of a READ node. */
void tap_tables_gather(Weights *weights, const FusionNode *read);
/* Fills `wholes`. */
void tap_tables_whole(Weights *weights);
