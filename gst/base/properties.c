#include "base/properties.h"

#include <string.h>

#define DEPTH_KEY g_quark_from_static_string("fused-array-depth")

static gpointer field(const FusedSettings *settings, guint index) {
  return (char *)settings + settings->schema->offsets[index];
}

static gboolean is_array(const FusedSettings *settings, guint index) {
  return settings->schema->specs[index]->value_type == GST_TYPE_ARRAY;
}

static gsize field_size(const FusedSettings *settings, guint index) {
  if (is_array(settings, index))
    return sizeof(FusedArray *);
  const GType type = settings->schema->specs[index]->value_type;
  return type == G_TYPE_DOUBLE || type == G_TYPE_UINT64 ? sizeof(guint64) : sizeof(int);
}

FusedSettings *fused_settings_new(const FusedSchema *schema) {
  FusedSettings *settings = g_malloc0(schema->size);
  settings->schema = schema;
  for (guint i = 0; i < schema->n_properties; i++)
    fused_settings_set(settings, i, g_param_spec_get_default_value(schema->specs[i]));
  return settings;
}

FusedSettings *fused_settings_copy(const FusedSettings *settings) {
  FusedSettings *copy = memcpy(g_malloc(settings->schema->size), settings, settings->schema->size);
  for (guint i = 0; i < settings->schema->n_properties; i++)
    if (is_array(settings, i))
      fused_array_ref(*(FusedArray **)field(settings, i));
  return copy;
}

void fused_settings_free(FusedSettings *settings) {
  for (guint i = 0; i < settings->schema->n_properties; i++)
    if (is_array(settings, i))
      fused_array_unref(*(FusedArray **)field(settings, i));
  g_free(settings);
}

gboolean fused_settings_are_equal(gconstpointer a, gconstpointer b) {
  return memcmp(a, b, ((const FusedSettings *)a)->schema->size) == 0;
}

void fused_settings_set(FusedSettings *settings, guint index, const GValue *value) {
  gpointer to = field(settings, index);
  if (is_array(settings, index)) {
    g_clear_pointer((FusedArray **)to, fused_array_unref);
    const int depth =
        GPOINTER_TO_INT(g_param_spec_get_qdata(settings->schema->specs[index], DEPTH_KEY));
    *(FusedArray **)to = fused_array_new(value, depth);
  } else if (G_VALUE_HOLDS_STRING(value)) {
    const char *text = g_value_get_string(value);
    *(GQuark *)to = text && *text ? g_quark_from_string(text) : 0;
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    *(double *)to = g_value_get_double(value);
  } else if (G_VALUE_HOLDS_UINT64(value)) {
    *(guint64 *)to = g_value_get_uint64(value);
  } else if (G_VALUE_HOLDS_UINT(value) || G_VALUE_HOLDS_FLAGS(value)) {
    *(guint *)to = G_VALUE_HOLDS_UINT(value) ? g_value_get_uint(value) : g_value_get_flags(value);
  } else if (G_VALUE_HOLDS_ENUM(value)) {
    *(int *)to = g_value_get_enum(value);
  } else {
    *(int *)to = G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : g_value_get_boolean(value);
  }
}

void fused_settings_get(const FusedSettings *settings, guint index, GValue *value) {
  gconstpointer from = field(settings, index);
  if (is_array(settings, index))
    g_value_copy(&(*(FusedArray *const *)from)->value, value);
  else if (G_VALUE_HOLDS_STRING(value))
    g_value_set_string(value, g_quark_to_string(*(const GQuark *)from));
  else if (G_VALUE_HOLDS_DOUBLE(value))
    g_value_set_double(value, *(const double *)from);
  else if (G_VALUE_HOLDS_UINT64(value))
    g_value_set_uint64(value, *(const guint64 *)from);
  else if (G_VALUE_HOLDS_UINT(value))
    g_value_set_uint(value, *(const guint *)from);
  else if (G_VALUE_HOLDS_FLAGS(value))
    g_value_set_flags(value, *(const guint *)from);
  else if (G_VALUE_HOLDS_ENUM(value))
    g_value_set_enum(value, *(const int *)from);
  else if (G_VALUE_HOLDS_INT(value))
    g_value_set_int(value, *(const int *)from);
  else
    g_value_set_boolean(value, *(const gboolean *)from);
}

gboolean fused_settings_differ_at(const FusedSettings *a, const FusedSettings *b, guint index) {
  return memcmp(field(a, index), field(b, index), field_size(a, index)) != 0;
}

void fused_settings_take_over(FusedSettings *settings, const FusedSettings *from, guint index) {
  if (is_array(settings, index)) {
    fused_array_ref(*(FusedArray **)field(from, index));
    fused_array_unref(*(FusedArray **)field(settings, index));
  }
  memcpy(field(settings, index), field(from, index), field_size(from, index));
}

gboolean fused_settings_fuse_alike(const FusedSettings *a, const FusedSettings *b) {
  return a->fuse == b->fuse && memcmp(&a->options, &b->options, sizeof a->options) == 0;
}

GParamSpec *fused_param_spec_enum(const char *name, const char *nick, const char *blurb,
                                  const char *type_name, const GEnumValue *values, int initial) {
  const GType type = g_enum_register_static(type_name, values);
  gst_type_mark_as_plugin_api(type, 0);
  return g_param_spec_enum(name, nick, blurb, type, initial, FUSED_PARAM);
}

GParamSpec *fused_param_spec_array(const char *name, const char *nick, const char *blurb,
                                   int depth) {
  GParamSpec *spec = gst_param_spec_array(name, nick, blurb, NULL, FUSED_PARAM);
  g_param_spec_set_qdata(spec, DEPTH_KEY, GINT_TO_POINTER(depth));
  return spec;
}
