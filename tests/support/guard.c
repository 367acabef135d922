#include "tests/support/guard.h"

#define GUARD_BYTE 0xa5
#define TENSOR_GUARD 256

G_DEFINE_QUARK(guard - pool, guard)

static GstBuffer *allocate_tensor(GstCaps *caps) {
  g_autoptr(GstBuffer) plain = frame_allocate(caps, NULL);
  gsize size = gst_buffer_get_size(plain), whole = TENSOR_GUARD + size + TENSOR_GUARD;
  guint8 *bytes = memset(g_malloc(whole), GUARD_BYTE, whole);
  return gst_buffer_new_wrapped_full(0, bytes, whole, TENSOR_GUARD, size, bytes, g_free);
}

static GstBuffer *allocate_video(GstCaps *caps, int row_padding) {
  FrameLayout layout = {.lead = 64 + row_padding, .row_padding = row_padding, .plane_gap = 2};
  GstBuffer *buffer = frame_allocate(caps, &layout);
  gst_buffer_memset(buffer, 0, GUARD_BYTE, gst_buffer_get_size(buffer));
  return test_caps_are_cuda(caps) ? test_gpu_upload(buffer, caps) : buffer;
}

static GstFlowReturn allocate(GstBufferPool *pool, GstBuffer **buffer,
                              GstBufferPoolAcquireParams *params) {
  g_autoptr(GstStructure) config = gst_buffer_pool_get_config(pool);
  GstCaps *caps = NULL;
  gst_buffer_pool_config_get_params(config, &caps, NULL, NULL, NULL);
  int row_padding = GPOINTER_TO_INT(g_object_get_qdata(G_OBJECT(pool), guard_quark()));
  *buffer =
      frame_describe(caps).is_tensor ? allocate_tensor(caps) : allocate_video(caps, row_padding);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(gst_buffer_peek_memory(*buffer, 0)), guard_quark(),
                            pool, NULL);
  return GST_FLOW_OK;
}

static const char **get_options(GstBufferPool *pool) {
  static const char *options[] = {GST_BUFFER_POOL_OPTION_VIDEO_META, NULL};
  return options;
}

static void init_pool_class(gpointer class, gpointer unused) {
  GST_BUFFER_POOL_CLASS(class)->alloc_buffer = allocate;
  GST_BUFFER_POOL_CLASS(class)->get_options = get_options;
}

static GType derive_pool(GType parent, const char *name) {
  if (g_type_from_name(name))
    return g_type_from_name(name);
  GTypeQuery sizes;
  g_type_class_unref(g_type_class_ref(parent));
  g_type_query(parent, &sizes);
  return g_type_register_static_simple(parent, name, sizes.class_size, init_pool_class,
                                       sizes.instance_size, NULL, 0);
}

static GstBufferPool *new_pool(GstCaps *caps) {
  if (test_caps_are_cuda(caps))
    return test_gpu_pool_of_type(derive_pool(test_gpu_pool_type(), "CudaGuardPool"));
  return gst_object_ref_sink(g_object_new(derive_pool(GST_TYPE_BUFFER_POOL, "GuardPool"), NULL));
}

static GstPadProbeReturn answer_allocation(GstPad *pad, GstPadProbeInfo *info,
                                           gpointer row_padding) {
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  gboolean is_tensor = frame_describe(caps).is_tensor;
  if (is_tensor && test_caps_are_cuda(caps))
    return GST_PAD_PROBE_OK;
  g_autoptr(GstBuffer) plain = frame_allocate(caps, NULL);
  g_autoptr(GstBufferPool) pool = new_pool(caps);
  g_object_set_qdata(G_OBJECT(pool), guard_quark(), row_padding);
  gst_query_add_allocation_pool(query, pool, gst_buffer_get_size(plain), 0, 0);
  if (!is_tensor)
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return GST_PAD_PROBE_HANDLED;
}

void guard_offer(Rig *rig, int row_padding) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig->sink, "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                    answer_allocation, GINT_TO_POINTER(row_padding), NULL);
  if (test_on_cuda())
    test_gpu_share_context(rig->pipeline);
}

static void expect_guard(const guint8 *bytes, gsize size) {
  for (gsize i = 0; i < size; i++)
    fail_unless(bytes[i] == GUARD_BYTE, "a stray write to guard byte %zu of %zu", i, size);
}

gboolean guard_check(Rig *rig) {
  GstMemory *memory = gst_buffer_peek_memory(rig_buffer(rig, -1), 0);
  if (!gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), guard_quark()))
    return FALSE;
  g_auto(Frame) frame = rig_frame(rig, -1);
  if (frame.is_tensor) {
    expect_guard(frame.map.data - TENSOR_GUARD, TENSOR_GUARD);
    expect_guard(frame.map.data + frame.map.size, TENSOR_GUARD);
    return TRUE;
  }
  g_autofree guint8 *rest = g_memdup2(frame.map.data, frame.map.size);
  for (int c = 0; c < frame.channels; c++) {
    const FrameChannel *channel = &frame.channel[c];
    for (int y = 0; y < channel->height * frame.slots; y++) {
      gsize row =
          frame.info.offset[GST_VIDEO_INFO_COMP_PLANE(&frame.info, c)] + y * channel->stride;
      memset(rest + row, GUARD_BYTE, channel->width * channel->step);
    }
  }
  expect_guard(rest, frame.map.size);
  return TRUE;
}
