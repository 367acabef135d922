#include "fusion/view.h"

#include <math.h>
#include <string.h>

#include "fusion/long-axis.h"
#include "fusion/weights.h"

/* Far above the error of a position, and far below the distance of any other from halfway. */
#define TIE_BREAK (1.0 / (1 << 18))

FusionGrid fusion_grid_of_chroma(const FusionPicture *picture, int left, int top) {
  int shift_x = picture->format->chroma_shift_x, shift_y = picture->format->chroma_shift_y;
  return (FusionGrid){{shift_x, shift_x && picture->cosited_x, left & ((1 << shift_x) - 1)},
                      {shift_y, shift_y && picture->cosited_y, top & ((1 << shift_y) - 1)}};
}

int fusion_grid_samples(const FusionGridAxis *axis, int pixels) {
  return ((pixels - 1 + axis->parity) >> axis->shift) + 1;
}

double fusion_grid_site(const FusionGridAxis *axis) {
  return (axis->cosited ? 0 : ((1 << axis->shift) - 1) / 2.0) - axis->parity;
}

FusionView fusion_view_whole(FusionBuilder *builder, const FusionPicture *picture,
                             FusionGrid grid) {
  FusionSampling *samplings = fusion_arena_new(&builder->arena, FusionSampling, picture->slots);
  for (int s = 0; s < picture->slots; s++)
    samplings[s] =
        (FusionSampling){s, {0, 1, 0, picture->width - 1}, {0, 1, 0, picture->height - 1}};
  return (FusionView){.width = fusion_grid_samples(&grid.x, picture->width),
                      .height = fusion_grid_samples(&grid.y, picture->height),
                      .slots = picture->slots,
                      .grid = grid,
                      .samplings = samplings,
                      .method = FUSION_BILINEAR,
                      .antialias = TRUE,
                      .tie_x = 1,
                      .tie_y = 1};
}

gboolean fusion_views_equal(const FusionView *a, const FusionView *b) {
  gboolean equal = a->width == b->width && a->height == b->height && a->slots == b->slots &&
                   memcmp(&a->grid, &b->grid, sizeof a->grid) == 0 &&
                   a->transpose == b->transpose && a->resizes == b->resizes &&
                   a->method == b->method && a->antialias == b->antialias && a->tie_x == b->tie_x &&
                   a->tie_y == b->tie_y && !a->mover == !b->mover;
  for (int s = 0; equal && s < a->slots; s++)
    equal = fusion_samplings_equal(&a->samplings[s], &b->samplings[s]);
  return equal;
}

static FusionAxis axis_through(const FusionAxis *view, const FusionAxis *axis_map,
                               gboolean resizes) {
  FusionAxis axis = {.origin = axis_map->origin + axis_map->scale * view->origin,
                     .scale = axis_map->scale * view->scale,
                     .first = axis_map->first,
                     .last = axis_map->last};
  if (resizes)
    return axis;
  int a = (int)(axis_map->origin + axis_map->scale * view->first);
  int b = (int)(axis_map->origin + axis_map->scale * view->last);
  axis.first = CLAMP(MIN(a, b), axis_map->first, axis_map->last);
  axis.last = CLAMP(MAX(a, b), axis_map->first, axis_map->last);
  return axis;
}

static int sign(double value) {
  return value < 0 ? -1 : 1;
}

FusionView fusion_view_through(FusionBuilder *builder, const FusionView *view,
                               const FusionAxisMap *axis_map) {
  FusionSampling *samplings = fusion_arena_new(&builder->arena, FusionSampling, view->slots);
  for (int s = 0; s < view->slots; s++) {
    const FusionSampling *outer = &view->samplings[s], *inner = &axis_map->samplings[outer->from];
    samplings[s].from = inner->from;
    samplings[s].x =
        axis_through(axis_map->transpose ? &outer->y : &outer->x, &inner->x, axis_map->resizes);
    samplings[s].y =
        axis_through(axis_map->transpose ? &outer->x : &outer->y, &inner->y, axis_map->resizes);
  }
  FusionView result = *view;
  result.samplings = samplings;
  result.transpose = !view->transpose != !axis_map->transpose;
  result.mover = axis_map->may_move ? axis_map : view->mover;
  result.tie_x = sign(axis_map->samplings[0].x.scale);
  result.tie_y = sign(axis_map->samplings[0].y.scale);
  if (axis_map->resizes) {
    result.resizes = TRUE;
    result.method = axis_map->method;
    result.antialias = axis_map->antialias;
  } else {
    result.tie_x *= axis_map->transpose ? view->tie_y : view->tie_x;
    result.tie_y *= axis_map->transpose ? view->tie_x : view->tie_y;
  }
  return result;
}

