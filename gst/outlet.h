/* What lies downstream of an element, and where its output buffers come from. */
#pragma once

#include "route.h"

#define FUSED_MAX_NEIGHBOURS 32

typedef struct {
  gboolean is_current; /* FALSE: downstream must be asked again */
  gboolean was_answered;
  gboolean takes_video_meta;
  guint n_neighbours; /* fused elements that get each buffer; 0 if anything else may */
  FusedWishes neighbours[FUSED_MAX_NEIGHBOURS];
  guint min_buffers, max_buffers;
  GstBufferPool *offered;
  FusedStream *offered_stream;
  GstAllocationParams params;

  GstBufferPool *pool; /* made for the first buffer that is stored */
  FusedDevice *pool_device;
} FusedOutlet;

/* Sends the allocation query and walks the pads. */
void fused_outlet_survey(FusedOutlet *outlet, GstPad *srcpad);
void fused_outlet_clear(FusedOutlet *outlet);

gboolean fused_outlet_can_defer(const FusedOutlet *outlet, const FusedWishes *wishes);
/* `stream` is used for CUDA output unless downstream has one; it may be NULL. */
GstFlowReturn fused_outlet_acquire(FusedOutlet *outlet, GstPad *srcpad, const FusedCaps *caps,
                                   const FusedRoute *route, FusedStream *stream, GstBuffer **buffer,
                                   GError **error);

/* Finds the fused elements that get what `srcpad` pushes in the same thread, with nothing between
 * that needs pixels. Returns 0 unless every branch ends in one. */
guint fused_find_neighbours(GstPad *srcpad, FusedWishes neighbours[FUSED_MAX_NEIGHBOURS]);
/* The fused elements that get the caps of `srcpad` as they are, in the same thread. */
GPtrArray *fused_find_receivers(GstPad *srcpad);
