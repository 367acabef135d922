/* A stack: the frames whose slots make up one batch or clip, each still with its own chain. It is
 * the source of a chain that computes them all in one launch. Immutable once it is closed. */
#pragma once

#include "chain/chain.h"
#include "meta/stages.h"

/* Some slots of one frame. */
typedef struct {
  FusedChain chain; /* has no stack itself */
  FusionSlots slots;
  guint64 id; /* under which its plan is kept from one stack to the next */
} FusedStackInput;

/* What the stack's metas say about an input. All is borrowed. */
typedef struct {
  GstBuffer *buffer; /* has its boxes and statistics; may be NULL */
  gboolean is_more;  /* more slots of the last input's buffer, which bring no more measures */
  GBytes *geometry;  /* may be NULL */
  GstFusedSourceInfo source;
  GstSample *frame; /* for gst_fused_buffer_get_source_frame(), or NULL */
} FusedStackLabel;

struct FusedStack {
  FusionPicture picture;
  GArray *inputs; /* of FusedStackInput, with their chains retained */
  int n_used;     /* slots */

  /* Gets the whole output of the last input, from the first run that can write it. Its buffer is
   * borrowed, so as to stay writable: the lender sets `is_copied` before it lets that go. */
  FusedBufferLayout copy;
  GMutex copy_lock; /* held during that run */
  gboolean is_copied;

  /* Until it is closed. */
  GstBuffer *buffer;
  FusedGeometryDraft geometry;
  GPtrArray *stats;
};

FusedStack *fused_stack_new(const FusionPicture *picture);
/* Whether it has boxes or statistics. */
gboolean fused_stack_takes_metas_of(GstBuffer *buffer);
/* The slots must fit. `label->source.is_last` is for the last of them. */
void fused_stack_add(FusedStack *stack, const FusedStackInput *input, const FusedStackLabel *label);

/* Returns an empty buffer that owns the stack and has its metas, but for `*geometry`. `chain` reads
 * from that buffer, and has no operation yet. */
GstBuffer *fused_stack_close(FusedStack *stack, FusedChainInfo *info, FusedChain *chain,
                             GBytes **geometry);

static inline const FusedStackInput *fused_stack_input(const FusedStack *stack, guint index) {
  return &g_array_index(stack->inputs, FusedStackInput, index);
}
