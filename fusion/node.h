/* What the core knows about each type of node. */
#pragma once

#include "fusion/graph.h"

/* Sets `low` and `high` from the node's settings and its inputs' bounds. */
void fusion_node_bound(FusionNode *node);
/* The bounds of an affine node's channel before its clamp. */
void fusion_affine_bounds(const FusionNode *node, int channel, double *low, double *high);
gboolean fusion_node_equal(const FusionNode *a, const FusionNode *b);
/* Whether a move only shifts, and every slot alike, within its input. */
gboolean fusion_move_is_window(const FusionNode *node);
