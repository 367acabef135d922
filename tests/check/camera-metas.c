/* What a batch says of its sources: boxes, kept frames, records and measures; and what may follow
 * it. */
#include "tests/reference/verify.h"

#include <gst/app/app.h>
#include <gst/fused/meta.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define GREY VIDEO(GRAY8, 20, 10)
#define LARGE VIDEO(GRAY8, 40, 20)
#define HALVE "fusedcropresize width=20 height=10"

static void push_flat(Camera *camera, double value) {
  camera_push_buffer(camera, frame_new_flat(camera->caps, value, 0, 0, 0));
}

typedef void (*AddBox)(GstBuffer *buffer, const char *type, int x, int y);

static void add_roi(GstBuffer *buffer, const char *type, int x, int y) {
  gst_buffer_add_video_region_of_interest_meta(buffer, type, x, y, 8, 4);
}

/* The first camera has a gap, so slots are not ids. */
static Rig *run_with_boxes(AddBox add) {
  Rig *rig = rig_new_without_source("fusedbatch name=b");
  Camera *cameras[] = {camera_add(rig, 0, GREY, "identity"), camera_add(rig, 1, GREY, "identity"),
                       camera_add(rig, 2, LARGE, HALVE)};
  camera_push_gap(cameras[0]);
  for (int i = 1; i < 3; i++) {
    GstBuffer *frame = frame_allocate(cameras[i]->caps, NULL);
    add(frame, i == 1 ? "cat" : "dog", 6, 2);
    camera_push_buffer(cameras[i], frame);
  }
  cameras_finish(rig);
  return rig;
}

static void describe_box(GString *text, GQuark type, int x, int y, int width, int height) {
  g_string_append_printf(text, "%s %d,%d %dx%d; ", g_quark_to_string(type), x, y, width, height);
}

#define STACKED_BOXES "cat 6,2 8x4; dog 3,11 4x2; "

BACKEND_TEST(roi_metas_land_in_their_slot) {
  g_autoptr(Rig) rig = run_with_boxes(add_roi);
  g_autoptr(GString) text = g_string_new(NULL);
  const GstVideoRegionOfInterestMeta *roi = NULL;
  for (gpointer state = NULL;
       (roi = (gpointer)gst_buffer_iterate_meta_filtered(
            rig_buffer(rig, 0), &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));)
    describe_box(text, roi->roi_type, (int)roi->x, (int)roi->y, (int)roi->w, (int)roi->h);
  fail_unless_equals_string(text->str, STACKED_BOXES);
}

#if defined(HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
static void add_detection(GstBuffer *buffer, const char *type, int x, int y) {
  gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer),
                                         g_quark_from_string(type), x, y, 8, 4, 1, NULL);
}

BACKEND_TEST(detections_land_in_their_slot) {
  g_autoptr(Rig) rig = run_with_boxes(add_detection);
  g_autoptr(GString) text = g_string_new(NULL);
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(rig_buffer(rig, 0));
  GstAnalyticsODMtd each;
  fail_unless(meta);
  for (gpointer state = NULL; gst_analytics_relation_meta_iterate(
           meta, &state, gst_analytics_od_mtd_get_mtd_type(), &each);) {
    int x = 0, y = 0, width = 0, height = 0;
    gst_analytics_od_mtd_get_location(&each, &x, &y, &width, &height, NULL);
    describe_box(text, gst_analytics_od_mtd_get_obj_type(&each), x, y, width, height);
  }
  fail_unless_equals_string(text->str, STACKED_BOXES);
}
#endif

static void expect_kept(GstBuffer *output, guint slot, const Camera *camera, guint seed) {
  GstSample *kept = gst_fused_buffer_get_source_frame(output, slot);
  fail_unless(kept && gst_caps_is_equal(gst_sample_get_caps(kept), camera->caps));
  g_autoptr(GstBuffer) sent = frame_new_noise(camera->caps, NULL, seed);
  g_auto(Frame) want = frame_map(sent, camera->caps, GST_MAP_READ);
  g_auto(Frame) got = frame_of_sample(kept);
  fail_unless(frame_distance(&got, &want) == 0);
}

