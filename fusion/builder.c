#include "fusion/builder.h"

#include "fusion/color.h"
#include "fusion/node.h"
#include "fusion/simplify.h"

enum { UNUSED = -1 };

FusionNode fusion_draft(FusionNodeType type, FusionNode *input) {
  return (FusionNode){.type = type,
                      .width = input->width,
                      .height = input->height,
                      .slots = input->slots,
                      .channels = input->channels,
                      .n_inputs = 1,
                      .inputs = {input}};
}

FusionNode *fusion_build(FusionBuilder *builder, const FusionNode *draft) {
  FusionNode *simpler = fusion_simplify(builder, draft);
  if (simpler)
    return simpler;
  FusionNode **siblings = draft->n_inputs ? &draft->inputs[0]->first_user : &builder->reads;
  for (FusionNode *sibling = *siblings; sibling; sibling = sibling->next_user)
    if (fusion_node_equal(sibling, draft))
      return sibling;

  FusionNode *node = fusion_arena_new(&builder->arena, FusionNode, 1);
  *node = *draft;
  node->id = UNUSED;
  node->first_user = NULL;
  node->next_user = *siblings;
  fusion_node_classes[node->type].bound(node);
  builder->n_nodes++;
  return *siblings = node;
}

FusionNode *fusion_build_map(FusionBuilder *builder, FusionNode *input, FusionChannels from,
                             const FusionAffineNode *map, FusionChannels to) {
  FusionNode draft = fusion_draft(FUSION_NODE_AFFINE, input);
  draft.affine = (FusionAffineNode){.limit = map->limit};
  draft.channels = 0;
  for (int o = 0; o < FUSION_MAX_CHANNELS; o++) {
    if (!(to >> o & 1))
      continue;
    for (int i = 0, column = 0; i < FUSION_MAX_CHANNELS; i++)
      if (from >> i & 1)
        draft.affine.matrix[draft.channels][column++] = map->matrix[o][i];
    draft.affine.bias[draft.channels++] = map->bias[o];
  }
  return fusion_build(builder, &draft);
}

FusionNode *fusion_build_join(FusionBuilder *builder, FusionNode *first, FusionNode *second) {
  FusionNode draft = fusion_draft(FUSION_NODE_AFFINE, first);
  draft.inputs[draft.n_inputs++] = second;
  draft.channels += second->channels;
  draft.affine = (FusionAffineNode){0};
  for (int c = 0; c < draft.channels; c++)
    draft.affine.matrix[c][c] = 1;
  return fusion_build(builder, &draft);
}

FusionNode *fusion_build_pick(FusionBuilder *builder, FusionNode *input, FusionChannels to) {
  const FusionAffineNode identity = fusion_affine_identity();
  return fusion_build_map(builder, input, fusion_channels_all(input->channels), &identity, to);
}

FusionNode *fusion_build_pixel(FusionBuilder *builder, FusionNode *input, PixelFunction function,
                               const PixelParams *params) {
  FusionNode draft = fusion_draft(FUSION_NODE_PIXEL, input);
  draft.pixel = (FusionPixelNode){function, *params};
  return fusion_build(builder, &draft);
}

FusionNode *fusion_build_clamp(FusionBuilder *builder, FusionNode *input, double limit) {
  FusionAffineNode clamp = fusion_affine_identity();
  FusionChannels all = fusion_channels_all(input->channels);
  clamp.limit = limit;
  return fusion_build_map(builder, input, all, &clamp, all);
}

FusionNode *fusion_build_window(FusionBuilder *builder, FusionNode *input, int x, int y, int width,
                                int height) {
  FusionShift *shifts = fusion_arena_new(&builder->arena, FusionShift, input->slots);
  for (int s = 0; s < input->slots; s++)
    shifts[s] = (FusionShift){s, x, y};
  FusionNode draft = fusion_draft(FUSION_NODE_MOVE, input);
  draft.width = width;
  draft.height = height;
  draft.move = (FusionMoveNode){.shifts = shifts};
  return fusion_build(builder, &draft);
}

FusionNode *fusion_build_pad(FusionBuilder *builder, FusionNode *input, FusionEdge edge,
                             FusionBox margins) {
  FusionNode draft = fusion_draft(FUSION_NODE_PAD, input);
  draft.width += margins.x0 + margins.x1;
  draft.height += margins.y0 + margins.y1;
  draft.pad = (FusionPadNode){edge, margins.x0, margins.y0};
  return fusion_build(builder, &draft);
}

FusionNode *fusion_build_stencil(FusionBuilder *builder, const FusionStencilNode *stencil,
                                 FusionNode *first, FusionNode *second) {
  FusionNode draft = fusion_draft(FUSION_NODE_STENCIL, first);
  if (second)
    draft.inputs[draft.n_inputs++] = second;
  draft.width -= stencil->window_width - 1;
  draft.height -= stencil->window_height - 1;
  draft.stencil = *stencil;
  return fusion_build(builder, &draft);
}

static void list_node(FusionGraph *graph, FusionNode *node) {
  if (node->id != UNUSED)
    return;
  for (int i = 0; i < node->n_inputs; i++)
    list_node(graph, node->inputs[i]);
  node->id = graph->n_nodes;
  graph->nodes[graph->n_nodes++] = node;
}

void fusion_builder_finish(FusionBuilder *builder, FusionGraph *graph) {
  graph->nodes = fusion_arena_new(&builder->arena, FusionNode *, builder->n_nodes);
  for (int p = 0; p < graph->n_passes; p++)
    for (int o = 0; o < graph->passes[p].n_outputs; o++)
      list_node(graph, graph->passes[p].outputs[o]->node);
}

void fusion_builder_reset(FusionBuilder *builder) {
  builder->n_nodes = 0;
  builder->reads = NULL;
  fusion_arena_reset(&builder->arena);
}

void fusion_builder_clear(FusionBuilder *builder) {
  fusion_arena_clear(&builder->arena);
}
