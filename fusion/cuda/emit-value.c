/* The device functions that read and map values. */
#include "fusion/cuda/device-function.h"

void fusion_emit_packing(FusionLaunch *launch, const FusionPacking *packing, int components) {
  fusion_text_add(&launch->glue, "Packing<$, $, $", packing->sample, packing->bits, packing->shift);
  for (const FusionComponent *c = packing->components; c < packing->components + components; c++)
    fusion_text_add(&launch->glue, ", $", c->plane << 8 | c->offset << 4 | c->pixel_stride);
  fusion_text_add(&launch->glue, ">");
}

static void emit_read(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionNode *node = fn->node;
  FusionReadNode read = fn->cut ? (FusionReadNode){fn->packing} : node->read;
  ImageParams image = {.left = read.left, .width = node->width, .height = node->height};
  int offset = fusion_launch_add(launch, &image, sizeof image);
  fusion_launch_bind(launch, (FusionBinding){.kind = fn->cut ? FUSION_BIND_CUT : FUSION_BIND_SOURCE,
                                             .offset = offset,
                                             .top = read.top,
                                             .subject = fn->cut});
  fusion_text_add(&launch->glue, "Read<$, ", offset);
  fusion_emit_packing(launch, &read.packing, node->channels);
  int left = read.left | 16;
  fusion_text_add(&launch->glue, ", $, $>", fn->cut || launch->source_aligned, left & -left);
}

const CudaDeviceFunctionClass cuda_read_class = {.emit = emit_read};

static gboolean is_constant(const double *row) {
  return row[0] == 0 && row[1] == 0 && row[2] == 0 && row[3] == 0;
}

/* Scaling to 0 ... 1 and back would tip exact halves, which only unmixed channels often have. */
static gboolean clamps_for_free(const FusionNode *node) {
  for (int row = 0; node->affine.limit && row < node->channels; row++) {
    int terms = 0;
    for (int i = 0; i < FUSION_MAX_CHANNELS; i++)
      terms += node->affine.matrix[row][i] != 0;
    if (terms > 1)
      return TRUE;
  }
  return FALSE;
}

static void emit_affine(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionNode *node = fn->node;
  const FusionAffineNode *map = &node->affine;
  gboolean free_clamp = clamps_for_free(node);
  double scale = free_clamp ? 1 / map->limit : 1;
  AffineParams params = {.limit = (float)map->limit};
  int terms = 0, ones = 0, biased = 0;
  for (int row = 0; row < node->channels; row++) {
    params.bias[row] =
        (float)(is_constant(map->matrix[row]) ? node->low[row] : map->bias[row] * scale);
    biased |= (map->bias[row] != 0) << row;
    for (int i = 0; i < FUSION_MAX_CHANNELS; i++) {
      params.matrix[row][i] = (float)(map->matrix[row][i] * scale);
      terms |= (map->matrix[row][i] != 0) << (4 * row + i);
      ones |= (params.matrix[row][i] == 1) << (4 * row + i);
    }
  }
  int offset = fusion_launch_add(launch, &params, sizeof params);
  fusion_text_add(&launch->glue, "Affine<$, $, $, $, $, @", offset, node->channels, terms, ones,
                  biased,
                  FUSION_WORD(free_clamp   ? "FREE_CLAMP"
                              : map->limit ? "EXACT_CLAMP"
                                           : "NO_CLAMP"));
  for (int i = 0; i < fn->n_inputs; i++)
    fusion_text_add(&launch->glue, ", Fn$", fn->inputs[i]->number);
  fusion_text_add(&launch->glue, ">");
}

const CudaDeviceFunctionClass cuda_affine_class = {.emit = emit_affine};

static void emit_round(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  fusion_text_add(&launch->glue, "Round<Fn$>", fn->inputs[0]->number);
}

const CudaDeviceFunctionClass cuda_round_class = {.emit = emit_round};

static void emit_pixel(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionPixelNode *pixel = &fn->node->pixel;
  const int offset = fusion_launch_add(launch, &pixel->params, sizeof pixel->params);
  fusion_text_add(&launch->glue, "Mapped<$, Fn$, $>", offset, fn->inputs[0]->number,
                  (int)pixel->function);
}

const CudaDeviceFunctionClass cuda_pixel_class = {.emit = emit_pixel};

static void emit_demosaic(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  const FusionNode *node = fn->node;
  const DemosaicParams params = {node->width, node->height, (float)node->high[0]};
  const int offset = fusion_launch_add(launch, &params, sizeof params);
  fusion_text_add(&launch->glue, "Demosaic<$, Fn$, $, $, $>", offset, fn->inputs[0]->number,
                  node->demosaic.is_malvar, node->demosaic.red_x, node->demosaic.red_y);
}

const CudaDeviceFunctionClass cuda_demosaic_class = {.emit = emit_demosaic};

static void emit_fixed_point(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  fusion_text_add(&launch->glue, "FixedPoint<Fn$, $, $>", fn->inputs[0]->number, fn->fraction,
                  fn->class == &cuda_narrowed_class);
}

const CudaDeviceFunctionClass cuda_narrowed_class = {.emit = emit_fixed_point};
const CudaDeviceFunctionClass cuda_widened_class = {.emit = emit_fixed_point};

static void emit_called(FusionLaunch *launch, const CudaDeviceFunction *fn) {
  fusion_text_add(&launch->glue, "Called<Fn$>", fn->inputs[0]->number);
}

const CudaDeviceFunctionClass cuda_called_class = {.emit = emit_called};
