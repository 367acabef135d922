/* Makes the nodes of a graph. Every node is simplified as it is made, and equal nodes are one. */
#pragma once

#include "fusion/arena.h"
#include "fusion/graph.h"

typedef struct {
  FusionArena arena;
  int n_nodes;       /* all that were made, the ones simplified away too */
  FusionNode *reads; /* those with no input, linked as an input's users are */
  gboolean splits_long_axes;
} FusionBuilder;

/* A set of channel numbers, one bit each. A node for a set holds them in rising order. */
typedef guint FusionChannels;

static inline FusionChannels fusion_channels_all(int count) {
  return (1U << count) - 1;
}

static inline int fusion_channels_count(FusionChannels channels) {
  return __builtin_popcount(channels);
}

/* A draft of `type` with the size and channels of `input`, its only input. */
FusionNode fusion_draft(FusionNodeType type, FusionNode *input);
/* Tables that `draft` points to must live as long as the graph. */
FusionNode *fusion_build(FusionBuilder *builder, const FusionNode *draft);

/* The rows `to` of `map`, applied to a node that holds the channels `from`. */
FusionNode *fusion_build_map(FusionBuilder *builder, FusionNode *input, FusionChannels from,
                             const FusionAffineNode *map, FusionChannels to);
/* The channels of `first`, then those of `second`. */
FusionNode *fusion_build_join(FusionBuilder *builder, FusionNode *first, FusionNode *second);
/* The channels `to` of a node that holds all from the first. */
FusionNode *fusion_build_pick(FusionBuilder *builder, FusionNode *input, FusionChannels to);
FusionNode *fusion_build_pixel(FusionBuilder *builder, FusionNode *input, PixelFunction function,
                               const PixelParams *params);
FusionNode *fusion_build_clamp(FusionBuilder *builder, FusionNode *input, double limit);
/* The `width` by `height` samples from (x, y). */
FusionNode *fusion_build_window(FusionBuilder *builder, FusionNode *input, int x, int y, int width,
                                int height);
/* Grows `input` by x0 on the left, x1 on the right, y0 above and y1 below. */
FusionNode *fusion_build_pad(FusionBuilder *builder, FusionNode *input, FusionEdge edge,
                             FusionBox margins);
/* `second` is NULL for a function of one input. */
FusionNode *fusion_build_stencil(FusionBuilder *builder, const FusionStencilNode *stencil,
                                 FusionNode *first, FusionNode *second);

/* Numbers the nodes that the graph's outputs use, and lists them in it. */
void fusion_builder_finish(FusionBuilder *builder, FusionGraph *graph);
void fusion_builder_reset(FusionBuilder *builder);
void fusion_builder_clear(FusionBuilder *builder);
