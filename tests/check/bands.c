/* Resizes and filters on the matrix units keep the bounds, also for the worst input. A GPU without
 * such units runs the same lines on its other kernels. */
#include "tests/reference/verify.h"

static double full_scale(const Frame *frame) {
  return (1 << frame->bits) - 1;
}

static double checkerboard(const Frame *frame, int channel, int x, int y, gconstpointer side) {
  return (x / GPOINTER_TO_INT(side) + y / GPOINTER_TO_INT(side) + channel) % 2 * full_scale(frame);
}

/* Only one of Y, U and V changes, by as much as keeps blue from its clamp where they are mixed. */
static double one_checkered_channel(const Frame *frame, int channel, int x, int y,
                                    gconstpointer which) {
  return channel == GPOINTER_TO_INT(which) ? (x + y) % 2 * full_scale(frame)
                                           : 1 << frame->bits >> 1;
}

static double black_and_white_noise(const Frame *frame, int channel, int x, int y,
                                    gconstpointer unused) {
  const guint32 mixed = (x * 7919U + y * 104729U + channel) * 2654435761U;
  return ((mixed ^ mixed >> 15) * 2246822519U >> 31) * full_scale(frame);
}

static void verify_worst_cases(const char *caps, const FrameLayout *layout, const char *line) {
  static const struct {
    FramePattern pattern;
    int data;
  } inputs[] = {{checkerboard, 1},         {checkerboard, 3},          {checkerboard, 17},
                {checkerboard, 1000},      {one_checkered_channel, 0}, {one_checkered_channel, 1},
                {black_and_white_noise, 0}};
  g_setenv("GST_FUSED_BANDS", "all", TRUE);
  g_autoptr(Rig) rig = rig_new(caps, "%s", line);
  for (guint i = 0; i < G_N_ELEMENTS(inputs); i++) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    g_autoptr(GstBuffer) input =
        frame_new(rig->caps, layout, inputs[i].pattern, GINT_TO_POINTER(inputs[i].data));
    rig_push(rig, gst_buffer_ref(input));
    verify_output(rig, (Expected){.input = input});
  }
  g_unsetenv("GST_FUSED_BANDS");
}

static const char *const methods[] = {
    "bilinear", "area", "bicubic", "lanczos", "bicubic antialias=false", "lanczos antialias=false"};

CUDA_LOOP_TEST(each_method_gives_floats_within_their_bound, 2 * G_N_ELEMENTS(methods)) {
  g_autofree char *line = g_strdup_printf(
      "fusedcropresize method=%s %s ! fusedconvert layout=nchw", methods[part / 2],
      part % 2 ? "width=37 height=21" : "left=3 top=1 width=171 height=139 fit=contain");
  verify_worst_cases(VIDEO(NV12, 410, 130) ",colorimetry=bt2020", NULL, line);
}

CUDA_LOOP_TEST(each_format_is_read, N_FORMATS) {
  const FrameLayout layout = {.lead = part % 3, .left = part % 4 * 2, .top = part % 2 * 2};
  g_autofree char *line =
      g_strdup_printf("fusedcropresize method=%s width=50 height=%d%s", methods[part % 4],
                      18 + part, part % 2 ? "" : " ! fusedconvert layout=nhwc");
  verify_worst_cases(video_caps(format_names[part], 141, 70), &layout, line);
}

CUDA_LOOP_TEST(any_step_may_follow, 5) {
  static const char *const steps[] = {
      "video-direction=90r ! fusedconvert ! video/x-raw,format=RGB",
      "! fusedreduce measures=min+max+mean+stddev+histogram+brightness+sharpness",
      "! fusedconvert ! video/x-raw,format=RGBA ! fusedfilter filter=unsharp",
      "! fusedcropresize width=100 height=20 method=bicubic",
      ("regions=<<0,0,9,9>,<20.5,10,180,100>,<199,119,1,1>> ! fusedconvert layout=nchw ! "
       "fusedreduce"),
  };
  g_autofree char *line = g_strdup_printf("fusedcropresize width=70 height=42 %s", steps[part]);
  verify_worst_cases(VIDEO(I420, 200, 120), NULL, line);
}

