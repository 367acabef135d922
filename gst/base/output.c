/* An output buffer is made in one of three ways: defer the chain, pass the source on, or store. */
#include "base/output.h"

#include "chain/deferred-memory.h"
#include "chain/stack.h"
#include "memory/pool.h"
#include "meta/stats.h"
#include "meta/witness.h"

#define INTERLACE_FLAGS                                                                            \
  (GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF |      \
   GST_VIDEO_BUFFER_FLAG_ONEFIELD)

typedef struct {
  FusedInput *input;
  FusedStep *step;
  gboolean is_last;
  FusedChain chain;                      /* the input's, and then the step */
  GBytes *records[FUSED_N_RECORD_KINDS]; /* borrowed */
  const char *ended_by;                  /* NULL if the chain goes on */
  GstBuffer *buffer;
  gboolean is_pending; /* the wait for it is put off */
} Output;

void fused_input_clear(FusedInput *input) {
  fused_meta_index_clear(&input->metas);
  gst_clear_buffer(&input->buffer);
  g_clear_pointer(&input->geometry, g_bytes_unref);
  g_clear_pointer(&input->measurement, fused_measurement_unref);
}

void fused_element_set_caps(GstFusedElement *self, GstCaps *caps) {
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->srcpad);
  if (current && gst_caps_is_equal(current, caps))
    return;
  GST_INFO_OBJECT(self, "sending %" GST_PTR_FORMAT, caps);
  self->allocation.is_current = FALSE;
  if (!gst_pad_push_event(self->srcpad, gst_event_new_caps(caps)))
    gst_pad_mark_reconfigure(self->srcpad);
}

static guint ask_source_id(GstPad *srcpad) {
  g_autoptr(GstQuery) query =
      gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(FUSED_SOURCE_QUERY));
  guint id = 0;
  if (gst_pad_peer_query(srcpad, query))
    gst_structure_get_uint(gst_query_get_structure(query), "source", &id);
  return id;
}

void fused_element_decide_allocation(GstFusedElement *self) {
  if (self->allocation.is_current)
    return;
  if (GST_FUSED_ELEMENT_GET_CLASS(self)->needs_source_id)
    self->source_id = ask_source_id(self->srcpad);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(self->srcpad);
  g_autoptr(GstQuery) query = caps ? gst_query_new_allocation(caps, TRUE) : NULL;
  if (query)
    fused_allocation_query(&self->allocation, self->srcpad, query);
  else
    fused_allocation_clear(&self->allocation);
  fused_neighbours_find(&self->neighbours, self->srcpad,
                        query && gst_query_find_allocation_meta(query, fused_deferred_api(), NULL));
  if (self->neighbours.obstacle)
    GST_DEBUG_OBJECT(self, "the chain ends here: %s", self->neighbours.obstacle);
  else
    GST_DEBUG_OBJECT(self, "the chain can go on in %u neighbours", self->neighbours.count);
}

/* In our own pools the metas stay on the buffer, since making them anew costs more than the rest
 * of a frame's bookkeeping. Every use of such a buffer comes through here. */
static void write_records(Output *output) {
  const GstMetaFlags flags = fused_pool_owns(output->buffer) ? GST_META_FLAG_POOLED : 0;
  gboolean has_records = FALSE;
  for (FusedRecordKind kind = 0; kind < FUSED_N_RECORD_KINDS; kind++) {
    GstMeta *meta = fused_records_set(output->buffer, kind, output->records[kind]);
    if (meta)
      GST_META_FLAG_SET(meta, flags);
    has_records |= meta != NULL;
  }
  fused_witness_set(output->buffer, &output->step->output, has_records, flags);
}

static gboolean can_reuse_input(const Output *output) {
  return output->is_last && gst_buffer_is_writable(output->input->buffer);
}

