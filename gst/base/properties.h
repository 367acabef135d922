/* An element's properties as one plain struct, so that a frame sees a consistent snapshot. */
#pragma once

#include "base/array.h"
#include "chain/chain.h"

/* Each element's own struct starts with this. */
typedef struct {
  const struct FusedSchema *schema;
  FusedExecOptions options;
  gboolean fuse;
} FusedSettings;

#define FUSED_MAX_PROPERTIES 48

/* A property lives at its offset as its C type: a string as a GQuark, an array as a FusedArray. */
typedef struct FusedSchema {
  gsize size;
  guint n_properties;
  GParamSpec *specs[FUSED_MAX_PROPERTIES];
  gsize offsets[FUSED_MAX_PROPERTIES];
} FusedSchema;

FusedSettings *fused_settings_new(const FusedSchema *schema);
FusedSettings *fused_settings_copy(const FusedSettings *settings);
void fused_settings_free(FusedSettings *settings);
/* Arrays are equal only if they are shared. */
gboolean fused_settings_are_equal(gconstpointer a, gconstpointer b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FusedSettings, fused_settings_free)

void fused_settings_set(FusedSettings *settings, guint index, const GValue *value);
void fused_settings_get(const FusedSettings *settings, guint index, GValue *value);
gboolean fused_settings_differ_at(const FusedSettings *a, const FusedSettings *b, guint index);
void fused_settings_take_over(FusedSettings *settings, const FusedSettings *from, guint index);

/* Whether a chain is cut and run the same way under both. */
gboolean fused_settings_fuse_alike(const FusedSettings *a, const FusedSettings *b);

#define FUSED_PARAM (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define FUSED_PARAM_CONTROLLABLE (FUSED_PARAM | GST_PARAM_CONTROLLABLE)

/* An array of numbers with `depth` levels of brackets. */
GParamSpec *fused_param_spec_array(const char *name, const char *nick, const char *blurb,
                                   int depth);

/* Registers an enum from a static table, and makes a property of it. Text may give a value's name
 * as well as its nick, so a name can be the nick in capitals. Further rows for a value are other
 * spellings; it reads back as the first. gst-inspect names the default by its last row, so
 * another spelling of the default goes in the name. */
GParamSpec *fused_param_spec_enum(const char *name, const char *nick, const char *blurb,
                                  const char *type_name, const GEnumValue *values, int initial);
