/* Taking up new settings and caps, or keeping the last good ones. */
#include "base/transform-private.h"

void fused_transform_set_last_step(GstFusedTransform *self, FusedStep *step) {
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedStep) old = self->last_step;
  self->last_step = step ? fused_step_ref(step) : NULL;
  GST_OBJECT_UNLOCK(self);
}

/* Caps cannot say all that a fused element needs, and once they are sent there is no way back. */
static gboolean try_output(GstFusedTransform *self, const FusedSettings *settings,
                           const GstCaps *caps, const FusedNegotiated *negotiated, GError **error) {
  FusedNeighbours neighbours = {0};
  fused_neighbours_find(&neighbours, self->parent.srcpad, TRUE);
  /* The walk cannot see that a converter on the way is at work, but the last query did. */
  const gboolean stores =
      !settings->fuse || neighbours.count == 0 || self->parent.neighbours.obstacle;
  fused_neighbours_clear(&neighbours);
  if (stores && !fusion_picture_check_storable(&negotiated->out.picture, error))
    return FALSE;
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->parent.srcpad);
  return (current && gst_caps_is_equal(current, caps)) ||
         fused_neighbours_try_caps(self->parent.srcpad, caps, error);
}

/* Goes through a negotiation without taking its result. */
static gboolean try_input(GstFusedTransform *self, const FusedSettings *settings,
                          const GstCaps *input, GError **error) {
  FusedNegotiated negotiated;
  if (!fused_element_check_settings(&self->parent, settings, error))
    return FALSE;
  g_autoptr(GstCaps) output =
      fused_transform_choose_caps(self, settings, input, &negotiated, error);
  g_autoptr(FusedStep) step =
      output ? GST_FUSED_TRANSFORM_GET_CLASS(self)->build_step(self, settings, &negotiated, error)
             : NULL;
  return step && try_output(self, settings, output, &negotiated, error);
}

gboolean fused_transform_try_caps(GstFusedTransform *self, const GstCaps *caps, GError **error) {
  if (!self->parent.settings)
    return TRUE;
  g_autoptr(GPtrArray) settings = fused_transform_promise_settings(self);
  for (guint i = 0; i + 1 < settings->len; i++) {
    g_autoptr(GError) refusal = NULL;
    if (try_input(self, settings->pdata[i], caps, &refusal))
      return TRUE;
  }
  return try_input(self, self->parent.settings, caps, error);
}

/* All that new settings or caps lead to, before any of it is taken. */
typedef struct {
  const FusedSettings *settings;
  FusedNegotiated negotiated;
  GstCaps *caps;       /* NULL if the present ones stay */
  FusedDevice *device; /* goes with `caps` */
  FusedStep *step;
} Update;

static void clear_update(Update *update) {
  gst_clear_caps(&update->caps);
  g_clear_pointer(&update->device, fused_device_unref);
  g_clear_pointer(&update->step, fused_step_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Update, clear_update)

static gboolean keeps_caps(const GstFusedTransform *self, const FusedSettings *settings) {
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  return self->parent.settings && fused_settings_fuse_alike(self->parent.settings, settings) &&
         (!klass->keeps_caps || klass->keeps_caps(self, settings));
}

static gboolean build(GstFusedTransform *self, gboolean renegotiate, Update *update,
                      GError **error) {
  const FusedSettings *settings = update->settings;
  FusedNegotiated *negotiated = &update->negotiated;
  if (!fused_element_check_settings(&self->parent, settings, error))
    return FALSE;
  if (renegotiate || !keeps_caps(self, settings)) {
    update->caps = fused_transform_choose_caps(self, settings, self->sink_caps, negotiated, error);
    if (!update->caps || !fused_element_find_device(&self->parent, &settings->options,
                                                    negotiated->out.cuda, &update->device, error))
      return FALSE;
    if (self->has_streamed && settings != self->parent.settings &&
        !try_output(self, settings, update->caps, negotiated, error))
      return FALSE;
  }
  update->step = GST_FUSED_TRANSFORM_GET_CLASS(self)->build_step(self, settings, negotiated, error);
  return update->step != NULL;
}

static void commit(GstFusedTransform *self, Update *update) {
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  if (klass->commit)
    klass->commit(self, update->settings, &update->negotiated);
  if (fused_element_commit_settings(&self->parent, update->settings))
    gst_pad_push_event(self->sinkpad, gst_event_new_reconfigure());
  g_clear_pointer(&self->step, fused_step_unref);
  self->step = g_steal_pointer(&update->step);
  self->parent.negotiated = update->negotiated;
  if (!self->has_streamed)
    fused_transform_set_last_step(self, self->step);
  if (update->caps) {
    fused_element_set_device(&self->parent, update->device);
    fused_element_set_caps(&self->parent, update->caps);
  }
}

/* Changes nothing unless it succeeds. */
static gboolean apply(GstFusedTransform *self, const FusedSettings *settings, gboolean renegotiate,
                      GError **error) {
  g_auto(Update) update = {.settings = settings, .negotiated = self->parent.negotiated};
  if (!build(self, renegotiate, &update, error)) {
    GST_DEBUG_OBJECT(self, "settings or caps refused: %s", (*error)->message);
    return FALSE;
  }
  commit(self, &update);
  return TRUE;
}

/* One bad value must not hold back the others. */
static void take_what_works(GstFusedTransform *self, const FusedSettings *wanted) {
  for (guint i = 0; i < wanted->schema->n_properties; i++) {
    if (!fused_settings_differ_at(self->parent.settings, wanted, i))
      continue;
    g_autoptr(FusedSettings) trial = fused_settings_copy(self->parent.settings);
    g_autoptr(GError) refusal = NULL;
    fused_settings_take_over(trial, wanted, i);
    apply(self, trial, FALSE, &refusal);
  }
}

static gboolean apply_quietly(GstFusedTransform *self, const FusedSettings *settings) {
  g_autoptr(GError) refusal = NULL;
  return apply(self, settings, TRUE, &refusal);
}

static gboolean output_caps_still_serve(GstFusedTransform *self) {
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->parent.srcpad);
  g_autoptr(GstCaps) taken =
      self->is_negotiated && current ? gst_pad_peer_query_caps(self->parent.srcpad, current) : NULL;
  return taken && gst_caps_can_intersect(taken, current);
}

