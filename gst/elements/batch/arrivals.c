/* The collector as a source's thread sees it. */
#include "elements/batch/collector-private.h"
#include "elements/batch/upstream.h"

/* How long a source is blocked before each look at whether it is being stopped. */
#define LOOK_UPSTREAM_MICROSECONDS (G_USEC_PER_SEC / 4)
/* How long a source waits for the first one's caps, which its own thread may be about to send. */
#define FIRST_CAPS_MICROSECONDS G_USEC_PER_SEC

/* The application may stop a source's elements before it releases the pad. They then wait for this
 * thread, and no event says so. This releases the lock for a while. */
static void look_upstream(BatchCollector *collector, BatchSource *source) {
  g_mutex_unlock(&collector->lock);
  const gboolean is_stopping = batch_upstream_is_stopping(source->pad);
  g_mutex_lock(&collector->lock);
  source->is_stopping = is_stopping;
}

/* Waits until the source's frame has been taken, and `next` has moved up; or as long as it may. */
static void block(BatchCollector *collector, BatchSource *source, BatchFrame *next) {
  const BatchFrame *earlier = source->waiting;
  source->next = next;
  source->is_blocked = TRUE;
  while (source->waiting == earlier && batch_collector_takes_frames(collector, source) &&
         !((collector->is_busy || collector->is_held) &&
           batch_collector_keeps_latest(collector, source))) {
    source->is_due = source->link.data != NULL;
    batch_collector_update(collector, source);
    if (!g_queue_is_empty(&collector->due)) {
      batch_collector_unlock_and_wake(collector);
      batch_collector_lock(collector);
    } else if (!g_cond_wait_until(&source->wake, &collector->lock,
                                  g_get_monotonic_time() + LOOK_UPSTREAM_MICROSECONDS)) {
      look_upstream(collector, source);
    }
  }
  if (g_steal_pointer(&source->link.data))
    g_queue_unlink(&collector->due, &source->link);
  source->is_blocked = source->is_due = FALSE;
}

static void note_life(BatchCollector *collector, BatchSource *source) {
  source->last_seen = g_get_monotonic_time();
  source->has_eos = FALSE;
  if (source->state != BATCH_RUNNING)
    batch_collector_announce(collector, source,
                             source->has_started && source->state == BATCH_STALLED ? "resumed"
                                                                                   : "started");
  source->state = BATCH_RUNNING;
  source->has_started = TRUE;
}

/* Returns the frame to drop. */
static BatchFrame *put(BatchCollector *collector, BatchSource *source, BatchFrame *frame) {
  const gboolean keeps_latest = batch_collector_keeps_latest(collector, source);
  note_life(collector, source);
  if (!frame->arrival)
    frame->arrival = source->last_seen;
  if (!source->waiting) {
    source->waiting = frame;
    return NULL;
  }
  if (keeps_latest && frame->n_slots == 0)
    return frame;
  if (!keeps_latest || source->waiting->n_slots > 0) {
    block(collector, source, frame);
    if (!g_steal_pointer(&source->next))
      return NULL;
    if (!batch_collector_takes_frames(collector, source))
      return g_steal_pointer(&source->waiting);
  }
  /* The newer frame inherits the wait, or a fast source would never have waited longest. */
  frame->arrival = source->waiting->arrival;
  return g_steal_pointer(&source->waiting);
}

BatchFrame *batch_collector_submit(BatchCollector *collector, BatchSource *source,
                                   BatchFrame *frame, GstFlowReturn *flow) {
  batch_collector_lock(collector);
  BatchFrame *dropped = frame;
  if (batch_collector_takes_frames(collector, source))
    dropped = put(collector, source, frame);
  else if (source->waiting)
    dropped = g_steal_pointer(&source->waiting);
  *flow = batch_collector_takes_frames(collector, source) ? collector->flow : GST_FLOW_FLUSHING;
  if (!dropped || dropped == frame)
    source->is_stopping = FALSE;
  batch_collector_update(collector, source);
  batch_collector_unlock(collector);
  return dropped;
}

