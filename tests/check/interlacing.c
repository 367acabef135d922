/* Interlaced 4:2:0: chroma belongs to its field. */
#include "tests/reference/verify.h"

#define INTERLEAVED ",interlace-mode=interleaved"
#define MIXED ",interlace-mode=mixed"
#define TO(format) "fusedconvert ! video/x-raw,format=" #format

static const char *const formats_420[] = {"NV12", "NV21", "I420", "YV12", "P010_10LE", "I420_10LE"};
static const char *const sites[] = {"mpeg2", "jpeg", "cosited"};

/* Red in the top field and blue in the bottom one. */
static const double field_yuv[2][3] = {{81, 90, 240}, {41, 240, 110}};
static const double field_rgb[2][3] = {{254, 0, 0}, {0, 0, 255}};

static double two_fields(const Frame *frame, int channel, int x, int y, gconstpointer colours) {
  return ((const double(*)[3])colours)[y % 2][channel] * (1 << (frame->bits - 8));
}

static GstBuffer *flagged(GstBuffer *buffer) {
  GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  return buffer;
}

/* The latest output's rows have the two colours in turn, from colour `first`. */
static void expect_fields(Rig *rig, const double colours[2][3], int first, double bound) {
  g_auto(Frame) out = rig_frame(rig, -1);
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < out.channel[c].height; y++)
      frame_expect_rows(&out, c, y, y + 1, colours[(first + y) % 2][c], bound);
}

static char *caps_of(const char *format, int width, int height, const char *site) {
  return g_strdup_printf("video/x-raw,format=%s,width=%d,height=%d,chroma-site=%s" INTERLEAVED,
                         format, width, height, site);
}

/* From a width of 32 the CPU converts in fixed point. */
BACKEND_LOOP_TEST(each_field_keeps_its_colour, 6) {
  static const int sizes[][2] = {{8, 8}, {70, 14}, {8, 3}, {64, 9}};
  for (guint i = 0; i < G_N_ELEMENTS(sizes); i++) {
    if (i > 0 && test_thins_out(i + part, 3))
      continue;
    g_autofree char *caps = caps_of(formats_420[part], sizes[i][0], sizes[i][1], sites[i % 3]);
    g_autoptr(Rig) rig = rig_new(caps, TO(RGBA));
    rig_push(rig, frame_new(rig->caps, NULL, two_fields, field_yuv));
    expect_fields(rig, field_rgb, 0, i > 0);
  }
}

BACKEND_LOOP_TEST(each_field_keeps_its_colour_through_crops_and_flips, 4) {
  static const char *const ends[] = {"", " fuse=false ! " TO(Y444), " ! " TO(YUY2)};
  for (int i = 0; i < 3 * 4 * 2; i++) {
    if (test_thins_out(i + part, 7))
      continue;
    const int top = i % 4, flips = i / 4 % 2, height = 14;
    g_autoptr(Rig) rig =
        rig_new(VIDEO(NV12, 40, 14) INTERLEAVED, "fusedcropresize top=%d video-direction=%s%s", top,
                flips ? "vert" : "identity", ends[i / 8]);
    rig_push(rig, frame_new(rig->caps, &(FrameLayout){.top = part}, two_fields, field_yuv));
    expect_fields(rig, field_yuv, part + (flips ? height - 1 : top), 0);
  }
}

BACKEND_LOOP_TEST(each_field_is_written_with_its_own_chroma, 2) {
  g_autoptr(Rig) rig =
      rig_new(part ? VIDEO(YUY2, 16, 10) INTERLEAVED : VIDEO(RGB, 16, 10) INTERLEAVED, TO(NV12));
  rig_push(rig, frame_new(rig->caps, NULL, two_fields, part ? field_yuv : field_rgb));
  expect_fields(rig, field_yuv, 0, 0);
}

