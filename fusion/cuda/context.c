/* Contexts, and what callers of the core make in them: memory, streams and fences. */
#include "fusion/cuda/context-cache.h"

struct FusionCudaContext {
  FusionContextCache *cache;
  gpointer owner;
  GDestroyNotify release;
};

struct FusionFence {
  FusionCudaContext *context;
  CUevent event;
};

static gboolean check_and_pop(CUresult result, const char *action, GError **error) {
  fusion_cuda_pop();
  return fusion_cuda_check(result, action, error);
}

/* Makes one driver call in `context`, and gives whether it succeeded. */
#define CALL(context, call, action, error)                                                         \
  (fusion_cuda_push(context, error) && check_and_pop(fusion_cu.call, action, error))
/* The same, for a call that only queues work. */
#define QUEUE(context, call, action, error)                                                        \
  (fusion_cuda_push_to_queue(context, error) && check_and_pop(fusion_cu.call, action, error))

static void release_primary(gpointer device) {
  fusion_cu.PrimaryRelease(GPOINTER_TO_INT(device));
}

FusionCudaContext *fusion_cuda_context_new_primary(int device_id, int *device, GError **error) {
  CUcontext handle = NULL;
  if (!fusion_device_find(device_id, device, error) ||
      !fusion_cuda_check(fusion_cu.PrimaryRetain(&handle, *device), "create a context", error))
    return NULL;
  return fusion_cuda_context_wrap(handle, GINT_TO_POINTER(*device), release_primary);
}

FusionCudaContext *fusion_cuda_context_wrap(void *handle, gpointer owner, GDestroyNotify release) {
  FusionCudaContext *context = g_atomic_rc_box_new(FusionCudaContext);
  *context = (FusionCudaContext){fusion_context_cache_acquire(handle), owner, release};
  return context;
}

FusionCudaContext *fusion_cuda_context_ref(FusionCudaContext *context) {
  return g_atomic_rc_box_acquire(context);
}

static void clear_context(gpointer data) {
  FusionCudaContext *context = data;
  fusion_context_cache_release(context->cache);
  if (context->release)
    context->release(context->owner);
}

void fusion_cuda_context_unref(FusionCudaContext *context) {
  g_atomic_rc_box_release_full(context, clear_context);
}

void *fusion_cuda_context_handle(const FusionCudaContext *context) {
  return context->cache->handle;
}

gboolean fusion_cuda_push(FusionCudaContext *context, GError **error) {
  return fusion_context_enter(context->cache, error);
}

gboolean fusion_cuda_push_to_queue(FusionCudaContext *context, GError **error) {
  return fusion_context_enter_to_queue(context->cache, error);
}

void fusion_cuda_pop(void) {
  fusion_context_leave();
}

void *fusion_cuda_device_alloc(FusionCudaContext *context, gsize row_bytes, gsize rows,
                               gsize *pitch, GError **error) {
  CUdeviceptr address = 0;
  if (!CALL(context, MemAllocPitch(&address, pitch, row_bytes, rows, 16), "allocate device memory",
            error))
    return NULL;
  return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

void fusion_cuda_device_free(FusionCudaContext *context, void *data, void *stream) {
  if (!fusion_cuda_push(context, NULL))
    return;
  if (stream)
    fusion_cu.StreamSynchronize(stream);
  fusion_context_free_device((CUdeviceptr)data);
  fusion_cuda_pop();
}

void *fusion_cuda_pinned_alloc(FusionCudaContext *context, gsize size, GError **error) {
  void *data = NULL;
  if (!fusion_cuda_push(context, error) ||
      !check_and_pop(fusion_context_alloc_pinned(&data, size), "allocate pinned memory", error))
    return NULL;
  return data;
}

void fusion_cuda_pinned_free(FusionCudaContext *context, void *data) {
  if (!fusion_cuda_push(context, NULL))
    return;
  fusion_context_free_pinned(data);
  fusion_cuda_pop();
}

void *fusion_cuda_stream_new(FusionCudaContext *context, GError **error) {
  CUstream stream = NULL;
  return CALL(context, StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream", error)
             ? stream
             : NULL;
}

void fusion_cuda_stream_free(FusionCudaContext *context, void *stream) {
  (void)CALL(context, StreamDestroy(stream), "destroy a stream", NULL);
}

gboolean fusion_cuda_stream_wait(FusionCudaContext *context, void *stream, GError **error) {
  return CALL(context, StreamSynchronize(stream), "finish the work on the GPU", error);
}

FusionFence *fusion_fence_new(FusionCudaContext *context, GError **error) {
  CUevent event = NULL;
  if (!CALL(context, EventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event", error))
    return NULL;
  FusionFence *fence = g_new(FusionFence, 1);
  *fence = (FusionFence){fusion_cuda_context_ref(context), event};
  return fence;
}

void fusion_fence_free(FusionFence *fence) {
  (void)CALL(fence->context, EventDestroy(fence->event), "destroy an event", NULL);
  fusion_cuda_context_unref(fence->context);
  g_free(fence);
}

gboolean fusion_fence_place(FusionFence *fence, void *stream, GError **error) {
  return QUEUE(fence->context, EventRecord(fence->event, stream), "record an event", error);
}

gboolean fusion_fence_wait(FusionFence *fence, GError **error) {
  return CALL(fence->context, EventSynchronize(fence->event), "finish the work on the GPU", error);
}

gboolean fusion_fence_relieve(FusionFence *fence, void *stream, FusionFence *earlier,
                              GError **error) {
  if (!fusion_cuda_push(fence->context, error))
    return FALSE;
  const CUresult result = fusion_cu.EventRecord(fence->event, stream);
  return result == CUDA_SUCCESS ? check_and_pop(fusion_cu.EventSynchronize(earlier->event),
                                                "finish the work on the GPU", error)
                                : check_and_pop(result, "record an event", error);
}

gboolean fusion_fence_hold_stream(FusionFence *fence, void *stream, GError **error) {
  return QUEUE(fence->context, StreamWaitEvent(stream, fence->event, 0), "order two streams",
               error);
}
