#include "fusion/cpu/lowering.h"

#include "fusion/color.h"
#include "fusion/cpu/color-map.h"
#include "fusion/cpu/early-turn.h"
#include "fusion/cpu/precision.h"
#include "fusion/cpu/warp.h"
#include "fusion/cpu/weight-cache.h"

#include <math.h>
#include <string.h>

/* Row nodes are repeated under each transpose, so a long chain of turns could have very many. */
#define MAX_ROW_NODES 16384

void lowering_init(Lowering *self, const RowContext *context) {
  *self = (Lowering){.context = context, .row_nodes = g_ptr_array_new_with_free_func(g_free)};
}

void lowering_clear(Lowering *self) {
  g_ptr_array_unref(self->row_nodes);
  cascade_choice_clear(&self->choice);
  fusion_arena_clear(&self->own_nodes);
}

void lowering_reset(Lowering *self, const gboolean *is_cut, const StoredCut *stored) {
  self->is_cut = is_cut;
  self->stored = stored;
  self->n_row_nodes = 0;
  fusion_arena_reset(&self->own_nodes);
}

void lowering_begin_pass(Lowering *self, const FusionGraph *graph, const FusionNode *stores) {
  self->first_row_node = self->n_row_nodes;
  self->stores = stores;
  cascade_choice_begin(&self->choice, self->context->kernels, graph->n_nodes, self->is_cut);
}

/* A row node of the node's size that works row for row. */
static RowNode *add_row_node(Lowering *self, Scope *scope, const RowNodeClass *class,
                             const FusionNode *node, RowNode *input) {
  if (self->n_row_nodes == self->row_nodes->len)
    g_ptr_array_add(self->row_nodes, g_new(RowNode, 1));
  RowNode *row_node = self->row_nodes->pdata[self->n_row_nodes++];
  *row_node = (RowNode){.class = class,
                        .node = node,
                        .context = self->context,
                        .width = node->width,
                        .height = node->height,
                        .channels = node->channels,
                        .n_inputs = input != NULL,
                        .inputs = {input},
                        .usage = {1, 1, 1},
                        .earlier = scope->last};
  scope->last = row_node;
  return row_node;
}

static gboolean loads_cut(const Lowering *self, const FusionNode *node) {
  return self->is_cut[node->id] && node != self->stores;
}

const StoredCut *lowering_cut(const Lowering *self, const FusionNode *node) {
  static const StoredCut only_priced[] = {{.steps = 0}, {.steps = 1}};
  return self->stored ? &self->stored[node->id] : &only_priced[self->may_be_narrow[node->id]];
}

static RowNode *add_for_cascade(Lowering *self, Scope *scope, const RowNodeClass *class,
                                const Cascade *cascade, RowNode *input) {
  RowNode *row_node = add_row_node(self, scope, class, cascade->stages[0], input);
  row_node->resample.cascade = *cascade;
  row_node->width = cascade_outputs(cascade, TRUE);
  row_node->height = cascade_outputs(cascade, FALSE);
  row_node->channels = cascade->input->channels;
  return row_node;
}

static RowNode *add_halves(Lowering *self, Scope *scope, const Cascade *cascade) {
  const FusionNode *from = cascade->input;
  RowNode *horizontal, *vertical;
  if (cascade_goes_across_first(cascade)) {
    horizontal = add_for_cascade(self, scope, &horizontal_row_class, cascade,
                                 lowering_node(self, scope, from));
    horizontal->height = from->height;
    vertical = add_for_cascade(self, scope, &vertical_row_class, cascade, horizontal);
  } else {
    const gboolean loads = from->type == FUSION_NODE_READ || loads_cut(self, from);
    vertical = add_for_cascade(self, scope, &vertical_row_class, cascade,
                               loads ? NULL : lowering_node(self, scope, from));
    vertical->stored = loads_cut(self, from) ? lowering_cut(self, from) : NULL;
    vertical->width = from->width;
    horizontal = add_for_cascade(self, scope, &horizontal_row_class, cascade, vertical);
  }
  const Reach down = cascade_greatest_reach(cascade, FALSE);
  vertical->resample.n_ahead = vertical->n_inputs ? resample_sums_ahead(down) : 0;
  const gboolean keeps_taps = !vertical->resample.n_ahead && down.taps <= MAX_KEPT_TAPS;
  vertical->usage =
      (Usage){.rows = keeps_taps ? down.taps : VERTICAL_BATCH, .scale_x = 1, .scale_y = down.scale};
  vertical->flips_rows = cascade_flips_rows(cascade);
  vertical->fills_pairs =
      vertical->n_inputs > 0 && keeps_taps && resample_gains_by_pairs(cascade, down);
  if (vertical->fills_pairs)
    vertical->usage.rows += (int)ceil(down.scale);
  horizontal->usage.scale_x = cascade_greatest_reach(cascade, TRUE).scale;
  scope->last->resample.is_second = TRUE;
  return scope->last;
}

