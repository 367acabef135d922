#include "tests/benchmarks/replay.h"

#include <gst/cuda/gstcudacontext.h>

static Driver table;
static CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);

void *must_find(GModule *library, const char *name) {
  void *symbol = NULL;
  fail_unless(g_module_symbol(library, name, &symbol), "%s", g_module_error());
  return symbol;
}

static gpointer load_driver(gpointer unused) {
  table.context = gst_cuda_context_get_handle(GST_CUDA_CONTEXT(test_gpu_context()));
  GModule *library = g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY);
#define FIND(name) table.name = must_find(library, G_STRINGIFY(name));
  DRIVER_FUNCTIONS(FIND)
  elapsed_time = must_find(library, "cuEventElapsedTime");
  must_be_success(table.cuCtxSetCurrent(table.context), "cuCtxSetCurrent");
  must_be_success(table.cuStreamCreate(&table.stream, CU_STREAM_DEFAULT), "cuStreamCreate");
  return NULL;
}

const Driver *driver(void) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, load_driver, NULL);
  must_be_success(table.cuCtxSetCurrent(table.context), "cuCtxSetCurrent");
  return &table;
}

void must_be_success(CUresult result, const char *call) {
  const char *name = "an unknown error";
  if (result != CUDA_SUCCESS)
    table.cuGetErrorName(result, &name);
  fail_unless(result == CUDA_SUCCESS, "%s: %s", call, name);
}

int device_attribute(CUdevice_attribute attribute) {
  int value = 0;
  CUDA(cuDeviceGetAttribute(&value, attribute, 0));
  return value;
}

void describe_gpu(Job *job) {
  if (test_gpu_missing()) {
    answer_text("absent", test_gpu_missing());
    return;
  }
  char name[256];
  int version = 0;
  CUDA(cuDeviceGetName(name, sizeof name, 0));
  CUDA(cuDriverGetVersion(&version));
  g_autofree char *text =
      g_strdup_printf("%s, CUDA %d.%d", name, version / 1000, version % 1000 / 10);
  answer_text("name", text);
}

void gpu_finish(void) {
  if (!test_gpu_missing())
    CUDA(cuCtxSynchronize());
}

double gpu_used_bytes(void) {
  size_t available = 0, total = 0;
  if (!test_gpu_missing())
    CUDA(cuMemGetInfo(&available, &total));
  return (double)(total - available);
}

static Ring allocate_ring(gsize size, int count) {
  Ring ring = {.size = size, .spacing = GST_ROUND_UP_N(size + 1, 512), .count = count};
  CUDA(cuMemAlloc(&ring.start, ring.spacing * ring.count));
  ring_zero(&ring);
  return ring;
}

Ring ring_new(Job *job, gsize size) {
  return allocate_ring(size, job_int(job, "ring"));
}

Ring ring_of_inputs(Job *job) {
  g_autoptr(GBytes) input = job_file(job, "input");
  Ring ring = allocate_ring(g_bytes_get_size(input), job_int(job, "ring") * job_cameras(job));
  CUDA(cuMemcpyHtoD(ring.start, g_bytes_get_data(input, NULL), ring.size));
  for (int i = 1; i < ring.count; i++)
    CUDA(cuMemcpyDtoD((CUdeviceptr)ring_at(&ring, i), ring.start, ring.size));
  return ring;
}

void ring_zero(const Ring *ring) {
  CUDA(cuMemsetD8(ring->start, 0, ring->spacing * ring->count));
}

guint8 *ring_at(const Ring *ring, int frame) {
  return (guint8 *)(ring->start + frame % ring->count * ring->spacing);
}

void ring_save(const Ring *ring, Job *job) {
  if (!job_text(job, "output"))
    return;
  g_autofree void *copy = g_malloc(ring->size);
  CUDA(cuMemcpyDtoH(copy, (CUdeviceptr)ring_at(ring, job_int(job, "launches") - 1), ring->size));
  job_save_output(job, copy, ring->size);
}

void ring_free(Ring *ring) {
  if (ring->start)
    CUDA(cuMemFree(ring->start));
}

void replay(Job *job, void (*enqueue)(int frame, void *data), void *data) {
  const int launches = job_int(job, "launches");
  CUstream stream = driver()->stream;
  CUgraph graph;
  CUgraphExec executable;
  CUevent start, end;
  CUDA(cuCtxSynchronize());
  CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int frame = 0; frame < launches; frame++)
    enqueue(frame, data);
  CUDA(cuStreamEndCapture(stream, &graph));
  CUDA(cuGraphInstantiateWithFlags(&executable, graph, 0));
  CUDA(cuEventCreate(&start, CU_EVENT_DEFAULT));
  CUDA(cuEventCreate(&end, CU_EVENT_DEFAULT));
  for (int round = 0; round < job_int(job, "rounds"); round++) {
    /* An untimed replay goes first, so that the GPU is busy while the timed one is submitted. */
    CUDA(cuGraphLaunch(executable, stream));
    CUDA(cuEventRecord(start, stream));
    CUDA(cuGraphLaunch(executable, stream));
    CUDA(cuEventRecord(end, stream));
    CUDA(cuEventSynchronize(end));
    float milliseconds = 0;
    must_be_success(elapsed_time(&milliseconds, start, end), "cuEventElapsedTime");
    answer_number("times", 1000.0 * milliseconds / launches / job_cameras(job));
  }
  CUDA(cuEventDestroy(start));
  CUDA(cuEventDestroy(end));
  CUDA(cuGraphExecDestroy(executable));
  CUDA(cuGraphDestroy(graph));
}
