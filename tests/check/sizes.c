/* Sizes that follow from the input, margins of -1, windows that grow or stick out, and tiles. */
#include "tests/reference/verify.h"

#include <gst/fused/meta.h>

#define RAMP VIDEO(GRAY8, 200, 200)

static Rig *run_ramp(const char *caps, const char *line) {
  Rig *rig = rig_new(caps, "%s", line);
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
  fail_unless_equals_int(rig->warnings->len, 0);
  return rig;
}

static void expect_ramp(Rig *rig, int from_column, int low, int high) {
  g_auto(Frame) out = rig_frame(rig, -1);
  fail_unless_equals_int(out.width - from_column, high - low + 1);
  for (int x = from_column; x < out.width; x++)
    fail_unless_equals_int(frame_get(&out, 0, x, out.height / 2), low + x - from_column);
}

static const GstFusedGeometry *geometry_of(Rig *rig, int slot) {
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(rig_buffer(rig, -1), slot);
  fail_unless(geometry && geometry->valid, "slot %d is not valid", slot);
  return geometry;
}

static void expect_box(GstFusedBox got, GstFusedBox want) {
  fail_unless(fabs(got.x - want.x) + fabs(got.y - want.y) + fabs(got.width - want.width) +
                      fabs(got.height - want.height) <
                  1e-6,
              "the box is (%g, %g, %g, %g)", got.x, got.y, got.width, got.height);
}

static void expect_window(Rig *rig, int slot, GstFusedBox want) {
  const GstFusedGeometry *geometry = geometry_of(rig, slot);
  expect_box(gst_fused_geometry_map_box(geometry, geometry->picture), want);
}

BACKEND_TEST(a_long_side_is_padded_to_a_multiple) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 1280, 720), "fusedcropresize long-side=640 size-multiple=32");
  rig_push(rig, frame_new_flat(rig->caps, 200, 0, 0, 0));
  rig_expect_caps(rig, VIDEO(GRAY8, 640, 384));
  g_auto(Frame) out = rig_frame(rig, 0);
  frame_expect_rows(&out, 0, 0, 12, 0, 0);
  frame_expect_rows(&out, 0, 12, 372, 200, 0);
  frame_expect_rows(&out, 0, 372, 384, 0, 0);
}

CPU_TEST(sizes_follow_from_the_input) {
  static const struct {
    int in[2];
    const char *settings;
    int out[2];
    GstFusedBox picture;
  } rows[] = {
      {{1280, 720}, "short-side=800 long-side=1333", {1333, 750}},
      {{640, 480}, "short-side=800 long-side=1333", {1066, 800}},
      {{720, 1280}, "short-side=800 long-side=1333", {750, 1333}},
      {{1334, 600}, "short-side=800 long-side=1333", {1334, 600}},
      {{1280, 720},
       "short-side=800 long-side=1333 size-multiple=16 size-rounding=shrink",
       {1328, 736}},
      {{451, 300}, "long-side=100", {100, 67}},
      {{451, 300}, "long-side=100 video-direction=90r", {67, 100}},
      {{1000, 1}, "long-side=10", {10, 1}},
      {{100, 50}, "size-multiple=32", {128, 64}, {14, 7, 100, 50}},
      {{100, 50}, "size-multiple=32 align=top-left", {128, 64}, {0, 0, 100, 50}},
      {{100, 50}, "size-multiple=32 ! video/x-raw,width=128", {128, 64}},
      {{100, 50}, "size-multiple=32 width=90", {90, 64}, {0, 9, 90, 45}},
      {{100, 50}, "size-multiple=32 height=20", {64, 20}, {12, 0, 40, 20}},
      {{100, 50}, "size-multiple=32 ! video/x-raw,width=[1,96]", {96, 64}, {0, 8, 96, 48}},
      {{100, 50},
       "size-multiple=32 long-side=60 ! video/x-raw,width=64,height=32",
       {64, 32},
       {2, 1, 60, 30}},
      {{100, 50}, "left=-1", {100, 50}},
      {{100, 50}, "left=-1 ! video/x-raw,width=[1,40]", {40, 50}},
      {{100, 50}, "tile-width=64 tile-height=80", {64, 50}},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    const int *out = rows[i].out;
    g_autoptr(Rig) rig = rig_new(video_caps("GRAY8", rows[i].in[0], rows[i].in[1]),
                                 "fusedcropresize %s", rows[i].settings);
    rig_push(rig, frame_allocate(rig->caps, NULL));
    fail_unless_equals_int(geometry_of(rig, 0)->width, out[0]);
    fail_unless_equals_int(geometry_of(rig, 0)->height, out[1]);
    expect_box(geometry_of(rig, 0)->picture,
               rows[i].picture.width ? rows[i].picture : (GstFusedBox){0, 0, out[0], out[1]});
    fail_unless_equals_int(rig->warnings->len, 0);
  }
}

