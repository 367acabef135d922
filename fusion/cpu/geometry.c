/* The row nodes that only move samples: shifts, flips, padding and borders. */
#include "fusion/cpu/edges.h"
#include "fusion/cpu/row-node.h"

#include <string.h>

typedef struct {
  int slot;
  Line x, y;
} Remap;

/* The part of `span` that falls within the input. It lies in `span` even if it is empty. */
static Span line_inside(const Line *line, Span span) {
  int first = line->direction > 0 ? -line->shift : line->shift - line->size + 1;
  return (Span){CLAMP(first, span.x0, span.x1), CLAMP(first + line->size, span.x0, span.x1)};
}

static Remap remap_of(const RowNode *self) {
  return (Remap){track_through((Track){self->slot}, self->node).slot,
                 line_of(self->node, self->slot, TRUE), line_of(self->node, self->slot, FALSE)};
}

static void demand_column(RowNode *self, const Remap *remap, int x) {
  int column = line_source(&remap->x, x);
  if (column >= 0)
    row_node_demand(self->inputs[0], remap->slot, (Span){column, column + 1});
}

static void remap_bind(RowNode *self) {
  Remap remap = remap_of(self);
  Span inside = line_inside(&remap.x, self->span);
  for (int x = self->span.x0; x <= inside.x0 && x < self->span.x1; x++)
    demand_column(self, &remap, x);
  for (int x = MAX(inside.x1 - 1, self->span.x0); x < self->span.x1; x++)
    demand_column(self, &remap, x);
}

static void remap_margin(Row *row, const Row *in, int channel, const Line *line, Span margin) {
  for (int x = margin.x0; x < margin.x1; x++) {
    int column = line_source(line, x);
    *row_at(row, channel, x) = column < 0 ? 0 : *row_at(in, channel, column);
  }
}

static void remap_fill(RowNode *self, Row *row, int y) {
  const CpuKernels *kernels = self->context->kernels;
  Remap remap = remap_of(self);
  Span span = self->span, inside = line_inside(&remap.x, span);
  int from_y = line_source(&remap.y, y), n = span_length(inside);
  row_use_own_room(row, self->channels);
  if (from_y < 0 || (n == 0 && remap.x.edge == FUSION_ZERO)) {
    for (int c = 0; c < self->channels; c++)
      kernels->fill(row_at(row, c, span.x0), 0, span_length(span));
    return;
  }
  /* The first margin is reflected backwards. */
  if (remap.y.edge == FUSION_REFLECT && y == (self->runs_upwards ? self->height - 1 : 0))
    row_node_pull_in_order(self->inputs[0], y ? remap.y.size - self->usage.rows : 0,
                           self->usage.rows);
  Row *in = row_node_pull(self->inputs[0], from_y);
  const gboolean borrows =
      n == span_length(span) && remap.x.direction > 0 && row_node_may_borrow(self, self->inputs[0]);
  for (int c = 0; c < self->channels; c++) {
    float *out = row_at(row, c, inside.x0);
    if (borrows)
      row->channels[c] = row_at(in, c, line_source(&remap.x, span.x0));
    else if (n > 0 && remap.x.direction > 0)
      memcpy(out, row_at(in, c, line_source(&remap.x, inside.x0)), n * sizeof(float));
    else if (n > 0)
      kernels->reverse(out, row_at(in, c, line_source(&remap.x, inside.x1 - 1)), n);
    remap_margin(row, in, c, &remap.x, (Span){span.x0, inside.x0});
    remap_margin(row, in, c, &remap.x, (Span){inside.x1, span.x1});
  }
  row_release(in);
}

const RowNodeClass remap_row_class = {.bind = remap_bind, .fill = remap_fill};

static Span border_inside(const RowNode *self) {
  const FusionBox *box = &self->node->border.boxes[self->slot];
  if (box->y1 <= box->y0)
    return (Span){0, 0};
  return (Span){MAX(box->x0, self->span.x0), MIN(box->x1, self->span.x1)};
}

static void border_bind(RowNode *self) {
  row_node_demand(self->inputs[0], self->slot, border_inside(self));
}

static void border_fill(RowNode *self, Row *row, int y) {
  const FusionBorderNode *border = &self->node->border;
  const FusionBox *box = &border->boxes[self->slot];
  Span inside = border_inside(self);
  gboolean blank = y < box->y0 || y >= box->y1 || span_length(inside) <= 0;
  const gboolean borrows =
      span_length(inside) == span_length(self->span) && row_node_may_borrow(self, self->inputs[0]);
  row_use_own_room(row, self->channels);
  /* The margins of a row that was used before already have the colour. */
  if (row->fresh || (blank && !row->blank))
    for (int c = 0; c < self->channels; c++)
      self->context->kernels->fill(row_at(row, c, self->span.x0), (float)border->color[c],
                                   span_length(self->span));
  row->blank = blank;
  if (blank)
    return;
  Row *in = row_node_pull(self->inputs[0], y);
  for (int c = 0; c < self->channels; c++)
    if (borrows)
      row->channels[c] = row_at(in, c, inside.x0);
    else
      memcpy(row_at(row, c, inside.x0), row_at(in, c, inside.x0),
             span_length(inside) * sizeof(float));
  row_release(in);
}

const RowNodeClass border_row_class = {.bind = border_bind, .fill = border_fill};
