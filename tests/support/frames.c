#include "tests/support/frames.h"

#include "tests/support/packing.h"
#include "tests/support/test.h"

const char *video_caps(const char *format, int width, int height) {
  const char *kind = g_regex_match_simple("^[rgb]{4}", format, 0, 0) ? "bayer" : "raw";
  g_autofree char *text =
      g_strdup_printf("video/x-%s,format=%s,width=%d,height=%d", kind, format, width, height);
  return g_intern_string(text);
}

static gsize sample_size(SampleType type) {
  return type == SAMPLE_U8 || type == SAMPLE_I8 ? 1 : type == SAMPLE_F32 ? 4 : 2;
}

static void describe_tensor(Frame *frame, const GstStructure *caps) {
  const char *type = gst_structure_get_string(caps, "types");
  const char *layout = gst_structure_get_string(caps, "layout");
  const char *dimensions = gst_structure_get_string(caps, "dimensions");
  fail_unless(type && dimensions, "tensor caps lack types or dimensions");
  int size[4] = {1, 1, 1, 1};
  g_auto(GStrv) parts = g_strsplit(dimensions, ":", -1);
  for (int i = 0; i < 4 && parts[i]; i++)
    size[i] = (int)g_ascii_strtoll(parts[i], NULL, 10);
  gboolean channels_first = g_strcmp0(layout, "cnhw") == 0;
  gboolean planar = layout ? !g_str_equal(layout, "nhwc") : size[2] <= 4 && size[2] != 2;

  frame->is_tensor = TRUE;
  frame->is_bgr = g_strcmp0(gst_structure_get_string(caps, "channels"), "bgr") == 0;
  frame->type = g_str_equal(type, "uint8")     ? SAMPLE_U8
                : g_str_equal(type, "int8")    ? SAMPLE_I8
                : g_str_equal(type, "uint16")  ? SAMPLE_U16
                : g_str_equal(type, "float16") ? SAMPLE_F16
                                               : SAMPLE_F32;
  frame->bits = frame->type == SAMPLE_U8 ? 8 : frame->type == SAMPLE_U16 ? 16 : 0;
  frame->width = size[planar ? 0 : 1];
  frame->height = size[planar ? 1 : 2];
  frame->channels = size[channels_first ? 3 : planar ? 2 : 0];
  frame->slots = size[channels_first ? 2 : 3];
  fail_unless(frame->channels <= 4, "%s is no picture", dimensions);

  gsize sample = sample_size(frame->type), plane = sample * frame->width * frame->height;
  gsize step = planar ? sample : sample * frame->channels;
  for (int c = 0; c < frame->channels; c++)
    frame->channel[c] =
        (FrameChannel){.offset = c * (channels_first ? plane * frame->slots
                                      : planar       ? plane
                                                     : sample),
                       .step = step,
                       .stride = step * frame->width,
                       .slot_stride = channels_first ? plane : plane * frame->channels,
                       .width = frame->width,
                       .height = frame->height};
}

gsize frame_tensor_size(const Frame *tensor) {
  return sample_size(tensor->type) * tensor->width * tensor->height * tensor->channels *
         tensor->slots;
}

static void describe_video(Frame *frame) {
  const GstVideoInfo *info = &frame->info;
  frame->is_packed = !formats_is_released(info->finfo->name);
  if (!frame->mosaic[0])
    frame->bits = MAX(GST_VIDEO_INFO_COMP_DEPTH(info, 0), 8);
  frame->shift = (int)info->finfo->shift[0];
  frame->type = frame->bits > 8 ? SAMPLE_U16 : SAMPLE_U8;
  frame->width = info->width;
  frame->height = info->height / frame->slots;
  frame->channels =
      GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info->finfo) ? 4 : (int)GST_VIDEO_INFO_N_COMPONENTS(info);
  for (int c = 0; c < frame->channels; c++) {
    gsize stride = GST_VIDEO_INFO_COMP_STRIDE(info, c);
    int height = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(info->finfo, c, frame->height);
    /* GStreamer's table puts P010's V one byte after U, not one sample. */
    gsize offset = GST_ROUND_UP_N(GST_VIDEO_INFO_COMP_OFFSET(info, c), sample_size(frame->type));
    frame->channel[c] =
        (FrameChannel){offset,          GST_VIDEO_INFO_COMP_PSTRIDE(info, c), stride,
                       stride * height, GST_VIDEO_INFO_COMP_WIDTH(info, c),   height};
  }
}

