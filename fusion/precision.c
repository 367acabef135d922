#include "fusion/precision.h"

#include <math.h>

#include "fusion/node.h"

static gboolean is_allowed(const FusionNode *node, gboolean is_rounded, const FusionErrors *errors,
                           const FusionErrorBudget *budget) {
  for (int c = 0; c < node->channels; c++) {
    const double range = node->high[c] - node->low[c];
    const double most = is_rounded ? budget->codes : isfinite(range) ? range * budget->share : 0;
    if (!(errors[node->id].of[c] <= most))
      return FALSE;
  }
  return TRUE;
}

static gboolean is_whole(const FusionPacking *packing) {
  return packing->bits > 0 || packing->sample == FUSION_S8;
}

gboolean fusion_graph_keeps_budget(const FusionGraph *graph, const FusionErrorBudget *budget) {
  g_autofree FusionErrors *errors = g_new0(FusionErrors, graph->n_nodes);
  for (int i = 0; i < graph->n_nodes; i++) {
    const FusionNode *node = graph->nodes[i];
    if (node->type == FUSION_NODE_ROUND && !is_allowed(node->inputs[0], TRUE, errors, budget))
      return FALSE;
    for (int c = 0; c < node->channels; c++)
      errors[i].of[c] = fusion_node_classes[node->type].error(node, c, errors) +
                        budget->added(node, c, budget->data);
  }
  for (const FusionPass *pass = graph->passes; pass < graph->passes + graph->n_passes; pass++)
    for (int o = 0; o < pass->n_outputs; o++)
      if (!is_allowed(pass->outputs[o]->node, is_whole(&pass->outputs[o]->packing), errors, budget))
        return FALSE;
  return TRUE;
}
