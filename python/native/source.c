#include "source.h"

#include "chain.h"
#include "children.h"
#include "decoders.h"
#include "upright.h"

#include <gst/base/gstbasesrc.h>

/* rtspsrc's own two seconds would delay a camera's start, and each frame after a lost packet. */
#define RTSP_LATENCY_MILLISECONDS 200
#define NO_VIDEO "it has no video"

/* The bin owns it, and the elements. */
typedef struct {
  GstElement *upright, *chain;
  int device;
  gboolean is_launch;
  StreamTraits traits;
  const char *undecoded; /* atomic; the interned reason why a video stream has no decoder */
} Source;

static Source *source_of(GstElement *bin) {
  return g_object_get_data(G_OBJECT(bin), "source");
}

static gboolean any_element(GstElement *bin, gboolean (*is_such)(GstElement *)) {
  g_autoptr(GPtrArray) elements = chain_list_elements(bin);
  for (guint i = 0; i < elements->len; i++)
    if (is_such(elements->pdata[i]))
      return TRUE;
  return FALSE;
}

static void refuse(GstElement *element, const char *text) {
  gst_element_message_full(element, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                           g_strdup(text), NULL, __FILE__, G_STRFUNC, __LINE__);
}

static void link_video(GstElement *decoder, GstPad *pad, gpointer data) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(((Source *)data)->upright, "sink");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  if (!caps)
    caps = gst_pad_query_caps(pad, NULL);
  const GstStructure *fields = gst_caps_get_size(caps) ? gst_caps_get_structure(caps, 0) : NULL;
  if (!fields || !g_str_has_prefix(gst_structure_get_name(fields), "video/") ||
      gst_pad_is_linked(input))
    return;
  if (gst_pad_link(pad, input) != GST_PAD_LINK_OK ||
      (gst_caps_is_fixed(caps) && !gst_pad_query_accept_caps(input, caps))) {
    const char *format = gst_structure_get_string(fields, "format");
    g_autofree char *text = g_strdup_printf(
        "its format %s cannot be read; put videoconvert after its decoder, in a Launch",
        format ? format : gst_structure_get_name(fields));
    refuse(decoder, text);
  }
}

static void check_for_video(GstElement *decoder, gpointer data) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(((Source *)data)->upright, "sink");
  if (!gst_pad_is_linked(input))
    refuse(decoder, NO_VIDEO);
}

static void note_unknown_type(GstElement *decoder, GstPad *pad, GstCaps *caps, gpointer data) {
  if (gst_caps_get_size(caps) == 0)
    return;
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  const char *type = gst_structure_get_name(fields);
  g_autofree char *reason = decoders_describe_lack(fields);
  if (!g_str_has_prefix(type, "audio/") && !g_str_has_prefix(type, "text/"))
    g_atomic_pointer_set(&((Source *)data)->undecoded, g_intern_string(reason));
}

static int select_factory(GstElement *decoder, GstPad *pad, GstCaps *caps,
                          GstElementFactory *factory, gpointer data) {
  enum { TRY = 0, SKIP = 2 }; /* GstAutoplugSelectResult is in no header */
  return decoders_may_try(factory, caps, ((Source *)data)->device) ? TRY : SKIP;
}

/* The decoders of WebM with alpha promise no caps, so decodebin would discard their stream. */
static void keep_all_streams(GstElement *decoder) {
  g_autoptr(GPtrArray) elements = chain_list_elements(decoder);
  g_ptr_array_add(elements, gst_object_ref(decoder));
  for (guint i = 0; i < elements->len; i++)
    if (has_type(elements->pdata[i], "GstDecodeBin"))
      g_object_set(elements->pdata[i], "expose-all-streams", TRUE, NULL);
}

static GValueArray *sort_factories(GstElement *decoder, GstPad *pad, GstCaps *caps,
                                   GValueArray *factories, gpointer data) {
  const Source *source = data;
  g_autoptr(GstPad) target =
      GST_IS_GHOST_PAD(pad) ? gst_ghost_pad_get_target(GST_GHOST_PAD(pad)) : NULL;
  if (target)
    upright_look_ahead(source->upright, target);
  gboolean has_alpha = FALSE;
  if (gst_structure_get_boolean(gst_caps_get_structure(caps, 0), "codec-alpha", &has_alpha) &&
      has_alpha)
    keep_all_streams(decoder);
  return decoders_sort(factories, caps, source->device);
}

