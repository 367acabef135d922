#include "fusion/cpu/row-output.h"

#include "fusion/cpu/color-map.h"

#include <string.h>

/* A picture this large has left the cache before anyone reads it. */
#define STREAMING_BYTES (4 << 20)
/* Shorter rows would stream too many parts of cache lines. */
#define STREAMING_FLOATS 256

static const FusionImage *image_of(const RowOutput *self) {
  if (self->stored)
    return &self->stored->image;
  return self->output->is_copy ? self->context->copy : self->context->target;
}

static int channel_at(const FusionPacking *packing, int n_channels, int plane, int offset) {
  for (int c = 0; c < n_channels; c++)
    if (packing->components[c].plane == plane && packing->components[c].offset == offset)
      return c;
  return -1;
}

static void find_bundles(RowOutput *self) {
  const FusionPacking *packing = &self->output->packing;
  int n_channels = self->output->node->channels + (packing->has_filler ? 1 : 0);
  for (int first = 0; first < n_channels; first++) {
    FusionComponent at = packing->components[first];
    if (channel_at(packing, n_channels, at.plane, at.offset - 1) >= 0)
      continue;
    Bundle *bundle = &self->bundles[self->n_bundles++];
    for (int c = first; c >= 0; c = channel_at(packing, n_channels, at.plane, ++at.offset))
      bundle->channels[bundle->n_channels++] = c;
  }
}

static Run run_of(const RowOutput *self, int channel, int y) {
  return (Run){self->slot, channel, self->span.x0, y, span_length(self->span)};
}

static const float *values_of(const RowOutput *self, const Row *row, int channel) {
  return self->picks[channel] < 0 ? NULL : row_at(row, self->picks[channel], self->span.x0);
}

static gboolean streams_to(const RowOutput *self, const guint8 *out) {
  return self->streams && span_length(self->span) >= STREAMING_FLOATS && (guintptr)out % 4 == 0;
}

static void store_bundle(const RowOutput *self, const Bundle *bundle, const Row *row, int y) {
  const CpuKernels *kernels = self->context->kernels;
  const FusionPacking *packing = &self->output->packing;
  const float *in[FUSION_MAX_CHANNELS] = {NULL};
  for (int i = 0; i < bundle->n_channels; i++)
    in[i] = values_of(self, row, bundle->channels[i]);
  int first = bundle->channels[0], n = span_length(self->span);
  if (self->stored && self->stored->steps != 0) {
    kernels->store_narrow((gint16 *)cut_address(self->stored, first, self->slot, self->span.x0, y),
                          in[0], self->stored->steps, n);
    return;
  }
  CpuLayout layout = packing_layout(packing, first);
  guint8 *out = packing_address(packing, first, image_of(self), self->slot, self->span.x0, y);
  const gboolean streams = streams_to(self, out);
  if (streams && packing->sample == FUSION_F32 && layout.pixel_stride == 1)
    kernels->stream((float *)out, in[0], n);
  else if (streams && packing->sample == FUSION_U8 && bundle->n_channels == 4 &&
           kernels->stream_pixels)
    kernels->stream_pixels((guint32 *)out, in, n);
  else
    kernels->store[packing_sample(packing)](out, in, bundle->n_channels, &layout, n);
}

static void run_row_node(RowOutput *self, int y) {
  Row *row = row_node_pull(self->row_node, y);
  for (int i = 0; i < self->n_bundles; i++)
    store_bundle(self, &self->bundles[i], row, y);
  for (int c = 0; self->output->reducer.reductions && c < self->output->node->channels; c++) {
    Run run = run_of(self, c, y);
    tile_reducer_add_values(&self->reducer, &run, values_of(self, row, c));
  }
  row_release(row);
}

static void run_color_map(RowOutput *self, int y) {
  const Bundle *bundle = self->bundles;
  guint8 *out = packing_address(&self->output->packing, bundle->channels[0], image_of(self),
                                self->slot, self->span.x0, y);
  CpuColorPixels pixels = {.streams = streams_to(self, out)};
  for (int i = 0; i < 4; i++)
    pixels.picks[i] = self->picks[bundle->channels[i]];
  Row *held[FUSION_MAX_INPUTS] = {NULL};
  self->context->kernels->store_colors(out, color_map_pull(self->row_node, y, held), &pixels,
                                       span_length(self->span));
  color_map_release(held);
}

