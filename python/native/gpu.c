#include "gpu.h"

#include <gmodule.h>
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>
#include <stdlib.h>
#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/cuda/gstcudastream.h>
#endif

/* Enough to keep a GPU busy, and it bounds the memory that a lagging stream can hold. */
#define BACKLOG_LIMIT 8
#define WATCH_MICROSECONDS 1000
#define EXIT_PATIENCE_MICROSECONDS (2 * G_USEC_PER_SEC)

/* libgstcuda loads too few of these on 1.22. cuda.h turns some names into versioned ones. */
#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuEventCreate)                                                                                 \
  X(cuEventDestroy)                                                                                \
  X(cuEventQuery)                                                                                  \
  X(cuEventRecord)                                                                                 \
  X(cuGetErrorString)                                                                              \
  X(cuMemAlloc)                                                                                    \
  X(cuMemFree)                                                                                     \
  X(cuMemFreeAsync)                                                                                \
  X(cuMemcpy2DAsync)                                                                               \
  X(cuStreamGetFlags)                                                                              \
  X(cuStreamSynchronize)                                                                           \
  X(cuStreamWaitEvent)                                                                             \
  X(cuThreadExchangeStreamCaptureMode)

static struct {
#define DECLARE(name) __typeof__(name) *name;
  DRIVER_FUNCTIONS(DECLARE)
} driver;

/* Waking a thread costs as much as making a batch. So each release frees the earlier memory that
 * has been read, and a thread only looks now and then, for when no release follows. */
struct GpuBacklog {
  GMutex lock;
  GQueue held; /* of GpuMemory, oldest first */
  gboolean is_watched;
  guint n_releases; /* atomic */
};

struct GpuMemory {
  GstCudaContext *context;
  GstBuffer *buffer; /* NULL if the memory is our own */
  GstMapInfo map;
  CUstream stream; /* that fills it; NULL if it is complete */
  GpuBacklog *backlog;
  GSList *borrowers; /* of CUstream, under `lock`; once released, of an event on each */
};

typedef struct {
  GstCudaContext *context;
  GstBufferPool *pool; /* of the latest caps that gpu_copy_frame() was given */
  GstCaps *caps;
} Device;

static GMutex lock;
static GHashTable *devices; /* from a device's number to its Device */
static int n_held;          /* by all backlogs */
static GThreadPool *watchers;

/* The driver shuts down at exit, and must not be in use then. */
static void wait_for_backlogs(void) {
  const gint64 deadline = g_get_monotonic_time() + EXIT_PATIENCE_MICROSECONDS;
  while (g_atomic_int_get(&n_held) > 0 && g_get_monotonic_time() < deadline)
    g_usleep(1000);
}

static void watch(gpointer data, gpointer unused);

static gpointer load_driver(gpointer unused) {
  GModule *library = g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  gboolean is_whole = library != NULL;
#define LOAD(name)                                                                                 \
  is_whole = is_whole && g_module_symbol(library, G_STRINGIFY(name), (gpointer *)&driver.name);
  DRIVER_FUNCTIONS(LOAD)
  watchers = g_thread_pool_new(watch, NULL, -1, FALSE, NULL);
  return is_whole && atexit(wait_for_backlogs) == 0 ? library : NULL;
}

gboolean gpu_load(GError **error) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, load_driver, NULL) ||
         FAIL(error, "the NVIDIA driver's libcuda.so.1 is missing, or older than CUDA 11.2");
}

static gboolean check(CUresult result, const char *action, GError **error) {
  const char *reason = "an unknown error";
  if (result == CUDA_SUCCESS)
    return TRUE;
  driver.cuGetErrorString(result, &reason);
  return FAIL(error, "CUDA cannot %s: %s", action, reason);
}

/* The relaxed mode keeps our waits from spoiling a graph that the application is capturing. */
static CUstreamCaptureMode enter(GstCudaContext *context) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  gst_cuda_context_push(context);
  driver.cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

static void leave(CUstreamCaptureMode mode) {
  driver.cuThreadExchangeStreamCaptureMode(&mode);
  gst_cuda_context_pop(NULL);
}

