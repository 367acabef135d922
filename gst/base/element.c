#include "base/element.h"

#include "caps/templates.h"
#include "chain/deferred-memory.h"
#include "memory/pool.h"

#define PROP_COUNTERS (FUSED_MAX_PROPERTIES + 1)
#define MAX_THREADS 1024

static GstElementClass *parent_class;

void fused_element_forget_answers(GstFusedElement *self) {
  fused_answers_forget(&self->sink_answers);
  fused_answers_forget(&self->src_answers);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstFusedElement *self = GST_FUSED_ELEMENT(object);
  GST_OBJECT_LOCK(self);
  fused_settings_set(self->wanted, id - 1, value);
  g_atomic_int_set(&self->is_dirty, TRUE);
  g_atomic_int_inc(&self->n_changes);
  fused_element_forget_answers(self);
  GST_OBJECT_UNLOCK(self);
}

static GstStructure *describe_counters(GstFusedElement *self) {
  const FusedCounts counts = self->executor ? fused_executor_counts(self->executor) : self->counts;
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

void fused_class_add_property(gpointer klass, gsize offset, GParamSpec *spec) {
  FusedSchema *schema = &((GstFusedElementClass *)klass)->schema;
  g_assert(schema->n_properties < FUSED_MAX_PROPERTIES);
  schema->specs[schema->n_properties] = spec;
  schema->offsets[schema->n_properties] = offset;
  G_OBJECT_CLASS(klass)->set_property = set_property;
  G_OBJECT_CLASS(klass)->get_property = get_property;
  g_object_class_install_property(G_OBJECT_CLASS(klass), ++schema->n_properties, spec);
}

static FusedSettings *copy_wanted(GstFusedElement *self) {
  GST_OBJECT_LOCK(self);
  FusedSettings *wanted = fused_settings_copy(self->wanted);
  GST_OBJECT_UNLOCK(self);
  return wanted;
}

FusedExecOptions fused_element_get_options(GstFusedConsumer *consumer) {
  GstFusedElement *self = GST_FUSED_ELEMENT(consumer);
  GST_OBJECT_LOCK(self);
  const FusedExecOptions options = (self->settings ? self->settings : self->wanted)->options;
  GST_OBJECT_UNLOCK(self);
  return options;
}

FusedSettings *fused_element_take_wanted(GstFusedElement *self) {
  GST_OBJECT_LOCK(self);
  FusedSettings *wanted = fused_settings_copy(self->wanted);
  if (self->settings && self->is_dirty)
    fused_element_forget_answers(self);
  g_atomic_int_set(&self->is_dirty, FALSE);
  GST_OBJECT_UNLOCK(self);
  return wanted;
}

gboolean fused_element_check_settings(GstFusedElement *self, const FusedSettings *settings,
                                      GError **error) {
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  return !klass->check_settings || klass->check_settings(settings, error);
}

gboolean fused_element_commit_settings(GstFusedElement *self, const FusedSettings *settings) {
  FusedSettings *copy = fused_settings_copy(settings);
  const gboolean must_tell = self->settings && !fused_settings_fuse_alike(self->settings, settings);
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedSettings) old = self->settings;
  self->settings = copy;
  /* Until there are settings, queries are answered by the wanted ones. */
  if (!fused_settings_are_equal(old ? old : self->wanted, copy) || (!old && self->is_dirty))
    fused_element_forget_answers(self);
  GST_OBJECT_UNLOCK(self);
  if (must_tell)
    fused_cache_forget_info(&self->cache);
  return must_tell;
}

GstFlowReturn fused_element_fail(GstFusedElement *self, GError *error) {
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_ERROR, error);
  g_error_free(error);
  return GST_FLOW_ERROR;
}

/* With `backend=auto` and no device named, it is no fault that there is none. */
gboolean fused_element_find_device(GstFusedElement *self, const FusedExecOptions *options,
                                   gboolean cuda_output, FusedDevice **device, GError **error) {
  g_autoptr(GError) cause = NULL;
  if (options->backend == FUSED_BACKEND_CPU && !cuda_output)
    return TRUE;
  *device = fused_device_find(GST_ELEMENT(self), options->device_id, self->device, &cause);
  if (*device && (*device)->no_compiler && options->backend == FUSED_BACKEND_CUDA)
    cause = g_error_copy((*device)->no_compiler);
  if (!cause)
    return TRUE;
  if (options->device_id >= 0 && !*device)
    g_prefix_error(&cause, "cuda-device-id=%d: CUDA device %d cannot be used: ", options->device_id,
                   options->device_id);
  else if (options->backend == FUSED_BACKEND_CUDA)
    g_prefix_error(&cause, "backend=cuda cannot be used: ");
  else if (cuda_output)
    g_prefix_error(&cause, "The output cannot be in CUDA memory: ");
  else
    return TRUE;
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

void fused_element_set_device(GstFusedElement *self, FusedDevice *device) {
  if (device == self->device)
    return;
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedDevice) old = self->device;
  self->device = device ? fused_device_ref(device) : NULL;
  GST_OBJECT_UNLOCK(self);
  fused_cache_forget_info(&self->cache);
}

