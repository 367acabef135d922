#include "element-private.h"

/* Points `slot` at a new reference to `value`, which may be NULL. */
#define REPLACE(slot, value, ref, unref)                                                           \
  do {                                                                                             \
    gpointer replacement = (value) ? ref(value) : NULL;                                            \
    g_clear_pointer(&(slot), unref);                                                               \
    (slot) = replacement;                                                                          \
  } while (0)

FusedRoute *fused_cache_source_route(FusedCache *cache, GstMemory *memory) {
  FusedRoute *route = cache->source_route;
  if (route && (memory ? fused_device_holds(route->device, memory) : !route->device))
    return route;
  cache->source_route = fused_route_new(memory);
  g_clear_pointer(&route, fused_route_unref);
  return cache->source_route;
}

FusedRoute *fused_element_route(GstFusedElement *self, FusedRoute *upstream) {
  FusedCache *cache = &self->cache;
  if (cache->route_in != upstream) {
    g_autofree char *name = gst_element_get_name(self);
    REPLACE(cache->route_in, upstream, fused_route_ref, fused_route_unref);
    g_clear_pointer(&cache->route_out, fused_route_unref);
    cache->route_out = fused_route_extend(upstream, name, &self->settings->wishes, self->device);
  }
  return cache->route_out;
}

FusionOp *fused_cache_read(FusedCache *cache, const FusedFrame *frame, GError **error) {
  if (!cache->read || cache->read_left != frame->left || cache->read_top != frame->top ||
      !fusion_picture_equal(fusion_op_output(cache->read), &frame->picture)) {
    g_clear_pointer(&cache->read, fusion_op_unref);
    cache->read = fusion_op_new_read(&frame->picture, frame->left, frame->top, error);
    cache->read_left = frame->left;
    cache->read_top = frame->top;
  }
  return cache->read;
}

FusionOp *fused_cache_fuse(FusedCache *cache, FusionOp *upstream, FusionOp *own) {
  if (cache->op_in != upstream || cache->op_own != own) {
    FusionOp *const parts[] = {upstream, own};
    REPLACE(cache->op_in, upstream, fusion_op_ref, fusion_op_unref);
    REPLACE(cache->op_own, own, fusion_op_ref, fusion_op_unref);
    g_clear_pointer(&cache->op_out, fusion_op_unref);
    cache->op_out = fusion_fuse(parts, G_N_ELEMENTS(parts));
  }
  return cache->op_out;
}

GBytes *fused_cache_geometry(FusedCache *cache, FusedStep *step, GBytes *upstream) {
  if (!step->is_placed)
    return upstream;
  if (cache->geometry_step != step || cache->geometry_in != upstream) {
    REPLACE(cache->geometry_step, step, fused_step_ref, fused_step_unref);
    REPLACE(cache->geometry_in, upstream, g_bytes_ref, g_bytes_unref);
    g_clear_pointer(&cache->geometry_out, g_bytes_unref);
    cache->geometry_out = fused_step_compose(step, upstream);
  }
  return cache->geometry_out;
}

void fused_cache_clear(FusedCache *cache) {
  g_clear_pointer(&cache->source_route, fused_route_unref);
  g_clear_pointer(&cache->route_in, fused_route_unref);
  g_clear_pointer(&cache->route_out, fused_route_unref);
  g_clear_pointer(&cache->read, fusion_op_unref);
  g_clear_pointer(&cache->op_in, fusion_op_unref);
  g_clear_pointer(&cache->op_own, fusion_op_unref);
  g_clear_pointer(&cache->op_out, fusion_op_unref);
  g_clear_pointer(&cache->geometry_step, fused_step_unref);
  g_clear_pointer(&cache->geometry_in, g_bytes_unref);
  g_clear_pointer(&cache->geometry_out, g_bytes_unref);
}
