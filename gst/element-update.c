/* Taking up new settings and caps, or keeping the last good ones. */
#include "element-private.h"

void fused_element_set_device(GstFusedElement *self, FusedDevice *device) {
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedDevice) old = self->device;
  self->device = device ? fused_device_ref(device) : NULL;
  GST_OBJECT_UNLOCK(self);
}

void fused_element_set_last_step(GstFusedElement *self, FusedStep *step) {
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedStep) old = self->last_step;
  self->last_step = step ? fused_step_ref(step) : NULL;
  GST_OBJECT_UNLOCK(self);
}

void fused_element_find_device_early(GstFusedElement *self) {
  const FusedWishes wishes = fused_element_wishes(self);
  if (wishes.backend == FUSED_BACKEND_CPU)
    return;
  g_autoptr(FusedDevice) device =
      fused_device_find(GST_ELEMENT(self), wishes.device_id, self->device, NULL);
  fused_element_set_device(self, device);
}

/* With `backend=auto` and no device named, it is no fault that there is none. */
static gboolean find_device(GstFusedElement *self, const FusedWishes *wishes, gboolean cuda_output,
                            FusedDevice **device, GError **error) {
  g_autoptr(GError) cause = NULL;
  if (wishes->backend == FUSED_BACKEND_CPU && !cuda_output)
    return TRUE;
  *device = fused_device_find(GST_ELEMENT(self), wishes->device_id, self->device, &cause);
  if (*device && (*device)->no_compiler && wishes->backend == FUSED_BACKEND_CUDA)
    cause = g_error_copy((*device)->no_compiler);
  if (!cause)
    return TRUE;
  if (wishes->device_id >= 0 && !*device)
    g_prefix_error(&cause, "cuda-device-id=%d: CUDA device %d cannot be used: ", wishes->device_id,
                   wishes->device_id);
  else if (wishes->backend == FUSED_BACKEND_CUDA)
    g_prefix_error(&cause, "backend=cuda cannot be used: ");
  else if (cuda_output)
    g_prefix_error(&cause, "The output cannot be in CUDA memory: ");
  else
    return TRUE;
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

static gboolean check(GstFusedElement *self, const FusedSettings *settings, GError **error) {
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  return !klass->check || klass->check(settings, error);
}

gboolean fused_element_check_start(GstFusedElement *self) {
  g_autoptr(GError) error = NULL;
  g_autoptr(FusedDevice) device = NULL;
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedSettings) wanted = fused_settings_copy(self->wanted);
  GST_OBJECT_UNLOCK(self);
  if (check(self, wanted, &error) && find_device(self, &wanted->wishes, FALSE, &device, &error))
    return TRUE;
  fused_post_error(GST_ELEMENT(self), GST_MESSAGE_ERROR, error);
  return FALSE;
}

static gboolean same_fusing(const FusedSettings *a, const FusedSettings *b) {
  return a && a->fuse == b->fuse && memcmp(&a->wishes, &b->wishes, sizeof a->wishes) == 0;
}

static void announce_caps(GstFusedElement *self, GstCaps *caps) {
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->srcpad);
  if (current && gst_caps_is_equal(current, caps))
    return;
  self->outlet.is_current = FALSE;
  if (!gst_pad_push_event(self->srcpad, gst_event_new_caps(caps)))
    gst_pad_mark_reconfigure(self->srcpad);
}

static void take_settings(GstFusedElement *self, const FusedSettings *settings) {
  FusedSettings *copy = fused_settings_copy(settings);
  const gboolean must_tell = self->settings && !same_fusing(self->settings, settings);
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedSettings) old = self->settings;
  self->settings = copy;
  GST_OBJECT_UNLOCK(self);
  if (must_tell) { /* upstream decides by our wishes whether to defer, and which pool to use */
    g_clear_pointer(&self->cache.route_in, fused_route_unref);
    gst_pad_push_event(self->sinkpad, gst_event_new_reconfigure());
  }
}

static gboolean vet_output(GstFusedElement *self, const FusedSettings *settings,
                           const GstCaps *caps, const FusedDeal *deal, GError **error);

/* Goes through a negotiation without taking its result. */
static gboolean vet_input(GstFusedElement *self, const FusedSettings *settings,
                          const GstCaps *input, GError **error) {
  FusedDeal deal;
  if (!check(self, settings, error))
    return FALSE;
  g_autoptr(GstCaps) output = fused_element_choose_caps(self, settings, input, &deal, error);
  g_autoptr(FusedStep) step =
      output ? GST_FUSED_ELEMENT_GET_CLASS(self)->prepare(self, settings, &deal, error) : NULL;
  return step && vet_output(self, settings, output, &deal, error);
}

/* With the settings that it will try, or those that it would fall back on. */
static gboolean vet_receiver(GstFusedElement *receiver, const GstCaps *input, GError **error) {
  g_autoptr(GError) refusal = NULL;
  GST_PAD_STREAM_LOCK(receiver->sinkpad);
  g_autoptr(FusedSettings) expected = fused_element_copy_expected_settings(receiver);
  const gboolean ok = GST_PAD_IS_FLUSHING(receiver->sinkpad) || !receiver->settings ||
                      vet_input(receiver, expected, input, &refusal) ||
                      vet_input(receiver, receiver->settings, input, error);
  GST_PAD_STREAM_UNLOCK(receiver->sinkpad);
  if (!ok)
    g_prefix_error(error, "%s would refuse the new output: ", GST_OBJECT_NAME(receiver));
  return ok;
}

