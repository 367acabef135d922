/* Bad settings, bad caps, bad buffers and the limits: each gives an error that names the cause. */
#include "tests/reference/verify.h"

#define SOURCE VIDEO(NV12, 64, 48)

typedef struct {
  const char *input, *line, *cause;
} Refusal;

static void expect_refusal(const char *input, const char *line, const char *cause) {
  g_autoptr(Rig) rig = rig_new(input, "%s", line);
  rig_expect_error(rig, frame_allocate(rig->caps, NULL), cause);
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 0);
}

#define REFUSAL_TEST(name, rows)                                                                   \
  BACKEND_LOOP_TEST(name, G_N_ELEMENTS(rows)) {                                                    \
    expect_refusal((rows)[part].input, (rows)[part].line, (rows)[part].cause);                     \
  }

static const Refusal bad_crops[] = {
    {SOURCE, "fusedcropresize left=40 right=24", "left"},
    {SOURCE, "fusedcropresize top=2147483647 bottom=2147483647", "top"},
    {SOURCE, "fusedcropresize regions=<<70,0,10,10>>", "regions"},
    {SOURCE, "fusedcropresize regions=<<0,0,0,10>> width=8 height=8", "regions"},
    {SOURCE, "fusedcropresize regions=<<20,20,-10,10>>", "regions"},
    {SOURCE, "fusedcropresize regions=<<0,0,10>>", "regions"},
    {SOURCE, "fusedcropresize regions=<0,0,10,10,5,5,10,10>", "regions"},
    {SOURCE, "fusedcropresize regions=<<0,0,ten,10>>", "regions"},
    {SOURCE, "fusedcropresize regions=<<(double)nan,0,10,10>>", "regions"},
    {SOURCE, "fusedcropresize regions=<<1e300,0,1e300,10>>", "regions"},
    {SOURCE, "fusedcropresize short-side=16 width=20", "short-side"},
    {SOURCE, "fusedcropresize regions=<<0,0,9,9>,<1,1,9,9>>", "width"},
    {SOURCE, "fusedcropresize roi-type=* width=8", "height"},
    {SOURCE, "fusedcropresize roi-type=* regions=<<0,0,9,9>> width=8 height=8", "roi-type"},
    {SOURCE, "fusedcropresize long-side=16 height=20", "long-side"},
    {SOURCE, "fusedcropresize long-side=16 roi-type=*", "long-side"},
    {SOURCE, "fusedcropresize left=-1 right=10 width=55", "left or right of -1"},
    {SOURCE, "fusedcropresize bottom=-1 ! video/x-raw,height=49", "top or bottom of -1"},
    {SOURCE, "fusedcropresize left=-1 regions=<<0,0,9,9>>", "-1"},
    {SOURCE, "fusedcropresize roi-type=* width=8 height=8 roi-scale=0", "roi-scale"},
    {SOURCE, "fusedcropresize regions=<<70,0,10,10>> outside=border", "regions"},
    {SOURCE, "fusedcropresize regions=<<0,0,1e300,9>> roi-scale=1e30", "regions"},
    {SOURCE, "fusedcropresize tile-width=16 tile-overlap=20", "tile-overlap"},
    {SOURCE, "fusedcropresize tile-width=16 roi-type=*", "tile-width"},
    {SOURCE, "fusedcropresize tile-width=1 tile-height=2", "tile-width"},
    {SOURCE, "fusedcropresize tile-width=1 batch-size=2", "limit"},
};
REFUSAL_TEST(a_bad_crop_is_an_error_at_start, bad_crops)

#define SQUARE "<0,0,9,0,9,9,0,9>"
#define CAMERA "camera-matrix=<50,50,32,24>"

