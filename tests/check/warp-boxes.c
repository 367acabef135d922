/* fusedwarp with roi-type: quads, landmarks and oriented detections, good and bad. */
#include "tests/reference/verify.h"

#include <gst/fused/meta.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define SCENE VIDEO(NV12, 320, 200)
#define FACES                                                                                      \
  "fusedwarp roi-type=face template=<<8,10>,<19,10>,<13.5,16>,<9,22>,<18,22>> width=28 height=28"
#define N_FACES 50

static const double template[][2] = {{8, 10}, {19, 10}, {13.5, 16}, {9, 22}, {18, 22}};

static GstVideoRegionOfInterestMeta *add_face(GstBuffer *buffer, int id, const char *param) {
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", 40, 30, 60, 50);
  roi->id = id;
  if (param)
    gst_video_region_of_interest_meta_add_param(roi, gst_structure_from_string(param, NULL));
  return roi;
}

typedef struct {
  double x, y, scale, angle;
} Pose;

static void append_posed(GString *text, const Pose *pose, double x, double y) {
  const double c = pose->scale * cos(pose->angle), s = pose->scale * sin(pose->angle);
  g_string_append_printf(text, "%s%.12f,%.12f", text->str[text->len - 1] == '<' ? "" : ",",
                         pose->x + c * x - s * y, pose->y + s * x + c * y);
}

/* Also appends the quad that the slot's corners then have to `quads`. */
static void add_posed_face(GstBuffer *buffer, int id, Pose pose, GString *quads) {
  g_autoptr(GString) param = g_string_new("landmarks,points=(double)<");
  for (guint i = 0; i < G_N_ELEMENTS(template); i++)
    append_posed(param, &pose, template[i][0] + 0.5, template[i][1] + 0.5);
  add_face(buffer, id, g_string_append(param, ">")->str);
  g_string_append(quads, quads->str[quads->len - 1] == '<' ? "<" : ",<");
  for (int i = 0; i < 4; i++)
    append_posed(quads, &pose, i == 1 || i == 2 ? 28 : 0, i >= 2 ? 28 : 0);
  g_string_append(quads, ">");
}

BACKEND_TEST(fifty_changing_faces_are_one_launch_and_no_compile) {
  static const int counts[] = {N_FACES, N_FACES, 7, 1, N_FACES};
  g_autoptr(Rig) rig = rig_new(SCENE, FACES " batch-size=%d ! fusedconvert layout=nchw", N_FACES);
  g_autoptr(GRand) rand = g_rand_new_with_seed(1);
  guint64 compiles = 0;
  for (guint frame = 0; frame < G_N_ELEMENTS(counts); frame++) {
    g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, frame);
    g_autoptr(GString) line = g_string_new("fusedwarp batch-size=50 quads=<");
    for (int i = 0; i < counts[frame]; i++) {
      Pose pose = {.x = g_rand_double_range(rand, 1, 319)};
      pose.y = g_rand_double_range(rand, 1, 199);
      pose.scale = g_rand_double_range(rand, 0.3, 2 + frame);
      pose.angle = g_rand_double_range(rand, -G_PI, G_PI);
      add_posed_face(input, i, pose, line);
    }
    rig_push(rig, gst_buffer_copy_deep(input));
    verify_output(
        rig, (Expected){.input = input, .line = g_string_append(line, "> ! fusedconvert")->str});
    compiles = frame ? compiles : rig_counter(rig, NULL, "compiles");
    fail_unless_equals_int(rig_counter(rig, NULL, "compiles"), compiles);
    fail_unless_equals_int(rig_counter(rig, NULL, "launches"), frame + 1);
  }
}

static const GstStructure *param_of(Rig *rig, int id, const char *name) {
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, -1), id);
  fail_unless(roi, "box %d is gone", id);
  return gst_video_region_of_interest_meta_get_param(roi, name);
}

