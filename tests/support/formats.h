/* The raw formats of the running GStreamer, sorted as docs/formats.md sorts them. */
#pragma once

#include <gst/video/video.h>

/* The formats of the first release, which most sweeps draw from. */
#define N_FORMATS 24
extern const char *const format_names[N_FORMATS];

typedef enum { FORMAT_WRITTEN, FORMAT_READ, FORMAT_UNPACKED } FormatKind;

guint formats_count(void);
const char *formats_name(guint index);
const GstVideoFormatInfo *formats_info(const char *name);
gboolean formats_is_released(const char *name);
FormatKind formats_kind(const char *name);
