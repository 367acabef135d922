/* Row nodes: a graph's nodes as one thread evaluates them.
 *
 * Before a tile, each row node is bound to a slot and to the span of columns that its users need.
 * Rows are then pulled from the outputs backwards, and each row node keeps its latest rows in a
 * ring. */
#pragma once

#include "fusion/cpu/cascade.h"
#include "fusion/cpu/narrow-cuts.h"
#include "fusion/cpu/placement.h"
#include "fusion/cpu/row-arena.h"
#include "kernels/cpu/kernels.h"

/* Columns x0 ... x1 - 1. */
typedef struct {
  int x0, x1;
} Span;

static inline int span_length(Span span) {
  return span.x1 - span.x0;
}

/* What the row nodes of one thread share. */
typedef struct {
  const CpuKernels *kernels;
  const FusionImage *source, *target, *copy;
} RowContext;

typedef struct {
  float *channels[FUSION_MAX_CHANNELS]; /* from column x0; in `room`, unless they are borrowed */
  float *room;
  int x0, pitch; /* the first column, and the floats of `room` for each channel */
  int y, holders;
  gboolean fresh; /* not yet filled since the row node was bound */
  gboolean blank; /* made of border alone, and so equal to the row node's other blank rows */
} Row;

static inline float *row_at(const Row *row, int channel, int x) {
  return row->channels[channel] + (x - row->x0);
}

static inline void row_use_own_room(Row *row, int channels) {
  for (int c = 0; c < channels; c++)
    row->channels[c] = row->room + (gsize)c * row->pitch;
}

typedef struct RowNode RowNode;
typedef struct PartialRow PartialRow;
typedef struct WeightCache WeightCache;
typedef struct WarpLocator WarpLocator;
typedef struct WarpRoom WarpRoom;
typedef struct WarpSourceRoom WarpSourceRoom;
typedef struct YuvToRgb YuvToRgb;

typedef struct {
  /* Sets the row node up, and takes the memory that it needs beside its ring. May be NULL. */
  void (*reserve)(RowNode *self, Arena *arena);
  /* Demands of the inputs what the row node's slot and span need. May be NULL. */
  void (*bind)(RowNode *self);
  void (*fill)(RowNode *self, Row *row, int y);
  gboolean owns_inputs; /* it binds them itself, block by block */
} RowNodeClass;

typedef struct {
  WeightCache *cache;
  const struct Weights *weights; /* of the bound slot */
} Filter;

/* How a row node uses each of its inputs. */
typedef struct {
  int rows;                /* how many one output row needs, and the input should keep */
  double scale_x, scale_y; /* input samples per output sample, at most */
} Usage;

/* `runs` rectangles of about this size, each computed from cold rings. Within one, `gaps` leave out
 * `skipped` rows in all, beside the `rows` that are computed. */
typedef struct {
  double runs, columns, rows;
  double gaps, skipped;
} Footprint;

struct RowNode {
  const RowNodeClass *class;
  const FusionNode *node;
  const RowContext *context;
  int width, height, channels;
  int n_inputs;
  RowNode *inputs[FUSION_MAX_INPUTS];
  const StoredCut *stored; /* the cut that it loads in place of the source, or NULL */
  Usage usage;
  RowNode *earlier;        /* the row node before it among those that are bound together */
  const FusionNode *gives; /* the node whose values it has; NULL for a step towards them */
  gboolean ends_cascade, flips_rows;
  gboolean fills_pairs; /* it may fill the next row too, for which its ring has room */
  Placement placement;

  /* What its users need, all together. */
  int n_users, rows_held;
  double least_lead, most_lead; /* rows by which they run ahead of the outputs */
  double scale;                 /* columns per column of the pass */
  gboolean runs_upwards;        /* they ask for its rows from the bottom to the top */
  Footprint footprint;          /* while it is priced */

  int slot;
  Span span;
  int n_rows;
  Row *rows;
  float *ring;

  union {
    struct {
      Cascade cascade;
      Filter across, down;
      gboolean is_second; /* of two halves */
      int next_row;       /* after those that were last filled */
      int from;           /* the input's slot */
      int n_ahead;        /* later rows that are summed beside the one that is filled */
      PartialRow *partials;
      /* Of a coverage. */
      float colors[FUSION_MAX_CHANNELS];
      float *covered;
    } resample;
    struct {
      CpuMix mixes[FUSION_MAX_CHANNELS];
      float factors[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS];
      const float *terms[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS];
      gboolean borrows[FUSION_MAX_CHANNELS]; /* a channel that is an input's, unchanged */
      guint8 columns[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS]; /* of the matrix, per term */
    } affine;
    struct {
      CpuStencil *function;
      const float **lines;
      Row **held;
      gboolean second_is_wider; /* and so goes first */
    } stencil;
    struct {
      float *block;
      int first, first_column; /* of the block: its own row, and the input's column */
    } transpose;
    struct {
      WarpLocator *locator;
      WarpRoom *room;
      WarpSourceRoom *source_room;
      const StoredCut *cuts[FUSION_MAX_INPUTS]; /* that it reads itself; NULL for the source */
      float *rows;
      int first; /* of the rows */
      gboolean uses_curves;
    } warp;
    CpuColorMap color_map;
    YuvToRgb *yuv;
  };
};

