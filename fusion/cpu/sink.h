/* A sink takes the rows of one output, and writes them, measures them or both. */
#pragma once

#include "fusion/cpu/tally.h"
#include "fusion/cpu/yuv.h"

/* Channels that lie side by side in a plane, and so are stored together. */
typedef struct {
  int n_channels;
  int channels[FUSION_MAX_CHANNELS];
  /* Where the source's bytes are only moved: a channel of the plane that they come from. */
  int read_channel;
  CpuRepack repack;
} Bundle;

typedef struct Sink Sink;
struct Sink {
  const Frame *frame;
  const FusionOutput *output;
  void (*run)(Sink *sink, int y);
  Step *step;
  const FusionNode *read;         /* instead of a step */
  int picks[FUSION_MAX_CHANNELS]; /* per channel of the output: the step's, or -1 for all ones */
  int n_bundles;
  Bundle bundles[FUSION_MAX_CHANNELS];
  Tallier tallier;
  YuvToRgb yuv;
  guint8 *unwritten; /* a row of each colour, where `yuv` is only measured */
  gboolean streams;
  int slot;
  Span span;
};

/* Returns the node whose step the caller must set, or NULL if the sink reads the source itself. */
const FusionNode *sink_init(Sink *sink, const Frame *frame, const FusionGraph *graph,
                            const FusionOutput *output);
void sink_reserve(Sink *sink, Arena *arena);

/* `span` and `y` are on the pass's grid. */
void sink_bind(Sink *sink, int slot, Span span);
/* Returns the first of `tallies` that the sink does not use. */
FusionTally *sink_begin_tile(Sink *sink, FusionTally *tallies);
void sink_run(Sink *sink, int y);
void sink_end_tile(Sink *sink);