/* As grey, but for the stride. */
static void describe_bayer(Frame *frame, const GstStructure *caps) {
  const char *format = gst_structure_get_string(caps, "format");
  int width = 0, height = 0;
  fail_unless(
      gst_structure_get(caps, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, NULL));
  g_strlcpy(frame->mosaic, format, sizeof frame->mosaic);
  frame->bits = format[4] ? (int)g_ascii_strtoll(format + 4, NULL, 10) : 8;
  frame->is_big_endian = g_str_has_suffix(format, "be");
  gst_video_info_set_format(
      &frame->info, format[4] ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY8, width, height);
  frame->info.stride[0] = GST_ROUND_UP_4(width) * (format[4] ? 2 : 1);
  frame->info.size = (gsize)frame->info.stride[0] * height;
  describe_video(frame);
}

/* What V4L2 sources put in their video metas. */
static GstVideoFormat format_in_meta(const Frame *frame) {
  return frame->mosaic[0] ? GST_VIDEO_FORMAT_ENCODED : GST_VIDEO_INFO_FORMAT(&frame->info);
}

Frame frame_describe(const GstCaps *caps) {
  Frame frame = {.slots = 1};
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  if (gst_structure_has_name(structure, "other/tensors")) {
    describe_tensor(&frame, structure);
  } else if (gst_structure_has_name(structure, "video/x-bayer")) {
    describe_bayer(&frame, structure);
  } else {
    fail_unless(gst_video_info_from_caps(&frame.info, caps));
    gst_structure_get_int(structure, "fused-batch", &frame.slots);
    describe_video(&frame);
  }
  return frame;
}

static const FrameChannel *channel_at(const Frame *frame, int channel, int x, int y) {
  const FrameChannel *at = &frame->channel[channel];
  fail_unless(channel < frame->channels && x >= 0 && x < at->width && y >= 0 &&
                  y < at->height * frame->slots,
              "channel %d has no sample at (%d, %d)", channel, x, y);
  return at;
}

static guint16 *code_at(const Frame *frame, int channel, int x, int y) {
  const FrameChannel *at = channel_at(frame, channel, x, y);
  return &at->codes[(gsize)y * at->width + x];
}

gsize frame_offset(const Frame *frame, int channel, int x, int y) {
  const FrameChannel *at = channel_at(frame, channel, x, y);
  return at->offset + y / at->height * at->slot_stride + y % at->height * at->stride + x * at->step;
}

Frame frame_map(GstBuffer *buffer, const GstCaps *caps, GstMapFlags flags) {
  Frame frame = frame_describe(caps);
  GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  if (meta && !frame.is_tensor) {
    fail_unless_equals_int(meta->format, format_in_meta(&frame));
    frame.info.width = (int)meta->width;
    frame.info.height = (int)meta->height;
    memcpy(frame.info.offset, meta->offset, sizeof meta->offset);
    memcpy(frame.info.stride, meta->stride, sizeof meta->stride);
    describe_video(&frame);
  }
  fail_unless(gst_buffer_map(buffer, &frame.map, flags), "a buffer cannot be mapped");
  frame.buffer = buffer;
  if (frame.is_packed) {
    fail_unless(meta || frame.map.size >= frame.info.size, "a buffer is too small");
    frame_unpack(&frame);
    return frame;
  }
  for (int c = 0; c < frame.channels; c++) {
    const FrameChannel *at = &frame.channel[c];
    gsize last = frame_offset(&frame, c, at->width - 1, at->height * frame.slots - 1);
    fail_unless(last + sample_size(frame.type) <= frame.map.size, "a buffer is too small");
  }
  return frame;
}

