/* What all neighbourhood filters share: the way to RGB and back, borders, slots, gain and alpha. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "fusion/color.h"
#include "fusion/op-class.h"
#include "fusion/ops/filters.h"

enum { ALPHA = 1 << 3 };

typedef struct {
  FusionOp op;
  const FusionFilterClass *filter;
  FusionFilterPlan plan;
  gboolean may_widen;
  FusionEdge edge;
  FusionAffineNode finish; /* gain, offset and clamp */
} FilterOp;

/* Gives each output slot its input slot; with N slots for M kernels, slot n * M + m has n. */
static FusionNode *spread_slots(FusionPlannedOp *planned, FusionNode *node) {
  FusionBuilder *builder = &planned->planner->builder;
  FusionNode draft = fusion_draft(FUSION_NODE_MOVE, node);
  draft.slots = planned->op->output.slots;
  FusionShift *shifts = fusion_arena_new(&builder->arena, FusionShift, draft.slots);
  for (int s = 0; s < draft.slots; s++)
    shifts[s].from = s / (draft.slots / node->slots);
  draft.move = (FusionMoveNode){.shifts = shifts};
  return fusion_build(builder, &draft);
}

/* A flipped kernel centred on element (size - 1) / 2 reaches further back than forward. */
static FusionBox window_margins(const FusionFilterPlan *plan) {
  return (FusionBox){plan->width / 2, plan->height / 2, (plan->width - 1) / 2,
                     (plan->height - 1) / 2};
}

static FusionNode *filter_colors(FusionPlannedOp *planned, FusionChannels channels) {
  const FilterOp *op = (const FilterOp *)planned->op;
  FusionBuilder *builder = &planned->planner->builder;
  FusionFilterPlan plan = op->plan;
  if (op->may_widen && planned->planner->use_hints)
    fusion_filter_plan_widen(&plan);
  FusionBox margins = window_margins(&plan);
  if (plan.expands)
    margins = (FusionBox){plan.width - 1, plan.height - 1, plan.width - 1, plan.height - 1};
  FusionNode *node = spread_slots(planned, fusion_planned_whole(planned->previous, channels));
  node = op->filter->build(builder, &plan, fusion_build_pad(builder, node, op->edge, margins));
  return fusion_build_map(builder, node, channels, &op->finish, channels);
}

static FusionNode *pass_alpha(FusionPlannedOp *planned) {
  const FilterOp *op = (const FilterOp *)planned->op;
  FusionNode *node = spread_slots(planned, fusion_planned_whole(planned->previous, ALPHA));
  if (!op->plan.expands)
    return node;
  FusionBox window = window_margins(&op->plan);
  return fusion_build_pad(&planned->planner->builder, node, FUSION_REPLICATE,
                          (FusionBox){window.x1, window.y1, window.x0, window.y0});
}

static FusionNode *lower_filter(FusionPlannedOp *planned, const FusionDemand *demand) {
  FusionChannels colors = demand->channels & ~ALPHA;
  FusionNode *node = colors ? filter_colors(planned, colors) : pass_alpha(planned);
  if (colors && demand->channels & ALPHA)
    node = fusion_build_join(&planned->planner->builder, node, pass_alpha(planned));
  return fusion_demand_meet(planned, demand, node, (FusionGrid){0});
}

static void clear_filter(FusionOp *op) {
  g_free(((FilterOp *)op)->plan.constants);
}

static int input_slot(const FusionOp *op, int slot) {
  return slot / (op->output.slots / op->input.slots);
}

static FusionOp *slice_filter(FusionOp *op, FusionSlots in, FusionSlots out) {
  FilterOp *slice = fusion_op_copy(op, sizeof *slice, 0, in.count, out.count);
  const int kernels = slice->plan.n_kernels;
  if (out.count < in.count * kernels)
    slice->plan.applied = (FusionSlots){out.first % kernels, out.count};
  return &slice->op;
}

static const FusionOpClass filter_class = {
    .lower = lower_filter, .clear = clear_filter, .input_slot = input_slot, .slice = slice_filter};