static const Refusal bad_warps[] = {
    {SOURCE, "fusedwarp quads=<<0,0,9,0,0,9,9,9>>", "quads: quad 0"},
    {SOURCE, "fusedwarp width=8 height=8 quads=<" SQUARE ",<0,0,9,0,2,2,0,9>>", "quads: quad 1"},
    {SOURCE, "fusedwarp quads=<<0,0,4,4,9,9,0,9>>", "quads"},
    {SOURCE, "fusedwarp quads=<<5,5,5,5,5,5,5,5>>", "quads"},
    {SOURCE, "fusedwarp quads=<<0,0,9,0,9,(double)nan,0,9>>", "quads"},
    {SOURCE, "fusedwarp quads=<<0,0>,<9,0>,<9,9>,<0,9>>", "quads has 2 numbers"},
    {SOURCE, "fusedwarp width=8 height=8 quads=<<0,0,1e300,0,1e300,1e300,0,1e300>>", "quads"},
    {SOURCE, "fusedwarp width=8 height=8 quads=<<0,0,1e9,0,1e9,9,0,9>>", "quads"},
    {SOURCE, "fusedwarp quads=<<0,0,20000,0,20000,9,0,9>>", "16384"},
    {SOURCE, "fusedwarp quads=<" SQUARE "," SQUARE ">", "width and height"},
    {SOURCE, "fusedwarp matrices=<<1,2,0,2,4,0>>", "matrices: matrix 0 is singular"},
    {SOURCE, "fusedwarp matrices=<<0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9>>", "singular"},
    {SOURCE, "fusedwarp matrices=<<1,0,0>,<0,1,0>>", "matrices has 3 numbers"},
    {SOURCE, "fusedwarp matrices=<<1,0,(double)inf,0,1,0>>", "matrices"},
    {SOURCE, "fusedwarp matrices=<<1e-300,0,0,0,1,0>>", "matrices"},
    {SOURCE, "fusedwarp matrices=<<1,0,0,0,1,0,0,0.025,1>>", "horizon"},
    {SOURCE, "fusedwarp angle=3 quads=" SQUARE, "angle and quads"},
    {SOURCE, "fusedwarp roi-type=* width=8 height=8 " CAMERA, "roi-type and camera-matrix"},
    {SOURCE, "fusedwarp roi-type=* width=8", "height"},
    {SOURCE, "fusedwarp roi-type=* width=8 height=8 template=<<3,3>,<3,3>>", "template"},
    {SOURCE, "fusedwarp roi-type=* width=8 height=8 template=<1,2,3,4>", "template"},
    {SOURCE, "fusedwarp distortion=<0.1>", "camera-matrix"},
    {SOURCE, "fusedwarp camera-matrix=<0,50,32,24>", "camera-matrix"},
    {SOURCE, "fusedwarp camera-matrix=<50,32,24>", "camera-matrix"},
    {SOURCE, "fusedwarp camera-matrix=<50,0,0,0,50,0,32,24,1>", "camera-matrix"},
    {SOURCE, "fusedwarp " CAMERA " new-camera-matrix=<1e-9,1,0,0>", "new-camera-matrix"},
    {SOURCE, "fusedwarp " CAMERA " distortion=<0.1,(double)nan>", "distortion"},
    {SOURCE, "fusedwarp " CAMERA " distortion=<<0.1,0>,<0,0>>", "distortion"},
    {SOURCE, "fusedwarp " CAMERA " lens=fisheye distortion=<0.1,0,0,0,0.1>", "distortion"},
    {SOURCE, "fusedwarp " CAMERA " distortion=<0,0,0,0,0,0,0,0,0.1,0,0,0>", "distortion"},
};
REFUSAL_TEST(a_bad_warp_is_an_error_at_start, bad_warps)

static const Refusal bad_conversions[] = {
    {SOURCE, "fusedconvert std=<1,0,1>", "std"},
    {SOURCE, "fusedconvert mean=<1,2>", "mean"},
    {SOURCE, "fusedconvert mean=<1,2,3,4,5>", "mean"},
    {SOURCE, "fusedconvert mean=<<1,2,3>>", "mean"},
    {SOURCE, "fusedconvert mean=<(double)inf>", "mean"},
    {SOURCE, "fusedconvert channels=gray std=<1,2,3>", "std"},
    {SOURCE, "fusedconvert mean=<0.5> ! video/x-raw,format=RGB", "mean"},
    {SOURCE, "fusedconvert scale=255 ! other/tensors,types=uint8", "scale"},
    {TENSOR(float32, "8:8:3:1"), "fusedconvert scale=0 ! video/x-raw", "scale"},
};
REFUSAL_TEST(a_bad_normalisation_is_an_error_at_start, bad_conversions)

