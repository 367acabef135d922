/* Finds a format's layout by watching gstreamer-video unpack it, one bit at a time. Its tables will
 * not do: their offsets count bytes or samples, or are missing, from format to format. */
#pragma once

#include "fusion/picture.h"

#include <gst/video/video.h>

/* Fills in the components and the shift of a format with whole samples. FALSE if they are not where
 * its other fields allow. */
gboolean fused_probe_layout(FusionFormat *format, const GstVideoFormatInfo *info);
