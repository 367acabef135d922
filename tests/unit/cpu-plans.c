/* The work that the CPU leaves out between a chain's steps, and where it must not. */
#include "fusion/cpu/lowering.h"
#include "fusion/cpu/program.h"
#include "fusion/op-class.h"
#include "tests/unit/chains.h"

typedef struct {
  FusionOp *chain;
  FusionPlanner planner;
  FusionOutput *written[FUSION_MAX_PARTS];
  CpuKernels kernels;
} Planned;

static Planned *plan(const char *line) {
  Planned *self = g_new0(Planned, 1);
  self->chain = chain_parse(line);
  fusion_planner_begin(&self->planner, self->chain);
  FusionPlannedOp *last = &self->planner.ops[self->planner.n_ops - 1];
  for (int i = fusion_planner_add_picture(last, self->written); i-- > 0;)
    self->written[i]->write = TRUE;
  fusion_planner_finish(&self->planner);
  cpu_kernels_init(&self->kernels, cpu_best_level());
  return self;
}

static void planned_free(Planned *self) {
  fusion_planner_clear(&self->planner);
  fusion_op_unref(self->chain);
  g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Planned, planned_free)

/* Whether a pass with no cuts computes any rows of `width`. */
static gboolean computes_rows_of(int width, const char *line) {
  g_autoptr(Planned) planned = plan(line);
  const FusionGraph *graph = &planned->planner.graph;
  const FusionNode *last = planned->written[0]->node;
  g_autofree gboolean *is_cut = g_new0(gboolean, graph->n_nodes);
  const RowContext context = {&planned->kernels};
  Scope scope = {.placement = placement_of_whole(last, last->width, last->height)};
  Lowering lowering;
  lowering_init(&lowering, &context);
  lowering_reset(&lowering, is_cut, NULL);
  lowering_begin_pass(&lowering, graph, NULL);
  lowering_node(&lowering, &scope, last);
  gboolean computes = FALSE;
  for (guint i = 0; i < lowering.n_row_nodes; i++)
    computes |= ((const RowNode *)lowering.row_nodes->pdata[i])->width == width;
  lowering_clear(&lowering);
  return computes;
}

static void test_pictures_between_linear_steps_are_left_out(void) {
  static const char *const lines[] = {
      "NV12 w=640 h=360 ! resize w=999 h=600 ! resize w=100 h=60 ! convert RGB",
      "NV12 w=640 h=360 ! resize w=999 h=999 turn=1 ! resize w=100 h=60 ! convert RGB",
      "NV12 w=640 h=360 ! resize w=999 h=600 py=100 ph=400 ! resize w=100 h=60 ! convert RGB",
      "RGB w=640 h=360 ! resize w=999 h=600 ! filter gaussian ! resize w=100 h=60",
  };
  for (guint i = 0; i < G_N_ELEMENTS(lines); i++)
    g_assert_false(computes_rows_of(999, lines[i]));
}

static void test_a_clamp_or_unbounded_floats_keep_them(void) {
  g_assert_true(
      computes_rows_of(999, "GRAY8 w=640 h=360 ! resize w=999 h=600 method=2 ! resize w=100 h=60"));
  g_assert_true(computes_rows_of(
      999, "float32_nchw_rgb w=640 h=360 ! resize w=999 h=600 ! resize w=100 h=60"));
}

static void test_a_turn_moves_the_smaller_picture(void) {
  g_assert_false(computes_rows_of(999, "GRAY8 w=200 h=300 ! resize w=600 h=999 turn=1"));
  g_assert_true(computes_rows_of(999, "GRAY8 w=2000 h=3000 ! resize w=600 h=999 turn=1"));
}

static void test_a_move_keeps_the_fixed_point_conversion(void) {
  for (int turn = 1; turn < 8; turn++) {
    g_autofree char *line =
        g_strdup_printf("NV12 w=128 h=128 ! resize turn=%d ! convert RGBA", turn);
    g_autoptr(Planned) planned = plan(line);
    const RowContext context = {&planned->kernels};
    RowOutput output;
    row_output_init(&output, &context, &planned->planner.graph, planned->written[0]);
    g_assert_cmpint(output.moves_yuv, ==, planned->kernels.yuv_to_rgb != NULL);
  }
}

