/* A schedule: the launches that compute a graph, and the pass plans of each. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* What is kept of a pass plan for later graphs of the same shape. */
typedef struct {
  FusionTiling tiling;
  gboolean small_patches;
  CudaShortcuts bands;
  gboolean starts_launch;
} FusionPassChoice;

/* All zero is an empty schedule. */
typedef struct {
  FusionArena arena;
  CudaPassPlan *plans; /* one for each of the cuts' passes */
  int n_launches;
  int *first_plans;         /* of each launch, and then the end of the last */
  const char *split_reason; /* why there is more than one launch, or NULL */

  /* Kept for later graphs of the same shape, which then need no search and no new kernel. */
  FusionCuts cuts;
  FusionNodeChoice *node_choices; /* by id */
  FusionPassChoice *pass_choices;
  int n_pass_choices;
} FusionSchedule;

gboolean fusion_schedule_make(FusionSchedule *schedule, const FusionGraph *graph,
                              const FusionDeviceInfo *device, GError **error);
/* Makes `schedule` follow the choices that `model` has made for a graph of the shape of `graph`. */
void fusion_schedule_copy_choices(FusionSchedule *schedule, const FusionSchedule *model,
                                  const FusionGraph *graph);
/* Of one plane of a cut. */
int fusion_schedule_cut_pixel_bytes(const FusionSchedule *schedule, const FusionNode *node);
void fusion_schedule_clear(FusionSchedule *schedule);
