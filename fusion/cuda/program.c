#include "fusion/cuda/program.h"

#include <string.h>

#include "fusion/cuda/compiler.h"
#include "fusion/cuda/generate.h"
#include "fusion/cuda/results.h"

static gboolean is_aligned(const FusionImage *image, const FusionPicture *picture) {
  gsize bits = 0;
  for (int p = 0; picture->format && p < picture->format->planes; p++)
    bits |=
        (gsize)image->data[p] | image->stride[p] | (picture->slots > 1 ? image->slot_stride[p] : 0);
  return bits % 16 == 0;
}

/* Kernels take strides in 32 bits. */
static gboolean check_reach(const FusionImage *image, const FusionPicture *picture,
                            GError **error) {
  for (int p = 0; picture->format && p < picture->format->planes; p++) {
    if (image->stride[p] > G_MAXUINT32 ||
        (picture->slots > 1 && image->slot_stride[p] > G_MAXUINT32)) {
      g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                  "with its strides the picture is over the limit of 2 GiB a buffer");
      return FALSE;
    }
  }
  return TRUE;
}

gboolean cuda_program_take_source(CudaProgram *program, const FusionGraph *graph,
                                  const FusionImage *source, CUstream stream, CudaImages *images,
                                  GError **error) {
  if (source && source->memory == FUSION_DEVICE)
    images->source = *source;
  else if (source &&
           !fusion_transfer_upload(&program->upload, graph, source, stream, &images->source, error))
    return FALSE;
  return check_reach(&images->source, &graph->source, error) &&
         check_reach(&images->target, &graph->target, error);
}

gboolean cuda_program_suits(const CudaProgram *program, const FusionGraph *graph,
                            const CudaImages *images) {
  return program->source_aligned == is_aligned(&images->source, &graph->source) &&
         program->target_aligned == is_aligned(&images->target, &graph->target) &&
         program->copy_aligned == is_aligned(&images->copy, &graph->copy);
}

/* Whether the totals are all that the caller needs, so that their arrival ends the wait. */
static gboolean can_watch_results(const FusionGraph *graph) {
  FusionReductions reductions = 0;
  for (const FusionPass *pass = graph->passes; pass < graph->passes + graph->n_passes; pass++)
    for (int o = 0; o < pass->n_outputs; o++)
      reductions |= pass->outputs[o]->reducer.reductions;
  return !(reductions & (FUSION_REDUCE_HISTOGRAM | FUSION_REDUCE_CHANGE));
}

static gboolean reserve_for_reducers(CudaProgram *program, const FusionGraph *graph, gsize partials,
                                     CUstream stream, GError **error) {
  gsize bins = fusion_graph_bins(graph) * sizeof(guint32);
  program->measures = partials > 0;
  program->watched_words = can_watch_results(graph) ? fusion_graph_words(graph) : 0;
  return fusion_workspace_reserve(&program->partials, partials * sizeof(guint64), 0xff, stream,
                                  error) &&
         fusion_workspace_reserve(&program->bins, bins, 0, stream, error) &&
         fusion_workspace_reserve_pinned(
             &program->results, fusion_graph_words(graph) * sizeof(guint64) + bins, stream, error);
}

/* Weights of zero meet the padding of a cut's rows, where another layout may have left NaN. */
static gboolean reserve_for_cuts(CudaProgram *program, CUstream stream, GError **error) {
  const gsize size = program->schedule.cuts.size, before = program->cuts_size;
  program->cuts_size = size;
  if (size > program->stored.size)
    return fusion_workspace_reserve(&program->stored, size, 0, stream, error);
  return size == 0 || size == before ||
         fusion_cuda_check(fusion_cu.MemsetD8Async(program->stored.device, 0, size, stream),
                           "clear memory", error);
}

static void generate_kernel(CudaProgram *program, const FusionGraph *graph, int index,
                            const FusionDeviceInfo *device, FusionReducerRoom *taken) {
  const FusionSchedule *schedule = &program->schedule;
  const int first = schedule->first_plans[index];
  FusionLaunch *launch = &cuda_program_kernel(program, index)->launch;
  launch->is_subjob = graph->subjob.share > 0;
  launch->slots_vary = graph->subjob.slots_vary;
  launch->argument_limit =
      launch->is_subjob ? G_MAXINT : fusion_compiler_argument_limit(device->architecture);
  launch->source_aligned = program->source_aligned;
  launch->target_aligned = program->target_aligned;
  launch->copy_aligned = program->copy_aligned;
  fusion_generate(launch, graph, &schedule->plans[first], schedule->first_plans[index + 1] - first,
                  device, taken);
}

