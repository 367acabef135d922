/* Where the samples of a moved or padded line come from. */
#pragma once

#include "fusion/graph.h"

/* Sample i is the input's sample shift + direction * i, continued past its ends by `edge`. */
typedef struct {
  int shift, direction, size;
  FusionEdge edge;
} Line;

/* Of a MOVE or PAD node, along an axis of its input. */
static inline Line line_of(const FusionNode *node, int slot, gboolean horizontal) {
  const int size = horizontal ? node->inputs[0]->width : node->inputs[0]->height;
  if (node->type == FUSION_NODE_PAD)
    return (Line){horizontal ? -node->pad.left : -node->pad.top, 1, size, node->pad.edge};
  const FusionShift *shift = &node->move.shifts[slot];
  const gboolean flips = horizontal ? node->move.flip_x : node->move.flip_y;
  return (Line){horizontal ? shift->x : shift->y, flips ? -1 : 1, size, FUSION_REPLICATE};
}

/* Returns -1 where the value is zero. */
static inline int line_source(const Line *line, int i) {
  int at = line->shift + line->direction * i;
  if (at >= 0 && at < line->size)
    return at;
  if (line->edge == FUSION_ZERO)
    return -1;
  if (line->edge == FUSION_REPLICATE || line->size == 1)
    return at < 0 ? 0 : line->size - 1;
  int period = 2 * (line->size - 1);
  at = ABS(at) % period;
  return at < line->size ? at : period - at;
}