CPU_TEST(landmarks_follow_a_crop_and_a_batch_and_land_on_the_template) {
  g_autoptr(Rig) rig = rig_new(
      SCENE,
      "fusedcropresize regions=<<300,180,20,20>,<20,10,200,100>> width=100 height=50 ! " FACES);
  g_autoptr(GString) quads = g_string_new("<");
  GstBuffer *input = frame_allocate(rig->caps, NULL);
  add_posed_face(input, 3, (Pose){50, 20, 2, 0.3}, quads);
  add_posed_face(input, 4, (Pose){90, 70, 1, -2}, quads);
  rig_push(rig, input);
  for (guint i = 0; i < 2 * G_N_ELEMENTS(template); i++)
    fail_unless_near(message_number(param_of(rig, 4, "landmarks"), "points", i),
                     template[i / 2][i % 2] + 0.5 + i % 2 * 28, 1e-6);
  double x = 0, y = 0;
  gst_fused_geometry_map_point(gst_fused_buffer_get_geometry(rig_buffer(rig, 0), 1), &x, &y);
  fail_unless_near(hypot(x - 90, y - 70), 0, 1e-6);
}

BACKEND_TEST(a_quad_or_a_plain_box_fills_its_slot) {
  g_autoptr(Rig) rig = rig_new(SCENE, "fusedwarp roi-type=* width=40 height=12 batch-size=2");
  g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, 1);
  GstVideoRegionOfInterestMeta *plate =
      add_face(input, 7, "quad,points=<200,100,300,120,290,160,205,130>");
  gst_video_region_of_interest_meta_add_param(
      plate, gst_structure_from_string("detection,confidence=0.5,label=plate", NULL));
  add_face(input, 8, NULL);
  rig_push(rig, gst_buffer_copy_deep(input));
  verify_output(rig, (Expected){.input = input,
                                .line = "fusedwarp quads=<<200,100,300,120,290,160,205,130>,"
                                        "<40,30,100,30,100,80,40,80>>"});
  fail_unless_equals_string(gst_structure_get_string(param_of(rig, 7, "detection"), "label"),
                            "plate");
  fail_unless_near(message_number(param_of(rig, 7, "quad"), "points", 4), 40, 1e-6);
  fail_unless_near(message_number(param_of(rig, 7, "quad"), "points", 5), 12, 1e-6);
}

CPU_TEST(bad_boxes_are_skipped_and_further_ones_go_in_further_buffers) {
  static const char *const bad[] = {
      "quad,points=<0,0,9,0,0,9,9,9>",
      "quad,points=<0,0,9,0,2,2,0,9>",
      "quad,points=<0,0,9,0,9,9>",
      "quad,points=<0,0,9,0,9,9,0>",
      "quad,points=(double)<0,0,9,0,9,nan,0,9>",
      "quad,points=(double)<0,0,1e300,0,1e300,1e300,0,1e300>",
      "quad,points=<400,0,500,0,500,9,400,9>",
      "quad,points=<-20,5,5,-20,0,-30,-30,0>",
      "quad,points=<a,b,c,d,e,f,g,h>",
      "quad,points=5",
      "quad",
      "landmarks,points=<1,1,1,1,1,1,1,1,1,1>",
      "landmarks,points=<1,1,9,1>",
      "landmarks,points=< >",
      "landmarks,points=(double)<8,10,19,10,inf,16,9,22,18,22>",
      "landmarks,points=(double)<8,10,19,10,1e200,16,9,22,18,22>",
  };
  g_autoptr(Rig) rig = rig_new(SCENE, FACES " batch-size=10");
  for (int good = 0; good < 2; good++) {
    GstBuffer *input = frame_allocate(rig->caps, NULL);
    add_face(input, -1, NULL)->w = 0;
    for (int i = 0; i < (int)G_N_ELEMENTS(bad); i++) {
      fail_unless(add_face(input, -1, bad[i])->params->data, "%s", bad[i]);
      if (good)
        add_face(input, i, "landmarks,points=(float)<8,10,19,10,13,16,9,22,18,22>");
    }
    rig_push(rig, input);
    fail_unless_equals_int(rig_count_events(rig, GST_EVENT_GAP), 1);
    fail_unless_equals_int(rig->samples->len, 2 * good);
  }
  for (int i = 0; i < 20; i++)
    fail_unless_equals_int(
        gst_fused_buffer_get_geometry(rig_buffer(rig, i / 10), i % 10)->region_id,
        i < (int)G_N_ELEMENTS(bad) ? i : -1);
  fail_unless_equals_int(rig->warnings->len, 0);
}

