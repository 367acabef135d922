#include "fusion/cuda/estimate.h"

#include <math.h>

enum {
  ISSUE_WIDTH = 4,      /* warp instructions a cycle on one multiprocessor */
  MEMORY_CYCLES = 700,  /* for a round of loads from device memory */
  DEPENDENT_CYCLES = 3, /* for each instruction of a warp that has nothing to overlap with */
  PATCH_INSTRUCTIONS = 25,
  WEIGHT_INSTRUCTIONS = 8,
  COPY_INSTRUCTIONS = 110,
  COPIED_BYTES_A_CYCLE = 14,
  BAND_INSTRUCTIONS = 130,
  JOIN_INSTRUCTIONS = 250, /* of a long filter, beside its taps */
  LEVEL_INSTRUCTIONS = 70, /* that each warp spends on a buffer's rectangle and barriers */
};

int cuda_resident_blocks(const CudaPassPlan *plan, const FusionDeviceInfo *device) {
  gint64 bytes = (gint64)plan->tiling.shared_floats * (gint64)sizeof(float) + 1024;
  return (int)CLAMP(device->shared_bytes / bytes, 1, plan->most_blocks);
}

typedef struct {
  double issued;  /* warp instructions of one block */
  double latency; /* cycles of one block that runs alone */
} Effort;

/* As for_each_cell() shares them among the threads. */
static double rounds_by_column(FusionShape cells) {
  const int rows_at_once = MAX(BLOCK_THREADS / cells.width, 1);
  return ceil((double)cells.width / BLOCK_THREADS) * ceil((double)cells.height / rows_at_once);
}

static double even_rounds(FusionShape cells) {
  return ceil((double)cells.width * cells.height / BLOCK_THREADS);
}

static void add_loop(Effort *effort, FusionShape cells, double (*rounds_of)(FusionShape),
                     FusionShape patch, double cost, gboolean loads) {
  const double rounds = rounds_of(cells);
  double instructions = PATCH_INSTRUCTIONS + cost * patch.width * patch.height;
  effort->issued += (cells.width / 32.0 * cells.height + rounds / 2) * instructions;
  effort->latency += rounds * (DEPENDENT_CYCLES * instructions + (loads ? MEMORY_CYCLES : 0));
}

/* A cell's taps are shared among the threads that the other cells leave. */
static void add_long_filter(Effort *effort, const CudaDeviceFunction *fn) {
  const int axis = fn->node->resample.long_axis == FUSION_LONG_Y;
  const int cells = MAX(fn->cells.width - axis, 1) * fn->cells.height,
            sharers = BLOCK_THREADS / cells;
  const double rounds = ceil(fn->taps[axis] / 4.0 / sharers);
  const double each = 4 * fn->fill_cost / fn->taps[axis] * fn->fill.width * fn->fill.height;
  effort->issued += BLOCK_WARPS * (JOIN_INSTRUCTIONS + rounds * each);
  effort->latency += rounds * (DEPENDENT_CYCLES * each + MEMORY_CYCLES) +
                     DEPENDENT_CYCLES * (JOIN_INSTRUCTIONS + 4.0 * sharers);
}

/* Copying the raw tile and weighing, by one of `teams` that work side by side. */
static void add_bands(Effort *effort, const CudaDeviceFunction *fn, int teams) {
  const double warps = (double)BLOCK_WARPS / teams;
  const double pieces = (double)fn->cells.width * fn->cells.height;
  const gboolean is_copied = fn->inputs[0]->class == &cuda_read_class;
  const int each = fn->inputs[0]->packing.sample == FUSION_U10_PACKED ? 24 : 8;
  const double copying = is_copied * COPY_INSTRUCTIONS + each * pieces / 32 / warps;
  const double weighing = BAND_INSTRUCTIONS + 25.0 * fn->taps[0];
  const double bands = ceil(fusion_extent_size(&fn->wanted, 0) / 32.0) +
                       ceil(fusion_extent_size(&fn->wanted, 1) / 32.0);
  effort->issued += warps * copying + bands * weighing;
  effort->latency +=
      (DEPENDENT_CYCLES * (copying + ceil(bands / warps) * weighing) + is_copied * MEMORY_CYCLES) /
      teams;
  effort->latency += 16 * pieces / COPIED_BYTES_A_CYCLE;
}

double cuda_estimate_cycles(const CudaPassPlan *plan, const FusionDeviceInfo *device,
                            double tiles) {
  double overhead = LEVEL_INSTRUCTIONS * (1 + plan->n_buffers);
  Effort effort = {overhead * BLOCK_WARPS, overhead * DEPENDENT_CYCLES};
  for (int p = 0; p < plan->n_functions; p++) {
    const CudaDeviceFunction *fn = plan->functions[p];
    if (fn->class == &cuda_long_filter_class)
      add_long_filter(&effort, fn);
    else if (fn->class->has_buffer && !fn->class->only_weighs)
      add_loop(&effort, fn->cells, fn->class == &cuda_stage_class ? even_rounds : rounds_by_column,
               fn->fill, fn->fill_cost, fn->level == 1);
    if (fn->class == &cuda_banded_class)
      add_bands(&effort, fn, MIN(plan->n_buffers, 2));
    if (fn->class == &cuda_separable_class)
      add_loop(
          &effort,
          (FusionShape){fusion_extent_size(&fn->wanted, 0) + fusion_extent_size(&fn->wanted, 1), 1},
          even_rounds, (FusionShape){1, 1}, WEIGHT_INSTRUCTIONS * (5.0 + fn->taps[0]), FALSE);
  }
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    FusionExtent extent = plan->extents[o];
    FusionShape patch = plan->patches[o];
    add_loop(&effort, (FusionShape){extent.high[0] / patch.width, extent.high[1] / patch.height},
             even_rounds, patch, plan->roots[o]->cost + 2 * plan->roots[o]->node->channels,
             plan->roots[o]->level == 0);
  }
  double each = ceil(tiles / device->multiprocessors);
  return hypot(each * effort.issued / ISSUE_WIDTH,
               ceil(each / cuda_resident_blocks(plan, device)) * effort.latency);
}
