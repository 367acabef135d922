#include "caps/templates.h"

#include "errors.h"

static void add_name(GPtrArray *names, const char *name) {
  if (!g_ptr_array_find(names, name, NULL))
    g_ptr_array_add(names, (gpointer)name);
}

/* Adds structure `index` of `from` with another media type and other formats, if there are any. */
static GstCaps *merge_variant(GstCaps *caps, const GstCaps *from, guint index, const char *type,
                              const GPtrArray *names) {
  if (names->len == 0)
    return caps;
  GstStructure *variant = gst_structure_copy(gst_caps_get_structure(from, index));
  g_auto(GValue) list = G_VALUE_INIT;
  gst_value_list_init(&list, names->len);
  for (guint i = 0; i < names->len; i++) {
    GValue name = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&name, G_TYPE_STRING), names->pdata[i]);
    gst_value_list_append_and_take_value(&list, &name);
  }
  gst_structure_set_name(variant, type);
  gst_structure_set_value(variant, "format",
                          names->len > 1 ? &list : gst_value_list_get_value(&list, 0));
  return gst_caps_merge_structure_full(caps, variant,
                                       gst_caps_features_copy(gst_caps_get_features(from, index)));
}

static GstCaps *merge_own(GstCaps *caps, const GstCaps *from, guint index) {
  return gst_caps_merge(caps, gst_caps_copy_nth(from, index));
}

/* The formats that a structure lists, in its order; all if it has no such field. */
static GPtrArray *formats_of(const GstStructure *structure) {
  const gboolean is_bayer = gst_structure_has_name(structure, FUSED_BAYER);
  const GValue *names = gst_structure_get_value(structure, "format");
  const gboolean is_list = names && GST_VALUE_HOLDS_LIST(names);
  GPtrArray *formats = g_ptr_array_new();
  const FusedFormat *format = NULL;
  for (guint i = 0; !names && (format = (is_bayer ? fused_bayer_format_at : fused_format_at)(i));
       i++)
    g_ptr_array_add(formats, (gpointer)format);
  for (guint i = 0; names && i < (is_list ? gst_value_list_get_size(names) : 1); i++) {
    const GValue *value = is_list ? gst_value_list_get_value(names, i) : names;
    const char *name = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : NULL;
    if ((format = is_bayer ? fused_bayer_format_find(name, TRUE) : fused_format_find(name)))
      g_ptr_array_add(formats, (gpointer)format);
  }
  return formats;
}

GstCaps *fused_caps_as_read(GstCaps *caps) {
  GstCaps *read = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    if (fused_structure_is_tensor(gst_caps_get_structure(caps, i))) {
      read = merge_own(read, caps, i);
      continue;
    }
    g_autoptr(GPtrArray) formats = formats_of(gst_caps_get_structure(caps, i));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint k = 0; k < formats->len; k++)
      add_name(names, ((const FusedFormat *)formats->pdata[k])->written->name);
    read = merge_variant(read, caps, i, FUSED_VIDEO, names);
  }
  gst_caps_unref(caps);
  return read;
}

GstCaps *fused_caps_add_read_only(GstCaps *caps) {
  GstCaps *more = gst_caps_new_empty();
  for (int is_bayer = 0; is_bayer < 2; is_bayer++) {
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
      if (fused_structure_is_tensor(gst_caps_get_structure(caps, i)))
        continue;
      g_autoptr(GPtrArray) allowed = formats_of(gst_caps_get_structure(caps, i));
      g_autoptr(GPtrArray) names = g_ptr_array_new();
      const FusedFormat *format = NULL;
      for (guint k = 0; (format = (is_bayer ? fused_bayer_format_at : fused_format_at)(k)); k++)
        if (format->written != format && g_ptr_array_find(allowed, format->written, NULL))
          add_name(names, format->name);
      more = merge_variant(more, caps, i, is_bayer ? FUSED_BAYER : FUSED_VIDEO, names);
    }
  }
  caps = gst_caps_make_writable(caps);
  gst_caps_append(caps, more);
  return caps;
}

gboolean fused_structure_is_unreleased(const GstStructure *structure) {
  const FusedTensorType *type =
      fused_tensor_type_find(gst_structure_get_string(structure, "types"));
  const FusedFormat *format = fused_format_find(gst_structure_get_string(structure, "format"));
  return format ? !format->is_released : type && !type->is_released;
}

