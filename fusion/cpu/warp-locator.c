#include "fusion/cpu/warp.h"

typedef struct {
  CpuCurves curves;
  int first_line; /* -1 before any */
} Fitted;

struct WarpLocator {
  const RowNode *owner;
  CpuWarpLine line;
  int count;
  Fitted fitted[]; /* along a line */
};

WarpLocator *warp_locator_new(const RowNode *self, Arena *arena) {
  const FusionWarpNode *warp = &self->node->warp;
  int side = 0;
  for (int slot = 0; self->warp.uses_curves && slot < self->node->slots; slot++)
    side = MAX(side, warp->maps[slot].samples);
  const int count = fusion_round_up(self->width * side, CPU_CURVE_POINTS) / CPU_CURVE_POINTS;
  WarpLocator *locator = arena_take(arena, sizeof *locator + count * sizeof(Fitted));
  if (locator)
    *locator = (WarpLocator){.owner = self,
                             .line = {.model = (int)warp->model,
                                      .lens = warp->lens,
                                      .size = {warp->size[0], warp->size[1]}},
                             .count = count};
  return locator;
}

void warp_locator_bind(WarpLocator *locator) {
  locator->line.map = &locator->owner->node->warp.maps[locator->owner->slot];
  for (int i = 0; i < locator->count; i++)
    locator->fitted[i].first_line = -1;
}

static const CpuCurves *curves_at(WarpLocator *locator, int x, int y) {
  Fitted *fitted = &locator->fitted[x / CPU_CURVE_POINTS];
  if (fitted->first_line != y - y % CPU_CURVES) {
    locator->line.x = x - x % CPU_CURVE_POINTS;
    locator->line.y = fitted->first_line = y - y % CPU_CURVES;
    locator->owner->context->kernels->fit_curves(&fitted->curves, &locator->line);
  }
  return &fitted->curves;
}

static gboolean lie_inside(const WarpLocator *locator, const CpuPoints *points, int n) {
  for (int axis = 0; axis < 2; axis++) {
    int32_t bounds[2] = {G_MAXINT32, G_MININT32};
    locator->owner->context->kernels->bound(bounds, points->whole[axis], n);
    if (bounds[0] < CPU_WARP_MARGIN || bounds[1] >= locator->line.size[axis] - CPU_WARP_MARGIN - 1)
      return FALSE;
  }
  return TRUE;
}

gboolean warp_locate_line(WarpLocator *locator, const CpuPoints *points, int x, int y, int n) {
  const CpuKernels *kernels = locator->owner->context->kernels;
  const int which = y % CPU_CURVES;
  gboolean is_inside = TRUE;
  for (int i = 0, count; i < n; i += count) {
    const CpuCurves *curves = locator->count ? curves_at(locator, x + i, y) : NULL;
    const CpuPoints rest = cpu_points_from(points, i);
    count = curves ? MIN(n - i, CPU_CURVE_POINTS - (x + i) % CPU_CURVE_POINTS) : n;
    locator->line.x = x + i;
    locator->line.y = y;
    if (curves && curves->fits[which]) {
      kernels->trace_curve(&rest, curves, &locator->line, count);
      is_inside = is_inside && curves->is_inside[which];
    } else {
      kernels->locate(&rest, &locator->line, count);
      is_inside = is_inside && lie_inside(locator, &rest, count);
    }
  }
  return is_inside;
}
