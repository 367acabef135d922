/* How taps are laid out in a kernel's results, as kernels/cuda/tap.cuh writes them. */
#pragma once

#include "fusion/graph.h"

/* A bit for each of WORD_LEAST ... that the tap needs; none without a tap. */
int fusion_tap_word_mask(const FusionTap *tap);
/* Per slot. */
int fusion_output_words(const FusionOutput *output);
int fusion_output_bins(const FusionOutput *output);
int fusion_pass_words(const FusionPass *pass);
int fusion_pass_bins(const FusionPass *pass);

/* The results are each pass's words, as [slot][output][word], and then each output's bins. */
gsize fusion_graph_words(const FusionGraph *graph);
gsize fusion_graph_bins(const FusionGraph *graph);
void fusion_tallies_read(const FusionGraph *graph, const guint64 *results);
