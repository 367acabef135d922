/* fusedcropresize's `fields`. */
#include "tests/reference/verify.h"

#define INTERLEAVED ",interlace-mode=interleaved"

/* The top field counts up in tens, and the bottom field is white. */
static double striped(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return y % 2 ? 255 : 10 * y;
}

static void push_stripes(Rig *rig, guint flags) {
  GstBuffer *buffer = frame_new(rig->caps, NULL, striped, NULL);
  GST_BUFFER_FLAG_SET(buffer, flags);
  rig_push(rig, buffer);
}

static void expect_column(Rig *rig, const int *rows, int count) {
  g_auto(Frame) out = rig_frame(rig, -1);
  fail_unless_equals_int(out.height, count);
  for (int y = 0; y < count; y++)
    frame_expect_rows(&out, 0, y, y + 1, rows[y], 0);
}

#define EXPECT_COLUMN(rig, ...)                                                                    \
  expect_column(rig, (int[]){__VA_ARGS__}, G_N_ELEMENTS(((int[]){__VA_ARGS__})))

BACKEND_TEST(a_field_stays_at_its_true_position) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 8, 6) INTERLEAVED ",field-order=top-field-first",
                               "fusedcropresize name=c fields=top");
  push_stripes(rig, GST_VIDEO_BUFFER_FLAG_TFF);
  EXPECT_COLUMN(rig, 0, 10, 20, 30, 40, 40);
  rig_expect_caps(rig, VIDEO(GRAY8, 8, 6) ",interlace-mode=progressive");
  fail_if(GST_BUFFER_FLAG_IS_SET(rig_buffer(rig, 0), GST_VIDEO_BUFFER_FLAG_TFF));
  rig_set(rig, "c", "top", "1");
  push_stripes(rig, 0);
  EXPECT_COLUMN(rig, 10, 20, 30, 40, 40);
  rig_set(rig, "c", "fields", "bottom");
  push_stripes(rig, 0);
  EXPECT_COLUMN(rig, 255, 255, 255, 255, 255);
  rig_set(rig, "c", "fields", "both");
  push_stripes(rig, 0);
  EXPECT_COLUMN(rig, 255, 20, 255, 40, 255);
  rig_expect_caps(rig, "video/x-raw" INTERLEAVED);
  fail_unless_equals_int(rig->warnings->len, 0);
}

BACKEND_LOOP_TEST(progressive_frames_are_unchanged, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 8, 4), "%sfusedcropresize fields=top", part ? "fusedconvert ! " : "");
  push_stripes(rig, 0);
  EXPECT_COLUMN(rig, 0, 255, 20, 255);
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 0);
  rig_set_caps(rig, VIDEO(GRAY8, 8, 4) INTERLEAVED);
  push_stripes(rig, 0);
  EXPECT_COLUMN(rig, 0, 10, 20, 20);
  rig_set_caps(rig, VIDEO(GRAY8, 8, 4) ",interlace-mode=mixed");
  for (int i = 0; i < 2; i++) {
    push_stripes(rig, 0);
    EXPECT_COLUMN(rig, 0, 255, 20, 255);
    push_stripes(rig, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    EXPECT_COLUMN(rig, 0, 10, 20, 20);
  }
}

BACKEND_TEST(each_format_matches_the_reference) {
  for (guint i = 0; i < 2 * G_N_ELEMENTS(format_names); i++) {
    g_autofree char *caps =
        g_strconcat(video_caps(format_names[i / 2], 22, 17 + (int)(i % 5)), INTERLEAVED, NULL);
    if (!test_thins_out(i, G_N_ELEMENTS(format_names)))
      verify_line(caps, "fusedcropresize fields=%s %s", i % 2 ? "bottom" : "top",
                  i % 3 ? "top=1 width=16 height=9" : "");
  }
}

CPU_TEST(so_do_pictures_of_few_rows) {
  for (int i = 0; i < 6; i++) {
    g_autofree char *caps = g_strconcat(video_caps("NV12", 6, 1 + i / 2), INTERLEAVED, NULL);
    verify_line(caps, "fusedcropresize fields=%s", i % 2 ? "bottom" : "top");
  }
}
