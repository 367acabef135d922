#include "fusion/cpu/program.h"

#include "fusion/color.h"
#include "fusion/cpu/cascade-choice.h"
#include "fusion/cpu/precision.h"
#include "fusion/cpu/price.h"
#include "fusion/cpu/threads.h"
#include "fusion/cpu/weight-cache.h"
#include "fusion/weights.h"

#include <math.h>
#include <string.h>

/* Row nodes are repeated under each transpose, so a long chain of turns could have very many. */
#define MAX_ROW_NODES 16384
#define MAX_LEAD 256
/* Prices assume this many threads, since no result may depend on the real number. */
#define PRICED_THREADS 4
#define LAUNCH_MICROSECONDS 20

/* Row nodes that are bound together, and shared by the nodes that have an input in common. */
typedef struct {
  RowNode *last;
  Placement placement; /* of the node that is being lowered */
} Scope;

typedef struct {
  Scope scope;
  int n_outputs;
  RowOutput outputs[FUSION_MAX_OUTPUTS];
  guint first_row_node, end_row_node;
  Grid grid;
  double microseconds;
} Pass;

struct Program {
  RowContext context;
  const FusionGraph *graph;
  gboolean allows_gathers; /* even those that are not exact */
  GPtrArray *row_nodes;    /* the first n_row_nodes are in use, inputs before their users */
  guint n_row_nodes;
  GArray *passes;

  /* While a pass is built. */
  const gboolean *is_cut;
  const FusionNode *stores;
  const StoredCut *stored; /* NULL if it is only priced */
  guint first_row_node;
  CascadeChoice choice;

  GError *error;
  void *memory;
  gsize memory_size;
  Tile bound; /* the last tile run, whose rings the one below it can go on with */
};

Program *program_new(const CpuKernels *kernels) {
  Program *program = g_new0(Program, 1);
  program->context.kernels = kernels;
  program->row_nodes = g_ptr_array_new_with_free_func(g_free);
  program->passes = g_array_new(FALSE, FALSE, sizeof(Pass));
  return program;
}

void program_free(Program *program) {
  g_ptr_array_unref(program->row_nodes);
  g_array_unref(program->passes);
  cascade_choice_clear(&program->choice);
  g_free(program->memory);
  g_free(program);
}

static Pass *pass_at(const Program *program, int index) {
  return &g_array_index(program->passes, Pass, index);
}

