#include "fusion/cuda/shortcuts.h"

#include <math.h>
#include <string.h>

#include "fusion/node.h"
#include "fusion/precision.h"

enum { FIRST_WITH_BANDS = 80, FEWEST_STENCIL_TAPS = 5, LARGEST_HALF = 32768 };

/* Of the bounds in docs/pixels.md, rounding takes half a code, and floats take a little. */
#define SPARE_CODES 0.45
#define SPARE_SHARE (0.225 / 255)

/* Narrow cuts are for the pictures that a resample reads many times over. */
gboolean cuda_narrows_cut(CudaShortcuts shortcuts, const FusionNode *node) {
  const double slack = 1e-3; /* weights are floats */
  gboolean is_resampled = FALSE;
  if (!(shortcuts & CUDA_NARROW_CUTS) || node->n_inputs == 0)
    return FALSE;
  for (int c = 0; c < node->channels; c++)
    if (!(node->low[c] > -slack && node->high[c] > 1 + slack && node->high[c] < 255 + slack))
      return FALSE;
  for (const FusionNode *user = node->first_user; user; user = user->next_user)
    is_resampled |= user->type == FUSION_NODE_RESAMPLE;
  return is_resampled;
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
    return shortcuts & CUDA_BANDED_READS && input->read.packing.sample <= FUSION_U16;
  return shortcuts & CUDA_BANDED_CUTS && cuda_narrows_cut(shortcuts, input);
}

static gboolean is_convolution(const FusionNode *node) {
  return node->type == FUSION_NODE_STENCIL && node->stencil.n_sets == 1 &&
         strcmp(node->stencil.function->name, "convolve") == 0;
}

static const FusionNode *padded_for(const FusionNode *stencil) {
  const FusionNode *padded = stencil->inputs[0]->inputs[0];
  return padded->type == FUSION_NODE_MOVE && fusion_move_is_window(padded) ? padded->inputs[0]
                                                                           : padded;
}

static double middle_of(const FusionNode *pad) {
  return rint((pad->low[0] + pad->high[0]) / 2);
}

double cuda_stencil_middle(const FusionNode *node) {
  return middle_of(padded_for(node));
}

static double largest_half(const FusionNode *pad, int channel) {
  return fmax(fabs(pad->low[channel] - middle_of(pad)), fabs(pad->high[channel] - middle_of(pad)));
}

gboolean cuda_bands_stencil(CudaShortcuts shortcuts, const FusionNode *node) {
  const FusionNode *down = node->inputs[0];
  if (!(shortcuts & CUDA_BANDED_STENCILS) || !is_convolution(node) || !is_convolution(down) ||
      node->stencil.window_height > 1 || down->stencil.window_width > 1 ||
      MIN(node->stencil.window_width, down->stencil.window_height) < FEWEST_STENCIL_TAPS)
    return FALSE;
  for (int c = 0; c < node->channels; c++)
    if (!(largest_half(padded_for(node), c) <= LARGEST_HALF))
      return FALSE;
  return padded_for(node)->type == FUSION_NODE_PAD;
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
  const double full_scale = input->type == FUSION_NODE_READ ? 1 << input->read.packing.bits : 256;
  if (resample->method == FUSION_BILINEAR || resample->method == FUSION_AREA)
    return full_scale * (3 * (2 * 0.4 + 1) / 32768 + 1.0 / 65536);
  const int taps = resample->method == FUSION_BICUBIC ? 4 : resample->antialias ? 6 : 8;
  return full_scale * 1.5 * (2 * taps * 0.4 / (resample->antialias ? 32768 : 24576) + 1.5 / 65536);
}

/* Whether a banded stencil of `pad` is `depth` steps or fewer after `node`. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `depth` */
static gboolean leads_to_bands(CudaShortcuts shortcuts, const FusionNode *node,
                               const FusionNode *pad, int depth) {
  for (const FusionNode *user = node->first_user; user && depth > 0; user = user->next_user)
    if ((cuda_bands_stencil(shortcuts, user) && padded_for(user) == pad) ||
        leads_to_bands(shortcuts, user, pad, depth - 1))
      return TRUE;
  return FALSE;
}

/* Halves have 11 bits. */
static double rounding_to_half(const FusionNode *pad, int channel) {
  return ldexp(1, (int)ceil(log2(fmax(largest_half(pad, channel), 1))) - 12);
}

/* Samples are rounded between the two products. The weights of each axis are, but keep their sum.
 */
static double stencil_error(const FusionNode *node, int channel) {
  const FusionNode *pad = padded_for(node);
  return cuda_stencil_gain(&node->stencil) * cuda_stencil_gain(&node->inputs[0]->stencil) *
         (rounding_to_half(pad, channel) + ldexp(largest_half(pad, channel), -11));
}

static double added_error(const FusionNode *node, int channel, const void *data) {
  const CudaShortcuts shortcuts = *(const CudaShortcuts *)data;
  const double stored = cuda_narrows_cut(shortcuts, node) ? 0.5 / (1 << CUDA_NARROW_FRACTION) : 0;
  if (cuda_bands_resample(shortcuts, node))
    return stored + resample_error(node);
  if (cuda_bands_stencil(shortcuts, node))
    return stored + stencil_error(node, channel);
  if (node->type == FUSION_NODE_PAD && leads_to_bands(shortcuts, node, node, 3))
    return stored + rounding_to_half(node, channel);
  return stored;
}

/* Each is added if it fits beside those before it, which gain more. */
CudaShortcuts cuda_shortcuts_allowed(const FusionGraph *graph, const FusionDeviceInfo *device) {
  static const CudaShortcuts by_gain[] = {CUDA_NARROW_CUTS, CUDA_BANDED_STENCILS, CUDA_BANDED_READS,
                                          CUDA_BANDED_CUTS};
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
