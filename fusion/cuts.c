#include "fusion/cuts.h"

#include <string.h>

#include "fusion/cut-search.h"
#include "fusion/node.h"
#include "fusion/weights.h"

enum { ALIGNMENT = 256 };

FusionImage fusion_cut_image(const FusionCuts *cuts, const FusionNode *node, FusionMemory memory,
                             guint8 *block) {
  FusionImage image = {memory};
  for (int c = 0; c < node->channels; c++) {
    image.stride[c] = fusion_cut_row_size(node);
    image.slot_stride[c] = image.stride[c] * node->height;
    image.data[c] = block + cuts->offsets[node->id] + c * image.slot_stride[c] * node->slots;
  }
  return image;
}

static double load_of(const FusionGraph *graph) {
  double samples = 0;
  for (int n = 0; n < graph->n_nodes; n++) {
    const FusionNode *node = graph->nodes[n];
    samples += (double)node->width * node->height * node->slots;
    if (node->type == FUSION_NODE_RESAMPLE)
      samples += fusion_resample_window_samples(node);
    if (node->type == FUSION_NODE_WARP)
      samples += (double)node->width * node->height * node->slots * fusion_warp_mean_samples(node);
  }
  return samples;
}

static int by_round(const void *a, const void *b) {
  const FusionScheduledPass *first = a, *second = b;
  return first->round != second->round ? first->round - second->round
                                       : first->stores->id - second->stores->id;
}

static void list_cuts(FusionCuts *cuts, const FusionGraph *graph) {
  int *rounds = fusion_arena_new(&cuts->arena, int, graph->n_nodes); /* the first that can be */
  cuts->offsets = fusion_arena_new(&cuts->arena, gsize, graph->n_nodes);
  for (int n = 0; n < graph->n_nodes; n++) {
    FusionNode *node = graph->nodes[n];
    for (int i = 0; i < node->n_inputs; i++) {
      const int input = node->inputs[i]->id;
      rounds[n] = MAX(rounds[n], rounds[input] + cuts->is_cut[input]);
    }
    if (!cuts->is_cut[n])
      continue;
    cuts->passes[cuts->n_passes] = fusion_cut_pass(&cuts->arena, node);
    cuts->passes[cuts->n_passes++].round = rounds[n];
    cuts->offsets[n] = cuts->size;
    cuts->size += (fusion_cut_size(node) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    cuts->n_rounds = MAX(cuts->n_rounds, rounds[n] + 2);
  }
  qsort(cuts->passes, cuts->n_passes, sizeof *cuts->passes, by_round);
}

static void list_passes(FusionCuts *cuts, const FusionGraph *graph) {
  fusion_arena_reset(&cuts->arena);
  cuts->passes = fusion_arena_new(&cuts->arena, FusionScheduledPass,
                                  (cuts->reason ? graph->n_nodes : 0) + graph->n_passes);
  cuts->n_passes = 0;
  cuts->size = 0;
  cuts->n_rounds = 1;
  if (cuts->reason)
    list_cuts(cuts, graph);
  for (int p = 0; p < graph->n_passes; p++)
    cuts->passes[cuts->n_passes++] =
        (FusionScheduledPass){.pass = &graph->passes[p], .round = cuts->n_rounds - 1};
}

gboolean fusion_cuts_update(FusionCuts *cuts, const FusionGraph *graph, FusionPricing *price,
                            void *data) {
  gboolean has_changed = !cuts->is_cut || !fusion_text_equal(&cuts->shape, graph->description);
  if (has_changed || (cuts->may_cut && load_of(graph) > 2 * cuts->load)) {
    g_autofree gboolean *before = g_steal_pointer(&cuts->is_cut);
    cuts->is_cut = g_new0(gboolean, graph->n_nodes);
    const FusionCutChoice choice = fusion_choose_cuts(graph, price, data, cuts->is_cut);
    cuts->may_cut = choice.may_cut;
    cuts->reason = choice.reason;
    cuts->load = load_of(graph);
    fusion_text_copy(&cuts->shape, graph->description);
    has_changed = has_changed || memcmp(before, cuts->is_cut, graph->n_nodes * sizeof *before) != 0;
  }
  list_passes(cuts, graph);
  return has_changed;
}

void fusion_cuts_doubt(FusionCuts *cuts) {
  cuts->load = 0;
}

void fusion_cuts_copy(FusionCuts *cuts, const FusionCuts *model, const FusionGraph *graph) {
  g_free(cuts->is_cut);
  cuts->is_cut = g_memdup2(model->is_cut, graph->n_nodes * sizeof *model->is_cut);
  cuts->may_cut = model->may_cut;
  cuts->load = model->load;
  cuts->reason = model->reason;
  fusion_text_copy(&cuts->shape, &model->shape);
}

void fusion_cuts_clear(FusionCuts *cuts) {
  fusion_arena_clear(&cuts->arena);
  fusion_text_clear(&cuts->shape);
  g_free(cuts->is_cut);
}
