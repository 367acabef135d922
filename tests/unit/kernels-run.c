/* Every kind of generated kernel gives what the CPU back end gives, pixels and measures. */
#include <math.h>
#include <string.h>

#include "fusion/cuda/driver.h"
#include "tests/unit/chains.h"
#include "tests/unit/kernel-kinds.h"

enum { MOST_MEASURES = 4, FRAMES = 2 };

typedef struct {
  guint8 *pixels;
  FusionStats *stats[MOST_MEASURES];
  guint32 *histograms[MOST_MEASURES];
} Result;

static FusionPicture stored_source(const FusionOp *chain) {
  FusionPicture stored = *fusion_op_input(chain);
  stored.width += 4; /* room for the largest `left` and `top` */
  stored.height += 2;
  return stored;
}

static guint8 *noise(const FusionPicture *picture, guint32 seed) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  gsize size = fusion_picture_dense_size(picture);
  guint8 *data = g_malloc(size);
  for (gsize i = 0; i < size; i++)
    data[i] = g_rand_int(random);
  for (gsize i = 0; picture->format->sample == FUSION_F32 && i < size / sizeof(float); i++)
    ((float *)data)[i] = (float)g_rand_double_range(random, -1.2, 1.2);
  return data;
}

/* Dense rows on the device are unaligned for most widths; host images are uploaded aligned. */
static FusionImage place(const FusionPicture *picture, guint8 *data, gboolean on_device) {
  CUdeviceptr copy = 0;
  if (!on_device)
    return fusion_image_dense(picture, FUSION_HOST, data);
  g_assert_cmpint(fusion_cu.MemAlloc(&copy, fusion_picture_dense_size(picture)), ==, CUDA_SUCCESS);
  g_assert_cmpint(fusion_cu.MemcpyHtoDAsync(copy, data, fusion_picture_dense_size(picture), NULL),
                  ==, CUDA_SUCCESS);
  return fusion_image_dense(picture, FUSION_DEVICE,
                            (void *)copy); /* NOLINT(performance-no-int-to-ptr) */
}

static void take_back(const FusionPicture *picture, const FusionImage *image, guint8 *data) {
  if (image->memory == FUSION_HOST)
    return;
  fusion_cu.MemcpyDtoHAsync(data, (CUdeviceptr)image->data[0], fusion_picture_dense_size(picture),
                            NULL);
  g_assert_cmpint(fusion_cu.StreamSynchronize(NULL), ==, CUDA_SUCCESS);
  fusion_cu.MemFree((CUdeviceptr)image->data[0]);
}

static Result run(FusionRunner *runner, FusionOp *chain, gboolean on_device) {
  FusionPicture source = stored_source(chain);
  const FusionPicture *target = fusion_op_output(chain);
  Result result = {g_malloc0(fusion_picture_dense_size(target))};
  FusionReadout readouts[MOST_MEASURES];
  for (int i = 0; i < MOST_MEASURES; i++) {
    result.stats[i] = g_new0(FusionStats, target->slots);
    result.histograms[i] =
        g_new0(guint32, (gsize)target->slots * FUSION_MAX_CHANNELS * FUSION_HISTOGRAM_BINS);
    readouts[i] = (FusionReadout){result.stats[i], result.histograms[i], fusion_history_new()};
  }
  g_autofree char *first_plan = NULL;
  for (int frame = 0; frame < FRAMES; frame++) {
    g_autofree guint8 *input = noise(&source, frame);
    FusionImage from = place(&source, input, on_device),
                to = place(target, result.pixels, on_device);
    FusionReport report;
    GError *error = NULL;
    fusion_runner_run(runner, &(FusionJob){chain, &from, &to, readouts}, &report, &error);
    g_assert_no_error(error);
    g_assert_true(frame == 0 || report.compiles == 0);
    g_autofree char *plan = g_strdup_printf("%u launches: %s", report.launches, report.description);
    if (frame == 0)
      first_plan = g_strdup(plan);
    g_assert_cmpstr(plan, ==, first_plan);
    take_back(&source, &from, input);
    take_back(target, &to, result.pixels);
  }
  for (int i = 0; i < MOST_MEASURES; i++)
    fusion_history_unref(readouts[i].history);
  return result;
}

static void clear_result(Result *result) {
  g_free(result->pixels);
  for (int i = 0; i < MOST_MEASURES; i++) {
    g_free(result->stats[i]);
    g_free(result->histograms[i]);
  }
}