/* Caps cannot say all that a fused element needs, and once they are sent there is no way back. */
static gboolean vet_output(GstFusedElement *self, const FusedSettings *settings,
                           const GstCaps *caps, const FusedDeal *deal, GError **error) {
  FusedWishes neighbours[FUSED_MAX_NEIGHBOURS];
  if ((!settings->fuse || fused_find_neighbours(self->srcpad, neighbours) == 0) &&
      !fusion_picture_check_storable(&deal->out.picture, error))
    return FALSE;
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->srcpad);
  if (current && gst_caps_is_equal(current, caps))
    return TRUE;
  g_autoptr(GPtrArray) receivers = fused_find_receivers(self->srcpad);
  for (guint i = 0; i < receivers->len; i++)
    if (!vet_receiver(receivers->pdata[i], caps, error))
      return FALSE;
  return TRUE;
}

/* Changes nothing unless it succeeds. */
static gboolean try_settings(GstFusedElement *self, const FusedSettings *settings,
                             gboolean renegotiate, GError **error) {
  const GstFusedElementClass *klass = GST_FUSED_ELEMENT_GET_CLASS(self);
  g_autoptr(GstCaps) caps = NULL;
  g_autoptr(FusedDevice) device = NULL;
  FusedDeal deal = self->deal;
  if (!check(self, settings, error))
    return FALSE;
  if (renegotiate || !same_fusing(self->settings, settings) ||
      (klass->keeps_caps && !klass->keeps_caps(self, settings))) {
    caps = fused_element_choose_caps(self, settings, self->sink_caps, &deal, error);
    if (!caps || !find_device(self, &settings->wishes, deal.out.cuda, &device, error))
      return FALSE;
    if (self->has_streamed && settings != self->settings &&
        !vet_output(self, settings, caps, &deal, error))
      return FALSE;
  }
  FusedStep *step = klass->prepare(self, settings, &deal, error);
  if (!step)
    return FALSE;

  take_settings(self, settings);
  g_clear_pointer(&self->step, fused_step_unref);
  self->step = step;
  self->deal = deal;
  if (!self->has_streamed)
    fused_element_set_last_step(self, step);
  if (caps && device != self->device) {
    fused_element_set_device(self, device);
    g_clear_pointer(&self->cache.route_in, fused_route_unref);
  }
  if (caps)
    announce_caps(self, caps);
  return TRUE;
}

/* One bad value must not hold back the others. */
static void take_what_works(GstFusedElement *self, const FusedSettings *wanted) {
  for (guint i = 0; i < wanted->schema->n_properties; i++) {
    if (!fused_settings_differ_at(self->settings, wanted, i))
      continue;
    g_autoptr(FusedSettings) trial = fused_settings_copy(self->settings);
    g_autoptr(GError) refusal = NULL;
    fused_settings_take_over(trial, wanted, i);
    try_settings(self, trial, FALSE, &refusal);
  }
}

/* A pad sends refused caps again before every event and buffer, so say each thing once. */
static void complain(GstFusedElement *self, GstMessageType type, const GError *error) {
  g_autofree char *last = self->last_complaint;
  self->last_complaint = g_strdup_printf("%d %s", type, error->message);
  if (g_strcmp0(last, self->last_complaint) != 0)
    fused_post_error(GST_ELEMENT(self), type, error);
}

static GstFlowReturn give_up(GstFusedElement *self, const GError *error) {
  self->is_negotiated = FALSE;
  if (GST_PAD_IS_FLUSHING(self->srcpad))
    return GST_FLOW_FLUSHING;
  /* Caps that do not match are upstream's to report: it may well have others to try. */
  const gboolean is_mismatch = g_error_matches(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION);
  complain(self, is_mismatch ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR, error);
  return GST_FLOW_NOT_NEGOTIATED;
}

GstFlowReturn fused_element_update(GstFusedElement *self, gboolean renegotiate) {
  g_autoptr(GError) error = NULL, second_error = NULL;
  if (!self->sink_caps)
    return GST_FLOW_NOT_NEGOTIATED;
  GST_OBJECT_LOCK(self);
  g_autoptr(FusedSettings) wanted = fused_settings_copy(self->wanted);
  g_atomic_int_set(&self->is_dirty, FALSE);
  GST_OBJECT_UNLOCK(self);

  if (try_settings(self, wanted, renegotiate, &error)) {
    g_clear_pointer(&self->last_complaint, g_free);
  } else if (self->has_streamed &&
             (!renegotiate || try_settings(self, self->settings, TRUE, &second_error))) {
    complain(self, GST_MESSAGE_WARNING, error);
    take_what_works(self, wanted);
  } else {
    return give_up(self, error);
  }
  self->is_negotiated = TRUE;
  return GST_FLOW_OK;
}

GstFlowReturn fused_element_catch_up(GstFusedElement *self) {
  const gboolean renegotiate = gst_pad_check_reconfigure(self->srcpad) || !self->is_negotiated;
  if (renegotiate)
    self->outlet.is_current = FALSE;
  if (renegotiate || g_atomic_int_get(&self->is_dirty)) {
    const GstFlowReturn flow = fused_element_update(self, renegotiate);
    if (flow != GST_FLOW_OK)
      return flow;
  }
  if (!self->outlet.is_current)
    fused_outlet_survey(&self->outlet, self->srcpad);
  return GST_FLOW_OK;
}
