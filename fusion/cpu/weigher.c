#include "fusion/cpu/weigher.h"

#include "fusion/cpu/edges.h"

#include <math.h>

#define MEMO_WEIGHTS (1 << 16)
/* Smaller products change no float, and could lead to denormal ones, which are slow. */
#define NEGLIGIBLE 1e-12F

typedef struct {
  int start, count;
  const float *weights;
} Taps;

typedef struct {
  int slot, index; /* the slot is -1 while it is unused */
  Taps taps;
} Note;

/* The weights of a resize within the cascade, each of which many outputs need. */
typedef struct {
  int n_notes, stride;
  Note *notes;
  float *weights;
} Memo;

struct Weigher {
  const Cascade *cascade;
  gboolean horizontal;
  Memo memos[CASCADE_MOST_STAGES];
  float *sums[2];
};

static Memo memo_new(const FusionNode *node, gboolean horizontal, int most_notes, Arena *arena) {
  Memo memo = {.stride = 1};
  for (int slot = 0; slot < node->slots; slot++) {
    const FusionAxis *axis = fusion_resample_axis(node, slot, horizontal);
    memo.stride = MAX(memo.stride, fusion_resample_support(&node->resample, axis).count);
  }
  memo.n_notes = CLAMP(MEMO_WEIGHTS / memo.stride, 1, most_notes);
  memo.notes = arena_take(arena, memo.n_notes * sizeof(Note));
  memo.weights = arena_take(arena, (gsize)memo.n_notes * memo.stride * sizeof(float));
  for (int i = 0; memo.notes && i < memo.n_notes; i++)
    memo.notes[i].slot = -1;
  return memo;
}

Weigher *weigher_new(const Cascade *cascade, gboolean horizontal, Arena *arena) {
  Weigher weigher = {cascade, horizontal};
  Track track = cascade_track(cascade, 0, horizontal);
  for (int i = 0; i < cascade->n_stages; i++) {
    const FusionNode *stage = cascade->stages[i];
    const int outputs = track.horizontal ? stage->width : stage->height;
    if (stage->type == FUSION_NODE_RESAMPLE)
      weigher.memos[i] = memo_new(stage, track.horizontal, i ? outputs : 1, arena);
    track = track_through(track, stage);
  }
  const int most =
      cascade->n_stages > 1 ? cascade_greatest_reach(cascade, horizontal).most_taps : 0;
  for (int k = 0; k < 2; k++)
    weigher.sums[k] = arena_take(arena, most * sizeof(float));
  Weigher *result = arena_take(arena, sizeof weigher);
  if (result)
    *result = weigher;
  return result;
}

static Taps resample_taps(const Memo *memo, const FusionNode *node, Track track, int index) {
  const int place = index < memo->n_notes ? index : index % memo->n_notes;
  Note *note = &memo->notes[place];
  if (note->slot != track.slot || note->index != index) {
    float *weights = memo->weights + (gsize)place * memo->stride;
    *note = (Note){track.slot, index, {.weights = weights}};
    note->taps.count = fusion_resample_weights(
        &node->resample, fusion_resample_axis(node, track.slot, track.horizontal), index,
        &note->taps.start, weights);
  }
  return note->taps;
}

/* `track` is on the stage's output. */
static Taps stage_taps(const Memo *memo, const FusionNode *stage, Track track, int index) {
  static const float none = 0, whole = 1;
  if (stage->type == FUSION_NODE_RESAMPLE)
    return resample_taps(memo, stage, track, index);
  if (stage->type == FUSION_NODE_STENCIL) {
    const FusionStencilNode *stencil = &stage->stencil;
    const int count = track.horizontal ? stencil->window_width : stencil->window_height;
    return (Taps){index, count, count > 1 ? stencil->constants : &whole};
  }
  if (stage->type == FUSION_NODE_BORDER) {
    const FusionBox *box = &stage->border.boxes[track.slot];
    const int begin = track.horizontal ? box->x0 : box->y0,
              end = track.horizontal ? box->x1 : box->y1;
    return (Taps){index, 1, index >= begin && index < end ? &whole : &none};
  }
  const Line line = line_of(stage, track.slot, track_through(track, stage).horizontal);
  return (Taps){line_source(&line, index), 1, &whole};
}

static Taps multiply(const Memo *memo, const FusionNode *stage, Track track, Taps outer,
                     float *sums) {
  int begin = G_MAXINT, end = 0;
  for (int i = 0; i < outer.count; i++) {
    const Taps inner = stage_taps(memo, stage, track, outer.start + i);
    begin = MIN(begin, inner.start);
    end = MAX(end, inner.start + inner.count);
  }
  for (int i = begin; i < end; i++)
    sums[i - begin] = 0;
  for (int i = 0; i < outer.count; i++) {
    if (fabsf(outer.weights[i]) < NEGLIGIBLE)
      continue;
    const Taps inner = stage_taps(memo, stage, track, outer.start + i);
    for (int k = 0; k < inner.count; k++)
      sums[inner.start - begin + k] += outer.weights[i] * inner.weights[k];
  }
  return (Taps){begin, end - begin, sums};
}

const float *weigher_weigh(Weigher *self, int slot, int index, int *start, int *count) {
  const Cascade *cascade = self->cascade;
  Track track = cascade_track(cascade, slot, self->horizontal);
  Taps taps = resample_taps(self->memos, cascade->stages[0], track, index);
  for (int i = 1; i < cascade->n_stages; i++) {
    track = track_through(track, cascade->stages[i - 1]);
    taps = multiply(&self->memos[i], cascade->stages[i], track, taps, self->sums[i & 1]);
  }
  *start = taps.start;
  *count = taps.count;
  return taps.weights;
}
