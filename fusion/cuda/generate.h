/* The generator: writes the glue that composes a launch's device functions, and its argument. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* Words of partial totals, words of results, and bins. */
typedef struct {
  unsigned partials, results, bins;
} FusionReducerRoom;

/* The launch's reducers get the room after what the graph's earlier launches have `taken`. */
void fusion_generate(FusionLaunch *launch, const FusionGraph *graph, CudaPassPlan *plans,
                     int n_plans, const FusionDeviceInfo *device, FusionReducerRoom *taken);

/* The glue of a subjob's launch, which is a branch of the joint kernel and no kernel of its own. */
typedef struct {
  FusionText glue;
  int n_buffers, most_blocks;
} FusionKind;

/* The kernel's argument is its table, of `table_bytes`; or with 0 the table's address. */
void fusion_generate_joint(FusionText *glue, const FusionKind *const *kinds, guint n_kinds,
                           guint table_bytes);

/* The whole source that the glue stands for. */
char *fusion_generate_source(const FusionText *glue);
