/* The size of a route's tile, and the layout of its shared memory. */
#include <math.h>

#include "fusion/cuda/route.h"
#include "fusion/cuda/tallies.h"

enum {
  LARGEST_LOG_SIDE = 8, /* a tile is at most one patch a thread wide */

  ISSUE_WIDTH = 4,      /* warp instructions a cycle on one multiprocessor */
  MEMORY_CYCLES = 700,  /* for a round of loads from device memory */
  DEPENDENT_CYCLES = 3, /* for each instruction of a warp that has nothing to overlap with */
  PATCH_INSTRUCTIONS = 25,
  WEIGHT_INSTRUCTIONS = 8,
  LEVEL_INSTRUCTIONS = 70, /* that each warp spends on a buffer's rectangle and barriers */
};

static int log_ceiling(int value) {
  return value > 1 ? (int)g_bit_storage(value - 1) : 0;
}

static int side_of(const FusionPass *pass, int axis) {
  return axis ? pass->height : pass->width;
}

static int smallest_log_side(const FusionRoute *route, int axis) {
  int log = 0;
  for (int o = 0; o < route->pass->n_outputs; o++) {
    const FusionOutput *output = route->pass->outputs[o];
    FusionShape patch = route->patches[o];
    log = MAX(log, axis ? log_ceiling(patch.height) + output->shift_y
                        : log_ceiling(patch.width) + output->shift_x);
  }
  return log;
}

guint fusion_route_tiles(const FusionRoute *route, int axis) {
  int log = axis ? route->tiling.log_height : route->tiling.log_width;
  return ((side_of(route->pass, axis) - 1) >> log) + 1;
}

static int resident_blocks(const FusionRoute *route, const FusionDeviceInfo *device) {
  gint64 bytes = (gint64)route->tiling.shared_floats * (gint64)sizeof(float) + 1024;
  return (int)CLAMP(device->shared_bytes / bytes, 1, FUSION_RESIDENT_BLOCKS);
}

guint fusion_route_blocks_per_slot(const FusionRoute *route, const FusionDeviceInfo *device) {
  guint tiles = fusion_route_tiles(route, 0) * fusion_route_tiles(route, 1);
  if (fusion_pass_words(route->pass) == 0)
    return tiles;
  guint most =
      MAX(device->multiprocessors * resident_blocks(route, device) / route->pass->slots, 1);
  guint rounds = (tiles + most - 1) / most;
  return (tiles + rounds - 1) / rounds;
}

static void add_want(FusionPart *part, const FusionExtent *more) {
  gboolean first = part->wanted.high[0] == part->wanted.low[0];
  for (int axis = 0; axis < 2; axis++) {
    part->wanted.low[axis] = first ? more->low[axis] : MIN(part->wanted.low[axis], more->low[axis]);
    part->wanted.high[axis] =
        first ? more->high[axis] : MAX(part->wanted.high[axis], more->high[axis]);
  }
}

static FusionExtent output_extent(const FusionRoute *route, int index) {
  const FusionOutput *output = route->pass->outputs[index];
  FusionShape patch = route->patches[index];
  return fusion_extent_of_size(MIN(1 << (route->tiling.log_width - output->shift_x),
                                   fusion_round_up(output->node->width, patch.width)),
                               MIN(1 << (route->tiling.log_height - output->shift_y),
                                   fusion_round_up(output->node->height, patch.height)));
}

/* Past this size nothing fits anyway, and products of two sides could overflow. */
static gboolean is_hopeless(const FusionPart *part) {
  return part->class->has_buffer &&
         (gint64)fusion_extent_size(&part->wanted, 0) * fusion_extent_size(&part->wanted, 1) >
             1 << 22;
}