BACKEND_TEST(kept_frames_are_whole_and_outlast_further_elements) {
  static const char *const tails[] = {"", " ! fusedcropresize left=3",
                                      " ! queue ! fusedcropresize left=3 ! queue"};
  for (guint i = 0; i < G_N_ELEMENTS(tails); i++) {
    g_autoptr(Rig) rig =
        rig_new_without_source("fusedbatch name=b batch-size=4 keep-frames=true%s", tails[i]);
    Camera *bare = camera_add(rig, 3, GREY, "identity");
    Camera *cut = camera_add(
        rig, 5, test_on_cuda() ? CUDA_VIDEO ",format=NV12,width=64,height=48" : VIDEO(NV12, 64, 48),
        HALVE " regions=<<0,0,9,9>,<5,5,9,9>> ! fusedconvert");
    for (guint n = 0; n < 3; n++) {
      camera_push_noise(bare, n);
      camera_push_noise(cut, 10 + n);
    }
    cameras_finish(rig);
    for (int n = 0; n < 3; n++) {
      GstBuffer *output = rig_buffer(rig, n);
      expect_kept(output, 0, bare, n);
      expect_kept(output, 1, cut, 10 + n);
      expect_kept(output, 2, cut, 10 + n);
      fail_if(gst_fused_buffer_get_source_frame(output, 3) ||
              gst_fused_buffer_get_source_frame(output, 4));
    }
  }
}

CPU_TEST(a_buffer_from_the_pool_keeps_no_frame_of_an_earlier_batch) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b keep-frames=true");
  Camera *camera = camera_add(rig, 0, LARGE, HALVE);
  for (int n = 0; n < 6; n++) {
    rig_set(rig, "b", "keep-frames", n < 3 ? "true" : "false");
    verify_round(CAMERAS(camera));
    fail_unless_equals_int(gst_fused_buffer_get_source_frame(rig_buffer(rig, 0), 0) != NULL, n < 3);
    g_ptr_array_set_size(rig->samples, 0);
  }
}

static guint record_size(GstBuffer *buffer) {
  return gst_fused_records_get(buffer, GST_FUSED_GEOMETRY_META_NAME)->record_size;
}

CPU_TEST(records_of_104_bytes_go_into_a_batch_and_name_no_source) {
  g_autoptr(Rig) alone = rig_new(LARGE, HALVE " regions=<<0,0,20,10>,<10,4,20,10>> batch-size=3");
  rig_push_noise(alone, 0);
  GstBuffer *plain = rig_buffer(alone, 0);
  fail_unless_equals_int(record_size(plain), 104);
  fail_if(gst_fused_buffer_get_source_info(plain, 0) ||
          gst_fused_buffer_get_source_frame(plain, 0));
  fail_unless_equals_int(gst_fused_buffer_find_source(plain, 0, 0), -1);

  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b batch-size=4");
  g_autofree char *caps = gst_caps_to_string(gst_sample_get_caps(rig_sample(alone, 0)));
  Camera *first = camera_add(rig, 2, GREY, "identity");
  camera_push_buffer(camera_add(rig, 8, caps, "identity"), gst_buffer_ref(plain));
  push_flat(first, 0);
  cameras_finish(rig);
  GstBuffer *output = rig_buffer(rig, 0);
  fail_unless_equals_int(record_size(output), 152);
  const guint8 *record = (const guint8 *)gst_fused_buffer_get_geometry(output, 2);
  fail_if(memcmp(record, (const guint8 *)gst_fused_buffer_get_geometry(plain, 1), 104));
  static const int searches[][3] = {{2, 0, 0},  {2, 1, -1}, {8, 0, 1},  {8, 2, 2},
                                    {8, 3, -1}, {0, 0, -1}, {8, 99, -1}};
  for (guint i = 0; i < G_N_ELEMENTS(searches); i++)
    fail_unless_equals_int(gst_fused_buffer_find_source(output, searches[i][0], searches[i][1]),
                           searches[i][2]);
}

/* Each message of "r" as source@frame=mean/motion, with motion in codes. */
static void expect_messages(Rig *rig, const char *wanted) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (int i = 0; i < (int)rig_count_messages(rig, "fusedreduce"); i++) {
    const GstStructure *message = rig_message(rig, "fusedreduce", i);
    guint source = 0;
    GstClockTime time = 0;
    double motion = NAN;
    fail_unless(gst_structure_get(message, "source", G_TYPE_UINT, &source, "timestamp",
                                  G_TYPE_UINT64, &time, NULL));
    fail_unless_equals_uint64(time % RIG_FRAME_TIME, source * GST_USECOND);
    g_string_append_printf(text, "%u@%u=%g", source, (guint)(time / RIG_FRAME_TIME),
                           message_number(message, "mean", 0));
    if (gst_structure_get_double(message, "motion", &motion))
      g_string_append_printf(text, "/%.0f", motion * 255);
    g_string_append_c(text, ' ');
  }
  fail_unless_equals_string(text->str, wanted);
}

