/* The vertical filter of a narrow cut in integers, where one instruction takes two taps. */
#include "kernels/cpu/vector.h"
#include "kernels/cpu/x86/words.h"

#include <string.h>

enum { MOST_VECTORS = 4 };

/* Undoes the order that unpacking left: each part of `low` lies before that of `high`. */
CPU_INLINE void store_in_order(float *out, Vec low, Vec high) {
#if LANES == 16
  const Ints first = _mm512_setr_epi32(0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23);
  vec_store(out, _mm512_permutex2var_ps(low, first, high));
  vec_store(out + LANES, _mm512_permutex2var_ps(low, first | _mm512_set1_epi32(8), high));
#else
  vec_store(out, _mm256_permute2f128_ps(low, high, 0x20));
  vec_store(out + LANES, _mm256_permute2f128_ps(low, high, 0x31));
#endif
}

CPU_INLINE void sum_vectors(float *out, const uint8_t *upper, const CpuRows *rows,
                            const CpuWholeTaps *taps, int vectors) {
  VecMask sums[MOST_VECTORS][2] = {{{0}}};
  for (int k = 0; k < rows->count; k += 2, upper += 2 * rows->stride) {
    const uint8_t *lower = k + 1 < rows->count ? upper + rows->stride : upper;
    int32_t pair;
    memcpy(&pair, taps->weights + k, sizeof pair);
    const Ints weights = INTS(set1_epi32)(pair);
    for (size_t at = 0; k < taps->fresh && at < vectors * sizeof(Ints); at += CPU_CACHE_LINE) {
      __builtin_prefetch(upper + rows->ahead + at);
      __builtin_prefetch(lower + rows->ahead + at);
    }
    for (int v = 0; v < vectors; v++) {
      Ints a = load_ints(upper + v * sizeof(Ints)), b = load_ints(lower + v * sizeof(Ints));
      __asm__("" : "+v"(a), "+v"(b)); /* or GCC loads each of them twice */
      sums[v][0] += (VecMask)INTS(madd_epi16)(INTS(unpacklo_epi16)(a, b), weights);
      sums[v][1] += (VecMask)INTS(madd_epi16)(INTS(unpackhi_epi16)(a, b), weights);
    }
  }
  const Vec unit = vec_all(taps->unit), bias = vec_all(taps->bias);
  for (ptrdiff_t v = 0; v < vectors; v++)
    store_in_order(out + v * WORDS, vec_madd(vec_from_ints(sums[v][0]), unit, bias),
                   vec_madd(vec_from_ints(sums[v][1]), unit, bias));
}

static void sum_narrow(float *out, const CpuRows *from, const CpuWholeTaps *whole, int n) {
  const CpuRows rows = *from;
  const CpuWholeTaps taps = *whole;
  const ptrdiff_t each = (ptrdiff_t)MOST_VECTORS * WORDS;
  ptrdiff_t i = 0;
  for (; i + each < n; i += each)
    sum_vectors(out + i, rows.first + 2 * i, &rows, &taps, MOST_VECTORS);
  CPU_SPECIALISE((n - i + WORDS - 1) / WORDS, sum_vectors, out + i, rows.first + 2 * i, &rows,
                 &taps);
}

CPU_INIT(narrow) {
  kernels->sum_narrow = sum_narrow;
}
