/* The tiles of a pass. They depend on the graph alone, so neither pixels nor sums depend on the
 * number of threads. */
#pragma once

#include "fusion/cpu/row-node.h"

/* Tiles are numbered down each column, column by column, slot by slot. */
typedef struct {
  int tile_width, tile_height, columns, bands;
  int n_tiles;
} Grid;

/* A rectangle in one slot of a pass. Its edges lie on every output's grid. */
typedef struct {
  int pass, slot;
  Span span;
  int y0, y1;
} Tile;

/* `bytes_per_column` is what the pass's rings keep in cache for each of its columns. */
Grid grid_of_pass(const FusionPass *pass, double bytes_per_column, int least_width);
/* Leaves the tile's `pass` as 0. */
Tile grid_tile(const Grid *grid, const FusionPass *pass, int index);
/* The runs of tiles that `n_threads` make of the pass, each of which fills its rings anew. */
Footprint grid_footprint(const Grid *grid, const FusionPass *pass, int n_threads);

/* Long runs of tiles first, which share their rings, and short ones last, to end together. */
static inline int grid_next_run(int tiles_left, int n_threads) {
  return MAX(1, tiles_left / (3 * n_threads - 2));
}
