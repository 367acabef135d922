/* The CUDA driver, loaded at run time so that one binary serves with and without a GPU. */
#pragma once

#include <cuda.h>

#include "fusion/cuda.h"

/* Each function, and the symbol of the version that we call. */
#define FUSION_DRIVER_FUNCTIONS(X)                                                                 \
  X(Init, cuInit, (unsigned))                                                                      \
  X(DriverGetVersion, cuDriverGetVersion, (int *))                                                 \
  X(GetErrorName, cuGetErrorName, (CUresult, const char **))                                       \
  X(GetErrorString, cuGetErrorString, (CUresult, const char **))                                   \
  X(DeviceGetCount, cuDeviceGetCount, (int *))                                                     \
  X(DeviceGet, cuDeviceGet, (CUdevice *, int))                                                     \
  X(DeviceGetAttribute, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice))               \
  X(PrimaryRetain, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                              \
  X(PrimaryRelease, cuDevicePrimaryCtxRelease_v2, (CUdevice))                                      \
  X(CtxPush, cuCtxPushCurrent_v2, (CUcontext))                                                     \
  X(CtxPop, cuCtxPopCurrent_v2, (CUcontext *))                                                     \
  X(CtxGetDevice, cuCtxGetDevice, (CUdevice *))                                                    \
  X(ExchangeCaptureMode, cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *))               \
  X(MemAllocPitch, cuMemAllocPitch_v2, (CUdeviceptr *, size_t *, size_t, size_t, unsigned))        \
  X(MemFreeAsync, cuMemFreeAsync, (CUdeviceptr, CUstream))                                         \
  X(MemAlloc, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                              \
  X(MemFree, cuMemFree_v2, (CUdeviceptr))                                                          \
  X(MemHostAlloc, cuMemHostAlloc, (void **, size_t, unsigned))                                     \
  X(MemHostGetDevicePointer, cuMemHostGetDevicePointer_v2, (CUdeviceptr *, void *, unsigned))      \
  X(MemFreeHost, cuMemFreeHost, (void *))                                                          \
  X(MemsetD8Async, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                \
  X(MemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))          \
  X(MemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                \
  X(Memcpy2DAsync, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *, CUstream))                          \
  X(PointerGetAttributes, cuPointerGetAttributes,                                                  \
    (unsigned, CUpointer_attribute *, void **, CUdeviceptr))                                       \
  X(StreamCreate, cuStreamCreate, (CUstream *, unsigned))                                          \
  X(StreamDestroy, cuStreamDestroy_v2, (CUstream))                                                 \
  X(StreamSynchronize, cuStreamSynchronize, (CUstream))                                            \
  X(StreamWaitEvent, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                             \
  X(EventCreate, cuEventCreate, (CUevent *, unsigned))                                             \
  X(EventDestroy, cuEventDestroy_v2, (CUevent))                                                    \
  X(EventRecord, cuEventRecord, (CUevent, CUstream))                                               \
  X(EventSynchronize, cuEventSynchronize, (CUevent))                                               \
  X(ModuleLoadData, cuModuleLoadData, (CUmodule *, const void *))                                  \
  X(ModuleUnload, cuModuleUnload, (CUmodule))                                                      \
  X(ModuleGetFunction, cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                \
  X(FuncSetAttribute, cuFuncSetAttribute, (CUfunction, CUfunction_attribute, int))                 \
  X(LaunchKernel, cuLaunchKernel,                                                                  \
    (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,   \
     void **, void **))

typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FUSION_DECLARE(name, symbol, parameters) CUresult(*name) parameters;
  FUSION_DRIVER_FUNCTIONS(FUSION_DECLARE)
#undef FUSION_DECLARE
} FusionDriver;

/* Filled once fusion_driver_load() has succeeded. */
extern FusionDriver fusion_cu;
gboolean fusion_driver_load(GError **error);

/* TRUE for success; else sets an error: "CUDA could not `action`: ...". */
gboolean fusion_cuda_check(CUresult result, const char *action, GError **error);

gboolean fusion_cuda_is_pinned(const void *data);

typedef struct {
  int architecture; /* 90 for compute capability 9.0 */
  int multiprocessors;
  int shared_bytes; /* the most that one block may have */
} FusionDeviceInfo;

/* For tests, GST_FUSED_CUDA_ARCH makes every GPU pass for an older one. 0 if it is not set. */
int fusion_pretended_architecture(void);
gboolean fusion_device_pretend(FusionDeviceInfo *info, GError **error);

/* As it pretends to be. */
gboolean fusion_device_describe(CUdevice device, FusionDeviceInfo *info, GError **error);
/* -1 is the first. */
gboolean fusion_device_find(int device_id, CUdevice *device, GError **error);

gboolean fusion_cuda_push(FusionCudaContext *context, GError **error);
/* See fusion_context_enter_to_queue(). */
gboolean fusion_cuda_push_to_queue(FusionCudaContext *context, GError **error);
void fusion_cuda_pop(void);
