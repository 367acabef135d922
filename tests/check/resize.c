/* fusedcropresize's filters and directions. */
#include "tests/reference/verify.h"

static const char *const methods[] = {
    "bilinear", "bilinear antialias=false", "bicubic",           "bicubic antialias=false",
    "lanczos",  "lanczos antialias=false",  "nearest-neighbour", "area",
};
static const char *const directions[] = {"identity", "90r",  "180",   "90l",
                                         "horiz",    "vert", "ul-lr", "ur-ll"};

BACKEND_LOOP_TEST(each_method_at_each_ratio, G_N_ELEMENTS(methods)) {
  static const int sizes[][2] = {{40, 30}, {251, 130}, {60, 45},   {1, 1},  {119, 91},
                                 {7, 200}, {120, 31},  {240, 180}, {30, 90}};
  for (guint i = 0; i < G_N_ELEMENTS(sizes); i++) {
    if (test_thins_out(i + part, 5))
      continue;
    const char *resize = "fusedcropresize method=%s width=%d height=%d%s";
    verify_line(VIDEO(RGBA, 120, 90), resize, methods[part], sizes[i][0], sizes[i][1], "");
    verify_line(VIDEO(NV12, 120, 90), resize, methods[part], sizes[i][0], sizes[i][1],
                i % 2 ? " ! fusedconvert layout=nchw" : "");
  }
}

BACKEND_LOOP_TEST(each_method_on_a_fractional_window, G_N_ELEMENTS(methods)) {
  verify_line(VIDEO(I420, 90, 70) ",chroma-site=mpeg2",
              "fusedcropresize method=%s regions=<<11.25,7.6,50.5,33.3>> width=31 height=47 ! "
              "fusedconvert ! video/x-raw,format=RGB",
              methods[part]);
}

BACKEND_LOOP_TEST(extreme_ratios, 10) {
  static const char *const rows[][2] = {
      {VIDEO(GRAY8, 16384, 3), "width=2 height=2 method=lanczos"},
      {VIDEO(RGB, 3, 16384), "width=5 height=3 method=area"},
      {VIDEO(GRAY16_LE, 3, 2), "width=16384 height=3 method=bicubic"},
      {VIDEO(NV12, 1000, 700), "width=2 height=2"},
      {VIDEO(NV12, 1000, 700), "left=37 top=5 width=19 height=19 fit=contain method=lanczos"},
      {VIDEO(I420, 900, 50), "top=3 width=3 height=70 method=bicubic ! fusedconvert layout=nchw"},
      {VIDEO(YUY2, 90, 800), "left=21 width=100 height=2 video-direction=180 ! fusedreduce"},
      {VIDEO(P010_10LE, 700, 600), "width=4 height=2 method=area"},
      {VIDEO(NV12, 900, 700), "width=4 height=4 method=area regions=<<1,1,2,2>,<40.5,9,850,680>> ! "
                              "fusedconvert layout=nhwc"},
      {TENSOR(float32, "600:500:3:2"), "width=1 height=1 method=lanczos"},
  };
  verify_line(rows[part][0], "fusedcropresize %s", rows[part][1]);
}

/* No tile of the second axis holds all that it needs of the first. */
CUDA_TEST(an_extreme_ratio_needs_no_cut) {
  g_setenv("GST_FUSED_CUTS", "none", TRUE);
  verify_line(VIDEO(RGBA, 4000, 210), "fusedcropresize width=2 height=1");
  g_unsetenv("GST_FUSED_CUTS");
}

BACKEND_TEST(positions_stay_accurate_far_from_the_origin) {
  verify_line(VIDEO(GRAY8, 16384, 2),
              "fusedcropresize width=16001 height=2 ! fusedconvert layout=nchw");
  verify_line(VIDEO(GRAY16_LE, 4096, 2), "fusedcropresize width=3001 height=2");
  verify_line_exactly(VIDEO(GRAY8, 16383, 2),
                      "fusedcropresize method=nearest-neighbour width=10922 height=2");
}

BACKEND_LOOP_TEST(nearest_neighbour_is_exact_in_whole_numbers, 2) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 250, 1),
                               "fusedcropresize name=crop height=1 "
                               "method=nearest-neighbour width=%d",
                               part ? 35 : 375);
  for (int in = 250; in > 0; in -= 5) {
    g_autofree char *region = g_strdup_printf("<<0,0,%d,1>>", in);
    rig_set(rig, "crop", "regions", region);
    rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
    g_auto(Frame) out = rig_frame(rig, -1);
    for (int i = 0; i < out.width; i++)
      fail_unless_equals_int(frame_get(&out, 0, i, 0), (2 * i + 1) * in / (2 * out.width));
  }
}

static double every_fourth_column(const Frame *frame, int channel, int x, int y,
                                  gconstpointer data) {
  return channel == 3 || x % 4 == 0 ? 255 : 0;
}

BACKEND_TEST(fine_stripes_do_not_alias) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGBA, 64, 64), "fusedcropresize width=16 height=16");
  rig_push(rig, frame_new(rig->caps, NULL, every_fourth_column, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  for (int y = 0; y < 16; y++)
    for (int x = 0; x < 16; x++)
      fail_unless_equals_int(frame_get(&out, 1, x, y), x == 0 ? 73 : x == 15 ? 46 : 64);
}

BACKEND_TEST(there_is_no_half_pixel_shift) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 256, 256), "fusedcropresize width=8 height=8 "
                                                       "antialias=false ! fusedconvert scale=255");
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_y, NULL));
  g_auto(Frame) across = rig_frame(rig, 0);
  g_auto(Frame) down = rig_frame(rig, 1);
  for (int i = 0; i < 8; i++) {
    fail_unless_near(frame_get(&across, 0, i, 3), 15.5 + 32 * i, 0.01);
    fail_unless_near(frame_get(&down, 0, 3, i), 15.5 + 32 * i, 0.01);
  }
}

