/* The CUDA back end: launches a job's program, or its subjobs' in the joint kernel, and waits as
 * far as the job needs. */
#include "fusion/backend.h"

#include "fusion/cuda/block.h"
#include "fusion/cuda/compiler.h"
#include "fusion/cuda/context-cache.h"
#include "fusion/cuda/joint.h"

enum { WATCH_MICROSECONDS = 100 };

typedef struct {
  FusionBackend backend;
  FusionCudaContext *context;
  FusionDeviceInfo device;

  CudaProgram program;
  FusionKernels loaded;
  CudaJoint joint;

  FusionTransfer download;
  CUstream stream;
  gboolean busy; /* work on `stream` may not have finished, so the caller keeps that alive */
} CudaBackend;

static gboolean load_kernels(CudaBackend *self, FusionReport *report, GError **error) {
  const int count = cuda_program_n_kernels(&self->program);
  self->backend.split_reason = self->program.schedule.split_reason;
  for (int i = 0; i < count; i++) {
    CudaKernel *kernel = cuda_program_kernel(&self->program, i);
    FusionLaunch *launch = &kernel->launch;
    kernel->overflow_sent = FALSE;
    kernel->function = fusion_kernels_get(&self->loaded, &launch->glue, count, &self->device,
                                          self->stream, &report->compiles, error);
    if (!kernel->function ||
        !fusion_workspace_reserve(&kernel->overflow, launch->overflow->len, 0, self->stream, error))
      return FALSE;
    ((GlobalParams *)fusion_launch_at(launch, 0))->overflow = kernel->overflow.device;
  }
  return TRUE;
}

static gboolean launch_kernel(CudaBackend *self, CudaKernel *kernel, GError **error) {
  const FusionLaunch *launch = &kernel->launch;
  if (launch->overflow->len && !kernel->overflow_sent) {
    fusion_context_relax();
    if (!fusion_cuda_check(fusion_cu.MemcpyHtoDAsync(kernel->overflow.device,
                                                     launch->overflow->data, launch->overflow->len,
                                                     self->stream),
                           "upload the kernel's tables", error))
      return FALSE;
  }
  kernel->overflow_sent = TRUE;
  return fusion_launch_kernel(kernel->function, launch->blocks, 1, launch->shared_bytes,
                              launch->argument->data, launch->argument->len, self->stream, error);
}

static gboolean downloads(const FusionJob *job) {
  return job->target && job->target->memory == FUSION_HOST;
}

static gboolean find_target(CudaBackend *self, const FusionJob *job, const FusionPicture *picture,
                            FusionImage *target, GError **error) {
  if (downloads(job) &&
      !fusion_transfer_make_target(&self->download, picture, job->target, self->stream, error))
    return FALSE;
  if (job->target)
    *target = downloads(job) ? self->download.target_image : *job->target;
  return TRUE;
}

static gboolean launch_program(CudaBackend *self, const FusionGraph *graph, gboolean graph_changed,
                               const FusionJob *job, FusionReport *report, GError **error) {
  CudaProgram *program = &self->program;
  CudaImages images = {0};
  if (job->copy)
    images.copy = *job->copy;
  if (downloads(job) || (job->source && job->source->memory == FUSION_HOST))
    fusion_context_relax();
  if (!find_target(self, job, &graph->target, &images.target, error) ||
      !cuda_program_take_source(program, graph, job->source, self->stream, &images, error))
    return FALSE;
  if (graph_changed || !cuda_program_suits(program, graph, &images)) {
    fusion_context_relax();
    if (!cuda_program_generate(program, graph, &images, &self->device, self->stream, error) ||
        !load_kernels(self, report, error))
      return FALSE;
  }
  cuda_program_bind(program, &images);
  for (int i = 0; i < cuda_program_n_kernels(program); i++, report->launches++)
    if (!launch_kernel(self, cuda_program_kernel(program, i), error))
      return FALSE;
  return TRUE;
}

static gboolean enter(CudaBackend *self, const FusionJob *job, GError **error) {
  self->stream = job->stream;
  return fusion_cuda_push_to_queue(self->context, error);
}

/* The caller lets go of the images after a failure, so no copy may be left in flight. */
static gboolean leave(CudaBackend *self, gboolean succeeded, const FusionReport *report) {
  if (!succeeded) {
    fusion_context_relax();
    fusion_cu.StreamSynchronize(self->stream);
  }
  self->busy = succeeded && !report->finished;
  fusion_cuda_pop();
  return succeeded;
}

static gboolean wait_for_job(CudaBackend *self, const FusionJob *job, const FusionPicture *target,
                             FusionReport *report, GError **error) {
  fusion_context_relax();
  report->finished =
      (!downloads(job) ||
       fusion_transfer_download(&self->download, target, job->target, self->stream, error)) &&
      fusion_cuda_check(fusion_cu.StreamSynchronize(self->stream), "run the kernel", error);
  return report->finished;
}

