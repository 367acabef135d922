/* A row output takes the rows of one output, and writes them, measures them or both. */
#pragma once

#include "fusion/cpu/reducer.h"
#include "fusion/cpu/yuv.h"

/* Channels that lie side by side in a plane, and so are stored together. */
typedef struct {
  int n_channels;
  int channels[FUSION_MAX_CHANNELS];
  /* Where the source's bytes are only moved: a channel of the plane that they come from. */
  int read_channel;
  CpuRepack repack;
} Bundle;

typedef struct RowOutput RowOutput;
struct RowOutput {
  const RowContext *context;
  const FusionOutput *output;
  void (*run)(RowOutput *self, int y);
  RowNode *row_node;
  const StoredCut *stored;        /* the cut that it writes, or NULL */
  const FusionNode *read;         /* instead of a row node */
  int picks[FUSION_MAX_CHANNELS]; /* the row node's channel for each, or -1 for all ones */
  int n_bundles;
  Bundle bundles[FUSION_MAX_CHANNELS];
  TileReducer reducer;
  YuvToRgb yuv;
  guint8 *unwritten;  /* a row of each colour, where `yuv` is only measured */
  gboolean moves_yuv; /* the caller must set a row node that gives the pixels of `yuv`, moved */
  gboolean streams;
  int slot;
  Span span;
};

/* Returns the node whose row node the caller must set, or NULL if the row output reads the source
 * itself. */
const FusionNode *row_output_init(RowOutput *self, const RowContext *context,
                                  const FusionGraph *graph, const FusionOutput *output);
void row_output_reserve(RowOutput *self, Arena *arena);

/* `span` and `y` are on the pass's grid. */
void row_output_bind(RowOutput *self, int slot, Span span);
/* Returns the first of `totals` that the row output does not use. */
FusionTotals *row_output_begin_tile(RowOutput *self, FusionTotals *totals);
void row_output_run(RowOutput *self, int y);
void row_output_end_tile(RowOutput *self);