/* Of the first cut, with every possible one made. */
static float steps_of_cut(const char *line) {
  g_autoptr(Planned) planned = plan(line);
  const FusionGraph *graph = &planned->planner.graph;
  g_autofree StoredCut *stored = g_new0(StoredCut, graph->n_nodes);
  Program *program = program_new(&planned->kernels);
  FusionCuts cuts = {0};
  program_set_graph(program, graph);
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  fusion_cuts_update(&cuts, graph, program_price, program);
  g_unsetenv("GST_FUSED_CUTS");
  narrow_cuts(graph, &cuts, stored);
  const float steps = stored[cuts.passes[0].stores->id].steps;
  fusion_cuts_clear(&cuts);
  program_free(program);
  return steps;
}

static void test_cuts_are_narrow_where_the_bounds_allow(void) {
#define RESIZES " w=64 h=64 ! resize w=999 h=600 ! resize w=100 h=60"
  g_assert_cmpfloat(steps_of_cut("GRAY8" RESIZES), ==, 256);
  g_assert_cmpfloat(steps_of_cut("NV12" RESIZES " ! convert float32_nchw_rgb"), ==, 256);
  g_assert_cmpfloat(steps_of_cut("GRAY8" RESIZES " ! convert GRAY16_LE"), ==, 0);
  g_assert_cmpfloat(steps_of_cut("GRAY8" RESIZES " ! filter edge-laplace"), ==, 0);
  g_assert_cmpfloat(steps_of_cut("GRAY16_LE" RESIZES), ==, 0);
  g_assert_cmpfloat(steps_of_cut("float32_nchw_rgb" RESIZES), ==, 0);
}

static gsize size_of_cuts(const char *line) {
  g_autoptr(Planned) planned = plan(line);
  Program *program = program_new(&planned->kernels);
  FusionCuts cuts = {0};
  program_set_graph(program, &planned->planner.graph);
  fusion_cuts_update(&cuts, &planned->planner.graph, program_price, program);
  const gsize size = cuts.size;
  fusion_cuts_clear(&cuts);
  program_free(program);
  return size;
}

static void test_reductions_do_not_store_the_largest_picture(void) {
  g_assert_cmpuint(size_of_cuts("GRAY8 w=3840 h=2160 ! resize w=960 h=540 ! resize w=240 h=135 "
                                "! resize w=60 h=34 ! resize w=15 h=8 method=3"),
                   <, (gsize)960 * 540);
}

static void test_a_blur_is_stored_if_a_warp_ranges_over_it(void) {
#define WARPED_BLUR "RGB w=1280 h=720 ! filter gaussian sigma=6 ! warp w=128 h=128 aa=0"
  g_assert_cmpuint(size_of_cuts(WARPED_BLUR " scale=9"), >, 0);
  g_assert_cmpuint(size_of_cuts(WARPED_BLUR " scale=1"), ==, 0);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/pictures-between-linear-steps-are-left-out",
                  test_pictures_between_linear_steps_are_left_out);
  g_test_add_func("/a-clamp-or-unbounded-floats-keep-them",
                  test_a_clamp_or_unbounded_floats_keep_them);
  g_test_add_func("/a-turn-moves-the-smaller-picture", test_a_turn_moves_the_smaller_picture);
  g_test_add_func("/a-move-keeps-the-fixed-point-conversion",
                  test_a_move_keeps_the_fixed_point_conversion);
  g_test_add_func("/cuts-are-narrow-where-the-bounds-allow",
                  test_cuts_are_narrow_where_the_bounds_allow);
  g_test_add_func("/a-blur-is-stored-if-a-warp-ranges-over-it",
                  test_a_blur_is_stored_if_a_warp_ranges_over_it);
  g_test_add_func("/reductions-do-not-store-the-largest-picture",
                  test_reductions_do_not_store_the_largest_picture);
  return g_test_run();
}
