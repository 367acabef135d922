#include "fusion/cpu/slot-order.h"

#include "fusion/weights.h"

#include <math.h>
#include <stdlib.h>

/* Windows of fewer samples in all stay in the cache, whatever their order. */
#define LEAST_SAMPLES (1 << 20)

typedef struct {
  gint64 key;
  int slot;
} Entry;

/* The resize that takes the slots of `node` from fewer pictures, or NULL. */
static const FusionNode *find_fan(const FusionNode *node, const gboolean *is_cut) {
  for (const int slots = node->slots; node->n_inputs > 0; node = node->inputs[0]) {
    if (node->inputs[0]->slots != slots)
      return node->type == FUSION_NODE_RESAMPLE && node->inputs[0]->slots < slots ? node : NULL;
    if (is_cut[node->inputs[0]->id])
      break;
  }
  return NULL;
}

/* Strips of the picture from the top down, to the right and to the left in turns. */
static gint64 key_of(const FusionNode *fan, int slot, int strips) {
  const FusionNode *input = fan->inputs[0];
  const FusionSampling *window = &fan->resample.samplings[slot];
  const int x = (window->x.first + window->x.last) / 2, y = (window->y.first + window->y.last) / 2;
  const int strip = (int)((gint64)y * strips / input->height);
  return ((gint64)window->from * strips + strip) * input->width +
         (strip % 2 ? input->width - 1 - x : x);
}

static int compare(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->slot - b->slot;
}

void slot_order_append(GArray *order, const FusionPass *pass, const gboolean *is_cut) {
  const FusionNode *fan = find_fan(pass->outputs[0]->node, is_cut);
  const gboolean sorts =
      fan && fan->slots == pass->slots && fusion_resample_window_samples(fan) > LEAST_SAMPLES;
  const int strips = sorts ? (int)ceil(sqrt((double)fan->slots / fan->inputs[0]->slots)) : 0;
  g_autofree Entry *entries = sorts ? g_new(Entry, pass->slots) : NULL;
  for (int slot = 0; sorts && slot < pass->slots; slot++)
    entries[slot] = (Entry){key_of(fan, slot, strips), slot};
  if (sorts)
    qsort(entries, pass->slots, sizeof *entries, compare);
  for (int i = 0; i < pass->slots; i++)
    g_array_append_vals(order, sorts ? &entries[i].slot : &i, 1);
}