FusedDevice *fused_element_get_device(GstFusedElement *self) {
  GST_OBJECT_LOCK(self);
  FusedDevice *device = self->device ? fused_device_ref(self->device) : NULL;
  GST_OBJECT_UNLOCK(self);
  return device;
}

FusedExecutor *fused_element_get_executor(GstFusedElement *self) {
  GST_OBJECT_LOCK(self);
  FusedExecutor *executor =
      self->executor ? fused_executor_ref(self->executor) : fused_executor_new(GST_ELEMENT(self));
  GST_OBJECT_UNLOCK(self);
  return executor;
}

gboolean fused_element_answer_context(GstFusedElement *self, GstQuery *query) {
  g_autoptr(FusedDevice) device = fused_element_get_device(self);
  return device && fused_device_answer_query(device, GST_ELEMENT(self), query);
}

void fused_element_see_event(GstFusedElement *self, GstEvent *event) {
  fused_qos_see_event(&self->qos, event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START)
    fused_allocation_interrupt(&self->allocation, FUSED_FLUSHING, TRUE);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    fused_allocation_interrupt(&self->allocation, FUSED_FLUSHING, FALSE);
    self->is_discont = FALSE;
    /* The flush may have cut the query off. */
    self->allocation.is_current &= self->allocation.was_answered;
  }
}

/* A decoder makes a CUDA context of its own unless there is one when it starts. */
static void find_device_early(GstFusedElement *self) {
  g_autoptr(FusedSettings) wanted = copy_wanted(self);
  if (wanted->options.backend == FUSED_BACKEND_CPU)
    return;
  g_autoptr(FusedDevice) device =
      fused_device_find(GST_ELEMENT(self), wanted->options.device_id, self->device, NULL);
  fused_element_set_device(self, device);
}

/* Posts an error for settings that no input could make right. */
static gboolean can_start(GstFusedElement *self) {
  g_autoptr(GError) error = NULL;
  g_autoptr(FusedDevice) device = NULL;
  g_autoptr(FusedSettings) wanted = copy_wanted(self);
  if (fused_element_check_settings(self, wanted, &error) &&
      fused_element_find_device(self, &wanted->options, FALSE, &device, &error))
    return TRUE;
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_ERROR, error);
  return FALSE;
}

static void start(GstFusedElement *self) {
  FusedExecutor *executor = fused_executor_new(GST_ELEMENT(self));
  GST_OBJECT_LOCK(self);
  self->executor = executor;
  __atomic_store_n(&self->frames, 0, __ATOMIC_RELAXED);
  GST_OBJECT_UNLOCK(self);
  self->wrappers = fused_wrapper_pool_new();
  self->deferrer = fused_deferred_allocator_new();
  fused_allocation_interrupt(&self->allocation, FUSED_FLUSHING | FUSED_STOPPING, FALSE);
  fused_qos_reset(&self->qos);
  self->is_discont = FALSE;
}

static void stop(GstFusedElement *self) {
  if (!self->executor)
    return;
  GST_OBJECT_LOCK(self);
  self->counts = fused_executor_counts(self->executor);
  FusedExecutor *executor = g_steal_pointer(&self->executor);
  g_autoptr(FusedSettings) settings = g_steal_pointer(&self->settings);
  fused_element_forget_answers(self);
  GST_OBJECT_UNLOCK(self);
  fused_executor_unref(executor);
  fused_neighbours_clear(&self->neighbours);
  g_clear_pointer(&self->unfused_reason, g_free);
  fused_allocation_clear(&self->allocation);
  fused_cache_clear(&self->cache);
  fused_pool_retire(self->wrappers);
  gst_clear_object(&self->wrappers);
  gst_clear_object(&self->deferrer);
  self->has_warned_of_compiler = self->has_warned_of_conflict = FALSE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstFusedElement *self = GST_FUSED_ELEMENT(element);
  if (transition == GST_STATE_CHANGE_NULL_TO_READY)
    find_device_early(self);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !can_start(self))
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !self->executor)
    start(self);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    fused_allocation_interrupt(&self->allocation, FUSED_STOPPING, TRUE);
  const GstStateChangeReturn result = parent_class->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      transition == GST_STATE_CHANGE_READY_TO_NULL)
    stop(self);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL) {
    fused_allocation_clear_streams(&self->allocation);
    fused_element_set_device(self, NULL);
  }
  return result;
}

