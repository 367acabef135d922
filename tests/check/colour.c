/* Matrices, ranges, chroma sites, grey and alpha; and what fusing may not change about them. */
#include "tests/reference/verify.h"

static void expect_flat(Rig *rig, const double *values, double bound) {
  g_auto(Frame) out = rig_frame(rig, -1);
  for (int c = 0; c < out.channels; c++)
    frame_expect_rows(&out, c, 0, out.channel[c].height, values[c], bound);
}

BACKEND_TEST(matrix_and_range_come_from_the_caps) {
  static const struct {
    const char *colorimetry;
    double rgb[3];
  } rows[] = {
      {"bt601", {188.13, 97.92, 64.61}},
      {"1:4:16:4", {178.88, 99.64, 70.38}},
      {"bt709", {196.39, 104.68, 61.95}},
      {"1:3:5:1", {186.14, 105.58, 68.04}},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autofree char *caps =
        g_strconcat(VIDEO(NV12, 16, 8) ",colorimetry=", rows[i].colorimetry, NULL);
    g_autoptr(Rig) rig = rig_new(caps, "fusedconvert scale=255");
    rig_push(rig, frame_new_flat(rig->caps, 120, 100, 170, 0));
    expect_flat(rig, rows[i].rgb, 0.25);
  }
}

BACKEND_LOOP_TEST(each_colorimetry_converts_to_each, 5) {
  static const char *const names[] = {"2:4:5:1", "2:3:5:1", "2:6:5:1", "1:4:5:1", "1:3:5:1"};
  g_autofree char *yuv = g_strconcat(VIDEO(NV12, 40, 22) ",colorimetry=", names[part], NULL);
  verify_line(yuv, "fusedconvert ! video/x-raw,format=RGBA");
  verify_line(VIDEO(RGBA, 40, 22), "fusedconvert ! video/x-raw,format=I420,colorimetry=%s",
              names[part]);
  for (int to = 0; to < 5; to++)
    if (!test_thins_out(to + part + 1, 5))
      verify_line(yuv, "fusedconvert ! video/x-raw,format=%s,colorimetry=%s",
                  to % 2 ? "P010_10LE" : "NV12", names[to]);
}

BACKEND_LOOP_TEST(chroma_is_taken_from_its_site, 3) {
  static const char *const sites[] = {"jpeg", "mpeg2", "cosited"};
  g_autofree char *caps = g_strconcat(VIDEO(I420, 46, 26) ",chroma-site=", sites[part], NULL);
  verify_line(caps, "fusedconvert ! video/x-raw,format=Y444");
  verify_line(caps, "fusedconvert ! video/x-raw,format=I420,chroma-site=%s", sites[(part + 1) % 3]);
  verify_line(caps, "fusedcropresize width=20 height=40");
  verify_line(caps, "fusedcropresize left=1 top=3");
  verify_line(VIDEO(RGB, 46, 26), "fusedconvert ! video/x-raw,format=NV12,chroma-site=%s",
              sites[part]);
}

BACKEND_TEST(limited_white_is_255) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 16, 8), "fusedconvert ! video/x-raw,format=RGBA");
  rig_push(rig, frame_new_flat(rig->caps, 235, 128, 128, 0));
  expect_flat(rig, (double[]){255, 255, 255, 255}, 0);
  rig_push(rig, frame_new_flat(rig->caps, 16, 128, 128, 0));
  expect_flat(rig, (double[]){0, 0, 0, 255}, 0);
}

BACKEND_TEST(ten_bits_are_not_read_as_eight) {
  g_autoptr(Rig) rig = rig_new(VIDEO(P010_10LE, 16, 8), "fusedconvert ! video/x-raw,format=RGBA");
  GstBuffer *white = frame_new_flat(rig->caps, 940, 512, 512, 0);
  fail_if(gst_buffer_memcmp(white, 0, &(guint16){940 << 6}, 2));
  rig_push(rig, white);
  expect_flat(rig, (double[]){255, 255, 255, 255}, 0);
}

BACKEND_LOOP_TEST(an_untagged_stream_keeps_its_matrix_when_shrunk, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 1280, 720),
              "fusedcropresize width=640 height=360 fuse=%s ! fusedconvert scale=255",
              part ? "true" : "false");
  rig_push(rig, frame_new_flat(rig->caps, 120, 100, 170, 0));
  expect_flat(rig, (double[]){196.39, 104.68, 61.95}, 0.25);
}

BACKEND_TEST(colorimetry_is_written_to_the_caps) {
  static const char *const rows[][3] = {
      {VIDEO(NV12, 64, 600), "fusedcropresize width=32 height=32",
       "colorimetry=bt709,chroma-site=mpeg2"},
      {VIDEO(NV12, 64, 48), "fusedcropresize width=32 height=600",
       "colorimetry=bt601,chroma-site=jpeg"},
      {VIDEO(NV12, 64, 48) ",chroma-site=mpeg2", "fusedcropresize left=2", "chroma-site=mpeg2"},
      {VIDEO(NV12, 64, 48) ",colorimetry=bt2020,chroma-site=cosited",
       "fusedconvert ! video/x-raw,format=I420", "colorimetry=bt2020,chroma-site=cosited"},
      {VIDEO(NV12, 64, 48) ",colorimetry=bt2100-pq", "fusedconvert ! video/x-raw,format=RGBA",
       "colorimetry=(string)1:1:14:7"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i][0], "%s", rows[i][1]);
    g_autofree char *caps = g_strconcat("video/x-raw,", rows[i][2], NULL);
    rig_push_noise(rig, 1);
    rig_expect_caps(rig, caps);
  }
}

