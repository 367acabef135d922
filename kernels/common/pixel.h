/* The functions of a pixel that are not affine: weighing by alpha, and tone mapping. */
#ifndef __cplusplus
#pragma once
#include "kernels/common/host.h"
#include "kernels/common/parameters.h"
#endif

INLINE float at_least(float value, float low) {
  return value > low ? value : low;
}

INLINE float within_unit(float value) {
  value = at_least(value, 0);
  return value < 1 ? value : 1;
}

INLINE float raised(float base, float exponent) {
  const float power = quick_exp2(exponent * quick_log2(at_least(base, 1e-30F)));
  return base > 0 ? power : 0;
}

/* Light is in units of SDR's white, 203 nit. */
#define PQ_WHITE 0.0203F

/* SMPTE ST 2084's v^(1/m2) is close to 1, so floats keep only its distance from 1. */
INLINE float pq_to_light(float signal) {
  const float t = quick_log2(at_least(signal, 1e-7F)) * (0.693147181F / 78.84375F);
  const float below =
      -t *
      (1 + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24 + t * (1.0F / 120 + t * (1.0F / 720))))));
  return raised((0.1640625F - below) / (0.1640625F + 18.6875F * below), 16384.0F / 2610) *
         (1 / PQ_WHITE);
}

INLINE float light_to_pq(float light) {
  const float p = raised(light * PQ_WHITE, 2610.0F / 16384);
  return raised((0.8359375F + 18.8515625F * p) / (1 + 18.6875F * p), 78.84375F);
}

INLINE float hlg_to_scene(float signal) {
  const float upper = quick_exp2((signal - 0.55991073F) * (1.44269504F / 0.17883277F));
  return signal <= 0.5F ? signal * signal * (1.0F / 3) : (upper + 0.28466892F) * (1.0F / 12);
}

/* What BT.2390's EETF multiplies `light` by. Above the source's peak it gives the target's. */
INLINE float compression(const PixelParams *p, float light) {
  const float span = 1 - p->knee, t = within_unit((light_to_pq(light) / p->peak - p->knee) / span);
  const float level =
      p->knee + t * ((1 - t) * (1 - t) * span + t * (3 - 2 * t) * (p->target - p->knee));
  const float factor = pq_to_light(level * p->peak) / at_least(light, 1e-30F);
  return t > 0 ? factor : 1;
}

INLINE float to_light(int function, float signal) {
  if (function == PIXEL_SDR_CLIP)
    return raised(signal, 2.4F);
  return function == PIXEL_PQ_CLIP || function == PIXEL_PQ_BT2390 ? pq_to_light(signal)
                                                                  : hlg_to_scene(signal);
}

INLINE float dot(const float *weights, float red, float green, float blue) {
  return weights[0] * red + weights[1] * green + weights[2] * blue;
}

INLINE void map_tones(int function, const PixelParams *p, float *pixel) {
  const float unit = 1 / p->full_scale;
  const float r = to_light(function, within_unit(pixel[0] * unit));
  const float g = to_light(function, within_unit(pixel[1] * unit));
  const float b = to_light(function, within_unit(pixel[2] * unit));
  const float red = dot(p->gamut[0], r, g, b), green = dot(p->gamut[1], r, g, b);
  const float blue = dot(p->gamut[2], r, g, b);
  float gain = 1;
  if (function == PIXEL_HLG_CLIP || function == PIXEL_HLG_BT2390)
    gain = 1000.0F / 203 * raised(dot(p->luma, r, g, b), 0.2F);
  if (function == PIXEL_PQ_BT2390 || function == PIXEL_HLG_BT2390)
    gain *= compression(p, gain * at_least(red, at_least(green, blue)));
  pixel[0] = p->full_scale * raised(within_unit(gain * red), 1 / 2.4F);
  pixel[1] = p->full_scale * raised(within_unit(gain * green), 1 / 2.4F);
  pixel[2] = p->full_scale * raised(within_unit(gain * blue), 1 / 2.4F);
}

/* Changes the first three channels. Weighing by alpha needs a fourth. */
INLINE void apply_to_pixel(int function, const PixelParams *p, float *pixel) {
  if (function > PIXEL_UNPREMULTIPLY) {
    map_tones(function, p, pixel);
    return;
  }
  const float alpha = pixel[3] * (1 / p->full_scale);
  const float factor = function == PIXEL_PREMULTIPLY ? alpha : 1 / at_least(alpha, 1.0F / 1024);
  pixel[0] = p->zero[0] + (pixel[0] - p->zero[0]) * factor;
  pixel[1] = p->zero[1] + (pixel[1] - p->zero[1]) * factor;
  pixel[2] = p->zero[2] + (pixel[2] - p->zero[2]) * factor;
}
