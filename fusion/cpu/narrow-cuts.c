#include "fusion/cpu/narrow-cuts.h"

#include "fusion/cpu/cascade.h"
#include "fusion/cpu/precision.h"
#include "fusion/precision.h"
#include "kernels/cpu/kernels.h"

#include <math.h>

/* Smaller cuts stay in a second-level cache as floats. */
#define LEAST_BYTES (512 << 10)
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

/* Whether a node has the source's codes as they are, which a narrow cut holds exactly. */
static gboolean only_moves(const FusionNode *node) {
  while (node->type == FUSION_NODE_MOVE)
    node = node->inputs[0];
  return node->type == FUSION_NODE_READ;
}

/* A ROUND node must agree with the codes of an output, which may be computed without the cut. */
static gboolean rounds_as_an_output(const FusionGraph *graph, const FusionNode *node) {
  for (const FusionPass *pass = graph->passes;
       node->type == FUSION_NODE_ROUND && pass < graph->passes + graph->n_passes; pass++)
    for (int o = 0; o < pass->n_outputs; o++)
      if (pass->width == node->width && pass->height == node->height &&
          pass->outputs[o]->packing.bits)
        return TRUE;
  return FALSE;
}

gboolean *cuts_that_may_be_narrow(const FusionGraph *graph) {
  g_autofree gboolean *is_rounded = g_new0(gboolean, graph->n_nodes);
  gboolean *may = g_new(gboolean, graph->n_nodes);
  for (int n = graph->n_nodes - 1; n >= 0; n--) {
    const FusionNode *node = graph->nodes[n];
    is_rounded[n] |= rounds_as_an_output(graph, node);
    may[n] = (!is_rounded[n] || only_moves(node)) && fusion_cut_size(node) >= LEAST_BYTES &&
             steps_for(node) > 0;
    for (int i = 0; i < node->n_inputs; i++)
      is_rounded[node->inputs[i]->id] |= is_rounded[n];
  }
  return may;
}

typedef struct {
  const gboolean *is_cut, *may_be_narrow, *is_filtered;
  double allowance;
  double spare; /* for the cuts that are filtered */
} Narrowing;

static double spare_of(const Narrowing *narrowing, const FusionNode *node) {
  return narrowing->is_filtered[node->id] && !only_moves(node) ? narrowing->spare : 0;
}

static double narrowing_error(const FusionNode *node, int channel, const void *data) {
  const Narrowing *narrowing = data;
  return narrowing->is_cut[node->id] && narrowing->may_be_narrow[node->id] && !only_moves(node)
             ? (0.5 + spare_of(narrowing, node)) / steps_for(node)
             : 0;
}

static gboolean is_precise_enough(const FusionGraph *graph, const Narrowing *narrowing) {
  const FusionErrorBudget budget = {narrowing_error, narrowing, narrowing->allowance,
                                    narrowing->allowance / 255};
  return fusion_graph_keeps_budget(graph, &budget);
}

/* By node id: whether a cascade could start there. */
static gboolean *find_filtered(const FusionGraph *graph, const gboolean *is_cut) {
  gboolean *is_filtered = g_new0(gboolean, graph->n_nodes);
  for (int n = graph->n_nodes - 1; n >= 0; n--) {
    const FusionNode *node = graph->nodes[n];
    const gboolean passes_on =
        is_filtered[n] && !is_cut[n] && (node->type == FUSION_NODE_AFFINE || cascade_takes(node));
    for (int i = 0; i < node->n_inputs; i++)
      is_filtered[node->inputs[i]->id] |= node->type == FUSION_NODE_RESAMPLE || passes_on;
  }
  return is_filtered;
}

/* To a quarter of a step. */
static void find_spare(const FusionGraph *graph, Narrowing *narrowing) {
  for (int bit = 4; bit >= -2; bit--) {
    narrowing->spare += exp2(bit);
    if (!is_precise_enough(graph, narrowing))
      narrowing->spare -= exp2(bit);
  }
}

void narrow_cuts(const FusionGraph *graph, const FusionCuts *cuts, StoredCut *stored) {
  if (!cuts->reason)
    return;
  g_autofree gboolean *is_filtered = find_filtered(graph, cuts->is_cut);
  g_autofree gboolean *may_be_narrow = cuts_that_may_be_narrow(graph);
  Narrowing narrowing = {cuts->is_cut, may_be_narrow, is_filtered, precision_left_for_cuts(graph)};
  if (!is_precise_enough(graph, &narrowing))
    return;
  find_spare(graph, &narrowing);
  for (const FusionScheduledPass *pass = cuts->passes; pass->stores; pass++) {
    StoredCut *cut = &stored[pass->stores->id];
    if (!may_be_narrow[pass->stores->id])
      continue;
    cut->steps = (float)steps_for(pass->stores);
    cut->spare = (float)spare_of(&narrowing, pass->stores);
    /* Rows start on cache lines, unless they are too short for that to fit in the floats' room. */
    const gsize half = cut->image.stride[0] / 2, lines = fusion_round_up((int)half, CPU_CACHE_LINE);
    for (int c = 0; c < pass->stores->channels; c++) {
      cut->image.stride[c] = lines < 2 * half ? lines : half;
      cut->image.slot_stride[c] = cut->image.stride[c] * pass->stores->height;
    }
  }
}
