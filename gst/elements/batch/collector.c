#include "elements/batch/collector-private.h"
#include "elements/elements.h"

/* Each woken source wakes more, which keeps most system calls out of the batch's thread. */
#define WAKES_A_THREAD 3
#define SPIN_MICROSECONDS 3

void batch_collector_init(BatchCollector *collector, GstElement *element) {
  *collector = (BatchCollector){.element = element, .sources = g_ptr_array_new()};
  g_mutex_init(&collector->lock);
  g_cond_init(&collector->wake);
}

void batch_collector_clear(BatchCollector *collector) {
  g_queue_clear_full(&collector->events, (GDestroyNotify)gst_event_unref);
  g_ptr_array_unref(collector->sources);
  g_cond_clear(&collector->wake);
  g_mutex_clear(&collector->lock);
}

/* Sources that are woken together meet here. The lock is held for far less time than a GMutex takes
 * to put a thread to sleep and wake it. */
void batch_collector_lock(BatchCollector *collector) {
  if (g_mutex_trylock(&collector->lock))
    return;
  for (const gint64 end = g_get_monotonic_time() + SPIN_MICROSECONDS; g_get_monotonic_time() < end;)
    if (g_mutex_trylock(&collector->lock))
      return;
  g_mutex_lock(&collector->lock);
}

/* A signal is a system call, which under the lock would make all sources take turns. */
void batch_collector_unlock_and_wake(BatchCollector *collector) {
  BatchSource *woken[WAKES_A_THREAD];
  int count = 0;
  while (count < WAKES_A_THREAD && !g_queue_is_empty(&collector->due)) {
    woken[count] = g_steal_pointer(&g_queue_pop_head_link(&collector->due)->data);
    gst_object_ref(woken[count++]->pad);
  }
  g_mutex_unlock(&collector->lock);
  for (int i = 0; i < count; i++) {
    g_cond_signal(&woken[i]->wake);
    gst_object_unref(woken[i]->pad);
  }
}

void batch_collector_unlock(BatchCollector *collector) {
  GstElement *element = collector->element;
  while (!collector->is_posting && !g_queue_is_empty(&collector->messages)) {
    GstStructure *body = g_queue_pop_head(&collector->messages);
    collector->is_posting = TRUE;
    batch_collector_unlock_and_wake(collector);
    GST_INFO_OBJECT(element, "%" GST_PTR_FORMAT, body);
    gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), body));
    g_mutex_lock(&collector->lock);
    collector->is_posting = FALSE;
  }
  batch_collector_unlock_and_wake(collector);
}

void batch_collector_announce(BatchCollector *collector, const BatchSource *source,
                              const char *state) {
  g_queue_push_tail(&collector->messages,
                    gst_structure_new("fused-source", "source", G_TYPE_UINT, source->id, "state",
                                      G_TYPE_STRING, state, NULL));
}

void batch_collector_send_break(BatchCollector *collector, const BatchSource *source) {
  if (!collector->is_running || !source->has_started)
    return;
  GstStructure *body =
      gst_structure_new(FUSED_SOURCE_BREAK, "source", G_TYPE_UINT, source->id, NULL);
  g_queue_push_tail(&collector->events, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, body));
  g_cond_signal(&collector->wake);
}

gboolean batch_collector_keeps_latest(const BatchCollector *collector, const BatchSource *source) {
  const BatchPolicy policy = collector->rules.policy;
  return policy == BATCH_POLICY_AUTO ? source->is_live : policy == BATCH_POLICY_LATEST;
}

gboolean batch_collector_is_ready(const BatchCollector *collector, gint64 now) {
  const BatchTally *tally = &collector->tally;
  if (tally->waiting == 0 || tally->awaited == 0)
    return tally->waiting > 0;
  const gboolean is_full = collector->capacity > 0 && tally->slots >= collector->capacity;
  return tally->latest > 0 &&
         (is_full || tally->urgent > 0 ||
          now - collector->first_arrival >= batch_microseconds(collector->rules.timeout));
}

static BatchTally tally_of(const BatchCollector *collector, const BatchSource *source) {
  const gboolean has_ended = source->state == BATCH_ENDED;
  const gboolean keeps_latest = !has_ended && batch_collector_keeps_latest(collector, source);
  const gboolean is_waiting = source->waiting && batch_collector_takes_frames(collector, source);
  if (!source->is_member)
    return (BatchTally){0};
  return (BatchTally){.awaited =
                          !is_waiting && !source->is_flushing && source->state <= BATCH_RUNNING,
                      .waiting = is_waiting,
                      .slots = is_waiting ? source->waiting->n_slots : 0,
                      .latest = keeps_latest,
                      .live_latest = keeps_latest && source->is_live,
                      .urgent = keeps_latest && source->is_blocked && !source->is_due && is_waiting,
                      .ended = has_ended};
}

static void add_tally(BatchTally *total, const BatchTally *tally, int sign) {
  total->awaited += sign * tally->awaited;
  total->waiting += sign * tally->waiting;
  total->slots += sign * tally->slots;
  total->latest += sign * tally->latest;
  total->live_latest += sign * tally->live_latest;
  total->urgent += sign * tally->urgent;
  total->ended += sign * tally->ended;
}

