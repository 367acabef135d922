/* The ways to resample, but for that on the matrix units. */
#include <math.h>

#include "fusion/cuda/device-function.h"
#include "fusion/weights.h"

static gboolean axis_doubles(const FusionAxis *axis) {
  return (axis->scale == 1 || axis->scale == 0.5) && 4 * axis->origin == floor(4 * axis->origin);
}

gboolean fusion_resample_doubles(const FusionNode *node) {
  const FusionSampling *first = &node->resample.samplings[0];
  if (node->resample.may_move || node->resample.method != FUSION_BILINEAR ||
      !axis_doubles(&first->x) || !axis_doubles(&first->y))
    return FALSE;
  for (int s = 0; s < node->slots; s++) {
    const FusionSampling *sampling = &node->resample.samplings[s];
    if (sampling->from != s || !fusion_axis_equal(&sampling->x, &first->x) ||
        !fusion_axis_equal(&sampling->y, &first->y))
      return FALSE;
  }
  return TRUE;
}

/* The input samples that a tile reads along `axis`, with two to spare: for rounding, and for the
 * whole pair that a doubling or a gather wants. */
static int footprint(const CudaDeviceFunction *fn, int axis) {
  double span = (fusion_extent_size(&fn->wanted, axis) - 1) * fn->scale[axis];
  return (int)MIN(ceil(span) + fn->taps[axis] + 2, 1 << 20);
}

static FusionExtent spread_unclamped(CudaDeviceFunction *fn) {
  return fusion_extent_of_size(footprint(fn, 0), footprint(fn, 1));
}

FusionExtent cuda_resample_footprint(CudaDeviceFunction *fn) {
  const FusionNode *input = fn->node->inputs[0];
  return fusion_extent_of_size(MIN(footprint(fn, 0), input->width),
                               MIN(footprint(fn, 1), input->height));
}

static void emit_doubled(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  DoublingParams params;
  int quarters[2], halves[2];
  for (int i = 0; i < 2; i++) {
    const FusionAxis *axis = fusion_resample_axis(fn->node, 0, i == 0);
    /* Only columns are loaded as vectors, so only they need their place in a group of four. */
    int group = i == 0 ? 4 : 1;
    params.origin[i] = (int)floor(axis->origin / group) * group;
    params.first[i] = axis->first;
    params.last[i] = axis->last;
    quarters[i] = (int)(4 * (axis->origin - params.origin[i]));
    halves[i] = axis->scale < 1;
  }
  int offset = fusion_launch_add(launch, &params, sizeof params);
  fusion_text_add(&launch->glue, "Doubled<$, Fn$, DoublingAxis<$, $>, DoublingAxis<$, $>>", offset,
                  fn->inputs[0]->number, halves[0], quarters[0], halves[1], quarters[1]);
}

const CudaDeviceFunctionClass cuda_doubled_class = {.spread = spread_unclamped,
                                                    .emit = emit_doubled};

static long long fixed_point(double value) {
  return (long long)(value * 0x1p32 + copysign(0.5, value));
}

static int add_samplings(FusionLaunch *launch, const FusionNode *node) {
  SamplingParams *params = NULL;
  int table = fusion_launch_add_table(launch, node->slots, sizeof *params, &params);
  for (int s = 0; s < node->slots; s++) {
    params[s].from = node->resample.samplings[s].from;
    for (int i = 0; i < 2; i++) {
      const FusionAxis *axis = fusion_resample_axis(node, s, i == 0);
      FusionSupport support = fusion_resample_support(&node->resample, axis);
      params[s].origin[i] = fixed_point(axis->origin - support.reach + 1);
      params[s].length[i] = MIN(support.count, axis->last - axis->first + 1);
      params[s].scale[i] = fixed_point(axis->scale);
      params[s].first[i] = axis->first;
      params[s].last[i] = axis->last;
    }
  }
  return table;
}

static void emit_gathered(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  int table = add_samplings(launch, fn->node);
  fusion_text_add(&launch->glue, "Gathered<$, Fn$, $>", table, fn->inputs[0]->number,
                  fn->node->resample.method);
}

const CudaDeviceFunctionClass cuda_gathered_class = {.spread = cuda_resample_footprint,
                                                     .emit = emit_gathered};

