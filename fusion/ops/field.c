/* Field: a progressive picture of the same size from one field of an interlaced frame. */
#include "fusion/op-class.h"

typedef struct {
  FusionOp op;
  int parity;
} FieldOp;

static FusionNode *lower_field(FusionPlannedOp *planned, const FusionDemand *demand) {
  if (!planned->previous->is_interlaced)
    return fusion_planned_demand(planned->previous, demand);
  const int parity = ((const FieldOp *)planned->op)->parity;
  FusionNode *node = fusion_planned_whole(planned->previous, demand->channels);
  if (node->height > 1) {
    FusionNode draft = fusion_draft(FUSION_NODE_FIELDS, node);
    draft.fields = (FusionFieldsNode){.scale = 1, .parities = {parity, parity}};
    node = fusion_build(&planned->planner->builder, &draft);
  }
  return fusion_demand_meet(planned, demand, node, (FusionGrid){0});
}

static const FusionOpClass field_class = {.lower = lower_field};

FusionOp *fusion_op_new_field(const FusionPicture *input, int parity) {
  FusionPicture output = *input;
  output.interlacing = FUSION_PROGRESSIVE;
  FieldOp *field = fusion_op_alloc(&field_class, sizeof *field, input, &output);
  field->parity = parity;
  field->op.keeps_grids = TRUE;
  field->op.picks_field = TRUE;
  return &field->op;
}
