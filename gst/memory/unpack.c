#include "memory/unpack.h"

#include "errors.h"

/* Unpacking and packing may go on to the end of a group of pixels. */
enum { SPARE_PIXELS = 64, UNPACKED_PIXEL_BYTES = 8 };

static gsize default_plane_size(const GstVideoInfo *info, guint plane) {
  const gboolean is_last = plane + 1 == GST_VIDEO_INFO_N_PLANES(info);
  return (is_last ? info->size : info->offset[plane + 1]) - info->offset[plane];
}

/* The bytes of a plane with this stride, or 0 if the stride is too short. */
static guint64 plane_size(const GstVideoInfo *info, guint plane, int stride) {
  const guint64 size = default_plane_size(info, plane);
  const int usual = info->stride[plane];
  if (GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info->finfo) && plane > 0)
    return size;
  if (GST_VIDEO_FORMAT_INFO_IS_TILED(info->finfo)) {
    const guint64 across = GST_VIDEO_TILE_X_TILES(stride), down = GST_VIDEO_TILE_Y_TILES(stride);
    if (stride < 0 || across < (guint)GST_VIDEO_TILE_X_TILES(usual) ||
        down < (guint)GST_VIDEO_TILE_Y_TILES(usual))
      return 0;
    return size / GST_VIDEO_TILE_X_TILES(usual) / GST_VIDEO_TILE_Y_TILES(usual) * across * down;
  }
  const int row = GST_VIDEO_INFO_COMP_PSTRIDE(info, 0) && plane == 0
                      ? info->width * GST_VIDEO_INFO_COMP_PSTRIDE(info, 0)
                      : usual;
  return stride < row ? 0 : (GST_VIDEO_INFO_COMP_HEIGHT(info, plane) - 1) * (guint64)stride + row;
}

gboolean fused_unpack_check(GstBuffer *buffer, const GstVideoInfo *info, GError **error) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  const gsize size = gst_buffer_get_size(buffer);
  GstVideoInfo whole = *info;
  if (!meta)
    return size >= info->size ||
           fused_bad_input(error, "The buffer of %zu bytes is smaller than its caps say", size);
  if (!gst_video_info_set_format(&whole, meta->format, meta->width, meta->height))
    return fused_bad_input(error, "The buffer's video meta has a size of %ux%u", meta->width,
                           meta->height);
  for (guint plane = 0; plane < meta->n_planes; plane++) {
    const guint64 needed = plane_size(&whole, plane, meta->stride[plane]);
    if (needed == 0)
      return fused_bad_input(error, "The video meta's stride of %d is shorter than a row",
                             meta->stride[plane]);
    if (meta->offset[plane] > size || needed > size - meta->offset[plane])
      return fused_bad_input(error,
                             "The buffer of %zu bytes is smaller than its video meta says: plane "
                             "%u reaches outside it",
                             size, plane);
  }
  return TRUE;
}

/* gstreamer-video leaves the greatest of two bits at three quarters. */
static void widen_alpha(guint16 *line, int width) {
  for (gsize x = 0; x < (gsize)width; x++)
    line[4 * x] = (line[4 * x] >> 14) * 0x5555;
}

/* At some widths GStreamer's layout ends a row before its last V, which it reads all the same. */
typedef struct {
  int plane;
  gsize bytes; /* 0 if rows are whole */
  gboolean lacks_v;
} ShortRows;

static ShortRows find_short_rows(GstVideoFormat format, int width) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, format, width, 1);
  if ((format == GST_VIDEO_FORMAT_NV12_10LE32 || format == GST_VIDEO_FORMAT_NV16_10LE32) &&
      width % 6 == 3)
    return (ShortRows){1, info.stride[1], TRUE};
  if (format == GST_VIDEO_FORMAT_UYVP && info.stride[0] < (width + 1) / 2 * 5)
    return (ShortRows){0, info.stride[0], info.stride[0] < width / 2 * 5 + 4};
  return (ShortRows){0};
}

