/* The CPU's row functions, in one table per instruction set.
 *
 * A row of floats may be read and written up to CPU_SLACK floats past its end, so that loops need
 * no tail. Stored samples are never touched outside the stated range. A result never depends on
 * where in a row it was computed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/common/parameters.h"

#define CPU_SLACK 32
#define CPU_CACHE_LINE 64
#define CPU_BINS 256
#define CPU_TURNED_ROWS 16

typedef enum { CPU_BASELINE, CPU_AVX2, CPU_AVX512, CPU_N_LEVELS } CpuLevel;
/* As FusionSample. The last two are only loaded. */
typedef enum {
  CPU_U8,
  CPU_U16,
  CPU_F16,
  CPU_F32,
  CPU_S8,
  CPU_U16_BE,
  CPU_U10_PACKED,
  CPU_N_SAMPLES
} CpuSample;

/* Stored samples, `pixel_stride` elements (1 to 4) apart. An integer's code is (stored >> shift) &
 * mask; but for CPU_U10_PACKED, `shift` is the first element's place in its word. */
typedef struct {
  int pixel_stride, shift;
  unsigned mask;
} CpuLayout;

/* `count` stored rows of one channel, of which the first `readable` samples may be touched. */
typedef struct {
  const uint8_t *first;
  size_t stride;
  int count, readable;
  CpuLayout layout;
  ptrdiff_t ahead; /* the bytes from these rows to those of the next call, to prefetch */
} CpuRows;

/* out = the weighted sum of the rows. */
typedef void CpuLoad(float *out, const CpuRows *rows, const float *weights, int n);
/* A narrow sample is a signed count of steps from this one. */
#define CPU_NARROW_MIDDLE 32768
/* out = bias + unit * the weighted sum of narrow rows. The sizes of the weights add up to less than
 * 2^16, and a weight of 0 follows an odd count. */
typedef struct {
  const int16_t *weights;
  float unit, bias;
  int fresh; /* the rows that the output before did not have, and so those to prefetch */
} CpuWholeTaps;
/* Rounds in[c] into element c of `n` pixels, for c below `channels`. Integers are clamped, NaN to
 * 0, and for them NULL stands for the mask. */
typedef void CpuStore(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,
                      int n);
/* Copies integer codes out of their layout, to lie side by side. */
typedef void CpuExtract(void *out, const uint8_t *in, const CpuLayout *layout, int n);

/* Pixels of `in_pixel_stride` bytes to pixels of `out_pixel_stride`: byte c is byte picks[c], or
 * 255 for -1. */
typedef struct {
  int in_pixel_stride, out_pixel_stride;
  int picks[4];
} CpuRepack;

/* bias + the sum of factors[i] * in[i]; unless `limit` is 0, clamped to 0 ... limit, NaN to 0. */
typedef struct {
  const float *const *in;
  const float *factors;
  int count;
  float bias, limit;
} CpuMix;

/* Two weighted sums of the same rows. */
#define CPU_MIX_PAIR_ROWS 48
typedef struct {
  const float *in[CPU_MIX_PAIR_ROWS];
  float factors[2][CPU_MIX_PAIR_ROWS];
  int count;
} CpuMixPair;

/* As three CpuMix of the same three rows, which are first clamped unless `in_limit` is 0. */
typedef struct {
  const float *in[3];
  float matrix[3][3], bias[3];
  float in_limit, limit;
} CpuColorMap;

/* Pixels of four bytes: byte c is colour picks[c], or 255 for -1. */
typedef struct {
  int picks[4];
  bool streams; /* past the cache, to a multiple of four bytes */
} CpuColorPixels;

/* A horizontal filter works on groups of outputs; the shapes order a group's weights differently.
 */
#define CPU_GROUP 8
#define CPU_WIDE_GROUP 16
#define CPU_WINDOW 32
typedef enum {
  CPU_TAPS_NEAR,    /* each half of a group starts 0 to 3 samples after its first output */
  CPU_TAPS_PAIRS,   /* two taps */
  CPU_TAPS_QUADS,   /* a multiple of four taps */
  CPU_TAPS_WINDOWS, /* wide groups, whose taps are picked from windows of the row */
  CPU_N_TAP_SHAPES,
} CpuTapShape;

/* Output i is a weighted sum of the `count` samples from starts[i]. Both lists hold whole groups.
 */
