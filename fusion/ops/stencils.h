/* The stencil functions, and the ways to build with them that several operations share. */
#pragma once

#include "fusion/builder.h"

/* `weights` is [set][row][column], in the order of the window: flipped already. */
FusionNode *fusion_build_convolve(FusionBuilder *builder, FusionNode *input, const float *weights,
                                  int width, int height, int n_sets);
/* A row of `width` weights and a column of `height`, for each set. */
FusionNode *fusion_build_separable(FusionBuilder *builder, FusionNode *input, const float *row,
                                   int width, const float *column, int height, int n_sets);
/* The Ternary: factors[0] * value + factors[1] * back, where `back` is any other sequence. */
FusionNode *fusion_build_blend(FusionBuilder *builder, FusionNode *value, FusionNode *back,
                               const float factors[2]);