/* Takes `memory`. A deferred input just gets it in place of its own. */
static void wrap_deferred(GstFusedElement *self, Output *output, GstMemory *memory) {
  FusedInput *input = output->input;
  if (input->buffer != output->chain.source.buffer && can_reuse_input(output) &&
      fused_metas_all_hold(input->buffer, output->step)) {
    output->buffer = g_steal_pointer(&input->buffer);
    gst_buffer_replace_memory(output->buffer, 0, memory);
  } else {
    gst_buffer_pool_acquire_buffer(self->wrappers, &output->buffer, NULL);
    gst_buffer_append_memory(output->buffer, memory);
    fused_metas_transform(input->buffer, &input->metas, output->step, output->buffer);
  }
  write_records(output);
}

static gboolean can_pass(const GstFusedElement *self, const FusedChain *chain) {
  const FusedBufferLayout *source = &chain->source;
  const FusedCaps *out = &self->negotiated.out;
  if (!fusion_op_is_identity(chain->op) || source->is_cropped || source->cuda_caps != out->cuda ||
      source->picture.format != out->picture.format)
    return FALSE;
  GstMemory *memory = fused_buffer_layout_memory(source);
  if (out->cuda)
    return memory && chain->info->device && fused_device_holds(chain->info->device, memory);
  return (source->is_default || self->allocation.takes_video_meta) &&
         !(memory && fused_memory_is_deferred(memory));
}

static void list_stats(const FusedChain *chain, GPtrArray *lists) {
  for (guint i = 0; i < chain->n_measurements; i++) {
    GBytes *records = fused_measurement_wait(chain->measurements[i]);
    if (records)
      g_ptr_array_add(lists, records);
  }
}

/* The statistics that came with the input, and then this chain's; NULL if it cannot add any. */
static GBytes *gather_stats(const Output *output) {
  const FusedStack *stack = output->chain.stack;
  if (!stack && output->chain.n_measurements == 0)
    return NULL;
  g_autoptr(GPtrArray) lists = g_ptr_array_new();
  if (output->records[FUSED_STATS])
    g_ptr_array_add(lists, output->records[FUSED_STATS]);
  for (guint i = 0; stack && i < stack->inputs->len; i++)
    list_stats(&fused_stack_input(stack, i)->chain, lists);
  list_stats(&output->chain, lists);
  return fused_stats_join((GBytes **)lists->pdata, lists->len);
}

static void borrow_source(GstFusedElement *self, Output *output) {
  GstBuffer *source = output->chain.source.buffer;
  GstMeta *layout = (GstMeta *)gst_buffer_get_video_meta(source);
  gst_buffer_pool_acquire_buffer(self->wrappers, &output->buffer, NULL);
  gst_buffer_copy_into(output->buffer, source, GST_BUFFER_COPY_MEMORY, 0, -1);
  if (!gst_buffer_get_parent_buffer_meta(output->buffer))
    gst_buffer_add_parent_buffer_meta(output->buffer, source);
  if (layout)
    layout->info->transform_func(output->buffer, layout, source, _gst_meta_transform_copy,
                                 &(GstMetaTransformCopy){.size = -1});
  fused_metas_transform(output->input->buffer, &output->input->metas, output->step, output->buffer);
}

static gboolean changes_nothing(const GstFusedElement *self, const Output *output) {
  for (FusedRecordKind kind = 0; kind < FUSED_N_RECORD_KINDS; kind++)
    if (output->records[kind] != fused_records_get(output->input->buffer, kind))
      return FALSE;
  return output->is_last && output->input->n_outputs == 0 && !self->is_discont &&
         fused_caps_are_interlaced(&self->negotiated.in) ==
             fused_caps_are_interlaced(&self->negotiated.out);
}

static void pass(GstFusedElement *self, Output *output) {
  FusedInput *input = output->input;
  if (input->buffer == output->chain.source.buffer && fused_step_stays_put(output->step) &&
      (can_reuse_input(output) || changes_nothing(self, output)))
    output->buffer = g_steal_pointer(&input->buffer);
  else
    borrow_source(self, output);
}

static gboolean must_wait(const GstFusedElement *self, const FusedChainInfo *info) {
  return info->options.wait == FUSED_WAIT_AUTO
             ? fused_picture_is_tensor(&self->negotiated.out.picture)
             : info->options.wait == FUSED_WAIT_ALWAYS;
}

