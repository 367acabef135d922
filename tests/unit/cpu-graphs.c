/* Random graphs on the CPU back end, at each level and on several threads, against the oracle. */
#include "fusion/backend.h"
#include "kernels/cpu/kernels.h"
#include "tests/unit/cpu-oracle.h"
#include "tests/unit/cpu-support.h"

#include <math.h>
#include <string.h>

#define MAX_NODES 48
#define MAX_SLOTS 3

typedef struct {
  FusionGraph graph;
  FusionNode *nodes[MAX_NODES];
  FusionPass pass;
  FusionOutput output;
  FusionTotals totals[MAX_SLOTS * FUSION_MAX_CHANNELS];
  guint32 histograms[MAX_SLOTS * FUSION_MAX_CHANNELS * FUSION_HISTOGRAM_BINS];
  FusionImage source, target;
  Fenced source_memory, target_memory;
  GPtrArray *owned;
} Case;

#define OWN(t, type, count) ((type *)own(t, sizeof(type) * (count)))

static void *own(Case *t, gsize size) {
  g_ptr_array_add(t->owned, g_malloc0(size));
  return t->owned->pdata[t->owned->len - 1];
}

static FusionNode *last(const Case *t) {
  return t->nodes[t->graph.n_nodes - 1];
}

/* A node of the size of `input`. */
static FusionNode *add(Case *t, FusionNodeType type, FusionNode *input) {
  FusionNode *node = OWN(t, FusionNode, 1);
  if (input)
    *node = (FusionNode){.width = input->width,
                         .height = input->height,
                         .slots = input->slots,
                         .channels = input->channels,
                         .n_inputs = 1,
                         .inputs = {input}};
  node->type = type;
  node->id = t->graph.n_nodes;
  t->nodes[t->graph.n_nodes++] = node;
  return node;
}

/* Wide enough for several columns of tiles, or tall enough for several bands, or tiny. */
static void pick_size(FusionNode *node) {
  int shape = pick(0, 5);
  node->width = shape == 0 ? pick(1000, 3000) : shape == 1 ? pick(1, 5) : pick(1, 150);
  node->height = shape == 0 ? pick(1, 6) : shape == 2 ? pick(1, 5) : pick(1, 150);
}

/* Planar, or interleaved in any order and perhaps with gaps. */
static FusionPacking pick_packing(FusionSample sample, int channels) {
  FusionPacking packing = {sample, sample == FUSION_U8 ? 8 : sample == FUSION_U16 ? 10 : 0};
  packing.shift = sample == FUSION_U16 && one_in(2) ? 6 : 0;
  int pixel_stride = one_in(2) ? channels : pick(channels, 4), first = pick(0, pixel_stride - 1);
  gboolean planar = one_in(3);
  for (int c = 0; c < channels; c++)
    packing.components[c] = planar ? (FusionComponent){c, 0, 1}
                                   : (FusionComponent){0, (first + c) % pixel_stride, pixel_stride};
  return packing;
}

static FusionImage new_image(const FusionPacking *packing, int width, int height, int slots,
                             int channels, Fenced *memory) {
  int size = fusion_sample_size(packing->sample);
  gsize used = (gsize)width * packing->components[0].pixel_stride * size;
  gsize stride = used + (gsize)pick(0, 3) * size, plane = stride * height * slots;
  int planes = packing->components[channels - 1].plane + 1;
  *memory = fenced_new(plane * planes - (stride - used));
  FusionImage image = {FUSION_HOST};
  for (int p = 0; p < planes; p++) {
    image.data[p] = memory->data + p * plane;
    image.stride[p] = stride;
    image.slot_stride[p] = stride * height;
  }
  return image;
}

