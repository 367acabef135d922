#include "fusion/color.h"
#include "fusion/describe.h"
#include "fusion/op-class.h"

static const FusionGrid full_grid;

struct FusionMet {
  FusionDemand demand;
  FusionNode *node;
};

static gboolean is_subsampled(const FusionFormat *format) {
  return format->chroma_shift_x || format->chroma_shift_y;
}

/* A frame of a mixed stream stops being interlaced where the stream does. */
static void find_fields(FusionPlanner *planner) {
  gboolean is_interlaced = planner->ops[0].op->is_interlaced;
  for (FusionPlannedOp *planned = planner->ops; planned < planner->ops + planner->n_ops;
       planned++) {
    const FusionPicture *input = &planned->op->input, *output = &planned->op->output;
    if (input->interlacing != FUSION_PROGRESSIVE && output->interlacing == FUSION_PROGRESSIVE)
      is_interlaced = FALSE;
    planned->is_interlaced = output->interlacing == FUSION_INTERLEAVED ||
                             (output->interlacing == FUSION_MIXED && is_interlaced);
    planned->has_fields = output->format->chroma_shift_y == 1 && planned->is_interlaced;
  }
}

static gboolean splits_chroma(const FusionPlannedOp *planned) {
  const FusionOp *op = planned->op;
  if (!planned->previous || op->class->is_stored)
    return is_subsampled(op->output.format) && (op->class->is_stored || op->keeps_grids);
  return planned->previous->split_chroma && op->keeps_grids &&
         !(op->picks_field && planned->previous->is_interlaced);
}

void fusion_planner_begin(FusionPlanner *planner, FusionOp *chain) {
  FusionArena *arena = &planner->builder.arena;
  fusion_builder_reset(&planner->builder);
  planner->builder.splits_long_axes = planner->use_hints;
  planner->n_ops = chain->sequence_length;
  planner->ops = fusion_arena_new(arena, FusionPlannedOp, chain->sequence_length);
  for (guint i = 0; i < chain->sequence_length; i++)
    planner->ops[i] = (FusionPlannedOp){
        .planner = planner, .op = chain->sequence[i], .previous = i ? &planner->ops[i - 1] : NULL};
  find_fields(planner);
  for (guint i = 0; i < chain->sequence_length; i++)
    planner->ops[i].split_chroma = splits_chroma(&planner->ops[i]);
  /* At worst, each operation's outputs, and a copy's, are spread over two passes. */
  planner->graph =
      (FusionGraph){.source = chain->input,
                    .target = chain->output,
                    .subjob = planner->subjob,
                    .passes = fusion_arena_new(arena, FusionPass, 2 * chain->sequence_length + 2)};
}

void fusion_planner_finish(FusionPlanner *planner) {
  fusion_builder_finish(&planner->builder, &planner->graph);
  planner->description.length = 0;
  fusion_describe(&planner->description, &planner->graph);
  planner->graph.description = &planner->description;
}

void fusion_planner_clear(FusionPlanner *planner) {
  fusion_text_clear(&planner->description);
  fusion_builder_clear(&planner->builder);
}

/* A measure of luma would otherwise repeat, for one channel, all that led to the picture. */
static FusionNode *lower_or_pick(FusionPlannedOp *planned, const FusionDemand *demand) {
  FusionBuilder *builder = &planned->planner->builder;
  for (int i = 0; i < planned->n_met; i++) {
    const FusionMet *met = planned->met[i];
    if (demand->channels & ~met->demand.channels ||
        !fusion_views_equal(&met->demand.view, &demand->view))
      continue;
    const FusionAffineNode identity = fusion_affine_identity();
    return fusion_build_map(builder, met->node, met->demand.channels, &identity, demand->channels);
  }
  FusionNode *node = planned->op->class->lower(planned, demand);
  if (planned->n_met < FUSION_MOST_MET) {
    FusionMet *met = fusion_arena_new(&builder->arena, FusionMet, 1);
    *met = (FusionMet){*demand, node};
    planned->met[planned->n_met++] = met;
  }
  return node;
}

FusionNode *fusion_planned_demand(FusionPlannedOp *planned, const FusionDemand *demand) {
  static const FusionChannels parts[] = {FUSION_LUMA, FUSION_CHROMA, FUSION_ALPHA};
  if (!planned->split_chroma)
    return (demand->pending ? planned->op->class->lower : lower_or_pick)(planned, demand);
  FusionNode *joined = NULL;
  for (guint i = 0; i < G_N_ELEMENTS(parts); i++) {
    FusionDemand part = *demand;
    part.channels &= parts[i];
    if (!part.channels)
      continue;
    FusionNode *node = planned->op->class->lower(planned, &part);
    joined = joined ? fusion_build_join(&planned->planner->builder, joined, node) : node;
  }
  return joined;
}

FusionNode *fusion_planned_on_grid(FusionPlannedOp *planned, FusionChannels channels,
                                   FusionGrid grid) {
  FusionDemand demand = {
      .channels = channels,
      .view = fusion_view_whole(&planned->planner->builder, &planned->op->output, grid)};
  return fusion_planned_demand(planned, &demand);
}

