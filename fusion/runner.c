#include "fusion/runner.h"

#include "fusion/op-class.h"
#include "fusion/split.h"

struct FusionRunner {
  FusionBackend *backend;
  FusionPlan plan;    /* of the last job that was not split */
  FusionSplit *split; /* NULL until a job needs it */

  /* The report's description, and what it was formatted from. */
  char *formatted;
  FusionText description;
  const char *split_reason;
};

static FusionRunner *new_runner(FusionBackend *backend) {
  if (!backend)
    return NULL;
  FusionRunner *runner = g_new0(FusionRunner, 1);
  runner->backend = backend;
  runner->plan.planner.use_hints = backend->compiles;
  return runner;
}

FusionRunner *fusion_runner_new_cpu(void) {
  return new_runner(fusion_cpu_backend_new());
}

FusionRunner *fusion_runner_new_cuda(FusionCudaContext *context, GError **error) {
  return new_runner(fusion_cuda_backend_new(context, error));
}

void fusion_runner_free(FusionRunner *runner) {
  if (!runner)
    return;
  g_clear_pointer(&runner->split, fusion_split_free);
  runner->backend->free(runner->backend);
  fusion_plan_clear(&runner->plan);
  fusion_text_clear(&runner->description);
  g_free(runner->formatted);
  g_free(runner);
}

/* Moving boxes make a new graph of the same description for every frame, so the text is kept. */
static const char *describe_plan(FusionRunner *runner, gboolean graph_changed) {
  const FusionText *description = runner->plan.planner.graph.description;
  const char *split_reason = runner->backend->split_reason;
  if (!runner->formatted || runner->split_reason != split_reason ||
      (graph_changed && !fusion_text_equal(&runner->description, description))) {
    g_autofree char *graph = fusion_text_format(description);
    GString *text = g_string_new(graph);
    fusion_backend_describe(runner->backend, text);
    g_free(runner->formatted);
    runner->formatted = g_string_free(text, FALSE);
    fusion_text_copy(&runner->description, description);
    runner->split_reason = split_reason;
  }
  return runner->formatted;
}

static gboolean execute(FusionRunner *runner, const FusionJob *job, FusionReport *report,
                        GError **error) {
  FusionBackend *backend = runner->backend;
  const FusionGraph *graph = &runner->plan.planner.graph;
  report->finished = graph->n_passes == 0;
  return report->finished ||
         (backend->start(backend, graph, runner->plan.graph_changed, job, report, error) &&
          (job->only_enqueues || backend->finish(backend, graph, job, report, error)));
}

gboolean fusion_runner_run(FusionRunner *runner, const FusionJob *job, FusionReport *report,
                           GError **error) {
  g_return_val_if_fail(job->chain->sequence[0]->class->is_read, FALSE);
  *report = (FusionReport){0};
  if (job->target && (job->chain != runner->plan.chain || !runner->plan.writes) &&
      !fusion_picture_check_storable(&job->chain->output, error))
    return FALSE;
  if (fusion_job_needs_split(job)) {
    if (!runner->split)
      runner->split = fusion_split_new(runner->backend);
    return fusion_split_run(runner->split, job, report, error);
  }
  fusion_plan_update(&runner->plan, job);
  const gboolean graph_changed = runner->plan.graph_changed;
  const gboolean done = fusion_plan_open(&runner->plan, job, runner->backend, error) &&
                        execute(runner, job, report, error);
  fusion_plan_close(&runner->plan, job, done, done && !job->only_enqueues);
  if (done)
    report->description = describe_plan(runner, graph_changed);
  return done;
}
