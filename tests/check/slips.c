/* Settings that are valid but can hardly be meant, and settings as people type them. */
#include "tests/reference/verify.h"

#include <gst/controller/controller.h>

#define YUV VIDEO(NV12, 64, 48)
#define ALPHA VIDEO(RGBA, 64, 48)
#define FLOATS TENSOR(float32, "64:48:3:1")
#define LETTERBOX "fusedcropresize width=32 height=32 fit=contain "

static const struct {
  const char *caps, *line, *property, *advice;
} slips[] = {
    {YUV, LETTERBOX "border-color=114", "border-color", "0xff727272"},
    {ALPHA, LETTERBOX "border-color=114", "border-color", "0xff727272"},
    {ALPHA, LETTERBOX "border-color=0x727272", "border-color", "0xff727272"},
    {YUV, LETTERBOX "border-color=0x727272ff", "border-color", "0xff727272"},
    {YUV, "fusedcropresize width=32 height=32 border-color=114 align=top-left", "border-color",
     "fit=contain"},
    {YUV, "fusedcropresize width=32 height=32 align=top-left", "align", "fit=contain"},
    {YUV, "fusedcropresize width=32 fit=contain", "fit", "width and height"},
    {YUV, "fusedcropresize short-side=24 fit=cover", "fit", "width and height"},
    {YUV, "fusedcropresize width=32 height=32 fit=center method=bicubic", "method", "fit=cover"},
    {ALPHA, "fusedcropresize regions=<<0.1,0.1,0.5,0.5>>", "regions", "<<6,5,32,24>>"},
    {YUV, "fusedcropresize roi-scale=1.5", "roi-scale", "roi-type"},
    {YUV, "fusedcropresize roi-min-size=8", "roi-min-size", "roi-type"},
    {YUV, "fusedcropresize outside=border", "outside", "stick out"},
    {YUV, "fusedcropresize tile-overview=true", "tile-overview", "tile-width"},
    {YUV, LETTERBOX "size-multiple=32", "size-multiple", "long-side"},
    {YUV, "fusedwarp angle=10 border-color=114", "border-color", "0xff727272"},
    {YUV, "fusedwarp angle=10 method=nearest-neighbour antialias=true", "antialias", "nearest"},
    {YUV, "fusedwarp camera-matrix=<80,80,47.5,35.5> distortion=<0.1>", "camera-matrix", "96x72"},
    {YUV, "fusedwarp camera-matrix=<30,30,16,12> distortion=<0.1>", "camera-matrix", "is 64x48"},
    {YUV, "fusedwarp lens=fisheye", "lens", "camera-matrix"},
    {YUV, "fusedwarp width=8 height=8 quads=<<0,0,1,0,0.9,1,0,1>>", "quads", "64x48"},
    {YUV, "fusedwarp template=<<10,10>,<20,10>>", "template", "roi-type"},
    {YUV, "fusedconvert mean=<123.675,116.28,103.53> std=<58.4>", "mean", "scale=255"},
    {YUV, "fusedconvert std=<255>", "std", "scale=255"},
    {YUV, "fusedconvert scale=0.00392157", "scale", "write scale=1"},
    {YUV, "fusedconvert scale=255 mean=<0.485> std=<0.229>", "scale", "at 1"},
    {FLOATS, "fusedconvert mean=<0.5> ! other/tensors,types=float16", "mean", "makes the tensor"},
    {YUV, "fusedfilter radius=5", "radius", "sigma"},
    {YUV, "fusedfilter filter=box sigma=3", "sigma", "radius"},
    {YUV, "fusedfilter sigma2=3", "sigma2", "filter=dog"},
    {YUV, "fusedfilter amount=2", "amount", "filter=unsharp"},
    {YUV, "fusedfilter pairing=all", "pairing", "filter=convolve"},
    {ALPHA, "fusedfilter filter=convolve kernels=<<<1,2>>> expand=true border=reflect", "border",
     "zeros"},
    {YUV, "fusedfilter filter=dog sigma=2", "sigma2", "sigma2=4"},
    {YUV, "fusedfilter filter=unsharp amount=150", "amount", "amount=1.5"},
    {YUV, "fusedfilter filter=dog offset=128", "offset", "offset=0.502"},
    {YUV, "fusedreduce measures=histogram histogram-min=16 histogram-max=235", "histogram-min",
     "float"},
    {YUV, "fusedreduce measures=histogram histogram-max=100", "histogram-max", "float"},
    {FLOATS, "fusedreduce histogram-max=3", "histogram-max", "add histogram"},
    {YUV, "fusedreduce dark-level=0.2", "dark-level", "add dark-fraction"},
};

