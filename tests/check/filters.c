/* fusedfilter, alone and in chains. */
#include "tests/reference/verify.h"

#define LAPLACIAN "<<0,1,0>,<1,-4,1>,<0,1,0>>"
#define SKEWED "<<0.1,0.2,0>,<0,0.3,-0.1>,<0.4,0,0.1>>"
#define SEPARABLE "<<0.02,0.04,0.14>,<0.03,0.06,0.21>,<0.05,0.1,0.35>>"

static const char *const filters[] = {
    "gaussian sigma=1.7",
    "box radius=2",
    "dog sigma=0.8 sigma2=2.1 gain=2 offset=0.5",
    "sobel gain=0.25",
    "unsharp sigma=1.2 amount=0.7",
    "edge-laplace",
    "convolve kernels=<" SKEWED ">",
    "convolve kernels=<" SEPARABLE ">",
    "convolve kernels=<<<0.5,-0.25,0.1,0.2>,<0,0.3,0.05,0.1>>>",
};
static const char *const borders[] = {"replicate", "reflect", "zero"};

BACKEND_LOOP_TEST(each_filter_with_each_border, G_N_ELEMENTS(filters)) {
  static const char *const sources[] = {VIDEO(RGBA, 70, 41),      VIDEO(NV12, 71, 40),
                                        VIDEO(GRAY16_LE, 45, 33), TENSOR(float32, "37:22:3:2"),
                                        VIDEO(GRAY8, 3, 2),       VIDEO(RGB, 1, 1)};
  for (guint i = 0; i < 3 * G_N_ELEMENTS(sources); i++)
    if (!test_thins_out(i + part, 7))
      verify_line(sources[i / 3], "fusedfilter filter=%s border=%s", filters[part], borders[i % 3]);
}

BACKEND_TEST(each_format_is_filtered) {
  for (int f = 0; f < N_FORMATS; f++)
    if (!test_thins_out(f + 1, 6))
      verify_line(video_caps(format_names[f], 35, 21), "fusedfilter");
}

static double impulse(const Frame *frame, int channel, int x, int y, gconstpointer data) {
  return x == 2 && y == 2;
}