/* A row node of the node's size that works row for row. */
static RowNode *add_row_node(Program *program, Scope *scope, const RowNodeClass *class,
                             const FusionNode *node, RowNode *input) {
  if (program->n_row_nodes == program->row_nodes->len)
    g_ptr_array_add(program->row_nodes, g_new(RowNode, 1));
  RowNode *row_node = program->row_nodes->pdata[program->n_row_nodes++];
  *row_node = (RowNode){.class = class,
                        .node = node,
                        .context = &program->context,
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

static RowNode *row_node_of(Program *program, Scope *scope, const FusionNode *node);

static gboolean loads_cut(const Program *program, const FusionNode *node) {
  return program->is_cut[node->id] && node != program->stores;
}

static const StoredCut *stored_cut(const Program *program, const FusionNode *node) {
  static const StoredCut only_priced;
  return program->stored ? &program->stored[node->id] : &only_priced;
}

static RowNode *add_for_cascade(Program *program, Scope *scope, const RowNodeClass *class,
                                const Cascade *cascade, RowNode *input) {
  RowNode *row_node = add_row_node(program, scope, class, cascade->stages[0], input);
  row_node->resample.cascade = *cascade;
  row_node->width = cascade_outputs(cascade, TRUE);
  row_node->height = cascade_outputs(cascade, FALSE);
  row_node->channels = cascade->input->channels;
  return row_node;
}

static RowNode *add_halves(Program *program, Scope *scope, const Cascade *cascade) {
  const FusionNode *from = cascade->input;
  RowNode *horizontal, *vertical;
  if (cascade_goes_across_first(cascade)) {
    horizontal = add_for_cascade(program, scope, &horizontal_row_class, cascade,
                                 row_node_of(program, scope, from));
    horizontal->height = from->height;
    vertical = add_for_cascade(program, scope, &vertical_row_class, cascade, horizontal);
  } else {
    const gboolean loads = from->type == FUSION_NODE_READ || loads_cut(program, from);
    vertical = add_for_cascade(program, scope, &vertical_row_class, cascade,
                               loads ? NULL : row_node_of(program, scope, from));
    vertical->stored = loads_cut(program, from) ? stored_cut(program, from) : NULL;
    vertical->width = from->width;
    horizontal = add_for_cascade(program, scope, &horizontal_row_class, cascade, vertical);
  }
  const Reach down = cascade_greatest_reach(cascade, FALSE);
  vertical->usage = (Usage){.rows = down.taps <= MAX_KEPT_TAPS ? down.taps : VERTICAL_BATCH,
                            .scale_x = 1,
                            .scale_y = down.scale};
  vertical->flips_rows = cascade_flips_rows(cascade);
  horizontal->usage.scale_x = cascade_greatest_reach(cascade, TRUE).scale;
  scope->last->resample.is_second = TRUE;
  return scope->last;
}

static gboolean gathers(const Program *program, const Cascade *cascade) {
  const FusionNode *node = cascade->stages[0];
  const CpuKernels *kernels = program->context.kernels;
  /* Windows load every sample, which pays unless most are skipped. */
  if (kernels->resample[CPU_TAPS_WINDOWS] && fusion_resample_greatest_scale(node, TRUE) < 2)
    return FALSE;
  return kernels->gather && cascade->input == node->inputs[0] && resample_can_gather(node) &&
         (program->allows_gathers || precision_gather_is_exact(node));
}

static RowNode *add_turned_cascade(Program *program, Scope *scope, const Cascade *cascade) {
  const FusionNode *input = cascade->input;
  Scope own = {.placement = placement_of_whole(input, input->width, input->height)};
  RowNode *row_node = add_row_node(program, scope, &transpose_row_class, cascade->stages[0],
                                   add_halves(program, &own, cascade));
  row_node->channels = input->channels;
  row_node->usage.rows = TRANSPOSE_ROWS;
  return row_node;
}

/* Equal cascades are shared even if their nodes are not, as when luma is also measured alone. */
static RowNode *add_cascade(Program *program, Scope *scope, const Cascade *cascade, Placement own) {
  if (cascade->is_turned)
    return add_turned_cascade(program, scope, cascade);
  for (RowNode *row_node = scope->last; row_node; row_node = row_node->earlier)
    if (row_node->ends_cascade && cascades_equal(&row_node->resample.cascade, cascade) &&
        placements_agree(&row_node->placement, &own))
      return row_node;
  scope->placement = own;
  for (int i = 0; i < cascade->n_stages; i++)
    scope->placement = placement_of_inputs(cascade->stages[i], scope->placement);
  RowNode *row_node = gathers(program, cascade)
                          ? add_for_cascade(program, scope, &gather_row_class, cascade, NULL)
                          : add_halves(program, scope, cascade);
  row_node->ends_cascade = TRUE;
  row_node->placement = own;
  return row_node;
}

/* A row node of the size of a cascade's first node, and what it gives where all weights are 0. */
typedef struct {
  RowNode *row_node;
  double blank[FUSION_MAX_CHANNELS];
} Filtered;

static Filtered add_filtered(Program *program, Scope *scope, const Cascade *cascade, Placement own);

/* A map with no clamp gives the same after a cascade as before it. */
static Filtered add_map_after(Program *program, Scope *scope, const Cascade *cascade,
                              Placement own) {
  const FusionNode *map = cascade->input;
  RowNode *inputs[FUSION_MAX_INPUTS] = {NULL};
  double blanks[FUSION_MAX_CHANNELS] = {0};
  for (int i = 0, column = 0; i < map->n_inputs; i++) {
    Cascade branch = *cascade;
    branch.input = map->inputs[i];
    const Filtered input = add_filtered(program, scope, &branch, own);
    inputs[i] = input.row_node;
    for (int c = 0; c < map->inputs[i]->channels; c++)
      blanks[column++] = input.blank[c];
  }
  Filtered result = {add_row_node(program, scope, &affine_row_class, map, NULL)};
  result.row_node->width = cascade->stages[0]->width;
  result.row_node->height = cascade->stages[0]->height;
  result.row_node->n_inputs = map->n_inputs;
  memcpy(result.row_node->inputs, inputs, sizeof inputs);
  fusion_affine_apply(&map->affine, blanks, result.blank);
  return result;
}

/* `cascade` ends in the border. */
static RowNode *add_coverage(Program *program, Scope *scope, Cascade cascade,
                             const Filtered *inside) {
  const FusionNode *border = cascade_border(&cascade);
  RowNode *row_node =
      add_for_cascade(program, scope, &coverage_row_class, &cascade, inside->row_node);
  row_node->resample.cascade.is_turned = FALSE;
  row_node->width = cascade.stages[0]->width;
  row_node->height = cascade.stages[0]->height;
  for (int c = 0; c < border->channels; c++)
    row_node->resample.colors[c] = (float)(border->border.color[c] - inside->blank[c]);
  return row_node;
}

static Filtered add_filtered(Program *program, Scope *scope, const Cascade *cascade,
                             Placement own) {
  const FusionNode *input = cascade->input;
  if (!cascade_goes_on(&program->choice, cascade))
    return (Filtered){add_cascade(program, scope, cascade, own)};
  if (input->type == FUSION_NODE_AFFINE)
    return add_map_after(program, scope, cascade, own);
  Cascade longer = *cascade;
  cascade_add(&longer, input);
  const Filtered filtered = add_filtered(program, scope, &longer, own);
  if (input->type == FUSION_NODE_BORDER)
    return (Filtered){add_coverage(program, scope, longer, &filtered)};
  return filtered;
}

static RowNode *add_resample(Program *program, Scope *scope, const FusionNode *node,
                             Placement own) {
  const Cascade cascade = cascade_of(node);
  return add_filtered(program, scope, &cascade, own).row_node;
}

/* The row nodes under a transpose are in a scope of their `own`. */
static RowNode *add_move_of(Program *program, Scope *scope, Scope *own, const FusionNode *node,
                            RowNode *input) {
  RowNode *move = add_row_node(program, own, &remap_row_class, node, input);
  if (!node->move.transpose)
    return move;
  move->width = node->height;
  move->height = node->width;
  RowNode *row_node = add_row_node(program, scope, &transpose_row_class, node, move);
  row_node->usage.rows = TRANSPOSE_ROWS;
  return row_node;
}

static RowNode *add_transpose(Program *program, Scope *scope, const FusionNode *node) {
  const FusionNode *input = node->inputs[0];
  Scope own = {.placement = placement_of_whole(input, input->width, input->height)};
  return add_move_of(program, scope, &own, node, row_node_of(program, &own, input));
}

/* A move only copies bits, so it can take each pixel of four bytes as one float. */
static RowNode *add_moved_yuv(Program *program, Scope *scope, YuvToRgb *yuv) {
  Scope own = {0}, *inner = yuv->chroma_move->move.transpose ? &own : scope;
  RowNode *pixels = add_row_node(program, inner, &yuv_row_class, yuv->resample, NULL);
  pixels->yuv = yuv;
  RowNode *moved = add_move_of(program, scope, inner, yuv->chroma_move, pixels);
  for (RowNode *each = moved; each; each = each->inputs[0])
    each->channels = 1;
  return moved;
}

static RowNode *add_with_inputs(Program *program, Scope *scope, const RowNodeClass *class,
                                const FusionNode *node) {
  RowNode *inputs[FUSION_MAX_INPUTS] = {NULL};
  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = row_node_of(program, scope, node->inputs[i]);
  RowNode *row_node = add_row_node(program, scope, class, node, NULL);
  row_node->n_inputs = node->n_inputs;
  memcpy(row_node->inputs, inputs, sizeof inputs);
  return row_node;
}

static RowNode *add_stencil(Program *program, Scope *scope, const FusionNode *node) {
  const char *name = node->stencil.function->name;
  RowNode *row_node = add_with_inputs(program, scope, &stencil_row_class, node);
  row_node->usage.rows = node->stencil.window_height;
  row_node->stencil.function = program->context.kernels->find_stencil(name);
  if (!row_node->stencil.function && !program->error)
    g_set_error(&program->error, FUSION_ERROR, FUSION_ERROR_COMPILE,
                "the CPU back end has no stencil called \"%s\"", name);
  return row_node;
}

/* The input keeps the other field's rows too, which lie between the taps. */
static RowNode *add_fields(Program *program, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_with_inputs(program, scope, &fields_row_class, node);
  row_node->usage.rows = 2 * fusion_field_tap_count(node);
  row_node->usage.scale_y = node->fields.scale;
  return row_node;
}

/* The input keeps the rows that a margin reflects. */
static RowNode *add_pad(Program *program, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_with_inputs(program, scope, &remap_row_class, node);
  const int bottom = node->height - node->inputs[0]->height - node->pad.top;
  if (node->pad.edge == FUSION_REFLECT)
    row_node->usage.rows = MIN(MAX(node->pad.top, bottom) + 1, node->inputs[0]->height);
  return row_node;
}

static RowNode *add_cut(Program *program, Scope *scope, const FusionNode *node) {
  RowNode *row_node = add_row_node(program, scope, &read_row_class, node, NULL);
  row_node->stored = stored_cut(program, node);
  return row_node;
}

/* The switch has no default, so that a node type without a case fails the build. */
static RowNode *lower_node(Program *program, Scope *scope, const FusionNode *node) {
  const Placement own = scope->placement;
  scope->placement = placement_of_inputs(node, own);
  switch (node->type) {
  case FUSION_NODE_READ:
    return add_with_inputs(program, scope, &read_row_class, node);
  case FUSION_NODE_AFFINE:
    return add_with_inputs(program, scope, &affine_row_class, node);
  case FUSION_NODE_ROUND:
    return add_with_inputs(program, scope, &round_row_class, node);
  case FUSION_NODE_MOVE:
    return node->move.transpose ? add_transpose(program, scope, node)
                                : add_with_inputs(program, scope, &remap_row_class, node);
  case FUSION_NODE_RESAMPLE:
    return add_resample(program, scope, node, own);
  case FUSION_NODE_FIELDS:
    return add_fields(program, scope, node);
  case FUSION_NODE_BORDER:
    return add_with_inputs(program, scope, &border_row_class, node);
  case FUSION_NODE_PAD:
    return add_pad(program, scope, node);
  case FUSION_NODE_STENCIL:
    return add_stencil(program, scope, node);
  case FUSION_N_NODE_TYPES:
    break;
  }
  g_assert_not_reached();
}

static RowNode *row_node_of(Program *program, Scope *scope, const FusionNode *node) {
  const Placement placement = scope->placement;
  for (RowNode *row_node = scope->last; row_node; row_node = row_node->earlier)
    if (row_node->gives == node && placements_agree(&row_node->placement, &placement))
      return row_node;
  if (program->n_row_nodes - program->first_row_node > MAX_ROW_NODES && !program->error)
    g_set_error(&program->error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "the chain passes the CPU's limit of %d row nodes; split it with fuse=false",
                MAX_ROW_NODES);
  if (program->error)
    return NULL;
  RowNode *row_node = (loads_cut(program, node) ? add_cut : lower_node)(program, scope, node);
  scope->placement = row_node->placement = placement;
  row_node->gives = node;
  return row_node;
}

static void add_user(RowNode *row_node, int rows, double lead, double scale) {
  row_node->least_lead = row_node->n_users++ ? fmin(row_node->least_lead, lead) : lead;
  row_node->most_lead = fmax(row_node->most_lead, lead + rows - 1);
  row_node->rows_held += rows;
  row_node->scale = fmax(row_node->scale, scale);
}

/* A shared row node also keeps the rows between its foremost user and its hindmost. */
static void size_ring(RowNode *row_node) {
  row_node->n_rows = row_node->rows_held;
  if (row_node->n_users > 1)
    row_node->n_rows =
        MAX(row_node->n_rows, (int)fmin(row_node->most_lead - row_node->least_lead, MAX_LEAD) + 1);
  for (int i = 0; i < row_node->n_inputs; i++)
    add_user(
        row_node->inputs[i], row_node->usage.rows, row_node->most_lead * row_node->usage.scale_y,
        row_node->class == &transpose_row_class ? 0 : row_node->scale * row_node->usage.scale_x);
}

static double price_pass(const Program *program, const Pass *pass, const FusionPass *from,
                         int n_threads) {
  const Footprint footprint = grid_footprint(&pass->grid, from, n_threads);
  double microseconds = program->stores ? price_cut(program->stores) : 0;
  for (int i = 0; i < pass->n_outputs; i++)
    microseconds += price_output(&pass->outputs[i], footprint);
  for (guint i = pass->end_row_node; i-- > pass->first_row_node;)
    microseconds += price_row_node(program->row_nodes->pdata[i]);
  return microseconds;
}

static void pass_direction_on(const RowNode *row_node) {
  const gboolean flips = row_node->flips_rows ||
                         (row_node->node->type == FUSION_NODE_MOVE && row_node->node->move.flip_y);
  for (int i = 0; i < row_node->n_inputs; i++)
    row_node->inputs[i]->runs_upwards =
        row_node->class != &transpose_row_class && row_node->runs_upwards != flips;
}

/* Returns the bytes that the rings keep in cache for each of the pass's columns. */
static double size_rings(const Program *program, const Pass *pass) {
  double bytes = 0;
  for (guint i = pass->end_row_node; i-- > pass->first_row_node;) {
    RowNode *row_node = program->row_nodes->pdata[i];
    size_ring(row_node);
    pass_direction_on(row_node);
    int rows = row_node->n_rows + (row_node->class == &transpose_row_class ? TRANSPOSE_BLOCK : 0);
    bytes += row_node->scale * rows * row_node->channels * sizeof(float);
  }
  return bytes;
}

static void build_pass(Program *program, Pass *pass, const FusionScheduledPass *scheduled) {
  const FusionPass *from = scheduled->pass;
  *pass = (Pass){.n_outputs = from->n_outputs, .first_row_node = program->n_row_nodes};
  program->first_row_node = program->n_row_nodes;
  program->stores = scheduled->stores;
  cascade_choice_begin(&program->choice, program->context.kernels, program->graph->n_nodes,
                       program->is_cut);
  for (int i = 0; i < from->n_outputs && !program->error; i++) {
    RowOutput *output = &pass->outputs[i];
    const FusionNode *node =
        row_output_init(output, &program->context, program->graph, from->outputs[i]);
    output->stored = scheduled->stores ? stored_cut(program, scheduled->stores) : NULL;
    if (node) {
      pass->scope.placement = placement_of_whole(node, from->width, from->height);
      output->row_node = row_node_of(program, &pass->scope, node);
    } else if (output->moves_yuv) {
      output->row_node = add_moved_yuv(program, &pass->scope, &output->yuv);
    }
    if (output->row_node)
      add_user(output->row_node, 1, 0, 1.0 / (1 << output->output->shift_x));
  }
  if (program->error)
    return;
  pass->end_row_node = program->n_row_nodes;
  pass->grid = grid_of_pass(from, size_rings(program, pass));
  pass->microseconds = price_pass(program, pass, from, 1);
}

void program_set_graph(Program *program, const FusionGraph *graph) {
  program->graph = graph;
  program->allows_gathers = precision_allows_gathers(graph);
}

FusionPrice program_price(void *data, const FusionScheduledPass *scheduled,
                          const gboolean *is_cut) {
  Program *program = data;
  Pass pass;
  program->is_cut = is_cut;
  program->stored = NULL;
  program->n_row_nodes = 0;
  build_pass(program, &pass, scheduled);
  if (program->error) {
    g_clear_error(&program->error);
    return (FusionPrice){.obstacle = FUSION_PASS_TOO_LONG};
  }
  /* The subjobs of a batch share the threads. */
  const double share = program->graph->subjob.share > 0 ? program->graph->subjob.share : 1;
  const int n_threads = threads_worth_waking(
      pass.microseconds, MIN((int)ceil(share * PRICED_THREADS), pass.grid.n_tiles));
  double microseconds = price_pass(program, &pass, scheduled->pass, n_threads);
  if (scheduled->stores)
    microseconds += LAUNCH_MICROSECONDS;
  return (FusionPrice){.microseconds = microseconds / n_threads};
}

static gsize lay_out(Program *program, Arena arena) {
  for (guint i = 0; i < program->n_row_nodes; i++)
    row_node_reserve(program->row_nodes->pdata[i], &arena);
  for (int p = 0; p < (int)program->passes->len; p++)
    for (int i = 0; i < pass_at(program, p)->n_outputs; i++)
      row_output_reserve(&pass_at(program, p)->outputs[i], &arena);
  return arena.used;
}

static gboolean allocate(Program *program, GError **error) {
  gsize size = lay_out(program, (Arena){0}) + ARENA_ALIGNMENT;
  if (size > program->memory_size || size < program->memory_size / 8) {
    g_free(program->memory);
    /* Some to spare, for windows that grow. */
    program->memory = g_try_malloc0(size + size / 2);
    program->memory_size = program->memory ? size + size / 2 : 0;
  }
  if (!program->memory) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_MEMORY,
                "out of host memory for %" G_GSIZE_FORMAT " bytes of row buffers", size);
    return FALSE;
  }
  guint8 *base = program->memory;
  lay_out(program, (Arena){base + -(guintptr)base % ARENA_ALIGNMENT});
  return TRUE;
}

