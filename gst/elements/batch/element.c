/**
 * SECTION:element-fusedbatch
 * @title: fusedbatch
 *
 * Stacks the frames of many sources into one batch. Each source's own fused chain, and the chain
 * after this element, run as one kernel that reads the sources where they are.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 fusedbatch name=b ! fusedconvert layout=nchw ! fakesink \
 *   videotestsrc num-buffers=10 ! fusedcropresize width=64 height=64 ! b. \
 *   videotestsrc num-buffers=10 pattern=ball ! fusedcropresize width=64 height=64 ! b.
 * ]|
 */
#include "caps/templates.h"
#include "elements/batch/batch.h"
#include "elements/batch/upstream.h"
#include "elements/elements.h"

#define DEFAULT_TIMEOUT (40 * GST_MSECOND)
#define DEFAULT_STALL_TIMEOUT GST_SECOND

typedef GstFusedElementClass GstFusedBatchClass;

static void consumer_init(GstFusedConsumerInterface *interface);

G_DEFINE_TYPE_WITH_CODE(GstFusedBatch, gst_fused_batch, GST_TYPE_FUSED_ELEMENT,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_FUSED_CONSUMER, consumer_init))
GST_ELEMENT_REGISTER_DEFINE(fusedbatch, "fusedbatch", GST_RANK_NONE, gst_fused_batch_get_type())

static gboolean try_caps(GstFusedConsumer *self, GstPad *sinkpad, const GstCaps *caps,
                         GError **error) {
  return batch_would_agree((GstFusedBatch *)self, (GstFusedBatchPad *)sinkpad, caps, error);
}

static void consumer_init(GstFusedConsumerInterface *interface) {
  interface->get_options = fused_element_get_options;
  interface->try_caps = try_caps;
}

static gboolean read_id(const char *name, guint *id) {
  guint64 number = 0;
  if (!g_str_has_prefix(name, "sink_") ||
      !g_ascii_string_to_unsigned(name + strlen("sink_"), 10, 0, G_MAXUINT32, &number, NULL))
    return FALSE;
  *id = (guint)number;
  return TRUE;
}

static GstPad *refuse_pad(GstFusedBatch *self, GstFusedBatchPad *pad, const char *name) {
  gst_object_unref(gst_object_ref_sink(pad));
  GST_ELEMENT_WARNING(self, CORE, PAD,
                      ("Cannot add the pad %s: its number must be new, and the limit is %d pads",
                       name ? name : "sink_%u", BATCH_MAX_PADS),
                      (NULL));
  return NULL;
}

static GstPad *request_new_pad(GstElement *element, GstPadTemplate *template, const char *name,
                               const GstCaps *caps) {
  GstFusedBatch *self = (GstFusedBatch *)element;
  const gboolean any_id = !name || g_str_equal(name, "sink_%u");
  GstFusedBatchPad *pad = g_object_new(gst_fused_batch_pad_get_type(), "direction", GST_PAD_SINK,
                                       "template", template, NULL);
  if ((!any_id && !read_id(name, &pad->source.id)) ||
      !batch_collector_add(&self->collector, &pad->source, any_id, BATCH_MAX_PADS))
    return refuse_pad(self, pad, name);
  g_autofree char *own_name = g_strdup_printf("sink_%u", pad->source.id);
  gst_object_set_name(GST_OBJECT(pad), own_name);
  gst_element_add_pad(element, GST_PAD(pad));
  return GST_PAD(pad);
}

static void release_pad(GstElement *element, GstPad *sinkpad) {
  batch_pad_release((GstFusedBatch *)element, (GstFusedBatchPad *)sinkpad);
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstFusedBatch *self = (GstFusedBatch *)parent;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_SEEK:
    return batch_task_seek(self, event);
  case GST_EVENT_LATENCY:
    GST_OBJECT_LOCK(self);
    gst_event_parse_latency(event, &self->latency);
    GST_OBJECT_UNLOCK(self);
    gst_pad_event_default(pad, parent, event);
    return TRUE;
  case GST_EVENT_QOS: /* its times, like a pointer's position, mean nothing to a single source */
  case GST_EVENT_NAVIGATION:
    fused_element_see_event(&self->parent, event);
    gst_event_unref(event);
    return TRUE;
  default:
    return gst_pad_event_default(pad, parent, event);
  }
}

static gboolean ask_whether_live(GstElement *element, GstPad *sinkpad, gpointer is_live) {
  batch_upstream_ask_whether_live(sinkpad, is_live);
  return !*(gboolean *)is_live;
}

