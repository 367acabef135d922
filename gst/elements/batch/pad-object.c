/* A sink pad of fusedbatch as a GstPad: its activation, its release and its property.
 *
 * A release waits for no thread, since it may come from any callback, also from within the pad's
 * own stream. Whoever leaves the pad last drops what it holds. */
#include "elements/batch/batch.h"

enum { PROP_COUNTERS = 1 };

typedef GstPadClass GstFusedBatchPadClass;
G_DEFINE_TYPE(GstFusedBatchPad, gst_fused_batch_pad, GST_TYPE_PAD)

/* FALSE once the pad has been released. */
static gboolean enter(GstFusedBatchPad *pad) {
  GST_OBJECT_LOCK(pad);
  const gboolean is_open = !pad->is_released;
  pad->n_users += is_open;
  GST_OBJECT_UNLOCK(pad);
  return is_open;
}

static void leave(GstFusedBatch *self, GstFusedBatchPad *pad) {
  GST_OBJECT_LOCK(pad);
  const gboolean is_last = --pad->n_users == 0 && pad->is_released;
  GST_OBJECT_UNLOCK(pad);
  if (is_last)
    batch_pad_reset(self, pad);
}

/* gst_pad_set_active() would wait for the stream lock. The pad leaves the element before its id is
 * free again, so that no two pads have one name. */
void batch_pad_release(GstFusedBatch *self, GstFusedBatchPad *pad) {
  if (!enter(pad))
    return;
  gst_object_ref(pad);
  GST_OBJECT_LOCK(pad);
  pad->is_released = TRUE;
  GST_PAD_SET_FLUSHING(pad);
  GST_PAD_BLOCK_BROADCAST(pad);
  GST_OBJECT_UNLOCK(pad);
  gst_element_remove_pad(GST_ELEMENT(self), GST_PAD(pad));
  g_atomic_int_set(&self->sources_changed, TRUE);
  batch_collector_remove(&self->collector, &pad->source);
  leave(self, pad);
  gst_object_unref(pad);
}

static GstFlowReturn sink_chain(GstPad *sinkpad, GstObject *parent, GstBuffer *buffer) {
  GstFusedBatchPad *pad = (GstFusedBatchPad *)sinkpad;
  g_autoptr(GstBuffer) owned = buffer;
  if (!enter(pad))
    return GST_FLOW_FLUSHING;
  const GstFlowReturn flow = batch_pad_take_buffer((GstFusedBatch *)parent, pad, owned);
  leave((GstFusedBatch *)parent, pad);
  return flow;
}

static gboolean sink_event(GstPad *sinkpad, GstObject *parent, GstEvent *event) {
  GstFusedBatchPad *pad = (GstFusedBatchPad *)sinkpad;
  g_autoptr(GstEvent) owned = event;
  if (!enter(pad))
    return TRUE; /* a refusal of caps would be an error upstream */
  const gboolean is_taken = batch_pad_take_event((GstFusedBatch *)parent, pad, owned);
  leave((GstFusedBatch *)parent, pad);
  return is_taken;
}

static gboolean sink_query(GstPad *sinkpad, GstObject *parent, GstQuery *query) {
  GstFusedBatchPad *pad = (GstFusedBatchPad *)sinkpad;
  if (!enter(pad))
    return FALSE;
  const gboolean is_answered = batch_pad_answer((GstFusedBatch *)parent, pad, query);
  leave((GstFusedBatch *)parent, pad);
  return is_answered;
}

static void set_active(GstFusedBatch *self, GstFusedBatchPad *pad, gboolean active) {
  if (active) {
    __atomic_store_n(&pad->counters->frames, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&pad->counters->dropped, 0, __ATOMIC_RELAXED);
  }
  batch_collector_set_inactive(&self->collector, &pad->source, !active);
  if (active)
    return;
  GST_PAD_STREAM_LOCK(pad);
  batch_pad_reset(self, pad);
  GST_PAD_STREAM_UNLOCK(pad);
}

static gboolean activate_mode(GstPad *sinkpad, GstObject *parent, GstPadMode mode,
                              gboolean active) {
  GstFusedBatchPad *pad = (GstFusedBatchPad *)sinkpad;
  if (mode == GST_PAD_MODE_PUSH && parent && enter(pad)) {
    set_active((GstFusedBatch *)parent, pad, active);
    leave((GstFusedBatch *)parent, pad);
  }
  return mode == GST_PAD_MODE_PUSH;
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  const BatchCounters *counters = ((GstFusedBatchPad *)object)->counters;
  g_value_take_boxed(value, gst_structure_new("counters", "frames", G_TYPE_UINT64,
                                              __atomic_load_n(&counters->frames, __ATOMIC_RELAXED),
                                              "dropped", G_TYPE_UINT64,
                                              __atomic_load_n(&counters->dropped, __ATOMIC_RELAXED),
                                              NULL));
}

static void finalize(GObject *object) {
  GstFusedBatchPad *pad = (GstFusedBatchPad *)object;
  g_atomic_rc_box_release(pad->counters);
  g_cond_clear(&pad->source.wake);
  G_OBJECT_CLASS(gst_fused_batch_pad_parent_class)->finalize(object);
}

static void gst_fused_batch_pad_class_init(GstFusedBatchPadClass *klass) {
  G_OBJECT_CLASS(klass)->get_property = get_property;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  g_object_class_install_property(
      G_OBJECT_CLASS(klass), PROP_COUNTERS,
      g_param_spec_boxed(
          "counters", "Counters",
          "Since the start: the source's frames that came in, and those of them that were dropped",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void gst_fused_batch_pad_init(GstFusedBatchPad *pad) {
  pad->counters = g_atomic_rc_box_new0(BatchCounters);
  pad->source.pad = GST_PAD(pad);
  g_cond_init(&pad->source.wake);
  gst_segment_init(&pad->segment, GST_FORMAT_UNDEFINED);
  GST_PAD_DIRECTION(pad) =
      GST_PAD_SINK; /* the construct property comes too late for the next line */
  gst_pad_set_chain_function(GST_PAD(pad), sink_chain);
  gst_pad_set_event_function(GST_PAD(pad), sink_event);
  gst_pad_set_query_function(GST_PAD(pad), sink_query);
  gst_pad_set_activatemode_function(GST_PAD(pad), activate_mode);
}