/* Three frames, with a change of caps and a request to negotiate again between them. */
static Rig *run(const char *caps, const char *line) {
  Rig *rig = rig_new(caps, "%s", line);
  g_autofree char *faster = g_strconcat(caps, ",framerate=50/1", NULL);
  g_autoptr(GstPad) outlet = gst_element_get_static_pad(rig->sink, "sink");
  rig_push_noise(rig, 1);
  rig_set_caps(rig, faster);
  rig_push_noise(rig, 1);
  gst_pad_push_event(outlet, gst_event_new_reconfigure());
  rig_push_noise(rig, 1);
  return rig;
}

BACKEND_TEST(a_slip_gives_one_warning_and_the_pixels_that_it_says) {
  for (guint i = 0; i < G_N_ELEMENTS(slips); i++) {
    if (test_thins_out(i, 4))
      continue;
    g_autoptr(Rig) rig = run(slips[i].caps, slips[i].line);
    fail_unless_equals_int(rig->warnings->len, 1);
    fail_unless(g_str_has_prefix(rig->warnings->pdata[0], slips[i].property), "%s",
                (char *)rig->warnings->pdata[0]);
    fail_unless_contains(rig->warnings->pdata[0], slips[i].advice);
    verify_line(slips[i].caps, slips[i].line);
  }
}

CPU_TEST(sensible_settings_give_no_warning) {
  static const char *const rows[][2] = {
      {YUV, LETTERBOX "border-color=0x727272 align=top-left"},
      {ALPHA, LETTERBOX "border-color=0"},
      {ALPHA, LETTERBOX "border-color=0x80ff0000"},
      {ALPHA, LETTERBOX "border-color=0xffffffff"},
      {YUV, "fusedcropresize fit=contain"},
      {YUV, "fusedcropresize width=32 fit=contain ! video/x-raw,height=24"},
      {YUV, "fusedcropresize width=32 fit=contain ! video/x-raw,height=[2,10]"},
      {YUV, "fusedcropresize batch-size=2 border-color=0xff727272"},
      {YUV, "fusedcropresize width=32 method=area antialias=false"},
      {ALPHA, "fusedcropresize regions=<<20,10,1,1>>"},
      {YUV, "fusedconvert scale=255 mean=<123.675> std=<57.47>"},
      {YUV, "fusedconvert scale=2 mean=<1>"},
      {YUV, "fusedconvert scale=255"},
      {YUV, "fusedwarp camera-matrix=<50,50,35,26> distortion=<0.1>"},
      {YUV, "fusedwarp camera-matrix=<50,50,12,24> distortion=<0.1>"},
      {FLOATS, "fusedconvert mean=<0.5> std=<0.5> ! video/x-raw"},
      {YUV, "fusedfilter filter=sobel gain=100 offset=-50"},
      {FLOATS, "fusedfilter offset=128"},
      {YUV, "fusedfilter filter=convolve kernels=<<<1,2>>> expand=true border=zero"},
      {YUV, "fusedreduce measures=histogram histogram-max=255"},
      {FLOATS, "fusedreduce measures=histogram histogram-min=-3"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = run(rows[i][0], rows[i][1]);
    fail_if(rig->warnings->len, "%s", (char *)rig->warnings->pdata[0]);
  }
}

CPU_TEST(a_timeout_in_the_wrong_unit_gives_one_warning) {
  static const char *const rows[][2] = {
      {"timeout=40", "write 40000000"},           {"timeout=40000", "write 40000000"},
      {"stall-timeout=1000", "write 1000000000"}, {"stall-timeout=1000000", "write 1000000000"},
      {"timeout=0 stall-timeout=0", NULL},        {"timeout=1000000 stall-timeout=10000000", NULL}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autofree char *line = g_strconcat("fusedbatch ", rows[i][0], NULL);
    g_autoptr(Rig) rig = run(YUV, line);
    rig_finish(rig);
    fail_unless_equals_int(rig->warnings->len, rows[i][1] != NULL);
    if (rows[i][1])
      fail_unless_contains(rig->warnings->pdata[0], rows[i][1]);
  }
}

BACKEND_TEST(a_setting_may_stay_when_its_filter_is_switched_off) {
  g_autoptr(Rig) rig = run(YUV, "fusedfilter name=it filter=box radius=3");
  rig_set(rig, "it", "filter", "sobel");
  rig_push_noise(rig, 1);
  fail_unless_equals_int(rig->warnings->len, 0);
  rig_set(rig, "it", "sigma", "2");
  rig_push_noise(rig, 1);
  rig_set(rig, "it", "sigma", "3");
  rig_push_noise(rig, 1);
  fail_unless_equals_int(rig->warnings->len, 1);
}

CPU_TEST(a_value_that_is_tried_and_refused_is_no_slip) {
  g_autoptr(Rig) rig = run(YUV, "fusedconvert name=it ! fusedreduce measures=brightness");
  rig_set(rig, "it", "mean", "<128>");
  rig_push_noise(rig, 1);
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_if(strstr(rig->warnings->pdata[0], "scale=255"));
}

BACKEND_LOOP_TEST(a_controller_may_pass_through_any_value, 2) {
  static const struct {
    const char *line, *property;
    double step;
  } rows[] = {{LETTERBOX "name=it", "border-color", 114},
              {"fusedfilter name=it filter=dog", "sigma", 1}};
  g_autoptr(Rig) rig = rig_new(ALPHA, "%s", rows[part].line);
  g_autoptr(GstControlSource) source = gst_interpolation_control_source_new();
  GstObject *element = GST_OBJECT(rig_element(rig, "it"));
  gst_object_add_control_binding(
      element, gst_direct_control_binding_new_absolute(element, rows[part].property, source));
  for (int i = 0; i < 3; i++)
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), i * RIG_FRAME_TIME,
                                       (i + 1) * rows[part].step);
  for (int i = 0; i < 3; i++)
    rig_push_noise(rig, 1);
  g_auto(Frame) first = rig_frame(rig, 0), last = rig_frame(rig, 2);
  fail_unless(frame_distance(&first, &last) > 0);
  fail_unless_equals_int(rig->warnings->len, 0);
}

