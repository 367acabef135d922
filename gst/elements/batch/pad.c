/* A sink pad of fusedbatch: from one source's events and buffers to frames for the collector.
 * Nothing of a source's stream goes downstream as it is. */
#include "base/proposal.h"
#include "caps/light.h"
#include "caps/templates.h"
#include "elements/batch/batch.h"
#include "elements/batch/upstream.h"
#include "meta/geometry.h"

/* One frame is in the batch that is leaving, one waits, and the GPU may still read a third. */
#define HELD_BUFFERS 3
/* With `keep-frames`: in a sink's queue, in its last sample, and with the application. */
#define KEPT_BUFFERS 3
/* How long upstream has to answer a request for other caps. */
#define RENEGOTIATION_MICROSECONDS G_USEC_PER_SEC

static void drop(GstFusedBatch *self, BatchFrame *frame) {
  if (frame)
    batch_frame_drop(frame, &self->parent);
}

/* Takes `frame`. A frame that makes room is measured before the next one can leave. */
static GstFlowReturn submit(GstFusedBatch *self, GstFusedBatchPad *pad, BatchFrame *frame) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (gboolean is_done = FALSE; !is_done;) {
    BatchFrame *dropped = batch_collector_submit(&self->collector, &pad->source, frame, &flow);
    is_done = !dropped || dropped == frame;
    drop(self, dropped);
  }
  return flow;
}

static GstFlowReturn finish_frame(GstFusedBatch *self, GstFusedBatchPad *pad) {
  return pad->unfinished ? submit(self, pad, g_steal_pointer(&pad->unfinished)) : GST_FLOW_OK;
}

/* A buffer or gap with the time of an unfinished frame belongs to that. */
static GstFlowReturn begin_frame(GstFusedBatch *self, GstFusedBatchPad *pad, GstClockTime time,
                                 GstClockTime duration) {
  if (pad->unfinished && pad->unfinished->source.timestamp == time &&
      pad->unfinished->n_pieces < FUSION_MAX_SLOTS)
    return GST_FLOW_OK;
  const GstFlowReturn flow = finish_frame(self, pad);
  const GstFusedSourceInfo source =
      fused_source_info_new(pad->source.id, pad->frame_number++, &pad->segment, time, duration);
  pad->unfinished = batch_frame_new(&source, pad->counters);
  return flow;
}

static void find_liveness(GstFusedBatch *self, GstFusedBatchPad *pad) {
  gboolean is_live = FALSE;
  if (pad->knows_liveness)
    return;
  pad->knows_liveness = batch_upstream_ask_whether_live(GST_PAD(pad), &is_live);
  if (!pad->knows_liveness)
    return;
  GST_DEBUG_OBJECT(pad, "the source is %s", is_live ? "live" : "not live");
  batch_collector_set_live(&self->collector, &pad->source, is_live);
}

static void set_strict(GstFusedBatch *self, GstFusedBatchPad *pad, gboolean is_strict) {
  GST_OBJECT_LOCK(self);
  pad->is_strict = is_strict;
  GST_OBJECT_UNLOCK(self);
}

/* The other sources go on without this one. */
static GstFlowReturn give_up(GstFusedBatch *self, GstFusedBatchPad *pad, const GError *error) {
  fused_post_once(&pad->last_complaint, GST_ELEMENT(self), GST_MESSAGE_ERROR, error);
  batch_collector_set_eos(&self->collector, &pad->source, TRUE);
  return GST_FLOW_NOT_NEGOTIATED;
}

static void warn_of_other_light(GstFusedBatch *self, GstFusedBatchPad *pad) {
  g_autoptr(GError) warning = g_error_new(
      GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "%s has another transfer or gamut than sink_%u, and its values are carried under that one's "
      "name. Put fusedconvert tone-map=bt2390 in each source's chain",
      GST_PAD_NAME(pad), pad->format->source_id);
  fused_post_once(&pad->last_complaint, GST_ELEMENT(self), GST_MESSAGE_WARNING, warning);
}

/* What a fusedconvert with its defaults would do to the pad's frames; NULL if that is nothing. */
static FusionOp *new_adapter(GstFusedBatch *self, GstFusedBatchPad *pad) {
  const FusedCaps *own = &pad->parsed;
  FusionPicture agreed = pad->format->caps.picture;
  const FusedLight light = fused_light_or_default(&pad->format->caps);
  FusionToneMap tone_map;
  const FusionConversion conversion = {
      .tone_map = fused_light_choose_tone_map(FUSED_TONE_MAP_AUTO, own, &light, &tone_map)};
  if (fused_light_is_untrue(FUSED_TONE_MAP_AUTO, own, &light))
    warn_of_other_light(self, pad);
  agreed.slots = own->picture.slots;
  if (!conversion.tone_map && fusion_picture_equal(&own->picture, &agreed))
    return NULL;
  return fusion_op_new_conversion(&own->picture, &agreed, &conversion, NULL);
}

