/* Declares gst-check tests, which register themselves. The support library has main().
 *
 * CUDA does not survive fork(), so tests share a process, which ends at the first failure. */
#pragma once

#include "config.h"

#include <gst/check/gstcheck.h>

typedef enum {
  TEST_PLAIN = 1 << 0,
  TEST_CPU = 1 << 1,
  TEST_CUDA = 1 << 2,
} TestBackends;

int test_main(int argc, char **argv);
void test_register(const char *file, const char *name, void (*body)(int), TestBackends backends,
                   int count);

#define DECLARE_TEST(name, backends, count)                                                        \
  static void test_body_##name(int part);                                                          \
  __attribute__((constructor)) static void test_register_##name(void) {                            \
    test_register(__FILE__, #name, test_body_##name, backends, count);                             \
  }                                                                                                \
  static void test_body_##name(int part G_GNUC_UNUSED)

/* `name`, once, leaving the elements' back end alone. */
#define PLAIN_TEST(name) DECLARE_TEST(name, TEST_PLAIN, 1)
/* `name/cpu` and `name/cuda`. The second is skipped without a GPU. */
#define BACKEND_TEST(name) DECLARE_TEST(name, TEST_CPU | TEST_CUDA, 1)
/* `name/0/cpu` and so on, which can run in parallel. The body gets `part`, 0 ... count - 1. */
#define BACKEND_LOOP_TEST(name, count) DECLARE_TEST(name, TEST_CPU | TEST_CUDA, count)
#define CPU_TEST(name) DECLARE_TEST(name, TEST_CPU, 1)
#define CUDA_TEST(name) DECLARE_TEST(name, TEST_CUDA, 1)
#define CUDA_LOOP_TEST(name, count) DECLARE_TEST(name, TEST_CUDA, count)

/* "cpu", "cuda", or "auto" in a plain test. */
const char *test_backend(void);
gboolean test_on_cuda(void);

/* A copy of a launch line with `setting` on every element whose name begins with "fused". */
char *test_add_setting(const char *line, const char *setting);

/* A field of the `counters` of an element or a pad; and its sum over a bin's elements. */
guint64 test_counter(gpointer object, const char *field);
guint64 test_counter_total(GstElement *bin, const char *field);

/* A whole number from the environment. */
guint test_setting(const char *variable, guint fallback);

/* Whether to leave out case `index` of a sweep. Each case costs CUDA a compile, so it takes one in
 * `one_in`, unless FUSED_TEST_FULL=1. The CPU takes all. */
gboolean test_thins_out(guint index, guint one_in);

/* Sets what a failure prints after its message. The rig sets it to its launch line. */
void test_set_context(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Lets warnings that match the glob `pattern` pass, until the test ends. */
void test_allow_log(const char *pattern);

#define SKIP_TEST(reason)                                                                          \
  do {                                                                                             \
    g_test_skip(reason);                                                                           \
    return;                                                                                        \
  } while (0)

/* gst-check's own assertions jump back into the main thread. These work from any thread, and its
 * fail_unless_equals_*() macros expand to them. */
G_GNUC_NORETURN void test_fail_at(const char *file, int line, const char *condition,
                                  const char *format, ...);
#undef fail_unless
#undef fail_if
#undef fail
#define fail_unless(condition, ...)                                                                \
  ((condition) ? (void)0 : test_fail_at(__FILE__, __LINE__, #condition, "" __VA_ARGS__))
#define fail_if(condition, ...) fail_unless(!(condition), __VA_ARGS__)
#define fail(...) test_fail_at(__FILE__, __LINE__, "failed", "" __VA_ARGS__)

#define fail_unless_near(got, want, bound)                                                         \
  do {                                                                                             \
    double got_ = (got), want_ = (want);                                                           \
    fail_unless(fabs(got_ - want_) <= (bound), "%s is %.9g, not %.9g", #got, got_, want_);         \
  } while (0)

#define fail_unless_contains(text, part)                                                           \
  do {                                                                                             \
    const char *text_ = (text), *part_ = (part);                                                   \
    fail_unless(text_ &&strstr(text_, part_), "\"%s\" is not in: %s", part_,                       \
                text_ ? text_ : "(nothing)");                                                      \
  } while (0)
