/* Conversions that are more than an affine map: tone mapping, and laying over a background. */
#include "fusion/color.h"
#include "fusion/op-class.h"
#include "kernels/common/pixel.h"

#define WHITE_NITS 203.0

typedef struct {
  FusionOp op;
  FusionPixelNode pixel;
} PixelOp;

static FusionNode *lower_pixel(FusionPlannedOp *planned, const FusionDemand *demand) {
  const FusionPixelNode *pixel = &((const PixelOp *)planned->op)->pixel;
  FusionBuilder *builder = &planned->planner->builder;
  const gboolean needs_alpha =
      pixel->function == PIXEL_PREMULTIPLY || demand->channels & FUSION_ALPHA;
  FusionNode *node = fusion_planned_whole(planned->previous, fusion_channels_all(3 + needs_alpha));
  node = fusion_build_pixel(builder, node, pixel->function, &pixel->params);
  return fusion_demand_meet(planned, demand, fusion_build_pick(builder, node, demand->channels),
                            (FusionGrid){0});
}

static const FusionOpClass pixel_class = {.lower = lower_pixel};

static FusionOp *new_pixel(const FusionPicture *picture, FusionPixelNode pixel) {
  PixelOp *op = fusion_op_alloc(&pixel_class, sizeof *op, picture, picture);
  op->pixel = pixel;
  return &op->op;
}

static FusionOp *new_background(const FusionPicture *picture, guint32 argb) {
  FusionPixelNode pixel = {PIXEL_PREMULTIPLY, fusion_color_alpha_params(picture->format)};
  double codes[FUSION_MAX_CHANNELS];
  fusion_color_from_argb(picture, argb, codes);
  for (int c = 0; c < 3; c++)
    pixel.params.zero[c] = (float)codes[c];
  return new_pixel(picture, pixel);
}

typedef struct {
  double m[3][3];
} Matrix;

static Matrix inverse(const Matrix *a) {
  Matrix result;
  double determinant = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      result.m[j][i] = a->m[(i + 1) % 3][(j + 1) % 3] * a->m[(i + 2) % 3][(j + 2) % 3] -
                       a->m[(i + 1) % 3][(j + 2) % 3] * a->m[(i + 2) % 3][(j + 1) % 3];
  for (int j = 0; j < 3; j++)
    determinant += a->m[0][j] * result.m[j][0];
  for (int i = 0; i < 9; i++)
    result.m[i / 3][i % 3] /= determinant;
  return result;
}

/* Each primary is scaled so that the three add up to D65. */
static Matrix to_xyz(const double primaries[3][2]) {
  static const double white[] = {0.3127 / 0.3290, 1, (1 - 0.3127 - 0.3290) / 0.3290};
  Matrix result;
  for (int c = 0; c < 3; c++) {
    result.m[0][c] = primaries[c][0];
    result.m[1][c] = primaries[c][1];
    result.m[2][c] = 1 - primaries[c][0] - primaries[c][1];
  }
  const Matrix back = inverse(&result);
  for (int c = 0; c < 3; c++)
    for (int row = 0; row < 3; row++)
      result.m[row][c] *= back.m[c][0] * white[0] + back.m[c][1] + back.m[c][2] * white[2];
  return result;
}

static FusionOp *new_tone_map(const FusionPicture *picture, const FusionToneMap *map) {
  static const PixelFunction functions[][2] = {[FUSION_SDR] = {PIXEL_SDR_CLIP, PIXEL_SDR_CLIP},
                                               [FUSION_PQ] = {PIXEL_PQ_CLIP, PIXEL_PQ_BT2390},
                                               [FUSION_HLG] = {PIXEL_HLG_CLIP, PIXEL_HLG_BT2390}};
  const Matrix from = to_xyz(map->from), to = to_xyz(map->to), back = inverse(&to);
  gboolean keeps_gamut = TRUE;
  for (int c = 0; c < 3; c++)
    keeps_gamut &= map->from[c][0] == map->to[c][0] && map->from[c][1] == map->to[c][1];
  PixelParams params = {.full_scale = (float)fusion_color_full_scale(picture->format),
                        .peak = light_to_pq((float)(map->peak / WHITE_NITS))};
  params.target = light_to_pq(1) / params.peak;
  params.knee = 1.5F * params.target - 0.5F;
  for (int i = 0; i < 3; i++) {
    params.luma[i] = (float)from.m[1][i];
    for (int j = 0; j < 3; j++) {
      const double *row = back.m[i];
      const double factor = row[0] * from.m[0][j] + row[1] * from.m[1][j] + row[2] * from.m[2][j];
      params.gamut[i][j] = (float)(keeps_gamut ? i == j : factor);
    }
  }
  const gboolean compresses = map->compresses && map->peak > WHITE_NITS;
  return new_pixel(picture, (FusionPixelNode){functions[map->transfer][compresses], params});
}

/* Values are not rounded between the steps, so the working format's depth is only their scale. */
FusionOp *fusion_op_new_conversion(const FusionPicture *input, const FusionPicture *output,
                                   const FusionConversion *conversion, GError **error) {
  const FusionFormat *from = input->format, *to = output->format;
  const gboolean lays_over =
      conversion->background >> 24 == 0xff && from->channels == 4 && to->channels < 4;
  if (!conversion->tone_map && !lays_over)
    return fusion_op_new_convert(input, output, conversion->normalization, error);

  const FusionNormalization *normalization =
      !from->bits != !to->bits ? conversion->normalization : NULL;
  g_autoptr(GPtrArray) ops = g_ptr_array_new_with_free_func((GDestroyNotify)fusion_op_unref);
  FusionPicture working = *input;
  if (conversion->tone_map || !from->bits) {
    working.format = fusion_format_find(from->channels == 4 ? "RGBA" : "RGB");
    working.full_range = TRUE;
    FusionOp *first = fusion_op_new_convert(input, &working, normalization, error);
    if (!first)
      return NULL;
    g_ptr_array_add(ops, first);
  }
  if (conversion->tone_map)
    g_ptr_array_add(ops, new_tone_map(&working, conversion->tone_map));
  if (lays_over)
    g_ptr_array_add(ops, new_background(&working, conversion->background));
  FusionOp *last = fusion_op_new_convert(&working, output, normalization, error);
  if (!last)
    return NULL;
  g_ptr_array_add(ops, last);
  return fusion_fuse((FusionOp **)ops->pdata, ops->len);
}
