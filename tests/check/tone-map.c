/* HDR and wide gamuts: what is converted, what is carried, and what the caps then say. */
#include "tests/reference/verify.h"

#define PQ VIDEO(P010_10LE, 46, 20) ",colorimetry=bt2100-pq"
#define HLG VIDEO(P010_10LE, 46, 20) ",colorimetry=bt2100-hlg"
#define WIDE VIDEO(NV12, 46, 20) ",colorimetry=bt2020"
#define CONTENT(nits) ",content-light-level=(string)" #nits ":100"
#define DISPLAY(nits)                                                                              \
  ",mastering-display-info=(string)34000:16000:13250:34500:7500:3000:15635:16450:" #nits "0000:50"
#define SRGB "video/x-raw,format=RGBA,colorimetry=sRGB"

static double grey_after(Rig *rig, double luma) {
  rig_push(rig, frame_new_flat(rig->caps, luma, 512, 512, 0));
  g_auto(Frame) out = rig_frame(rig, -1);
  for (int c = 0; c < 3; c++)
    frame_expect_rows(&out, c, 0, out.height, frame_get(&out, 0, 0, 0), 1e-6);
  return frame_get(&out, 0, 0, 0);
}

BACKEND_TEST(pq_greys_have_their_known_values) {
  g_autoptr(Rig) rig = rig_new(PQ, "fusedconvert name=it ! " SRGB);
  fail_unless_near(grey_after(rig, 64), 0, 0);
  fail_unless_near(grey_after(rig, 450), 142, 0);
  fail_unless_near(grey_after(rig, 573), 230, 0);
  fail_unless_near(grey_after(rig, 723), 255, 0);
  rig_set(rig, "it", "tone-map", "clip");
  fail_unless_near(grey_after(rig, 573), 255, 0);
  fail_unless_equals_int(rig->warnings->len, 0);
}

BACKEND_TEST(hlg_reference_white_is_white_when_clipped) {
  g_autoptr(Rig) rig = rig_new(HLG, "fusedconvert tone-map=clip ! other/tensors");
  fail_unless_near(grey_after(rig, 64 + 0.75 * 876), 1, 1e-3);
  fail_unless(grey_after(rig, 64 + 0.5 * 876) < 0.6);
}

BACKEND_LOOP_TEST(a_tensor_carries_pq_and_only_auto_warns, 2) {
  g_autoptr(Rig) rig =
      rig_new(PQ, "fusedconvert tone-map=%s ! other/tensors", part ? "auto" : "none");
  fail_unless_near(grey_after(rig, 573), 0.5811, 1e-4);
  fail_unless_near(grey_after(rig, 573), 0.5811, 1e-4);
  fail_unless_equals_int(rig->warnings->len, part);
  if (part)
    fail_unless_contains(rig->warnings->pdata[0], "tone-map");
}

static const char *const inputs[] = {
    PQ,
    HLG,
    WIDE,
    VIDEO(RGB, 46, 20) ",colorimetry=1:1:7:11",
    VIDEO(RGBA, 46, 20) ",colorimetry=1:1:7:10",
    VIDEO(GBR_12LE, 46, 20) ",colorimetry=1:1:14:11" CONTENT(4000),
    VIDEO(v210, 46, 20) ",colorimetry=2:3:14:1",
    VIDEO(GRAY16_LE, 46, 20) ",colorimetry=1:4:14:7",
};

BACKEND_LOOP_TEST(each_light_matches_the_reference, G_N_ELEMENTS(inputs)) {
  static const char *const lines[] = {
      "fusedconvert ! " SRGB,
      "fusedconvert tone-map=clip ! " SRGB,
      "fusedconvert ! video/x-raw,format=NV12,colorimetry=bt709",
      "fusedconvert tone-map=bt2390 ! video/x-raw,format=I420_10LE",
      "fusedconvert tone-map=bt2390 channels=gray",
      "fusedconvert tone-map=bt2390 ! other/tensors ! fusedreduce",
      "fusedcropresize width=20 height=20 fit=contain ! fusedconvert tone-map=bt2390 ! "
      "other/tensors",
      "fusedconvert ! " SRGB " ! fusedcropresize width=21 height=9 method=bicubic",
  };
  for (guint i = 0; i < G_N_ELEMENTS(lines); i++)
    if (!test_thins_out(i + part, 4))
      verify_line(inputs[part], "%s", lines[i]);
}

/* Noise is mostly far outside the gamut. These pale colours are inside, and run from black to the
 * peak. */
