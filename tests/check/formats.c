/* Every format, read and written; layouts in memory; work that must be bit-exact. */
#include "tests/reference/verify.h"
#include "tests/support/guard.h"

BACKEND_LOOP_TEST(each_converts_to_each, N_FORMATS) {
  for (int to = 0; to < N_FORMATS; to++)
    if (!test_thins_out(to + 5 * part + 7, N_FORMATS))
      verify_line(video_caps(format_names[part], 67, 21), "fusedconvert ! video/x-raw,format=%s",
                  format_names[to]);
}

BACKEND_LOOP_TEST(each_is_resized_within_its_rows, N_FORMATS) {
  g_autoptr(Rig) rig = rig_new(video_caps(format_names[part], 75, 49),
                               "fusedcropresize left=3 top=1 width=45 height=23");
  guard_offer(rig, part % 7);
  verify_noise(rig, NULL, (Expected){0});
  gboolean guarded = guard_check(rig);
  fail_unless(guarded || test_on_cuda(), "downstream's pool was not used");
}

BACKEND_LOOP_TEST(strides_offsets_and_crop_metas_are_followed, N_FORMATS) {
  static const FrameLayout layouts[] = {
      {.lead = 1, .row_padding = 3},
      {.row_padding = 64, .plane_gap = 5},
      {.left = 4, .top = 2, .right = 6, .bottom = 8},
      {.lead = 3, .row_padding = 1, .left = 3, .top = 1, .right = 1},
      {0},
  };
  if (part >= 3 && test_thins_out(part, 8))
    part %= 3;
  g_autoptr(Rig) rig = rig_new(video_caps(format_names[part], 41, 18),
                               "fusedconvert ! video/x-raw,format=%s", part == 2 ? "BGR" : "RGBA");
  for (guint i = 0; i < G_N_ELEMENTS(layouts); i++)
    verify_noise(rig, &layouts[i], (Expected){0});
}

BACKEND_LOOP_TEST(tiny_sizes_work, 4) {
  static const char *const from[] = {"NV12", "YUY2", "RGB", "I420_10LE"};
  static const char *const to[] = {"RGBA", "I420", "NV12", "UYVY"};
  for (int i = 0; i < 15; i++) {
    if (test_thins_out(i, 7))
      continue;
    const char *caps = video_caps(from[part], 1 + i % 5, 1 + i / 5);
    verify_line(caps, "fusedconvert ! video/x-raw,format=%s", to[part]);
    verify_line(caps, "fusedcropresize width=%d height=%d", 3 - i % 3, 5 - i % 4);
  }
}

BACKEND_LOOP_TEST(repacking_is_bit_exact, 4) {
  static const char *const families[][11] = {
      {"NV12", "I420", "NV21", "YV12"},
      {"NV16", "Y42B", "YUY2", "UYVY"},
      {"P010_10LE", "I420_10LE"},
      {"RGBA", "RGB", "BGR", "RGBx", "BGRx", "BGRA", "ARGB", "ABGR", "RGBP", "BGRP", "GBR"},
  };
  const char *const *family = families[part];
  for (int from = 0; from < 11 && family[from]; from++)
    for (int to = 0; to < 11 && family[to]; to++)
      if (!test_thins_out(from * 11 + to + 22, 23))
        verify_line_exactly(video_caps(family[from], 35, 19),
                            "fusedconvert ! video/x-raw,format=%s", family[to]);
}

BACKEND_LOOP_TEST(aligned_crops_and_flips_are_bit_exact, 3) {
  static const char *const directions[] = {"identity", "horiz", "180"};
  for (int f = 0; f < N_FORMATS; f++) {
    if (test_thins_out(f + part, 6))
      continue;
    g_autofree char *caps = g_strconcat(video_caps(format_names[f], 70, 30),
                                        f % 2 ? NULL : ",chroma-site=cosited", NULL);
    verify_line_exactly(caps,
                        "fusedcropresize left=6 right=2 top=4 method=lanczos video-direction=%s",
                        directions[part]);
  }
}

BACKEND_TEST(the_spare_byte_is_written_as_255) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGBA, 9, 3), "fusedconvert ! video/x-raw,format=BGRx");
  rig_push(rig, frame_new_flat(rig->caps, 1, 2, 3, 4));
  for (gsize pixel = 0; pixel < 27; pixel++)
    fail_if(gst_buffer_memcmp(rig_buffer(rig, 0), 4 * pixel, (guint8[]){3, 2, 1, 255}, 4));
}

