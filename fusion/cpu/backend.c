/* The CPU back end: runs a graph's passes round by round, and shares their tiles among threads. */
#include "fusion/backend.h"
#include "fusion/cpu/program.h"
#include "fusion/cpu/slot-order.h"
#include "fusion/cpu/threads.h"

#include <math.h>
#include <string.h>

#define MOST_CHOSEN_THREADS 8
/* Of a subjob, for each thread that would share it. Less is mostly waking them, and waiting. */
#define LEAST_SHARED_MICROSECONDS 400

/* Where a pass's tiles leave their totals: [tile][reduced output][channel]. */
typedef struct {
  int per_tile;
  gsize first;
} Partials;

typedef struct {
  FusionBackend backend;
  CpuKernels kernels;
  GError *level_error;
  int processors;

  const FusionGraph *graph;
  FusionCuts cuts;
  guint8 *stored; /* the block that holds the cuts */
  gsize stored_size;
  GArray *stored_cuts; /* StoredCut, by node id */
  Program *programs[THREADS_MAX];
  int n_built;
  GArray *partials;   /* Partials, for each of the cuts' passes */
  GArray *slot_order; /* int: the slots of each of those passes, end to end */
  GArray *totals;     /* FusionTotals */

  /* Of the round that is running. */
  int first_pass, first_slot, n_tiles, n_threads;
  int next_tile; /* atomic */
} CpuBackend;

static const Grid *grid_at(const CpuBackend *self, int pass) {
  return program_grid(self->programs[0], pass);
}

static FusionTotals *totals_of(const CpuBackend *self, int pass, int tile) {
  const Partials *partials = &g_array_index(self->partials, Partials, pass);
  if (partials->per_tile == 0)
    return NULL;
  return &g_array_index(self->totals, FusionTotals,
                        partials->first + (gsize)tile * partials->per_tile);
}

static void reserve_totals(CpuBackend *self) {
  gsize count = 0;
  g_array_set_size(self->partials, self->cuts.n_passes);
  for (int p = 0; p < self->cuts.n_passes; p++) {
    const FusionPass *pass = self->cuts.passes[p].pass;
    Partials *partials = &g_array_index(self->partials, Partials, p);
    *partials = (Partials){.first = count};
    for (int i = 0; i < pass->n_outputs; i++)
      if (pass->outputs[i]->reducer.reductions)
        partials->per_tile += pass->outputs[i]->node->channels;
    count += (gsize)grid_at(self, p)->n_tiles * partials->per_tile;
  }
  g_array_set_size(self->totals, count);
}

static gboolean reserve_cuts(CpuBackend *self, GError **error) {
  const FusionCuts *cuts = &self->cuts;
  if (cuts->size > self->stored_size || cuts->size < self->stored_size / 8) {
    g_free(self->stored);
    self->stored = g_try_malloc(cuts->size + ARENA_ALIGNMENT);
    self->stored_size = self->stored ? cuts->size : 0;
  }
  if (cuts->size > self->stored_size) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_MEMORY,
                "out of host memory for %" G_GSIZE_FORMAT " bytes of pictures between passes",
                cuts->size);
    return FALSE;
  }
  g_array_set_size(self->stored_cuts, self->graph->n_nodes);
  StoredCut *stored = (StoredCut *)self->stored_cuts->data;
  guint8 *block = self->stored + -(guintptr)self->stored % ARENA_ALIGNMENT;
  for (const FusionScheduledPass *pass = cuts->passes; pass->stores; pass++)
    stored[pass->stores->id] =
        (StoredCut){fusion_cut_image(cuts, pass->stores, FUSION_HOST, block)};
  narrow_cuts(self->graph, cuts, stored);
  return TRUE;
}

