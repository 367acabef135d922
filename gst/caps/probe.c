#include "caps/probe.h"

enum { PIXELS = 8, STRIDE = 64 };

/* Whether `bit` of a plane's first row is the highest of the first pixel's `channel`. */
static gboolean is_top_bit(const GstVideoFormatInfo *info, int channel, int bit) {
  _Alignas(16) guint8 planes[GST_VIDEO_MAX_PLANES][STRIDE] = {0};
  _Alignas(16) guint16 line[4 * PIXELS] = {0};
  gpointer data[GST_VIDEO_MAX_PLANES] = {planes[0], planes[1], planes[2], planes[3]};
  const int strides[GST_VIDEO_MAX_PLANES] = {STRIDE, STRIDE, STRIDE, STRIDE};
  const int place = (channel + 1) % 4; /* alpha comes first */
  planes[info->plane[channel]][bit / 8] = 1 << bit % 8;
  info->unpack_func(info, GST_VIDEO_PACK_FLAG_NONE, line, data, strides, 0, 0, PIXELS);
  if (gst_video_format_get_info(info->unpack_format)->bits == 8)
    return ((const guint8 *)line)[place] >> 7;
  return line[place] >> 15;
}

gboolean fused_probe_layout(FusionFormat *format, const GstVideoFormatInfo *info) {
  const int size = fusion_sample_size(format->sample);
  int spare_offset = 0 + 1 + 2 + 3;
  for (int c = 0; c < format->channels; c++) {
    int bit = 8 * info->pixel_stride[c] - 1;
    while (bit >= 0 && !is_top_bit(info, c, bit))
      bit--;
    const int within = bit % (8 * size) ^ (format->sample == FUSION_U16_BE ? 8 : 0);
    if (bit < 0 || within + 1 < format->bits)
      return FALSE;
    format->shift = within + 1 - format->bits;
    format->components[c] =
        (FusionComponent){info->plane[c], bit / (8 * size), info->pixel_stride[c] / size};
    spare_offset -= format->components[c].offset;
  }
  if (format->has_filler)
    format->components[3] = (FusionComponent){0, spare_offset, 4};
  return TRUE;
}
