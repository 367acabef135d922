#include "base/proposal.h"

#include "chain/deferred-memory.h"
#include "memory/pool.h"

/* One stream from the producer to the consumer needs no waiting anywhere. */
static GstBufferPool *new_cuda_pool(GstFusedElement *self, FusedDevice *device,
                                    GstStructure **config) {
  FusedStream *stream = fused_allocation_get_stream(&self->allocation, device, NULL);
  GstBufferPool *pool = fused_stock_pool_new(device, stream, config);
  gst_clear_mini_object(&stream);
  return pool;
}

static GstBufferPool *new_pool(GstFusedElement *self, GstCaps *caps, const FusedCaps *parsed,
                               guint *size) {
  g_autoptr(FusedDevice) device = fused_element_get_device(self);
  GstBufferPool *pool = NULL;
  GstStructure *config = NULL;
  if (!device || !parsed->format || fused_format_is_bayer(parsed->format) ||
      parsed->format->unpacked)
    return NULL;
  if (parsed->cuda && fused_stock_pool_suits(parsed)) {
    pool = new_cuda_pool(self, device, &config);
  } else if (!parsed->cuda && !device->no_compiler &&
             fused_element_get_options((GstFusedConsumer *)self).backend != FUSED_BACKEND_CPU) {
    pool = fused_pinned_pool_new(device);
    config = gst_buffer_pool_get_config(pool);
  } else {
    return NULL;
  }
  gst_buffer_pool_config_set_params(config, caps, *size, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config)) {
    gst_object_unref(pool);
    return NULL;
  }
  g_autoptr(GstStructure) settled = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_get_params(settled, NULL, size, NULL, NULL);
  return pool;
}

/* Our pinned pool would overrule it. */
static gboolean names_allocator(GstQuery *query) {
  g_autoptr(GstAllocator) allocator = fused_memory_request_read(query, NULL).allocator;
  return allocator != NULL;
}

static void add_pool(GstFusedElement *self, GstQuery *query, const FusedCaps *parsed,
                     guint min_buffers) {
  GstCaps *caps = NULL;
  gboolean need_pool = FALSE;
  guint size = parsed->size, forwarded_min = 0, max_buffers = 0;
  gst_query_parse_allocation(query, &caps, &need_pool);
  if (gst_query_get_n_allocation_pools(query) > 0) {
    g_autoptr(GstBufferPool) forwarded = NULL;
    gst_query_parse_nth_allocation_pool(query, 0, &forwarded, NULL, &forwarded_min, &max_buffers);
    if (forwarded)
      return;
    gst_query_remove_nth_allocation_pool(query, 0);
  }
  min_buffers += forwarded_min;
  g_autoptr(GstBufferPool) pool = need_pool && (parsed->cuda || !names_allocator(query))
                                      ? new_pool(self, caps, parsed, &size)
                                      : NULL;
  GST_DEBUG_OBJECT(self, "proposing %" GST_PTR_FORMAT " with %u to %u buffers", pool, min_buffers,
                   max_buffers);
  if (pool || min_buffers > 0 || max_buffers > 0)
    gst_query_add_allocation_pool(query, pool, size, min_buffers, max_buffers);
}

gboolean fused_element_propose_allocation(GstFusedElement *self, GstQuery *query,
                                          guint min_buffers) {
  GstCaps *caps = NULL;
  FusedCaps parsed;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || !gst_caps_is_fixed(caps) || !fused_caps_parse(&parsed, caps, NULL))
    return FALSE;
  add_pool(self, query, &parsed, min_buffers);
  if (!parsed.cuda && gst_query_get_n_allocation_params(query) == 0)
    gst_query_add_allocation_param(query, NULL, &(GstAllocationParams){.align = FUSED_ALIGN_MASK});
  gst_query_add_allocation_meta(query, fused_deferred_api(), NULL);
  if (!fused_picture_is_tensor(&parsed.picture)) {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  }
  return TRUE;
}