static void run_tile(CpuBackend *self, Program *program, int index) {
  int pass = self->first_pass, first_slot = self->first_slot;
  for (; index >= grid_at(self, pass)->n_tiles; pass++) {
    index -= grid_at(self, pass)->n_tiles;
    first_slot += self->cuts.passes[pass].pass->slots;
  }
  const int per_slot = grid_at(self, pass)->bands * grid_at(self, pass)->columns;
  index = g_array_index(self->slot_order, int, first_slot + index / per_slot) * per_slot +
          index % per_slot;
  Tile tile = grid_tile(grid_at(self, pass), self->cuts.passes[pass].pass, index);
  tile.pass = pass;
  program_run(program, &tile, totals_of(self, pass, index));
}

static void take_tiles(void *data, int thread) {
  CpuBackend *self = data;
  for (;;) {
    int count = grid_next_run(self->n_tiles - g_atomic_int_get(&self->next_tile), self->n_threads);
    int first = g_atomic_int_add(&self->next_tile, count);
    if (first >= self->n_tiles)
      return;
    for (int i = first; i < MIN(first + count, self->n_tiles); i++)
      run_tile(self, self->programs[thread], i);
  }
}

static Program *program_for_graph(CpuBackend *self, int thread) {
  if (!self->programs[thread])
    self->programs[thread] = program_new(&self->kernels);
  program_set_graph(self->programs[thread], self->graph);
  return self->programs[thread];
}

static gboolean build_program(CpuBackend *self, Program *program, GError **error) {
  if (!program_build(program, &self->cuts, (StoredCut *)self->stored_cuts->data, error))
    return FALSE;
  self->n_built++;
  return TRUE;
}

static int threads_for(const CpuBackend *self, double microseconds, guint asked) {
  return asked ? (int)MIN(asked, THREADS_MAX)
               : threads_worth_waking(microseconds, MIN(self->processors, MOST_CHOSEN_THREADS));
}

static void clear_histograms(const FusionPass *pass) {
  for (int i = 0; i < pass->n_outputs; i++) {
    const FusionOutput *output = pass->outputs[i];
    if (output->reducer.reductions & FUSION_REDUCE_HISTOGRAM)
      memset(output->reducer.histograms, 0,
             sizeof(guint32) * CPU_BINS * output->node->channels * pass->slots);
  }
}

static void merge_partials(const CpuBackend *self, int index) {
  const FusionPass *pass = self->cuts.passes[index].pass;
  const int tiles_per_slot = grid_at(self, index)->bands * grid_at(self, index)->columns;
  const int per_tile = g_array_index(self->partials, Partials, index).per_tile;
  for (int slot = 0; slot < pass->slots; slot++) {
    const FusionTotals *partials = totals_of(self, index, slot * tiles_per_slot);
    for (int i = 0; i < pass->n_outputs; i++) {
      const FusionOutput *output = pass->outputs[i];
      for (int c = 0; output->reducer.reductions && c < output->node->channels; c++)
        output->reducer.totals[slot * output->node->channels + c] =
            totals_merge(partials++, tiles_per_slot, per_tile);
    }
  }
}

static gboolean prepare(CpuBackend *self, const FusionGraph *graph, GError **error) {
  if (self->level_error) {
    g_propagate_error(error, g_error_copy(self->level_error));
    return FALSE;
  }
  self->graph = graph;
  self->n_built = 0;
  Program *program = program_for_graph(self, 0);
  fusion_cuts_update(&self->cuts, graph, program_price, program);
  self->backend.split_reason = self->cuts.reason;
  if (!reserve_cuts(self, error) || !build_program(self, program, error))
    return FALSE;
  reserve_totals(self);
  g_array_set_size(self->slot_order, 0);
  for (int p = 0; p < self->cuts.n_passes; p++)
    slot_order_append(self->slot_order, self->cuts.passes[p].pass, self->cuts.is_cut);
  return TRUE;
}

