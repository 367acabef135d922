/* The planner puts a turn after a resize. Where that resize enlarges, turning first moves fewer
 * samples, and leaves the resize its long rows. */
#pragma once

#include "fusion/arena.h"
#include "fusion/graph.h"

/* A node with the values of `move`, which transposes, or NULL if there is no better one. The new
 * nodes lie in `arena`, and have the id of the resize, which is not cut. */
const FusionNode *turn_early(FusionArena *arena, const FusionNode *move, const gboolean *is_cut);
