/* The size of a pass plan's tile, and the layout of its shared memory. */
#include <math.h>

#include "fusion/cuda/estimate.h"
#include "fusion/cuda/results.h"

enum {
  LARGEST_LOG_SIDE = 8, /* a tile is at most one patch a thread wide */
  LOG_TURNED_STEPS = 2, /* in a row of a tile, after a quarter turn */
};

static int log_ceiling(int value) {
  return value > 1 ? (int)g_bit_storage(value - 1) : 0;
}

static int side_of(const FusionPass *pass, int axis) {
  return axis ? pass->height : pass->width;
}

static FusionShape output_step(const CudaPassPlan *plan, int index) {
  return cuda_step(plan->patches[index], plan->roots[index]->is_warp_wide);
}

static int smallest_log_side(const CudaPassPlan *plan, int axis) {
  int log = 0;
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    const FusionOutput *output = plan->pass->outputs[o];
    FusionShape patch = output_step(plan, o);
    log = MAX(log, axis ? log_ceiling(patch.height) + output->shift_y
                        : log_ceiling(patch.width) + output->shift_x);
  }
  return log;
}

/* A tile is at most a step for each thread, or each warp, wide. After a quarter turn, a warp's
 * threads must lie in several rows to read neighbouring samples. */
static int limit_log_width(const CudaPassPlan *plan, int log) {
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    const int log_step = log_ceiling(output_step(plan, o).width);
    if (plan->roots[o]->is_warp_wide)
      log = MIN(log, log_ceiling(BLOCK_WARPS) + log_step);
    if (plan->roots[o]->is_turned)
      log = MIN(log, LOG_TURNED_STEPS + log_step + plan->pass->outputs[o]->shift_x);
  }
  return MAX(log, smallest_log_side(plan, 0));
}

static int largest_log_side(const CudaPassPlan *plan, int axis) {
  return axis ? LARGEST_LOG_SIDE : limit_log_width(plan, LARGEST_LOG_SIDE);
}

guint cuda_pass_plan_tiles(const CudaPassPlan *plan, int axis) {
  int log = axis ? plan->tiling.log_height : plan->tiling.log_width;
  return ((side_of(plan->pass, axis) - 1) >> log) + 1;
}

guint cuda_pass_plan_blocks_per_slot(const CudaPassPlan *plan, const FusionDeviceInfo *device) {
  guint tiles = cuda_pass_plan_tiles(plan, 0) * cuda_pass_plan_tiles(plan, 1);
  if (fusion_pass_words(plan->pass) == 0)
    return tiles;
  guint most =
      MAX(device->multiprocessors * cuda_resident_blocks(plan, device) / plan->pass->slots, 1);
  guint rounds = (tiles + most - 1) / most;
  return (tiles + rounds - 1) / rounds;
}

static void add_want(CudaDeviceFunction *fn, const FusionExtent *more) {
  gboolean first = fn->wanted.high[0] == fn->wanted.low[0];
  for (int axis = 0; axis < 2; axis++) {
    fn->wanted.low[axis] = first ? more->low[axis] : MIN(fn->wanted.low[axis], more->low[axis]);
    fn->wanted.high[axis] = first ? more->high[axis] : MAX(fn->wanted.high[axis], more->high[axis]);
  }
}

static FusionExtent output_extent(const CudaPassPlan *plan, int index) {
  const FusionOutput *output = plan->pass->outputs[index];
  FusionShape patch = output_step(plan, index);
  return fusion_extent_of_size(MIN(1 << (plan->tiling.log_width - output->shift_x),
                                   fusion_round_up(output->node->width, patch.width)),
                               MIN(1 << (plan->tiling.log_height - output->shift_y),
                                   fusion_round_up(output->node->height, patch.height)));
}

/* Past this size nothing fits anyway, and products of two sides could overflow. */
static gboolean is_hopeless(const CudaDeviceFunction *fn) {
  return fn->class->has_buffer &&
         (gint64)fusion_extent_size(&fn->wanted, 0) * fusion_extent_size(&fn->wanted, 1) > 1 << 22;
}

