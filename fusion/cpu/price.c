#include "fusion/cpu/price.h"

#include <math.h>

#include "fusion/cpu/color-map.h"
#include "fusion/cpu/warp.h"
#include "fusion/cpu/weight-cache.h"
#include "fusion/node.h"
#include "fusion/weights.h"
#include "kernels/common/warp.h"

/* Nanoseconds, from profiles of random chains on an AMD EPYC. For a row: */
#define ROW 20
#define ROW_TAP 6
/* For one channel of a pixel, or for each of its taps: */
#define COPY 0.05
#define TAP 0.045
#define ACROSS 0.11
#define ACROSS_TAP 0.075
#define WINDOW 0.04
#define WINDOW_SAMPLE 0.02
#define WINDOW_TAP 0.025
#define LOAD 0.025
#define LOAD_TAP 0.08
#define WIDE_LOAD_TAP 0.045
#define GATHER 0.3
#define TURN 0.2
#define STORE_CODE 0.04
#define STORE_FLOAT 0.085
#define DIRECT 0.08
#define REDUCE 0.08
#define TONE_MAP 2.5
#define DEMOSAIC 0.15
#define WARP_TAP 0.2
#define SOURCE_WARP 0.55
/* For working out one weight, in each stage of a cascade: */
#define WEIGHT 5
/* For a sample of the source, which has left the cache: */
#define SOURCE 0.04
/* For a byte of a cut that stays in cache, and of a larger one: */
#define CACHED_BYTE 0.01
#define CUT_BYTE 0.08
#define CACHED_BYTES (1 << 20)
/* For reading a byte of a cut that outgrows even its share of the last cache: */
#define REREAD_BYTE 0.025
#define NEAR_BYTES (8 << 20)

static void ask(RowNode *input, Footprint more) {
  Footprint *asked = &input->footprint;
  const double columns = fmax(asked->columns, fmin(more.columns, input->width));
  if (more.runs * more.rows > asked->runs * asked->rows)
    *asked = more;
  asked->columns = columns;
}

/* For a row node whose every row is made of `taps` of the input's, `scale` apart. */
static void spread_rows(Footprint *asked, double scale, double taps, double height) {
  const double extent = fmin((asked->rows + asked->skipped - 1) * scale + taps, height);
  asked->gaps = scale > taps ? asked->rows - 1 : asked->gaps;
  const double groups = asked->gaps + 1;
  asked->rows = fmin((asked->rows - groups) * scale + groups * taps, extent);
  asked->skipped = extent - asked->rows;
}

/* Of the slots of a resample that have a window. */
typedef struct {
  double scale, taps, samples;
} Average;

static Average average_axis(const Cascade *cascade, gboolean horizontal) {
  Average sum = {0};
  int count = 0;
  for (int slot = 0; slot < cascade_slots(cascade); slot++) {
    const FusionAxis *own = fusion_resample_axis(
        cascade->stages[0], slot, cascade_track(cascade, slot, horizontal).horizontal);
    if (own->first == own->last && (count > 0 || slot + 1 < cascade_slots(cascade)))
      continue;
    const Reach reach = cascade_reach(cascade, slot, horizontal);
    count++;
    sum.scale += reach.scale;
    sum.taps += reach.taps;
    sum.samples += reach.last - reach.first + 1;
  }
  return (Average){sum.scale / count, sum.taps / count, sum.samples / count};
}

static double price_across(const CpuKernels *kernels, double scale, double taps) {
  if (!kernels->resample[CPU_TAPS_WINDOWS])
    return ACROSS + ACROSS_TAP * taps;
  return WINDOW + WINDOW_SAMPLE * fmin(scale, CPU_WIDE_GROUP) + WINDOW_TAP * taps;
}

static double price_load(const CpuKernels *kernels, double taps) {
  return LOAD + taps * (kernels->resample[CPU_TAPS_WINDOWS] ? WIDE_LOAD_TAP : LOAD_TAP);
}

static gsize cut_bytes(const FusionNode *node, const StoredCut *cut) {
  return fusion_cut_size(node) / (cut->steps != 0 ? 2 : 1);
}

/* Of one sample, from memory into the cache. */
static double price_fetch(const FusionNode *node, const StoredCut *cut) {
  if (!cut)
    return SOURCE;
  return cut_bytes(node, cut) > NEAR_BYTES ? REREAD_BYTE * (cut->steps != 0 ? 2 : 4) : 0;
}

/* Rows between the taps are skipped, and taps that the input does not keep are computed again. */
static double price_vertical(const RowNode *self, Footprint *asked, double n) {
  const Average axis = average_axis(&self->resample.cascade, FALSE);
  const double rows = asked->runs * asked->rows;
  if (axis.taps > self->usage.rows && !self->resample.n_ahead)
    *asked = (Footprint){.runs = rows, .columns = asked->columns, .rows = axis.taps};
  else
    spread_rows(asked, axis.scale, axis.taps, axis.samples);
  if (self->n_inputs)
    return n * (COPY + TAP * axis.taps) + rows * ROW_TAP * axis.taps;
  const double fetching =
      price_fetch(self->resample.cascade.input, self->stored) * fmin(axis.scale, axis.taps);
  return n * (price_load(self->context->kernels, axis.taps) + fetching);
}

