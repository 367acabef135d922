#include "fusion/cuda/schedule.h"

#include <math.h>

#include "fusion/cuda/code-size.h"
#include "fusion/cuda/results.h"

enum {
  CYCLES_A_MICROSECOND = 1750,
  LAUNCH_CYCLES = 7000,
  BYTES_A_CYCLE = 12, /* of device memory, for each multiprocessor */
};

/* Measured times over the estimates, which leave out barriers and most waits for memory. */
#define REAL_CYCLES 1.3
#define REAL_CYCLES_A_LEVEL 0.15
/* Near a tie, one launch wins: a second also costs the host, which estimates leave out. */
#define CUT_DOUBT 1.12
/* Bands must promise this much, since they are less precise. */
#define BANDS_WORTHWHILE 0.97
#define BANDS_WAITING 1.12
#define BANDS_MEASURING 1.5

typedef struct {
  const FusionGraph *graph;
  const FusionDeviceInfo *device;
  FusionArena *arena;
  FusionChoices choices;
  CudaShortcuts shortcuts;
} Planning;

static gboolean writes_a_picture(const FusionScheduledPass *pass) {
  for (int o = 0; o < pass->pass->n_outputs; o++)
    if (pass->pass->outputs[o]->write)
      return !pass->stores;
  return FALSE;
}

static CudaPassPlan plan_pass(const Planning *planning, const FusionScheduledPass *pass,
                              FusionPassChoice *choice) {
  CudaPassPlan plan = {.pass = pass->pass,
                       .stores_cut = pass->stores,
                       .small_patches = choice->small_patches,
                       .shortcuts = planning->shortcuts & (choice->bands | ~CUDA_BANDS),
                       .source_varies = planning->graph->subjob.share > 0,
                       .size_varies = planning->graph->subjob.share > 0 && !writes_a_picture(pass)};
  cuda_pass_plan_build(&plan, planning->arena, &planning->choices);
  cuda_pass_plan_choose_tile(&plan, planning->device, &choice->tiling);
  return plan;
}

static gboolean has_stencil(const CudaPassPlan *plan) {
  for (int p = 0; p < plan->n_functions; p++)
    if (plan->functions[p]->class == &cuda_stencil_class)
      return TRUE;
  return FALSE;
}

/* Takes small patches if only they fit. Stencils need their own patches. */
static CudaPassPlan plan_unbanded(const Planning *planning, const FusionScheduledPass *pass,
                                  FusionPassChoice *choice) {
  const CudaPassPlan usual = plan_pass(planning, pass, choice);
  if (usual.fits || has_stencil(&usual))
    return usual;
  choice->small_patches = TRUE;
  const CudaPassPlan small = plan_pass(planning, pass, choice);
  choice->small_patches = small.fits;
  return small.fits ? small : usual;
}

/* A block waits for its raw tile, so others must be there to work; one that measures waits anew for
 * each of its tiles. */
static double cycles_with_waits(const CudaPassPlan *plan, const FusionDeviceInfo *device) {
  const gboolean is_crowded =
      !plan->has_banded_stage &&
      3 * sizeof(float) * plan->tiling.shared_floats > (gsize)device->shared_bytes;
  const gboolean measures = fusion_pass_words(plan->pass) > 0;
  if (!plan->has_bands)
    return plan->cycles;
  return plan->cycles *
         (measures     ? BANDS_MEASURING
          : is_crowded ? BANDS_WAITING
                       : 1) /
         BANDS_WORTHWHILE;
}

