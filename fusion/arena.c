#include "fusion/arena.h"

#include <string.h>

enum { ALIGNMENT = 16, SMALLEST_CHUNK = 16384 };

struct FusionArenaChunk {
  FusionArenaChunk *older;
  gsize size;
  _Alignas(ALIGNMENT) guint8 data[];
};

void *fusion_arena_alloc(FusionArena *arena, gsize size) {
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->chunks || arena->used + size > arena->chunks->size) {
    gsize room = MAX(size, arena->chunks ? 2 * arena->chunks->size : SMALLEST_CHUNK);
    FusionArenaChunk *chunk = g_malloc(sizeof *chunk + room);
    *chunk = (FusionArenaChunk){arena->chunks, room};
    *arena = (FusionArena){chunk, 0};
  }
  void *piece = arena->chunks->data + arena->used;
  arena->used += size;
  return memset(piece, 0, size);
}

void fusion_arena_reset(FusionArena *arena) {
  while (arena->chunks && arena->chunks->older) {
    FusionArenaChunk *older = arena->chunks->older;
    arena->chunks->older = older->older;
    g_free(older);
  }
  arena->used = 0;
}

void fusion_arena_clear(FusionArena *arena) {
  fusion_arena_reset(arena);
  g_clear_pointer(&arena->chunks, g_free);
}
