/* The command line of a test program: `--list`, or patterns of names to run (none: all), or `-` to
 * run each name read from standard input. A line that starts with "@@" reports each result. */
#include "tests/support/test.h"
#include "tests/support/gpu.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
/* GLib and the plugin registry leak a little as they start, and stack traces cannot tell that from
 * our own g_malloc(). So LeakSanitizer ignores all that is allocated before the first test. */
__attribute__((section(".preinit_array"),
               used)) static void (*const ignore_start)(void) = __lsan_disable;
#define WATCH_FOR_LEAKS() __lsan_enable()
#else
#define WATCH_FOR_LEAKS() ((void)0)
#endif

typedef struct {
  char *name;
  void (*body)(int);
  int part;
  const char *backend;
} Test;

static GArray *tests;
static const Test outside_tests = {.backend = "auto"};
static const Test *current = &outside_tests;
static const char *skip_reason;
static char *context;
G_LOCK_DEFINE_STATIC(context);

/* A program of several files has each test's file in its name. */
static GString *name_in_program(const char *file, const char *name) {
  g_autofree char *stem = g_path_get_basename(file);
  *strrchr(stem, '.') = '\0';
  GString *path = g_string_new(NULL);
  if (!g_str_equal(stem, program_invocation_short_name))
    g_string_printf(path, "%s/", stem);
  return g_string_append(path, name);
}

void test_register(const char *file, const char *name, void (*body)(int), TestBackends backends,
                   int count) {
  static const char *const backend_names[] = {"auto", "cpu", "cuda"};
  if (!tests)
    tests = g_array_new(FALSE, FALSE, sizeof(Test));
  for (guint b = 0; b < G_N_ELEMENTS(backend_names); b++) {
    for (int part = 0; part < count && (backends & (1u << b)); part++) {
      GString *path = name_in_program(file, name);
      if (count > 1)
        g_string_append_printf(path, "/%d", part);
      if (1u << b != TEST_PLAIN)
        g_string_append_printf(path, "/%s", backend_names[b]);
      Test test = {g_string_free(path, FALSE), body, part, backend_names[b]};
      g_array_append_val(tests, test);
    }
  }
}

const char *test_backend(void) {
  return current->backend;
}

gboolean test_on_cuda(void) {
  return g_str_equal(current->backend, "cuda");
}

guint test_setting(const char *variable, guint fallback) {
  const char *text = g_getenv(variable);
  guint64 value = fallback;
  fail_if(text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT, &value, NULL),
          "%s is not a whole number", variable);
  return (guint)value;
}

gboolean test_thins_out(guint index, guint one_in) {
  return test_on_cuda() && index % one_in != 0 && !test_setting("FUSED_TEST_FULL", 0);
}

void test_set_context(const char *format, ...) {
  va_list args;
  va_start(args, format);
  G_LOCK(context);
  char *previous = context;
  context = g_strdup_vprintf(format, args);
  g_free(previous);
  G_UNLOCK(context);
  va_end(args);
}

void test_mark_skipped(const char *reason) {
  skip_reason = reason;
}

void test_fail_at(const char *file, int line, const char *condition, const char *format, ...) {
  va_list args;
  va_start(args, format);
  g_autofree char *message = g_strdup_vprintf(format, args);
  va_end(args);
  G_LOCK(context);
  printf("%s:%d: %s\n%s\n", file, line, *message ? message : condition, context ? context : "");
  fflush(stdout);
  _exit(EXIT_FAILURE);
}

static gboolean fail_on_log(const char *domain, GLogLevelFlags level, const char *message,
                            gpointer unused) {
  fail_unless(_gst_check_expecting_log, "unexpected log from %s: %s", domain, message);
  return FALSE;
}

static void run_current(int unused) {
  tcase_fn_start(current->name, __FILE__, __LINE__);
  current->body(current->part);
}

static gboolean run_in_check(void) {
  Suite *suite = suite_create("fused");
  TCase *tcase = tcase_create(current->name);
  suite_add_tcase(suite, tcase);
  tcase_add_test(tcase, run_current);
  SRunner *runner = srunner_create(suite);
  srunner_set_fork_status(runner, CK_NOFORK);
  srunner_run_all(runner, CK_SILENT);
  gboolean passed = srunner_ntests_run(runner) == 1 && srunner_ntests_failed(runner) == 0;
  if (!passed)
    srunner_print(runner, CK_NORMAL);
  srunner_free(runner);
  return passed;
}

static void run(const Test *test) {
  current = test;
  test_set_context("in %s", test->name);
  skip_reason = test_on_cuda() ? test_gpu_missing() : NULL;
  if (!skip_reason)
    fail_unless(run_in_check());
  if (skip_reason)
    printf("@@ skip %s\n", skip_reason);
  else
    printf("@@ pass %s\n", test->name);
  fflush(stdout);
}

static void run_matching(const char *pattern) {
  gboolean found = FALSE;
  for (guint i = 0; i < tests->len; i++) {
    const Test *test = &g_array_index(tests, Test, i);
    if (g_pattern_match_simple(pattern, test->name)) {
      found = TRUE;
      run(test);
    }
  }
  fail_unless(found, "no test is named %s", pattern);
}

int test_main(int argc, char **argv) {
  if (argc == 2 && g_str_equal(argv[1], "--list")) {
    for (guint i = 0; i < tests->len; i++)
      puts(g_array_index(tests, Test, i).name);
    return EXIT_SUCCESS;
  }
  g_unsetenv("GST_CHECKS");
  g_unsetenv("GST_CHECKS_IGNORE");
  gst_check_init(NULL, NULL);
  WATCH_FOR_LEAKS();
  static const char *const domains[] = {NULL,        "GLib",           "GLib-GObject",
                                        "GStreamer", "GStreamer-Base", "GStreamer-Video"};
  for (guint i = 0; i < G_N_ELEMENTS(domains); i++)
    gst_check_add_log_filter(domains[i], G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING,
                             g_regex_new("", 0, 0, NULL), fail_on_log, NULL, NULL);
  if (argc == 2 && g_str_equal(argv[1], "-")) {
    char name[256];
    while (fgets(name, sizeof name, stdin))
      run_matching(g_strchomp(name));
  } else if (argc == 1) {
    run_matching("*");
  } else {
    for (int i = 1; i < argc; i++)
      run_matching(argv[i]);
  }
  /* gst_check_init() has arranged for gst_deinit(), where the leaks tracer reports. */
  test_gpu_release();
  return EXIT_SUCCESS;
}