gboolean gpu_keep_context(GstElement *element, int device, GError **error) {
  g_autoptr(GstContext) shared = gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE);
  if (!shared)
    return FAIL(error, "there is no CUDA context for GPU %d", device);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!devices)
    devices = g_hash_table_new(NULL, NULL);
  if (!g_hash_table_contains(devices, GINT_TO_POINTER(device))) {
    Device *kept = g_new0(Device, 1);
    gst_structure_get(gst_context_get_structure(shared), GST_CUDA_CONTEXT_TYPE,
                      GST_TYPE_CUDA_CONTEXT, &kept->context, NULL);
    g_hash_table_insert(devices, GINT_TO_POINTER(device), kept);
  }
  return TRUE;
}

static void free_memory(GpuMemory *memory) {
  if (memory->buffer) {
    gst_buffer_unmap(memory->buffer, &memory->map);
    gst_buffer_unref(memory->buffer);
  } else {
    const CUstreamCaptureMode mode = enter(memory->context);
    /* cuMemFree waits for the whole context, but not every GPU has the other. */
    if (driver.cuMemFreeAsync((CUdeviceptr)memory->map.data, NULL) != CUDA_SUCCESS)
      driver.cuMemFree((CUdeviceptr)memory->map.data);
    leave(mode);
  }
  gst_object_unref(memory->context);
  gpu_backlog_unref(memory->backlog);
  g_slist_free(memory->borrowers);
  g_free(memory);
}

/* Destroys the events that have been reached. One that fails never will be. */
static gboolean has_been_read(GpuMemory *memory) {
  const CUstreamCaptureMode mode = enter(memory->context);
  while (memory->borrowers) {
    CUevent read = memory->borrowers->data;
    if (read && driver.cuEventQuery(read) == CUDA_ERROR_NOT_READY)
      break;
    if (read)
      driver.cuEventDestroy(read);
    memory->borrowers = g_slist_delete_link(memory->borrowers, memory->borrowers);
  }
  leave(mode);
  return !memory->borrowers;
}

static GpuMemory *pop_if_read(GpuBacklog *backlog, guint spared) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
  return backlog->held.length > spared && has_been_read(g_queue_peek_head(&backlog->held))
             ? g_queue_pop_head(&backlog->held)
             : NULL;
}

/* Does not ask about the newest `spared`. The caller has a reference of its own. */
static void free_what_is_read(GpuBacklog *backlog, guint spared) {
  for (GpuMemory *memory = NULL; (memory = pop_if_read(backlog, spared));) {
    free_memory(memory);
    g_atomic_int_add(&n_held, -1);
  }
}

static void watch(gpointer data, gpointer unused) {
  GpuBacklog *backlog = data;
  for (gboolean goes_on = TRUE; goes_on;) {
    const guint n_releases = g_atomic_int_get(&backlog->n_releases);
    g_usleep(WATCH_MICROSECONDS);
    if (n_releases != (guint)g_atomic_int_get(&backlog->n_releases))
      continue;
    free_what_is_read(backlog, 0);
    g_mutex_lock(&backlog->lock);
    goes_on = backlog->is_watched = backlog->held.length > 0;
    g_mutex_unlock(&backlog->lock);
  }
  gpu_backlog_unref(backlog);
}

static void hold_until_read(GpuMemory *memory) {
  GpuBacklog *backlog = g_atomic_rc_box_acquire(memory->backlog);
  g_atomic_int_inc(&n_held);
  g_atomic_int_inc(&backlog->n_releases);
  g_mutex_lock(&backlog->lock);
  g_queue_push_tail(&backlog->held, memory);
  if (!backlog->is_watched)
    g_thread_pool_push(watchers, g_atomic_rc_box_acquire(backlog), NULL);
  backlog->is_watched = TRUE;
  g_mutex_unlock(&backlog->lock);
  free_what_is_read(backlog, 1);
  gpu_backlog_unref(backlog);
}

GpuBacklog *gpu_backlog_new(void) {
  GpuBacklog *backlog = g_atomic_rc_box_new0(GpuBacklog);
  g_mutex_init(&backlog->lock);
  return backlog;
}

