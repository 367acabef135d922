/* Whole chains through the CPU's runner: threads, shared helpers, and what must agree exactly. */
#include "fusion/fusion.h"
#include "tests/unit/cpu-support.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#define ALL_MEASURES (2 * FUSION_MEASURE_MOTION - 1)
#define FRAMES 2

static FusionPicture video(const char *name, int width, int height) {
  const FusionFormat *format = fusion_format_find(name);
  return (FusionPicture){format, width, height, 1, FUSION_BT709, format->family != FUSION_YUV,
                         TRUE};
}

/* Takes both. */
static FusionOp *then(FusionOp *chain, FusionOp *next) {
  g_assert_nonnull(next);
  FusionOp *fused = fusion_fuse((FusionOp *[]){chain, next}, 2);
  fusion_op_unref(chain);
  fusion_op_unref(next);
  return fused;
}

static FusionOp *read_video(const char *name, int width, int height) {
  FusionPicture picture = video(name, width, height);
  return fusion_op_new_read(&picture, 0, 0, FALSE, NULL);
}

static FusionOp *convert(FusionOp *chain, const char *name) {
  const FusionPicture *input = fusion_op_output(chain);
  FusionPicture output = video(name, input->width, input->height);
  return then(chain, fusion_op_new_convert(input, &output, NULL, NULL));
}

static FusionOp *resize(FusionOp *chain, int width, int height, FusionDirection direction) {
  const FusionPicture *input = fusion_op_output(chain);
  FusionWindow window = {TRUE, 0, {0, 0, input->width, input->height}, {0, 0, width, height}};
  FusionResize settings = {width, height, 1, &window, direction, FUSION_BILINEAR, TRUE};
  return then(chain, fusion_op_new_resize(input, &settings, NULL));
}

static FusionOp *sharpen(FusionOp *chain) {
  FusionFilter filter = {.sigma = 1, .sigma2 = 2, .amount = 1, .gain = 1, .radius = 1};
  while (strcmp(fusion_filter_at(filter.filter)->name, "unsharp") != 0)
    filter.filter++;
  return then(chain, fusion_op_new_filter(fusion_op_output(chain), &filter, NULL));
}

static FusionOp *measure(FusionOp *chain, FusionMeasures measures) {
  FusionMeasure settings = {measures, 0, 1, 0.4};
  return then(chain, fusion_op_new_measure(fusion_op_output(chain), &settings, NULL));
}

typedef struct {
  FusionOp *chain;
  const guint8 *source; /* frame n starts at byte 4 n */
  guint n_threads;
  guint8 *target;
  gsize size;
  FusionStats stats;
  guint32 histograms[FUSION_MAX_CHANNELS * FUSION_HISTOGRAM_BINS];
} Run;

static guint8 *new_source(const FusionOp *chain) {
  gsize size = fusion_picture_dense_size(fusion_op_input(chain)) + (gsize)4 * FRAMES;
  guint8 *source = g_malloc(size);
  scramble(source, size);
  return source;
}

static void *run_frames(void *data) {
  Run *run = data;
  g_autoptr(FusionRunner) runner = fusion_runner_new_cpu();
  run->size = fusion_picture_dense_size(fusion_op_output(run->chain));
  run->target = g_malloc0(run->size);
  FusionImage target = fusion_image_dense(fusion_op_output(run->chain), FUSION_HOST, run->target);
  FusionReadout readout = {&run->stats, run->histograms, fusion_history_new()};
  for (gsize frame = 0; frame < FRAMES; frame++) {
    FusionImage source = fusion_image_dense(fusion_op_input(run->chain), FUSION_HOST,
                                            (guint8 *)run->source + 4 * frame);
    FusionJob job = {run->chain, &source, &target, &readout, run->n_threads};
    FusionReport report;
    g_assert_true(fusion_runner_run(runner, &job, &report, NULL));
  }
  fusion_history_unref(readout.history);
  return NULL;
}

