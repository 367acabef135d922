#include "memory/layout.h"

#include "errors.h"
#include "memory/unpack.h"

/* Keeps every position and byte count in a row within an int. */
#define MAX_CROP_ORIGIN (1 << 24)
/* GStreamer rounds CUDA memory up to the pitch when it allocates or copies it. */
#define MAX_CUDA_PADDING 512

/* The part of the stored picture that may be read: from its corner to the visible part's end. */
static FusionPicture reach_of(const FusedBufferLayout *layout) {
  FusionPicture reach = layout->picture;
  reach.width += layout->left;
  reach.height += layout->top;
  return reach;
}

static guint64 plane_bytes(const FusedBufferLayout *layout, const FusionPicture *reach, int plane,
                           gsize row_bytes) {
  const guint64 rows = (guint64)fusion_picture_rows(reach, plane) * reach->slots;
  return (rows - 1) * layout->stride[plane] + row_bytes;
}

static gboolean read_video_meta(FusedBufferLayout *layout, const GstVideoMeta *meta,
                                const GstVideoInfo *info, GError **error) {
  const FusedFormat *format = layout->format;
  if (fused_format_is_bayer(format)
          ? meta->n_planes != 1
          : meta->format != format->video || meta->n_planes != info->finfo->n_planes)
    return fused_bad_input(error, "The buffer's video meta is not of the caps' format, %s",
                           format->name);
  if (meta->width < (guint)info->width || meta->height < (guint)info->height)
    return fused_bad_input(error, "The buffer's video meta is %ux%u, smaller than its caps' %dx%d",
                           meta->width, meta->height, info->width, info->height);
  for (guint plane = 0; plane < meta->n_planes; plane++) {
    if (meta->stride[plane] <= 0)
      return fused_bad_input(error, "The buffer's video meta has a stride of %d",
                             meta->stride[plane]);
    layout->is_default &=
        meta->offset[plane] == info->offset[plane] && meta->stride[plane] == info->stride[plane];
    layout->offset[plane] = meta->offset[plane];
    layout->stride[plane] = meta->stride[plane];
  }
  layout->is_cropped = meta->width != (guint)info->width || meta->height != (guint)info->height;
  return TRUE;
}

static gboolean read_crop_meta(FusedBufferLayout *layout, const GstVideoCropMeta *crop, guint width,
                               guint height, GError **error) {
  if (crop->width == 0 || crop->height == 0 || (guint64)crop->x + crop->width > width ||
      (guint64)crop->y + crop->height > height || MAX(crop->x, crop->y) > MAX_CROP_ORIGIN)
    return fused_bad_input(error,
                           "The crop meta (%u, %u, %u, %u) is empty or outside the %ux%u frame",
                           crop->x, crop->y, crop->width, crop->height, width, height);
  if (layout->picture.slots > 1)
    return fused_bad_input(error, "A crop meta, such as videocrop's, cannot be applied to a batch; "
                                  "crop with fusedcropresize, which keeps the slots apart");
  layout->left = (int)crop->x;
  layout->top = (int)crop->y;
  layout->picture.width = (int)MIN(crop->width, G_MAXINT);
  layout->picture.height = (int)MIN(crop->height, G_MAXINT);
  layout->is_cropped = TRUE;
  return fusion_picture_check(&layout->picture, error);
}

static gboolean check_planes(const FusedBufferLayout *layout, gboolean has_meta, GError **error) {
  const FusionPicture reach = reach_of(layout);
  const gsize size = gst_buffer_get_size(layout->buffer);
  for (int plane = 0; plane < reach.format->planes; plane++) {
    const gsize row_bytes = fusion_picture_row_bytes(&reach, plane);
    if (layout->stride[plane] < row_bytes)
      return fused_bad_input(error, "The video meta's stride of %zu is shorter than a row",
                             layout->stride[plane]);
    if (layout->offset[plane] > size ||
        plane_bytes(layout, &reach, plane, row_bytes) > size - layout->offset[plane])
      return fused_bad_input(error,
                             has_meta ? "The buffer of %zu bytes is smaller than its video meta "
                                        "says: plane %d reaches outside it"
                                      : "The buffer of %zu bytes is smaller than its caps say: "
                                        "plane %d reaches outside it",
                             size, plane);
  }
  return TRUE;
}

gboolean fused_buffer_check_bayer_depth(GstBuffer *buffer, const FusedCaps *caps, GError **error) {
  if (!caps->format || !fused_format_is_bayer(caps->format) || gst_buffer_get_video_meta(buffer))
    return TRUE;
  const GstVideoInfo *info = &caps->info;
  const gsize size = gst_buffer_get_size(buffer), rows = info->height, width = info->width;
  const int own_bits = 8 * fusion_sample_size(caps->format->core->sample);
  /* Rows with their usual padding, or without it, are the caps' own. */
  if (size == info->size || 8 * size == own_bits * width * rows)
    return TRUE;
  for (int bits = 8; bits <= 16; bits += 2)
    if (8 * size == bits * width * rows || 8 * size == bits * GST_ROUND_UP_4(width) * rows)
      return fused_bad_input(error,
                             "The buffer of %zu bytes has %d bits for each of %dx%d samples, but "
                             "the format %s has %d; %s",
                             size, bits, info->width, info->height, caps->format->name, own_bits,
                             bits == 8    ? "leave the depth out of the format, as in rggb"
                             : bits == 16 ? "name the depth in the format, as in rggb12le"
                                          : "packed samples must be unpacked first");
  return TRUE;
}

