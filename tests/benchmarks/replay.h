/* Times kernels without the host: a graph of launches over rotating buffers, replayed. */
#pragma once

#include "tests/benchmarks/worker.h"

#include <cuda.h>
#include <gmodule.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(F) \
  F(cuCtxSetCurrent) F(cuCtxSynchronize) F(cuDeviceGetName) F(cuDeviceGetAttribute) \
  F(cuDriverGetVersion) F(cuGetErrorName) F(cuMemAlloc) F(cuMemFree) F(cuMemGetInfo) \
  F(cuMemcpyHtoD) F(cuMemcpyDtoH) F(cuMemcpyDtoD) F(cuMemsetD8) F(cuStreamCreate) \
  F(cuStreamBeginCapture) F(cuStreamEndCapture) F(cuGraphInstantiateWithFlags) F(cuGraphLaunch) \
  F(cuGraphDestroy) F(cuGraphExecDestroy) F(cuEventCreate) F(cuEventRecord) \
  F(cuEventSynchronize) F(cuEventDestroy) F(cuModuleLoadData) F(cuModuleGetFunction) \
  F(cuLaunchKernel)
/* clang-format on */

typedef struct {
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
  DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
  CUcontext context;
  CUstream stream;
} Driver;

/* Loads it, and makes the primary context current on this thread. */
const Driver *driver(void);
#define CUDA(call) must_be_success(driver()->call, #call)
void must_be_success(CUresult result, const char *call);
int device_attribute(CUdevice_attribute attribute);
void *must_find(GModule *library, const char *name);

/* Buffers of one size in device memory. Frame numbers wrap around. */
typedef struct {
  CUdeviceptr start;
  gsize size, spacing;
  int count;
} Ring;

/* The frames in one launch. */
static inline int job_cameras(Job *job) {
  return MAX(1, job_int(job, "cameras"));
}

/* Zeroed, with as many buffers as the job's "ring". */
Ring ring_new(Job *job, gsize size);
/* Has that many for each camera, and each holds the job's "input". */
Ring ring_of_inputs(Job *job);
void ring_zero(const Ring *ring);
guint8 *ring_at(const Ring *ring, int frame);
/* Saves the last launch's buffer as the job's output. */
void ring_save(const Ring *ring, Job *job);
void ring_free(Ring *ring);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ring, ring_free)

/* Answers "times": microseconds a frame for each of the job's "rounds" of "launches".
 * `enqueue` puts one launch's work on driver()->stream. */
void replay(Job *job, void (*enqueue)(int frame, void *data), void *data);