/* Runs the passes from `first_pass` on that are of its round, and moves it past them. */
static gboolean run_round(CpuBackend *self, const FusionJob *job, GError **error) {
  const FusionScheduledPass *passes = self->cuts.passes;
  double microseconds = 0;
  int end = self->first_pass;
  self->n_tiles = self->next_tile = 0;
  for (; end < self->cuts.n_passes && passes[end].round == passes[self->first_pass].round; end++) {
    self->n_tiles += grid_at(self, end)->n_tiles;
    microseconds += program_microseconds(self->programs[0], end);
    clear_histograms(passes[end].pass);
  }
  self->n_threads = MIN(threads_for(self, microseconds, job->n_threads), self->n_tiles);
  while (self->n_built < self->n_threads)
    if (!build_program(self, program_for_graph(self, self->n_built), error))
      return FALSE;
  for (int i = 0; i < self->n_threads; i++)
    program_begin_job(self->programs[i], job);
  threads_run(take_tiles, self, self->n_threads);
  while (self->first_pass < end)
    self->first_slot += passes[self->first_pass++].pass->slots;
  return TRUE;
}

static gboolean cpu_start(FusionBackend *backend, const FusionGraph *graph, gboolean graph_changed,
                          const FusionJob *job, FusionReport *report, GError **error) {
  CpuBackend *self = (CpuBackend *)backend;
  if (graph_changed && !prepare(self, graph, error))
    return FALSE;
  for (self->first_pass = self->first_slot = 0; self->first_pass < self->cuts.n_passes;)
    if (!run_round(self, job, error))
      return FALSE;
  report->launches = self->cuts.n_rounds;
  return TRUE;
}

static gboolean cpu_finish(FusionBackend *backend, const FusionGraph *graph, const FusionJob *job,
                           FusionReport *report, GError **error) {
  const CpuBackend *self = (CpuBackend *)backend;
  for (int p = self->cuts.n_passes - graph->n_passes; p < self->cuts.n_passes; p++)
    merge_partials(self, p);
  report->finished = TRUE;
  return TRUE;
}

/* A subjob's state is a back end of its own. Several of them can then run side by side. */
typedef struct {
  FusionSubjob *const *subjobs;
  guint count;
  double heavy; /* from this work on, a subjob gets all threads in turn instead of one */
  int next;     /* atomic */
} Sharing;

static double work_of(const FusionSubjob *subjob) {
  const CpuBackend *own = subjob->state;
  double microseconds = 0;
  for (int p = 0; p < own->cuts.n_passes; p++)
    microseconds += program_microseconds(own->programs[0], p);
  return microseconds;
}

/* Fails only where `n_threads` needs more programs than the subjob has. */
static gboolean run_subjob(FusionSubjob *subjob, guint n_threads, GError **error) {
  FusionJob job = subjob->job;
  FusionImage target;
  FusionReport report;
  if (job.target) {
    target = fusion_image_at_slot(job.target, subjob->first_slot);
    job.target = &target;
  }
  job.n_threads = n_threads;
  return cpu_start(subjob->state, subjob->graph, FALSE, &job, &report, error) &&
         cpu_finish(subjob->state, subjob->graph, &job, &report, error);
}

static void take_light_subjobs(void *data, int thread) {
  Sharing *sharing = data;
  for (guint i; (i = g_atomic_int_add(&sharing->next, 1)) < sharing->count;)
    if (work_of(sharing->subjobs[i]) < sharing->heavy)
      run_subjob(sharing->subjobs[i], 1, NULL);
}

/* A thread for each subjob shares nothing, but a large one would keep the others waiting. */
static double least_heavy(double work, int n_threads) {
  const double fair = work / n_threads;
  return CLAMP(LEAST_SHARED_MICROSECONDS * n_threads, fair * 0.6, fair * 1.25);
}