static double dark_in_the_crop(const Frame *frame, int channel, int x, int y, gconstpointer data) {
  return x >= 10 && x < 31 && y >= 8 && y < 20 ? 40 : 255;
}

BACKEND_LOOP_TEST(nothing_outside_the_crop_bleeds_in, 2) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 48, 32),
                               "fusedcropresize regions=<<10.5,8,20,11.25>> "
                               "width=50 height=5 method=%s",
                               methods[4 + part]);
  rig_push(rig, frame_new(rig->caps, NULL, dark_in_the_crop, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  frame_expect_rows(&out, 0, 0, 5, 40, 0);
}

BACKEND_LOOP_TEST(directions_are_those_of_videoflip, G_N_ELEMENTS(directions)) {
  const char *caps = part % 2 ? VIDEO(I420, 72, 40) ",chroma-site=mpeg2" : VIDEO(RGBA, 71, 39);
  g_autoptr(Rig) stock = rig_new(caps, "videoflip video-direction=%s", directions[part]);
  g_autoptr(Rig) ours = rig_new(caps, "fusedcropresize video-direction=%s", directions[part]);
  rig_push_noise(stock, 1);
  verify_noise(ours, NULL, (Expected){.exact = TRUE});
  g_auto(Frame) want = rig_frame(stock, 0);
  g_auto(Frame) got = rig_frame(ours, 0);
  fail_unless_near(frame_distance(&got, &want), 0, 0);
}

BACKEND_LOOP_TEST(the_direction_comes_between_crop_and_resize, G_N_ELEMENTS(directions)) {
  verify_line(VIDEO(NV12, 81, 50) ",chroma-site=mpeg2",
              "fusedcropresize left=7 bottom=3 video-direction=%s width=30 height=44 fit=contain",
              directions[part]);
  if (!test_thins_out(part + 1, 4))
    verify_line(VIDEO(YUY2, 41, 23), "fusedcropresize left=3 video-direction=%s", directions[part]);
}

BACKEND_TEST(a_flip_that_starts_inside_a_chroma_block_resamples) {
  for (int right = 1; right <= 3; right += 2)
    verify_line(VIDEO(NV12, 16, 4), "fusedcropresize right=%d video-direction=horiz", right);
}

static double marked_top_left(const Frame *frame, int channel, int x, int y, gconstpointer data) {
  return x == 0 && y == 0 ? 255 : 0;
}

static char *latest_orientation(Rig *rig) {
  char *orientation = NULL;
  for (guint i = rig->events->len; i > 0 && !orientation; i--) {
    GstTagList *tags = NULL;
    if (GST_EVENT_TYPE(rig->events->pdata[i - 1]) != GST_EVENT_TAG)
      continue;
    gst_event_parse_tag(rig->events->pdata[i - 1], &tags);
    gst_tag_list_get_string(tags, GST_TAG_IMAGE_ORIENTATION, &orientation);
  }
  return orientation;
}

static void push_tagged(Rig *rig, const char *orientation) {
  rig_push_event(rig,
                 gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, orientation, NULL)));
  rig_push(rig, frame_new(rig->caps, NULL, marked_top_left, NULL));
}

BACKEND_TEST(sideways_video_is_turned_by_its_tag) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 64, 32), "fusedcropresize video-direction=auto");
  push_tagged(rig, "rotate-90");
  rig_expect_caps(rig, VIDEO(GRAY8, 32, 64));
  g_auto(Frame) turned = rig_frame(rig, -1);
  fail_unless_near(frame_get(&turned, 0, 31, 0), 255, 0);
  g_autofree char *orientation = latest_orientation(rig);
  fail_unless(!orientation || g_str_equal(orientation, "rotate-0"), "the tag is %s", orientation);

  push_tagged(rig, "flip-rotate-180");
  rig_expect_caps(rig, VIDEO(GRAY8, 64, 32));
  g_auto(Frame) flipped = rig_frame(rig, -1);
  fail_unless_near(frame_get(&flipped, 0, 0, 31), 255, 0);
}

BACKEND_TEST(the_tag_is_left_alone_without_auto) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 64, 32), "fusedcropresize");
  push_tagged(rig, "rotate-90");
  rig_expect_caps(rig, VIDEO(GRAY8, 64, 32));
  g_autofree char *orientation = latest_orientation(rig);
  fail_unless_equals_string(orientation, "rotate-90");
}

CPU_TEST(the_number_of_threads_changes_nothing) {
  const char *line =
      "fusedcropresize n-threads=%d width=301 height=203 ! fusedconvert n-threads=%d ! "
      "video/x-raw,format=I420 ! fusedreduce n-threads=%d";
  g_autoptr(Rig) one = rig_new(VIDEO(RGB, 640, 480), line, 1, 1, 1);
  verify_noise(one, NULL, (Expected){0});
  g_auto(Frame) want = rig_frame(one, 0);
  for (int threads = 2; threads < 40; threads = 2 * threads + 1) {
    g_autoptr(Rig) many = rig_new(VIDEO(RGB, 640, 480), line, threads, threads, threads);
    rig_push_noise(many, 1);
    g_auto(Frame) got = rig_frame(many, 0);
    fail_unless_near(frame_distance(&got, &want), 0, 0);
    fail_unless(gst_structure_is_equal(rig_message(many, "fusedreduce", 0),
                                       rig_message(one, "fusedreduce", 0)));
  }
}