/* The samples whose first pixel shows one of the picture's pixels `begin` ... `end` - 1. */
static void span_seen(const FusionAxis *axis, int shift, int size, int begin, int end, int *from,
                      int *to) {
  int origin = (int)axis->origin, round_up = (1 << shift) - 1;
  int low = axis->scale > 0 ? begin - origin : origin - end + 1;
  *from = CLAMP((low + round_up) >> shift, 0, size);
  *to = CLAMP((low + end - begin + round_up) >> shift, *from, size);
}

const FusionBox *fusion_view_boxes(FusionBuilder *builder, const FusionView *view,
                                   const FusionBox *boxes) {
  FusionBox *seen = fusion_arena_new(&builder->arena, FusionBox, view->slots);
  for (int s = 0; s < view->slots; s++) {
    const FusionSampling *sampling = &view->samplings[s];
    FusionBox box = boxes[sampling->from];
    if (view->transpose)
      box = (FusionBox){box.y0, box.x0, box.y1, box.x1};
    span_seen(view->transpose ? &sampling->y : &sampling->x, view->grid.x.shift, view->width,
              box.x0, box.x1, &seen[s].x0, &seen[s].x1);
    span_seen(view->transpose ? &sampling->x : &sampling->y, view->grid.y.shift, view->height,
              box.y0, box.y1, &seen[s].y0, &seen[s].y1);
  }
  return seen;
}

/* One of the node's axes, and the result's axis that follows it. */
typedef struct {
  FusionGridAxis have, want;
  int have_size, want_size; /* in samples */
  int have_pixels;
  gboolean same_grid; /* stored and wanted chroma are labelled alike, and nothing resizes */
  double have_site, want_site, samples_a_pixel;
} AxisTask;

static AxisTask with_sites(AxisTask task) {
  task.have_site = fusion_grid_site(&task.have);
  task.want_site = fusion_grid_site(&task.want);
  task.samples_a_pixel = 1.0 / (1 << task.have.shift);
  return task;
}

/* Whether the result's first sample covers the same pixels as one of the node's. */
static gboolean starts_on_block(const AxisTask *task, const FusionAxis *pixels) {
  int first = (int)pixels->origin + task->have.parity, mask = (1 << task->have.shift) - 1;
  if (pixels->scale > 0)
    return (first & mask) == 0;
  return (first & mask) == mask || (int)pixels->origin == task->have_pixels - 1;
}

/* From pixels to the samples of the two grids, with the scale made positive. */
static inline FusionAxis axis_in_samples(const AxisTask *task, const FusionAxis *pixels) {
  const FusionGridAxis *have = &task->have;
  int margin = have->shift > 0;
  FusionAxis axis = {
      .origin = (pixels->origin + pixels->scale * task->want_site - task->have_site) *
                task->samples_a_pixel,
      .scale = pixels->scale * (1 << task->want.shift) * task->samples_a_pixel,
      .first = MAX(((pixels->first + have->parity) >> have->shift) - margin, 0),
      .last = MIN(((pixels->last + have->parity) >> have->shift) + margin, task->have_size - 1)};
  if (task->same_grid && starts_on_block(task, pixels))
    axis.origin = ((int)pixels->origin + have->parity) >> have->shift;
  if (axis.scale < 0) {
    axis.origin += axis.scale * (task->want_size - 1);
    axis.scale = -axis.scale;
  }
  return axis;
}

static gboolean is_shift(const FusionAxis *axis) {
  return axis->scale == 1 && axis->origin == floor(axis->origin);
}

