/* A route: how the blocks of a launch compute one pass. It chooses, for each node, between
 * recomputing at every tap and keeping a tile in shared memory. */
#pragma once

#include "fusion/arena.h"
#include "fusion/cuda/driver.h"
#include "fusion/cuda/part.h"

/* Kernels are compiled to leave a multiprocessor the registers for this many blocks. */
#define FUSION_RESIDENT_BLOCKS 4

/* Decisions about a whole graph, which routes follow. Arrays are by node id. */
typedef struct {
  gboolean *cut;        /* stored by a launch of its own */
  gboolean *unbuffered; /* recomputed, however slow that is */
  int *runs;            /* of a resample's taps: set by the first route, and kept while it zooms */
  gboolean small_patches; /* allows tiles of a single pixel */
} FusionChoices;

typedef struct {
  int log_width, log_height;
  int shared_floats;
} FusionTiling;

typedef struct {
  const FusionPass *pass;
  const FusionNode *stores_cut; /* or NULL, for one of the graph's own passes */
  int n_parts, n_buffers, n_levels;
  FusionPart **parts; /* inputs before their users */
  FusionPart *roots[FUSION_MAX_OUTPUTS];
  FusionShape patches[FUSION_MAX_OUTPUTS];

  /* Set by fusion_route_tile(). */
  FusionTiling tiling;
  int bins_offset, scratch_offset; /* in shared memory, for the taps */
  gboolean fits;
  double cycles; /* an estimate */
} FusionRoute;

void fusion_route_find(FusionRoute *route, FusionArena *arena, const FusionChoices *choices);

/* Chooses the tile's size and lays out shared memory. `earlier`, if it has shared memory, is kept
 * for as long as it needs about as much: that spares a moving window the search. */
void fusion_route_tile(FusionRoute *route, const FusionDeviceInfo *device, FusionTiling *earlier);

guint fusion_route_tiles(const FusionRoute *route, int axis);
guint fusion_route_blocks_per_slot(const FusionRoute *route, const FusionDeviceInfo *device);