static void add_read(Case *t) {
  FusionNode *node = add(t, FUSION_NODE_READ, NULL);
  pick_size(node);
  node->slots = pick(1, MAX_SLOTS);
  node->channels = pick(1, 4);
  FusionSample sample = one_in(2) ? FUSION_U8 : one_in(2) ? FUSION_U16 : FUSION_F32;
  node->read = (FusionReadNode){pick_packing(sample, node->channels), pick(0, 3), pick(0, 3)};
  t->source =
      new_image(&node->read.packing, node->width + node->read.left, node->height + node->read.top,
                node->slots, node->channels, &t->source_memory);
  float *floats = (float *)t->source_memory.data;
  for (gsize i = 0; sample == FUSION_F32 && i < t->source_memory.size / sizeof(float); i++)
    floats[i] = (float)t->source_memory.data[i * sizeof(float)] * 0.9F;
}

static void add_affine(Case *t) {
  FusionNode *node = add(t, FUSION_NODE_AFFINE, last(t));
  node->channels = pick(1, 4);
  node->affine.limit = one_in(2) ? 255 : 0;
  gboolean only_picks = one_in(3);
  for (int o = 0; o < node->channels && only_picks; o++) {
    gboolean opaque = one_in(4);
    node->affine.bias[o] = opaque ? 255 : 0;
    node->affine.matrix[o][pick(0, node->inputs[0]->channels - 1)] = !opaque;
  }
  for (int o = 0; o < node->channels && !only_picks; o++) {
    node->affine.bias[o] = pick(0, 100);
    for (int i = 0; i < node->inputs[0]->channels; i++)
      node->affine.matrix[o][i] = one_in(3) ? 0 : g_test_rand_double_range(-0.3, 0.6);
  }
}

static void add_move(Case *t) {
  FusionNode *input = last(t), *node = add(t, FUSION_NODE_MOVE, input);
  FusionShift *shifts = OWN(t, FusionShift, MAX_SLOTS);
  node->move = (FusionMoveNode){one_in(2), one_in(2), one_in(2), shifts};
  int width = pick((input->width + 1) / 2, input->width);
  int height = pick((input->height + 1) / 2, input->height);
  node->width = node->move.transpose ? height : width;
  node->height = node->move.transpose ? width : height;
  node->slots = pick(1, MAX_SLOTS);
  for (int s = 0; s < node->slots; s++)
    shifts[s] =
        (FusionShift){pick(0, input->slots - 1),
                      pick(0, input->width - width) + (node->move.flip_x ? width - 1 : 0),
                      pick(0, input->height - height) + (node->move.flip_y ? height - 1 : 0)};
}

static FusionAxis pick_axis(int from, int to) {
  FusionAxis axis = {.first = pick(0, from / 4), .last = from - 1 - pick(0, from / 4)};
  axis.scale = (axis.last - axis.first + 1.0) / to;
  axis.origin = axis.first + axis.scale / 2 - 0.5 + (one_in(4) ? pick(-20, 20) : 0);
  /* As under a border: the samples cover only a part of the outputs. */
  if (one_in(4)) {
    int covered = pick(1, to);
    axis.scale = (axis.last - axis.first + 1.0) / covered;
    axis.origin = axis.first + axis.scale * (0.5 - pick(0, to - covered)) - 0.5;
  }
  return axis;
}

static void add_resample(Case *t) {
  FusionNode *input = last(t), *node = add(t, FUSION_NODE_RESAMPLE, input);
  FusionSampling *samplings = OWN(t, FusionSampling, MAX_SLOTS);
  node->resample = (FusionResampleNode){pick(0, FUSION_AREA), one_in(2), FALSE, samplings};
  pick_size(node);
  node->slots = pick(1, MAX_SLOTS);
  for (int s = 0; s < node->slots; s++)
    samplings[s] = (FusionSampling){pick(0, input->slots - 1), pick_axis(input->width, node->width),
                                    pick_axis(input->height, node->height)};
}

/* Doubles the rows or halves them. */
static void add_fields(Case *t) {
  FusionNode *input = last(t), *node = add(t, FUSION_NODE_FIELDS, input);
  gboolean halves = one_in(2);
  node->height = halves ? (input->height + 1) / 2 : 2 * input->height;
  node->fields =
      (FusionFieldsNode){.origin = pick(0, 1) * (halves ? 0.5 : -0.25), .scale = halves ? 2 : 0.5};
  for (int i = 0; i < 2 && input->height > 1; i++)
    node->fields.parities[i] = pick(0, 1);
}