static void repack_bundle(const RowOutput *self, const Bundle *bundle, int y) {
  const RowContext *context = self->context;
  context->kernels->repack(packing_address(&self->output->packing, bundle->channels[0],
                                           image_of(self), self->slot, self->span.x0, y),
                           read_pixel_address(self->read, bundle->read_channel, context->source,
                                              self->slot, self->span.x0, y),
                           &bundle->repack, span_length(self->span));
}

static void run_source(RowOutput *self, int y) {
  for (int i = 0; i < self->n_bundles; i++)
    repack_bundle(self, &self->bundles[i], y);
  for (int c = 0; self->output->reducer.reductions && c < self->output->node->channels; c++) {
    Run run = run_of(self, c, y);
    int pick = self->picks[c];
    if (pick < 0)
      tile_reducer_add_values(&self->reducer, &run, NULL);
    else
      tile_reducer_add_stored(
          &self->reducer, &run,
          read_address(self->read, pick, self->context->source, self->slot, run.x, y),
          packing_layout(&self->read->read.packing, pick));
  }
}

static void measure_colors(RowOutput *self, int y, guint8 *const *colors, int pixel_stride) {
  for (int c = 0; c < self->output->node->channels; c++) {
    Run run = run_of(self, c, y);
    if (c < 3)
      tile_reducer_add_stored(&self->reducer, &run, colors[c],
                              (CpuLayout){.pixel_stride = pixel_stride, .shift = 0, .mask = 255});
    else
      tile_reducer_add_values(&self->reducer, &run, NULL);
  }
}

static void run_yuv(RowOutput *self, int y) {
  const FusionOutput *output = self->output;
  guint8 *colors[3];
  for (int c = 0; c < 3; c++)
    colors[c] = output->write ? packing_address(&output->packing, c, image_of(self), self->slot,
                                                self->span.x0, y)
                              : self->unwritten + (gsize)c * output->node->width;
  CpuYuvRow *row =
      yuv_aim(&self->yuv, self->context->source, self->slot, self->span.x0, y, 2, colors);
  row->streams = self->streams && !output->reducer.reductions;
  self->context->kernels->yuv_to_rgb(row, span_length(self->span));
  if (output->reducer.reductions)
    measure_colors(self, y, colors, row->out_pixel_stride);
}