BACKEND_TEST(bits_outside_a_code_are_ignored) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(P010_10LE, 16, 4), "fusedconvert ! video/x-raw,format=I420_10LE");
  rig_push(rig, frame_allocate(rig->caps, NULL));
  g_auto(Frame) out = rig_frame(rig, 0);
  frame_expect_rows(&out, 0, 0, 4, 1023, 0);
}

BACKEND_TEST(planes_may_lie_in_separate_memories) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 32, 16), "fusedconvert ! video/x-raw,format=RGBA");
  g_autoptr(GstBuffer) whole = frame_new_noise(rig->caps, NULL, 1);
  GstBufferCopyFlags copy = GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP;
  GstBuffer *split = gst_buffer_append(gst_buffer_copy_region(whole, copy, 0, 512),
                                       gst_buffer_copy_region(whole, copy, 512, 256));
  gst_buffer_add_video_meta(split, 0, GST_VIDEO_FORMAT_NV12, 32, 16);
  rig_push(rig, split);
  verify_output(rig, (Expected){whole});
}

BACKEND_TEST(a_chain_with_nothing_to_do_passes_its_buffer) {
  static const char *const lines[] = {
      "fusedcropresize",
      "fusedconvert",
      "fusedcropresize width=32 height=16 fit=contain method=bicubic ! fusedconvert",
      "fusedcropresize regions=<<0,0,32,16>> ! fusedconvert ! video/x-raw,format=NV12",
  };
  for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 32, 16), "%s", lines[i]);
    g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, NULL, 1);
    rig_push(rig, gst_buffer_ref(input));
    fail_unless(gst_buffer_peek_memory(rig_buffer(rig, 0), 0) == gst_buffer_peek_memory(input, 0));
    fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 0);
  }
}

CUDA_TEST(memory_kinds_mix_freely) {
  for (int mix = 0; mix < 6; mix++) {
    static const char *const outputs[] = {"video/x-raw(ANY)", "video/x-raw", CUDA_VIDEO};
    gboolean cuda_in = mix % 2, cuda_out = mix < 2 ? cuda_in : mix >= 4;
    g_autoptr(Rig) rig =
        rig_new(cuda_in ? CUDA_VIDEO ",format=NV12,width=64,height=48" : VIDEO(NV12, 64, 48),
                "fusedcropresize width=40 height=30 ! fusedconvert ! %s,format=RGBA ! fusedreduce",
                outputs[mix / 2]);
    verify_noise(rig, NULL, (Expected){0});
    verify_noise(rig, &(FrameLayout){.lead = 1, .row_padding = 5, .left = 2}, (Expected){0});
    fail_unless_equals_int(test_caps_are_cuda(gst_sample_get_caps(rig_sample(rig, -1))), cuda_out);
    fail_unless_equals_int(test_buffer_is_cuda(rig_buffer(rig, -1)), cuda_out);
    fail_unless_equals_int(rig_counter(rig, NULL, "launches"), 2);
  }
}

CUDA_TEST(every_format_is_uploaded_and_downloaded_unchanged) {
  for (int f = 0; f < N_FORMATS; f++) {
    if (test_thins_out(f, 3))
      continue;
    g_autoptr(Rig) rig =
        rig_new(video_caps(format_names[f], 33, 17),
                "fusedconvert fuse=false ! " CUDA_VIDEO " ! fusedconvert ! video/x-raw");
    verify_noise(rig, NULL, (Expected){.exact = TRUE});
  }
}

CUDA_TEST(the_cpu_back_end_takes_and_gives_cuda_memory) {
  g_autoptr(Rig) rig = rig_new(CUDA_VIDEO ",format=NV12,width=64,height=48",
                               "fusedconvert backend=cpu ! " CUDA_VIDEO ",format=RGBA");
  verify_noise(rig, NULL, (Expected){0});
  fail_unless(test_buffer_is_cuda(rig_buffer(rig, 0)));
}

CUDA_TEST(a_cuda_pool_from_downstream_is_written_within_its_rows) {
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 67, 21), "fusedconvert ! " CUDA_VIDEO ",format=RGB");
  guard_offer(rig, 3);
  verify_noise(rig, NULL, (Expected){0});
  fail_unless(guard_check(rig), "downstream's pool was not used");
}