typedef struct {
  const int32_t *starts;
  const float *weights;
  int count;
  /* CPU_TAPS_WINDOWS alone. A wide group has `parts` parts, 1 to 16 and a power of two, and each
   * step of a part takes that many taps of each of its outputs. */
  int parts, steps_per_window;
  const int32_t *windows; /* per part: the first sample of its first window */
  const uint8_t *places;  /* per part and lane: the sample of the first step, in that window */
} CpuTaps;

static inline size_t cpu_weight_index(CpuTapShape shape, const CpuTaps *taps, int output, int tap) {
  const int count = taps->count;
  if (shape == CPU_TAPS_WINDOWS) {
    const int within = tap & (taps->parts - 1);
    return ((size_t)(output / CPU_WIDE_GROUP) * count + (tap - within)) * CPU_WIDE_GROUP +
           (output % CPU_WIDE_GROUP * taps->parts + within);
  }
  size_t group = (size_t)(output / CPU_GROUP) * CPU_GROUP * count;
  int i = output % CPU_GROUP;
  if (shape == CPU_TAPS_NEAR)
    return group + (tap * CPU_GROUP + i);
  if (shape == CPU_TAPS_PAIRS)
    return group + ((i & 2) * 4 + (i & 4) + (i & 1) * 2 + tap);
  return group + (tap / 4 * 4 * CPU_GROUP + i % 4 * 8 + (i & 4) + tap % 4);
}

/* in[0] is sample number `origin`. */
typedef void CpuResample(float *out, const float *in, int origin, const CpuTaps *taps, int n);

/* A group of outputs with two taps each, taken straight from a row of bytes. */
#define CPU_GATHER_WINDOW 16
#define CPU_GATHER_ONE (1 << 14)
typedef struct {
  int32_t windows[2];             /* per half of the group: where its bytes begin in the row */
  uint16_t places[CPU_GROUP * 2]; /* per tap: its pixel's first byte within the window */
  int16_t weights[CPU_GROUP * 2];
} CpuGather;

/* Both filters at once, for one or two rows of bytes that begin at the first pixel. The channel
 * is byte `offset` of each pixel. */
typedef void CpuGatherRows(float *out, const CpuRows *rows, const float *weights, int offset,
                           const CpuGather *groups, int n);

/* One channel under a stencil. rows[input * height + row] starts at the first window's left. */
typedef struct {
  const float *const *rows;
  int width, height;
  const float *constants;
} CpuWindow;

typedef void CpuStencil(float *out, const CpuWindow *window, int n);

/* YUV to 8-bit RGB in 16-bit fixed point. Luma is scaled to 16 bits and chroma to 15. Their terms
 * are (luma * factor) >> 16 and (chroma * factor + 2^14) >> 15, and a colour is the sum of its
 * terms and its bias, shifted right by CPU_YUV_FRACTION and clamped. */
#define CPU_YUV_FRACTION 5
typedef struct {
  uint16_t luma;
  int16_t outer[2]; /* chroma 0 into colour 0, and chroma 1 into colour 2 */
  int16_t green[2];
  int16_t bias[3];
} CpuYuvMatrix;

/* Chroma has half of luma's width, and at least this many samples from first to last. */
#define CPU_YUV_LEAST_CHROMA 32
typedef struct {
  CpuYuvMatrix matrix;
  CpuSample sample;
  int bits;                             /* 8 to 10 */
  CpuLayout luma_layout, chroma_layout; /* luma's samples are 1 or 2 bytes apart; chroma's also 4 */
  /* Rows start at a whole pixel stride, all of which may be read; samples lie at an offset within
   * it. Chroma with a pixel stride above 1 has both channels in the same rows. */
  const uint8_t *luma, *chroma[2][2]; /* [channel][upper or lower row] */
  int luma_offset, chroma_offsets[2];
  ptrdiff_t luma_ahead;          /* the bytes to a later call's luma, to prefetch */
  const uint8_t *next_chroma[2]; /* likewise, that call's chroma, from its first pixel */
  int lower_weight;              /* in eighths */
  /* Pixel i lies at chroma sample (origin + 2 i) / 4, at most 2 outside first ... last. */
  int origin, first, last;
  uint8_t *out[3];
  int out_pixel_stride; /* 1 for planes; else the colours are neighbours, in order */
  bool alpha_first;     /* where a pixel stride of 4 has its byte of 255 */
  bool streams;         /* write past the cache; the caller ends with `drain` */
} CpuYuvRow;

