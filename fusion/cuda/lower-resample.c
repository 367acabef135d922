#include "fusion/cuda/lower-resample.h"

#include <math.h>
#include <string.h>

#include "fusion/weights.h"

enum { LONGEST_RUN = 6 };
/* In samples, and in samples for each pixel of the result. */
enum { LARGEST_CAMERA = 3840 * 2160, LARGEST_BANDED_RATIO = 300 };

/* A raw tile grows with the window, and one that no longer fits would cost a compile. */
static gboolean bands_serve_any_window(const CudaLowering *lowering, const FusionNode *node) {
  const FusionNode *input = node->inputs[0];
  const double samples = fmax((double)input->width * input->height * input->channels,
                              lowering->plan->source_varies ? LARGEST_CAMERA : 0);
  return !node->resample.may_move || samples / node->width / node->height <= LARGEST_BANDED_RATIO;
}

/* Banded is only for an input that is read, or staged in codes. */
static const CudaDeviceFunctionClass *best_class(const CudaLowering *lowering,
                                                 const FusionNode *node) {
  const FusionResampleNode *resample = &node->resample;
  const gboolean two_taps =
      !resample->antialias || (!resample->may_move && fusion_resample_most_taps(node, TRUE) <= 2 &&
                               fusion_resample_most_taps(node, FALSE) <= 2);
  if (fusion_resample_doubles(node))
    return &cuda_doubled_class;
  if (resample->method == FUSION_NEAREST || (resample->method == FUSION_BILINEAR && two_taps))
    return &cuda_gathered_class;
  return cuda_is_unbuffered(lowering, node) ? &cuda_looped_class
         : resample->long_axis              ? &cuda_long_filter_class
         : cuda_bands_resample(lowering->plan->shortcuts, node) &&
                 bands_serve_any_window(lowering, node)
             ? &cuda_banded_class
             : &cuda_separable_class;
}

gboolean cuda_bands_stage(const CudaLowering *lowering, const FusionNode *node) {
  const FusionNode *input = node->inputs[0];
  return lowering->plan->shortcuts & CUDA_BANDED_STAGES && input->type != FUSION_NODE_READ &&
         !lowering->choices->is_cut[input->id] && best_class(lowering, node) == &cuda_banded_class;
}

gboolean cuda_resample_reads_rows(const CudaLowering *lowering, const FusionNode *node) {
  return best_class(lowering, node)->has_buffer && !cuda_is_unbuffered(lowering, node->inputs[0]);
}

static const CudaDeviceFunctionClass *resample_class(const CudaLowering *lowering,
                                                     const FusionNode *node,
                                                     const CudaDeviceFunction *input) {
  const CudaDeviceFunctionClass *class = best_class(lowering, node);
  const gboolean has_codes = input->class == &cuda_read_class || input->holds == CUDA_CODE_CELLS;
  return class == &cuda_banded_class && !has_codes ? &cuda_separable_class : class;
}

/* The fewest equal runs that cover the taps. Their zero weights meet samples past the window,
 * which are only sure to be finite where they come from codes, and not through a buffer. */
static void choose_runs(const CudaLowering *lowering, CudaDeviceFunction *fn) {
  const CudaDeviceFunction *input = fn->inputs[0];
  int *run = &lowering->choices->nodes[fn->node->id].run;
  if (!*run) {
    int taps = MAX(fn->taps[0], fn->taps[1]), count = (taps + LONGEST_RUN - 1) / LONGEST_RUN;
    *run = (taps + count - 1) / count;
  }
  gboolean finite = input->level == 0;
  for (int c = 0; c < input->node->channels; c++)
    finite = finite && isfinite(input->node->high[c] - input->node->low[c]);
  fn->runs[0] = finite ? *run : 1;
  fn->runs[1] = finite && input->bulk == FUSION_TRIVIAL ? *run : 1;
}

/* As many blocks as the registers hold, in the fewest equal runs. */
static int band_run(double blocks, int most) {
  const int whole = (int)ceil(blocks), count = (whole + most - 1) / most;
  return (whole + count - 1) / count;
}