GstCaps *fused_caps_put_released_first(GstCaps *caps) {
  GstCaps *parts[] = {gst_caps_new_empty(), gst_caps_new_empty()};
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    const GstStructure *structure = gst_caps_get_structure(caps, i);
    if (fused_structure_is_tensor(structure)) {
      const gboolean is_later = fused_structure_is_unreleased(structure);
      parts[is_later] = merge_own(parts[is_later], caps, i);
      continue;
    }
    g_autoptr(GPtrArray) formats = formats_of(structure);
    for (int is_later = 0; is_later < 2; is_later++) {
      g_autoptr(GPtrArray) names = g_ptr_array_new();
      for (guint k = 0; k < formats->len; k++)
        if (((const FusedFormat *)formats->pdata[k])->is_released != is_later)
          add_name(names, ((const FusedFormat *)formats->pdata[k])->name);
      parts[is_later] = merge_variant(parts[is_later], caps, i, FUSED_VIDEO, names);
    }
  }
  gst_caps_append(parts[0], parts[1]);
  gst_caps_unref(caps);
  return parts[0];
}

/* Sizes past the limits are let in, so that they can be refused with a reason. */
static GstCaps *new_any_format(void) {
  GstStructure *video = gst_structure_from_string(FUSED_VIDEO ",width=" GST_VIDEO_SIZE_RANGE
                                                              ",height=" GST_VIDEO_SIZE_RANGE
                                                              ",framerate=" GST_VIDEO_FPS_RANGE,
                                                  NULL);
  GstCaps *caps = fused_caps_merge_structure(gst_caps_new_empty(), video, FALSE);
  /* One structure for each type, since NNStreamer cannot read a list there. */
  for (const FusedTensorType *type = fused_tensor_types; type->name; type++) {
    g_autofree char *tensor =
        g_strconcat(FUSED_TENSOR ",format=static,num_tensors=1,types=", type->name,
                    ",framerate=" GST_VIDEO_FPS_RANGE, NULL);
    caps = fused_caps_merge_structure(caps, gst_structure_from_string(tensor, NULL), FALSE);
  }
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

GstCaps *fused_caps_any_format(void) {
  static GstCaps *caps;
  if (g_once_init_enter(&caps))
    g_once_init_leave(&caps, new_any_format());
  return caps;
}

static GstCaps *new_template(GstPadDirection direction) {
  GstCaps *caps = direction == GST_PAD_SRC
                      ? fused_caps_as_read(gst_caps_ref(fused_caps_any_format()))
                      : fused_caps_add_read_only(gst_caps_ref(fused_caps_template(GST_PAD_SRC)));
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

GstCaps *fused_caps_template(GstPadDirection direction) {
  static GstCaps *templates[2];
  GstCaps **caps = &templates[direction == GST_PAD_SINK];
  if (g_once_init_enter(caps))
    g_once_init_leave(caps, new_template(direction));
  return *caps;
}

void fused_pad_answer_accept_caps(GstPad *pad, GstQuery *query) {
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
  GstCaps *caps = NULL;
  gst_query_parse_accept_caps(query, &caps);
  gboolean is_accepted = gst_caps_can_intersect(caps, template);
  if (!is_accepted && gst_caps_is_fixed(caps)) {
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    const gboolean is_tensor = fused_structure_is_tensor(structure);
    g_autoptr(GstCaps) nameless = gst_caps_copy(caps);
    gst_structure_remove_field(gst_caps_get_structure(nameless, 0), is_tensor ? "types" : "format");
    is_accepted = gst_caps_can_intersect(nameless, template);
    if (!is_accepted && gst_structure_has_name(structure, FUSED_VIDEO)) {
      g_autofree char *text = gst_caps_to_string(caps);
      GST_ELEMENT_WARNING(GST_PAD_PARENT(pad), CORE, NEGOTIATION,
                          ("Cannot take %s. Frames must be in system or CUDA memory: put the "
                           "element that downloads this kind, such as gldownload, vapostproc or "
                           "nvvideoconvert, and then video/x-raw in front",
                           text),
                          (NULL));
    }
  }
  gst_query_set_accept_caps_result(query, is_accepted);
}
