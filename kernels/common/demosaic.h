/* One pixel of a Bayer mosaic to R, G and B. */
#ifndef __cplusplus
#pragma once
#include "kernels/common/host.h"
#endif

/* A sample, and the sums of its neighbours at distances 1 and 2. */
typedef struct {
  float centre, across, down, diagonal, far_across, far_down;
} Mosaic;

INLINE float within_codes(float value, float limit) {
  return at_most(at_least(value, 0), limit);
}

/* Malvar, He and Cutler correct each bilinear estimate by the curvature of the pixel's own colour.
 * `odd_x` and `odd_y` say whether its column and row are those without red. */
INLINE void demosaic_pixel(Mosaic m, int is_malvar, int odd_x, int odd_y, float limit, float *rgb) {
  float cross = 0.25F * (m.across + m.down), corners = 0.25F * m.diagonal;
  float beside = 0.5F * m.across, above = 0.5F * m.down;
  if (is_malvar) {
    const float curvature = 4 * m.centre - m.far_across - m.far_down;
    const float of_green = 0.625F * m.centre - 0.125F * m.diagonal;
    cross = within_codes(cross + 0.125F * curvature, limit);
    corners = within_codes(corners + 0.1875F * curvature, limit);
    beside = within_codes(beside + of_green - 0.125F * m.far_across + 0.0625F * m.far_down, limit);
    above = within_codes(above + of_green - 0.125F * m.far_down + 0.0625F * m.far_across, limit);
  }
  const int is_green = odd_x != odd_y;
  const float of_row = is_green ? beside : m.centre, other = is_green ? above : corners;
  rgb[0] = odd_y ? other : of_row;
  rgb[1] = is_green ? m.centre : cross;
  rgb[2] = odd_y ? of_row : other;
}
