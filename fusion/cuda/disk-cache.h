/* Compiled kernels in the user's cache folder. It is disposable and shared between processes:
 * whatever goes wrong, a kernel is simply not found or not kept. */
#pragma once

#include <glib.h>

#define FUSION_DISK_CACHE_ENTRIES 1024

/* `key` is a file name. */
GBytes *fusion_disk_cache_load(const char *folder, const char *key);
void fusion_disk_cache_store(const char *folder, const char *key, GBytes *image);
