/* YUV with halved chroma to 8-bit RGB with AVX2 or AVX-512. The matrix is linear, so chroma's term
 * of each colour is found first, at chroma's width, and then interpolated and added to luma's. */
#include "kernels/cpu/x86/words.h"

#include <string.h>

enum { BLOCK = 2 * WORDS, PIECE = 4096, MARGIN = 2 * WORDS };
_Static_assert(WORDS <= CPU_YUV_LEAST_CHROMA, "a vector must fit in a row of chroma");

typedef enum { PLANES, TRIPLES, ALPHA_LAST, ALPHA_FIRST } Target;

/* Chroma's term of each colour for a piece of a row, from index MARGIN. */
typedef struct {
  _Alignas(Ints) int16_t colors[3][MARGIN + PIECE / 2 + MARGIN];
} ChromaTerms;

CPU_INLINE int clamp(int value, int low, int high) {
  return value < low ? low : value > high ? high : value;
}

/* A shuffle of 16-bit lanes: lane i gets the sample that begins `first` bytes into places[i]. A
 * byte goes to the top of its lane. */
CPU_INLINE Ints picker(Ints places, int first, CpuSample sample) {
  places = INTS(add_epi16)(places, words(first));
  if (sample == CPU_U8)
    return INTS(slli_epi16)(places, 8) | words(0x80);
  return places | INTS(slli_epi16)(INTS(add_epi16)(places, words(1)), 8);
}

#define PLACES(...) in_all_parts(_mm_setr_epi16(__VA_ARGS__))

/* A sample of every four bytes, from two vectors. */
CPU_INLINE Ints load_picked(const uint8_t *from, Ints pick) {
  return join_low_halves(INTS(shuffle_epi8)(load_ints(from), pick),
                         INTS(shuffle_epi8)(load_ints(from + sizeof(Ints)), pick));
}

/* How one channel's two rows become one, in 15 bits and negated: -128 fits in a byte, 128 not. */
typedef struct {
  const uint8_t *lines[2];
  Ints pick, mask, shift, weights[2];
} Blend;

CPU_INLINE Blend blend_of(const CpuYuvRow *row, int channel, CpuSample sample, int pitch) {
  int offset = row->chroma_offsets[channel] * (sample == CPU_U8 ? 1 : 2);
  int plane = pitch == (sample == CPU_U8 ? 1 : 2) ? channel : 0;
  Blend blend = {{row->chroma[plane][0], row->chroma[plane][1]},
                 picker(PLACES(0, 4, 8, 12, 0, 4, 8, 12), offset, sample),
                 words((int)row->chroma_layout.mask),
                 INTS(set1_epi32)(row->chroma_layout.shift)};
  for (int k = 0; k < 2; k++) {
    int weight = -((k ? row->lower_weight : 8 - row->lower_weight) << (12 - row->bits));
    bool high_byte = pitch == 4 || offset == 1;
    blend.weights[k] = words(sample == CPU_U8 ? (weight & 0xff) << (high_byte ? 8 : 0) : weight);
  }
  return blend;
}

CPU_INLINE Ints weigh(const Blend *blend, int k, ptrdiff_t at, CpuSample sample, int pitch) {
  const uint8_t *from = blend->lines[k] + at * pitch;
  Ints samples = pitch == 1   ? load_bytes_as_words(from)
                 : pitch == 4 ? load_picked(from, blend->pick)
                              : load_ints(from);
  if (sample == CPU_U8)
    return INTS(maddubs_epi16)(samples, blend->weights[k]);
  return INTS(mullo_epi16)(INTS(srlv_epi32)(samples, blend->shift) & blend->mask,
                           blend->weights[k]);
}

typedef struct {
  Blend blends[2];
  Ints outer[2], green[2], bias[3];
} Mixer;

CPU_INLINE void mix_samples(ChromaTerms *terms, const Mixer *mixer, ptrdiff_t base, ptrdiff_t at,
                            CpuSample sample, int pitch) {
  Ints chroma[2];
  for (int k = 0; k < 2; k++)
    chroma[k] = INTS(add_epi16)(weigh(&mixer->blends[k], 0, at, sample, pitch),
                                weigh(&mixer->blends[k], 1, at, sample, pitch));
  Ints colors[3] = {INTS(mulhrs_epi16)(chroma[0], mixer->outer[0]),
                    INTS(add_epi16)(INTS(mulhrs_epi16)(chroma[0], mixer->green[0]),
                                    INTS(mulhrs_epi16)(chroma[1], mixer->green[1])),
                    INTS(mulhrs_epi16)(chroma[1], mixer->outer[1])};
  for (int c = 0; c < 3; c++)
    store_ints(terms->colors[c] + (at - base), INTS(add_epi16)(colors[c], mixer->bias[c]));
}