static void clear_backlog(gpointer backlog) {
  g_mutex_clear(&((GpuBacklog *)backlog)->lock);
}

void gpu_backlog_unref(GpuBacklog *backlog) {
  g_atomic_rc_box_release_full(backlog, clear_backlog);
}

gboolean gpu_backlog_is_full(GpuBacklog *backlog) {
  free_what_is_read(backlog, BACKLOG_LIMIT);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
  return backlog->held.length > BACKLOG_LIMIT;
}

static GstCudaMemory *cuda_memory_of(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  return memory && gst_is_cuda_memory(memory) ? GST_CUDA_MEMORY_CAST(memory) : NULL;
}

int gpu_device_of(GstBuffer *buffer) {
  const GstCudaMemory *memory = cuda_memory_of(buffer);
  guint device = 0;
  if (!memory)
    return HOST;
  g_object_get(memory->context, "cuda-device-id", &device, NULL);
  return (int)device;
}

GpuMemory *gpu_memory_map(GstBuffer *buffer, GpuBacklog *backlog, GError **error) {
  GstCudaMemory *cuda = cuda_memory_of(buffer);
  GstMapInfo map;
  if (!gpu_load(error) || !(gst_buffer_map(buffer, &map, GST_MAP_READ | GST_MAP_CUDA) ||
                            FAIL(error, "the batch's CUDA memory cannot be mapped")))
    return NULL;
  GpuMemory *memory = g_new(GpuMemory, 1);
  *memory = (GpuMemory){.context = gst_object_ref(cuda->context),
                        .buffer = gst_buffer_ref(buffer),
                        .map = map,
                        .backlog = backlog ? g_atomic_rc_box_acquire(backlog) : gpu_backlog_new()};
#if GST_CHECK_VERSION(1, 24, 0)
  memory->stream = gst_cuda_stream_get_handle(gst_cuda_memory_get_stream(cuda));
#endif
  return memory;
}

GpuMemory *gpu_memory_new_beside(const GpuMemory *other, gsize size, GError **error) {
  CUdeviceptr data = 0;
  const CUstreamCaptureMode mode = enter(other->context);
  const CUresult result = driver.cuMemAlloc(&data, size);
  leave(mode);
  if (!check(result, "allocate a batch", error))
    return NULL;
  GpuMemory *memory = g_new(GpuMemory, 1);
  *memory = (GpuMemory){.context = gst_object_ref(other->context),
                        .map = {.data = (guint8 *)data, .size = size},
                        .backlog = g_atomic_rc_box_acquire(other->backlog)};
  return memory;
}

guint8 *gpu_memory_data(const GpuMemory *memory) {
  return memory->map.data;
}

/* Leaves `event` NULL on failure. */
static CUresult record_event(CUstream stream, CUevent *event) {
  CUresult result = driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS && (result = driver.cuEventRecord(*event, stream)) != CUDA_SUCCESS)
    driver.cuEventDestroy(*event);
  if (result != CUDA_SUCCESS)
    *event = NULL;
  return result;
}

/* The legacy stream follows every stream that is not marked as non-blocking. */
static gboolean follows_anyway(CUstream later, CUstream earlier) {
  unsigned flags = 0;
  return later == CU_STREAM_LEGACY && driver.cuStreamGetFlags(earlier, &flags) == CUDA_SUCCESS &&
         !(flags & CU_STREAM_NON_BLOCKING);
}

gboolean gpu_memory_lend(GpuMemory *memory, gpointer stream, GError **error) {
  CUresult result = CUDA_SUCCESS;
  if (memory->stream && memory->stream != stream) {
    CUevent filled = NULL;
    const CUstreamCaptureMode mode = enter(memory->context);
    if (!follows_anyway(stream, memory->stream) &&
        (result = record_event(memory->stream, &filled)) == CUDA_SUCCESS) {
      result = driver.cuStreamWaitEvent(stream, filled, 0);
      driver.cuEventDestroy(filled);
    }
    leave(mode);
  }
  if (!check(result, "make the consumer's stream wait", error))
    return FALSE;
  /* Another thread may release the memory, and the legacy stream follows every thread's own. */
  if (stream == CU_STREAM_PER_THREAD)
    stream = CU_STREAM_LEGACY;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!g_slist_find(memory->borrowers, stream))
    memory->borrowers = g_slist_prepend(memory->borrowers, stream);
  return TRUE;
}

