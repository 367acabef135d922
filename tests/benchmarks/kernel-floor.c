/* The time of a kernel that only moves the bytes: floor.cu. */
#include "tests/benchmarks/replay.h"

#include <nvrtc.h>

#define BLOCK 256
#define WORD 16
#define NVRTC(name) ((__typeof__(name) *)must_find(nvrtc, #name))

typedef struct {
  CUfunction function;
  unsigned threads, width, height;
  int cameras; /* whose bytes one launch moves as if they were one frame's */
  Ring inputs, outputs;
} Floor;

static GModule *open_nvrtc(void) {
  const char *names[] = {g_getenv("GST_CUDA_NVRTC_LIBNAME"), "libnvrtc.so", "libnvrtc.so.13",
                         "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"};
  GModule *nvrtc = NULL;
  for (guint i = 0; i < G_N_ELEMENTS(names) && !nvrtc; i++)
    nvrtc = names[i] ? g_module_open(names[i], G_MODULE_BIND_LAZY) : NULL;
  fail_unless(nvrtc, "there is no NVRTC");
  return nvrtc;
}

static CUmodule compile(const char *path) {
  GModule *nvrtc = open_nvrtc();
  g_autofree char *source = NULL;
  fail_unless(g_file_get_contents(path, &source, NULL, NULL), "cannot read %s", path);
  g_autofree char *architecture = g_strdup_printf(
      "-arch=sm_%d%d", device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  nvrtcProgram program;
  size_t size = 0;
  fail_if(NVRTC(nvrtcCreateProgram)(&program, source, "floor.cu", 0, NULL, NULL));
  fail_if(NVRTC(nvrtcCompileProgram)(program, 1, (const char *[]){architecture}));
  fail_if(NVRTC(nvrtcGetCUBINSize)(program, &size));
  g_autofree char *cubin = g_malloc(size);
  fail_if(NVRTC(nvrtcGetCUBIN)(program, cubin));
  NVRTC(nvrtcDestroyProgram)(&program);
  CUmodule module;
  CUDA(cuModuleLoadData(&module, cubin));
  return module;
}

static void enqueue(int frame, void *data) {
  const Floor *floor = data;
  struct {
    void *source, *target;
    unsigned width, height;
  } move = {ring_at(&floor->inputs, frame * floor->cameras), ring_at(&floor->outputs, frame),
            floor->width, floor->height};
  CUDA(cuLaunchKernel(floor->function, (floor->threads + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0,
                      driver()->stream, (void *[]){&move}, NULL));
}

void time_floor_kernel(Job *job) {
  static CUmodule module;
  if (!module)
    module = compile(job_text(job, "source"));
  const int cameras = job_cameras(job), written = job_int(job, "written") * cameras;
  Floor floor = {.cameras = cameras,
                 .inputs = ring_of_inputs(job),
                 .outputs = ring_new(job, MAX(written, WORD))};
  if (job_int(job, "by-pixel")) {
    CUDA(cuModuleGetFunction(&floor.function, module, "move_picture"));
    floor.width = job_int(job, "width");
    floor.height = job_int(job, "height");
    floor.threads = floor.width * floor.height / 8;
  } else {
    CUDA(cuModuleGetFunction(&floor.function, module, "move_words"));
    floor.width = job_int(job, "read") / WORD * cameras;
    floor.height = written / WORD;
    floor.threads = (MAX(floor.width, floor.height) + 3) / 4;
  }
  replay(job, enqueue, &floor);
  ring_free(&floor.inputs);
  ring_free(&floor.outputs);
}

void time_copy(Job *job) {
  const int copies = 20;
  g_auto(Ring) from = ring_new(job, job_int(job, "bytes"));
  g_auto(Ring) to = ring_new(job, from.size);
  for (int round = 0; round < job_int(job, "rounds"); round++) {
    gpu_finish();
    const gint64 start = g_get_monotonic_time();
    for (int i = 0; i < copies; i++)
      CUDA(cuMemcpyDtoD((CUdeviceptr)ring_at(&to, i), (CUdeviceptr)ring_at(&from, i), from.size));
    gpu_finish();
    answer_number("times", (double)(g_get_monotonic_time() - start) / copies);
  }
}
