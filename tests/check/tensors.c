/* Video to tensors and back. */
#include "tests/reference/verify.h"
#include "tests/support/guard.h"

#define IMAGENET "mean=<0.485,0.456,0.406> std=<0.229,0.224,0.225>"

static const char *const types[] = {"float32", "float16", "uint8"};
static const char *const orders[] = {"rgb", "bgr", "rgba", "gray"};
static const char *const normalisations[] = {IMAGENET, "scale=255 mean=<104,117,123>",
                                             "mean=<0.5> std=<0.5,-2,1,0.25>", "scale=2 mean=<1>"};

static char *tensor_caps(int type, gboolean planar, int order, int width, int height) {
  int channels = order == 2 ? 4 : order == 3 ? 1 : 3;
  return g_strdup_printf("other/tensors,format=static,num_tensors=1,types=%s,layout=%s,channels=%s,"
                         "dimensions=(string)%d:%d:%d:1",
                         types[type], planar ? "nchw" : "nhwc", orders[order],
                         planar ? width : channels, planar ? height : width,
                         planar ? channels : height);
}

BACKEND_LOOP_TEST(each_kind_is_written, 24) {
  int type = part % 3, planar = part / 3 % 2, order = part / 6;
  g_autoptr(Rig) rig = rig_new(
      order == 2 ? VIDEO(BGRA, 45, 19) : VIDEO(NV12, 45, 19),
      "fusedconvert layout=%s channels=%s %s ! other/tensors,types=%s ! fusedreduce",
      planar ? "nchw" : "nhwc", orders[order], type == 2 ? "" : normalisations[order], types[type]);
  g_autofree char *caps = tensor_caps(type, planar, order, 45, 19);
  guard_offer(rig, 0);
  verify_noise(rig, NULL, (Expected){0});
  guard_check(rig);
  rig_expect_caps(rig, caps);
}

BACKEND_LOOP_TEST(each_kind_is_read, 4) {
  for (int kind = 0; kind < 6; kind++) {
    if (test_thins_out(kind + part, 3))
      continue;
    g_autofree char *caps = tensor_caps(kind % 3, kind / 3, part, 45, 19);
    verify_line(caps, "fusedconvert %s ! video/x-raw,format=%s",
                kind % 3 == 2 ? "" : "scale=0.8 mean=<0.1> std=<0.9>", kind % 2 ? "I420" : "RGBA");
  }
}

BACKEND_TEST(each_channel_has_its_own_mean_and_deviation) {
  static const double white[] = {2.248908, 2.428571, 2.640000};
  static const double black[] = {-2.117904, -2.035714, -1.804444};
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 9, 5), "fusedconvert " IMAGENET);
  rig_push(rig, frame_new_flat(rig->caps, 255, 255, 255, 0));
  rig_push(rig, frame_new_flat(rig->caps, 0, 0, 0, 0));
  g_auto(Frame) bright = rig_frame(rig, 0);
  g_auto(Frame) dark = rig_frame(rig, 1);
  for (int c = 0; c < 3; c++) {
    frame_expect_rows(&bright, c, 0, 5, white[c], 2e-6);
    frame_expect_rows(&dark, c, 0, 5, black[c], 2e-6);
  }
}

BACKEND_TEST(bytes_lie_as_the_layout_says) {
  static const struct {
    const char *settings;
    guint8 bytes[6];
  } rows[] = {{"layout=nchw", {1, 4, 2, 5, 3, 6}},
              {"layout=nhwc channels=bgr", {3, 2, 1, 6, 5, 4}}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig =
        rig_new(VIDEO(RGBx, 2, 1), "fusedconvert %s ! other/tensors,types=uint8", rows[i].settings);
    rig_push(rig, gst_buffer_new_memdup((guint8[]){1, 2, 3, 0, 4, 5, 6, 0}, 8));
    fail_if(gst_buffer_memcmp(rig_buffer(rig, 0), 0, rows[i].bytes, 6));
  }
}

BACKEND_LOOP_TEST(row_padding_never_shows, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGB, 299, 299), "fusedconvert layout=%s ! other/tensors,types=uint8",
              part ? "nhwc" : "nchw");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
  verify_noise(rig, &(FrameLayout){.row_padding = 60}, (Expected){.exact = TRUE});
  fail_unless_equals_int(gst_buffer_get_size(rig_buffer(rig, 0)), 268203);
}

