#include "frame.h"

#include "errors.h"

/* Keeps every position and byte count in a row within an int. */
#define MAX_CROP_ORIGIN (1 << 24)
/* GStreamer rounds CUDA memory up to the pitch when it allocates or copies it. */
#define MAX_CUDA_PADDING 512

/* The part of the stored picture that may be read: from its corner to the visible part's end. */
static FusionPicture reach_of(const FusedFrame *frame) {
  FusionPicture reach = frame->picture;
  reach.width += frame->left;
  reach.height += frame->top;
  return reach;
}

static guint64 plane_bytes(const FusedFrame *frame, const FusionPicture *reach, int plane) {
  const guint64 rows = (guint64)fusion_picture_rows(reach, plane) * reach->slots;
  return (rows - 1) * frame->stride[plane] + fusion_picture_row_bytes(reach, plane);
}

static gboolean read_video_meta(FusedFrame *frame, const GstVideoMeta *meta,
                                const GstVideoInfo *info, GError **error) {
  if (meta->format != GST_VIDEO_INFO_FORMAT(info) || meta->n_planes != info->finfo->n_planes)
    return fused_bad_input(error, "The buffer's video meta is not of the caps' format, %s",
                           GST_VIDEO_INFO_NAME(info));
  if (meta->width < (guint)info->width || meta->height < (guint)info->height)
    return fused_bad_input(error, "The buffer's video meta is %ux%u, smaller than its caps' %dx%d",
                           meta->width, meta->height, info->width, info->height);
  for (guint plane = 0; plane < meta->n_planes; plane++) {
    if (meta->stride[plane] <= 0)
      return fused_bad_input(error, "The buffer's video meta has a stride of %d",
                             meta->stride[plane]);
    frame->is_default &=
        meta->offset[plane] == info->offset[plane] && meta->stride[plane] == info->stride[plane];
    frame->offset[plane] = meta->offset[plane];
    frame->stride[plane] = meta->stride[plane];
  }
  frame->is_cropped = meta->width != (guint)info->width || meta->height != (guint)info->height;
  return TRUE;
}

static gboolean read_crop_meta(FusedFrame *frame, const GstVideoCropMeta *crop, guint width,
                               guint height, GError **error) {
  if (crop->width == 0 || crop->height == 0 || (guint64)crop->x + crop->width > width ||
      (guint64)crop->y + crop->height > height || MAX(crop->x, crop->y) > MAX_CROP_ORIGIN)
    return fused_bad_input(error,
                           "The crop meta (%u, %u, %u, %u) is empty or outside the %ux%u frame",
                           crop->x, crop->y, crop->width, crop->height, width, height);
  if (frame->picture.slots > 1)
    return fused_bad_input(error, "A crop meta cannot be applied to a batch");
  frame->left = (int)crop->x;
  frame->top = (int)crop->y;
  frame->picture.width = (int)MIN(crop->width, G_MAXINT);
  frame->picture.height = (int)MIN(crop->height, G_MAXINT);
  frame->is_cropped = TRUE;
  return fusion_picture_check(&frame->picture, error);
}

static gboolean check_planes(const FusedFrame *frame, gboolean has_meta, GError **error) {
  const FusionPicture reach = reach_of(frame);
  const gsize size = gst_buffer_get_size(frame->buffer);
  for (int plane = 0; plane < reach.format->planes; plane++) {
    if (frame->stride[plane] < fusion_picture_row_bytes(&reach, plane))
      return fused_bad_input(error, "The video meta's stride of %zu is shorter than a row",
                             frame->stride[plane]);
    if (frame->offset[plane] > size ||
        plane_bytes(frame, &reach, plane) > size - frame->offset[plane])
      return fused_bad_input(error,
                             has_meta ? "The buffer of %zu bytes is smaller than its video meta "
                                        "says: plane %d reaches outside it"
                                      : "The buffer of %zu bytes is smaller than its caps say: "
                                        "plane %d reaches outside it",
                             size, plane);
  }
  return TRUE;
}

static gboolean init_video(FusedFrame *frame, const GstVideoInfo *info, GError **error) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(frame->buffer);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(frame->buffer);
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++) {
    frame->offset[plane] = info->offset[plane];
    frame->stride[plane] = info->stride[plane];
  }
  if (meta && !read_video_meta(frame, meta, info, error))
    return FALSE;
  if (crop && !read_crop_meta(frame, crop, meta ? meta->width : (guint)info->width,
                              meta ? meta->height : (guint)info->height, error))
    return FALSE;
  if (frame->picture.slots > 1 && !fusion_picture_check_storable(&frame->picture, error))
    return FALSE;
  return check_planes(frame, meta != NULL, error);
}