static void finalize(GObject *object) {
  fused_settings_free(GST_FUSED_ELEMENT(object)->wanted);
  fused_allocation_finalize(&GST_FUSED_ELEMENT(object)->allocation);
  fused_answers_finalize(&GST_FUSED_ELEMENT(object)->sink_answers);
  fused_answers_finalize(&GST_FUSED_ELEMENT(object)->src_answers);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void add_properties(GstFusedElementClass *klass) {
  static const GEnumValue backends[] = {
      {FUSED_BACKEND_AUTO, "CUDA when it is usable, else the CPU", "auto"},
      {FUSED_BACKEND_CUDA, "CUDA, or an error", "cuda"},
      {FUSED_BACKEND_CPU, "CPU", "cpu"},
      {FUSED_BACKEND_CUDA, "CUDA", "gpu"},
      {0}};
  static const GEnumValue waits[] = {
      {FUSED_WAIT_AUTO, "Always for tensors; video follows GStreamer's stream convention", "auto"},
      {FUSED_WAIT_ALWAYS, "The output is complete when it is pushed", "always"},
      {FUSED_WAIT_NEVER, "The consumer waits on the memory's CUDA stream", "never"},
      {0}};
  fused_class_add_property(
      klass, offsetof(FusedSettings, options.backend),
      fused_param_spec_enum("backend", "Back end",
                            "Where the chain runs. An explicit value holds for the whole chain of "
                            "fused elements; two different ones split it",
                            "GstFusedBackend", backends, FUSED_BACKEND_AUTO));
  fused_class_add_property(
      klass, offsetof(FusedSettings, options.device_id),
      g_param_spec_int("cuda-device-id", "CUDA device",
                       "The GPU for the chain (-1: that of the input or of the shared context, "
                       "else the first)",
                       -1, G_MAXINT, -1, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedSettings, options.n_threads),
                           g_param_spec_uint("n-threads", "Threads",
                                             "CPU threads for the chain (0: chosen by its size)", 0,
                                             MAX_THREADS, 0, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedSettings, fuse),
      g_param_spec_boolean("fuse", "Fuse",
                           "Leave the chain to a fused element downstream. If false, this element "
                           "stores its output and the chain ends here",
                           TRUE, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedSettings, options.wait),
      fused_param_spec_enum("wait", "Wait",
                            "Whether the chain's CUDA output is complete when it is pushed. On "
                            "GStreamer 1.22 it always is",
                            "GstFusedWait", waits, FUSED_WAIT_AUTO));
  fused_class_add_property(
      klass, offsetof(FusedSettings, options.qos),
      g_param_spec_boolean("qos", "QoS",
                           "Drop frames that downstream reports to be late; they are still "
                           "measured. If false, the whole chain drops none",
                           TRUE, FUSED_PARAM));
  g_object_class_install_property(
      G_OBJECT_CLASS(klass), PROP_COUNTERS,
      g_param_spec_boxed("counters", "Counters",
                         "Since the start: frames that came in, and the launches (on the CPU, "
                         "passes) and compiles made by this element for the chains that it ran",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void class_init(gpointer klass, gpointer data) {
  GstCaps *caps = fused_caps_template(GST_PAD_SRC);
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  add_properties(klass);
  gst_type_mark_as_plugin_api(G_TYPE_FROM_CLASS(klass), 0);
}

static void instance_init(GTypeInstance *instance, gpointer klass) {
  GstFusedElement *self = GST_FUSED_ELEMENT(instance);
  self->wanted = fused_settings_new(&((GstFusedElementClass *)klass)->schema);
  fused_allocation_init(&self->allocation);
  fused_answers_init(&self->sink_answers);
  fused_answers_init(&self->src_answers);
  self->srcpad = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "src"), "src");
  gst_element_add_pad(GST_ELEMENT(self), self->srcpad);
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
