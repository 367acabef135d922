/* Every raw format of the running GStreamer. The reference reads through gstreamer-video. */
#include "tests/reference/verify.h"
#include "tests/support/guard.h"

#include <sys/mman.h>
#include <unistd.h>

#define PARTS 8

/* CUDA keeps one of each kind in any case. */
static gboolean is_left_out(guint index, guint salt) {
  static const char *const kinds[] = {"I422_10BE", "v210",      "Y41B", "YUV9", "A420",
                                      "Y210",      "RGBA64_LE", "Y410", NULL};
  return !g_strv_contains(kinds, formats_name(index)) && test_thins_out(index + salt, 29);
}

/* Declares a test whose body gets each `format`. */
#define FORMAT_TEST(name)                                                                          \
  static void check_##name(const char *format);                                                    \
  BACKEND_LOOP_TEST(name, PARTS) {                                                                 \
    for (guint i = part; i < formats_count(); i += PARTS)                                          \
      if (!is_left_out(i, __LINE__))                                                               \
        check_##name(formats_name(i));                                                             \
  }                                                                                                \
  static void check_##name(const char *format)

static const char *output_format(Rig *rig) {
  return gst_structure_get_string(
      gst_caps_get_structure(gst_sample_get_caps(rig_sample(rig, -1)), 0), "format");
}

FORMAT_TEST(is_read_at_full_depth_however_it_lies) {
  static const FrameLayout layouts[] = {
      {0},
      {.lead = 1, .row_padding = 3, .plane_gap = 1},
      {.left = 12, .top = 4, .right = 6, .bottom = 8},
      {.lead = 3, .row_padding = 1, .left = 7, .top = 3, .right = 1},
  };
  g_autoptr(Rig) rig = rig_new(video_caps(format, 67, 21),
                               "fusedconvert channels=rgba ! other/tensors,types=uint16");
  for (guint i = 0; i < G_N_ELEMENTS(layouts); i++)
    verify_noise(rig, &layouts[i], (Expected){0});
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), G_N_ELEMENTS(layouts));
  fail_unless_equals_int(rig->warnings->len, 0);
  const char *plan = gst_structure_get_string(rig_message(rig, "fused-plan", -1), "description");
  fail_unless(!strstr(plan, "unpacked") == (formats_kind(format) != FORMAT_UNPACKED), "%s: %s",
              format, plan);
}

FORMAT_TEST(is_written_or_refused) {
  const gboolean is_yuv = GST_VIDEO_FORMAT_INFO_IS_YUV(formats_info(format));
  g_autoptr(Rig) rig =
      rig_new(is_yuv ? VIDEO(RGBA64_LE, 67, 21) : VIDEO(A422_10LE, 67, 21), "fusedconvert");
  g_autoptr(GstCaps) wanted = gst_caps_from_string(video_caps(format, 67, 21));
  g_object_set(rig->sink, "caps", wanted, NULL);
  if (formats_kind(format) != FORMAT_WRITTEN) {
    fail_if(rig_try_push(rig, frame_allocate(rig->caps, NULL)), "%s is written", format);
    return;
  }
  guard_offer(rig, 5);
  verify_noise(rig, NULL, (Expected){0});
  fail_unless(guard_check(rig) || test_on_cuda(), "downstream's pool was not used");
}

FORMAT_TEST(is_resized_and_measured_in_a_format_that_loses_nothing) {
  g_autoptr(Rig) rig = rig_new(
      video_caps(format, 75, 49),
      "fusedcropresize left=3 top=1 width=45 height=33 fit=contain border-color=0x80402010 ! "
      "fusedreduce measures=min+max+mean+histogram+brightness");
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, &(FrameLayout){.row_padding = 1, .left = 5, .top = 2}, (Expected){0});
  fail_unless_equals_int(formats_kind(output_format(rig)), FORMAT_WRITTEN);
  if (formats_kind(format) == FORMAT_WRITTEN)
    fail_unless_equals_string(output_format(rig), format);
}

FORMAT_TEST(is_measured_as_it_comes) {
  verify_line(video_caps(format, 35, 19), "fusedreduce measures=sum+argmax+histogram+sharpness");
}

FORMAT_TEST(is_filtered) {
  verify_line(video_caps(format, 35, 19), "fusedfilter sigma=0.8");
}

/* Fast paths want wide rows, and the tails of rows are narrow. */
FORMAT_TEST(becomes_a_detectors_input) {
  verify_line(video_caps(format, 384, 54),
              "fusedcropresize width=128 height=32 fit=contain ! fusedconvert ! other/tensors");
}

