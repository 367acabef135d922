/* fusedbatch's own thread, which makes a stream of the collector's turns. */
#include "base/slips.h"
#include "elements/batch/batch.h"

static void note_flow(GstFusedBatch *self, GstFlowReturn flow) {
  self->flow = flow == GST_FLOW_FLUSHING ? GST_FLOW_OK : flow;
}

static void push_pending(GstFusedBatch *self) {
  if (self->parent.pending)
    note_flow(self, fused_element_push_pending(&self->parent));
}

static void push_event(GstFusedBatch *self, GstEvent *event) {
  if (GST_EVENT_IS_SERIALIZED(event))
    push_pending(self);
  fused_element_see_event(&self->parent, event);
  gst_pad_push_event(self->parent.srcpad, event);
}

static GstEvent *with_seqnum(const GstFusedBatch *self, GstEvent *event) {
  gst_event_set_seqnum(event, self->seqnum);
  return event;
}

/* A push of a sticky event does not say. */
static gboolean was_refused(GstPad *srcpad) {
  GST_OBJECT_LOCK(srcpad);
  const gboolean is_pending = GST_PAD_HAS_PENDING_EVENTS(srcpad);
  GST_OBJECT_UNLOCK(srcpad);
  return is_pending;
}

/* An older sink that has had EOS takes nothing more until a flush. That must not cut into a seek's.
 */
static void reopen_downstream(GstFusedBatch *self) {
  if (!g_rec_mutex_trylock(&self->task_lock))
    return;
  push_event(self, gst_event_new_flush_start());
  push_event(self, gst_event_new_flush_stop(FALSE));
  g_rec_mutex_unlock(&self->task_lock);
}

/* A source that comes after all others have ended starts a new stream. */
static void start_stream(GstFusedBatch *self) {
  if (self->has_stream)
    return;
  g_autofree char *id = g_strdup_printf("fusedbatch-%08x", g_random_int());
  GstEvent *event = gst_event_new_stream_start(id);
  gst_event_set_group_id(event, gst_util_group_id_next());
  push_event(self, event);
  if (self->has_sent_eos && was_refused(self->parent.srcpad))
    reopen_downstream(self);
  self->has_stream = TRUE;
  self->has_segment = self->has_sent_eos = FALSE;
}

static void start_segment(GstFusedBatch *self) {
  if (!self->has_segment)
    push_event(self, with_seqnum(self, gst_event_new_segment(&self->segment)));
  self->has_segment = TRUE;
}

static gboolean ask_to_reconfigure(GstElement *element, GstPad *sinkpad, gpointer unused) {
  gst_pad_push_event(sinkpad, gst_event_new_reconfigure());
  return TRUE;
}

static void join_infos(GstFusedBatch *self) {
  g_autoptr(GPtrArray) infos = g_ptr_array_new();
  g_clear_pointer(&self->joined_info, fused_chain_info_unref);
  GST_OBJECT_LOCK(self);
  for (const GList *link = GST_ELEMENT(self)->sinkpads; link; link = link->next)
    if (((const GstFusedBatchPad *)link->data)->info)
      g_ptr_array_add(infos, ((const GstFusedBatchPad *)link->data)->info);
  self->joined_info = fused_chain_info_join((FusedChainInfo **)infos->pdata, infos->len);
  GST_OBJECT_UNLOCK(self);
}

static void warn_if_below(GstFusedElement *element, const char *property, guint64 value,
                          guint64 least, const char *example) {
  if (value > 0 && value < least)
    fused_warn_of_slip(element, property, "%s=%" G_GUINT64_FORMAT " is in nanoseconds; for %s",
                       property, value, example);
}

/* nvstreammux has its timeout in microseconds, and rtspsrc its latency in milliseconds. */
static void warn_of_slips(GstFusedElement *element) {
  const BatchRules *rules = &((const BatchSettings *)element->settings)->rules;
  warn_if_below(element, "timeout", rules->timeout, GST_MSECOND, "40 ms, write 40000000");
  warn_if_below(element, "stall-timeout", rules->stall_timeout, 10 * GST_MSECOND,
                "1 s, write 1000000000");
}

