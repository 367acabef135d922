/* Which caps come out, and the properties' defaults. */
#include "tests/reference/verify.h"

#define SQUARE ",pixel-aspect-ratio=1/1"
#define PAL VIDEO(GRAY8, 72, 58) ",pixel-aspect-ratio=16/11"

typedef struct {
  const char *input, *line, *output;
} Row;

static void expect_rows(const Row *rows, guint count) {
  for (guint i = 0; i < count; i++) {
    if (test_thins_out(i, 4))
      continue;
    g_autoptr(Rig) rig = rig_new(rows[i].input, "%s", rows[i].line);
    verify_noise(rig, NULL, (Expected){0});
    rig_expect_caps(rig, rows[i].output);
  }
}

BACKEND_TEST(the_size_is_fixated) {
  static const Row rows[] = {
      {VIDEO(GRAY8, 64, 48), "fusedcropresize left=3 bottom=5", VIDEO(GRAY8, 61, 43)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize regions=<<1,1,20.6,10.4>>", VIDEO(GRAY8, 21, 10)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize regions=<<50,-8,40,20>>", VIDEO(GRAY8, 14, 12)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize width=30", VIDEO(GRAY8, 30, 23)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize height=20", VIDEO(GRAY8, 27, 20)},
      {VIDEO(GRAY8, 640, 2), "fusedcropresize width=10", VIDEO(GRAY8, 10, 1)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize left=16 width=20", VIDEO(GRAY8, 20, 20)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize video-direction=90r width=24", VIDEO(GRAY8, 24, 32)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize ! video/x-raw,width=10,height=40",
       VIDEO(GRAY8, 10, 40)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize ! video/x-raw,width=32", VIDEO(GRAY8, 32, 24)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize width=9 ! video/x-raw,height=30",
       VIDEO(GRAY8, 9, 30)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize ! video/x-raw,width=[16,128]", VIDEO(GRAY8, 64, 48)},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize ! video/x-raw,width=[1,32]", VIDEO(GRAY8, 32, 24)},
      {VIDEO(NV12, 64, 48),
       "fusedcropresize ! fusedconvert ! fusedfilter ! fusedreduce ! " VIDEO(RGB, 20, 10),
       VIDEO(RGB, 20, 10)},
      {VIDEO(GRAY8, 451, 300), "fusedcropresize short-side=64", VIDEO(GRAY8, 96, 64)},
      {VIDEO(GRAY8, 30, 47), "fusedcropresize short-side=20", VIDEO(GRAY8, 20, 31)},
      {VIDEO(GRAY8, 30, 47), "fusedcropresize short-side=10", VIDEO(GRAY8, 10, 15)},
  };
  expect_rows(rows, G_N_ELEMENTS(rows));
}

BACKEND_TEST(the_pixel_aspect_is_fixated) {
  static const Row rows[] = {
      {PAL, "fusedcropresize left=8", VIDEO(GRAY8, 64, 58) ",pixel-aspect-ratio=16/11"},
      {PAL, "fusedcropresize video-direction=90r",
       VIDEO(GRAY8, 58, 72) ",pixel-aspect-ratio=11/16"},
      {PAL, "fusedcropresize width=40 height=40", VIDEO(GRAY8, 40, 40) SQUARE},
      {PAL, "fusedcropresize height=29", VIDEO(GRAY8, 52, 29) SQUARE},
      {PAL, "fusedcropresize short-side=20", VIDEO(GRAY8, 36, 20) SQUARE},
      {VIDEO(GRAY8, 64, 48), "fusedcropresize height=24 ! video/x-raw,pixel-aspect-ratio=2/1",
       VIDEO(GRAY8, 16, 24) ",pixel-aspect-ratio=2/1"},
      {VIDEO(GRAY8, 64, 48),
       "fusedcropresize fit=contain width=40 height=40 ! "
       "video/x-raw,pixel-aspect-ratio=2/1",
       VIDEO(GRAY8, 40, 40)},
      {PAL, "fusedconvert ! video/x-raw,format=RGB",
       VIDEO(RGB, 72, 58) ",pixel-aspect-ratio=16/11"},
  };
  expect_rows(rows, G_N_ELEMENTS(rows));
}

BACKEND_TEST(the_format_that_loses_least_is_chosen) {
  static const Row rows[] = {
      {VIDEO(I420, 8, 8), "fusedconvert ! video/x-raw,format={RGB,NV12,I420}", VIDEO(I420, 8, 8)},
      {VIDEO(I420, 8, 8), "fusedconvert ! video/x-raw,format={GRAY8,RGB,NV12}", VIDEO(NV12, 8, 8)},
      {VIDEO(RGBA, 8, 8), "fusedconvert ! video/x-raw,format={NV12,RGB,ABGR}", VIDEO(ABGR, 8, 8)},
      {VIDEO(RGB, 8, 8), "fusedconvert ! video/x-raw,format={GRAY8,NV12,Y444}", VIDEO(Y444, 8, 8)},
      {VIDEO(P010_10LE, 8, 8), "fusedconvert ! video/x-raw,format={NV12,I420_10LE}",
       VIDEO(I420_10LE, 8, 8)},
  };
  expect_rows(rows, G_N_ELEMENTS(rows));
}

