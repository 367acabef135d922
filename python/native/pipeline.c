#include "pipeline.h"

#include "chain.h"
#include "handover.h"

#define BACKLOG_POLL_MICROSECONDS 200

struct Pipeline {
  GstElement *bin, *batch;
  GstBus *bus;
  GstPad *outlet;
  GpuBacklog *backlog;
  int device;
  gboolean has_live_source, has_ended; /* atomic */
  Handover handover;
};

static void wake_bus(Pipeline *pipeline) {
  gst_bus_post(pipeline->bus, gst_message_new_application(NULL, gst_structure_new_empty("wake")));
}

/* An appsink would hold a second batch, which only grows old. For files the next one is computed
 * all the same, so that a fast consumer does not wait for this thread to wake. */
static GstFlowReturn take_batch(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Pipeline *pipeline = gst_pad_get_element_private(pad);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  Tensor *tensor = caps ? tensor_new(buffer, caps, pipeline->backlog, &error) : NULL;
  gst_buffer_unref(buffer);
  if (error)
    gst_bus_post(pipeline->bus, gst_message_new_error(NULL, error, NULL));
  if (!tensor)
    return GST_FLOW_NOT_NEGOTIATED;
  if (!handover_give(&pipeline->handover, tensor, g_atomic_int_get(&pipeline->has_live_source)))
    return GST_FLOW_FLUSHING;
  while (gpu_backlog_is_full(pipeline->backlog) && !handover_is_closed(&pipeline->handover))
    g_usleep(BACKLOG_POLL_MICROSECONDS);
  return GST_FLOW_OK;
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  Pipeline *pipeline = gst_pad_get_element_private(pad);
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    g_atomic_int_set(&pipeline->has_ended, TRUE);
    wake_bus(pipeline);
    pipeline_wake(pipeline);
  }
  gst_event_unref(event);
  return TRUE;
}

/* fusedbatch ends its output again only if a frame has come, and its messages may be late. */
static GstPadProbeReturn note_first_frame(GstPad *pad, GstPadProbeInfo *info, gpointer pipeline) {
  g_atomic_int_set(&((Pipeline *)pipeline)->has_ended, FALSE);
  return GST_PAD_PROBE_REMOVE;
}

gboolean pipeline_has_ended(Pipeline *pipeline) {
  return g_atomic_int_get(&pipeline->has_ended);
}

Pipeline *pipeline_new(const char *text, int device, GError **error) {
  g_autoptr(GstElement) contents = chain_parse(text, FALSE, error);
  if (!contents) {
    g_prefix_error(error, "the pipeline does not parse: ");
    return NULL;
  }
  Pipeline *pipeline = g_new0(Pipeline, 1);
  handover_init(&pipeline->handover);
  pipeline->device = device;
  pipeline->backlog = gpu_backlog_new();
  pipeline->bin = gst_object_ref_sink(gst_pipeline_new(NULL));
  pipeline->bus = gst_element_get_bus(pipeline->bin);
  pipeline->batch = gst_bin_get_by_name(GST_BIN(contents), "batch");
  pipeline->outlet = chain_new_outlet(device, take_batch, take_event, pipeline);
  chain_set_device(contents, device);
  gst_bin_add(GST_BIN(pipeline->bin), contents);
  /* A camera's clock would go with the camera. */
  g_autoptr(GstClock) clock = gst_system_clock_obtain();
  gst_pipeline_use_clock(GST_PIPELINE(pipeline->bin), clock);

  g_autoptr(GstPad) output = gst_element_get_static_pad(contents, "src");
  if ((gst_pad_link(output, pipeline->outlet) == GST_PAD_LINK_OK ||
       FAIL(error,
            "the pipeline gives no tensor in that device's memory; end it with fusedconvert")) &&
      (gst_element_set_state(pipeline->bin, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE ||
       chain_explain_failure(pipeline->bus, "the pipeline does not start", error)))
    return pipeline;
  pipeline_free(pipeline);
  return NULL;
}

void pipeline_close(Pipeline *pipeline) {
  handover_close(&pipeline->handover);
  wake_bus(pipeline);
  /* Going to NULL would empty the bus, perhaps before the message has woken anyone. */
  gst_pipeline_set_auto_flush_bus(GST_PIPELINE(pipeline->bin), FALSE);
  gst_element_set_state(pipeline->bin, GST_STATE_NULL);
}

void pipeline_free(Pipeline *pipeline) {
  pipeline_close(pipeline);
  gst_bus_set_flushing(pipeline->bus, TRUE); /* messages refer to the bin */
  gst_clear_object(&pipeline->batch);
  gst_object_unref(pipeline->bin);
  gst_object_unref(pipeline->bus);
  gst_object_unref(pipeline->outlet);
  gpu_backlog_unref(pipeline->backlog);
  handover_clear(&pipeline->handover);
  g_free(pipeline);
}

/* A source's bin has the name of its pad. */
typedef struct {
  char text[24];
} Name;

static Name name_of(guint id) {
  Name name;
  g_snprintf(name.text, sizeof name.text, "sink_%u", id);
  return name;
}

static GstElement *find_source(Pipeline *pipeline, guint id) {
  return (GstElement *)gst_child_proxy_get_child_by_name(GST_CHILD_PROXY(pipeline->bin),
                                                         name_of(id).text);
}

gboolean pipeline_add_source(Pipeline *pipeline, guint id, const SourceOrigin *origin,
                             const char *chain, GError **error) {
  g_autoptr(GstElement) source = source_new(origin, chain, pipeline->device, error);
  if (!source)
    return FALSE;
  g_autoptr(GstPad) input = gst_element_request_pad_simple(pipeline->batch, name_of(id).text);
  if (!input)
    return FAIL(error, "fusedbatch takes no more sources");
  g_autoptr(GstPad) output = gst_element_get_static_pad(source, "src");
  gst_object_set_name(GST_OBJECT(source), name_of(id).text);
  gst_bin_add(GST_BIN(pipeline->bin), source);
  gst_pad_add_probe(output, GST_PAD_PROBE_TYPE_BUFFER, note_first_frame, pipeline, NULL);
  gst_pad_link_full(output, input, GST_PAD_LINK_CHECK_NOTHING);
  return TRUE;
}

void pipeline_start_source(Pipeline *pipeline, guint id) {
  g_autoptr(GstElement) source = find_source(pipeline, id);
  if (source && !handover_is_closed(&pipeline->handover))
    source_start(source);
}

gboolean pipeline_source_is_live(Pipeline *pipeline, guint id) {
  g_autoptr(GstElement) source = find_source(pipeline, id);
  return source && source_is_live(source);
}

static void remove_bin(Pipeline *pipeline, guint id) {
  g_autoptr(GstElement) source = find_source(pipeline, id);
  if (!source)
    return;
  gst_element_set_state(source, GST_STATE_NULL);
  gst_bin_remove(GST_BIN(pipeline->bin), source);
}

void pipeline_end_source(Pipeline *pipeline, guint id) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(pipeline->batch, name_of(id).text);
  remove_bin(pipeline, id);
  if (input && !GST_PAD_IS_EOS(input))
    gst_pad_send_event(input, gst_event_new_eos());
}

