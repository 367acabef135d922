#include "meta/points.h"

#include <math.h>

#define FIELD "points"

gboolean fused_value_get_number(const GValue *value, double *number) {
  GValue converted = G_VALUE_INIT;
  if (G_VALUE_HOLDS_DOUBLE(value)) {
    *number = g_value_get_double(value);
    return TRUE;
  }
  if (!g_value_transform(value, g_value_init(&converted, G_TYPE_DOUBLE)))
    return FALSE;
  *number = g_value_get_double(&converted);
  return TRUE;
}

gboolean fused_points_read(const GstStructure *param, GArray *points) {
  const GValue *array = gst_structure_get_value(param, FIELD);
  if (!array || !GST_VALUE_HOLDS_ARRAY(array))
    return FALSE;
  g_array_set_size(points, gst_value_array_get_size(array));
  for (guint i = 0; i < points->len; i++)
    if (!fused_value_get_number(gst_value_array_get_value(array, i),
                                &g_array_index(points, double, i)))
      return FALSE;
  return points->len % 2 == 0;
}

static void write_points(GstStructure *param, const GArray *points) {
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, points->len);
  for (guint i = 0; i < points->len; i++) {
    GValue number = G_VALUE_INIT;
    g_value_set_double(g_value_init(&number, G_TYPE_DOUBLE), g_array_index(points, double, i));
    gst_value_array_append_and_take_value(&array, &number);
  }
  gst_structure_take_value(param, FIELD, &array);
}

GstStructure *fused_points_map_param(const GstStructure *param, const FusedStep *step, int slot) {
  if (!gst_structure_has_name(param, FUSED_QUAD_PARAM) &&
      !gst_structure_has_name(param, FUSED_LANDMARKS_PARAM))
    return gst_structure_copy(param);
  g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double));
  if (!fused_points_read(param, points))
    return gst_structure_copy(param);
  for (guint i = 0; i < points->len; i += 2) {
    double *point = &g_array_index(points, double, i);
    if (!fused_step_point_to_output(step, slot, &point[0], &point[1]))
      point[0] = point[1] = NAN;
  }
  /* Copying an array that is then replaced would take as long as all the rest. */
  GstStructure *copy = gst_structure_n_fields(param) > 1
                           ? gst_structure_copy(param)
                           : gst_structure_new_empty(gst_structure_get_name(param));
  write_points(copy, points);
  return copy;
}
