#include "errors.h"

GST_DEBUG_CATEGORY(fused_debug);

gboolean fused_bad_input(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(
      error, g_error_new_valist(GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, format, arguments));
  va_end(arguments);
  return FALSE;
}

static GstResourceError resource_code(FusionError code) {
  switch (code) {
  case FUSION_ERROR_SETTING:
  case FUSION_ERROR_LIMIT:
    return GST_RESOURCE_ERROR_SETTINGS;
  case FUSION_ERROR_NO_GPU:
  case FUSION_ERROR_NO_COMPILER:
    return GST_RESOURCE_ERROR_NOT_FOUND;
  case FUSION_ERROR_MEMORY:
    return GST_RESOURCE_ERROR_NO_SPACE_LEFT;
  default:
    return GST_RESOURCE_ERROR_FAILED;
  }
}

void fused_post_error(GstElement *element, GstMessageType type, const GError *error) {
  const gboolean from_core = error->domain == FUSION_ERROR;
  GST_WARNING_OBJECT(element, "%s", error->message);
  gst_element_message_full(element, type, from_core ? GST_RESOURCE_ERROR : error->domain,
                           from_core ? (int)resource_code(error->code) : error->code,
                           g_strdup(error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
}

void fused_post_once(char **last, GstElement *element, GstMessageType type, const GError *error) {
  g_autofree char *before = *last;
  *last = g_strdup_printf("%d %s", type, error->message);
  if (g_strcmp0(before, *last) != 0)
    fused_post_error(element, type, error);
}
