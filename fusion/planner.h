/* The planner: turns a chain into a graph, backwards from what is stored and measured. Each
 * operation is asked for some channels through a view, and asks the one before it in turn. */
#pragma once

#include "fusion/runner.h"
#include "fusion/view.h"

typedef struct FusionPlanner FusionPlanner;
typedef struct FusionPlannedOp FusionPlannedOp;

/* Maps that wait for a node, innermost first. They act before the view does. */
typedef struct FusionPending FusionPending;
struct FusionPending {
  const FusionAffineNode *map;
  FusionChannels from, to;
  const FusionPending *next;
};

typedef struct {
  FusionChannels channels;
  FusionView view;
  const FusionPending *pending;
} FusionDemand;

enum { FUSION_LUMA = 1, FUSION_CHROMA = 6, FUSION_ALPHA = 8 };
enum { FUSION_MAX_PARTS = 3 };

/* A node that has met a demand with no pending maps. */
typedef struct FusionMet FusionMet;
enum { FUSION_MOST_MET = 4 }; /* that an operation remembers, which keeps the search short */

/* An operation at its place in the chain. */
struct FusionPlannedOp {
  FusionPlanner *planner;
  const FusionOp *op;
  FusionPlannedOp *previous;
  gboolean split_chroma;  /* chroma is still on the source's subsampled grid */
  gboolean is_interlaced; /* its output, in this frame */
  gboolean has_fields;    /* and it is 4:2:0 */
  FusionNode *whole[1 << FUSION_MAX_CHANNELS];
  const FusionMet *met[FUSION_MOST_MET];
  int n_met;
};

struct FusionPlanner {
  FusionBuilder builder;
  gboolean use_hints;
  FusionSubjobShape subjob;
  FusionPlannedOp *ops;
  guint n_ops;
  FusionGraph graph;
  FusionText description;
};

/* Starts a graph with no outputs for `chain`, which must outlive it. */
void fusion_planner_begin(FusionPlanner *planner, FusionOp *chain);
/* The outputs that hold an operation's picture as it would be stored: one, or luma, chroma and any
 * alpha. An equal output that is written and has no reducer yet is shared. */
int fusion_planner_add_picture(FusionPlannedOp *planned, FusionOutput *outputs[FUSION_MAX_PARTS]);
/* A float output on the operation's full grid. */
FusionOutput *fusion_planner_add_values(FusionPlannedOp *planned, FusionNode *node);
/* Lists and describes the nodes that the outputs use, which makes the graph ready to run. */
void fusion_planner_finish(FusionPlanner *planner);
void fusion_planner_clear(FusionPlanner *planner);

/* For operations */

FusionNode *fusion_planned_demand(FusionPlannedOp *planned, const FusionDemand *demand);
FusionNode *fusion_planned_on_grid(FusionPlannedOp *planned, FusionChannels channels,
                                   FusionGrid grid);
/* The operation's whole picture, on the full grid. */
FusionNode *fusion_planned_whole(FusionPlannedOp *planned, FusionChannels channels);
FusionNode *fusion_demand_apply_pending(FusionPlannedOp *planned, const FusionDemand *demand,
                                        FusionNode *node);
/* Meets `demand` from a node that holds the operation's whole picture on `grid`. */
FusionNode *fusion_demand_meet(FusionPlannedOp *planned, const FusionDemand *demand,
                               FusionNode *node, FusionGrid grid);
FusionPacking fusion_packing(const FusionFormat *format, FusionChannels channels);
