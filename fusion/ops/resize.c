/* Crop, turn, resize and border, for one slot or a batch. */
#include <math.h>

#include "fusion/color.h"
#include "fusion/op-class.h"

typedef struct {
  FusionOp op;
  FusionAxisMap axis_map;
  FusionBox *boxes; /* per slot, the pixels that are picture */
  gboolean has_border, may_pad, keeps_size, weighs_alpha;
  double border_color[FUSION_MAX_CHANNELS];
  FusionSampling samplings[];
} ResizeOp;

/* Flips are along the input's axes. */
static const struct {
  gboolean transpose, flip_x, flip_y;
} directions[] = {
    [FUSION_UPRIGHT] = {0, 0, 0},   [FUSION_TURN_RIGHT] = {1, 0, 1},
    [FUSION_TURN_HALF] = {0, 1, 1}, [FUSION_TURN_LEFT] = {1, 1, 0},
    [FUSION_MIRROR_X] = {0, 1, 0},  [FUSION_MIRROR_Y] = {0, 0, 1},
    [FUSION_TRANSPOSE] = {1, 0, 0}, [FUSION_ANTI_TRANSPOSE] = {1, 1, 1},
};

static FusionNode *add_border(FusionPlannedOp *planned, const FusionDemand *demand,
                              FusionNode *node) {
  const ResizeOp *resize = (const ResizeOp *)planned->op;
  FusionBuilder *builder = &planned->planner->builder;
  FusionNode draft = fusion_draft(FUSION_NODE_BORDER, node);
  draft.border =
      (FusionBorderNode){.boxes = fusion_view_boxes(builder, &demand->view, resize->boxes)};
  for (int c = 0, n = 0; c < FUSION_MAX_CHANNELS; c++)
    if (demand->channels >> c & 1)
      draft.border.color[n++] = resize->border_color[c];
  return fusion_build(builder, &draft);
}

static FusionNode *weighed_by_alpha(FusionPlannedOp *planned, const FusionDemand *demand) {
  FusionBuilder *builder = &planned->planner->builder;
  const FusionPicture *input = &planned->op->input;
  const PixelParams params = fusion_color_alpha_params(input->format);
  FusionNode *node = fusion_planned_whole(planned->previous, fusion_channels_all(4));
  node = fusion_build_pixel(builder, node, PIXEL_PREMULTIPLY, &params);
  node = fusion_view_apply(builder, &demand->view, node, input, (FusionGrid){0});
  node = fusion_build_pixel(builder, node, PIXEL_UNPREMULTIPLY, &params);
  return fusion_build_pick(builder, node, demand->channels);
}

static FusionNode *lower_resize(FusionPlannedOp *planned, const FusionDemand *demand) {
  const ResizeOp *resize = (const ResizeOp *)planned->op;
  const FusionFormat *format = resize->op.output.format;
  FusionBuilder *builder = &planned->planner->builder;
  gboolean grid_fits =
      fusion_grid_is_full(&demand->view.grid) || (format->chroma_shift_x && !resize->weighs_alpha);
  if (!resize->op.keeps_grids && (demand->view.resizes || !grid_fits))
    return fusion_demand_meet(planned, demand, fusion_planned_whole(planned, demand->channels),
                              (FusionGrid){0});

  FusionAxisMap axis_map = resize->axis_map;
  const gboolean shares_kernel = resize->keeps_size && planned->planner->subjob.share > 0;
  axis_map.may_move = planned->planner->use_hints && (axis_map.may_move || shares_kernel);
  FusionDemand behind = {.channels = demand->channels,
                         .view = fusion_view_through(builder, &demand->view, &axis_map)};
  if (resize->op.keeps_grids) {
    behind.pending = demand->pending;
    return fusion_planned_demand(planned->previous, &behind);
  }

  FusionNode *node = resize->weighs_alpha ? weighed_by_alpha(planned, &behind)
                                          : fusion_planned_demand(planned->previous, &behind);
  if (format->bits)
    node = fusion_build_clamp(builder, node, fusion_color_full_scale(format));
  if (resize->has_border || (resize->may_pad && axis_map.may_move))
    node = add_border(planned, demand, node);
  return fusion_demand_apply_pending(planned, demand, node);
}

