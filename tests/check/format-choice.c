/* Which format is chosen where there is a choice, and what is said where there is none. */
#include "tests/reference/verify.h"

static const char *const choices[][3] = {
    /* Input in a format of the first release gets a later one only if nothing else will do. */
    {VIDEO(P010_10LE, 16, 8), "video/x-raw,format={P016_LE,NV12}", "video/x-raw,format=NV12"},
    {VIDEO(NV12, 16, 8), "video/x-raw,format={A420,Y444_16LE,RGB}", "video/x-raw,format=RGB"},
    {VIDEO(RGBA, 16, 8), "video/x-raw,format={AYUV,GBRA,I420}", "video/x-raw,format=I420"},
    {VIDEO(NV12, 16, 8), "video/x-raw,format={v210,A420}", "video/x-raw,format=A420"},
    {VIDEO(RGB, 16, 8), "other/tensors,types={uint16,int8,uint8}", "other/tensors,types=uint8"},
    {VIDEO(RGB, 16, 8), "other/tensors,types={uint16,int64}", "other/tensors,types=uint16"},
    /* Other input loses as little as it can. */
    {VIDEO(I422_10LE, 16, 8), "video/x-raw", "video/x-raw,format=I422_10LE"},
    {VIDEO(v210, 16, 8), "video/x-raw,format={NV12,Y42B,I422_10LE}",
     "video/x-raw,format=I422_10LE"},
    {VIDEO(A420, 16, 8), "video/x-raw,format={I420,AYUV}", "video/x-raw,format=AYUV"},
    {VIDEO(GRAY16_BE, 16, 8), "video/x-raw", "video/x-raw,format=GRAY16_LE"},
    {VIDEO(Y41B, 16, 8), "video/x-raw", "video/x-raw,format=Y42B"},
};

CPU_TEST(the_output_format_is_the_nearest) {
  for (guint i = 0; i < G_N_ELEMENTS(choices); i++) {
    g_autoptr(Rig) rig = rig_new(choices[i][0], "fusedconvert ! %s", choices[i][1]);
    verify_noise(rig, NULL, (Expected){0});
    rig_expect_caps(rig, choices[i][2]);
  }
}

/* The caps that reach the element named "it". */
static GstCaps *negotiate(const char *line) {
  g_autofree char *launch = g_strconcat(line, " ! appsink name=sink", NULL);
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(launch, NULL));
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), "it");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
  test_set_context("%s", launch);
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  fail_unless(gst_element_get_state(pipeline, NULL, NULL, 60 * GST_SECOND) ==
              GST_STATE_CHANGE_SUCCESS);
  GstCaps *caps = gst_pad_get_current_caps(pad);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return caps;
}

/* tests/released has the sources that may choose anything. */
PLAIN_TEST(a_source_with_some_choice_gets_the_format_that_it_always_got) {
  static const char *const rows[][2] = {
      {"videotestsrc ! video/x-raw,format={Y444_16LE,AYUV,NV12} ! fusedconvert name=it ! "
       "other/tensors",
       "NV12"},
      {"videotestsrc ! video/x-bayer;video/x-raw,format=I420 ! fusedfilter name=it", "I420"},
      {"videotestsrc ! video/x-raw,format={A420,v210,RGB} ! fusedreduce name=it", "RGB"},
      {"videotestsrc ! video/x-raw,format=v210 ! videoconvert ! fusedconvert name=it ! "
       "other/tensors",
       "v210"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(GstCaps) caps = negotiate(rows[i][0]);
    fail_unless_equals_string(gst_structure_get_string(gst_caps_get_structure(caps, 0), "format"),
                              rows[i][1]);
  }
}

static gboolean has_said(Rig *rig, const char *words) {
  gboolean found = rig->error && strstr(rig->error, words);
  for (guint i = 0; i < rig->warnings->len; i++)
    found |= strstr(rig->warnings->pdata[i], words) != NULL;
  return found;
}

CPU_TEST(what_is_not_taken_is_named_with_the_way_round) {
  static const char *const rows[][3] = {
      {VIDEO(Q999, 16, 8), "Q999", "videoconvert"},
      {"video/x-bayer,format=rgbi,width=16,height=8", "rgbi", "video/x-raw"},
      {"video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=NV12,width=16,height=8", "DMA",
       "video/x-raw"},
      {"video/x-raw(memory:GLMemory),format=RGBA,width=16,height=8", "GLMemory", "gldownload"},
      {TENSOR(int64, "8:8:3:1"), "int64", "float32"},
  };
  static const char *const lines[] = {"fusedconvert", "fusedreduce"};
  for (guint i = 0; i < 2 * G_N_ELEMENTS(rows); i++) {
    const char *const *row = rows[i / 2];
    g_autoptr(Rig) rig = rig_new(row[0], "%s", lines[i % 2]);
    fail_if(rig_try_push(rig, gst_buffer_new_allocate(NULL, 1 << 16, NULL)));
    fail_unless(has_said(rig, row[1]) && has_said(rig, row[2]),
                "not both of %s and %s were named: %s", row[1], row[2],
                rig->warnings->len ? (char *)rig->warnings->pdata[0] : rig->error);
  }
}