void batch_collector_update(BatchCollector *collector, BatchSource *source) {
  const BatchTally before = collector->tally, *total = &collector->tally;
  if (source->has_eos && !source->waiting && source->state != BATCH_ENDED && source->is_member) {
    source->state = BATCH_ENDED;
    batch_collector_announce(collector, source, "ended");
    batch_collector_send_break(collector, source);
  }
  add_tally(&collector->tally, &source->tally, -1);
  source->tally = tally_of(collector, source);
  add_tally(&collector->tally, &source->tally, 1);
  if (source->waiting && source->tally.waiting &&
      (before.waiting == 0 || source->waiting->arrival < collector->first_arrival))
    collector->first_arrival = source->waiting->arrival;

  const gboolean starts_timeout =
      total->latest > 0 && total->waiting > 0 && (before.latest == 0 || before.waiting == 0);
  if (!collector->is_busy && (starts_timeout || total->ended == (int)collector->sources->len ||
                              batch_collector_is_ready(collector, g_get_monotonic_time())))
    g_cond_signal(&collector->wake);
}

void batch_collector_make_due(BatchCollector *collector, BatchSource *source) {
  if (!source->is_blocked || source->is_due)
    return;
  source->is_due = TRUE;
  source->link.data = source;
  g_queue_push_tail_link(&collector->due, &source->link);
}

void batch_collector_update_all_and_unlock(BatchCollector *collector) {
  for (guint i = 0; i < collector->sources->len; i++) {
    batch_collector_update(collector, batch_collector_source(collector, i));
    g_cond_signal(&batch_collector_source(collector, i)->wake);
  }
  collector->next_stall_check = 0;
  g_cond_signal(&collector->wake);
  batch_collector_unlock(collector);
}

void batch_collector_set_rules(BatchCollector *collector, const BatchRules *rules) {
  g_mutex_lock(&collector->lock);
  collector->rules = *rules;
  batch_collector_update_all_and_unlock(collector);
}

void batch_collector_set_capacity(BatchCollector *collector, int slots) {
  g_mutex_lock(&collector->lock);
  collector->capacity = slots;
  g_cond_signal(&collector->wake);
  g_mutex_unlock(&collector->lock);
}

void batch_collector_start(BatchCollector *collector) {
  g_mutex_lock(&collector->lock);
  for (guint i = 0; i < collector->sources->len; i++) {
    BatchSource *source = batch_collector_source(collector, i);
    source->state = BATCH_NEW;
    source->has_started = source->has_caps = source->has_eos = FALSE;
    source->is_live = source->was_asked = source->is_flushing = FALSE;
    source->last_seen = g_get_monotonic_time();
  }
  collector->is_running = TRUE;
  collector->is_interrupted = collector->is_busy = collector->has_ended = FALSE;
  collector->flow = GST_FLOW_OK;
  batch_collector_update_all_and_unlock(collector);
}

void batch_collector_stop(BatchCollector *collector) {
  g_mutex_lock(&collector->lock);
  collector->is_running = FALSE;
  for (guint i = 0; i < collector->sources->len; i++)
    batch_collector_source(collector, i)->has_eos = FALSE;
  g_queue_clear_full(&collector->events, (GDestroyNotify)gst_event_unref);
  batch_collector_update_all_and_unlock(collector);
}

void batch_collector_set_playing(BatchCollector *collector, gboolean is_playing) {
  g_mutex_lock(&collector->lock);
  collector->is_playing = is_playing;
  for (guint i = 0; i < collector->sources->len; i++)
    batch_collector_source(collector, i)->last_seen = g_get_monotonic_time();
  batch_collector_update_all_and_unlock(collector);
}

void batch_collector_hold(BatchCollector *collector, gboolean is_held) {
  g_mutex_lock(&collector->lock);
  collector->is_held = is_held;
  batch_collector_update_all_and_unlock(collector);
}

void batch_collector_interrupt(BatchCollector *collector, gboolean is_interrupted) {
  g_mutex_lock(&collector->lock);
  collector->is_interrupted = is_interrupted;
  collector->flow = GST_FLOW_OK;
  collector->has_ended = FALSE;
  batch_collector_update_all_and_unlock(collector);
}

gboolean batch_collector_add(BatchCollector *collector, BatchSource *source, gboolean any_id,
                             guint most) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
  const guint count = collector->sources->len;
  guint index = 0;
  while (index < count && (any_id ? batch_collector_source(collector, index)->id == index
                                  : batch_collector_source(collector, index)->id < source->id))
    index++;
  if (any_id)
    source->id = index;
  if (count >= most ||
      (index < count && batch_collector_source(collector, index)->id == source->id))
    return FALSE;
  g_ptr_array_insert(collector->sources, (int)index, source);
  source->is_member = source->is_inactive = TRUE;
  source->last_seen = g_get_monotonic_time();
  batch_collector_update(collector, source);
  return TRUE;
}

void batch_collector_remove(BatchCollector *collector, BatchSource *source) {
  g_mutex_lock(&collector->lock);
  if (g_ptr_array_remove(collector->sources, source)) {
    source->is_member = FALSE;
    g_cond_signal(&source->wake);
    batch_collector_announce(collector, source, "removed");
    batch_collector_send_break(collector, source);
    batch_collector_update(collector, source);
  }
  batch_collector_unlock(collector);
}