static int input_slot(const FusionOp *op, int slot) {
  return ((const ResizeOp *)op)->samplings[slot].from;
}

/* A slice keeps what classify() found for all slots, so that all slices plan alike. */
static FusionOp *slice_resize(FusionOp *op, FusionSlots in, FusionSlots out) {
  ResizeOp *slice =
      fusion_op_copy(op, sizeof *slice, out.count * sizeof(FusionSampling), in.count, out.count);
  for (int s = 0; s < out.count; s++) {
    slice->samplings[s] = ((const ResizeOp *)op)->samplings[out.first + s];
    slice->samplings[s].from -= in.first;
  }
  slice->axis_map.samplings = slice->samplings;
  slice->boxes += out.first;
  slice->keeps_size = FALSE; /* its input is the batch, whose size is the same for every source */
  return &slice->op;
}

static const FusionOpClass resize_class = {
    .lower = lower_resize, .input_slot = input_slot, .slice = slice_resize};

typedef struct {
  double start, length;
} Span;

static FusionAxis axis_between(Span crop, Span picture, gboolean flip, int size) {
  double scale = crop.length / picture.length;
  double offset = (0.5 - picture.start) * scale;
  int first = CLAMP((int)floor(crop.start), 0, size - 1);
  return (FusionAxis){.origin = crop.start + (flip ? crop.length - offset : offset) - 0.5,
                      .scale = flip ? -scale : scale,
                      .first = first,
                      .last = CLAMP((int)ceil(crop.start + crop.length) - 1, first, size - 1)};
}

static int first_centre_from(double edge, int size) {
  return (int)CLAMP(ceil(edge - 0.5), 0, size);
}

static gboolean spans_are_sound(Span crop, Span picture, int size) {
  const double slack = 1e-6, farthest = 1 << 29;
  return crop.start >= -slack && crop.length > 0 && crop.start + crop.length <= size + slack &&
         isfinite(picture.start) && isfinite(picture.length) && picture.length > 0 &&
         crop.length / picture.length <= FUSION_MAX_SIDE + 1 &&
         fabs(picture.start) * crop.length / picture.length < farthest;
}

static gboolean place_window(ResizeOp *op, const FusionResize *resize, int slot, GError **error) {
  const FusionPicture *input = &op->op.input;
  FusionWindow window = resize->windows[slot];
  gboolean valid = window.valid;
  if (!valid)
    window = (FusionWindow){.crop = {0, 0, 1, 1}, .picture = {0, 0, 1, 1}};
  Span crop_x = {window.crop.x, window.crop.width}, crop_y = {window.crop.y, window.crop.height};
  Span across = {window.picture.x, window.picture.width};
  Span down = {window.picture.y, window.picture.height};
  Span picture_x = op->axis_map.transpose ? down : across,
       picture_y = op->axis_map.transpose ? across : down;
  if (window.from < 0 || window.from >= input->slots ||
      !spans_are_sound(crop_x, picture_x, input->width) ||
      !spans_are_sound(crop_y, picture_y, input->height))
    return fusion_refuse(
        error, "regions: the crop %gx%g at (%g, %g) is empty or outside the %dx%d picture",
        crop_x.length, crop_y.length, crop_x.start, crop_y.start, input->width, input->height);

  op->samplings[slot] = (FusionSampling){
      window.from,
      axis_between(crop_x, picture_x, directions[resize->direction].flip_x, input->width),
      axis_between(crop_y, picture_y, directions[resize->direction].flip_y, input->height)};
  if (valid)
    op->boxes[slot] = (FusionBox){first_centre_from(across.start, resize->width),
                                  first_centre_from(down.start, resize->height),
                                  first_centre_from(across.start + across.length, resize->width),
                                  first_centre_from(down.start + down.length, resize->height)};
  return TRUE;
}

static gboolean moves_whole_pixels(const FusionAxis *axis) {
  return fabs(axis->scale) == 1 && axis->origin == floor(axis->origin);
}

