/* Setting the fields that video and tensors share. */
#include "caps/caps.h"

void fused_structure_set_size(GstStructure *structure, int width, int height, int slots) {
  gst_structure_set(structure, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height * slots,
                    FUSED_BATCH_FIELD, G_TYPE_INT, slots, NULL);
}

gboolean fused_structure_prefer_string(GstStructure *structure, const char *field,
                                       const char *value) {
  const GValue *allowed = gst_structure_get_value(structure, field);
  g_auto(GValue) wanted = G_VALUE_INIT;
  g_value_set_string(g_value_init(&wanted, G_TYPE_STRING), value);
  if (allowed && !gst_value_intersect(NULL, allowed, &wanted))
    return FALSE;
  gst_structure_set_value(structure, field, &wanted);
  return TRUE;
}