BACKEND_TEST(center_floor_trims_as_transformers_does) {
  g_autoptr(Rig) rig = run_ramp(VIDEO(GRAY8, 1280, 720),
                                "fusedcropresize short-side=256 ! fusedcropresize fit=center "
                                "align=center-floor width=224 height=224");
  fail_unless_near(geometry_of(rig, 0)->to_source[2], 115 * 1280 / 455.0, 1e-9);
  for (int excess = 1; excess < 8; excess++) {
    g_autoptr(Rig) plain =
        run_ramp(video_caps("GRAY8", 16 + excess, 4),
                 "fusedcropresize fit=center align=center-floor width=16 height=4");
    expect_ramp(plain, 0, excess / 2, excess / 2 + 15);
  }
}

BACKEND_TEST(margins_of_minus_one_crop_as_videocrop_does) {
  static const struct {
    const char *margins;
    int width, first;
  } rows[] = {{"left=-1 right=-1", 100, 50},
              {"left=-1 right=-1", 99, 50},
              {"left=-1 right=10", 100, 90},
              {"left=7 right=-1", 100, 7}};
  for (guint i = 0; i < 2 * G_N_ELEMENTS(rows); i++) {
    g_autofree char *line = g_strdup_printf("%s %s ! video/x-raw,width=%d,height=200",
                                            i % 2 ? "videocrop" : "fusedcropresize",
                                            rows[i / 2].margins, rows[i / 2].width);
    g_autoptr(Rig) rig = run_ramp(RAMP, line);
    expect_ramp(rig, 0, rows[i / 2].first, rows[i / 2].first + rows[i / 2].width - 1);
  }
}

BACKEND_TEST(open_margins_follow_the_input_and_the_settings) {
  g_autoptr(Rig) rig = run_ramp(RAMP, "fusedcropresize name=c left=-1 right=-1 width=100");
  rig_expect_caps(rig, VIDEO(GRAY8, 100, 200));
  rig_set_caps(rig, VIDEO(GRAY8, 120, 200));
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
  expect_ramp(rig, 0, 10, 109);
  rig_set(rig, "c", "left", "3");
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
  expect_ramp(rig, 0, 3, 102);
  rig_set(rig, "c", "left", "30");
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
  expect_ramp(rig, 0, 3, 102);
  fail_unless_equals_int(rig->warnings->len, 1);
}

static void push_box(Rig *rig, int x, int y, guint width, guint height) {
  GstBuffer *buffer = frame_new(rig->caps, NULL, frame_ramp_x, NULL);
  gst_buffer_add_video_region_of_interest_meta(buffer, "box", x, y, width, height);
  rig_push(rig, buffer);
}

#define BOXES "fusedcropresize name=c roi-type=box batch-size=1 width=60 height=60 "

BACKEND_TEST(a_box_gets_context) {
  g_autoptr(Rig) rig = rig_new(RAMP, BOXES "fit=expand");
  push_box(rig, 90, 70, 20, 60);
  expect_ramp(rig, 0, 70, 129);
  const GstVideoRegionOfInterestMeta *own =
      gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, -1), 0);
  fail_unless(own && own->x == 20 && own->y == 0 && own->w == 20 && own->h == 60);
  push_box(rig, 0, 70, 20, 60);
  expect_window(rig, 0, (GstFusedBox){0, 70, 40, 60});
  rig_set(rig, "c", "outside", "border");
  push_box(rig, 0, 70, 20, 60);
  expect_ramp(rig, 20, 0, 39);
  rig_set(rig, "c", "roi-scale", "1.5");
  push_box(rig, 90, 70, 20, 40);
  expect_window(rig, 0, (GstFusedBox){70, 60, 60, 60});
}