static gboolean gathers(const Lowering *self, const Cascade *cascade) {
  const FusionNode *node = cascade->stages[0];
  const CpuKernels *kernels = self->context->kernels;
  /* Windows load every sample, which pays unless most are skipped. */
  if (kernels->resample[CPU_TAPS_WINDOWS] && fusion_resample_greatest_scale(node, TRUE) < 2)
    return FALSE;
  return kernels->gather && cascade->input == node->inputs[0] && resample_can_gather(node) &&
         (self->allows_gathers || precision_gather_is_exact(node));
}

/* The row nodes under a transpose are in a scope of their own. */
static RowNode *add_transpose(Lowering *self, Scope *scope, const FusionNode *node,
                              RowNode *input) {
  RowNode *row_node = add_row_node(self, scope, &transpose_row_class, node, input);
  row_node->usage.rows = TRANSPOSE_ROWS;
  return row_node;
}

static RowNode *add_turned_cascade(Lowering *self, Scope *scope, const Cascade *cascade) {
  const FusionNode *input = cascade->input;
  Scope own = {.placement = placement_of_whole(input, input->width, input->height)};
  RowNode *row_node =
      add_transpose(self, scope, cascade->stages[0], add_halves(self, &own, cascade));
  row_node->channels = input->channels;
  return row_node;
}

/* Equal cascades are shared even if their nodes are not, as when luma is also measured alone. */
static RowNode *add_cascade(Lowering *self, Scope *scope, const Cascade *cascade, Placement own) {
  if (cascade->is_turned)
    return add_turned_cascade(self, scope, cascade);
  for (RowNode *row_node = scope->last; row_node; row_node = row_node->earlier)
    if (row_node->ends_cascade && cascades_equal(&row_node->resample.cascade, cascade) &&
        placements_agree(&row_node->placement, &own))
      return row_node;
  scope->placement = own;
  for (int i = 0; i < cascade->n_stages; i++)
    scope->placement = placement_of_inputs(cascade->stages[i], scope->placement);
  RowNode *row_node = gathers(self, cascade)
                          ? add_for_cascade(self, scope, &gather_row_class, cascade, NULL)
                          : add_halves(self, scope, cascade);
  row_node->ends_cascade = TRUE;
  row_node->placement = own;
  return row_node;
}

/* A row node of the size of a cascade's first node, and what it gives where all weights are 0. */
typedef struct {
  RowNode *row_node;
  double blank[FUSION_MAX_CHANNELS];
} Filtered;

static Filtered add_filtered(Lowering *self, Scope *scope, const Cascade *cascade, Placement own);

/* A map with no clamp gives the same after a cascade as before it. */
static Filtered add_map_after(Lowering *self, Scope *scope, const Cascade *cascade, Placement own) {
  const FusionNode *map = cascade->input;
  RowNode *inputs[FUSION_MAX_INPUTS] = {NULL};
  double blanks[FUSION_MAX_CHANNELS] = {0};
  for (int i = 0, column = 0; i < map->n_inputs; i++) {
    Cascade branch = *cascade;
    branch.input = map->inputs[i];
    const Filtered input = add_filtered(self, scope, &branch, own);
    inputs[i] = input.row_node;
    for (int c = 0; c < map->inputs[i]->channels; c++)
      blanks[column++] = input.blank[c];
  }
  Filtered result = {add_row_node(self, scope, &affine_row_class, map, NULL)};
  result.row_node->width = cascade->stages[0]->width;
  result.row_node->height = cascade->stages[0]->height;
  result.row_node->n_inputs = map->n_inputs;
  memcpy(result.row_node->inputs, inputs, sizeof inputs);
  fusion_affine_apply(&map->affine, blanks, result.blank);
  return result;
}

