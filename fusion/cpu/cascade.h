/* A cascade: a resampling node and stages before it, taken as one separable filter. A stage is a
 * node that weighs its input along each axis by itself: a resize, a blur, a move, a pad or a
 * border. The pictures between stages are then never computed. */
#pragma once

#include "fusion/weights.h"

#define CASCADE_MOST_STAGES 12

/* Its axes are the input's. A border's colour is left out, as if it were 0. */
typedef struct {
  int n_stages;
  const FusionNode *stages[CASCADE_MOST_STAGES]; /* the last to act comes first */
  const FusionNode *input;
  gboolean is_turned; /* it gives the transpose of its first node */
} Cascade;

/* Whether a node can be a stage. Its weights add up to 1, but for a border's. */
gboolean cascade_takes(const FusionNode *node);

Cascade cascade_of(const FusionNode *resample);
void cascade_add(Cascade *self, const FusionNode *stage);
/* The stage that is a border, or NULL. */
const FusionNode *cascade_border(const Cascade *self);
gboolean cascades_equal(const Cascade *a, const Cascade *b);

static inline int cascade_slots(const Cascade *self) {
  return self->stages[0]->slots;
}

static inline int cascade_outputs(const Cascade *self, gboolean horizontal) {
  return !horizontal != !self->is_turned ? self->stages[0]->width : self->stages[0]->height;
}

/* One axis of one slot, on its way through the stages. */
typedef struct {
  int slot;
  gboolean horizontal;
} Track;

static inline Track cascade_track(const Cascade *self, int slot, gboolean horizontal) {
  return (Track){slot, !horizontal != !self->is_turned};
}

/* From a stage's output to its input. */
Track track_through(Track track, const FusionNode *stage);

int cascade_input_slot(const Cascade *self, int slot);
gboolean cascade_flips_rows(const Cascade *self);

typedef struct {
  double scale;    /* input samples per output */
  int taps;        /* of one output, at most */
  int most_taps;   /* the same, in any picture on the way */
  int first, last; /* no other samples are read */
} Reach;

Reach cascade_reach(const Cascade *self, int slot, gboolean horizontal);
/* The greatest of each field, over the slots. */
Reach cascade_greatest_reach(const Cascade *self, gboolean horizontal);

/* The horizontal half costs more, so it goes where there are fewer rows. */
static inline gboolean cascade_goes_across_first(const Cascade *self) {
  return cascade_greatest_reach(self, FALSE).scale < 0.75;
}
