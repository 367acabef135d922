/* Choosing the video format and colours that lose least of an input. */
#pragma once

#include "caps/caps.h"

/* The cost of a format or type that is newer than the input's, which keeps every choice of the
 * first release as it was. */
#define FUSED_LAST_RESORT (1 << 22)
gboolean fused_caps_are_released(const FusedCaps *caps);

/* Fixes the format, colorimetry and chroma site of the sized `output`. Returns what is lost, as a
 * number under 4096 but for a last resort, or -1 if it has no format of ours. */
int fused_fixate_video_format(GstStructure *output, const FusedCaps *in);
