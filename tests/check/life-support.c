#include "tests/check/life.h"

#include <gmodule.h>

const char *life_source(void) {
  return test_on_cuda() ? LIFE_CUDA : LIFE_SYSTEM;
}

void life_fill(GstBuffer *buffer, guint number) {
  GstMapInfo map;
  fail_unless(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
  memset(map.data, (int)(number % 256), map.size);
  gst_buffer_unmap(buffer, &map);
}

GstBuffer *life_frame(Rig *rig, guint number) {
  GstBuffer *buffer = frame_allocate(rig->caps, NULL);
  life_fill(buffer, number);
  return buffer;
}

void life_push(Rig *rig, guint first, guint end) {
  for (guint number = first; number < end; number++)
    rig_push(rig, life_frame(rig, number));
}

void life_expect_flat(GstBuffer *buffer, GstCaps *caps, guint number) {
  g_auto(Frame) frame = frame_map(buffer, caps, GST_MAP_READ);
  for (int channel = 0; channel < MIN(frame.channels, 3); channel++)
    frame_expect_rows(&frame, channel, 0, frame.channel[channel].height, number % 256, 0);
}

void life_expect_outputs(Rig *rig, guint count) {
  fail_unless_equals_int(rig->samples->len, count);
  for (int i = 0; i < (int)count; i++)
    life_expect_flat(rig_buffer(rig, i), gst_sample_get_caps(rig_sample(rig, i)), i);
}

void life_expect_measures(Rig *rig, guint count) {
  fail_unless_equals_int(rig_count_messages(rig, "fusedreduce"), count);
  for (int i = 0; i < (int)count; i++) {
    const GstStructure *message = rig_message(rig, "fusedreduce", i);
    fail_unless_near(message_number(message, "min", 0), i % 256, 0);
    fail_unless_near(message_number(message, "max", 0), i % 256, 0);
  }
}

void life_expect_stats(GstBuffer *buffer, guint number) {
  const GstFusedStats *stats = gst_fused_buffer_get_stats(buffer, "measure", 0);
  fail_unless(stats, "frame %u has no statistics", number);
  fail_unless_equals_int(gst_fused_records_get(buffer, GST_FUSED_STATS_META_NAME)->n_records, 1);
  fail_unless_near(stats->mean[0], number % 256, 0);
}

void life_probe(Rig *rig, const char *element, const char *pad, GstPadProbeType type,
                GstPadProbeCallback callback, gpointer data) {
  g_autoptr(GstPad) found = gst_element_get_static_pad(rig_element(rig, element), pad);
  gst_pad_add_probe(found, type, callback, data, NULL);
}

GstElement *life_add_branch(Rig *rig, const char *description) {
  g_autofree char *line = g_strdup_printf(
      "%s ! appsink name=end sync=false async=false wait-on-eos=false", description);
  GstElement *bin = gst_parse_bin_from_description(line, TRUE, NULL);
  fail_unless(bin && gst_bin_add(GST_BIN(rig->pipeline), bin));
  fail_unless(gst_element_sync_state_with_parent(bin));
  fail_unless(gst_element_link(rig_element(rig, "tee"), bin));
  GstElement *sink = gst_bin_get_by_name(GST_BIN(bin), "end");
  gst_object_unref(sink);
  return sink;
}

GstBufferPool *life_bound_pool(GstBufferPool *pool, GstCaps *caps, guint count) {
  GstVideoInfo info;
  GstStructure *config = gst_buffer_pool_get_config(pool);
  fail_unless(gst_video_info_from_caps(&info, caps));
  gst_buffer_pool_config_set_params(config, caps, info.size, count, count);
  fail_unless(gst_buffer_pool_set_config(pool, config));
  fail_unless(gst_buffer_pool_set_active(pool, TRUE));
  return pool;
}

gpointer life_driver_function(const char *name) {
  static GModule *driver;
  gpointer function = NULL;
  if (g_once_init_enter(&driver))
    g_once_init_leave(&driver, g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY));
  fail_unless(g_module_symbol(driver, name, &function), "the driver has no %s", name);
  return function;
}
