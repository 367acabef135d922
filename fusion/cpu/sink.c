#include "fusion/cpu/sink.h"

#include <string.h>

/* A picture this large has left the cache before anyone reads it. */
#define STREAMING_BYTES (4 << 20)

static int channel_at(const FusionPacking *packing, int n_channels, int plane, int offset) {
  for (int c = 0; c < n_channels; c++)
    if (packing->components[c].plane == plane && packing->components[c].offset == offset)
      return c;
  return -1;
}

static void find_bundles(Sink *sink) {
  const FusionPacking *packing = &sink->output->packing;
  int n_channels = sink->output->node->channels + (packing->has_filler ? 1 : 0);
  for (int first = 0; first < n_channels; first++) {
    FusionComponent at = packing->components[first];
    if (channel_at(packing, n_channels, at.plane, at.offset - 1) >= 0)
      continue;
    Bundle *bundle = &sink->bundles[sink->n_bundles++];
    for (int c = first; c >= 0; c = channel_at(packing, n_channels, at.plane, ++at.offset))
      bundle->channels[bundle->n_channels++] = c;
  }
}

static Run run_of(const Sink *sink, int channel, int y) {
  return (Run){sink->slot, channel, sink->span.x0, y, span_length(sink->span)};
}

static const float *values_of(const Sink *sink, const Row *row, int channel) {
  return sink->picks[channel] < 0 ? NULL : row_at(row, sink->picks[channel], sink->span.x0);
}

static void store_bundle(const Sink *sink, const Bundle *bundle, const Row *row, int y) {
  const CpuKernels *kernels = sink->frame->kernels;
  const FusionPacking *packing = &sink->output->packing;
  const float *in[FUSION_MAX_CHANNELS] = {NULL};
  for (int i = 0; i < bundle->n_channels; i++)
    in[i] = values_of(sink, row, bundle->channels[i]);
  int first = bundle->channels[0], n = span_length(sink->span);
  CpuLayout layout = packing_layout(packing, first);
  guint8 *out = packing_address(packing, first, sink->frame->target, sink->slot, sink->span.x0, y);
  if (sink->streams && packing->sample == FUSION_F32 && layout.step == 1)
    kernels->stream((float *)out, in[0], n);
  else
    kernels->store[packing_sample(packing)](out, in, bundle->n_channels, &layout, n);
}

static void run_steps(Sink *sink, int y) {
  Row *row = step_pull(sink->step, y);
  for (int i = 0; i < sink->n_bundles; i++)
    store_bundle(sink, &sink->bundles[i], row, y);
  for (int c = 0; sink->output->tap.fields && c < sink->output->node->channels; c++) {
    Run run = run_of(sink, c, y);
    tallier_add_values(&sink->tallier, &run, values_of(sink, row, c));
  }
  row_release(row);
}

static void measure_source(Sink *sink, int y) {
  const FusionNode *read = sink->output->node;
  for (int c = 0; c < read->channels; c++) {
    Run run = run_of(sink, c, y);
    tallier_add_stored(&sink->tallier, &run,
                       read_address(read, c, sink->frame->source, sink->slot, run.x, y),
                       packing_layout(&read->read.packing, c));
  }
}

static void measure_colors(Sink *sink, int y, guint8 *const *colors, int step) {
  for (int c = 0; c < sink->output->node->channels; c++) {
    Run run = run_of(sink, c, y);
    if (c < 3)
      tallier_add_stored(&sink->tallier, &run, colors[c], (CpuLayout){step, 0, 255});
    else
      tallier_add_values(&sink->tallier, &run, NULL);
  }
}

static void run_yuv(Sink *sink, int y) {
  const FusionOutput *output = sink->output;
  guint8 *colors[3];
  for (int c = 0; c < 3; c++)
    colors[c] = output->write ? packing_address(&output->packing, c, sink->frame->target,
                                                sink->slot, sink->span.x0, y)
                              : sink->unwritten + (gsize)c * output->node->width;
  CpuYuvRow *row = yuv_aim(&sink->yuv, sink->frame->source, sink->slot, sink->span.x0, y, colors);
  row->streams = sink->streams && !output->tap.fields;
  sink->frame->kernels->yuv_to_rgb(row, span_length(sink->span));
  if (output->tap.fields)
    measure_colors(sink, y, colors, row->out_step);
}