CPU_TEST(landmarks_without_a_template_give_one_warning) {
  g_autoptr(Rig) rig = rig_new(SCENE, "fusedwarp roi-type=face width=8 height=8");
  for (int frame = 0; frame < 2; frame++) {
    GstBuffer *input = frame_allocate(rig->caps, NULL);
    add_face(input, frame, "landmarks,points=<50,40,80,40>");
    rig_push(rig, input);
  }
  fail_unless_equals_int(rig->samples->len, 2);
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "template");
}

#if defined(HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)

static GstBuffer *new_ship(Rig *rig, float angle) {
  GstBuffer *input = frame_new_noise(rig->caps, NULL, 1);
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(input);
  GstAnalyticsMtd ship, track;
  gst_analytics_relation_meta_add_oriented_od_mtd(meta, g_quark_from_static_string("ship"), 110, 80,
                                                  100, 40, angle, 0.75F, &ship);
  gst_analytics_relation_meta_add_tracking_mtd(meta, 71, 0, &track);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, ship.id,
                                           track.id);
  return input;
}

static void expect_ship(Rig *rig, GstVideoRectangle want, double want_angle) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(rig_buffer(rig, -1));
  GstAnalyticsMtd found;
  GstVideoRectangle box;
  float angle = 0, confidence = 0;
  guint64 track = 0;
  fail_unless(meta && gst_analytics_relation_meta_get_od_mtd(meta, 0, &found));
  gst_analytics_od_mtd_get_oriented_location(&found, &box.x, &box.y, &box.w, &box.h, &angle,
                                             &confidence);
  fail_unless(memcmp(&box, &want, sizeof box) == 0, "the box is (%d, %d, %d, %d)", box.x, box.y,
              box.w, box.h);
  fail_unless_near(angle, want_angle, 1e-5);
  fail_unless_near(confidence, 0.75, 0);
  fail_unless(gst_analytics_relation_meta_get_tracking_mtd(meta, 1, &found));
  gst_analytics_tracking_mtd_get_info(&found, &track, NULL, NULL, NULL);
  fail_unless(track == 71 && gst_analytics_relation_meta_get_relation(meta, 0, 1));
}

BACKEND_TEST(an_oriented_detection_is_set_upright) {
  g_autoptr(Rig) rig = rig_new(SCENE, "fusedwarp roi-type=ship width=40 height=12 batch-size=1");
  const float angle = (float)atan2(4, 3);
  g_autoptr(GstBuffer) input = new_ship(rig, angle);
  g_autoptr(GString) line = g_string_new("fusedwarp quads=<<");
  for (int i = 0; i < 4; i++)
    append_posed(line, &(Pose){160, 100, 1, angle}, i == 1 || i == 2 ? 50 : -50, i >= 2 ? 20 : -20);
  rig_push(rig, gst_buffer_copy_deep(input));
  verify_output(rig, (Expected){.input = input, .line = g_string_append(line, ">>")->str});
  expect_ship(rig, (GstVideoRectangle){0, 0, 40, 12}, 0);
}

CPU_TEST(an_oriented_detection_turns_with_the_picture) {
  g_autoptr(Rig) rig = rig_new(SCENE, "fusedwarp angle=60");
  rig_push(rig, new_ship(rig, 0.5F));
  expect_ship(rig, (GstVideoRectangle){110, 80, 100, 40}, 0.5 + G_PI / 3);
}

#else

BACKEND_TEST(oriented_detections) {
  SKIP_TEST("this GStreamer has no analytics library with oriented boxes");
}

#endif