BACKEND_LOOP_TEST(an_impulse_gives_the_kernel_and_floats_keep_their_sign, 2) {
  g_autoptr(Rig) rig = rig_new(TENSOR(float32, "6:6:1:1"),
                               "fusedfilter filter=convolve "
                               "kernels=<<<1,-2,3,4>,<5,6,-7,8>>> expand=%s",
                               part ? "true" : "false");
  static const double kernel[2][4] = {{1, -2, 3, 4}, {5, 6, -7, 8}};
  rig_push(rig, frame_new(rig->caps, NULL, impulse, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  fail_unless(out.width == (part ? 9 : 6) && out.height == (part ? 7 : 6));
  for (int j = 0; j < 2; j++)
    for (int i = 0; i < 4; i++)
      fail_unless_near(frame_get(&out, 0, (part ? 2 : 1) + i, 2 + j), kernel[j][i], 1e-6);
}

BACKEND_LOOP_TEST(expand_gives_the_full_result, 3) {
  static const char *const sources[] = {VIDEO(RGBA, 20, 11), VIDEO(I420, 21, 12),
                                        VIDEO(GRAY8, 1, 1)};
  verify_line(sources[part], "fusedfilter filter=%s expand=true border=reflect", filters[8 - part]);
}

BACKEND_LOOP_TEST(the_widest_kernels_work, 3) {
  g_autoptr(GString) kernel = g_string_new("convolve kernels=<<");
  for (int i = 0; i < 127 * 127; i++)
    g_string_append_printf(kernel, "%s%de-5%s",
                           i % 127 ? ","
                           : i     ? ",<"
                                   : "<",
                           i * i % 13, i % 127 == 126 ? ">" : "");
  const char *settings[] = {"gaussian sigma=21", "box radius=63",
                            g_string_append(kernel, ">>")->str};
  verify_line(part == 2 ? VIDEO(GRAY8, 40, 24) : VIDEO(RGB, 200, 150),
              "fusedfilter filter=%s border=%s", settings[part], borders[part]);
}

BACKEND_LOOP_TEST(batch_modes_pair_slots_and_kernels, 5) {
  static const struct {
    const char *source, *kernels, *pairing;
    int slots;
  } rows[] = {
      {VIDEO(GRAY8, 20, 36) ",fused-batch=3", SKEWED, "auto", 3},
      {VIDEO(RGB, 20, 12), SKEWED "," LAPLACIAN "," SEPARABLE, "auto", 3},
      {VIDEO(NV12, 20, 24) ",fused-batch=2", SKEWED "," SEPARABLE, "auto", 2},
      {VIDEO(GRAY8, 20, 24) ",fused-batch=2", SEPARABLE "," SKEWED, "all", 4},
      {TENSOR(float32, "20:12:3:2"), SKEWED "," LAPLACIAN "," SEPARABLE, "all", 6},
  };
  g_autoptr(Rig) rig = rig_new(rows[part].source,
                               "fusedfilter filter=convolve kernels=<%s> pairing=%s ! fusedreduce",
                               rows[part].kernels, rows[part].pairing);
  verify_noise(rig, NULL, (Expected){0});
  g_auto(Frame) out = rig_frame(rig, 0);
  fail_unless_equals_int(out.slots, rows[part].slots);
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 1);
}

BACKEND_TEST(kernels_keep_unused_slots_unused) {
  verify_line(VIDEO(RGB, 60, 40),
              "fusedcropresize regions=<<0,0,30,30>,<9,9,20,20>> batch-size=3 "
              "width=12 height=10 ! fusedfilter filter=convolve pairing=all kernels=<" SKEWED
              "," SEPARABLE "> ! fusedreduce");
}

BACKEND_TEST(edges_between_a_crop_and_a_resize_are_one_launch) {
  g_autoptr(Rig) rig = rig_new(
      VIDEO(NV12, 320, 180),
      "fusedcropresize left=20 top=10 ! fusedconvert ! video/x-raw,format=RGBA ! "
      "fusedfilter filter=edge-laplace ! fusedcropresize width=200 height=120 ! fusedreduce");
  verify_noise(rig, NULL, (Expected){0});
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 1);
}

BACKEND_LOOP_TEST(stacked_filters_are_one_launch_or_say_why_not, 4) {
  static const char *const lines[] = {
      "fusedfilter ! fusedfilter filter=sobel border=zero ! fusedfilter filter=box border=reflect",
      "fusedcropresize width=120 height=70 ! fusedfilter filter=unsharp ! fusedconvert layout=nchw",
      "fusedconvert mean=<0.5> ! fusedfilter filter=dog offset=-1 ! fusedfilter filter=sobel",
      "fusedfilter sigma=20 ! fusedfilter sigma=15 border=zero ! fusedfilter filter=box radius=50 "
      "! "
      "fusedcropresize width=20 height=16",
  };
  verify_line(VIDEO(I420, 300, 170), "%s", lines[part]);
}

BACKEND_TEST(settings_change_while_playing) {
  static const char *const changes[][2] = {{"sigma", "2.5"},       {"gain", "0.5"},
                                           {"border", "zero"},     {"kernels", "<" SKEWED ">"},
                                           {"filter", "convolve"}, {"expand", "true"}};
  g_autoptr(GString) line = g_string_new("fusedfilter name=filter");
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 40, 30), "%s", line->str);
  verify_noise(rig, NULL, (Expected){0});
  for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
    rig_set(rig, "filter", changes[i][0], changes[i][1]);
    g_string_append_printf(line, " %s=%s", changes[i][0], changes[i][1]);
    verify_noise(rig, NULL, (Expected){.line = line->str});
  }
}
