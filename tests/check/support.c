/* The support library itself, on stock elements. */
#include "tests/support/rig.h"

BACKEND_TEST(frames_come_through_in_step) {
  static const char *const formats[] = {"NV12", "I420", "GRAY16_LE", "YUY2", "RGB"};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autofree char *caps = g_strdup_printf(
        "%s,format=%s,width=34,height=18", test_on_cuda() ? CUDA_VIDEO : "video/x-raw", formats[i]);
    g_autoptr(Rig) rig = rig_new(caps, "identity");
    for (guint n = 0; n < 4; n++) {
      rig_push(rig, frame_new_noise(rig->caps, &(FrameLayout){.lead = n, .row_padding = n}, n));
      fail_unless_equals_int(rig->samples->len, n + 1);
      fail_unless_equals_int(test_buffer_is_cuda(rig_buffer(rig, -1)), test_on_cuda());
      g_autoptr(GstBuffer) sent = frame_new_noise(rig->caps, NULL, n);
      g_auto(Frame) want = frame_map(sent, rig->caps, GST_MAP_READ);
      g_auto(Frame) got = rig_frame(rig, -1);
      g_auto(Frame) first = rig_frame(rig, 0);
      fail_unless(frame_distance(&got, &want) == 0);
      fail_unless(n == 0 || frame_distance(&got, &first) > 100);
    }
    rig_finish(rig);
    fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
  }
}

PLAIN_TEST(errors_are_recorded) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 4, 4), "identity error-after=2");
  rig_push_noise(rig, 0);
  rig_expect_error(rig, frame_allocate(rig->caps, NULL), "Failed after iterations");
}

PLAIN_TEST(half_floats_have_their_standard_bits) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(TENSOR(float16, "1:1:4:1"));
  g_autoptr(GstBuffer) buffer = frame_new_flat(caps, 1, -2.5, 0x1p-24, 65504);
  static const guint16 bits[] = {0x3c00, 0xc100, 0x0001, 0x7bff};
  fail_unless(gst_buffer_memcmp(buffer, 0, bits, sizeof bits) == 0);
  g_auto(Frame) frame = frame_map(buffer, caps, GST_MAP_READ);
  fail_unless(frame_get(&frame, 1, 0, 0) == -2.5 && frame_get(&frame, 2, 0, 0) == 0x1p-24);
}