/* The last row takes chroma from a row that only GStreamer's layout has. */
BACKEND_LOOP_TEST(videoconvert_reads_the_fields_that_are_written, 3) {
  static const char *const formats[] = {"NV12", "I420", "YV12"};
  g_autoptr(Rig) rig = rig_new(VIDEO(Y444, 16, 14) INTERLEAVED,
                               "fusedconvert ! video/x-raw,format=%s ! "
                               "videoconvert chroma-mode=none ! video/x-raw,format=Y444",
                               formats[part]);
  rig_push(rig, frame_new(rig->caps, NULL, two_fields, field_yuv));
  expect_fields(rig, field_yuv, 0, 0);
}

static double rough_rows(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  return (y * y * 37 + channel * 91) % 256;
}

/* Rows are flat, so only the vertical weights count. videoconvert itself mixes the fields in the
 * first two rows and the last two. */
BACKEND_TEST(chroma_rows_are_weighed_as_by_videoconvert) {
  const char *caps = VIDEO(NV12, 16, 24) INTERLEAVED ",colorimetry=bt601,chroma-site=jpeg";
  g_autoptr(Rig) ours = rig_new(caps, TO(Y444));
  g_autoptr(Rig) theirs = rig_new(caps, "videoconvert ! video/x-raw,format=Y444");
  rig_push(ours, frame_new(ours->caps, NULL, rough_rows, NULL));
  rig_push(theirs, frame_new(theirs->caps, NULL, rough_rows, NULL));
  g_auto(Frame) a = rig_frame(ours, 0);
  g_auto(Frame) b = rig_frame(theirs, 0);
  for (int c = 0; c < 3; c++)
    for (int y = 2; y < a.height - 2; y++)
      frame_expect_rows(&a, c, y, y + 1, frame_get(&b, c, 0, y), 1);
}

BACKEND_LOOP_TEST(a_mixed_stream_goes_by_each_buffers_flag, 5) {
  static const char *const rows[][2] = {
      {VIDEO(NV12, 40, 14) MIXED, TO(RGBA)},
      {VIDEO(RGB, 40, 14) MIXED, TO(I420) " ! fusedreduce"},
      {VIDEO(I420, 40, 14) MIXED, "fusedcropresize top=2 ! " TO(NV12)},
      {VIDEO(I420, 40, 14) MIXED, "fusedcropresize width=20 height=20"},
      {VIDEO(I420, 40, 14) MIXED, "fusedconvert layout=nchw ! " TO(NV12) MIXED},
  };
  g_autoptr(Rig) rig = rig_new(rows[part][0], "%s", rows[part][1]);
  for (guint frame = 0; frame < 4; frame++) {
    g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, frame);
    rig_push(rig, gst_buffer_copy_deep(frame % 2 ? flagged(input) : input));
    verify_output(rig, (Expected){.input = input});
    fail_unless_equals_int(
        GST_BUFFER_FLAG_IS_SET(rig_buffer(rig, -1), GST_VIDEO_BUFFER_FLAG_INTERLACED),
        frame % 2 && part < 3);
  }
}

BACKEND_TEST(a_flag_on_progressive_video_changes_nothing) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 40, 14), TO(RGBA));
  g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, 1);
  rig_push(rig, flagged(gst_buffer_copy_deep(input)));
  verify_output(rig, (Expected){.input = input});
}

BACKEND_LOOP_TEST(rows_that_move_in_groups_of_four_are_bit_exact, 3) {
  g_autofree char *caps = caps_of("NV12", 40, 22, sites[part]);
  verify_line_exactly(caps, TO(I420));
  verify_line_exactly(caps, "fusedcropresize left=2 top=8 bottom=3");
  verify_line_exactly(caps, "fusedcropresize bottom=2 video-direction=180 ! fusedreduce");
  verify_line_exactly(caps,
                      "fusedcropresize fit=center width=48 height=22 border-color=0xff000000");
}

BACKEND_TEST(a_chain_with_nothing_to_do_passes_interlaced_frames) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 40, 22) INTERLEAVED, "fusedcropresize ! fusedconvert");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 0);
}

