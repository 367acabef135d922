/* Where shortcuts are precise enough: the gathering resize, whose horizontal weights are in fixed
 * point, and a warp's curves. */
#pragma once

#include "fusion/graph.h"

/* Whether fixed point holds the horizontal weights of a resampling node exactly. */
gboolean precision_gather_is_exact(const FusionNode *node);
/* Whether every output stays well within its bounds if all nodes gather that can. */
gboolean precision_allows_gathers(const FusionGraph *graph);
/* The same, if all warps that interpolate take their positions from curves. */
gboolean precision_allows_curves(const FusionGraph *graph);
/* What narrow cuts may add: in codes, or in 255ths of a float channel's range. */
double precision_left_for_cuts(const FusionGraph *graph);
