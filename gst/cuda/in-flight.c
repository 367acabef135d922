/* Buffers are held in two groups with one fence each, so most frames cost no driver call. A
 * producer with few buffers may be waiting for those very ones, so a thread lets them go as soon
 * as the stream pauses. */
#include "cuda/in-flight.h"

#define GROUP_SIZE 4
#define PAUSE_MICROSECONDS 1000

typedef struct {
  GstBuffer *buffers[GROUP_SIZE];
  int count;
  FusionFence *fence;
} Group;

struct FusedInFlight {
  GMutex lock;
  GCond wake;
  GThread *thread;
  FusionCudaContext *context;
  void *stream;
  Group filling, fenced;
  guint n_fences;
  gboolean is_asleep, is_ending;
};

static void let_go(Group *group) {
  while (group->count > 0)
    gst_buffer_unref(group->buffers[--group->count]);
}

static gboolean is_empty(const FusedInFlight *in_flight) {
  return in_flight->filling.count == 0 && in_flight->fenced.count == 0;
}

/* A wait fails only when the context is lost, which the next launch reports. */
static void drain(FusedInFlight *in_flight) {
  if (!is_empty(in_flight))
    fusion_cuda_stream_wait(in_flight->context, in_flight->stream, NULL);
  let_go(&in_flight->fenced);
  let_go(&in_flight->filling);
}

static gpointer watch(gpointer data) {
  FusedInFlight *in_flight = data;
  g_mutex_lock(&in_flight->lock);
  while (!in_flight->is_ending) {
    const guint n_fences = in_flight->n_fences;
    in_flight->is_asleep = is_empty(in_flight);
    if (in_flight->is_asleep)
      g_cond_wait(&in_flight->wake, &in_flight->lock);
    else if (!g_cond_wait_until(&in_flight->wake, &in_flight->lock,
                                g_get_monotonic_time() + PAUSE_MICROSECONDS) &&
             n_fences == in_flight->n_fences)
      drain(in_flight);
  }
  g_mutex_unlock(&in_flight->lock);
  return NULL;
}

FusedInFlight *fused_in_flight_new(FusionCudaContext *context, GError **error) {
  FusedInFlight *in_flight = g_new0(FusedInFlight, 1);
  g_mutex_init(&in_flight->lock);
  g_cond_init(&in_flight->wake);
  in_flight->context = context;
  if ((in_flight->filling.fence = fusion_fence_new(context, error)) &&
      (in_flight->fenced.fence = fusion_fence_new(context, error)) &&
      (in_flight->thread = g_thread_try_new("fused-in-flight", watch, in_flight, error)))
    return in_flight;
  fused_in_flight_free(in_flight);
  return NULL;
}

void fused_in_flight_drain(FusedInFlight *in_flight) {
  g_mutex_lock(&in_flight->lock);
  drain(in_flight);
  g_mutex_unlock(&in_flight->lock);
}

void fused_in_flight_free(FusedInFlight *in_flight) {
  g_mutex_lock(&in_flight->lock);
  drain(in_flight);
  in_flight->is_ending = TRUE;
  g_cond_signal(&in_flight->wake);
  g_mutex_unlock(&in_flight->lock);
  g_clear_pointer(&in_flight->thread, g_thread_join);
  g_clear_pointer(&in_flight->filling.fence, fusion_fence_free);
  g_clear_pointer(&in_flight->fenced.fence, fusion_fence_free);
  g_cond_clear(&in_flight->wake);
  g_mutex_clear(&in_flight->lock);
  g_free(in_flight);
}

static void fence_group(FusedInFlight *in_flight) {
  FusionFence *fence = in_flight->filling.fence;
  if (!(in_flight->fenced.count > 0
            ? fusion_fence_relieve(fence, in_flight->stream, in_flight->fenced.fence, NULL)
            : fusion_fence_place(fence, in_flight->stream, NULL)))
    drain(in_flight);
  let_go(&in_flight->fenced);
  const Group emptied = in_flight->fenced;
  in_flight->fenced = in_flight->filling;
  in_flight->filling = emptied;
  in_flight->n_fences++;
}

void fused_in_flight_hold(FusedInFlight *in_flight, GstBuffer *buffer, void *stream,
                          gboolean is_large) {
  g_mutex_lock(&in_flight->lock);
  in_flight->stream = stream;
  in_flight->filling.buffers[in_flight->filling.count++] = gst_buffer_ref(buffer);
  if (is_large || in_flight->filling.count == GROUP_SIZE)
    fence_group(in_flight);
  if (in_flight->is_asleep) {
    in_flight->is_asleep = FALSE;
    g_cond_signal(&in_flight->wake);
  }
  g_mutex_unlock(&in_flight->lock);
}
