/* Read: any pixel format or tensor, merging planes. */
#include "fusion/op-class.h"

typedef struct {
  FusionOp op;
  int left, top;
} ReadOp;

static FusionNode *lower_mosaic(FusionPlannedOp *planned, const FusionDemand *demand) {
  const ReadOp *read = (const ReadOp *)planned->op;
  const FusionPicture *picture = &read->op.output;
  const FusionFormat *format = picture->format;
  const int reach = FUSION_DEMOSAIC_REACH;
  FusionBuilder *builder = &planned->planner->builder;
  FusionNode draft = {.type = FUSION_NODE_READ,
                      .width = picture->width,
                      .height = picture->height,
                      .slots = picture->slots,
                      .channels = 1,
                      .read = {fusion_packing(format, 1), read->left, read->top}};
  draft.inputs[0] = fusion_build_pad(builder, fusion_build(builder, &draft), FUSION_REFLECT,
                                     (FusionBox){reach, reach, reach, reach});
  draft.type = FUSION_NODE_DEMOSAIC;
  draft.n_inputs = 1;
  draft.channels = 3;
  draft.demosaic =
      (FusionDemosaicNode){format->mosaic.is_malvar, (format->mosaic.red_x + read->left) & 1,
                           (format->mosaic.red_y + read->top) & 1};
  FusionNode *node = fusion_build_pick(builder, fusion_build(builder, &draft), demand->channels);
  return fusion_demand_meet(planned, demand, node, (FusionGrid){0});
}

static FusionNode *lower_read(FusionPlannedOp *planned, const FusionDemand *demand) {
  const ReadOp *read = (const ReadOp *)planned->op;
  const FusionPicture *picture = &read->op.output;
  FusionGrid grid = {0};
  if (demand->channels & FUSION_CHROMA)
    grid = fusion_grid_of_chroma(picture, read->left, read->top);
  gboolean has_fields = planned->has_fields && grid.y.shift;
  if (has_fields)
    grid.y = demand->view.grid.y.alternates ? fusion_alternating_rows : (FusionGridAxis){0};
  FusionBuilder *builder = &planned->planner->builder;
  FusionNode draft = {.type = FUSION_NODE_READ,
                      .width = fusion_grid_samples(&grid.x, picture->width),
                      .height = fusion_grid_samples(&grid.y, picture->height),
                      .slots = picture->slots,
                      .channels = fusion_channels_count(demand->channels),
                      .read = {fusion_packing(picture->format, demand->channels),
                               read->left >> grid.x.shift, read->top >> grid.y.shift}};
  FusionNode *node = has_fields && !grid.y.alternates
                         ? fusion_fields_read(builder, draft, picture, read->top)
                         : fusion_build(builder, &draft);
  return fusion_demand_meet(planned, demand, node, grid);
}

static const FusionOpClass read_class = {.lower = lower_read, .is_read = TRUE};
static const FusionOpClass mosaic_class = {.lower = lower_mosaic, .is_read = TRUE};

FusionOp *fusion_op_new_read(const FusionPicture *visible, int left, int top,
                             gboolean is_interlaced, GError **error) {
  if (!fusion_picture_check(visible, error))
    return NULL;
  if (left < 0 || top < 0 || left > FUSION_MAX_SIDE || top > FUSION_MAX_SIDE) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "a visible part that starts at (%d, %d) is outside the limit of 0 to %d pixels",
                left, top, FUSION_MAX_SIDE);
    return NULL;
  }
  const gboolean is_bayer = visible->format->mosaic.is_bayer;
  if (is_bayer && MIN(visible->width, visible->height) < 2) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "a Bayer picture of %dx%d lacks a colour: the limit is at least 2 pixels a side",
                visible->width, visible->height);
    return NULL;
  }
  ReadOp *read =
      fusion_op_alloc(is_bayer ? &mosaic_class : &read_class, sizeof *read, visible, visible);
  read->left = left;
  read->top = top;
  read->op.keeps_values = left == 0 && top == 0;
  read->op.keeps_grids = TRUE;
  read->op.keeps_field_rows = top % FUSION_FIELD_GROUP == 0;
  read->op.is_interlaced = is_interlaced;
  return &read->op;
}