/* Takes the chain, and runs it in several pipelines at once, each with its own thread count. */
static void check_pipelines(FusionOp *chain, int n_pipelines) {
  static const guint counts[] = {2, 0, 3, 7, 1000};
  g_autofree guint8 *source = new_source(chain);
  Run alone = {chain, source, 1};
  run_frames(&alone);
  g_autofree Run *runs = g_new0(Run, n_pipelines);
  g_autofree pthread_t *threads = g_new(pthread_t, n_pipelines);
  for (int i = 0; i < n_pipelines; i++) {
    runs[i] = (Run){chain, source, counts[i % G_N_ELEMENTS(counts)]};
    g_assert_cmpint(pthread_create(&threads[i], NULL, run_frames, &runs[i]), ==, 0);
  }
  for (int i = 0; i < n_pipelines; i++) {
    pthread_join(threads[i], NULL);
    g_assert_cmpmem(runs[i].target, runs[i].size, alone.target, alone.size);
    g_assert_cmpmem(&runs[i].stats, sizeof alone.stats, &alone.stats, sizeof alone.stats);
    g_assert_cmpmem(runs[i].histograms, sizeof alone.histograms, alone.histograms,
                    sizeof alone.histograms);
    g_free(runs[i].target);
  }
  g_free(alone.target);
  fusion_op_unref(chain);
}

static void test_thread_counts(void) {
  check_pipelines(convert(read_video("NV12", 1366, 770), "BGRx"), 3);
  check_pipelines(measure(convert(sharpen(read_video("I420", 1501, 70)), "YUY2"), ALL_MEASURES), 5);
  check_pipelines(
      resize(measure(read_video("RGB", 333, 222), ALL_MEASURES), 150, 301, FUSION_TURN_LEFT), 5);
}

/* A thread that starts within the picture has no sums from earlier rows to go on with. */
static void test_sums_ahead_do_not_depend_on_the_first_row(void) {
  const FusionPicture floats = {fusion_format_tensor(FUSION_F32, FUSION_NCHW, "rgb"), 30, 100, 1};
  for (int flips = 0; flips < 2; flips++) {
    FusionOp *chain = convert(read_video("NV12", 400, 2900), "RGB");
    chain = resize(chain, 30, 100, flips ? FUSION_MIRROR_Y : FUSION_UPRIGHT);
    check_pipelines(
        then(chain, fusion_op_new_convert(fusion_op_output(chain), &floats, NULL, NULL)), 5);
  }
}

static void test_many_pipelines(void) {
  FusionOp *chain = resize(read_video("NV12", 320, 240), 200, 160, FUSION_UPRIGHT);
  check_pipelines(measure(convert(chain, "RGBA"), ALL_MEASURES), 32);
}

/* Halving a row of noise gives many ties. */
static void test_no_bias(void) {
  g_autoptr(FusionOp) chain = resize(read_video("GRAY8", 2048, 64), 1024, 64, FUSION_UPRIGHT);
  g_autofree guint8 *source = new_source(chain);
  Run run = {chain, source};
  run_frames(&run);
  double error = 0;
  for (gsize y = 0; y < 64; y++)
    for (gsize x = 1; x < 1023; x++) {
      const guint8 *in = source + (gsize)4 * (FRAMES - 1) + y * 2048 + 2 * x;
      error += run.target[y * 1024 + x] - (in[-1] + 3 * (in[0] + in[1]) + in[2]) / 8.0;
    }
  g_assert_cmpfloat(fabs(error) / (64 * 1022), <, 0.01);
  g_free(run.target);
}