static const Refusal bad_filters[] = {
    {SOURCE, "fusedfilter filter=convolve", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<<<>>>", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<<<1,2>,<3>>>", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<<<1,2>>,<<1>,<2>>>", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<1,2,1>", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<<<1,(double)nan>>>", "kernels"},
    {SOURCE, "fusedfilter filter=convolve kernels=<<<1,1e300>>>", "kernels"},
    {SOURCE, "fusedfilter sigma=21.1", "sigma"},

    {SOURCE, "fusedfilter filter=dog sigma2=30", "sigma2"},
    {SOURCE, "fusedfilter filter=sobel expand=true", "expand"},
    {SOURCE ",fused-batch=3", "fusedfilter filter=convolve kernels=<<<1>>,<<2>>>", "pairing"},
};
REFUSAL_TEST(a_bad_filter_is_an_error_at_start, bad_filters)

static const Refusal bad_measures[] = {
    {TENSOR(float32, "8:8:3:1"), "fusedreduce measures=sharpness", "measures"},
    {TENSOR(float32, "8:8:3:1"), "fusedreduce measures=histogram histogram-min=1 histogram-max=1",
     "histogram-m"},
};
REFUSAL_TEST(a_bad_measure_is_an_error_at_start, bad_measures)

static const Refusal past_limits[] = {
    {VIDEO(GRAY8, 16385, 1), "fusedreduce", "16384"},
    {VIDEO(GRAY8, 1, 16385), "fusedconvert", "16384"},
    {VIDEO(GRAY8, 8, 16), "fusedcropresize width=16384", "16384"},
    {VIDEO(GRAY8, 4000, 2), "fusedcropresize short-side=100", "16384"},
    {VIDEO(GRAY8, 16384, 1), "fusedfilter filter=convolve kernels=<<<1,1>>> expand=true", "16384"},
    {VIDEO(GRAY8, 1, 1025) ",fused-batch=1025", "fusedreduce", "1024"},
    {VIDEO(GRAY8, 1, 600) ",fused-batch=600",
     "fusedfilter filter=convolve pairing=all kernels=<<<1>>,<<2>>>", "1024"},
    {SOURCE, "fusedcropresize width=16384 height=16384 ! fusedconvert layout=nchw", "2 GiB"},
    {SOURCE, "fusedcropresize regions=<<0,0,9,9>> batch-size=1024 width=4096 height=4096", "2 GiB"},
};
REFUSAL_TEST(a_limit_is_named, past_limits)

static char *repeated(const char *item, int times) {
  GString *list = g_string_new(item);
  while (--times)
    g_string_append_printf(list, ",%s", item);
  return g_string_free(list, FALSE);
}

BACKEND_TEST(too_long_a_list_names_its_limit) {
  g_autofree char *regions = repeated("<0,0,4,4>", 1025), *row = repeated("1", 128);
  g_autofree char *batch =
      g_strdup_printf("fusedcropresize width=2 height=2 regions=<%s>", regions);
  g_autofree char *filter = g_strdup_printf("fusedfilter filter=convolve kernels=<<<%s>>>", row);
  expect_refusal(SOURCE, batch, "1024");
  expect_refusal(SOURCE, filter, "127");
  expect_refusal(SOURCE, filter, "kernels");
}

PLAIN_TEST(numeric_properties_declare_the_limits) {
  static const struct {
    const char *element, *property, *beyond;
  } rows[] = {{"fusedcropresize", "width", "16385"},      {"fusedcropresize", "height", "16385"},
              {"fusedcropresize", "short-side", "16385"}, {"fusedcropresize", "batch-size", "1025"},
              {"fusedcropresize", "left", "-2"},          {"fusedfilter", "radius", "64"}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(GstElement) element =
        gst_object_ref_sink(gst_element_factory_make(rows[i].element, NULL));
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), rows[i].property);
    g_auto(GValue) value = G_VALUE_INIT;
    fail_unless(gst_value_deserialize(g_value_init(&value, spec->value_type), rows[i].beyond));
    fail_unless(g_param_value_validate(spec, &value), "%s may be %s", spec->name, rows[i].beyond);
  }
}

