/* The collector's other side: waiting for a batch, noticing stalls, and choosing the frames. */
#include "elements/batch/collector-private.h"
#include "elements/batch/upstream.h"

#define LEAST_CHECK_MICROSECONDS 1000
/* How long a pending batch is kept for a round that has begun. Sources that are ahead need about
 * this long to wake, and without their frames the GPU would run dry. */
#define PATIENCE_MICROSECONDS 200

static int by_arrival(gconstpointer a, gconstpointer b) {
  const BatchSource *first = *(BatchSource *const *)a, *second = *(BatchSource *const *)b;
  const gint64 difference = first->waiting->arrival - second->waiting->arrival;
  return difference ? (difference > 0 ? 1 : -1) : (first->id > second->id ? 1 : -1);
}

static int by_id(gconstpointer a, gconstpointer b) {
  return (*(BatchSource *const *)a)->id > (*(BatchSource *const *)b)->id ? 1 : -1;
}

/* Frames are taken whole, so those that overflow a buffer bring the others along to fill the next.
 * With no source that keeps the latest, every source gives one, whatever the timing was. */
static void keep_longest_waiting(const BatchCollector *collector, GPtrArray *chosen) {
  if (collector->tally.latest == 0 || collector->capacity == 0 ||
      collector->tally.slots <= collector->capacity)
    return;
  guint count = 0;
  g_ptr_array_sort(chosen, by_arrival);
  for (int slots = 0; count < chosen->len && (slots == 0 || slots % collector->capacity != 0);)
    slots += ((BatchSource *)chosen->pdata[count++])->waiting->n_slots;
  g_ptr_array_set_size(chosen, (int)count);
  g_ptr_array_sort(chosen, by_id);
}

static GPtrArray *take_frames(BatchCollector *collector, gint64 now) {
  GPtrArray *chosen = g_ptr_array_sized_new(collector->tally.waiting);
  for (guint i = 0; i < collector->sources->len; i++)
    if (batch_collector_source(collector, i)->tally.waiting)
      g_ptr_array_add(chosen, batch_collector_source(collector, i));
  keep_longest_waiting(collector, chosen);
  for (guint i = 0; i < chosen->len; i++) {
    BatchSource *source = chosen->pdata[i];
    chosen->pdata[i] = source->waiting;
    source->waiting = g_steal_pointer(&source->next);
    if (source->waiting)
      source->waiting->arrival = now;
    if (!batch_collector_keeps_latest(collector, source)) /* it had no chance to send more */
      source->last_seen = now;
    batch_collector_make_due(collector, source);
    batch_collector_update(collector, source);
  }
  collector->first_arrival = now;
  for (guint i = 0; i < collector->sources->len; i++)
    if (batch_collector_source(collector, i)->tally.waiting)
      collector->first_arrival =
          MIN(collector->first_arrival, batch_collector_source(collector, i)->waiting->arrival);
  return chosen;
}

/* A source that has sent nothing yet has not said whether it is live. One that cannot say may stall
 * too. Before playing that is also true of a file that is slow to open, so then only a pad that is
 * not linked stalls, which would keep the others from prerolling. This releases the lock a while.
 */
static void ask_whether_live(BatchCollector *collector, BatchSource *source) {
  GstPad *pad = gst_object_ref(source->pad);
  const gboolean is_playing = collector->is_playing;
  gboolean is_live = FALSE;
  g_mutex_unlock(&collector->lock);
  const gboolean is_asked = is_playing || !gst_pad_is_linked(pad);
  const gboolean is_known = is_asked && batch_upstream_ask_whether_live(pad, &is_live);
  g_mutex_lock(&collector->lock);
  if (!is_asked)
    source->last_seen = g_get_monotonic_time();
  if (is_asked && !source->was_asked && !is_known && source->state == BATCH_NEW &&
      source->is_member) {
    source->state = BATCH_STALLED;
    batch_collector_announce(collector, source, "stalled");
  }
  if (!source->was_asked)
    source->is_live = is_live;
  source->was_asked |= is_asked;
  batch_collector_update(collector, source);
  g_mutex_unlock(&collector->lock);
  gst_object_unref(pad);
  g_mutex_lock(&collector->lock);
}

