/* What the tests of the CPU back end share. */
#pragma once

#include "kernels/cpu/kernels.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline int pick(int least, int most) {
  return g_test_rand_int_range(least, most + 1);
}

static inline gboolean one_in(int n) {
  return pick(1, n) == 1;
}

static inline void scramble(void *data, gsize size) {
  guint32 state = g_test_rand_int() | 1;
  for (gsize i = 0; i < size; i++) {
    state = state * 1664525 + 1013904223;
    ((guint8 *)data)[i] = state >> 24;
  }
}

/* Random bytes that begin or end at a page that cannot be touched. */
typedef struct {
  guint8 *data;
  gsize size;
  guint8 *pages;
  gsize mapped;
} Fenced;

static inline Fenced fenced_new(gsize size) {
  gsize page = sysconf(_SC_PAGESIZE), inner = (size + page - 1) / page * page;
  Fenced fenced = {.size = size, .mapped = inner + 2 * page};
  fenced.pages = mmap(NULL, fenced.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  g_assert_true(fenced.pages != MAP_FAILED);
  g_assert_cmpint(mprotect(fenced.pages + page, inner, PROT_READ | PROT_WRITE), ==, 0);
  fenced.data = fenced.pages + page + (one_in(4) ? 0 : inner - size);
  scramble(fenced.data, size);
  return fenced;
}

static inline void fenced_clear(Fenced *fenced) {
  munmap(fenced->pages, fenced->mapped);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fenced, fenced_clear)

/* Tests repeat from run to run unless they are given --seed. */
static inline void init_with_fixed_seed(int argc, char **argv) {
  static char *arguments[32];
  static char **all = arguments;
  int count = MIN(argc, (int)G_N_ELEMENTS(arguments) - 2) + 1;
  arguments[0] = argv[0];
  arguments[1] = "--seed=R02S00000001000000020000000300000004";
  for (int i = 2; i < count; i++)
    arguments[i] = argv[i - 1];
  g_test_init(&count, &all, NULL);
}

typedef struct {
  void (*check)(const CpuKernels *kernels, CpuLevel level);
  CpuLevel level;
} LevelTest;

static inline void run_level_test(gconstpointer data) {
  const LevelTest *test = data;
  if (test->level > cpu_best_level()) {
    g_test_skip("this processor lacks the instruction set");
    return;
  }
  CpuKernels kernels;
  cpu_kernels_init(&kernels, test->level);
  test->check(&kernels, test->level);
}

/* Runs a program's tests, which are one for each instruction set. */
static inline int run_at_each_level(void (*check)(const CpuKernels *kernels, CpuLevel level)) {
  LevelTest tests[CPU_N_LEVELS];
  for (CpuLevel level = 0; level < CPU_N_LEVELS; level++) {
    g_autofree char *path = g_strconcat("/", cpu_level_name(level), NULL);
    tests[level] = (LevelTest){check, level};
    g_test_add_data_func(path, &tests[level], run_level_test);
  }
  return g_test_run();
}
