/* Making an output buffer in one of three ways: defer the work, pass the source on, or store. */
#include "deferred.h"
#include "element-private.h"
#include "metas.h"
#include "pool.h"

#define INTERLACE_FLAGS                                                                            \
  (GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF |      \
   GST_VIDEO_BUFFER_FLAG_ONEFIELD)

typedef struct {
  FusedInput *input;
  FusedStep *step;
  gboolean is_last;
  FusedWork work;                        /* the input's, and then the step */
  GBytes *records[FUSED_N_RECORD_KINDS]; /* borrowed */
  GstBuffer *buffer;
} Output;

GstFlowReturn fused_element_fail(GstFusedElement *self, GError *error) {
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_ERROR, error);
  g_error_free(error);
  return GST_FLOW_ERROR;
}

/* In our own pools the metas stay on the buffer, since making them anew costs more than the rest
 * of a frame's bookkeeping. Every use of such a buffer comes through here. */
static void write_records(Output *output) {
  for (FusedRecordKind kind = 0; kind < FUSED_N_RECORD_KINDS; kind++) {
    GstMeta *meta = fused_records_set(output->buffer, kind, output->records[kind]);
    if (meta && fused_pool_owns(output->buffer))
      GST_META_FLAG_SET(meta, GST_META_FLAG_POOLED);
  }
}

static gboolean can_reuse_input(const Output *output) {
  return output->is_last && gst_buffer_is_writable(output->input->buffer);
}

/* Takes `memory`. A deferred input just gets it in place of its own. */
static void wrap_deferred(GstFusedElement *self, Output *output, GstMemory *memory) {
  FusedInput *input = output->input;
  if (input->buffer != output->work.source.buffer && can_reuse_input(output) &&
      fused_metas_all_hold(input->buffer, output->step)) {
    output->buffer = g_steal_pointer(&input->buffer);
    gst_buffer_replace_memory(output->buffer, 0, memory);
  } else {
    gst_buffer_pool_acquire_buffer(self->shells, &output->buffer, NULL);
    gst_buffer_append_memory(output->buffer, memory);
    fused_metas_carry(input->buffer, output->step, output->buffer);
  }
  write_records(output);
}

static gboolean can_pass(const GstFusedElement *self, const FusedWork *work) {
  const FusedFrame *source = &work->source;
  const FusedCaps *out = &self->deal.out;
  if (!fusion_op_is_identity(work->op) || source->is_cropped || source->cuda_caps != out->cuda ||
      source->picture.format != out->picture.format)
    return FALSE;
  GstMemory *memory = fused_frame_memory(source);
  if (out->cuda)
    return memory && work->route->device && fused_device_holds(work->route->device, memory);
  return (source->is_default || self->outlet.takes_video_meta) &&
         !(memory && fused_memory_is_deferred(memory));
}

/* The statistics that came with the input, and then this chain's; NULL if it adds none. */
static GBytes *gather_stats(const Output *output) {
  GBytes *stats = NULL;
  for (guint i = 0; i < output->work.n_readings; i++) {
    GBytes *more = fused_reading_wait(output->work.readings[i]);
    if (!more)
      continue;
    g_autoptr(GBytes) so_far = stats;
    stats = fused_stats_join(so_far ? so_far : output->records[FUSED_STATS], more);
  }
  return stats;
}

static void borrow_source(GstFusedElement *self, Output *output) {
  GstBuffer *source = output->work.source.buffer;
  GstMeta *layout = (GstMeta *)gst_buffer_get_video_meta(source);
  gst_buffer_pool_acquire_buffer(self->shells, &output->buffer, NULL);
  gst_buffer_copy_into(output->buffer, source, GST_BUFFER_COPY_MEMORY, 0, -1);
  if (!gst_buffer_get_parent_buffer_meta(output->buffer))
    gst_buffer_add_parent_buffer_meta(output->buffer, source);
  if (layout)
    layout->info->transform_func(output->buffer, layout, source, _gst_meta_transform_copy,
                                 &(GstMetaTransformCopy){.size = -1});
  fused_metas_carry(output->input->buffer, output->step, output->buffer);
}