BACKEND_TEST(a_window_that_sticks_out_keeps_its_shape) {
  g_autoptr(Rig) rig = run_ramp(
      RAMP, "fusedcropresize regions=<<-20,10,40,40>> outside=border border-color=0xffffffff");
  rig_expect_caps(rig, VIDEO(GRAY8, 40, 40));
  expect_ramp(rig, 20, 0, 19);
  g_auto(Frame) out = rig_frame(rig, 0);
  for (int x = 0; x < 20; x++)
    fail_unless_equals_int(frame_get(&out, 0, x, 0), 255);
  expect_box(geometry_of(rig, 0)->picture, (GstFusedBox){20, 0, 20, 40});
}

CPU_TEST(vast_and_empty_boxes_do_no_harm) {
  static const char *const fits[] = {"stretch", "contain", "cover", "center", "expand"};
  for (guint i = 0; i < 2 * G_N_ELEMENTS(fits); i++) {
    g_autoptr(Rig) rig = rig_new(RAMP, BOXES "fit=%s outside=%s roi-scale=2", fits[i / 2],
                                 i % 2 ? "border" : "clip");
    push_box(rig, 0, 0, G_MAXUINT, G_MAXUINT);
    push_box(rig, G_MININT, 5, G_MAXUINT, 1);
    push_box(rig, 199, -100000, 1, 100001);
    push_box(rig, 10, 10, 0, 50);
    push_box(rig, 200, 10, 50, 50);
    fail_unless_equals_int(rig->samples->len, 3);
  }
}

BACKEND_LOOP_TEST(grown_windows_match_the_reference, 3) {
  static const char *const directions[] = {"identity", "90r", "vert"};
  verify_line(VIDEO(NV12, 90, 62) ",pixel-aspect-ratio=4/3",
              "fusedcropresize left=3 regions=<<-5,4,30,21>,<50.5,30,45,9>,<30,20,7,30>> "
              "roi-scale=1.25 fit=expand outside=%s video-direction=%s width=26 height=18",
              part ? "border" : "clip", directions[part]);
}

BACKEND_TEST(four_k_is_eight_by_four_tiles) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 3840, 2160),
                               "fusedcropresize tile-width=640 tile-height=640 width=16 height=16 "
                               "method=nearest");
  rig_push(rig, frame_allocate(rig->caps, NULL));
  rig_expect_caps(rig, VIDEO(GRAY8, 16, 512) ",fused-batch=32");
  expect_window(rig, 1, (GstFusedBox){512, 0, 640, 640});
  expect_window(rig, 8, (GstFusedBox){0, 512, 640, 640});
  expect_window(rig, 31, (GstFusedBox){3200, 1520, 640, 640});
  fail_unless_equals_int(geometry_of(rig, 31)->region_id, 31);
  verify_launches(rig);
}

BACKEND_TEST(tiles_follow_the_input) {
  g_autoptr(Rig) rig = rig_new(
      VIDEO(NV12, 100, 60), "fusedcropresize top=2 tile-width=32 tile-overview=true fit=contain");
  verify_noise(rig, NULL, (Expected){0});
  rig_expect_caps(rig, VIDEO(NV12, 32, 288) ",fused-batch=9");
  expect_window(rig, 8, (GstFusedBox){0, 2, 100, 58});
  rig_set_caps(rig, VIDEO(NV12, 50, 22));
  verify_noise(rig, NULL, (Expected){0});
  rig_expect_caps(rig, VIDEO(NV12, 32, 60) ",fused-batch=3");
  fail_unless_equals_int(rig->warnings->len, 0);
}

CPU_TEST(tiles_past_the_batch_size_go_in_further_buffers) {
  g_autoptr(Rig) rig =
      run_ramp(RAMP, "fusedcropresize tile-width=5 tile-overlap=0 batch-size=1000");
  fail_unless_equals_int(rig->samples->len, 2);
  expect_window(rig, 599, (GstFusedBox){195, 195, 5, 5});
  fail_if(gst_fused_buffer_get_geometry(rig_buffer(rig, 1), 600)->valid);
}
