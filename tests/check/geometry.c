/* Fits, borders, windows that move, and mapping positions through them. */
#include "tests/reference/verify.h"

#include <gst/controller/controller.h>
#include <gst/fused/meta.h>

static void expect_box(GstFusedBox box, double x, double y, double width, double height) {
  fail_unless(fabs(box.x - x) + fabs(box.y - y) + fabs(box.width - width) +
                      fabs(box.height - height) <
                  1e-6,
              "the box is (%g, %g, %g, %g), not (%g, %g, %g, %g)", box.x, box.y, box.width,
              box.height, x, y, width, height);
}

static const GstFusedGeometry *latest_geometry(Rig *rig) {
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(rig_buffer(rig, -1), 0);
  fail_unless(geometry && geometry->valid);
  return geometry;
}

BACKEND_LOOP_TEST(each_fit_and_alignment, 4) {
  static const char *const fits[] = {"stretch", "contain", "cover", "center"};
  static const char *const sources[] = {
      VIDEO(RGBA, 77, 40), VIDEO(NV12, 38, 91), VIDEO(GRAY8, 20, 21),
      VIDEO(I420, 61, 45) ",colorimetry=bt709", VIDEO(UYVY, 44, 36) ",pixel-aspect-ratio=16/11"};
  for (guint i = 0; i < 2 * G_N_ELEMENTS(sources); i++)
    if (!test_thins_out(i + part, 3))
      verify_line(sources[i / 2],
                  "fusedcropresize width=50 height=48 fit=%s align=%s border-color=0x80e04010",
                  fits[part], i % 2 ? "top-left" : "center");
}

BACKEND_LOOP_TEST(a_padded_picture_is_cropped_again, 6) {
  static const char *const before[] = {"", "fusedfilter ! ",
                                       "fusedcropresize width=20 height=20 ! "};
  verify_line(
      VIDEO(NV12, 22, 20),
      "%sfusedcropresize fit=center width=40 height=24 ! fusedcropresize regions=<<15,7,20,12>> %s",
      before[part / 2], part % 2 ? "fit=center width=48 height=32" : "");
}

BACKEND_TEST(center_trims_as_torchvision_does) {
  static const int first_column[] = {0, 0, 1, 2, 2, 2, 3, 4};
  for (int excess = 1; excess < 8; excess++) {
    g_autoptr(Rig) rig = rig_new(video_caps("GRAY8", 16 + excess, 4),
                                 "fusedcropresize fit=center width=16 height=4");
    rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
    g_auto(Frame) out = rig_frame(rig, 0);
    fail_unless_equals_int(frame_get(&out, 0, 0, 0), first_column[excess]);
  }
}

BACKEND_TEST(a_letterbox_maps_back_exactly) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 3775, 1571), "fusedcropresize fit=contain width=1280 height=1280");
  rig_push(rig, frame_allocate(rig->caps, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  frame_expect_rows(&out, 0, 0, 373, 0, 0);
  frame_expect_rows(&out, 0, 373, 906, FRAME_PADDING, 0);
  frame_expect_rows(&out, 0, 906, 1280, 0, 0);
  const GstFusedGeometry *geometry = latest_geometry(rig);
  fail_unless(geometry->width == 1280 && geometry->height == 1280 && geometry->region_id == -1);
  fail_unless(geometry->source_width == 3775 && geometry->source_height == 1571);
  GstFusedBox box = geometry->picture;
  expect_box(box, 0, 373, 1280, 533);
  fail_unless(gst_fused_buffer_box_to_source(rig_buffer(rig, 0), 0, &box));
  expect_box(box, 0, 0, 3775, 1571);
}

BACKEND_LOOP_TEST(padding_has_the_border_colour, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 1280, 720),
              "fusedcropresize width=640 height=640 fit=contain border-color=0xff727272 align=%s ! "
              "fusedconvert ! other/tensors,types=float32",
              part ? "top-left" : "center");
  rig_push(rig, frame_new_flat(rig->caps, 235, 128, 128, 0));
  g_auto(Frame) out = rig_frame(rig, 0);
  int top = part ? 0 : 140;
  for (int c = 0; c < 3; c++) {
    frame_expect_rows(&out, c, 0, top, 0.447059, 1e-6);
    frame_expect_rows(&out, c, top, top + 360, 1, FLOAT_BOUND);
    frame_expect_rows(&out, c, top + 360, 640, 0.447059, 1e-6);
  }
}