#define REDUCE "fusedreduce measures=mean+motion"

BACKEND_LOOP_TEST(motion_follows_a_source_from_slot_to_slot, 2) {
  g_autoptr(Rig) rig =
      rig_new_without_source("fusedbatch name=b ! %s" REDUCE, part ? "queue ! " : "");
  Camera *a = camera_add(rig, 1, GREY, "identity"), *b = camera_add(rig, 4, GREY, "identity");
  push_flat(a, 10);
  push_flat(b, 100);
  camera_push_gap(a);
  push_flat(b, 103);
  push_flat(a, 17);
  push_flat(b, 108);
  camera_end(a);
  push_flat(b, 110);
  cameras_finish(rig);
  expect_messages(rig, "1@0=10 4@0=100 4@1=103/3 1@2=17/7 4@2=108/5 4@3=110/2 ");
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), part ? 8 : 4);
}

static GstPadProbeReturn add_one_more_box(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  info->data = gst_buffer_make_writable(info->data);
  for (guint i = 0; i <= GST_BUFFER_PTS(info->data) / RIG_FRAME_TIME; i++)
    add_roi(info->data, "cat", (int)i, 0);
  return GST_PAD_PROBE_OK;
}

BACKEND_TEST(motion_of_a_box_survives_a_change_in_their_number) {
  g_autoptr(Rig) rig =
      rig_new_without_source("fusedbatch name=b ! " HALVE " roi-type=cat batch-size=2 ! " REDUCE);
  g_autoptr(GstPad) outlet = gst_element_get_static_pad(rig_element(rig, "b"), "src");
  Camera *camera = camera_add(rig, 1, GREY, "identity");
  gst_pad_add_probe(outlet, GST_PAD_PROBE_TYPE_BUFFER, add_one_more_box, NULL, NULL);
  push_flat(camera, 10);
  push_flat(camera, 13);
  cameras_finish(rig);
  expect_messages(rig, "1@0=10 1@1=13/3 1@1=13 ");
}

/* Motion makes each output slot a subjob of its own. */
BACKEND_TEST(slots_keep_their_kernels_when_motion_is_measured) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b ! fusedfilter filter=convolve "
                                              "kernels=<<<1>>,<<0.5>>> pairing=all ! " REDUCE);
  Camera *a = camera_add(rig, 1, GREY, "identity"), *b = camera_add(rig, 4, GREY, "identity");
  push_flat(a, 10);
  push_flat(b, 100);
  cameras_finish(rig);
  expect_messages(rig, "1@0=10 1@0=5 4@0=100 4@0=50 ");
}

BACKEND_LOOP_TEST(a_measure_before_the_batch_names_its_source, 2) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b");
  Camera *camera = camera_add(rig, 6, GREY, REDUCE "%s", part ? " ! queue" : "");
  for (int n = 0; n < 3; n++)
    push_flat(camera, n * n);
  cameras_finish(rig);
  expect_messages(rig, "6@0=0 6@1=1/1 6@2=4/3 ");
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), part ? 6 : 3);
}

static GstPadProbeReturn meddle_with_the_second(GstPad *pad, GstPadProbeInfo *info, gpointer maps) {
  guint8 first = 0;
  if (GST_BUFFER_PTS(info->data) / RIG_FRAME_TIME != 1)
    return GST_PAD_PROBE_OK;
  if (maps)
    gst_buffer_extract(info->data, 0, &first, 1);
  return maps ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

/* The first frame still waits for the other camera when the second is dropped or mapped. */
BACKEND_LOOP_TEST(motion_is_right_when_a_frame_overtakes_one_that_waits, 2) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b");
  Camera *camera = camera_add(rig, 3, GREY, REDUCE), *late = camera_add(rig, 4, GREY, "identity");
  gst_pad_add_probe(camera->pad, GST_PAD_PROBE_TYPE_BUFFER, meddle_with_the_second,
                    GINT_TO_POINTER(part), NULL);
  for (int n = 0; n < 3; n++)
    push_flat(camera, n * n);
  while (rig_count_messages(rig, "fusedreduce") == 0)
    g_usleep(1000);
  push_flat(late, 0);
  cameras_finish(rig);
  expect_messages(rig, "3@0=0 3@1=1/1 3@2=4/3 ");
}