gboolean fused_frame_init(FusedFrame *frame, GstBuffer *buffer, const FusedCaps *caps,
                          GError **error) {
  *frame = (FusedFrame){
      .buffer = buffer, .picture = caps->picture, .cuda_caps = caps->cuda, .is_default = TRUE};
  if (!fused_picture_is_tensor(&caps->picture))
    return init_video(frame, &caps->info, error);
  const gsize size = gst_buffer_get_size(buffer);
  if (size < caps->size)
    return fused_bad_input(error, "The buffer of %zu bytes is smaller than its caps' tensor of %zu",
                           size, caps->size);
  if (size - caps->size >= (caps->cuda ? MAX_CUDA_PADDING : 1))
    return fused_bad_input(error, "The buffer of %zu bytes is larger than its caps' tensor of %zu",
                           size, caps->size);
  frame->is_cropped = size != caps->size || gst_buffer_n_memory(buffer) != 1;
  return TRUE;
}

GstMemory *fused_frame_memory(const FusedFrame *frame) {
  return gst_buffer_n_memory(frame->buffer) == 1 ? gst_buffer_peek_memory(frame->buffer, 0) : NULL;
}

/* Planes in memories of their own are mapped where they lie, not merged. */
static guint8 *map_plane(const FusedFrame *frame, int plane, GstMapFlags flags,
                         FusedMapping *mapping) {
  const FusionPicture reach = reach_of(frame);
  GstMapInfo *map = &mapping->maps[mapping->n_maps];
  guint first = 0, count = 0;
  gsize skip = 0;
  if (!gst_buffer_find_memory(frame->buffer, frame->offset[plane],
                              plane_bytes(frame, &reach, plane), &first, &count, &skip) ||
      !gst_buffer_map_range(frame->buffer, first, (int)count, map, flags))
    return NULL;
  mapping->n_maps++;
  return map->data + skip;
}

static gboolean map_image(const FusedFrame *frame, FusionMemory memory, GstMapFlags flags,
                          FusedMapping *mapping) {
  const FusionPicture *picture = &frame->picture;
  const gboolean at_once = fused_picture_is_tensor(picture) || fused_frame_memory(frame);
  FusionImage *image = &mapping->image;
  if (at_once && !gst_buffer_map(frame->buffer, mapping->maps, flags))
    return FALSE;
  mapping->n_maps = at_once;
  if (fused_picture_is_tensor(picture)) {
    *image = fusion_image_dense(picture, memory, mapping->maps[0].data);
    return TRUE;
  }
  *image = (FusionImage){.memory = memory};
  for (int plane = 0; plane < picture->format->planes; plane++) {
    image->data[plane] = at_once ? mapping->maps[0].data + frame->offset[plane]
                                 : map_plane(frame, plane, flags, mapping);
    if (!image->data[plane])
      return FALSE;
    image->stride[plane] = frame->stride[plane];
    image->slot_stride[plane] = frame->stride[plane] * fusion_picture_rows(picture, plane);
  }
  return TRUE;
}

static gboolean is_aligned(const FusionImage *image, const FusionFormat *format) {
  guintptr bits = 0;
  for (int plane = 0; plane < format->planes; plane++)
    bits |= (guintptr)image->data[plane] | image->stride[plane];
  return bits % fusion_sample_size(format->sample) == 0;
}

gboolean fused_frame_map(const FusedFrame *frame, const FusedDevice *device, GstMapFlags flags,
                         FusedMapping *mapping, GError **error) {
  GstMemory *memory = fused_frame_memory(frame);
  const gboolean on_device = device && memory && fused_device_holds(device, memory);
  mapping->n_maps = 0;
  if (!map_image(frame, on_device ? FUSION_DEVICE : FUSION_HOST,
                 on_device ? flags | FUSED_MAP_CUDA : flags, mapping))
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, "Cannot map the %s buffer",
                flags & GST_MAP_WRITE ? "output" : "input");
  else if (!is_aligned(&mapping->image, frame->picture.format))
    fused_bad_input(error, "The buffer's memory or video meta is not aligned to samples of %s",
                    frame->picture.format->name);
  else
    return TRUE;
  fused_frame_unmap(frame, mapping);
  return FALSE;
}

void fused_frame_unmap(const FusedFrame *frame, FusedMapping *mapping) {
  while (mapping->n_maps > 0)
    gst_buffer_unmap(frame->buffer, &mapping->maps[--mapping->n_maps]);
}
