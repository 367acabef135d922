/* A tap's part of one tile, gathered row by row. */
#pragma once

#include "fusion/cpu/step.h"

typedef struct {
  const CpuKernels *kernels;
  const FusionOutput *output;
  FusionTally *parts;       /* per channel */
  CpuHistogram *histograms; /* per channel */
  void *codes;              /* room for a row */
  float *values;            /* likewise */
} Tallier;

/* Where a run of one channel's samples lies in the output. */
typedef struct {
  int slot, channel, x, y, n;
} Run;

void tallier_reserve(Tallier *tallier, Arena *arena);
void tallier_begin(Tallier *tallier, FusionTally *parts);
/* Values that are yet to be rounded to the output's sample, as a CpuStore takes them. */
void tallier_add_values(Tallier *tallier, const Run *run, const float *values);
/* Samples that are stored as the output's kind of sample. */
void tallier_add_stored(Tallier *tallier, const Run *run, const guint8 *stored, CpuLayout layout);
/* Adds to the tap's histograms, which other threads add to as well. */
void tallier_end(Tallier *tallier, int slot);

/* Adds up `count` parts that lie `stride` apart, in order. */
FusionTally tally_merge(const FusionTally *parts, int count, int stride);
