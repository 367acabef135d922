#include "fusion/cpu/program.h"

#include "fusion/cpu/precision.h"
#include "fusion/cpu/weights.h"

#include <math.h>
#include <string.h>

/* Steps are repeated under each transpose, so a long chain of turns could have very many. */
#define MAX_STEPS 16384
/* A vertical filter wider than this computes its rows twice rather than keep them. */
#define MAX_KEPT_TAPS 64
#define MAX_LEAD 256

/* Steps that are bound together, and shared by the nodes that have an input in common. */
typedef struct {
  Step *last;
} Scope;

typedef struct {
  Scope scope;
  int n_sinks;
  Sink sinks[FUSION_MAX_OUTPUTS];
  double bytes_per_column;
} Pass;

struct Program {
  Frame frame;
  const FusionGraph *graph;
  gboolean allows_gathers; /* even those that are not exact */
  GPtrArray *steps;        /* the first n_steps are in use, inputs before their users */
  guint n_steps;
  GArray *passes;
  double work;
  GError *error;
  void *memory;
  gsize memory_size;
  Tile bound; /* the last tile run, whose rings the one below it can go on with */
};

Program *program_new(const CpuKernels *kernels) {
  Program *program = g_new0(Program, 1);
  program->frame.kernels = kernels;
  program->steps = g_ptr_array_new_with_free_func(g_free);
  program->passes = g_array_new(FALSE, FALSE, sizeof(Pass));
  return program;
}

void program_free(Program *program) {
  g_ptr_array_unref(program->steps);
  g_array_unref(program->passes);
  g_free(program->memory);
  g_free(program);
}

static Pass *pass_at(const Program *program, int index) {
  return &g_array_index(program->passes, Pass, index);
}

/* A step of the node's size that works row for row. */
static Step *add_step(Program *program, Scope *scope, const StepKind *kind, const FusionNode *node,
                      Step *input) {
  if (program->n_steps == program->steps->len)
    g_ptr_array_add(program->steps, g_new(Step, 1));
  Step *step = program->steps->pdata[program->n_steps++];
  *step = (Step){.kind = kind,
                 .node = node,
                 .frame = &program->frame,
                 .width = node->width,
                 .height = node->height,
                 .channels = node->channels,
                 .n_inputs = input != NULL,
                 .inputs = {input},
                 .usage = {1, 1, 1},
                 .earlier = scope->last};
  scope->last = step;
  return step;
}

static Step *step_of(Program *program, Scope *scope, const FusionNode *node);

/* The horizontal half costs more, so it goes where there are fewer rows. */
static Step *add_resample(Program *program, Scope *scope, const FusionNode *node) {
  if (program->frame.kernels->gather && resample_can_gather(node) &&
      (program->allows_gathers || precision_gather_is_exact(node)))
    return add_step(program, scope, &gather_step, node, NULL);
  const FusionNode *from = node->inputs[0];
  double scale_y = resample_greatest_step(node, FALSE);
  Step *horizontal, *vertical;
  if (scale_y < 0.75) {
    horizontal = add_step(program, scope, &horizontal_step, node, step_of(program, scope, from));
    horizontal->height = from->height;
    vertical = add_step(program, scope, &vertical_step, node, horizontal);
  } else {
    Step *input = from->type == FUSION_NODE_READ ? NULL : step_of(program, scope, from);
    vertical = add_step(program, scope, &vertical_step, node, input);
    vertical->width = from->width;
    horizontal = add_step(program, scope, &horizontal_step, node, vertical);
  }
  int taps = resample_most_taps(node, FALSE);
  vertical->usage = (Usage){taps <= MAX_KEPT_TAPS ? taps : VERTICAL_BATCH, 1, scale_y};
  horizontal->usage.scale_x = resample_greatest_step(node, TRUE);
  return scope->last;
}

static Step *add_transpose(Program *program, Scope *scope, const FusionNode *node) {
  Scope own = {NULL};
  Step *move = add_step(program, &own, &remap_step, node, step_of(program, &own, node->inputs[0]));
  move->width = node->height;
  move->height = node->width;
  Step *step = add_step(program, scope, &transpose_step, node, move);
  step->usage.rows = TRANSPOSE_ROWS;
  return step;
}

static void set_stencil(Program *program, Step *step) {
  const FusionStencilNode *stencil = &step->node->stencil;
  step->usage.rows = stencil->window_height;
  step->stencil.function = program->frame.kernels->find_stencil(stencil->function->name);
  if (!step->stencil.function && !program->error)
    g_set_error(&program->error, FUSION_ERROR, FUSION_ERROR_COMPILE,
                "the CPU back end has no stencil called \"%s\"", stencil->function->name);
}

