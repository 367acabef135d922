/* Stored samples to floats with AVX-512, whose masks serve the end of a row. */
#include "kernels/cpu/samples.h"
#include "kernels/cpu/x86/bytes.h"

enum { MOST_VECTORS = 4 };

/* Bytes that are `pitch` apart, each at the bottom of a lane. `wanted` has a bit for each byte that
 * may be touched. */
CPU_INLINE __m512i spread(const uint8_t *from, int pitch, bool is_whole, __mmask64 wanted) {
  if (pitch == 1)
    return _mm512_cvtepu8_epi32(is_whole ? load_16(from)
                                         : _mm_maskz_loadu_epi8((__mmask16)wanted, from));
  if (pitch == 2)
    return _mm512_cvtepu16_epi32(is_whole ? load_32(from)
                                          : _mm256_maskz_loadu_epi8((__mmask32)wanted, from));
  if (pitch == 4)
    return is_whole ? _mm512_loadu_si512(from) : _mm512_maskz_loadu_epi8(wanted, from);
  __m512i bytes = _mm512_maskz_loadu_epi8(is_whole ? (1ULL << 3 * LANES) - 1 : wanted, from);
  bytes = _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11), bytes);
  return _mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(_mm_setr_epi32(0, 3, 6, 9)));
}

CPU_INLINE Vec to_floats(__m512i lanes, CpuLayout layout, CpuSample sample, int pitch) {
  if (sample == CPU_F32)
    return _mm512_castsi512_ps(lanes);
  if (sample == CPU_U16)
    lanes = _mm512_srlv_epi32(lanes, _mm512_set1_epi32(layout.shift));
  if (pitch > 1)
    lanes &= _mm512_set1_epi32((int)layout.mask);
  return _mm512_cvtepi32_ps(lanes);
}

/* With `ends`, the last vector has only the bytes that are `wanted`. */
CPU_INLINE void load_vectors(float *out, const uint8_t *from, const CpuRows *rows,
                             const float *weights, CpuSample sample, int pitch, bool ends,
                             __mmask64 wanted, int vectors) {
  Vec sums[MOST_VECTORS];
  for (int v = 0; v < vectors; v++)
    sums[v] = vec_all(-0.0F);
  for (int k = 0; k < rows->count; k++, from += rows->stride) {
    for (int i = 0; i < vectors * LANES * pitch; i += CPU_CACHE_LINE)
      __builtin_prefetch(from + rows->ahead + i);
    if (ends)
      __builtin_prefetch(from + rows->ahead + vectors * LANES * pitch - 1);
    for (ptrdiff_t v = 0; v < vectors; v++) {
      __m512i lanes = spread(from + v * LANES * pitch, pitch, !ends || v + 1 < vectors, wanted);
      sums[v] =
          vec_madd(vec_all(weights[k]), to_floats(lanes, rows->layout, sample, pitch), sums[v]);
    }
  }
  for (ptrdiff_t v = 0; v < vectors; v++)
    vec_store(out + v * LANES, sums[v]);
}

CPU_INLINE void load(float *out, CpuRows rows, const float *weights, int n, CpuSample sample,
                     int pitch) {
  ptrdiff_t i = 0;
  for (; i + (ptrdiff_t)MOST_VECTORS * LANES < n; i += (ptrdiff_t)MOST_VECTORS * LANES)
    load_vectors(out + i, rows.first + i * pitch, &rows, weights, sample, pitch, false, 0,
                 MOST_VECTORS);
  if (i >= n)
    return;
  const int bytes = (n - 1) % LANES * pitch + sample_size(sample);
  CPU_SPECIALISE((n - i + LANES - 1) / LANES, load_vectors, out + i, rows.first + i * pitch, &rows,
                 weights, sample, pitch, true, ~0ULL >> (64 - bytes));
}

static void load_u8(float *out, const CpuRows *rows, const float *weights, int n) {
  CpuRows bytes = *rows;
  bytes.layout.mask = 255;
  CPU_SPECIALISE(rows->layout.pixel_stride, load, out, bytes, weights, n, CPU_U8);
}

static void load_u16(float *out, const CpuRows *rows, const float *weights, int n) {
  if (rows->layout.pixel_stride == 1)
    load(out, *rows, weights, n, CPU_U16, 2);
  else if (rows->layout.pixel_stride == 2)
    load(out, *rows, weights, n, CPU_U16, 4);
  else
    CPU_SPECIALISE(rows->layout.pixel_stride, get_rows, out, rows, weights, n, CPU_U16);
}

static void load_f32(float *out, const CpuRows *rows, const float *weights, int n) {
  if (rows->layout.pixel_stride == 1)
    load(out, *rows, weights, n, CPU_F32, 4);
  else
    CPU_SPECIALISE(rows->layout.pixel_stride, get_rows, out, rows, weights, n, CPU_F32);
}

CPU_INIT(load) {
  kernels->load[CPU_U8] = load_u8;
  kernels->load[CPU_U16] = load_u16;
  kernels->load[CPU_F32] = load_f32;
}