static gboolean changes_nothing(const GstFusedElement *self, const Output *output) {
  for (FusedRecordKind kind = 0; kind < FUSED_N_RECORD_KINDS; kind++)
    if (output->records[kind] != fused_records_get(output->input->buffer, kind))
      return FALSE;
  return output->is_last && output->input->n_outputs == 0 &&
         fused_caps_are_interlaced(&self->deal.in) == fused_caps_are_interlaced(&self->deal.out);
}

static void pass(GstFusedElement *self, Output *output) {
  FusedInput *input = output->input;
  if (input->buffer == output->work.source.buffer && fused_step_stays_put(output->step) &&
      (can_reuse_input(output) || changes_nothing(self, output)))
    output->buffer = g_steal_pointer(&input->buffer);
  else
    borrow_source(self, output);
}

static gboolean must_wait(const GstFusedElement *self, const FusedRoute *route) {
  return route->wishes.wait == FUSED_WAIT_AUTO ? fused_picture_is_tensor(&self->deal.out.picture)
                                               : route->wishes.wait == FUSED_WAIT_ALWAYS;
}

/* A frame's further buffers leave its measures out, which is no new plan. */
static FusedRunFlags run_flags(const GstFusedElement *self, const Output *output) {
  return (output->input->n_outputs == 0 ? FUSED_RUN_ANNOUNCE : 0) |
         (must_wait(self, output->work.route) ? FUSED_RUN_WAIT : 0);
}

static GstFlowReturn store(GstFusedElement *self, Output *output, GError **error) {
  const FusedWork *work = &output->work;
  GstMemory *source = fused_frame_memory(&work->source);
  FusedStream *stream = source && fused_device_holds(work->route->device, source)
                            ? fused_memory_stream(source)
                            : NULL;
  const GstFlowReturn flow = fused_outlet_acquire(&self->outlet, self->srcpad, &self->deal.out,
                                                  work->route, stream, &output->buffer, error);
  if (flow != GST_FLOW_OK)
    return flow;
  FusedFrame target;
  if (!fused_frame_init(&target, output->buffer, &self->deal.out, error) ||
      !fused_engine_run(self->engine, work, &target, run_flags(self, output), error))
    return GST_FLOW_ERROR;
  fused_metas_carry(output->input->buffer, output->step, output->buffer);
  GST_BUFFER_FLAG_UNSET(output->buffer, GST_BUFFER_FLAG_GAP);
  return GST_FLOW_OK;
}

static void warn_of_missing_compiler(GstFusedElement *self, const FusedRoute *route) {
  if (self->has_warned_of_compiler || !route->device || !route->device->no_compiler ||
      route->wishes.backend == FUSED_BACKEND_CPU)
    return;
  g_autoptr(GError) warning = g_error_copy(route->device->no_compiler);
  g_prefix_error(&warning, "Running on the CPU although there is a GPU: ");
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_WARNING, warning);
  self->has_warned_of_compiler = TRUE;
}

/* The chain ends here. */
static GstFlowReturn complete(GstFusedElement *self, Output *output, GError **error) {
  const FusedWork *work = &output->work;
  const gboolean passes = can_pass(self, work);
  GstFlowReturn flow = GST_FLOW_OK;
  warn_of_missing_compiler(self, work->route);
  if (!passes)
    flow = store(self, output, error);
  else if (!fused_engine_run(self->engine, work, NULL, run_flags(self, output), error))
    flow = GST_FLOW_ERROR;
  if (flow != GST_FLOW_OK)
    return flow;
  if (passes && self->deal.out.cuda && must_wait(self, work->route))
    fused_memory_finish(fused_frame_memory(&work->source));
  g_autoptr(GBytes) stats = gather_stats(output);
  if (stats)
    output->records[FUSED_STATS] = stats;
  if (passes)
    pass(self, output);
  if (gst_buffer_is_writable(output->buffer))
    write_records(output);
  return GST_FLOW_OK;
}

