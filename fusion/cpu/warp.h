/* The row nodes that warp. One takes its taps straight from the source, and the other from blocks
 * that any inputs compute. */
#pragma once

#include "fusion/cpu/row-node.h"

/* Finds a warp's points. It keeps the curves of the lines that were last asked for. */
WarpLocator *warp_locator_new(const RowNode *self, Arena *arena);
void warp_locator_bind(WarpLocator *locator);
/* Gives `n` points of line `y`, from point `x`. A pixel has its map's `samples` points a side.
 * Returns whether they are known to be CPU_WARP_MARGIN inside the picture. */
gboolean warp_locate_line(WarpLocator *locator, const CpuPoints *points, int x, int y, int n);

/* Whether a warp with these inputs can be of warp_source_row_class. */
gboolean warp_can_read_source(const FusionNode *node, const gboolean *is_cut);
/* The pixels in a row of a piece of warp_row_class, for pixels of so many points. */
int warp_piece_width(int samples);