static void set_up_reader(GstElement *decoder, GstElement *reader, gpointer unused) {
  if (has_type(reader, "GstRTSPSrc"))
    g_object_set(reader, "latency", RTSP_LATENCY_MILLISECONDS, NULL);
}

/* Messages may keep a decodebin alive, which would then call the uridecodebin that has gone. */
static void release_decodebin(GstElement *decoder, GstElement *child, gpointer unused) {
  if (has_type(child, "GstDecodeBin"))
    g_signal_handlers_disconnect_by_data(child, decoder);
}

static GstElement *add_decoder(GstElement *bin, const char *name, GError **error) {
  Source *source = source_of(bin);
  GstElement *decoder = gst_element_factory_make(name, NULL);
  if (!decoder) {
    (void)FAIL(error, "GStreamer has no %s; install its base plugins (gstreamer1.0-plugins-base)",
               name);
    return NULL;
  }
  gst_util_set_object_arg(G_OBJECT(decoder), "caps", RAW_VIDEO);
  g_object_set(decoder, "expose-all-streams", FALSE, NULL);
  g_signal_connect(decoder, "pad-added", G_CALLBACK(link_video), source);
  g_signal_connect(decoder, "no-more-pads", G_CALLBACK(check_for_video), source);
  g_signal_connect(decoder, "unknown-type", G_CALLBACK(note_unknown_type), source);
  g_signal_connect(decoder, "autoplug-sort", G_CALLBACK(sort_factories), source);
  g_signal_connect(decoder, "autoplug-select", G_CALLBACK(select_factory), source);
  gst_bin_add(GST_BIN(bin), decoder);
  children_set_up(bin, &source->traits);
  return decoder;
}

/* Some decoders just end where a file is cut short. */
static GstPadProbeReturn expect_a_frame(GstPad *pad, GstPadProbeInfo *info, gpointer decoder) {
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    return GST_PAD_PROBE_REMOVE;
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  refuse(decoder, "it ends before its first frame");
  return GST_PAD_PROBE_DROP;
}

static gboolean add_uri(GstElement *bin, const char *uri, GError **error) {
  g_autofree char *scheme = gst_uri_get_protocol(uri);
  if (!scheme || !gst_uri_protocol_is_supported(GST_URI_SRC, scheme))
    return FAIL(error,
                "no GStreamer plugin here reads %s: (most are in gstreamer1.0-plugins-good "
                "and gstreamer1.0-plugins-bad)",
                scheme ? scheme : "that");
  GstElement *decoder = add_decoder(bin, "uridecodebin", error);
  if (!decoder)
    return FALSE;
  source_of(bin)->traits.is_http = g_str_has_prefix(scheme, "http");
  source_of(bin)->traits.is_jpeg_file =
      g_regex_match_simple("^file:.*\\.(jpe?g|mpo)$", uri, G_REGEX_CASELESS, 0);
  g_object_set(decoder, "uri", uri, NULL);
  g_signal_connect(decoder, "element-removed", G_CALLBACK(release_decodebin), NULL);
  g_signal_connect(decoder, "source-setup", G_CALLBACK(set_up_reader), NULL);
  g_autoptr(GstPad) input = gst_element_get_static_pad(source_of(bin)->upright, "sink");
  gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                    expect_a_frame, decoder, NULL);
  return TRUE;
}

/* Raw video goes past decodebin, which would let its source choose a format that we cannot read. */
static gboolean add_launch(GstElement *bin, const char *text, GError **error) {
  g_autoptr(GstElement) launch = chain_parse(text, FALSE, error);
  if (!launch) {
    g_prefix_error(error, "it does not parse: ");
    return FALSE;
  }
  g_autoptr(GstPad) output = gst_element_get_static_pad(launch, "src");
  g_autoptr(GstCaps) caps = gst_pad_query_caps(output, NULL);
  g_autoptr(GstCaps) raw = gst_caps_from_string(RAW_VIDEO);
  gst_bin_add(GST_BIN(bin), launch);
  if (any_element(launch, chain_is_fused))
    upright_end_chain(source_of(bin)->upright);
  GstElement *next = !gst_caps_is_any(caps) && gst_caps_can_intersect(caps, raw)
                         ? source_of(bin)->upright
                         : add_decoder(bin, "decodebin", error);
  return next && (gst_element_link(launch, next) ||
                  FAIL(error, "its format cannot be read; end it with videoconvert"));
}

