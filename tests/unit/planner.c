/* Fuse, the planner and the simplifier, seen through the description of what runs. */
#include <string.h>

#include "fusion/node.h"
#include "tests/unit/chains.h"

typedef struct {
  const char *name, *line, *description;
} Plan;

/* clang-format off */
static const Plan plans[] = {
  {"crops-fold-into-the-read", "RGBA w=64 h=64 ! resize w=60 x=4 ! resize w=50 h=50 x=2 y=3 cw=50 ch=50",
   "#0 = read RGBA RGBA; write #0 as RGBA 50x50"},
  {"two-flips-cancel", "GRAY8 w=9 h=5 ! resize turn=4 ! resize turn=4",
   "#0 = read GRAY8 Y; write #0 as GRAY8 9x5"},
  {"repacking-has-no-arithmetic", "NV12 w=8 h=8 ! convert I420",
   "#0 = read NV12 Y; #1 = read NV12 UV; write #0 as I420 8x8; write #1 as I420 4x4"},
  {"a-round-trip-with-no-clamp-vanishes", "RGB w=8 h=8 ! convert Y444 ! convert RGB",
   "#0 = read RGB RGB; write #0 as RGB 8x8"},
  {"a-clamp-that-can-act-stays", "Y444 w=8 h=8 ! convert RGB ! convert Y444",
   "#0 = read Y444 YUV; #1 = affine+clamp of #0; #2 = affine of #1; write #2 as Y444 8x8"},
  {"grey-reads-no-chroma", "NV12 w=8 h=8 ! resize w=4 h=4 aa=0 ! convert GRAY8",
   "#0 = read NV12 Y; #1 = resample bilinear 4x4 of #0; #2 = affine+clamp of #1; write #2 as GRAY8 4x4"},
  {"chroma-is-resampled-once-and-the-border-last", "NV12 w=16 h=8 ! resize w=8 h=8 py=2 ph=4 aa=0 ! convert RGBA",
   "#0 = read NV12 Y; #1 = resample bilinear 8x8 of #0; #2 = read NV12 UV; #3 = resample bilinear 8x8 of #2; "
   "#4 = affine+clamp of #1, #3; #5 = border of #4; write #5 as RGBA 8x8"},
  {"added-alpha-is-not-resampled", "GRAY8 w=8 h=8 ! convert RGBA ! resize w=4 h=4 aa=0 ! convert GRAY8",
   "#0 = read GRAY8 Y; #1 = affine of #0; #2 = resample bilinear 4x4 of #1; #3 = affine of #2; write #3 as GRAY8 4x4"},
  {"a-last-measure-shares-the-write", "GRAY8 w=8 h=8 ! resize w=4 h=4 method=0 ! measure",
   "#0 = read GRAY8 Y; #1 = resample nearest-neighbour 4x4 of #0; measure and write #1 as GRAY8 4x4"},
  {"a-measure-of-luma-picks-from-the-warp", "NV12 w=8 h=8 ! warp w=4 h=4 ! measure which=512 ! convert RGB",
   "#0 = read NV12 Y; #1 = read NV12 UV; #2 = warp bilinear 4x4 of #0, #1; #3 = affine+clamp of #2; #4 = affine of #2; "
   "#5 = round of #4; #6 = affine+clamp of #5; write #3 as RGB 4x4; measure #6 4x4"},
  {"a-measure-of-luma-picks-from-the-resize", "Y444 w=8 h=8 ! resize w=4 h=4 ! measure which=512 ! convert RGB",
   "#0 = read Y444 YUV; #1 = resample bilinear antialiased 4x4 of #0; #2 = affine+clamp of #1; #3 = affine of #1; "
   "#4 = round of #3; #5 = affine+clamp of #4; write #2 as RGB 4x4; measure #5 4x4"},
};
/* clang-format on */

static char *describe(FusionRunner *runner, FusionOp *chain) {
  g_autofree void *input = g_malloc0(fusion_picture_dense_size(fusion_op_input(chain)));
  g_autofree void *output = g_malloc(fusion_picture_dense_size(fusion_op_output(chain)));
  FusionImage source = fusion_image_dense(fusion_op_input(chain), FUSION_HOST, input);
  FusionImage target = fusion_image_dense(fusion_op_output(chain), FUSION_HOST, output);
  FusionStats stats;
  FusionReport report;
  g_assert_true(fusion_runner_run(
      runner, &(FusionJob){chain, &source, &target, &(FusionReadout){&stats}}, &report, NULL));
  return g_strndup(report.description, strcspn(report.description, "."));
}

