/* Multiplies out the weights of a cascade's stages, along one axis. */
#pragma once

#include "fusion/cpu/cascade.h"
#include "fusion/cpu/row-arena.h"

typedef struct Weigher Weigher;

/* NULL if the arena only counts. `cascade` must outlive it. */
Weigher *weigher_new(const Cascade *cascade, gboolean horizontal, Arena *arena);
/* The weights of output `index`, for `*count` samples from `*start`. Valid until the next call. */
const float *weigher_weigh(Weigher *self, int slot, int index, int *start, int *count);
