/* fusedreduce: every measure, on every kind of picture, anywhere in a chain. */
#include "tests/reference/verify.h"

#include <gst/fused/meta.h>

#define PER_CHANNEL "min+max+sum+mean+stddev+nonzero+argmin+argmax+histogram"
#define OF_LUMA "brightness+dark-fraction+sharpness+motion"
#define MEASURE_ALL "fusedreduce measures=" PER_CHANNEL "+" OF_LUMA

/* Two frames, so that there is motion. */
static void verify_two_frames(Rig *rig) {
  g_autoptr(GstBuffer) first = frame_new_noise(rig->caps, NULL, 1);
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, NULL, (Expected){.earlier_input = first});
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 2);
}

static double latest(Rig *rig, const char *field) {
  double value = 0;
  fail_unless(gst_structure_get_double(rig_message(rig, "fusedreduce", -1), field, &value), "no %s",
              field);
  return value;
}

static double latest_of_channel(Rig *rig, const char *field, guint channel) {
  return message_number(rig_message(rig, "fusedreduce", -1), field, channel);
}

BACKEND_LOOP_TEST(every_format_is_measured_and_passed_on, 6) {
  for (int f = part; f < N_FORMATS; f += 6) {
    if (test_thins_out(f / 6 + part, 2))
      continue;
    g_autoptr(Rig) rig =
        rig_new(video_caps(format_names[f], 131, 37), MEASURE_ALL " dark-level=0.3");
    verify_two_frames(rig);
    g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, 3);
    rig_push(rig, gst_buffer_ref(input));
    fail_unless(gst_buffer_peek_memory(rig_buffer(rig, -1), 0) == gst_buffer_peek_memory(input, 0));
  }
}

BACKEND_LOOP_TEST(each_measure_works_alone, 13) {
  g_auto(GStrv) names = g_strsplit(PER_CHANNEL "+" OF_LUMA, "+", -1);
  g_autoptr(Rig) rig = rig_new(VIDEO(I420, 50, 30), "fusedreduce measures=%s", names[part]);
  verify_two_frames(rig);
}

BACKEND_LOOP_TEST(any_size_is_measured, 4) {
  static const char *const sources[] = {VIDEO(NV12, 1, 1), VIDEO(GRAY8, 16384, 1),
                                        VIDEO(RGB, 1, 5000), VIDEO(NV12, 1001, 563)};
  g_autoptr(Rig) rig = rig_new(sources[part], MEASURE_ALL);
  verify_two_frames(rig);
}

BACKEND_TEST(strides_and_crop_metas_are_not_measured) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 30, 20), "fusedreduce measures=" PER_CHANNEL);
  verify_noise(rig, &(FrameLayout){.lead = 1, .row_padding = 7}, (Expected){0});
  verify_noise(rig, &(FrameLayout){.left = 4, .top = 2, .right = 2, .bottom = 6}, (Expected){0});
}

BACKEND_LOOP_TEST(tensors_are_measured_in_their_own_order, 3) {
  static const char *const sources[] = {TENSOR(float32, "45:19:3:2") ",layout=nchw,channels=bgr",
                                        TENSOR(float16, "4:45:19:1"), TENSOR(uint8, "45:19:1:3")};
  verify_line(sources[part],
              "fusedreduce measures=" PER_CHANNEL " histogram-min=0.2 histogram-max=0.7");
}

BACKEND_LOOP_TEST(a_measure_stands_anywhere_in_the_one_launch, 6) {
  static const char *const lines[] = {
      MEASURE_ALL " ! fusedcropresize left=100 width=16 height=9",
      "fusedcropresize width=77 height=45 ! " MEASURE_ALL " ! fusedconvert layout=nchw",
      "fusedcropresize width=77 height=45 ! fusedconvert ! video/x-raw,format=BGRA ! " MEASURE_ALL,
      "fusedreduce ! fusedconvert ! video/x-raw,format=RGB ! fusedreduce measures=sum+motion ! "
      "fusedcropresize width=50 height=50 fit=contain ! fusedreduce measures=histogram ! "
      "fusedconvert mean=<0.5> ! fusedreduce measures=" PER_CHANNEL,
      "fusedreduce measures=motion ! fusedreduce measures=motion+min ! fusedfilter filter=sobel "
      "! " MEASURE_ALL,
      "fusedreduce ! fusedcropresize regions=<<0,0,50,50>,<60,20,99,70>> width=20 height=20 "
      "! " MEASURE_ALL,
  };
  /* The planner would store a filter's result that several outputs need. */
  if (strstr(lines[part], "fusedfilter"))
    g_setenv("GST_FUSED_CUTS", "none", TRUE);
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 320, 180), "%s", lines[part]);
  verify_two_frames(rig);
  g_unsetenv("GST_FUSED_CUTS");
}

