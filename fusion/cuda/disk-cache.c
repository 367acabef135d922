/* An entry is the image, then a SHA-256 of the key and the image. */
#include "fusion/cuda/disk-cache.h"

#include <glib/gstdio.h>
#include <string.h>
#include <utime.h>

enum { DIGEST_SIZE = 32, LARGEST_ENTRY = 64 << 20 };

typedef struct {
  char *path;
  gint64 used;
} Entry;

static void digest(const char *key, const void *image, gsize size, guint8 *out) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  gsize length = DIGEST_SIZE;
  g_checksum_update(checksum, (const guchar *)key, -1);
  g_checksum_update(checksum, image, (gssize)size);
  g_checksum_get_digest(checksum, out, &length);
}

GBytes *fusion_disk_cache_load(const char *folder, const char *key) {
  g_autofree char *path = g_build_filename(folder, key, NULL);
  g_autofree char *contents = NULL;
  GStatBuf status;
  gsize size = 0;
  if (g_stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_ENTRY ||
      !g_file_get_contents(path, &contents, &size, NULL) || size <= DIGEST_SIZE)
    return NULL;
  guint8 expected[DIGEST_SIZE];
  size -= DIGEST_SIZE;
  digest(key, contents, size, expected);
  if (memcmp(expected, contents + size, DIGEST_SIZE) != 0)
    return NULL;
  g_utime(path, NULL);
  return g_bytes_new_take(g_steal_pointer(&contents), size);
}

static int newest_first(gconstpointer a, gconstpointer b) {
  gint64 first = ((const Entry *)a)->used, second = ((const Entry *)b)->used;
  return (first < second) - (first > second);
}

static void make_room(const char *folder) {
  g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
  g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
  for (const char *name; directory && (name = g_dir_read_name(directory));) {
    Entry entry = {g_build_filename(folder, name, NULL)};
    GStatBuf status;
    entry.used = g_stat(entry.path, &status) == 0 ? status.st_mtime : 0;
    g_array_append_val(entries, entry);
  }
  g_array_sort(entries, newest_first);
  for (guint i = 0; i < entries->len; i++) {
    g_autofree char *path = g_array_index(entries, Entry, i).path;
    if (i + 1 >= FUSION_DISK_CACHE_ENTRIES)
      g_unlink(path);
  }
}

void fusion_disk_cache_store(const char *folder, const char *key, GBytes *image) {
  if (g_mkdir_with_parents(folder, 0700) != 0)
    return;
  make_room(folder);
  gsize size = 0;
  const void *data = g_bytes_get_data(image, &size);
  g_autofree char *path = g_build_filename(folder, key, NULL);
  g_autofree guint8 *contents = g_malloc(size + DIGEST_SIZE);
  memcpy(contents, data, size);
  digest(key, data, size, contents + size);
  g_file_set_contents_full(path, (const char *)contents, (gssize)(size + DIGEST_SIZE),
                           G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}
