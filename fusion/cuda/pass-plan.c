#include "fusion/cuda/pass-plan.h"

#include "fusion/cuda/lowering.h"
#include "fusion/cuda/results.h"

/* Where nothing else matters, a patch is as wide as a 16-byte access. */
static FusionShape plain_patch(const FusionOutput *output, const CudaDeviceFunction *root) {
  int bytes =
      fusion_sample_size(output->packing.sample) * output->packing.components[0].pixel_stride;
  int widest = root->bulk == FUSION_TRIVIAL ? 16 / output->node->channels : 8;
  if (!output->write && root->class != &cuda_read_class)
    widest = 4;
  /* These take many instructions for each sample, and as long to compile. */
  if (output->reducer.reductions &
      (FUSION_REDUCE_HISTOGRAM | FUSION_REDUCE_ARGMIN | FUSION_REDUCE_ARGMAX))
    widest = MIN(widest, 8 / output->node->channels);
  int width = 4;
  while (2 * width <= widest && 2 * width * bytes <= 16)
    width *= 2;
  /* Bytes that are only summed up cost so little that loads must be many to keep memory busy. That
   * takes whole words; one by one, so many would be slow to compile. */
  const FusionReductions sums =
      FUSION_REDUCE_MIN | FUSION_REDUCE_MAX | FUSION_REDUCE_SUM | FUSION_REDUCE_SQUARES;
  gboolean only_sums = !output->write && root->class == &cuda_read_class &&
                       output->packing.bits == 8 && bytes <= 2 && !root->cut &&
                       root->node->read.left % 4 == 0 && !(output->reducer.reductions & ~sums);
  return (FusionShape){width, (only_sums ? 8 : 2) >> output->shift_y};
}

static void mark_last_uses(CudaPassPlan *plan) {
  for (int o = 0; o < plan->pass->n_outputs; o++)
    plan->roots[o]->last_use = plan->n_levels + 1;
  for (int p = plan->n_functions - 1; p >= 0; p--) {
    const CudaDeviceFunction *fn = plan->functions[p];
    int use = fn->class->has_buffer && !fn->class->only_weighs ? fn->level : fn->last_use;
    for (int i = 0; i < fn->n_inputs; i++)
      fn->inputs[i]->last_use = MAX(fn->inputs[i]->last_use, use);
  }
}

/* Whether the bands can do with the registers of other functions, and have the tiles to gain by it.
 */
static gboolean has_light_bands(const CudaPassPlan *plan) {
  gboolean is_light =
      plan->source_varies && plan->pass->slots == 1 && fusion_pass_words(plan->pass) == 0;
  for (int p = 0; p < plan->n_functions; p++) {
    const CudaDeviceFunction *fn = plan->functions[p];
    if (fn->class == &cuda_banded_class)
      is_light &= fn->node->resample.method == FUSION_BILINEAR &&
                  fn->inputs[0]->packing.bits == 8 && fn->runs[0] * fn->node->channels <= 2;
    is_light &= fn->class != &cuda_banded_stencil_class;
  }
  return is_light;
}

/* Bands need more registers than other functions, and a wide stencil's weights more again. But a
 * raw tile that is unpacked does not arrive in the background, so it takes more blocks to hide the
 * wait. */
static int most_blocks(const CudaPassPlan *plan) {
  int most = !plan->has_bands || has_light_bands(plan) ? 4 : 3;
  for (int p = 0; p < plan->n_functions; p++) {
    const CudaDeviceFunction *fn = plan->functions[p];
    if (fn->class == &cuda_banded_stencil_class && fn->taps[0] * cuda_stencil_parts(fn) > 32)
      return 2;
    if (fn->class == &cuda_banded_class && fn->inputs[0]->packing.sample == FUSION_U10_PACKED &&
        fn->node->resample.method == FUSION_BILINEAR)
      most = 4;
  }
  return most;
}

void cuda_pass_plan_build(CudaPassPlan *plan, FusionArena *arena, const FusionChoices *choices) {
  const gboolean narrows = plan->stores_cut && cuda_narrows_cut(plan->shortcuts, plan->stores_cut);
  if (narrows) {
    plan->pass = fusion_cut_pass(arena, plan->pass->outputs[0]->node).pass;
    plan->pass->outputs[0]->packing = cuda_cut_packing(plan->shortcuts, plan->stores_cut);
  }
  /* The first coordinate spaces are those of the outputs, one for each subsampling. */
  CudaLowering lowering = {.plan = plan, .arena = arena, .choices = choices, .n_spaces = 4};
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    const FusionOutput *output = plan->pass->outputs[o];
    CudaDeviceFunction *root = cuda_function_for(
        &lowering, output->node, (CudaUse){.space = 2 * output->shift_y + output->shift_x});
    if (narrows) {
      root = cuda_wrap(&lowering, &cuda_narrowed_class, root->node, root, 2 * root->node->channels);
      root->fraction = cuda_narrow_fraction(plan->stores_cut);
    }
    plan->roots[o] = root;
    plan->patches[o] = cuda_patch_or(&lowering, root->patch, plain_patch(output, root));
  }
  mark_last_uses(plan);
  for (int p = 0; p < plan->n_functions; p++)
    plan->has_bands |= plan->functions[p]->is_warp_wide;
  plan->most_blocks = most_blocks(plan);
}