static void run_moved_yuv(RowOutput *self, int y) {
  const CpuKernels *kernels = self->context->kernels;
  const FusionOutput *output = self->output;
  const int n = span_length(self->span);
  Row *row = row_node_pull(self->row_node, y);
  const float *pixels = row_at(row, 0, self->span.x0);
  guint8 *out = packing_address(&output->packing, 0, image_of(self), self->slot, self->span.x0, y) -
                self->yuv.offsets[0];
  if (output->packing.components[0].pixel_stride == 3)
    kernels->repack(out, (const guint8 *)pixels, &(CpuRepack){4, 3, {0, 1, 2}}, n);
  else if (streams_to(self, out))
    kernels->stream((float *)out, pixels, n);
  else
    memcpy(out, pixels, n * sizeof(float));
  guint8 *colors[3];
  for (int c = 0; c < 3; c++)
    colors[c] = (guint8 *)pixels + self->yuv.offsets[c];
  if (output->reducer.reductions)
    measure_colors(self, y, colors, 4);
  row_release(row);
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

/* Storing integers picks, clamps and fills by itself, so a last map that only does that is skipped.
 */
static const FusionNode *choose_picks(RowOutput *self) {
  const FusionNode *node = self->output->node;
  double ones = packing_layout(&self->output->packing, 0).mask;
  gboolean maps = ones > 0 && node->type == FUSION_NODE_AFFINE &&
                  (node->affine.limit == 0 || node->affine.limit == ones);
  gboolean only_picks = maps && node->n_inputs == 1;
  int picks[FUSION_MAX_CHANNELS] = {-1, -1, -1, -1};
  memcpy(self->picks, picks, sizeof picks);
  for (int c = 0; c < node->channels; c++) {
    gboolean found = maps && find_pick(node, c, ones, &picks[c]);
    self->picks[c] = found && picks[c] < 0 ? -1 : c;
    only_picks = only_picks && found;
  }
  if (!only_picks)
    return node;
  memcpy(self->picks, picks, sizeof picks);
  return node->inputs[0];
}

/* Whether the bundle is whole pixels, with bytes from one plane of the source. */
static gboolean plan_repack(const RowOutput *self, const FusionPacking *from, Bundle *bundle) {
  const FusionComponent *first = NULL;
  for (int i = 0; i < bundle->n_channels; i++) {
    int pick = self->picks[bundle->channels[i]];
    bundle->repack.picks[i] = pick < 0 ? -1 : from->components[pick].offset;
    if (pick >= 0 && !first) {
      first = &from->components[pick];
      bundle->read_channel = pick;
      bundle->repack.in_pixel_stride = first->pixel_stride;
    }
    if (pick >= 0 && (from->components[pick].plane != first->plane ||
                      from->components[pick].pixel_stride != first->pixel_stride))
      return FALSE;
  }
  bundle->repack.out_pixel_stride =
      self->output->packing.components[bundle->channels[0]].pixel_stride;
  return first && bundle->n_channels == bundle->repack.out_pixel_stride;
}

/* Whether the source's samples are the output's, and need not pass through floats. */
static gboolean takes_source_as_is(RowOutput *self, const FusionNode *node) {
  const FusionPacking *from = &node->read.packing, *to = &self->output->packing;
  if (node->type != FUSION_NODE_READ || from->sample != to->sample || from->bits != to->bits)
    return FALSE;
  for (int i = 0; i < self->n_bundles; i++)
    if (to->sample != FUSION_U8 || !self->context->kernels->repack ||
        !plan_repack(self, from, &self->bundles[i]))
      return FALSE;
  return TRUE;
}

const FusionNode *row_output_init(RowOutput *self, const RowContext *context,
                                  const FusionGraph *graph, const FusionOutput *output) {
  *self = (RowOutput){.context = context,
                      .output = output,
                      .run = run_row_node,
                      .reducer = {context->kernels, output}};
  self->streams = context->kernels->drain && output->write && outgrows_cache(output);
  if (output->write)
    find_bundles(self);
  const FusionNode *node = choose_picks(self);
  if (takes_source_as_is(self, node)) {
    self->run = run_source;
    self->read = node;
  } else if (context->kernels->yuv_to_rgb && may_use_fixed_point(graph) &&
             yuv_match(&self->yuv, output)) {
    self->moves_yuv = self->yuv.luma_move != NULL;
    self->run = self->moves_yuv ? run_moved_yuv : run_yuv;
  }
  return self->run == run_row_node ? node : NULL;
}

/* Whether the last map can go straight into pixels of four bytes. */
static gboolean stores_colors(const RowOutput *self) {
  const RowNode *last = self->row_node;
  const FusionOutput *output = self->output;
  return self->run == run_row_node && last->class == &color_map_row_class && last->n_users == 1 &&
         last->color_map.limit == 255 && self->context->kernels->store_colors &&
         output->packing.sample == FUSION_U8 && !output->reducer.reductions &&
         self->bundles[0].n_channels == 4 &&
         MAX(MAX(self->picks[0], self->picks[1]), MAX(self->picks[2], self->picks[3])) < 3;
}

void row_output_reserve(RowOutput *self, Arena *arena) {
  if (stores_colors(self))
    self->run = run_color_map;
  if (self->output->reducer.reductions)
    tile_reducer_reserve(&self->reducer, arena);
  if (self->run == run_yuv && !self->output->write)
    self->unwritten = arena_take(arena, (gsize)3 * self->output->node->width);
}

void row_output_bind(RowOutput *self, int slot, Span span) {
  int shift = self->output->shift_x;
  self->slot = slot;
  self->span = (Span){span.x0 >> shift,
                      MIN((span.x1 + (1 << shift) - 1) >> shift, self->output->node->width)};
  if (self->row_node)
    row_node_demand(self->row_node, slot, self->span);
}

FusionTotals *row_output_begin_tile(RowOutput *self, FusionTotals *totals) {
  if (!self->output->reducer.reductions)
    return totals;
  tile_reducer_begin(&self->reducer, totals);
  return totals + self->output->node->channels;
}

void row_output_run(RowOutput *self, int y) {
  int shift = self->output->shift_y;
  if ((y >> shift << shift) == y && y >> shift < self->output->node->height &&
      span_length(self->span) > 0)
    self->run(self, y >> shift);
}

void row_output_end_tile(RowOutput *self) {
  if (self->streams)
    self->context->kernels->drain();
  if (self->output->reducer.reductions)
    tile_reducer_end(&self->reducer, self->slot);
}
