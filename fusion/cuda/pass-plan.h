/* A pass plan: how the blocks of a launch compute one pass. It chooses, for each node, between
 * recomputing at every tap and keeping a tile in shared memory. */
#pragma once

#include "fusion/cuda/device-function.h"
#include "fusion/cuda/driver.h"
#include "fusion/cuda/shortcuts.h"
#include "fusion/cuts.h"

typedef struct {
  gboolean unbuffered; /* recomputed, however slow that is */
  int run;             /* a resample's unrolled taps, kept while it zooms; 0 until first planned */
  int band_run;        /* likewise, its blocks */
} FusionNodeChoice;

/* Decisions about a whole graph, by node id, which its pass plans follow. */
typedef struct {
  FusionNodeChoice *nodes;
  const gboolean *is_cut;
} FusionChoices;

typedef struct {
  int log_width, log_height;
  int shared_floats;
} FusionTiling;

typedef struct {
  const FusionPass *pass;
  const FusionNode *stores_cut; /* or NULL, for one of the graph's own passes */
  gboolean small_patches;       /* allows tiles of a single pixel */
  CudaShortcuts shortcuts;
  gboolean source_varies; /* sources of other sizes are to share its code */
  int n_functions, n_buffers, n_levels;
  gboolean has_bands, has_banded_stage;
  gboolean warps_a_buffer; /* and so cannot fit */
  int most_blocks;         /* that its kernel is to leave a multiprocessor the registers for */
  CudaDeviceFunction **functions; /* inputs before their users */
  CudaDeviceFunction *roots[FUSION_MAX_OUTPUTS];
  FusionShape patches[FUSION_MAX_OUTPUTS];

  /* Set by cuda_pass_plan_choose_tile(). */
  gboolean size_varies; /* from source to source, which are to share its code */
  FusionTiling tiling;
  FusionExtent extents[FUSION_MAX_OUTPUTS]; /* of a tile, for each output */
  int bins_offset;                          /* of the histograms, in floats of shared memory */
  gboolean fits;
  double cycles; /* an estimate */
} CudaPassPlan;

void cuda_pass_plan_build(CudaPassPlan *plan, FusionArena *arena, const FusionChoices *choices);

/* Chooses the tile's size and lays out shared memory. `earlier`, if it has shared memory, is kept
 * for as long as it needs about as much: that spares a moving window the search. */
void cuda_pass_plan_choose_tile(CudaPassPlan *plan, const FusionDeviceInfo *device,
                                FusionTiling *earlier);

guint cuda_pass_plan_tiles(const CudaPassPlan *plan, int axis);
guint cuda_pass_plan_blocks_per_slot(const CudaPassPlan *plan, const FusionDeviceInfo *device);
