/* The row node that turns: all of a MOVE node that transposes, or the end of a turned cascade. */
#include "fusion/cpu/edges.h"
#include "fusion/cpu/row-node.h"

static Line input_line(const RowNode *self, gboolean horizontal) {
  const RowNode *input = self->inputs[0];
  if (self->node->type == FUSION_NODE_MOVE)
    return line_of(self->node, self->slot, horizontal);
  return (Line){0, 1, horizontal ? input->width : input->height, FUSION_REPLICATE};
}

static void transpose_reserve(RowNode *self, Arena *arena) {
  gsize lines = (gsize)TRANSPOSE_BLOCK * self->channels;
  self->transpose.block = arena_take(arena, lines * ring_pitch(self->width) * sizeof(float));
}

static void transpose_bind(RowNode *self) {
  self->transpose.first = -1;
}

/* The row nodes under a transpose are its own, and are bound anew to each block of rows. */
static void transpose_block(RowNode *self, int first, gsize pitch) {
  RowNode *input = self->inputs[0];
  const Line across = input_line(self, TRUE), down = input_line(self, FALSE);
  const int ends[] = {line_source(&across, first),
                      line_source(&across, MIN(first + TRANSPOSE_BLOCK, self->height) - 1)};
  const Span columns = {MIN(ends[0], ends[1]), MAX(ends[0], ends[1]) + 1};
  const gboolean is_move = self->node->type == FUSION_NODE_MOVE;
  row_nodes_clear(input);
  row_node_demand(input, is_move ? self->node->move.shifts[self->slot].from : self->slot, columns);
  row_nodes_bind(input);
  for (int x = self->span.x0; x < self->span.x1; x += TRANSPOSE_ROWS) {
    Row *held[TRANSPOSE_ROWS];
    for (int k = 0; k < TRANSPOSE_ROWS; k++)
      held[k] = row_node_pull(input, line_source(&down, MIN(x + k, self->span.x1 - 1)));
    for (int c = 0; c < self->channels; c++) {
      const float *lines[TRANSPOSE_ROWS];
      for (int k = 0; k < TRANSPOSE_ROWS; k++)
        lines[k] = row_at(held[k], c, columns.x0);
      self->context->kernels->transpose(self->transpose.block + c * pitch + (x - self->span.x0),
                                        pitch * self->channels, lines, span_length(columns));
    }
    for (int k = 0; k < TRANSPOSE_ROWS; k++)
      row_release(held[k]);
  }
  self->transpose.first = first;
  self->transpose.first_column = columns.x0;
}

static void transpose_fill(RowNode *self, Row *row, int y) {
  const Line across = input_line(self, TRUE);
  const gsize floats = (gsize)row->pitch * self->channels;
  if (self->transpose.first != y - y % TRANSPOSE_BLOCK)
    transpose_block(self, y - y % TRANSPOSE_BLOCK, row->pitch);
  const int line = line_source(&across, y) - self->transpose.first_column;
  row_node_take_line(self, row, self->transpose.block + line * floats);
}

const RowNodeClass transpose_row_class = {.reserve = transpose_reserve,
                                          .bind = transpose_bind,
                                          .fill = transpose_fill,
                                          .owns_inputs = TRUE};
