/* The base class as a GObject and a GstElement: properties, states, events and queries. */
#include "element-private.h"
#include "pool.h"

#define PROP_COUNTERS (FUSED_MAX_PROPERTIES + 1)
#define MAX_THREADS 1024

static GstElementClass *parent_class;

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstFusedElement *self = GST_FUSED_ELEMENT(object);
  GST_OBJECT_LOCK(self);
  fused_settings_set(self->wanted, id - 1, value);
  g_atomic_int_set(&self->is_dirty, TRUE);
  GST_OBJECT_UNLOCK(self);
}

static GstStructure *describe_counters(GstFusedElement *self) {
  const FusedCounts counts = self->engine ? fused_engine_counts(self->engine) : self->counts;
  return gst_structure_new(
      "counters", "frames", G_TYPE_UINT64, __atomic_load_n(&self->frames, __ATOMIC_RELAXED),
      "launches", G_TYPE_UINT64, counts.launches, "compiles", G_TYPE_UINT64, counts.compiles, NULL);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstFusedElement *self = GST_FUSED_ELEMENT(object);
  GST_OBJECT_LOCK(self);
  if (id == PROP_COUNTERS)
    g_value_take_boxed(value, describe_counters(self));
  else
    fused_settings_get(self->wanted, id - 1, value);
  GST_OBJECT_UNLOCK(self);
}

void fused_element_class_add(GstFusedElementClass *klass, gsize offset, GParamSpec *spec) {
  FusedSchema *schema = &klass->schema;
  g_assert(schema->n_properties < FUSED_MAX_PROPERTIES);
  schema->specs[schema->n_properties] = spec;
  schema->offsets[schema->n_properties] = offset;
  G_OBJECT_CLASS(klass)->set_property = set_property;
  G_OBJECT_CLASS(klass)->get_property = get_property;
  g_object_class_install_property(G_OBJECT_CLASS(klass), ++schema->n_properties, spec);
}

FusedWishes fused_element_wishes(GstFusedElement *self) {
  GST_OBJECT_LOCK(self);
  const FusedWishes wishes = self->wanted->wishes;
  GST_OBJECT_UNLOCK(self);
  return wishes;
}

static gboolean take_caps(GstFusedElement *self, GstEvent *event) {
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (!self->sink_caps || !gst_caps_is_equal(self->sink_caps, caps))
    self->visible_width = self->visible_height = 0;
  gst_caps_replace(&self->sink_caps, caps);
  gst_event_unref(event);
  if (gst_pad_check_reconfigure(self->srcpad))
    self->outlet.is_current = FALSE;
  return fused_element_update(self, TRUE) == GST_FLOW_OK;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstFusedElement *self = GST_FUSED_ELEMENT(parent);
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  if (klass->filter_event && GST_EVENT_IS_SERIALIZED(event))
    event = klass->filter_event(self, event);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    return take_caps(self, event);
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment(event, &self->segment);
    break;
  case GST_EVENT_FLUSH_STOP:
    gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
    self->outlet.is_current &= self->outlet.was_answered; /* the flush may have cut the query off */
    break;
  default:
    break;
  }
  return gst_pad_event_default(pad, parent, event);
}

static GstEvent *map_navigation(GstFusedElement *self, GstEvent *event) {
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
  if (GST_EVENT_TYPE(event) == GST_EVENT_NAVIGATION)
    event = map_navigation(GST_FUSED_ELEMENT(parent), event);
  return gst_pad_event_default(pad, parent, event);
}

static gboolean answer_context(GstFusedElement *self, GstQuery *query) {
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedDevice) device = self->device ? fused_device_ref(self->device) : NULL;
  GST_OBJECT_UNLOCK(self);
  return device && fused_device_answer_query(device, GST_ELEMENT(self), query);
}

static gboolean pad_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstFusedElement *self = GST_FUSED_ELEMENT(parent);
  switch (GST_QUERY_TYPE(query)) {
  case GST_QUERY_CAPS:
    fused_element_answer_caps(self, pad, query);
    return TRUE;
  case GST_QUERY_ALLOCATION:
    return pad == self->sinkpad && fused_element_propose_allocation(self, query);
  case GST_QUERY_CONTEXT:
    return answer_context(self, query) || gst_pad_query_default(pad, parent, query);
  default:
    return gst_pad_query_default(pad, parent, query);
  }
}

static void start(GstFusedElement *self) {
  FusedEngine *engine = fused_engine_new(GST_ELEMENT(self));
  GST_OBJECT_LOCK(self);
  self->engine = engine;
  __atomic_store_n(&self->frames, 0, __ATOMIC_RELAXED);
  GST_OBJECT_UNLOCK(self);
  self->shells = fused_shell_pool_new();
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}

