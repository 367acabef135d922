/* The functions of a pixel that are not affine: weighing by alpha, and tone mapping. */
#ifndef __cplusplus
#pragma once
#include "kernels/common/host.h"
#include "kernels/common/parameters.h"
#endif

INLINE float within_unit(float value) {
  return at_most(at_least(value, 0), 1);
}

/* Light is in units of SDR's white, 203 nit. */
#define PQ_WHITE 0.0203F

/* SMPTE ST 2084's v^(1/m2) is close to 1, so floats keep only its distance from 1. */
INLINE float pq_to_light(float signal) {
  const float t = quick_log2(at_least(signal, 1e-7F)) * (0.693147181F / 78.84375F);
  const float below =
      -t *
      (1 + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24 + t * (1.0F / 120 + t * (1.0F / 720))))));
  return raised(quick_quotient(0.1640625F - below, 0.1640625F + 18.6875F * below),
                16384.0F / 2610) *
         (1 / PQ_WHITE);
}

INLINE float light_to_pq(float light) {
  const float p = raised(light * PQ_WHITE, 2610.0F / 16384);
  return raised(quick_quotient(0.8359375F + 18.8515625F * p, 1 + 18.6875F * p), 78.84375F);
}

INLINE float hlg_to_scene(float signal) {
  const float upper = quick_exp2((signal - 0.55991073F) * (1.44269504F / 0.17883277F));
  return signal <= 0.5F ? signal * signal * (1.0F / 3) : (upper + 0.28466892F) * (1.0F / 12);
}

/* From 0 at the knee of BT.2390's EETF to 1 at the source's peak. */
INLINE float past_knee(const PixelParams *p, float light) {
  return within_unit((light_to_pq(light) * quick_quotient(1, p->peak) - p->knee) *
                     quick_quotient(1, 1 - p->knee));
}

/* What the EETF multiplies `light` by, given its past_knee(). */
INLINE float compression(const PixelParams *p, float light, float t) {
  const float level =
      p->knee + t * ((1 - t) * (1 - t) * (1 - p->knee) + t * (3 - 2 * t) * (p->target - p->knee));
  const float factor = quick_quotient(pq_to_light(level * p->peak), at_least(light, 1e-30F));
  return t > 0 ? factor : 1;
}

INLINE float to_light(int function, const PixelParams *p, float code) {
  const float signal = within_unit(code * quick_quotient(1, p->full_scale));
  if (function == PIXEL_SDR_CLIP)
    return raised(signal, 2.4F);
  return function == PIXEL_PQ_CLIP || function == PIXEL_PQ_BT2390 ? pq_to_light(signal)
                                                                  : hlg_to_scene(signal);
}

INLINE float dot(const float *weights, float red, float green, float blue) {
  return weights[0] * red + weights[1] * green + weights[2] * blue;
}

/* HLG's scene light also becomes display light. */
INLINE void to_gamut(int function, const PixelParams *p, float *pixel) {
  const float r = pixel[0], g = pixel[1], b = pixel[2];
  float gain = 1;
  if (function == PIXEL_HLG_CLIP || function == PIXEL_HLG_BT2390)
    gain = 1000.0F / 203 * raised(dot(p->luma, r, g, b), 0.2F);
  pixel[0] = gain * dot(p->gamut[0], r, g, b);
  pixel[1] = gain * dot(p->gamut[1], r, g, b);
  pixel[2] = gain * dot(p->gamut[2], r, g, b);
}

INLINE float brightest(float red, float green, float blue) {
  return at_least(red, at_least(green, blue));
}

INLINE float from_light(const PixelParams *p, float light) {
  return p->full_scale * raised(within_unit(light), 1 / 2.4F);
}

INLINE void map_tones(int function, const PixelParams *p, float *pixel) {
  for (int c = 0; c < 3; c++)
    pixel[c] = to_light(function, p, pixel[c]);
  to_gamut(function, p, pixel);
  const float light = brightest(pixel[0], pixel[1], pixel[2]);
  const float gain = function >= PIXEL_PQ_BT2390 ? compression(p, light, past_knee(p, light)) : 1;
  for (int c = 0; c < 3; c++)
    pixel[c] = from_light(p, gain * pixel[c]);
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
