#include "tests/support/formats.h"

#include "tests/support/test.h"

const char *const format_names[N_FORMATS] = {
    "NV12", "I420", "RGBA",      "NV21",      "YV12",  "NV16",      "Y42B", "Y444",
    "YUY2", "UYVY", "P010_10LE", "I420_10LE", "GRAY8", "GRAY16_LE", "RGB",  "BGR",
    "RGBx", "BGRx", "BGRA",      "ARGB",      "ABGR",  "RGBP",      "BGRP", "GBR"};

guint formats_count(void) {
  guint count;
  gst_video_formats_raw(&count);
  return count;
}

const char *formats_name(guint index) {
  guint count;
  const GstVideoFormat *formats = gst_video_formats_raw(&count);
  fail_unless(index < count);
  return gst_video_format_to_string(formats[index]);
}

const GstVideoFormatInfo *formats_info(const char *name) {
  const GstVideoFormat format = gst_video_format_from_string(name);
  fail_if(format == GST_VIDEO_FORMAT_UNKNOWN, "there is no format %s", name);
  return gst_video_format_get_info(format);
}

gboolean formats_is_released(const char *name) {
  for (int i = 0; i < N_FORMATS; i++)
    if (g_str_equal(name, format_names[i]))
      return TRUE;
  return FALSE;
}

FormatKind formats_kind(const char *name) {
  const GstVideoFormatInfo *info = formats_info(name);
  const int awkward =
      GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_PALETTE;
  if (g_str_equal(name, "v210"))
    return FORMAT_READ;
  /* No flag tells these from formats of whole samples. */
  if (info->flags & awkward ||
      g_regex_match_simple("(RGB|BGR)1[56]|10[Ax]2|r210|Y410|IYU1", name, 0, 0))
    return FORMAT_UNPACKED;
  return strstr(name, "BE") || info->w_sub[1] > 1 ? FORMAT_READ : FORMAT_WRITTEN;
}