static void add_border(Case *t) {
  FusionNode *node = add(t, FUSION_NODE_BORDER, last(t));
  FusionBox *boxes = OWN(t, FusionBox, MAX_SLOTS);
  node->border = (FusionBorderNode){{10, 20.5, 30, 255}, boxes};
  for (int s = 0; s < node->slots; s++)
    boxes[s] =
        (FusionBox){pick(0, node->width / 2), pick(0, node->height / 2),
                    pick(node->width / 2, node->width), pick(node->height / 2, node->height)};
}

static FusionNode *add_stencil(Case *t, const FusionStencil *function, int width, int height,
                               int n_constants) {
  FusionNode *node = add(t, FUSION_NODE_STENCIL, last(t));
  int n_sets = pick(1, node->slots);
  float *constants = OWN(t, float, n_constants *n_sets);
  for (int i = 0; i < n_constants * n_sets; i++)
    constants[i] = (float)g_test_rand_double_range(-0.5, 2) / (float)n_constants;
  node->stencil = (FusionStencilNode){function, width, height, n_constants, n_sets, constants};
  node->width -= width - 1;
  node->height -= height - 1;
  return node;
}

/* A convolution, perhaps blended with its own input, which is then shared. */
static void add_filter(Case *t) {
  static const FusionStencil convolve = {.name = "convolve", .is_linear = TRUE},
                             blend = {.name = "blend", .is_linear = TRUE};
  FusionNode *input = last(t), *pad = add(t, FUSION_NODE_PAD, input);
  int width = pick(1, 7), height = pick(1, 21);
  pad->pad = (FusionPadNode){pick(0, FUSION_ZERO), pick(0, width - 1), pick(0, height - 1)};
  pad->width += width - 1;
  pad->height += height - 1;
  add_stencil(t, &convolve, width, height, width * height);
  if (one_in(2)) {
    FusionNode *node = add_stencil(t, &blend, 1, 1, 2);
    node->inputs[node->n_inputs++] = input;
  }
}

static void add_output(Case *t, FusionSample sample) {
  FusionNode *node = last(t);
  FusionPacking packing = pick_packing(sample, node->channels);
  if (packing.bits && (node->type != FUSION_NODE_AFFINE || !node->affine.limit)) {
    node = add(t, FUSION_NODE_AFFINE, node);
    node->affine = (FusionAffineNode){{{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}}, .limit = 255};
  }
  t->output = (FusionOutput){node, .packing = packing, .write = TRUE};
  if (one_in(2))
    t->output.reducer = (FusionReducer){(FUSION_REDUCE_HISTOGRAM * 2 - 1) & ~FUSION_REDUCE_CHANGE,
                                        0,
                                        packing.bits == 8 ? 1 : 0.25F,
                                        100,
                                        t->totals,
                                        t->histograms};
  t->pass = (FusionPass){node->width, node->height, node->slots, 1, {&t->output}};
  t->target = new_image(&packing, node->width, node->height, node->slots, node->channels,
                        &t->target_memory);
}

static void build_any(Case *t) {
  static void (*const adders[])(Case *) = {add_affine, add_move,   add_resample,
                                           add_fields, add_border, add_filter};
  add_read(t);
  for (int i = pick(0, 5); i > 0; i--)
    adders[pick(0, G_N_ELEMENTS(adders) - 1)](t);
  add_output(t, one_in(2) ? FUSION_F32 : one_in(3) ? FUSION_U16 : FUSION_U8);
}

/* Down the columns and along the rows, with weights that add up to 1 but are not symmetric. */
static void add_blur(Case *t) {
  static const FusionStencil convolve = {.name = "convolve", .is_linear = TRUE};
  FusionNode *pad = add(t, FUSION_NODE_PAD, last(t));
  const int sides[] = {pick(1, 9), pick(1, 9)};
  pad->pad = (FusionPadNode){pick(0, FUSION_ZERO), pick(0, sides[1] - 1), pick(0, sides[0] - 1)};
  pad->width += sides[1] - 1;
  pad->height += sides[0] - 1;
  for (int across = 0; across < 2; across++) {
    const int n = sides[across];
    FusionStencilNode *stencil =
        &add_stencil(t, &convolve, across ? n : 1, across ? 1 : n, n)->stencil;
    stencil->n_sets = 1;
    for (int i = 0; i < n; i++)
      ((float *)stencil->constants)[i] = (float)(2 * i + 1) / (float)(n * n);
  }
}

