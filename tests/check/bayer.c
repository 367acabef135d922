/* Bayer input. tests/peers holds the comparisons with OpenCV and the published kernels. */
#include "tests/reference/verify.h"

#define BAYER(pattern, w, h) "video/x-bayer,format=" #pattern ",width=" #w ",height=" #h

static const char *const patterns[] = {"rggb", "bggr", "grbg", "gbrg"};
static const char *const depths[] = {"",     "10le", "10be", "12le", "12be",
                                     "14le", "14be", "16le", "16be"};
static const char *const methods[] = {"malvar", "bilinear"};

static const char *bayer_caps(int pattern, int depth, int width, int height) {
  g_autofree char *format = g_strconcat(patterns[pattern], depths[depth], NULL);
  return video_caps(format, width, height);
}

BACKEND_LOOP_TEST(each_pattern_and_depth_is_read, G_N_ELEMENTS(depths)) {
  for (int i = 0; i < 8; i++)
    if (!test_thins_out(i + 3 * part, 8))
      verify_line(bayer_caps(i / 2, part, 69 + i, 21),
                  "fusedconvert demosaic=%s ! other/tensors,types=uint16", methods[i % 2]);
}

BACKEND_LOOP_TEST(a_crop_meta_keeps_the_phase_and_moves_the_edges, 2) {
  g_autoptr(Rig) rig = rig_new(bayer_caps(part, 3 * part, 37, 14),
                               "fusedconvert demosaic=%s ! video/x-raw,format=RGB", methods[part]);
  for (int i = 0; i < 4; i++)
    verify_noise(rig,
                 &(FrameLayout){.lead = i,
                                .row_padding = 3 * i,
                                .left = 2 + i % 2,
                                .top = 2 + i / 2,
                                .right = 3,
                                .bottom = 2},
                 (Expected){0});
}

BACKEND_TEST(the_smallest_mosaics_reflect_twice) {
  for (int i = 0; i < 9; i++)
    if (!test_thins_out(i, 4))
      verify_line(bayer_caps(i % 4, 0, 2 + i % 3, 2 + i / 3),
                  "fusedconvert ! video/x-raw,format=RGB");
}

BACKEND_LOOP_TEST(any_element_takes_it, 6) {
  static const char *const lines[] = {
      "fusedcropresize left=3 top=1 video-direction=90r",
      "fusedcropresize width=64 height=64 fit=contain ! fusedconvert ! other/tensors",
      "fusedcropresize regions=<<1,1,40,20>,<100,31,93,23>> width=16 height=24 method=lanczos",
      "fusedreduce measures=min+max+mean+histogram+sharpness",
      "fusedfilter filter=sobel",
      "fusedconvert demosaic=bilinear ! video/x-raw,format=NV12 ! fusedcropresize width=50",
  };
  verify_line(BAYER(grbg, 193, 54), "%s", lines[part]);
  if (!test_thins_out(part, 3))
    verify_line(BAYER(bggr14le, 193, 54), "%s", lines[part]);
}

BACKEND_TEST(eight_bits_become_rgb) {
  g_autoptr(Rig) rig = rig_new(BAYER(rggb, 16, 8), "fusedreduce");
  rig_push_noise(rig, 1);
  rig_expect_caps(rig, VIDEO(RGB, 16, 8));
}

static double orange(const Frame *frame, int channel, int x, int y, gconstpointer unused) {
  const char colour = frame->mosaic[y % 2 * 2 + x % 2];
  return colour == 'r' ? 200 : colour == 'g' ? 100 : 30;
}

BACKEND_LOOP_TEST(a_flat_colour_stays_flat_to_the_edges, 4) {
  static const double rgb[] = {200, 100, 30};
  g_autoptr(Rig) rig = rig_new(bayer_caps(part, 0, 9, 7), "fusedconvert ! video/x-raw,format=RGB");
  rig_push(rig, frame_new(rig->caps, NULL, orange, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  for (int c = 0; c < 3; c++)
    frame_expect_rows(&out, c, 0, 7, rgb[c], 0);
}

BACKEND_TEST(the_method_changes_while_playing) {
  g_autoptr(Rig) rig =
      rig_new(BAYER(gbrg, 33, 17), "fusedconvert name=it ! video/x-raw,format=RGB");
  verify_noise(rig, NULL, (Expected){0});
  rig_set(rig, "it", "demosaic", "bilinear");
  verify_noise(rig, NULL, (Expected){.line = "fusedconvert demosaic=bilinear"});
}

BACKEND_TEST(the_method_on_a_later_element_warns_once) {
  g_autoptr(Rig) rig =
      rig_new(BAYER(rggb, 33, 17),
              "fusedcropresize left=2 ! fusedconvert demosaic=bilinear ! video/x-raw,format=BGR");
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, NULL, (Expected){0});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "demosaic");
}

BACKEND_TEST(a_short_buffer_or_a_single_row_is_an_error) {
  g_autoptr(Rig) rig = rig_new(BAYER(rggb12le, 16, 8), "fusedconvert");
  rig_expect_error(rig, gst_buffer_new_allocate(NULL, 255, NULL), "buffer");
  g_autoptr(Rig) row = rig_new(BAYER(rggb, 16, 1), "fusedconvert");
  fail_if(rig_try_push(row, gst_buffer_new_allocate(NULL, 16, NULL)));
}

static GstBuffer *new_zeros(gsize size) {
  return gst_buffer_new_wrapped(g_malloc0(size), size);
}

CPU_TEST(a_buffer_of_a_greater_depth_warns_once) {
  static const struct {
    const char *line;
    gsize size;
    const char *advice;
  } rows[] = {
      {"fusedconvert", 256, "rggb12le"}, {"fusedbatch", 256, "16 bits"},
      {"fusedconvert", 160, "packed"},   {"fusedconvert", 128, NULL},
      {"fusedconvert", 4096, NULL},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(BAYER(rggb, 16, 8), "%s", rows[i].line);
    rig_push(rig, new_zeros(rows[i].size));
    rig_push(rig, new_zeros(rows[i].size));
    rig_finish(rig);
    fail_unless_equals_int(rig->samples->len, 2);
    fail_unless_equals_int(rig->warnings->len, rows[i].advice != NULL);
    if (rows[i].advice)
      fail_unless_contains(rig->warnings->pdata[0], rows[i].advice);
  }
}

BACKEND_LOOP_TEST(a_buffer_of_a_lesser_depth_is_an_error_that_names_it, 2) {
  g_autoptr(Rig) rig = rig_new(BAYER(rggb12le, 16, 8), "fusedconvert");
  rig_expect_error(rig, new_zeros(part ? 192 : 128), part ? "packed" : "has 8 bits");
}

CUDA_TEST(a_mosaic_may_lie_in_cuda_memory) {
  verify_line("video/x-bayer(memory:CUDAMemory),format=rggb,width=67,height=21",
              "fusedconvert ! " CUDA_VIDEO ",format=RGBA");
}
