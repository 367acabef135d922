/* Turns the nodes of a pass into row nodes. */
#pragma once

#include "fusion/arena.h"
#include "fusion/cpu/cascade-choice.h"
#include "fusion/cpu/yuv.h"

/* Row nodes that are bound together, and shared by the nodes that have an input in common. */
typedef struct {
  RowNode *last;
  Placement placement; /* of the node that is being lowered */
} Scope;

typedef struct {
  const RowContext *context;
  gboolean allows_gathers; /* even those that are not exact */
  gboolean allows_curves;
  const gboolean *is_cut;
  const gboolean *may_be_narrow;
  const StoredCut *stored; /* by node id; NULL if passes are only priced */

  GPtrArray *row_nodes; /* the first n_row_nodes are in use, inputs before their users */
  guint n_row_nodes;
  FusionArena own_nodes; /* that the graph lacks */
  GError *error;         /* once it is set, the row nodes must not be used */

  /* Of the present pass. */
  const FusionNode *stores;
  guint first_row_node;
  CascadeChoice choice;
} Lowering;

void lowering_init(Lowering *self, const RowContext *context);
void lowering_clear(Lowering *self);

/* Forgets all row nodes. */
void lowering_reset(Lowering *self, const gboolean *is_cut, const StoredCut *stored);
/* `stores` is the cut that the pass stores, or NULL. */
void lowering_begin_pass(Lowering *self, const FusionGraph *graph, const FusionNode *stores);
/* The row node with the values of `node` at the scope's placement, which may be an earlier one. */
RowNode *lowering_node(Lowering *self, Scope *scope, const FusionNode *node);
/* The row node with the pixels of a conversion, after its move. */
RowNode *lowering_moved_yuv(Lowering *self, Scope *scope, YuvToRgb *yuv);
const StoredCut *lowering_cut(const Lowering *self, const FusionNode *node);