CUDA_LOOP_TEST(a_window_may_outgrow_the_first, 2) {
  g_setenv("GST_FUSED_BANDS", "all", TRUE);
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 600, 400),
              "fusedcropresize name=c width=33 height=20 method=%s ! fusedconvert layout=nchw",
              part ? "lanczos" : "bilinear");
  for (int width = 30; width < 600; width += 110) {
    g_autofree char *region = g_strdup_printf("<<5,3,%d,%d>>", width, width * 2 / 3);
    g_autofree char *line =
        g_strdup_printf("fusedcropresize regions=%s %s", region, strstr(rig->line, "width="));
    rig_set(rig, "c", "regions", region);
    verify_noise(rig, NULL, (Expected){.line = line});
  }
  fail_unless_equals_int(rig_count_messages(rig, "fused-plan"), 1);
  g_unsetenv("GST_FUSED_BANDS");
}

CUDA_LOOP_TEST(separable_filters_keep_the_bound, 9) {
  static const char *const filters[] = {
      "sigma=3",
      "sigma=0.6 border=reflect",
      "sigma=9 border=zero",
      "filter=box radius=3 border=reflect",
      "filter=unsharp sigma=1.2",
      "filter=dog sigma=1 sigma2=2.5 offset=0.5",
      ("filter=convolve expand=true "
       "kernels=<<<1,2,-3,2,1,0>,<2,4,-6,4,2,0>,<0,0,0,0,0,0>,<1,2,-3,2,1,0>,<3,6,-9,6,3,0>>> "
       "gain=0.01 offset=0.3"),
      "sigma=2 ! fusedfilter filter=box radius=2 gain=0.5 ! fusedreduce",
      "sigma=2 ! fusedfilter filter=convolve kernels=<<<0.5>>>",
  };
  g_autofree char *line = g_strdup_printf("fusedconvert ! video/x-raw,format=%s ! fusedfilter %s",
                                          part % 3 ? "RGBA" : "GRAY8", filters[part]);
  verify_worst_cases(part % 2 ? VIDEO(RGBA, 37, 9) : VIDEO(NV12, 150, 70), NULL, line);
}

/* Halves would not keep these within their bounds. */
CUDA_LOOP_TEST(filters_before_a_gain_keep_the_bound, 5) {
  static const char *const filters[] = {
      "filter=unsharp sigma=7 amount=2",
      "filter=unsharp sigma=1 border=zero ! fusedfilter filter=unsharp sigma=2 border=reflect",
      "filter=dog sigma=1 sigma2=3 gain=4 offset=0.5",
      "filter=unsharp sigma=2 ! fusedcropresize width=40 height=30",
      "filter=unsharp sigma=20",
  };
  g_autofree char *line =
      g_strdup_printf("fusedfilter %s ! fusedconvert layout=nchw", filters[part]);
  verify_worst_cases(part % 2 ? VIDEO(I420_10LE, 70, 38) : VIDEO(NV12, 150, 70), NULL, line);
}

CUDA_LOOP_TEST(packed_and_swapped_codes_are_read, 6) {
  const FrameLayout layout = {.lead = part % 3 / 2, .left = part * 2, .top = part % 2};
  g_autofree char *line = g_strdup_printf(
      "fusedcropresize left=%d method=%s width=50 height=%d ! fusedconvert layout=nchw", 5 * part,
      methods[part % 4], 18 + 9 * part);
  verify_worst_cases(video_caps(part < 4   ? "v210"
                                : part < 5 ? "I422_10BE"
                                           : "GRAY16_BE",
                                203, 71),
                     &layout, line);
}

CUDA_LOOP_TEST(a_computed_picture_is_resized, 7) {
  static const struct {
    const char *format, *before;
  } rows[] = {
      {"grbg", "fusedconvert ! video/x-raw,format=RGB"},
      {"NV12", "fusedwarp camera-matrix=<150,150,101,33> distortion=<0.3,0.1>"},
      {"I420", "fusedconvert ! video/x-raw,format=RGBA"},
      {"P010_10LE", "fusedwarp angle=20 method=bicubic"},
      {"GRAY8", "fusedfilter sigma=2"},
      {"NV12", "fusedcropresize width=300 height=41 method=bicubic video-direction=180"},
      {"RGBA", "fusedcropresize regions=<<0,0,90,60>,<100,9,100,50>> width=77 height=51"},
  };
  g_autofree char *line = g_strdup_printf(
      "%s ! fusedcropresize left=3 top=1 method=%s width=%d height=%d fit=contain%s",
      rows[part].before, methods[part % 3], 70 + 19 * part, 30 + part,
      part % 2 ? " ! fusedconvert layout=nchw" : "");
  g_setenv("GST_FUSED_CUTS", "none", TRUE);
  verify_worst_cases(video_caps(rows[part].format, 202, 70), NULL, line);
  g_unsetenv("GST_FUSED_CUTS");
}
