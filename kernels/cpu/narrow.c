/* Floats to 16-bit fixed point and back, for pictures that are kept between passes. */
#include "kernels/cpu/samples.h"

enum { MOST_VECTORS = 4, AHEAD = 1024 };

typedef int16_t Words __attribute__((vector_size(LANES * 2), aligned(2)));

CPU_INLINE Vec widen(const uint8_t *from) {
#if LANES == 16
  return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i_u *)from)));
#elif LANES == 8
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i_u *)from)));
#else
  return __builtin_convertvector(__builtin_convertvector(*(const Words *)from, VecMask), Vec);
#endif
}

CPU_INLINE void load_vectors(float *out, const uint8_t *from, const CpuRows *rows,
                             const float *weights, float unit, float bias, bool ends, int vectors) {
  Vec sums[MOST_VECTORS] = {{0}};
  for (int k = 0; k < rows->count; k++, from += rows->stride) {
    for (int i = 0; i < vectors * LANES * 2; i += CPU_CACHE_LINE)
      __builtin_prefetch(from + rows->ahead + i);
    if (ends)
      __builtin_prefetch(from + rows->ahead + vectors * LANES * 2 - 1);
    for (ptrdiff_t v = 0; v < vectors; v++)
      sums[v] = vec_madd(vec_all(weights[k]), widen(from + v * LANES * 2), sums[v]);
  }
  for (ptrdiff_t v = 0; v < vectors; v++)
    vec_store(out + v * LANES, (sums[v] + bias) * unit);
}

static void load_narrow(float *out, const CpuRows *from, const float *weights, float steps, int n) {
  const CpuRows rows = *from;
  const float unit = 1 / steps;
  float bias = 0;
  for (int k = 0; k < rows.count; k++)
    bias = madd(weights[k], CPU_NARROW_MIDDLE, bias);
  const ptrdiff_t each = (ptrdiff_t)MOST_VECTORS * LANES;
  ptrdiff_t i = 0;
  for (; i + each < n; i += each)
    load_vectors(out + i, rows.first + 2 * i, &rows, weights, unit, bias, false, MOST_VECTORS);
  CPU_SPECIALISE((n - i + LANES - 1) / LANES, load_vectors, out + i, rows.first + 2 * i, &rows,
                 weights, unit, bias, true);
}

static void store_narrow(int16_t *restrict out, const float *restrict in, float steps, int n) {
  ptrdiff_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    const Vec rounded =
        vec_clamp(vec_load(in + i) * steps, vec_all(UINT16_MAX)) + (ROUNDER - CPU_NARROW_MIDDLE);
    __builtin_prefetch(out + i + AHEAD, 1);
    *(Words *)(out + i) = __builtin_convertvector((VecMask)rounded, Words);
  }
  for (; i < n; i++)
    out[i] = (int16_t)((int)float_to_code(in[i] * steps, UINT16_MAX) - CPU_NARROW_MIDDLE);
}

CPU_INIT(narrow) {
  kernels->load_narrow = load_narrow;
  kernels->store_narrow = store_narrow;
}
