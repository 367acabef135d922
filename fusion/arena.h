/* Memory that is handed out piece by piece and taken back all at once, so that planning a frame
 * whose boxes moved costs no malloc. */
#pragma once

#include <glib.h>

typedef struct FusionArenaChunk FusionArenaChunk;

/* All zero is an empty arena. */
typedef struct {
  FusionArenaChunk *chunks;
  gsize used;
} FusionArena;

/* Zeroed, and aligned for any type. */
void *fusion_arena_alloc(FusionArena *arena, gsize size);
#define fusion_arena_new(arena, Type, count)                                                       \
  ((Type *)fusion_arena_alloc(arena, sizeof(Type) * (gsize)(count)))

/* Takes everything back, but keeps the largest chunk for next time. */
void fusion_arena_reset(FusionArena *arena);
void fusion_arena_clear(FusionArena *arena);