Frame frame_of_sample(GstSample *sample) {
  return frame_map(gst_sample_get_buffer(sample), gst_sample_get_caps(sample), GST_MAP_READ);
}

void frame_unmap(Frame *frame) {
  if (frame->buffer && frame->is_packed && frame->map.flags & GST_MAP_WRITE)
    frame_pack(frame);
  for (int c = 0; c < frame->channels; c++)
    g_clear_pointer(&frame->channel[c].codes, g_free);
  if (frame->buffer)
    gst_buffer_unmap(frame->buffer, &frame->map);
  frame->buffer = NULL;
}

static double from_half(guint16 half) {
  int exponent = half >> 10 & 31, fraction = half & 1023;
  double size = exponent == 0    ? ldexp(fraction, -24)
                : exponent != 31 ? ldexp(fraction + 1024, exponent - 25)
                : fraction       ? NAN
                                 : INFINITY;
  return half >> 15 ? -size : size;
}

static guint16 to_half(double value) {
  if (isnan(value))
    return 0x7e00;
  double size = MIN(fabs(value), 65536);
  int exponent = size < 0x1p-14 ? -14 : ilogb(size);
  int code = (exponent + 14) * 1024 + (int)rint(ldexp(size, 10 - exponent));
  return code | (signbit(value) ? 0x8000 : 0);
}

double frame_get(const Frame *frame, int channel, int x, int y) {
  if (frame->is_packed)
    return *code_at(frame, channel, x, y);
  const guint8 *at = frame->map.data + frame_offset(frame, channel, x, y);
  switch (frame->type) {
  case SAMPLE_U8:
    return *at;
  case SAMPLE_I8:
    return (gint8)*at;
  case SAMPLE_U16:
    return frame->is_big_endian ? GST_READ_UINT16_BE(at) : GST_READ_UINT16_LE(at) >> frame->shift;
  case SAMPLE_F16:
    return from_half(GST_READ_UINT16_LE(at));
  default:
    return GST_READ_FLOAT_LE(at);
  }
}

void frame_set(Frame *frame, int channel, int x, int y, double value) {
  if (frame->is_packed) {
    *code_at(frame, channel, x, y) = (guint16)value;
    return;
  }
  guint8 *at = frame->map.data + frame_offset(frame, channel, x, y);
  if (sample_size(frame->type) == 1) {
    *at = (int)value;
  } else if (frame->is_big_endian) {
    GST_WRITE_UINT16_BE(at, (guint)value);
  } else if (frame->type == SAMPLE_F32) {
    GST_WRITE_FLOAT_LE(at, (float)value);
  } else {
    guint16 word = frame->type == SAMPLE_F16 ? to_half(value) : (guint)value << frame->shift;
    GST_WRITE_UINT16_LE(at, word);
  }
}

double frame_distance(const Frame *a, const Frame *b) {
  fail_unless(a->width == b->width && a->height == b->height && a->slots == b->slots &&
                  a->channels == b->channels,
              "the frames differ in shape");
  double distance = 0;
  for (int c = 0; c < a->channels; c++) {
    for (int y = 0; y < a->channel[c].height * a->slots; y++) {
      for (int x = 0; x < a->channel[c].width; x++) {
        double difference = fabs(frame_get(a, c, x, y) - frame_get(b, c, x, y));
        distance = isnan(difference) ? INFINITY : MAX(distance, difference);
      }
    }
  }
  return distance;
}

void frame_expect_rows(const Frame *frame, int channel, int top, int bottom, double value,
                       double bound) {
  for (int y = top; y < bottom; y++) {
    for (int x = 0; x < frame->channel[channel].width; x++) {
      double got = frame_get(frame, channel, x, y);
      fail_unless(fabs(got - value) <= bound, "channel %d at (%d, %d) is %.9g, not %.9g", channel,
                  x, y, got, value);
    }
  }
}

static GstBuffer *allocate_padding(gsize size) {
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, size, NULL);
  gst_buffer_memset(buffer, 0, FRAME_PADDING, size);
  return buffer;
}

