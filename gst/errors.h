/* The plugin's log category, and how a GError reaches the bus. */
#pragma once

#include "fusion/fusion.h"

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN(fused_debug);
#define GST_CAT_DEFAULT fused_debug

/* Sets a GST_STREAM_ERROR_FORMAT, and returns FALSE. */
gboolean fused_bad_input(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `type` is GST_MESSAGE_ERROR or GST_MESSAGE_WARNING. */
void fused_post_error(GstElement *element, GstMessageType type, const GError *error);
/* The same, unless it repeats `*last`, which it replaces. A pad sends refused caps again before
 * every event and buffer. */
void fused_post_once(char **last, GstElement *element, GstMessageType type, const GError *error);
