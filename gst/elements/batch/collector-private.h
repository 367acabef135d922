/* Shared by collector.c, arrivals.c and turns.c. The lock must be held. */
#pragma once

#include "elements/batch/collector.h"

static inline BatchSource *batch_collector_source(const BatchCollector *collector, guint index) {
  return collector->sources->pdata[index];
}

static inline gint64 batch_microseconds(guint64 nanoseconds) {
  return (gint64)(nanoseconds / 1000);
}

static inline gboolean batch_collector_takes_frames(const BatchCollector *collector,
                                                    const BatchSource *source) {
  return collector->is_running && source->is_member && !source->is_flushing &&
         !source->is_inactive && !source->is_stopping;
}

/* Takes the lock, on the way of every frame. */
void batch_collector_lock(BatchCollector *collector);

gboolean batch_collector_keeps_latest(const BatchCollector *collector, const BatchSource *source);
gboolean batch_collector_is_ready(const BatchCollector *collector, gint64 now);
/* Must follow each change of `source`. */
void batch_collector_update(BatchCollector *collector, BatchSource *source);
/* Queues the `fused-source` message. */
void batch_collector_announce(BatchCollector *collector, const BatchSource *source,
                              const char *state);
/* Tells downstream that the source's next frame does not follow its last. */
void batch_collector_send_break(BatchCollector *collector, const BatchSource *source);
/* Marks a blocked source to be woken. */
void batch_collector_make_due(BatchCollector *collector, BatchSource *source);
/* Releases the lock, and wakes a few of those, each of which must call this in turn. */
void batch_collector_unlock_and_wake(BatchCollector *collector);
/* The same, and posts the queued messages in order. */
void batch_collector_unlock(BatchCollector *collector);
/* For a change that concerns every source, or the times at which they stall. */
void batch_collector_update_all_and_unlock(BatchCollector *collector);
