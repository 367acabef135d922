#include "tests/support/packing.h"

/* Some functions work on whole groups of pixels. */
#define SPARE_PIXELS 64

/* Four words a pixel, alpha first, with each code in the top bits. */
typedef struct {
  gpointer planes[GST_VIDEO_MAX_PLANES];
  int word_bits;
  void *words;
} Row;

static Row row_new(const Frame *frame, guint8 *bytes) {
  const GstVideoInfo *info = &frame->info;
  Row row = {.word_bits = (int)gst_video_format_get_info(info->finfo->unpack_format)->depth[0],
             .words = g_new0(guint16, (gsize)4 * (frame->width + SPARE_PIXELS))};
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++)
    row.planes[plane] = bytes + info->offset[plane];
  return row;
}

static int word_of(int channel, int x) {
  return 4 * x + (channel + 1) % 4;
}

/* A channel with fewer bits than the frame repeats them, so that its greatest code stays so. */
static guint16 widen(guint code, int from, int to) {
  for (; from < to; from *= 2)
    code |= code << from;
  return code >> (from - to);
}

static int depth_of(const Frame *frame, int channel) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  return GST_VIDEO_FORMAT_INFO_HAS_PALETTE(format) ? 8 : (int)format->depth[channel];
}

/* The bytes of a row of UYVP, if GStreamer's layout cuts its last pixel short; else 0. */
static int short_uyvp_row(const Frame *frame) {
  GstVideoInfo usual;
  gst_video_info_set_format(&usual, GST_VIDEO_FORMAT_UYVP, frame->width, 1);
  return frame->info.finfo == usual.finfo && 2 * usual.stride[0] < 5 * GST_ROUND_UP_2(frame->width)
             ? usual.stride[0]
             : 0;
}

/* GStreamer gets the end of a row wrong for VYUY and MT2110, and reads past short rows. */
static void unpack_row(const Frame *frame, const Row *row, int y) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  const int group = g_str_has_prefix(format->name, "MT2110")  ? 16
                    : format->format == GST_VIDEO_FORMAT_VYUY ? 2
                                                              : 1;
  const int cut = short_uyvp_row(frame);
  guint8 *end = (guint8 *)row->planes[0] + (cut ? (gsize)y * frame->info.stride[0] + cut : 0);
  guint8 next[4];
  memcpy(next, end, sizeof next);
  memset(end, 0, cut ? sizeof next : 0);
  format->unpack_func(format, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE, row->words, row->planes,
                      frame->info.stride, 0, y, GST_ROUND_UP_N(frame->width, group));
  memcpy(end, next, sizeof next);
  const int last = frame->width - 1;
  if (cut ? cut < last / 2 * 5 + 4
          : g_pattern_match_simple("NV*_10LE32", format->name) && last % 6 == 2)
    ((guint16 *)row->words)[word_of(2, last)] = ((guint16 *)row->words)[word_of(2, last - 1)];
}

void frame_unpack(Frame *frame) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  g_autofree guint8 *bytes =
      memcpy(g_malloc0(frame->map.size + 4), frame->map.data, frame->map.size);
  Row row = row_new(frame, bytes);
  for (int c = 0; c < frame->channels; c++)
    frame->channel[c].codes =
        g_new0(guint16, (gsize)frame->channel[c].width * frame->channel[c].height * frame->slots);
  for (int y = 0; y < frame->info.height; y++) {
    unpack_row(frame, &row, y);
    for (int c = 0; c < frame->channels; c++) {
      const FrameChannel *channel = &frame->channel[c];
      guint16 *codes = channel->codes + (gsize)(y >> format->h_sub[c]) * channel->width;
      for (int x = 0; x < channel->width; x++) {
        const int at = word_of(c, x << format->w_sub[c]), depth = depth_of(frame, c);
        const guint word =
            row.word_bits == 8 ? ((guint8 *)row.words)[at] : ((guint16 *)row.words)[at];
        codes[x] = widen(word >> (row.word_bits - depth), depth, frame->bits);
      }
    }
  }
  g_free(row.words);
}

void frame_pack(const Frame *frame) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  Row row = row_new(frame, frame->map.data);
  for (int y = 0; y < frame->info.height; y++) {
    for (int c = 0; c < frame->channels; c++) {
      for (int x = 0; x < frame->width; x++) {
        const int code = (int)frame_get(frame, c, x >> format->w_sub[c], y >> format->h_sub[c]);
        if (row.word_bits == 8)
          ((guint8 *)row.words)[word_of(c, x)] = code;
        else
          ((guint16 *)row.words)[word_of(c, x)] = code << (16 - frame->bits);
      }
    }
    format->pack_func(format, GST_VIDEO_PACK_FLAG_NONE, row.words, 0, row.planes,
                      frame->info.stride, GST_VIDEO_CHROMA_SITE_UNKNOWN, y, frame->width);
  }
  g_free(row.words);
}
