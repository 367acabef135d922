#include "chain/job.h"

/* Returns whether it has claimed any. */
static gboolean claim(const FusedChain *chain, FusionReadout *readouts) {
  gboolean has_any = FALSE;
  for (guint i = 0; i < chain->n_measurements; i++)
    has_any |= fused_measurement_claim(chain->measurements[i], &readouts[i]);
  return has_any;
}

static gboolean init_input(FusedJobChain *input, const FusedChain *chain) {
  input->chain = chain;
  fused_mapping_init(&input->mapping);
  input->readouts = g_new(FusionReadout, chain->n_measurements);
  if (!claim(chain, input->readouts))
    g_clear_pointer(&input->readouts, g_free);
  return input->readouts != NULL;
}

/* A kernel can write a copy only into its own GPU's memory. */
static gboolean claim_copy(FusedStack *stack, const FusedDevice *gpu) {
  if (!stack->copy.buffer || !g_mutex_trylock(&stack->copy_lock))
    return FALSE;
  if (!stack->is_copied &&
      (!gpu || fused_device_holds(gpu, fused_buffer_layout_memory(&stack->copy))))
    return TRUE;
  g_mutex_unlock(&stack->copy_lock);
  return FALSE;
}

static gboolean init_stack(FusedJob *job, FusedStack *stack, const FusedDevice *gpu) {
  gboolean has_work = FALSE;
  job->n_inputs = job->core.n_inputs = job->memories.n_sources = stack->inputs->len;
  job->inputs = g_new(FusedJobChain, job->n_inputs);
  job->core.inputs = g_new(FusionInput, job->n_inputs);
  job->memories.sources = g_new(GstMemory *, job->n_inputs);
  for (guint i = 0; i < job->n_inputs; i++)
    has_work |= init_input(&job->inputs[i], &fused_stack_input(stack, i)->chain);
  job->copy = claim_copy(stack, gpu) ? &stack->copy : NULL;
  return has_work || job->copy;
}

gboolean fused_job_init(FusedJob *job, const FusedChain *chain, const FusedBufferLayout *target,
                        const FusedDevice *gpu) {
  job->own.chain = chain;
  job->own.readouts = claim(chain, job->own_readouts) ? job->own_readouts : NULL;
  fused_mapping_init(&job->own.mapping);
  fused_mapping_init(&job->target_mapping);
  fused_mapping_init(&job->copy_mapping);
  job->core = (FusionJob){.chain = chain->op,
                          .readouts = job->own.readouts,
                          .n_threads = chain->info->options.n_threads};
  job->memories = (FusedDeviceMemories){.sources = &job->own_memory, .n_sources = 1};
  job->n_inputs = 0;
  job->target = target;
  job->copy = NULL;
  return (chain->stack && init_stack(job, chain->stack, gpu)) || target || job->own.readouts;
}

/* Sets `*image`, and `*memory` if that image is on the GPU. */
static gboolean map(const FusedBufferLayout *layout, const FusedDevice *gpu, GstMapFlags flags,
                    FusedMapping *mapping, const FusionImage **image, GstMemory **memory,
                    GError **error) {
  if (!fused_buffer_layout_map(layout, gpu, flags, mapping, error))
    return FALSE;
  *image = &mapping->image;
  *memory = mapping->image.memory == FUSION_DEVICE ? fused_buffer_layout_memory(layout) : NULL;
  return TRUE;
}

static gboolean map_stack(FusedJob *job, const FusedDevice *gpu, GError **error) {
  FusionInput *inputs = (FusionInput *)job->core.inputs;
  for (guint i = 0; i < job->n_inputs; i++) {
    const FusedStackInput *input = fused_stack_input(job->own.chain->stack, i);
    inputs[i] = (FusionInput){.id = input->id,
                              .chain = input->chain.op,
                              .readouts = job->inputs[i].readouts,
                              .slots = input->slots};
    if (!map(&input->chain.source, gpu, GST_MAP_READ, &job->inputs[i].mapping, &inputs[i].source,
             &job->memories.sources[i], error))
      return FALSE;
  }
  return !job->copy || map(job->copy, gpu, GST_MAP_WRITE, &job->copy_mapping,
                           &inputs[job->n_inputs - 1].copy, &job->memories.copy, error);
}

gboolean fused_job_map(FusedJob *job, const FusedDevice *gpu, GError **error) {
  const FusedChain *chain = job->own.chain;
  return (chain->stack ? map_stack(job, gpu, error)
                       : map(&chain->source, gpu, GST_MAP_READ, &job->own.mapping,
                             &job->core.source, &job->own_memory, error)) &&
         (!job->target || map(job->target, gpu, GST_MAP_WRITE, &job->target_mapping,
                              &job->core.target, &job->memories.target, error));
}

static gboolean upload(const FusedBufferLayout *target, GError **error) {
  GstMemory *memory = fused_buffer_layout_memory(target);
  if (!memory || fused_memory_finish(memory))
    return TRUE;
  g_set_error(error, FUSION_ERROR, FUSION_ERROR_DEVICE, "Cannot upload the output to CUDA memory");
  return FALSE;
}

gboolean fused_job_unmap(FusedJob *job, gboolean has_run, GError **error) {
  const FusedBufferLayout *target = job->target;
  if (has_run && target)
    fused_buffer_layout_fill_spare_row(target, &job->target_mapping);
  fused_buffer_layout_unmap(target, &job->target_mapping);
  fused_buffer_layout_unmap(job->copy, &job->copy_mapping);
  fused_buffer_layout_unmap(&job->own.chain->source, &job->own.mapping);
  for (guint i = 0; i < job->n_inputs; i++)
    fused_buffer_layout_unmap(&job->inputs[i].chain->source, &job->inputs[i].mapping);
  if (has_run && target && target->cuda_caps && job->target_mapping.image.memory == FUSION_HOST)
    return upload(target, error);
  return has_run;
}

typedef void (*MeasurementFunction)(FusedPendingMeasurement *measurement, gboolean has_run);

static void for_each_claimed(const FusedJob *job, MeasurementFunction function, gboolean has_run) {
  for (guint c = 0; c <= job->n_inputs; c++) {
    const FusedJobChain *each = c < job->n_inputs ? &job->inputs[c] : &job->own;
    for (guint i = 0; each->readouts && i < each->chain->n_measurements; i++)
      if (each->readouts[i].stats)
        function(each->chain->measurements[i], has_run);
  }
}

/* A handler of the messages may wait for a thread that waits for another of these measurements, so
 * all are finished first. */
void fused_job_finish(FusedJob *job, gboolean has_run) {
  FusedStack *stack = job->own.chain->stack;
  if (job->copy) {
    stack->is_copied = has_run;
    g_mutex_unlock(&stack->copy_lock);
  }
  for_each_claimed(job, fused_measurement_finish, has_run);
  for_each_claimed(job, fused_measurement_post, has_run);
  if (!stack)
    return;
  for (guint i = 0; i < job->n_inputs; i++)
    g_free(job->inputs[i].readouts);
  g_free(job->inputs);
  g_free((gpointer)job->core.inputs);
  g_free(job->memories.sources);
}