static void test_plan(gconstpointer data) {
  const Plan *plan = data;
  g_autoptr(FusionRunner) runner = fusion_runner_new_cpu();
  g_autoptr(FusionOp) chain = chain_parse(plan->line);
  g_autofree char *description = describe(runner, chain);
  g_assert_cmpstr(description, ==, plan->description);
}

static void test_only_a_new_shape_is_a_new_plan(void) {
  static const struct {
    const char *settings;
    gboolean changes;
  } frames[] = {{"x=1", TRUE}, {"x=7.5", FALSE}, {"x=7.5 method=2", TRUE}, {"y=3 method=2", FALSE}};
  g_autoptr(FusionRunner) runner = fusion_runner_new_cpu();
  g_autofree char *last = NULL;
  for (guint i = 0; i < G_N_ELEMENTS(frames); i++) {
    g_autofree char *line =
        g_strconcat("RGB w=64 h=64 ! resize w=16 h=16 ", frames[i].settings, NULL);
    g_autoptr(FusionOp) chain = chain_parse(line);
    char *description = describe(runner, chain);
    g_assert_cmpint(g_strcmp0(description, last) != 0, ==, frames[i].changes);
    g_free(last);
    last = description;
  }
}

static void test_fuse_counts_measures_and_finds_identities(void) {
  g_autoptr(FusionOp) read = chain_parse("RGB w=8 h=8");
  const FusionPicture *picture = fusion_op_output(read);
  FusionFilter unsharp = {.sigma = 1, .amount = 1, .gain = 1};
  while (strcmp(fusion_filter_at(unsharp.filter)->name, "unsharp") != 0)
    unsharp.filter++;
  g_autoptr(FusionOp) map = fusion_op_new_convert(picture, picture, NULL, NULL);
  g_autoptr(FusionOp) measure =
      fusion_op_new_measure(picture, &(FusionMeasure){FUSION_MEASURE_SUM}, NULL);
  g_autoptr(FusionOp) filter = fusion_op_new_filter(picture, &unsharp, NULL);
  g_autoptr(FusionOp) pointwise = fusion_fuse((FusionOp *[]){map, measure, map}, 3);
  g_autoptr(FusionOp) idle = fusion_fuse((FusionOp *[]){read, pointwise}, 2);
  g_autoptr(FusionOp) whole = fusion_fuse((FusionOp *[]){idle, filter, pointwise}, 3);
  g_assert_cmpuint(fusion_op_n_measures(whole), ==, 2);
  g_assert_true(fusion_op_is_identity(idle));
  g_assert_false(fusion_op_is_identity(whole));
}

/* Luma and chroma each ask for the whole of RGB: planned twice an operation, this would never end.
 */
static void test_a_long_chain_is_planned_once_an_operation(void) {
  g_autoptr(GString) line = g_string_new("NV12 w=8 h=8");
  for (int i = 0; i < 40; i++)
    g_string_append(line, " ! convert RGB ! resize turn=4 ! convert NV12 ! filter box");
  g_autoptr(FusionRunner) runner = fusion_runner_new_cpu();
  g_autoptr(FusionOp) chain = chain_parse(line->str);
  g_autofree char *description = describe(runner, chain);
  g_auto(GStrv) between_filters = g_strsplit(description, "convolve 3x1", 0);
  g_assert_cmpuint(g_strv_length(between_filters), ==, 41);
}

static void test_every_node_type_has_a_row(void) {
  for (int type = 0; type < FUSION_N_NODE_TYPES; type++) {
    const FusionNodeClass *class = &fusion_node_classes[type];
    g_assert_nonnull(class->name);
    g_assert_nonnull(class->same_settings);
    g_assert_nonnull(class->bound);
    g_assert_nonnull(class->error);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(plans); i++) {
    g_autofree char *path = g_strconcat("/", plans[i].name, NULL);
    g_test_add_data_func(path, &plans[i], test_plan);
  }
  g_test_add_func("/only-a-new-shape-is-a-new-plan", test_only_a_new_shape_is_a_new_plan);
  g_test_add_func("/fuse-counts-measures-and-finds-identities",
                  test_fuse_counts_measures_and_finds_identities);
  g_test_add_func("/a-long-chain-is-planned-once-an-operation",
                  test_a_long_chain_is_planned_once_an_operation);
  g_test_add_func("/every-node-type-has-a-row", test_every_node_type_has_a_row);
  return g_test_run();
}
