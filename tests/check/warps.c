/* fusedwarp's pixels, sizes and changes. */
#include "tests/reference/verify.h"

#include <gst/controller/controller.h>

#define SOURCE VIDEO(NV12, 90, 62)
#define QUAD "quads=<<12.5,-4,80,9.25,95,55,-3,66>> width=50 height=38"
#define PINHOLE                                                                                    \
  "camera-matrix=<70,72,44.2,30.9> distortion=<-0.3,0.1,0.01,-0.02,0.03,0.1,-0.02,0.01>"
#define FISHEYE                                                                                    \
  "lens=fisheye camera-matrix=<40,41,44.2,30.9> distortion=<-0.05,0.02,-0.01,0.002> "              \
  "new-camera-matrix=<12,12,45,31>"
#define TO_TENSOR " ! fusedconvert layout=nchw"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the macros are long */
static const char *const maps[] = {
    QUAD,
    "matrices=<<0.9,0.31,-7.3,-0.27,1.1,9.4>>",
    "matrices=<<-1,-0.2,5,0.1,-0.9,-3,-0.002,0.001,-1>> width=70 height=44",
    "angle=-33.3 width=64 height=100",
    PINHOLE,
    FISHEYE,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

BACKEND_LOOP_TEST(each_map_and_method, G_N_ELEMENTS(maps)) {
  static const char *const methods[] = {"bilinear", "bicubic", "nearest-neighbour"};
  static const char *const sources[] = {SOURCE, VIDEO(RGBA, 89, 61)};
  for (guint i = 0; i < 12; i++)
    if (!test_thins_out(i + 5 * part, 12))
      verify_line(sources[i % 2], "fusedwarp %s method=%s antialias=%s border-color=0x80e04010%s",
                  maps[part], methods[i % 3], i / 6 ? "true" : "false", i % 4 ? "" : TO_TENSOR);
}

BACKEND_TEST(each_format) {
  for (guint i = 0; i < G_N_ELEMENTS(format_names); i++)
    if (!test_thins_out(i, G_N_ELEMENTS(format_names) / 3))
      verify_line(video_caps(format_names[i], 37 + i % 2, 23), "fusedwarp angle=17");
}

/* Lenses that bend little from pixel to pixel have their positions interpolated. */
CPU_TEST(gentle_maps_of_wide_pictures) {
  static const char *const gentle[] = {
      "camera-matrix=<600,610,250,40> distortion=<0.3,0.1,0.01,-0.02,0.03>",
      "lens=fisheye camera-matrix=<500,500,251,30> distortion=<-0.05,0.02,-0.01,0.002>",
      "quads=<<-9,3,510,-8,490,70,6,60>> width=210 height=35 antialias=true", "angle=3"};
  static const char *const formats[] = {"NV12", "I420", "YUY2", "P010_10LE", "RGB", "GRAY16_LE"};
  for (guint i = 0; i < G_N_ELEMENTS(gentle); i++)
    for (guint f = 0; f < G_N_ELEMENTS(formats); f++)
      verify_line(video_caps(formats[f], 501, 67), "fusedwarp %s method=%s%s%s", gentle[i],
                  (i + f) % 5 == 4 ? "bicubic" : "bilinear",
                  f % 3 == 1 ? " ! fusedcropresize left=37 video-direction=vert" : "",
                  (i + f) % 2 ? "" : TO_TENSOR);
}

BACKEND_TEST(tensors_and_tiny_pictures) {
  verify_line(TENSOR(float32, "40:30:3:2"), "fusedwarp angle=100 method=bicubic");
  verify_line(VIDEO(NV12, 1, 1), "fusedwarp quads=<<-1,-1,2,-1,2.5,2,-1,2>> width=9 height=7");
  verify_line(SOURCE, "fusedwarp quads=<<0,0,90,0,80,62,0,62>> width=1 height=1 antialias=true");
}

BACKEND_LOOP_TEST(it_fuses_with_its_neighbours, 4) {
  static const char *const lines[] = {
      "fusedcropresize left=3 top=5 video-direction=horiz ! fusedwarp " QUAD TO_TENSOR,
      "fusedwarp " PINHOLE " ! fusedcropresize left=7 width=48 height=48 fit=contain" TO_TENSOR
      " ! fusedreduce",
      "fusedcropresize regions=<<0,0,40,40>,<30,20,60,42>> width=32 height=32 ! fusedwarp "
      "quads=<<0,0,30,4,28,30,2,26>,<32,0,32,32,0,32,0,0>> width=20 height=16 batch-size=5",
      "fusedwarp " FISHEYE " ! fusedwarp " QUAD " ! fusedfilter"};
  verify_line(SOURCE, "%s", lines[part]);
}

BACKEND_TEST(whole_pixels_are_copied_exactly) {
  verify_line_exactly(VIDEO(RGB, 41, 30), "fusedwarp");
  verify_line_exactly(VIDEO(RGB, 41, 30), "fusedwarp matrices=<<1,0,-7,0,1,3>>");
  g_autoptr(Rig) turned = rig_new(VIDEO(RGB, 41, 30), "fusedwarp angle=90 width=30 height=41");
  g_autoptr(Rig) flipped = rig_new(VIDEO(RGB, 41, 30), "videoflip video-direction=90r");
  rig_push_noise(turned, 1);
  rig_push_noise(flipped, 1);
  g_auto(Frame) got = rig_frame(turned, 0);
  g_auto(Frame) want = rig_frame(flipped, 0);
  fail_unless_near(frame_distance(&got, &want), 0, 0);
}

BACKEND_TEST(no_map_reads_outside_its_picture) {
  static const char *const far[] = {"matrices=<<1,0,16000000,0,1,-16000000>>",
                                    "matrices=<<0.00001,0,0.5,0,0.00001,0.5>>",
                                    "matrices=<<1,0,0,0,1,0,0,0.0162,1>>"};
  static const char *const wild[] = {"<1e30,-1e30,1e30,1e30>", "<1e300>", "<0,0,0,0,0,-4,0,0>"};
  for (guint i = 0; i < G_N_ELEMENTS(far) + G_N_ELEMENTS(wild); i++) {
    g_autoptr(Rig) rig =
        rig_new(SOURCE, "fusedwarp method=bicubic %s%s",
                i < G_N_ELEMENTS(far) ? far[i] : "camera-matrix=<50,50,45,31> distortion=",
                i < G_N_ELEMENTS(far) ? "" : wild[i - G_N_ELEMENTS(far)]);
    /* The padding around the planes is white, and the picture and the border are black. */
    GstBuffer *frame =
        frame_allocate(rig->caps, &(FrameLayout){.lead = 9, .row_padding = 9, .plane_gap = 3});
    Frame black = frame_map(frame, rig->caps, GST_MAP_WRITE);
    for (int c = 0; c < 3; c++)
      for (int at = 0; at < black.channel[c].width * black.channel[c].height; at++)
        frame_set(&black, c, at % black.channel[c].width, at / black.channel[c].width,
                  c ? 128 : 16);
    frame_unmap(&black);
    gst_buffer_add_video_region_of_interest_meta(frame, "box", 0, 0, 90, 62);
    rig_push(rig, frame);
    g_auto(Frame) out = rig_frame(rig, 0);
    for (int c = 0; c < 3; c++)
      frame_expect_rows(&out, c, 0, out.channel[c].height, c ? 128 : 16, 0);
  }
}

CPU_TEST(distortion_may_be_a_row_or_a_column) {
  static const char *const nested[] = {"<<-0.3,0.1,0.01,-0.02,0.03>>",
                                       "<<-0.3>,<0.1>,<0.01>,<-0.02>,<0.03>>"};
  const Expected flat = {
      .line = "fusedwarp camera-matrix=<70,72,44,31> distortion=<-0.3,0.1,0.01,-0.02,0.03>"};
  for (guint i = 0; i < G_N_ELEMENTS(nested); i++) {
    g_autoptr(Rig) rig =
        rig_new(SOURCE, "fusedwarp camera-matrix=<70,72,44,31> distortion=%s", nested[i]);
    verify_noise(rig, NULL, flat);
  }
}

CPU_TEST(the_size_follows_from_the_map) {
  static const char *const rows[][3] = {
      {SOURCE, "quads=<<0,0,40,0,30,20,10,20>>", VIDEO(NV12, 40, 22)},
      {SOURCE, "quads=<0,0,40,0,40,20,0,20> width=100", VIDEO(NV12, 100, 50)},
      {SOURCE ",pixel-aspect-ratio=2/1", "quads=<0,0,40,0,40,20,0,20>",
       VIDEO(NV12, 80, 20) ",pixel-aspect-ratio=1/1"},
      {SOURCE ",pixel-aspect-ratio=2/1", "angle=5", SOURCE ",pixel-aspect-ratio=2/1"},
      {SOURCE, "camera-matrix=<<70,0,44>,<0,70,31>,<0,0,1>> ! video/x-raw,height=124",
       VIDEO(NV12, 180, 124)},
      {SOURCE, "angle=5 batch-size=2", VIDEO(NV12, 90, 124) ",fused-batch=2"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i][0], "fusedwarp %s", rows[i][1]);
    rig_push_noise(rig, 1);
    rig_expect_caps(rig, rows[i][2]);
  }
  verify_line(SOURCE ",pixel-aspect-ratio=16/11", "fusedwarp angle=30");
}

