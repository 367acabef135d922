/* Stored samples to floats, with the vertical filter applied on the way. */
#include "kernels/cpu/samples.h"

#define DEFINE_LOAD(name, sample)                                                                  \
  static void name(float *out, const CpuRows *rows, const float *weights, int n) {                 \
    CPU_SPECIALISE(rows->layout.pixel_stride, get_rows, out, rows, weights, n, sample);            \
  }
DEFINE_LOAD(load_u8, CPU_U8)
DEFINE_LOAD(load_u16, CPU_U16)
DEFINE_LOAD(load_f16, CPU_F16)
DEFINE_LOAD(load_f32, CPU_F32)
DEFINE_LOAD(load_s8, CPU_S8)
DEFINE_LOAD(load_u16_be, CPU_U16_BE)

/* Three samples on, the place in a word repeats. */
CPU_INLINE void add_packed(float *restrict out, const uint32_t *words, int place, float weight,
                           int n, int pixel_stride) {
  int starts[3], shifts[3];
  for (int k = 0; k < 3; k++) {
    starts[k] = (place + k * pixel_stride) / 3;
    shifts[k] = (place + k * pixel_stride) % 3 * 10;
  }
#define ADD(group, k)                                                                              \
  (out[3 * (group) + (k)] =                                                                        \
       madd(weight, (float)(int)(words[(group)*pixel_stride + starts[k]] >> shifts[k] & 1023),     \
            out[3 * (group) + (k)]))
  for (ptrdiff_t group = 0; group < n / 3; group++)
    for (int k = 0; k < 3; k++)
      ADD(group, k);
  for (int k = 0; k < n % 3; k++)
    ADD((ptrdiff_t)n / 3, k);
}

static void load_u10_packed(float *out, const CpuRows *rows, const float *weights, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 0;
  for (int k = 0; k < rows->count; k++)
    CPU_SPECIALISE(rows->layout.pixel_stride, add_packed, out,
                   (const uint32_t *)(rows->first + k * rows->stride), rows->layout.shift,
                   weights[k], n);
}

CPU_INLINE void extract_bytes(uint8_t *restrict out, const uint8_t *restrict in, int n,
                              int pixel_stride) {
  for (ptrdiff_t i = 0; i < n; i++)
    out[i] = in[i * pixel_stride];
}

static void extract_u8(void *out, const uint8_t *in, const CpuLayout *layout, int n) {
  CPU_SPECIALISE(layout->pixel_stride, extract_bytes, out, in, n);
}

CPU_INLINE void extract_words(uint16_t *restrict out, const uint16_t *restrict in, CpuLayout layout,
                              int n, int pixel_stride) {
  for (ptrdiff_t i = 0; i < n; i++)
    out[i] = (uint16_t)(in[i * pixel_stride] >> (layout.shift & 15) & layout.mask);
}

static void extract_u16(void *out, const uint8_t *in, const CpuLayout *layout, int n) {
  CPU_SPECIALISE(layout->pixel_stride, extract_words, out, (const uint16_t *)in, *layout, n);
}

CPU_INIT(load) {
  kernels->load[CPU_U8] = load_u8;
  kernels->load[CPU_U16] = load_u16;
  kernels->load[CPU_F16] = load_f16;
  kernels->load[CPU_F32] = load_f32;
  kernels->load[CPU_S8] = load_s8;
  kernels->load[CPU_U16_BE] = load_u16_be;
  kernels->load[CPU_U10_PACKED] = load_u10_packed;
  kernels->extract[CPU_U8] = extract_u8;
  kernels->extract[CPU_U16] = extract_u16;
}