static double sample_at(const FusionFormat *format, const guint8 *data, gsize i) {
  if (format->sample == FUSION_U8)
    return data[i];
  if (format->sample == FUSION_S8)
    return (gint8)data[i];
  if (format->sample == FUSION_F32)
    return ((const float *)data)[i];
  int bits = ((const guint16 *)data)[i], exponent = bits >> 10 & 31;
  if (format->sample == FUSION_U16)
    return bits >> format->shift;
  return (bits >> 15 ? -1 : 1) *
         ldexp((bits & 1023) + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
}

static void compare_pixels(const KernelKind *kind, const FusionPicture *picture, const Result *a,
                           const Result *b) {
  const FusionFormat *format = picture->format;
  const gboolean is_whole = format->bits || format->sample == FUSION_S8;
  gsize count = fusion_picture_dense_size(picture) / fusion_sample_size(format->sample), wrong = 0;
  for (gsize i = 0; i < count; i++) {
    double first = sample_at(format, a->pixels, i), second = sample_at(format, b->pixels, i);
    if (!(fabs(first - second) <= (is_whole ? 1 : 0.01)) && wrong++ == 0)
      g_test_message("sample %zu is %g on the CPU and %g on CUDA", i, first, second);
  }
  /* Rounding can tip a sample over the threshold of edge-laplace. */
  g_assert_cmpuint(wrong, <=, strstr(kind->line, "edge-laplace") ? count / 200 : 0);
}

static void compare_stats(const FusionStats *a, const FusionStats *b) {
  g_assert_cmpint(a->measures, ==, b->measures);
  for (int c = 0; c < a->channels; c++) {
    double slack = 0.01 * (a->max[c] - a->min[c]) + 1e-9;
    g_assert_cmpfloat_with_epsilon(a->min[c], b->min[c], slack);
    g_assert_cmpfloat_with_epsilon(a->max[c], b->max[c], slack);
    g_assert_cmpfloat_with_epsilon(a->mean[c], b->mean[c], slack / 10);
    g_assert_cmpfloat_with_epsilon(a->stddev[c], b->stddev[c], slack / 10);
  }
  g_assert_cmpfloat_with_epsilon(a->brightness, b->brightness, 1e-4);
  g_assert_cmpfloat_with_epsilon(a->dark_fraction, b->dark_fraction, 1e-3);
  g_assert_cmpfloat_with_epsilon(a->sharpness, b->sharpness, 1e-3 * a->sharpness + 1e-9);
  g_assert_cmpfloat_with_epsilon(a->motion, b->motion, 1e-4);
}

/* A measure of the source itself has nothing to round, so even positions and bins must agree. */
static void compare_exactly(const Result *a, const Result *b) {
  const FusionStats *first = a->stats[0], *second = b->stats[0];
  gsize bins = sizeof(guint32) * first->channels * FUSION_HISTOGRAM_BINS;
  g_assert_cmpmem(a->histograms[0], bins, b->histograms[0], bins);
  for (int c = 0; c < first->channels; c++) {
    g_assert_cmpfloat(first->argmin[c], ==, second->argmin[c]);
    g_assert_cmpfloat(first->argmax[c], ==, second->argmax[c]);
    g_assert_cmpfloat(first->nonzero[c], ==, second->nonzero[c]);
    g_assert_cmpfloat_with_epsilon(first->sum[c], second->sum[c], 1e-6);
  }
}

static void test_kind(gconstpointer data) {
  const KernelKind *kind = data;
  g_autoptr(GError) error = NULL;
  if (!fusion_cuda_available(-1, &error)) {
    g_test_skip_printf(
        "%s%s", g_str_has_prefix(error->message, "no GPU") ? "" : "no GPU: ", error->message);
    return;
  }
  int device = 0;
  FusionCudaContext *context = fusion_cuda_context_new_primary(-1, &device, NULL);
  g_autoptr(FusionOp) chain = chain_parse(kind->line);
  FusionRunner *cpu = fusion_runner_new_cpu(), *cuda = fusion_runner_new_cuda(context, &error);
  g_assert_no_error(error);
  g_assert_true(fusion_cuda_push(context, NULL));
  Result expected = run(cpu, chain, FALSE);
  for (int on_device = 0; on_device < 2; on_device++) {
    Result result = run(cuda, chain, on_device);
    compare_pixels(kind, fusion_op_output(chain), &expected, &result);
    for (guint i = 0; i < fusion_op_n_measures(chain); i++)
      for (int slot = 0; slot < fusion_op_output(chain)->slots; slot++)
        compare_stats(&expected.stats[i][slot], &result.stats[i][slot]);
    if (g_str_has_prefix(strstr(kind->line, " ! "), " ! measure"))
      compare_exactly(&expected, &result);
    clear_result(&result);
  }
  clear_result(&expected);
  fusion_cuda_pop();
  fusion_runner_free(cpu);
  fusion_runner_free(cuda);
  fusion_cuda_context_unref(context);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(kernel_kinds); i++) {
    g_autofree char *path = g_strconcat("/cuda/", kernel_kinds[i].name, NULL);
    g_test_add_data_func(path, &kernel_kinds[i], test_kind);
  }
  return g_test_run();
}