/* fusedbatch stops waiting for a source that cannot say whether it is live, as a file that is slow
 * to open cannot. And souphttpsrc takes a camera for a file. */
static GstPadProbeReturn tell_liveness(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_LATENCY)
    return GST_PAD_PROBE_OK;
  const gboolean is_live = g_atomic_int_get(&((Source *)data)->traits.is_live);
  if (((Source *)data)->is_launch && !is_live)
    return GST_PAD_PROBE_OK;
  gst_query_set_latency(info->data, is_live, 0, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

GstElement *source_new(const SourceOrigin *origin, const char *text, int device, GError **error) {
  g_autoptr(GstElement) chain = chain_new(text, device, error);
  if (!chain)
    return NULL;
  g_autoptr(GstElement) bin = gst_object_ref_sink(gst_bin_new(NULL));
  Source *source = g_new(Source, 1);
  *source = (Source){.upright = upright_new(),
                     .chain = chain,
                     .device = device,
                     .is_launch = !origin->uri,
                     .traits.is_live = origin->is_live};
  g_object_set_data_full(G_OBJECT(bin), "source", source, g_free);
  /* A camera that fails while it opens must not leave the pipeline waiting for it. */
  g_object_set(bin, "async-handling", TRUE, NULL);
  gst_bin_add_many(GST_BIN(bin), source->upright, chain, NULL);
  if (!(gst_element_link(source->upright, chain) || FAIL(error, "the chain takes no video")) ||
      !(origin->uri ? add_uri(bin, origin->uri, error) : add_launch(bin, origin->launch, error)))
    return NULL;
  chain_set_device(bin, device);
  g_autoptr(GstPad) last = gst_element_get_static_pad(chain, "src");
  GstPad *output = gst_ghost_pad_new("src", last);
  gst_pad_add_probe(output, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                    tell_liveness, source, NULL);
  gst_element_add_pad(bin, output);
  return g_steal_pointer(&bin);
}

static gboolean is_live_source(GstElement *element) {
  return GST_IS_BASE_SRC(element) && gst_base_src_is_live(GST_BASE_SRC(element));
}

void source_start(GstElement *bin) {
  Source *source = source_of(bin);
  if (any_element(bin, is_live_source))
    g_atomic_int_set(&source->traits.is_live, TRUE);
  /* The bin cannot know that these come after a decoder which has no pad yet. */
  gst_element_set_state(source->chain, GST_STATE_PAUSED);
  gst_element_set_state(source->upright, GST_STATE_PAUSED);
  /* Only the stop at PAUSED shows whether a Launch is live. A URI has none, since uridecodebin
   * opens it again if it is told to go on after an error. */
  const GstStateChangeReturn result =
      source->is_launch ? gst_element_set_state(bin, GST_STATE_PAUSED) : GST_STATE_CHANGE_SUCCESS;
  if (result == GST_STATE_CHANGE_NO_PREROLL)
    g_atomic_int_set(&source->traits.is_live, TRUE);
  if (result == GST_STATE_CHANGE_FAILURE ||
      gst_element_set_state(bin, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    refuse(bin, "it does not start"); /* in case no element has said why */
  if (any_element(bin, is_live_source))
    g_atomic_int_set(&source->traits.is_live, TRUE);
}

gboolean source_is_live(GstElement *bin) {
  return g_atomic_int_get(&source_of(bin)->traits.is_live);
}

gboolean source_is_input(GstElement *bin, GstObject *object) {
  return !gst_object_has_as_ancestor(object, GST_OBJECT(source_of(bin)->chain));
}

/* decodebin speaks of a missing plugin also where it has left only sound undecoded. */
char *source_describe_message(GstElement *bin, GstMessage *message) {
  g_autoptr(GError) error = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, NULL);
  if (!g_error_matches(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
    return chain_describe_message(message);
  const char *reason = g_atomic_pointer_get(&source_of(bin)->undecoded);
  return g_strdup(reason ? reason : NO_VIDEO);
}