gboolean cuda_program_generate(CudaProgram *program, const FusionGraph *graph,
                               const CudaImages *images, const FusionDeviceInfo *device,
                               CUstream stream, GError **error) {
  program->source_aligned = is_aligned(&images->source, &graph->source);
  program->target_aligned = is_aligned(&images->target, &graph->target);
  program->copy_aligned = is_aligned(&images->copy, &graph->copy);
  if (!fusion_schedule_make(&program->schedule, graph, device, error))
    return FALSE;
  if (!program->kernels)
    program->kernels = g_array_new(FALSE, TRUE, sizeof(CudaKernel));
  const int count = cuda_program_n_kernels(program);
  g_array_set_size(program->kernels, MAX(program->kernels->len, (guint)count));
  FusionReducerRoom taken = {0};
  for (int i = 0; i < count; i++)
    generate_kernel(program, graph, i, device, &taken);
  if (!reserve_for_cuts(program, stream, error) ||
      !reserve_for_reducers(program, graph, taken.partials, stream, error))
    return FALSE;
  for (int i = 0; i < count; i++)
    *(GlobalParams *)fusion_launch_at(&cuda_program_kernel(program, i)->launch, 0) =
        (GlobalParams){.partials = program->partials.device,
                       .bins = program->bins.device,
                       .results = program->results.device};
  return TRUE;
}

static void bind_image(ImageParams *params, const FusionImage *image, int top) {
  for (int p = 0; p < FUSION_MAX_CHANNELS; p++)
    params->planes[p] = (PlaneParams){(CUdeviceptr)image->data[p] + top * image->stride[p],
                                      image->stride[p], image->slot_stride[p]};
}

static void bind(const CudaProgram *program, void *params, const FusionBinding *binding,
                 const CudaImages *images) {
  FusionImage cut;
  switch (binding->kind) {
  case FUSION_BIND_SOURCE:
    bind_image(params, &images->source, binding->top);
    break;
  case FUSION_BIND_TARGET:
    bind_image(params, &images->target, 0);
    break;
  case FUSION_BIND_COPY:
    bind_image(params, &images->copy, 0);
    break;
  case FUSION_BIND_CUT:
    cut = fusion_cut_image(&program->schedule.cuts, binding->subject, FUSION_DEVICE,
                           fusion_device_pointer(program->stored.device));
    /* Pixels of 8 bytes lie in the room of the first two planes. */
    if (fusion_schedule_cut_pixel_bytes(&program->schedule, binding->subject) >
        (int)sizeof(float)) {
      cut.stride[0] *= 2;
      cut.slot_stride[0] *= 2;
    }
    bind_image(params, &cut, 0);
    break;
  case FUSION_BIND_SAVED:
    ((ReducerParams *)params)->saved =
        (CUdeviceptr)((const FusionReducer *)binding->subject)->saved;
    break;
  }
}

void cuda_program_bind(CudaProgram *program, const CudaImages *images) {
  for (int k = 0; k < cuda_program_n_kernels(program); k++) {
    CudaKernel *kernel = cuda_program_kernel(program, k);
    for (guint i = 0; i < kernel->launch.bindings->len; i++) {
      const FusionBinding *binding = &g_array_index(kernel->launch.bindings, FusionBinding, i);
      bind(program, fusion_launch_at(&kernel->launch, binding->offset), binding, images);
      kernel->overflow_sent &= binding->offset >= 0;
    }
  }
  if (program->watched_words)
    memset(program->results.host, 0xff, program->watched_words * sizeof(guint64));
}

gboolean cuda_program_results_arrive(const CudaProgram *program, gint64 deadline) {
  const guint64 *words = program->results.host;
  for (gsize i = 0; i < program->watched_words;) {
    if (__atomic_load_n(&words[i], __ATOMIC_ACQUIRE) != G_MAXUINT64)
      i++;
    else if (g_get_monotonic_time() > deadline)
      return FALSE;
  }
  return !program->measures || program->watched_words > 0;
}

void cuda_program_read_results(const CudaProgram *program, const FusionGraph *graph) {
  if (program->measures)
    fusion_results_read(graph, program->results.host);
}

void cuda_program_clear(CudaProgram *program) {
  for (guint i = 0; program->kernels && i < program->kernels->len; i++) {
    CudaKernel *kernel = cuda_program_kernel(program, (int)i);
    fusion_launch_clear(&kernel->launch);
    fusion_workspace_clear(&kernel->overflow);
  }
  g_clear_pointer(&program->kernels, g_array_unref);
  fusion_transfer_clear(&program->upload);
  fusion_workspace_clear(&program->stored);
  fusion_workspace_clear(&program->partials);
  fusion_workspace_clear(&program->bins);
  fusion_workspace_clear(&program->results);
  fusion_schedule_clear(&program->schedule);
}
