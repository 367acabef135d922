/* Chains that one launch would slow down are cut, say why, and give the same pixels. */
#include "tests/reference/verify.h"

#include <gst/controller/controller.h>
#include <time.h>

static char *repeated(const char *steps, int count) {
  GString *line = g_string_new(steps);
  for (int i = 1; i < count; i++)
    g_string_append_printf(line, " ! %s", steps);
  return g_string_free(line, FALSE);
}

/* `count` boxes of 150x100 that overlap in a picture of 320x180. */
static char *boxes(int count) {
  GString *line = g_string_new("fusedcropresize width=24 height=24 regions=<");
  for (int k = 0; k < count; k++)
    g_string_append_printf(line, "%s<%d,%d,150,100>", k ? "," : "", 37 * k % 170, 53 * k % 80);
  return g_string_free(g_string_append_c(line, '>'), FALSE);
}

static void expect_split(Rig *rig, const char *reason) {
  verify_launches(rig);
  fail_unless_contains(gst_structure_get_string(rig_message(rig, "fused-plan", -1), "description"),
                       reason);
  fail_unless(rig_counter(rig, NULL, "launches") > 1);
}

BACKEND_LOOP_TEST(what_many_boxes_share_is_computed_once, 2) {
  static const char *const shared[] = {
      "fusedcropresize width=320 height=180",
      "fusedcropresize width=320 height=180 antialias=false ! fusedfilter sigma=3",
  };
  g_autofree char *last = boxes(96);
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 1280, 720), "%s ! %s ! fusedreduce", shared[part], last);
  verify_noise(rig, NULL, (Expected){0});
  expect_split(rig, "storing a picture is faster");
}

/* This cut is large enough for the CPU to keep it in 16 bits. */
CPU_TEST(a_large_cut_keeps_a_tensor_within_its_bounds) {
  g_autofree char *last = boxes(48);
  g_autoptr(Rig) rig =
      rig_new(VIDEO(NV12, 320, 180),
              "fusedfilter filter=unsharp ! %s ! fusedconvert ! other/tensors,types=float32", last);
  verify_noise(rig, NULL, (Expected){0});
  expect_split(rig, "storing a picture is faster");
}

/* The CPU filters such a cut in integers, and takes the boxes in an order of its own. */
CPU_TEST(large_boxes_of_a_large_cut_keep_their_slots) {
  g_autoptr(GString) regions = g_string_new(NULL);
  for (int i = 0; i < 24; i++)
    g_string_append_printf(regions, "%s<%d,%d,%d,%d>", i ? "," : "", i * 37 % 150, i * 53 % 90,
                           250 + i, 230 - i);
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  for (int i = 0; i < 2; i++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 300, 200),
                                 "fusedcropresize width=437 height=330 ! fusedcropresize width=30 "
                                 "height=26 regions=<%s> %s ! fusedreduce measures=mean+stddev",
                                 regions->str, i ? "method=lanczos" : "! fusedconvert layout=nchw");
    verify_noise(rig, NULL, (Expected){0});
    expect_split(rig, "GST_FUSED_CUTS");
  }
  g_unsetenv("GST_FUSED_CUTS");
}

/* The CPU takes the taps straight from such a cut. */
BACKEND_LOOP_TEST(a_warp_reads_a_large_cut_up_to_its_edges, 3) {
  static const char *const warps[] = {
      "quads=<<-9,-7,430,-5,428,309,-4,310>,<200,0,420,150,200,300,0,150>> width=61 height=47",
      "angle=30 method=nearest-neighbour",
      "camera-matrix=<300,300,210,150> distortion=<0.3> new-camera-matrix=<60,60,40,30> width=80 "
      "height=60 antialias=true",
  };
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGB, 421, 301), "fusedfilter sigma=1 ! fusedwarp %s ! fusedconvert layout=nchw",
              warps[part]);
  verify_noise(rig, NULL, (Expected){0});
  g_unsetenv("GST_FUSED_CUTS");
  expect_split(rig, "GST_FUSED_CUTS");
}

/* A GPU packs the channels of such a cut, whatever else reads it. */
BACKEND_TEST(a_cut_before_a_warp_serves_other_readers_too) {
  static const char *const formats[] = {"GRAY8", "NV12", "RGB", "A420"};
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(RGBA, 131, 77),
                                 "fusedconvert ! video/x-raw,format=%s ! fusedcropresize width=45 "
                                 "height=38 regions=<<0,0,131,77>,<9,5,60,50>,<70,20,61,57>> ! "
                                 "fusedreduce ! fusedwarp angle=25",
                                 formats[i]);
    verify_noise(rig, NULL, (Expected){0});
    expect_split(rig, "GST_FUSED_CUTS");
  }
  g_unsetenv("GST_FUSED_CUTS");
}

/* Luma and chroma are planes of the cut that the output is made from. */
BACKEND_LOOP_TEST(a_measure_reads_its_channels_of_a_cut, 2) {
  static const char *const steps[] = {
      "fusedcropresize video-direction=horiz ! fusedwarp angle=20",
      "fusedfilter filter=unsharp ! fusedcropresize width=300 height=210 method=bicubic",
  };
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 480, 290),
                               "%s ! fusedreduce measures=mean+stddev+brightness+sharpness ! "
                               "fusedconvert ! other/tensors,types=float32",
                               steps[part]);
  verify_noise(rig, NULL, (Expected){0});
  g_unsetenv("GST_FUSED_CUTS");
  expect_split(rig, "GST_FUSED_CUTS");
}

