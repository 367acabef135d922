/* Saves what the job's "chain" should make of its input, as floats in [slot][channel][y][x],
 * for one slot in "slot-step". After tone mapping, each slot's light_slack() follows it. */
#include "tests/reference/reference.h"
#include "tests/benchmarks/worker.h"

#include <gst/app/gstappsrc.h>

/* The reference takes its formats from negotiated caps. */
static GstElement *negotiate(const char *chain, GstBuffer *input, GstCaps *caps) {
  GError *error = NULL;
  g_autofree char *launch = g_strdup_printf("appsrc name=src ! %s ! fakesink", chain);
  GstElement *pipeline = gst_parse_launch(launch, &error);
  must_succeed(error);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "src");
  gst_app_src_set_caps(GST_APP_SRC(source), caps);
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  gst_app_src_push_buffer(GST_APP_SRC(source), gst_buffer_ref(input));
  g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
      GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
    gst_message_parse_error(end, &error, NULL);
  must_succeed(error);
  return pipeline;
}

static float *append_picture(float *next, const Picture *picture) {
  for (int channel = 0; channel < picture->format.channels; channel++)
    for (gsize i = 0; i < plane_count(&picture->planes[channel]); i++)
      *next++ = (float)picture->planes[channel].samples[i];
  return next;
}

void render_reference(Job *job) {
  g_autoptr(GBytes) bytes = job_file(job, "input");
  g_autoptr(GstBuffer) input = gst_buffer_new_wrapped_bytes(bytes);
  g_autoptr(GstCaps) caps = gst_caps_from_string(job_text(job, "caps"));
  fail_unless(caps, "cannot parse %s", job_text(job, "caps"));
  g_autoptr(GstElement) pipeline = negotiate(job_text(job, "chain"), input, caps);
  g_autoptr(Step) last = chain_new(pipeline, job_text(job, "chain"), input, caps);
  const Format *format = &last->format;
  const gsize area = (gsize)format->size[0] * format->size[1];
  g_autofree float *samples =
      g_new(float, area * format->channels * format->slots * (1 + last->is_tone_mapped));
  float *next = samples;
  for (int slot = 0; slot < format->slots; slot += job_int(job, "slot-step")) {
    g_auto(Picture) picture = step_evaluate_stored(last, slot);
    next = append_picture(next, &picture);
    if (last->is_tone_mapped) {
      g_auto(Picture) slack = light_slack(last, slot, &picture);
      next = append_picture(next, &slack);
    }
  }
  job_save_output(job, samples, (next - samples) * sizeof *samples);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
