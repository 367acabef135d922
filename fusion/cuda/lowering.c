#include "fusion/cuda/lowering.h"

#include <math.h>

#include "fusion/cuda/lower-resample.h"
#include "fusion/node.h"
#include "fusion/weights.h"

/* With n x n samples a pixel, neighbouring threads load from n times as many lines of memory. That
 * slows them by n, up to this. */
#define SCATTERED_SAMPLES 4

struct CudaKnown {
  const FusionNode *node;
  CudaUse use;
  CudaDeviceFunction *fn;
  CudaKnown *next;
};

static CudaDeviceFunction *input_as_it_is(CudaLowering *lowering, const FusionNode *node) {
  return cuda_function_for(lowering, node->inputs[0], (CudaUse){.space = lowering->n_spaces++});
}

static CudaDeviceFunction *for_any_thread(CudaLowering *lowering, CudaDeviceFunction *fn) {
  return fn->is_warp_wide ? cuda_staged(lowering, fn, -1) : fn;
}

static CudaDeviceFunction *input_in_new_space(CudaLowering *lowering, const FusionNode *node) {
  return for_any_thread(lowering, input_as_it_is(lowering, node));
}

/* The inputs of one function that stay warp-wide must have one patch. */
static void agree_on_a_patch(CudaLowering *lowering, CudaDeviceFunction **inputs, int count) {
  for (int i = 0; i < count; i++)
    for (int k = 0; k < i; k++)
      if (inputs[k]->is_warp_wide && inputs[k]->patch.height != inputs[i]->patch.height)
        inputs[i] = for_any_thread(lowering, inputs[i]);
}

static CudaDeviceFunction *shifted(CudaLowering *lowering, const FusionNode *node,
                                   CudaDeviceFunction *input, int x, int y) {
  CudaDeviceFunction *fn = cuda_wrap(lowering, &cuda_shifted_class, node, input, 0);
  fn->offset[0] = x;
  fn->offset[1] = y;
  return fn;
}

/* Keeps a heavy function of `node` from being inlined at each of many taps. */
static CudaDeviceFunction *stage_or_call(CudaLowering *lowering, const FusionNode *node,
                                         CudaDeviceFunction *fn) {
  if (fn->bulk != FUSION_HEAVY)
    return fn;
  return cuda_is_unbuffered(lowering, node) ? cuda_called(lowering, fn)
                                            : cuda_staged(lowering, fn, -1);
}

/* The first input of `node`, in a form that any thread can read at many taps. */
static CudaDeviceFunction *input_for_taps(CudaLowering *lowering, const FusionNode *node) {
  return stage_or_call(lowering, node->inputs[0], input_in_new_space(lowering, node));
}

static CudaDeviceFunction *lower_read(CudaLowering *lowering, const FusionNode *node,
                                      FusionPacking packing) {
  const int unpacking = packing.sample == FUSION_U10_PACKED ? 8 : 2;
  CudaDeviceFunction *fn =
      cuda_add_function(lowering, &cuda_read_class, node, NULL, 0, 1 + unpacking * node->channels);
  fn->packing = packing;
  return fn;
}

static gboolean reads_cut(const CudaLowering *lowering, const FusionNode *node) {
  return lowering->choices->is_cut[node->id] && node != lowering->plan->stores_cut;
}

/* `node` is the cut, or picks channels of it. */
static CudaDeviceFunction *lower_cut(CudaLowering *lowering, const FusionNode *node,
                                     const FusionNode *cut) {
  const gboolean is_narrow = cuda_narrows_cut(lowering->plan->shortcuts, cut);
  const FusionPacking stored = cuda_cut_packing(lowering->plan->shortcuts, cut);
  FusionPacking packing = stored;
  for (int c = 0; node != cut && c < node->channels; c++)
    packing.components[c] = stored.components[fusion_affine_pick(node, c)];
  CudaDeviceFunction *fn = lower_read(lowering, node, packing);
  fn->cut = cut;
  return is_narrow ? cuda_widened(lowering, fn, cuda_narrow_fraction(cut)) : fn;
}

