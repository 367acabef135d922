/* The rows that make a pixel's colours together. */
#include "kernels/common/pixel.h"
#include "kernels/common/demosaic.h"
#include "kernels/cpu/vector.h"

enum { PIECE = 256 };

CPU_INLINE int in_lanes(int n) {
  return (n + LANES - 1) / LANES * LANES;
}

CPU_INLINE void weigh_as(float *restrict red, float *restrict green, float *restrict blue,
                         const float *const *in, PixelParams params, int n,
                         PixelFunction function) {
  const float *first = in[0], *second = in[1], *third = in[2], *alpha = in[3];
  for (int i = 0; i < in_lanes(n); i++) {
    float pixel[] = {first[i], second[i], third[i], alpha[i]};
    apply_to_pixel(function, &params, pixel);
    red[i] = pixel[0];
    green[i] = pixel[1];
    blue[i] = pixel[2];
  }
}

/* map_tones() in short loops, whose iterations a processor can overlap. */
CPU_INLINE void map_tones_as(float *const *out, const float *const *in, PixelParams params, int x,
                             int n, PixelFunction function) {
  float light[3][PIECE], gains[PIECE];
  for (int c = 0; c < 3; c++)
    for (int i = 0; i < in_lanes(n); i++)
      light[c][i] = to_light(function, &params, in[c][x + i]);
  for (int i = 0; i < in_lanes(n); i++) {
    float pixel[] = {light[0][i], light[1][i], light[2][i]};
    to_gamut(function, &params, pixel);
    for (int c = 0; c < 3; c++)
      light[c][i] = pixel[c];
    gains[i] = function >= PIXEL_PQ_BT2390
                   ? past_knee(&params, brightest(pixel[0], pixel[1], pixel[2]))
                   : 1;
  }
  for (int i = 0; i < (function >= PIXEL_PQ_BT2390 ? in_lanes(n) : 0); i++)
    gains[i] = compression(&params, brightest(light[0][i], light[1][i], light[2][i]), gains[i]);
  for (int c = 0; c < 3; c++) {
    float *restrict codes = out[c] + x;
    for (int i = 0; i < in_lanes(n); i++)
      codes[i] = from_light(&params, gains[i] * light[c][i]);
  }
}

CPU_INLINE void map_as(float *const *out, const float *const *in, PixelParams params, int n,
                       PixelFunction function) {
  if (function <= PIXEL_UNPREMULTIPLY)
    weigh_as(out[0], out[1], out[2], in, params, n, function);
  for (int x = 0; function > PIXEL_UNPREMULTIPLY && x < n; x += PIECE)
    map_tones_as(out, in, params, x, n - x < PIECE ? n - x : PIECE, function);
}

static void map_pixels(float *const *out, const float *const *in, PixelFunction function,
                       const PixelParams *params, int n) {
#define CASE(name)                                                                                 \
  case name:                                                                                       \
    map_as(out, in, *params, n, name);                                                             \
    break
  switch (function) {
    CASE(PIXEL_PREMULTIPLY);
    CASE(PIXEL_UNPREMULTIPLY);
    CASE(PIXEL_SDR_CLIP);
    CASE(PIXEL_PQ_CLIP);
    CASE(PIXEL_HLG_CLIP);
    CASE(PIXEL_PQ_BT2390);
    CASE(PIXEL_HLG_BT2390);
  }
}

CPU_INLINE void demosaic_as(float *restrict red, float *restrict green, float *restrict blue,
                            CpuMosaic m, int n, bool is_malvar) {
  const float *above = m.rows[1] + 2, *own = m.rows[2] + 2, *below = m.rows[3] + 2;
  for (int i = 0; i < in_lanes(n); i++) {
    const Mosaic sums = {own[i],
                         own[i - 1] + own[i + 1],
                         above[i] + below[i],
                         (above[i - 1] + below[i - 1]) + (above[i + 1] + below[i + 1]),
                         own[i - 2] + own[i + 2],
                         m.rows[0][i + 2] + m.rows[4][i + 2]};
    float rgb[3];
    demosaic_pixel(sums, is_malvar, (i + m.odd_x) & 1, 0, m.limit, rgb);
    red[i] = rgb[0];
    green[i] = rgb[1];
    blue[i] = rgb[2];
  }
}

/* A row without red is one with red, shifted by a pixel and with blue in its place. */
static void demosaic(float *const *out, const CpuMosaic *mosaic, int n) {
  CpuMosaic even = *mosaic;
  even.odd_x ^= mosaic->odd_y;
  float *own = out[mosaic->odd_y ? 2 : 0], *other = out[mosaic->odd_y ? 0 : 2];
  if (mosaic->is_malvar)
    demosaic_as(own, out[1], other, even, n, true);
  else
    demosaic_as(own, out[1], other, even, n, false);
}

CPU_INIT(pixel) {
  kernels->map_pixels = map_pixels;
  kernels->demosaic = demosaic;
}
