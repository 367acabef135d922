#include "handover.h"

/* A few times what it takes to put a thread to sleep and wake it. */
#define SPIN_MICROSECONDS 100

void handover_init(Handover *handover) {
  *handover = (Handover){0};
  g_mutex_init(&handover->lock);
  g_cond_init(&handover->changed);
}

void handover_clear(Handover *handover) {
  g_cond_clear(&handover->changed);
  g_mutex_clear(&handover->lock);
}

/* A signal is a system call, even with nobody to hear it. */
static void signal_change(Handover *handover) {
  if (handover->n_sleepers > 0)
    g_cond_broadcast(&handover->changed);
}

/* FALSE once `deadline` has passed. */
static gboolean sleep_until(Handover *handover, gint64 deadline) {
  handover->n_sleepers++;
  const gboolean is_signalled = g_cond_wait_until(&handover->changed, &handover->lock, deadline);
  handover->n_sleepers--;
  return is_signalled;
}

static void wait_until_taken(Handover *handover) {
  while (handover->ready && !handover->is_closed)
    sleep_until(handover, g_get_monotonic_time() + G_TIME_SPAN_HOUR);
}

gboolean handover_give(Handover *handover, Tensor *tensor, gboolean waits_until_taken) {
  g_autoptr(Tensor) given = tensor;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&handover->lock);
  wait_until_taken(handover);
  if (handover->is_closed)
    return FALSE;
  handover->ready_time = g_get_monotonic_time();
  g_atomic_pointer_set(&handover->ready, g_steal_pointer(&given));
  signal_change(handover);
  if (waits_until_taken)
    wait_until_taken(handover);
  return TRUE;
}

/* A taker that sleeps between tensors which come fast holds up the giver, who must wake it.
 * Yielding leaves the core to threads that have no other. */
static gboolean spin_for_lock(Handover *handover, gint64 deadline) {
  for (; g_get_monotonic_time() < deadline; g_thread_yield())
    if (g_atomic_pointer_get(&handover->ready) && g_mutex_trylock(&handover->lock))
      return TRUE;
  return FALSE;
}

static void lock_when_ready(Handover *handover, gint64 microseconds) {
  const gint64 start = g_get_monotonic_time();
  if (!g_atomic_int_get(&handover->is_fast) || !spin_for_lock(handover, start + SPIN_MICROSECONDS))
    g_mutex_lock(&handover->lock);
  while (!handover->ready && !handover->is_closed && !handover->is_woken)
    if (!sleep_until(handover, start + microseconds))
      break;
  handover->is_woken = FALSE;
  g_atomic_int_set(&handover->is_fast,
                   handover->ready && handover->ready_time - start < SPIN_MICROSECONDS);
}

static Tensor *take_and_unlock(Handover *handover) {
  Tensor *tensor = handover->ready;
  g_atomic_pointer_set(&handover->ready, NULL);
  if (tensor || handover->is_closed)
    signal_change(handover);
  g_mutex_unlock(&handover->lock);
  return tensor;
}

Tensor *handover_take(Handover *handover, gint64 microseconds) {
  if (microseconds > 0)
    lock_when_ready(handover, microseconds);
  else if (g_atomic_pointer_get(&handover->ready))
    g_mutex_lock(&handover->lock);
  else
    return NULL;
  return take_and_unlock(handover);
}

void handover_wake(Handover *handover) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&handover->lock);
  handover->is_woken = TRUE;
  signal_change(handover);
}

void handover_close(Handover *handover) {
  g_mutex_lock(&handover->lock);
  g_atomic_int_set(&handover->is_closed, TRUE);
  Tensor *unread = take_and_unlock(handover);
  if (unread)
    tensor_unref(unread);
}

gboolean handover_is_closed(Handover *handover) {
  return g_atomic_int_get(&handover->is_closed);
}