BACKEND_TEST(new_maps_compile_nothing_and_bad_ones_leave_the_last) {
  static const char *const quads[] = {"<<0,0,50,0,50,38,0,38>>", "<<5,5,70,1,88,60,2,50>>",
                                      "<<90,0,90,62,0,62,0,0>>"};
  g_autoptr(Rig) rig = rig_new(SOURCE, "fusedwarp name=w " QUAD TO_TENSOR);
  g_autofree char *line = NULL;
  verify_noise(rig, NULL, (Expected){0});
  const guint64 compiles = rig_counter(rig, NULL, "compiles");
  for (guint i = 0; i < G_N_ELEMENTS(quads); i++) {
    g_free(line);
    line = g_strdup_printf("fusedwarp quads=%s" TO_TENSOR, quads[i]);
    rig_set(rig, "w", "quads", quads[i]);
    verify_noise(rig, NULL, (Expected){.line = line});
  }
  rig_set(rig, "w", "quads", "<<0,0,9,0,0,9,9,9>>");
  verify_noise(rig, NULL, (Expected){.line = line});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "quads");
  fail_unless_equals_int(rig_counter(rig, NULL, "compiles"), compiles);
  fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
}

BACKEND_TEST(a_controller_turns_the_picture) {
  g_autoptr(Rig) rig = rig_new(SOURCE, "fusedwarp name=w" TO_TENSOR);
  GstObject *warp = GST_OBJECT(rig_element(rig, "w"));
  g_autoptr(GstControlSource) source = gst_interpolation_control_source_new();
  g_object_set(source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 0, 0);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 4 * RIG_FRAME_TIME,
                                     180);
  gst_object_add_control_binding(warp,
                                 gst_direct_control_binding_new_absolute(warp, "angle", source));
  for (int frame = 0; frame < 5; frame++) {
    g_autofree char *line = g_strdup_printf("fusedwarp angle=%d" TO_TENSOR, 45 * frame);
    verify_noise(rig, NULL, (Expected){.line = line});
  }
  fail_unless(rig_counter(rig, NULL, "compiles") <= 1);
}

