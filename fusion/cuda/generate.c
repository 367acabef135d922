#include "fusion/cuda/generate.h"

#include <string.h>

#include "fusion/cuda/results.h"

extern const char fusion_device_functions[];

/* What stands before this line in the glue goes before the device functions. */
#define FUNCTIONS_HERE "// device functions\n"

#define KERNEL "extern \"C\" __global__ void __launch_bounds__(BLOCK_THREADS, $)\nfused"

typedef struct {
  FusionLaunch *launch;
  const FusionDeviceInfo *device;
  int n_functions, n_passes;
  FusionReducerRoom *taken;
  unsigned first_result_bin;
} Generator;

static Divisor divisor_for(unsigned value) {
  unsigned shift = 31 + (value > 1 ? g_bit_storage(value - 1) : 0);
  return (Divisor){((G_GUINT64_CONSTANT(1) << shift) + value - 1) / value, shift, value};
}

static void emit_reducer(Generator *generator, const FusionOutput *output, int *shared_bins) {
  FusionLaunch *launch = generator->launch;
  const FusionReducer *reducer = &output->reducer;
  if (!reducer->reductions) {
    fusion_text_add(&launch->glue, "NoReducer");
    return;
  }
  ReducerParams params = {.saved = 0,
                          .bin_origin = reducer->bin_origin,
                          .bin_scale = reducer->bin_scale,
                          .threshold = reducer->threshold,
                          .shared_bins = *shared_bins,
                          .bins = generator->taken->bins,
                          .result_bins = generator->first_result_bin + generator->taken->bins};
  int offset = fusion_launch_add(launch, &params, sizeof params), bins = fusion_output_bins(output);
  if (reducer->reductions & FUSION_REDUCE_CHANGE)
    fusion_launch_bind(
        launch, (FusionBinding){.kind = FUSION_BIND_SAVED, .offset = offset, .subject = reducer});
  fusion_text_add(&launch->glue, "ThreadReducer<$, $, $, $, $, $>", offset, output->node->channels,
                  output->packing.bits, fusion_reducer_word_mask(reducer),
                  (reducer->reductions & (FUSION_REDUCE_ARGMIN | FUSION_REDUCE_ARGMAX)) != 0,
                  bins > 0);
  *shared_bins += bins;
  generator->taken->bins += bins * output->node->slots;
}

static void emit_outputs(Generator *generator, const CudaPassPlan *plan) {
  FusionLaunch *launch = generator->launch;
  int shared_bins = plan->bins_offset;
  for (int o = 0; o < plan->pass->n_outputs; o++) {
    const FusionOutput *output = plan->pass->outputs[o];
    const FusionNode *node = output->node;
    ImageParams image = {.width = node->width, .height = node->height};
    int offset = fusion_launch_add(launch, &image, sizeof image);
    if (output->write)
      fusion_launch_bind(launch, (FusionBinding){.kind = plan->stores_cut  ? FUSION_BIND_CUT
                                                         : output->is_copy ? FUSION_BIND_COPY
                                                                           : FUSION_BIND_TARGET,
                                                 .offset = offset,
                                                 .subject = node});
    fusion_text_add(&launch->glue, ",\n    Output<$, Fn$, ", offset, plan->roots[o]->number);
    fusion_emit_packing(launch, &output->packing, node->channels + output->packing.has_filler);
    fusion_text_add(&launch->glue, ", $, $, ", output->write,
                    output->write &&
                        (plan->stores_cut ||
                         (output->is_copy ? launch->copy_aligned : launch->target_aligned)));
    emit_reducer(generator, output, &shared_bins);
    fusion_text_add(&launch->glue, ", $, $, $, $, $>", plan->patches[o].width,
                    plan->patches[o].height, plan->roots[o]->is_warp_wide, output->shift_x,
                    output->shift_y);
  }
}

static void emit_levels(FusionLaunch *launch, const CudaPassPlan *plan) {
  fusion_text_add(&launch->glue, "Levels<");
  for (int level = 1; level <= plan->n_levels; level++) {
    const char *separator = level > 1 ? ", Level<" : "Level<";
    for (int p = 0; p < plan->n_functions; p++) {
      if (!plan->functions[p]->class->has_buffer || plan->functions[p]->level != level)
        continue;
      fusion_text_add(&launch->glue, "@Fn$", FUSION_WORD(separator), plan->functions[p]->number);
      separator = ", ";
    }
    fusion_text_add(&launch->glue, ">");
  }
  fusion_text_add(&launch->glue, ">");
}