/* Row nodes are bound in three moves: clear `last` and all that are earlier, demand what is needed,
 * and bind them. */
void row_nodes_clear(RowNode *last);
void row_node_demand(RowNode *self, int slot, Span span);
void row_nodes_bind(RowNode *last);
/* The `bind` of a class that needs its own span of each input. */
void row_node_bind_in_place(RowNode *self);

/* The row stays as it is until it is released. */
Row *row_node_pull(RowNode *self, int y);

/* Computes `count` rows from `y` in the row node's own order, for a user that then takes them in
 * another. Each turn back would make all filters before it fill their windows again, which is
 * exponential in their number. */
void row_node_pull_in_order(RowNode *self, int y, int count);

/* Whether the row node's row may point into one of `input` instead of copying it. That stays as it
 * is until the row node itself pulls another. */
static inline gboolean row_node_may_borrow(const RowNode *self, const RowNode *input) {
  return self->n_rows == 1 && input->n_users == 1;
}

/* Fills `row` from a line of the row node's own block, which is laid out as a row's room is. */
void row_node_take_line(const RowNode *self, Row *row, float *line);

static inline void row_release(Row *row) {
  row->holders--;
}

void row_node_reserve(RowNode *self, Arena *arena);
/* The floats that a channel of `columns` takes in a ring. */
int ring_pitch(int columns);

static inline CpuSample packing_sample(const FusionPacking *packing) {
  G_STATIC_ASSERT((int)FUSION_U16 == CPU_U16 && (int)FUSION_U10_PACKED == CPU_U10_PACKED);
  return (CpuSample)packing->sample;
}

static inline CpuLayout packing_layout(const FusionPacking *packing, int channel) {
  return (CpuLayout){.pixel_stride = packing->components[channel].pixel_stride,
                     .shift = packing->shift,
                     .mask = (1U << packing->bits) - 1};
}

static inline guint8 *packing_address(const FusionPacking *packing, int channel,
                                      const FusionImage *image, int slot, int x, int y) {
  FusionComponent at = packing->components[channel];
  return image->data[at.plane] + slot * image->slot_stride[at.plane] + y * image->stride[at.plane] +
         fusion_element_start(packing->sample, at.offset + (gsize)x * at.pixel_stride);
}

static inline const guint8 *read_address(const FusionNode *node, int channel,
                                         const FusionImage *source, int slot, int x, int y) {
  return packing_address(&node->read.packing, channel, source, slot, node->read.left + x,
                         node->read.top + y);
}

/* The address of the pixel's first element, whichever channel that is. */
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
  const CpuWholeTaps *whole; /* for a narrow cut whose step is 1, if they are precise enough */
} RowSum;

/* How many rows ahead to prefetch. `row` still has an earlier row's number, which tells a picture
 * that is read upwards; and short rows take too little time for the next to arrive. */
static inline int row_node_lookahead(const RowNode *self, const Row *row, int y) {
  int rows = span_length(self->span) > 512 ? 2 : 6;
  return y < row->y ? -rows : rows;
}

/* Fills `row` from a slot of `from`, which is a READ node or the row node's cut. */
void row_node_load(const RowNode *self, Row *row, const FusionNode *from, int slot,
                   const RowSum *sum);

extern const RowNodeClass read_row_class, affine_row_class, round_row_class, stencil_row_class;
extern const RowNodeClass remap_row_class, border_row_class, transpose_row_class, fields_row_class;
extern const RowNodeClass pixel_row_class, demosaic_row_class, warp_row_class,
    warp_source_row_class;
/* A vertical row node with no input filters the source's rows, or a cut's, as it loads them. */
extern const RowNodeClass vertical_row_class, horizontal_row_class;
/* Both halves at once, for a node that resample_can_gather(). */
extern const RowNodeClass gather_row_class;
/* Adds `colors` as far as the weights of a cascade that ends in a border fall short of 1. */
extern const RowNodeClass coverage_row_class;

/* A wider vertical filter that cannot sum ahead computes its rows again rather than keep them. */
#define MAX_KEPT_TAPS 64
/* The rows that a vertical row node holds at once. */
#define VERTICAL_BATCH 16
/* A transpose turns this many of its input's columns at a time, and holds this many rows. */
#define TRANSPOSE_BLOCK 128
#define TRANSPOSE_ROWS CPU_TURNED_ROWS
/* A warp makes this many rows at a time, in pieces whose width depends on a pixel's samples. */
#define WARP_ROWS 16