BACKEND_LOOP_TEST(every_path_matches_the_reference, 15) {
  static const char *const lines[] = {
      TO(BGRx),
      TO(RGB) " ! fusedreduce measures=mean+brightness+sharpness",
      TO(UYVY),
      TO(NV12) ",colorimetry=bt709,chroma-site=cosited",
      "fusedconvert layout=nchw",
      "fusedcropresize left=3 top=5 ! " TO(RGBA),
      "fusedcropresize top=2 bottom=1 ! fusedreduce measures=mean+min+histogram",
      "fusedcropresize video-direction=vert",
      "fusedcropresize video-direction=90r",
      "fusedcropresize fit=center width=60 height=64",
      "fusedcropresize width=31 height=20 method=bicubic",
      "fusedcropresize width=31 height=20 antialias=false ! " TO(RGB),
      "fusedcropresize regions=<<1,1,20,9>,<7.5,2,30,21>> width=16 height=16 ! fusedconvert "
      "layout=nhwc",
      "fusedfilter sigma=1.2 ! fusedreduce measures=mean+brightness",
      "fusedreduce measures=sum+max+brightness ! fusedcropresize width=25 height=20 fit=contain",
  };
  for (int i = 0; i < 4 * 6; i++) {
    if (test_thins_out(i + 5 * part, 23))
      continue;
    g_autofree char *caps = caps_of(formats_420[i % 6], 70, 24 + i / 6, sites[(i + i / 6) % 3]);
    g_autoptr(Rig) rig = rig_new(caps, "%s", lines[part]);
    FrameLayout layout = {.left = i % 3, .top = i % 5, .bottom = i % 2};
    verify_noise(rig, i < 6 ? NULL : &layout, (Expected){0});
    /* A filter between two resamplings of fields, and measured, is too much code for one kernel. */
    if (strstr(lines[part], "fusedfilter"))
      verify_launches(rig);
    else
      fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 1);
  }
}

BACKEND_LOOP_TEST(frames_of_a_few_rows_match_the_reference, 7) {
  for (int top = 0; top < 4; top++) {
    g_autofree char *caps = caps_of("I420", 36, part + 1, sites[top % 3]);
    g_autoptr(Rig) rig = rig_new(caps, top % 2 ? TO(RGB) : TO(RGB) " ! " TO(NV12));
    verify_noise(rig, &(FrameLayout){.top = top}, (Expected){0});
  }
}

/* Many tiles on both back ends, and several threads on the CPU. */
BACKEND_LOOP_TEST(a_broadcast_frame_matches_the_reference, 4) {
  static const char *const lines[] = {
      TO(RGBA), "fusedcropresize top=2 bottom=4", "fusedcropresize width=640 height=486",
      "fusedcropresize width=224 height=224 ! fusedconvert layout=nchw"};
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 720, 486) INTERLEAVED, "%s", lines[part]);
  verify_noise(rig, NULL, (Expected){0});
  verify_launches(rig);
}

BACKEND_TEST(each_slot_of_a_batch_has_its_own_fields) {
  const char *batch = VIDEO(NV12, 40, 30) INTERLEAVED ",fused-batch=3";
  verify_line(batch, TO(RGB));
  verify_line(batch, "fusedcropresize top=1 bottom=1");
  verify_line_exactly(batch, "fusedcropresize top=4");
}

BACKEND_TEST(a_tensor_is_written_as_the_fields_that_downstream_asks_for) {
  verify_line(VIDEO(RGB, 40, 14), "fusedconvert layout=nchw ! " TO(I420) INTERLEAVED);
}

BACKEND_LOOP_TEST(a_window_that_moves_down_keeps_each_fields_colour, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 40, 30) INTERLEAVED,
              "fusedcropresize name=crop regions=<<0,0,40,12>> width=%d height=12", part ? 40 : 24);
  for (int top = 0; top < 10; top++) {
    g_autofree char *region = g_strdup_printf("<<0,%d,40,12>>", top);
    rig_set(rig, "crop", "regions", region);
    rig_push(rig, frame_new(rig->caps, NULL, two_fields, field_yuv));
    expect_fields(rig, field_yuv, top, 0);
  }
  fail_unless(rig_counter(rig, NULL, "compiles") <= 2);
}
