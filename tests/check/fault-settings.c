/* Settings that are wrong only together with others, or with the rest of the pipeline. */
#include "tests/check/life.h"

#define TWO "regions=<<0,0,20,20>,<5,5,30,30>>"
#define THREE "<<0,0,20,20>,<5,5,30,30>,<1,1,9,9>>"

BACKEND_LOOP_TEST(a_change_that_the_chain_would_refuse_only_warns, 6) {
  static const struct {
    const char *line, *property, *value, *cause;
  } rows[] = {
      {"fusedcropresize name=it " TWO " width=16 height=16", "height", "15", "4:2:0"},
      {"fusedcropresize name=it " TWO " width=16 height=16 ! fusedreduce", "height", "15", "4:2:0"},
      {"fusedcropresize name=it " TWO " width=16 height=16 ! fusedconvert layout=nchw ! "
       "fusedfilter filter=convolve kernels=<<<1>>,<<2>>>",
       "regions", THREE, "pairing"},
      {"fusedcropresize name=it width=16384 height=2 ! fusedconvert layout=nchw", "height", "16384",
       "2 GiB"},
      {"fusedconvert name=it ! fusedreduce measures=brightness", "layout", "nchw", "measures"},
      {"fusedcropresize name=it " TWO
       " ! fusedreduce ! fusedconvert ! other/tensors,dimensions=16:24:3:2",
       "regions", THREE, "2 slots, not 3"},
  };
  g_autoptr(Rig) rig = rig_new(VIDEO(NV12, 64, 48), "%s", rows[part].line);
  rig_push_noise(rig, 1);
  rig_set(rig, "it", rows[part].property, rows[part].value);
  rig_push_noise(rig, 1);
  rig_push_noise(rig, 1);
  fail_unless_equals_int(rig->warnings->len, 1);
  fail_unless_contains(rig->warnings->pdata[0], rows[part].cause);
  fail_unless_equals_int(rig_count_events(rig, GST_EVENT_CAPS), 1);
  g_auto(Frame) before = rig_frame(rig, 0), after = rig_frame(rig, 2);
  fail_unless_near(frame_distance(&before, &after), 0, 1);
}

CPU_TEST(two_elements_may_change_together) {
  g_autoptr(Rig) rig =
      rig_new(LIFE_SYSTEM, "fusedcropresize name=crop " TWO " width=16 height=16 ! "
                           "fusedfilter name=filter filter=convolve kernels=<<<1>>,<<1>>>");
  life_push(rig, 0, 1);
  rig_set(rig, "crop", "regions", THREE);
  rig_set(rig, "filter", "kernels", "<<<1>>,<<1>>,<<1>>>");
  life_push(rig, 1, 2);
  rig_expect_caps(rig, "video/x-raw,fused-batch=3");
  fail_unless_equals_int(rig->warnings->len, 0);
}

CPU_TEST(a_mismatch_says_what_downstream_takes) {
  static const char *const rows[][2] = {
      {"fusedcropresize roi-type=person ! fusedconvert ! other/tensors,dimensions=64:48:3:8",
       "batch-size"},
      {"fusedcropresize width=100 height=100 ! fusedconvert ! other/tensors,dimensions=56:48:3:1",
       "width=(int)56"},
      {"fusedconvert ! other/tensors,dimensions=64:48:2:1", "64:48:2:1"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, "%s", rows[i][0]);
    rig_expect_error(rig, life_frame(rig, 0), "not-negotiated");
    fail_unless(rig->warnings->len > 0);
    fail_unless_contains(rig->warnings->pdata[0], rows[i][1]);
  }
}

CPU_TEST(a_setting_that_would_do_nothing_is_an_error) {
  static const char *const rows[][2] = {{"fusedfilter kernels=<<<1,2>>>", "filter=convolve"},
                                        {"fusedconvert channels=gray ! video/x-raw", "channels"},
                                        {"fusedconvert layout=nchw ! video/x-raw", "layout"}};
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, "%s", rows[i][0]);
    rig_expect_error(rig, life_frame(rig, 0), rows[i][1]);
  }
}

CPU_TEST(a_tensor_larger_than_its_caps_is_an_error) {
  g_autoptr(Rig) rig = rig_new(TENSOR(uint8, "4:4:3"), "fusedreduce");
  rig_expect_error(rig, gst_buffer_new_allocate(NULL, 49, NULL), "larger");
}

BACKEND_TEST(motion_compares_each_of_a_frames_buffers_with_its_like) {
  g_autoptr(Rig) rig =
      rig_new(LIFE_SYSTEM, "fusedcropresize " TWO " batch-size=1 width=16 height=16 ! "
                           "fusedreduce measures=motion");
  static const guint seeds[] = {1, 1, 2};
  for (int i = 0; i < 6; i++) {
    double motion = 0;
    if (i % 2 == 0)
      rig_push_noise(rig, seeds[i / 2]);
    fail_unless(gst_structure_get_double(rig_message(rig, "fusedreduce", i), "motion", &motion) ==
                (i >= 2));
    fail_unless((motion > 0) == (i >= 4), "buffer %d has a motion of %g", i, motion);
  }
}

BACKEND_TEST(motion_carries_on_across_a_change_of_back_end) {
  g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, "fusedreduce name=reduce measures=motion");
  static const guint seeds[] = {1, 1, 2, 2, 2};
  for (int i = 0; i < (int)G_N_ELEMENTS(seeds); i++) {
    double motion = 0;
    rig_set(rig, "reduce", "backend", i % 2 ? "cpu" : "auto");
    rig_push_noise(rig, seeds[i]);
    fail_unless(gst_structure_get_double(rig_message(rig, "fusedreduce", i), "motion", &motion) ==
                (i > 0));
    fail_unless((motion > 1e-6) == (i == 2), "frame %d has a motion of %g", i, motion);
  }
}

BACKEND_TEST(a_filter_that_was_switched_from_convolve_starts_again) {
  g_autoptr(Rig) rig =
      rig_new(LIFE_SYSTEM, "fusedfilter name=filter filter=convolve kernels=<<<1>>> ! fusedreduce");
  rig_push_noise(rig, 1);
  rig_set(rig, "filter", "filter", "box");
  rig_push_noise(rig, 1);
  gst_element_set_state(rig->pipeline, GST_STATE_NULL);
  fail_if(gst_element_set_state(rig->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  rig_push_noise(rig, 1);
  fail_unless(rig_message(rig, "fusedreduce", 2) != NULL);
}
