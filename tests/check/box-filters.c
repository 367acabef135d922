/* Which boxes become slots: by their type, confidence and size. */
#include "tests/support/rig.h"

#include <gst/fused/meta.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define SCENE VIDEO(GRAY8, 200, 100)

static const char *const elements[] = {"fusedcropresize", "fusedwarp"};

/* `ids` has a digit for each valid slot. */
static void expect_ids(const char *settings, GstBuffer *frame, const char *ids) {
  for (guint i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Rig) rig = rig_new(SCENE, "%s width=8 height=8 %s", elements[i], settings);
    g_autoptr(GString) got = g_string_new(NULL);
    rig_push(rig, gst_buffer_copy(frame));
    for (guint slot = 0; rig->samples->len > 0 && slot < 16; slot++) {
      const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(rig_buffer(rig, 0), slot);
      if (geometry->valid)
        g_string_append_printf(got, "%d", geometry->region_id);
    }
    fail_unless_equals_string(got->str, ids);
    fail_unless_equals_int(rig->warnings->len, 0);
  }
}

static GstBuffer *new_scene(void) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(SCENE);
  return frame_allocate(caps, NULL);
}

/* `params` has a "|" between structures. */
static void add_roi(GstBuffer *frame, const char *type, int width, int height, const char *params) {
  const int id = (int)gst_buffer_get_n_meta(frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_add_video_region_of_interest_meta(frame, type, 20 * id, 10, width, height);
  g_auto(GStrv) texts = g_strsplit(params, "|", -1);
  roi->id = id;
  for (char **text = texts; *text; text++)
    gst_video_region_of_interest_meta_add_param(roi, gst_structure_from_string(*text, NULL));
}

CPU_TEST(types_can_be_listed) {
  static const char *const types[] = {"car",        "bus", "carpet", "tabby, tabby cat",
                                      "sports car", NULL};
  g_autoptr(GstBuffer) frame = new_scene();
  for (guint i = 0; i < G_N_ELEMENTS(types); i++)
    add_roi(frame, types[i], 10, 10, "");
  expect_ids("roi-type=car", frame, "0");
  expect_ids("roi-type=bus,car", frame, "01");
  expect_ids("roi-type=\"carpet , sports car,\"", frame, "24");
  expect_ids("roi-type=\"tabby, tabby cat\"", frame, "3");
  expect_ids("roi-type=\"bus,tabby, tabby cat\"", frame, "13");
  expect_ids("roi-type=tabby,ca,,pet", frame, "");
  expect_ids("roi-type=car,*", frame, "012345");
}

CPU_TEST(small_and_doubtful_boxes_are_skipped) {
  g_autoptr(GstBuffer) frame = new_scene();
  add_roi(frame, "a", 10, 10, "");
  add_roi(frame, "a", 9, 50, "detection,confidence=0.9");
  add_roi(frame, "a", 50, 9, "detection,confidence=(float)0.7");
  add_roi(frame, "a", 10, 10, "colour,confidence=0.99|detection,confidence=0.69");
  add_roi(frame, "a", 10, 10, "track,id=4|yolo,confidence=0.2");
  add_roi(frame, "a", 10, 10, "detection,confidence=high");
  expect_ids("roi-type=a roi-min-size=10", frame, "0345");
  expect_ids("roi-type=a roi-min-confidence=0.7", frame, "0125");
  expect_ids("roi-type=a roi-min-confidence=0.7 roi-min-size=11", frame, "");
}

CPU_TEST(so_are_such_detections) {
#if defined(HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
  g_autoptr(GstBuffer) frame = new_scene();
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(frame);
  const GQuark ship = g_quark_from_static_string("ship"), car = g_quark_from_static_string("car");
  gst_analytics_relation_meta_add_od_mtd(meta, ship, 10, 10, 20, 20, 0.7F, NULL);
  gst_analytics_relation_meta_add_od_mtd(meta, car, 10, 10, 20, 20, 0.6F, NULL);
  gst_analytics_relation_meta_add_od_mtd(meta, car, 10, 10, 20, 20, -1, NULL);
  gst_analytics_relation_meta_add_oriented_od_mtd(meta, ship, 50, 40, 60, 4, 0.8F, 0.9F, NULL);
  expect_ids("roi-type=car,ship roi-min-confidence=0.7", frame, "023");
  expect_ids("roi-type=* roi-min-size=5", frame, "012");
#else
  SKIP_TEST("this GStreamer has no analytics library with oriented boxes");
#endif
}