BACKEND_TEST(interlaced_video_leaves_progressive_with_a_warning) {
  g_autoptr(Rig) rig = rig_new(SOURCE ",interlace-mode=interleaved", "fusedwarp " QUAD);
  verify_noise(rig, NULL, (Expected){0});
  rig_expect_caps(rig, "video/x-raw,interlace-mode=progressive");
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "fields");
}

#define LETTERBOX " ! fusedcropresize width=32 height=24 fit=contain" TO_TENSOR

BACKEND_TEST(each_camera_of_a_batch_has_its_own_lens) {
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b");
  Camera *a = camera_add(rig, 0, SOURCE, "fusedwarp " PINHOLE LETTERBOX);
  Camera *b = camera_add(rig, 1, SOURCE, "fusedcropresize" LETTERBOX);
  Camera *c = camera_add(rig, 2, SOURCE, "fusedwarp " FISHEYE LETTERBOX);
  Camera *d = camera_add(rig, 3, VIDEO(NV12, 64, 48),
                         "fusedwarp camera-matrix=<50,50,30,25> distortion=<0.2>" LETTERBOX);
  for (int round = 0; round < 2; round++)
    verify_round(CAMERAS(a, b, c, d));
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 2);
}

BACKEND_TEST(a_batch_can_be_warped) {
  g_autoptr(Rig) rig = rig_new_without_source(
      "fusedbatch name=b ! fusedwarp quads=<<0,0,80,4,85,60,5,50>,<9,9,40,9,40,40,9,40>> width=20 "
      "height=16");
  Camera *a = camera_add(rig, 0, SOURCE, "%s", "");
  Camera *b = camera_add(rig, 1, SOURCE, "fusedwarp " PINHOLE);
  verify_round(CAMERAS(a, b));
}
