#include "fusion/op-class.h"

static const FusionGrid full_grid;

static gboolean is_subsampled(const FusionFormat *format) {
  return format->chroma_shift_x || format->chroma_shift_y;
}

void fusion_planner_begin(FusionPlanner *planner, FusionOp *chain) {
  FusionArena *arena = &planner->builder.arena;
  fusion_builder_reset(&planner->builder);
  planner->n_steps = chain->n_parts;
  planner->steps = fusion_arena_new(arena, FusionStep, chain->n_parts);
  gboolean split_chroma = is_subsampled(chain->input.format);
  for (guint i = 0; i < chain->n_parts; i++) {
    split_chroma = split_chroma && chain->parts[i]->keeps_grids;
    planner->steps[i] =
        (FusionStep){planner, chain->parts[i], i ? &planner->steps[i - 1] : NULL, split_chroma};
  }
  /* At worst, each step's outputs are spread over two passes. */
  planner->graph = (FusionGraph){chain->input, chain->output,
                                 .passes = fusion_arena_new(arena, FusionPass, 2 * chain->n_parts)};
}

void fusion_planner_clear(FusionPlanner *planner) {
  fusion_builder_clear(&planner->builder);
}

FusionNode *fusion_step_demand(FusionStep *step, const FusionDemand *demand) {
  FusionDemand luma = *demand, chroma = *demand;
  luma.channels &= FUSION_LUMA;
  chroma.channels &= FUSION_CHROMA;
  if (!step->split_chroma || !luma.channels || !chroma.channels)
    return step->op->class->lower(step, demand);
  FusionNode *luma_node = step->op->class->lower(step, &luma);
  return fusion_build_join(&step->planner->builder, luma_node,
                           step->op->class->lower(step, &chroma));
}

static FusionNode *demand_on_grid(FusionStep *step, FusionChannels channels, FusionGrid grid) {
  FusionDemand demand = {channels,
                         fusion_view_whole(&step->planner->builder, &step->op->output, grid)};
  return fusion_step_demand(step, &demand);
}

FusionNode *fusion_step_whole(FusionStep *step, FusionChannels channels) {
  if (!step->whole[channels])
    step->whole[channels] = demand_on_grid(step, channels, full_grid);
  return step->whole[channels];
}

FusionNode *fusion_demand_apply_pending(FusionStep *step, const FusionDemand *demand,
                                        FusionNode *node) {
  for (const FusionPending *pending = demand->pending; pending; pending = pending->next)
    node =
        fusion_build_map(&step->planner->builder, node, pending->from, pending->map, pending->to);
  return node;
}

FusionNode *fusion_demand_meet(FusionStep *step, const FusionDemand *demand, FusionNode *node,
                               FusionGrid grid) {
  return fusion_view_apply(&step->planner->builder, &demand->view,
                           fusion_demand_apply_pending(step, demand, node), &step->op->output,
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

static FusionOutput *add_output(FusionStep *step, const FusionOutput *wanted) {
  FusionGraph *graph = &step->planner->graph;
  const FusionPicture *picture = &step->op->output;
  FusionPass *roomy = NULL;
  for (FusionPass *pass = graph->passes; pass < graph->passes + graph->n_passes; pass++) {
    if (!covers(pass, picture))
      continue;
    for (int i = 0; i < pass->n_outputs; i++) {
      FusionOutput *output = pass->outputs[i];
      if (output->node == wanted->node && !output->tap.fields && output->write &&
          output->packing.sample == wanted->packing.sample)
        return output;
    }
    if (pass->n_outputs < FUSION_MAX_OUTPUTS)
      roomy = pass;
  }
  if (!roomy) {
    roomy = &graph->passes[graph->n_passes++];
    *roomy = (FusionPass){picture->width, picture->height, picture->slots};
  }
  FusionOutput *output = fusion_arena_new(&step->planner->builder.arena, FusionOutput, 1);
  *output = *wanted;
  roomy->outputs[roomy->n_outputs++] = output;
  return output;
}

int fusion_planner_add_picture(FusionStep *step, FusionOutput *outputs[2]) {
  const FusionPicture *picture = &step->op->output;
  const FusionFormat *format = picture->format;
  FusionChannels full = is_subsampled(format) ? FUSION_LUMA : fusion_channels_all(format->channels);
  FusionOutput first = {fusion_step_whole(step, full), .packing = fusion_packing(format, full)};
  if (format->has_filler) {
    first.packing.has_filler = TRUE;
    first.packing.components[format->channels] = format->components[format->channels];
  }
  outputs[0] = add_output(step, &first);
  if (!is_subsampled(format))
    return 1;

  FusionGrid grid = fusion_grid_of_chroma(picture, 0, 0);
  FusionOutput chroma = {demand_on_grid(step, FUSION_CHROMA, grid), grid.x.shift, grid.y.shift,
                         fusion_packing(format, FUSION_CHROMA)};
  outputs[1] = add_output(step, &chroma);
  return 2;
}

FusionOutput *fusion_planner_add_values(FusionStep *step, FusionNode *node) {
  return add_output(step, &(FusionOutput){node, .packing.sample = FUSION_F32});
}
