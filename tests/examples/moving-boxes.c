/* Runs a launch line, and gives each frame that leaves the element called "boxes" 50 regions that
 * differ from the frame before's. Prints how many frames there were. */
#include <gst/video/video.h>

static GstPadProbeReturn add_boxes(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const guint frame = (*(guint *)data)++;
  info->data = gst_buffer_make_writable(info->data);
  for (guint k = 0; k < 50; k++)
    gst_buffer_add_video_region_of_interest_meta(info->data, "person", (37 * k + 5 * frame) % 400,
                                                 (53 * k + 3 * frame) % 200, 20 + 3 * k + frame % 9,
                                                 40 + 2 * k + frame % 7);
  return GST_PAD_PROBE_OK;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = gst_parse_launchv((const char **)argv + 1, &error);
  guint frames = 0;
  if (!error) {
    g_autoptr(GstElement) boxes = gst_bin_get_by_name(GST_BIN(pipeline), "boxes");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(boxes, "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, add_boxes, &frames, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
      gst_message_parse_error(end, &error, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
  if (error)
    g_printerr("%s\n", error->message);
  g_print("%u frames\n", frames);
  return error != NULL;
}
