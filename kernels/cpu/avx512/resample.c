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

/* One or two rows that are filtered alike, and so share the loads of weights and places. */
typedef struct {
  float *out[2];
  const float *in[2];
  int count, origin;
} Rows;

typedef struct {
  Vec of[2];
} Sums;

/* Adds `steps` steps from the window at `start` to a part's sums. */
CPU_INLINE Sums add_window(Sums sums, Rows rows, ptrdiff_t start, __m512i places,
                           const float *weights, int parts, int steps) {
  Vec low[2], high[2];
  for (int r = 0; r < rows.count; r++) {
    low[r] = vec_load(rows.in[r] + start);
    high[r] = vec_load(rows.in[r] + start + LANES);
  }
  for (ptrdiff_t step = 0; step < steps; step++) {
    const Vec weight = vec_load(weights + step * parts * LANES);
    for (int r = 0; r < rows.count; r++)
      sums.of[r] = vec_madd(weight, _mm512_permutex2var_ps(low[r], places, high[r]), sums.of[r]);
    places = _mm512_add_epi32(places, _mm512_set1_epi32(parts));
  }
  return sums;
}

/* `steps`, and those of each window, are 0 unless they are few. */
CPU_INLINE Sums sums_of_part(Rows rows, const CpuTaps *taps, ptrdiff_t part, int parts,
                             int per_window, int steps) {
  const ptrdiff_t start = taps->windows[part] - rows.origin;
  const float *weights = taps->weights + part * LANES;
  const int count = steps ? steps * parts : taps->count;
  Sums sums = {{{0}}};
  if (parts == LANES) {
    for (ptrdiff_t k = 0; k < count; k += LANES)
      for (int r = 0; r < rows.count; r++)
        sums.of[r] =
            vec_madd(vec_load(weights + k * LANES), vec_load(rows.in[r] + start + k), sums.of[r]);
    return sums;
  }
  const __m512i places = _mm512_cvtepu8_epi32(load_16(taps->places + part * LANES));
  const int each = (steps ? per_window : taps->steps_per_window) * parts;
  for (int k = 0; k < count; k += each)
    sums = add_window(sums, rows, start + k, places, weights + (ptrdiff_t)k * LANES, parts,
                      (int)((unsigned)(count - k < each ? count - k : each) / parts));
  return sums;
}

/* Neighbouring parts are added up as soon as both are there, which needs few registers. */
CPU_INLINE void filter(Rows rows, CpuTaps taps, int n, int parts, int per_window, int steps) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    Sums waiting[5];
#pragma GCC unroll 16
    for (ptrdiff_t part = 0; part < parts; part++) {
      Sums sums = sums_of_part(rows, &taps, part, parts, per_window, steps);
      const int levels = __builtin_ctz(~(unsigned)part);
#pragma GCC unroll 4
      for (int level = 0; level < levels; level++)
        for (int r = 0; r < rows.count; r++)
          sums.of[r] = add_neighbours(waiting[level].of[r], sums.of[r]);
      waiting[levels] = sums;
    }
    for (int r = 0; r < rows.count; r++)
      vec_store(rows.out[r] + i, waiting[__builtin_ctz(parts)].of[r]);
    taps.windows += parts;
    taps.places += (ptrdiff_t)parts * LANES;
    taps.weights += (ptrdiff_t)taps.count * LANES;
  }
}

CPU_INLINE void filter_in_parts(Rows rows, const CpuTaps *taps, int n, int parts) {
  const int steps = taps->count / parts;
  if (steps <= 4 && (steps <= taps->steps_per_window || parts == LANES))
    CPU_SPECIALISE(steps, filter, rows, *taps, n, parts, 4);
  else if (parts < LANES && steps == 3 && taps->steps_per_window == 2)
    filter(rows, *taps, n, parts, 2, 3);
  else if (parts < LANES && steps == 4 && taps->steps_per_window >= 2)
    filter(rows, *taps, n, parts, 2, 4);
  else if (parts <= 2 && steps == 6 && taps->steps_per_window >= 6)
    filter(rows, *taps, n, parts, 6, 6);
  else if (parts <= 2 && steps == 8 && taps->steps_per_window >= 8)
    filter(rows, *taps, n, parts, 8, 8);
  else
    filter(rows, *taps, n, parts, 0, 0);
}

CPU_INLINE void filter_rows(Rows rows, const CpuTaps *taps, int n) {
  if (taps->parts == 1)
    filter_in_parts(rows, taps, n, 1);
  else if (taps->parts == 2)
    filter_in_parts(rows, taps, n, 2);
  else if (taps->parts == 4)
    filter_in_parts(rows, taps, n, 4);
  else if (taps->parts == 8)
    filter_in_parts(rows, taps, n, 8);
  else
    filter_in_parts(rows, taps, n, LANES);
}

static void resample_windows(float *out, const float *in, int origin, const CpuTaps *taps, int n) {
  filter_rows((Rows){{out}, {in}, 1, origin}, taps, n);
}

static void resample_pair(float *const *out, const float *const *in, int origin,
                          const CpuTaps *taps, int n) {
  filter_rows((Rows){{out[0], out[1]}, {in[0], in[1]}, 2, origin}, taps, n);
}

CPU_INIT(resample) {
  kernels->resample[CPU_TAPS_WINDOWS] = resample_windows;
  kernels->resample_pair = resample_pair;
}
