/* Steps: a graph's nodes as one thread evaluates them.
 *
 * Before a tile, each step is bound to a slot and to the span of columns that its users need. Rows
 * are then pulled from the outputs backwards, and each step keeps its latest rows in a ring. */
#pragma once

#include "fusion/graph.h"
#include "kernels/cpu/kernels.h"

/* Columns x0 ... x1 - 1. */
typedef struct {
  int x0, x1;
} Span;

static inline int span_length(Span span) {
  return span.x1 - span.x0;
}

static inline int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/* Hands out parts of one block. Without a base it only adds up their sizes. */
typedef struct {
  guint8 *base;
  gsize used;
} Arena;

#define ARENA_ALIGNMENT 64
void *arena_take(Arena *arena, gsize size);

/* What the steps of one thread share. */
typedef struct {
  const CpuKernels *kernels;
  const FusionImage *source, *target;
} Frame;

typedef struct {
  float *data;
  int x0, pitch; /* the first column, and the floats from one channel to the next */
  int y, holders;
  gboolean fresh; /* not yet filled since the step was bound */
  gboolean blank; /* made of border alone, and so equal to the step's other blank rows */
} Row;

static inline float *row_at(const Row *row, int channel, int x) {
  return row->data + (gsize)channel * row->pitch + (x - row->x0);
}

typedef struct Step Step;
typedef struct WeightCache WeightCache;

typedef struct {
  /* Sets the step up, and takes the memory that it needs beside its ring. May be NULL. */
  void (*reserve)(Step *step, Arena *arena);
  /* Demands of the inputs what the step's slot and span need. May be NULL. */
  void (*bind)(Step *step);
  void (*fill)(Step *step, Row *row, int y);
} StepKind;

typedef struct {
  WeightCache *cache;
  const struct Weights *weights; /* of the bound slot */
} Filter;

/* How a step uses each of its inputs. */
typedef struct {
  int rows;                /* how many one output row needs, and the input should keep */
  double scale_x, scale_y; /* input samples per output sample, at most */
} Usage;

struct Step {
  const StepKind *kind;
  const FusionNode *node;
  const Frame *frame;
  int width, height, channels;
  int n_inputs;
  Step *inputs[FUSION_MAX_INPUTS];
  Usage usage;
  Step *earlier; /* the step before it among those that are bound together */

  /* What its users need, all together. */
  int n_users, rows_held;
  double least_lead, most_lead; /* rows by which they run ahead of the outputs */
  double scale;                 /* columns per column of the pass */

  int slot;
  Span span;
  int n_rows;
  Row *rows;
  float *ring;

  union {
    struct {
      Filter across, down;
    } resample;
    struct {
      CpuMix mixes[FUSION_MAX_CHANNELS];
      float factors[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS];
      const float *terms[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS];
      guint8 columns[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS]; /* of the matrix, per term */
    } affine;
    struct {
      CpuStencil *function;
      const float **lines;
      Row **held;
    } stencil;
    struct {
      float *block;
      int first;
    } transpose;
  };
};

/* Steps are bound in three moves: clear `last` and all that are earlier, demand what is needed,
 * and bind them. */
void steps_clear(Step *last);
void step_demand(Step *step, int slot, Span span);
void steps_bind(Step *last);

/* The row stays as it is until it is released. */
Row *step_pull(Step *step, int y);

static inline void row_release(Row *row) {
  row->holders--;
}

void step_reserve(Step *step, Arena *arena);
/* The floats that a channel of `columns` takes in a ring. */
int step_pitch(int columns);

static inline CpuSample packing_sample(const FusionPacking *packing) {
  G_STATIC_ASSERT((int)FUSION_U16 == CPU_U16 && (int)FUSION_F32 == CPU_F32);
  return (CpuSample)packing->sample;
}

static inline CpuLayout packing_layout(const FusionPacking *packing, int channel) {
  return (CpuLayout){packing->components[channel].step, packing->shift, (1U << packing->bits) - 1};
}

static inline guint8 *packing_address(const FusionPacking *packing, int channel,
                                      const FusionImage *image, int slot, int x, int y) {
  FusionComponent at = packing->components[channel];
  return image->data[at.plane] + slot * image->slot_stride[at.plane] + y * image->stride[at.plane] +
         (at.offset + (gsize)x * at.step) * fusion_sample_size(packing->sample);
}

static inline const guint8 *read_address(const FusionNode *node, int channel,
                                         const FusionImage *source, int slot, int x, int y) {
  return packing_address(&node->read.packing, channel, source, slot, node->read.left + x,
                         node->read.top + y);
}

/* The same for the pixel's first element, whichever channel that is. */
static inline const guint8 *read_pixel_address(const FusionNode *node, int channel,
                                               const FusionImage *source, int slot, int x, int y) {
  const FusionPacking *packing = &node->read.packing;
  return read_address(node, channel, source, slot, x, y) -
         (gsize)packing->components[channel].offset * fusion_sample_size(packing->sample);
}

/* A weighted sum of `count` rows from `y`. The next one is expected `advance` rows further down. */
typedef struct {
  int y, count, advance;
  const float *weights;
} RowSum;

/* How many rows ahead to prefetch. `row` still has an earlier row's number, which tells a picture
 * that is read upwards; and short rows take too little time for the next to arrive. */
static inline int step_lookahead(const Step *step, const Row *row, int y) {
  int rows = span_length(step->span) > 512 ? 2 : 6;
  return y < row->y ? -rows : rows;
}

/* Fills `row` from a slot of the READ node. */
void step_load(const Step *step, Row *row, const FusionNode *read, int slot, RowSum sum);

extern const StepKind read_step, affine_step, round_step, stencil_step;
extern const StepKind remap_step, border_step, transpose_step;
/* A vertical step with no input filters the source's rows as it loads them. */
extern const StepKind vertical_step, horizontal_step;
/* Both halves at once, for a node that resample_can_gather(). */
extern const StepKind gather_step;

/* The rows that a vertical step holds at once. */
#define VERTICAL_BATCH 16
/* A transpose turns this many of its input's columns at a time, and holds four rows. */
#define TRANSPOSE_BLOCK 128
#define TRANSPOSE_ROWS 4