BACKEND_LOOP_TEST(the_way_back_undoes_the_normalisation, 2) {
  g_autoptr(Rig) rig =
      rig_new(VIDEO(RGB, 33, 17),
              "fusedconvert fuse=%s channels=bgr " IMAGENET
              " ! other/tensors ! fusedconvert " IMAGENET " ! video/x-raw,format=RGB",
              part ? "true" : "false");
  verify_noise(rig, NULL, (Expected){.exact = TRUE});
}

BACKEND_TEST(tensor_to_tensor_changes_only_type_and_layout) {
  g_autoptr(Rig) rig =
      rig_new(TENSOR(float32, "7:5:3:1"), "fusedconvert layout=nhwc ! other/tensors,types=float16");
  g_autoptr(GstBuffer) input = frame_new_flat(rig->caps, -2.5, 1000, 0.125, 0);
  rig_push(rig, gst_buffer_ref(input));
  verify_output(rig, (Expected){input, .exact = TRUE});
  rig_expect_caps(rig, TENSOR(float16, "3:7:5:1"));
  verify_line(TENSOR(uint8, "3:20:9:2"),
              "fusedconvert layout=nchw " IMAGENET " ! other/tensors,types=float32");
}

BACKEND_TEST(wild_floats_are_clamped_on_the_way_to_video) {
  g_autoptr(Rig) rig =
      rig_new(TENSOR(float32, "8:4:4:1"), "fusedconvert ! video/x-raw,format=RGBA");
  rig_push(rig, frame_new_flat(rig->caps, NAN, INFINITY, -INFINITY, 1e30));
  fail_if(gst_buffer_memcmp(rig_buffer(rig, 0), 0, (guint8[]){0, 255, 0, 255}, 4));
}

BACKEND_TEST(tensor_caps_are_fixated) {
  static const char *const rows[][3] = {
      {VIDEO(RGB, 8, 6), "fusedconvert", VIDEO(RGB, 8, 6)},
      {VIDEO(RGB, 8, 6), "fusedconvert ! other/tensors",
       TENSOR(float32, "8:6:3:1") ",layout=nchw,channels=rgb"},
      {VIDEO(RGB, 8, 6), "fusedconvert std=<2>", TENSOR(float32, "8:6:3:1")},
      {VIDEO(RGB, 8, 6), "fusedconvert channels=gray", TENSOR(float32, "8:6:1:1")},
      {VIDEO(RGB, 8, 6), "fusedconvert ! other/tensors,layout=nhwc,channels=bgr",
       TENSOR(float32, "3:8:6:1")},
      {VIDEO(RGB, 8, 6), "fusedconvert ! " TENSOR(uint8, "4:8:6:1"),
       "other/tensors,layout=nhwc,channels=rgba"},
      {VIDEO(RGB, 8, 6), "fusedconvert ! " TENSOR(float32, "8:6"),
       TENSOR(float32, "8:6") ",channels=gray"},
      {VIDEO(RGB, 8, 6), "fusedconvert ! " TENSOR(float32, "8:6:3:1:1:1"),
       TENSOR(float32, "8:6:3:1:1:1")},
      {VIDEO(RGB, 64, 48), "fusedcropresize ! fusedconvert ! " TENSOR(float32, "20:10:3"),
       TENSOR(float32, "20:10:3")},
      {VIDEO(RGB, 64, 48),
       "fusedcropresize ! fusedconvert ! fusedreduce ! " TENSOR(uint8, "3:20:10:1"),
       "other/tensors,layout=nhwc"},
      {TENSOR(float32, "8:6:3:1"), "fusedconvert", "video/x-raw,width=8,height=6"},
      {TENSOR(float32, "3:8:6"), "fusedconvert", "video/x-raw,width=8,height=6"},
      {TENSOR(float32, "3:8:4:1"), "fusedconvert", "video/x-raw,width=3,height=8"},
      {TENSOR(uint8, "8:6:1:1"), "fusedconvert", VIDEO(GRAY8, 8, 6)},
      {TENSOR(uint8, "8:6:3:5"), "fusedconvert", "video/x-raw,width=8,height=30,fused-batch=5"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    if (test_thins_out(i, 4))
      continue;
    g_autoptr(Rig) rig = rig_new(rows[i][0], "%s", rows[i][1]);
    verify_noise(rig, NULL, (Expected){0});
    rig_expect_caps(rig, rows[i][2]);
  }
}

BACKEND_TEST(the_normalisation_changes_while_playing) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 9, 5), "fusedconvert name=convert " IMAGENET);
  verify_noise(rig, NULL, (Expected){0});
  guint64 compiles = rig_counter(rig, NULL, "compiles");
  rig_set(rig, "convert", "mean", "<0.1,0.2,0.3>");
  rig_set(rig, "convert", "std", "<3>");
  verify_noise(rig, NULL, (Expected){.line = "fusedconvert mean=<0.1,0.2,0.3> std=<3>"});
  fail_unless_equals_int(rig_counter(rig, NULL, "compiles"), compiles);
}