/* A map with no clamp of the last node and, where there is room, of another map of it. */
static void add_join(Case *t) {
  FusionNode *first = last(t);
  add_affine(t);
  FusionNode *second = last(t);
  second->affine.limit = 0;
  if (first->channels + second->channels > FUSION_MAX_CHANNELS)
    return;
  FusionNode *node = add(t, FUSION_NODE_AFFINE, first);
  node->inputs[node->n_inputs++] = second;
  node->channels += second->channels;
  for (int c = 0; c < node->channels; c++)
    node->affine.matrix[c][c] = 1;
}

/* What a last resize may take into its own filter. */
static void build_cascade(Case *t) {
  static void (*const adders[])(Case *) = {add_join,     add_move,   add_resample,
                                           add_resample, add_border, add_blur};
  add_read(t);
  for (int i = pick(1, 6); i > 0; i--)
    adders[pick(0, G_N_ELEMENTS(adders) - 1)](t);
  add_resample(t);
  add_output(t, FUSION_F32);
}

/* The shape that has a fixed-point path: luma and doubled chroma, through a colour matrix. */
static void build_yuv(Case *t) {
  FusionNode *luma = add(t, FUSION_NODE_READ, NULL), *chroma = add(t, FUSION_NODE_READ, NULL);
  pick_size(luma);
  luma->slots = chroma->slots = pick(1, 2);
  luma->channels = 1;
  chroma->channels = 2;
  chroma->width = luma->width / 2 + 1;
  chroma->height = luma->height;
  FusionPacking packing = pick_packing(one_in(4) ? FUSION_U16 : FUSION_U8, 2);
  int plane = packing.components[1].plane + 1;
  packing.components[2] = (FusionComponent){plane, 0, 1};
  t->source = new_image(&packing, luma->width, luma->height, luma->slots, 3, &t->source_memory);
  chroma->width = MIN(chroma->width, luma->width);
  luma->read.packing = chroma->read.packing = packing;
  luma->read.packing.components[0] = packing.components[2];
  if (packing.components[0].pixel_stride > 1 && one_in(2))
    luma->read.packing.components[0] = (FusionComponent){plane, pick(0, 1), 2};

  FusionNode *doubled = add(t, FUSION_NODE_RESAMPLE, chroma);
  FusionSampling *samplings = OWN(t, FusionSampling, MAX_SLOTS);
  doubled->resample = (FusionResampleNode){FUSION_BILINEAR, one_in(2), FALSE, samplings};
  doubled->width = luma->width;
  for (int s = 0; s < luma->slots; s++)
    samplings[s] =
        (FusionSampling){pick(0, luma->slots - 1),
                         {(one_in(8) ? pick(-200, 200) : pick(-2, 6)) / 4.0, 0.5,
                          pick(0, MIN(1, chroma->width - 1)), chroma->width - 1},
                         {pick(-2, 6) / 4.0, one_in(2) ? 0.5 : 1, 0, chroma->height - 1}};

  if (one_in(2)) {
    add_move(t);
    doubled = last(t);
    doubled->slots = luma->slots;
    for (int s = 0; s < luma->slots; s++)
      ((FusionShift *)doubled->move.shifts)[s] =
          (FusionShift){s, doubled->move.shifts[0].x, doubled->move.shifts[0].y};
    luma = add(t, FUSION_NODE_MOVE, luma);
    luma->move = doubled->move;
    luma->width = doubled->width;
    luma->height = doubled->height;
  }
  FusionNode *node = add(t, FUSION_NODE_AFFINE, luma);
  node->inputs[node->n_inputs++] = doubled;
  node->channels = pick(3, 4);
  double k = packing.bits == 8 ? 1 : 0.25;
  node->affine = (FusionAffineNode){
      {{1.164 * k, 0, 1.793 * k}, {1.164 * k, -0.213 * k, -0.533 * k}, {1.164 * k, 2.112 * k}},
      {-248.1, 76.9, -289, 255},
      255};
  add_output(t, FUSION_U8);
  for (int c = 0; t->output.packing.components[0].pixel_stride == 3 && t->pass.width % 2 && c < 3;
       c++)
    t->output.packing.components[c].offset = 2 - c;
}