static void pad_planes(GstVideoInfo *stored, const FrameLayout *layout, gsize unit) {
  stored->size = 0;
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(stored); plane++) {
    int channels[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component(stored->finfo, plane, channels);
    gsize rows = GST_VIDEO_INFO_COMP_HEIGHT(stored, channels[0]) + layout->plane_gap;
    stored->stride[plane] += layout->row_padding * (int)unit;
    stored->offset[plane] = stored->size + layout->lead * unit;
    stored->size = stored->offset[plane] + rows * stored->stride[plane];
  }
}

static GstBuffer *allocate_laid_out(const Frame *frame, const FrameLayout *layout) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  GstVideoInfo stored;
  gst_video_info_set_format(&stored, format->format,
                            layout->left + frame->info.width + layout->right,
                            layout->top + frame->info.height + layout->bottom);
  /* Samples that share words keep those aligned. Tiles and palettes have no rows to pad. */
  const gboolean has_words =
      formats_kind(format->name) == FORMAT_UNPACKED || format->format == GST_VIDEO_FORMAT_v210;
  if (!(format->flags & (GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_PALETTE)))
    pad_planes(&stored, layout, has_words ? 4 : sample_size(frame->type));
  GstBuffer *buffer = allocate_padding(stored.size);
  gst_buffer_add_video_meta_full(buffer, 0, format_in_meta(frame), stored.width, stored.height,
                                 GST_VIDEO_INFO_N_PLANES(&stored), stored.offset, stored.stride);
  if (layout->left || layout->top || layout->right || layout->bottom) {
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
    crop->x = layout->left;
    crop->y = layout->top;
    crop->width = frame->info.width;
    crop->height = frame->info.height;
  }
  return buffer;
}

GstBuffer *frame_allocate(const GstCaps *caps, const FrameLayout *layout) {
  static const FrameLayout plain;
  Frame frame = frame_describe(caps);
  if (frame.is_tensor)
    return allocate_padding(frame_tensor_size(&frame));
  if (layout && memcmp(layout, &plain, sizeof plain) != 0)
    return allocate_laid_out(&frame, layout);
  return allocate_padding(frame.info.size);
}

GstBuffer *frame_new(const GstCaps *caps, const FrameLayout *layout, FramePattern pattern,
                     gconstpointer data) {
  GstBuffer *buffer = frame_allocate(caps, layout);
  g_auto(Frame) frame = frame_map(buffer, caps, GST_MAP_WRITE);
  for (int c = 0; c < frame.channels; c++)
    for (int y = 0; y < frame.channel[c].height * frame.slots; y++)
      for (int x = 0; x < frame.channel[c].width; x++)
        frame_set(&frame, c, x, y, pattern(&frame, c, x, y, data));
  return buffer;
}

static double noise(const Frame *frame, int channel, int x, int y, gconstpointer seed) {
  guint64 hash = *(const guint *)seed + ((guint64)y << 44 | (guint64)x << 28 | channel << 26);
  for (int round = 0; round < 3; round++)
    hash = (hash ^ hash >> 31) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) + 1;
  if (frame->type == SAMPLE_I8)
    return (double)(hash >> 56) - 128;
  return frame->bits ? (double)(hash >> (64 - frame->bits)) : (double)(hash >> 40) / (1 << 24);
}

GstBuffer *frame_new_noise(const GstCaps *caps, const FrameLayout *layout, guint seed) {
  if (!frame_describe(caps).is_packed)
    return frame_new(caps, layout, noise, &seed);
  GstBuffer *buffer = frame_allocate(caps, layout);
  g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
  GstMapInfo map;
  fail_unless(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
  for (gsize i = 0; i < map.size; i++)
    map.data[i] = g_rand_int(rand);
  gst_buffer_unmap(buffer, &map);
  return buffer;
}

static double flat(const Frame *frame, int channel, int x, int y, gconstpointer values) {
  return ((const double *)values)[channel];
}

GstBuffer *frame_new_flat(const GstCaps *caps, double c0, double c1, double c2, double c3) {
  return frame_new(caps, NULL, flat, (double[]){c0, c1, c2, c3});
}

double frame_ramp_x(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return x;
}

double frame_ramp_y(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return y;
}