/* The input goes first: its producer may need it back while downstream blocks. */
static GstFlowReturn push(GstFusedElement *self, Output *output) {
  if (output->input->n_outputs++ > 0)
    GST_BUFFER_FLAG_UNSET(output->buffer, GST_BUFFER_FLAG_DISCONT);
  if (fused_caps_are_interlaced(&self->deal.in) && !fused_caps_are_interlaced(&self->deal.out))
    GST_BUFFER_FLAG_UNSET(output->buffer, INTERLACE_FLAGS);
  if (output->is_last)
    gst_clear_buffer(&output->input->buffer);
  return gst_pad_push(self->srcpad, g_steal_pointer(&output->buffer));
}

/* On the back end that the neighbour would have chosen. */
static gboolean measure_for_neighbour(GstFusedElement *self, FusedWork work, GError **error) {
  work.route = fused_route_extend(work.route, "", &self->outlet.neighbours[0], NULL);
  const gboolean ok = fused_engine_run(self->engine, &work, NULL, 0, error);
  fused_route_unref(work.route);
  return ok;
}

static GstFlowReturn defer_and_push(GstFusedElement *self, Output *output) {
  GstMemory *deferred = fused_deferred_new(&output->work, &self->deal.out, self->engine);
  FusedReading *reading = output->input->reading;
  g_autoptr(GstMemory) memory = reading ? gst_memory_ref(deferred) : NULL;
  wrap_deferred(self, output, deferred);
  const GstFlowReturn flow = push(self, output);
  GError *error = NULL;
  if (!reading)
    return flow;
  /* If the frame was dropped or put aside, it is still to be measured. `memory` keeps the work. */
  if (!fused_reading_is_claimed(reading) && !measure_for_neighbour(self, output->work, &error))
    return fused_element_fail(self, error);
  fused_reading_wait(reading);
  return flow;
}

GstFlowReturn fused_element_emit(GstFusedElement *self, FusedInput *input, FusedStep *step,
                                 gboolean is_last) {
  Output output = {.input = input, .step = step, .is_last = is_last, .work = input->work};
  FusedWork *work = &output.work;
  work->op = fused_cache_fuse(&self->cache, work->op, step->op);
  work->route = fused_element_route(self, work->route);
  if (input->reading)
    work->readings[work->n_readings++] = input->reading;
  output.records[FUSED_GEOMETRY] = fused_cache_geometry(&self->cache, step, input->geometry);
  output.records[FUSED_STATS] = fused_records_get(input->buffer, FUSED_STATS);
  if (self->last_step != step)
    fused_element_set_last_step(self, step);

  if (self->settings->fuse && fused_outlet_can_defer(&self->outlet, &work->route->wishes))
    return defer_and_push(self, &output);
  GError *error = NULL;
  const GstFlowReturn flow = complete(self, &output, &error);
  if (flow == GST_FLOW_OK)
    return push(self, &output);
  gst_clear_buffer(&output.buffer);
  return error ? fused_element_fail(self, error) : flow;
}

GstFlowReturn fused_element_skip(GstFusedElement *self, FusedInput *input) {
  const GstClockTime time = GST_BUFFER_PTS(input->buffer);
  const GstClockTime duration = GST_BUFFER_DURATION(input->buffer);
  FusedWork work = input->work;
  GError *error = NULL;
  work.route = fused_element_route(self, work.route);
  if (!fused_engine_run(self->engine, &work, NULL, 0, &error))
    return fused_element_fail(self, error);
  gst_clear_buffer(&input->buffer);
  if (!GST_CLOCK_TIME_IS_VALID(time) ||
      gst_pad_push_event(self->srcpad, gst_event_new_gap(time, duration)))
    return GST_FLOW_OK;
  if (GST_PAD_IS_FLUSHING(self->srcpad))
    return GST_FLOW_FLUSHING;
  return gst_pad_is_linked(self->srcpad) ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
}
