/* Takes letterboxed tensors from appsink as CUDA pointers in the application's own context, finds
 * the bright thing in each, and maps its box back to the video.
 *
 *   cc cuda-appsink.c -DGST_USE_UNSTABLE_API -I/usr/local/cuda/include \
 *     $(pkg-config --cflags --libs gst-fused gstreamer-app-1.0 gstreamer-cuda-1.0)
 */
#include <gst/app/gstappsink.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>
#include <gst/fused/meta.h>

#define SIDE 640
#define PIPELINE                                                                                   \
  "filesrc name=file ! decodebin ! fusedcropresize width=640 height=640 fit=contain"               \
  " ! fusedconvert ! other/tensors(memory:CUDAMemory),types=float32"                               \
  " ! appsink name=sink sync=false max-buffers=2"

/* Stands in for a model, which would take `tensor` as its input where it is. */
static gboolean detect(CUdeviceptr tensor, GstFusedBox *box) {
  static float red[SIDE][SIDE];
  const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = tensor,
                              .srcPitch = sizeof red[0],
                              .dstMemoryType = CU_MEMORYTYPE_HOST,
                              .dstHost = red,
                              .dstPitch = sizeof red[0],
                              .WidthInBytes = sizeof red[0],
                              .Height = SIDE};
  if (CuMemcpy2D(&copy) != CUDA_SUCCESS)
    return FALSE;
  int left = SIDE, top = SIDE, right = 0, bottom = 0;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      if (red[y][x] > 0.5f) {
        left = MIN(left, x);
        top = MIN(top, y);
        right = MAX(right, x + 1);
        bottom = y + 1;
      }
  *box = (GstFusedBox){left, top, right - left, bottom - top};
  return right > left;
}

/* The tensor is complete when it arrives. Finish reading it before the buffer is released. */
static void use_tensor(GstBuffer *buffer) {
  GstMapInfo map;
  GstFusedBox box;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ | GST_MAP_CUDA))
    return;
  if (detect((CUdeviceptr)map.data, &box) && gst_fused_buffer_box_to_source(buffer, 0, &box))
    g_print("%.0fx%.0f at %.0f,%.0f\n", box.width, box.height, box.x, box.y);
  else
    g_print("nothing\n");
  gst_buffer_unmap(buffer, &map);
}

static void play(GstElement *pipeline, GError **error) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (gboolean ended = FALSE; !ended && !*error;) {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), GST_SECOND / 10);
    if (sample)
      use_tensor(gst_sample_get_buffer(sample));
    ended = gst_app_sink_is_eos(GST_APP_SINK(sink));
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (message)
      gst_message_parse_error(message, error, NULL);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void run(const char *path, CUcontext own, CUdevice device, GError **error) {
  g_autoptr(GstElement) pipeline = gst_parse_launch(PIPELINE, error);
  if (*error)
    return;
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "file::location", path, NULL);
  GstCudaContext *wrapped = gst_cuda_context_new_wrapped(own, device);
  g_autoptr(GstContext) context = gst_context_new_cuda_context(wrapped);
  gst_object_unref(wrapped);
  gst_element_set_context(pipeline, context);
  play(pipeline, error);
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  if (argc != 2) {
    g_printerr("usage: %s VIDEO\n", argv[0]);
    return 2;
  }
  /* Any CUcontext will do. The CUDA runtime's and TensorRT's is cuDevicePrimaryCtxRetain()'s. */
  CUdevice device;
  CUcontext own;
  if (!gst_cuda_load_library() || CuInit(0) || CuDeviceGet(&device, 0) ||
      CuCtxCreate(&own, 0, device)) {
    g_printerr("there is no CUDA device\n");
    return 1;
  }
  g_autoptr(GError) error = NULL;
  run(argv[1], own, device, &error);
  CuCtxDestroy(own);
  if (error)
    g_printerr("%s\n", error->message);
  return error ? 1 : 0;
}
