#include "fusion/cuda/shortcuts.h"

#include <math.h>
#include <string.h>

#include "fusion/cut-pass.h"
#include "fusion/node.h"
#include "fusion/precision.h"

enum {
  FIRST_WITH_BANDS = 80,
  FEWEST_STENCIL_TAPS = 5,
  LARGEST_HALF = 32768,
  LARGEST_NARROW = 4095
};

/* Of the bounds in docs/pixels.md, rounding takes half a code, and floats take a little. */
#define SPARE_CODES 0.45
#define SPARE_SHARE (0.225 / 255)

/* Weights are floats, so bounds are passed by a little. */
#define SLACK 1e-3

int cuda_narrow_fraction(const FusionNode *node) {
  double highest = 255;
  for (int c = 0; c < node->channels; c++)
    highest = fmax(highest, node->high[c] - SLACK);
  return 16 - (int)g_bit_storage((gulong)ceil(highest));
}

static gboolean fits_narrow_codes(const FusionNode *node) {
  for (int c = 0; c < node->channels; c++)
    if (!(node->low[c] > -SLACK && node->high[c] > 1 + SLACK &&
          node->high[c] < LARGEST_NARROW + SLACK))
      return FALSE;
  return TRUE;
}

static double rounding_to_narrow(const FusionNode *node) {
  return 0.5 / (1 << cuda_narrow_fraction(node));
}

static gboolean is_convolution(const FusionNode *node) {
  return node->type == FUSION_NODE_STENCIL && node->stencil.n_sets == 1 &&
         strcmp(node->stencil.function->name, "convolve") == 0;
}

const FusionNode *cuda_stencil_pad(const FusionNode *node) {
  const FusionNode *padded = node->inputs[0]->inputs[0];
  return padded->type == FUSION_NODE_MOVE && fusion_move_is_window(padded) ? padded->inputs[0]
                                                                           : padded;
}

static double middle_of(const FusionNode *pad) {
  return rint((pad->low[0] + pad->high[0]) / 2);
}

double cuda_stencil_middle(const FusionNode *node) {
  return middle_of(cuda_stencil_pad(node));
}

static double largest_half(const FusionNode *pad, int channel) {
  return fmax(fabs(pad->low[channel] - middle_of(pad)), fabs(pad->high[channel] - middle_of(pad)));
}

gboolean cuda_bands_stencil(CudaShortcuts shortcuts, const FusionNode *node) {
  const FusionNode *down = node->inputs[0];
  if (!(shortcuts & (CUDA_BANDED_STENCILS | CUDA_FINE_STENCILS)) || !is_convolution(node) ||
      !is_convolution(down) || node->stencil.window_height > 1 || down->stencil.window_width > 1 ||
      MIN(node->stencil.window_width, down->stencil.window_height) < FEWEST_STENCIL_TAPS)
    return FALSE;
  for (int c = 0; c < node->channels; c++)
    if (!(largest_half(cuda_stencil_pad(node), c) <= LARGEST_HALF))
      return FALSE;
  return cuda_stencil_pad(node)->type == FUSION_NODE_PAD &&
         (shortcuts & CUDA_BANDED_STENCILS || fits_narrow_codes(cuda_stencil_pad(node)));
}

double cuda_stencil_gain(const FusionStencilNode *stencil) {
  double gain = 0;
  for (int i = 0; i < stencil->n_constants; i++)
    gain += fabsf(stencil->constants[i]);
  return gain;
}

/* A weight is off by half a unit of its peak's 32768 or 24576. Since weights are made to add up to
 * 1, that counts times the sample's distance from the result: at worst 0.8 of full scale, over all
 * taps. To both axes' errors comes the rounding between them, and lobes enlarge all three.
 * Without lobes, each tap down a column also loses the product of two low bytes. */
static double resample_error(const FusionNode *node) {
  const FusionResampleNode *resample = &node->resample;
  const FusionNode *input = node->inputs[0];
  const double full_scale =
      1 << (input->type == FUSION_NODE_READ ? input->read.packing.bits
                                            : 16 - cuda_narrow_fraction(input));
  if (resample->method == FUSION_BILINEAR || resample->method == FUSION_AREA)
    return full_scale * (3 * (2 * 0.4 + 1) / 32768 + 1.0 / 65536);
  const int taps = resample->method == FUSION_BICUBIC ? 4 : resample->antialias ? 6 : 8;
  return full_scale * 1.5 * (2 * taps * 0.4 / (resample->antialias ? 32768 : 24576) + 1.5 / 65536);
}

/* Whether a banded stencil of `pad` is `depth` steps or fewer after `node`. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `depth` */
static gboolean is_near_bands(CudaShortcuts shortcuts, const FusionNode *node,
                              const FusionNode *pad, int depth) {
  for (const FusionNode *user = node->first_user; user && depth > 0; user = user->next_user)
    if ((cuda_bands_stencil(shortcuts, user) && cuda_stencil_pad(user) == pad) ||
        is_near_bands(shortcuts, user, pad, depth - 1))
      return TRUE;
  return FALSE;
}

