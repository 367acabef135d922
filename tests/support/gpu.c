#include "tests/support/gpu.h"

#include "tests/support/test.h"

#include <gmodule.h>
#include <gst/video/video.h>

gboolean test_caps_are_cuda(const GstCaps *caps) {
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory");
}

#ifdef HAVE_CUDA

#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

static GstCudaContext *context;

static const char *open_gpu(void) {
  int count = 0;
  CUdevice device;
  if (!gst_cuda_load_library())
    return "no GPU: no CUDA driver";
  if (CuInit(0) != CUDA_SUCCESS || CuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0)
    return "no GPU: no CUDA device";
  fail_unless(CuDeviceGet(&device, 0) == CUDA_SUCCESS);

  static GModule *driver;
  CUresult (*retain_primary)(CUcontext *, CUdevice);
  CUcontext handle;
  driver = g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY);
  fail_unless(g_module_symbol(driver, "cuDevicePrimaryCtxRetain", (gpointer *)&retain_primary));
  fail_unless(retain_primary(&handle, device) == CUDA_SUCCESS);
  gst_cuda_memory_init_once();
  context = gst_cuda_context_new_wrapped(handle, device);
  fail_unless(context);
  return NULL;
}

const char *test_gpu_missing(void) {
  static const char *reason;
  if (!context && !reason)
    reason = open_gpu();
  return reason;
}

void test_gpu_release(void) {
  gst_clear_object(&context);
}

GstObject *test_gpu_context(void) {
  fail_if(test_gpu_missing());
  return GST_OBJECT(context);
}

void test_gpu_share_context(GstElement *pipeline) {
  GstContext *shared = gst_context_new_cuda_context(GST_CUDA_CONTEXT(test_gpu_context()));
  gst_element_set_context(pipeline, shared);
  gst_context_unref(shared);
}

gboolean test_buffer_is_cuda(GstBuffer *buffer) {
  return gst_buffer_n_memory(buffer) == 1 && gst_is_cuda_memory(gst_buffer_peek_memory(buffer, 0));
}

/* Only layouts that every version of libgstcuda gets right. */
static gboolean can_be_pitched(const GstVideoInfo *info) {
  switch (GST_VIDEO_INFO_FORMAT(info)) {
  case GST_VIDEO_FORMAT_NV12:
  case GST_VIDEO_FORMAT_P010_10LE:
  case GST_VIDEO_FORMAT_I420:
    return info->height % 2 == 0 && info->width % 2 == 0;
  case GST_VIDEO_FORMAT_RGBA:
  case GST_VIDEO_FORMAT_BGRA:
  case GST_VIDEO_FORMAT_RGB:
  case GST_VIDEO_FORMAT_Y444:
    return TRUE;
  default:
    return FALSE;
  }
}

static gboolean video_info_of(GstCaps *caps, GstVideoInfo *info) {
  return gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
         gst_video_info_from_caps(info, caps);
}

GstBufferPool *test_gpu_pool(GstCaps *caps) {
  GstVideoInfo info;
  if (!video_info_of(caps, &info) || !can_be_pitched(&info))
    return NULL;
  GstBufferPool *pool = gst_cuda_buffer_pool_new(GST_CUDA_CONTEXT(test_gpu_context()));
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, info.size, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  fail_unless(gst_buffer_pool_set_config(pool, config));
  return pool;
}

GType test_gpu_pool_type(void) {
  return GST_TYPE_CUDA_BUFFER_POOL;
}

GstBufferPool *test_gpu_pool_of_type(GType subtype) {
  GstCudaBufferPool *pool = gst_object_ref_sink(g_object_new(subtype, NULL));
  pool->context = gst_object_ref(test_gpu_context());
  return GST_BUFFER_POOL(pool);
}