/* Compares the pad's caps with the batch's. If they differ, it asks upstream for others, and fails
 * only if upstream has none. */
static gboolean settle(GstFusedBatch *self, GstFusedBatchPad *pad) {
  const gboolean disagreed = pad->disagreement != NULL;
  g_clear_error(&pad->disagreement);
  g_clear_pointer(&pad->adapter, fusion_op_unref);
  if (batch_agree(self, pad, &pad->disagreement)) {
    pad->adapter = new_adapter(self, pad);
    pad->has_lost_frames = FALSE;
    pad->may_lose_colour = batch_imposes_grey(self, pad);
    return TRUE;
  }
  if (!batch_peer_could_agree(self, pad))
    return FALSE;
  if (!disagreed)
    pad->disagreed_at = g_get_monotonic_time();
  if (!disagreed || !pad->is_strict) {
    set_strict(self, pad, TRUE);
    gst_pad_push_event(GST_PAD(pad), gst_event_new_reconfigure());
  }
  return TRUE;
}

static void note_rate(GstFusedBatch *self, GstFusedBatchPad *pad) {
  GST_OBJECT_LOCK(self);
  pad->rate_n = pad->parsed.rate_n;
  pad->rate_d = pad->parsed.rate_d;
  GST_OBJECT_UNLOCK(self);
  g_atomic_int_set(&self->sources_changed, TRUE);
}

static gboolean take_caps(GstFusedBatch *self, GstFusedBatchPad *pad, GstEvent *event) {
  g_autoptr(GError) error = NULL;
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (pad->format && pad->caps && gst_caps_is_equal(caps, pad->caps))
    return TRUE;
  /* A lone source may decide a new format, after which its earlier frames could not leave. */
  finish_frame(self, pad);
  batch_collector_drain(&self->collector, &pad->source);
  gst_clear_caps(&pad->caps);
  if (!fused_caps_parse(&pad->parsed, caps, &error)) {
    g_prefix_error(&error, "%s: ", GST_PAD_NAME(pad));
    give_up(self, pad, error);
    return FALSE;
  }
  pad->caps = gst_caps_ref(caps);
  find_liveness(self, pad);
  if (g_atomic_int_get(&self->format_serial) == 0)
    batch_collector_let_first_decide(&self->collector, &pad->source);
  const gboolean has_hope = settle(self, pad);
  batch_collector_note_caps(&self->collector, &pad->source);
  if (has_hope)
    note_rate(self, pad);
  else
    give_up(self, pad, pad->disagreement);
  return has_hope;
}

/* Whether upstream has yet to act on our request for other caps. */
static gboolean is_renegotiating(GstFusedBatchPad *pad) {
  return batch_upstream_needs_reconfigure(GST_PAD(pad)) &&
         g_get_monotonic_time() - pad->disagreed_at < RENEGOTIATION_MICROSECONDS;
}

/* Sources whose chains ask for different back ends cannot share a launch. The later is read from
 * memory instead. */
static gboolean conflicts_with_others(GstFusedBatch *self, GstFusedBatchPad *pad,
                                      FusedChainInfo *info) {
  gboolean conflicts = FALSE;
  if (info == pad->info || info == pad->rejected)
    return info == pad->rejected;
  GST_OBJECT_LOCK(self);
  for (const GList *link = GST_ELEMENT(self)->sinkpads; link; link = link->next) {
    const GstFusedBatchPad *other = link->data;
    conflicts |= other != pad && other->info &&
                 fused_exec_options_conflict(&other->info->options, &info->options);
  }
  if (!conflicts) { /* at once, so that the next pad sees it */
    g_clear_pointer(&pad->info, fused_chain_info_unref);
    pad->info = fused_chain_info_ref(info);
    g_atomic_int_set(&self->sources_changed, TRUE);
  }
  GST_OBJECT_UNLOCK(self);
  g_clear_pointer(&pad->rejected, fused_chain_info_unref);
  pad->rejected = conflicts ? fused_chain_info_ref(info) : NULL;
  return conflicts;
}

