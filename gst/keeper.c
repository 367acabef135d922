/* Buffers are held in two groups with one fence each, so most frames cost no driver call. A
 * producer with few buffers may be waiting for those very ones, so a thread lets them go as soon
 * as the stream pauses. */
#include "keeper.h"

#define GROUP_SIZE 4
#define PAUSE_MICROSECONDS 1000

typedef struct {
  GstBuffer *buffers[GROUP_SIZE];
  int count;
  FusionFence *fence;
} Group;

struct FusedKeeper {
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

static gboolean is_empty(const FusedKeeper *keeper) {
  return keeper->filling.count == 0 && keeper->fenced.count == 0;
}

/* A wait fails only when the context is lost, which the next launch reports. */
static void drain(FusedKeeper *keeper) {
  if (!is_empty(keeper))
    fusion_cuda_stream_wait(keeper->context, keeper->stream, NULL);
  let_go(&keeper->fenced);
  let_go(&keeper->filling);
}

static gpointer watch(gpointer data) {
  FusedKeeper *keeper = data;
  g_mutex_lock(&keeper->lock);
  while (!keeper->is_ending) {
    const guint n_fences = keeper->n_fences;
    keeper->is_asleep = is_empty(keeper);
    if (keeper->is_asleep)
      g_cond_wait(&keeper->wake, &keeper->lock);
    else if (!g_cond_wait_until(&keeper->wake, &keeper->lock,
                                g_get_monotonic_time() + PAUSE_MICROSECONDS) &&
             n_fences == keeper->n_fences)
      drain(keeper);
  }
  g_mutex_unlock(&keeper->lock);
  return NULL;
}

FusedKeeper *fused_keeper_new(FusionCudaContext *context, GError **error) {
  FusedKeeper *keeper = g_new0(FusedKeeper, 1);
  g_mutex_init(&keeper->lock);
  g_cond_init(&keeper->wake);
  keeper->context = context;
  if ((keeper->filling.fence = fusion_fence_new(context, error)) &&
      (keeper->fenced.fence = fusion_fence_new(context, error)) &&
      (keeper->thread = g_thread_try_new("fused-keeper", watch, keeper, error)))
    return keeper;
  fused_keeper_free(keeper);
  return NULL;
}

void fused_keeper_drain(FusedKeeper *keeper) {
  g_mutex_lock(&keeper->lock);
  drain(keeper);
  g_mutex_unlock(&keeper->lock);
}

void fused_keeper_free(FusedKeeper *keeper) {
  g_mutex_lock(&keeper->lock);
  drain(keeper);
  keeper->is_ending = TRUE;
  g_cond_signal(&keeper->wake);
  g_mutex_unlock(&keeper->lock);
  g_clear_pointer(&keeper->thread, g_thread_join);
  g_clear_pointer(&keeper->filling.fence, fusion_fence_free);
  g_clear_pointer(&keeper->fenced.fence, fusion_fence_free);
  g_cond_clear(&keeper->wake);
  g_mutex_clear(&keeper->lock);
  g_free(keeper);
}

static void fence_group(FusedKeeper *keeper) {
  if (!fusion_fence_place(keeper->filling.fence, keeper->stream, NULL) ||
      (keeper->fenced.count > 0 && !fusion_fence_wait(keeper->fenced.fence, NULL)))
    drain(keeper);
  let_go(&keeper->fenced);
  const Group emptied = keeper->fenced;
  keeper->fenced = keeper->filling;
  keeper->filling = emptied;
  keeper->n_fences++;
}

void fused_keeper_hold(FusedKeeper *keeper, GstBuffer *buffer, void *stream) {
  g_mutex_lock(&keeper->lock);
  keeper->stream = stream;
  keeper->filling.buffers[keeper->filling.count++] = gst_buffer_ref(buffer);
  if (keeper->filling.count == GROUP_SIZE)
    fence_group(keeper);
  if (keeper->is_asleep) {
    keeper->is_asleep = FALSE;
    g_cond_signal(&keeper->wake);
  }
  g_mutex_unlock(&keeper->lock);
}
