/* The rows that make a pixel's colours together. */
#include "kernels/common/pixel.h"
#include "kernels/common/demosaic.h"
#include "kernels/cpu/vector.h"

CPU_INLINE void map_as(float *restrict red, float *restrict green, float *restrict blue,
                       const float *const *in, PixelParams params, int n, PixelFunction function) {
  const float *first = in[0], *second = in[1], *third = in[2];
  const float *alpha = function > PIXEL_UNPREMULTIPLY ? first : in[3];
  for (int i = 0; i < (n + LANES - 1) / LANES * LANES; i++) {
    float pixel[] = {first[i], second[i], third[i], alpha[i]};
    apply_to_pixel(function, &params, pixel);
    red[i] = pixel[0];
    green[i] = pixel[1];
    blue[i] = pixel[2];
  }
}

static void map_pixels(float *const *out, const float *const *in, PixelFunction function,
                       const PixelParams *params, int n) {
#define CASE(name)                                                                                 \
  case name:                                                                                       \
    map_as(out[0], out[1], out[2], in, *params, n, name);                                          \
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
  for (int i = 0; i < (n + LANES - 1) / LANES * LANES; i++) {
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