/* `cascade` ends in the border. */
static RowNode *add_coverage(Lowering *self, Scope *scope, Cascade cascade,
                             const Filtered *inside) {
  const FusionNode *border = cascade_border(&cascade);
  RowNode *row_node = add_for_cascade(self, scope, &coverage_row_class, &cascade, inside->row_node);
  row_node->resample.cascade.is_turned = FALSE;
  row_node->width = cascade.stages[0]->width;
  row_node->height = cascade.stages[0]->height;
  for (int c = 0; c < border->channels; c++)
    row_node->resample.colors[c] = (float)(border->border.color[c] - inside->blank[c]);
  return row_node;
}

static Filtered add_filtered(Lowering *self, Scope *scope, const Cascade *cascade, Placement own) {
  const FusionNode *input = cascade->input;
  if (!cascade_goes_on(&self->choice, cascade))
    return (Filtered){add_cascade(self, scope, cascade, own)};
  if (input->type == FUSION_NODE_AFFINE)
    return add_map_after(self, scope, cascade, own);
  Cascade longer = *cascade;
  cascade_add(&longer, input);
  const Filtered filtered = add_filtered(self, scope, &longer, own);
  if (input->type == FUSION_NODE_BORDER)
    return (Filtered){add_coverage(self, scope, longer, &filtered)};
  return filtered;
}

static RowNode *add_resample(Lowering *self, Scope *scope, const FusionNode *node, Placement own) {
  const Cascade cascade = cascade_of(node);
  return add_filtered(self, scope, &cascade, own).row_node;
}

static RowNode *add_move(Lowering *self, Scope *scope, const FusionNode *node,
                         Placement placement) {
  const FusionNode *input = node->inputs[0];
  if (!node->move.transpose)
    return add_row_node(self, scope, &remap_row_class, node, lowering_node(self, scope, input));
  const FusionNode *better = turn_early(&self->own_nodes, node, self->is_cut);
  if (better) {
    scope->placement = placement;
    return lowering_node(self, scope, better);
  }
  Scope own = {.placement = placement_of_whole(input, input->width, input->height)};
  return add_transpose(self, scope, node, lowering_node(self, &own, input));
}

/* A move only copies bits, so it can take each pixel of four bytes as one float. */
RowNode *lowering_moved_yuv(Lowering *self, Scope *scope, YuvToRgb *yuv) {
  const FusionNode *move = yuv->chroma_move;
  Scope own = {0};
  RowNode *pixels =
      add_row_node(self, move->move.transpose ? &own : scope, &yuv_row_class, yuv->resample, NULL);
  RowNode *moved = move->move.transpose ? add_transpose(self, scope, move, pixels)
                                        : add_row_node(self, scope, &remap_row_class, move, pixels);
  pixels->yuv = yuv;
  pixels->channels = moved->channels = 1;
  return moved;
}

static RowNode *add_with_inputs(Lowering *self, Scope *scope, const RowNodeClass *class,
                                const FusionNode *node) {
  RowNode *inputs[FUSION_MAX_INPUTS] = {NULL};
  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = lowering_node(self, scope, node->inputs[i]);
  RowNode *row_node = add_row_node(self, scope, class, node, NULL);
  row_node->n_inputs = node->n_inputs;
  memcpy(row_node->inputs, inputs, sizeof inputs);
  return row_node;
}

static RowNode *add_affine(Lowering *self, Scope *scope, const FusionNode *node) {
  if (!color_map_serves(node))
    return add_with_inputs(self, scope, &affine_row_class, node);
  const FusionNode *clamp = node->inputs[0];
  if (node->n_inputs > 1 || loads_cut(self, clamp) || !color_map_absorbs(clamp))
    clamp = NULL;
  RowNode *row_node = add_with_inputs(self, scope, &color_map_row_class, clamp ? clamp : node);
  row_node->node = node;
  row_node->channels = node->channels;
  color_map_init(row_node, clamp);
  return row_node;
}

static RowNode *add_stencil(Lowering *self, Scope *scope, const FusionNode *node) {
  const char *name = node->stencil.function->name;
  RowNode *row_node = add_with_inputs(self, scope, &stencil_row_class, node);
  row_node->usage.rows = node->stencil.window_height;
  row_node->stencil.function = self->context->kernels->find_stencil(name);
  if (!row_node->stencil.function && !self->error)
    g_set_error(&self->error, FUSION_ERROR, FUSION_ERROR_COMPILE,
                "the CPU back end has no stencil called \"%s\"", name);
  return row_node;
}

/* The input keeps the other field's rows too, which lie between the taps. */
static RowNode *add_fields(Lowering *self, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_with_inputs(self, scope, &fields_row_class, node);
  row_node->usage.rows = 2 * fusion_field_tap_count(node);
  row_node->usage.scale_y = node->fields.scale;
  return row_node;
}

