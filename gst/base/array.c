#include "base/array.h"

#include "errors.h"

#include <math.h>

static void read_shape(FusedArray *array, const GValue *value) {
  while (value && GST_VALUE_HOLDS_ARRAY(value) && array->depth < FUSED_ARRAY_MAX_DEPTH) {
    const guint size = gst_value_array_get_size(value);
    array->size[array->depth++] = (int)size;
    value = size ? gst_value_array_get_value(value, 0) : NULL;
  }
}

static gboolean holds_number(const GValue *value) {
  return G_VALUE_HOLDS_DOUBLE(value) || G_VALUE_HOLDS_FLOAT(value) || G_VALUE_HOLDS_INT(value) ||
         G_VALUE_HOLDS_UINT(value) || G_VALUE_HOLDS_INT64(value) || G_VALUE_HOLDS_UINT64(value) ||
         G_VALUE_HOLDS_LONG(value) || GST_VALUE_HOLDS_FRACTION(value);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most FUSED_ARRAY_MAX_DEPTH deep */
static void read_level(FusedArray *array, const GValue *value, int level, GValue *copy) {
  if (level == array->depth && holds_number(value)) {
    g_value_transform(value, g_value_init(copy, G_TYPE_DOUBLE));
    const double number = g_value_get_double(copy);
    g_array_append_val(array->numbers, number);
  } else if (level < array->depth && GST_VALUE_HOLDS_ARRAY(value) &&
             gst_value_array_get_size(value) == (guint)array->size[level]) {
    g_value_init(copy, GST_TYPE_ARRAY);
    for (int i = 0; i < array->size[level]; i++) {
      GValue item = G_VALUE_INIT;
      read_level(array, gst_value_array_get_value(value, i), level + 1, &item);
      if (!array->ragged)
        gst_value_array_append_and_take_value(copy, &item);
      else if (G_IS_VALUE(&item))
        g_value_unset(&item);
    }
  } else {
    array->ragged = TRUE;
  }
}

static void add_outer_level(FusedArray *array) {
  for (int level = array->depth++; level > 0; level--)
    array->size[level] = array->size[level - 1];
  array->size[0] = 1;
}

FusedArray *fused_array_new(const GValue *value, int depth) {
  FusedArray *array = g_atomic_rc_box_new0(FusedArray);
  array->numbers = g_array_new(FALSE, FALSE, sizeof(double));
  read_shape(array, value);
  read_level(array, value, 0, &array->value);
  if (array->ragged)
    g_value_copy(value, &array->value);
  else if (array->depth == depth - 1 && array->numbers->len > 0)
    add_outer_level(array);
  return array;
}

FusedArray *fused_array_ref(FusedArray *array) {
  return g_atomic_rc_box_acquire(array);
}

static void clear(gpointer data) {
  FusedArray *array = data;
  g_value_unset(&array->value);
  g_array_unref(array->numbers);
}

void fused_array_unref(FusedArray *array) {
  g_atomic_rc_box_release_full(array, clear);
}

gboolean fused_array_check(const FusedArray *array, int depth, const char *property,
                           const char *form, GError **error) {
  if (array->ragged)
    return fusion_refuse(error, "%s is ragged or holds something that is not a number; write %s",
                         property, form);
  if (array->numbers->len == 0)
    return fusion_refuse(error, "%s is empty; write %s", property, form);
  if (array->depth != depth)
    return fusion_refuse(error, "%s needs %d levels of brackets, not %d; write %s", property, depth,
                         array->depth, form);
  for (guint i = 0; i < array->numbers->len; i++)
    if (!isfinite(fused_array_numbers(array)[i]))
      return fusion_refuse(error, "%s holds a number that is not finite", property);
  return TRUE;
}

gboolean fused_array_is_all(const FusedArray *array, double value) {
  for (guint i = 0; i < array->numbers->len; i++)
    if (fused_array_numbers(array)[i] != value)
      return FALSE;
  return TRUE;
}