static double pale_ramp(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return channel == 0 ? x : 512 + (channel == 1 ? y - 4 : 3 - y) * 3;
}

BACKEND_LOOP_TEST(every_level_matches_the_reference, 4) {
  static const char *const lights[] = {"hlg", "pq", "pq" CONTENT(10000), "pq" CONTENT(250)};
  g_autofree char *caps =
      g_strconcat(VIDEO(Y444_10LE, 1024, 9) ",colorimetry=bt2100-", lights[part], NULL);
  g_autoptr(Rig) rig = rig_new(caps, "fusedconvert tone-map=bt2390 ! other/tensors");
  g_autoptr(GstBuffer) input = frame_new(rig->caps, NULL, pale_ramp, NULL);
  rig_push(rig, gst_buffer_ref(input));
  verify_output(rig, (Expected){input});
}

BACKEND_TEST(a_wide_resize_keeps_the_precision) {
  verify_line(VIDEO(P010_10LE, 768, 216) ",colorimetry=bt2100-pq",
              "fusedcropresize width=128 height=64 fit=contain ! fusedconvert tone-map=bt2390 ! "
              "other/tensors");
}

BACKEND_TEST(the_peak_is_the_contents_then_the_displays_then_1000) {
  static const struct {
    const char *caps;
    int rank; /* the higher the peak, the darker the white of 203 nit */
  } rows[] = {
      {PQ CONTENT(100), 0},
      {PQ CONTENT(203), 0},
      {PQ CONTENT(400) DISPLAY(4000), 1},
      {PQ DISPLAY(400), 1},
      {PQ CONTENT(0) DISPLAY(400), 1},
      {PQ, 2},
      {PQ CONTENT(99), 2},
      {PQ CONTENT(65535) DISPLAY(1), 2},
      {PQ DISPLAY(10001), 2},
      {PQ ",content-light-level=bright,mastering-display-info=(int)7", 2},
      {PQ CONTENT(10000), 3},
  };
  g_autoptr(Rig) rig = rig_new(PQ, "fusedconvert ! " SRGB);
  double before = 255;
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    rig_set_caps(rig, rows[i].caps);
    verify_noise(rig, NULL, (Expected){0});
    const double white = grey_after(rig, 573);
    fail_unless(i && rows[i].rank > rows[i - 1].rank ? white < before : white == before,
                "%g follows %g", white, before);
    before = white;
  }
}

static const GstStructure *output_fields(Rig *rig) {
  return gst_caps_get_structure(gst_sample_get_caps(rig_sample(rig, -1)), 0);
}

BACKEND_TEST(the_caps_say_what_the_pixels_are) {
  static const struct {
    const char *line, *colorimetry;
    gboolean keeps_levels;
  } rows[] = {
      {"fusedconvert tone-map=bt2390", "bt709", FALSE},
      {"fusedconvert tone-map=clip ! video/x-raw,format=NV12", "bt709", FALSE},
      {"fusedconvert ! " SRGB, "sRGB", FALSE},
      {"fusedconvert ! video/x-raw,format=I420_10LE,colorimetry=bt2020-10", "bt2020-10", FALSE},
      {"fusedconvert ! video/x-raw,format=RGB,colorimetry=1:1:7:11", "1:1:7:11", FALSE},
      {"fusedconvert ! video/x-raw,format=I420_10LE", "bt2100-pq", TRUE},
      {"fusedconvert tone-map=none ! video/x-raw,format=NV12", "bt2100-pq", TRUE},
      {"fusedcropresize width=20 height=10", "bt2100-pq", TRUE},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(PQ CONTENT(600) DISPLAY(1000), "%s", rows[i].line);
    verify_noise(rig, NULL, (Expected){0});
    const GstStructure *fields = output_fields(rig);
    fail_unless_equals_string(gst_structure_get_string(fields, "colorimetry"), rows[i].colorimetry);
    fail_unless_equals_int(gst_structure_has_field(fields, "content-light-level"),
                           rows[i].keeps_levels);
    fail_unless_equals_int(gst_structure_has_field(fields, "mastering-display-info"),
                           rows[i].keeps_levels);
    fail_unless_equals_int(rig->warnings->len, 0);
  }
}

BACKEND_TEST(one_wide_gamut_becomes_another) {
  g_autoptr(Rig) rig = rig_new(WIDE, "fusedconvert ! video/x-raw,format=RGB,colorimetry=1:1:7:11");
  verify_noise(rig, NULL, (Expected){0});
  fail_unless_equals_int(rig->warnings->len, 0);
}