/* Batches of live sources are stamped as they leave, so to downstream they are never delayed. */
static gboolean answer_latency(GstFusedBatch *self, GstQuery *query) {
  gboolean is_live = FALSE;
  if (batch_get_settings(self).rules.policy != BATCH_POLICY_ALL)
    gst_element_foreach_sink_pad(GST_ELEMENT(self), ask_whether_live, &is_live);
  if (is_live)
    gst_query_set_latency(query, TRUE, 0, GST_CLOCK_TIME_NONE);
  return is_live || gst_pad_query_default(self->parent.srcpad, GST_OBJECT(self), query);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstFusedBatch *self = (GstFusedBatch *)parent;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
    return answer_latency(self, query);
  return (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
          fused_element_answer_context(&self->parent, query)) ||
         (GST_QUERY_TYPE(query) != GST_QUERY_SCHEDULING &&
          gst_pad_query_default(pad, parent, query));
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING ||
      transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    batch_collector_set_playing(&((GstFusedBatch *)element)->collector,
                                transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING);
  return GST_ELEMENT_CLASS(gst_fused_batch_parent_class)->change_state(element, transition);
}

/* The rules act at once, since a batch that waits would otherwise never see them. */
static void pass_on_rules(GstFusedBatch *self) {
  const BatchSettings settings = batch_get_settings(self);
  batch_collector_set_rules(&self->collector, &settings.rules);
  if (settings.batch_size > 0)
    batch_collector_set_capacity(&self->collector, (int)settings.batch_size);
}

static void notify(GObject *object, GParamSpec *spec) {
  pass_on_rules((GstFusedBatch *)object);
}

static void finalize(GObject *object) {
  GstFusedBatch *self = (GstFusedBatch *)object;
  g_clear_pointer(&self->format, batch_format_unref);
  batch_collector_clear(&self->collector);
  g_rec_mutex_clear(&self->task_lock);
  G_OBJECT_CLASS(gst_fused_batch_parent_class)->finalize(object);
}

static void add_properties(GstFusedBatchClass *klass) {
  static const GEnumValue policies[] = {
      {BATCH_POLICY_AUTO, "latest for a live source, else all", "auto"},
      {BATCH_POLICY_LATEST, "A source holds one frame, and a newer one replaces it", "latest"},
      {BATCH_POLICY_ALL, "A source waits, and no frame is lost", "all"},
      {0}};
  fused_class_add_property(klass, offsetof(BatchSettings, batch_size),
                           g_param_spec_uint("batch-size", "Batch size",
                                             "Slots in a buffer (0: from downstream's caps, else "
                                             "the number of pads when the first batch is made)",
                                             0, FUSION_MAX_SLOTS, 0, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(BatchSettings, rules.policy),
      fused_param_spec_enum("policy", "Policy",
                            "What a source does while its last frame has not left",
                            "GstFusedBatchPolicy", policies, BATCH_POLICY_AUTO));
  fused_class_add_property(
      klass, offsetof(BatchSettings, rules.timeout),
      g_param_spec_uint64("timeout", "Timeout",
                          "If any source keeps the latest, a batch that is not full leaves this "
                          "many nanoseconds after its first frame came",
                          0, G_MAXUINT64, DEFAULT_TIMEOUT, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(BatchSettings, rules.stall_timeout),
      g_param_spec_uint64("stall-timeout", "Stall timeout",
                          "A live source that is silent for this many nanoseconds is not waited "
                          "for until it is back (0: always wait)",
                          0, G_MAXUINT64, DEFAULT_STALL_TIMEOUT, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(BatchSettings, keep_frames),
      g_param_spec_boolean(
          "keep-frames", "Keep frames",
          "Put each slot's whole source frame on the output buffer, as GstFusedFramesMeta", FALSE,
          FUSED_PARAM));
}

static void gst_fused_batch_class_init(GstFusedBatchClass *klass) {
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstCaps *caps = fused_caps_template(GST_PAD_SINK);
  gst_element_class_set_static_metadata(
      element_class, "Fused batcher", "Muxer/Video",
      "Stacks the frames of many sources into one batch, in one kernel with their fused chains",
      "The gst-fused authors");
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new_with_gtype("sink_%u", GST_PAD_SINK, GST_PAD_REQUEST, caps,
                                                     gst_fused_batch_pad_get_type()));
  gst_type_mark_as_plugin_api(gst_fused_batch_pad_get_type(), 0);
  G_OBJECT_CLASS(klass)->notify = notify;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
  element_class->change_state = change_state;
  klass->schema.size = sizeof(BatchSettings);
  add_properties(klass);
}

static void gst_fused_batch_init(GstFusedBatch *self) {
  GstPad *srcpad = self->parent.srcpad;
  self->parent.wanted->options.stacks = TRUE;
  batch_collector_init(&self->collector, GST_ELEMENT(self));
  g_rec_mutex_init(&self->task_lock);
  pass_on_rules(self);
  gst_pad_set_event_function(srcpad, src_event);
  gst_pad_set_query_function(srcpad, src_query);
  gst_pad_set_activatemode_function(srcpad, batch_task_activate);
}