CUDA_TEST(tensors_lie_in_real_cuda_memory_both_ways) {
  for (int type = 0; type < 3; type++) {
    g_autoptr(Rig) out = rig_new(
        VIDEO(RGB, 299, 7), "fusedconvert ! " CUDA_TENSOR ",types=%s ! fusedreduce", types[type]);
    verify_noise(out, NULL, (Expected){0});
    fail_unless(test_buffer_is_cuda(rig_buffer(out, 0)));
  }
  g_autoptr(Rig) back =
      rig_new(CUDA_TENSOR ",format=static,num_tensors=1,types=float32,dimensions=(string)45:19:3:1",
              "fusedconvert ! " CUDA_VIDEO ",format=RGBA");
  verify_noise(back, NULL, (Expected){0});
}

/* A buffer's map would hide a failure, by mapping a copy. */
CUDA_TEST(cuda_memory_of_an_odd_size_can_be_mapped_and_copied) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 7, 5), "fusedconvert ! " CUDA_TENSOR ",types=uint8");
  verify_noise(rig, NULL, (Expected){0});
  GstMemory *memory = gst_buffer_peek_memory(rig_buffer(rig, 0), 0);
  g_autoptr(GstMemory) copy = gst_memory_copy(memory, 0, -1);
  GstMapInfo map, copied;
  fail_unless(gst_memory_map(memory, &map, GST_MAP_READ));
  fail_unless(gst_memory_map(copy, &copied, GST_MAP_READ));
  g_assert_cmpmem(map.data, map.size, copied.data, 7 * 5 * 3);
  gst_memory_unmap(copy, &copied);
  gst_memory_unmap(memory, &map);
}

BACKEND_LOOP_TEST(sixteen_bits_hold_plain_codes, 2) {
  const char *layout = part ? "nhwc" : "nchw";
  verify_line_exactly(VIDEO(RGBA64_BE, 45, 19),
                      "fusedconvert layout=%s channels=rgba ! other/tensors,types=uint16", layout);
  verify_line(VIDEO(P010_10LE, 45, 19),
              "fusedconvert layout=%s ! other/tensors,types=uint16 ! fusedreduce "
              "measures=max+mean+histogram",
              layout);
  verify_line(part ? TENSOR(uint16, "3:45:19:2") : TENSOR(uint16, "45:19:1:1"),
              "fusedfilter ! fusedconvert ! video/x-raw,format=Y444_12LE");
}

#define QUANTISED "scale=255 mean=<128> std=<0.9>"

BACKEND_LOOP_TEST(signed_bytes_are_normalised_as_floats_are, 2) {
  const char *layout = part ? "nhwc" : "nchw";
  verify_line(VIDEO(NV12, 45, 19),
              "fusedconvert layout=%s " QUANTISED " ! other/tensors,types=int8 ! "
              "fusedreduce measures=min+max+mean+histogram histogram-min=-100 histogram-max=100",
              layout);
  verify_line(part ? TENSOR(int8, "3:45:19:1") : TENSOR(int8, "45:19:3:1"),
              "fusedconvert " QUANTISED " ! video/x-raw,format=RGB");
  verify_line(TENSOR(int8, "45:19:3:1"), "fusedconvert layout=%s ! other/tensors,types=float32",
              layout);
}

BACKEND_TEST(signed_bytes_are_rounded_to_even_and_clamped) {
  static const float values[] = {-300, -128.5F, -1.5F, -0.5F, 0.5F, 2.5F, 127.5F, INFINITY};
  g_autoptr(Rig) rig =
      rig_new(TENSOR(float32, "8:1:1:1"), "fusedconvert ! other/tensors,types=int8");
  rig_push(rig, gst_buffer_new_memdup(values, sizeof values));
  fail_if(
      gst_buffer_memcmp(rig_buffer(rig, 0), 0, (gint8[]){-128, -128, -2, 0, 0, 2, 127, 127}, 8));
}

BACKEND_TEST(signed_bytes_with_no_normalisation_warn_once) {
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 9, 5), "fusedconvert ! other/tensors,types=int8");
  verify_noise(rig, NULL, (Expected){0});
  verify_noise(rig, NULL, (Expected){0});
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], "int8");
}