BACKEND_TEST(untagged_video_of_any_size_is_sdr) {
  verify_line(
      VIDEO(NV12, 16, 2160),
      "fusedcropresize width=8 height=8 ! video/x-raw,colorimetry=bt709 ! fusedconvert ! " SRGB);
}

BACKEND_TEST(sdr_is_left_alone) {
  verify_line_exactly(VIDEO(NV12, 46, 20),
                      "fusedconvert tone-map=bt2390 ! video/x-raw,format=I420");
  verify_line_exactly(VIDEO(RGB, 46, 20) ",colorimetry=1:1:16:4", "fusedconvert ! " SRGB);
  verify_line_exactly(WIDE, "fusedconvert ! video/x-raw,format=I420");
}

BACKEND_TEST(auto_carries_what_it_cannot_or_need_not_make_and_warns_once) {
  static const char *const rows[][2] = {
      {PQ, "format=NV12"},
      {PQ, "format=I420_10LE,colorimetry=bt2100-hlg"},
      {VIDEO(NV12, 46, 20), "format=P010_10LE,colorimetry=bt2100-pq"},
      {VIDEO(NV12, 46, 20), "format=I420,colorimetry=bt2020"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i][0], "fusedconvert ! video/x-raw,%s", rows[i][1]);
    verify_noise(rig, NULL, (Expected){0});
    verify_noise(rig, NULL, (Expected){0});
    fail_unless_equals_int(rig->warnings->len, 1);
  }
}

BACKEND_TEST(a_chosen_method_refuses_untrue_caps) {
  static const char *const rows[][3] = {
      {PQ, "none", "sRGB"},
      {WIDE, "none", "sRGB"},
      {PQ, "bt2390", "1:1:14:7"},
      {VIDEO(NV12, 46, 20), "clip", "1:1:14:7"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig =
        rig_new(rows[i][0], "fusedconvert tone-map=%s ! video/x-raw,format=RGB,colorimetry=%s",
                rows[i][1], rows[i][2]);
    rig_expect_error(rig, frame_allocate(rig->caps, NULL), "tone-map");
  }
}

BACKEND_TEST(the_method_changes_the_caps_while_playing) {
  g_autoptr(Rig) rig = rig_new(PQ, "fusedconvert name=it");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  rig_set(rig, "it", "tone-map", "bt2390");
  verify_noise(rig, NULL, (Expected){.line = "fusedconvert tone-map=bt2390"});
  rig_expect_caps(rig, "video/x-raw,colorimetry=bt709");
  rig_set(rig, "it", "tone-map", "none");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  rig_expect_caps(rig, "video/x-raw,colorimetry=bt2100-pq");
}

BACKEND_TEST(each_camera_of_a_batch_has_its_own_light) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b ! other/tensors");
  static const char *const lights[] = {PQ, PQ CONTENT(4000), HLG, WIDE, VIDEO(NV12, 46, 20)};
  Camera *cameras[G_N_ELEMENTS(lights)];
  for (guint i = 0; i < G_N_ELEMENTS(lights); i++)
    cameras[i] = camera_add(rig, i, lights[i], "fusedconvert tone-map=bt2390");
  verify_round(cameras, G_N_ELEMENTS(cameras));
}

/* The first source decides. A batch of SDR maps the tones of HDR, and one of HDR can only warn. */
BACKEND_LOOP_TEST(a_batch_minds_the_light_of_its_sources, 2) {
  static const char *const caps[] = {VIDEO(P010_10LE, 46, 20) ",colorimetry=bt709", PQ};
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b");
  Camera *cameras[] = {camera_add(rig, 0, caps[part], "identity"),
                       camera_add(rig, 1, caps[!part], "identity")};
  for (int i = 0; i < 2; i++) {
    g_autoptr(GstCaps) own = gst_caps_from_string(caps[i ^ part]);
    camera_push_buffer(cameras[i], frame_new_flat(own, 573, 512, 512, 0));
  }
  cameras_finish(rig);
  g_auto(Frame) out = rig_frame(rig, -1);
  frame_expect_rows(&out, 0, 0, 20, 573, 0);
  frame_expect_rows(&out, 0, 20, 40, part ? 573 : 64 + 876 * 230.0 / 255, part ? 0 : 2);
  fail_unless_equals_int(rig->warnings->len, part);
}
