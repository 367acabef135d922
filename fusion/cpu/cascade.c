#include "fusion/cpu/cascade.h"

#include "fusion/node.h"

#include <math.h>
#include <string.h>

/* What the float weights of a blur may add up to beside 1. */
#define SUM_SLACK 1e-6

static gboolean is_blur(const FusionNode *node) {
  const FusionStencilNode *stencil = &node->stencil;
  if (!stencil->function->is_linear || node->n_inputs != 1 || stencil->n_sets != 1 ||
      MIN(stencil->window_width, stencil->window_height) > 1)
    return FALSE;
  double sum = 0;
  for (int i = 0; i < stencil->n_constants; i++)
    sum += stencil->constants[i];
  return fabs(sum - 1) < SUM_SLACK;
}

gboolean cascade_takes(const FusionNode *node) {
  return node->type == FUSION_NODE_RESAMPLE || node->type == FUSION_NODE_MOVE ||
         node->type == FUSION_NODE_BORDER || (node->type == FUSION_NODE_STENCIL && is_blur(node)) ||
         (node->type == FUSION_NODE_PAD && node->pad.edge != FUSION_ZERO);
}

static gboolean turns(const FusionNode *stage) {
  return stage->type == FUSION_NODE_MOVE && stage->move.transpose;
}

Cascade cascade_of(const FusionNode *resample) {
  return (Cascade){.n_stages = 1, .stages = {resample}, .input = resample->inputs[0]};
}

void cascade_add(Cascade *self, const FusionNode *stage) {
  self->stages[self->n_stages++] = stage;
  self->input = stage->inputs[0];
  self->is_turned ^= turns(stage);
}

const FusionNode *cascade_border(const Cascade *self) {
  for (int i = 0; i < self->n_stages; i++)
    if (self->stages[i]->type == FUSION_NODE_BORDER)
      return self->stages[i];
  return NULL;
}

static gboolean weigh_alike(const FusionNode *a, const FusionNode *b) {
  if (a->type != b->type || a->width != b->width || a->height != b->height || a->slots != b->slots)
    return FALSE;
  if (a->type == FUSION_NODE_BORDER)
    return memcmp(a->border.boxes, b->border.boxes, a->slots * sizeof(FusionBox)) == 0;
  return fusion_node_classes[a->type].same_settings(a, b);
}

gboolean cascades_equal(const Cascade *a, const Cascade *b) {
  if (a->input != b->input || a->n_stages != b->n_stages)
    return FALSE;
  for (int i = 0; i < a->n_stages; i++)
    if (!weigh_alike(a->stages[i], b->stages[i]))
      return FALSE;
  return TRUE;
}

Track track_through(Track track, const FusionNode *stage) {
  if (stage->type == FUSION_NODE_RESAMPLE)
    track.slot = stage->resample.samplings[track.slot].from;
  else if (stage->type == FUSION_NODE_MOVE)
    track.slot = stage->move.shifts[track.slot].from;
  track.horizontal ^= turns(stage);
  return track;
}

int cascade_input_slot(const Cascade *self, int slot) {
  Track track = {slot};
  for (int i = 0; i < self->n_stages; i++)
    track = track_through(track, self->stages[i]);
  return track.slot;
}

gboolean cascade_flips_rows(const Cascade *self) {
  Track track = cascade_track(self, 0, FALSE);
  gboolean flips = FALSE;
  for (int i = 0; i < self->n_stages; i++) {
    const FusionNode *stage = self->stages[i];
    track = track_through(track, stage);
    if (stage->type == FUSION_NODE_MOVE)
      flips ^= !!(track.horizontal ? stage->move.flip_x : stage->move.flip_y);
  }
  return flips;
}

static void reach_through_resample(Reach *reach, const FusionNode *stage, Track track) {
  const FusionAxis *axis = fusion_resample_axis(stage, track.slot, track.horizontal);
  /* Rounding may put the first taps of two outputs one further apart than their centres. */
  const double apart = reach->taps > 1 ? floor((reach->taps - 1) * axis->scale + 1e-6) + 1 : 0;
  const int count = fusion_resample_support(&stage->resample, axis).count;
  reach->scale *= axis->scale;
  reach->taps = (int)fmin(apart + count, axis->last - axis->first + 1);
  reach->most_taps = MAX(reach->most_taps, count);
  reach->first = axis->first;
  reach->last = axis->last;
}

Reach cascade_reach(const Cascade *self, int slot, gboolean horizontal) {
  Reach reach = {.scale = 1, .taps = 1};
  Track track = cascade_track(self, slot, horizontal);
  for (int i = 0; i < self->n_stages; i++) {
    const FusionNode *stage = self->stages[i];
    const Track behind = track_through(track, stage);
    reach.first = 0;
    reach.last = (behind.horizontal ? stage->inputs[0]->width : stage->inputs[0]->height) - 1;
    if (stage->type == FUSION_NODE_RESAMPLE)
      reach_through_resample(&reach, stage, track);
    else if (stage->type == FUSION_NODE_STENCIL)
      reach.taps +=
          (track.horizontal ? stage->stencil.window_width : stage->stencil.window_height) - 1;
    reach.taps = MIN(reach.taps, reach.last - reach.first + 1);
    reach.most_taps = MAX(reach.most_taps, reach.taps);
    track = behind;
  }
  return reach;
}

Reach cascade_greatest_reach(const Cascade *self, gboolean horizontal) {
  Reach most = {0};
  for (int slot = 0; slot < cascade_slots(self); slot++) {
    const Reach reach = cascade_reach(self, slot, horizontal);
    most = (Reach){fmax(most.scale, reach.scale), MAX(most.taps, reach.taps),
                   MAX(most.most_taps, reach.most_taps), 0, MAX(most.last, reach.last)};
  }
  return most;
}
