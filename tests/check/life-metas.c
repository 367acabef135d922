/* Metas on their way through several chains and the foreign elements between them. */
#include "tests/check/life.h"

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static void expect_source_box(GstBuffer *buffer, guint slot, GstFusedBox box, GstFusedBox wanted) {
  fail_unless(gst_fused_buffer_box_to_source(buffer, slot, &box));
  fail_unless_near(box.x, wanted.x, 1e-4);
  fail_unless_near(box.y, wanted.y, 1e-4);
  fail_unless_near(box.width, wanted.width, 1e-4);
  fail_unless_near(box.height, wanted.height, 1e-4);
}

BACKEND_TEST(the_geometry_is_composed_across_foreign_elements) {
  static const struct {
    const char *line;
    GstFusedBox box; /* where (0, 0, 4, 4) of the last slot lies in the source */
    guint slot;
  } rows[] = {
      {"fusedcropresize left=16 ! queue ! fusedcropresize top=4", {16, 4, 4, 4}},
      {"fusedcropresize left=16 ! videoscale ! video/x-raw,width=24,height=24 ! "
       "fusedcropresize left=2",
       {20, 0, 8, 8}},
      {"fusedcropresize left=16 ! videocrop left=6 top=2 ! fusedconvert", {22, 2, 4, 4}},
      {"fusedcropresize regions=<<0,0,16,16>,<20,10,16,16>> width=16 height=16 ! videoscale ! "
       "video/x-raw,width=8,height=16 ! fusedreduce",
       {20, 10, 8, 8},
       1},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, "%s", rows[i].line);
    life_push(rig, 0, 2);
    rig_finish(rig);
    expect_source_box(rig_buffer(rig, 1), rows[i].slot, (GstFusedBox){0, 0, 4, 4}, rows[i].box);
  }
}

BACKEND_TEST(statistics_gather_over_chains_with_their_histograms) {
  g_autoptr(Rig) rig =
      rig_new(life_source(), "fusedreduce name=a measures=histogram ! queue ! "
                             "fusedcropresize width=8 height=8 ! fusedreduce name=b measures=min ! "
                             "fusedcropresize left=4 ! fusedreduce name=c measures=histogram");
  life_push(rig, 7, 9);
  rig_finish(rig);
  GstBuffer *buffer = rig_buffer(rig, 1);
  const GstFusedStats *a = gst_fused_buffer_get_stats(buffer, "a", 0);
  const GstFusedStats *b = gst_fused_buffer_get_stats(buffer, "b", 0);
  const GstFusedStats *c = gst_fused_buffer_get_stats(buffer, "c", 0);
  fail_unless(a && b && c && c == gst_fused_buffer_get_stats(buffer, NULL, 0));
  fail_unless_equals_int(gst_fused_stats_get_histogram(a, 3)[8], 64 * 48);
  fail_unless(!gst_fused_stats_get_histogram(b, 0) && b->min[0] == 8);
  fail_unless_equals_int(gst_fused_stats_get_histogram(c, 3)[8], 4 * 8);
}

static GstPadProbeReturn count_metas(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  *(guint *)count = (gst_fused_buffer_get_stats(info->data, NULL, 0) != NULL) +
                    gst_buffer_get_n_meta(info->data, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
  return GST_PAD_PROBE_DROP;
}

BACKEND_TEST(a_reused_buffer_holds_nothing_of_its_last_frame) {
  g_autoptr(Rig) rig = rig_new(life_source(), LIFE_HEAD " ! " LIFE_TAIL);
  guint count = 0;
  life_probe(rig, "convert", "src", GST_PAD_PROBE_TYPE_BUFFER, count_metas, &count);
  GstBuffer *buffer = life_frame(rig, 0);
  gst_buffer_add_video_region_of_interest_meta(buffer, "face", 8, 8, 20, 20);
  rig_push(rig, buffer);
  fail_unless_equals_int(count, 2);
  rig_set(rig, "measure", "attach-meta", "false");
  life_push(rig, 1, 2);
  fail_unless_equals_int(count, 0);
}

BACKEND_TEST(a_crop_meta_may_change_the_size_that_the_caps_give) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 64, 48), "fusedreduce ! fusedcropresize left=2");
  for (int i = 0; i < 3; i++) {
    GstBuffer *buffer = frame_new(rig->caps, NULL, frame_ramp_x, NULL);
    if (i == 1) {
      GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
      crop->x = 10;
      crop->width = crop->height = 20;
    }
    rig_push(rig, buffer);
    g_auto(Frame) frame = rig_frame(rig, i);
    fail_unless_equals_int(frame.width, i == 1 ? 18 : 62);
    fail_unless_near(frame_get(&frame, 0, 0, 0), i == 1 ? 12 : 2, 0);
  }
}

BACKEND_TEST(detections_are_mapped_through_a_window_and_into_slots) {
#ifdef HAVE_ANALYTICS
  static const struct {
    const char *settings;
    int x, y, width, height;
  } rows[] = {{"width=32 height=24", 10, 4, 8, 6},
              {"left=10 top=2", 10, 6, 16, 12},
              {"left=10 video-direction=horiz", 28, 8, 16, 12},
              {"width=32 height=32 fit=contain", 10, 8, 8, 6},
              {"regions=<<48,0,16,16>,<16,0,32,32>> width=16 height=16", 2, 20, 8, 6}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig =
        rig_new(life_source(), "fusedcropresize %s ! " LIFE_TAIL, rows[i].settings);
    GstBuffer *buffer = life_frame(rig, 0);
    GstAnalyticsODMtd found;
    gpointer state = NULL;
    int x = 0, y = 0, width = 0, height = 0;
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer),
                                           g_quark_from_static_string("cat"), 20, 8, 16, 12, 1,
                                           &found);
    rig_push(rig, buffer);
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(rig_buffer(rig, 0));
    fail_unless(meta && gst_analytics_relation_meta_iterate(
                            meta, &state, gst_analytics_od_mtd_get_mtd_type(), &found));
    gst_analytics_od_mtd_get_location(&found, &x, &y, &width, &height, NULL);
    fail_unless(x == rows[i].x && y == rows[i].y && width == rows[i].width &&
                    height == rows[i].height,
                "the box is (%d, %d, %d, %d)", x, y, width, height);
  }
#else
  SKIP_TEST("this GStreamer has no analytics library");
#endif
}