CPU_TEST(every_format_is_read_at_tiny_sizes) {
  for (guint i = 0; i < formats_count(); i++)
    for (int size = 0; size < 4; size++)
      verify_line(video_caps(formats_name(i), 1 + 2 * size - size / 2 % 2, 1 + (size + i) % 3),
                  "fusedconvert ! video/x-raw,format=RGBA");
}

/* Each frame ends where a page that cannot be read begins. */
CPU_TEST(no_format_is_read_past_its_buffer) {
  const gsize room = 1 << 20, page = getpagesize();
  guint8 *pages =
      mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fail_unless(pages != MAP_FAILED && mprotect(pages + room, page, PROT_NONE) == 0);
  for (guint i = 0; i < formats_count(); i++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 2, 2), "fusedconvert channels=rgba");
    for (int width = 1; width < (formats_kind(formats_name(i)) == FORMAT_WRITTEN ? 4 : 18);
         width++) {
      rig_set_caps(rig, video_caps(formats_name(i), width, width % 5 ? 4 : 5));
      g_autoptr(GstBuffer) noise = frame_new_noise(rig->caps, NULL, width);
      const gsize size = gst_buffer_get_size(noise);
      gst_buffer_extract(noise, 0, pages + room - size, size);
      rig_push(rig, gst_buffer_new_wrapped_full(0, pages + room - size, size, 0, size, NULL, NULL));
      verify_output(rig, (Expected){noise});
    }
  }
  munmap(pages, room + page);
}

/* The rules do not say how fields share the chroma of 4:1:0. */
FORMAT_TEST(is_read_when_interlaced) {
  g_autofree char *caps =
      g_strconcat(video_caps(format, 18, 38), ",interlace-mode=interleaved", NULL);
  if (formats_info(format)->h_sub[1] < 2)
    verify_line(caps, "fusedconvert ! video/x-raw,format=Y444");
}

BACKEND_LOOP_TEST(repacking_deep_formats_is_bit_exact, 7) {
  static const char *const rows[][2] = {
      {"v210", "I422_10LE"}, {"I422_10BE", "Y210"},      {"UYVP", "I422_10LE"},
      {"NV12_4L4", "I420"},  {"RGBA64_BE", "ABGR64_LE"}, {"Y412_BE", "Y412_LE"},
      {"AV12", "A420"}};
  verify_line_exactly(video_caps(rows[part][0], 53, 19), "fusedconvert ! video/x-raw,format=%s",
                      rows[part][1]);
}

BACKEND_TEST(quarter_chroma_is_taken_from_its_site) {
  static const char *const inputs[] = {VIDEO(Y41B, 46, 9) ",chroma-site=cosited",
                                       VIDEO(YUV9, 46, 26) ",chroma-site=mpeg2",
                                       VIDEO(YVU9, 45, 27) ",chroma-site=jpeg"};
  for (guint i = 0; i < G_N_ELEMENTS(inputs); i++) {
    verify_line(inputs[i], "fusedconvert ! video/x-raw,format=I420");
    verify_line(inputs[i], "fusedcropresize left=9 right=6 top=5 video-direction=horiz");
  }
}

BACKEND_TEST(ten_bit_422_has_its_known_colour) {
  static const char *const formats[] = {"I422_10LE", "I422_10BE", "v210", "Y210", "UYVP"};
  static const double rgb[] = {0.6524, 0.4752, 0.2658};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autofree char *caps = g_strconcat(video_caps(formats[i], 12, 4), ",colorimetry=bt709", NULL);
    g_autoptr(Rig) rig = rig_new(caps, "fusedconvert ! other/tensors");
    rig_push(rig, frame_new_flat(rig->caps, 500, 400, 600, 0));
    g_auto(Frame) out = rig_frame(rig, 0);
    for (int c = 0; c < 3; c++)
      frame_expect_rows(&out, c, 0, 4, rgb[c], 1e-4);
  }
}

BACKEND_TEST(two_bits_of_alpha_can_be_opaque) {
  static const char *const formats[] = {"Y410", "RGB10A2_LE", "BGR10A2_LE"};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Rig) rig =
        rig_new(video_caps(formats[i], 8, 4), "fusedconvert ! video/x-raw,format=RGBA");
    rig_push(rig, frame_allocate(rig->caps, NULL));
    g_auto(Frame) out = rig_frame(rig, 0);
    frame_expect_rows(&out, 3, 0, 4, 255, 0);
  }
}

