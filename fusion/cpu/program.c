#include "fusion/cpu/program.h"

#include "fusion/cpu/lowering.h"
#include "fusion/cpu/precision.h"
#include "fusion/cpu/price.h"
#include "fusion/cpu/threads.h"

#include <math.h>

#define MAX_LEAD 256
/* Prices assume this many threads, since no result may depend on the real number. */
#define PRICED_THREADS 4
#define LAUNCH_MICROSECONDS 4
#define SHARED_LAUNCH_MICROSECONDS 20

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
  gboolean *may_be_narrow; /* by node id */
  Lowering lowering;
  GArray *passes;

  void *memory;
  gsize memory_size;
  Tile bound; /* the last tile run, whose rings the one below it can go on with */
};

Program *program_new(const CpuKernels *kernels) {
  Program *program = g_new0(Program, 1);
  program->context.kernels = kernels;
  lowering_init(&program->lowering, &program->context);
  program->passes = g_array_new(FALSE, FALSE, sizeof(Pass));
  return program;
}

void program_free(Program *program) {
  lowering_clear(&program->lowering);
  g_array_unref(program->passes);
  g_free(program->may_be_narrow);
  g_free(program->memory);
  g_free(program);
}

static Pass *pass_at(const Program *program, int index) {
  return &g_array_index(program->passes, Pass, index);
}

static RowNode *row_node_at(const Program *program, guint index) {
  return program->lowering.row_nodes->pdata[index];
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
  row_node->n_rows += row_node->fills_pairs;
  for (int i = 0; i < row_node->n_inputs; i++)
    add_user(row_node->inputs[i], row_node->usage.rows,
             row_node->most_lead * row_node->usage.scale_y,
             row_node->class->owns_inputs ? 0 : row_node->scale * row_node->usage.scale_x);
}

static double price_pass(const Program *program, const Pass *pass, const FusionPass *from,
                         int n_threads) {
  const Footprint footprint = grid_footprint(&pass->grid, from, n_threads);
  const FusionNode *stores = program->lowering.stores;
  double microseconds = stores ? price_cut(stores, lowering_cut(&program->lowering, stores)) : 0;
  for (int i = 0; i < pass->n_outputs; i++)
    microseconds += price_output(&pass->outputs[i], footprint);
  for (guint i = pass->end_row_node; i-- > pass->first_row_node;)
    microseconds += price_row_node(row_node_at(program, i));
  return microseconds;
}

static void pass_direction_on(const RowNode *row_node) {
  const gboolean flips = row_node->flips_rows ||
                         (row_node->node->type == FUSION_NODE_MOVE && row_node->node->move.flip_y);
  for (int i = 0; i < row_node->n_inputs; i++)
    row_node->inputs[i]->runs_upwards =
        (!row_node->class->owns_inputs && row_node->runs_upwards) != flips;
}

/* Returns the bytes that the rings keep in cache for each of the pass's columns. */
static double size_rings(const Program *program, const Pass *pass) {
  double bytes = 0;
  for (guint i = pass->end_row_node; i-- > pass->first_row_node;) {
    RowNode *row_node = row_node_at(program, i);
    size_ring(row_node);
    pass_direction_on(row_node);
    int rows = row_node->n_rows + (row_node->class == &transpose_row_class ? TRANSPOSE_BLOCK : 0);
    bytes += row_node->scale * rows * row_node->channels * sizeof(float);
  }
  return bytes;
}

/* A turn's block may leave the cache sooner than a streamed picture be written in short pieces: the
 * block is read in order, and the pieces' ends are parts of cache lines. */
static int least_tile_width(const Program *program, const Pass *pass) {
  gboolean streams = FALSE, turns = FALSE;
  for (int i = 0; i < pass->n_outputs; i++)
    streams |= pass->outputs[i].streams && !pass->outputs[i].stored && !pass->outputs[i].moves_yuv;
  for (guint i = pass->first_row_node; i < pass->end_row_node; i++)
    turns |= row_node_at(program, i)->class == &transpose_row_class;
  return streams && turns ? 1024 : 256;
}

static void build_pass(Program *program, Pass *pass, const FusionScheduledPass *scheduled) {
  const FusionPass *from = scheduled->pass;
  *pass = (Pass){.n_outputs = from->n_outputs, .first_row_node = program->lowering.n_row_nodes};
  lowering_begin_pass(&program->lowering, program->graph, scheduled->stores);
  for (int i = 0; i < from->n_outputs && !program->lowering.error; i++) {
    RowOutput *output = &pass->outputs[i];
    const FusionNode *node =
        row_output_init(output, &program->context, program->graph, from->outputs[i]);
    output->stored = scheduled->stores ? lowering_cut(&program->lowering, scheduled->stores) : NULL;
    if (node) {
      pass->scope.placement = placement_of_whole(node, from->width, from->height);
      output->row_node = lowering_node(&program->lowering, &pass->scope, node);
    } else if (output->moves_yuv) {
      output->row_node = lowering_moved_yuv(&program->lowering, &pass->scope, &output->yuv);
    }
    if (output->row_node)
      add_user(output->row_node, 1, 0, 1.0 / (1 << output->output->shift_x));
  }
  if (program->lowering.error)
    return;
  pass->end_row_node = program->lowering.n_row_nodes;
  pass->grid = grid_of_pass(from, size_rings(program, pass), least_tile_width(program, pass));
  pass->microseconds = price_pass(program, pass, from, 1);
}

void program_set_graph(Program *program, const FusionGraph *graph) {
  program->graph = graph;
  g_free(program->may_be_narrow);
  program->lowering.may_be_narrow = program->may_be_narrow = cuts_that_may_be_narrow(graph);
  program->lowering.allows_gathers = precision_allows_gathers(graph);
  program->lowering.allows_curves = precision_allows_curves(graph);
}

FusionPrice program_price(void *data, const FusionScheduledPass *scheduled,
                          const gboolean *is_cut) {
  Program *program = data;
  Pass pass;
  lowering_reset(&program->lowering, is_cut, NULL);
  build_pass(program, &pass, scheduled);
  if (program->lowering.error) {
    g_clear_error(&program->lowering.error);
    return (FusionPrice){.obstacle = FUSION_PASS_TOO_LONG};
  }
  /* The subjobs of a batch share the threads. */
  const double share = program->graph->subjob.share > 0 ? program->graph->subjob.share : 1;
  const int n_threads = threads_worth_waking(
      pass.microseconds, MIN((int)ceil(share * PRICED_THREADS), pass.grid.n_tiles));
  double microseconds = price_pass(program, &pass, scheduled->pass, n_threads);
  if (scheduled->stores)
    microseconds += n_threads > 1 ? SHARED_LAUNCH_MICROSECONDS : LAUNCH_MICROSECONDS;
  /* Threads count for less than their number: the cores may be fewer, or have other work. */
  return (FusionPrice){.microseconds = microseconds / sqrt(sqrt(n_threads))};
}

static gsize lay_out(Program *program, Arena arena) {
  for (guint i = 0; i < program->lowering.n_row_nodes; i++)
    row_node_reserve(row_node_at(program, i), &arena);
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
  lowering_reset(&program->lowering, cuts->is_cut, stored);
  g_array_set_size(program->passes, cuts->n_passes);
  for (int p = 0; p < cuts->n_passes; p++)
    build_pass(program, pass_at(program, p), &cuts->passes[p]);
  if (program->lowering.error) {
    g_propagate_error(error, g_steal_pointer(&program->lowering.error));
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
