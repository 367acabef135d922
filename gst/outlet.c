#include "outlet.h"

#include "deferred.h"
#include "errors.h"
#include "pool.h"

static void drop_pool(FusedOutlet *outlet) {
  if (outlet->pool)
    gst_buffer_pool_set_active(outlet->pool, FALSE);
  gst_clear_object(&outlet->pool);
  g_clear_pointer(&outlet->pool_device, fused_device_unref);
}

void fused_outlet_clear(FusedOutlet *outlet) {
  drop_pool(outlet);
  gst_clear_object(&outlet->offered);
  gst_clear_mini_object(&outlet->offered_stream);
  *outlet = (FusedOutlet){0};
}

void fused_outlet_survey(FusedOutlet *outlet, GstPad *srcpad) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(srcpad);
  fused_outlet_clear(outlet);
  if (!caps)
    return;
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  outlet->is_current = TRUE;
  outlet->was_answered = gst_pad_peer_query(srcpad, query);
  outlet->takes_video_meta = gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  if (gst_query_find_allocation_meta(query, fused_deferred_api(), NULL))
    outlet->n_neighbours = fused_find_neighbours(srcpad, outlet->neighbours);
  if (gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, NULL, &outlet->params);
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &outlet->offered, NULL, &outlet->min_buffers,
                                        &outlet->max_buffers);
  if (outlet->offered)
    outlet->offered_stream = fused_stock_pool_stream(outlet->offered);
  GST_DEBUG_OBJECT(srcpad, "%u fused neighbours; offered %" GST_PTR_FORMAT, outlet->n_neighbours,
                   outlet->offered);
}

gboolean fused_outlet_can_defer(const FusedOutlet *outlet, const FusedWishes *wishes) {
  for (guint i = 0; i < outlet->n_neighbours; i++)
    if (fused_wishes_conflict(wishes, &outlet->neighbours[i]))
      return FALSE;
  return outlet->n_neighbours > 0;
}

/* A download is several times as fast into our pinned memory as into downstream's. */
static gboolean offer_suits(const FusedOutlet *outlet, const FusedCaps *caps, FusedDevice *device) {
  if (!outlet->offered || fused_picture_is_tensor(&caps->picture))
    return FALSE;
  if (!caps->cuda)
    return device == NULL;
  return fused_stock_pool_suits(caps) && fused_stock_pool_is_on(outlet->offered, device);
}

static gboolean start_offered(FusedOutlet *outlet, GstPad *srcpad, const FusedCaps *parsed) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(srcpad);
  GstBufferPool *pool = outlet->offered;
  if (!caps || gst_buffer_pool_is_active(pool))
    return FALSE;
  GstStructure *config = gst_buffer_pool_get_config(pool);
  GstAllocator *allocator = NULL;
  GstAllocationParams params = outlet->params;
  params.align |= FUSED_ALIGN_MASK;
  gst_buffer_pool_config_set_params(config, caps, parsed->size, outlet->min_buffers,
                                    outlet->max_buffers);
  gst_buffer_pool_config_get_allocator(config, &allocator, NULL);
  gst_buffer_pool_config_set_allocator(config, allocator, &params);
  if (outlet->takes_video_meta)
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config)) { /* it may have proposed another */
    g_autoptr(GstStructure) changed = gst_buffer_pool_get_config(pool);
    if (!gst_buffer_pool_config_validate_params(changed, caps, parsed->size, outlet->min_buffers,
                                                outlet->max_buffers) ||
        !gst_buffer_pool_set_config(pool, g_steal_pointer(&changed)))
      return FALSE;
  }
  return gst_buffer_pool_set_active(pool, TRUE);
}

static FusedStream *choose_stream(const FusedOutlet *outlet, FusedDevice *device,
                                  FusedStream *fallback) {
  if (outlet->offered_stream && fused_stock_pool_is_on(outlet->offered, device))
    return gst_mini_object_ref(outlet->offered_stream);
  return fallback ? gst_mini_object_ref(fallback) : fused_stream_new(device);
}

static gboolean make_pool(FusedOutlet *outlet, GstPad *srcpad, const FusedCaps *caps,
                          FusedDevice *device, FusedStream *fallback, GError **error) {
  drop_pool(outlet);
  if (!fusion_picture_check_storable(&caps->picture, error))
    return FALSE;
  if (offer_suits(outlet, caps, device) && start_offered(outlet, srcpad, caps)) {
    outlet->pool = gst_object_ref(outlet->offered);
  } else {
    FusedStream *stream = caps->cuda ? choose_stream(outlet, device, fallback) : NULL;
    outlet->pool = fused_pool_new(caps, device, stream, error);
    gst_clear_mini_object(&stream);
  }
  outlet->pool_device = device ? fused_device_ref(device) : NULL;
  return outlet->pool != NULL;
}

GstFlowReturn fused_outlet_acquire(FusedOutlet *outlet, GstPad *srcpad, const FusedCaps *caps,
                                   const FusedRoute *route, FusedStream *stream, GstBuffer **buffer,
                                   GError **error) {
  FusedDevice *device = caps->cuda ? route->device : fused_route_gpu(route);
  if ((!outlet->pool || outlet->pool_device != device) &&
      !make_pool(outlet, srcpad, caps, device, stream, error))
    return GST_FLOW_ERROR;
  const GstFlowReturn flow = gst_buffer_pool_acquire_buffer(outlet->pool, buffer, NULL);
  if (flow == GST_FLOW_ERROR)
    fused_set_no_memory(error, caps);
  return flow;
}