static gboolean same_labels(const FusionGridAxis *a, const FusionGridAxis *b) {
  return a->shift == b->shift && a->cosited == b->cosited;
}

/* Flips and turns `node`, whose slots are the view's; or with `shifts`, picks them from it too. */
static FusionNode *build_move(FusionBuilder *builder, const FusionView *view, FusionNode *node,
                              const FusionSampling *shifts) {
  FusionShift *table = fusion_arena_new(&builder->arena, FusionShift, view->slots);
  FusionNode draft = fusion_draft(FUSION_NODE_MOVE, node);
  draft.width = view->width;
  draft.height = view->height;
  draft.slots = view->slots;
  draft.move = (FusionMoveNode){.transpose = view->transpose,
                                .flip_x = view->samplings[0].x.scale < 0,
                                .flip_y = view->samplings[0].y.scale < 0,
                                .shifts = table};
  for (int s = 0; s < view->slots; s++) {
    table[s] = shifts
                   ? (FusionShift){shifts[s].from, (int)shifts[s].x.origin, (int)shifts[s].y.origin}
                   : (FusionShift){s};
    table[s].x += draft.move.flip_x ? (view->transpose ? view->height : view->width) - 1 : 0;
    table[s].y += draft.move.flip_y ? (view->transpose ? view->width : view->height) - 1 : 0;
  }
  return fusion_build(builder, &draft);
}

FusionNode *fusion_view_apply(FusionBuilder *builder, const FusionView *view, FusionNode *node,
                              const FusionPicture *picture, FusionGrid grid) {
  gboolean turned = view->transpose;
  gboolean same_grid = !view->resizes && same_labels(&grid.x, &view->grid.x) &&
                       same_labels(&grid.y, &view->grid.y) &&
                       (!turned || grid.x.shift == grid.y.shift);
  const AxisTask x = with_sites((AxisTask){.have = grid.x,
                                           .want = turned ? view->grid.y : view->grid.x,
                                           .have_size = node->width,
                                           .want_size = turned ? view->height : view->width,
                                           .have_pixels = picture->width,
                                           .same_grid = same_grid});
  const AxisTask y = with_sites((AxisTask){.have = grid.y,
                                           .want = turned ? view->grid.x : view->grid.y,
                                           .have_size = node->height,
                                           .want_size = turned ? view->width : view->height,
                                           .have_pixels = picture->height,
                                           .same_grid = same_grid});

  FusionSampling *samplings = fusion_arena_new(&builder->arena, FusionSampling, view->slots);
  gboolean only_shifts = TRUE, shrinks = FALSE;
  for (int s = 0; s < view->slots; s++) {
    const FusionSampling *pixels = &view->samplings[s];
    samplings[s] = (FusionSampling){pixels->from, axis_in_samples(&x, &pixels->x),
                                    axis_in_samples(&y, &pixels->y)};
    only_shifts = only_shifts && is_shift(&samplings[s].x) && is_shift(&samplings[s].y);
    shrinks |= samplings[s].x.scale > 1 || samplings[s].y.scale > 1;
  }
  if (only_shifts && !view->mover)
    return build_move(builder, view, node, samplings);

  for (int s = 0; view->method == FUSION_NEAREST && s < view->slots; s++) {
    samplings[s].x.origin += view->tie_x * TIE_BREAK;
    samplings[s].y.origin += view->tie_y * TIE_BREAK;
  }
  FusionNode draft = fusion_draft(FUSION_NODE_RESAMPLE, node);
  draft.width = x.want_size;
  draft.height = y.want_size;
  draft.slots = view->slots;
  draft.resample = (FusionResampleNode){.method = view->method,
                                        .antialias = view->antialias,
                                        .may_move = view->mover != NULL,
                                        .samplings = samplings};
  /* A window that passes through a scale of 1 keeps its filter, and so its kernel, wherever that
   * filter gives the same. */
  if (view->mover && !view->resizes &&
      (only_shifts || (!shrinks && view->mover->method == FUSION_BILINEAR))) {
    draft.resample.method = view->mover->method;
    draft.resample.antialias = view->mover->antialias;
  }
  return build_move(builder, view, fusion_build_resample(builder, &draft), NULL);
}
