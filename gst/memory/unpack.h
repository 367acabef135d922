/* Tiled, paletted and bit-packed frames, which gstreamer-video makes planar for the core. */
#pragma once

#include "caps/caps.h"

/* Checks that the buffer holds all that its video meta, or else `info`, says. */
gboolean fused_unpack_check(GstBuffer *buffer, const GstVideoInfo *info, GError **error);
/* Unpacks the part `reach` of a frame whose caps say `size`. Returns the memory that `image` points
 * into, for g_free(), or NULL. */
void *fused_unpack(GstBuffer *buffer, const FusedFormat *format, const FusionPicture *reach,
                   const int size[2], FusionImage *image, GError **error);
