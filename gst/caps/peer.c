#include "caps/peer.h"

#include "caps/caps.h"

#define OWN_QUERY_FIELD "fused-query"

static gboolean is_made_by(GstElement *element, const char *name) {
  const GstElementFactory *factory = element ? gst_element_get_factory(element) : NULL;
  return factory && g_str_equal(GST_OBJECT_NAME(factory), name);
}

static gboolean passes_caps_on(GstPad *pad, GstElement *element) {
  return GST_IS_PROXY_PAD(pad) || GST_PAD_IS_PROXY_CAPS(pad) || is_made_by(element, "capsfilter") ||
         is_made_by(element, "identity");
}

/* The first element after `srcpad` that reads the buffers, or NULL. */
static GstElement *find_reader(GstPad *srcpad) {
  g_autoptr(GstPad) pad = gst_pad_get_peer(srcpad);
  while (pad) {
    g_autoptr(GstObject) parent = gst_pad_get_parent(pad);
    GstElement *element = GST_IS_ELEMENT(parent) ? GST_ELEMENT(parent) : NULL;
    if (!passes_caps_on(pad, element))
      return element ? gst_object_ref(element) : NULL;
    g_autoptr(GstPad) next = gst_pad_get_single_internal_link(pad);
    gst_object_unref(pad);
    pad = next ? gst_pad_get_peer(next) : NULL;
  }
  return NULL;
}

/* This decoder says that it takes any tensor, also when asked to accept one, and then fails on all
 * but packed pixels. */
static gboolean feeds_direct_video(GstPad *pad) {
  g_autoptr(GstElement) reader = GST_PAD_IS_SRC(pad) ? find_reader(pad) : NULL;
  g_autofree char *mode = NULL;
  if (is_made_by(reader, "tensor_decoder"))
    g_object_get(reader, "mode", &mode, NULL);
  return g_strcmp0(mode, "direct_video") == 0;
}

static gboolean feeds_fused_element(GstPad *pad) {
  g_autoptr(GstElement) reader = GST_PAD_IS_SRC(pad) ? find_reader(pad) : NULL;
  GstElementFactory *factory = reader ? gst_element_get_factory(reader) : NULL;
  return factory &&
         g_strcmp0(gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)), "fused") == 0;
}

static GstCaps *with_slots(GstCaps *caps, int slots) {
  for (guint i = 0; slots > 0 && i < gst_caps_get_size(caps); i++) {
    if (!gst_structure_has_field(gst_caps_get_structure(caps, i), FUSED_ANY_SLOTS_FIELD))
      continue;
    caps = gst_caps_make_writable(caps);
    fused_tensor_set_slots(gst_caps_get_structure(caps, i), slots);
  }
  return caps;
}

static GstCaps *ask(GstPad *pad, GstCaps *filter, gpointer note) {
  g_autoptr(GstQuery) query = gst_query_new_caps(filter);
  GstCaps *result = NULL;
  gst_structure_set(gst_query_writable_structure(query), OWN_QUERY_FIELD, G_TYPE_POINTER, note,
                    NULL);
  if (gst_pad_peer_query(pad, query))
    gst_query_parse_caps_result(query, &result);
  return result || filter ? gst_caps_ref(result ? result : filter) : gst_caps_new_any();
}

gboolean fused_query_is_own(GstQuery *query) {
  return gst_structure_has_field(gst_query_get_structure(query), OWN_QUERY_FIELD);
}

gpointer fused_query_get_note(GstQuery *query) {
  const GValue *note = gst_structure_get_value(gst_query_get_structure(query), OWN_QUERY_FIELD);
  return note ? g_value_get_pointer(note) : NULL;
}