/* Takes the matrix units as far as they are quicker. */
static CudaPassPlan plan_to_fit(const Planning *planning, const FusionScheduledPass *pass,
                                FusionPassChoice *choice) {
  const char *forced = g_getenv("GST_FUSED_BANDS");
  if (g_strcmp0(forced, "none") == 0)
    return plan_unbanded(planning, pass, choice);
  const gboolean takes_all = g_strcmp0(forced, "all") == 0;
  FusionPassChoice banding = {.bands = CUDA_BANDS};
  CudaPassPlan banded = plan_pass(planning, pass, &banding);
  if (banded.has_banded_stage && !(takes_all && banded.fits)) {
    FusionPassChoice fewer = {.bands = CUDA_BANDS & ~CUDA_BANDED_STAGES};
    const CudaPassPlan unstaged = plan_pass(planning, pass, &fewer);
    if (cycles_with_waits(&unstaged, planning->device) <=
        cycles_with_waits(&banded, planning->device)) {
      banded = unstaged;
      banding = fewer;
    }
  }
  if (banded.fits && !banded.has_bands) {
    choice->tiling = banding.tiling;
    return banded;
  }
  const CudaPassPlan plain = plan_unbanded(planning, pass, choice);
  if (!banded.fits || (cycles_with_waits(&banded, planning->device) >= plain.cycles && !takes_all))
    return plain;
  *choice = banding;
  return banded;
}

static FusionPrice price_pass(void *data, const FusionScheduledPass *pass, const gboolean *is_cut) {
  Planning *planning = data;
  fusion_arena_reset(planning->arena);
  if (!planning->choices.nodes)
    planning->choices.nodes = g_new0(FusionNodeChoice, planning->graph->n_nodes);
  planning->choices.is_cut = is_cut;
  const CudaPassPlan plan = plan_to_fit(planning, pass, &(FusionPassChoice){0});
  if (!plan.fits)
    return (FusionPrice){.obstacle = FUSION_TILE_TOO_LARGE};
  double cycles = plan.cycles * (REAL_CYCLES + REAL_CYCLES_A_LEVEL * MAX(plan.n_levels - 1, 0));
  if (pass->stores)
    cycles = CUT_DOUBT * cycles + LAUNCH_CYCLES +
             (cuda_narrows_cut(plan.shortcuts, pass->stores) ? 1 : 2) *
                 (double)fusion_cut_size(pass->stores) /
                 (BYTES_A_CYCLE * planning->device->multiprocessors);
  /* No hard limit, which would cut in vain around code that no cut makes smaller. */
  const double excess = fmax(pow(cuda_code_size(&plan) / CUDA_QUICK_CODE, 3) - 1, 0);
  return (FusionPrice){.microseconds = cycles / CYCLES_A_MICROSECOND,
                       .surcharge = excess * (plan.cycles + LAUNCH_CYCLES) / CYCLES_A_MICROSECOND};
}

/* Returns whether the cuts have changed. */
static gboolean update_cuts(FusionSchedule *schedule, const Planning *planning) {
  Planning pricing = *planning;
  const gboolean has_changed =
      fusion_cuts_update(&schedule->cuts, planning->graph, price_pass, &pricing);
  g_free(pricing.choices.nodes);
  return has_changed;
}

/* Makes the pass plans that follow from the choices. Returns whether all fit. */
static gboolean follow_choices(FusionSchedule *schedule, Planning planning) {
  const FusionCuts *cuts = &schedule->cuts;
  gboolean all_fit = TRUE;
  planning.choices = (FusionChoices){.nodes = schedule->node_choices, .is_cut = cuts->is_cut};
  fusion_arena_reset(&schedule->arena);
  schedule->plans = fusion_arena_new(&schedule->arena, CudaPassPlan, cuts->n_passes);
  schedule->first_plans = fusion_arena_new(&schedule->arena, int, cuts->n_passes + 1);
  schedule->n_launches = 0;
  for (int p = 0; p < cuts->n_passes; p++) {
    schedule->plans[p] = plan_pass(&planning, &cuts->passes[p], &schedule->pass_choices[p]);
    all_fit = all_fit && schedule->plans[p].fits;
    if (schedule->pass_choices[p].starts_launch)
      schedule->first_plans[schedule->n_launches++] = p;
  }
  schedule->first_plans[schedule->n_launches] = cuts->n_passes;
  schedule->split_reason =
      cuts->reason || schedule->n_launches == 1 ? cuts->reason : FUSION_SPLIT_FOR_CODE;
  return all_fit;
}

