/* The time that row nodes take, from how many samples each is asked for. */
#pragma once

#include "fusion/cpu/row-output.h"

/* Asks `runs` times for `columns` by `rows` of an output's pass. Returns the output's own time. */
double price_output(const RowOutput *output, Footprint footprint);
/* Once all users of `self` are priced, passes what they ask on to its inputs. Returns its own time.
 * Both are in microseconds of one thread. */
double price_row_node(RowNode *self);
/* For a cut's way to memory and back. */
double price_cut(const FusionNode *node, const StoredCut *cut);

/* For one pixel of a cascade's output. */
typedef struct {
  double nanoseconds, input_pixels;
} CascadePrice;

/* With `loads`, its input is in memory. */
CascadePrice price_cascade(const Cascade *cascade, const CpuKernels *kernels, gboolean loads);
/* The nanoseconds of one pixel of a stage that does not resample, or of a map. */
double price_pixel(const FusionNode *node);