static double price_horizontal(const RowNode *self, Footprint *asked, double n) {
  const Average axis = average_axis(&self->resample.cascade, TRUE);
  asked->columns =
      fmin((fmax(asked->columns, CPU_GROUP) - 1) * axis.scale + axis.taps, axis.samples);
  return n * price_across(self->context->kernels, axis.scale, axis.taps);
}

static void narrow_to_boxes(const FusionNode *node, Footprint *asked) {
  double used = 0, width = 0, height = 0;
  for (const FusionBox *box = node->border.boxes; box < node->border.boxes + node->slots; box++) {
    if (box->x1 <= box->x0 || box->y1 <= box->y0)
      continue;
    used++;
    width += box->x1 - box->x0;
    height += box->y1 - box->y0;
  }
  const Footprint inside = {.columns = fmin(asked->columns, width / fmax(used, 1)),
                            .rows = fmin(asked->rows, height / fmax(used, 1))};
  const double share = width * height / fmax(used, 1) / node->slots / node->width / node->height;
  asked->runs *= fmin(used / node->slots,
                      share * asked->columns * asked->rows / fmax(inside.columns * inside.rows, 1));
  asked->columns = inside.columns;
  asked->rows = inside.rows;
}

/* A run that starts or ends within a block has all of that block computed. */
static void turn(const RowNode *self, Footprint *asked) {
  const double blocks = fmin(ceil((asked->rows + asked->skipped) / TRANSPOSE_BLOCK) + 0.5,
                             ceil((double)self->height / TRANSPOSE_BLOCK));
  *asked =
      (Footprint){.runs = asked->runs * blocks, .columns = TRANSPOSE_BLOCK, .rows = asked->columns};
}

/* The input's columns and rows that a step along an output row, or down a column, crosses. */
typedef struct {
  double columns, rows;
} Stride;

/* At the centres of the slots, on average. */
static Stride mean_stride(const FusionNode *node, double across, double down) {
  const FusionWarpNode *warp = &node->warp;
  const double x = node->width / 2.0, y = node->height / 2.0;
  Stride sum = {0};
  int count = 0;
  for (const WarpMapParams *map = warp->maps; map < warp->maps + node->slots; map++) {
    if (map->samples == 0)
      continue;
    const WarpPoint from = warp_locate(map, (int)warp->model, warp->lens, x, y);
    const WarpPoint to = warp_locate(map, (int)warp->model, warp->lens, x + across, y + down);
    sum.columns += fmin(fabs(to.x - from.x), warp->size[0]);
    sum.rows += fmin(fabs(to.y - from.y), warp->size[1]);
    count++;
  }
  return (Stride){sum.columns / MAX(count, 1), sum.rows / MAX(count, 1)};
}

/* Each piece asks for the rectangle around its points, and is halved while that is too large. */
static double price_warp(const FusionNode *node, Footprint *asked, double n) {
  const double samples = fusion_warp_mean_samples(node), taps = node->warp.taps;
  const Stride across = mean_stride(node, 1, 0), down = mean_stride(node, 0, 1);
  const double blocks = fmin(ceil((asked->rows + asked->skipped) / WARP_ROWS) + 0.5,
                             ceil((double)node->height / WARP_ROWS));
  double width = fmin(asked->columns, warp_piece_width((int)ceil(samples)));
  double rows = fmin(WARP_ROWS, node->height);
  const double excess = blocks * rows / asked->rows;
  asked->runs *= blocks * ceil(asked->columns / width);
  for (;;) {
    *asked =
        (Footprint){.runs = asked->runs,
                    .columns = fmin(across.columns * (width - 1) + down.columns * (rows - 1) + taps,
                                    node->warp.size[0]),
                    .rows = fmin(across.rows * (width - 1) + down.rows * (rows - 1) + taps,
                                 node->warp.size[1])};
    if (width * rows < 2 ||
        asked->columns * asked->rows <= warp_largest_block(width * rows * samples))
      break;
    *(rows >= 2 ? &rows : &width) /= 2;
    asked->runs *= 2;
  }
  return n * (COPY + excess * samples * WARP_TAP * (2 + taps * taps / 2));
}

static double price_colors(const FusionNode *node) {
  if (node->type == FUSION_NODE_DEMOSAIC)
    return DEMOSAIC;
  return node->pixel.function > PIXEL_UNPREMULTIPLY ? TONE_MAP : COPY + TAP;
}

