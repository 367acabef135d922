/* The device function that warps. */
#include <string.h>

#include "fusion/cuda/device-function.h"

static void emit_warp(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionNode *node = fn->node;
  const FusionWarpNode *warp = &node->warp;
  const FusionNode *chroma = node->inputs[MAX(warp->chroma, 0)];
  WarpParams params = {.lens = *warp->lens,
                       .size = {warp->size[0], warp->size[1]},
                       .chroma_size = {chroma->width, chroma->height}};
  for (int axis = 0; axis < 2; axis++)
    params.chroma_origin[axis] =
        WARP_ORIGIN - (WARP_ORIGIN + warp->site[axis]) / (1 << warp->shift[axis]);
  for (int samples = 1; samples <= WARP_MOST_SAMPLES; samples++)
    params.steps[samples] = 1.0 / samples;
  for (int c = 0; c < node->channels; c++)
    params.color[c] = (float)warp->color[c];
  const int offset = fusion_launch_add(launch, &params, sizeof params);
  WarpMapParams *maps;
  const int table = fusion_launch_add_table(launch, node->slots, sizeof *maps, &maps);
  memcpy(maps, warp->maps, node->slots * sizeof *maps);
  fusion_text_add(&launch->glue, "Warped<$, $, $, $, $, $, $", offset, table, warp->taps,
                  (int)warp->model, warp->chroma, warp->shift[0], warp->shift[1]);
  for (int i = 0; i < fn->n_inputs; i++)
    fusion_text_add(&launch->glue, ", Fn$", fn->inputs[i]->number);
  fusion_text_add(&launch->glue, ">");
}

const CudaDeviceFunctionClass cuda_warp_class = {.emit = emit_warp};