BACKEND_TEST(large_integer_sums_are_exact) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY16_LE, 4096, 2160), "fusedreduce measures=sum+mean+stddev");
  GstBuffer *white = frame_allocate(rig->caps, NULL);
  gst_buffer_memset(white, 1000, 0xfe, 1);
  rig_push(rig, white);
  double count = 4096.0 * 2160;
  fail_unless_near(latest_of_channel(rig, "sum", 0), 65535 * count - 1, 0);
  fail_unless_near(latest_of_channel(rig, "stddev", 0), sqrt(count - 1) / count, 1e-9);
}

BACKEND_TEST(the_first_of_equal_extremes_is_reported) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 640, 360), "fusedreduce measures=argmin+argmax+nonzero");
  GstBuffer *input = frame_allocate(rig->caps, NULL);
  gst_buffer_memset(input, 0, 9, 70001);
  gst_buffer_memset(input, 100003, 0, 100000);
  rig_push(rig, input);
  fail_unless_near(latest_of_channel(rig, "argmin", 0), 100003, 0);
  fail_unless_near(latest_of_channel(rig, "argmax", 0), 70001, 0);
  fail_unless_near(latest_of_channel(rig, "nonzero", 0), 640 * 360 - 100000, 0);
}

BACKEND_TEST(float_results_repeat_to_the_bit) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGB, 640, 360), "fusedreduce measures=brightness+sharpness ! "
                                    "fusedconvert std=<0.3> ! fusedreduce measures=sum+stddev");
  g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, 1);
  GST_BUFFER_PTS(input) = 0;
  for (int run = 0; run < 6; run++) {
    rig_push(rig, gst_buffer_ref(input));
    for (int i = 0; i < 2; i++)
      fail_unless(gst_structure_is_equal(rig_message(rig, "fusedreduce", i),
                                         rig_message(rig, "fusedreduce", 2 * run + i)));
  }
}

BACKEND_TEST(nan_is_no_extreme_and_in_no_bin) {
  g_autoptr(Rig) rig = rig_new(TENSOR(float32, "4:1:1:1"), "fusedreduce measures=" PER_CHANNEL
                                                           " histogram-min=0 histogram-max=1");
  rig_push(rig, gst_buffer_new_memdup((float[]){NAN, 7, -3, 0.5F}, 16));
  const GstFusedStats *stats = gst_fused_buffer_get_stats(rig_buffer(rig, 0), NULL, 0);
  fail_unless(stats->min[0] == -3 && stats->argmin[0] == 2 && stats->max[0] == 7 &&
              stats->argmax[0] == 1);
  fail_unless(isnan(stats->sum[0]) && isnan(stats->mean[0]) && isnan(stats->stddev[0]));
  for (int bin = 0; bin < 256; bin++)
    fail_unless_equals_int(gst_fused_stats_get_histogram(stats, 0)[bin],
                           bin == 0 || bin == 128 || bin == 255);
}

BACKEND_TEST(black_and_white_are_0_and_1_in_any_range) {
  static const struct {
    const char *caps;
    double black, white;
  } rows[] = {{VIDEO(NV12, 8, 8), 16, 235},
              {VIDEO(NV12, 8, 8) ",colorimetry=1:4:0:0", 0, 255},
              {VIDEO(P010_10LE, 8, 8), 64, 940},
              {VIDEO(RGB, 8, 8), 0, 255}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i].caps, "fusedreduce measures=" OF_LUMA);
    for (int white = 0; white < 2; white++) {
      double code = white ? rows[i].white : rows[i].black;
      rig_push(rig, frame_new_flat(rig->caps, code, code, code, 0));
      fail_unless_near(latest(rig, "brightness"), white, 1e-6);
      fail_unless_near(latest(rig, "dark-fraction"), !white, 0);
      fail_unless_near(latest(rig, "sharpness"), 0, 1e-6);
    }
    fail_unless_near(latest(rig, "motion"), 1, 1e-6);
  }
}

