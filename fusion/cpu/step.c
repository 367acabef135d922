/* Binding steps, and their rings of rows. */
#include "fusion/cpu/step.h"

void *arena_take(Arena *arena, gsize size) {
  void *part = arena->base ? arena->base + arena->used : NULL;
  arena->used += (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  return part;
}

int step_pitch(int columns) {
  /* An odd number of cache lines spreads a ring's rows over all of the cache's sets. */
  return round_up(columns + CPU_SLACK, 16) | 16;
}

/* Room for whole rows, of which a narrow span touches only the beginning. */
void step_reserve(Step *step, Arena *arena) {
  gsize lines = (gsize)step->n_rows * step->channels;
  step->rows = arena_take(arena, step->n_rows * sizeof(Row));
  step->ring = arena_take(arena, lines * step_pitch(step->width) * sizeof(float));
  if (step->kind->reserve)
    step->kind->reserve(step, arena);
}

void steps_clear(Step *last) {
  for (Step *step = last; step; step = step->earlier)
    step->span = (Span){0, 0};
}

void step_demand(Step *step, int slot, Span span) {
  if (span_length(span) <= 0)
    return;
  g_assert(span.x0 >= 0 && span.x1 <= step->width);
  if (span_length(step->span) > 0) {
    /* All paths from a pass to a node cross the same operations, and so agree on the slot. */
    g_assert(step->slot == slot);
    span = (Span){MIN(span.x0, step->span.x0), MAX(span.x1, step->span.x1)};
  }
  step->slot = slot;
  step->span = span;
}

void steps_bind(Step *last) {
  for (Step *step = last; step; step = step->earlier) {
    if (span_length(step->span) <= 0)
      continue;
    if (step->kind->bind)
      step->kind->bind(step);
    int pitch = step_pitch(span_length(step->span));
    for (int i = 0; i < step->n_rows; i++)
      step->rows[i] = (Row){.data = step->ring + (gsize)i * step->channels * pitch,
                            .x0 = step->span.x0,
                            .pitch = pitch,
                            .y = -1,
                            .fresh = TRUE};
  }
}

Row *step_pull(Step *step, int y) {
  Row *row = step->n_rows == 1 ? step->rows : &step->rows[(guint)y % (guint)step->n_rows];
  if (row->y != y) {
    /* A ring has more rows than its users can hold at once. */
    if (row->holders > 0)
      for (row = step->rows; row->holders > 0;)
        row++;
    step->kind->fill(step, row, y);
    row->y = y;
    row->fresh = FALSE;
  }
  row->holders++;
  return row;
}
