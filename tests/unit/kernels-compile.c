/* With no GPU: every kind of kernel is generated and compiles with NVRTC. */
#include <string.h>

#include "fusion/cuda/compiler.h"
#include "fusion/cuda/generate.h"
#include "fusion/cuda/schedule.h"
#include "fusion/op-class.h"
#include "fusion/ops/measure.h"
#include "tests/unit/chains.h"
#include "tests/unit/kernel-kinds.h"

static const FusionDeviceInfo h100 = {90, 132, 232448}, t4 = {75, 40, 65536},
                              a10 = {86, 72, 101376};

/* The glue of each launch, for a back end whose earlier frames left `schedule`. */
static GPtrArray *generate_after(FusionSchedule *schedule, const char *line,
                                 const FusionDeviceInfo *device, gboolean aligned,
                                 gboolean whole_source) {
  g_autoptr(FusionOp) chain = chain_parse(line);
  FusionPlanner planner = {.use_hints = TRUE};
  FusionOutput *written[FUSION_MAX_PARTS];
  fusion_planner_begin(&planner, chain);
  for (int i = fusion_planner_add_picture(&planner.ops[planner.n_ops - 1], written); i > 0; i--)
    written[i - 1]->write = TRUE;
  for (guint i = 0; i < planner.n_ops; i++)
    if (planner.ops[i].op->class->is_measure)
      fusion_measure_attach(&planner.ops[i]);
  fusion_planner_finish(&planner);

  FusionLaunch launch = {
      .argument_limit = 4096, .source_aligned = aligned, .target_aligned = aligned};
  GPtrArray *sources = g_ptr_array_new_with_free_func(g_free);
  g_assert_true(fusion_schedule_make(schedule, &planner.graph, device, NULL));
  for (const int *first = schedule->first_plans;
       first < schedule->first_plans + schedule->n_launches; first++) {
    fusion_generate(&launch, &planner.graph, &schedule->plans[*first], first[1] - *first, device,
                    &(FusionReducerRoom){0});
    g_assert_cmpint(launch.shared_bytes, <=, device->shared_bytes);
    g_ptr_array_add(sources, whole_source ? fusion_generate_source(&launch.glue)
                                          : fusion_text_format(&launch.glue));
  }
  fusion_launch_clear(&launch);

  fusion_planner_clear(&planner);
  return sources;
}

static GPtrArray *generate(const char *line, const FusionDeviceInfo *device, gboolean aligned,
                           gboolean whole_source) {
  FusionSchedule schedule = {0};
  GPtrArray *sources = generate_after(&schedule, line, device, aligned, whole_source);
  fusion_schedule_clear(&schedule);
  return sources;
}

static void test_shape(gconstpointer data) {
  const KernelKind *kind = data;
  g_autoptr(GPtrArray) glue = generate(kind->line, &h100, TRUE, FALSE);
  gboolean found = FALSE;
  for (guint i = 0; i < glue->len; i++)
    found |= strstr(glue->pdata[i], kind->uses) != NULL;
  g_assert_true(found);
  if (kind->launches)
    g_assert_cmpuint(glue->len, ==, kind->launches);
  else
    g_assert_cmpuint(glue->len, >, 1);

  g_autoptr(GPtrArray) on_small_gpu = generate(kind->line, &t4, TRUE, FALSE);
  for (guint i = 0; i < on_small_gpu->len; i++)
    g_assert_null(strstr(on_small_gpu->pdata[i], "Banded"));
  if (!strstr(kind->line, "filter") && kind->launches)
    g_assert_cmpuint(on_small_gpu->len, ==, kind->launches);
}

/* Every other kind goes to an older GPU with unaligned rows, so that those paths compile too. */
static void test_compiles(gconstpointer data) {
  const KernelKind *kind = data;
  gboolean usual = (kind - kernel_kinds) % 2 == 0;
  const FusionDeviceInfo *device = usual ? &h100 : (kind - kernel_kinds) % 4 == 1 ? &t4 : &a10;
  g_autoptr(GError) error = NULL;
  if (!fusion_compiler_check(device->architecture, &error)) {
    g_test_skip(error->message);
    return;
  }
  g_autoptr(GPtrArray) sources = generate(kind->line, device, usual, TRUE);
  for (guint i = 0; i < sources->len; i++) {
    g_autoptr(GBytes) image = fusion_compile(sources->pdata[i], device->architecture, &error);
    g_assert_no_error(error);
    /* An NVRTC that is older than the GPU gives PTX. */
    g_autofree char *compiler = fusion_compiler_identity(device->architecture);
    if (strstr(compiler, "=sm_"))
      g_assert_cmpmem(g_bytes_get_data(image, NULL), 4, "\177ELF", 4);
    else
      g_assert_nonnull(strstr(g_bytes_get_data(image, NULL), ".entry fused"));
  }
}

