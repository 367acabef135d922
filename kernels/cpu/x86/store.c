/* Floats to bytes and halves with AVX2 and F16C. */
#include "kernels/cpu/x86/store.h"

#include "kernels/cpu/samples.h"
#include "kernels/cpu/x86/bytes.h"

/* NaN converts to the least integer, and so packs to 0. */
CPU_INLINE __m256i codes_at(const float *values, ptrdiff_t i) {
  return values ? _mm256_cvtps_epi32(vec_min(vec_all(255), vec_load(values + i)))
                : _mm256_set1_epi32(255);
}

/* Each half of the result has four bytes of a, then of b, c and d. */
CPU_INLINE __m256i pack(__m256i a, __m256i b, __m256i c, __m256i d) {
  return _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
}

CPU_INLINE __m256i one_channel(const float *values, ptrdiff_t i) {
  __m256i bytes = pack(codes_at(values, i), codes_at(values, i + 8), codes_at(values, i + 16),
                       codes_at(values, i + 24));
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

CPU_INLINE __m256i two_channels(const float *const *in, ptrdiff_t i) {
  __m256i bytes =
      pack(codes_at(in[0], i), codes_at(in[1], i), codes_at(in[0], i + 8), codes_at(in[1], i + 8));
  bytes =
      _mm256_shuffle_epi8(bytes, BOTH_HALVES(0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15));
  return _mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0));
}

CPU_INLINE __m256i four_channels(const float *const *in, ptrdiff_t i) {
  __m256i bytes =
      pack(codes_at(in[0], i), codes_at(in[1], i), codes_at(in[2], i), codes_at(in[3], i));
  return _mm256_shuffle_epi8(bytes,
                             BOTH_HALVES(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

/* With fewer channels than the pixel stride, it merges with the other channels' bytes, and so stops
 * before the last pixel, whose other bytes may not be this caller's. Returns how many pixels it
 * stored. */
CPU_INLINE int store_pixels(uint8_t *out, const float *const *in, int channels, int n, bool merges,
                            int pixel_stride) {
  const float *channel[4] = {NULL};
  for (int c = 0; c < pixel_stride; c++)
    channel[c] = c < channels ? in[c] : NULL;
  uint32_t own = merges ? (1U << 8 * channels) - 1 : 0;
  __m256i kept = ~(pixel_stride == 2 ? _mm256_set1_epi16((short)own) : _mm256_set1_epi32((int)own));
  int pixels = pixel_stride == 3 ? 8 : 32 / pixel_stride;
  ptrdiff_t i = 0;
  for (; i + pixels + merges <= n; i += pixels) {
    uint8_t *to = out + i * pixel_stride;
    __builtin_prefetch(to + AHEAD);
    __m256i bytes = pixel_stride == 1   ? one_channel(channel[0], i)
                    : pixel_stride == 2 ? two_channels(channel, i)
                                        : four_channels(channel, i);
    if (pixel_stride == 3)
      store_triples(to, bytes);
    else
      store_32(to, merges ? _mm256_blendv_epi8(bytes, load_32(to), kept) : bytes);
  }
  return (int)i;
}

void cpu_store_u8_avx2(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,
                       int n) {
  int done = 0;
  if (channels == layout->pixel_stride)
    done = CPU_SPECIALISE(channels, store_pixels, out, in, channels, n, false);
  else if (layout->pixel_stride == 2)
    done = store_pixels(out, in, channels, n, true, 2);
  else if (layout->pixel_stride == 4)
    done = store_pixels(out, in, channels, n, true, 4);
  if (done < n)
    put_pixels(out, in, channels, CPU_U8, *layout, done, n);
}

CPU_INLINE int store_halves(uint16_t *out, const float *const *in, int n, int pixel_stride) {
  const float *channel[4];
  for (int c = 0; c < pixel_stride; c++)
    channel[c] = in[c];
  ptrdiff_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    __builtin_prefetch((uint8_t *)(out + i * pixel_stride) + AHEAD);
    for (int c = 0; c < pixel_stride; c++) {
      uint16_t halves[LANES];
      store_16(pixel_stride == 1 ? out + i : halves,
               _mm256_cvtps_ph(vec_load(channel[c] + i), _MM_FROUND_TO_NEAREST_INT));
      for (int j = 0; pixel_stride > 1 && j < LANES; j++)
        out[(i + j) * pixel_stride + c] = halves[j];
    }
  }
  return (int)i;
}

static void store_f16(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,
                      int n) {
  int done = channels < layout->pixel_stride
                 ? 0
                 : CPU_SPECIALISE(channels, store_halves, (uint16_t *)out, in, n);
  put_pixels(out, in, channels, CPU_F16, *layout, done, n);
}

CPU_INLINE void stream_one(float *out, float value) {
  _mm_stream_si32((int *)out, (int)(FloatBits){value}.bits);
}

static void stream(float *out, const float *in, int n) {
  ptrdiff_t i = 0;
  for (; i < n && (uintptr_t)(out + i) % sizeof(Quad); i++)
    stream_one(out + i, in[i]);
#pragma GCC unroll 4
  for (; i + 4 <= n; i += 4)
    _mm_stream_ps(out + i, _mm_loadu_ps(in + i));
  for (; i < n; i++)
    stream_one(out + i, in[i]);
}

static void drain(void) {
  _mm_sfence();
}

CPU_INIT(store) {
  kernels->stream = stream;
  kernels->drain = drain;
  kernels->store[CPU_U8] = cpu_store_u8_avx2;
  kernels->store[CPU_F16] = store_f16;
}