gboolean program_build(Program *program, const FusionCuts *cuts, const StoredCut *stored,
                       GError **error) {
  program->is_cut = cuts->is_cut;
  program->stored = stored;
  program->n_row_nodes = 0;
  g_array_set_size(program->passes, cuts->n_passes);
  for (int p = 0; p < cuts->n_passes; p++)
    build_pass(program, pass_at(program, p), &cuts->passes[p]);
  if (program->error) {
    g_propagate_error(error, g_steal_pointer(&program->error));
    return FALSE;
  }
  return allocate(program, error);
}

const Grid *program_grid(const Program *program, int pass) {
  return &pass_at(program, pass)->grid;
}

double program_microseconds(const Program *program, int pass) {
  return pass_at(program, pass)->microseconds;
}

void program_begin_job(Program *program, const FusionJob *job) {
  program->context.source = job->source;
  program->context.target = job->target;
  program->context.copy = job->copy;
  program->bound.pass = -1;
}

void program_run(Program *program, const Tile *tile, FusionTotals *totals) {
  Pass *pass = pass_at(program, tile->pass);
  const Tile *bound = &program->bound;
  if (bound->pass != tile->pass || bound->slot != tile->slot || bound->span.x0 != tile->span.x0) {
    row_nodes_clear(pass->scope.last);
    for (int i = 0; i < pass->n_outputs; i++)
      row_output_bind(&pass->outputs[i], tile->slot, tile->span);
    row_nodes_bind(pass->scope.last);
    program->bound = *tile;
  }
  for (int i = 0; i < pass->n_outputs; i++)
    totals = row_output_begin_tile(&pass->outputs[i], totals);
  for (int y = tile->y0; y < tile->y1; y++)
    for (int i = 0; i < pass->n_outputs; i++)
      row_output_run(&pass->outputs[i], y);
  for (int i = 0; i < pass->n_outputs; i++)
    row_output_end_tile(&pass->outputs[i]);
}