static void unpack_short_row(const GstVideoFrame *frame, ShortRows rows, int y, guint16 *line) {
  const GstVideoFormatInfo *info = frame->info.finfo;
  const gsize width = frame->info.width, row = y >> info->h_sub[rows.plane];
  g_autofree void *padded = g_malloc0(rows.bytes + sizeof(guint32));
  gpointer data[GST_VIDEO_MAX_PLANES] = {frame->data[0]};
  int strides[GST_VIDEO_MAX_PLANES] = {frame->info.stride[0]};
  data[rows.plane] =
      memcpy(padded, (const guint8 *)frame->data[rows.plane] + row * frame->info.stride[rows.plane],
             rows.bytes);
  strides[rows.plane] = 0;
  info->unpack_func(info, GST_VIDEO_PACK_FLAG_NONE, line, data, strides, 0, y, (int)width);
  if (rows.lacks_v)
    line[4 * width - 1] = line[4 * width - 5];
}

static void unpack_row(const GstVideoFrame *frame, ShortRows rows, int y, int width, void *line) {
  const GstVideoFormatInfo *info = frame->info.finfo;
  /* For MT2110T and MT2110R, gstreamer-video leaves out a tile that is not wanted whole. */
  if (GST_VIDEO_FORMAT_INFO_HAS_SUBTILES(info))
    width = fusion_round_up(width, (int)info->tile_info[0].width);
  if (rows.bytes && width == frame->info.width)
    unpack_short_row(frame, rows, y, line);
  else
    info->unpack_func(info, GST_VIDEO_PACK_FLAG_NONE, line, frame->data, frame->info.stride, 0, y,
                      width);
  if (info->depth[GST_VIDEO_COMP_A] == 2)
    widen_alpha(line, width);
}

void *fused_unpack(GstBuffer *buffer, const FusedFormat *format, const FusionPicture *reach,
                   const int size[2], FusionImage *image, GError **error) {
  const int rows = reach->height * reach->slots;
  GstVideoInfo from, to;
  GstVideoFrame frame;
  /* Interlacing changes the default layout of some formats. */
  gst_video_info_set_interlaced_format(&from, format->video,
                                       reach->interlacing == FUSION_PROGRESSIVE
                                           ? GST_VIDEO_INTERLACE_MODE_PROGRESSIVE
                                           : GST_VIDEO_INTERLACE_MODE_INTERLEAVED,
                                       size[0], size[1]);
  guint8 *memory =
      gst_video_info_set_format(&to, format->unpacked->video, reach->width + SPARE_PIXELS, rows)
          ? g_try_malloc(to.size)
          : NULL;
  if (!memory || !gst_video_frame_map(&frame, &from, buffer, GST_MAP_READ)) {
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
                memory ? "Cannot map the input buffer of %s" : "Out of memory for unpacking %s",
                format->name);
    g_free(memory);
    return NULL;
  }
  *image = (FusionImage){.memory = FUSION_HOST};
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&to); plane++) {
    image->data[plane] = memory + to.offset[plane];
    image->stride[plane] = to.stride[plane];
    image->slot_stride[plane] = image->stride[plane] * fusion_picture_rows(reach, (int)plane);
  }
  g_autofree void *line = g_malloc0_n(reach->width + SPARE_PIXELS, UNPACKED_PIXEL_BYTES);
  const ShortRows short_rows = find_short_rows(format->video, frame.info.width);
  for (int y = 0; y < rows; y++) {
    unpack_row(&frame, short_rows, y, reach->width, line);
    to.finfo->pack_func(to.finfo, GST_VIDEO_PACK_FLAG_NONE, line, 0, (gpointer *)image->data,
                        to.stride, GST_VIDEO_CHROMA_SITE_UNKNOWN, y, reach->width);
  }
  gst_video_frame_unmap(&frame);
  return memory;
}