/* Five rows of a Bayer mosaic, each from two samples before the first pixel. */
typedef struct {
  const float *rows[5];
  bool is_malvar;
  int odd_x, odd_y; /* of the first pixel, counted from a red one */
  float limit;
} CpuMosaic;

/* Positions in a warp's input, by axis; see WarpPosition. Each list has CPU_SLACK to spare. */
typedef struct {
  int32_t *whole[2];
  float *fraction[2];
} CpuPoints;

static inline CpuPoints cpu_points_from(const CpuPoints *points, int first) {
  return (CpuPoints){{points->whole[0] + first, points->whole[1] + first},
                     {points->fraction[0] + first, points->fraction[1] + first}};
}

/* A line of a warp's output, from point (x, y) on. A pixel has the map's `samples` points a side.
 */
typedef struct {
  const WarpMapParams *map;
  int model;
  const LensParams *lens;
  int size[2], x, y;
} CpuWarpLine;

/* Polynomials for the positions of CPU_CURVE_POINTS points in each of CPU_CURVES lines. Both start
 * at multiples of those numbers. */
#define CPU_CURVES 16
#define CPU_CURVE_POINTS 64
#define CPU_CURVE_TERMS 6
/* In pixels, along each axis. */
#define CPU_CURVE_ERROR 0x1.4p-16
/* The pixels around a point that hold its taps, on any grid of chroma. */
#define CPU_WARP_MARGIN 6
typedef struct {
  float terms[2][CPU_CURVE_TERMS][CPU_CURVES];
  int32_t anchors[2][CPU_CURVES]; /* the pixel that a curve counts from */
  int32_t fits[CPU_CURVES];       /* otherwise the line's curves must not be used */
  int32_t is_inside[CPU_CURVES];  /* the picture, by CPU_WARP_MARGIN */
} CpuCurves;

/* One channel of a warp's input where it is stored: `mask` of the bits from `bit` of each pixel. */
typedef struct {
  const uint8_t *pixels;
  ptrdiff_t stride;
  int bit;
} CpuWarpChannel;

/* One of a warp's inputs where it is stored, with at least 2 by 2 pixels
 * of `pixel_bytes` bytes, 1 to 4. Its edges are repeated. */
#define CPU_WARP_SOURCE_POINTS 256
typedef struct {
  CpuWarpChannel channel[4];
  int channels, pixel_bytes, mask, size[2];
  int taps, shift[2]; /* 1 or 2 taps */
  float site[2];
  float steps;  /* of a narrow cut; 0 for the source */
  int ahead[2]; /* the pixels from a point to one of a later call, to prefetch */
} CpuWarpSource;

/* A rectangle of one of a warp's inputs that holds all taps of the points to be sampled. */
typedef struct {
  const float *samples;
  int origin[2], pitch, channels;
  size_t channel_pitch;
  int taps, shift[2];
  float site[2];
} CpuWarpBlock;

typedef struct {
  unsigned min, max, nonzero;
  uint64_t sum, squares;
} CpuWholeTotals;

typedef struct {
  float min, max; /* of what is not NaN */
  double sum, squares;
} CpuFloatTotals;

/* Neighbours count in different copies, so that a flat picture does not wait on one counter. */
#define CPU_HISTOGRAM_COPIES 4
typedef struct {
  uint32_t counts[CPU_HISTOGRAM_COPIES][CPU_BINS];
} CpuHistogram;