static gboolean picks_from_cut(const CudaLowering *lowering, const FusionNode *node) {
  gboolean picks = node->n_inputs == 1 && reads_cut(lowering, node->inputs[0]);
  for (int c = 0; picks && c < node->channels; c++)
    picks = fusion_affine_pick(node, c) >= 0;
  return picks;
}

static CudaDeviceFunction *lower_pointwise(CudaLowering *lowering,
                                           const CudaDeviceFunctionClass *class,
                                           const FusionNode *node, CudaUse use) {
  CudaDeviceFunction *inputs[FUSION_MAX_INPUTS];
  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = cuda_function_for(lowering, node->inputs[i], (CudaUse){.space = use.space});
  agree_on_a_patch(lowering, inputs, node->n_inputs);
  return cuda_add_function(lowering, class, node, inputs, node->n_inputs, 3 * node->channels);
}

static CudaDeviceFunction *lower_move(CudaLowering *lowering, const FusionNode *node, CudaUse use) {
  const FusionShift *shift = node->move.shifts;
  if (use.for_stencil && node->inputs[0]->type == FUSION_NODE_PAD && fusion_move_is_window(node))
    return shifted(lowering, node, cuda_function_for(lowering, node->inputs[0], use), shift->x,
                   shift->y);
  CudaDeviceFunction *fn =
      cuda_wrap(lowering, &cuda_move_class, node, input_in_new_space(lowering, node), 1);
  if (node->move.transpose) {
    fn->patch =
        fn->patch.width ? (FusionShape){fn->patch.height, fn->patch.width} : (FusionShape){4, 4};
    fn->is_turned = !fn->is_staged;
  }
  return fn;
}

static CudaDeviceFunction *lower_pad(CudaLowering *lowering, const FusionNode *node, CudaUse use) {
  CudaDeviceFunction *input = input_as_it_is(lowering, node), *extended;
  if (use.for_stencil && !cuda_is_unbuffered(lowering, node->inputs[0])) {
    extended = cuda_staged(lowering, input, node->pad.edge);
    extended->layout.margins[0] = node->pad.left;
    extended->layout.margins[1] = node->pad.top;
  } else {
    input = for_any_thread(lowering, input);
    extended = cuda_wrap(lowering, &cuda_extend_class, node->inputs[0],
                         input->bulk == FUSION_TRIVIAL ? input : cuda_called(lowering, input), 12);
    extended->edge = node->pad.edge;
    extended->bulk = MAX(extended->bulk, FUSION_MODEST);
  }
  return shifted(lowering, node, extended, -node->pad.left, -node->pad.top);
}

/* A cut between the padded picture and the result keeps the two halves apart. */
static gboolean bands_stencil(const CudaLowering *lowering, const FusionNode *node) {
  const FusionNode *down = node->inputs[0];
  const gboolean *is_cut = lowering->choices->is_cut;
  return cuda_bands_stencil(lowering->plan->shortcuts, node) && !is_cut[down->id] &&
         !is_cut[down->inputs[0]->id];
}

static CudaDeviceFunction *lower_banded_stencil(CudaLowering *lowering, const FusionNode *node,
                                                CudaUse use) {
  const FusionNode *down = node->inputs[0];
  CudaDeviceFunction *input = cuda_function_for(lowering, down->inputs[0],
                                                (CudaUse){.space = use.space, .for_stencil = TRUE});
  CudaDeviceFunction *fn = cuda_wrap(lowering, &cuda_banded_stencil_class, node, input, 0);
  for (; input->class == &cuda_shifted_class; input = input->inputs[0])
    for (int axis = 0; axis < 2; axis++)
      fn->offset[axis] += input->offset[axis];
  fn->inputs[0] = input;
  const gboolean is_fine = !(lowering->plan->shortcuts & CUDA_BANDED_STENCILS);
  input->holds = is_fine ? CUDA_CODE_CELLS : CUDA_HALF_CELLS;
  input->load_width = 16;
  input->fraction = is_fine ? cuda_narrow_fraction(cuda_stencil_pad(node)) : 0;
  input->layout.middle = (float)cuda_stencil_middle(node);
  fn->taps[0] = node->stencil.window_width;
  fn->taps[1] = down->stencil.window_height;
  const double products =
      ceil(((fn->offset[0] & 3) + fn->taps[0] + 15) / 16.0) * ceil((fn->taps[1] + 15) / 8.0);
  fn->cost = (is_fine ? 2.7 : 1) * (products * (3 + 3 * node->channels) + 20 * node->channels) / 8;
  fn->bulk = FUSION_HEAVY;
  fn->patch = (FusionShape){2, 4};
  fn->is_warp_wide = TRUE;
  return fn;
}

