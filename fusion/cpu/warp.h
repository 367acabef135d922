/* The row nodes that warp. One takes its taps straight from the source or a narrow cut, and the
 * other from blocks that any inputs compute. */
#pragma once

#include "fusion/cpu/row-node.h"

/* Finds a warp's points. It keeps the curves of the lines that were last asked for. */
WarpLocator *warp_locator_new(const RowNode *self, Arena *arena);
void warp_locator_bind(WarpLocator *locator);
/* Gives `n` points of line `y`, from point `x`. A pixel has its map's `samples` points a side.
 * Returns whether they are known to be CPU_WARP_MARGIN inside the picture. */
gboolean warp_locate_line(WarpLocator *locator, const CpuPoints *points, int x, int y, int n);

/* Whether a warp can be of warp_source_row_class. `cuts` has NULL for an input that is not cut. */
gboolean warp_can_read_source(const FusionNode *node, const StoredCut *const *cuts);
/* The pixels in a row of a piece of warp_row_class, for pixels of so many points. */
int warp_piece_width(int samples);
/* The most samples that it has computed for so many points at once. */
double warp_largest_block(double points);
