#include "gpu.h"

#include "keeper.h"

struct FusedGpu {
  FusedDevice *device;
  FusionRunner *runner;
  void *own_stream;         /* for frames that come with none */
  FusedStream *busy_stream; /* of the last job, if that did not finish */
  FusionFence *fence;
  FusedKeeper *keeper;
};

FusedGpu *fused_gpu_new(FusedDevice *device, GError **error) {
  FusedGpu *gpu = g_new0(FusedGpu, 1);
  gpu->device = fused_device_ref(device);
  if ((gpu->runner = fusion_runner_new_cuda(device->context, error)) &&
      (gpu->own_stream = fusion_cuda_stream_new(device->context, error)) &&
      (gpu->fence = fusion_fence_new(device->context, error)))
    return gpu;
  fused_gpu_free(gpu);
  return NULL;
}

void fused_gpu_free(FusedGpu *gpu) {
  g_clear_pointer(&gpu->keeper, fused_keeper_free);
  g_clear_pointer(&gpu->runner, fusion_runner_free);
  g_clear_pointer(&gpu->fence, fusion_fence_free);
  gst_clear_mini_object(&gpu->busy_stream);
  if (gpu->own_stream)
    fusion_cuda_stream_free(gpu->device->context, gpu->own_stream);
  fused_device_unref(gpu->device);
  g_free(gpu);
}

/* A runner's scratch memory is safe on one stream at a time. */
static gboolean leave_busy_stream(FusedGpu *gpu, GError **error) {
  const gboolean ok =
      fusion_cuda_stream_wait(gpu->device->context, fused_stream_handle(gpu->busy_stream), error);
  if (gpu->keeper)
    fused_keeper_drain(gpu->keeper);
  gst_clear_mini_object(&gpu->busy_stream);
  return ok;
}

gboolean fused_gpu_run(FusedGpu *gpu, FusionJob *job, GstBuffer *input, GstMemory *source,
                       GstMemory *target, FusionReport *report, GError **error) {
  FusedStream *producer = source ? fused_memory_stream(source) : NULL;
  FusedStream *consumer = target ? fused_memory_stream(target) : NULL;
  FusedStream *stream = consumer ? consumer : producer;
  job->stream = stream ? fused_stream_handle(stream) : gpu->own_stream;
  job->wait |= consumer == NULL;

  if (gpu->busy_stream && gpu->busy_stream != stream && !leave_busy_stream(gpu, error))
    return FALSE;
  if (producer && producer != stream && fused_memory_is_being_written(source) &&
      (!fusion_fence_place(gpu->fence, fused_stream_handle(producer), error) ||
       !fusion_fence_hold_stream(gpu->fence, job->stream, error)))
    return FALSE;
  /* On the producer's own stream, whatever it next writes to the source comes after this read. */
  const gboolean must_keep = !job->wait && producer != stream;
  if (must_keep && !gpu->keeper && !(gpu->keeper = fused_keeper_new(gpu->device->context, error)))
    return FALSE;
  if (!fusion_runner_run(gpu->runner, job, report, error))
    return FALSE;

  /* The keeper knows only the stream's handle, so it must not outlast our reference. */
  if (report->finished && gpu->keeper)
    fused_keeper_drain(gpu->keeper);
  gst_mini_object_replace(&gpu->busy_stream, report->finished ? NULL : stream);
  if (report->finished && target)
    fused_memory_mark_written(target);
  if (!report->finished && must_keep)
    fused_keeper_hold(gpu->keeper, input, job->stream);
  return TRUE;
}
