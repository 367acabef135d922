/* Stores of four bytes a pixel with AVX-512, where a vector is a cache line. */
#include "kernels/cpu/x86/store.h"
#include "kernels/cpu/colors.h"
#include "kernels/cpu/x86/words.h"

typedef enum { FLOATS, CHANNELS, COLORS, CLAMPED_COLORS } Kind;

/* Where the pixels come from. */
typedef struct {
  const float *in[4];
  ColorMap map;
  Ints order; /* of the bytes, from four of each channel to pixels */
} Source;

static Ints order_of(const int *picks) {
  uint32_t first = 0;
  for (int c = 0; c < 4; c++)
    first |= (uint32_t)(4 * (picks[c] & 3)) << 8 * c;
  return _mm512_add_epi32(_mm512_set1_epi32((int)first),
                          in_all_parts(_mm_setr_epi32(0, 0x01010101, 0x02020202, 0x03030303)));
}

CPU_INLINE Ints pixels_at(const Source *source, ptrdiff_t i, Kind kind) {
  if (kind == FLOATS)
    return load_ints(source->in[0] + i);
  const Vec most = vec_all(255);
  Vec values[4] = {most, most, most, most};
  if (kind != CHANNELS)
    colors_at(values, &source->map, i, kind == CLAMPED_COLORS);
  Ints codes[4];
  for (int c = 0; c < 4; c++) {
    if (kind == CHANNELS && source->in[c])
      values[c] = vec_load(source->in[c] + i);
    /* NaN converts to the least integer, and so packs to 0. */
    codes[c] = _mm512_cvtps_epi32(vec_min(most, values[c]));
  }
  return _mm512_shuffle_epi8(_mm512_packus_epi16(_mm512_packs_epi32(codes[0], codes[1]),
                                                 _mm512_packs_epi32(codes[2], codes[3])),
                             source->order);
}

CPU_INLINE void store_all(uint8_t *out, const Source *source, ptrdiff_t n, Kind kind) {
  ptrdiff_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    __builtin_prefetch(out + 4 * i + AHEAD);
    store_ints(out + 4 * i, pixels_at(source, i, kind));
  }
  if (i < n)
    _mm512_mask_storeu_epi32(out + 4 * i, (__mmask16)((1U << (n - i)) - 1),
                             pixels_at(source, i, kind));
}

/* Parts of lines are streamed too: a plain store would wait for its line, and hold up the rest. */
CPU_INLINE void stream_first(uint32_t *out, Ints pixels, ptrdiff_t n) {
  uint32_t values[LANES];
  store_ints(values, pixels);
  ptrdiff_t i = 0;
  for (; i < n && (uintptr_t)(out + i) % 16; i++)
    _mm_stream_si32((int *)out + i, (int)values[i]);
  for (; i + 4 <= n; i += 4)
    _mm_stream_si128((__m128i *)(out + i), load_16(values + i));
  for (; i < n; i++)
    _mm_stream_si32((int *)out + i, (int)values[i]);
}

CPU_INLINE void stream_all(uint32_t *out, const Source *source, ptrdiff_t n, Kind kind) {
  ptrdiff_t i = (ptrdiff_t)(-(uintptr_t)out % CPU_CACHE_LINE / 4);
  if (i > 0)
    stream_first(out, pixels_at(source, 0, kind), i < n ? i : n);
  for (; i + LANES <= n; i += LANES)
    _mm512_stream_si512((Ints *)(out + i), pixels_at(source, i, kind));
  if (i < n)
    stream_first(out + i, pixels_at(source, i, kind), n - i);
}

CPU_INLINE Source source_of_channels(const float *const *in) {
  return (Source){{in[0], in[1], in[2], in[3]}, .order = order_of((const int[]){0, 1, 2, 3})};
}

static void store_u8(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,
                     int n) {
  if (channels < 4) {
    cpu_store_u8_avx2(out, in, channels, layout, n);
    return;
  }
  const Source source = source_of_channels(in);
  store_all(out, &source, n, CHANNELS);
}

static void stream_pixels(uint32_t *out, const float *const *in, int n) {
  const Source source = source_of_channels(in);
  stream_all(out, &source, n, CHANNELS);
}

static void stream(float *out, const float *in, int n) {
  stream_all((uint32_t *)out, &(Source){{in}}, n, FLOATS);
}

static void store_colors(uint8_t *out, const CpuColorMap *map, const CpuColorPixels *pixels,
                         int n) {
  const Source source = {.map = color_map_of(map), .order = order_of(pixels->picks)};
  if (pixels->streams && map->in_limit != 0)
    stream_all((uint32_t *)out, &source, n, CLAMPED_COLORS);
  else if (pixels->streams)
    stream_all((uint32_t *)out, &source, n, COLORS);
  else if (map->in_limit != 0)
    store_all(out, &source, n, CLAMPED_COLORS);
  else
    store_all(out, &source, n, COLORS);
}

CPU_INIT(store) {
  kernels->store[CPU_U8] = store_u8;
  kernels->stream = stream;
  kernels->stream_pixels = stream_pixels;
  kernels->store_colors = store_colors;
}