BACKEND_TEST(unsupported_caps_fail_negotiation) {
  static const char *const rows[][3] = {
      {SOURCE, "fusedconvert", "video/x-raw,format=v210"},
      {"audio/x-raw", "fusedreduce", "ANY"},
      {"video/x-raw(memory:GLMemory),format=RGBA,width=8,height=8", "fusedcropresize", "ANY"},
      {TENSOR(int64, "8:8:3:1"), "fusedconvert", "ANY"},
      {TENSOR(float32, "8:8:2:1"), "fusedconvert", "ANY"},
      {TENSOR(float32, "8:8:3:1:2"), "fusedreduce", "ANY"},
      {TENSOR(float32, "8:x:3"), "fusedreduce", "ANY"},
      {TENSOR(float32, "0:8:3:1"), "fusedfilter", "ANY"},
      {SOURCE, "fusedcropresize", "video/x-raw,format=RGB"},
      {SOURCE, "fusedcropresize width=8", "video/x-raw,width=9"},
      {SOURCE, "fusedconvert", "video/x-raw,width=32"},
      {SOURCE, "fusedconvert", TENSOR(float32, "32:32:3:1")},
      {SOURCE, "fusedconvert layout=nhwc", "other/tensors,layout=nchw"},
      {SOURCE, "fusedfilter", "video/x-raw,format=RGB"},
      {SOURCE, "fusedreduce", "video/x-raw,format=I420"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i][0], "%s", rows[i][1]);
    g_autoptr(GstCaps) wanted = gst_caps_from_string(rows[i][2]);
    g_object_set(rig->sink, "caps", wanted, NULL);
    fail_if(rig_try_push(rig, gst_buffer_new_allocate(NULL, 1 << 16, NULL)), "%s was negotiated",
            rows[i][2]);
    fail_unless_equals_int(rig->samples->len, 0);
  }
}

BACKEND_TEST(a_buffer_smaller_than_its_caps_is_an_error) {
  static const char *const rows[][2] = {
      {SOURCE, "fusedcropresize width=8 height=8 ! fusedconvert"},
      {SOURCE, "fusedreduce"},
      {VIDEO(RGBA, 16, 16), "fusedfilter"},
      {TENSOR(float32, "8:8:3:1"), "fusedconvert"},
  };
  for (guint i = 0; i < 2 * G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(rows[i / 2][0], "%s", rows[i / 2][1]);
    GstBuffer *buffer = frame_allocate(rig->caps, NULL);
    gst_buffer_set_size(buffer, i % 2 ? (gssize)gst_buffer_get_size(buffer) - 1 : 16);
    rig_expect_error(rig, buffer, "buffer");
  }
}

BACKEND_TEST(a_crop_meta_outside_the_picture_is_an_error) {
  g_autoptr(Rig) rig = rig_new(SOURCE, "fusedconvert ! video/x-raw,format=RGB");
  GstBuffer *buffer = frame_allocate(rig->caps, &(FrameLayout){.left = 2});
  gst_buffer_get_video_crop_meta(buffer)->x = G_MAXUINT - 8;
  rig_expect_error(rig, buffer, "crop");
}

BACKEND_LOOP_TEST(a_bad_value_while_playing_warns_and_keeps_the_last_good_one, 7) {
  static const char *const rows[][3] = {
      {"fusedcropresize regions=<<4,4,20,20>>", "regions", "<<100,100,5,5>>"},
      {"fusedcropresize regions=<<4,4,20,20>>", "regions", "<<1,2,3>>"},
      {"fusedcropresize width=20 height=20", "short-side", "10"},
      {"fusedconvert std=<0.5>", "std", "<0>"},
      {"fusedconvert mean=<0.5>", "mean", "<1,2>"},
      {"fusedfilter filter=convolve kernels=<<<0.5,0.5>>>", "kernels", "<<<1,2>,<3>>>"},
      {"fusedfilter", "sigma", "25"},
  };
  g_autoptr(Rig) rig = rig_new(SOURCE, "%s name=it", rows[part][0]);
  verify_noise(rig, NULL, (Expected){0});
  rig_set(rig, "it", rows[part][1], rows[part][2]);
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, NULL, (Expected){0});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], rows[part][1]);
}
