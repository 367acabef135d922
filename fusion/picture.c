#include "fusion/picture.h"

gboolean fusion_picture_equal(const FusionPicture *a, const FusionPicture *b) {
  const FusionFormat *format = a->format;
  return format == b->format && a->width == b->width && a->height == b->height &&
         a->slots == b->slots &&
         (format->layout != FUSION_VIDEO || !a->full_range == !b->full_range) &&
         (format->family != FUSION_YUV || a->matrix == b->matrix) &&
         (!format->chroma_shift_x || !a->cosited_x == !b->cosited_x) &&
         (!format->chroma_shift_y ||
          (!a->cosited_y == !b->cosited_y && a->interlacing == b->interlacing));
}

gboolean fusion_picture_check(const FusionPicture *picture, GError **error) {
  if (picture->width < 1 || picture->height < 1 || picture->width > FUSION_MAX_SIDE ||
      picture->height > FUSION_MAX_SIDE) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "a picture of %dx%d is outside the limit of 1 to %d pixels a side", picture->width,
                picture->height, FUSION_MAX_SIDE);
    return FALSE;
  }
  if (picture->slots < 1 || picture->slots > FUSION_MAX_SLOTS) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "a batch of %d is outside the limit of 1 to %d slots", picture->slots,
                FUSION_MAX_SLOTS);
    return FALSE;
  }
  return TRUE;
}

gboolean fusion_picture_check_storable(const FusionPicture *picture, GError **error) {
  if (!fusion_picture_check(picture, error))
    return FALSE;
  guint64 size = fusion_picture_dense_size(picture);
  if (size > FUSION_MAX_BYTES) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_LIMIT,
                "%d slots of %dx%d %s take %" G_GUINT64_FORMAT
                " bytes, over the limit of 2 GiB a buffer",
                picture->slots, picture->width, picture->height, picture->format->name, size);
    return FALSE;
  }
  if (picture->slots > 1 && picture->height % (1 << picture->format->chroma_shift_y)) {
    g_set_error(error, FUSION_ERROR, FUSION_ERROR_SETTING,
                "height: a 4:2:0 batch (%s) cannot be stored with the odd slot height %d; use an "
                "even height, or convert it first",
                picture->format->name, picture->height);
    return FALSE;
  }
  return TRUE;
}

static int subsampled(int size, gboolean is_chroma, int shift) {
  return is_chroma ? (size + (1 << shift) - 1) >> shift : size;
}

gsize fusion_picture_row_bytes(const FusionPicture *picture, int plane) {
  const FusionFormat *format = picture->format;
  gsize samples = 0;
  for (int c = 0; c < format->channels; c++) {
    if (format->components[c].plane != plane)
      continue;
    const gsize width = subsampled(picture->width, c == 1 || c == 2, format->chroma_shift_x);
    samples = MAX(samples, width * format->components[c].pixel_stride);
  }
  return fusion_elements_size(format->sample, samples);
}

int fusion_picture_rows(const FusionPicture *picture, int plane) {
  const FusionFormat *format = picture->format;
  return subsampled(picture->height, fusion_plane_is_chroma(format, plane), format->chroma_shift_y);
}

guint64 fusion_picture_dense_size(const FusionPicture *picture) {
  guint64 size = 0;
  for (int plane = 0; plane < picture->format->planes; plane++)
    size += (guint64)fusion_picture_row_bytes(picture, plane) * fusion_picture_rows(picture, plane);
  return size * picture->slots;
}

FusionImage fusion_image_dense(const FusionPicture *picture, FusionMemory memory, void *data) {
  FusionImage image = {.memory = memory};
  const gboolean channels_first = picture->format->layout == FUSION_CNHW;
  gsize offset = 0;
  for (int plane = 0; plane < picture->format->planes; plane++) {
    image.data[plane] = (guint8 *)data + offset;
    image.stride[plane] = fusion_picture_row_bytes(picture, plane);
    image.slot_stride[plane] = image.stride[plane] * fusion_picture_rows(picture, plane);
    offset += image.slot_stride[plane] * (channels_first ? picture->slots : 1);
  }
  for (int plane = 0; !channels_first && plane < picture->format->planes; plane++)
    image.slot_stride[plane] = offset;

  return image;
}

FusionImage fusion_image_at_slot(const FusionImage *image, int slot) {
  FusionImage moved = *image;
  for (int plane = 0; plane < FUSION_MAX_CHANNELS && moved.data[plane]; plane++)
    moved.data[plane] += slot * moved.slot_stride[plane];
  return moved;
}
