/* A map of three channels to three, with any clamp before it, in one pass over a row. */
#pragma once

#include "fusion/cpu/row-node.h"

/* Whether an AFFINE node mixes three channels into three, and perhaps adds a constant one. */
gboolean color_map_serves(const FusionNode *node);
/* Whether a node only joins and clamps its inputs. */
gboolean color_map_absorbs(const FusionNode *node);
/* `clamp` is the node that it absorbs, whose inputs are then the row node's, or NULL. */
void color_map_init(RowNode *self, const FusionNode *clamp);

/* The row node's map, aimed at its inputs' row `y`, which it adds to the empty `held`. */
const CpuColorMap *color_map_pull(RowNode *self, int y, Row **held);
void color_map_release(Row *const *held);

extern const RowNodeClass color_map_row_class;
