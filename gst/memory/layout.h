/* Where a buffer's pixels lie, checked against its size, and mapping them for the core. */
#pragma once

#include "cuda/device.h"

typedef struct {
  GstBuffer *buffer;     /* borrowed */
  FusionPicture picture; /* the visible part, which starts at (left, top) */
  int left, top;
  const FusedFormat *format; /* NULL for a tensor */
  int caps_size[2];
  gsize offset[GST_VIDEO_MAX_PLANES], stride[GST_VIDEO_MAX_PLANES];
  gboolean cuda_caps;
  gboolean is_cropped;           /* by a meta, so that the buffer cannot be passed on */
  gboolean is_default;           /* its layout needs no video meta */
  const FusedDevice *located_on; /* NULL, or where `address` is that of the buffer's memory */
  guint8 *address;
} FusedBufferLayout;

gboolean fused_buffer_layout_init(FusedBufferLayout *layout, GstBuffer *buffer,
                                  const FusedCaps *caps, GError **error);

/* Fails if Bayer with no video meta has just the size that another depth would give. */
gboolean fused_buffer_check_bayer_depth(GstBuffer *buffer, const FusedCaps *caps, GError **error);

/* The buffer's memory if it has only one; else NULL. */
GstMemory *fused_buffer_layout_memory(const FusedBufferLayout *layout);

typedef struct {
  FusionImage image;
  int n_maps;
  gboolean is_of_memory; /* the one map is of the memory, not of its buffer */
  GstMapInfo maps[GST_VIDEO_MAX_PLANES];
  void *unpacked; /* what `image` points into, in place of maps */
} FusedMapping;

/* Makes it safe to unmap. */
static inline void fused_mapping_init(FusedMapping *mapping) {
  mapping->n_maps = 0;
  mapping->unpacked = NULL;
}

/* Gives device pointers if the frame is on `device`, which may be NULL, and else host ones. */
gboolean fused_buffer_layout_map(const FusedBufferLayout *layout, const FusedDevice *device,
                                 GstMapFlags flags, FusedMapping *mapping, GError **error);

/* Maps the buffer once for reading. CUDA memory does not move, so on `device` it then needs no
 * other map for as long as nobody writes to it. */
gboolean fused_buffer_layout_locate(FusedBufferLayout *layout, const FusedDevice *device,
                                    GError **error);

/* Call after writing. GStreamer's default layout gives interlaced 4:2:0 an even number of
 * chroma rows, and its elements read the spare one for the last row of the bottom field. */
void fused_buffer_layout_fill_spare_row(const FusedBufferLayout *layout,
                                        const FusedMapping *mapping);
/* Does nothing if mapping failed. */
void fused_buffer_layout_unmap(const FusedBufferLayout *layout, FusedMapping *mapping);
