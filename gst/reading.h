/* One fusedreduce's measurement of one frame. It travels with the deferred frame, and is taken
 * exactly once: by the chain's launch, by a map, or by the element after its push. */
#pragma once

#include "fusion/fusion.h"
#include "records.h"

typedef struct {
  GstElement *element;
  const FusionPicture *picture;
  FusionMeasures measures;
  FusionHistory *history;
  GBytes *geometry; /* tells which slots are valid; may be NULL */
  gboolean post_messages, attach_meta;
  GstClockTime timestamp, stream_time, running_time, duration;
} FusedRequest;

typedef struct FusedReading FusedReading;

FusedReading *fused_reading_new(const FusedRequest *request);
FusedReading *fused_reading_ref(FusedReading *reading);
void fused_reading_unref(FusedReading *reading);

/* Returns TRUE to one caller only, who must then finish it. For others it clears `readout`. */
gboolean fused_reading_claim(FusedReading *reading, FusionReadout *readout);
gboolean fused_reading_is_claimed(FusedReading *reading);
/* Posts the messages, if the readout was filled. */
void fused_reading_finish(FusedReading *reading, gboolean is_filled);
/* Waits for whoever claimed it. Returns borrowed records for the statistics meta, or NULL. */
GBytes *fused_reading_wait(FusedReading *reading);