/* Settings that cannot be had are an error at first, and later leave the last good ones in use. */
static gboolean take_settings(GstFusedBatch *self, gboolean cuda_output, GError **error) {
  GstFusedElement *element = &self->parent;
  g_autoptr(FusedSettings) wanted = fused_element_take_wanted(element);
  g_autoptr(FusedDevice) device = NULL;
  g_autoptr(GError) refusal = NULL;
  if (fused_element_find_device(element, &wanted->options, cuda_output, &device, &refusal)) {
    fused_element_set_device(element, device);
    if (fused_element_commit_settings(element, wanted))
      gst_element_foreach_sink_pad(GST_ELEMENT(self), ask_to_reconfigure, NULL);
    warn_of_slips(element);
    return TRUE;
  }
  if (element->settings && (element->device || !cuda_output)) {
    fused_post_error(GST_ELEMENT(self), GST_MESSAGE_WARNING, refusal);
    return TRUE;
  }
  g_propagate_error(error, g_steal_pointer(&refusal));
  return FALSE;
}

/* FALSE with no error if downstream no longer takes `format`, so that the sources must change. */
static gboolean negotiate(GstFusedBatch *self, BatchFormat *format, GError **error) {
  GstFusedElement *element = &self->parent;
  FusedCaps out;
  g_clear_pointer(&self->output_format, batch_format_unref);
  g_autoptr(GstCaps) caps = batch_choose_output(self, format, &out, error);
  if (!caps || !take_settings(self, out.cuda, error))
    return FALSE;
  if (!self->step || !fusion_picture_equal(&self->step->output, &out.picture)) {
    g_clear_pointer(&self->step, fused_step_unref);
    self->step = fused_step_new(fusion_op_new_stack(&out.picture, NULL));
  }
  element->negotiated = (FusedNegotiated){.stored = out, .in = out, .out = out};
  self->output_format = g_atomic_rc_box_acquire(format);
  batch_collector_set_capacity(&self->collector, out.picture.slots);
  fused_element_set_caps(element, caps);
  return TRUE;
}

static gboolean catch_up(GstFusedBatch *self, BatchFormat *format, GError **error) {
  GstFusedElement *element = &self->parent;
  const gboolean sources_changed =
      g_atomic_int_compare_and_exchange(&self->sources_changed, TRUE, FALSE);
  const gboolean reconfigure = gst_pad_check_reconfigure(element->srcpad);
  const gboolean has_news = sources_changed || reconfigure || format != self->output_format ||
                            g_atomic_int_get(&element->is_dirty);
  if (has_news || !element->allocation.is_current)
    push_pending(self);
  if (sources_changed || !self->joined_info)
    join_infos(self);
  if (reconfigure)
    element->allocation.is_current = FALSE;
  if (has_news && !negotiate(self, format, error))
    return FALSE;
  start_segment(self);
  fused_element_decide_allocation(element);
  return TRUE;
}

/* Live frames are stamped as they leave. A sink that syncs would otherwise hold each batch for the
 * sources' latency, during which all but their latest frames are dropped. */
static GstClockTime time_by_clock(GstFusedBatch *self, gboolean is_playing) {
  if (!is_playing) /* the clock runs on in a pause, but the running time does not */
    return self->last_time;
  const GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(self));
  GST_OBJECT_LOCK(self);
  const GstClockTime latency = self->latency;
  GST_OBJECT_UNLOCK(self);
  return GST_CLOCK_TIME_IS_VALID(now) ? now - MIN(now, latency) : GST_CLOCK_TIME_NONE;
}

typedef struct {
  GstClockTime time, duration;
} Stamp;