/* A resize of bytes that could be in fixed point, then gains that would show that in 10 bits. */
static void build_magnified(Case *t) {
  static const FusionStencil convolve = {.name = "convolve", .is_linear = TRUE};
  FusionNode *read = add(t, FUSION_NODE_READ, NULL);
  *read = (FusionNode){FUSION_NODE_READ, 0, pick(20, 60), pick(2, 20), 1, 1};
  read->read.packing = pick_packing(FUSION_U8, 1);
  t->source = new_image(&read->read.packing, read->width, read->height, 1, 1, &t->source_memory);

  FusionNode *node = add(t, FUSION_NODE_RESAMPLE, read);
  FusionSampling *sampling = OWN(t, FusionSampling, 1);
  node->resample = (FusionResampleNode){FUSION_BILINEAR, FALSE, FALSE, sampling};
  node->width = pick(100, 300);
  *sampling = (FusionSampling){0, pick_axis(read->width, node->width),
                               pick_axis(read->height, node->height)};
  double gain = 1;
  for (int i = pick(1, 3); i > 0; i--) {
    int factor = pick(2, 6);
    gain *= factor;
    if (one_in(2))
      *(float *)add_stencil(t, &convolve, 1, 1, 1)->stencil.constants = (float)factor;
    else
      add(t, FUSION_NODE_AFFINE, last(t))->affine.matrix[0][0] = factor;
  }
  add(t, FUSION_NODE_AFFINE, last(t))->affine = (FusionAffineNode){{{1}}, {512 - 128 * gain}, 1023};
  add_output(t, FUSION_U16);
}

static void check_totals(const Case *t, int slot, int c) {
  const FusionOutput *output = &t->output;
  int width = output->node->width, index = slot * output->node->channels + c;
  FusionTotals want = {INFINITY, -INFINITY};
  guint32 bins[FUSION_HISTOGRAM_BINS] = {0};
  for (int i = 0; i < width * output->node->height; i++) {
    double value = oracle_stored(&output->packing, &t->target, slot, i % width, i / width, c);
    want.argmin = value < want.min ? (guint64)i : want.argmin;
    want.argmax = value > want.max ? (guint64)i : want.argmax;
    want.min = MIN(want.min, value);
    want.max = MAX(want.max, value);
    want.sum += value;
    want.squares += value * value;
    want.nonzero += value != 0;
    want.below += value < output->reducer.threshold;
    bins[(int)CLAMP(value * output->reducer.bin_scale, 0, 255)]++;
  }
  const FusionTotals *got = &t->totals[index];
  g_assert_cmpmem(got, offsetof(FusionTotals, whole_sum), &want, offsetof(FusionTotals, whole_sum));
  g_assert_cmpfloat_with_epsilon(got->sum + (double)got->whole_sum, want.sum, 1e-4);
  g_assert_cmpfloat_with_epsilon(got->squares + (double)got->whole_squares, want.squares, 0.1);
  g_assert_cmpuint(got->nonzero, ==, want.nonzero);
  g_assert_cmpuint(got->below, ==, want.below);
  g_assert_cmpmem(t->histograms + (gsize)index * FUSION_HISTOGRAM_BINS, sizeof bins, bins,
                  sizeof bins);
}

