#include "route.h"

gboolean fused_wishes_conflict(const FusedWishes *a, const FusedWishes *b) {
  return (a->backend != FUSED_BACKEND_AUTO && b->backend != FUSED_BACKEND_AUTO &&
          a->backend != b->backend) ||
         (a->device_id >= 0 && b->device_id >= 0 && a->device_id != b->device_id);
}

FusedRoute *fused_route_new(GstMemory *memory) {
  FusedRoute *route = g_atomic_rc_box_new0(FusedRoute);
  route->wishes = FUSED_NO_WISHES;
  route->device = memory ? fused_device_of_memory(memory) : NULL;
  route->is_bound = route->device != NULL;
  return route;
}

FusedRoute *fused_route_extend(const FusedRoute *route, const char *element,
                               const FusedWishes *wishes, FusedDevice *device) {
  FusedRoute *longer = g_atomic_rc_box_new(FusedRoute);
  *longer = *route;
  longer->elements =
      route->elements ? g_strjoin(" ! ", route->elements, element, NULL) : g_strdup(element);
  if (wishes->backend != FUSED_BACKEND_AUTO)
    longer->wishes.backend = wishes->backend;
  if (wishes->device_id >= 0)
    longer->wishes.device_id = wishes->device_id;
  if (wishes->n_threads)
    longer->wishes.n_threads = wishes->n_threads;
  if (wishes->wait != FUSED_WAIT_AUTO)
    longer->wishes.wait = wishes->wait;

  const gboolean is_named = wishes->device_id >= 0;
  if (device && (!route->is_bound || (is_named && route->device->id != wishes->device_id))) {
    longer->device = device;
    longer->is_bound = is_named;
  }
  if (longer->device)
    fused_device_ref(longer->device);
  return longer;
}

FusedRoute *fused_route_ref(FusedRoute *route) {
  return g_atomic_rc_box_acquire(route);
}

static void clear(gpointer data) {
  FusedRoute *route = data;
  g_free(route->elements);
  g_clear_pointer(&route->device, fused_device_unref);
}

void fused_route_unref(FusedRoute *route) {
  g_atomic_rc_box_release_full(route, clear);
}