static int add_pass_params(Generator *generator, const CudaPassPlan *plan) {
  FusionLaunch *launch = generator->launch;
  unsigned blocks = cuda_pass_plan_blocks_per_slot(plan, generator->device),
           slots = plan->pass->slots;
  unsigned words = fusion_pass_words(plan->pass);
  PassParams params = {.first_block = launch->blocks,
                       .end_block = launch->blocks + blocks * slots,
                       .tiles = cuda_pass_plan_tiles(plan, 0) * cuda_pass_plan_tiles(plan, 1),
                       .blocks_per_slot = divisor_for(blocks),
                       .tiles_per_row = divisor_for(cuda_pass_plan_tiles(plan, 0)),
                       .log_width = plan->tiling.log_width,
                       .log_height = plan->tiling.log_height,
                       .partials = generator->taken->partials,
                       .results = generator->taken->results};
  launch->blocks = params.end_block;
  launch->shared_bytes = MAX(launch->shared_bytes, plan->tiling.shared_floats * sizeof(float));
  generator->taken->partials += words ? slots * (words * blocks + 1) : 0;
  generator->taken->results += words * slots;
  return fusion_launch_add(launch, &params, sizeof params);
}

static void emit_pass(Generator *generator, CudaPassPlan *plan) {
  FusionLaunch *launch = generator->launch;
  int offset = add_pass_params(generator, plan);
  for (int p = 0; p < plan->n_functions; p++) {
    CudaDeviceFunction *fn = plan->functions[p];
    fn->number = generator->n_functions++;
    fusion_text_add(&launch->glue, "using Fn$ = ", fn->number);
    fn->class->emit(launch, fn);
    fusion_text_add(&launch->glue, ";\n");
  }
  gboolean fixed = plan->n_buffers == 0;
  fusion_text_add(&launch->glue, "using Pass$ = Pass<$, $, $, $, ", generator->n_passes, offset,
                  plan->pass->slots > 1 || launch->slots_vary, fixed ? plan->tiling.log_width : -1,
                  fixed ? plan->tiling.log_height : -1);
  generator->n_passes++;
  emit_levels(launch, plan);
  emit_outputs(generator, plan);
  fusion_text_add(&launch->glue, ">;\n");
}

void fusion_generate(FusionLaunch *launch, const FusionGraph *graph, CudaPassPlan *plans,
                     int n_plans, const FusionDeviceInfo *device, FusionReducerRoom *taken) {
  Generator generator = {.launch = launch,
                         .device = device,
                         .taken = taken,
                         .first_result_bin = 2 * fusion_graph_words(graph)};
  launch->n_buffers = 0;
  launch->most_blocks = G_MAXINT;
  for (int r = 0; r < n_plans; r++) {
    launch->n_buffers = MAX(launch->n_buffers, plans[r].n_buffers);
    launch->most_blocks = MIN(launch->most_blocks, plans[r].most_blocks);
  }
  fusion_launch_reset(launch);
  if (!launch->is_subjob)
    fusion_text_add(&launch->glue, "constexpr int N_BUFFERS = $;\n" FUNCTIONS_HERE,
                    launch->n_buffers);
  for (int r = 0; r < n_plans; r++)
    emit_pass(&generator, &plans[r]);
  fusion_text_add(&launch->glue, "using All = Passes<Pass0");
  for (int r = 1; r < n_plans; r++)
    fusion_text_add(&launch->glue, ", Pass$", r);
  fusion_text_add(&launch->glue, ">;\n");
  if (!launch->is_subjob)
    fusion_text_add(
        &launch->glue,
        "struct Argument { Word words[$]; };\n" KERNEL
        "(const __grid_constant__ Argument argument) { All::run(&argument, blockIdx.x); }\n",
        launch->argument->len / sizeof(guint64), launch->most_blocks);
}

void fusion_generate_joint(FusionText *glue, const FusionKind *const *kinds, guint n_kinds,
                           guint table_bytes) {
  int n_buffers = 0, most_blocks = G_MAXINT;
  for (guint k = 0; k < n_kinds; k++) {
    n_buffers = MAX(n_buffers, kinds[k]->n_buffers);
    most_blocks = MIN(most_blocks, kinds[k]->most_blocks);
  }
  fusion_text_add(glue, "#define JOINT\nconstexpr int N_BUFFERS = $;\n" FUNCTIONS_HERE, n_buffers);
  for (guint k = 0; k < n_kinds; k++) {
    fusion_text_add(glue, "namespace kind$ {\n", k);
    fusion_text_append(glue, kinds[k]->glue.items, kinds[k]->glue.length);
    fusion_text_add(glue, "}\n");
  }
  if (table_bytes)
    fusion_text_add(glue,
                    "struct Argument { alignas(JOINT_ALIGNMENT) char bytes[$]; };\n" KERNEL
                    "(const __grid_constant__ Argument argument) {\n"
                    "const char *table = argument.bytes;\n",
                    table_bytes, most_blocks);
  else
    fusion_text_add(
        glue, "using Argument = const char *;\n" KERNEL "(const char *__restrict__ table) {\n",
        most_blocks);
  fusion_text_add(glue, "run_joint<kind0::All");
  for (guint k = 1; k < n_kinds; k++)
    fusion_text_add(glue, ", kind$::All", k);
  fusion_text_add(glue, ">(table); }\n");
}

char *fusion_generate_source(const FusionText *glue) {
  g_autofree char *text = fusion_text_format(glue);
  GString *source = g_string_new(text);
  g_string_insert(source, strstr(text, FUNCTIONS_HERE) - text, fusion_device_functions);
  return g_string_free(source, FALSE);
}
