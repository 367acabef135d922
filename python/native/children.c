#include "children.h"

#include "detour.h"

static GstPadProbeReturn stamp_arrival(GstPad *pad, GstPadProbeInfo *info, gpointer bin) {
  GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
  GST_BUFFER_PTS(buffer) = GST_BUFFER_DTS(buffer) = gst_element_get_current_running_time(bin);
  return GST_PAD_PROBE_OK;
}

static void stamp_parts(GstElement *demuxer, GstPad *pad, gpointer bin) {
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, stamp_arrival, bin, NULL);
}

/* Over HTTP, Motion JPEG is a camera, and its frames have no times. */
static void set_up_multipart(GstElement *demuxer, GstElement *bin, StreamTraits *traits) {
  /* Otherwise decodebin holds megabytes of frames back while it waits for another stream. */
  g_object_set(demuxer, "single-stream", TRUE, NULL);
  if (!traits->is_http)
    return;
  g_atomic_int_set(&traits->is_live, TRUE);
  g_signal_connect(demuxer, "pad-added", G_CALLBACK(stamp_parts), bin);
}

/* Phones append previews, gain maps and videos to a photo. */
static GstPadProbeReturn pass_one_picture(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  if ((*(guint *)count)++ == 0)
    return GST_PAD_PROBE_OK;
  gst_buffer_unref(info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
  return GST_PAD_PROBE_HANDLED;
}

static void set_up_element(GstElement *bin, GstBin *parent, GstElement *element, gpointer data) {
  StreamTraits *traits = data;
  if (!has_type(parent, "GstDecodeBin") || GST_IS_BIN(element))
    return;
  detour_errors(element, bin);
  if (has_type(element, "GstMultipartDemux"))
    set_up_multipart(element, bin, traits);
  if (has_type(element, "GstJpegParse") && traits->is_jpeg_file) {
    g_autoptr(GstPad) output = gst_element_get_static_pad(element, "src");
    gst_pad_add_probe(output, GST_PAD_PROBE_TYPE_BUFFER, pass_one_picture, g_new0(guint, 1),
                      g_free);
  }
}

void children_set_up(GstElement *bin, StreamTraits *traits) {
  g_signal_connect(bin, "deep-element-added", G_CALLBACK(set_up_element), traits);
}
