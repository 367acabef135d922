/* A graph as one thread runs it: the row nodes and row outputs of every pass, and their memory. */
#pragma once

#include "fusion/cpu/grid.h"
#include "fusion/cpu/row-output.h"
#include "fusion/cuts.h"
#include "fusion/runner.h"

typedef struct Program Program;

Program *program_new(const CpuKernels *kernels);
void program_free(Program *program);

/* Comes before pricing or building a graph, whose passes then follow. */
void program_set_graph(Program *program, const FusionGraph *graph);
/* A FusionPricing, whose data is a program. That must be built anew afterwards. */
FusionPrice program_price(void *data, const FusionScheduledPass *scheduled, const gboolean *is_cut);
/* `stored` has the cuts' pictures by node id. Memory is kept from one graph to the next. */
gboolean program_build(Program *program, const FusionCuts *cuts, const StoredCut *stored,
                       GError **error);
const Grid *program_grid(const Program *program, int pass);
/* An estimate, for one thread. */
double program_microseconds(const Program *program, int pass);

void program_begin_job(Program *program, const FusionJob *job);
/* `totals` gets a partial result for each channel of each output that has a reducer. */
void program_run(Program *program, const Tile *tile, FusionTotals *totals);