/* Other batches have the running time of their latest frame. */
static Stamp stamp_of(GstFusedBatch *self, const BatchTurn *turn) {
  Stamp stamp = {turn->is_live ? time_by_clock(self, turn->is_playing) : GST_CLOCK_TIME_NONE,
                 GST_CLOCK_TIME_NONE};
  const gboolean is_by_clock = GST_CLOCK_TIME_IS_VALID(stamp.time);
  for (guint i = 0; !is_by_clock && i < turn->frames->len; i++) {
    const GstFusedSourceInfo *frame = &((BatchFrame *)turn->frames->pdata[i])->source;
    if (GST_CLOCK_TIME_IS_VALID(frame->running_time) &&
        (!GST_CLOCK_TIME_IS_VALID(stamp.time) || frame->running_time > stamp.time))
      stamp = (Stamp){frame->running_time, frame->duration};
  }
  if (GST_CLOCK_TIME_IS_VALID(stamp.time))
    self->last_time = MAX(self->last_time, stamp.time);
  stamp.time = self->last_time;
  return stamp;
}

/* One turn's frames on their way into one buffer or more. */
typedef struct {
  GstFusedBatch *self;
  Stamp stamp;
  gboolean is_live;
  GPtrArray *stacks;
} Stacking;

static FusedStack *stack_with_room(Stacking *stacking) {
  const FusionPicture *picture = &stacking->self->step->output;
  GPtrArray *stacks = stacking->stacks;
  if (stacks->len == 0 || ((FusedStack *)stacks->pdata[stacks->len - 1])->n_used == picture->slots)
    g_ptr_array_add(stacks, fused_stack_new(picture));
  return stacks->pdata[stacks->len - 1];
}

static void stack_frame(Stacking *stacking, const BatchFrame *frame) {
  int left = frame->n_slots;
  for (guint p = 0; p < frame->n_pieces; p++) {
    const BatchPiece *piece = &frame->pieces[p];
    FusedStackInput input = {.chain = piece->chain, .id = frame->source.source_id};
    FusedStackLabel label = {.buffer = piece->buffer,
                             .geometry = piece->geometry,
                             .source = frame->source,
                             .frame = frame->kept};
    const FusedStack *last = NULL;
    while ((input.slots = batch_piece_valid_slots(piece, input.slots.first + input.slots.count))
               .count > 0) {
      FusedStack *stack = stack_with_room(stacking);
      input.slots.count = MIN(input.slots.count, stack->picture.slots - stack->n_used);
      left -= input.slots.count;
      label.source.is_last = left == 0;
      label.is_more = stack == last;
      fused_stack_add(stack, &input, &label);
      last = stack;
    }
  }
}

/* After a failure, the remaining stacks are only freed. */
static GstFlowReturn send_stacks(Stacking *stacking) {
  GstFusedBatch *self = stacking->self;
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; i < stacking->stacks->len; i++) {
    /* A live batch never waits for the next, whose frames would grow old behind it. */
    FusedInput input = {.may_be_pending = !stacking->is_live};
    input.buffer = fused_stack_close(stacking->stacks->pdata[i], self->joined_info, &input.chain,
                                     &input.geometry);
    GST_BUFFER_PTS(input.buffer) = stacking->stamp.time;
    GST_BUFFER_DURATION(input.buffer) = stacking->stamp.duration;
    if (flow == GST_FLOW_OK)
      flow = fused_element_emit(&self->parent, &input, self->step, TRUE);
    fused_input_clear(&input);
  }
  return flow;
}

static BatchFormat *newest_format(const GPtrArray *frames) {
  BatchFormat *newest = NULL;
  for (guint i = 0; i < frames->len; i++) {
    BatchFormat *format = ((BatchFrame *)frames->pdata[i])->format;
    if (format && (!newest || format->serial > newest->serial))
      newest = format;
  }
  return newest;
}