BatchFrame *batch_collector_withdraw(BatchCollector *collector, BatchSource *source) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
  BatchFrame *frame = g_steal_pointer(&source->waiting);
  source->has_eos = FALSE;
  batch_collector_update(collector, source);
  return frame;
}

void batch_collector_drain(BatchCollector *collector, BatchSource *source) {
  g_mutex_lock(&collector->lock);
  if (source->waiting)
    block(collector, source, NULL);
  source->is_stopping = FALSE;
  batch_collector_update(collector, source);
  batch_collector_unlock(collector);
}

/* The source's stream is cut off here, or with `is_cut` FALSE starts anew. */
static void cut_and_unlock(BatchCollector *collector, BatchSource *source, gboolean is_cut) {
  source->has_eos = FALSE;
  source->last_seen = g_get_monotonic_time();
  if (!is_cut && source->state == BATCH_ENDED)
    source->state = BATCH_NEW;
  if (!is_cut)
    batch_collector_send_break(collector, source);
  batch_collector_update(collector, source);
  g_cond_signal(&source->wake);
  batch_collector_unlock(collector);
}

void batch_collector_set_flushing(BatchCollector *collector, BatchSource *source,
                                  gboolean is_flushing) {
  g_mutex_lock(&collector->lock);
  source->is_flushing = is_flushing;
  cut_and_unlock(collector, source, is_flushing);
}

void batch_collector_set_inactive(BatchCollector *collector, BatchSource *source,
                                  gboolean is_inactive) {
  g_mutex_lock(&collector->lock);
  source->is_inactive = is_inactive;
  source->is_flushing = FALSE;
  cut_and_unlock(collector, source, is_inactive);
}

static gboolean first_has_caps(const BatchCollector *collector, const BatchSource *asker) {
  for (guint i = 0; i < collector->sources->len; i++) {
    const BatchSource *source = batch_collector_source(collector, i);
    if (source == asker || source->state <= BATCH_RUNNING)
      return source == asker || source->has_caps;
  }
  return TRUE;
}

void batch_collector_set_eos(BatchCollector *collector, BatchSource *source, gboolean has_eos) {
  g_mutex_lock(&collector->lock);
  source->has_eos = has_eos && batch_collector_takes_frames(collector, source);
  if (!has_eos && source->state == BATCH_ENDED) {
    source->state = BATCH_NEW;
    source->last_seen = g_get_monotonic_time();
  }
  batch_collector_update(collector, source);
  if (has_eos && !source->has_caps) /* others may be waiting for those */
    batch_collector_update_all_and_unlock(collector);
  else
    batch_collector_unlock(collector);
}

void batch_collector_set_live(BatchCollector *collector, BatchSource *source, gboolean is_live) {
  g_mutex_lock(&collector->lock);
  source->is_live = is_live;
  source->was_asked = TRUE;
  batch_collector_update(collector, source);
  batch_collector_unlock(collector);
}

gboolean batch_collector_has_ended(BatchCollector *collector, const BatchSource *source) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
  return source->state == BATCH_ENDED;
}

void batch_collector_let_first_decide(BatchCollector *collector, BatchSource *source) {
  const gint64 deadline = g_get_monotonic_time() + FIRST_CAPS_MICROSECONDS;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
  while (!source->is_live && batch_collector_takes_frames(collector, source) &&
         !first_has_caps(collector, source) &&
         g_cond_wait_until(&source->wake, &collector->lock, deadline))
    continue;
}

void batch_collector_note_caps(BatchCollector *collector, BatchSource *source) {
  g_mutex_lock(&collector->lock);
  const gboolean was_awaited = !source->has_caps && !first_has_caps(collector, NULL);
  source->has_caps = TRUE;
  if (was_awaited && first_has_caps(collector, NULL))
    batch_collector_update_all_and_unlock(collector);
  else
    g_mutex_unlock(&collector->lock);
}