static CudaDeviceFunction *lower_stencil(CudaLowering *lowering, const FusionNode *node,
                                         CudaUse use) {
  if (bands_stencil(lowering, node))
    return lower_banded_stencil(lowering, node, use);
  int width = node->stencil.window_width, height = node->stencil.window_height;
  CudaDeviceFunction *inputs[FUSION_MAX_INPUTS];
  for (int i = 0; i < node->n_inputs; i++) {
    inputs[i] = cuda_function_for(lowering, node->inputs[i],
                                  (CudaUse){.space = use.space, .for_stencil = TRUE});
    if (width * height > 1)
      inputs[i] = stage_or_call(lowering, node->inputs[i], inputs[i]);
    else if (node->n_inputs == 1) /* a convolution asks for a row at a time */
      inputs[i] = for_any_thread(lowering, inputs[i]);
  }
  agree_on_a_patch(lowering, inputs, node->n_inputs);
  CudaDeviceFunction *fn =
      cuda_add_function(lowering, &cuda_stencil_class, node, inputs, node->n_inputs, 0);
  fn->bulk = FUSION_HEAVY;
  if (width * height > 1)
    fn->patch = height > width ? (FusionShape){1, 8} : (FusionShape){4, 2};
  FusionShape patch = cuda_patch_or(lowering, fn->patch, (FusionShape){1, 1});
  fn->cost *= (double)(patch.width + width - 1) * (patch.height + height - 1) /
              (patch.width * patch.height);
  fn->cost += node->channels * (width * height + 2);
  return fn;
}

static CudaDeviceFunction *lower_resample(CudaLowering *lowering, const FusionNode *node) {
  if (!cuda_bands_stage(lowering, node)) {
    CudaDeviceFunction *input = input_for_taps(lowering, node);
    /* A filter reads a row at a time, which after a quarter turn is a load for every sample. */
    if (input->is_turned && cuda_resample_reads_rows(lowering, node))
      input = cuda_staged(lowering, input, -1);
    return cuda_lower_resample(lowering, node, input);
  }
  CudaDeviceFunction *input = cuda_staged(lowering, input_as_it_is(lowering, node), -1);
  input->holds = CUDA_CODE_CELLS;
  input->load_width = 32;
  input->packing = CUDA_NARROW_PACKING;
  input->fraction = cuda_narrow_fraction(node->inputs[0]);
  lowering->plan->has_banded_stage = TRUE;
  return cuda_lower_resample(lowering, node, input);
}

static CudaDeviceFunction *lower_fields(CudaLowering *lowering, const FusionNode *node) {
  CudaDeviceFunction *input = input_for_taps(lowering, node);
  int taps = fusion_field_tap_count(node);
  CudaDeviceFunction *fn = cuda_wrap(lowering, &cuda_fields_class, node, input, 0);
  fn->cost = taps * (input->cost + node->channels + 2);
  fn->bulk = input->bulk == FUSION_TRIVIAL ? FUSION_MODEST : FUSION_HEAVY;
  return fn;
}

static CudaDeviceFunction *lower_pixel(CudaLowering *lowering, const FusionNode *node,
                                       CudaUse use) {
  CudaDeviceFunction *fn = lower_pointwise(lowering, &cuda_pixel_class, node, use);
  if (node->pixel.function > PIXEL_UNPREMULTIPLY) {
    fn->cost += node->pixel.function >= PIXEL_PQ_BT2390 ? 130 : 70;
    fn->bulk = FUSION_HEAVY;
    fn->patch = fn->patch.width ? fn->patch : (FusionShape){2, 2};
  }
  return fn;
}

