/* A graph's meaning, node by node over whole pictures, in doubles. */
#pragma once

#include "fusion/graph.h"

/* Every node's values, as [slot][y][x][channel]. Of the stencils it knows convolve and blend. */
GPtrArray *oracle_evaluate(const FusionGraph *graph, const FusionImage *source);
double oracle_value(const GPtrArray *values, const FusionNode *node, int slot, int x, int y, int c);

guint8 *oracle_address(const FusionPacking *packing, const FusionImage *image, int slot, int x,
                       int y, int c);
/* Integers and 32-bit floats. */
double oracle_stored(const FusionPacking *packing, const FusionImage *image, int slot, int x, int y,
                     int c);