/* Whether a loop in `ptx` that loads samples also holds `instruction`. */
static gboolean samples_loop_over(const char *ptx, const char *instruction) {
  g_autoptr(GRegex) branch = g_regex_new("bra(?:\\.uni)?\\s+(\\S+);", 0, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(branch, ptx, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *name = g_match_info_fetch(match, 1), *label = g_strconcat(name, ":", NULL);
    int end = 0;
    g_match_info_fetch_pos(match, 0, &end, NULL);
    const char *loop = g_strstr_len(ptx, end, label);
    if (loop && g_strstr_len(loop, ptx + end - loop, "ld.global") &&
        g_strstr_len(loop, ptx + end - loop, instruction))
      return TRUE;
  }
  return FALSE;
}

/* The compiler is chosen once a process, so this needs one of its own. */
static void test_an_older_gpu_and_its_reduction(void) {
  g_autoptr(GError) error = NULL;
  if (!g_test_subprocess()) {
    if (!fusion_compiler_check(75, &error)) {
      g_test_skip(error->message);
      return;
    }
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed();
    return;
  }
  FusionDeviceInfo device = h100;
  g_setenv("GST_FUSED_CUDA_ARCH", "75", TRUE);
  g_assert_true(fusion_device_pretend(&device, NULL));
  g_assert_cmpint(device.shared_bytes, ==, t4.shared_bytes);
  g_assert_cmpint(fusion_compiler_argument_limit(device.architecture), ==, 4096);
  g_autoptr(GPtrArray) sources =
      generate("float32_nchw_rgb w=640 h=640 ! measure which=31", &device, TRUE, TRUE);
  g_autoptr(GBytes) image = fusion_compile(sources->pdata[0], device.architecture, &error);
  g_assert_no_error(error);
  const char *ptx = g_bytes_get_data(image, NULL);
  g_assert_nonnull(strstr(ptx, ".target sm_75"));
  g_assert_null(strstr(ptx, "redux"));
  g_assert_nonnull(strstr(ptx, "st.relaxed.sys"));
  g_assert_true(samples_loop_over(ptx, ".f32"));
  g_assert_false(samples_loop_over(ptx, ".f64"));

  /* Where doubles are fast they are used, which shows that the search above can find them. */
  g_setenv("GST_FUSED_CUDA_ARCH", "80", TRUE);
  g_autoptr(GBytes) with_doubles = fusion_compile(sources->pdata[0], 80, &error);
  g_assert_no_error(error);
  g_assert_true(samples_loop_over(g_bytes_get_data(with_doubles, NULL), ".f64"));
}

static void test_compile_error_is_explained(void) {
  g_autoptr(GError) error = NULL;
  if (!fusion_compiler_check(90, &error)) {
    g_test_skip(error->message);
    return;
  }
  g_assert_null(fusion_compile("int x = no_such_name;", 90, &error));
  g_assert_error(error, FUSION_ERROR, FUSION_ERROR_COMPILE);
  g_assert_nonnull(strstr(error->message, "no_such_name"));
}

/* Infinity times a weight of zero would spread NaN past the filter's reach. */
static void test_floats_meet_no_idle_taps(void) {
  g_autoptr(GPtrArray) codes = generate("GRAY8 w=50 h=50 ! resize w=20 h=20", &t4, TRUE, FALSE);
  g_autoptr(GPtrArray) floats =
      generate("float32_nchw_gray w=50 h=50 ! resize w=20 h=20", &h100, TRUE, FALSE);
  g_assert_nonnull(strstr(codes->pdata[0], ", 5, 5>;"));
  g_assert_nonnull(strstr(floats->pdata[0], ", 1, 1>;"));
}

/* Even if they are asked for, bands go only where the bounds hold with them. */
static void test_bands_keep_to_the_bounds(void) {
  static const struct {
    const char *line;
    gboolean is_banded;
  } rows[] = {
      {"GRAY16_LE w=200 h=90 ! resize w=64 h=32 ! convert GRAY8", TRUE},
      {"GRAY16_LE w=200 h=90 ! resize w=64 h=32", FALSE},
      {"NV12 w=200 h=90 ! resize w=64 h=32 method=3 ! convert float32_nchw_rgb", TRUE},
      {"NV12 w=200 h=90 ! resize w=64 h=32 method=3 aa=0 ! convert float32_nchw_rgb", FALSE},
      {"GRAY8 w=200 h=90 ! resize w=64 h=32 ! filter edge-laplace", FALSE},
      {"GRAY8 w=200 h=90 ! filter gaussian sigma=2", TRUE},
      {"GRAY16_LE w=200 h=90 ! filter gaussian sigma=2", FALSE},
      {"float32_nchw_gray w=200 h=90 ! filter gaussian sigma=2", FALSE},
  };
  g_setenv("GST_FUSED_BANDS", "all", TRUE);
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(GPtrArray) glue = generate(rows[i].line, &h100, TRUE, FALSE);
    g_test_message("%s", rows[i].line);
    g_assert_cmpint(strstr(glue->pdata[0], "Banded") != NULL, ==, rows[i].is_banded);
  }
  g_unsetenv("GST_FUSED_BANDS");
}

