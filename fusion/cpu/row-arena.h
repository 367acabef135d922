/* The memory of one thread's rows and tables. */
#pragma once

#include <glib.h>

#define ARENA_ALIGNMENT 64

/* Hands out pieces of one block. Without a base it only adds up their sizes. */
typedef struct {
  guint8 *base;
  gsize used;
} Arena;

static inline void *arena_take(Arena *arena, gsize size) {
  void *piece = arena->base ? arena->base + arena->used : NULL;
  arena->used += (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  return piece;
}