static gboolean open_chain(GstFusedBatch *self, GstFusedBatchPad *pad, BatchPiece *piece,
                           const FusedExecOptions *options, GError **error) {
  FusedChain *chain = &piece->chain;
  if (!fused_cache_open_chain(&pad->cache, GST_ELEMENT(self), options, piece->buffer, &pad->parsed,
                              chain, error))
    return FALSE;
  if (conflicts_with_others(self, pad, chain->info) &&
      !fused_cache_start_chain(&pad->cache, piece->buffer, &pad->parsed, chain, error))
    return FALSE;
  if (chain->source.buffer == piece->buffer)
    chain->source_caps = pad->caps;
  const FusionPicture *visible = fusion_op_output(chain->op), *picture = &pad->parsed.picture;
  return (visible->width == picture->width && visible->height == picture->height) ||
         fused_bad_input(error,
                         "The crop meta leaves %dx%d of the caps' %dx%d; add fusedcropresize",
                         visible->width, visible->height, picture->width, picture->height);
}

static void warn_of_lost_colour(GstFusedBatch *self, GstFusedBatchPad *pad) {
  g_autoptr(GError) error =
      g_error_new(GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                  "%s loses its colour, since sink_%u decided on %s. Ask for a format after %s",
                  GST_PAD_NAME(pad), pad->format->source_id, pad->format->caps.picture.format->name,
                  GST_ELEMENT_NAME(self));
  fused_post_once(&pad->last_complaint, GST_ELEMENT(self), GST_MESSAGE_WARNING, error);
  pad->may_lose_colour = FALSE;
}

/* All sources would otherwise contend for the element's lock at every frame. */
static const BatchSettings *settings_of(GstFusedBatch *self, GstFusedBatchPad *pad) {
  const guint n_changes = g_atomic_int_get(&self->parent.n_changes);
  if (!pad->settings.base.schema || pad->n_changes != n_changes) {
    pad->settings = batch_get_settings(self);
    pad->n_changes = n_changes;
  }
  return &pad->settings;
}

/* Returns whether more buffers of the frame follow. */
static gboolean add_piece(GstFusedBatch *self, GstFusedBatchPad *pad, GstBuffer *buffer,
                          GError **error) {
  const BatchSettings *settings = settings_of(self, pad);
  BatchFrame *frame = pad->unfinished;
  BatchPiece piece = {.buffer = buffer};
  FusedChain *chain = &piece.chain;
  /* A failure to map in the launch would cost every source its frame. */
  if (!open_chain(self, pad, &piece, &settings->base.options, error) ||
      !fused_buffer_layout_locate(&chain->source, chain->info->device, error) ||
      !fused_geometry_read(buffer, &pad->parsed.picture, &chain->source, &piece.geometry, error))
    return FALSE;
  g_autoptr(GBytes) geometry = piece.geometry;
  if (pad->may_lose_colour && chain->source.picture.format->family != FUSION_GRAY)
    warn_of_lost_colour(self, pad);
  if (pad->adapter)
    chain->op = fused_cache_fuse(&pad->cache, chain->op, pad->adapter);
  if (settings->keep_frames && !frame->kept)
    frame->kept = gst_sample_new(chain->source.buffer, chain->source_caps, &pad->segment, NULL);
  batch_frame_add(frame, &piece, pad->format, &self->parent);
  return fused_geometry_is_continued(geometry);
}

/* A frame that cannot be used still takes its source's turn, so that the others are not held up. */
static void lose_frame(GstFusedBatch *self, GstFusedBatchPad *pad, GError *error) {
  g_prefix_error(&error, "%s drops a frame: ", GST_PAD_NAME(pad));
  fused_post_once(&pad->last_complaint, GST_ELEMENT(self), GST_MESSAGE_WARNING, error);
  g_error_free(error);
  __atomic_fetch_add(&pad->counters->dropped, 1, __ATOMIC_RELAXED);
}

GstFlowReturn batch_pad_take_buffer(GstFusedBatch *self, GstFusedBatchPad *pad, GstBuffer *buffer) {
  GError *error = NULL;
  if (!pad->caps)
    return GST_FLOW_NOT_NEGOTIATED;
  if ((pad->format_serial != (guint)g_atomic_int_get(&self->format_serial) && !settle(self, pad)) ||
      (pad->disagreement && !is_renegotiating(pad)))
    return give_up(self, pad, pad->disagreement);
  find_liveness(self, pad);
  const GstFlowReturn flow =
      begin_frame(self, pad, GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer));
  __atomic_fetch_add(&self->parent.frames, 1, __ATOMIC_RELAXED);
  if (pad->unfinished->n_pieces == 0)
    __atomic_fetch_add(&pad->counters->frames, 1, __ATOMIC_RELAXED);
  pad->has_lost_frames |= pad->disagreement != NULL;
  if (pad->disagreement)
    error = g_error_copy(pad->disagreement);
  else if (add_piece(self, pad, buffer, &error))
    return flow;
  if (error)
    lose_frame(self, pad, error);
  return finish_frame(self, pad);
}