/* A frame's further buffers leave its measures out, which is no new plan. */
static FusedRun run_of(const GstFusedElement *self, const Output *output) {
  return (FusedRun){.ended_by = output->input->n_outputs == 0 ? output->ended_by : NULL,
                    .wait = must_wait(self, output->chain.info) && !output->is_pending,
                    .earlier = self->pending ? gst_buffer_peek_memory(self->pending, 0) : NULL};
}

/* A pool with a maximum may have no second buffer. */
static gboolean can_put_off_wait(const GstFusedElement *self, const Output *output) {
  return output->input->may_be_pending && self->negotiated.out.cuda &&
         self->allocation.max_buffers == 0 && must_wait(self, output->chain.info);
}

static GstFlowReturn store(GstFusedElement *self, Output *output, GError **error) {
  const FusedChain *chain = &output->chain;
  GstMemory *source = fused_buffer_layout_memory(&chain->source);
  FusedStream *stream = source && fused_device_holds(chain->info->device, source)
                            ? fused_memory_stream(source)
                            : NULL;
  FusedDevice *device =
      self->negotiated.out.cuda ? chain->info->device : fused_chain_info_gpu(chain->info);
  const GstFlowReturn flow =
      fused_allocation_acquire(&self->allocation, self->srcpad, &self->negotiated.out, device,
                               stream, &output->buffer, error);
  if (flow != GST_FLOW_OK)
    return flow;
  FusedBufferLayout target;
  output->is_pending = can_put_off_wait(self, output);
  if (!fused_buffer_layout_init(&target, output->buffer, &self->negotiated.out, error) ||
      !fused_executor_run(self->executor, chain, &target, run_of(self, output), error))
    return GST_FLOW_ERROR;
  fused_metas_transform(output->input->buffer, &output->input->metas, output->step, output->buffer);
  GST_BUFFER_FLAG_UNSET(output->buffer, GST_BUFFER_FLAG_GAP);
  return GST_FLOW_OK;
}

static void warn_of_missing_compiler(GstFusedElement *self, const FusedChainInfo *info) {
  if (self->has_warned_of_compiler || !info->device || !info->device->no_compiler ||
      info->options.backend == FUSED_BACKEND_CPU)
    return;
  g_autoptr(GError) warning = g_error_copy(info->device->no_compiler);
  g_prefix_error(&warning, "Running on the CPU although there is a GPU: ");
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_WARNING, warning);
  self->has_warned_of_compiler = TRUE;
}

/* Runs the chain, or passes its source on if that is the result. */
static GstFlowReturn complete(GstFusedElement *self, Output *output, GError **error) {
  const FusedChain *chain = &output->chain;
  const gboolean passes = can_pass(self, chain);
  GstFlowReturn flow = GST_FLOW_OK;
  warn_of_missing_compiler(self, chain->info);
  if (!passes)
    flow = store(self, output, error);
  else if (!fused_executor_run(self->executor, chain, NULL, run_of(self, output), error))
    flow = GST_FLOW_ERROR;
  if (flow != GST_FLOW_OK)
    return flow;
  if (passes && self->negotiated.out.cuda && must_wait(self, chain->info))
    fused_memory_finish(fused_buffer_layout_memory(&chain->source));
  g_autoptr(GBytes) stats = gather_stats(output);
  if (stats)
    output->records[FUSED_STATS] = stats;
  if (passes)
    pass(self, output);
  if (gst_buffer_is_writable(output->buffer))
    write_records(output);
  return GST_FLOW_OK;
}

static void advance_position(GstFusedElement *self, const GstBuffer *buffer) {
  if (GST_BUFFER_PTS_IS_VALID(buffer))
    self->qos.segment.position =
        GST_BUFFER_PTS(buffer) + (GST_BUFFER_DURATION_IS_VALID(buffer) && self->qos.segment.rate > 0
                                      ? GST_BUFFER_DURATION(buffer)
                                      : 0);
}

GstFlowReturn fused_element_push_pending(GstFusedElement *self) {
  g_autoptr(GstBuffer) buffer = g_steal_pointer(&self->pending);
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  GError *error = NULL;
  if (fused_memory_is_being_written(memory) && !fused_executor_finish(self->executor, &error))
    return fused_element_fail(self, error);
  fused_memory_mark_written(memory);
  return gst_pad_push(self->srcpad, g_steal_pointer(&buffer));
}

