/* GstFusedTransform as a GstElement: its pads, events, queries and states. */
#include "base/transform-private.h"
#include "caps/templates.h"

static void consumer_init(GstFusedConsumerInterface *interface);

G_DEFINE_ABSTRACT_TYPE_WITH_CODE(GstFusedTransform, gst_fused_transform, GST_TYPE_FUSED_ELEMENT,
                                 G_IMPLEMENT_INTERFACE(GST_TYPE_FUSED_CONSUMER, consumer_init))

static gboolean take_caps(GstFusedTransform *self, GstEvent *event) {
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (!self->sink_caps || !gst_caps_is_equal(self->sink_caps, caps)) {
    self->visible_width = self->visible_height = 0;
    self->is_negotiated = FALSE;
  }
  gst_caps_replace(&self->sink_caps, caps);
  gst_event_unref(event);
  if (gst_pad_check_reconfigure(self->parent.srcpad))
    self->parent.allocation.is_current = FALSE;
  return fused_transform_update(self, TRUE) == GST_FLOW_OK;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstFusedTransform *self = GST_FUSED_TRANSFORM(parent);
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  if (klass->sink_event && GST_EVENT_IS_SERIALIZED(event))
    event = klass->sink_event(self, event);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    return take_caps(self, event);
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment(event, &self->segment);
    break;
  case GST_EVENT_FLUSH_STOP:
    gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
    break;
  default:
    break;
  }
  fused_element_see_event(&self->parent, event);
  return gst_pad_event_default(pad, parent, event);
}

static GstEvent *map_navigation(GstFusedTransform *self, GstEvent *event) {
  double x = 0, y = 0;
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedStep) step = self->last_step ? fused_step_ref(self->last_step) : NULL;
  GST_OBJECT_UNLOCK(self);
  if (step && step->is_placed && gst_navigation_event_get_coordinates(event, &x, &y) &&
      fused_step_point_to_input(step, &x, &y)) {
    event = gst_event_make_writable(event);
    gst_navigation_event_set_coordinates(event, x, y);
  }
  return event;
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_QOS)
    fused_element_see_event(GST_FUSED_ELEMENT(parent), event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) /* there may be a new probe */
    fused_answers_forget(&GST_FUSED_ELEMENT(parent)->sink_answers);
  if (GST_EVENT_TYPE(event) == GST_EVENT_NAVIGATION)
    event = map_navigation(GST_FUSED_TRANSFORM(parent), event);
  return gst_pad_event_default(pad, parent, event);
}

static gboolean pad_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstFusedTransform *self = GST_FUSED_TRANSFORM(parent);
  switch (GST_QUERY_TYPE(query)) {
  case GST_QUERY_CAPS:
    fused_transform_query_caps(self, pad, query);
    return TRUE;
  case GST_QUERY_ALLOCATION: /* a query, unlike a buffer, also reaches an element that has stopped
                              */
    return pad == self->sinkpad && gst_pad_is_active(pad) &&
           fused_transform_propose_allocation(self, query);
  case GST_QUERY_ACCEPT_CAPS:
    if (pad != self->sinkpad)
      return gst_pad_query_default(pad, parent, query);
    fused_pad_answer_accept_caps(pad, query);
    return TRUE;
  case GST_QUERY_CONTEXT:
    return fused_element_answer_context(&self->parent, query) ||
           gst_pad_query_default(pad, parent, query);
  default:
    return gst_pad_query_default(pad, parent, query);
  }
}

static gboolean try_caps(GstFusedConsumer *self, GstPad *sinkpad, const GstCaps *caps,
                         GError **error) {
  return fused_transform_try_caps(GST_FUSED_TRANSFORM(self), caps, error);
}

static void consumer_init(GstFusedConsumerInterface *interface) {
  interface->get_options = fused_element_get_options;
  interface->try_caps = try_caps;
}

static void stop(GstFusedTransform *self) {
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  fused_transform_set_last_step(self, NULL);
  g_ptr_array_unref(fused_transform_take_promises(self));
  gst_clear_caps(&self->sink_caps);
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
  g_clear_pointer(&self->step, fused_step_unref);
  g_clear_pointer(&self->last_complaint, g_free);
  self->is_negotiated = self->has_streamed = FALSE;
  if (klass->stop)
    klass->stop(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_fused_transform_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      transition == GST_STATE_CHANGE_READY_TO_NULL)
    stop(GST_FUSED_TRANSFORM(element));
  return result;
}

static void gst_fused_transform_class_init(GstFusedTransformClass *klass) {
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstCaps *caps = fused_caps_template(GST_PAD_SINK);
  element_class->change_state = change_state;
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_type_mark_as_plugin_api(GST_TYPE_FUSED_TRANSFORM, 0);
}

static void unlink_pad(GstPad *pad, GstObject *parent) {
  if (parent)
    fused_element_forget_answers(GST_FUSED_ELEMENT(parent));
}

static void set_up_pad(GstPad *pad, GstPadEventFunction event) {
  gst_pad_set_event_function(pad, event);
  gst_pad_set_query_function(pad, pad_query);
  gst_pad_set_unlink_function(pad, unlink_pad);
}

static void gst_fused_transform_init(GstFusedTransform *self) {
  self->sinkpad =
      gst_pad_new_from_template(gst_element_get_pad_template(GST_ELEMENT(self), "sink"), "sink");
  set_up_pad(self->sinkpad, sink_event);
  set_up_pad(self->parent.srcpad, src_event);
  /* Fields may be missing, and negotiation says what is wrong with the rest. */
  GST_PAD_SET_ACCEPT_TEMPLATE(self->parent.srcpad);
  GST_PAD_SET_ACCEPT_INTERSECT(self->parent.srcpad);
  gst_pad_set_chain_function(self->sinkpad, fused_transform_sink_chain);
  gst_element_add_pad(GST_ELEMENT(self), self->sinkpad);
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}
