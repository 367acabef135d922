/* Vectors of floats, as wide as the level being compiled. Multiply-adds are fused only where they
 * are spelled so, which gives scalar and vector code the same results. */
#pragma once

#include "kernels/common/host.h"
#include "kernels/cpu/families.h"

#include <math.h>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define X86(operation) _mm512_##operation##_ps
#elif defined(__AVX__)
#define LANES 8
#define X86(operation) _mm256_##operation##_ps
#elif defined(__SSE2__)
#define LANES 4
#define X86(operation) _mm_##operation##_ps
#else
#define LANES 4
#endif

typedef float Vec __attribute__((vector_size(LANES * 4)));
typedef int32_t VecMask __attribute__((vector_size(LANES * 4)));
typedef float LooseVec __attribute__((vector_size(LANES * 4), aligned(4)));
typedef int32_t LooseInts __attribute__((vector_size(LANES * 4), aligned(4)));
typedef float Quad __attribute__((vector_size(16), aligned(4)));

/* Adding this leaves the nearest whole number, ties to even, in a float's lowest bits. */
#define ROUNDER 0x1.8p23F

CPU_INLINE Vec vec_load(const float *from) {
  return *(const LooseVec *)from;
}

CPU_INLINE void vec_store(float *to, Vec value) {
  *(LooseVec *)to = value;
}

CPU_INLINE Vec vec_all(float value) {
  return value - (Vec){0};
}

CPU_INLINE Vec vec_select(VecMask mask, Vec yes, Vec no) {
  return (Vec)((mask & (VecMask)yes) | (~mask & (VecMask)no));
}

CPU_INLINE Vec vec_madd(Vec a, Vec b, Vec c) {
#if defined(__FMA__)
  return X86(fmadd)(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

/* Both give `b` if either is NaN. */
CPU_INLINE Vec vec_min(Vec a, Vec b) {
#ifdef X86
  return X86(min)(a, b);
#else
  return vec_select(a < b, a, b);
#endif
}

CPU_INLINE Vec vec_max(Vec a, Vec b) {
#ifdef X86
  return X86(max)(a, b);
#else
  return vec_select(a > b, a, b);
#endif
}

/* To 0 ... limit, NaN to 0. */
CPU_INLINE Vec vec_clamp(Vec value, Vec limit) {
  return vec_min(vec_max(value, vec_all(0)), limit);
}

CPU_INLINE Vec vec_sqrt(Vec value) {
#ifdef X86
  return X86(sqrt)(value);
#else
  for (int i = 0; i < LANES; i++)
    value[i] = sqrtf(value[i]);
  return value;
#endif
}

CPU_INLINE VecMask ints_load(const int32_t *from) {
  return *(const LooseInts *)from;
}

CPU_INLINE void ints_store(int32_t *to, VecMask value) {
  *(LooseInts *)to = value;
}

CPU_INLINE VecMask ints_counting(int first) {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return ints_load(numbers) + first;
}

CPU_INLINE VecMask ints_clamp(VecMask value, int low, int high) {
#if LANES == 16
  return (VecMask)_mm512_min_epi32(_mm512_max_epi32((__m512i)value, _mm512_set1_epi32(low)),
                                   _mm512_set1_epi32(high));
#elif LANES == 8
  return (VecMask)_mm256_min_epi32(_mm256_max_epi32((__m256i)value, _mm256_set1_epi32(low)),
                                   _mm256_set1_epi32(high));
#else
  const VecMask under = value<low, over = value> high;
  return (under & low) | (over & high) | (~(under | over) & value);
#endif
}

CPU_INLINE Vec vec_from_ints(VecMask value) {
  return __builtin_convertvector(value, Vec);
}

#ifdef __clang__
#define QUAD_PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int32_t QuadIndices __attribute__((vector_size(16)));
#define QUAD_PICK(a, b, ...) __builtin_shuffle(a, b, (QuadIndices){__VA_ARGS__})
#endif

CPU_INLINE void quad_transpose(Quad *rows) {
  Quad top_left = QUAD_PICK(rows[0], rows[1], 0, 4, 1, 5);
  Quad top_right = QUAD_PICK(rows[0], rows[1], 2, 6, 3, 7);
  Quad bottom_left = QUAD_PICK(rows[2], rows[3], 0, 4, 1, 5);
  Quad bottom_right = QUAD_PICK(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = QUAD_PICK(top_left, bottom_left, 0, 1, 4, 5);
  rows[1] = QUAD_PICK(top_left, bottom_left, 2, 3, 6, 7);
  rows[2] = QUAD_PICK(top_right, bottom_right, 0, 1, 4, 5);
  rows[3] = QUAD_PICK(top_right, bottom_right, 2, 3, 6, 7);
}
