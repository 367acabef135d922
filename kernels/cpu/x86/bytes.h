/* Unaligned AVX2 loads and stores of integers. */
#pragma once

#include "kernels/cpu/families.h"

#include <immintrin.h>

/* How many bytes in advance a row is prefetched. */
enum { AHEAD = 1024 };

CPU_INLINE __m128i load_16(const void *from) {
  return _mm_loadu_si128((const __m128i_u *)from);
}

CPU_INLINE __m256i load_32(const void *from) {
  return _mm256_loadu_si256((const __m256i_u *)from);
}

CPU_INLINE __m256i broadcast_8(const void *from) {
  return _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i_u *)from));
}

CPU_INLINE __m256i load_halves(const void *low, const void *high) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_16(low)), load_16(high), 1);
}

CPU_INLINE void store_16(void *to, __m128i value) {
  _mm_storeu_si128((__m128i_u *)to, value);
}

CPU_INLINE void store_32(void *to, __m256i value) {
  _mm256_storeu_si256((__m256i_u *)to, value);
}

/* A byte shuffle that is the same in both halves. */
#define BOTH_HALVES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* Stores eight pixels of four bytes as 24 bytes, without the fourth of each. */
CPU_INLINE void store_triples(void *to, __m256i pixels) {
  pixels = _mm256_shuffle_epi8(pixels,
                               BOTH_HALVES(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
  pixels = _mm256_permutevar8x32_epi32(pixels, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
  store_16(to, _mm256_castsi256_si128(pixels));
  _mm_storel_epi64((__m128i_u *)((uint8_t *)to + 16), _mm256_extracti128_si256(pixels, 1));
}
