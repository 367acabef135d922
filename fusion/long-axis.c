#include "fusion/long-axis.h"

#include "fusion/weights.h"

/* A window with more taps takes one thread too long. */
#define LONGEST_WINDOW 192
/* Below this scale, filtering down the columns first leaves too large a picture. */
#define LEAST_SCALE_DOWN 4
/* Rows are loaded in vectors of up to this many samples. */
#define COLUMN_UNIT 16

static gboolean is_long(const FusionNode *node, gboolean horizontal) {
  return fusion_resample_most_taps(node, horizontal) > LONGEST_WINDOW;
}

static FusionAxis *axis_of(FusionSampling *sampling, gboolean horizontal) {
  return horizontal ? &sampling->x : &sampling->y;
}

static FusionNode *build_half(FusionBuilder *builder, FusionNode *draft,
                              const FusionSampling *samplings, gboolean horizontal) {
  draft->resample.samplings = samplings;
  if (is_long(draft, horizontal))
    draft->resample.long_axis = horizontal ? FUSION_LONG_X : FUSION_LONG_Y;
  return fusion_build(builder, draft);
}

FusionNode *fusion_build_resample(FusionBuilder *builder, const FusionNode *draft) {
  if (!builder->splits_long_axes || !(is_long(draft, TRUE) || is_long(draft, FALSE)))
    return fusion_build(builder, draft);
  const gboolean x_first = fusion_resample_greatest_scale(draft, FALSE) < LEAST_SCALE_DOWN;
  FusionSampling *early = fusion_arena_new(&builder->arena, FusionSampling, draft->slots);
  FusionSampling *late = fusion_arena_new(&builder->arena, FusionSampling, draft->slots);
  int kept = 1;
  for (int s = 0; s < draft->slots; s++) {
    early[s] = late[s] = draft->resample.samplings[s];
    FusionAxis *waiting = axis_of(&late[s], !x_first);
    const int start = x_first ? waiting->first : waiting->first / COLUMN_UNIT * COLUMN_UNIT;
    *axis_of(&early[s], !x_first) = (FusionAxis){start, 1, waiting->first, waiting->last};
    *axis_of(&late[s], x_first) =
        (FusionAxis){0, 1, 0, (x_first ? draft->width : draft->height) - 1};
    *waiting = (FusionAxis){waiting->origin - start, waiting->scale, waiting->first - start,
                            waiting->last - start};
    late[s].from = s;
    kept = MAX(kept, waiting->last + 1);
  }
  /* Windows that move keep the graph's shape until they double or halve. */
  if (draft->resample.may_move)
    kept = MIN(1 << g_bit_storage(kept - 1),
               x_first ? draft->inputs[0]->height : draft->inputs[0]->width);

  FusionNode first = *draft, second = *draft;
  *(x_first ? &first.height : &first.width) = kept;
  second.inputs[0] = build_half(builder, &first, early, x_first);
  return build_half(builder, &second, late, !x_first);
}
