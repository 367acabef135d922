/* The files beside this one are compiled both as C and, by NVRTC, as device code. This is what they
 * need in C; kernels/cuda/core.cuh has the same for the device. All is free of branches and of
 * library calls, so that loops around it vectorise. */
#pragma once

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

INLINE int clamp(int value, int low, int high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

/* For NaN, both give the bound. */
INLINE float at_least(float value, float low) {
  return value > low ? value : low;
}

INLINE float at_most(float value, float high) {
  return value < high ? value : high;
}

INLINE float madd(float a, float b, float c) {
#if defined(__FMA__) || defined(__aarch64__)
  return fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

/* Of a positive, normal float, to about two units in the last place. This series and the next are
 * summed in pairs, since their callers wait for each result. */
INLINE float quick_log2(float value) {
  int bits;
  memcpy(&bits, &value, sizeof bits);
  const int exponent = (bits - 0x3f3504f3) >> 23; /* leaves a mantissa within root 2 of 1 */
  bits -= exponent * (1 << 23);
  memcpy(&value, &bits, sizeof bits);
  const float s = (value - 1) / (value + 1), q = s * s;
  const float tail = madd(q * q, madd(q, 2.88539008F / 9, 2.88539008F / 7),
                          madd(q, 2.88539008F / 5, 2.88539008F / 3));
  return madd(s, madd(q, tail, 2.88539008F), (float)exponent);
}

INLINE double quick_inverse(double value) {
  return 1 / value;
}

/* Of a value under 128. */
INLINE float quick_exp2(float value) {
  value = value > -126 ? value : -126;
  const float whole = (value + 0x1.8p23F) - 0x1.8p23F, t = (value - whole) * 0.693147181F;
  const float q = t * t;
  const float tail = madd(q, madd(t, 1.0F / 5040, 1.0F / 720), madd(t, 1.0F / 120, 1.0F / 24));
  const float series = madd(q, madd(q, tail, madd(t, 1.0F / 6, 0.5F)), t);
  const int bits = ((int)whole + 127) << 23;
  float scale;
  memcpy(&scale, &bits, sizeof bits);
  return madd(scale, series, scale);
}

INLINE float quick_quotient(float dividend, float divisor) {
  return dividend / divisor;
}

/* 0 unless the base is above 0, which the exponent must be. */
INLINE float raised(float base, float exponent) {
  const float power = quick_exp2(exponent * quick_log2(at_least(base, 1e-30F)));
  return base > 0 ? power : 0;
}
