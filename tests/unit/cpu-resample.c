/* What the CPU's resizes cost: the size of their tables, and which keep their fixed-point path. */
#include <math.h>

#include "fusion/cpu/precision.h"
#include "fusion/cpu/weight-cache.h"

#define SIDE 16384

/* All of SIDE samples, on `covered` outputs in the middle of SIDE. */
static FusionAxis letterboxed(int covered) {
  double scale = (double)SIDE / covered;
  return (FusionAxis){scale * (0.5 - (SIDE - covered) / 2.0) - 0.5, scale, 0, SIDE - 1};
}

static void test_tables_leave_out_the_border(void) {
  static const int covered[] = {1, 2, 100, SIDE};
  FusionSampling samplings[G_N_ELEMENTS(covered)];
  for (gsize i = 0; i < G_N_ELEMENTS(covered); i++)
    samplings[i] = (FusionSampling){0, letterboxed(covered[i]), letterboxed(covered[i])};
  FusionNode read = {FUSION_NODE_READ, .width = SIDE, .height = SIDE};
  FusionNode node = {FUSION_NODE_RESAMPLE, .width = SIDE, .height = SIDE, .inputs = {&read}};
  for (node.slots = 1; node.slots <= (int)G_N_ELEMENTS(covered); node.slots++)
    for (FusionMethod method = 0; method <= FUSION_AREA; method++)
      for (WeightUse use = WEIGHTS_DOWN; use <= WEIGHTS_IN_WINDOWS; use++) {
        node.resample = (FusionResampleNode){method, TRUE, FALSE, samplings};
        Arena arena = {0};
        const Cascade cascade = cascade_of(&node);
        weight_cache_new(&cascade, use, &arena);
        g_assert_cmpuint(arena.used, <, 8 << 20);
      }
}

/* A row of bytes, resized by `scale`, times `gain`, to `bits`, or to floats if that is 0. */
static gboolean gathers(double scale, double gain, int bits) {
  FusionNode read = {FUSION_NODE_READ, 0, 100, 1, 1, 1, .read.packing = {FUSION_U8, 8}};
  read.read.packing.components[0].pixel_stride = 1;
  FusionSampling sampling = {0, {scale / 2 - 0.5, scale, 0, 99}, {0, 1, 0, 0}};
  FusionNode resize = {FUSION_NODE_RESAMPLE, 1, 50, 1, 1, 1, 1, {&read}};
  resize.resample = (FusionResampleNode){FUSION_BILINEAR, FALSE, FALSE, &sampling};
  FusionNode map = {FUSION_NODE_AFFINE, 2, 50, 1, 1, 1, 1, {&resize}, .high = {255 * gain}};
  map.affine.matrix[0][0] = gain;
  FusionOutput output = {&map, .packing.bits = bits};
  FusionPass pass = {.n_outputs = 1, .outputs = {&output}};
  FusionNode *nodes[] = {&read, &resize, &map};
  g_assert_true(resample_can_gather(&resize));
  return precision_allows_gathers(&(FusionGraph){.n_nodes = 3, 1, nodes, &pass});
}

static void test_fixed_point_where_it_is_enough(void) {
  g_assert_true(gathers(1.7, 3.4, 8)); /* the gain of a colour matrix */
  g_assert_true(gathers(1.7, 1000, 0));
  g_assert_true(gathers(0.5, 257, 16));
  g_assert_false(gathers(1.7, 257, 16));
  g_assert_false(gathers(1.7, 50, 8));
}

/* Of any pixel whose centre lies in a crop of `length` samples, without the weights' signs. */
static double greatest_sum(const FusionResampleNode *resample, double scale, int length) {
  double most = 0;
  for (int step = 0; step <= 64 * MIN(length, 16); step++) {
    const FusionAxis axis = {step / 64.0 - 0.5, scale, 0, length - 1};
    float weights[64];
    int start = 0;
    double sum = 0;
    for (int k = fusion_resample_weights(resample, &axis, 0, &start, weights); k > 0; k--)
      sum += fabsf(weights[k - 1]);
    most = fmax(most, sum);
  }
  return most;
}

static void test_gains_bound_the_weights(void) {
  static const int lengths[] = {1, 2, 3, 4, 5, 7, 64};
  for (FusionMethod method = 0; method <= FUSION_AREA; method++) {
    double most = 0;
    for (int antialias = 0; antialias < 2; antialias++)
      for (int sixteenths = 4; sixteenths <= 80; sixteenths++)
        for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++)
          most = fmax(most, greatest_sum(&(FusionResampleNode){method, antialias},
                                         sixteenths / 16.0, lengths[i]));
    g_assert_cmpfloat(most * most, <, fusion_method_gain(method) + 1e-5);
    g_assert_cmpfloat(most * most, >, 0.9 * fusion_method_gain(method));
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/tables-leave-out-the-border", test_tables_leave_out_the_border);
  g_test_add_func("/fixed-point-where-it-is-enough", test_fixed_point_where_it_is_enough);
  g_test_add_func("/gains-bound-the-weights", test_gains_bound_the_weights);
  return g_test_run();
}
