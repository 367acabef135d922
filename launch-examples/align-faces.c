/* Attaches boxes and landmarks to a frame, as a face detector would, and gets the faces aligned for
 * ArcFace. Each is saved as face-N.ppm.
 *
 *   align-faces PHOTO-OR-VIDEO x,y,x,y,x,y,x,y,x,y...
 *
 * A face is its eyes, its nose and the corners of its mouth, each pair from the picture's left. */
#include <gst/app/gstappsink.h>
#include <gst/fused/meta.h>
#include <gst/video/video.h>
#include <stdio.h>

#define SIDE 112
#define N_NUMBERS 10
#define PIPELINE                                                                                   \
  "filesrc name=file ! decodebin ! fusedwarp name=align roi-type=face width=112 height=112 "       \
  "template=<<38.2946,51.6963>,<73.5318,51.5014>,<56.0252,71.7366>,<41.5493,92.3655>,"             \
  "<70.7299,92.2041>> ! fusedconvert layout=nhwc ! other/tensors,types=uint8 "                     \
  "! appsink name=sink sync=false"

typedef struct {
  double points[N_NUMBERS]; /* pixel i covers i to i + 1 */
} Face;

static gboolean parse_face(const char *text, Face *face) {
  for (int i = 0; i < N_NUMBERS; i++) {
    char *end = NULL;
    face->points[i] = g_ascii_strtod(text, &end);
    if (end == text || *end != (i < N_NUMBERS - 1 ? ',' : '\0') || !(ABS(face->points[i]) < 1e6))
      return FALSE;
    text = end + 1;
  }
  return TRUE;
}

static void attach(GstBuffer *frame, const Face *face, int id) {
  double low[2] = {G_MAXINT, G_MAXINT}, high[2] = {G_MININT, G_MININT};
  GValue points = G_VALUE_INIT;
  gst_value_array_init(&points, N_NUMBERS);
  for (int i = 0; i < N_NUMBERS; i++) {
    GValue number = G_VALUE_INIT;
    g_value_set_double(g_value_init(&number, G_TYPE_DOUBLE), face->points[i]);
    gst_value_array_append_and_take_value(&points, &number);
    low[i % 2] = MIN(low[i % 2], face->points[i]);
    high[i % 2] = MAX(high[i % 2], face->points[i]);
  }
  GstStructure *landmarks = gst_structure_new_empty("landmarks");
  gst_structure_take_value(landmarks, "points", &points);
  GstVideoRegionOfInterestMeta *roi = gst_buffer_add_video_region_of_interest_meta(
      frame, "face", (int)low[0], (int)low[1], (int)(high[0] - low[0]), (int)(high[1] - low[1]));
  roi->id = id;
  gst_video_region_of_interest_meta_add_param(roi, landmarks);
}

/* The faces are those of the first frame, so the stream ends after it. */
static GstPadProbeReturn detect(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GArray *faces = data;
  if (faces->len == 0) {
    gst_pad_send_event(pad, gst_event_new_eos());
    return GST_PAD_PROBE_DROP;
  }
  info->data = gst_buffer_make_writable(info->data);
  for (guint i = 0; i < faces->len; i++)
    attach(info->data, &g_array_index(faces, Face, i), (int)i);
  g_array_set_size(faces, 0);
  return GST_PAD_PROBE_OK;
}

static gboolean save_faces(GstBuffer *batch, GError **error) {
  const gsize size = (gsize)SIDE * SIDE * 3;
  const GstFusedGeometry *slot = NULL;
  for (guint i = 0; (slot = gst_fused_buffer_get_geometry(batch, i)) && slot->valid; i++) {
    g_autofree char *name = g_strdup_printf("face-%d.ppm", slot->region_id);
    g_autoptr(GString) file = g_string_new("P6 112 112 255\n");
    const gsize header = file->len;
    gst_buffer_extract(batch, i * size, g_string_set_size(file, header + size)->str + header, size);
    if (!g_file_set_contents(name, file->str, (gssize)file->len, error))
      return FALSE;
    const GstFusedBox box = gst_fused_geometry_map_box(slot, (GstFusedBox){0, 0, SIDE, SIDE});
    printf("%s is from %.0fx%.0f at %.0f,%.0f\n", name, box.width, box.height, box.x, box.y);
  }
  return TRUE;
}

static gboolean run(GstElement *pipeline, GError **error) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (;;) {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), GST_SECOND / 10);
    g_autoptr(GstMessage) failure = gst_bus_pop_filtered(pipeline->bus, GST_MESSAGE_ERROR);
    if (failure)
      gst_message_parse_error(failure, error, NULL);
    if (failure || (sample && !save_faces(gst_sample_get_buffer(sample), error)))
      return FALSE;
    if (gst_app_sink_is_eos(GST_APP_SINK(sink)))
      return TRUE;
  }
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GArray) faces = g_array_new(FALSE, FALSE, sizeof(Face));
  Face face;
  for (int i = 2; i < argc && parse_face(argv[i], &face); i++)
    g_array_append_val(faces, face);
  if (argc < 3 || (int)faces->len != argc - 2) {
    g_printerr("usage: %s PHOTO-OR-VIDEO x,y,x,y,x,y,x,y,x,y...\n", argv[0]);
    return 2;
  }
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline) {
    g_autoptr(GstElement) align = gst_bin_get_by_name(gst_object_ref_sink(pipeline), "align");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(align, "sink");
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "file::location", argv[1], NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, detect, faces, NULL);
    run(pipeline, &error);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
  if (error)
    g_printerr("%s\n", error->message);
  return error != NULL;
}