static gboolean spread_wants(FusionRoute *route) {
  for (int p = 0; p < route->n_parts; p++)
    route->parts[p]->wanted = (FusionExtent){0};
  for (int o = 0; o < route->pass->n_outputs; o++) {
    FusionExtent extent = output_extent(route, o);
    add_want(route->roots[o], &extent);
  }
  for (int p = route->n_parts - 1; p >= 0; p--) {
    FusionPart *part = route->parts[p];
    if (is_hopeless(part))
      return FALSE;
    FusionExtent extent = part->class->spread ? part->class->spread(part) : part->wanted;
    for (int i = 0; i < part->n_inputs; i++)
      add_want(part->inputs[i], &extent);
  }
  return TRUE;
}

static gboolean live_together(const FusionPart *a, const FusionPart *b) {
  return a->level <= b->last_use && b->level <= a->last_use;
}

/* The lowest offset from `start` where a buffer overlaps none before it that is still read. */
static int first_gap(const FusionRoute *route, int index, int start) {
  const FusionPart *part = route->parts[index];
  for (int p = 0; p < index; p++) {
    const FusionPart *other = route->parts[p];
    int end = other->layout.offset + other->floats;
    if (other->class->has_buffer && live_together(part, other) && start < end &&
        other->layout.offset < start + part->floats) {
      start = end;
      p = -1;
    }
  }
  return start;
}

static int lay_out_shared(FusionRoute *route) {
  const int too_much = 1 << 26;
  route->scratch_offset = 0;
  int words = fusion_pass_words(route->pass);
  route->bins_offset = words ? 2 * MAX(BLOCK_WARPS * words, BLOCK_THREADS) : 0;
  int fixed = route->bins_offset + fusion_pass_bins(route->pass);
  if (!spread_wants(route))
    return too_much;
  for (int p = 0; p < route->n_parts && fixed < too_much; p++) {
    for (int axis = 0; axis < 2; axis++) {
      route->parts[p]->layout.tables[axis] = fixed;
      fixed += route->parts[p]->table_floats[axis];
    }
  }
  int total = fixed = fusion_round_up(fixed, 4);
  for (int p = 0; p < route->n_parts && total < too_much; p++) {
    FusionPart *part = route->parts[p];
    if (part->class->has_buffer) {
      part->layout.offset = first_gap(route, p, fixed);
      total = MAX(total, part->layout.offset + part->floats);
    }
  }
  return total;
}

typedef struct {
  double issued;  /* warp instructions of one block */
  double latency; /* cycles of one block that runs alone */
} Effort;

/* As for_each_cell() shares out `cells`. */
static void add_loop(Effort *effort, FusionShape cells, FusionShape patch, double cost,
                     gboolean loads) {
  double instructions = PATCH_INSTRUCTIONS + cost * patch.width * patch.height;
  int rows_at_once = MAX(BLOCK_THREADS / cells.width, 1);
  double rounds =
      ceil((double)cells.width / BLOCK_THREADS) * ceil((double)cells.height / rows_at_once);
  effort->issued += (cells.width / 32.0 * cells.height + rounds / 2) * instructions;
  effort->latency += rounds * (DEPENDENT_CYCLES * instructions + (loads ? MEMORY_CYCLES : 0));
}

static double estimate_cycles(const FusionRoute *route, const FusionDeviceInfo *device) {
  double overhead = LEVEL_INSTRUCTIONS * (1 + route->n_buffers);
  Effort effort = {overhead * BLOCK_WARPS, overhead * DEPENDENT_CYCLES};
  for (int p = 0; p < route->n_parts; p++) {
    const FusionPart *part = route->parts[p];
    if (part->class->has_buffer)
      add_loop(&effort, part->cells, part->fill, part->fill_cost, part->level == 1);
    if (part->table_floats[0])
      add_loop(&effort,
               (FusionShape){
                   fusion_extent_size(&part->wanted, 0) + fusion_extent_size(&part->wanted, 1), 1},
               (FusionShape){1, 1}, WEIGHT_INSTRUCTIONS * (5.0 + part->taps[0]), FALSE);
  }
  for (int o = 0; o < route->pass->n_outputs; o++) {
    FusionExtent extent = output_extent(route, o);
    FusionShape patch = route->patches[o];
    add_loop(&effort, (FusionShape){extent.high[0] / patch.width, extent.high[1] / patch.height},
             patch, route->roots[o]->cost + 2 * route->roots[o]->node->channels,
             route->roots[o]->level == 0);
  }
  double tiles =
      (double)fusion_route_tiles(route, 0) * fusion_route_tiles(route, 1) * route->pass->slots;
  double each = ceil(tiles / device->multiprocessors);
  return hypot(each * effort.issued / ISSUE_WIDTH,
               ceil(each / resident_blocks(route, device)) * effort.latency);
}