static gboolean leads_to_bands(CudaShortcuts shortcuts, const FusionNode *node) {
  return node->type == FUSION_NODE_PAD && is_near_bands(shortcuts, node, node, 3);
}

static gboolean has_user(const FusionNode *node, FusionNodeType type) {
  for (const FusionNode *user = node->first_user; user; user = user->next_user)
    if (user->type == type)
      return TRUE;
  return FALSE;
}

/* Narrow cuts are for the pictures that a resample, a warp or a wide filter reads many times over.
 */
gboolean cuda_narrows_cut(CudaShortcuts shortcuts, const FusionNode *node) {
  if (!(shortcuts & CUDA_NARROW_CUTS) || node->n_inputs == 0 || !fits_narrow_codes(node))
    return FALSE;
  for (const FusionNode *user = node->first_user; user; user = user->next_user)
    if (user->type == FUSION_NODE_AFFINE ? has_user(user, FUSION_NODE_RESAMPLE)
                                         : leads_to_bands(CUDA_FINE_STENCILS, user))
      return TRUE;
  return has_user(node, FUSION_NODE_RESAMPLE) || has_user(node, FUSION_NODE_WARP);
}

/* A warp's taps are scattered, so each should be one load. Three channels get a spare fourth. */
FusionPacking cuda_cut_packing(CudaShortcuts shortcuts, const FusionNode *node) {
  if (!cuda_narrows_cut(shortcuts, node))
    return FUSION_CUT_PACKING;
  FusionPacking packing = CUDA_NARROW_PACKING;
  if (!has_user(node, FUSION_NODE_WARP))
    return packing;
  packing.has_filler = node->channels == 3;
  const int samples = node->channels + packing.has_filler;
  for (int c = 0; c < samples; c++)
    packing.components[c] = (FusionComponent){.offset = c, .pixel_stride = samples};
  return packing;
}

gboolean cuda_bands_resample(CudaShortcuts shortcuts, const FusionNode *node) {
  if (node->type != FUSION_NODE_RESAMPLE)
    return FALSE;
  const FusionResampleNode *resample = &node->resample;
  const FusionNode *input = node->inputs[0];
  if (resample->long_axis || resample->method == FUSION_NEAREST ||
      (resample->method == FUSION_BILINEAR && !resample->antialias))
    return FALSE;
  if (input->type == FUSION_NODE_READ)
    return shortcuts & CUDA_BANDED_READS && input->read.packing.bits > 0;
  return shortcuts & CUDA_BANDED_CUTS && cuda_narrows_cut(shortcuts, input);
}

/* Halves have 11 bits. */
static double rounding_to_half(const FusionNode *pad, int channel) {
  return ldexp(1, (int)ceil(log2(fmax(largest_half(pad, channel), 1))) - 12);
}

/* Samples are rounded between the two products. The weights of each axis are, but keep their sum.
 * In two parts, what is left is the rounding of sums of up to five times full scale. */
static double stencil_error(const FusionNode *node, int channel, gboolean is_fine) {
  const FusionNode *pad = cuda_stencil_pad(node);
  return cuda_stencil_gain(&node->stencil) * cuda_stencil_gain(&node->inputs[0]->stencil) *
         (is_fine ? 8 * rounding_to_narrow(pad)
                  : rounding_to_half(pad, channel) + ldexp(largest_half(pad, channel), -11));
}

static double added_error(const FusionNode *node, int channel, const void *data) {
  const CudaShortcuts shortcuts = *(const CudaShortcuts *)data;
  const gboolean is_fine = !(shortcuts & CUDA_BANDED_STENCILS);
  const double stored = cuda_narrows_cut(shortcuts, node) ? rounding_to_narrow(node) : 0;
  if (cuda_bands_resample(shortcuts, node))
    return stored + resample_error(node);
  if (cuda_bands_stencil(shortcuts, node))
    return stored + stencil_error(node, channel, is_fine);
  if (leads_to_bands(shortcuts, node))
    return stored + (is_fine ? rounding_to_narrow(node) : rounding_to_half(node, channel));
  return stored;
}

/* Each is added if it fits beside those before it, which gain more. */
CudaShortcuts cuda_shortcuts_allowed(const FusionGraph *graph, const FusionDeviceInfo *device) {
  static const CudaShortcuts by_gain[] = {CUDA_NARROW_CUTS, CUDA_FINE_STENCILS,
                                          CUDA_BANDED_STENCILS, CUDA_BANDED_READS,
                                          CUDA_BANDED_CUTS | CUDA_BANDED_STAGES};
  const CudaShortcuts all =
      CUDA_NARROW_CUTS | (device->architecture >= FIRST_WITH_BANDS ? CUDA_BANDS : 0);
  CudaShortcuts tried = all, allowed = 0;
  const FusionErrorBudget budget = {added_error, &tried, SPARE_CODES, SPARE_SHARE};
  if (fusion_graph_keeps_budget(graph, &budget))
    return all;
  for (guint i = 0; i < G_N_ELEMENTS(by_gain); i++) {
    tried = allowed | (by_gain[i] & all);
    if (fusion_graph_keeps_budget(graph, &budget))
      allowed = tried;
  }
  return allowed;
}
