/* Floats to floats: weighted sums of rows, rounding and plain moves. */
#include "kernels/cpu/colors.h"

/* Few terms: their factors and pointers stay in registers. */
CPU_INLINE void mix_few(float *out, const CpuMix *mix, int n, bool clamps, int count) {
  const float *in[4];
  Vec factors[4];
  Vec bias = vec_all(mix->bias);
  Vec limit = vec_all(mix->limit);
  for (int k = 0; k < count; k++) {
    in[k] = mix->in[k];
    factors[k] = vec_all(mix->factors[k]);
  }
#pragma GCC unroll 2
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    Vec sum = bias;
    for (int k = 0; k < count; k++)
      sum = vec_madd(factors[k], vec_load(in[k] + i), sum);
    vec_store(out + i, clamps ? vec_clamp(sum, limit) : sum);
  }
}

CPU_INLINE void mix_vectors(float *out, const CpuMix *mix, ptrdiff_t at, int vectors) {
  Vec sums[8];
  for (int v = 0; v < vectors; v++)
    sums[v] = vec_all(mix->bias);
  for (int k = 0; k < mix->count; k++)
    for (ptrdiff_t v = 0; v < vectors; v++)
      sums[v] = vec_madd(vec_all(mix->factors[k]), vec_load(mix->in[k] + at + v * LANES), sums[v]);
  for (ptrdiff_t v = 0; v < vectors; v++)
    vec_store(out + at + v * LANES,
              mix->limit != 0 ? vec_clamp(sums[v], vec_all(mix->limit)) : sums[v]);
}

static void mix_many(float *out, CpuMix mix, int n) {
  int i = 0;
  for (; i + 7 * LANES < n; i += 8 * LANES)
    mix_vectors(out, &mix, i, 8);
  for (; i + 4 * LANES < n; i += 4 * LANES)
    mix_vectors(out, &mix, i, 4);
  if (i < n)
    CPU_SPECIALISE((n - i + LANES - 1) / LANES, mix_vectors, out, &mix, i);
}

static void mix_rows(float *out, const CpuMix *mix, int n) {
  if (mix->count < 1 || mix->count > 4)
    mix_many(out, *mix, n);
  else if (mix->limit != 0)
    CPU_SPECIALISE(mix->count, mix_few, out, mix, n, true);
  else
    CPU_SPECIALISE(mix->count, mix_few, out, mix, n, false);
}

CPU_INLINE void mix_pair_vectors(float *const *out, const CpuMixPair *mix, ptrdiff_t at,
                                 int vectors) {
  Vec sums[2][4];
  for (int v = 0; v < vectors; v++)
    sums[0][v] = sums[1][v] = vec_all(-0.0F);
  for (int k = 0; k < mix->count; k++)
    for (ptrdiff_t v = 0; v < vectors; v++) {
      Vec values = vec_load(mix->in[k] + at + v * LANES);
#ifdef X86
      __asm__("" : "+v"(values)); /* or GCC loads them twice */
#endif
      for (int r = 0; r < 2; r++)
        sums[r][v] = vec_madd(vec_all(mix->factors[r][k]), values, sums[r][v]);
    }
  for (int r = 0; r < 2; r++)
    for (ptrdiff_t v = 0; v < vectors; v++)
      vec_store(out[r] + at + v * LANES, sums[r][v]);
}

static void mix_pair(float *const *to, const CpuMixPair *mix, int n) {
  float *const out[] = {to[0], to[1]};
  int i = 0;
  for (; i + 4 * LANES < n; i += 4 * LANES)
    mix_pair_vectors(out, mix, i, 4);
  CPU_SPECIALISE((n - i + LANES - 1) / LANES, mix_pair_vectors, out, mix, i);
}

CPU_INLINE void map_all(float *const *to, const CpuColorMap *from, int n, bool clamps_input,
                        bool clamps) {
  const ColorMap map = color_map_of(from);
  float *const out[3] = {to[0], to[1], to[2]};
  for (ptrdiff_t x = 0; x < n; x += LANES) {
    Vec colors[3];
    colors_at(colors, &map, x, clamps_input);
    for (int c = 0; c < 3; c++)
      vec_store(out[c] + x, clamps ? vec_clamp(colors[c], map.limit) : colors[c]);
  }
}

static void map_colors(float *const *out, const CpuColorMap *map, int n) {
  if (map->in_limit == 0 && map->limit != 0)
    map_all(out, map, n, false, true);
  else
    map_all(out, map, n, map->in_limit != 0, map->limit != 0);
}

static void round_row(float *out, const float *in, int n) {
  for (int i = 0; i < n; i += LANES)
    vec_store(out + i, vec_load(in + i) + ROUNDER - ROUNDER);
}

static void fill(float *out, float value, int n) {
  for (int i = 0; i < n; i++)
    out[i] = value;
}

static void reverse(float *restrict out, const float *restrict in, int n) {
  for (ptrdiff_t i = 0; i < n; i++)
    out[i] = in[n - 1 - i];
}

#if LANES > 4
/* Four floats of each of the rows 0, 4, 8 and so on. */
CPU_INLINE Vec load_quads(const float *const *rows, int at) {
#if LANES == 16
  Vec quads = _mm512_castps128_ps512(_mm_loadu_ps(rows[0] + at));
  for (int k = 1; k < 4; k++)
    quads = _mm512_mask_broadcast_f32x4(quads, 15 << 4 * k, _mm_loadu_ps(rows[4 * k] + at));
  return quads;
#else
  return _mm256_loadu2_m128(rows[4] + at, rows[0] + at);
#endif
}

/* Four columns of LANES rows. */
CPU_INLINE void transpose_piece(float *out, size_t pitch, const float *const *in, int at) {
  Vec rows[4];
  for (int j = 0; j < 4; j++)
    rows[j] = load_quads(in + j, at);
  const Vec upper[] = {X86(unpacklo)(rows[0], rows[1]), X86(unpackhi)(rows[0], rows[1])};
  const Vec lower[] = {X86(unpacklo)(rows[2], rows[3]), X86(unpackhi)(rows[2], rows[3])};
  for (size_t k = 0; k < 2; k++) {
    vec_store(out + 2 * k * pitch, X86(shuffle)(upper[k], lower[k], 0x44));
    vec_store(out + (2 * k + 1) * pitch, X86(shuffle)(upper[k], lower[k], 0xee));
  }
}
#else
CPU_INLINE void transpose_piece(float *out, size_t pitch, const float *const *in, int at) {
  Quad quads[4];
  for (int j = 0; j < 4; j++)
    quads[j] = *(const Quad *)(in[j] + at);
  quad_transpose(quads);
  for (int j = 0; j < 4; j++)
    *(Quad *)(out + j * pitch) = quads[j];
}
#endif

static void transpose(float *out, size_t pitch, const float *const *in, int n) {
  for (int i = 0; i < n; i += 4) {
    for (int j = 0; j < 4; j++) /* for the next call */
      __builtin_prefetch(out + (i + j) * pitch + CPU_TURNED_ROWS, 1, 2);
    for (int first = 0; first < CPU_TURNED_ROWS; first += LANES)
      transpose_piece(out + i * pitch + first, pitch, in + first, i);
  }
}

CPU_INIT(pointwise) {
  kernels->mix = mix_rows;
  kernels->mix_pair = mix_pair;
  kernels->map_colors = map_colors;
  kernels->round = round_row;
  kernels->fill = fill;
  kernels->reverse = reverse;
  kernels->transpose = transpose;
}
