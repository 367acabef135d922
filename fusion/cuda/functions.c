#include "fusion/cuda/functions.h"

/* Measured times over those of the same warp in a pass of its own. Called, it waits for the loads
 * of each tap in turn. Staged, its samples lose the cache that the buffer takes. */
#define CALLED_WARP 3.5
#define STAGED_SAMPLES 2

CudaDeviceFunction *cuda_add_function(CudaLowering *lowering, const CudaDeviceFunctionClass *class,
                                      const FusionNode *node, CudaDeviceFunction *const *inputs,
                                      int n_inputs, double cost) {
  CudaPassPlan *plan = lowering->plan;
  CudaDeviceFunction *fn = fusion_arena_new(lowering->arena, CudaDeviceFunction, 1);
  *fn = (CudaDeviceFunction){class, node, .n_inputs = n_inputs, .cost = cost, .edge = -1};
  fn->is_staged = class != &cuda_read_class;
  for (int i = 0; i < n_inputs; i++) {
    fn->inputs[i] = inputs[i];
    fn->cost += inputs[i]->cost;
    fn->bulk = MAX(fn->bulk, inputs[i]->bulk);
    fn->warp_samples = MAX(fn->warp_samples, inputs[i]->warp_samples);
    fn->level = MAX(fn->level, inputs[i]->level);
    fn->is_staged &= inputs[i]->is_staged;
    fn->is_turned |= inputs[i]->is_turned;
    fn->is_warp_wide |= inputs[i]->is_warp_wide;
    if (!fn->patch.width || inputs[i]->is_warp_wide)
      fn->patch = inputs[i]->patch;
  }
  if (class->has_buffer) {
    fn->buffer = plan->n_buffers++;
    fn->level++;
    fn->is_staged = class == &cuda_stage_class || class->only_weighs;
    fn->is_turned = FALSE;
    fn->warp_samples = 0;
    plan->n_levels = MAX(plan->n_levels, fn->level);
  }
  if (plan->n_functions == lowering->room) {
    CudaDeviceFunction **functions = fusion_arena_new(lowering->arena, CudaDeviceFunction *,
                                                      lowering->room = 2 * lowering->room + 16);
    for (int i = 0; i < plan->n_functions; i++)
      functions[i] = plan->functions[i];
    plan->functions = functions;
  }
  fn->index = plan->n_functions++;
  plan->functions[fn->index] = fn;
  return fn;
}

CudaDeviceFunction *cuda_wrap(CudaLowering *lowering, const CudaDeviceFunctionClass *class,
                              const FusionNode *node, CudaDeviceFunction *input, double cost) {
  return cuda_add_function(lowering, class, node, &input, 1, cost);
}

FusionShape cuda_patch_or(const CudaLowering *lowering, FusionShape patch, FusionShape fallback) {
  return lowering->plan->small_patches ? (FusionShape){1, 1} : patch.width ? patch : fallback;
}

/* A plan that is banded is only taken if it fits with all its buffers. */
gboolean cuda_is_unbuffered(const CudaLowering *lowering, const FusionNode *node) {
  return !(lowering->plan->shortcuts & CUDA_BANDS) && lowering->choices->nodes[node->id].unbuffered;
}

CudaDeviceFunction *cuda_called(CudaLowering *lowering, CudaDeviceFunction *input) {
  CudaDeviceFunction *fn = cuda_wrap(lowering, &cuda_called_class, input->node, input, 20);
  fn->cost *= input->warp_samples > 0 ? CALLED_WARP : 1;
  fn->patch = (FusionShape){1, 1};
  fn->bulk = FUSION_MODEST;
  return fn;
}

CudaDeviceFunction *cuda_widened(CudaLowering *lowering, CudaDeviceFunction *narrow, int fraction) {
  CudaDeviceFunction *fn =
      cuda_wrap(lowering, &cuda_widened_class, narrow->node, narrow, narrow->node->channels);
  fn->fraction = fraction;
  return fn;
}

CudaDeviceFunction *cuda_staged(CudaLowering *lowering, CudaDeviceFunction *input, int edge) {
  int channels = input->node->channels;
  CudaDeviceFunction *fn = cuda_wrap(lowering, &cuda_stage_class, input->node, input, 0);
  fn->edge = edge;
  fn->fill = cuda_patch_or(lowering, input->patch, (FusionShape){4, 2});
  /* A tile has few threads to hide the waits of a warp's loads, so each takes two rows. */
  if (fn->fill.width == 2 && fn->fill.height == 1)
    fn->fill.height = 2;
  fn->fill_cost = input->cost * (input->warp_samples > 1 ? STAGED_SAMPLES : 1) + channels;
  fn->cost = channels;
  fn->bulk = FUSION_TRIVIAL;
  fn->patch = (FusionShape){0};
  fn->fills_warp_wide = input->is_warp_wide;
  fn->is_warp_wide = FALSE;
  return fn;
}