BACKEND_TEST(rows_after_the_picture_leave_no_green_strip) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 1920, 1080), "fusedcropresize width=320 height=180 ! "
                                                        "fusedconvert ! video/x-raw,format=RGBA");
  GstBuffer *padded =
      frame_new_noise(rig->caps, &(FrameLayout){.row_padding = 128, .plane_gap = 8}, 1);
  fail_unless_equals_int(gst_buffer_get_video_meta(padded)->offset[1], 2048 * 1088);
  rig_push(rig, padded);
  rig_push_noise(rig, 1);
  g_auto(Frame) got = rig_frame(rig, 0);
  g_auto(Frame) want = rig_frame(rig, 1);
  fail_unless_near(frame_distance(&got, &want), 0, 0);
}

static void expect_ramp_from(Rig *rig, int start) {
  g_auto(Frame) out = rig_frame(rig, -1);
  fail_unless_equals_int(out.width, 64);
  for (int x = 0; x < 64; x++)
    fail_unless_equals_int(frame_get(&out, 0, x, out.height - 1), start + x);
}

static void push_ramp(Rig *rig) {
  rig_push(rig, frame_new(rig->caps, NULL, frame_ramp_x, NULL));
}

BACKEND_TEST(a_crop_meta_is_applied_and_dropped) {
  static const char *const lines[] = {"fusedcropresize", "fusedconvert",
                                      "fusedfilter filter=box radius=1 ! fusedreduce"};
  for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 64, 64), "%s", lines[i]);
    rig_push(rig,
             frame_new(rig->caps, &(FrameLayout){.left = 100, .right = 92}, frame_ramp_x, NULL));
    fail_if(gst_buffer_get_video_crop_meta(rig_buffer(rig, 0)));
    expect_ramp_from(rig, 100);
  }
}

BACKEND_TEST(videocrop_upstream_gives_the_same_picture) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 256, 64), "videocrop left=100 right=92 ! fusedconvert");
  push_ramp(rig);
  expect_ramp_from(rig, 100);
}

BACKEND_TEST(crop_meta_margins_and_region_apply_in_that_order) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 200, 8), "fusedcropresize left=30 regions=<<20,0,74,8>>");
  rig_push(rig, frame_new(rig->caps, &(FrameLayout){.left = 50}, frame_ramp_x, NULL));
  expect_ramp_from(rig, 80);
}

BACKEND_TEST(a_window_moves_with_one_caps_event) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 256, 64), "fusedcropresize name=crop regions=<<0,0,64,64>>");
  push_ramp(rig);
  expect_ramp_from(rig, 0);
  rig_set(rig, "crop", "regions", "<<192,0,64,64>>");
  push_ramp(rig);
  expect_ramp_from(rig, 192);
  fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
}

BACKEND_LOOP_TEST(a_zooming_window_compiles_nothing_per_frame, 2) {
  const char *line = "fusedcropresize name=crop regions=%s width=48 height=32 fit=%s ! "
                     "fusedconvert ! video/x-raw,format=RGBA";
  const char *fit = part ? "contain" : "stretch";
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 320, 240), line, "<<0,0,48,32>>", fit);
  guint64 compiles = 0;
  for (int frame = 0; frame < 40; frame++) {
    /* Some of these stick out. */
    g_autofree char *region =
        g_strdup_printf("<<%g,%d,%g,%d>>", frame * 6.25 - 10, frame * 37 % 200, 20 + frame * 7.5,
                        12 + frame * 53 % 190);
    g_autofree char *settings = g_strdup_printf(line, region, fit);
    rig_set(rig, "crop", "regions", region);
    verify_noise(rig, NULL, (Expected){.line = settings});
    if (frame == 2)
      compiles = rig_counter(rig, NULL, "compiles");
  }
  fail_unless_equals_int(rig_counter(rig, NULL, "compiles"), compiles);
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 40);
  fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
  fail_unless(rig_count_messages(rig, "fused-plan") <= 3, "a plan is posted for each window");
}

BACKEND_TEST(margins_set_one_after_the_other_only_warn) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 256, 64), "fusedcropresize name=crop right=192");
  push_ramp(rig);
  rig_set(rig, "crop", "left", "192");
  push_ramp(rig);
  expect_ramp_from(rig, 0);
  fail_unless_equals_int(rig->warnings->len, 1);
  rig_set(rig, "crop", "right", "0");
  push_ramp(rig);
  expect_ramp_from(rig, 192);
  fail_unless_equals_int(rig->samples->len, 3);
}

BACKEND_TEST(margins_follow_a_controller) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 256, 8), "fusedcropresize name=crop fit=center "
                                                     "align=top-left width=64 height=8");
  GstObject *crop = GST_OBJECT(rig_element(rig, "crop"));
  GstControlSource *source = gst_interpolation_control_source_new();
  g_object_set(source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 0, 0);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 4 * RIG_FRAME_TIME,
                                     128);
  fail_unless(gst_object_add_control_binding(
      crop, gst_direct_control_binding_new_absolute(crop, "left", source)));
  gst_object_unref(source);
  for (int frame = 0; frame < 5; frame++) {
    push_ramp(rig);
    expect_ramp_from(rig, 32 * frame);
  }
}

