#include "fusion/cpu/grid.h"

#include <math.h>

/* What a tile's rings should fit in: part of a second-level cache. */
#define RING_BYTES (256 * 1024)
#define COLUMN_UNIT 64
#define BAND_UNIT 16
#define TILES_PER_PASS 256

static int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

Grid grid_of_pass(const FusionPass *pass, double bytes_per_column, int least_width) {
  Grid grid = {0};
  int widest = (int)fmin(fmax(RING_BYTES / (bytes_per_column + 1), least_width), pass->width);
  grid.tile_width =
      fusion_round_up(divide_up(pass->width, divide_up(pass->width, widest)), COLUMN_UNIT);
  grid.columns = divide_up(pass->width, grid.tile_width);
  int bands = divide_up(TILES_PER_PASS, grid.columns * pass->slots);
  grid.tile_height = fusion_round_up(divide_up(pass->height, bands), BAND_UNIT);
  grid.bands = divide_up(pass->height, grid.tile_height);
  grid.n_tiles = grid.bands * grid.columns * pass->slots;
  return grid;
}

Tile grid_tile(const Grid *grid, const FusionPass *pass, int index) {
  Tile tile = {.slot = index / grid->bands / grid->columns,
               .span.x0 = index / grid->bands % grid->columns * grid->tile_width,
               .y0 = index % grid->bands * grid->tile_height};
  tile.span.x1 = MIN(tile.span.x0 + grid->tile_width, pass->width);
  tile.y1 = MIN(tile.y0 + grid->tile_height, pass->height);
  return tile;
}

Footprint grid_footprint(const Grid *grid, const FusionPass *pass, int n_threads) {
  const int strips = grid->columns * pass->slots;
  int runs = strips;
  for (int done = 0; done < grid->n_tiles; done += grid_next_run(grid->n_tiles - done, n_threads))
    runs += done % grid->bands != 0;
  return (Footprint){.runs = runs,
                     .columns = (double)pass->width / grid->columns,
                     .rows = (double)pass->height * strips / runs};
}
