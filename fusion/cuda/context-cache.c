#include "fusion/cuda/context-cache.h"

enum { DEEPEST = 16, PAGE_BYTES = 4096 };

G_LOCK_DEFINE_STATIC(caches);
static GSList *caches;

static _Thread_local struct {
  FusionContextCache *caches[DEEPEST];
  int depth;
  int relaxed_at; /* the depth whose end restores `outer_mode`; 0 if none will */
  CUstreamCaptureMode outer_mode;
} entered;

gboolean fusion_context_enter_to_queue(FusionContextCache *cache, GError **error) {
  g_assert(entered.depth < DEEPEST);
  if (!fusion_driver_load(error) ||
      !fusion_cuda_check(fusion_cu.CtxPush(cache->handle), "enter the context", error))
    return FALSE;
  entered.caches[entered.depth++] = cache;
  return TRUE;
}

void fusion_context_relax(void) {
  if (entered.relaxed_at)
    return;
  entered.relaxed_at = entered.depth;
  entered.outer_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  fusion_cu.ExchangeCaptureMode(&entered.outer_mode);
}

gboolean fusion_context_enter(FusionContextCache *cache, GError **error) {
  if (!fusion_context_enter_to_queue(cache, error))
    return FALSE;
  fusion_context_relax();
  return TRUE;
}

void fusion_context_leave(void) {
  CUcontext popped;
  if (entered.depth-- == entered.relaxed_at) {
    entered.relaxed_at = 0;
    fusion_cu.ExchangeCaptureMode(&entered.outer_mode);
  }
  fusion_cu.CtxPop(&popped);
}

FusionContextCache *fusion_context_cache_current(void) {
  return entered.depth ? entered.caches[entered.depth - 1] : NULL;
}

FusionContextCache *fusion_context_cache_acquire(CUcontext handle) {
  FusionContextCache *cache = NULL;
  G_LOCK(caches);
  for (GSList *link = caches; link && !cache; link = link->next)
    if (((FusionContextCache *)link->data)->handle == handle)
      cache = link->data;
  if (!cache) {
    cache = g_new0(FusionContextCache, 1);
    cache->handle = handle;
    cache->pinned_sizes = g_hash_table_new(NULL, NULL);
    g_mutex_init(&cache->lock);
    caches = g_slist_prepend(caches, cache);
  }
  cache->references++;
  G_UNLOCK(caches);
  return cache;
}

static gsize pinned_size(const FusionContextCache *cache, const void *data) {
  return GPOINTER_TO_SIZE(g_hash_table_lookup(cache->pinned_sizes, data));
}

static void trim_spares(FusionContextCache *cache, gsize most_bytes) {
  while (cache->spare_bytes > most_bytes) {
    void *data = g_queue_pop_tail(&cache->spare_pinned);
    cache->spare_bytes -= pinned_size(cache, data);
    g_hash_table_remove(cache->pinned_sizes, data);
    fusion_cu.MemFreeHost(data);
  }
}

void fusion_module_free(gpointer module) {
  FusionModule *self = module;
  if (self->module && fusion_context_cache_current())
    fusion_cu.ModuleUnload(self->module);
  fusion_text_clear(&self->glue);
  g_free(self);
}

void fusion_context_cache_release(FusionContextCache *cache) {
  G_LOCK(caches);
  const gboolean is_last = --cache->references == 0;
  if (is_last)
    caches = g_slist_remove(caches, cache);
  G_UNLOCK(caches);
  if (!is_last)
    return;
  const gboolean is_alive = fusion_context_enter(cache, NULL);
  g_queue_clear_full(&cache->modules, fusion_module_free);
  if (is_alive) {
    trim_spares(cache, 0);
    if (cache->stream)
      fusion_cu.StreamDestroy(cache->stream);
    fusion_context_leave();
  }
  g_queue_clear(&cache->spare_pinned);
  g_hash_table_unref(cache->pinned_sizes);
  g_mutex_clear(&cache->lock);
  g_free(cache);
}

CUresult fusion_context_stream(CUstream *stream) {
  FusionContextCache *cache = fusion_context_cache_current();
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
  const CUresult result =
      cache->stream ? CUDA_SUCCESS : fusion_cu.StreamCreate(&cache->stream, CU_STREAM_NON_BLOCKING);
  *stream = cache->stream;
  return result;
}

/* The smallest that will do, unless over half of it would be wasted. */
static void *take_spare(FusionContextCache *cache, gsize size) {
  GList *best = NULL;
  gsize best_size = 2 * size + 1;
  for (GList *link = cache->spare_pinned.head; link && best_size != size; link = link->next) {
    const gsize spare_size = pinned_size(cache, link->data);
    if (spare_size >= size && spare_size < best_size) {
      best = link;
      best_size = spare_size;
    }
  }
  if (!best)
    return NULL;
  void *data = best->data;
  g_queue_delete_link(&cache->spare_pinned, best);
  cache->spare_bytes -= best_size;
  return data;
}

CUresult fusion_context_alloc_pinned(void **data, gsize size) {
  const unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  FusionContextCache *cache = fusion_context_cache_current();
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
  size = (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
  if ((*data = take_spare(cache, size)))
    return CUDA_SUCCESS;
  CUresult result = fusion_cu.MemHostAlloc(data, size, flags);
  if (result == CUDA_ERROR_OUT_OF_MEMORY && cache->spare_bytes) {
    trim_spares(cache, 0);
    result = fusion_cu.MemHostAlloc(data, size, flags);
  }
  if (result == CUDA_SUCCESS) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    g_hash_table_insert(cache->pinned_sizes, *data, GSIZE_TO_POINTER(size));
  return result;
}

void fusion_context_free_pinned(void *data) {
  FusionContextCache *cache = fusion_context_cache_current();
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
  g_queue_push_head(&cache->spare_pinned, data);
  cache->spare_bytes += pinned_size(cache, data);
  /* Having waited once, make room for many more. */
  if (cache->spare_bytes > FUSION_SPARE_PINNED_BYTES)
    trim_spares(cache, FUSION_SPARE_PINNED_BYTES / 2);
}

/* The memory goes back when the stream is waited for. Some virtual GPUs cannot free in a stream. */
void fusion_context_free_device(CUdeviceptr address) {
  CUstream stream = NULL;
  if (fusion_context_stream(&stream) == CUDA_SUCCESS &&
      fusion_cu.MemFreeAsync(address, stream) == CUDA_SUCCESS)
    fusion_cu.StreamSynchronize(stream);
  else
    fusion_cu.MemFree(address);
}
