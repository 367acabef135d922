/* Whether a back end may take a quicker way that is less precise. */
#pragma once

#include "fusion/graph.h"

typedef struct {
  /* What a channel of the node is off by, on top of the errors of its inputs. */
  double (*added)(const FusionNode *node, int channel, const void *data);
  const void *data;
  double codes; /* what a value may be off by where it is rounded */
  double share; /* the same for a float, as a share of its range */
} FusionErrorBudget;

/* Follows the errors through the graph, to all that is rounded or put out. */
gboolean fusion_graph_keeps_budget(const FusionGraph *graph, const FusionErrorBudget *budget);