void gpu_memory_release(GpuMemory *memory) {
  if (!memory->borrowers) {
    free_memory(memory);
    return;
  }
  const CUstreamCaptureMode mode = enter(memory->context);
  for (GSList *link = memory->borrowers; link; link = link->next) {
    CUevent read = NULL;
    if (record_event(link->data, &read) != CUDA_SUCCESS)
      driver.cuStreamSynchronize(link->data);
    link->data = read;
  }
  leave(mode);
  hold_until_read(memory);
}

static gboolean copy_rows(GstCudaContext *context, CUstream stream, const Rows *rows,
                          gboolean to_host, GError **error) {
  const CUDA_MEMCPY2D copy = {
      .srcMemoryType = CU_MEMORYTYPE_DEVICE,
      .srcDevice = (CUdeviceptr)rows->from,
      .srcPitch = rows->from_stride,
      .dstMemoryType = to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
      .dstHost = rows->to,
      .dstDevice = (CUdeviceptr)rows->to,
      .dstPitch = rows->to_stride,
      .WidthInBytes = rows->size,
      .Height = rows->count,
  };
  const CUstreamCaptureMode mode = enter(context);
  CUresult result = driver.cuMemcpy2DAsync(&copy, stream);
  if (result == CUDA_SUCCESS)
    result = driver.cuStreamSynchronize(stream);
  leave(mode);
  return check(result, "copy", error);
}

gboolean gpu_memory_read(const GpuMemory *memory, const Rows *rows, gboolean to_host,
                         GError **error) {
  return copy_rows(memory->context, memory->stream, rows, to_host, error);
}

static void replace_pool(Device *device, GstCaps *caps, gsize size) {
  if (device->pool)
    gst_buffer_pool_set_active(device->pool, FALSE);
  gst_clear_object(&device->pool);
  gst_caps_replace(&device->caps, caps);
  device->pool = gst_cuda_buffer_pool_new(device->context);
  GstStructure *config = gst_buffer_pool_get_config(device->pool);
  gst_buffer_pool_config_set_params(config, caps, size, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (gst_buffer_pool_set_config(device->pool, config))
    gst_buffer_pool_set_active(device->pool, TRUE);
}

/* NULL if there is no memory. */
static GstBuffer *acquire_frame(int number, GstCaps *caps, gsize size) {
  GstBuffer *buffer = NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  Device *device = g_hash_table_lookup(devices, GINT_TO_POINTER(number));
  if (!device->caps || !gst_caps_is_equal(caps, device->caps))
    replace_pool(device, caps, size);
  if (gst_buffer_pool_acquire_buffer(device->pool, &buffer, NULL) != GST_FLOW_OK)
    gst_clear_caps(&device->caps);
  return buffer;
}

GstBuffer *gpu_copy_frame(int device, GstCaps *caps, const Rows *planes, GError **error) {
  GstVideoInfo info;
  GstVideoFrame frame;
  gst_video_info_from_caps(&info, caps);
  g_autoptr(GstBuffer) buffer = acquire_frame(device, caps, info.size);
  gboolean is_copied =
      (buffer && gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE | GST_MAP_CUDA)) ||
      FAIL(error, "GPU %d has no memory for a frame of %dx%d", device, info.width, info.height);
  if (!is_copied)
    return NULL;
  for (guint i = 0; is_copied && i < GST_VIDEO_FRAME_N_PLANES(&frame); i++) {
    Rows rows = planes[i];
    rows.to = GST_VIDEO_FRAME_PLANE_DATA(&frame, i);
    rows.to_stride = GST_VIDEO_FRAME_PLANE_STRIDE(&frame, i);
    is_copied = copy_rows(cuda_memory_of(buffer)->context, CU_STREAM_LEGACY, &rows, FALSE, error);
  }
  gst_video_frame_unmap(&frame);
  return is_copied ? g_steal_pointer(&buffer) : NULL;
}
