/* Vectors of integers, as wide as the level being compiled: AVX2 or AVX-512. Most instructions work
 * within parts of 16 bytes. */
#pragma once

#include "kernels/cpu/x86/bytes.h"

#ifdef __AVX512BW__

typedef __m512i Ints;
#define INTS(operation) _mm512_##operation
#define WHOLE(operation) _mm512_##operation##_si512

CPU_INLINE Ints in_all_parts(__m128i part) {
  return _mm512_broadcast_i32x4(part);
}

CPU_INLINE Ints load_bytes_as_words(const void *from) {
  return _mm512_cvtepu8_epi16(load_32(from));
}

/* The first eight bytes of each part of `a`, then those of `b`. */
CPU_INLINE Ints join_low_halves(Ints a, Ints b) {
  return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
}

/* Deals groups of four bytes out to the parts in turn. */
CPU_INLINE Ints deal_to_parts(Ints groups) {
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), groups);
}

/* Stores pixels of four bytes without the fourth of each. */
CPU_INLINE void store_ints_as_triples(void *to, Ints pixels) {
  store_triples(to, _mm512_castsi512_si256(pixels));
  store_triples((uint8_t *)to + 24, _mm512_extracti64x4_epi64(pixels, 1));
}

#else

typedef __m256i Ints;
#define INTS(operation) _mm256_##operation
#define WHOLE(operation) _mm256_##operation##_si256

CPU_INLINE Ints in_all_parts(__m128i part) {
  return _mm256_broadcastsi128_si256(part);
}

CPU_INLINE Ints load_bytes_as_words(const void *from) {
  return _mm256_cvtepu8_epi16(load_16(from));
}

CPU_INLINE Ints join_low_halves(Ints a, Ints b) {
  return _mm256_permute4x64_epi64(_mm256_unpacklo_epi64(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

CPU_INLINE Ints deal_to_parts(Ints groups) {
  return _mm256_permutevar8x32_epi32(groups, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}

CPU_INLINE void store_ints_as_triples(void *to, Ints pixels) {
  store_triples(to, pixels);
}

#endif

enum { WORDS = sizeof(Ints) / 2 };

CPU_INLINE Ints words(int value) {
  return INTS(set1_epi16)((short)value);
}

CPU_INLINE Ints load_ints(const void *from) {
  return WHOLE(loadu)(from);
}

CPU_INLINE void store_ints(void *to, Ints value) {
  WHOLE(storeu)(to, value);
}
