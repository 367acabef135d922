/* The elements that plugin.c registers, and what they tell each other. */
#pragma once

#include <gst/gst.h>

/* The event by which fusedbatch says that later frames of `source` do not follow on from earlier
 * ones. */
#define FUSED_SOURCE_BREAK "fused-source-break"

GST_ELEMENT_REGISTER_DECLARE(fusedbatch)
GST_ELEMENT_REGISTER_DECLARE(fusedclip)
GST_ELEMENT_REGISTER_DECLARE(fusedconvert)
GST_ELEMENT_REGISTER_DECLARE(fusedcropresize)
GST_ELEMENT_REGISTER_DECLARE(fusedfilter)
GST_ELEMENT_REGISTER_DECLARE(fusedreduce)
GST_ELEMENT_REGISTER_DECLARE(fusedwarp)
