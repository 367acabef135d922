/* The video formats of the running GStreamer, and Bayer, as the core reads and writes them. */
#pragma once

#include "fusion/picture.h"

#include <gst/video/video.h>

typedef struct FusedFormat FusedFormat;
struct FusedFormat {
  const char *name;     /* in caps */
  GstVideoFormat video; /* GST_VIDEO_FORMAT_UNKNOWN for Bayer */
  /* What the core reads. Its components are known once fused_format_probe() has succeeded. */
  const FusionFormat *core;
  /* Itself if it is written too; else the nearest that is and loses nothing. Elements see that. */
  const FusedFormat *written;
  const FusedFormat *unpacked; /* NULL, or what gstreamer-video must make of it first */
  gboolean is_released;        /* see "Choosing a format" in docs/formats.md */
};

/* Raw video, released formats first; NULL past the last. */
const FusedFormat *fused_format_at(guint index);
const FusedFormat *fused_format_find(const char *name);
const FusedFormat *fused_bayer_format_at(guint index);
const FusedFormat *fused_bayer_format_find(const char *name, gboolean is_malvar);

/* Finds where the samples lie, of the format and of those that it refers to. */
gboolean fused_format_probe(const FusedFormat *format);

static inline gboolean fused_format_is_bayer(const FusedFormat *format) {
  return format->video == GST_VIDEO_FORMAT_UNKNOWN;
}
