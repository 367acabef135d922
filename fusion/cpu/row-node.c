/* Binding row nodes, and their rings of rows. */
#include "fusion/cpu/row-node.h"

#include <string.h>

int ring_pitch(int columns) {
  /* An odd number of cache lines spreads a ring's rows over all of the cache's sets. */
  return fusion_round_up(columns + CPU_SLACK, 16) | 16;
}

/* Room for whole rows, of which a narrow span touches only the beginning. */
void row_node_reserve(RowNode *self, Arena *arena) {
  gsize lines = (gsize)self->n_rows * self->channels;
  self->rows = arena_take(arena, self->n_rows * sizeof(Row));
  self->ring = arena_take(arena, lines * ring_pitch(self->width) * sizeof(float));
  if (self->class->reserve)
    self->class->reserve(self, arena);
}

void row_nodes_clear(RowNode *last) {
  for (RowNode *self = last; self; self = self->earlier)
    self->span = (Span){0, 0};
}

void row_node_demand(RowNode *self, int slot, Span span) {
  if (span_length(span) <= 0)
    return;
  g_assert(span.x0 >= 0 && span.x1 <= self->width);
  if (span_length(self->span) > 0) {
    /* All paths from a pass to a node cross the same operations, and so agree on the slot. */
    g_assert(self->slot == slot);
    span = (Span){MIN(span.x0, self->span.x0), MAX(span.x1, self->span.x1)};
  }
  self->slot = slot;
  self->span = span;
}

void row_node_bind_in_place(RowNode *self) {
  for (int i = 0; i < self->n_inputs; i++)
    row_node_demand(self->inputs[i], self->slot, self->span);
}

void row_nodes_bind(RowNode *last) {
  for (RowNode *self = last; self; self = self->earlier) {
    if (span_length(self->span) <= 0)
      continue;
    if (self->class->bind)
      self->class->bind(self);
    int pitch = ring_pitch(span_length(self->span));
    for (int i = 0; i < self->n_rows; i++) {
      self->rows[i] = (Row){.room = self->ring + (gsize)i * self->channels * pitch,
                            .x0 = self->span.x0,
                            .pitch = pitch,
                            .y = -1,
                            .fresh = TRUE};
      row_use_own_room(&self->rows[i], self->channels);
    }
  }
}

Row *row_node_pull(RowNode *self, int y) {
  Row *row = self->n_rows == 1 ? self->rows : &self->rows[(guint)y % (guint)self->n_rows];
  if (row->y != y) {
    /* A ring has more rows than its users can hold at once. */
    if (row->holders > 0)
      for (row = self->rows; row->holders > 0;)
        row++;
    self->class->fill(self, row, y);
    row->y = y;
    row->fresh = FALSE;
  }
  row->holders++;
  return row;
}

void row_node_pull_in_order(RowNode *self, int y, int count) {
  for (int k = 0; k < count && count <= self->n_rows; k++)
    row_release(row_node_pull(self, self->runs_upwards ? y + count - 1 - k : y + k));
}

void row_node_take_line(const RowNode *self, Row *row, float *line) {
  if (self->n_rows > 1) {
    memcpy(row->room, line, (gsize)row->pitch * self->channels * sizeof(float));
    return;
  }
  row->room = line;
  row_use_own_room(row, self->channels);
}