static void stop(GstFusedElement *self) {
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  if (!self->engine)
    return;
  GST_OBJECT_LOCK(self);
  self->counts = fused_engine_counts(self->engine);
  FusedEngine *engine = g_steal_pointer(&self->engine);
  g_autoptr(FusedSettings) settings = g_steal_pointer(&self->settings);
  GST_OBJECT_UNLOCK(self);
  fused_engine_unref(engine);
  fused_element_set_last_step(self, NULL);
  fused_outlet_clear(&self->outlet);
  fused_cache_clear(&self->cache);
  gst_buffer_pool_set_active(self->shells, FALSE);
  gst_clear_object(&self->shells);
  gst_clear_caps(&self->sink_caps);
  g_clear_pointer(&self->step, fused_step_unref);
  g_clear_pointer(&self->last_complaint, g_free);
  self->is_negotiated = self->has_streamed = self->has_warned_of_compiler = FALSE;
  if (klass->stop)
    klass->stop(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstFusedElement *self = GST_FUSED_ELEMENT(element);
  if (transition == GST_STATE_CHANGE_NULL_TO_READY)
    fused_element_find_device_early(self);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !fused_element_check_start(self))
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !self->engine)
    start(self);
  const GstStateChangeReturn result = parent_class->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      transition == GST_STATE_CHANGE_READY_TO_NULL)
    stop(self);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    fused_element_set_device(self, NULL);
  return result;
}

static void finalize(GObject *object) {
  fused_settings_free(GST_FUSED_ELEMENT(object)->wanted);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void add_properties(GstFusedElementClass *klass) {
  static const GEnumValue backends[] = {
      {FUSED_BACKEND_AUTO, "CUDA when it is usable, else the CPU", "auto"},
      {FUSED_BACKEND_CUDA, "CUDA, or an error", "cuda"},
      {FUSED_BACKEND_CPU, "The CPU", "cpu"},
      {0}};
  static const GEnumValue waits[] = {
      {FUSED_WAIT_AUTO, "Always for tensors; video follows GStreamer's stream convention", "auto"},
      {FUSED_WAIT_ALWAYS, "The output is complete when it is pushed", "always"},
      {FUSED_WAIT_NEVER, "The consumer waits on the memory's CUDA stream", "never"},
      {0}};
  fused_element_class_add(
      klass, offsetof(FusedSettings, wishes.backend),
      fused_param_spec_enum("backend", "Back end",
                            "Where the work runs. An explicit value holds for the whole chain of "
                            "fused elements; two different ones split it",
                            "GstFusedBackend", backends, FUSED_BACKEND_AUTO));
  fused_element_class_add(
      klass, offsetof(FusedSettings, wishes.device_id),
      g_param_spec_int("cuda-device-id", "CUDA device",
                       "The GPU for the chain (-1: that of the input or of the shared context, "
                       "else the first)",
                       -1, G_MAXINT, -1, FUSED_PARAM));
  fused_element_class_add(klass, offsetof(FusedSettings, wishes.n_threads),
                          g_param_spec_uint("n-threads", "Threads",
                                            "CPU threads for the chain (0: chosen by its size)", 0,
                                            MAX_THREADS, 0, FUSED_PARAM));
  fused_element_class_add(
      klass, offsetof(FusedSettings, fuse),
      g_param_spec_boolean("fuse", "Fuse",
                           "Leave the work to a fused element downstream. If false, this element "
                           "stores its output and the chain ends here",
                           TRUE, FUSED_PARAM));
  fused_element_class_add(
      klass, offsetof(FusedSettings, wishes.wait),
      fused_param_spec_enum("wait", "Wait",
                            "Whether the chain's CUDA output is complete when it is pushed. On "
                            "GStreamer 1.22 it always is",
                            "GstFusedWait", waits, FUSED_WAIT_AUTO));
  g_object_class_install_property(
      G_OBJECT_CLASS(klass), PROP_COUNTERS,
      g_param_spec_boxed("counters", "Counters",
                         "Since the start: frames that came in, and the launches (on the CPU, "
                         "passes) and compiles made by this element for the chains that it ran",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void class_init(gpointer klass, gpointer data) {
  g_autoptr(GstCaps) caps = fused_caps_new_template();
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  add_properties(klass);
}

static GstPad *add_pad(GstElement *element, GstElementClass *klass, const char *name,
                       GstPadEventFunction event) {
  GstPad *pad = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, name), name);
  gst_pad_set_event_function(pad, event);
  gst_pad_set_query_function(pad, pad_query);
  /* Fields may be missing, and the caps event says what is wrong with the rest. */
  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  gst_element_add_pad(element, pad);
  return pad;
}

static void instance_init(GTypeInstance *instance, gpointer klass) {
  GstFusedElement *self = GST_FUSED_ELEMENT(instance);
  self->wanted = fused_settings_new(&((GstFusedElementClass *)klass)->schema);
  self->sinkpad = add_pad(GST_ELEMENT(self), klass, "sink", sink_event);
  self->srcpad = add_pad(GST_ELEMENT(self), klass, "src", src_event);
  gst_pad_set_chain_function(self->sinkpad, fused_element_chain);
}

/* By hand, since only this way does instance_init get the subclass's schema. */
GType gst_fused_element_get_type(void) {
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_type_register_static_simple(GST_TYPE_ELEMENT, "GstFusedElement",
                                                           sizeof(GstFusedElementClass), class_init,
                                                           sizeof(GstFusedElement), instance_init,
                                                           G_TYPE_FLAG_ABSTRACT));
  return type;
}