static Step *step_of(Program *program, Scope *scope, const FusionNode *node) {
  static const StepKind *const kinds[FUSION_N_NODE_TYPES] = {
      [FUSION_NODE_READ] = &read_step,      [FUSION_NODE_AFFINE] = &affine_step,
      [FUSION_NODE_ROUND] = &round_step,    [FUSION_NODE_MOVE] = &remap_step,
      [FUSION_NODE_BORDER] = &border_step,  [FUSION_NODE_PAD] = &remap_step,
      [FUSION_NODE_STENCIL] = &stencil_step};
  for (Step *step = scope->last; step; step = step->earlier)
    if (step->node == node)
      return step;
  if (program->n_steps > MAX_STEPS && !program->error)
    g_set_error(&program->error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "the chain passes the CPU's limit of %d steps; split it with fuse=false",
                MAX_STEPS);
  if (program->error)
    return NULL;
  if (node->type == FUSION_NODE_RESAMPLE)
    return add_resample(program, scope, node);
  if (node->type == FUSION_NODE_MOVE && node->move.transpose)
    return add_transpose(program, scope, node);

  Step *inputs[FUSION_MAX_INPUTS] = {NULL};
  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = step_of(program, scope, node->inputs[i]);
  Step *step = add_step(program, scope, kinds[node->type], node, NULL);
  step->n_inputs = node->n_inputs;
  memcpy(step->inputs, inputs, sizeof inputs);
  if (node->type == FUSION_NODE_STENCIL)
    set_stencil(program, step);
  return step;
}

static void add_user(Step *step, int rows, double lead, double scale) {
  step->least_lead = step->n_users++ ? fmin(step->least_lead, lead) : lead;
  step->most_lead = fmax(step->most_lead, lead + rows - 1);
  step->rows_held += rows;
  step->scale = fmax(step->scale, scale);
}

/* A shared step also keeps the rows between its foremost user and its hindmost. */
static void size_ring(Step *step) {
  step->n_rows = step->rows_held;
  if (step->n_users > 1)
    step->n_rows = MAX(step->n_rows, (int)fmin(step->most_lead - step->least_lead, MAX_LEAD) + 1);
  for (int i = 0; i < step->n_inputs; i++)
    add_user(step->inputs[i], step->usage.rows, step->most_lead * step->usage.scale_y,
             step->kind == &transpose_step ? 0 : step->scale * step->usage.scale_x);
}

static void build_pass(Program *program, Pass *pass, const FusionPass *from) {
  guint first_step = program->n_steps;
  *pass = (Pass){.n_sinks = from->n_outputs};
  for (int i = 0; i < from->n_outputs && !program->error; i++) {
    Sink *sink = &pass->sinks[i];
    const FusionNode *node = sink_init(sink, &program->frame, program->graph, from->outputs[i]);
    if (node)
      sink->step = step_of(program, &pass->scope, node);
    if (sink->step)
      add_user(sink->step, 1, 0, 1.0 / (1 << sink->output->shift_x));
  }
  if (program->error)
    return;
  double samples_per_pixel = 1;
  for (guint i = program->n_steps; i-- > first_step;) {
    Step *step = program->steps->pdata[i];
    size_ring(step);
    int rows = step->n_rows + (step->kind == &transpose_step ? TRANSPOSE_BLOCK : 0);
    pass->bytes_per_column += step->scale * rows * step->channels * sizeof(float);
    samples_per_pixel += fmax(step->scale, 1) * step->channels * step->usage.rows;
  }
  program->work += samples_per_pixel * from->width * from->height * from->slots;
}

static gsize lay_out(Program *program, Arena arena) {
  for (guint i = 0; i < program->n_steps; i++)
    step_reserve(program->steps->pdata[i], &arena);
  for (int p = 0; p < program->graph->n_passes; p++)
    for (int i = 0; i < pass_at(program, p)->n_sinks; i++)
      sink_reserve(&pass_at(program, p)->sinks[i], &arena);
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

gboolean program_build(Program *program, const FusionGraph *graph, GError **error) {
  program->graph = graph;
  program->allows_gathers = precision_allows_gathers(graph);
  program->n_steps = 0;
  program->work = 0;
  g_array_set_size(program->passes, graph->n_passes);
  for (int p = 0; p < graph->n_passes; p++)
    build_pass(program, pass_at(program, p), &graph->passes[p]);
  if (program->error) {
    g_propagate_error(error, g_steal_pointer(&program->error));
    return FALSE;
  }
  return allocate(program, error);
}

double program_bytes_per_column(const Program *program, int pass) {
  return pass_at(program, pass)->bytes_per_column;
}

double program_work(const Program *program) {
  return program->work;
}

void program_begin_frame(Program *program, const FusionJob *job) {
  program->frame.source = job->source;
  program->frame.target = job->target;
  program->bound.pass = -1;
}

void program_run(Program *program, const Tile *tile, FusionTally *tallies) {
  Pass *pass = pass_at(program, tile->pass);
  const Tile *bound = &program->bound;
  if (bound->pass != tile->pass || bound->slot != tile->slot || bound->span.x0 != tile->span.x0) {
    steps_clear(pass->scope.last);
    for (int i = 0; i < pass->n_sinks; i++)
      sink_bind(&pass->sinks[i], tile->slot, tile->span);
    steps_bind(pass->scope.last);
    program->bound = *tile;
  }
  for (int i = 0; i < pass->n_sinks; i++)
    tallies = sink_begin_tile(&pass->sinks[i], tallies);
  for (int y = tile->y0; y < tile->y1; y++)
    for (int i = 0; i < pass->n_sinks; i++)
      sink_run(&pass->sinks[i], y);
  for (int i = 0; i < pass->n_sinks; i++)
    sink_end_tile(&pass->sinks[i]);
}