static void test_measures_what_is_written(void) {
  static const FusionMeasures sets[] = {FUSION_MEASURE_SUM,
                                        FUSION_MEASURE_SUM | FUSION_MEASURE_BRIGHTNESS};
  for (guint s = 0; s < G_N_ELEMENTS(sets); s++) {
    g_autoptr(FusionOp) chain = measure(convert(read_video("NV12", 200, 20), "RGBA"), sets[s]);
    g_autofree guint8 *source = new_source(chain);
    Run run = {chain, source};
    run_frames(&run);
    double sums[4] = {0};
    for (gsize i = 0; i < run.size; i++)
      sums[i % 4] += run.target[i];
    g_assert_cmpmem(run.stats.sum, sizeof sums, sums, sizeof sums);
    if (sets[s] & FUSION_MEASURE_BRIGHTNESS)
      g_assert_cmpfloat_with_epsilon(
          run.stats.brightness,
          (0.299 * sums[0] + 0.587 * sums[1] + 0.114 * sums[2]) / (255 * 200 * 20), 1e-7);
    g_free(run.target);
  }
}

static void test_grey_stays_grey(void) {
  g_autoptr(FusionOp) chain = convert(read_video("NV12", 512, 2), "RGB");
  guint8 source[512 * 3 + 4 * FRAMES], *frame = source + (gsize)4 * (FRAMES - 1);
  memset(source, 128, sizeof source);
  for (int x = 0; x < 512; x++)
    frame[x] = x / 2;
  Run run = {chain, source};
  run_frames(&run);
  for (gsize x = 0; x < 512; x++) {
    const guint8 *rgb = run.target + 3 * x;
    g_assert_cmpfloat_with_epsilon(rgb[0], CLAMP((frame[x] - 16) * 255.0 / 219, 0, 255), 0.55);
    g_assert_true(rgb[1] == rgb[0] && rgb[2] == rgb[0]);
  }
  g_free(run.target);
}

/* Output i uses samples 3 i - 1 to 3 i + 3, which the row function pads to eight. */
static void test_nan_spreads_no_further(void) {
  const FusionFormat *format = fusion_format_tensor(FUSION_F32, FUSION_NCHW, "gray");
  FusionPicture picture = {format, 300, 1, 1, .full_range = TRUE};
  g_autoptr(FusionOp) chain = resize(fusion_op_new_read(&picture, 0, 0, FALSE, NULL), 100, 1, 0);
  float source[300 + FRAMES] = {0};
  source[FRAMES - 1 + 151] = NAN;
  Run run = {chain, (guint8 *)source};
  run_frames(&run);
  for (int x = 0; x < 100; x++)
    g_assert_cmpint(isnan(((float *)run.target)[x]) != 0, ==, x == 50);
  g_free(run.target);
}

static void test_unknown_level(void) {
  g_setenv("GST_FUSED_CPU", "mmx", TRUE);
  g_autoptr(FusionRunner) runner = fusion_runner_new_cpu();
  g_unsetenv("GST_FUSED_CPU");
  g_autoptr(FusionOp) chain = read_video("GRAY8", 1, 1);
  guint8 pixel = 0;
  FusionImage image = fusion_image_dense(fusion_op_input(chain), FUSION_HOST, &pixel);
  g_autoptr(GError) error = NULL;
  FusionReport report;
  g_assert_false(fusion_runner_run(runner, &(FusionJob){chain, &image, &image}, &report, &error));
  g_assert_nonnull(strstr(error->message, "GST_FUSED_CPU"));
}

int main(int argc, char **argv) {
  init_with_fixed_seed(argc, argv);
  g_test_add_func("/thread-counts", test_thread_counts);
  g_test_add_func("/many-pipelines", test_many_pipelines);
  g_test_add_func("/no-bias", test_no_bias);
  g_test_add_func("/measures-what-is-written", test_measures_what_is_written);
  g_test_add_func("/grey-stays-grey", test_grey_stays_grey);
  g_test_add_func("/nan-spreads-no-further", test_nan_spreads_no_further);
  g_test_add_func("/unknown-level", test_unknown_level);
  g_test_add_func("/sums-ahead-do-not-depend-on-the-first-row",
                  test_sums_ahead_do_not_depend_on_the_first_row);
  return g_test_run();
}