BACKEND_TEST(the_format_changes_while_playing) {
  static const char *const formats[] = {"NV12", "RGB16", "v210", "NV12_4L4",
                                        "rggb", "Y410",  "NV12"};
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 40, 22),
                               "fusedcropresize width=20 height=10 ! fusedconvert ! other/tensors");
  for (int i = 0; i < (int)G_N_ELEMENTS(formats); i++) {
    rig_set_caps(rig, video_caps(formats[i], 40 + 9 * i, 22));
    verify_noise(rig, NULL, (Expected){0});
  }
}

BACKEND_TEST(cameras_of_any_formats_share_a_batch) {
  static const char *const formats[] = {"NV12",  "v210", "grbg",     "A420",
                                        "RGB16", "Y41B", "GBR_12BE", "bggr12le"};
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b ! other/tensors");
  Camera *cameras[G_N_ELEMENTS(formats)];
  for (int i = 0; i < (int)G_N_ELEMENTS(formats); i++)
    cameras[i] = camera_add(rig, i, video_caps(formats[i], 41 + 7 * i, 35 - i),
                            "fusedcropresize width=24 height=16 ! fusedconvert");
  for (int round = 0; round < 2; round++)
    verify_round(cameras, G_N_ELEMENTS(cameras));
  fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 2);
}

BACKEND_LOOP_TEST(a_batch_takes_them_with_no_element_between, 4) {
  static const char *const rows[][2] = {
      {"v210", "UYVP"}, {"rggb", "gbrg"}, {"NV12_4L4", "NV12_32L32"}, {"A420", "A420"}};
  g_autoptr(Rig) rig = rig_new_without_source("fusedbatch name=b ! fusedconvert ! other/tensors");
  Camera *first = camera_add(rig, 0, video_caps(rows[part][0], 42, 18), "%s", "");
  Camera *second = camera_add(rig, 1, video_caps(rows[part][1], 42, 18), "%s", "");
  verify_round(CAMERAS(first, second));
}

CUDA_LOOP_TEST(they_lie_in_cuda_memory_too, 5) {
  static const char *const formats[] = {"v210", "Y444_16LE", "VUYA", "I422_10LE", "RGB10A2_LE"};
  g_autofree char *caps =
      g_strdup_printf(CUDA_VIDEO ",format=%s,width=67,height=21", formats[part]);
  g_autoptr(Rig) rig = rig_new(caps, "fusedcropresize width=41 height=15");
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, &(FrameLayout){.row_padding = 3, .left = 2, .top = 1}, (Expected){0});
  fail_unless(test_buffer_is_cuda(rig_buffer(rig, -1)));
}

static void expect_bad_buffer(const char *caps, GstBuffer *buffer, const char *cause) {
  g_autoptr(Rig) rig = rig_new(caps, "fusedconvert ! other/tensors");
  rig_expect_error(rig, buffer, cause);
}

/* The default layout may end in rows and bytes that hold no sample, so half of it goes. */
CPU_TEST(a_short_buffer_is_an_error_in_every_format) {
  for (guint i = 0; i < 2 * formats_count(); i++) {
    const char *text = video_caps(formats_name(i / 2), 48, 32);
    g_autoptr(GstCaps) caps = gst_caps_from_string(text);
    GstBuffer *buffer = frame_allocate(caps, &(FrameLayout){.row_padding = (int)i % 2});
    gst_buffer_set_size(buffer, (gssize)gst_buffer_get_size(buffer) / 2);
    expect_bad_buffer(text, buffer, "buffer");
  }
}

CPU_TEST(a_lying_meta_is_an_error_in_every_format) {
  enum { STRIDE, NO_STRIDE, OFFSET, WRAPPING_OFFSET, NARROW, CROP, LIES };
  for (guint i = 0; i < LIES * formats_count(); i++) {
    const char *text = video_caps(formats_name(i / LIES), 48, 32);
    g_autoptr(GstCaps) caps = gst_caps_from_string(text);
    GstBuffer *buffer = frame_allocate(caps, &(FrameLayout){.left = 4});
    GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    const guint last = meta->n_planes - 1;
    g_printerr("lie %u\n", i % LIES);
    if (i % LIES == STRIDE)
      meta->stride[0] += 0x4000;
    else if (i % LIES == NO_STRIDE)
      meta->stride[0] = 0;
    else if (i % LIES == OFFSET)
      meta->offset[last] = gst_buffer_get_size(buffer) - 16;
    else if (i % LIES == WRAPPING_OFFSET)
      meta->offset[last] = G_MAXSIZE - 63;
    else if (i % LIES == NARROW)
      meta->width = 8;
    else
      gst_buffer_get_video_crop_meta(buffer)->y = 4000;
    expect_bad_buffer(text, buffer, "");
  }
}