/* The time of its `n` samples. Turns `asked` into what the row node asks of its inputs. */
static double price_samples(const RowNode *self, Footprint *asked, double n) {
  const FusionNode *node = self->node;
  const RowNodeClass *class = self->class;
  if (class == &read_row_class)
    return n * price_load(self->context->kernels, 1);
  if (class == &yuv_row_class)
    return n * DIRECT * 3;
  if (class == &color_map_row_class)
    return n * (COPY + TAP);
  if (class == &pixel_row_class || class == &demosaic_row_class)
    return n * price_colors(node);
  if (class == &warp_row_class)
    return price_warp(node, asked, n);
  if (class == &warp_source_row_class)
    return n * SOURCE_WARP * fusion_warp_mean_samples(node);
  if (class == &gather_row_class)
    return n * GATHER;
  if (class == &vertical_row_class)
    return price_vertical(self, asked, n);
  if (class == &horizontal_row_class)
    return price_horizontal(self, asked, n);
  if (class == &transpose_row_class) {
    turn(self, asked);
    return TURN * asked->runs * asked->rows * fmin(asked->columns, self->height) * self->channels;
  }
  double for_rows = 0, taps = class == &affine_row_class || class == &coverage_row_class ? 2 : 0;
  if (class == &stencil_row_class) {
    asked->columns += node->stencil.window_width - 1;
    for_rows = ROW_TAP * asked->runs * asked->rows * node->stencil.window_height;
    spread_rows(asked, 1, node->stencil.window_height, INFINITY);
    taps = node->stencil.window_width * node->stencil.window_height * self->n_inputs;
  } else if (class == &fields_row_class) {
    taps = fusion_field_tap_count(node);
    spread_rows(asked, node->fields.scale, 2 * taps, node->inputs[0]->height);
  } else if (class == &border_row_class) {
    narrow_to_boxes(node, asked);
  } else if (node->type == FUSION_NODE_PAD) {
    asked->rows = fmin(asked->rows, node->inputs[0]->height);
  }
  return n * (COPY + TAP * taps) + for_rows;
}

double price_row_node(RowNode *self) {
  Footprint asked = self->footprint;
  self->footprint = (Footprint){0};
  const double lines = asked.runs * asked.rows * self->channels;
  if (lines == 0)
    return 0;
  const double nanoseconds = ROW * lines + price_samples(self, &asked, lines * asked.columns);
  for (int i = 0; i < self->n_inputs; i++)
    ask(self->inputs[i], asked);
  return nanoseconds / 1000;
}

double price_output(const RowOutput *output, Footprint footprint) {
  const FusionOutput *of = output->output;
  footprint.columns /= 1 << of->shift_x;
  footprint.rows /= 1 << of->shift_y;
  const double n = footprint.runs * footprint.columns * footprint.rows * of->node->channels;
  if (output->row_node)
    ask(output->row_node, footprint);
  double each = of->reducer.reductions ? REDUCE : 0;
  if (!output->row_node)
    each += DIRECT;
  else if (of->write)
    each += of->packing.bits ? STORE_CODE : STORE_FLOAT;
  return n * each / 1000;
}

double price_cut(const FusionNode *node, const StoredCut *cut) {
  const gsize bytes = cut_bytes(node, cut);
  return (bytes > CACHED_BYTES ? CUT_BYTE : CACHED_BYTE) * (double)bytes / 1000;
}

/* For one pixel. Tables that do not stay in their cache are worked out in every frame. */
static double price_weights(const Cascade *cascade, gboolean horizontal, double taps) {
  const double bytes = (double)cascade_slots(cascade) * cascade_outputs(cascade, horizontal) *
                       taps * (horizontal ? 3 : 1) * sizeof(float);
  return fmax(1 - WEIGHT_CACHE_BYTES / bytes, 0) * (cascade_slots(cascade) > 1) * WEIGHT * taps *
         cascade->n_stages / cascade_outputs(cascade, !horizontal);
}

CascadePrice price_cascade(const Cascade *cascade, const CpuKernels *kernels, gboolean loads) {
  const Average x = average_axis(cascade, TRUE), y = average_axis(cascade, FALSE);
  const double columns = fmin(x.scale, x.samples / cascade_outputs(cascade, TRUE));
  const gboolean repeats_rows =
      !loads && y.taps > MAX_KEPT_TAPS && !resample_sums_ahead((Reach){y.scale, (int)y.taps});
  const double rows = repeats_rows ? y.taps : fmin(y.scale, y.taps);
  const double across = price_across(kernels, x.scale, x.taps), down = COPY + TAP * y.taps;
  double each = across + columns * (loads ? price_load(kernels, y.taps) + SOURCE * rows : down);
  if (cascade_goes_across_first(cascade))
    each = rows * across + down;
  return (CascadePrice){(each + (cascade->is_turned ? TURN : 0)) * cascade->input->channels +
                            price_weights(cascade, TRUE, x.taps) +
                            price_weights(cascade, FALSE, y.taps),
                        columns * rows};
}

double price_pixel(const FusionNode *node) {
  double each = COPY;
  if (node->type == FUSION_NODE_STENCIL)
    each += TAP * node->stencil.n_constants;
  else if (node->type == FUSION_NODE_AFFINE)
    each += TAP * 2;
  else if (node->type == FUSION_NODE_MOVE && node->move.transpose)
    each += TURN;
  else if (node->type == FUSION_NODE_PIXEL || node->type == FUSION_NODE_DEMOSAIC)
    each += price_colors(node);
  return each * node->channels;
}
