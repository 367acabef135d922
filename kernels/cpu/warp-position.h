/* A warp's positions as the row functions keep them. */
#pragma once

#include "kernels/common/warp.h"

/* Adding 1.5 * 2^20 leaves the whole part in a double's high word. Infinities and NaN end up
 * outside, like all that is far away. */
INLINE WarpPosition warp_split(double position, int is_in_front, int size) {
  const int zero = 0x41380000;
  const double shifted = position + 0x1.8p20;
  unsigned long long bits;
  memcpy(&bits, &shifted, sizeof bits);
  const int high = clamp((int)(bits >> 32), zero - WARP_OUTSIDE, zero + size - 1 + WARP_OUTSIDE);
  const unsigned from_one = (unsigned)bits >> 9 | 0x3f800000;
  WarpPosition split = {is_in_front ? high - zero : -WARP_OUTSIDE, 0};
  memcpy(&split.fraction, &from_one, sizeof from_one);
  split.fraction -= 1;
  return split;
}

/* Among samples that lie 2^shift pixels apart, the first at `site`. */
INLINE WarpPosition warp_on_grid(WarpPosition at, int shift, float site) {
  const float within =
      ((float)(at.whole & ((1 << shift) - 1)) + at.fraction - site) * (1.0F / (float)(1 << shift));
  const WarpPosition moved = {(at.whole >> shift) - (within < 0), within < 0 ? within + 1 : within};
  return moved;
}
