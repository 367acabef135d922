#include "chain.h"

#include "gpu.h"

#include <string.h>

/* Capsfilters around the text let it begin and end with caps, and give it pads that always exist.
 * Their names show in parse errors. */
#define INPUT "its-input"
#define OUTPUT "its-output"

static void expose(GstElement *bin, const char *child_name, const char *pad_name) {
  g_autoptr(GstElement) child = gst_bin_get_by_name(GST_BIN(bin), child_name);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(child, pad_name);
  gst_element_add_pad(bin, gst_ghost_pad_new(pad_name, pad));
}

/* Where this thread keeps GObject's first complaint while it parses. */
static _Thread_local GError **complaint;

static void keep_complaint(const char *domain, GLogLevelFlags level, const char *text,
                           gpointer unused) {
  if (!complaint)
    g_log_default_handler(domain, level, text, NULL);
  else if (!*complaint)
    (void)FAIL(complaint, "%s", text);
}

/* The parser ignores a value that is out of a property's range, which GObject only logs. */
static GstElement *parse_strictly(const char *line, GError **error) {
  g_autoptr(GError) logged = NULL;
  const guint handler = g_log_set_handler(
      "GLib-GObject", G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL, keep_complaint, NULL);
  complaint = &logged;
  GstElement *bin = gst_parse_launch_full(
      line, NULL, GST_PARSE_FLAG_FATAL_ERRORS | GST_PARSE_FLAG_PLACE_IN_BIN, error);
  complaint = NULL;
  g_log_remove_handler("GLib-GObject", handler);
  if (bin)
    gst_object_ref_sink(bin);
  if (bin && logged) {
    gst_clear_object(&bin);
    g_propagate_error(error, g_steal_pointer(&logged));
  }
  return bin;
}

static const char *advice_on(const char *text, const GError *error) {
  if (strchr(text, '\'') || strstr(text, "\\\n"))
    return "leave out a shell's quotes and backslashes: ";
  if (strstr(error->message, "can't handle caps other/tensor"))
    return "a tensor needs a fusedconvert, and types of float32, float16, uint8, uint16 or int8: ";
  if (strstr(error->message, " to " OUTPUT) && !strstr(error->message, "can't handle caps"))
    return "leave out the sink: ";
  if (strstr(error->message, "property \"mean\"") || strstr(error->message, "property \"std\""))
    return "write a list as <0.5> or <0.4,0.5,0.6>, with no spaces: ";
  if (strstr(error->message, "property \"measures\"") && strchr(error->message, ','))
    return "join measures with +: ";
  return "";
}

GstElement *chain_parse(const char *text, gboolean has_input, GError **error) {
  g_autofree char *line = g_strconcat(has_input ? "capsfilter name=" INPUT " ! " : "", text,
                                      " ! capsfilter name=" OUTPUT, NULL);
  GstElement *bin = parse_strictly(line, error);
  if (!bin) {
    g_prefix_error(error, "%s", advice_on(text, *error));
    return NULL;
  }
  g_autoptr(GstElement) output = GST_IS_BIN(bin) ? gst_bin_get_by_name(GST_BIN(bin), OUTPUT) : NULL;
  if (!output) {
    gst_object_unref(bin);
    (void)FAIL(error, "a quotation mark or bracket is left open");
    return NULL;
  }
  if (has_input)
    expose(bin, INPUT, "sink");
  expose(bin, OUTPUT, "src");
  return bin;
}

static void add_element(const GValue *item, gpointer elements) {
  g_ptr_array_add(elements, g_value_dup_object(item));
}

GPtrArray *chain_list_elements(GstElement *bin) {
  GPtrArray *elements = g_ptr_array_new_with_free_func(gst_object_unref);
  g_autoptr(GstIterator) walk = gst_bin_iterate_recurse(GST_BIN(bin));
  while (gst_iterator_foreach(walk, add_element, elements) == GST_ITERATOR_RESYNC) {
    g_ptr_array_set_size(elements, 0);
    gst_iterator_resync(walk);
  }
  return elements;
}

static void set_unless_changed(GstElement *element, const char *name, const char *text) {
  GParamSpec *property = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  g_auto(GValue) value = G_VALUE_INIT;
  if (!property)
    return;
  g_object_get_property(G_OBJECT(element), name, &value);
  if (g_param_value_defaults(property, &value))
    gst_util_set_object_arg(G_OBJECT(element), name, text);
}

gboolean chain_is_fused(GstElement *element) {
  GstPluginFeature *factory = GST_PLUGIN_FEATURE(gst_element_get_factory(element));
  return factory && g_strcmp0(gst_plugin_feature_get_plugin_name(factory), "fused") == 0;
}

gboolean chain_starts_with(GstElement *element) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(element, "sink");
  g_autoptr(GstPad) peer = input ? gst_pad_get_peer(input) : NULL;
  return peer && g_str_equal(GST_OBJECT_NAME(GST_OBJECT_PARENT(peer)), INPUT);
}

