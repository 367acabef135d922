#include "fusion/cpu/sink.h"

#include <string.h>

/* A picture this large has left the cache before anyone reads it. */
#define STREAMING_BYTES (4 << 20)
/* Shorter rows would stream too many parts of cache lines. */
#define STREAMING_FLOATS 256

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
  if (sink->streams && n >= STREAMING_FLOATS && packing->sample == FUSION_F32 && layout.step == 1)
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

static void repack_bundle(const Sink *sink, const Bundle *bundle, int y) {
  const Frame *frame = sink->frame;
  frame->kernels->repack(packing_address(&sink->output->packing, bundle->channels[0], frame->target,
                                         sink->slot, sink->span.x0, y),
                         read_pixel_address(sink->read, bundle->read_channel, frame->source,
                                            sink->slot, sink->span.x0, y),
                         &bundle->repack, span_length(sink->span));
}

static void run_source(Sink *sink, int y) {
  for (int i = 0; i < sink->n_bundles; i++)
    repack_bundle(sink, &sink->bundles[i], y);
  for (int c = 0; sink->output->tap.fields && c < sink->output->node->channels; c++) {
    Run run = run_of(sink, c, y);
    int pick = sink->picks[c];
    if (pick < 0)
      tallier_add_values(&sink->tallier, &run, NULL);
    else
      tallier_add_stored(&sink->tallier, &run,
                         read_address(sink->read, pick, sink->frame->source, sink->slot, run.x, y),
                         packing_layout(&sink->read->read.packing, pick));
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

/* Whether the bundle is whole pixels, with bytes from one plane of the source. */
static gboolean plan_repack(const Sink *sink, const FusionPacking *from, Bundle *bundle) {
  const FusionComponent *first = NULL;
  for (int i = 0; i < bundle->n_channels; i++) {
    int pick = sink->picks[bundle->channels[i]];
    bundle->repack.picks[i] = pick < 0 ? -1 : from->components[pick].offset;
    if (pick >= 0 && !first) {
      first = &from->components[pick];
      bundle->read_channel = pick;
      bundle->repack.in_step = first->step;
    }
    if (pick >= 0 && (from->components[pick].plane != first->plane ||
                      from->components[pick].step != first->step))
      return FALSE;
  }
  bundle->repack.out_step = sink->output->packing.components[bundle->channels[0]].step;
  return first && bundle->n_channels == bundle->repack.out_step;
}

/* Whether the source's samples are the output's, and need not pass through floats. */
static gboolean takes_source_as_is(Sink *sink, const FusionNode *node) {
  const FusionPacking *from = &node->read.packing, *to = &sink->output->packing;
  if (node->type != FUSION_NODE_READ || from->sample != to->sample || from->bits != to->bits)
    return FALSE;
  for (int i = 0; i < sink->n_bundles; i++)
    if (to->sample != FUSION_U8 || !sink->frame->kernels->repack ||
        !plan_repack(sink, from, &sink->bundles[i]))
      return FALSE;
  return TRUE;
}

const FusionNode *sink_init(Sink *sink, const Frame *frame, const FusionGraph *graph,
                            const FusionOutput *output) {
  *sink = (Sink){frame, output, run_steps, .tallier = {frame->kernels, output}};
  sink->streams = frame->kernels->drain && output->write && outgrows_cache(output);
  if (output->write)
    find_bundles(sink);
  const FusionNode *node = choose_picks(sink);
  if (takes_source_as_is(sink, node)) {
    sink->run = run_source;
    sink->read = node;
  } else if (frame->kernels->yuv_to_rgb && may_use_fixed_point(graph) &&
             yuv_match(&sink->yuv, output)) {
    sink->run = run_yuv;
  }
  return sink->run == run_steps ? node : NULL;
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