BACKEND_TEST(every_setting_changes_from_the_next_frame) {
  static const char *const changes[][2] = {
      {"method", "area"},    {"fit", "contain"},         {"border-color", "0xff20c040"},
      {"align", "top-left"}, {"video-direction", "90l"}, {"width", "21"},
      {"top", "9"}};
  g_autoptr(GString) line = g_string_new("fusedcropresize name=crop width=30 height=30");
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 64, 40), "%s", line->str);
  verify_noise(rig, NULL, (Expected){0});
  for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
    rig_set(rig, "crop", changes[i][0], changes[i][1]);
    g_string_append_printf(line, " %s=%s", changes[i][0], changes[i][1]);
    verify_noise(rig, NULL, (Expected){.line = line->str});
  }
}

BACKEND_TEST(borders_follow_a_change_of_resolution) {
  static const char *const sizes[] = {VIDEO(NV12, 700, 400), VIDEO(NV12, 672, 384),
                                      VIDEO(NV12, 400, 700)};
  g_autoptr(Rig) rig = rig_new(sizes[0], "fusedcropresize width=640 height=640 fit=contain");
  for (int i = 0; i < 3; i++) {
    /* Releasing the outputs lets their memory, with the old picture in it, come round again. */
    g_ptr_array_set_size(rig->samples, 0);
    g_autofree char *caps = g_strconcat(sizes[i], ",colorimetry=bt709,chroma-site=mpeg2", NULL);
    rig_set_caps(rig, caps);
    verify_noise(rig, NULL, (Expected){0});
  }
  fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
}

BACKEND_LOOP_TEST(the_geometry_is_composed_over_the_chain, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 200, 100),
              "fusedcropresize left=40 width=80 height=50 fuse=%s ! fusedconvert ! "
              "fusedcropresize video-direction=90r width=100 height=80 fit=contain",
              part ? "true" : "false");
  rig_push_noise(rig, 1);
  GstFusedBox box = {25, 0, 10, 20};
  expect_box(latest_geometry(rig)->picture, 25, 0, 50, 80);
  fail_unless(gst_fused_buffer_box_to_source(rig_buffer(rig, 0), 0, &box));
  expect_box(box, 40, 80, 40, 20);
}

BACKEND_TEST(roi_metas_are_mapped_through_a_letterbox) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 256, 64), "fusedcropresize width=128 height=128 "
                                     "fit=contain ! fusedconvert ! video/x-raw,format=RGB");
  GstBuffer *input = frame_allocate(rig->caps, NULL);
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_add_video_region_of_interest_meta(input, "face", 100, 16, 40, 32);
  roi->id = 7;
  gst_video_region_of_interest_meta_add_param(roi, gst_structure_new_empty("detection"));
  rig_push(rig, input);
  roi = gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, 0), 7);
  fail_unless(roi && roi->roi_type == g_quark_from_string("face"));
  fail_unless(gst_video_region_of_interest_meta_get_param(roi, "detection"));
  expect_box((GstFusedBox){roi->x, roi->y, roi->w, roi->h}, 50, 56, 20, 16);
}

BACKEND_TEST(roi_metas_are_turned_clipped_or_dropped) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 100, 60), "fusedcropresize left=20 video-direction=90r");
  GstBuffer *input = frame_allocate(rig->caps, NULL);
  gst_buffer_add_video_region_of_interest_meta(input, "half", 10, 5, 30, 10)->id = 1;
  gst_buffer_add_video_region_of_interest_meta(input, "gone", 0, 5, 20, 10)->id = 2;
  rig_push(rig, input);
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, 0), 1);
  fail_unless(roi);
  expect_box((GstFusedBox){roi->x, roi->y, roi->w, roi->h}, 45, 0, 10, 20);
  fail_if(gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, 0), 2));
}

static GstPadProbeReturn note_pointer(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  double *position = data;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_NAVIGATION)
    gst_navigation_event_get_coordinates(info->data, &position[0], &position[1]);
  return GST_PAD_PROBE_OK;
}

BACKEND_TEST(navigation_events_are_mapped_upstream) {
  double position[2] = {0};
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 300, 64), "fusedcropresize left=44 ! "
                                     "fusedcropresize width=128 height=128 fit=contain");
  g_autoptr(GstPad) entry = gst_element_get_static_pad(rig->src, "src");
  g_autoptr(GstPad) outlet = gst_element_get_static_pad(rig->sink, "sink");
  gst_pad_add_probe(entry, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, note_pointer, position, NULL);
  rig_push_noise(rig, 1);
  gst_pad_push_event(outlet, gst_navigation_event_new_mouse_move(50, 56, 0));
  fail_unless_near(position[0], 144, 1e-9);
  fail_unless_near(position[1], 16, 1e-9);
}
