/* Floats to stored samples. */
#include "kernels/cpu/samples.h"

#include <string.h>

enum { PIECE = 256 };

typedef uint32_t Pixels __attribute__((vector_size(sizeof(Vec))));

/* Whole pixels, which a compiler can interleave in registers. */
CPU_INLINE void store_pixels(uint8_t *restrict out, const float *const *in, CpuLayout layout, int n,
                             CpuSample sample, int pixel_stride) {
  const float *restrict channel[4];
  for (int c = 0; c < pixel_stride; c++)
    channel[c] = in[c];
  ptrdiff_t i = 0;
  /* Four bytes make one lane, with no shuffle. */
  for (; sample == CPU_U8 && pixel_stride == 4 && i + LANES <= n; i += LANES) {
    Pixels pixels = {0};
    for (int c = 0; c < 4; c++) {
      Vec codes = vec_clamp(vec_load(channel[c] + i), vec_all(255)) + ROUNDER;
      pixels |= ((Pixels)codes & 255) << 8 * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 3 - c : c);
    }
    memcpy(out + 4 * i, &pixels, sizeof pixels);
  }
  for (; i < n; i++)
    for (int c = 0; c < pixel_stride; c++)
      put_sample(out, i * pixel_stride + c, sample, layout, channel[c][i]);
}

CPU_INLINE void copy_floats(float *out, const float *in, int n) {
  enum { LINE = CPU_CACHE_LINE / sizeof(float), AHEAD = 16 * LINE };
  ptrdiff_t i = 0;
  for (; i + LINE <= n; i += LINE) {
    __builtin_prefetch(out + i + AHEAD);
    for (int j = 0; j < LINE; j += LANES)
      vec_store(out + i + j, vec_load(in + i + j));
  }
  if (i < n)
    memcpy(out + i, in + i, (n - i) * sizeof(float));
}

CPU_INLINE void store(uint8_t *out, const float *const *in, int channels, CpuLayout layout, int n,
                      CpuSample sample) {
  if (channels < layout.pixel_stride) {
    put_pixels(out, in, channels, sample, layout, 0, n);
    return;
  }
  if (sample == CPU_F32 && channels == 1) {
    copy_floats((float *)out, in[0], n);
    return;
  }
  float ones[PIECE];
  for (int c = 0; c < channels; c++)
    for (int i = 0; !in[c] && i < PIECE; i++)
      ones[i] = (float)layout.mask;
  for (ptrdiff_t x = 0; x < n; x += PIECE) {
    const float *piece[4] = {ones, ones, ones, ones};
    for (int c = 0; c < channels; c++)
      piece[c] = in[c] ? in[c] + x : ones;
    CPU_SPECIALISE(channels, store_pixels, out + x * channels * sample_size(sample), piece, layout,
                   n - x < PIECE ? (int)(n - x) : PIECE, sample);
  }
}

#define DEFINE_STORE(name, sample)                                                                 \
  static void name(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,    \
                   int n) {                                                                        \
    store(out, in, channels, *layout, n, sample);                                                  \
  }
DEFINE_STORE(store_u8, CPU_U8)
DEFINE_STORE(store_u16, CPU_U16)
DEFINE_STORE(store_f16, CPU_F16)
DEFINE_STORE(store_f32, CPU_F32)
DEFINE_STORE(store_s8, CPU_S8)

CPU_INIT(store) {
  kernels->store[CPU_U8] = store_u8;
  kernels->store[CPU_U16] = store_u16;
  kernels->store[CPU_F16] = store_f16;
  kernels->store[CPU_F32] = store_f32;
  kernels->store[CPU_S8] = store_s8;
}