/* Copies the output's samples to `untouched`, which then equals the target. */
static void check_channel(const Case *t, const GPtrArray *values, int slot, int c,
                          guint8 *untouched) {
  const FusionOutput *output = &t->output;
  for (int y = 0; y < output->node->height; y++)
    for (int x = 0; x < output->node->width; x++) {
      double got = oracle_stored(&output->packing, &t->target, slot, x, y, c);
      double want = oracle_value(values, output->node, slot, x, y, c);
      if (!(fabs(got - want) <= (output->packing.bits ? 0.6 : 0.03)))
        g_error("slot %d, (%d, %d), channel %d is %g, not %g", slot, x, y, c, got, want);
      const guint8 *at = oracle_address(&output->packing, &t->target, slot, x, y, c);
      memcpy(untouched + (at - t->target_memory.data), at,
             fusion_sample_size(output->packing.sample));
    }
}

static int n_split_runs;

static void run(Case *t, FusionBackend *backend, guint n_threads) {
  FusionJob job = {.source = &t->source, .target = &t->target, .n_threads = n_threads};
  FusionReport report = {0};
  g_assert_true(backend->start(backend, &t->graph, n_threads == 1, &job, &report, NULL));
  g_assert_true(backend->finish(backend, &t->graph, &job, &report, NULL));
  g_assert_cmpint(report.launches > 1, ==, backend->split_reason != NULL);
  n_split_runs += report.launches > 1;
}

static void check(Case *t, FusionBackend *backend, const GPtrArray *values) {
  Fenced *target = &t->target_memory;
  scramble(target->data, target->size);
  g_autofree guint8 *before = g_memdup2(target->data, target->size);
  g_autofree guint8 *expected = g_memdup2(target->data, target->size);
  run(t, backend, 1);
  for (int slot = 0; slot < t->pass.slots; slot++)
    for (int c = 0; c < t->output.node->channels; c++) {
      check_channel(t, values, slot, c, expected);
      if (t->output.reducer.reductions)
        check_totals(t, slot, c);
    }
  g_assert_cmpmem(target->data, target->size, expected, target->size);

  g_autofree Case *alone = g_memdup2(t, sizeof *t);
  memcpy(target->data, before, target->size);
  run(t, backend, pick(2, 5));
  g_assert_cmpmem(target->data, target->size, expected, target->size);
  g_assert_cmpmem(t, sizeof *t, alone, sizeof *t);
}

static void test_graphs(gconstpointer build) {
  FusionBackend *backends[CPU_N_LEVELS];
  CpuLevel best = cpu_best_level();
  for (CpuLevel level = 0; level <= best; level++) {
    g_setenv("GST_FUSED_CPU", cpu_level_name(level), TRUE);
    backends[level] = fusion_cpu_backend_new();
  }
  for (int i = 0; i < (g_test_slow() ? 4000 : 400); i++) {
    Case t = {.owned = g_ptr_array_new_with_free_func(g_free)};
    t.graph = (FusionGraph){.n_passes = 1, .nodes = t.nodes, .passes = &t.pass};
    ((void (*)(Case *))build)(&t);
    FusionText description = {0};
    fusion_text_add(&description, "case $", i);
    t.graph.description = &description;
    g_autoptr(GPtrArray) values = oracle_evaluate(&t.graph, &t.source);
    for (CpuLevel level = 0; level <= best; level++)
      check(&t, backends[level], values);
    fusion_text_clear(&description);
    fenced_clear(&t.source_memory);
    fenced_clear(&t.target_memory);
    g_ptr_array_unref(t.owned);
  }
  for (CpuLevel level = 0; level <= best; level++)
    backends[level]->free(backends[level]);
}

static void test_graphs_with_every_cut(gconstpointer build) {
  n_split_runs = 0;
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  test_graphs(build);
  g_unsetenv("GST_FUSED_CUTS");
  g_assert_cmpint(n_split_runs, >, 100);
}

int main(int argc, char **argv) {
  init_with_fixed_seed(argc, argv);
  g_test_add_data_func("/any", build_any, test_graphs);
  g_test_add_data_func("/every-cut", build_any, test_graphs_with_every_cut);
  g_test_add_data_func("/cascades", build_cascade, test_graphs);
  g_test_add_data_func("/yuv", build_yuv, test_graphs);
  g_test_add_data_func("/magnified", build_magnified, test_graphs);
  return g_test_run();
}
