/* Seeded random chains. Each part of a test runs FUSED_TEST_COUNT of them, from FUSED_TEST_SEED. */
#include "tests/check/random-line.h"
#include "tests/reference/verify.h"
#include "tests/support/guard.h"

#define PARTS 32

static guint chains_per_part(guint on_cpu, guint on_cuda) {
  return test_setting("FUSED_TEST_COUNT", test_on_cuda() ? on_cuda : on_cpu);
}

/* The runner shows this only if the test fails. */
static guint announce_seed(int part, guint chain) {
  guint first = test_setting("FUSED_TEST_SEED", 0) + chain;
  g_printerr("FUSED_TEST_SEED=%u FUSED_TEST_COUNT=1\n", first);
  return first * PARTS + part;
}

static GstBuffer *new_input(Rig *rig, const RandomLine *random, guint seed, gboolean is_flagged) {
  GstBuffer *buffer = frame_new_noise(rig->caps, &random->layout, seed);
  if (is_flagged)
    GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  return buffer;
}

/* Returns the share of the samples that could be checked. */
static double verify_chain(guint seed, RandomOptions options, gboolean is_flagged) {
  g_auto(RandomLine) random = random_line_new(seed, options);
  g_autoptr(Rig) rig = rig_new(random.caps, "%s", random.line);
  const FrameLayout *at = &random.layout;
  double checked[2] = {0, 1};
  g_printerr(
      "lead %d, row padding %d, plane gap %d; crop meta at (%d, %d), with %d and %d beyond\n",
      at->lead, at->row_padding, at->plane_gap, at->left, at->top, at->right, at->bottom);
  guard_offer(rig, (int)(seed % 11));
  g_autoptr(GstBuffer) first = new_input(rig, &random, 1, is_flagged);
  rig_push(rig, gst_buffer_copy_deep(first));
  fail_unless_equals_int(rig->samples->len, 1);
  verify_output(rig, (Expected){.input = first, .checked = &checked[0]});
  guard_check(rig);
  verify_launches(rig);
  if (strstr(random.line, "motion"))
    verify_noise(rig, &random.layout, (Expected){.earlier_input = first, .checked = &checked[1]});
  return MIN(checked[0], checked[1]);
}

static gboolean has_threshold(guint seed, RandomOptions options) {
  g_auto(RandomLine) random = random_line_new(seed, options);
  return g_regex_match_simple("edge-laplace|fusedwarp[^!]*nearest", random.line, 0, 0);
}

/* A threshold on a smooth picture leaves samples in doubt, and with them the measures. Such a chain
 * runs again with another filter or method in that place, and then no doubt may be left. */
static void verify_all_samples(guint seed, const char *interlace_mode, gboolean is_flagged) {
  RandomOptions options = {.cuda_memory = test_on_cuda(), .interlace_mode = interlace_mode};
  double checked = verify_chain(seed, options, is_flagged);
  if (checked < 1 && has_threshold(seed, options)) {
    options.no_thresholds = TRUE;
    checked = verify_chain(seed, options, is_flagged);
  }
  fail_unless(checked == 1, "%.1f%% of the samples went unchecked", 100 * (1 - checked));
}

BACKEND_LOOP_TEST(chains_match_the_reference, PARTS) {
  for (guint chain = 0; chain < chains_per_part(20, 4); chain++)
    verify_all_samples(announce_seed(part, chain), NULL, FALSE);
}

BACKEND_LOOP_TEST(interlaced_chains_match_the_reference, PARTS / 2) {
  for (guint chain = 0; chain < chains_per_part(20, 3); chain++)
    verify_all_samples(announce_seed(part, chain), part % 2 ? "mixed" : "interleaved",
                       part % 8 != 7);
}

/* Small pictures are seldom worth a cut. */
BACKEND_LOOP_TEST(chains_with_every_cut_match_the_reference, PARTS / 4) {
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  for (guint chain = 0; chain < chains_per_part(20, 3); chain++)
    verify_all_samples(announce_seed(part, chain), part % 4 == 3 ? "interleaved" : NULL, FALSE);
  g_unsetenv("GST_FUSED_CUTS");
}

CUDA_LOOP_TEST(chains_with_every_band_match_the_reference, PARTS / 2) {
  g_setenv("GST_FUSED_BANDS", "all", TRUE);
  for (guint chain = 0; chain < chains_per_part(20, 3); chain++)
    verify_all_samples(announce_seed(part, chain), NULL, FALSE);
  g_unsetenv("GST_FUSED_BANDS");
}

CPU_TEST(chains_with_a_threshold_are_mostly_checked) {
  const int count = 40;
  double sum = 0;
  for (int seed = 0, found = 0; found < count; seed++) {
    if (!has_threshold(seed, (RandomOptions){0}))
      continue;
    sum += verify_chain(seed, (RandomOptions){0}, FALSE);
    found++;
  }
  fail_unless(sum / count > 0.75, "only %.0f%% of the samples were checked", 100 * sum / count);
}

/* Runs `random` with a setting added to each element, and returns the rig. */
static Rig *run_with(const RandomLine *random, const char *setting) {
  g_autofree char *line = test_add_setting(random->line, setting);
  Rig *rig = rig_new(random->caps, "%s", line);
  rig_push(rig, frame_new_noise(rig->caps, &random->layout, 1));
  return rig;
}

static double distance_between(Rig *first, Rig *second) {
  g_auto(Frame) a = rig_frame(first, 0);
  g_auto(Frame) b = rig_frame(second, 0);
  return frame_distance(&a, &b);
}

BACKEND_LOOP_TEST(fusing_removes_only_rounding, PARTS / 4) {
  for (guint chain = 0; chain < chains_per_part(12, 1); chain++) {
    g_auto(RandomLine) random =
        random_line_new(announce_seed(part, chain), (RandomOptions){.gentle = TRUE});
    g_autoptr(Rig) fused = run_with(&random, "fuse=true");
    g_autoptr(Rig) unfused = run_with(&random, "fuse=false");
    /* Half a code for each rounding, the fused chain's one among them. */
    fail_unless_near(distance_between(fused, unfused), 0, 0.5 * (random.n_elements + 1));
  }
}

static double widest_tolerance(Rig *rig) {
  g_autoptr(Step) last = chain_new(rig->pipeline, rig->line, NULL, rig->caps);
  double widest = 0;
  for (int c = 0; c < last->format.channels; c++)
    widest = MAX(widest, step_tolerance(last, c, last->full_scale[c] * last->gain));
  return widest;
}

DECLARE_TEST(cuda_matches_the_cpu, TEST_CUDA, PARTS) {
  for (guint chain = 0; chain < chains_per_part(0, 2); chain++) {
    g_auto(RandomLine) random =
        random_line_new(announce_seed(part, chain), (RandomOptions){.no_thresholds = TRUE});

    g_autoptr(Rig) cpu = run_with(&random, "backend=cpu");
    g_autoptr(Rig) cuda = run_with(&random, "backend=cuda");
    fail_unless_near(distance_between(cpu, cuda), 0, widest_tolerance(cuda));
  }
}
