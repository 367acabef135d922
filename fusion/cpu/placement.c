#include "fusion/cpu/placement.h"

#include <math.h>

enum { X, Y };

/* In pixels of the pass, and again in samples: chroma lies up to one off. */
#define SLACK 2

Placement placement_of_whole(const FusionNode *node, int width, int height) {
  return (Placement){.to = {node->width, node->height},
                     .pixel = {(double)node->width / width, (double)node->height / height}};
}

/* Sample i is centred on the input's origin + i * scale. */
static void follow(Placement *self, int axis, double origin, double scale) {
  self->from[axis] = origin + (self->from[axis] - 0.5) * scale + 0.5;
  self->to[axis] = origin + (self->to[axis] - 0.5) * scale + 0.5;
  self->pixel[axis] *= fabs(scale);
}

static Placement turned(Placement self) {
  return (Placement){.from = {self.from[Y], self.from[X]},
                     .to = {self.to[Y], self.to[X]},
                     .pixel = {self.pixel[Y], self.pixel[X]}};
}

/* A stencil undoes the shift of its pad, and rings allow for both. */
Placement placement_of_inputs(const FusionNode *node, Placement own) {
  if (node->type == FUSION_NODE_MOVE) {
    own = node->move.transpose ? turned(own) : own;
    follow(&own, X, node->move.shifts[0].x, node->move.flip_x ? -1 : 1);
    follow(&own, Y, node->move.shifts[0].y, node->move.flip_y ? -1 : 1);
  } else if (node->type == FUSION_NODE_RESAMPLE) {
    const FusionSampling *first = node->resample.samplings;
    follow(&own, X, first->x.origin, first->x.scale);
    follow(&own, Y, first->y.origin, first->y.scale);
  } else if (node->type == FUSION_NODE_FIELDS) {
    follow(&own, Y, node->fields.origin, node->fields.scale);
  }
  return own;
}

gboolean placements_agree(const Placement *a, const Placement *b) {
  for (int axis = X; axis <= Y; axis++)
    if (fmax(fabs(a->from[axis] - b->from[axis]), fabs(a->to[axis] - b->to[axis])) >
        SLACK * (a->pixel[axis] + 1))
      return FALSE;
  return TRUE;
}