static gboolean spread_wants(CudaPassPlan *plan) {
  for (int p = 0; p < plan->n_functions; p++)
    plan->functions[p]->wanted = (FusionExtent){0};
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    plan->extents[o] = output_extent(plan, o);
    add_want(plan->roots[o], &plan->extents[o]);
  }
  for (int p = plan->n_functions - 1; p >= 0; p--) {
    CudaDeviceFunction *fn = plan->functions[p];
    if (fn->wanted.high[0] == fn->wanted.low[0])
      continue; /* its users read its input instead */
    if (is_hopeless(fn))
      return FALSE;
    FusionExtent extent = fn->class->spread ? fn->class->spread(fn) : fn->wanted;
    for (int i = 0; i < fn->n_inputs; i++)
      add_want(fn->inputs[i], &extent);
  }
  return TRUE;
}

static gboolean live_together(const CudaDeviceFunction *a, const CudaDeviceFunction *b) {
  return a->level <= b->last_use && b->level <= a->last_use;
}

/* The lowest offset from `start` where a buffer overlaps none before it that is still read. */
static int first_gap(const CudaPassPlan *plan, int index, int start) {
  const CudaDeviceFunction *fn = plan->functions[index];
  for (int p = 0; p < index; p++) {
    const CudaDeviceFunction *other = plan->functions[p];
    int end = other->layout.offset + other->floats;
    if (other->class->has_buffer && live_together(fn, other) && start < end &&
        other->layout.offset < start + fn->floats) {
      start = end;
      p = -1;
    }
  }
  return start;
}

static int lay_out_shared(CudaPassPlan *plan) {
  const int too_much = 1 << 26;
  int words = fusion_pass_words(plan->pass);
  plan->bins_offset = words ? 2 * MAX(BLOCK_WARPS * words, BLOCK_THREADS) : 0;
  int fixed = plan->bins_offset + fusion_pass_bins(plan->pass);
  if (!spread_wants(plan))
    return too_much;
  for (int p = 0; p < plan->n_functions && fixed < too_much; p++) {
    for (int axis = 0; axis < 2; axis++) {
      plan->functions[p]->layout.tables[axis] = fixed;
      fixed += fusion_round_up(plan->functions[p]->table_floats[axis], 4);
    }
  }
  int total = fixed = fusion_round_up(fixed, 4);
  for (int p = 0; p < plan->n_functions && total < too_much; p++) {
    CudaDeviceFunction *fn = plan->functions[p];
    if (fn->class->has_buffer) {
      fn->layout.offset = first_gap(plan, p, fixed);
      total = MAX(total, fn->layout.offset + fn->floats);
    }
  }
  return total;
}

static double all_tiles(const CudaPassPlan *plan) {
  return (double)cuda_pass_plan_tiles(plan, 0) * cuda_pass_plan_tiles(plan, 1) * plan->pass->slots;
}

/* Those that are all border cost next to nothing. A batch's boxes come and go, so all count. */
static double busy_tiles(const CudaPassPlan *plan) {
  const FusionNode *node = plan->pass->outputs[0]->node;
  if (node->type != FUSION_NODE_BORDER || node->slots > 1)
    return all_tiles(plan);
  const FusionBox *box = node->border.boxes;
  const int x = plan->tiling.log_width, y = plan->tiling.log_height;
  return fmax((((box->x1 - 1) >> x) - (box->x0 >> x) + 1.0) *
                  (((box->y1 - 1) >> y) - (box->y0 >> y) + 1),
              1);
}

static void try_tile(CudaPassPlan *plan, const FusionDeviceInfo *device, int log_width,
                     int log_height) {
  plan->tiling = (FusionTiling){log_width, log_height};
  plan->tiling.shared_floats = lay_out_shared(plan);
  plan->fits = !plan->warps_a_buffer &&
               plan->tiling.shared_floats <= device->shared_bytes / (int)sizeof(float);
  plan->cycles = plan->fits ? cuda_estimate_cycles(plan, device, busy_tiles(plan)) : INFINITY;
}

