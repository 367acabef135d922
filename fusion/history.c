#include "fusion/history.h"

struct FusionHistory {
  GMutex turn;
  FusionBlock *block;
  const void *address_space;
  int width, height, slots;
  gboolean holds_frame;
};

FusionHistory *fusion_history_new(void) {
  FusionHistory *history = g_atomic_rc_box_new0(FusionHistory);
  g_mutex_init(&history->turn);
  return history;
}

FusionHistory *fusion_history_ref(FusionHistory *history) {
  return g_atomic_rc_box_acquire(history);
}

static void forget(FusionHistory *history) {
  if (history->block)
    history->block->free(history->block);
  history->block = NULL;
  history->holds_frame = FALSE;
}

static void clear_history(gpointer data) {
  FusionHistory *history = data;
  forget(history);
  g_mutex_clear(&history->turn);
}

void fusion_history_unref(FusionHistory *history) {
  g_atomic_rc_box_release_full(history, clear_history);
}

/* Gives the history a block of `backend`, with the frame that it holds if there is one. */
static void move_to(FusionHistory *history, FusionBackend *backend, gsize size, GError **error) {
  void *frame = history->block && history->holds_frame ? g_try_malloc(size) : NULL;
  gboolean keeps_frame = frame && history->block->read(history->block, frame, size, NULL);
  forget(history);
  history->block = backend->new_block(backend, keeps_frame ? frame : NULL, size, error);
  history->holds_frame = keeps_frame && history->block;
  history->address_space = backend->address_space;
  g_free(frame);
}

float *fusion_history_open(FusionHistory *history, FusionBackend *backend, const FusionNode *node,
                           GError **error) {
  g_mutex_lock(&history->turn);
  if (history->width != node->width || history->height != node->height ||
      history->slots != node->slots)
    forget(history);
  history->width = node->width;
  history->height = node->height;
  history->slots = node->slots;
  if (!history->block || history->address_space != backend->address_space)
    move_to(history, backend, sizeof(float) * node->width * node->height * node->slots, error);
  if (history->block)
    return history->block->data;
  g_mutex_unlock(&history->turn);
  return NULL;
}

gboolean fusion_history_close(FusionHistory *history, gboolean frame_saved) {
  gboolean held_frame = history->holds_frame;
  history->holds_frame = frame_saved;
  g_mutex_unlock(&history->turn);
  return held_frame;
}
