/* One stored sample to a float and back. */
#pragma once

#include "kernels/cpu/vector.h"

typedef union {
  float value;
  uint32_t bits;
} FloatBits;

CPU_INLINE int sample_size(CpuSample sample) {
  return sample == CPU_U8 || sample == CPU_S8 ? 1 : sample == CPU_F32 ? 4 : 2;
}

CPU_INLINE float half_to_float(uint16_t half) {
  uint32_t magnitude = half & 0x7fffU;
  FloatBits result = {.bits = (magnitude << 13) + ((127 - 15) << 23)};
  if (magnitude < 0x400)
    result.value = (float)(int)magnitude * 0x1p-24F;
  if (magnitude >= 0x7c00)
    result.bits |= 0x7f800000;
  result.bits |= (half & 0x8000U) << 16;
  return result.value;
}

CPU_INLINE uint16_t float_to_half(float value) {
  uint32_t bits = (FloatBits){value}.bits;
  uint32_t magnitude = bits & 0x7fffffff;
  uint32_t half = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  /* Next to 0.5, a float's last place is that of the smallest halves. */
  if (fabsf(value) < 0x1p-14F)
    half = (FloatBits){fabsf(value) + 0.5F}.bits & 0x7ff;
  if (fabsf(value) >= 65520)
    half = 0x7c00;
  if (isnan(value))
    half = 0x7e00 | (magnitude >> 13 & 0x3ff);
  return (uint16_t)(half | (bits >> 16 & 0x8000));
}

CPU_INLINE uint32_t float_to_code(float value, float limit) {
  value = value > 0 ? value : 0;
  value = value < limit ? value : limit;
  return (FloatBits){value + ROUNDER}.bits & 0xffff;
}

CPU_INLINE float get_sample(const uint8_t *row, ptrdiff_t element, CpuSample sample,
                            CpuLayout layout) {
  switch (sample) {
  case CPU_U8:
    return row[element];
  case CPU_U16:
    return (float)(int)(((const uint16_t *)row)[element] >> layout.shift & layout.mask);
  case CPU_F16:
    return half_to_float(((const uint16_t *)row)[element]);
  case CPU_S8:
    return (int8_t)row[element];
  case CPU_U16_BE: {
    const unsigned word = ((const uint16_t *)row)[element];
    return (float)(int)((uint16_t)(word >> 8 | word << 8) >> layout.shift & layout.mask);
  }
  default:
    return ((const float *)row)[element];
  }
}

CPU_INLINE void put_sample(uint8_t *row, ptrdiff_t element, CpuSample sample, CpuLayout layout,
                           float value) {
  switch (sample) {
  case CPU_U8:
    row[element] = (uint8_t)float_to_code(value, 255);
    break;
  case CPU_U16:
    ((uint16_t *)row)[element] =
        (uint16_t)(float_to_code(value, (float)layout.mask) << layout.shift);
    break;
  case CPU_F16:
    ((uint16_t *)row)[element] = float_to_half(value);
    break;
  case CPU_S8:
    value = value > -128 ? value : -128;
    row[element] = (uint8_t)(FloatBits){(value < 127 ? value : 127) + ROUNDER}.bits;
    break;
  default:
    ((float *)row)[element] = value;
  }
}

/* A CpuStore for pixels `from` to n - 1, one sample at a time. */
CPU_INLINE void put_pixels(uint8_t *out, const float *const *in, int channels, CpuSample sample,
                           CpuLayout layout, int from, int n) {
  for (int c = 0; c < channels; c++) {
    const float *values = in[c];
    for (ptrdiff_t i = from; i < n; i++)
      put_sample(out, i * layout.pixel_stride + c, sample, layout,
                 values ? values[i] : (float)layout.mask);
  }
}

/* A CpuLoad that goes through the rows one by one. */
CPU_INLINE void get_rows(float *restrict out, const CpuRows *rows, const float *weights, int n,
                         CpuSample sample, int pixel_stride) {
  CpuLayout layout = rows->layout;
  const uint8_t *restrict row = rows->first;
  float weight = weights[0];
  for (ptrdiff_t i = 0; i < n; i++)
    out[i] = weight * get_sample(row, i * pixel_stride, sample, layout);
  for (int k = 1; k < rows->count; k++) {
    row += rows->stride;
    weight = weights[k];
    for (ptrdiff_t i = 0; i < n; i++)
      out[i] = madd(weight, get_sample(row, i * pixel_stride, sample, layout), out[i]);
  }
}
