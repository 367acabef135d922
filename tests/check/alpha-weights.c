/* fusedcropresize's `weigh-alpha`. */
#include "tests/reference/verify.h"

static double white_column(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return x == 0 ? 255 : 0;
}

BACKEND_TEST(transparent_pixels_lend_no_colour) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGBA, 4, 2), "fusedcropresize width=2 height=1 weigh-alpha=true");
  rig_push(rig, frame_new(rig->caps, NULL, white_column, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  for (int c = 0; c < 4; c++) {
    fail_unless_equals_int(frame_get(&out, c, 0, 0), c < 3 ? 255 : 109);
    fail_unless_equals_int(frame_get(&out, c, 1, 0), 0);
  }
}

BACKEND_TEST(each_format_matches_the_reference) {
  for (guint i = 0; i < G_N_ELEMENTS(format_names); i++)
    if (!test_thins_out(i, G_N_ELEMENTS(format_names)))
      verify_line(video_caps(format_names[i], 53, 38),
                  "fusedcropresize width=24 height=24 fit=contain weigh-alpha=true "
                  "border-color=0x00e04010");
}

BACKEND_TEST(so_do_boxes_and_tensors) {
  verify_line(
      VIDEO(BGRA, 53, 38),
      "fusedcropresize regions=<<0,0,50,30>,<9.5,3,40,33>> width=12 height=10 method=bicubic "
      "weigh-alpha=true ! fusedconvert channels=rgba");
  verify_line(TENSOR(float32, "40:30:4:1") ",layout=nchw,channels=rgba",
              "fusedcropresize width=17 height=11 weigh-alpha=true");
}

BACKEND_TEST(a_move_keeps_the_colour_of_transparent_pixels) {
  verify_line_exactly(VIDEO(RGBA, 53, 38),
                      "fusedcropresize left=3 video-direction=horiz weigh-alpha=true");
}
