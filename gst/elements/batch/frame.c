#include "elements/batch/frame.h"

#include "meta/geometry.h"

enum { CACHE_LINE = 64, RC_BOX_HEADER = 32 };

static void clear_format(gpointer data) {
  BatchFormat *format = data;
  gst_structure_free(format->structure);
  gst_structure_free(format->key);
}

void batch_format_unref(BatchFormat *format) {
  g_atomic_rc_box_release_full(format, clear_format);
}

static void clear_piece(BatchPiece *piece) {
  gst_clear_buffer(&piece->buffer);
  fused_chain_release(&piece->chain);
  g_clear_pointer(&piece->geometry, g_bytes_unref);
}

BatchFrame *batch_frame_new(const GstFusedSourceInfo *source, BatchCounters *counters) {
  BatchFrame *frame = g_atomic_rc_box_new(BatchFrame);
  *frame = (BatchFrame){.source = *source,
                        .pieces = &frame->only_piece,
                        .counters = g_atomic_rc_box_acquire(counters)};
  return frame;
}

void batch_frame_prefetch(const BatchFrame *frame) {
  if (frame->n_pieces == 0)
    return;
  const BatchPiece *piece = frame->pieces;
  const FusedChain *chain = &piece->chain;
  const void *const objects[] = {frame, frame->counters, chain->op, chain->info};
  for (gsize offset = 0; offset < sizeof *piece; offset += CACHE_LINE)
    __builtin_prefetch((const char *)piece + offset);
  for (guint i = 0; i < G_N_ELEMENTS(objects); i++) /* a GRcBox has its count before its data */
    __builtin_prefetch((const char *)objects[i] - RC_BOX_HEADER, 1);
  __builtin_prefetch(chain->source.buffer, 1);
  __builtin_prefetch(chain->source_caps, 1);
  __builtin_prefetch(piece->geometry, 1);
}

static gboolean is_valid(const BatchPiece *piece, int slot) {
  return !piece->geometry || fused_geometry_at(piece->geometry, slot)->valid;
}

FusionSlots batch_piece_valid_slots(const BatchPiece *piece, int from) {
  const int slots = fusion_op_output(piece->chain.op)->slots;
  FusionSlots run = {from};
  while (run.first < slots && !is_valid(piece, run.first))
    run.first++;
  while (run.first + run.count < slots && is_valid(piece, run.first + run.count))
    run.count++;
  return run;
}

static void measure_now(gpointer frame, GstElement *element) {
  batch_frame_measure(frame, GST_FUSED_ELEMENT(element));
}

/* The room doubles whenever the count is a power of two. */
static BatchPiece *append_piece(BatchFrame *frame) {
  const guint count = frame->n_pieces++;
  if (count == 1) {
    frame->pieces = g_new(BatchPiece, 2);
    frame->pieces[0] = frame->only_piece;
  } else if (count > 1 && (count & (count - 1)) == 0) {
    frame->pieces = g_renew(BatchPiece, frame->pieces, (gsize)2 * count);
  }
  return &frame->pieces[count];
}

void batch_frame_add(BatchFrame *frame, const BatchPiece *piece, BatchFormat *format,
                     GstFusedElement *element) {
  const FusedAdopter adopter = {.element = GST_ELEMENT(element),
                                .frame = frame,
                                .measure = measure_now,
                                .unref_frame = (GDestroyNotify)batch_frame_unref};
  const FusedChain *chain = &piece->chain;
  BatchPiece *kept = append_piece(frame);
  *kept = *piece;
  /* A buffer that is not needed is freed by its source's thread, not by the batch's. */
  kept->buffer = fused_stack_takes_metas_of(piece->buffer) ? gst_buffer_ref(piece->buffer) : NULL;
  fused_chain_retain(chain);
  if (piece->geometry)
    g_bytes_ref(piece->geometry);
  if (!frame->format)
    frame->format = g_atomic_rc_box_acquire(format);
  for (int slot = 0; slot < fusion_op_output(chain->op)->slots; slot++)
    frame->n_slots += is_valid(piece, slot);
  for (guint i = 0; i < chain->n_measurements; i++) {
    fused_measurement_adopt(chain->measurements[i], frame->source.source_id, &adopter);
    frame->has_measurements = TRUE;
  }
}

BatchFrame *batch_frame_ref(BatchFrame *frame) {
  return g_atomic_rc_box_acquire(frame);
}

static void clear_frame(gpointer data) {
  BatchFrame *frame = data;
  for (guint i = 0; i < frame->n_pieces; i++)
    clear_piece(&frame->pieces[i]);
  if (frame->pieces != &frame->only_piece)
    g_free(frame->pieces);
  g_clear_pointer(&frame->format, batch_format_unref);
  g_clear_pointer(&frame->kept, gst_sample_unref);
  g_atomic_rc_box_release(frame->counters);
}

void batch_frame_unref(BatchFrame *frame) {
  g_atomic_rc_box_release_full(frame, clear_frame);
}

/* On the back end that the batch would have used, so that motion's history need not move. */
static void measure_alone(FusedChain chain, GstFusedElement *element) {
  g_autoptr(FusedDevice) device = fused_element_get_device(element);
  const FusedExecOptions options = fused_element_get_options((GstFusedConsumer *)element);
  FusedExecutor *executor = fused_element_get_executor(element);
  GError *error = NULL;
  chain.info = fused_chain_info_extend(chain.info, "", &options, device);
  if (!fused_executor_run(executor, &chain, NULL, (FusedRun){0}, &error))
    fused_element_fail(element, error);
  fused_chain_info_unref(chain.info);
  fused_executor_unref(executor);
}

void batch_frame_measure(BatchFrame *frame, GstFusedElement *element) {
  for (guint p = 0; frame->has_measurements && p < frame->n_pieces; p++) {
    const FusedChain *chain = &frame->pieces[p].chain;
    for (guint i = 0; i < chain->n_measurements; i++) {
      if (!fused_measurement_is_claimed(chain->measurements[i]))
        measure_alone(*chain, element);
      fused_measurement_wait(chain->measurements[i]);
    }
  }
}

void batch_frame_drop(BatchFrame *frame, GstFusedElement *element) {
  batch_frame_measure(frame, element);
  if (frame->n_slots > 0)
    __atomic_fetch_add(&frame->counters->dropped, 1, __ATOMIC_RELAXED);
  batch_frame_unref(frame);
}