/* The CPU adds each row to all the sums that it belongs to, whichever way the rows are taken. */
CPU_TEST(a_computed_picture_is_reduced_by_many_taps) {
  static const char *const methods[] = {"bilinear", "bicubic", "lanczos", "area"};
  static const char *const ways[] = {"", "video-direction=vert", "video-direction=90r",
                                     "fit=contain ! fusedfilter border=reflect"};
  for (guint m = 0; m < G_N_ELEMENTS(methods); m++)
    for (guint w = 0; w < G_N_ELEMENTS(ways); w++) {
      g_autoptr(Rig) rig = rig_new(VIDEO(I420, 90, 900),
                                   "fusedconvert ! video/x-raw,format=RGB ! fusedcropresize "
                                   "width=19 height=21 method=%s %s",
                                   methods[m], ways[w]);
      verify_noise(rig, NULL, (Expected){0});
    }
}

CPU_TEST(a_measure_of_luma_is_right_beside_a_narrow_cut) {
  g_autofree char *last = boxes(48);
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  g_autoptr(Rig) rig = rig_new(VIDEO(I420, 320, 180),
                               "fusedfilter ! fusedreduce measures=brightness+motion ! %s ! "
                               "fusedconvert ! other/tensors,types=float32",
                               last);
  verify_noise(rig, NULL, (Expected){0});
  g_unsetenv("GST_FUSED_CUTS");
  expect_split(rig, "GST_FUSED_CUTS");
}

BACKEND_TEST(a_small_picture_is_not_recomputed_to_enlarge_it) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(GRAY8, 1280, 720), "fusedcropresize width=40 height=24 ! fusedfilter sigma=8 ! "
                                       "fusedcropresize width=720 height=1280 video-direction=90r");
  verify_noise(rig, NULL, (Expected){0});
  expect_split(rig, "Split, because");
}

/* In one pass, these take exponential time or a compile of minutes. */
BACKEND_LOOP_TEST(long_chains_reuse_a_few_kernels, 2) {
  static const char *const steps[] = {
      "fusedfilter filter=unsharp amount=0.01 ! fusedfilter filter=unsharp amount=0.02",
      "fusedcropresize width=50 height=30 ! fusedcropresize width=64 height=36",
  };
  g_autofree char *line = repeated(steps[part], 40);
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 64, 36), "%s", line);
  verify_noise(rig, NULL, (Expected){0});
  expect_split(rig, "too long for one pass");
  fail_unless(rig_counter(rig, NULL, "compiles") <= 8);
}

/* The least of three frames, with two blurs and a measure before `step`. */
static double cpu_time_with(const char *step) {
  g_autofree char *line = g_strdup_printf(
      "fusedfilter sigma=2 ! fusedfilter sigma=3 ! fusedreduce ! fusedcropresize %s ! fusedfilter",
      step);
  g_autofree char *on_one_thread = test_add_setting(line, "n-threads=1");
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 512, 512), "%s", on_one_thread);
  double least = G_MAXDOUBLE;
  for (int round = 0; round < 3; round++) {
    GstBuffer *frame = frame_allocate(rig->caps, NULL);
    gst_buffer_memset(frame, 0, 100, gst_buffer_get_size(frame));
    const clock_t start = clock();
    rig_push(rig, frame);
    least = MIN(least, (double)(clock() - start));
  }
  return least;
}

/* If the two shared their rings, each row would make the blurs fill their windows again. */
CPU_TEST(a_measure_and_an_output_may_be_at_different_rows) {
  const double in_step = cpu_time_with("width=512 height=512");
  static const char *const steps[] = {"video-direction=vert", "top=200 width=512 height=512"};
  for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
    const double ratio = cpu_time_with(steps[i]) / in_step;
    fail_unless(ratio < 4, "%s takes %g times as long", steps[i], ratio);
  }
}

BACKEND_LOOP_TEST(a_blur_that_grows_compiles_a_few_times, 3) {
  static const char *const borders[] = {"replicate", "reflect", "zero"};
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 40, 12), "fusedfilter name=f border=%s", borders[part]);
  for (int tenths = 1; tenths <= 50; tenths++) {
    g_autofree char *sigma = g_strdup_printf("%d.%d", tenths / 10, tenths % 10);
    g_autofree char *line = g_strdup_printf("%s sigma=%s", rig->line, sigma);
    rig_set(rig, "f", "sigma", sigma);
    verify_noise(rig, NULL, (Expected){.line = line});
  }
  /* Unlike compiles, plans are counted where the kernels are in a cache too. */
  fail_unless_equals_int(rig_count_messages(rig, "fused-plan"), test_on_cuda() ? 5 : 15);
}

CUDA_TEST(a_controlled_radius_starts_in_its_class) {
  g_autoptr(Rig) rig = rig_new(VIDEO(GRAY8, 40, 12), "fusedfilter name=f filter=box");
  GstObject *filter = GST_OBJECT(rig_element(rig, "f"));
  g_autoptr(GstControlSource) source = gst_interpolation_control_source_new();
  gst_object_add_control_binding(filter,
                                 gst_direct_control_binding_new_absolute(filter, "radius", source));
  for (int radius = 0; radius <= 3; radius++)
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source),
                                       radius * RIG_FRAME_TIME, radius);
  for (int radius = 0; radius <= 3; radius++) {
    g_autofree char *line = g_strdup_printf("%s radius=%d", rig->line, radius);
    verify_noise(rig, NULL, (Expected){.line = line});
  }
  fail_unless_equals_int(rig_count_messages(rig, "fused-plan"), 1);
}