static GstBuffer *processed(const char *caps, const char *line) {
  g_autoptr(Rig) rig = rig_new(caps, "%s", line);
  rig_push_noise(rig, 1);
  return gst_buffer_copy_deep(rig_buffer(rig, 0));
}

BACKEND_TEST(a_frozen_or_blurred_camera_shows) {
  const char *caps = VIDEO(GRAY8, 160, 120);
  g_autoptr(Rig) rig = rig_new(caps, "fusedreduce measures=motion+sharpness");
  rig_push_noise(rig, 1);
  rig_push_noise(rig, 1);
  fail_unless_near(latest(rig, "motion"), 0, 0);
  double sharp = latest(rig, "sharpness");
  rig_push(rig, processed(caps, "fusedcropresize video-direction=horiz"));
  fail_unless(latest(rig, "motion") > 0.2);
  fail_unless_near(latest(rig, "sharpness"), sharp, sharp * 1e-6);
  rig_push(rig, processed(caps, "fusedfilter sigma=3"));
  fail_unless(latest(rig, "sharpness") < sharp / 1000);
}

static gboolean push_and_see_motion(Rig *rig) {
  rig_push_noise(rig, rig->pushed);
  return gst_structure_has_field(rig_message(rig, "fusedreduce", -1), "motion");
}

BACKEND_TEST(motion_starts_anew_after_a_flush_or_a_size_change) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 32, 16), "fusedreduce measures=motion");
  fail_if(push_and_see_motion(rig));
  fail_unless(push_and_see_motion(rig));
  rig_set_caps(rig, VIDEO(GRAY8, 16, 32));
  fail_if(push_and_see_motion(rig));
  fail_unless(push_and_see_motion(rig));

  g_autoptr(GstPad) entry = gst_element_get_static_pad(rig->src, "src");
  g_autoptr(GstPad) peer = gst_pad_get_peer(entry);
  GstEvent *segment = gst_pad_get_sticky_event(entry, GST_EVENT_SEGMENT, 0);
  gst_pad_send_event(peer, gst_event_new_flush_start());
  gst_pad_send_event(peer, gst_event_new_flush_stop(FALSE));
  gst_pad_send_event(peer, segment);
  fail_if(push_and_see_motion(rig));
  fail_unless(push_and_see_motion(rig));
}

BACKEND_TEST(messages_tell_the_frames_times) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 8, 8), "fusedreduce ! fusedconvert ! video/x-raw,format=RGB");
  g_autoptr(GstPad) entry = gst_element_get_static_pad(rig->src, "src");
  gst_pad_set_offset(entry, 5 * GST_SECOND);
  rig_push_noise(rig, 1);
  rig_push_noise(rig, 2);
  static const char *const fields[] = {"timestamp", "stream-time", "running-time", "duration"};
  for (guint i = 0; i < G_N_ELEMENTS(fields); i++) {
    GstClockTime time = 0;
    fail_unless(gst_structure_get_clock_time(rig_message(rig, "fusedreduce", 1), fields[i], &time));
    fail_unless_equals_uint64(time, RIG_FRAME_TIME + (i == 2 ? 5 * GST_SECOND : 0));
  }
}

BACKEND_TEST(messages_and_meta_can_be_turned_off) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 8, 8), "fusedreduce name=quiet post-messages=false ! "
                                                   "fusedreduce name=bare attach-meta=false");
  rig_push(rig, frame_new_flat(rig->caps, 42, 0, 0, 0));
  fail_unless_equals_int(rig_count_messages(rig, "fusedreduce"), 1);
  fail_unless_near(latest_of_channel(rig, "mean", 0), 42, 0);
  fail_if(gst_fused_buffer_get_stats(rig_buffer(rig, 0), "bare", 0));
  const GstFusedStats *stats = gst_fused_buffer_get_stats(rig_buffer(rig, 0), "quiet", 0);
  fail_unless(stats && stats->mean[0] == 42 && stats->width == 8 && stats->height == 8);
}

BACKEND_TEST(measures_change_while_playing) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 32, 16), "fusedreduce name=reduce");
  verify_noise(rig, NULL, (Expected){0});
  rig_set(rig, "reduce", "measures", "histogram+brightness");
  verify_noise(rig, NULL, (Expected){.line = "fusedreduce measures=histogram+brightness"});
}