/* A ROUND node repeats in floats what an output holds, and the two must agree. */
static gboolean may_use_fixed_point(const FusionGraph *graph) {
  for (int i = 0; i < graph->n_nodes; i++)
    if (graph->nodes[i]->type == FUSION_NODE_ROUND)
      return FALSE;
  return TRUE;
}

static gboolean outgrows_cache(const FusionOutput *output) {
  const FusionNode *node = output->node;
  return (guint64)node->width * node->height * node->slots * node->channels *
             fusion_sample_size(output->packing.sample) >=
         STREAMING_BYTES;
}

/* Whether a channel of an affine node is all ones (-1) or a copy of its input's channel. */
static gboolean find_pick(const FusionNode *node, int channel, double ones, int *pick) {
  int terms = 0;
  *pick = -1;
  for (int i = 0; i < FUSION_MAX_CHANNELS; i++)
    if (node->affine.matrix[channel][i] != 0) {
      *pick = i;
      terms += node->affine.matrix[channel][i] == 1 ? 1 : 2;
    }
  return terms <= 1 && node->affine.bias[channel] == (terms ? 0 : ones);
}

/* Storing integers picks, clamps and fills by itself, so a last map that does no more is left out.
 */
static const FusionNode *choose_picks(Sink *sink) {
  const FusionNode *node = sink->output->node;
  double ones = packing_layout(&sink->output->packing, 0).mask;
  gboolean maps = ones > 0 && node->type == FUSION_NODE_AFFINE &&
                  (node->affine.limit == 0 || node->affine.limit == ones);
  gboolean only_picks = maps && node->n_inputs == 1;
  int picks[FUSION_MAX_CHANNELS] = {-1, -1, -1, -1};
  memcpy(sink->picks, picks, sizeof picks);
  for (int c = 0; c < node->channels; c++) {
    gboolean found = maps && find_pick(node, c, ones, &picks[c]);
    sink->picks[c] = found && picks[c] < 0 ? -1 : c;
    only_picks = only_picks && found;
  }
  if (!only_picks)
    return node;
  memcpy(sink->picks, picks, sizeof picks);
  return node->inputs[0];
}

const FusionNode *sink_init(Sink *sink, const Frame *frame, const FusionGraph *graph,
                            const FusionOutput *output) {
  const FusionNode *node = output->node;
  *sink = (Sink){frame, output, run_steps, .tallier = {frame->kernels, output}};
  sink->streams = frame->kernels->drain && output->write && outgrows_cache(output);
  if (output->write)
    find_bundles(sink);
  if (!output->write && output->tap.fields && node->type == FUSION_NODE_READ &&
      node->read.packing.sample == output->packing.sample)
    sink->run = measure_source;
  if (frame->kernels->yuv_to_rgb && may_use_fixed_point(graph) && yuv_match(&sink->yuv, output))
    sink->run = run_yuv;
  return sink->run == run_steps ? choose_picks(sink) : NULL;
}

void sink_reserve(Sink *sink, Arena *arena) {
  if (sink->output->tap.fields)
    tallier_reserve(&sink->tallier, arena);
  if (sink->run == run_yuv && !sink->output->write)
    sink->unwritten = arena_take(arena, (gsize)3 * sink->output->node->width);
}

void sink_bind(Sink *sink, int slot, Span span) {
  int shift = sink->output->shift_x;
  sink->slot = slot;
  sink->span = (Span){span.x0 >> shift,
                      MIN((span.x1 + (1 << shift) - 1) >> shift, sink->output->node->width)};
  if (sink->step)
    step_demand(sink->step, slot, sink->span);
}

FusionTally *sink_begin_tile(Sink *sink, FusionTally *tallies) {
  if (!sink->output->tap.fields)
    return tallies;
  tallier_begin(&sink->tallier, tallies);
  return tallies + sink->output->node->channels;
}

void sink_run(Sink *sink, int y) {
  int shift = sink->output->shift_y;
  if ((y >> shift << shift) == y && y >> shift < sink->output->node->height &&
      span_length(sink->span) > 0)
    sink->run(sink, y >> shift);
}

void sink_end_tile(Sink *sink) {
  if (sink->streams)
    sink->frame->kernels->drain();
  if (sink->output->tap.fields)
    tallier_end(&sink->tallier, sink->slot);
}
