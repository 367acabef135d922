#include "fusion/cpu/cascade-choice.h"

#include "fusion/cpu/price.h"

#include <math.h>

/* Of one axis of one slot. */
#define MOST_WEIGHTS (1 << 18)
/* Maps of several inputs that one choice looks through, each of which doubles its time. */
#define MOST_FORKS 2

typedef struct {
  guint pass;
  double nanoseconds;
} Note;

void cascade_choice_begin(CascadeChoice *self, const CpuKernels *kernels, int n_nodes,
                          const gboolean *is_cut) {
  if (!self->notes)
    self->notes = g_array_new(FALSE, TRUE, sizeof(Note));
  g_array_set_size(self->notes, n_nodes);
  self->kernels = kernels;
  self->is_cut = is_cut;
  self->pass++;
}

void cascade_choice_clear(CascadeChoice *self) {
  g_clear_pointer(&self->notes, g_array_unref);
}

static gboolean is_in_memory(const CascadeChoice *self, const FusionNode *node) {
  return node->type == FUSION_NODE_READ || self->is_cut[node->id];
}

/* Weights of 0 and a changed order would spread infinities differently. */
static gboolean has_finite_inputs(const FusionNode *node) {
  for (int i = 0; i < node->n_inputs; i++)
    for (int c = 0; c < node->inputs[i]->channels; c++)
      if (!isfinite(node->inputs[i]->high[c] - node->inputs[i]->low[c]))
        return FALSE;
  return TRUE;
}

static gboolean can_be_passed(const CascadeChoice *self, const FusionNode *node) {
  return !is_in_memory(self, node) && has_finite_inputs(node) &&
         (node->type == FUSION_NODE_AFFINE ? node->affine.limit == 0 : cascade_takes(node));
}

static gboolean has_small_tables(const Cascade *cascade) {
  for (int horizontal = 0; horizontal < 2; horizontal++)
    if ((gint64)cascade_greatest_reach(cascade, horizontal).most_taps *
            cascade_outputs(cascade, horizontal) >
        MOST_WEIGHTS)
      return FALSE;
  return TRUE;
}

/* These prices are nanoseconds for one pixel. */
static double least_price(CascadeChoice *self, const Cascade *cascade, int forks);

static double price_alone(CascadeChoice *self, const FusionNode *node) {
  Note *note = &g_array_index(self->notes, Note, node->id);
  if (is_in_memory(self, node))
    return 0;
  if (note->pass == self->pass)
    return note->nanoseconds;
  double price = 0;
  if (node->type == FUSION_NODE_RESAMPLE) {
    const Cascade cascade = cascade_of(node);
    price = least_price(self, &cascade, MOST_FORKS);
  } else {
    price = price_pixel(node);
    for (int i = 0; i < node->n_inputs; i++)
      price += price_alone(self, node->inputs[i]) /
               (node->type == FUSION_NODE_AFFINE ? 1 : node->n_inputs);
  }
  *note = (Note){self->pass, price};
  return price;
}

static double price_of_ending(CascadeChoice *self, const Cascade *cascade) {
  const CascadePrice price =
      price_cascade(cascade, self->kernels, is_in_memory(self, cascade->input));
  return price.nanoseconds + price.input_pixels * price_alone(self, cascade->input);
}

static double price_of_going_on(CascadeChoice *self, const Cascade *cascade, int forks) {
  const FusionNode *node = cascade->input;
  Cascade longer = *cascade;
  if (!can_be_passed(self, node))
    return INFINITY;
  if (node->type == FUSION_NODE_AFFINE) {
    double price = node->n_inputs > 1 && forks-- == 0 ? INFINITY : price_pixel(node);
    for (int i = 0; i < node->n_inputs && isfinite(price); i++) {
      longer.input = node->inputs[i];
      price += least_price(self, &longer, forks);
    }
    return price;
  }
  const gboolean is_border = node->type == FUSION_NODE_BORDER;
  if (cascade->n_stages == CASCADE_MOST_STAGES || (is_border && cascade_border(cascade)))
    return INFINITY;
  cascade_add(&longer, node);
  if (!has_small_tables(&longer))
    return INFINITY;
  return least_price(self, &longer, forks) + (is_border ? 2 * price_pixel(node) : 0);
}

static double least_price(CascadeChoice *self, const Cascade *cascade, int forks) {
  return fmin(price_of_ending(self, cascade), price_of_going_on(self, cascade, forks));
}

gboolean cascade_goes_on(CascadeChoice *self, const Cascade *cascade) {
  const double price = price_of_going_on(self, cascade, MOST_FORKS);
  return isfinite(price) && price < price_of_ending(self, cascade);
}