GstCaps *fused_peer_query_caps(GstPad *pad, GstCaps *filter, gpointer note) {
  static GstStaticCaps any_video = GST_STATIC_CAPS(FUSED_VIDEO "(ANY)");
  g_autoptr(GstCaps) video = gst_static_caps_get(&any_video);
  const int slots = fused_caps_asked_slots(filter);
  /* A fused element can be given the filter at once, which spares each link a second query. */
  g_autoptr(GstCaps) filtered = filter && feeds_fused_element(pad) ? ask(pad, filter, note) : NULL;
  if (filtered && gst_caps_can_intersect(filtered, video))
    return with_slots(g_steal_pointer(&filtered), slots);
  g_autoptr(GstCaps) taken = with_slots(ask(pad, NULL, note), slots);
  if (!filter && gst_caps_can_intersect(taken, video))
    return g_steal_pointer(&taken);
  if (gst_caps_can_intersect(taken, video))
    return with_slots(filtered ? g_steal_pointer(&filtered) : ask(pad, filter, note), slots);
  if (feeds_direct_video(pad)) {
    g_autoptr(GstCaps) any = taken;
    g_autoptr(GstCaps) packed = gst_caps_from_string(FUSED_TENSOR ",types=uint8,layout=nhwc");
    taken = gst_caps_intersect_full(any, packed, GST_CAPS_INTERSECT_FIRST);
  }
  /* NNStreamer reads a filter as one tensor, and warns of all that it leaves open. */
  return filter ? gst_caps_intersect_full(filter, taken, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&taken);
}

int fused_caps_asked_slots(const GstCaps *filter) {
  for (guint i = 0; filter && i < gst_caps_get_size(filter); i++) {
    const GstStructure *structure = gst_caps_get_structure(filter, i);
    int slots = 1;
    gst_structure_get_int(structure, FUSED_BATCH_FIELD, &slots);
    if (gst_structure_has_field(structure, FUSED_BATCH_FIELD))
      return CLAMP(slots, 1, FUSION_MAX_SLOTS);
  }
  return 0;
}

/* The batch size is told only to who asks for it. A source would copy the field into its caps, and
 * so make a batch of ordinary video. */
GstCaps *fused_caps_asking_slots(const GstCaps *template, int slots) {
  GstCaps *filter = gst_caps_copy(template);
  for (guint i = 0; slots > 0 && i < gst_caps_get_size(filter); i++)
    if (!fused_structure_is_tensor(gst_caps_get_structure(filter, i)))
      gst_structure_set(gst_caps_get_structure(filter, i), FUSED_BATCH_FIELD, GST_TYPE_INT_RANGE, 1,
                        G_MAXINT, NULL);
  if (slots > 1) {
    GstCaps *likely = gst_caps_copy_nth(template, 0);
    gst_caps_set_simple(likely, FUSED_BATCH_FIELD, G_TYPE_INT, slots, NULL);
    gst_caps_append(likely, filter);
    filter = likely;
  }
  return filter;
}

GstCaps *fused_peer_query_slots(GstPad *pad, int slots) {
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
  g_autoptr(GstCaps) filter = fused_caps_asking_slots(template, slots);
  return fused_caps_narrow(fused_peer_query_caps(pad, slots > 0 ? filter : NULL, NULL), filter);
}

GstCaps *fused_peer_list_outputs(GstPad *srcpad, const GstCaps *outputs, gboolean cuda_first) {
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(srcpad);
  g_autoptr(GstCaps) filter = fused_caps_narrow(
      fused_caps_merge_public(gst_caps_new_empty(), outputs, cuda_first), template);
  g_autoptr(GstCaps) taken = fused_caps_narrow(fused_peer_query_caps(srcpad, filter, NULL), filter);
  GstCaps *candidates = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(taken); i++) {
    g_autoptr(GstCaps) each = gst_caps_copy_nth(taken, i);
    const gboolean is_tensor = fused_structure_is_tensor(gst_caps_get_structure(each, 0));
    if (is_tensor &&
        gst_structure_has_field_typed(gst_caps_get_structure(each, 0), "dimensions", GST_TYPE_LIST))
      each = gst_caps_normalize(each);
    for (guint j = 0; j < gst_caps_get_size(each); j++) {
      GstStructure *structure = gst_caps_get_structure(each, j);
      if (is_tensor && !fused_tensor_add_size(structure, NULL))
        continue;
      for (guint k = 0; k < gst_caps_get_size(outputs); k++) {
        GstStructure *common =
            gst_structure_intersect(structure, gst_caps_get_structure(outputs, k));
        if (common)
          gst_caps_append_structure_full(candidates, common,
                                         gst_caps_features_copy(gst_caps_get_features(each, j)));
      }
    }
  }
  return candidates;
}