static gboolean cpu_run_subjobs(FusionBackend *backend, FusionSubjob *const *subjobs, guint count,
                                const FusionJob *job, FusionReport *report, GError **error) {
  double work = 0;
  report->launches = 1;
  backend->split_reason = NULL;
  for (guint i = 0; i < count; i++) {
    if (!subjobs[i]->state)
      subjobs[i]->state = fusion_cpu_backend_new();
    if (subjobs[i]->graph_changed && !prepare(subjobs[i]->state, subjobs[i]->graph, error))
      return FALSE;
    work += work_of(subjobs[i]);
    const FusionCuts *cuts = &((CpuBackend *)subjobs[i]->state)->cuts;
    if ((guint)cuts->n_rounds > report->launches) {
      report->launches = cuts->n_rounds;
      backend->split_reason = cuts->reason;
    }
  }
  const int n_threads = threads_for((CpuBackend *)backend, work, job->n_threads);
  Sharing sharing = {.subjobs = subjobs, .count = count, .heavy = least_heavy(work, n_threads)};
  for (guint i = 0; i < count; i++)
    if (work_of(subjobs[i]) >= sharing.heavy && !run_subjob(subjobs[i], job->n_threads, error))
      return FALSE;
  threads_run(take_light_subjobs, &sharing, MIN(n_threads, (int)count));
  report->finished = TRUE;
  return TRUE;
}

static void cpu_free_subjob_state(FusionBackend *backend, void *state) {
  backend->free(state);
}

static void free_block(FusionBlock *block) {
  g_free(block->data);
  g_free(block);
}

static gboolean read_block(const FusionBlock *block, void *to, gsize size, GError **error) {
  memcpy(to, block->data, size);
  return TRUE;
}

static FusionBlock *cpu_new_block(FusionBackend *backend, const void *contents, gsize size,
                                  GError **error) {
  void *data = g_try_malloc0(MAX(size, 1));
  if (!data) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_MEMORY,
                "out of host memory for %" G_GSIZE_FORMAT " bytes", size);
    return NULL;
  }
  if (contents)
    memcpy(data, contents, size);
  FusionBlock *block = g_new(FusionBlock, 1);
  *block = (FusionBlock){data, read_block, free_block};
  return block;
}

static void cpu_free(FusionBackend *backend) {
  CpuBackend *self = (CpuBackend *)backend;
  for (int i = 0; i < THREADS_MAX && self->programs[i]; i++)
    program_free(self->programs[i]);
  fusion_cuts_clear(&self->cuts);
  g_free(self->stored);
  g_array_unref(self->stored_cuts);
  g_array_unref(self->totals);
  g_array_unref(self->slot_order);
  g_array_unref(self->partials);
  g_clear_error(&self->level_error);
  g_free(self);
  threads_unref();
}

static CpuLevel choose_level(GError **error) {
  const char *cap = g_getenv("GST_FUSED_CPU");
  CpuLevel best = cpu_best_level();
  if (!cap || !*cap)
    return best;
  for (CpuLevel level = CPU_BASELINE; level < CPU_N_LEVELS; level++)
    if (strcmp(cap, cpu_level_name(level)) == 0)
      return MIN(level, best);
  g_set_error(error, FUSION_ERROR, FUSION_ERROR_SETTING,
              "GST_FUSED_CPU is \"%s\", but must be baseline, avx2 or avx512", cap);
  return CPU_BASELINE;
}

FusionBackend *fusion_cpu_backend_new(void) {
  static const char host_memory;
  CpuBackend *self = g_new0(CpuBackend, 1);
  CpuLevel level = choose_level(&self->level_error);
  self->backend = (FusionBackend){.address_space = &host_memory,
                                  .instructions = cpu_level_name(level),
                                  .start = cpu_start,
                                  .finish = cpu_finish,
                                  .run_subjobs = cpu_run_subjobs,
                                  .free_subjob_state = cpu_free_subjob_state,
                                  .new_block = cpu_new_block,
                                  .free = cpu_free};
  cpu_kernels_init(&self->kernels, level);
  self->processors = threads_available();
  self->stored_cuts = g_array_new(FALSE, FALSE, sizeof(StoredCut));
  self->partials = g_array_new(FALSE, FALSE, sizeof(Partials));
  self->slot_order = g_array_new(FALSE, FALSE, sizeof(int));
  self->totals = g_array_new(FALSE, FALSE, sizeof(FusionTotals));
  threads_ref();
  return &self->backend;
}