/* Sets the time of the next check, unless it had to release the lock. */
static void check_stalls(BatchCollector *collector, gint64 now) {
  const gint64 limit = batch_microseconds(collector->rules.stall_timeout);
  gint64 next = now + MAX(limit, LEAST_CHECK_MICROSECONDS);
  for (guint i = 0; i < collector->sources->len; i++) {
    BatchSource *source = batch_collector_source(collector, i);
    const gboolean must_ask = !source->was_asked && source->state == BATCH_NEW;
    const gboolean can_stall = collector->is_playing &&
                               (source->is_live || batch_collector_keeps_latest(collector, source));
    if (!source->tally.awaited || !(must_ask || can_stall))
      continue;
    if (now - source->last_seen < limit) {
      next = MIN(next, source->last_seen + limit);
    } else if (must_ask) {
      ask_whether_live(collector, source);
      return;
    } else {
      source->state = BATCH_STALLED;
      batch_collector_announce(collector, source, "stalled");
      batch_collector_update(collector, source);
    }
  }
  collector->next_stall_check = next;
}

static gboolean watches_stalls(const BatchCollector *collector) {
  return collector->is_running && collector->rules.stall_timeout > 0;
}

/* Events share a turn with the frames that are ready, since a turn of their own would make
 * downstream busy, and so cost a source its frame. */
static gboolean find_turn(BatchCollector *collector, gint64 now, BatchTurn *turn) {
  const guint n_sources = collector->sources->len;
  if (!collector->is_running || collector->is_interrupted) {
    turn->kind = BATCH_TURN_STOP;
    return TRUE;
  }
  if (collector->is_held)
    return FALSE;
  *turn = (BatchTurn){.kind = BATCH_TURN_EVENTS,
                      .events = collector->events,
                      .is_live = collector->tally.live_latest > 0,
                      .is_playing = collector->is_playing};
  g_queue_init(&collector->events);
  if (batch_collector_is_ready(collector, now)) {
    turn->kind = BATCH_TURN_FRAMES;
    collector->is_busy = TRUE;
    collector->has_ended = FALSE;
    turn->frames = take_frames(collector, now);
  } else if (n_sources > 0 && collector->tally.ended == (int)n_sources && !collector->has_ended) {
    turn->kind = BATCH_TURN_END;
    collector->has_ended = TRUE;
  }
  return turn->kind != BATCH_TURN_EVENTS || turn->events.length > 0;
}

static void wait_for_news(BatchCollector *collector, gint64 deadline) {
  if (watches_stalls(collector))
    deadline = MIN(deadline, collector->next_stall_check);
  if (!collector->is_held && collector->tally.latest > 0 && collector->tally.waiting > 0)
    deadline =
        MIN(deadline, collector->first_arrival + batch_microseconds(collector->rules.timeout));
  if (deadline == G_MAXINT64)
    g_cond_wait(&collector->wake, &collector->lock);
  else
    g_cond_wait_until(&collector->wake, &collector->lock, deadline);
}

/* Downstream may take long, so no source that keeps the latest goes on waiting for it. */
static void become_busy(BatchCollector *collector) {
  collector->is_busy = TRUE;
  for (guint i = 0; collector->tally.urgent > 0 && i < collector->sources->len; i++) {
    BatchSource *source = batch_collector_source(collector, i);
    if (source->tally.urgent) {
      batch_collector_make_due(collector, source);
      batch_collector_update(collector, source);
    }
  }
}

BatchTurn batch_collector_next_turn(BatchCollector *collector, GstFlowReturn flow,
                                    gboolean is_pending) {
  const gint64 deadline = is_pending ? g_get_monotonic_time() + PATIENCE_MICROSECONDS : G_MAXINT64;
  BatchTurn turn = {0};
  batch_collector_lock(collector);
  collector->flow = flow;
  collector->is_busy = FALSE;
  for (;;) {
    const gint64 now = g_get_monotonic_time();
    if (watches_stalls(collector) && now >= collector->next_stall_check) {
      check_stalls(collector, now);
      batch_collector_unlock(collector);
      g_mutex_lock(&collector->lock);
    } else if (find_turn(collector, now, &turn)) {
      break;
    } else if (now >= deadline || (is_pending && collector->tally.waiting == 0)) {
      turn.kind = BATCH_TURN_EVENTS;
      break;
    } else {
      wait_for_news(collector, deadline);
    }
  }
  become_busy(collector);
  batch_collector_unlock(collector);
  return turn;
}
