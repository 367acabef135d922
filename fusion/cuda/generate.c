#include "fusion/cuda/generate.h"

#include <string.h>

#include "fusion/cuda/tallies.h"

extern const char fusion_device_functions[];

/* What stands before this line in the glue goes before the device functions. */
#define FUNCTIONS_HERE "// device functions\n"

typedef struct {
  FusionLaunch *launch;
  const FusionDeviceInfo *device;
  int n_parts, n_passes;
  unsigned partials, results, bins, first_result_bin;
} Generator;

static Divisor divisor_for(unsigned value) {
  unsigned shift = 31 + (value > 1 ? g_bit_storage(value - 1) : 0);
  return (Divisor){((G_GUINT64_CONSTANT(1) << shift) + value - 1) / value, shift, value};
}

static void emit_tap(Generator *generator, const FusionOutput *output, int *shared_bins) {
  FusionLaunch *launch = generator->launch;
  const FusionTap *tap = &output->tap;
  if (!tap->fields) {
    fusion_text_add(&launch->glue, "NoTap");
    return;
  }
  TapParams params = {0,
                      tap->bin_origin,
                      tap->bin_scale,
                      tap->threshold,
                      *shared_bins,
                      generator->bins,
                      generator->first_result_bin + generator->bins};
  int offset = fusion_launch_add(launch, &params, sizeof params), bins = fusion_output_bins(output);
  if (tap->fields & FUSION_TALLY_CHANGE)
    fusion_launch_bind(launch, (FusionBinding){FUSION_BIND_SAVED, offset, .subject = tap});
  fusion_text_add(&launch->glue, "Tap<$, $, $, $, $, $>", offset, output->node->channels,
                  output->packing.bits, fusion_tap_word_mask(tap),
                  (tap->fields & (FUSION_TALLY_ARGMIN | FUSION_TALLY_ARGMAX)) != 0, bins > 0);
  *shared_bins += bins;
  generator->bins += bins * output->node->slots;
}

static void emit_outputs(Generator *generator, const FusionRoute *route) {
  FusionLaunch *launch = generator->launch;
  int shared_bins = route->bins_offset;
  for (int o = 0; o < route->pass->n_outputs; o++) {
    const FusionOutput *output = route->pass->outputs[o];
    const FusionNode *node = output->node;
    ImageParams image = {.width = node->width, .height = node->height};
    int offset = fusion_launch_add(launch, &image, sizeof image);
    if (output->write)
      fusion_launch_bind(launch,
                         (FusionBinding){route->stores_cut ? FUSION_BIND_CUT : FUSION_BIND_TARGET,
                                         offset, .subject = node});
    fusion_text_add(&launch->glue, ",\n    Output<$, P$, ", offset, route->roots[o]->number);
    fusion_emit_packing(launch, &output->packing, node->channels + output->packing.has_filler);
    fusion_text_add(&launch->glue, ", $, $, ", output->write,
                    output->write && (route->stores_cut || launch->target_aligned));
    emit_tap(generator, output, &shared_bins);
    fusion_text_add(&launch->glue, ", $, $, $, $>", route->patches[o].width,
                    route->patches[o].height, output->shift_x, output->shift_y);
  }
}

static void emit_levels(FusionLaunch *launch, const FusionRoute *route) {
  fusion_text_add(&launch->glue, "Levels<");
  for (int level = 1; level <= route->n_levels; level++) {
    const char *separator = level > 1 ? ", Level<" : "Level<";
    for (int p = 0; p < route->n_parts; p++) {
      if (!route->parts[p]->class->has_buffer || route->parts[p]->level != level)
        continue;
      fusion_text_add(&launch->glue, "@P$", FUSION_WORD(separator), route->parts[p]->number);
      separator = ", ";
    }
    fusion_text_add(&launch->glue, ">");
  }
  fusion_text_add(&launch->glue, ">");
}

static int add_pass_params(Generator *generator, const FusionRoute *route) {
  FusionLaunch *launch = generator->launch;
  unsigned blocks = fusion_route_blocks_per_slot(route, generator->device),
           slots = route->pass->slots;
  unsigned words = fusion_pass_words(route->pass);
  PassParams params = {.first_block = launch->blocks,
                       .end_block = launch->blocks + blocks * slots,
                       .tiles = fusion_route_tiles(route, 0) * fusion_route_tiles(route, 1),
                       .blocks_per_slot = divisor_for(blocks),
                       .tiles_per_row = divisor_for(fusion_route_tiles(route, 0)),
                       .log_width = route->tiling.log_width,
                       .log_height = route->tiling.log_height,
                       .partials = generator->partials,
                       .results = generator->results,
                       .scratch = route->scratch_offset};
  launch->blocks = params.end_block;
  launch->shared_bytes = MAX(launch->shared_bytes, route->tiling.shared_floats * sizeof(float));
  generator->partials += words * slots * blocks;
  generator->results += words * slots;
  return fusion_launch_add(launch, &params, sizeof params);
}

static void emit_route(Generator *generator, FusionRoute *route) {
  FusionLaunch *launch = generator->launch;
  int offset = add_pass_params(generator, route);
  for (int p = 0; p < route->n_parts; p++) {
    FusionPart *part = route->parts[p];
    part->number = generator->n_parts++;
    fusion_text_add(&launch->glue, "using P$ = ", part->number);
    part->class->emit(launch, part);
    fusion_text_add(&launch->glue, ";\n");
  }
  gboolean fixed = route->n_buffers == 0;
  fusion_text_add(&launch->glue, "using Pass$ = Pass<$, $, $, $, ", generator->n_passes, offset,
                  route->pass->slots > 1, fixed ? route->tiling.log_width : -1,
                  fixed ? route->tiling.log_height : -1);
  generator->n_passes++;
  emit_levels(launch, route);
  emit_outputs(generator, route);
  fusion_text_add(&launch->glue, ">;\n");
}

gsize fusion_generate(FusionLaunch *launch, const FusionGraph *graph, FusionRoute *routes,
                      int n_routes, const FusionDeviceInfo *device) {
  Generator generator = {launch, device, .first_result_bin = 2 * fusion_graph_words(graph)};
  int n_buffers = 0;

  for (int r = 0; r < n_routes; r++)
    n_buffers = MAX(n_buffers, routes[r].n_buffers);
  fusion_launch_reset(launch);
  fusion_text_add(&launch->glue, "constexpr int N_BUFFERS = $;\n" FUNCTIONS_HERE, n_buffers);
  for (int r = 0; r < n_routes; r++)
    emit_route(&generator, &routes[r]);
  fusion_text_add(&launch->glue,
                  "struct Argument { Word words[$]; };\n"
                  "extern \"C\" __global__ void __launch_bounds__(BLOCK_THREADS, $)\n"
                  "fused(const __grid_constant__ Argument argument) { run_passes<Pass0",
                  launch->argument->len / sizeof(guint64), FUSION_RESIDENT_BLOCKS);
  for (int r = 1; r < n_routes; r++)
    fusion_text_add(&launch->glue, ", Pass$", r);
  fusion_text_add(&launch->glue, ">(&argument); }\n");

  return generator.partials;
}

char *fusion_generate_source(const FusionText *glue) {
  g_autofree char *text = fusion_text_format(glue);
  GString *source = g_string_new(text);
  g_string_insert(source, strstr(text, FUNCTIONS_HERE) - text, fusion_device_functions);
  return g_string_free(source, FALSE);
}