static GstFlowReturn push_in_order(GstFusedElement *self, Output *output) {
  const GstFlowReturn flow = self->pending ? fused_element_push_pending(self) : GST_FLOW_OK;
  GstBuffer *buffer = g_steal_pointer(&output->buffer);
  if (output->is_pending && fused_memory_is_being_written(gst_buffer_peek_memory(buffer, 0))) {
    self->pending = buffer;
    return flow;
  }
  const GstFlowReturn own_flow = gst_pad_push(self->srcpad, buffer);
  return flow == GST_FLOW_OK ? own_flow : flow;
}

/* The input goes first: its producer may need it back while downstream blocks. */
static GstFlowReturn push(GstFusedElement *self, Output *output) {
  if (output->input->n_outputs++ > 0)
    GST_BUFFER_FLAG_UNSET(output->buffer, GST_BUFFER_FLAG_DISCONT);
  if (self->is_discont)
    GST_BUFFER_FLAG_SET(output->buffer, GST_BUFFER_FLAG_DISCONT);
  self->is_discont = FALSE;
  advance_position(self, output->buffer);
  if (fused_caps_are_interlaced(&self->negotiated.in) &&
      !fused_caps_are_interlaced(&self->negotiated.out))
    GST_BUFFER_FLAG_UNSET(output->buffer, INTERLACE_FLAGS);
  if (output->is_last)
    gst_clear_buffer(&output->input->buffer);
  return push_in_order(self, output);
}

FusedChainInfo *fused_element_foresee_info(GstFusedElement *self, const FusedChainInfo *info) {
  const FusedExecOptions *next = &self->neighbours.each[0].options;
  if (self->settings->fuse && self->neighbours.count > 0 &&
      !fused_exec_options_conflict(&info->options, next))
    return fused_chain_info_extend(info, "", next, NULL);
  return fused_chain_info_ref((FusedChainInfo *)info);
}

/* The measurement runs on the back end that the neighbour would have chosen, so that motion's
 * history need not move between back ends. */
static gboolean measure_for_neighbour(GstFusedElement *self, FusedChain chain, GError **error) {
  chain.info = fused_element_foresee_info(self, chain.info);
  const gboolean ok = fused_executor_run(self->executor, &chain, NULL, (FusedRun){0}, error);
  fused_chain_info_unref(chain.info);
  return ok;
}

static GstFlowReturn defer_and_push(GstFusedElement *self, Output *output) {
  GstMemory *deferred =
      fused_deferred_new(self->deferrer, &output->chain, &self->negotiated.out, self->executor);
  FusedPendingMeasurement *measurement = output->input->measurement;
  g_autoptr(GstMemory) memory = measurement ? gst_memory_ref(deferred) : NULL;
  wrap_deferred(self, output, deferred);
  const GstFlowReturn flow = push(self, output);
  GError *error = NULL;
  if (!measurement || fused_measurement_is_adopted(measurement))
    return flow;
  /* If the frame was dropped or put aside, it is still to be measured. `memory` keeps the chain. */
  if (!fused_measurement_is_claimed(measurement) &&
      !measure_for_neighbour(self, output->chain, &error))
    return fused_element_fail(self, error);
  fused_measurement_wait(measurement);
  return flow;
}

/* Only a chain's last element drops: the others do no work, and by now every measure is known. */
static GstFlowReturn drop_late(GstFusedElement *self, const FusedChain *chain) {
  GError *error = NULL;
  self->is_discont = TRUE;
  return fused_executor_run(self->executor, chain, NULL, (FusedRun){0}, &error)
             ? GST_FLOW_OK
             : fused_element_fail(self, error);
}

FusedChainInfo *fused_element_extend_info(GstFusedElement *self, FusedChainInfo *upstream) {
  return fused_cache_extend_info(&self->cache, upstream, GST_ELEMENT(self),
                                 &self->settings->options, self->device);
}