/* Returns whether the frames of `format` can be sent. */
static gboolean get_ready(GstFusedBatch *self, BatchFormat *format) {
  GError *error = NULL;
  if (self->flow < GST_FLOW_EOS)
    return FALSE;
  start_stream(self);
  if (!format || catch_up(self, format, &error))
    return TRUE;
  if (error) {
    fused_element_fail(&self->parent, error);
    self->flow = GST_FLOW_ERROR;
  } else if (!GST_PAD_IS_FLUSHING(self->parent.srcpad)) {
    batch_revoke_format(self, format);
  }
  return FALSE;
}

/* The stacks hold what they need. Only a frame that may be left to measure is kept while downstream
 * has the thread, since its producer may be short of buffers. */
static void send_frames(GstFusedBatch *self, const BatchTurn *turn) {
  GstFusedElement *element = &self->parent;
  BatchFormat *format = newest_format(turn->frames);
  const gboolean is_ready = get_ready(self, format);
  const FusionPicture slot = format ? format->caps.picture : (FusionPicture){0};
  g_autoptr(GPtrArray) measured = g_ptr_array_new_with_free_func((GDestroyNotify)batch_frame_unref);
  g_autoptr(GPtrArray) stacks = g_ptr_array_new();
  Stacking stacking = {
      .self = self, .stamp = stamp_of(self, turn), .is_live = turn->is_live, .stacks = stacks};
  for (guint i = 0; i < turn->frames->len; i++)
    batch_frame_prefetch(turn->frames->pdata[i]);
  for (guint i = 0; i < turn->frames->len; i++) {
    BatchFrame *frame = turn->frames->pdata[i];
    if (frame->has_measurements)
      g_ptr_array_add(measured, batch_frame_ref(frame));
    if (!is_ready || !frame->format || !fusion_picture_equal(&frame->format->caps.picture, &slot)) {
      batch_frame_drop(frame, element);
      continue;
    }
    stack_frame(&stacking, frame);
    batch_frame_unref(frame);
  }
  if (stacks->len > 0) {
    note_flow(self, send_stacks(&stacking));
  } else if (is_ready) {
    start_segment(self);
    push_event(self, gst_event_new_gap(stacking.stamp.time, stacking.stamp.duration));
  }
  for (guint i = 0; i < measured->len; i++)
    batch_frame_measure(measured->pdata[i], element);
}

