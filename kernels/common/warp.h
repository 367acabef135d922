/* Where a warp takes a sample from. Positions are doubles, since a float would be off by a quarter
 * of a code at the far edge of a large picture. */
#ifndef __cplusplus
#pragma once
#include "kernels/common/host.h"
#include "kernels/common/parameters.h"
#endif

/* atan(r) / r, given r * r. Halving the angle twice leaves a tangent under 0.42. */
INLINE double angle_over_radius(double squared) {
  const double first = 1 + sqrt(1 + squared);
  const double shrink = quick_inverse(first + sqrt(first * first + squared)),
               q = squared * shrink * shrink;
  const double tail =
      1.0 / 13 - q * (1.0 / 15 - q * (1.0 / 17 - q * (1.0 / 19 - q * (1.0 / 24.4))));
  return 4 * shrink *
         (1 -
          q * (1.0 / 3 - q * (0.2 - q * (1.0 / 7 - q * (1.0 / 9 - q * (1.0 / 11 - q * tail))))));
}

typedef struct {
  double x, y;
  int is_in_front; /* of the horizon; otherwise x and y mean nothing */
} WarpPoint;

/* `divides` may be a constant 0 where the map's is. */
INLINE WarpPoint warp_locate_as(const WarpMapParams *map, int model, const LensParams *lens,
                                int divides, double x, double y) {
  const double(*m)[3] = map->matrix, *k = lens->k;
  const double w = divides ? m[2][0] * x + (m[2][1] * y + m[2][2]) : 1;
  const double inverse = divides ? quick_inverse(w) : 1;
  const double u = (m[0][0] * x + (m[0][1] * y + m[0][2])) * inverse;
  const double v = (m[1][0] * x + (m[1][1] * y + m[1][2])) * inverse;
  const double r2 = u * u + v * v;
  WarpPoint point = {u, v, w > 0};
  if (model == WARP_PINHOLE) {
    const double radial = (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) *
                          (divides ? quick_inverse(1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))) : 1);
    const double common = radial + 2 * (k[2] * v + k[3] * u);
    point.x = lens->cx + lens->fx * (u * common + k[3] * r2);
    point.y = lens->cy + lens->fy * (v * common + k[2] * r2);
  } else if (model == WARP_FISHEYE) {
    const double ratio = angle_over_radius(r2), t2 = r2 * ratio * ratio;
    const double radial = ratio * (1 + t2 * (k[0] + t2 * (k[1] + t2 * (k[2] + t2 * k[3]))));
    point.x = lens->cx + lens->fx * u * radial;
    point.y = lens->cy + lens->fy * v * radial;
  }
  return point;
}

INLINE WarpPoint warp_locate(const WarpMapParams *map, int model, const LensParams *lens, double x,
                             double y) {
  return warp_locate_as(map, model, lens, 1, x, y);
}

/* At this distance before the first pixel, or after the last, no filter reaches the picture. */
enum { WARP_OUTSIDE = 3 };

typedef struct {
  int whole;
  float fraction;
} WarpPosition;

/* Gives the weights of 1, 2 or 4 taps, and returns the first one's index. */
INLINE int warp_taps(WarpPosition at, int taps, float *weights) {
  const float f = at.fraction, g = 1 - f;
  if (taps == 1) {
    weights[0] = 1;
    return at.whole + (f >= 0.5F - 0x1p-18F); /* a tie goes up, whatever rounding did to it */
  }
  if (taps == 2) {
    weights[0] = g;
    weights[1] = f;
    return at.whole;
  }
  weights[0] = -0.75F * f * g * g;
  weights[1] = (1.25F * f - 2.25F) * f * f + 1;
  weights[2] = (1.25F * g - 2.25F) * g * g + 1;
  weights[3] = -0.75F * g * f * f;
  return at.whole - 1;
}
