/* fusedconvert's `background`. */
#include "tests/reference/verify.h"

BACKEND_TEST(transparent_green_over_white_is_white) {
  g_autoptr(Rig) rig = rig_new(
      VIDEO(RGBA, 8, 2), "fusedconvert name=it background=0xffffffff ! video/x-raw,format=RGB");
  rig_push(rig, frame_new_flat(rig->caps, 0, 255, 0, 0));
  fail_if(gst_buffer_memcmp(rig_buffer(rig, 0), 0, (guint8[]){255, 255, 255}, 3));
  rig_set(rig, "it", "background", "0xff102030");
  rig_push(rig, frame_new_flat(rig->caps, 0, 255, 0, 0));
  fail_if(gst_buffer_memcmp(rig_buffer(rig, 1), 0, (guint8[]){16, 32, 48}, 3));
}

static const char *const drops[][2] = {
    {VIDEO(BGRA, 45, 19), "video/x-raw,format=NV12"},
    {VIDEO(BGRA, 45, 19) ",colorimetry=2:1:7:1", "video/x-raw,format=RGBx"},
    {VIDEO(A420, 45, 19), "video/x-raw,format=I420"},
    {VIDEO(A420, 45, 19), "video/x-raw,format=GRAY8"},
    {VIDEO(A444_10BE, 45, 19), "other/tensors"},
    {VIDEO(RGBA64_LE, 45, 19), "other/tensors,types=uint16"},
    {VIDEO(RGB8P, 45, 19), "video/x-raw,format=RGB"},
    {VIDEO(A422_10LE, 45, 19) ",colorimetry=bt2100-pq", "video/x-raw,format=RGB,colorimetry=sRGB"},
    {TENSOR(float32, "45:19:4:1"), "video/x-raw,format=RGB"},
};

BACKEND_LOOP_TEST(it_shows_where_alpha_is_dropped, G_N_ELEMENTS(drops)) {
  verify_line(drops[part][0], "fusedconvert background=0xffd04010 ! %s", drops[part][1]);
}

BACKEND_TEST(it_is_laid_where_its_element_stands) {
  verify_line(VIDEO(A420, 90, 40), "fusedconvert background=0xff00ff80 ! video/x-raw,format=NV12 ! "
                                   "fusedcropresize width=30 height=14");
  verify_line(VIDEO(RGBA, 90, 40), "fusedcropresize width=30 height=30 fit=contain border-color=0 "
                                   "! fusedconvert background=0xff00ff80 ! other/tensors");
}

BACKEND_TEST(it_does_nothing_where_alpha_is_kept_or_missing) {
  verify_line_exactly(VIDEO(RGBA, 45, 19),
                      "fusedconvert background=0xffd04010 ! video/x-raw,format=BGRA");
  verify_line_exactly(VIDEO(RGBx, 45, 19),
                      "fusedconvert background=0xffd04010 ! video/x-raw,format=BGR");
}

CPU_TEST(it_warns_where_alpha_is_kept) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGBA, 45, 19), "fusedconvert background=0xffffffff");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "keeps alpha");
}

BACKEND_TEST(one_that_is_not_opaque_warns_once) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGBA, 45, 19), "fusedconvert background=0xffffff ! video/x-raw,format=RGB");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "background");
}
