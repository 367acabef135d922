#include "engine.h"

#include "errors.h"
#include "gpu.h"

struct FusedEngine {
  GWeakRef element;
  FusedCounts counts; /* atomic, so that reading them never waits for a compile */
  GMutex lock;        /* for the rest */
  FusionRunner *cpu;
  FusedGpu *gpu;
  const FusedDevice *gpu_device; /* which `gpu` holds */
  FusedRoute *announced_route;
  char *announced_description;
  guint announced_launches;
};

FusedEngine *fused_engine_new(GstElement *element) {
  FusedEngine *engine = g_atomic_rc_box_new0(FusedEngine);
  g_weak_ref_init(&engine->element, element);
  g_mutex_init(&engine->lock);
  return engine;
}

FusedEngine *fused_engine_ref(FusedEngine *engine) {
  return g_atomic_rc_box_acquire(engine);
}

static void clear(gpointer data) {
  FusedEngine *engine = data;
  g_clear_pointer(&engine->gpu, fused_gpu_free);
  g_clear_pointer(&engine->cpu, fusion_runner_free);
  g_clear_pointer(&engine->announced_route, fused_route_unref);
  g_free(engine->announced_description);
  g_mutex_clear(&engine->lock);
  g_weak_ref_clear(&engine->element);
}

void fused_engine_unref(FusedEngine *engine) {
  g_atomic_rc_box_release_full(engine, clear);
}

FusedCounts fused_engine_counts(FusedEngine *engine) {
  return (FusedCounts){__atomic_load_n(&engine->counts.launches, __ATOMIC_RELAXED),
                       __atomic_load_n(&engine->counts.compiles, __ATOMIC_RELAXED)};
}

void fused_engine_post_error(FusedEngine *engine, const GError *error) {
  g_autoptr(GstElement) element = g_weak_ref_get(&engine->element);
  if (element)
    fused_post_error(element, GST_MESSAGE_ERROR, error);
  else
    GST_ERROR("%s", error->message);
}

static GstMemory *device_memory(const FusedFrame *frame, const FusionImage *image) {
  return image && image->memory == FUSION_DEVICE ? fused_frame_memory(frame) : NULL;
}

static gboolean run_job(FusedEngine *engine, const FusedWork *work, const FusedFrame *target,
                        FusionJob *job, FusionReport *report, GError **error) {
  FusedDevice *device = fused_route_gpu(work->route);
  if (!device) {
    if (!engine->cpu)
      engine->cpu = fusion_runner_new_cpu();
    return fusion_runner_run(engine->cpu, job, report, error);
  }
  if (engine->gpu && engine->gpu_device != device)
    g_clear_pointer(&engine->gpu, fused_gpu_free);
  if (!engine->gpu && !(engine->gpu = fused_gpu_new(device, error)))
    return FALSE;
  engine->gpu_device = device;
  return fused_gpu_run(engine->gpu, job, work->source.buffer,
                       device_memory(&work->source, job->source),
                       device_memory(target, job->target), report, error);
}

static const char *backend_name(const FusedRoute *route) {
  return fused_route_gpu(route) ? "cuda" : "cpu";
}

/* Returns the body of a `fused-plan` message, or NULL if it would repeat the last. */
static GstStructure *describe_new_plan(FusedEngine *engine, FusedRoute *route,
                                       const FusionReport *report) {
  FusedRoute *last = engine->announced_route;
  if (last && engine->announced_launches == report->launches &&
      !g_strcmp0(engine->announced_description, report->description) &&
      (last == route || (g_str_equal(last->elements, route->elements) &&
                         g_str_equal(backend_name(last), backend_name(route)))))
    return NULL;
  engine->announced_route = fused_route_ref(route);
  g_clear_pointer(&last, fused_route_unref);
  g_free(engine->announced_description);
  engine->announced_description = g_strdup(report->description);
  engine->announced_launches = report->launches;
  return gst_structure_new("fused-plan", "elements", G_TYPE_STRING, route->elements, "backend",
                           G_TYPE_STRING, backend_name(route), "launches", G_TYPE_UINT,
                           report->launches, "description", G_TYPE_STRING, report->description,
                           NULL);
}

/* `job` is NULL if there is nothing to do. `plan` is NULL if no announcement is wanted. */
static gboolean run_locked(FusedEngine *engine, const FusedWork *work, const FusedFrame *target,
                           FusionJob *job, GstStructure **plan, GError **error) {
  FusionReport report = {.description = "pass through"};
  g_mutex_lock(&engine->lock);
  const gboolean ok = !job || run_job(engine, work, target, job, &report, error);
  __atomic_fetch_add(&engine->counts.launches, report.launches, __ATOMIC_RELAXED);
  __atomic_fetch_add(&engine->counts.compiles, report.compiles, __ATOMIC_RELAXED);
  if (ok && plan)
    *plan = describe_new_plan(engine, work->route, &report);
  g_mutex_unlock(&engine->lock);
  return ok;
}

static gboolean upload(const FusedFrame *target, GError **error) {
  GstMemory *memory = fused_frame_memory(target);
  if (!memory || fused_memory_finish(memory))
    return TRUE;
  g_set_error(error, FUSION_ERROR, FUSION_ERROR_DEVICE, "Cannot upload the output to CUDA memory");
  return FALSE;
}

static gboolean map_and_run(FusedEngine *engine, const FusedWork *work, const FusedFrame *target,
                            FusionJob job, GstStructure **plan, GError **error) {
  const FusedDevice *device = fused_route_gpu(work->route);
  FusedMapping from, to;
  if (!fused_frame_map(&work->source, device, GST_MAP_READ, &from, error))
    return FALSE;
  job.source = &from.image;
  job.target = target ? &to.image : NULL;
  const gboolean ok = (!target || fused_frame_map(target, device, GST_MAP_WRITE, &to, error)) &&
                      run_locked(engine, work, target, &job, plan, error);
  if (target)
    fused_frame_unmap(target, &to);
  fused_frame_unmap(&work->source, &from);
  if (ok && target && target->cuda_caps && to.image.memory == FUSION_HOST)
    return upload(target, error);
  return ok;
}

static void post_plan(FusedEngine *engine, GstStructure *plan) {
  g_autoptr(GstElement) element = g_weak_ref_get(&engine->element);
  GST_INFO_OBJECT(element, "%" GST_PTR_FORMAT, plan);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), plan));
}

gboolean fused_engine_run(FusedEngine *engine, const FusedWork *work, const FusedFrame *target,
                          FusedRunFlags flags, GError **error) {
  FusionReadout readouts[FUSED_MAX_READINGS];
  gboolean has_readings = FALSE;
  for (guint i = 0; i < work->n_readings; i++)
    has_readings |= fused_reading_claim(work->readings[i], &readouts[i]);
  const FusionJob job = {.chain = work->op,
                         .readouts = has_readings ? readouts : NULL,
                         .n_threads = work->route->wishes.n_threads,
                         .wait = (flags & FUSED_RUN_WAIT) != 0};
  GstStructure *plan = NULL;
  GstStructure **wanted_plan = flags & FUSED_RUN_ANNOUNCE ? &plan : NULL;
  const gboolean ok = target || has_readings
                          ? map_and_run(engine, work, target, job, wanted_plan, error)
                          : run_locked(engine, work, NULL, NULL, wanted_plan, error);
  if (plan)
    post_plan(engine, plan);
  for (guint i = 0; i < work->n_readings; i++)
    if (readouts[i].stats)
      fused_reading_finish(work->readings[i], ok);
  return ok;
}