/* No tile can be known to hold what a map will ask for. */
static CudaDeviceFunction *lower_warp(CudaLowering *lowering, const FusionNode *node) {
  static const double locating[] = {[FUSION_NO_LENS] = 16, 30, 90};
  const FusionWarpNode *warp = &node->warp;
  CudaDeviceFunction *inputs[FUSION_MAX_INPUTS];
  for (int i = 0; i < node->n_inputs; i++) {
    inputs[i] =
        for_any_thread(lowering, cuda_function_for(lowering, node->inputs[i],
                                                   (CudaUse){.space = lowering->n_spaces++}));
    lowering->plan->warps_a_buffer |= inputs[i]->level > 0;
    if (inputs[i]->bulk != FUSION_TRIVIAL)
      inputs[i] = cuda_called(lowering, inputs[i]);
  }
  CudaDeviceFunction *fn =
      cuda_add_function(lowering, &cuda_warp_class, node, inputs, node->n_inputs, node->n_inputs);
  const double samples = fusion_warp_mean_samples(node);
  fn->warp_samples = fmax(fn->warp_samples, fmax(samples, 1));
  fn->taps[0] = fn->taps[1] = warp->taps;
  fn->cost = 4 * node->channels + samples * fmin(sqrt(fmax(samples, 1)), SCATTERED_SAMPLES) *
                                      (locating[warp->model] + 5 * warp->taps * node->n_inputs +
                                       warp->taps * warp->taps * fn->cost);
  fn->bulk = FUSION_HEAVY;
  fn->patch = warp->taps > 2 ? (FusionShape){1, 1} : (FusionShape){2, 1};
  return fn;
}

/* The device function reflects the edges itself. */
static CudaDeviceFunction *lower_demosaic(CudaLowering *lowering, const FusionNode *node) {
  CudaDeviceFunction *fn =
      cuda_wrap(lowering, &cuda_demosaic_class, node, input_as_it_is(lowering, node->inputs[0]),
                node->demosaic.is_malvar ? 28 : 14);
  fn->bulk = FUSION_HEAVY;
  fn->patch = (FusionShape){4, 4};
  return fn;
}

/* The switch has no default, so that a node type without a case fails the build. */
static CudaDeviceFunction *lower_node(CudaLowering *lowering, const FusionNode *node, CudaUse use) {
  switch (node->type) {
  case FUSION_NODE_READ:
    return lower_read(lowering, node, node->read.packing);
  case FUSION_NODE_AFFINE:
    return picks_from_cut(lowering, node)
               ? lower_cut(lowering, node, node->inputs[0])
               : lower_pointwise(lowering, &cuda_affine_class, node, use);
  case FUSION_NODE_ROUND:
    return lower_pointwise(lowering, &cuda_round_class, node, use);
  case FUSION_NODE_MOVE:
    return lower_move(lowering, node, use);
  case FUSION_NODE_RESAMPLE:
    return lower_resample(lowering, node);
  case FUSION_NODE_FIELDS:
    return lower_fields(lowering, node);
  case FUSION_NODE_BORDER:
    return cuda_wrap(lowering, &cuda_border_class, node, input_as_it_is(lowering, node), 3);
  case FUSION_NODE_PAD:
    return lower_pad(lowering, node, use);
  case FUSION_NODE_STENCIL:
    return lower_stencil(lowering, node, use);
  case FUSION_NODE_PIXEL:
    return lower_pixel(lowering, node, use);
  case FUSION_NODE_WARP:
    return lower_warp(lowering, node);
  case FUSION_NODE_DEMOSAIC:
    return lower_demosaic(lowering, node);
  case FUSION_N_NODE_TYPES:
    break;
  }
  g_assert_not_reached();
}

CudaDeviceFunction *cuda_function_for(CudaLowering *lowering, const FusionNode *node, CudaUse use) {
  for (const CudaKnown *known = lowering->known; known; known = known->next)
    if (known->node == node && known->use.space == use.space &&
        known->use.for_stencil == use.for_stencil)
      return known->fn;
  CudaDeviceFunction *fn =
      reads_cut(lowering, node) ? lower_cut(lowering, node, node) : lower_node(lowering, node, use);
  CudaKnown *known = fusion_arena_new(lowering->arena, CudaKnown, 1);
  *known = (CudaKnown){node, use, fn, lowering->known};
  lowering->known = known;
  return fn;
}