/* Samples `begin` to `end` - 1 and less than a vector around them; sample `base` goes to index 0.
 */
CPU_INLINE void find_terms(ChromaTerms *terms, const CpuYuvRow *row, ptrdiff_t base, int begin,
                           int end, CpuSample sample, int pitch) {
  Mixer mixer;
  for (int k = 0; k < 2; k++) {
    mixer.blends[k] = blend_of(row, k, sample, pitch);
    mixer.outer[k] = words(-row->matrix.outer[k]);
    mixer.green[k] = words(-row->matrix.green[k]);
  }
  for (int c = 0; c < 3; c++)
    mixer.bias[c] = words(row->matrix.bias[c]);
  ptrdiff_t at = begin, latest = row->last + 1 - WORDS, stop = end <= latest ? end : latest + 1;
  for (; at < stop; at += WORDS)
    mix_samples(terms, &mixer, base, at, sample, pitch);
  if (at < end)
    mix_samples(terms, &mixer, base, latest, sample, pitch);
}

/* The terms of samples `from` to from + n - 1, with the outermost samples repeated. */
static void get_terms(ChromaTerms *terms, const CpuYuvRow *row, int from, int n) {
  int begin = clamp(from, row->first, row->last), end = clamp(from + n, begin + 1, row->last + 1);
  int base = from - MARGIN, pixel_stride = row->chroma_layout.pixel_stride;
  if (row->sample == CPU_U16 && pixel_stride == 1)
    find_terms(terms, row, base, begin, end, CPU_U16, 2);
  else if (row->sample == CPU_U16)
    find_terms(terms, row, base, begin, end, CPU_U16, 4);
  else if (pixel_stride == 1)
    find_terms(terms, row, base, begin, end, CPU_U8, 1);
  else if (pixel_stride == 2)
    find_terms(terms, row, base, begin, end, CPU_U8, 2);
  else
    find_terms(terms, row, base, begin, end, CPU_U8, 4);
  for (int c = 0; c < 3; c++) {
    for (int i = from; i < begin; i++)
      terms->colors[c][i - base] = terms->colors[c][begin - base];
    for (int i = end; i < from + n; i++)
      terms->colors[c][i - base] = terms->colors[c][end - 1 - base];
  }
}

/* Blocks of pixels that go from `luma` and `terms` to `out`. */
typedef struct {
  const uint8_t *luma;
  const int16_t *terms; /* colour 0's, at or before the first pixel */
  int phase;            /* how many quarters of a sample before it */
  uint8_t *out[3];
  int count;
  bool streams;
  const uint8_t *next_chroma[2]; /* to prefetch */
} Blocks;

/* A block's even and odd pixels are computed apart, as two sets. Where chroma is cosited, set 0 is
 * the one that lies on its samples. */
typedef struct {
  Ints pick[2], mask, to_top, factors[2], weights[2], order;
  const int16_t *near[2], *far[2];
} Sets;

CPU_INLINE Sets sets_of(const CpuYuvRow *row, const Blocks *blocks, bool wide, bool cosited) {
  bool odd_first = cosited && blocks->phase == 2;
  bool bytes = row->sample == CPU_U8;
  int shift = row->luma_layout.shift;
  Sets sets;
  sets.mask = words(bytes ? 0xff00 : (int)row->luma_layout.mask << shift);
  sets.to_top = words(bytes ? 1 : 1 << (16 - row->bits - shift));
  sets.order = in_all_parts(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15)) ^
               INTS(set1_epi8)(odd_first ? 8 : 0);
  for (int set = 0; set < 2; set++) {
    int parity = set ^ odd_first, quarters = blocks->phase + 2 * parity;
    sets.pick[set] =
        wide ? picker(PLACES(0, 4, 8, 12, 0, 4, 8, 12), 2 * parity + row->luma_offset, row->sample)
             : picker(PLACES(0, 2, 4, 6, 8, 10, 12, 14), parity, CPU_U8);
    sets.factors[set] = words(row->matrix.luma << (cosited && set));
    sets.weights[set] = words((quarters & 3) << 13);
    sets.near[set] = blocks->terms + (cosited ? odd_first : quarters >> 2);
    sets.far[set] = cosited ? blocks->terms + !odd_first : sets.near[set] + 1;
  }
  return sets;
}

CPU_INLINE Ints luma_of(const Sets *sets, const uint8_t *from, int set, bool wide) {
  Ints codes =
      wide ? INTS(mullo_epi16)(load_picked(from, sets->pick[set]) & sets->mask, sets->to_top)
           : INTS(shuffle_epi8)(load_ints(from), sets->pick[set]);
  return INTS(mulhi_epu16)(codes, sets->factors[set]);
}