/* Any element of a chain can bring a conflict about at any time, so no trial can rule it out. */
static gboolean must_go_on_despite(GstFusedElement *self, const char *conflict) {
  g_autoptr(GError) warning = NULL;
  if (fusion_picture_check_storable(&self->negotiated.out.picture, &warning))
    return FALSE;
  if (!self->has_warned_of_conflict) {
    g_prefix_error(&warning,
                   "%s, which the whole chain gets, since it cannot end here: ", conflict);
    fused_post_error(GST_ELEMENT(self), GST_MESSAGE_WARNING, warning);
    self->has_warned_of_conflict = TRUE;
  }
  return TRUE;
}

static const char *why_chain_ends(GstFusedElement *self, const FusedChainInfo *info) {
  if (self->settings->fuse) {
    const char *obstacle = fused_neighbours_obstacle(&self->neighbours, &info->options);
    return obstacle && self->neighbours.count > 0 && must_go_on_despite(self, obstacle) ? NULL
                                                                                        : obstacle;
  }
  if (!self->unfused_reason)
    self->unfused_reason = g_strconcat(GST_OBJECT_NAME(self), " has fuse=false", NULL);
  return self->unfused_reason;
}

GstFlowReturn fused_element_emit(GstFusedElement *self, FusedInput *input, FusedStep *step,
                                 gboolean is_last) {
  Output output = {.input = input, .step = step, .is_last = is_last, .chain = input->chain};
  FusedChain *chain = &output.chain;
  chain->op = fused_cache_fuse(&self->cache, chain->op, step->op);
  chain->info = fused_element_extend_info(self, chain->info);
  if (input->measurement)
    chain->measurements[chain->n_measurements++] = input->measurement;
  output.records[FUSED_GEOMETRY] = fused_cache_geometry(&self->cache, step, input->geometry);
  output.records[FUSED_STATS] = fused_meta_index_stats(&input->metas, input->buffer);
  output.ended_by = why_chain_ends(self, chain->info);
  if (!output.ended_by)
    return defer_and_push(self, &output);
  if (chain->info->options.qos && fused_qos_drops(&self->qos, GST_ELEMENT(self), input->buffer))
    return drop_late(self, chain);
  GError *error = NULL;
  const GstFlowReturn flow = complete(self, &output, &error);
  if (flow == GST_FLOW_OK)
    return push(self, &output);
  gst_clear_buffer(&output.buffer);
  if (!error) /* there is no buffer to be had in a flush, but the frame is still measured */
    fused_executor_run(self->executor, chain, NULL, (FusedRun){0}, &error);
  return error ? fused_element_fail(self, error) : flow;
}

/* A sink prerolls on a gap only if that lies within the segment. */
static GstEvent *new_gap(const GstSegment *segment, const GstBuffer *buffer) {
  if (GST_BUFFER_PTS_IS_VALID(buffer))
    return gst_event_new_gap(GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer));
  if (segment->format != GST_FORMAT_TIME)
    return gst_event_new_gap(0, GST_CLOCK_TIME_NONE);
  const guint64 position = GST_CLOCK_TIME_IS_VALID(segment->position) ? segment->position : 0;
  return gst_event_new_gap(MAX(MIN(position, segment->stop - 1), segment->start),
                           GST_CLOCK_TIME_NONE);
}

GstFlowReturn fused_element_skip(GstFusedElement *self, FusedInput *input) {
  FusedChain chain = input->chain;
  GError *error = NULL;
  chain.info = fused_element_extend_info(self, chain.info);
  if (!fused_executor_run(self->executor, &chain, NULL, (FusedRun){0}, &error))
    return fused_element_fail(self, error);
  GstEvent *gap = new_gap(&self->qos.segment, input->buffer);
  advance_position(self, input->buffer);
  self->is_discont |= GST_BUFFER_IS_DISCONT(input->buffer);
  gst_clear_buffer(&input->buffer);
  if (gst_pad_push_event(self->srcpad, gap))
    return GST_FLOW_OK;
  if (GST_PAD_IS_FLUSHING(self->srcpad))
    return GST_FLOW_FLUSHING;
  return gst_pad_is_linked(self->srcpad) ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
}
