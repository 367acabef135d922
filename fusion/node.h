/* What the core knows about each type of node. */
#pragma once

#include "fusion/graph.h"

/* The most that each channel of a node may be off by. */
typedef struct {
  double of[FUSION_MAX_CHANNELS];
} FusionErrors;

/* All that holds for a type of node on every back end. */
typedef struct {
  const char *name;
  /* Writes the name with the settings that shape the code. NULL: the name alone. */
  void (*describe)(FusionText *text, const FusionGraph *graph, const FusionNode *node);
  /* Compares the settings of two nodes that have the same size and inputs. */
  gboolean (*same_settings)(const FusionNode *a, const FusionNode *b);
  /* Sets `low` and `high` from the node's settings and its inputs' bounds. */
  void (*bound)(FusionNode *node);
  /* How far a channel can be off, given the `errors` of earlier nodes by id. INFINITY if there is
   * no telling, which keeps the CPU from using fixed point before the node. */
  double (*error)(const FusionNode *node, int channel, const FusionErrors *errors);
  /* What the node reads of its inputs to give the box `used`. NULL: all, so all is uploaded. */
  FusionBox (*reach)(const FusionNode *node, FusionBox used);
} FusionNodeClass;

/* By FusionNodeType. */
extern const FusionNodeClass fusion_node_classes[];

/* Grows `box`, which may be empty, to hold `more`. */
void fusion_box_widen(FusionBox *box, FusionBox more);
/* The bounds of an affine node's channel before its clamp. */
void fusion_affine_bounds(const FusionNode *node, int channel, double *low, double *high);
/* The channel of its inputs that an affine node's channel is a copy of, or -1. */
int fusion_affine_pick(const FusionNode *node, int channel);
/* The samples of a warp's pixel, as the mean over its slots. */
double fusion_warp_mean_samples(const FusionNode *node);
/* The input that a warp's `channel` comes from. Makes `channel` one of that input's. */
const FusionNode *fusion_warped_input(const FusionNode *node, int *channel);
gboolean fusion_node_equal(const FusionNode *a, const FusionNode *b);
/* Whether a move only shifts, and every slot alike, within its input. */
gboolean fusion_move_is_window(const FusionNode *node);
