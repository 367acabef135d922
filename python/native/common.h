/* What all files of the extension share. Only those named *-api.c and module.c call Python. */
#pragma once

#include <gst/gst.h>

/* A device is the number of a GPU, or this. */
#define HOST (-1)

#define CUDA_FEATURE "memory:CUDAMemory"

/* Sets `error` and returns FALSE. Python shows only the text. */
#define FAIL(error, ...)                                                                           \
  (g_set_error((error), GST_CORE_ERROR, GST_CORE_ERROR_FAILED, __VA_ARGS__), FALSE)

/* By name, since plugins' types are in no header. */
static inline gboolean has_type(gpointer element, const char *name) {
  return g_str_equal(G_OBJECT_TYPE_NAME(element), name);
}
