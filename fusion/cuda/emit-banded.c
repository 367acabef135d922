/* The device functions that run on the matrix units. */
#include <math.h>

#include "fusion/cuda/device-function.h"
#include "fusion/cuda/shortcuts.h"

/* Along x and y, as in kernels/cuda/band.cuh. */
static const int band_pixels[] = {16, 8}, block_samples[] = {32, 16};

double cuda_band_blocks(const CudaDeviceFunction *fn, int axis) {
  const FusionNode *input = fn->node->inputs[0];
  const double samples = ceil((band_pixels[axis] - 1) * fn->scale[axis]) + fn->taps[axis];
  return fmin(samples, axis ? input->height : input->width) / block_samples[axis];
}

/* The bytes that lanes load of one row at once. */
static int row_segment(int pixel_bytes) {
  return pixel_bytes <= 2 ? 32 * pixel_bytes : pixel_bytes == 3 ? 32 : 16;
}

int cuda_raw_pixel_bytes(const CudaDeviceFunction *input) {
  const FusionPacking *packing = &input->packing;
  int bytes = 1;
  if (packing->sample == FUSION_U10_PACKED)
    return 2 * input->node->channels;
  for (int c = 0; c < input->node->channels; c++)
    bytes = MAX(bytes, packing->components[c].pixel_stride * fusion_sample_size(packing->sample));
  return bytes;
}

/* The raw tile has at least one band's rows, and every band ends within them. */
static void lay_out_raw_tile(CudaDeviceFunction *fn, int band_rows) {
  const FusionPacking *packing = &fn->inputs[0]->packing;
  const FusionExtent footprint = cuda_resample_footprint(fn);
  const int pixel_bytes = cuda_raw_pixel_bytes(fn->inputs[0]);
  guint planes = 0;
  for (int c = 0; c < fn->node->channels; c++)
    planes |= 1U << packing->components[c].plane;
  const int rows = MAX(footprint.high[1], band_rows);
  fn->layout.margins[1] = rows - band_rows;
  fn->layout.pitch =
      cuda_band_pitch((footprint.high[0] + 15) * pixel_bytes, row_segment(pixel_bytes));
  fn->layout.channel_pitch = (int)MIN((gint64)fn->layout.pitch * rows, 1 << 24);
  /* A run may reach past the last row's end. */
  fn->floats =
      (fn->layout.channel_pitch * __builtin_popcount(planes) + 32 * fn->runs[0] * pixel_bytes) / 4;
  fn->cells = (FusionShape){fn->layout.pitch / 16, footprint.high[1] * __builtin_popcount(planes)};
}

/* The same of a stage, which may start a row early. */
static FusionExtent spread_to_stage(CudaDeviceFunction *fn, int band_rows) {
  CudaDeviceFunction *stage = fn->inputs[0];
  const FusionExtent footprint = cuda_resample_footprint(fn);
  stage->least_rows = MAX(footprint.high[1] + 1, band_rows);
  fn->layout.margins[1] = stage->least_rows - band_rows;
  return footprint;
}

static FusionExtent spread_banded(CudaDeviceFunction *fn) {
  /* Along x, a band starts up to 7 samples early. Its last window may be rounded one further on. */
  const int blocks[] = {fusion_round_up((int)ceil(cuda_band_blocks(fn, 0) + 8.0 / 32), fn->runs[0]),
                        (int)ceil(cuda_band_blocks(fn, 1) + 1.0 / 16)};
  for (int axis = 0; axis < 2; axis++) {
    const int pixels = band_pixels[axis];
    fn->layout.entry_sizes[axis] = BAND_HEAD + blocks[axis] * pixels * block_samples[axis] / 2;
    fn->table_floats[axis] =
        fn->layout.entry_sizes[axis] * fusion_extent_size(&fn->wanted, axis) / pixels;
  }
  if (fn->inputs[0]->class == &cuda_stage_class)
    return spread_to_stage(fn, blocks[1] * block_samples[1]);
  lay_out_raw_tile(fn, blocks[1] * block_samples[1]);
  return fn->wanted;
}