static void emit_looped(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionResampleNode *resample = &fn->node->resample;
  int table = add_samplings(launch, fn->node);
  fusion_text_add(&launch->glue, "Looped<$, Fn$, Filter<$, $>>", table, fn->inputs[0]->number,
                  resample->method, resample->antialias);
}

const CudaDeviceFunctionClass cuda_looped_class = {.spread = cuda_resample_footprint,
                                                   .emit = emit_looped};

static FusionExtent spread_separable(CudaDeviceFunction *fn) {
  const FusionNode *input = fn->node->inputs[0];
  const int limits[] = {input->width, input->height};
  FusionExtent from = cuda_resample_footprint(fn);
  int rows = fusion_extent_size(&fn->wanted, 1), run = fn->fill.width;
  from.high[0] = fusion_round_up(from.high[0] + fn->runs[0] - 1 + run - 1, run);
  /* An odd number of vectors keeps the threads of neighbouring rows in other banks. */
  fn->layout.pitch = from.high[0] * fn->node->channels | 4;
  fn->floats = (int)MIN((gint64)fn->layout.pitch * rows, 1 << 24);
  fn->cells = (FusionShape){from.high[0] / run, rows};
  for (int axis = 0; axis < 2; axis++) {
    /* An odd size keeps the entries of a warp's threads in different banks. */
    int size = (1 + fusion_round_up(MIN(fn->taps[axis], limits[axis]), fn->runs[axis])) | 1;
    fn->layout.entry_sizes[axis] = size;
    fn->table_floats[axis] =
        (int)MIN((gint64)size * fusion_extent_size(&fn->wanted, axis), 1 << 24);
  }
  return from;
}

void cuda_emit_buffered_resample(FusionLaunch *launch, const CudaDeviceFunction *fn,
                                 const BufferParams *layout, const char *name) {
  const FusionResampleNode *resample = &fn->node->resample;
  int offset = fusion_launch_add(launch, layout, sizeof *layout);
  int table = add_samplings(launch, fn->node);
  fusion_text_add(&launch->glue, "@<$, $, $, Fn$, Filter<$, $>, ", FUSION_WORD(name), offset, table,
                  fn->buffer, fn->inputs[0]->number, resample->method, resample->antialias);
}

static void emit_separable(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  cuda_emit_buffered_resample(launch, fn, &fn->layout, "Separable");
  fusion_text_add(&launch->glue, "$, $, $>", fn->fill.width, fn->runs[0], fn->runs[1]);
}

const CudaDeviceFunctionClass cuda_separable_class = {
    .spread = spread_separable, .emit = emit_separable, .has_buffer = TRUE};

/* The results come first in the buffer, and from `channel_pitch` on the threads' shares. */
static FusionExtent spread_long_filter(CudaDeviceFunction *fn) {
  const int channels = fn->node->channels, axis = fn->node->resample.long_axis == FUSION_LONG_Y;
  const FusionShape cell = fn->fill;
  const int width =
      fusion_round_up(fusion_extent_size(&fn->wanted, 0) + cell.width - 1, cell.width);
  const int height = fusion_round_up(fusion_extent_size(&fn->wanted, 1), cell.height);
  fn->cells = (FusionShape){width / cell.width, height / cell.height};
  fn->layout.pitch = width * channels;
  fn->layout.channel_pitch = fn->layout.pitch * height;
  fn->floats = fusion_round_up(fn->layout.channel_pitch +
                                   (cell.width * cell.height * channels + 1) * (BLOCK_THREADS + 1),
                               4);
  if (fn->cells.width * fn->cells.height > BLOCK_THREADS)
    fn->floats = 1 << 24;
  return axis ? fusion_extent_of_size(width, cuda_resample_footprint(fn).high[1])
              : fusion_extent_of_size(cuda_resample_footprint(fn).high[0] + 6, height);
}

static void emit_long_filter(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  cuda_emit_buffered_resample(launch, fn, &fn->layout, "LongFilter");
  fusion_text_add(&launch->glue, "$, $, $>", fn->node->resample.long_axis == FUSION_LONG_Y,
                  fn->fill.width, fn->fill.height);
}

const CudaDeviceFunctionClass cuda_long_filter_class = {
    .spread = spread_long_filter, .emit = emit_long_filter, .has_buffer = TRUE};
