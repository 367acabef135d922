#include "fusion/plan.h"

#include "fusion/history.h"
#include "fusion/op-class.h"

static gboolean wants_measure(const FusionJob *job, guint index) {
  return job->readouts && job->readouts[index].stats;
}

static gboolean serves(const FusionPlan *plan, const FusionJob *job) {
  if (plan->chain != job->chain || plan->writes != (job->target != NULL) ||
      plan->copy_after != (job->copy ? job->copy_after : 0))
    return FALSE;
  for (guint i = 0; i < plan->n_measures; i++)
    if (wants_measure(job, i) != (plan->measures[i].op != NULL))
      return FALSE;
  return TRUE;
}

static void add_writes(FusionPlannedOp *planned, gboolean is_copy) {
  FusionOutput *written[FUSION_MAX_PARTS];
  for (int i = fusion_planner_add_picture(planned, written); i > 0; i--) {
    written[i - 1]->write = TRUE;
    written[i - 1]->is_copy = is_copy;
  }
}

static void add_measures(FusionPlan *plan, const FusionJob *job) {
  FusionPlanner *planner = &plan->planner;
  plan->measures = fusion_arena_new(&planner->builder.arena, FusionMeasureOutputs,
                                    fusion_op_n_measures(job->chain));
  plan->n_measures = 0;
  for (guint i = 0; i < planner->n_ops; i++) {
    if (!planner->ops[i].op->class->is_measure)
      continue;
    if (wants_measure(job, plan->n_measures))
      plan->measures[plan->n_measures] = fusion_measure_attach(&planner->ops[i]);
    plan->n_measures++;
  }
}

void fusion_plan_update(FusionPlan *plan, const FusionJob *job) {
  FusionPlanner *planner = &plan->planner;
  if (serves(plan, job))
    return;
  fusion_op_ref(job->chain);
  g_clear_pointer(&plan->chain, fusion_op_unref);
  plan->chain = job->chain;
  plan->writes = job->target != NULL;
  plan->copy_after = job->copy ? job->copy_after : 0;
  fusion_planner_begin(planner, job->chain);
  if (plan->copy_after) {
    planner->graph.copy = planner->ops[plan->copy_after - 1].op->output;
    add_writes(&planner->ops[plan->copy_after - 1], TRUE);
  }
  if (plan->writes)
    add_writes(&planner->ops[planner->n_ops - 1], FALSE);
  add_measures(plan, job);
  fusion_planner_finish(planner);
  plan->graph_changed = TRUE;
}

static FusionOutput *saving_output(const FusionMeasureOutputs *measure) {
  return measure->luma && measure->luma->reducer.reductions & FUSION_REDUCE_CHANGE ? measure->luma
                                                                                   : NULL;
}

gboolean fusion_plan_open(FusionPlan *plan, const FusionJob *job, FusionBackend *backend,
                          GError **error) {
  for (plan->n_open = 0; plan->n_open < plan->n_measures; plan->n_open++) {
    FusionOutput *output = saving_output(&plan->measures[plan->n_open]);
    if (!output)
      continue;
    FusionHistory *history = job->readouts[plan->n_open].history;
    if (!history)
      return fusion_refuse(error, "measures: motion needs a history to keep the previous frame in");
    if (!(output->reducer.saved = fusion_history_open(history, backend, output->node, error)))
      return FALSE;
  }
  return TRUE;
}

void fusion_plan_close(FusionPlan *plan, const FusionJob *job, gboolean has_run,
                       gboolean has_results) {
  for (guint i = 0; i < plan->n_open; i++) {
    const FusionMeasureOutputs *measure = &plan->measures[i];
    const gboolean has_previous_frame =
        saving_output(measure) && fusion_history_close(job->readouts[i].history, has_run);
    if (has_results && measure->op)
      fusion_measure_read(measure, has_previous_frame, &job->readouts[i]);
  }
  plan->n_open = 0;
  plan->graph_changed = !has_run;
}

void fusion_plan_clear(FusionPlan *plan) {
  g_clear_pointer(&plan->chain, fusion_op_unref);
  fusion_planner_clear(&plan->planner);
}