/* Fine bands fit the bounds only if a blend's inputs and a filter's lobes count as they are. */
static void test_a_wide_unsharp_before_a_resize_is_banded(void) {
  g_autoptr(GPtrArray) glue = generate(
      "NV12 w=1920 h=1080 ! filter unsharp sigma=4 ! resize w=952 h=714 method=2 ! convert RGBA",
      &h100, TRUE, FALSE);
  g_assert_nonnull(strstr(glue->pdata[0], "BandedStencil<"));
}

/* Cutting chroma alone is nearly as good, and no single change of cuts leads on from there. */
static void test_luma_and_chroma_share_a_blur(void) {
  g_autoptr(GPtrArray) glue =
      generate("NV12 w=1920 h=1080 ! filter gaussian sigma=2", &h100, TRUE, FALSE);
  g_assert_cmpuint(glue->len, ==, 2);
  g_assert_nonnull(strstr(glue->pdata[0], "Stencil<"));
  g_assert_null(strstr(glue->pdata[1], "Stencil<"));
}

static void test_windows_leave_the_source_alone(void) {
  const char *windows[] = {"x=0 cw=64 ch=64", "x=33 y=1 cw=64 ch=64", "x=0.5 cw=20 ch=9",
                           "cw=1900 ch=1080"};
  for (int antialias = 0; antialias < 2; antialias++) {
    g_autoptr(GPtrArray) first = NULL;
    FusionSchedule schedule = {0};
    for (guint i = 0; i < G_N_ELEMENTS(windows); i++) {
      g_autofree char *line =
          g_strdup_printf("NV12 w=1920 h=1080 ! resize w=64 h=64 move=1 aa=%d %s ! convert RGBA",
                          antialias, windows[i]);
      g_autoptr(GPtrArray) glue = generate_after(&schedule, line, &h100, TRUE, FALSE);
      if (!first)
        first = g_ptr_array_ref(glue);
      g_assert_cmpstr(glue->pdata[0], ==, first->pdata[0]);
    }
    fusion_schedule_clear(&schedule);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(kernel_kinds); i++) {
    g_autofree char *shape = g_strconcat("/shape/", kernel_kinds[i].name, NULL);
    g_autofree char *compiles = g_strconcat("/nvrtc/", kernel_kinds[i].name, NULL);
    g_test_add_data_func(shape, &kernel_kinds[i], test_shape);
    g_test_add_data_func(compiles, &kernel_kinds[i], test_compiles);
  }
  g_test_add_func("/nvrtc/an-older-gpu-and-its-reduction", test_an_older_gpu_and_its_reduction);
  g_test_add_func("/nvrtc/error-is-explained", test_compile_error_is_explained);
  g_test_add_func("/shape/windows-leave-the-source-alone", test_windows_leave_the_source_alone);
  g_test_add_func("/shape/floats-meet-no-idle-taps", test_floats_meet_no_idle_taps);
  g_test_add_func("/shape/bands-keep-to-the-bounds", test_bands_keep_to_the_bounds);
  g_test_add_func("/shape/luma-and-chroma-share-a-blur", test_luma_and_chroma_share_a_blur);
  g_test_add_func("/shape/a-wide-unsharp-before-a-resize-is-banded",
                  test_a_wide_unsharp_before_a_resize_is_banded);
  return g_test_run();
}
