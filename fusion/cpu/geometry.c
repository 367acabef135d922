/* The steps that only move samples: shifts, flips, padding, borders and transposes. */
#include "fusion/cpu/step.h"

#include <string.h>

/* Sample i is the input's sample shift + direction * i, continued past its ends by `edge`. */
typedef struct {
  int shift, direction, size;
  FusionEdge edge;
} Line;

typedef struct {
  int slot;
  Line x, y;
} Remap;

/* Returns -1 where the value is zero. */
static int line_source(const Line *line, int i) {
  int at = line->shift + line->direction * i;
  if (at >= 0 && at < line->size)
    return at;
  if (line->edge == FUSION_ZERO)
    return -1;
  if (line->edge == FUSION_REPLICATE || line->size == 1)
    return at < 0 ? 0 : line->size - 1;
  int period = 2 * (line->size - 1);
  at = ABS(at) % period;
  return at < line->size ? at : period - at;
}

/* The part of `span` that falls within the input. It lies in `span` even if it is empty. */
static Span line_inside(const Line *line, Span span) {
  int first = line->direction > 0 ? -line->shift : line->shift - line->size + 1;
  return (Span){CLAMP(first, span.x0, span.x1), CLAMP(first + line->size, span.x0, span.x1)};
}

static Remap remap_of(const Step *step) {
  const Step *input = step->inputs[0];
  if (step->node->type == FUSION_NODE_PAD) {
    const FusionPadNode *pad = &step->node->pad;
    return (Remap){step->slot,
                   {-pad->left, 1, input->width, pad->edge},
                   {-pad->top, 1, input->height, pad->edge}};
  }
  const FusionMoveNode *move = &step->node->move;
  const FusionShift *shift = &move->shifts[step->slot];
  return (Remap){shift->from,
                 {shift->x, move->flip_x ? -1 : 1, input->width, FUSION_REPLICATE},
                 {shift->y, move->flip_y ? -1 : 1, input->height, FUSION_REPLICATE}};
}

static void demand_column(Step *step, const Remap *remap, int x) {
  int column = line_source(&remap->x, x);
  if (column >= 0)
    step_demand(step->inputs[0], remap->slot, (Span){column, column + 1});
}

static void remap_bind(Step *step) {
  Remap remap = remap_of(step);
  Span inside = line_inside(&remap.x, step->span);
  for (int x = step->span.x0; x <= inside.x0 && x < step->span.x1; x++)
    demand_column(step, &remap, x);
  for (int x = MAX(inside.x1 - 1, step->span.x0); x < step->span.x1; x++)
    demand_column(step, &remap, x);
}

static void remap_margin(Row *row, const Row *in, int channel, const Line *line, Span margin) {
  for (int x = margin.x0; x < margin.x1; x++) {
    int column = line_source(line, x);
    *row_at(row, channel, x) = column < 0 ? 0 : *row_at(in, channel, column);
  }
}

static void remap_fill(Step *step, Row *row, int y) {
  const CpuKernels *kernels = step->frame->kernels;
  Remap remap = remap_of(step);
  Span span = step->span, inside = line_inside(&remap.x, span);
  int from_y = line_source(&remap.y, y), n = span_length(inside);
  if (from_y < 0 || (n == 0 && remap.x.edge == FUSION_ZERO)) {
    for (int c = 0; c < step->channels; c++)
      kernels->fill(row_at(row, c, span.x0), 0, span_length(span));
    return;
  }
  Row *in = step_pull(step->inputs[0], from_y);
  for (int c = 0; c < step->channels; c++) {
    float *out = row_at(row, c, inside.x0);
    if (n > 0 && remap.x.direction > 0)
      memcpy(out, row_at(in, c, line_source(&remap.x, inside.x0)), n * sizeof(float));
    else if (n > 0)
      kernels->reverse(out, row_at(in, c, line_source(&remap.x, inside.x1 - 1)), n);
    remap_margin(row, in, c, &remap.x, (Span){span.x0, inside.x0});
    remap_margin(row, in, c, &remap.x, (Span){inside.x1, span.x1});
  }
  row_release(in);
}

const StepKind remap_step = {.bind = remap_bind, .fill = remap_fill};

static Span border_inside(const Step *step) {
  const FusionBox *box = &step->node->border.boxes[step->slot];
  if (box->y1 <= box->y0)
    return (Span){0, 0};
  return (Span){MAX(box->x0, step->span.x0), MIN(box->x1, step->span.x1)};
}

static void border_bind(Step *step) {
  step_demand(step->inputs[0], step->slot, border_inside(step));
}

static void border_fill(Step *step, Row *row, int y) {
  const FusionBorderNode *border = &step->node->border;
  const FusionBox *box = &border->boxes[step->slot];
  Span inside = border_inside(step);
  gboolean blank = y < box->y0 || y >= box->y1 || span_length(inside) <= 0;
  /* The margins of a row that was used before already have the colour. */
  if (row->fresh || (blank && !row->blank))
    for (int c = 0; c < step->channels; c++)
      step->frame->kernels->fill(row_at(row, c, step->span.x0), (float)border->color[c],
                                 span_length(step->span));
  row->blank = blank;
  if (blank)
    return;
  Row *in = step_pull(step->inputs[0], y);
  for (int c = 0; c < step->channels; c++)
    memcpy(row_at(row, c, inside.x0), row_at(in, c, inside.x0),
           span_length(inside) * sizeof(float));
  row_release(in);
}

const StepKind border_step = {.bind = border_bind, .fill = border_fill};

static void transpose_reserve(Step *step, Arena *arena) {
  gsize lines = (gsize)TRANSPOSE_BLOCK * step->channels;
  step->transpose.block = arena_take(arena, lines * step_pitch(step->width) * sizeof(float));
}

static void transpose_bind(Step *step) {
  step->transpose.first = -1;
}

/* The steps under a transpose are its own, and are bound anew to each block of columns. */
static void transpose_block(Step *step, int first, gsize pitch) {
  Step *input = step->inputs[0];
  Span columns = {first, MIN(first + TRANSPOSE_BLOCK, input->width)};
  steps_clear(input);
  step_demand(input, step->slot, columns);
  steps_bind(input);
  for (int x = step->span.x0; x < step->span.x1; x += TRANSPOSE_ROWS) {
    Row *held[TRANSPOSE_ROWS];
    for (int k = 0; k < TRANSPOSE_ROWS; k++)
      held[k] = step_pull(input, MIN(x + k, step->span.x1 - 1));
    for (int c = 0; c < step->channels; c++) {
      const float *lines[TRANSPOSE_ROWS];
      for (int k = 0; k < TRANSPOSE_ROWS; k++)
        lines[k] = row_at(held[k], c, first);
      step->frame->kernels->transpose(step->transpose.block + c * pitch + (x - step->span.x0),
                                      pitch * step->channels, lines, span_length(columns));
    }
    for (int k = 0; k < TRANSPOSE_ROWS; k++)
      row_release(held[k]);
  }
  step->transpose.first = first;
}

static void transpose_fill(Step *step, Row *row, int y) {
  int line = y % TRANSPOSE_BLOCK;
  gsize floats = (gsize)row->pitch * step->channels;
  if (step->transpose.first != y - line)
    transpose_block(step, y - line, row->pitch);
  memcpy(row->data, step->transpose.block + line * floats, floats * sizeof(float));
}

const StepKind transpose_step = {transpose_reserve, transpose_bind, transpose_fill};