typedef struct {
  CpuLoad *load[CPU_N_SAMPLES];
  CpuStore *store[CPU_N_SAMPLES];
  CpuExtract *extract[CPU_U16 + 1];
  /* Fixed point, with `steps` to a value of 1. Loading may read CPU_SLACK samples too many. */
  void (*load_narrow)(float *out, const CpuRows *rows, const float *weights, float steps, int n);
  void (*store_narrow)(int16_t *out, const float *in, float steps, int n);

  void (*mix)(float *out, const CpuMix *mix, int n);
  void (*mix_pair)(float *const *out, const CpuMixPair *mix, int n);
  void (*map_colors)(float *const *out, const CpuColorMap *map, int n);
  /* To the nearest whole number, ties to even, for values under 2^22. */
  void (*round)(float *out, const float *in, int n);
  /* These two write exactly `n` floats. */
  void (*fill)(float *out, float value, int n);
  void (*reverse)(float *out, const float *in, int n);
  /* out[i * pitch + j] = in[j][i], for CPU_TURNED_ROWS j, and i below `n` rounded up to four. */
  void (*transpose)(float *out, size_t pitch, const float *const *in, int n);

  /* Gives the first three channels. */
  void (*map_pixels)(float *const *out, const float *const *in, PixelFunction function,
                     const PixelParams *params, int n);
  void (*demosaic)(float *const *out, const CpuMosaic *mosaic, int n);
  void (*locate)(const CpuPoints *points, const CpuWarpLine *line, int n);
  void (*fit_curves)(CpuCurves *curves, const CpuWarpLine *line);
  /* As `locate`, for points of one curve. */
  void (*trace_curve)(const CpuPoints *points, const CpuCurves *curves, const CpuWarpLine *line,
                      int n);
  /* Widens `bounds`, the least and the greatest, to hold `n` values. */
  void (*bound)(int32_t *bounds, const int32_t *values, int n);
  void (*sample)(float *const *out, const CpuWarpBlock *block, const CpuPoints *points, int n);
  /* Of at most CPU_WARP_SOURCE_POINTS points, whose lists hold whole wide groups. With `is_inside`,
   * all are at least CPU_WARP_MARGIN pixels from the edges. */
  void (*sample_source)(float *const *out, const CpuWarpSource *source, const CpuPoints *points,
                        bool is_inside, int n);
  /* Mixes `color` in, by the share of each point's taps that lie outside a picture of `size`. */
  void (*mix_border)(float *values, const CpuPoints *points, const int *size, int taps, float color,
                     int n);
  /* The means of squares of `side` values a side, whose rows are n * side apart. */
  void (*average)(float *out, const float *in, int side, int n);

  /* These eight are NULL at a level that leaves their jobs to the general functions. */
  void (*repack)(uint8_t *out, const uint8_t *in, const CpuRepack *repack, int n);
  CpuGatherRows *gather;
  /* May read CPU_SLACK samples too many. */
  void (*sum_narrow)(float *out, const CpuRows *rows, const CpuWholeTaps *taps, int n);
  /* Copies floats past the cache. */
  void (*stream)(float *out, const float *in, int n);
  /* Stores four channels of bytes past the cache, as a CpuStore would. */
  void (*stream_pixels)(uint32_t *out, const float *const *in, int n);
  /* Maps and stores at once, for a limit of 255. */
  void (*store_colors)(uint8_t *out, const CpuColorMap *map, const CpuColorPixels *pixels, int n);
  void (*yuv_to_rgb)(const CpuYuvRow *row, int n);
  /* Makes this thread's streamed writes visible to others. */
  void (*drain)(void);

  CpuResample *resample[CPU_N_TAP_SHAPES]; /* CPU_TAPS_WINDOWS may be NULL */
  /* CPU_TAPS_WINDOWS of two rows at once; NULL with it. */
  void (*resample_pair)(float *const *out, const float *const *in, int origin, const CpuTaps *taps,
                        int n);
  /* NULL if there is no such stencil. */
  CpuStencil *(*find_stencil)(const char *name);

  /* These take 1 to 32768 values, side by side, and need no slack. */
  CpuWholeTotals (*total_whole[CPU_U16 + 1])(const void *codes, int n);
  CpuFloatTotals (*total_floats)(const float *values, int n);
  unsigned (*count_nonzero)(const float *values, int n);
  unsigned (*count_below)(const float *values, float threshold, int n);
  /* The sum of |value - saved|; the values are then saved. The next call's are `ahead`. */
  double (*change)(const float *values, float *saved, ptrdiff_t ahead, int n);
  void (*bin_bytes)(CpuHistogram *histogram, const uint8_t *codes, int n);
  void (*bin_floats)(CpuHistogram *histogram, const float *values, float origin, float scale,
                     int n);
} CpuKernels;

/* The highest level that this build and this processor have. */
CpuLevel cpu_best_level(void);
const char *cpu_level_name(CpuLevel level);
/* `level` is at most the best. */
void cpu_kernels_init(CpuKernels *kernels, CpuLevel level);