void chain_set_device(GstElement *bin, int device) {
  g_autoptr(GPtrArray) elements = chain_list_elements(bin);
  g_autofree char *number = g_strdup_printf("%d", device);
  for (guint i = 0; i < elements->len; i++) {
    GstElement *element = elements->pdata[i];
    if (!chain_is_fused(element))
      continue;
    set_unless_changed(element, "backend", device == HOST ? "cpu" : "cuda");
    set_unless_changed(element, "post-messages", "false");
    if (device != HOST) {
      set_unless_changed(element, "cuda-device-id", number);
      set_unless_changed(element, "wait", "never"); /* the consumer's stream waits instead */
    }
  }
}

static void set_filter(GstElement *bin, const char *name, const char *caps) {
  g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(bin), name);
  gst_util_set_object_arg(G_OBJECT(filter), "caps", caps);
}

GstElement *chain_new(const char *text, int device, GError **error) {
  GstElement *chain = chain_parse(text, TRUE, error);
  if (!chain) {
    g_prefix_error(error, "the chain does not parse: ");
    return NULL;
  }
  set_filter(chain, INPUT, RAW_VIDEO);
  set_filter(chain, OUTPUT, "other/tensors(ANY)");
  chain_set_device(chain, device);
  return chain;
}

char *chain_describe_message(GstMessage *message) {
  g_autoptr(GError) error = NULL;
  g_autofree char *debug = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, &debug);
  else
    gst_message_parse_warning(message, &error, &debug);
  const char *detail = debug ? strchr(debug, '\n') : NULL; /* the first line is a place in code */
  if (!detail || !detail[1] || strstr(detail, error->message))
    return g_strdup(error->message);
  return g_strdelimit(g_strdup_printf("%s (%s)", error->message, detail + 1), "\n", ' ');
}

gboolean chain_explain_failure(GstBus *bus, const char *fallback, GError **error) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
  g_autofree char *text = message ? chain_describe_message(message) : NULL;
  return FAIL(error, "%s", text ? text : fallback);
}

/* The elements check their settings on the way to PAUSED. The caller stops `element` again. */
static gboolean try_to_start(GstElement *element, GError **error) {
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(element, bus);
  const gboolean starts =
      gst_element_set_state(element, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE ||
      chain_explain_failure(bus, "it does not start", error);
  gst_bus_set_flushing(bus, TRUE); /* messages refer to the element */
  return starts;
}

gboolean chain_check(const char *text, int device, GError **error) {
  g_autoptr(GstElement) chain = chain_new(text, device, error);
  if (!chain)
    return FALSE;
  g_autoptr(GstPad) loose = gst_bin_find_unlinked_pad(GST_BIN(chain), GST_PAD_SRC);
  if (loose)
    return FAIL(error, "the chain lacks a ! after %s", GST_OBJECT_NAME(GST_OBJECT_PARENT(loose)));
  const gboolean starts = try_to_start(chain, error);
  g_autoptr(GstPad) output = gst_element_get_static_pad(chain, "src");
  g_autoptr(GstCaps) caps = gst_pad_query_caps(output, NULL);
  gst_element_set_state(chain, GST_STATE_NULL);
  if (!starts)
    g_prefix_error(error, "the chain has a bad setting: ");
  return starts && (!gst_caps_is_empty(caps) ||
                    FAIL(error, "the chain gives no tensor; end it with fusedconvert"));
}

gboolean chain_check_device(int device, GError **error) {
  g_autoptr(GstElement) element =
      gst_object_ref_sink(gst_element_factory_make("fusedconvert", NULL));
  gst_util_set_object_arg(G_OBJECT(element), "backend", "cuda");
  g_object_set(element, "cuda-device-id", device, NULL);
  const gboolean is_usable =
      gpu_load(error) && try_to_start(element, error) && gpu_keep_context(element, device, error);
  gst_element_set_state(element, GST_STATE_NULL);
  return is_usable;
}

static gboolean answer(GstPad *pad, GstObject *parent, GstQuery *query) {
  return GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION || gst_pad_query_default(pad, parent, query);
}

GstPad *chain_new_outlet(int device, GstPadChainFunction take, GstPadEventFunction take_event,
                         gpointer data) {
  g_autoptr(GstCaps) caps =
      gst_caps_from_string(device == HOST ? "other/tensors" : "other/tensors(" CUDA_FEATURE ")");
  g_autoptr(GstPadTemplate) template =
      gst_object_ref_sink(gst_pad_template_new("outlet", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  GstPad *pad = gst_object_ref_sink(gst_pad_new_from_template(template, "outlet"));
  gst_pad_set_element_private(pad, data);
  gst_pad_set_chain_function(pad, take);
  gst_pad_set_event_function(pad, take_event);
  gst_pad_set_query_function(pad, answer);
  gst_pad_set_active(pad, TRUE);
  return pad;
}