/* Renegotiates without the wanted settings. The last resort skips the trial of the output, since
 * the neighbour that would refuse it may never get a frame, and else says why itself. */
static gboolean fall_back(GstFusedTransform *self, const GPtrArray *promises) {
  g_autoptr(FusedSettings) last_good = fused_settings_copy(self->parent.settings);
  if (apply_quietly(self, last_good))
    return TRUE;
  for (guint i = 0; i < promises->len; i++)
    if (apply_quietly(self, promises->pdata[i]))
      return TRUE;
  return output_caps_still_serve(self) || apply_quietly(self, self->parent.settings);
}

static GstFlowReturn give_up(GstFusedTransform *self, const GError *error) {
  self->is_negotiated = FALSE;
  if (GST_PAD_IS_FLUSHING(self->parent.srcpad))
    return GST_FLOW_FLUSHING;
  /* Caps that do not match are upstream's to report: it may well have others to try. */
  const gboolean is_mismatch = g_error_matches(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION);
  fused_post_once(&self->last_complaint, GST_ELEMENT(self),
                  is_mismatch ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR, error);
  return GST_FLOW_NOT_NEGOTIATED;
}

GstFlowReturn fused_transform_update(GstFusedTransform *self, gboolean renegotiate) {
  g_autoptr(GError) error = NULL;
  if (!self->sink_caps)
    return GST_FLOW_NOT_NEGOTIATED;
  g_autoptr(GPtrArray) promises = fused_transform_take_promises(self);
  g_autoptr(FusedSettings) wanted = fused_element_take_wanted(&self->parent);
  /* New input under the same settings leaves no choice, so a trial would only repeat the rest of
   * the chain's negotiation. */
  const gboolean has_no_choice = !self->is_negotiated && self->parent.settings &&
                                 promises->len == 0 &&
                                 fused_settings_are_equal(wanted, self->parent.settings);
  if (apply(self, has_no_choice ? self->parent.settings : wanted, renegotiate, &error)) {
    g_clear_pointer(&self->last_complaint, g_free);
  } else if (self->has_streamed && (!renegotiate || fall_back(self, promises))) {
    fused_post_once(&self->last_complaint, GST_ELEMENT(self), GST_MESSAGE_WARNING, error);
    take_what_works(self, wanted);
  } else {
    return give_up(self, error);
  }
  self->is_negotiated = TRUE;
  return GST_FLOW_OK;
}

/* As gst_pad_check_reconfigure(), without the pad's lock for a steady frame. */
static gboolean check_reconfigure(GstPad *pad) {
  return g_atomic_int_get(&GST_OBJECT_FLAGS(pad)) & GST_PAD_FLAG_NEED_RECONFIGURE &&
         gst_pad_check_reconfigure(pad);
}

static GstFlowReturn catch_up_once(GstFusedTransform *self) {
  const gboolean renegotiate = check_reconfigure(self->parent.srcpad) || !self->is_negotiated;
  if (renegotiate)
    self->parent.allocation.is_current = FALSE;
  if (renegotiate || g_atomic_int_get(&self->parent.is_dirty)) {
    const GstFlowReturn flow = fused_transform_update(self, renegotiate);
    if (flow != GST_FLOW_OK)
      return flow;
  }
  fused_element_decide_allocation(&self->parent);
  return GST_FLOW_OK;
}

/* A fusedbatch asks for other caps when it sees ours, and would have to drop a frame in those. */
GstFlowReturn fused_transform_catch_up(GstFusedTransform *self) {
  const gboolean was_settled = self->parent.allocation.is_current;
  const GstFlowReturn flow = catch_up_once(self);
  return flow == GST_FLOW_OK && !was_settled && gst_pad_needs_reconfigure(self->parent.srcpad)
             ? catch_up_once(self)
             : flow;
}
