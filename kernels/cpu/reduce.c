/* Reductions of one row. */
#include "kernels/cpu/vector.h"

#define DEFINE_TOTAL(name, Code, Squares)                                                          \
  static CpuWholeTotals name(const void *data, int n) {                                            \
    const Code *codes = data;                                                                      \
    Code min = codes[0], max = codes[0];                                                           \
    uint32_t sum = 0;                                                                              \
    uint16_t nonzero = 0;                                                                          \
    Squares squares = 0;                                                                           \
    for (int i = 0; i < n; i++) {                                                                  \
      min = codes[i] < min ? codes[i] : min;                                                       \
      max = codes[i] > max ? codes[i] : max;                                                       \
      nonzero += codes[i] != 0;                                                                    \
      sum += codes[i];                                                                             \
      squares += (Squares)codes[i] * codes[i];                                                     \
    }                                                                                              \
    return (CpuWholeTotals){min, max, nonzero, sum, squares};                                      \
  }
DEFINE_TOTAL(total_u8, uint8_t, uint32_t)
DEFINE_TOTAL(total_u16, uint16_t, uint64_t)

/* Doubles are added up in this many strands, which vectorises without reordering any sum. */
enum { STRANDS = 16 };

CPU_INLINE double madd_doubles(double a, double b, double c) {
#ifdef __FP_FAST_FMA
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

CPU_INLINE double add_strands(const double *strands) {
  double sum = 0;
  for (int j = 0; j < STRANDS; j++)
    sum += strands[j];
  return sum;
}

CPU_INLINE void find_extremes(const float *values, int n, CpuFloatTotals *totals) {
  Vec min[2] = {vec_all(INFINITY), vec_all(INFINITY)};
  Vec max[2] = {-min[0], -min[0]};
  int i = 0;
  for (; i + 2 * LANES <= n; i += 2 * LANES)
    for (ptrdiff_t v = 0; v < 2; v++) {
      min[v] = vec_min(vec_load(values + i + v * LANES), min[v]);
      max[v] = vec_max(vec_load(values + i + v * LANES), max[v]);
    }
  Vec lows = vec_min(min[0], min[1]), highs = vec_max(max[0], max[1]);
  float low = INFINITY, high = -INFINITY;
  for (int j = 0; j < LANES; j++) {
    low = lows[j] < low ? lows[j] : low;
    high = highs[j] > high ? highs[j] : high;
  }
  for (; i < n; i++) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  totals->min = low;
  totals->max = high;
}

static CpuFloatTotals total_floats(const float *values, int n) {
  double sums[STRANDS] = {0}, squares[STRANDS] = {0};
  int i = 0;
  for (; i + STRANDS <= n; i += STRANDS)
    for (int j = 0; j < STRANDS; j++) {
      double value = (values + i)[j];
      sums[j] += value;
      squares[j] = madd_doubles(value, value, squares[j]);
    }
  CpuFloatTotals totals = {.sum = add_strands(sums), .squares = add_strands(squares)};
  for (; i < n; i++) {
    totals.sum += values[i];
    totals.squares += (double)values[i] * values[i];
  }
  find_extremes(values, n, &totals);
  return totals;
}

static unsigned count_nonzero(const float *values, int n) {
  unsigned count = 0;
  for (int i = 0; i < n; i++)
    count += values[i] != 0;
  return count;
}

static unsigned count_below(const float *values, float threshold, int n) {
  unsigned count = 0;
  for (int i = 0; i < n; i++)
    count += values[i] < threshold;
  return count;
}

static double change(const float *restrict values, float *restrict saved, ptrdiff_t ahead, int n) {
  double sums[STRANDS] = {0};
  int i = 0;
  for (; i + STRANDS <= n; i += STRANDS) {
    __builtin_prefetch(saved + ahead + i, 1);
    for (int j = 0; j < STRANDS; j++)
      sums[j] += fabsf((values + i)[j] - (saved + i)[j]);
  }
  double sum = add_strands(sums);
  for (; i < n; i++)
    sum += fabsf(values[i] - saved[i]);
  for (i = 0; i < n; i++)
    saved[i] = values[i];
  return sum;
}

static void bin_bytes(CpuHistogram *histogram, const uint8_t *codes, int n) {
  int i = 0;
  for (; i + CPU_HISTOGRAM_COPIES <= n; i += CPU_HISTOGRAM_COPIES)
    for (int j = 0; j < CPU_HISTOGRAM_COPIES; j++)
      histogram->counts[j][codes[i + j]]++;
  for (; i < n; i++)
    histogram->counts[0][codes[i]]++;
}

static void bin_floats(CpuHistogram *histogram, const float *values, float origin, float scale,
                       int n) {
  enum { PIECE = 256 };
  for (; n > 0; n -= PIECE, values += PIECE) {
    int count = n < PIECE ? n : PIECE;
    uint8_t bins[PIECE] = {0};
    unsigned not_numbers = 0;
    for (int i = 0; i < count; i++) {
      float place = (values[i] - origin) * scale;
      place = place > 0 ? place : 0;
      bins[i] = (uint8_t)(int)(place < CPU_BINS - 1 ? place : CPU_BINS - 1);
      not_numbers += isnan(values[i]) != 0;
    }
    bin_bytes(histogram, bins, count);
    /* NaN went to bin 0. One copy may wrap around, but the copies' sum is right. */
    histogram->counts[0][0] -= not_numbers;
  }
}

CPU_INIT(reduce) {
  kernels->total_whole[CPU_U8] = total_u8;
  kernels->total_whole[CPU_U16] = total_u16;
  kernels->total_floats = total_floats;
  kernels->count_nonzero = count_nonzero;
  kernels->count_below = count_below;
  kernels->change = change;
  kernels->bin_bytes = bin_bytes;
  kernels->bin_floats = bin_floats;
}
