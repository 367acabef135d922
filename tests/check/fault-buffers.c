/* Buffers and events that lie about themselves, and a GPU that is not there. */
#include "tests/check/life.h"

#include <math.h>

typedef struct {
  const char *cause;
  int plane, stride;
  gsize offset;
  guint width;
  GstVideoFormat format;
} Lie;

BACKEND_TEST(a_video_meta_that_lies_is_an_error) {
  static const Lie lies[] = {
      {"outside", .plane = 1, .offset = 1 << 20},
      {"outside", .plane = 1, .offset = G_MAXSIZE - 15},
      {"outside", .plane = 1, .offset = 128 * 48 + 2},
      {"outside", .plane = 0, .stride = G_MAXINT - 1},
      {"stride", .plane = 0, .stride = 126},
      {"stride", .plane = 1, .stride = -128},
      {"aligned", .plane = 0, .offset = 1},
      {"smaller", .width = 63},
      {"format", .format = GST_VIDEO_FORMAT_NV12},
  };
  for (const Lie *lie = lies; lie < lies + G_N_ELEMENTS(lies); lie++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(P010_10LE, 64, 48), LIFE_HEAD " ! " LIFE_TAIL);
    GstBuffer *buffer = frame_allocate(rig->caps, NULL);
    GstVideoMeta *meta = gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_P010_10LE, 64, 48);
    meta->offset[lie->plane] = lie->offset ? lie->offset : meta->offset[lie->plane];
    meta->stride[lie->plane] = lie->stride ? lie->stride : meta->stride[lie->plane];
    meta->width = lie->width ? lie->width : meta->width;
    meta->format = lie->format ? lie->format : meta->format;
    rig_expect_error(rig, buffer, lie->cause);
    fail_unless_contains(rig->error, "video meta");
    fail_unless_equals_int(rig_count_messages(rig, "fusedreduce"), 0);
  }
}

BACKEND_TEST(an_empty_buffer_is_an_error) {
  g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, LIFE_HEAD " ! " LIFE_TAIL);
  life_push(rig, 0, 1);
  rig_expect_error(rig, gst_buffer_new(), "smaller");
}

static void add_records(GstBuffer *buffer, const char *name, GstFusedRecords header, gsize size) {
  guint8 bytes[64] = {0};
  memcpy(bytes, &header, sizeof header);
  g_autoptr(GBytes) records = g_bytes_new(bytes, size);
  gst_structure_set(gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, name)),
                    GST_FUSED_RECORDS_FIELD, G_TYPE_BYTES, records, NULL);
}

BACKEND_TEST(damaged_records_are_neither_read_nor_passed_on) {
  static const struct {
    GstFusedRecords header;
    gsize size;
  } rows[] = {{{1, 1, sizeof(GstFusedGeometry)}, 64},
              {{1, G_MAXUINT32, sizeof(GstFusedStats)}, 64},
              {{1, 1, 8}, 64},
              {{2, 0, 0}, 16},
              {{1, 1, 0}, 3}};
  g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, LIFE_HEAD " ! " LIFE_TAIL);
  for (int i = 0; i < (int)G_N_ELEMENTS(rows); i++) {
    GstBuffer *buffer = life_frame(rig, i);
    add_records(buffer, GST_FUSED_GEOMETRY_META_NAME, rows[i].header, rows[i].size);
    add_records(buffer, GST_FUSED_STATS_META_NAME, rows[i].header, rows[i].size);
    fail_if(gst_fused_buffer_get_geometry(buffer, 0) ||
            gst_fused_buffer_get_stats(buffer, NULL, 0));
    rig_push(rig, buffer);
    life_expect_stats(rig_buffer(rig, i), i);
    fail_unless_equals_int(gst_fused_buffer_get_geometry(rig_buffer(rig, i), 0)->source_width, 64);
  }
}

static GstPadProbeReturn note_pointer(GstPad *pad, GstPadProbeInfo *info, gpointer y) {
  double x = 0;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_NAVIGATION)
    fail_unless(gst_navigation_event_get_coordinates(info->data, &x, y));
  return GST_PAD_PROBE_OK;
}

BACKEND_TEST(wild_pointer_positions_reach_upstream) {
  g_autoptr(Rig) rig =
      rig_new(LIFE_SYSTEM, "fusedcropresize regions=<<0,0,8,8>,<8,8,8,8>> width=8 height=8");
  static const double positions[] = {1e300, -1e300, INFINITY, NAN};
  double seen = 0;
  life_probe(rig, "src", "src", GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, note_pointer, &seen);
  life_push(rig, 0, 1);
  for (guint i = 0; i < G_N_ELEMENTS(positions); i++) {
    gst_element_send_event(rig->sink, gst_navigation_event_new_mouse_move(1, positions[i], 0));
    fail_unless(seen == positions[i] || (isnan(seen) && isnan(positions[i])));
  }
}

BACKEND_TEST(huge_and_tiny_regions_are_clipped_or_refused) {
  g_autoptr(Rig) rig = rig_new(life_source(), LIFE_HEAD " ! " LIFE_TAIL);
  static const char *const clipped[] = {"<<-1e300,-1e300,1e301,1e301>>", "<<63.999,0,1e308,1e308>>",
                                        "<<5,5,0.001,0.001>>"};
  static const char *const refused[] = {"<<nan,0,8,8>>", "<<0,0,inf,8>>", "<<1e308,0,1e308,8>>",
                                        "<<5,5,1e-300,1e-300>>", "<<8,8,-4,-4>>"};
  guint count = 0;
  for (guint i = 0; i < G_N_ELEMENTS(clipped); i++, count++) {
    rig_set(rig, "crop", "regions", clipped[i]);
    life_push(rig, count, count + 1);
    fail_unless_equals_int(rig->warnings->len, 0);
  }
  for (guint i = 0; i < G_N_ELEMENTS(refused); i++, count += 2) {
    rig_set(rig, "crop", "regions", refused[i]);
    life_push(rig, count, count + 1);
    fail_unless_equals_int(rig->warnings->len, i + 1);
    fail_unless_contains(rig->warnings->pdata[i], "regions");
    rig_set(rig, "crop", "regions", clipped[0]);
    life_push(rig, count + 1, count + 2);
  }
  life_expect_outputs(rig, count);
}

PLAIN_TEST(a_gpu_that_is_not_there_is_named) {
  static const char *const backends[] = {"auto", "cuda"};
  for (guint i = 0; i < G_N_ELEMENTS(backends); i++) {
    g_autoptr(Rig) rig =
        rig_new(LIFE_SYSTEM, LIFE_HEAD " backend=%s cuda-device-id=99 ! " LIFE_TAIL, backends[i]);
    rig_expect_error(rig, life_frame(rig, 0), "device 99");
  }
}

BACKEND_TEST(a_wrong_gpu_while_playing_only_warns) {
  g_autoptr(Rig) rig = rig_new(life_source(), LIFE_HEAD " ! " LIFE_TAIL);
  life_push(rig, 0, 2);
  rig_set(rig, "convert", "backend", "cuda");
  rig_set(rig, "convert", "cuda-device-id", "99");
  life_push(rig, 2, 4);
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "device 99");
  life_expect_outputs(rig, 4);
  life_expect_measures(rig, 4);
}