/* The outer one's first source decides before the inner one asks, or after. */
BACKEND_LOOP_TEST(a_batch_may_feed_a_batch, 4) {
  g_autoptr(Rig) rig = rig_new_without_source(
      "fusedbatch name=b ! outer.sink_5 appsrc name=other format=time caps=" GREY
      ",framerate=25/1 ! outer.sink_%d fusedbatch name=outer batch-size=4%s",
      part % 2 ? 9 : 0, part / 2 ? " ! " VIDEO(GRAY8, 20, 40) : "");
  Camera *a = camera_add(rig, 0, LARGE, "%s", part / 2 ? "fusedcropresize" : HALVE),
         *b = camera_add(rig, 1, GREY, "identity");
  GstAppSrc *other = GST_APP_SRC(rig_element(rig, "other"));
  rig_start(rig);
  for (int n = 0; n < 2; n++) {
    gst_app_src_push_buffer(other, frame_new_flat(b->caps, 30 + n, 0, 0, 0));
    push_flat(a, 10 + n);
    push_flat(b, 20 + n);
  }
  gst_app_src_end_of_stream(other);
  cameras_finish(rig);
  fail_unless_equals_int(rig->samples->len, 2);
  for (int n = 0, inner = !(part % 2); n < 2; n++) {
    g_auto(Frame) frame = rig_frame(rig, n);
    frame_expect_rows(&frame, 0, 10 * inner, 10 * inner + 10, 10 + n, 0);
    frame_expect_rows(&frame, 0, 10 * inner + 10, 10 * inner + 20, 20 + n, 0);
    frame_expect_rows(&frame, 0, 20 * !inner, 20 * !inner + 10, 30 + n, 0);
    frame_expect_rows(&frame, 0, 30, 40, 0, 0);
    fail_unless_equals_int(gst_fused_buffer_get_geometry(frame.buffer, inner)->source_width, 40);
    fail_unless_equals_int(gst_fused_buffer_get_source_info(frame.buffer, inner + 1)->source_id, 5);
  }
}

static GstPadProbeReturn copy_pixels(GstPad *pad, GstPadProbeInfo *info, gpointer copy) {
  *(GstBuffer **)copy = gst_buffer_copy_deep(info->data);
  return GST_PAD_PROBE_OK;
}

BACKEND_TEST(a_tee_and_a_probe_see_the_batch_which_is_measured_once) {
  g_autoptr(Rig) rig =
      rig_new_without_source("fusedbatch name=b batch-size=3 ! tee name=t t. ! fusedcropresize "
                             "name=crop left=2 ! fakesink async=false t. ! fusedconvert name=last");
  g_autoptr(GstPad) outlet = gst_element_get_static_pad(rig_element(rig, "b"), "src");
  g_autoptr(GstBuffer) seen = NULL;
  Camera *a = camera_add(rig, 0, LARGE, "fusedreduce ! " HALVE),
         *b = camera_add(rig, 1, GREY, "identity");
  for (guint n = 0; n < 2; n++) {
    if (n == 1)
      gst_pad_add_probe(outlet, GST_PAD_PROBE_TYPE_BUFFER, copy_pixels, &seen, NULL);
    push_round(CAMERAS(a, b));
    rig_wait_for_outputs(rig, n + 1);
    verify_batch(rig_sample(rig, -1), "", CAMERAS(a, b));
    fail_unless(gst_fused_buffer_get_stats(rig_buffer(rig, -1), NULL, 0));
    fail_unless_equals_int(rig_count_messages(rig, "fusedreduce"), n + 1);
    fail_unless_equals_int(rig_counter(rig, NULL, "launches"), n ? 5 : 2);
  }
  g_autoptr(GstSample) sample =
      gst_sample_new(seen, gst_sample_get_caps(rig_sample(rig, -1)), NULL, NULL);
  verify_batch(sample, "", CAMERAS(a, b));
}