/* One colour of a block, as bytes in order. */
CPU_INLINE Ints color_of(const Sets *sets, const Ints *luma, ptrdiff_t at, bool cosited) {
  Ints codes[2];
  if (cosited) {
    /* Between two samples everything is doubled, rather than their sum halved. */
    Ints near = load_ints(sets->near[0] + at);
    Ints sum = INTS(add_epi16)(near, load_ints(sets->far[0] + at));
    codes[0] = INTS(srai_epi16)(INTS(add_epi16)(near, luma[0]), CPU_YUV_FRACTION);
    codes[1] = INTS(srai_epi16)(INTS(adds_epi16)(sum, luma[1]), CPU_YUV_FRACTION + 1);
  } else {
    for (int set = 0; set < 2; set++) {
      Ints near = load_ints(sets->near[set] + at);
      Ints rise = INTS(sub_epi16)(load_ints(sets->far[set] + at), near);
      Ints term = INTS(add_epi16)(near, INTS(mulhrs_epi16)(rise, sets->weights[set]));
      codes[set] = INTS(srai_epi16)(INTS(add_epi16)(term, luma[set]), CPU_YUV_FRACTION);
    }
  }
  return INTS(shuffle_epi8)(INTS(packus_epi16)(codes[0], codes[1]), sets->order);
}

CPU_INLINE void store_block(const Blocks *blocks, ptrdiff_t x, const Ints *colors, Target target) {
  if (target == PLANES) {
    for (int c = 0; c < 3; c++)
      store_ints(blocks->out[c] + x, colors[c]);
    return;
  }
  Ints all[5] = {words(-1), deal_to_parts(colors[0]), deal_to_parts(colors[1]),
                 deal_to_parts(colors[2]), words(-1)},
       pixels[4];
  const Ints *bytes = all + (target != ALPHA_FIRST);
  for (int k = 0; k < 4; k += 2) {
    Ints front =
        k ? INTS(unpackhi_epi8)(bytes[0], bytes[1]) : INTS(unpacklo_epi8)(bytes[0], bytes[1]);
    Ints back =
        k ? INTS(unpackhi_epi8)(bytes[2], bytes[3]) : INTS(unpacklo_epi8)(bytes[2], bytes[3]);
    pixels[k] = INTS(unpacklo_epi16)(front, back);
    pixels[k + 1] = INTS(unpackhi_epi16)(front, back);
  }
  ptrdiff_t pixel_stride = target == TRIPLES ? 3 : 4;
  uint8_t *out = blocks->out[0] + pixel_stride * x;
  if (target != TRIPLES && blocks->streams) {
    for (int k = 0; k < 4; k++)
      WHOLE(stream)((Ints *)out + k, pixels[k]);
    return;
  }
  for (int line = 0; line < 4 * BLOCK; line += CPU_CACHE_LINE)
    __builtin_prefetch(out + AHEAD + line);
  for (ptrdiff_t k = 0; k < 4; k++)
    (target == TRIPLES ? store_ints_as_triples : store_ints)(out + BLOCK / 4 * pixel_stride * k,
                                                             pixels[k]);
}

CPU_INLINE int chroma_pitch(const CpuYuvRow *row) {
  return row->chroma_layout.pixel_stride * (row->sample == CPU_U8 ? 1 : 2);
}

CPU_INLINE void run_blocks(const CpuYuvRow *row, Blocks blocks, Target target, bool wide,
                           bool cosited) {
  const ptrdiff_t color_pitch = sizeof(ChromaTerms) / sizeof(int16_t) / 3;
  const ptrdiff_t luma_ahead = row->luma_ahead, chroma_bytes = chroma_pitch(row);
  Sets sets = sets_of(row, &blocks, wide, cosited);
  for (ptrdiff_t at = 0; at < (ptrdiff_t)blocks.count * WORDS; at += WORDS) {
    const uint8_t *from = blocks.luma + at * (wide ? 4 : 2);
    for (int line = 0; line < BLOCK * (wide ? 2 : 1); line += CPU_CACHE_LINE)
      __builtin_prefetch(from + luma_ahead + line);
    for (int k = 0; k < 2; k++)
      __builtin_prefetch(blocks.next_chroma[k] + at * chroma_bytes);
    Ints luma[2] = {luma_of(&sets, from, 0, wide), luma_of(&sets, from, 1, wide)};
    Ints colors[3];
    for (int c = 0; c < 3; c++)
      colors[c] = color_of(&sets, luma, at + c * color_pitch, cosited);
    store_block(&blocks, 2 * at, colors, target);
  }
}

