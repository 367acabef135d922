#include "chain/deferred-memory.h"

#include "errors.h"
#include "memory/pool.h"

/* A range that was shared from one of these is a bare GstMemory with this as its parent. */
typedef struct {
  GstMemory memory;
  FusedChain chain; /* retained */
  FusedCaps caps;
  FusedExecutor *executor;
  GMutex lock;
  GstBuffer *rendered;
  GstMapInfo views[2]; /* of that, by FusionMemory; mapped until the end */
} Deferred;

G_DECLARE_FINAL_TYPE(GstFusedDeferredAllocator, gst_fused_deferred_allocator, GST_FUSED,
                     DEFERRED_ALLOCATOR, GstAllocator)
struct _GstFusedDeferredAllocator {
  GstAllocator parent;
};
G_DEFINE_TYPE(GstFusedDeferredAllocator, gst_fused_deferred_allocator, GST_TYPE_ALLOCATOR)

static GType the_api;

static GstBuffer *render(Deferred *self, GError **error) {
  const FusedCaps *caps = &self->caps;
  GST_DEBUG("the deferred frame of %s is mapped, which costs a launch", self->chain.info->elements);
  if (!fusion_picture_check_storable(&caps->picture, error))
    return NULL;
  GstMemory *memory = caps->cuda
                          ? fused_device_alloc_flat(self->chain.info->device, NULL, caps->size)
                          : fused_host_memory_new(NULL, caps->size, NULL);
  if (!memory) {
    fused_set_no_memory(error, caps);
    return NULL;
  }
  g_autoptr(GstBuffer) buffer = gst_buffer_new();
  FusedBufferLayout target;
  gst_buffer_append_memory(buffer, memory);
  if (!fused_buffer_layout_init(&target, buffer, caps, error) ||
      !fused_executor_run(self->executor, &self->chain, &target, (FusedRun){.wait = TRUE}, error))
    return NULL;
  return g_steal_pointer(&buffer);
}

static gpointer map(GstMemory *memory, gsize maxsize, GstMapFlags flags) {
  Deferred *self = (Deferred *)(memory->parent ? memory->parent : memory);
  const gboolean on_device = self->caps.cuda && (flags & FUSED_MAP_CUDA);
  GstMapInfo *view = &self->views[on_device ? FUSION_DEVICE : FUSION_HOST];
  g_autoptr(GError) error = NULL;
  g_mutex_lock(&self->lock);
  if (!self->rendered)
    self->rendered = render(self, &error);
  if (self->rendered && !view->memory)
    gst_buffer_map(self->rendered, view, on_device ? GST_MAP_READ | FUSED_MAP_CUDA : GST_MAP_READ);
  gpointer data = view->data;
  g_mutex_unlock(&self->lock);
  if (error)
    fused_executor_post_error(self->executor, error);
  return data;
}

static void unmap(GstMemory *memory) {}

static GstMemory *share(GstMemory *memory, gssize offset, gssize size) {
  GstMemory *range = g_new(GstMemory, 1);
  gst_memory_init(range, GST_MEMORY_FLAG_READONLY, memory->allocator,
                  memory->parent ? memory->parent : memory, memory->maxsize, 0,
                  memory->offset + offset, size < 0 ? memory->size - offset : (gsize)size);
  return range;
}

static GstMemory *copy(GstMemory *memory, gssize offset, gssize size) {
  const gsize length = size < 0 ? memory->size - offset : (gsize)size;
  const guint8 *pixels = map(memory, memory->maxsize, GST_MAP_READ);
  GstMemory *result = pixels ? fused_host_memory_new(NULL, length, NULL) : NULL;
  GstMapInfo to;
  if (result && gst_memory_map(result, &to, GST_MAP_WRITE)) {
    memcpy(to.data, pixels + memory->offset + offset, length);
    gst_memory_unmap(result, &to);
  }
  return result;
}

static void clear(Deferred *self) {
  for (guint i = 0; i < G_N_ELEMENTS(self->views); i++)
    if (self->views[i].memory)
      gst_buffer_unmap(self->rendered, &self->views[i]);
  gst_clear_buffer(&self->rendered);
  g_mutex_clear(&self->lock);
  fused_chain_release(&self->chain);
  fused_executor_unref(self->executor);
}

static void free_memory(GstAllocator *allocator, GstMemory *memory) {
  if (!memory->parent)
    clear((Deferred *)memory);
  g_free(memory);
}

static void gst_fused_deferred_allocator_class_init(GstFusedDeferredAllocatorClass *klass) {
  GST_ALLOCATOR_CLASS(klass)->free = free_memory;
}

static void gst_fused_deferred_allocator_init(GstFusedDeferredAllocator *self) {
  GstAllocator *allocator = GST_ALLOCATOR(self);
  allocator->mem_type = "FusedDeferredFrame";
  allocator->mem_map = map;
  allocator->mem_unmap = unmap;
  allocator->mem_share = share;
  allocator->mem_copy = copy;
  GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

void fused_deferred_register(void) {
  static const char *tags[] = {GST_META_TAG_MEMORY_STR, NULL};
  the_api = gst_meta_api_type_register("GstFusedDeferredAPI", tags);
}

GType fused_deferred_api(void) {
  return the_api;
}

GstAllocator *fused_deferred_allocator_new(void) {
  return gst_object_ref_sink(g_object_new(gst_fused_deferred_allocator_get_type(), NULL));
}

GstMemory *fused_deferred_new(GstAllocator *allocator, const FusedChain *chain,
                              const FusedCaps *caps, FusedExecutor *executor) {
  Deferred *self = g_new(Deferred, 1);
  /* Not NO_SHARE, with which every shallow copy of a buffer would compute the frame. */
  gst_memory_init(&self->memory, GST_MEMORY_FLAG_READONLY, allocator, NULL, caps->size, 0, 0,
                  caps->size);
  self->chain = *chain;
  self->caps = *caps;
  self->executor = fused_executor_ref(executor);
  self->rendered = NULL;
  memset(self->views, 0, sizeof self->views);
  g_mutex_init(&self->lock);
  fused_chain_retain(chain);
  return &self->memory;
}

gboolean fused_memory_is_deferred(const GstMemory *memory) {
  return memory->allocator && memory->allocator->mem_map == map;
}

const FusedChain *fused_deferred_peek(GstBuffer *buffer) {
  if (gst_buffer_n_memory(buffer) != 1)
    return NULL;
  const GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  if (!fused_memory_is_deferred(memory) || memory->size != memory->maxsize)
    return NULL;
  return &((const Deferred *)(memory->parent ? memory->parent : memory))->chain;
}