static void try_tile(FusionRoute *route, const FusionDeviceInfo *device, int log_width,
                     int log_height) {
  route->tiling = (FusionTiling){log_width, log_height};
  route->tiling.shared_floats = lay_out_shared(route);
  route->fits = route->tiling.shared_floats <= device->shared_bytes / (int)sizeof(float);
  route->cycles = route->fits ? estimate_cycles(route, device) : INFINITY;
}

static int narrowest_log_patch(const FusionRoute *route) {
  int log = LARGEST_LOG_SIDE;
  for (int o = 0; o < route->pass->n_outputs; o++)
    log = MIN(log, log_ceiling(route->patches[o].width));
  return log;
}

/* With no buffers, each thread takes one patch. */
static void tile_plainly(FusionRoute *route, const FusionDeviceInfo *device) {
  const int log_threads = log_ceiling(BLOCK_THREADS);
  int least_width = smallest_log_side(route, 0), least_height = smallest_log_side(route, 1);
  /* A warp takes one row of patches, or two where that would be 512 pixels. */
  int log_columns =
      CLAMP(log_ceiling(route->pass->width) - least_width, 0, (least_width > 3 ? 4 : 5));
  log_columns = MIN(log_columns, LARGEST_LOG_SIDE + narrowest_log_patch(route) - least_width);
  try_tile(route, device, least_width + log_columns, least_height + log_threads - log_columns);
}

static void search_tiles(FusionRoute *route, const FusionDeviceInfo *device) {
  int least[2], most[2];
  for (int axis = 0; axis < 2; axis++) {
    least[axis] = smallest_log_side(route, axis);
    most[axis] = CLAMP(log_ceiling(side_of(route->pass, axis)), least[axis], LARGEST_LOG_SIDE);
  }
  FusionTiling best = {least[0], least[1]};
  double best_cycles = INFINITY;
  for (int log_width = most[0]; log_width >= least[0]; log_width--) {
    for (int log_height = least[1]; log_height <= most[1]; log_height++) {
      try_tile(route, device, log_width, log_height);
      if (!route->fits)
        break;
      /* Rows shorter than a warp's waste most of each memory transaction. */
      double cycles = route->cycles * (1 + 0.25 * MAX(MIN(most[0], 6) - log_width, 0));
      if (cycles < best_cycles) {
        best = route->tiling;
        best_cycles = cycles;
      }
    }
  }
  try_tile(route, device, best.log_width, best.log_height);
}

void fusion_route_tile(FusionRoute *route, const FusionDeviceInfo *device, FusionTiling *earlier) {
  if (route->n_buffers == 0) {
    tile_plainly(route, device);
    return;
  }
  if (earlier->shared_floats && earlier->log_width >= smallest_log_side(route, 0) &&
      earlier->log_height >= smallest_log_side(route, 1)) {
    try_tile(route, device, earlier->log_width, earlier->log_height);
    int floats = route->tiling.shared_floats;
    if (route->fits && 2 * floats <= 3 * earlier->shared_floats &&
        2 * floats >= earlier->shared_floats)
      return;
  }
  search_tiles(route, device);
  *earlier = route->fits ? route->tiling : (FusionTiling){0};
}