static gboolean init_video(FusedBufferLayout *layout, const GstVideoInfo *info, GError **error) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(layout->buffer);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(layout->buffer);
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++) {
    layout->offset[plane] = info->offset[plane];
    layout->stride[plane] = info->stride[plane];
  }
  if (meta && !read_video_meta(layout, meta, info, error))
    return FALSE;
  if (crop && !read_crop_meta(layout, crop, meta ? meta->width : (guint)info->width,
                              meta ? meta->height : (guint)info->height, error))
    return FALSE;
  if (layout->picture.slots > 1 && !fusion_picture_check_storable(&layout->picture, error))
    return FALSE;
  if (layout->format->unpacked)
    return fused_unpack_check(layout->buffer, info, error);
  return check_planes(layout, meta != NULL, error);
}

static void explain_by_depth(GstBuffer *buffer, const FusedCaps *caps, GError **error) {
  GError *cause = NULL;
  if (gst_buffer_get_size(buffer) >= caps->size ||
      fused_buffer_check_bayer_depth(buffer, caps, &cause))
    return;
  g_clear_error(error);
  g_propagate_error(error, cause);
}

gboolean fused_buffer_layout_init(FusedBufferLayout *layout, GstBuffer *buffer,
                                  const FusedCaps *caps, GError **error) {
  *layout = (FusedBufferLayout){
      .buffer = buffer, .picture = caps->picture, .cuda_caps = caps->cuda, .is_default = TRUE};
  if (caps->format) {
    layout->format = caps->format;
    layout->picture.format = caps->format->core;
    layout->caps_size[0] = caps->info.width;
    layout->caps_size[1] = caps->info.height;
    if (init_video(layout, &caps->info, error))
      return TRUE;
    explain_by_depth(buffer, caps, error);
    return FALSE;
  }
  const gsize size = gst_buffer_get_size(buffer);
  if (size < caps->size)
    return fused_bad_input(error, "The buffer of %zu bytes is smaller than its caps' tensor of %zu",
                           size, caps->size);
  if (size - caps->size >= (caps->cuda ? MAX_CUDA_PADDING : 1))
    return fused_bad_input(error, "The buffer of %zu bytes is larger than its caps' tensor of %zu",
                           size, caps->size);
  layout->is_cropped = size != caps->size || gst_buffer_n_memory(buffer) != 1;
  return TRUE;
}

GstMemory *fused_buffer_layout_memory(const FusedBufferLayout *layout) {
  return gst_buffer_n_memory(layout->buffer) == 1 ? gst_buffer_peek_memory(layout->buffer, 0)
                                                  : NULL;
}

/* Planes in memories of their own are mapped where they lie, not merged. */
static guint8 *map_plane(const FusedBufferLayout *layout, int plane, GstMapFlags flags,
                         FusedMapping *mapping) {
  const FusionPicture reach = reach_of(layout);
  GstMapInfo *map = &mapping->maps[mapping->n_maps];
  const guint64 size = plane_bytes(layout, &reach, plane, fusion_picture_row_bytes(&reach, plane));
  guint first = 0, count = 0;
  gsize skip = 0;
  if (!gst_buffer_find_memory(layout->buffer, layout->offset[plane], size, &first, &count, &skip) ||
      !gst_buffer_map_range(layout->buffer, first, (int)count, map, flags))
    return NULL;
  mapping->n_maps++;
  return map->data + skip;
}

/* `data` is the whole buffer, or NULL if each plane is to be mapped. */
static gboolean find_planes(const FusedBufferLayout *layout, FusionMemory memory, guint8 *data,
                            GstMapFlags flags, FusedMapping *mapping) {
  const FusionPicture *picture = &layout->picture;
  FusionImage *image = &mapping->image;
  if (fused_picture_is_tensor(picture)) {
    *image = fusion_image_dense(picture, memory, data);
    return TRUE;
  }
  *image = (FusionImage){.memory = memory};
  for (int plane = 0; plane < picture->format->planes; plane++) {
    image->data[plane] =
        data ? data + layout->offset[plane] : map_plane(layout, plane, flags, mapping);
    if (!image->data[plane])
      return FALSE;
    image->stride[plane] = layout->stride[plane];
    image->slot_stride[plane] = layout->stride[plane] * fusion_picture_rows(picture, plane);
  }
  return TRUE;
}

