/* The device functions that move whole pixels, buffer them, or apply a stencil to them. */
#include <string.h>

#include "fusion/cuda/device-function.h"

static FusionExtent spread_shifted(CudaDeviceFunction *fn) {
  FusionExtent extent = fn->wanted;
  for (int axis = 0; axis < 2; axis++) {
    extent.low[axis] += fn->offset[axis];
    extent.high[axis] += fn->offset[axis];
  }
  return extent;
}

static void emit_shifted(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  fusion_text_add(&launch->glue, "Shifted<Fn$, $, $>", fn->inputs[0]->number, fn->offset[0],
                  fn->offset[1]);
}

const CudaDeviceFunctionClass cuda_shifted_class = {.spread = spread_shifted, .emit = emit_shifted};

static FusionExtent spread_move(CudaDeviceFunction *fn) {
  int turned = fn->node->move.transpose ? 1 : 0;
  return fusion_extent_of_size(fusion_extent_size(&fn->wanted, turned),
                               fusion_extent_size(&fn->wanted, 1 - turned));
}

static void emit_move(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionMoveNode *move = &fn->node->move;
  ShiftParams *shifts = NULL;
  int table = fusion_launch_add_table(launch, fn->node->slots, sizeof *shifts, &shifts);
  int x_bits = 4, y_bits = 2;
  for (int s = 0; s < fn->node->slots; s++) {
    shifts[s] = (ShiftParams){move->shifts[s].from, move->shifts[s].x, move->shifts[s].y};
    x_bits |= shifts[s].x + move->flip_x;
    y_bits |= shifts[s].y + move->flip_y;
  }
  fusion_text_add(&launch->glue, "Move<$, Fn$, $, MoveAxis<$, $>, MoveAxis<$, $>>", table,
                  fn->inputs[0]->number, move->transpose, move->flip_x, x_bits & -x_bits,
                  move->flip_y, y_bits & -y_bits);
}

const CudaDeviceFunctionClass cuda_move_class = {.spread = spread_move, .emit = emit_move};

static void emit_border(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionNode *node = fn->node;
  G_STATIC_ASSERT(sizeof(BoxParams) == sizeof(FusionBox));
  BorderParams params = {0};
  for (int c = 0; c < node->channels; c++)
    params.color[c] = (float)node->border.color[c];
  int offset = fusion_launch_add(launch, &params, sizeof params);
  BoxParams *boxes = NULL;
  int table = fusion_launch_add_table(launch, node->slots, sizeof *boxes, &boxes);
  memcpy(boxes, node->border.boxes, node->slots * sizeof *boxes);
  fusion_text_add(&launch->glue, "Border<$, $, Fn$, $>", offset, table, fn->inputs[0]->number,
                  fn->is_warp_wide);
}

const CudaDeviceFunctionClass cuda_border_class = {.emit = emit_border};

static int add_layout(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  BufferParams layout = fn->layout;
  layout.width = fn->node->width;
  layout.height = fn->node->height;
  return fusion_launch_add(launch, &layout, sizeof layout);
}

static void emit_extend(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  int offset = add_layout(launch, fn);
  fusion_text_add(&launch->glue, "Extend<$, Fn$, $>", offset, fn->inputs[0]->number, fn->edge);
}

const CudaDeviceFunctionClass cuda_extend_class = {.emit = emit_extend};

/* A kernel of even size reflects to one sample beyond its own window; and a tile of a cut may lie
 * wholly in the margin, with a patch's overhang. */
static int size_with_sources(const CudaDeviceFunction *fn, int axis) {
  int size = fusion_extent_size(&fn->wanted, axis);
  if (fn->edge < 0)
    return size;
  return MAX(size + (fn->edge == FUSION_REFLECT), 2 * fn->layout.margins[axis] + 8);
}

/* The buffer starts up to 3 columns and a row early, and ends on a whole patch. */
static FusionExtent spread_stage(CudaDeviceFunction *fn) {
  const FusionShape step = cuda_step(fn->fill, fn->fills_warp_wide);
  int width = size_with_sources(fn, 0) + 3;
  int height = size_with_sources(fn, 1) + (step.height > 1);
  /* At the picture's top and left, patches count from its edge instead of the buffer's. */
  fn->layout.pitch = fusion_round_up(width + MAX(step.width - 4, 0), 4);
  const gboolean is_short = fn->holds != CUDA_FLOAT_CELLS;
  if (is_short)
    fn->layout.pitch = cuda_band_pitch(fn->layout.pitch, fn->load_width);
  fn->layout.channel_pitch = fn->layout.pitch * MAX(height + step.height - 1, fn->least_rows);
  fn->floats = fn->layout.channel_pitch * fn->node->channels >> is_short;
  if (fn->holds == CUDA_CODE_CELLS)
    fn->floats += CUDA_LONGEST_BAND_RUN * 32 / 2; /* a run may reach past the last row's end */

  width = fusion_round_up(MIN(width, fn->node->width), step.width);
  height = fusion_round_up(MIN(height, fn->node->height), step.height);
  fn->cells = (FusionShape){width / fn->fill.width, height / fn->fill.height};
  return fusion_extent_of_size(width, height);
}

static void emit_stage(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  int offset = add_layout(launch, fn);
  fusion_text_add(&launch->glue, "Stage<$, $, Fn$, $, $, @, $, ", offset, fn->buffer,
                  fn->inputs[0]->number, fn->fill.width, fn->fill.height,
                  FUSION_WORD(fn->fills_warp_wide        ? "WARP_WIDE"
                              : fn->inputs[0]->is_turned ? "FOUR_ROWS"
                                                         : "ONE_ROW"),
                  fn->edge);
  if (fn->holds == CUDA_CODE_CELLS)
    fusion_text_add(&launch->glue, "CodeCell<$>>", fn->fraction);
  else
    fusion_text_add(&launch->glue, "@>",
                    FUSION_WORD(fn->holds == CUDA_HALF_CELLS ? "HalfCell" : "FloatCell"));
}

const CudaDeviceFunctionClass cuda_stage_class = {
    .spread = spread_stage, .emit = emit_stage, .has_buffer = TRUE};

static FusionExtent spread_stencil(CudaDeviceFunction *fn) {
  FusionExtent extent = fn->wanted;
  extent.high[0] += fn->node->stencil.window_width - 1;
  extent.high[1] += fn->node->stencil.window_height - 1;
  return extent;
}

static void emit_stencil(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionStencilNode *stencil = &fn->node->stencil;
  int table = fusion_launch_add(launch, stencil->constants,
                                sizeof(float) * stencil->n_constants * stencil->n_sets);
  fusion_text_add(&launch->glue, "Stencil<$, $, $, stencils::@, $, $", table, stencil->n_constants,
                  stencil->n_sets, FUSION_WORD(stencil->function->name), stencil->window_width,
                  stencil->window_height);
  for (int i = 0; i < fn->n_inputs; i++)
    fusion_text_add(&launch->glue, ", Fn$", fn->inputs[i]->number);
  fusion_text_add(&launch->glue, ">");
}

const CudaDeviceFunctionClass cuda_stencil_class = {.spread = spread_stencil, .emit = emit_stencil};
