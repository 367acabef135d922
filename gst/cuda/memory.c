/* CUDA memory, across GStreamer's versions. */
#include "cuda/libgstcuda.h"

G_STATIC_ASSERT((int)FUSED_MAP_CUDA == (int)GST_MAP_CUDA);

#if GST_CHECK_VERSION(1, 24, 0)

static void wait_for_stream(GstMemory *memory) {
  gst_cuda_memory_sync(GST_CUDA_MEMORY_CAST(memory));
}

typedef struct {
  FusionCudaContext *context;
  FusedStream *stream;
  void *data;
} Rows;

static void free_rows(gpointer data) {
  Rows *rows = data;
  fusion_cuda_device_free(rows->context, rows->data, fused_stream_handle(rows->stream));
  gst_clear_mini_object(&rows->stream);
  fusion_cuda_context_unref(rows->context);
  g_free(rows);
}

/* The stock allocator's own memory waits for the whole context when it is freed. */
static GstMemory *alloc_rgba(FusedDevice *device, FusedStream *stream, GstVideoInfo *info) {
  gsize pitch = 0;
  void *data =
      fusion_cuda_device_alloc(device->context, (gsize)info->width * 4, info->height, &pitch, NULL);
  if (!data)
    return NULL;
  Rows *rows = g_new(Rows, 1);
  *rows = (Rows){.context = fusion_cuda_context_ref(device->context),
                 .stream = stream ? gst_mini_object_ref(stream) : NULL,
                 .data = data};
  const int row_bytes = info->stride[0];
  info->stride[0] = (int)pitch;
  info->size = pitch * info->height;
  /* Transfers take the width that it is wrapped with, which is exact in bytes. */
  GstVideoInfo bytes = *info;
  bytes.finfo = gst_video_format_get_info(GST_VIDEO_FORMAT_GRAY8);
  bytes.width = row_bytes;
  GstMemory *memory =
      gst_cuda_allocator_alloc_wrapped(NULL, fused_device_shared(device), (GstCudaStream *)stream,
                                       &bytes, (CUdeviceptr)data, rows, free_rows);
  GST_CUDA_MEMORY_CAST(memory)->info = *info;
  return memory;
}

#else

static void wait_for_stream(GstMemory *memory) {}

static GstMemory *alloc_rgba(FusedDevice *device, FusedStream *stream, GstVideoInfo *info) {
  g_autoptr(GstAllocator) allocator = gst_allocator_find(GST_CUDA_MEMORY_TYPE_NAME);
  return gst_cuda_allocator_alloc(GST_CUDA_ALLOCATOR(allocator), fused_device_shared(device), info);
}

#endif

gboolean fused_memory_finish(GstMemory *memory) {
  GstMapInfo map;
  if (!gst_is_cuda_memory(memory))
    return TRUE;
  if (!gst_memory_map(memory, &map, GST_MAP_READ | GST_MAP_CUDA))
    return FALSE;
  gst_memory_unmap(memory, &map);
  wait_for_stream(memory);
  return TRUE;
}

/* The allocator has a closed list of formats, and 1.22 aborts on the others. So everything is
 * allocated as RGBA. */
static GstMemory *alloc_rows(FusedDevice *device, FusedStream *stream, gsize row_bytes, int rows) {
  GstVideoInfo info;
  if (row_bytes > G_MAXINT)
    return NULL;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGBA, 1, 1);
  info.width = (int)((row_bytes + 3) / 4);
  info.height = rows;
  info.stride[0] = (int)row_bytes;
  info.size = row_bytes * rows;
  return alloc_rgba(device, stream, &info);
}

GstMemory *fused_device_alloc_flat(FusedDevice *device, FusedStream *stream, gsize size) {
  /* The largest sizes would pad one row past G_MAXINT, but these halves need no padding. */
  const int rows = size > FUSION_MAX_BYTES - 4096 ? 2 : 1;
  GstMemory *memory = alloc_rows(device, stream, rows == 2 ? FUSION_MAX_BYTES / 2 : size, rows);
  if (!memory)
    return NULL;
  /* The first map sizes the host's copy, which must hold all that a transfer brings. */
  const gboolean transfers_more =
      rows == 2 ? size < FUSION_MAX_BYTES : size % 4 && !GST_CHECK_VERSION(1, 24, 0);
  GstMapInfo map;
  if (transfers_more && gst_memory_map(memory, &map, GST_MAP_READ))
    gst_memory_unmap(memory, &map);
  gst_memory_resize(memory, 0, size);
  return memory;
}

typedef struct {
  FusionCudaContext *context;
  void *data;
} Pinned;

static void free_pinned(gpointer data) {
  Pinned *pinned = data;
  fusion_cuda_pinned_free(pinned->context, pinned->data);
  fusion_cuda_context_unref(pinned->context);
  g_free(pinned);
}

void *fused_device_alloc_pinned(FusedDevice *device, gsize size, gpointer *owner,
                                GDestroyNotify *release) {
  void *data = fusion_cuda_pinned_alloc(device->context, size, NULL);
  if (!data)
    return NULL;
  Pinned *pinned = g_new(Pinned, 1);
  *pinned = (Pinned){fusion_cuda_context_ref(device->context), data};
  *owner = pinned;
  *release = free_pinned;
  return memset(data, 0, size);
}

static gboolean allocator_knows(const GstVideoInfo *info) {
  static const char *const deep[] = {"P016_LE", "Y444_16LE", "I422_10LE", "I422_12LE", NULL};
  return g_strv_contains(deep, GST_VIDEO_INFO_NAME(info)) ||
         (fusion_format_find(GST_VIDEO_INFO_NAME(info)) && !GST_VIDEO_INFO_IS_GRAY(info) &&
          GST_VIDEO_INFO_FORMAT(info) != GST_VIDEO_FORMAT_NV16);
}

static int plane_rows(const GstVideoInfo *info, guint plane) {
  int components[GST_VIDEO_MAX_COMPONENTS];
  gst_video_format_info_component(info->finfo, plane, components);
  return GST_VIDEO_INFO_COMP_HEIGHT(info, components[0]);
}

GstMemory *fused_device_alloc_frame(FusedDevice *device, FusedStream *stream, GstVideoInfo *info) {
  GstVideoInfo packed;
  int rows = 0, row_bytes = 0;
  gst_video_info_set_format(&packed, GST_VIDEO_INFO_FORMAT(info), info->width, 1);
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++) {
    rows += plane_rows(info, plane);
    row_bytes = MAX(row_bytes, packed.stride[plane]);
  }
  GstMemory *memory = alloc_rows(device, stream, row_bytes, rows);
  if (!memory)
    return NULL;
  GstCudaMemory *cuda = GST_CUDA_MEMORY_CAST(memory);
  info->size = 0;
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++) {
    info->stride[plane] = cuda->info.stride[0];
    info->offset[plane] = info->size;
    info->size += (gsize)info->stride[plane] * plane_rows(info, plane);
  }
  /* nvcodec reads the layout from here, but copying the memory allocates by it. */
  if (allocator_knows(info))
    cuda->info = *info;
  return memory;
}

/* With an odd height, some versions misplace I420's last plane or leave out NV21's last row. */
gboolean fused_stock_pool_suits(const FusedCaps *caps) {
  return !fused_picture_is_tensor(&caps->picture) && allocator_knows(&caps->info) &&
         (caps->info.height % 2 == 0 || caps->picture.format->chroma_shift_y == 0);
}
