/* The launch argument's pieces, as both the host and the device see them. Whatever only feeds a
 * kernel is here; whatever shapes it is a template argument. */
#ifndef FUSED_PARAMETERS_H
#define FUSED_PARAMETERS_H

#ifndef __cplusplus
#include "kernels/common/parameters.h"
#endif

enum { BLOCK_THREADS = 256, BLOCK_WARPS = BLOCK_THREADS / 32, HISTOGRAM_BINS = 256 };

/* At the start of the argument. */
typedef struct {
  unsigned long long overflow; /* what did not fit in the argument */
  unsigned long long partials; /* blocks' partial results and tickets; all ones between launches */
  unsigned long long bins;     /* histograms being added up; zero between launches */
  unsigned long long results;  /* in host memory */
} GlobalParams;

/* A row of the joint kernel's grid. A table of these comes first, and then the subjobs' arguments.
 */
enum { JOINT_ALIGNMENT = 16 };
typedef struct {
  unsigned argument; /* in bytes from the start of the table */
  unsigned kind;
  unsigned first_block, end_block; /* the row's first of the subjob's blocks, and how many it has */
} JointRow;

/* n / d is (n * factor) >> shift, for n under 2^31. */
typedef struct {
  unsigned factor, shift, value;
} Divisor;

typedef struct {
  unsigned first_block, end_block, tiles;
  Divisor blocks_per_slot, tiles_per_row;
  int log_width, log_height;  /* of a tile */
  unsigned partials, results; /* in 64-bit words */
  unsigned scratch;           /* 0: the reducers meet at the start of shared memory */
} PassParams;

typedef struct {
  unsigned long long data;
  unsigned stride, slot_stride;
} PlaneParams;

typedef struct {
  PlaneParams planes[4];
  int left, width, height;
} ImageParams;

typedef struct {
  float matrix[4][4], bias[4], limit;
} AffineParams;

typedef struct {
  int from, x, y;
} ShiftParams;

typedef struct {
  int x0, y0, x1, y1;
} BoxParams;

typedef struct {
  float color[4];
} BorderParams;

/* Pixel i's first tap is the whole part of origin + i * scale. These have 32 fractional bits, since
 * a float would be off by a quarter of a code at the far edge. */
typedef struct {
  long long origin[2], scale[2];
  unsigned short first[2], last[2], length[2]; /* the crop, and how many of its samples are taps */
  int from;
} SamplingParams;

typedef struct {
  int origin[2], first[2], last[2];
} DoublingParams;

/* Row y is centred on (origin + y * scale) / 4. */
typedef struct {
  int origin, scale;
  int parities; /* bit y & 1 is that of the rows that row y reads */
  int last_row, last_input_row;
} FieldsParams;

#define WARP_ORIGIN 0x1.8p20 /* see WarpCoordinate */

typedef struct {
  LensParams lens;
  double chroma_origin[2];             /* what takes a scaled WarpCoordinate to chroma's grid */
  double steps[WARP_MOST_SAMPLES + 1]; /* between a pixel's samples, by their number */
  int size[2], chroma_size[2];
  float color[4];
} WarpParams;

typedef struct {
  int width, height;
  float limit;
} DemosaicParams;

typedef struct {
  int offset, pitch, channel_pitch; /* of the buffer, in floats of shared memory */
  int tables[2], entry_sizes[2];    /* of a separable resample's weights */
  int width, height;                /* of the picture */
  int margins[2];                   /* how far past its edges it is continued */
  float middle;                     /* what its halves count from; their pitches are in halves */
} BufferParams;

/* The words before a Band's blocks, and the zeros on each side of a BandedStencil's weights. */
enum { BAND_HEAD = 36, BAND_MARGIN = 36 };

typedef struct {
  unsigned long long saved;
  float bin_origin, bin_scale, threshold;
  unsigned shared_bins, bins, result_bins; /* the last two in counts */
} ReducerParams;

/* A reducer's words, per channel and in this order, less those that it does not need. */
enum {
  WORD_LEAST,    /* an order key, inverted; the inverted position in the low half */
  WORD_GREATEST, /* likewise, the key not inverted */
  WORD_SUM,
  WORD_SQUARES,
  WORD_NONZERO,
  WORD_BELOW,
  WORD_CHANGE,
  N_WORDS
};

/* The order keys of integer codes. A key of 0 means that there was no sample. */
enum { LEAST_KEY_BASE = 65536, GREATEST_KEY_BASE = 1 };

#endif