BACKEND_TEST(grey_is_full_range_luma) {
  g_autoptr(Rig) yuv = rig_new(VIDEO(NV12, 8, 8), "fusedconvert ! video/x-raw,format=GRAY8");
  rig_push(yuv, frame_new_flat(yuv->caps, 126, 20, 240, 0));
  expect_flat(yuv, (double[]){128}, 0);
  g_autoptr(Rig) rgb = rig_new(VIDEO(RGB, 8, 8), "fusedconvert ! video/x-raw,format=GRAY16_LE");
  rig_push(rgb, frame_new_flat(rgb->caps, 200, 100, 50, 0));
  expect_flat(rgb, (double[]){124.2 * 257}, 1);
}

BACKEND_TEST(grey_and_rgb_may_have_limited_range) {
  verify_line(VIDEO(GRAY8, 33, 9) ",colorimetry=2:4:0:0", "fusedconvert ! video/x-raw,format=RGB");
  verify_line(VIDEO(RGB, 33, 9), "fusedconvert ! video/x-raw,format=GRAY8,colorimetry=2:4:7:1");
  verify_line(VIDEO(RGBA, 33, 9) ",colorimetry=2:1:7:1",
              "fusedconvert ! video/x-raw,format=BGRA,colorimetry=sRGB");
}

BACKEND_TEST(grey_stays_grey_and_dropped_alpha_stays_dropped) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGBA, 8, 8), "fusedconvert ! video/x-raw,format=GRAY8 ! fusedconvert ! "
                                 "video/x-raw,format=RGBA");
  rig_push(rig, frame_new_flat(rig->caps, 200, 100, 50, 7));
  expect_flat(rig, (double[]){124, 124, 124, 255}, 0);
}

BACKEND_TEST(alpha_is_never_premultiplied) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGBA, 2, 1), "fusedcropresize width=1 height=1");
  rig_push(rig, gst_buffer_new_memdup((guint8[]){200, 0, 0, 0, 0, 100, 0, 254}, 8));
  expect_flat(rig, (double[]){100, 50, 0, 127}, 0);
}

BACKEND_TEST(nothing_moves_across_a_clamp) {
  /* Noise in YUV lies mostly outside RGB, and Lanczos overshoots on it. */
  verify_line(VIDEO(Y444, 40, 30), "fusedconvert ! video/x-raw,format=RGB ! fusedconvert ! "
                                   "video/x-raw,format=Y444");
  verify_line(VIDEO(NV12, 40, 30), "fusedconvert ! video/x-raw,format=RGB ! "
                                   "fusedcropresize width=13 height=11");
  verify_line(VIDEO(GRAY8, 20, 15), "fusedcropresize method=lanczos width=50 height=40 ! "
                                    "fusedcropresize width=9 height=9");
}

BACKEND_TEST(fusing_loses_no_depth_and_no_chroma_in_between) {
  verify_line_exactly(VIDEO(GRAY16_LE, 33, 9),
                      "fusedconvert ! video/x-raw,format=GRAY8 ! fusedconvert ! "
                      "video/x-raw,format=GRAY16_LE");
  verify_line_exactly(VIDEO(Y444, 33, 9), "fusedconvert ! video/x-raw,format=NV12 ! fusedconvert ! "
                                          "video/x-raw,format=Y444");
}

BACKEND_LOOP_TEST(sixteen_bits_are_right_after_steps_of_eight, 4) {
  static const char *const rows[][2] = {
      {VIDEO(NV12, 21, 25) ",colorimetry=1:4:5:1",
       "fusedcropresize regions=<<9,0,11,11>> width=152 height=192 fit=cover"},
      {VIDEO(GRAY8, 11, 11), "fusedcropresize width=192 height=192"},
      {VIDEO(RGBA, 200, 150),
       "fusedcropresize width=133 height=101 method=bicubic antialias=false"},
      {VIDEO(I420, 130, 70), "fusedconvert ! video/x-raw,format=RGB ! fusedfilter sigma=2"},
  };
  verify_line(rows[part][0], "%s ! fusedconvert ! video/x-raw,format=GRAY16_LE", rows[part][1]);
}

BACKEND_TEST(ties_round_to_even) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 8, 1), "fusedcropresize method=area width=4 height=1");
  rig_push(rig, gst_buffer_new_memdup((guint8[]){0, 1, 1, 2, 2, 3, 3, 4}, 8));
  fail_if(gst_buffer_memcmp(rig_buffer(rig, 0), 0, (guint8[]){0, 2, 2, 4}, 4));
}
