/* Setting and comparing the fields that video and tensors share. */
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

static gboolean are_identical(const GValue *a, const GValue *b) {
  if (!b || G_VALUE_TYPE(a) != G_VALUE_TYPE(b))
    return FALSE;
  if (!GST_VALUE_HOLDS_LIST(a))
    return gst_value_compare(a, b) == GST_VALUE_EQUAL;
  gboolean is_same = gst_value_list_get_size(a) == gst_value_list_get_size(b);
  for (guint i = 0; is_same && i < gst_value_list_get_size(a); i++)
    is_same = are_identical(gst_value_list_get_value(a, i), gst_value_list_get_value(b, i));
  return is_same;
}

static gboolean have_identical_fields(const GstStructure *a, const GstStructure *b) {
  const int count = gst_structure_n_fields(a);
  gboolean is_same = count == gst_structure_n_fields(b);
  for (int i = 0; is_same && i < count; i++) {
    const char *name = gst_structure_nth_field_name(a, i);
    is_same = are_identical(gst_structure_get_value(a, name), gst_structure_get_value(b, name));
  }
  return is_same;
}

gboolean fused_caps_are_identical(const GstCaps *a, const GstCaps *b) {
  gboolean is_same =
      gst_caps_get_size(a) == gst_caps_get_size(b) && gst_caps_is_any(a) == gst_caps_is_any(b);
  for (guint i = 0; is_same && a != b && i < gst_caps_get_size(a); i++) {
    const GstStructure *first = gst_caps_get_structure(a, i),
                       *second = gst_caps_get_structure(b, i);
    is_same =
        gst_structure_has_name(first, gst_structure_get_name(second)) &&
        gst_caps_features_is_equal(gst_caps_get_features(a, i), gst_caps_get_features(b, i)) &&
        have_identical_fields(first, second);
  }
  return is_same;
}