static void emit_banded(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const CudaDeviceFunction *input = fn->inputs[0];
  BufferParams layout = fn->layout;
  if (input->class == &cuda_stage_class) {
    layout.offset = input->layout.offset;
    layout.pitch = 2 * input->layout.pitch;
    layout.channel_pitch = 2 * input->layout.channel_pitch;
  }
  cuda_emit_buffered_resample(launch, fn, &layout, "Banded");
  fusion_text_add(&launch->glue, "$>", fn->runs[0]);
}

const CudaDeviceFunctionClass cuda_banded_class = {
    .spread = spread_banded, .emit = emit_banded, .has_buffer = TRUE, .only_weighs = TRUE};

int cuda_stencil_parts(const CudaDeviceFunction *fn) {
  return fn->inputs[0]->holds == CUDA_CODE_CELLS ? 2 : 1;
}

static FusionExtent spread_banded_stencil(CudaDeviceFunction *fn) {
  FusionExtent extent = fn->wanted;
  const int lead = fn->offset[0] & 3;
  extent.low[0] += fn->offset[0] - lead;
  extent.high[0] += fn->offset[0] - lead + fusion_round_up(lead + fn->taps[0] - 1, 4);
  extent.low[1] += fn->offset[1];
  extent.high[1] += fn->offset[1] + fn->taps[1] - 1;
  for (int axis = 0; axis < 2; axis++)
    fn->table_floats[axis] = cuda_stencil_parts(fn) * (fn->taps[axis] + 2 * BAND_MARGIN);
  return extent;
}

static float nearest_half(double value) {
  const double unit = ldexp(1, value == 0 ? 0 : MAX(ilogb(value), -14) - 10);
  return (float)(rint(value / unit) * unit);
}

/* Adds the weights, scaled to a gain of 1 as halves. Returns the factor that undoes both. */
static double add_halves(const FusionStencilNode *stencil, float *halves) {
  const double gain = cuda_stencil_gain(stencil);
  double rounded_gain = 0;
  for (int i = 0; gain > 0 && i < stencil->n_constants; i++) {
    halves[i] = nearest_half(stencil->constants[i] / gain);
    rounded_gain += fabsf(halves[i]);
  }
  return gain > 0 ? gain / rounded_gain : 0;
}

/* The same for two parts. A large gain keeps the small parts from the range of tiny halves. */
static double add_scaled(const FusionStencilNode *stencil, float *weights) {
  const double factor = cuda_stencil_gain(stencil) / 256;
  for (int i = 0; factor > 0 && i < stencil->n_constants; i++)
    weights[i] = (float)(stencil->constants[i] / factor);
  return factor;
}

static double sum_of(const FusionStencilNode *stencil) {
  double sum = 0;
  for (int i = 0; i < stencil->n_constants; i++)
    sum += stencil->constants[i];
  return sum;
}

static void emit_banded_stencil(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionStencilNode *row = &fn->node->stencil, *column = &fn->node->inputs[0]->stencil;
  const int offset = fusion_launch_add(launch, &fn->layout, sizeof fn->layout);
  const int count = fn->taps[0] + fn->taps[1];
  const int table = fusion_launch_add(launch, NULL, (count + 2) * sizeof(float));
  float *weights = fusion_launch_at(launch, table);
  /* What 1 and 0 stand for in the operands of the samples. */
  const CudaDeviceFunction *stage = fn->inputs[0];
  const gboolean is_fine = cuda_stencil_parts(fn) > 1;
  const double unit = is_fine ? ldexp(1, 24 - stage->fraction) : 1;
  const double zero = is_fine ? -unit / 64 : stage->layout.middle;
  double (*add)(const FusionStencilNode *, float *) = is_fine ? add_scaled : add_halves;
  weights[count] = (float)(unit * add(row, weights) * add(column, weights + fn->taps[0]));
  weights[count + 1] = (float)(zero * sum_of(row) * sum_of(column));
  fusion_text_add(&launch->glue, "BandedStencil<$, $, Fn$, $, $, $, $, $>", offset, table,
                  stage->number, fn->taps[0], fn->taps[1], fn->offset[0], fn->offset[1],
                  cuda_stencil_parts(fn));
}

const CudaDeviceFunctionClass cuda_banded_stencil_class = {.spread = spread_banded_stencil,
                                                           .emit = emit_banded_stencil,
                                                           .has_buffer = TRUE,
                                                           .only_weighs = TRUE};
