/* The horizontal filter with AVX2, a group at a time and without gathers, which are slow. */
#include "kernels/cpu/vector.h"
#include "kernels/cpu/x86/bytes.h"

/* Where sample 0 would be, which saves a subtraction for every output. */
CPU_INLINE uintptr_t sample_zero(const float *in, int origin) {
  return (uintptr_t)in - origin * sizeof(float);
}

CPU_INLINE const float *sample_at(uintptr_t zero, ptrdiff_t index) {
  return (const float *)zero + index; // NOLINT(performance-no-int-to-ptr)
}

CPU_INLINE Vec two_quads(const float *low, const float *high) {
  return _mm256_castsi256_ps(load_halves(low, high));
}

/* A tap of four neighbouring outputs lies within one load. */
CPU_INLINE void near_groups(float *out, uintptr_t in, CpuTaps taps, int n, int count) {
  for (ptrdiff_t i = 0; i < n; i += CPU_GROUP) {
    const float *low = sample_at(in, taps.starts[i]), *high = sample_at(in, taps.starts[i + 4]);
    __m256i starts = load_32(taps.starts + i);
    __m256i places = _mm256_sub_epi32(starts, _mm256_shuffle_epi32(starts, 0));
    const float *weights = taps.weights + i * count;
    Vec sum = vec_load(weights) * _mm256_permutevar_ps(two_quads(low, high), places);
    for (ptrdiff_t k = 1; k < count; k++)
      sum = vec_madd(vec_load(weights + k * CPU_GROUP),
                     _mm256_permutevar_ps(two_quads(low + k, high + k), places), sum);
    vec_store(out + i, sum);
  }
}

static void resample_near(float *out, const float *in, int origin, const CpuTaps *taps, int n) {
  if (taps->count <= 4)
    CPU_SPECIALISE(taps->count, near_groups, out, sample_zero(in, origin), *taps, n);
  else
    near_groups(out, sample_zero(in, origin), *taps, n, taps->count);
}

/* The pairs of outputs 0, 1, 4 and 5. */
CPU_INLINE Vec four_pairs(uintptr_t in, const int32_t *starts) {
#define PAIR(output) _mm256_castsi256_ps(broadcast_8(sample_at(in, starts[output])))
  return _mm256_blend_ps(_mm256_blend_ps(PAIR(0), PAIR(1), 0x0c),
                         _mm256_blend_ps(PAIR(4), PAIR(5), 0xc0), 0xf0);
}

CPU_INLINE Vec add_neighbours(Vec a, Vec b) {
  return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)) +
         _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}

static void resample_pairs(float *out, const float *in, int origin, const CpuTaps *taps, int n) {
  const int32_t *starts = taps->starts;
  const float *weights = taps->weights;
  uintptr_t zero = sample_zero(in, origin);
  for (ptrdiff_t i = 0; i < n; i += CPU_GROUP) {
    Vec first = vec_load(weights + 2 * i) * four_pairs(zero, starts + i);
    Vec second = vec_load(weights + 2 * i + LANES) * four_pairs(zero, starts + i + 2);
    vec_store(out + i, add_neighbours(first, second));
  }
}

CPU_INLINE void quad_groups(float *out, uintptr_t in, CpuTaps taps, int n, int quads) {
  for (ptrdiff_t i = 0; i < n; i += CPU_GROUP) {
    Vec sums[4];
    for (ptrdiff_t j = 0; j < 4; j++) {
      const float *low = sample_at(in, taps.starts[i + j]);
      const float *high = sample_at(in, taps.starts[i + j + 4]);
      const float *weights = taps.weights + i * 4 * quads + j * LANES;
      sums[j] = vec_load(weights) * two_quads(low, high);
      for (ptrdiff_t k = 1; k < quads; k++)
        sums[j] = vec_madd(vec_load(weights + k * 4 * CPU_GROUP),
                           two_quads(low + 4 * k, high + 4 * k), sums[j]);
    }
    vec_store(out + i,
              add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3])));
  }
}

static void resample_quads(float *out, const float *in, int origin, const CpuTaps *taps, int n) {
  if (taps->count <= 16)
    CPU_SPECIALISE(taps->count / 4, quad_groups, out, sample_zero(in, origin), *taps, n);
  else
    quad_groups(out, sample_zero(in, origin), *taps, n, taps->count / 4);
}

CPU_INIT(resample) {
  kernels->resample[CPU_TAPS_NEAR] = resample_near;
  kernels->resample[CPU_TAPS_PAIRS] = resample_pairs;
  kernels->resample[CPU_TAPS_QUADS] = resample_quads;
}
