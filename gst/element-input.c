/* Turning an input buffer, real or deferred, into work to extend. */
#include "deferred.h"
#include "element-private.h"

/* A deferred frame that cannot be extended is read like any other, which computes it. */
static const FusedWork *work_to_extend(GstFusedElement *self, GstBuffer *buffer) {
  const FusedWork *work = fused_deferred_peek(buffer);
  if (!work || work->n_readings == FUSED_MAX_READINGS ||
      fused_wishes_conflict(&work->route->wishes, &self->settings->wishes) ||
      !fusion_picture_equal(fusion_op_output(work->op), &self->deal.stored.picture) ||
      gst_buffer_get_video_crop_meta(buffer))
    return NULL;
  return work;
}

static gboolean start_work(GstFusedElement *self, FusedInput *input, GError **error) {
  FusedWork *work = &input->work;
  const FusedWork *upstream = work_to_extend(self, input->buffer);
  if (upstream) {
    *work = *upstream;
    return TRUE;
  }
  if (!fused_frame_init(&work->source, input->buffer, &self->deal.stored, error))
    return FALSE;
  work->n_readings = 0;
  work->route = fused_cache_source_route(&self->cache, fused_frame_memory(&work->source));
  work->op = fused_cache_read(&self->cache, &work->source, error);
  return work->op != NULL;
}

/* Most producers put a crop meta's size in their caps, but some put the whole frame's. */
static GstFlowReturn follow_visible_size(GstFusedElement *self, const FusionPicture *visible) {
  const FusionPicture *in = &self->deal.in.picture;
  if (visible->width == in->width && visible->height == in->height)
    return GST_FLOW_OK;
  self->visible_width = visible->width;
  self->visible_height = visible->height;
  self->is_negotiated = FALSE;
  return fused_element_catch_up(self);
}

static GBytes *crop_geometry(GBytes *geometry, const FusedFrame *frame) {
  const GstFusedGeometry *record = fused_geometry_at(geometry, 0);
  const FusionPicture whole = {
      .width = (int)record->width, .height = (int)record->height, .slots = 1};
  g_autoptr(FusedStep) step = fused_step_new_placed(NULL, &whole, &frame->picture);
  step->placements[0] = fused_placement_shifted(0, -frame->left, -frame->top, &frame->picture);
  return fused_step_compose(step, geometry);
}

/* A single frame's meta that no longer fits was left by some foreign element, and is ignored. */
static gboolean read_geometry(GstFusedElement *self, FusedInput *input, GError **error) {
  GBytes *geometry = fused_records_get(input->buffer, FUSED_GEOMETRY);
  const FusionPicture *in = &self->deal.in.picture;
  const FusedFrame *source = &input->work.source;
  if (!geometry)
    return TRUE;
  const GstFusedGeometry *record = fused_geometry_at(geometry, 0);
  const guint slots = fused_records_header(geometry)->n_records;
  const gboolean fits = record->width == (guint)in->width && record->height == (guint)in->height;
  if (slots != (guint)in->slots || (slots > 1 && !fits))
    return fused_bad_input(error,
                           "The geometry meta has %u slots of %ux%u, but the caps have %s=%d with "
                           "slots of %dx%d",
                           slots, record->width, record->height, FUSED_BATCH_FIELD, in->slots,
                           in->width, in->height);
  if (fits)
    input->geometry = g_bytes_ref(geometry);
  else if (source->buffer == input->buffer && source->is_cropped &&
           record->width >= (guint)(source->left + in->width) &&
           record->height >= (guint)(source->top + in->height))
    input->geometry = crop_geometry(geometry, source);
  return TRUE;
}

static GstFlowReturn process(GstFusedElement *self, FusedInput *input) {
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  GError *error = NULL;
  GstFlowReturn flow = fused_element_catch_up(self);
  if (flow != GST_FLOW_OK)
    return flow;
  if (!start_work(self, input, &error))
    return fused_element_fail(self, error);
  if ((flow = follow_visible_size(self, fusion_op_output(input->work.op))) != GST_FLOW_OK)
    return flow;
  if (!read_geometry(self, input, &error))
    return fused_element_fail(self, error);
  self->has_streamed = TRUE;
  __atomic_fetch_add(&self->frames, 1, __ATOMIC_RELAXED);
  return klass->process ? klass->process(self, input)
                        : fused_element_emit(self, input, self->step, TRUE);
}

static void sync_controllers(GstFusedElement *self, GstBuffer *buffer) {
  if (!gst_object_has_active_control_bindings(GST_OBJECT(self)) ||
      self->segment.format != GST_FORMAT_TIME)
    return;
  const GstClockTime time =
      gst_segment_to_stream_time(&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (GST_CLOCK_TIME_IS_VALID(time))
    gst_object_sync_values(GST_OBJECT(self), time);
}

GstFlowReturn fused_element_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstFusedElement *self = GST_FUSED_ELEMENT(parent);
  FusedInput input = {.buffer = buffer};
  sync_controllers(self, buffer);
  const GstFlowReturn flow = process(self, &input);
  gst_clear_buffer(&input.buffer);
  g_clear_pointer(&input.geometry, g_bytes_unref);
  g_clear_pointer(&input.reading, fused_reading_unref);
  return flow;
}