/* `whole` is the buffer's only memory, or NULL. Mapping that alone is the cheaper way, but only the
 * buffer can replace a shared memory in order to write. */
static gboolean map_image(const FusedBufferLayout *layout, GstMemory *whole, FusionMemory memory,
                          GstMapFlags flags, FusedMapping *mapping) {
  const gboolean at_once = whole || fused_picture_is_tensor(&layout->picture);
  mapping->is_of_memory = memory == FUSION_DEVICE && gst_memory_map(whole, mapping->maps, flags);
  if (at_once && !mapping->is_of_memory && !gst_buffer_map(layout->buffer, mapping->maps, flags))
    return FALSE;
  mapping->n_maps = at_once;
  return find_planes(layout, memory, at_once ? mapping->maps[0].data : NULL, flags, mapping);
}

static gboolean is_aligned(const FusionImage *image, const FusionFormat *format) {
  guintptr bits = 0;
  for (int plane = 0; plane < format->planes; plane++)
    bits |= (guintptr)image->data[plane] | image->stride[plane];
  return bits % fusion_sample_size(format->sample) == 0;
}

gboolean fused_buffer_layout_map(const FusedBufferLayout *layout, const FusedDevice *device,
                                 GstMapFlags flags, FusedMapping *mapping, GError **error) {
  fused_mapping_init(mapping);
  if (layout->format && layout->format->unpacked) {
    const FusionPicture reach = reach_of(layout);
    mapping->unpacked = fused_unpack(layout->buffer, layout->format, &reach, layout->caps_size,
                                     &mapping->image, error);
    return mapping->unpacked != NULL;
  }
  if (device && device == layout->located_on && flags == GST_MAP_READ)
    return find_planes(layout, FUSION_DEVICE, layout->address, flags, mapping);
  GstMemory *memory = fused_buffer_layout_memory(layout);
  const gboolean on_device = device && memory && fused_device_holds(device, memory);
  if (!map_image(layout, memory, on_device ? FUSION_DEVICE : FUSION_HOST,
                 on_device ? flags | FUSED_MAP_CUDA : flags, mapping))
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, "Cannot map the %s buffer",
                flags & GST_MAP_WRITE ? "output" : "input");
  else if (!is_aligned(&mapping->image, layout->picture.format))
    fused_bad_input(error, "The buffer's memory or video meta is not aligned to samples of %s",
                    layout->picture.format->name);
  else
    return TRUE;
  fused_buffer_layout_unmap(layout, mapping);
  return FALSE;
}

gboolean fused_buffer_layout_locate(FusedBufferLayout *layout, const FusedDevice *device,
                                    GError **error) {
  FusedMapping mapping;
  if (layout->format && layout->format->unpacked)
    return TRUE;
  if (!fused_buffer_layout_map(layout, device, GST_MAP_READ, &mapping, error))
    return FALSE;
  if (mapping.image.memory == FUSION_DEVICE && mapping.n_maps == 1) {
    layout->located_on = device;
    layout->address = mapping.maps[0].data;
  }
  fused_buffer_layout_unmap(layout, &mapping);
  return TRUE;
}

/* Where the plane after `plane` starts, or else the buffer ends. */
static gsize end_of_plane(const FusedBufferLayout *layout, int plane) {
  gsize end = gst_buffer_get_size(layout->buffer);
  for (int other = 0; other < layout->picture.format->planes; other++)
    if (layout->offset[other] > layout->offset[plane])
      end = MIN(end, layout->offset[other]);
  return end;
}

void fused_buffer_layout_fill_spare_row(const FusedBufferLayout *layout,
                                        const FusedMapping *mapping) {
  const FusionPicture *picture = &layout->picture;
  if (picture->interlacing == FUSION_PROGRESSIVE || !picture->format->chroma_shift_y ||
      layout->cuda_caps || !layout->is_default || layout->is_cropped ||
      mapping->image.memory != FUSION_HOST || !fused_buffer_layout_memory(layout))
    return;
  for (int plane = 1; plane < picture->format->planes; plane++) {
    const gsize rows = (gsize)fusion_picture_rows(picture, plane) * picture->slots;
    const gsize bytes = fusion_picture_row_bytes(picture, plane), stride = layout->stride[plane];
    guint8 *data = mapping->image.data[plane];
    if (fusion_plane_is_chroma(picture->format, plane) && rows % 2 &&
        layout->offset[plane] + rows * stride + bytes <= end_of_plane(layout, plane))
      memcpy(data + rows * stride, data + (rows > 1 ? rows - 2 : 0) * stride, bytes);
  }
}

void fused_buffer_layout_unmap(const FusedBufferLayout *layout, FusedMapping *mapping) {
  g_clear_pointer(&mapping->unpacked, g_free);
  while (mapping->n_maps > 0) {
    GstMapInfo *map = &mapping->maps[--mapping->n_maps];
    if (mapping->is_of_memory)
      gst_memory_unmap(map->memory, map);
    else
      gst_buffer_unmap(layout->buffer, map);
  }
}
