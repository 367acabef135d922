/* The parts that move whole pixels, keep them in a buffer, or apply a stencil to them. */
#include "fusion/cuda/part.h"

static FusionExtent spread_shifted(FusionPart *part) {
  FusionExtent extent = part->wanted;
  for (int axis = 0; axis < 2; axis++) {
    extent.low[axis] += part->offset[axis];
    extent.high[axis] += part->offset[axis];
  }
  return extent;
}

static void emit_shifted(FusionLaunch *launch, const FusionPart *part) {
  fusion_text_add(&launch->glue, "Shifted<P$, $, $>", part->inputs[0]->number, part->offset[0],
                  part->offset[1]);
}

const FusionPartClass fusion_part_shifted = {spread_shifted, emit_shifted};

static FusionExtent spread_move(FusionPart *part) {
  int turned = part->node->move.transpose ? 1 : 0;
  return fusion_extent_of_size(fusion_extent_size(&part->wanted, turned),
                               fusion_extent_size(&part->wanted, 1 - turned));
}

static void emit_move(FusionLaunch *launch, const FusionPart *part) {
  const FusionMoveNode *move = &part->node->move;
  int table = fusion_launch_add(launch, NULL, part->node->slots * sizeof(ShiftParams));
  ShiftParams *shifts = fusion_launch_at(launch, table);
  int x_bits = 4, y_bits = 2;
  for (int s = 0; s < part->node->slots; s++) {
    shifts[s] = (ShiftParams){move->shifts[s].from, move->shifts[s].x, move->shifts[s].y};
    x_bits |= shifts[s].x + move->flip_x;
    y_bits |= shifts[s].y + move->flip_y;
  }
  fusion_text_add(&launch->glue, "Move<$, P$, $, MoveAxis<$, $>, MoveAxis<$, $>>", table,
                  part->inputs[0]->number, move->transpose, move->flip_x, x_bits & -x_bits,
                  move->flip_y, y_bits & -y_bits);
}

const FusionPartClass fusion_part_move = {spread_move, emit_move};

static void emit_border(FusionLaunch *launch, const FusionPart *part) {
  const FusionNode *node = part->node;
  G_STATIC_ASSERT(sizeof(BoxParams) == sizeof(FusionBox));
  BorderParams params = {0};
  for (int c = 0; c < node->channels; c++)
    params.color[c] = (float)node->border.color[c];
  int offset = fusion_launch_add(launch, &params, sizeof params);
  int table = fusion_launch_add(launch, node->border.boxes, node->slots * sizeof(BoxParams));
  fusion_text_add(&launch->glue, "Border<$, $, P$>", offset, table, part->inputs[0]->number);
}

const FusionPartClass fusion_part_border = {NULL, emit_border};

static int add_layout(FusionLaunch *launch, const FusionPart *part) {
  BufferParams layout = part->layout;
  layout.width = part->node->width;
  layout.height = part->node->height;
  return fusion_launch_add(launch, &layout, sizeof layout);
}

static void emit_extend(FusionLaunch *launch, const FusionPart *part) {
  int offset = add_layout(launch, part);
  fusion_text_add(&launch->glue, "Extend<$, P$, $>", offset, part->inputs[0]->number, part->edge);
}

const FusionPartClass fusion_part_extend = {NULL, emit_extend};

/* A kernel of even size reflects to one sample beyond its own window; and a tile of a cut may lie
 * wholly in the margin, with a patch's overhang. */
static int size_with_sources(const FusionPart *part, int axis) {
  int size = fusion_extent_size(&part->wanted, axis);
  if (part->edge < 0)
    return size;
  return MAX(size + (part->edge == FUSION_REFLECT), 2 * part->layout.margins[axis] + 8);
}

/* The buffer starts up to 3 columns and a row early, and ends on a whole patch. */
static FusionExtent spread_stage(FusionPart *part) {
  int width = size_with_sources(part, 0) + 3;
  int height = size_with_sources(part, 1) + (part->fill.height > 1);
  /* At the picture's top and left, patches count from its edge instead of the buffer's. */
  part->layout.pitch = fusion_round_up(width + MAX(part->fill.width - 4, 0), 4);
  part->layout.channel_pitch = part->layout.pitch * (height + part->fill.height - 1);
  part->floats = part->layout.channel_pitch * part->node->channels;

  width = fusion_round_up(MIN(width, part->node->width), part->fill.width);
  height = fusion_round_up(MIN(height, part->node->height), part->fill.height);
  part->cells = (FusionShape){width / part->fill.width, height / part->fill.height};
  return fusion_extent_of_size(width, height);
}

static void emit_stage(FusionLaunch *launch, const FusionPart *part) {
  int offset = add_layout(launch, part);
  fusion_text_add(&launch->glue, "Stage<$, $, P$, $, $, $>", offset, part->buffer,
                  part->inputs[0]->number, part->fill.width, part->fill.height, part->edge);
}

const FusionPartClass fusion_part_stage = {spread_stage, emit_stage, TRUE};

static FusionExtent spread_stencil(FusionPart *part) {
  FusionExtent extent = part->wanted;
  extent.high[0] += part->node->stencil.window_width - 1;
  extent.high[1] += part->node->stencil.window_height - 1;
  return extent;
}

static void emit_stencil(FusionLaunch *launch, const FusionPart *part) {
  const FusionStencilNode *stencil = &part->node->stencil;
  int table = fusion_launch_add(launch, stencil->constants,
                                sizeof(float) * stencil->n_constants * stencil->n_sets);
  fusion_text_add(&launch->glue, "Stencil<$, $, $, stencils::@, $, $", table, stencil->n_constants,
                  stencil->n_sets, FUSION_WORD(stencil->function->name), stencil->window_width,
                  stencil->window_height);
  for (int i = 0; i < part->n_inputs; i++)
    fusion_text_add(&launch->glue, ", P$", part->inputs[i]->number);
  fusion_text_add(&launch->glue, ">");
}

const FusionPartClass fusion_part_stencil = {spread_stencil, emit_stencil};
