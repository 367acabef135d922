#include "fusion/color.h"

#include <math.h>

enum { ALPHA = 3 };

typedef struct {
  double red, blue;
} LumaWeights;

static const LumaWeights luma_weights[] = {
    [FUSION_BT601] = {0.299, 0.114},     [FUSION_BT709] = {0.2126, 0.0722},
    [FUSION_BT2020] = {0.2627, 0.0593},  [FUSION_FCC] = {0.30, 0.11},
    [FUSION_SMPTE240M] = {0.212, 0.087},
};

double fusion_color_full_scale(const FusionFormat *format) {
  return format->bits ? (1 << format->bits) - 1 : 1;
}

FusionAffineNode fusion_affine_identity(void) {
  return (FusionAffineNode){{{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}}};
}

/* Factors of exactly 0 and 1 shape the code, and a round trip must find them again. */
static double snapped(double value) {
  double whole = rint(value);
  return fabs(value - whole) < 1e-12 * MAX(1, fabs(whole)) ? whole + 0.0 : value;
}

FusionAffineNode fusion_affine_compose(const FusionAffineNode *outer,
                                       const FusionAffineNode *inner) {
  FusionAffineNode result = {.limit = outer->limit};
  for (int o = 0; o < FUSION_MAX_CHANNELS; o++) {
    double bias = outer->bias[o];
    for (int i = 0; i < FUSION_MAX_CHANNELS; i++) {
      double factor = 0;
      for (int k = 0; k < FUSION_MAX_CHANNELS; k++)
        factor += outer->matrix[o][k] * inner->matrix[k][i];
      result.matrix[o][i] = snapped(factor);
      bias += outer->matrix[o][i] * inner->bias[i];
    }
    result.bias[o] = snapped(bias);
  }
  return result;
}

void fusion_affine_apply(const FusionAffineNode *map, const double *in, double *out) {
  for (int o = 0; o < FUSION_MAX_CHANNELS; o++) {
    out[o] = map->bias[o];
    for (int i = 0; i < FUSION_MAX_CHANNELS; i++)
      out[o] += map->matrix[o][i] * in[i];
    if (map->limit)
      out[o] = CLAMP(out[o], 0, map->limit);
  }
}

/* code = zero + span * value */
static void code_range(const FusionPicture *picture, int channel, double *zero, double *span) {
  const FusionFormat *format = picture->format;
  gboolean chroma = format->family == FUSION_YUV && channel > 0 && channel != ALPHA;
  double unit = format->bits ? 1 << (format->bits - 8) : 0;
  gboolean limited = !picture->full_range && format->layout == FUSION_VIDEO && channel != ALPHA;
  *zero = unit * (chroma ? 128 : limited ? 16 : 0);
  *span = limited ? unit * (chroma ? 224 : 219) : fusion_color_full_scale(format);
}

static FusionAffineNode from_codes(const FusionPicture *picture) {
  FusionAffineNode map = {.bias[ALPHA] = 1};
  for (int c = 0; c < picture->format->channels; c++) {
    double zero, span;
    code_range(picture, c, &zero, &span);
    map.matrix[c][c] = 1 / span;
    map.bias[c] = -zero / span;
  }
  return map;
}

static FusionAffineNode to_codes(const FusionPicture *picture) {
  FusionAffineNode map = {.limit = fusion_color_full_scale(picture->format)};
  for (int c = 0; c < picture->format->channels; c++)
    code_range(picture, c, &map.bias[c], &map.matrix[c][c]);
  return map;
}

static FusionAffineNode to_rgb(const FusionPicture *picture) {
  if (picture->format->family == FUSION_RGB)
    return fusion_affine_identity();
  FusionAffineNode map = {{{1}, {1}, {1}, {0, 0, 0, 1}}};
  if (picture->format->family == FUSION_YUV) {
    LumaWeights k = luma_weights[picture->matrix];
    double green = 1 - k.red - k.blue;
    map.matrix[0][2] = 2 * (1 - k.red);
    map.matrix[2][1] = 2 * (1 - k.blue);
    map.matrix[1][1] = -map.matrix[2][1] * k.blue / green;
    map.matrix[1][2] = -map.matrix[0][2] * k.red / green;
  }
  return map;
}

static FusionAffineNode from_rgb(const FusionPicture *picture, LumaWeights k) {
  FusionAffineNode map = fusion_affine_identity();
  const double luma[] = {k.red, 1 - k.red - k.blue, k.blue};
  for (int c = 0; c < 3 && picture->format->family != FUSION_RGB; c++) {
    map.matrix[0][c] = luma[c];
    map.matrix[1][c] = ((c == 2) - luma[c]) / (2 * (1 - k.blue));
    map.matrix[2][c] = ((c == 0) - luma[c]) / (2 * (1 - k.red));
  }
  return map;
}

/* Grey from YUV is Y itself, so it takes the weights of the input's matrix. */
static FusionMatrix output_matrix(const FusionPicture *from, const FusionPicture *to) {
  if (to->format->family == FUSION_YUV)
    return to->matrix;
  return from->format->family == FUSION_YUV ? from->matrix : FUSION_BT601;
}

FusionAffineNode fusion_color_map(const FusionPicture *from, const FusionPicture *to) {
  FusionAffineNode decode = from_codes(from), encode = to_codes(to);
  FusionAffineNode unmix = to_rgb(from), mix = from_rgb(to, luma_weights[output_matrix(from, to)]);
  FusionAffineNode map = fusion_affine_compose(&mix, &unmix);
  map = fusion_affine_compose(&map, &decode);
  return fusion_affine_compose(&encode, &map);
}

void fusion_color_from_argb(const FusionPicture *picture, guint32 argb, double *codes) {
  FusionPicture rgba = {fusion_format_find("RGBA"), .full_range = TRUE};
  const double color[] = {argb >> 16 & 0xff, argb >> 8 & 0xff, argb & 0xff, argb >> 24};
  FusionAffineNode map = fusion_color_map(&rgba, picture);
  fusion_affine_apply(&map, color, codes);
}

PixelParams fusion_color_alpha_params(const FusionFormat *format) {
  const float neutral = format->family == FUSION_YUV ? (float)(1 << (format->bits - 1)) : 0;
  return (PixelParams){(float)fusion_color_full_scale(format), {0, neutral, neutral}};
}