static gboolean is_unmoved(const FusionAxis *axis) {
  return axis->scale == 1 && axis->origin == 0;
}

static gboolean keeps_field_rows(const ResizeOp *resize) {
  const FusionOp *op = &resize->op;
  gboolean keeps = !resize->axis_map.transpose;
  for (int s = 0; keeps && s < op->output.slots; s++) {
    const FusionAxis *y = &resize->samplings[s].y;
    keeps = moves_whole_pixels(y) && ((int)y->origin + (y->scale < 0)) % FUSION_FIELD_GROUP == 0 &&
            resize->boxes[s].y1 - resize->boxes[s].y0 == op->output.height;
  }
  /* Any other format is resized at full size. */
  return keeps && (op->keeps_grids || op->output.format->chroma_shift_x);
}

static void classify(ResizeOp *resize) {
  FusionOp *op = &resize->op;
  gboolean unmoved = !resize->axis_map.transpose && fusion_picture_equal(&op->input, &op->output);
  resize->axis_map.resizes = op->input.slots != op->output.slots;
  for (int s = 0; s < op->output.slots; s++) {
    const FusionSampling *sampling = &resize->samplings[s];
    const FusionBox *box = &resize->boxes[s];
    resize->axis_map.resizes |=
        !moves_whole_pixels(&sampling->x) || !moves_whole_pixels(&sampling->y);
    resize->has_border |=
        box->x1 - box->x0 < op->output.width || box->y1 - box->y0 < op->output.height;
    unmoved =
        unmoved && sampling->from == s && is_unmoved(&sampling->x) && is_unmoved(&sampling->y);
  }
  op->keeps_grids = !resize->axis_map.resizes && !resize->has_border;
  op->keeps_values = op->keeps_grids && unmoved;
  op->keeps_field_rows = keeps_field_rows(resize);
}

static FusionOp *new_resize(const FusionPicture *input, const FusionResize *resize,
                            GError **error) {
  g_return_val_if_fail(resize->direction < G_N_ELEMENTS(directions), NULL);
  FusionPicture output = *input;
  output.width = resize->width;
  output.height = resize->height;
  output.slots = resize->n_windows;
  if (resize->mixes_fields)
    output.interlacing = FUSION_PROGRESSIVE;
  if (!fusion_picture_check(&output, error))
    return NULL;

  gsize tables = output.slots * (sizeof(FusionSampling) + sizeof(FusionBox));
  ResizeOp *op = fusion_op_alloc(&resize_class, sizeof *op + tables, input, &output);
  op->boxes = (FusionBox *)(op->samplings + output.slots);
  op->axis_map = (FusionAxisMap){.transpose = directions[resize->direction].transpose,
                                 .samplings = op->samplings,
                                 .method = resize->method,
                                 .antialias = !!resize->antialias,
                                 .may_move = !!resize->may_move};
  op->may_pad = resize->may_pad;
  op->keeps_size = resize->keeps_size;
  op->op.depends_on_slot = TRUE;
  for (int s = 0; s < output.slots; s++) {
    if (!place_window(op, resize, s, error)) {
      fusion_op_unref(&op->op);
      return NULL;
    }
  }
  classify(op);
  op->weighs_alpha = resize->weighs_alpha && input->format->channels == 4 && op->axis_map.resizes;
  op->op.keeps_field_rows &= !op->weighs_alpha;
  fusion_color_from_argb(input, resize->border_color, op->border_color);
  return &op->op;
}

FusionOp *fusion_op_new_resize(const FusionPicture *input, const FusionResize *resize,
                               GError **error) {
  if (resize->field == FUSION_BOTH_FIELDS || input->interlacing == FUSION_PROGRESSIVE)
    return new_resize(input, resize, error);
  g_autoptr(FusionOp) field = fusion_op_new_field(input, resize->field == FUSION_BOTTOM_FIELD);
  g_autoptr(FusionOp) resized = new_resize(&field->output, resize, error);
  return resized ? fusion_fuse((FusionOp *[]){field, resized}, 2) : NULL;
}