/* The pad goes first, which frees the source's thread if that is waiting for the others. */
void pipeline_remove_source(Pipeline *pipeline, guint id) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(pipeline->batch, name_of(id).text);
  if (input)
    gst_element_release_request_pad(pipeline->batch, input);
  remove_bin(pipeline, id);
}

Tensor *pipeline_pull(Pipeline *pipeline, gint64 microseconds) {
  return handover_take(&pipeline->handover, microseconds);
}

void pipeline_wake(Pipeline *pipeline) {
  handover_wake(&pipeline->handover);
}

/* The child of the pipeline's bin that holds `object`; NULL if that has been removed. */
static GstObject *find_top(Pipeline *pipeline, GstObject *object) {
  g_autoptr(GstObject) parent = gst_object_get_parent(object);
  if (parent == GST_OBJECT(pipeline->bin))
    return gst_object_ref(object);
  return parent ? find_top(pipeline, parent) : NULL;
}

/* A source that has been removed may still post that it is not linked, which means nothing. */
static void read_complaint(Pipeline *pipeline, GstMessage *message, PipelineEvent *event) {
  GstObject *sender = GST_MESSAGE_SRC(message);
  g_autoptr(GstObject) top = sender ? find_top(pipeline, sender) : NULL;
  if (sender && !top && sender != GST_OBJECT(pipeline->bin))
    return;
  event->kind = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR ? "error" : "warning";
  if (!top || !g_str_has_prefix(GST_OBJECT_NAME(top), "sink_")) {
    event->text = chain_describe_message(message);
    return;
  }
  event->text = source_describe_message(GST_ELEMENT(top), message);
  event->source = g_ascii_strtoll(GST_OBJECT_NAME(top) + strlen("sink_"), NULL, 10);
  event->is_input = source_is_input(GST_ELEMENT(top), sender);
}

static void read_message(Pipeline *pipeline, GstMessage *message, PipelineEvent *event) {
  const GstStructure *fields = gst_message_get_structure(message);
  guint id = 0;
  if (GST_MESSAGE_TYPE(message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)) {
    read_complaint(pipeline, message, event);
  } else if (!GST_MESSAGE_SRC(message)) {
    event->kind = "wake";
  } else if (GST_MESSAGE_SRC(message) == GST_OBJECT(pipeline->batch) &&
             gst_message_has_name(message, "fused-source") &&
             gst_structure_get_uint(fields, "source", &id)) {
    event->kind = g_intern_string(gst_structure_get_string(fields, "state"));
    event->source = id;
    if (pipeline_source_is_live(pipeline, id))
      g_atomic_int_set(&pipeline->has_live_source, TRUE);
  }
}

PipelineEvent pipeline_next_event(Pipeline *pipeline, gint64 microseconds) {
  const gint64 deadline = g_get_monotonic_time() + microseconds;
  PipelineEvent event = {.source = -1};
  while (!event.kind) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        pipeline->bus, MAX(deadline - g_get_monotonic_time(), 0) * GST_USECOND,
        GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_ELEMENT | GST_MESSAGE_APPLICATION);
    if (!message)
      break;
    read_message(pipeline, message, &event);
  }
  return event;
}
