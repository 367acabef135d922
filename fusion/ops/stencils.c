#include "fusion/ops/stencils.h"

static const FusionStencil convolve = {"convolve", FUSION_READ_BACK};
static const FusionStencil blend = {"blend", FUSION_TERNARY};

FusionNode *fusion_build_convolve(FusionBuilder *builder, FusionNode *input, const float *weights,
                                  int width, int height, int n_sets) {
  FusionStencilNode stencil = {&convolve, width, height, width * height, n_sets, weights};
  return fusion_build_stencil(builder, &stencil, input, NULL);
}

FusionNode *fusion_build_separable(FusionBuilder *builder, FusionNode *input, const float *row,
                                   int width, const float *column, int height, int n_sets) {
  FusionNode *down = fusion_build_convolve(builder, input, column, 1, height, n_sets);
  return fusion_build_convolve(builder, down, row, width, 1, n_sets);
}

FusionNode *fusion_build_blend(FusionBuilder *builder, FusionNode *value, FusionNode *back,
                               const float factors[2]) {
  return fusion_build_stencil(builder, &(FusionStencilNode){&blend, 1, 1, 2, 1, factors}, value,
                              back);
}