static gboolean size_output(FilterOp *op, const FusionFilter *settings, GError **error) {
  FusionPicture *output = &op->op.output;
  int slots = output->slots, kernels = op->plan.n_kernels;
  if (settings->all_pairs || slots == 1 || kernels == 1)
    output->slots = slots * kernels;
  else if (slots != kernels)
    return fusion_refuse(error,
                         "pairing=auto cannot match %d slots with %d kernels; give one kernel or "
                         "one for each slot, or set pairing=all",
                         slots, kernels);
  op->plan.applied = (FusionSlots){0, kernels};
  op->op.depends_on_slot = kernels > 1;
  op->op.needs_single_slots = kernels > 1 && output->slots == slots;
  if (op->plan.expands) {
    output->width += op->plan.width - 1;
    output->height += op->plan.height - 1;
  }
  return fusion_picture_check(output, error);
}

static gboolean configure(FilterOp *op, const FusionFilter *settings, GError **error) {
  const FusionFormat *format = op->op.input.format;
  double full_scale = fusion_color_full_scale(format);
  if (!(fabs(settings->gain) <= FLT_MAX))
    return fusion_refuse(error, "gain is not a finite float");
  if (!(fabs(settings->offset * full_scale) <= FLT_MAX))
    return fusion_refuse(error, "offset is not a finite float");
  op->plan.n_kernels = 1;
  if (!op->filter->prepare(settings, full_scale, &op->plan, error))
    return FALSE;
  if (settings->expand && !op->plan.expands)
    return fusion_refuse(error, "expand needs filter=convolve, not %s", op->filter->info.name);
  /* A float may be infinite, which a weight of zero would spread as NaN. */
  op->may_widen = settings->may_resize && format->bits;
  op->edge = op->plan.expands ? FUSION_ZERO : settings->border;
  op->finish.limit = format->bits ? full_scale : 0;
  for (int c = 0; c < FUSION_MAX_CHANNELS; c++) {
    op->finish.matrix[c][c] = settings->gain;
    op->finish.bias[c] = settings->offset * full_scale;
  }
  return size_output(op, settings, error);
}

static FusionOp *new_direct_filter(const FusionPicture *input, const FusionFilter *settings,
                                   GError **error) {
  const FusionFilterClass *filter = fusion_filter_class(settings->filter);
  g_return_val_if_fail(filter, NULL);
  FilterOp *op = fusion_op_alloc(&filter_class, sizeof *op, input, input);
  op->filter = filter;
  if (configure(op, settings, error))
    return &op->op;
  fusion_op_unref(&op->op);
  return NULL;
}

static FusionFilterPlan sizes_of(const FusionFilter *settings) {
  FusionFilterPlan plan = {0};
  fusion_filter_class(settings->filter)->prepare(settings, 1, &plan, NULL);
  g_clear_pointer(&plan.constants, g_free);
  return plan;
}

gboolean fusion_filter_sizes_differ(const FusionFilter *a, const FusionFilter *b) {
  const FusionFilterPlan first = sizes_of(a), second = sizes_of(b);
  return a->filter == b->filter && memcmp(first.reaches, second.reaches, sizeof first.reaches) != 0;
}

FusionOp *fusion_op_new_filter(const FusionPicture *input, const FusionFilter *filter,
                               GError **error) {
  FusionPicture working = *input;
  working.full_range = TRUE;
  if (input->format->family == FUSION_YUV)
    working.format = fusion_format_find(input->format->channels == 4 ? "RGBA" : "RGB");
  FusionOp *direct = new_direct_filter(&working, filter, error);
  if (!direct || fusion_picture_equal(&working, input))
    return direct;

  FusionPicture output = direct->output;
  output.format = input->format;
  output.full_range = input->full_range;
  FusionOp *sequence[] = {fusion_op_new_convert(input, &working, NULL, NULL), direct,
                          fusion_op_new_convert(&direct->output, &output, NULL, NULL)};
  FusionOp *fused = fusion_fuse(sequence, G_N_ELEMENTS(sequence));
  for (guint i = 0; i < G_N_ELEMENTS(sequence); i++)
    fusion_op_unref(sequence[i]);
  return fused;
}