BACKEND_TEST(timing_and_flags_are_carried) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 32, 32) ",framerate=30000/1001",
              "fusedcropresize width=8 height=8 ! fusedconvert layout=nchw ! fusedreduce");
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-ntp");
  for (guint64 n = 0; n < 3; n++) {
    GstBuffer *input = frame_allocate(rig->caps, NULL);
    GST_BUFFER_PTS(input) = 1000 + n;
    GST_BUFFER_DURATION(input) = 77;
    GST_BUFFER_FLAG_SET(input, n == 1 ? 0 : GST_BUFFER_FLAG_DISCONT);
    gst_buffer_add_reference_timestamp_meta(input, clock, 5 + n, 1);
    rig_push(rig, input);
    GstBuffer *output = rig_buffer(rig, -1);
    fail_unless(GST_BUFFER_PTS(output) == 1000 + n && GST_BUFFER_DURATION(output) == 77);
    fail_unless_equals_int(GST_BUFFER_IS_DISCONT(output), n != 1);
    GstReferenceTimestampMeta *meta = gst_buffer_get_reference_timestamp_meta(output, clock);
    fail_unless(meta && meta->timestamp == 5 + n);
  }
  rig_expect_caps(rig, "other/tensors,framerate=30000/1001");
}

BACKEND_LOOP_TEST(interlaced_frames_are_taken_whole, 2) {
  const char *mode = part ? "mixed" : "interleaved";
  g_autofree char *caps = g_strconcat(VIDEO(I420, 64, 48) ",interlace-mode=", mode, NULL);
  g_autofree char *same = g_strconcat("video/x-raw,interlace-mode=", mode, NULL);
  g_autoptr(Rig) narrowed = rig_new(caps, "fusedcropresize width=32 height=48 ! fusedconvert ! "
                                          "video/x-raw,format=RGB ! fusedreduce");
  verify_noise(narrowed, NULL, (Expected){0});
  rig_expect_caps(narrowed, same);
  fail_unless_equals_int(narrowed->warnings->len, 0);

  g_autoptr(Rig) scaled = rig_new(caps, "fusedcropresize width=32 height=20");
  for (int frame = 0; frame < 3; frame++)
    verify_noise(scaled, NULL, (Expected){0});
  g_auto(Frame) out = rig_frame(scaled, -1);
  fail_if(GST_VIDEO_INFO_IS_INTERLACED(&out.info));
  fail_unless_equals_int(scaled->warnings->len, 1);
  fail_unless_contains(scaled->warnings->pdata[0], "deinterlace");
}

BACKEND_TEST(a_byte_segment_without_timestamps_runs) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 32, 32), "fusedcropresize width=8 height=8 ! "
                                   "fusedconvert ! video/x-raw,format=RGB ! fusedreduce");
  g_object_set(rig->src, "format", GST_FORMAT_BYTES, NULL);
  rig->stamp = FALSE;
  rig_push_noise(rig, 1);
  rig_push_noise(rig, 2);
  rig_finish(rig);
  fail_unless_equals_int(rig->samples->len, 2);
  GstClockTime time = 0;
  fail_unless(
      gst_structure_get_clock_time(rig_message(rig, "fusedreduce", 1), "running-time", &time));
  fail_if(GST_CLOCK_TIME_IS_VALID(time));
}

static void expect_defaults(const char *factory, const char *defaults) {
  g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_make(factory, NULL));
  g_auto(GStrv) settings = g_strsplit(defaults, " ", -1);
  for (char **setting = settings; *setting; setting++) {
    g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), pair[0]);
    fail_unless(spec, "%s has no property %s", factory, pair[0]);
    fail_unless(strlen(g_param_spec_get_blurb(spec)) > 10, "%s is not explained", pair[0]);
    g_auto(GValue) got = G_VALUE_INIT;
    g_auto(GValue) want = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), pair[0], &got);
    g_value_init(&want, spec->value_type);
    fail_unless(gst_value_deserialize_with_pspec(&want, pair[1], spec), "%s is refused", *setting);
    fail_unless(gst_value_compare(&got, &want) == GST_VALUE_EQUAL, "%s's %s is %s", factory,
                pair[0], gst_value_serialize(&got));
  }
}

#define COMMON "backend=auto cuda-device-id=-1 n-threads=0 fuse=true wait=auto "

PLAIN_TEST(properties_have_their_documented_defaults) {
  expect_defaults("fusedcropresize",
                  COMMON "left=0 right=0 top=0 bottom=0 regions=<> batch-size=0 width=0 height=0 "
                         "short-side=0 fit=stretch align=center border-color=0xff000000 "
                         "method=bilinear antialias=true video-direction=identity");
  expect_defaults("fusedconvert", COMMON "layout=auto channels=auto scale=1 mean=<0.0> std=<1.0>");
  expect_defaults("fusedreduce", COMMON "measures=min+max+mean+stddev dark-level=0.1 "
                                        "post-messages=true attach-meta=true");
  expect_defaults("fusedfilter", COMMON "filter=gaussian sigma=1 sigma2=2 radius=1 amount=1 gain=1 "
                                        "offset=0 border=replicate expand=false pairing=auto");
}
