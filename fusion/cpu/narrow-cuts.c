#include "fusion/cpu/narrow-cuts.h"

#include "fusion/precision.h"

#include <math.h>

/* Smaller cuts stay in a second-level cache as floats. */
#define LEAST_BYTES (512 << 10)
/* In codes, or in 255ths of a float channel's range. With the sixteenth that gathering may take, it
 * stays below the bound of the bias. */
#define ALLOWANCE (1.0 / 32)

/* A power of two, so that whole codes stay exact. */
static double steps_for(const FusionNode *node) {
  double high = 0;
  for (int c = 0; c < node->channels; c++) {
    if (!(node->low[c] >= 0 && node->high[c] <= G_MAXUINT16))
      return 0;
    high = fmax(high, node->high[c]);
  }
  return high >= 1 ? exp2(floor(log2(G_MAXUINT16 / high))) : 0;
}

gboolean cut_may_be_narrow(const FusionNode *node) {
  return fusion_cut_size(node) >= LEAST_BYTES && steps_for(node) > 0;
}

static double narrowing_error(const FusionNode *node, int channel, const void *data) {
  const gboolean *is_cut = data;
  return is_cut[node->id] && cut_may_be_narrow(node) ? 0.5 / steps_for(node) : 0;
}

/* A ROUND node must agree with an output, which may be computed without the cut. */
static gboolean is_precise_enough(const FusionGraph *graph, const gboolean *is_cut) {
  const FusionErrorBudget budget = {narrowing_error, is_cut, ALLOWANCE, ALLOWANCE / 255,
                                    .rounds_exact_values = TRUE};
  return fusion_graph_keeps_budget(graph, &budget);
}

void narrow_cuts(const FusionGraph *graph, const FusionCuts *cuts, StoredCut *stored) {
  if (!cuts->reason || !is_precise_enough(graph, cuts->is_cut))
    return;
  for (const FusionScheduledPass *pass = cuts->passes; pass->stores; pass++) {
    StoredCut *cut = &stored[pass->stores->id];
    if (!cut_may_be_narrow(pass->stores))
      continue;
    cut->steps = (float)steps_for(pass->stores);
    for (int c = 0; c < pass->stores->channels; c++) {
      cut->image.stride[c] /= 2;
      cut->image.slot_stride[c] /= 2;
    }
  }
}
