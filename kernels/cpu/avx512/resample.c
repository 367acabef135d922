/* The horizontal filter with AVX-512: two loads hold a window of the row, and one shuffle picks
 * sixteen taps from it. */
#include "kernels/cpu/vector.h"
#include "kernels/cpu/x86/bytes.h"

_Static_assert(LANES == CPU_WIDE_GROUP && 2 * LANES == CPU_WINDOW, "a window is two vectors");

CPU_INLINE Vec add_neighbours(Vec a, Vec b) {
  const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  return _mm512_permutex2var_ps(a, even, b) +
         _mm512_permutex2var_ps(a, even | _mm512_set1_epi32(1), b);
}

/* Adds `steps` steps from one window to a part's `sum`. */
CPU_INLINE Vec add_window(Vec sum, const float *window, __m512i places, const float *weights,
                          int parts, int steps) {
  const Vec low = vec_load(window), high = vec_load(window + LANES);
  for (ptrdiff_t step = 0; step < steps; step++) {
    sum = vec_madd(vec_load(weights + step * parts * LANES),
                   _mm512_permutex2var_ps(low, places, high), sum);
    places = _mm512_add_epi32(places, _mm512_set1_epi32(parts));
  }
  return sum;
}

/* `steps` is 0 unless they are few and have one window. */
CPU_INLINE Vec sum_of_part(const float *window, const uint8_t *first_places, const float *weights,
                           const CpuTaps *taps, int parts, int steps) {
  Vec sum = {0};
  if (parts == LANES) {
    for (ptrdiff_t k = 0; k < taps->count; k += LANES)
      sum = vec_madd(vec_load(weights + k * LANES), vec_load(window + k), sum);
    return sum;
  }
  const __m512i places = _mm512_cvtepu8_epi32(load_16(first_places));
  if (steps)
    return add_window(sum, window, places, weights, parts, steps);
  const int each = taps->steps_per_window * parts;
  for (ptrdiff_t k = 0; k < taps->count; k += each)
    sum = add_window(sum, window + k, places, weights + k * LANES, parts,
                     (int)(taps->count - k < each ? taps->count - k : each) / parts);
  return sum;
}

CPU_INLINE void filter(float *out, const float *in, int origin, CpuTaps taps, int n, int parts,
                       int steps) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    Vec sums[LANES];
#pragma GCC unroll 16
    for (ptrdiff_t part = 0; part < parts; part++)
      sums[part] = sum_of_part(in + (taps.windows[part] - origin), taps.places + part * LANES,
                               taps.weights + part * LANES, &taps, parts, steps);
#pragma GCC unroll 4
    for (ptrdiff_t left = parts / 2; left > 0; left /= 2)
#pragma GCC unroll 8
      for (ptrdiff_t j = 0; j < left; j++)
        sums[j] = add_neighbours(sums[2 * j], sums[2 * j + 1]);
    vec_store(out + i, sums[0]);
    taps.windows += parts;
    taps.places += (ptrdiff_t)parts * LANES;
    taps.weights += (ptrdiff_t)taps.count * LANES;
  }
}

CPU_INLINE void filter_in_parts(float *out, const float *in, int origin, const CpuTaps *taps, int n,
                                int parts) {
  const int steps = taps->count / parts;
  if (steps <= 4 && steps <= taps->steps_per_window)
    CPU_SPECIALISE(steps, filter, out, in, origin, *taps, n, parts);
  else
    filter(out, in, origin, *taps, n, parts, 0);
}

static void resample_windows(float *out, const float *in, int origin, const CpuTaps *taps, int n) {
  if (taps->parts == 1)
    filter_in_parts(out, in, origin, taps, n, 1);
  else if (taps->parts == 2)
    filter_in_parts(out, in, origin, taps, n, 2);
  else if (taps->parts == 4)
    filter_in_parts(out, in, origin, taps, n, 4);
  else if (taps->parts == 8)
    filter_in_parts(out, in, origin, taps, n, 8);
  else
    filter(out, in, origin, *taps, n, LANES, 0);
}

CPU_INIT(resample) {
  kernels->resample[CPU_TAPS_WINDOWS] = resample_windows;
}