PLAIN_TEST(other_spellings_read_back_as_the_usual_one) {
  static const char *const rows[][4] = {
      {"fusedcropresize", "method", "nearest", "nearest-neighbour"},
      {"fusedcropresize", "method", "nearest-neighbor", "nearest-neighbour"},
      {"fusedcropresize", "method", "cubic", "bicubic"},
      {"fusedcropresize", "fit", "letterbox", "contain"},
      {"fusedcropresize", "fit", "centre", "center"},
      {"fusedconvert", "layout", "NCHW", "nchw"},
      {"fusedconvert", "layout", "NHWC", "nhwc"},
      {"fusedconvert", "channels", "BGR", "bgr"},
      {"fusedconvert", "channels", "GRAY", "gray"},
      {"fusedconvert", "channels", "grey", "gray"},
      {"fusedreduce", "backend", "gpu", "cuda"},
      {"fusedreduce", "backend", "CUDA", "cuda"},
      {"fusedreduce", "backend", "CPU", "cpu"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(GObject) element = gst_object_ref_sink(gst_element_factory_make(rows[i][0], NULL));
    g_auto(GValue) value = G_VALUE_INIT;
    gst_util_set_object_arg(element, rows[i][1], rows[i][2]);
    g_object_get_property(element, rows[i][1], &value);
    g_autofree char *nick = gst_value_serialize(&value);
    fail_unless_equals_string(nick, rows[i][3]);
  }
}

/* gst-inspect takes the last row that matches. */
PLAIN_TEST(every_row_of_a_default_has_one_nick) {
  static const char *const names[] = {"fusedcropresize", "fusedconvert", "fusedfilter"};
  for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autoptr(GObject) element = gst_object_ref_sink(gst_element_factory_make(names[i], NULL));
    guint count = 0;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint j = 0; j < count; j++) {
      if (!G_IS_PARAM_SPEC_ENUM(specs[j]))
        continue;
      const GParamSpecEnum *spec = G_PARAM_SPEC_ENUM(specs[j]);
      const GEnumValue *first = g_enum_get_value(spec->enum_class, spec->default_value);
      for (const GEnumValue *row = first; row->value_nick; row++)
        fail_if(row->value == first->value && !g_str_equal(row->value_nick, first->value_nick),
                "%s", row->value_nick);
    }
  }
}

BACKEND_LOOP_TEST(a_short_form_gives_the_pixels_of_the_long_one, 3) {
  static const char *const rows[][2] = {
      {"fusedcropresize regions=<10,20,30,20>", "fusedcropresize regions=<<10,20,30,20>>"},
      {"fusedfilter filter=convolve expand=true kernels=<<0,1,0>,<-1,0,1>>",
       "fusedfilter filter=convolve expand=true kernels=<<<0,1,0>,<-1,0,1>>>"},
      {"fusedcropresize width=20 method=linear align=centre", "fusedcropresize width=20"},
  };
  g_autoptr(Rig) typed = run(ALPHA, rows[part][0]), usual = run(ALPHA, rows[part][1]);
  g_auto(Frame) got = rig_frame(typed, 0), want = rig_frame(usual, 0);
  fail_unless(got.width == want.width && got.height == want.height);
  fail_unless_near(frame_distance(&got, &want), 0, 0);
  fail_unless_equals_int(typed->warnings->len, 0);
}