static void take_gap(GstFusedBatch *self, GstFusedBatchPad *pad, GstEvent *event) {
  GstClockTime time = GST_CLOCK_TIME_NONE, duration = GST_CLOCK_TIME_NONE;
  gst_event_parse_gap(event, &time, &duration);
  find_liveness(self, pad);
  begin_frame(self, pad, time, duration);
  finish_frame(self, pad);
}

static void take_eos(GstFusedBatch *self, GstFusedBatchPad *pad) {
  finish_frame(self, pad);
  if (pad->has_lost_frames)
    fused_post_once(&pad->last_complaint, GST_ELEMENT(self), GST_MESSAGE_ERROR, pad->disagreement);
  batch_collector_set_eos(&self->collector, &pad->source, TRUE);
}

static void forget_frames(GstFusedBatch *self, GstFusedBatchPad *pad) {
  drop(self, batch_collector_withdraw(&self->collector, &pad->source));
  drop(self, g_steal_pointer(&pad->unfinished));
  gst_segment_init(&pad->segment, GST_FORMAT_UNDEFINED);
}

gboolean batch_pad_take_event(GstFusedBatch *self, GstFusedBatchPad *pad, GstEvent *event) {
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    return take_caps(self, pad, event);
  case GST_EVENT_STREAM_START:
    pad->knows_liveness = FALSE;
    set_strict(self, pad, FALSE);
    batch_collector_set_eos(&self->collector, &pad->source, FALSE);
    break;
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment(event, &pad->segment);
    break;
  case GST_EVENT_GAP:
    take_gap(self, pad, event);
    break;
  case GST_EVENT_EOS:
    take_eos(self, pad);
    break;
  case GST_EVENT_FLUSH_START:
    batch_collector_set_flushing(&self->collector, &pad->source, TRUE);
    break;
  case GST_EVENT_FLUSH_STOP:
    forget_frames(self, pad);
    batch_collector_set_flushing(&self->collector, &pad->source, FALSE);
    break;
  default:
    break;
  }
  return TRUE;
}

gboolean batch_pad_answer(GstFusedBatch *self, GstFusedBatchPad *pad, GstQuery *query) {
  switch (GST_QUERY_TYPE(query)) {
  case GST_QUERY_CAPS:
    batch_query_caps(self, pad, query);
    return TRUE;
  case GST_QUERY_ACCEPT_CAPS:
    fused_pad_answer_accept_caps(GST_PAD(pad), query);
    return TRUE;
  case GST_QUERY_ALLOCATION:
    return fused_element_propose_allocation(
        &self->parent, query,
        HELD_BUFFERS + (batch_get_settings(self).keep_frames ? KEPT_BUFFERS : 0));
  case GST_QUERY_CUSTOM:
    if (!gst_query_get_structure(query) ||
        !gst_structure_has_name(gst_query_get_structure(query), FUSED_SOURCE_QUERY))
      return gst_pad_query_default(GST_PAD(pad), GST_OBJECT(self), query);
    gst_structure_set(gst_query_writable_structure(query), "source", G_TYPE_UINT, pad->source.id,
                      NULL);
    return TRUE;
  case GST_QUERY_DRAIN:
    finish_frame(self, pad);
    batch_collector_drain(&self->collector, &pad->source);
    return TRUE;
  case GST_QUERY_CONTEXT:
    return fused_element_answer_context(&self->parent, query) ||
           gst_pad_query_default(GST_PAD(pad), GST_OBJECT(self), query);
  default:
    return !GST_QUERY_IS_SERIALIZED(query) &&
           gst_pad_query_default(GST_PAD(pad), GST_OBJECT(self), query);
  }
}

void batch_pad_reset(GstFusedBatch *self, GstFusedBatchPad *pad) {
  forget_frames(self, pad);
  GST_OBJECT_LOCK(self);
  g_autoptr(BatchFormat) format = g_steal_pointer(&pad->format);
  FusedChainInfo *info = g_steal_pointer(&pad->info);
  pad->rate_n = pad->rate_d = 0;
  pad->is_strict = FALSE;
  GST_OBJECT_UNLOCK(self);
  g_atomic_int_set(&self->sources_changed, TRUE);
  g_clear_pointer(&info, fused_chain_info_unref);
  g_clear_pointer(&pad->rejected, fused_chain_info_unref);
  gst_clear_caps(&pad->caps);
  g_clear_error(&pad->disagreement);
  g_clear_pointer(&pad->last_complaint, g_free);
  g_clear_pointer(&pad->adapter, fusion_op_unref);
  fused_cache_clear(&pad->cache);
  pad->has_lost_frames = pad->knows_liveness = FALSE;
  pad->frame_number = 0;
}
