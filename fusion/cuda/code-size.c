#include "fusion/cuda/code-size.h"

/* Fitted to the kernels of random chains; nine in ten take 0.75 to 1.3 times the estimate. */
#define PER_SAMPLE 1.5
#define PER_DENSE_SAMPLE 7.5
#define PER_STAGE 70
#define PER_FILTER 160

/* The most taps that kernels/cuda/stencil.cuh unrolls along a line and in a window, and about how
 * many it does where it loops. */
enum { LONGEST_LINE = 33, LARGEST_WINDOW = 25, LOOPED_TAPS = 12 };

static int unrolled_taps(const FusionStencilNode *stencil) {
  const int taps = stencil->window_width * stencil->window_height;
  const gboolean is_line = stencil->window_width == 1 || stencil->window_height == 1;
  return taps <= (is_line ? LONGEST_LINE : LARGEST_WINDOW) ? taps : LOOPED_TAPS;
}

/* Of each input, if `pixels` of `fn` itself are unrolled. */
static double unrolled_input_pixels(const CudaDeviceFunction *fn, double pixels) {
  const CudaDeviceFunctionClass *class = fn->class;
  if (class == &cuda_stage_class)
    return fn->fill.width * fn->fill.height;
  if (class == &cuda_separable_class)
    return fn->fill.width * fn->runs[1];
  if (class == &cuda_long_filter_class)
    return 4 * fn->fill.width * fn->fill.height;
  if (class == &cuda_banded_class)
    return 16 * fn->runs[0];
  if (class == &cuda_looped_class || class == &cuda_called_class)
    return 1;
  if (class == &cuda_fields_class || (class == &cuda_gathered_class && fn->taps[0] > 1))
    return 4 * pixels;
  if (class == &cuda_warp_class)
    return (pixels + 1) * fn->taps[0] * fn->taps[1];
  if (class == &cuda_demosaic_class)
    return 4 * pixels;
  if (class == &cuda_stencil_class) /* neighbours in a patch share most of their windows */
    return pixels * (unrolled_taps(&fn->node->stencil) + 3) / 4;
  return pixels;
}

double cuda_code_size(const CudaPassPlan *plan) {
  g_autofree double *pixels = g_new0(double, plan->n_functions);
  double size = 0;
  for (int o = 0; o < plan->pass->n_outputs; o++)
    pixels[plan->roots[o]->index] += plan->patches[o].width * plan->patches[o].height;
  for (int p = plan->n_functions - 1; p >= 0; p--) {
    const CudaDeviceFunction *fn = plan->functions[p];
    const gboolean is_dense =
        fn->class == &cuda_gathered_class || fn->class == &cuda_warp_class ||
        (fn->class == &cuda_pixel_class && fn->node->pixel.function > PIXEL_UNPREMULTIPLY);
    size += pixels[p] * fn->node->channels * (PER_SAMPLE + (is_dense ? PER_DENSE_SAMPLE : 0));
    size += fn->class == &cuda_stage_class ? PER_STAGE : fn->class->has_buffer ? PER_FILTER : 0;
    for (int i = 0; i < fn->n_inputs; i++)
      pixels[fn->inputs[i]->index] += unrolled_input_pixels(fn, pixels[p]);
  }
  return size;
}