static int narrowest_log_patch(const CudaPassPlan *plan) {
  int log = LARGEST_LOG_SIDE;
  for (int o = 0; o < plan->pass->n_outputs; o++)
    log = MIN(log, log_ceiling(plan->patches[o].width));
  return log;
}

static gboolean has_warp(const CudaPassPlan *plan) {
  for (int o = 0; o < plan->pass->n_outputs; o++)
    if (plan->roots[o]->warp_samples > 0)
      return TRUE;
  return FALSE;
}

/* With no buffers, each thread takes one patch. */
static void tile_plainly(CudaPassPlan *plan, const FusionDeviceInfo *device) {
  const int log_threads = log_ceiling(BLOCK_THREADS);
  int least_width = smallest_log_side(plan, 0), least_height = smallest_log_side(plan, 1);
  /* A warp takes one row of patches, or two where that would be 512 pixels or a map may turn it. */
  const int width = plan->size_varies ? FUSION_MAX_SIDE : plan->pass->width;
  int log_columns =
      CLAMP(log_ceiling(width) - least_width, 0, (least_width > 3 || has_warp(plan) ? 4 : 5));
  log_columns =
      MIN(log_columns,
          limit_log_width(plan, LARGEST_LOG_SIDE + narrowest_log_patch(plan)) - least_width);
  try_tile(plan, device, least_width + log_columns, least_height + log_threads - log_columns);
}

static gboolean reads_long_rows(const CudaPassPlan *plan) {
  for (int p = 0; p < plan->n_functions; p++)
    if (plan->functions[p]->scale[0] >= 16)
      return TRUE;
  return FALSE;
}

static void search_tiles(CudaPassPlan *plan, const FusionDeviceInfo *device) {
  int least[2], most[2];
  for (int axis = 0; axis < 2; axis++) {
    least[axis] = smallest_log_side(plan, axis);
    most[axis] =
        CLAMP(log_ceiling(side_of(plan->pass, axis)), least[axis], largest_log_side(plan, axis));
  }
  FusionTiling best = {least[0], least[1]};
  double best_cycles = INFINITY;
  const int log_warp_row = reads_long_rows(plan) ? 0 : 6;
  for (int log_width = most[0]; log_width >= least[0]; log_width--) {
    for (int log_height = least[1]; log_height <= most[1]; log_height++) {
      try_tile(plan, device, log_width, log_height);
      if (!plan->fits)
        break;
      /* Without bands, sizes were tuned with borders counted in. */
      double cycles =
          plan->has_bands ? plan->cycles : cuda_estimate_cycles(plan, device, all_tiles(plan));
      /* Rows shorter than a warp's waste most of each memory transaction. */
      cycles *= (1 + 0.25 * MAX(MIN(most[0], log_warp_row) - log_width, 0));
      if (cycles < best_cycles) {
        best = plan->tiling;
        best_cycles = cycles;
      }
    }
  }
  try_tile(plan, device, best.log_width, best.log_height);
}

void cuda_pass_plan_choose_tile(CudaPassPlan *plan, const FusionDeviceInfo *device,
                                FusionTiling *earlier) {
  if (plan->n_buffers == 0) {
    tile_plainly(plan, device);
    return;
  }
  if (earlier->shared_floats && earlier->log_width >= smallest_log_side(plan, 0) &&
      earlier->log_height >= smallest_log_side(plan, 1) &&
      earlier->log_width <= largest_log_side(plan, 0)) {
    try_tile(plan, device, earlier->log_width, earlier->log_height);
    int floats = plan->tiling.shared_floats;
    if (plan->fits && 2 * floats <= 3 * earlier->shared_floats &&
        2 * floats >= earlier->shared_floats)
      return;
  }
  search_tiles(plan, device);
  *earlier = plan->fits ? plan->tiling : (FusionTiling){0};
}
