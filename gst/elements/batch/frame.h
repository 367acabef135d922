/* One frame of one source, from the sink pad until a batch has taken it. */
#pragma once

#include "base/element.h"
#include "chain/stack.h"

/* The slots that all sources give. Immutable, and reference-counted by g_atomic_rc_box. */
typedef struct {
  GstStructure *structure; /* sized for one slot, with no frame rate */
  GstStructure *key;       /* the fields of that on which sources must agree */
  FusedCaps caps;
  guint source_id; /* whose caps these were */
  guint serial;    /* rises with each new format */
} BatchFormat;

void batch_format_unref(BatchFormat *format);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchFormat, batch_format_unref)

/* A sink pad's; atomic, and reference-counted by g_atomic_rc_box. */
typedef struct {
  guint64 frames, dropped;
} BatchCounters;

/* A frame with more boxes than its element has slots comes in several buffers. */
typedef struct {
  GstBuffer *buffer; /* in a frame, NULL unless it has metas for the batch */
  FusedChain chain;
  GBytes *geometry; /* may be NULL */
} BatchPiece;

typedef struct {
  GstFusedSourceInfo source;
  BatchPiece *pieces; /* `only_piece`, unless there are more */
  guint n_pieces;     /* none for a gap */
  int n_slots;        /* that are valid */
  BatchFormat *format;
  GstSample *kept;
  BatchCounters *counters;
  gboolean has_measurements;
  gint64 arrival; /* on the monotonic clock; the collector's */
  BatchPiece only_piece;
} BatchFrame;

BatchFrame *batch_frame_new(const GstFusedSourceInfo *source, BatchCounters *counters);
/* Takes its own references, and adopts the chain's measurements. */
void batch_frame_add(BatchFrame *frame, const BatchPiece *piece, BatchFormat *format,
                     GstFusedElement *element);
BatchFrame *batch_frame_ref(BatchFrame *frame);
void batch_frame_unref(BatchFrame *frame);

/* Fetches into this core's cache what stacking the frame will touch. Its source's core wrote all
 * that, and the atomic counts in between would make each miss wait for the last. */
void batch_frame_prefetch(const BatchFrame *frame);

/* The first run of valid slots from slot `from` on; it has none if there is none. */
FusionSlots batch_piece_valid_slots(const BatchPiece *piece, int from);

/* Takes the measurements that no launch has, and waits for the others. For any thread. */
void batch_frame_measure(BatchFrame *frame, GstFusedElement *element);
/* Takes `frame`, which no batch will show, measures it and counts it. */
void batch_frame_drop(BatchFrame *frame, GstFusedElement *element);