/* A source reports a failed push when it next sends, but now none will. */
static void send_end(GstFusedBatch *self) {
  if (self->flow == GST_FLOW_NOT_LINKED || self->flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR(self, self->flow);
  if (self->flow >=
      GST_FLOW_EOS) /* it was this stream's, and must not end the next one's sources */
    self->flow = GST_FLOW_OK;
  if (self->has_sent_eos)
    return;
  start_stream(self);
  start_segment(self);
  push_event(self, with_seqnum(self, gst_event_new_eos()));
  self->has_stream = FALSE;
  self->has_sent_eos = TRUE;
}

static void send_events(GstFusedBatch *self, GQueue *events) {
  for (GstEvent *event = NULL; (event = g_queue_pop_head(events));) {
    if (self->has_stream && self->has_segment)
      push_event(self, event);
    else
      gst_event_unref(event);
  }
}

static void take_turn(gpointer data) {
  GstFusedBatch *self = data;
  BatchTurn turn =
      batch_collector_next_turn(&self->collector, self->flow, self->parent.pending != NULL);
  if (turn.kind != BATCH_TURN_FRAMES || turn.is_live)
    push_pending(self);
  send_events(self, &turn.events);
  switch (turn.kind) {
  case BATCH_TURN_STOP:
    gst_pad_pause_task(self->parent.srcpad);
    break;
  case BATCH_TURN_EVENTS:
    break;
  case BATCH_TURN_FRAMES:
    send_frames(self, &turn);
    g_ptr_array_unref(turn.frames);
    break;
  case BATCH_TURN_END:
    send_end(self);
    break;
  }
}

/* The task must not be running. */
static gboolean start_task(GstFusedBatch *self, guint32 seqnum, guint64 stream_time) {
  gst_segment_init(&self->segment, GST_FORMAT_TIME);
  self->segment.time = stream_time;
  self->seqnum = seqnum;
  self->has_segment = self->has_sent_eos = FALSE;
  self->last_time = 0;
  self->flow = GST_FLOW_OK;
  self->parent.is_discont = TRUE;
  return gst_pad_start_task(self->parent.srcpad, take_turn, self, NULL);
}

static void forget_stream(GstFusedBatch *self) {
  push_pending(self);
  g_clear_pointer(&self->output_format, batch_format_unref);
  g_clear_pointer(&self->joined_info, fused_chain_info_unref);
  g_clear_pointer(&self->step, fused_step_unref);
  self->has_stream = FALSE;
  GST_OBJECT_LOCK(self);
  g_autoptr(BatchFormat) format = g_steal_pointer(&self->format);
  g_atomic_int_set(&self->format_serial, 0);
  self->slots = 0;
  self->latency = 0;
  GST_OBJECT_UNLOCK(self);
}

gboolean batch_task_activate(GstPad *srcpad, GstObject *parent, GstPadMode mode, gboolean active) {
  GstFusedBatch *self = (GstFusedBatch *)parent;
  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (!active)
    batch_collector_stop(&self->collector);
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&self->task_lock);
  self->has_task = active;
  if (active) {
    batch_collector_set_capacity(&self->collector, (int)batch_get_settings(self).batch_size);
    batch_collector_start(&self->collector);
    return start_task(self, gst_util_seqnum_next(), 0);
  }
  const gboolean has_stopped = gst_pad_stop_task(srcpad);
  forget_stream(self);
  return has_stopped;
}

static void flush(GstFusedBatch *self, guint32 seqnum, guint64 stream_time) {
  GstEvent *start = gst_event_new_flush_start(), *stop = gst_event_new_flush_stop(TRUE);
  gst_event_set_seqnum(start, seqnum);
  gst_event_set_seqnum(stop, seqnum);
  push_event(self, start);
  batch_collector_interrupt(&self->collector, TRUE);
  gst_pad_pause_task(self->parent.srcpad);
  GST_PAD_STREAM_LOCK(self->parent.srcpad);
  push_event(self, stop);
  batch_collector_interrupt(&self->collector, FALSE);
  start_task(self, seqnum, stream_time);
  GST_PAD_STREAM_UNLOCK(self->parent.srcpad);
}

/* No source's own flush goes downstream, so after a flushing seek the output is flushed here. No
 * batch leaves in between, which would mix frames from before and after. */
gboolean batch_task_seek(GstFusedBatch *self, GstEvent *event) {
  GstPad *srcpad = self->parent.srcpad;
  GstSeekFlags flags = 0;
  GstFormat format = GST_FORMAT_UNDEFINED;
  GstSeekType type = GST_SEEK_TYPE_NONE;
  gint64 start = 0;
  const guint32 seqnum = gst_event_get_seqnum(event);
  gst_event_parse_seek(event, NULL, &format, &flags, &type, &start, NULL, NULL);
  if (!(flags & GST_SEEK_FLAG_FLUSH))
    return gst_pad_event_default(srcpad, GST_OBJECT(self), event);
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&self->task_lock);
  if (self->has_task && seqnum == self->seqnum) { /* the same seek, from another sink */
    gst_event_unref(event);
    return TRUE;
  }
  batch_collector_hold(&self->collector, TRUE);
  const gboolean has_moved = gst_pad_event_default(srcpad, GST_OBJECT(self), event);
  if (has_moved && self->has_task)
    flush(self, seqnum, format == GST_FORMAT_TIME && type == GST_SEEK_TYPE_SET ? MAX(start, 0) : 0);
  batch_collector_hold(&self->collector, FALSE);
  return has_moved;
}