static gboolean must_wait(const CudaBackend *self, const FusionJob *job) {
  return !job->only_enqueues &&
         (job->wait || downloads(job) ||
          (self->program.measures &&
           !cuda_program_results_arrive(&self->program,
                                        g_get_monotonic_time() + WATCH_MICROSECONDS)));
}

/* It also does the waiting, which saves entering the context a second time. */
static gboolean start(FusionBackend *backend, const FusionGraph *graph, gboolean graph_changed,
                      const FusionJob *job, FusionReport *report, GError **error) {
  CudaBackend *self = (CudaBackend *)backend;
  if (!enter(self, job, error))
    return FALSE;
  const gboolean succeeded =
      launch_program(self, graph, graph_changed, job, report, error) &&
      (!must_wait(self, job) || wait_for_job(self, job, &graph->target, report, error));
  return leave(self, succeeded, report);
}

static gboolean finish(FusionBackend *backend, const FusionGraph *graph, const FusionJob *job,
                       FusionReport *report, GError **error) {
  cuda_program_read_results(&((CudaBackend *)backend)->program, graph);
  return TRUE;
}

static const CudaProgram *program_of(const FusionSubjob *subjob) {
  return &((const CudaSubjob *)subjob->state)->program;
}

static gboolean must_wait_for_subjobs(FusionSubjob *const *subjobs, guint count,
                                      const FusionJob *job) {
  if (job->only_enqueues)
    return FALSE;
  const gint64 deadline = g_get_monotonic_time() + WATCH_MICROSECONDS;
  gboolean must = job->wait || downloads(job);
  for (guint i = 0; i < count && !must; i++)
    must = !cuda_program_results_arrive(program_of(subjobs[i]), deadline);
  return must;
}

static gboolean run_subjobs(FusionBackend *backend, FusionSubjob *const *subjobs, guint count,
                            const FusionJob *job, FusionReport *report, GError **error) {
  CudaBackend *self = (CudaBackend *)backend;
  const FusionPicture *picture = fusion_op_output(job->chain);
  FusionImage target = {0};
  if (!enter(self, job, error))
    return FALSE;
  fusion_context_relax();
  const gboolean succeeded =
      find_target(self, job, picture, &target, error) &&
      cuda_joint_launch(&self->joint, subjobs, count, fusion_op_input(job->chain)->slots, &target,
                        &self->device, self->stream, report, error) &&
      (!must_wait_for_subjobs(subjobs, count, job) ||
       wait_for_job(self, job, picture, report, error));
  if (!leave(self, succeeded, report))
    return FALSE;
  backend->split_reason = NULL;
  for (guint i = 0; i < count; i++) {
    const CudaProgram *program = program_of(subjobs[i]);
    if (program->schedule.split_reason)
      backend->split_reason = program->schedule.split_reason;
    if (!job->only_enqueues)
      cuda_program_read_results(program, subjobs[i]->graph);
  }
  return TRUE;
}

/* Makes the context current if it can, and waits for the last job. */
static gboolean enter_to_free(CudaBackend *self) {
  const gboolean pushed = fusion_cuda_push(self->context, NULL);
  if (self->busy)
    fusion_cu.StreamSynchronize(self->stream);
  self->busy = FALSE;
  return pushed;
}

static void free_subjob_state(FusionBackend *backend, void *state) {
  const gboolean pushed = enter_to_free((CudaBackend *)backend);
  cuda_program_clear(&((CudaSubjob *)state)->program);
  if (pushed)
    fusion_cuda_pop();
  g_free(state);
}

static FusionBlock *new_block(FusionBackend *backend, const void *contents, gsize size,
                              GError **error) {
  return fusion_cuda_block_new(((CudaBackend *)backend)->context, contents, size, error);
}

static void free_backend(FusionBackend *backend) {
  CudaBackend *self = (CudaBackend *)backend;
  const gboolean pushed = enter_to_free(self);
  cuda_program_clear(&self->program);
  fusion_kernels_clear(&self->loaded);
  cuda_joint_clear(&self->joint);
  fusion_transfer_clear(&self->download);
  if (pushed)
    fusion_cuda_pop();
  fusion_cuda_context_unref(self->context);
  g_free(self);
}

FusionBackend *fusion_cuda_backend_new(FusionCudaContext *context, GError **error) {
  CUdevice device;
  FusionDeviceInfo info;
  if (!fusion_cuda_push(context, error))
    return NULL;
  gboolean usable =
      fusion_cuda_check(fusion_cu.CtxGetDevice(&device), "find the context's device", error) &&
      fusion_device_describe(device, &info, error) &&
      fusion_compiler_check(info.architecture, error);
  fusion_cuda_pop();
  if (!usable)
    return NULL;
  CudaBackend *self = g_new0(CudaBackend, 1);
  self->backend = (FusionBackend){.compiles = TRUE,
                                  .address_space = fusion_cuda_context_handle(context),
                                  .start = start,
                                  .finish = finish,
                                  .run_subjobs = run_subjobs,
                                  .free_subjob_state = free_subjob_state,
                                  .new_block = new_block,
                                  .free = free_backend};
  self->context = fusion_cuda_context_ref(context);
  self->device = info;
  return &self->backend;
}
