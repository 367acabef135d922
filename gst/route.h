/* Which elements a chain has passed, and where and how they want it run. Immutable. */
#pragma once

#include "device.h"

typedef enum { FUSED_BACKEND_AUTO, FUSED_BACKEND_CUDA, FUSED_BACKEND_CPU } FusedBackend;
typedef enum { FUSED_WAIT_AUTO, FUSED_WAIT_ALWAYS, FUSED_WAIT_NEVER } FusedWait;

/* An explicit value on one element holds for its chain. */
typedef struct {
  FusedBackend backend;
  int device_id;
  guint n_threads;
  FusedWait wait;
} FusedWishes;

#define FUSED_NO_WISHES ((FusedWishes){.device_id = -1})

/* Whether two elements cannot be in one chain. */
gboolean fused_wishes_conflict(const FusedWishes *a, const FusedWishes *b);

typedef struct {
  char *elements; /* their names; NULL at the source */
  FusedWishes wishes;
  FusedDevice *device; /* NULL without a GPU */
  gboolean is_bound;   /* to that device, since the source is there or an element named it */
} FusedRoute;

/* For a source in `memory`, which may be NULL. */
FusedRoute *fused_route_new(GstMemory *memory);
FusedRoute *fused_route_extend(const FusedRoute *route, const char *element,
                               const FusedWishes *wishes, FusedDevice *device);
FusedRoute *fused_route_ref(FusedRoute *route);
void fused_route_unref(FusedRoute *route);

/* The device that runs the kernels; NULL for the CPU. */
static inline FusedDevice *fused_route_gpu(const FusedRoute *route) {
  const gboolean is_usable = route->device && !route->device->no_compiler;
  return is_usable && route->wishes.backend != FUSED_BACKEND_CPU ? route->device : NULL;
}