FusionNode *fusion_planned_whole(FusionPlannedOp *planned, FusionChannels channels) {
  if (!planned->whole[channels])
    planned->whole[channels] = fusion_planned_on_grid(planned, channels, full_grid);
  return planned->whole[channels];
}

FusionNode *fusion_demand_apply_pending(FusionPlannedOp *planned, const FusionDemand *demand,
                                        FusionNode *node) {
  for (const FusionPending *pending = demand->pending; pending; pending = pending->next)
    node = fusion_build_map(&planned->planner->builder, node, pending->from, pending->map,
                            pending->to);
  return node;
}

FusionNode *fusion_demand_meet(FusionPlannedOp *planned, const FusionDemand *demand,
                               FusionNode *node, FusionGrid grid) {
  return fusion_view_apply(&planned->planner->builder, &demand->view,
                           fusion_demand_apply_pending(planned, demand, node), &planned->op->output,
                           grid);
}

FusionPacking fusion_packing(const FusionFormat *format, FusionChannels channels) {
  FusionPacking packing = {format->sample, format->bits, format->shift};
  for (int c = 0, n = 0; c < format->channels; c++)
    if (channels >> c & 1)
      packing.components[n++] = format->components[c];
  return packing;
}

static gboolean covers(const FusionPass *pass, const FusionPicture *picture) {
  return pass->width == picture->width && pass->height == picture->height &&
         pass->slots == picture->slots;
}

static FusionOutput *add_output(FusionPlannedOp *planned, const FusionOutput *wanted) {
  FusionGraph *graph = &planned->planner->graph;
  const FusionPicture *picture = &planned->op->output;
  FusionPass *roomy = NULL;
  for (FusionPass *pass = graph->passes; pass < graph->passes + graph->n_passes; pass++) {
    if (!covers(pass, picture))
      continue;
    for (int i = 0; i < pass->n_outputs; i++) {
      FusionOutput *output = pass->outputs[i];
      if (output->node == wanted->node && !output->reducer.reductions && output->write &&
          !output->is_copy && output->packing.sample == wanted->packing.sample)
        return output;
    }
    if (pass->n_outputs < FUSION_MAX_OUTPUTS)
      roomy = pass;
  }
  if (!roomy) {
    roomy = &graph->passes[graph->n_passes++];
    *roomy =
        (FusionPass){.width = picture->width, .height = picture->height, .slots = picture->slots};
  }
  FusionOutput *output = fusion_arena_new(&planned->planner->builder.arena, FusionOutput, 1);
  *output = *wanted;
  roomy->outputs[roomy->n_outputs++] = output;
  return output;
}

/* Whether each chroma row of an interlaced 4:2:0 picture comes from one row of the source. A second
 * resize would take chroma to full size. */
static gboolean has_source_rows(const FusionPlannedOp *planned) {
  const FusionPlannedOp *source = planned->planner->ops;
  int resizes = 0;
  for (const FusionPlannedOp *each = source; each <= planned; each++) {
    if (!each->op->keeps_field_rows)
      return FALSE;
    resizes += !each->op->keeps_grids;
  }
  return resizes <= 1 && source->has_fields &&
         !source->op->output.cosited_y == !planned->op->output.cosited_y;
}

static FusionNode *stored_chroma(FusionPlannedOp *planned, FusionGrid grid) {
  if (!planned->has_fields)
    return fusion_planned_on_grid(planned, FUSION_CHROMA, grid);
  if (has_source_rows(planned))
    return fusion_planned_on_grid(planned, FUSION_CHROMA,
                                  (FusionGrid){grid.x, fusion_alternating_rows});
  FusionNode *every_row = fusion_planned_on_grid(planned, FUSION_CHROMA, (FusionGrid){.x = grid.x});
  return fusion_fields_subsample(&planned->planner->builder, every_row, &planned->op->output);
}

int fusion_planner_add_picture(FusionPlannedOp *planned, FusionOutput *outputs[FUSION_MAX_PARTS]) {
  const FusionPicture *picture = &planned->op->output;
  const FusionFormat *format = picture->format;
  FusionChannels full = is_subsampled(format) ? FUSION_LUMA : fusion_channels_all(format->channels);
  FusionOutput first = {.node = fusion_planned_whole(planned, full),
                        .packing = fusion_packing(format, full)};
  if (format->has_filler) {
    first.packing.has_filler = TRUE;
    first.packing.components[format->channels] = format->components[format->channels];
  }
  outputs[0] = add_output(planned, &first);
  if (!is_subsampled(format))
    return 1;

  FusionGrid grid = fusion_grid_of_chroma(picture, 0, 0);
  FusionOutput chroma = {.node = stored_chroma(planned, grid),
                         .shift_x = grid.x.shift,
                         .shift_y = grid.y.shift,
                         .packing = fusion_packing(format, FUSION_CHROMA)};
  outputs[1] = add_output(planned, &chroma);
  if (format->channels < 4)
    return 2;
  outputs[2] =
      add_output(planned, &(FusionOutput){.node = fusion_planned_whole(planned, FUSION_ALPHA),
                                          .packing = fusion_packing(format, FUSION_ALPHA)});
  return 3;
}

FusionOutput *fusion_planner_add_values(FusionPlannedOp *planned, FusionNode *node) {
  return add_output(planned, &(FusionOutput){.node = node, .packing.sample = FUSION_F32});
}