CPU_INLINE int luma_pitch(const CpuYuvRow *row) {
  return row->luma_layout.pixel_stride * (row->sample == CPU_U8 ? 1 : 2);
}

CPU_INLINE void run_blocks_to(const CpuYuvRow *row, const Blocks *blocks, Target target) {
  bool wide = luma_pitch(row) == 2, cosited = blocks->phase % 2 == 0;
  if (wide && cosited)
    run_blocks(row, *blocks, target, true, true);
  else if (wide)
    run_blocks(row, *blocks, target, true, false);
  else if (cosited)
    run_blocks(row, *blocks, target, false, true);
  else
    run_blocks(row, *blocks, target, false, false);
}

static void convert_blocks(const CpuYuvRow *row, const Blocks *blocks) {
  if (row->out_pixel_stride == 1)
    run_blocks_to(row, blocks, PLANES);
  else if (row->out_pixel_stride == 3)
    run_blocks_to(row, blocks, TRIPLES);
  else if (row->alpha_first)
    run_blocks_to(row, blocks, ALPHA_FIRST);
  else
    run_blocks_to(row, blocks, ALPHA_LAST);
}

/* From pixel `x` of a piece. */
static Blocks blocks_at(const CpuYuvRow *row, const ChromaTerms *terms, ptrdiff_t piece,
                        ptrdiff_t x) {
  ptrdiff_t quarters = ((row->origin + 2 * piece) & 3) + 2 * x;
  Blocks blocks = {row->luma + (piece + x) * luma_pitch(row),
                   terms->colors[0] + MARGIN + (quarters >> 2), (int)(quarters & 3)};
  for (int c = 0; c < 3; c++)
    blocks.out[c] = row->out[c] + (piece + x) * row->out_pixel_stride - row->alpha_first;
  return blocks;
}

/* Less than a block, by way of copies. */
static void convert_few(const CpuYuvRow *row, Blocks blocks, size_t n) {
  uint8_t luma[2 * BLOCK] = {0}, out[3][4 * BLOCK];
  memcpy(luma, blocks.luma, n * luma_pitch(row));
  Blocks copy = {luma, blocks.terms, blocks.phase, {out[0], out[1], out[2]},
                 1,    false,        {luma, luma}};
  convert_blocks(row, &copy);
  for (int c = 0; c < (row->out_pixel_stride == 1 ? 3 : 1); c++)
    memcpy(blocks.out[c], out[c], n * row->out_pixel_stride);
}

static void convert_piece(const CpuYuvRow *row, ptrdiff_t piece, int n) {
  const uint8_t *out = row->out[0] + piece * row->out_pixel_stride - row->alpha_first;
  bool streams = row->streams && row->out_pixel_stride == 4 && (uintptr_t)out % 4 == 0 && n > BLOCK;
  int head = streams ? (int)(-(uintptr_t)out % CPU_CACHE_LINE / 4) : 0, tail = (n - head) % BLOCK;
  /* The ends are not streamed, and a store that waits for its line would hold up all others. */
  if (head > 0)
    __builtin_prefetch(out);
  for (ptrdiff_t x = n - tail; streams && x < n; x += CPU_CACHE_LINE / 4)
    __builtin_prefetch(out + 4 * x);

  ChromaTerms terms;
  get_terms(&terms, row, (row->origin + 2 * (int)piece) >> 2, n / 2 + 2);
  if (head > 0)
    convert_few(row, blocks_at(row, &terms, piece, 0), head);
  Blocks blocks = blocks_at(row, &terms, piece, head);
  blocks.count = (n - head) / BLOCK;
  blocks.streams = streams;
  for (int k = 0; k < 2; k++)
    blocks.next_chroma[k] = row->next_chroma[k] + piece / 2 * chroma_pitch(row);
  convert_blocks(row, &blocks);
  /* A short row mostly ends in a line that no block starts in. */
  __builtin_prefetch(row->luma + row->luma_ahead + (piece + n - 1) * luma_pitch(row));
  for (int k = 0; k < 2; k++)
    __builtin_prefetch(blocks.next_chroma[k] + (n / 2 + WORDS) * chroma_pitch(row));
  if (tail > 0)
    convert_few(row, blocks_at(row, &terms, piece, n - tail), tail);
}

static void yuv_to_rgb(const CpuYuvRow *row, int n) {
  for (int x = 0; x < n; x += PIECE)
    convert_piece(row, x, n - x < PIECE ? n - x : PIECE);
}

CPU_INIT(yuv) {
  kernels->yuv_to_rgb = yuv_to_rgb;
}