static void plan_banded(const CudaLowering *lowering, CudaDeviceFunction *fn) {
  const FusionPacking *packing = &fn->inputs[0]->packing;
  const int channels = fn->node->channels, size = packing->bits > 8 ? 2 : 1;
  const int bytes = MAX(cuda_raw_pixel_bytes(fn->inputs[0]), size * MIN(channels, 2));
  fn->patch = (FusionShape){2, 2};
  const double blocks[] = {cuda_band_blocks(fn, 0) + 1.0 / 8, cuda_band_blocks(fn, 1)};
  int *run = &lowering->choices->nodes[fn->node->id].band_run;
  if (!*run)
    *run = band_run(blocks[0], CUDA_LONGEST_BAND_RUN);
  fn->runs[0] = *run;
  const double rounds = ceil(blocks[0] / *run) * ceil(blocks[1]);
  const int unpacking = size == 1 && bytes > 2 ? channels : 0;
  const double loading = 6 + *run * (2 * bytes * ceil(channels / 2.0) + unpacking);
  const double filtering = channels * (*run * 4 * size + 18 + 10 * size);
  fn->cost = (rounds * (loading + filtering) + 30) / 4 + 4 * channels;
  fn->is_warp_wide = TRUE;
}

static void plan_long_filter(CudaDeviceFunction *fn) {
  const int channels = fn->node->channels, axis = fn->node->resample.long_axis == FUSION_LONG_Y;
  const FusionNode *input = fn->node->inputs[0];
  /* A weight costs more than its samples, so it serves as many as the registers hold. */
  const int columns = channels > 2                                                ? 4
                      : channels == 1 && fn->inputs[0]->class == &cuda_read_class ? 16
                                                                                  : 8;
  fn->fill = axis ? (FusionShape){columns, 1} : (FusionShape){1, channels > 2 ? 2 : 4};
  fn->taps[axis] = MIN(fn->taps[axis], axis ? input->height : input->width);
  const int weighing = fn->node->resample.method == FUSION_LANCZOS ? 45 : 15;
  fn->fill_cost =
      fn->taps[axis] * (fn->inputs[0]->cost + (double)weighing / fn->fill.width / fn->fill.height);
  fn->cost = 2 * channels;
  fn->bulk = FUSION_TRIVIAL;
  fn->patch = axis ? (FusionShape){4, 1} : (FusionShape){1, 2};
}

static CudaDeviceFunction *resample_of(CudaLowering *lowering, const FusionNode *node,
                                       CudaDeviceFunction *input) {
  double scale[2];
  int taps[2], channels = node->channels;
  for (int axis = 0; axis < 2; axis++) {
    scale[axis] = fusion_resample_greatest_scale(node, axis == 0);
    taps[axis] =
        fusion_resample_support(&node->resample, &(FusionAxis){.scale = scale[axis]}).count;
  }
  CudaDeviceFunction *fn =
      cuda_wrap(lowering, resample_class(lowering, node, input), node, input, 0);
  memcpy(fn->scale, scale, sizeof scale);
  memcpy(fn->taps, taps, sizeof taps);

  if (fn->class == &cuda_doubled_class) {
    fn->cost = 4 * channels + input->cost * scale[0];
    fn->bulk = input->bulk == FUSION_TRIVIAL ? FUSION_MODEST : FUSION_HEAVY;
    return fn;
  }
  fn->bulk = FUSION_HEAVY;
  if (fn->class == &cuda_banded_class) {
    plan_banded(lowering, fn);
    return fn;
  }
  if (fn->class == &cuda_long_filter_class) {
    plan_long_filter(fn);
    return fn;
  }
  fn->patch = (FusionShape){1, 4};
  if (fn->class == &cuda_separable_class) {
    choose_runs(lowering, fn);
    fn->fill = (FusionShape){channels == 1 && input->bulk == FUSION_TRIVIAL ? 8 : 4, 1};
    fn->fill_cost =
        taps[1] * (input->cost + (input->bulk == FUSION_TRIVIAL ? 0 : channels)) + channels;
    fn->cost = taps[0] * (1.5 + 2 * channels);
    return fn;
  }
  fn->patch = (FusionShape){2, 2};
  fn->cost = (double)taps[0] * taps[1] * (input->cost + 4) + 8;
  return fn->class == &cuda_looped_class ? cuda_called(lowering, fn) : fn;
}

/* The codes of a narrow cut are resampled as they are. */
CudaDeviceFunction *cuda_lower_resample(CudaLowering *lowering, const FusionNode *node,
                                        CudaDeviceFunction *input) {
  if (input->class == &cuda_widened_class && input->inputs[0]->cut)
    return cuda_widened(lowering, resample_of(lowering, node, input->inputs[0]), input->fraction);
  return resample_of(lowering, node, input);
}
