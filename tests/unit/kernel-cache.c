/* The disk cache under damage, lack of room and other processes. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fusion/cuda/compiler.h"
#include "fusion/cuda/disk-cache.h"
#include "fusion/cuda/kernel-cache.h"

enum { ARCHITECTURE = 90 };

static const char source[] = "extern \"C\" __global__ void fused(int *p) { *p = 7; }";

static char *cache_folder(void) {
  return g_build_filename(g_get_user_cache_dir(), "gst-fused", "kernels", NULL);
}

static GBytes *image_of(guint8 value, gsize size) {
  guint8 *data = g_malloc(size);
  for (gsize i = 0; i < size; i++)
    data[i] = value + i;
  return g_bytes_new_take(data, size);
}

static guint count_entries(const char *folder) {
  g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
  guint count = 0;
  while (directory && g_dir_read_name(directory))
    count++;
  return count;
}

static void overwrite(const char *path, const char *data, gsize size) {
  g_assert_true(g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                         0600, NULL));
}

static void assert_holds(const char *folder, const char *key, GBytes *expected) {
  g_autoptr(GBytes) found = fusion_disk_cache_load(folder, key);
  g_assert_true(expected ? found && g_bytes_equal(found, expected) : !found);
}

static void test_damage_is_noticed(void) {
  g_autofree char *folder = cache_folder(), *path = g_build_filename(folder, "a", NULL);
  g_autofree char *other = g_build_filename(folder, "b", NULL), *whole = NULL;
  g_autoptr(GBytes) image = image_of(1, 100);
  gsize size = 0;
  fusion_disk_cache_store(folder, "a", image);
  assert_holds(folder, "a", image);
  g_assert_true(g_file_get_contents(path, &whole, &size, NULL));
  for (gsize i = 0; i < size; i++) {
    overwrite(path, whole, i);
    assert_holds(folder, "a", NULL);
    whole[i] ^= 1;
    overwrite(path, whole, size);
    assert_holds(folder, "a", NULL);
    whole[i] ^= 1;
  }
  g_assert_true(g_file_set_contents(other, whole, (gssize)size, NULL));
  assert_holds(folder, "b", NULL);
  fusion_disk_cache_store(folder, "a", image);
  assert_holds(folder, "a", image);
}

static void test_is_bounded(void) {
  g_autofree char *folder = cache_folder();
  g_autoptr(GBytes) image = image_of(2, 10);
  g_mkdir_with_parents(folder, 0700);
  for (int i = 0; i < FUSION_DISK_CACHE_ENTRIES + 50; i++) {
    g_autofree char *path = g_strdup_printf("%s/%d", folder, i);
    overwrite(path, "old", 3);
  }
  fusion_disk_cache_store(folder, "new", image);
  g_assert_cmpuint(count_entries(folder), ==, FUSION_DISK_CACHE_ENTRIES);
  assert_holds(folder, "new", image);
}

static void test_full_disk_leaves_nothing(void) {
  g_autofree char *folder = cache_folder();
  g_autoptr(GBytes) image = image_of(3, 100000);
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  g_assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
  fusion_disk_cache_store(folder, "a", image);
  setrlimit(RLIMIT_FSIZE, &usual);
  g_assert_cmpuint(count_entries(folder), ==, 0);
}

static void test_two_processes_never_tear_an_entry(void) {
  g_autofree char *folder = cache_folder();
  g_autoptr(GBytes) mine = image_of(4, 200000), theirs = image_of(5, 150000);
  fusion_disk_cache_store(folder, "a", mine);
  pid_t child = fork();
  for (int i = 0; i < 50; i++) {
    fusion_disk_cache_store(folder, "a", child ? mine : theirs);
    g_autoptr(GBytes) found = fusion_disk_cache_load(folder, "a");
    g_assert_true(found && (g_bytes_equal(found, mine) || g_bytes_equal(found, theirs)));
  }
  if (child == 0)
    _exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  g_assert_cmpint(status, ==, 0);
}

static gboolean skipped_without_nvrtc(void) {
  g_autoptr(GError) error = NULL;
  if (!fusion_compiler_check(ARCHITECTURE, &error))
    g_test_skip(error->message);
  return error != NULL;
}

/* Each call is a new process, with nothing in its memory. */
static int compiles_in_a_new_process(const char *text) {
  pid_t child = fork();
  if (child == 0) {
    guint compiles = 0;
    GBytes *first = fusion_kernel_image(text, ARCHITECTURE, &compiles, NULL);
    GBytes *again = fusion_kernel_image(text, ARCHITECTURE, &compiles, NULL);
    _exit(first && again && g_bytes_equal(first, again) ? (int)compiles : 99);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void test_warm_cache_compiles_nothing(void) {
  if (skipped_without_nvrtc())
    return;
  g_autofree char *folder = cache_folder();
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 1);
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 0);

  g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
  g_autofree char *entry = g_build_filename(folder, g_dir_read_name(directory), NULL);
  g_assert_true(
      g_file_set_contents(entry, "no kernel, but long enough to be taken for one", -1, NULL));
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 1);
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 0);
}

/* A file in the folder's place stops root too, which permissions would not. */
static void test_unwritable_cache_still_compiles(void) {
  if (skipped_without_nvrtc())
    return;
  g_autofree char *obstacle = g_build_filename(g_get_user_cache_dir(), "gst-fused", NULL);
  g_mkdir_with_parents(g_get_user_cache_dir(), 0700);
  g_assert_true(g_file_set_contents(obstacle, "", 0, NULL));
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 1);
  g_assert_cmpint(compiles_in_a_new_process(source), ==, 1);
}

static gpointer compile_in_thread(gpointer compiles) {
  return fusion_kernel_image("extern \"C\" __global__ void fused() {}", ARCHITECTURE, compiles,
                             NULL);
}

static void test_threads_compile_once(void) {
  if (skipped_without_nvrtc())
    return;
  GThread *threads[8];
  guint compiles[G_N_ELEMENTS(threads)] = {0}, total = 0;
  for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
    threads[i] = g_thread_new("compile", compile_in_thread, &compiles[i]);
  for (guint i = 0; i < G_N_ELEMENTS(threads); i++) {
    g_autoptr(GBytes) image = g_thread_join(threads[i]);
    g_assert_nonnull(image);
    total += compiles[i];
  }
  g_assert_cmpuint(total, ==, 1);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
  g_test_add_func("/damage-is-noticed", test_damage_is_noticed);
  g_test_add_func("/is-bounded", test_is_bounded);
  g_test_add_func("/full-disk-leaves-nothing", test_full_disk_leaves_nothing);
  g_test_add_func("/two-processes-never-tear-an-entry", test_two_processes_never_tear_an_entry);
  g_test_add_func("/warm-cache-compiles-nothing", test_warm_cache_compiles_nothing);
  g_test_add_func("/unwritable-cache-still-compiles", test_unwritable_cache_still_compiles);
  g_test_add_func("/threads-compile-once", test_threads_compile_once);
  return g_test_run();
}