static GstBuffer *allocate(GstVideoInfo *info) {
  GstAllocator *allocator = gst_allocator_find(GST_CUDA_MEMORY_TYPE_NAME);
  GstCudaContext *owner = GST_CUDA_CONTEXT(test_gpu_context());
#if GST_CHECK_VERSION(1, 24, 0)
  GstMemory *memory = gst_cuda_allocator_alloc(GST_CUDA_ALLOCATOR(allocator), owner, NULL, info);
#else
  GstMemory *memory = gst_cuda_allocator_alloc(GST_CUDA_ALLOCATOR(allocator), owner, info);
#endif
  fail_unless(memory, "no device memory");
  gst_object_unref(allocator);
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, memory);
  return buffer;
}

static void describe(GstBuffer *buffer, GstVideoInfo *info) {
  gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(info), info->width, info->height,
                                 GST_VIDEO_INFO_N_PLANES(info), info->offset, info->stride);
}

static GstBuffer *copy_pitched(GstBuffer *buffer, GstVideoInfo *info) {
  GstBuffer *copy = allocate(info);
  describe(copy, &GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(copy, 0))->info);
  GstVideoFrame from, to;
  fail_unless(gst_video_frame_map(&from, info, buffer, GST_MAP_READ));
  fail_unless(gst_video_frame_map(&to, info, copy, GST_MAP_WRITE));
  fail_unless(gst_video_frame_copy(&to, &from));
  gst_video_frame_unmap(&to);
  gst_video_frame_unmap(&from);
  return copy;
}

/* One row of RGBA is plain bytes on every version. */
static GstBuffer *copy_flat(GstBuffer *buffer) {
  gsize size = gst_buffer_get_size(buffer);
  GstVideoInfo row;
  gst_video_info_set_format(&row, GST_VIDEO_FORMAT_RGBA, (size + 3) / 4, 1);
  GstBuffer *copy = allocate(&row);
  GstMapInfo map;
  fail_unless(gst_buffer_map(copy, &map, GST_MAP_WRITE));
  gst_buffer_extract(buffer, 0, map.data, size);
  gst_buffer_unmap(copy, &map);
  gst_buffer_set_size(copy, (gssize)size);
  return copy;
}

GstBuffer *test_gpu_upload(GstBuffer *buffer, GstCaps *caps) {
  GstVideoInfo info;
  GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  gboolean whole = video_info_of(caps, &info) && !meta && gst_buffer_get_size(buffer) >= info.size;
  gboolean pitched = whole && can_be_pitched(&info);
  GstBuffer *copy = pitched ? copy_pitched(buffer, &info) : copy_flat(buffer);
  gst_buffer_copy_into(copy, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  if (whole && !pitched)
    describe(copy, &info);
  if (meta && !gst_buffer_get_video_meta(copy))
    gst_buffer_add_video_meta_full(copy, meta->flags, meta->format, meta->width, meta->height,
                                   meta->n_planes, meta->offset, meta->stride);
  gst_buffer_unref(buffer);

  GstMapInfo map;
  fail_unless(gst_buffer_map(copy, &map, GST_MAP_READ | GST_MAP_CUDA));
  gst_buffer_unmap(copy, &map);
  return copy;
}

#else

const char *test_gpu_missing(void) {
  return "no GPU: built without CUDA";
}

void test_gpu_release(void) {}

GstObject *test_gpu_context(void) {
  fail("%s", test_gpu_missing());
}

void test_gpu_share_context(GstElement *pipeline) {
  fail("%s", test_gpu_missing());
}

gboolean test_buffer_is_cuda(GstBuffer *buffer) {
  return FALSE;
}

GstBufferPool *test_gpu_pool(GstCaps *caps) {
  return NULL;
}

GType test_gpu_pool_type(void) {
  fail("%s", test_gpu_missing());
}

GstBufferPool *test_gpu_pool_of_type(GType subtype) {
  fail("%s", test_gpu_missing());
}

GstBuffer *test_gpu_upload(GstBuffer *buffer, GstCaps *caps) {
  fail("%s", test_gpu_missing());
}

#endif
