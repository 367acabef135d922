#include "fusion/cpu/early-turn.h"

#include "fusion/weights.h"

/* Input samples per output sample. */
#define MOST_AREA 0.6

static gboolean enlarges(const FusionNode *node) {
  return node->type == FUSION_NODE_RESAMPLE && node->slots == node->inputs[0]->slots &&
         node->resample.long_axis == FUSION_NO_LONG_AXIS &&
         fusion_resample_greatest_scale(node, TRUE) * fusion_resample_greatest_scale(node, FALSE) <=
             MOST_AREA;
}

static FusionNode *turned_input(FusionArena *arena, const FusionNode *resample) {
  FusionNode *input = resample->inputs[0], *turned = fusion_arena_new(arena, FusionNode, 1);
  FusionShift *shifts = fusion_arena_new(arena, FusionShift, input->slots);
  for (int slot = 0; slot < input->slots; slot++)
    shifts[slot].from = slot;
  *turned = (FusionNode){.type = FUSION_NODE_MOVE,
                         .id = resample->id,
                         .width = input->height,
                         .height = input->width,
                         .slots = input->slots,
                         .channels = input->channels,
                         .n_inputs = 1,
                         .inputs = {input},
                         .move = {.transpose = TRUE, .shifts = shifts}};
  for (int c = 0; c < input->channels; c++) {
    turned->low[c] = input->low[c];
    turned->high[c] = input->high[c];
  }
  return turned;
}

static FusionNode *turned_resample(FusionArena *arena, const FusionNode *resample) {
  FusionNode *turned = fusion_arena_new(arena, FusionNode, 1);
  FusionSampling *samplings = fusion_arena_new(arena, FusionSampling, resample->slots);
  for (int slot = 0; slot < resample->slots; slot++) {
    const FusionSampling *own = &resample->resample.samplings[slot];
    samplings[slot] = (FusionSampling){own->from, own->y, own->x};
  }
  *turned = *resample;
  turned->width = resample->height;
  turned->height = resample->width;
  turned->inputs[0] = turned_input(arena, resample);
  turned->resample.samplings = samplings;
  return turned;
}

const FusionNode *turn_early(FusionArena *arena, const FusionNode *move, const gboolean *is_cut) {
  const FusionNode *resample = move->inputs[0];
  if (is_cut[resample->id] || !enlarges(resample))
    return NULL;
  FusionNode *rest = fusion_arena_new(arena, FusionNode, 1);
  FusionShift *shifts = fusion_arena_new(arena, FusionShift, move->slots);
  for (int slot = 0; slot < move->slots; slot++) {
    const FusionShift *own = &move->move.shifts[slot];
    shifts[slot] = (FusionShift){own->from, own->y, own->x};
  }
  *rest = *move;
  rest->id = resample->id;
  rest->inputs[0] = turned_resample(arena, resample);
  rest->move = (FusionMoveNode){FALSE, move->move.flip_y, move->move.flip_x, shifts};
  return rest;
}