/* The input keeps the rows that a margin reflects. */
static RowNode *add_pad(Lowering *self, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_with_inputs(self, scope, &remap_row_class, node);
  const int bottom = node->height - node->inputs[0]->height - node->pad.top;
  if (node->pad.edge == FUSION_REFLECT)
    row_node->usage.rows = MIN(MAX(node->pad.top, bottom) + 1, node->inputs[0]->height);
  return row_node;
}

static RowNode *add_demosaic(Lowering *self, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_with_inputs(self, scope, &demosaic_row_class, node);
  row_node->usage.rows = 2 * FUSION_DEMOSAIC_REACH + 1;
  return row_node;
}

/* Each input that is computed is in a scope of its own. */
static RowNode *add_warp(Lowering *self, Scope *scope, const FusionNode *node) {
  RowNode *inputs[FUSION_MAX_INPUTS] = {NULL};
  const StoredCut *cuts[FUSION_MAX_INPUTS] = {NULL};
  for (int i = 0; i < node->n_inputs; i++)
    cuts[i] = loads_cut(self, node->inputs[i]) ? lowering_cut(self, node->inputs[i]) : NULL;
  const int n_inputs = warp_can_read_source(node, cuts) ? 0 : node->n_inputs;
  for (int i = 0; i < n_inputs; i++) {
    const FusionNode *input = node->inputs[i];
    Scope own = {.placement = placement_of_whole(input, input->width, input->height)};
    inputs[i] = lowering_node(self, &own, input);
  }
  RowNode *row_node =
      add_row_node(self, scope, n_inputs ? &warp_row_class : &warp_source_row_class, node, NULL);
  memcpy(row_node->warp.cuts, cuts, sizeof cuts);
  row_node->warp.uses_curves = self->allows_curves && node->warp.taps > 1;
  row_node->n_inputs = n_inputs;
  memcpy(row_node->inputs, inputs, sizeof inputs);
  return row_node;
}

static RowNode *add_cut(Lowering *self, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_row_node(self, scope, &read_row_class, node, NULL);
  row_node->stored = lowering_cut(self, node);
  return row_node;
}

/* The switch has no default, so that a node type without a case fails the build. */
static RowNode *lower_node(Lowering *self, Scope *scope, const FusionNode *node) {
  const Placement own = scope->placement;
  scope->placement = placement_of_inputs(node, own);
  switch (node->type) {
  case FUSION_NODE_READ:
    return add_with_inputs(self, scope, &read_row_class, node);
  case FUSION_NODE_AFFINE:
    return add_affine(self, scope, node);
  case FUSION_NODE_ROUND:
    return add_with_inputs(self, scope, &round_row_class, node);
  case FUSION_NODE_MOVE:
    return add_move(self, scope, node, own);
  case FUSION_NODE_RESAMPLE:
    return add_resample(self, scope, node, own);
  case FUSION_NODE_FIELDS:
    return add_fields(self, scope, node);
  case FUSION_NODE_BORDER:
    return add_with_inputs(self, scope, &border_row_class, node);
  case FUSION_NODE_PAD:
    return add_pad(self, scope, node);
  case FUSION_NODE_STENCIL:
    return add_stencil(self, scope, node);
  case FUSION_NODE_PIXEL:
    return add_with_inputs(self, scope, &pixel_row_class, node);
  case FUSION_NODE_WARP:
    return add_warp(self, scope, node);
  case FUSION_NODE_DEMOSAIC:
    return add_demosaic(self, scope, node);
  case FUSION_N_NODE_TYPES:
    break;
  }
  g_assert_not_reached();
}

RowNode *lowering_node(Lowering *self, Scope *scope, const FusionNode *node) {
  const Placement placement = scope->placement;
  for (RowNode *row_node = scope->last; row_node; row_node = row_node->earlier)
    if (row_node->gives == node && placements_agree(&row_node->placement, &placement))
      return row_node;
  if (self->n_row_nodes - self->first_row_node > MAX_ROW_NODES && !self->error)
    g_set_error(&self->error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "the chain passes the CPU's limit of %d row nodes; split it with fuse=false",
                MAX_ROW_NODES);
  if (self->error)
    return NULL;
  RowNode *row_node = (loads_cut(self, node) ? add_cut : lower_node)(self, scope, node);
  scope->placement = row_node->placement = placement;
  row_node->gives = node;
  return row_node;
}