/* Gives up the buffer nearest the source. */
static gboolean drop_a_buffer(const CudaPassPlan *plan, FusionNodeChoice *choices) {
  for (int p = 0; p < plan->n_functions; p++) {
    gboolean *unbuffered = &choices[plan->functions[p]->node->id].unbuffered;
    if (plan->functions[p]->class->has_buffer && !*unbuffered)
      return *unbuffered = TRUE;
  }
  return FALSE;
}

/* Makes each pass fit. Those of a round share a launch, as far as it compiles quickly. */
static void choose(FusionSchedule *schedule, Planning planning) {
  const FusionCuts *cuts = &schedule->cuts;
  double code = 0;
  int measuring = 0;
  g_free(schedule->node_choices);
  g_free(schedule->pass_choices);
  schedule->node_choices = g_new0(FusionNodeChoice, planning.graph->n_nodes);
  schedule->pass_choices = g_new0(FusionPassChoice, cuts->n_passes);
  schedule->n_pass_choices = cuts->n_passes;
  planning.choices = (FusionChoices){.nodes = schedule->node_choices, .is_cut = cuts->is_cut};
  for (int p = 0; p < cuts->n_passes; p++) {
    FusionPassChoice *choice = &schedule->pass_choices[p];
    fusion_arena_reset(&schedule->arena);
    CudaPassPlan plan = plan_to_fit(&planning, &cuts->passes[p], choice);
    while (!plan.fits && drop_a_buffer(&plan, schedule->node_choices))
      plan = plan_pass(&planning, &cuts->passes[p], choice);
    const gboolean measures = fusion_pass_words(plan.pass) > 0;
    choice->starts_launch = p == 0 || cuts->passes[p].round != cuts->passes[p - 1].round ||
                            code + cuda_code_size(&plan) > CUDA_MOST_CODE ||
                            measuring + measures > CUDA_MOST_MEASURING;
    measuring = measures + (choice->starts_launch ? 0 : measuring);
    code = cuda_code_size(&plan) + (choice->starts_launch ? 0 : code);
  }
}

gboolean fusion_schedule_make(FusionSchedule *schedule, const FusionGraph *graph,
                              const FusionDeviceInfo *device, GError **error) {
  const Planning planning = {.graph = graph,
                             .device = device,
                             .arena = &schedule->arena,
                             .shortcuts = cuda_shortcuts_allowed(graph, device)};
  if (!update_cuts(schedule, &planning)) {
    if (follow_choices(schedule, planning))
      return TRUE;
    fusion_cuts_doubt(&schedule->cuts);
    update_cuts(schedule, &planning);
  }
  choose(schedule, planning);
  if (follow_choices(schedule, planning))
    return TRUE;
  g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
              "the chain's measures need more than the GPU's limit of %d bytes of shared memory",
              device->shared_bytes);
  return FALSE;
}

int fusion_schedule_cut_pixel_bytes(const FusionSchedule *schedule, const FusionNode *node) {
  const FusionPacking packing = cuda_cut_packing(schedule->plans[0].shortcuts, node);
  return packing.components[0].pixel_stride * fusion_sample_size(packing.sample);
}

void fusion_schedule_copy_choices(FusionSchedule *schedule, const FusionSchedule *model,
                                  const FusionGraph *graph) {
  fusion_cuts_copy(&schedule->cuts, &model->cuts, graph);
  g_free(schedule->node_choices);
  g_free(schedule->pass_choices);
  schedule->n_pass_choices = model->n_pass_choices;
  schedule->node_choices =
      g_memdup2(model->node_choices, graph->n_nodes * sizeof(FusionNodeChoice));
  schedule->pass_choices =
      g_memdup2(model->pass_choices, model->n_pass_choices * sizeof(FusionPassChoice));
  for (int p = 0; p < schedule->n_pass_choices; p++)
    schedule->pass_choices[p].tiling = (FusionTiling){0};
}

void fusion_schedule_clear(FusionSchedule *schedule) {
  fusion_arena_clear(&schedule->arena);
  fusion_cuts_clear(&schedule->cuts);
  g_free(schedule->node_choices);
  g_free(schedule->pass_choices);
}
