/* The search for cuts, under prices that the tests set. */
#include <math.h>
#include <string.h>

#include "fusion/cuts.h"
#include "fusion/op-class.h"
#include "tests/unit/chains.h"

/* A pass costs `launch`, and `growth` to the power of its resizes. */
typedef struct {
  double launch, growth, surcharge_growth;
  int n_priced;
} Market;

typedef struct {
  int launches, n_priced;
  const char *reason;
} Outcome;

static FusionPrice price(void *data, const FusionScheduledPass *pass, const gboolean *is_cut) {
  Market *market = data;
  int resizes = 0;
  for (const FusionNode *node = pass->pass->outputs[0]->node;
       node->n_inputs > 0 && (node == pass->stores || !is_cut[node->id]); node = node->inputs[0])
    resizes += node->type == FUSION_NODE_RESAMPLE;
  market->n_priced++;
  return (FusionPrice){.microseconds = market->launch + pow(market->growth, resizes),
                       .surcharge = pow(market->surcharge_growth, resizes)};
}

static Outcome search(int resizes, Market market) {
  g_autoptr(GString) line = g_string_new("GRAY8 w=64 h=64");
  for (int i = 0; i < resizes; i++)
    g_string_append(line, i % 2 ? " ! resize w=64 h=64" : " ! resize w=50 h=50");
  g_autoptr(FusionOp) chain = chain_parse(line->str);
  FusionPlanner planner = {0};
  FusionOutput *written[FUSION_MAX_PARTS];
  FusionCuts cuts = {0};
  fusion_planner_begin(&planner, chain);
  fusion_planner_add_picture(&planner.ops[planner.n_ops - 1], written);
  written[0]->write = TRUE;
  fusion_planner_finish(&planner);
  g_assert_true(fusion_cuts_update(&cuts, &planner.graph, price, &market));
  const Outcome outcome = {cuts.n_rounds, market.n_priced, cuts.reason};
  g_assert_false(fusion_cuts_update(&cuts, &planner.graph, price, &market));
  g_assert_cmpint(market.n_priced, ==, outcome.n_priced);
  fusion_cuts_clear(&cuts);
  fusion_planner_clear(&planner);
  return outcome;
}

static void test_one_resize_is_not_even_priced(void) {
  const Outcome outcome = search(1, (Market){.growth = 100});
  g_assert_cmpint(outcome.launches, ==, 1);
  g_assert_cmpint(outcome.n_priced, ==, 0);
}

/* Two resizes cost 100 and a launch together, and 20 and two launches apart. */
static void test_a_cut_must_save_a_quarter(void) {
  const Outcome cut = search(2, (Market){.launch = 43, .growth = 10});
  const Outcome fused = search(2, (Market){.launch = 45, .growth = 10});
  g_assert_cmpint(cut.launches, ==, 2);
  g_assert_nonnull(strstr(cut.reason, "faster"));
  g_assert_cmpint(fused.launches, ==, 1);
  g_assert_null(fused.reason);
}

static void test_large_code_is_a_reason(void) {
  const Outcome outcome = search(2, (Market){.launch = 1, .growth = 1, .surcharge_growth = 10});
  g_assert_cmpint(outcome.launches, ==, 2);
  g_assert_nonnull(strstr(outcome.reason, "compile"));
}

static void test_work_grows_as_the_chain_does(void) {
  for (int growth = 1; growth <= 3; growth++) {
    const Market market = {.launch = 100, .growth = growth};
    const Outcome shorter = search(100, market), longer = search(1000, market);
    g_assert_cmpint(shorter.launches, >, 1);
    g_assert_cmpint(longer.launches, <=, 11 * shorter.launches);
    g_assert_cmpint(longer.n_priced, <=, 11 * shorter.n_priced);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/one-resize-is-not-even-priced", test_one_resize_is_not_even_priced);
  g_test_add_func("/a-cut-must-save-a-quarter", test_a_cut_must_save_a_quarter);
  g_test_add_func("/large-code-is-a-reason", test_large_code_is_a_reason);
  g_test_add_func("/work-grows-as-the-chain-does", test_work_grows_as_the_chain_does);
  return g_test_run();
}
