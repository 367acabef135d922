#include "fusion/cpu/precision.h"

#include "fusion/cpu/weight-cache.h"
#include "fusion/node.h"
#include "fusion/precision.h"

#include <math.h>

/* A weight is off by half a unit at most, between two bytes. */
#define GATHER_ERROR (255 * 0.5 / CPU_GATHER_ONE)
/* In codes. The error may have the same sign everywhere, so this is below the bound of the bias. */
#define WHOLE_ALLOWANCE (1.0 / 16)
/* With the one above, it is still below that bound. */
#define CUT_ALLOWANCE (1.0 / 32)
/* Of a float channel's range: a quarter of its bound. */
#define FLOAT_ALLOWANCE (1.0 / 16 / 255)
/* The bicubic filter's steepest slope, times its gain along the other axis. */
#define CUBIC_SLOPE (1.5 * 1.375)

static gboolean is_fixed_point(double value) {
  return value * CPU_GATHER_ONE == floor(value * CPU_GATHER_ONE);
}

gboolean precision_gather_is_exact(const FusionNode *node) {
  const FusionResampleNode *resample = &node->resample;
  for (int slot = 0; resample->method != FUSION_NEAREST && slot < node->slots; slot++) {
    const FusionAxis *x = &resample->samplings[slot].x;
    if (resample->method != FUSION_BILINEAR || (resample->antialias && x->scale > 1) ||
        !is_fixed_point(x->origin) || !is_fixed_point(x->scale))
      return FALSE;
  }
  return TRUE;
}

static double gather_error(const FusionNode *node, int channel, const void *unused) {
  const gboolean gathers = node->type == FUSION_NODE_RESAMPLE && resample_can_gather(node);
  return gathers && !precision_gather_is_exact(node) ? GATHER_ERROR : 0;
}

gboolean precision_allows_gathers(const FusionGraph *graph) {
  static const FusionErrorBudget budget = {gather_error, NULL, WHOLE_ALLOWANCE, FLOAT_ALLOWANCE};
  return fusion_graph_keeps_budget(graph, &budget);
}

/* A value changes by at most its input's range from one pixel to the next, along each axis. */
static double curve_error(const FusionNode *node, int channel, const void *unused) {
  if (node->type != FUSION_NODE_WARP || node->warp.taps == 1)
    return 0;
  const double color = node->warp.color[channel];
  const FusionNode *input = fusion_warped_input(node, &channel);
  const double range = fmax(input->high[channel], color) - fmin(input->low[channel], color);
  return 2 * CPU_CURVE_ERROR * range * (node->warp.taps > 2 ? CUBIC_SLOPE : 1);
}

gboolean precision_allows_curves(const FusionGraph *graph) {
  static const FusionErrorBudget budget = {curve_error, NULL, WHOLE_ALLOWANCE, FLOAT_ALLOWANCE};
  gboolean has_warp = FALSE;
  for (int i = 0; i < graph->n_nodes; i++)
    has_warp |= graph->nodes[i]->type == FUSION_NODE_WARP;
  return has_warp && fusion_graph_keeps_budget(graph, &budget);
}

double precision_left_for_cuts(const FusionGraph *graph) {
  gboolean may_gather = FALSE;
  for (int i = 0; i < graph->n_nodes; i++)
    may_gather |= gather_error(graph->nodes[i], 0, NULL) > 0;
  const gboolean is_spent =
      (may_gather && precision_allows_gathers(graph)) || precision_allows_curves(graph);
  return CUT_ALLOWANCE + (is_spent ? 0 : WHOLE_ALLOWANCE);
}
