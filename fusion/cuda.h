/* The CUDA services that callers of the core need. Handles are the driver's, as plain pointers.
 * A build without CUDA has only fusion_cuda_available(), which fails. */
#pragma once

#include <glib.h>

/* Whether kernels can be compiled for and run on device `device_id` (-1: any). Fails with
 * FUSION_ERROR_NO_GPU or FUSION_ERROR_NO_COMPILER, naming what is missing. */
gboolean fusion_cuda_available(int device_id, GError **error);

/* A reference-counted CUcontext. `release(owner)` is called when the core has done with it.
 * Every function here pushes and pops it as needed. */
typedef struct FusionCudaContext FusionCudaContext;
FusionCudaContext *fusion_cuda_context_wrap(void *handle, gpointer owner, GDestroyNotify release);
/* The device's primary CUcontext, which PyTorch and TensorRT use too. Needs no NVRTC. */
FusionCudaContext *fusion_cuda_context_new_primary(int device_id, int *device, GError **error);
void *fusion_cuda_context_handle(const FusionCudaContext *context);
FusionCudaContext *fusion_cuda_context_ref(FusionCudaContext *context);
void fusion_cuda_context_unref(FusionCudaContext *context);

/* Device memory in `rows` of `*pitch` bytes. Freeing it waits only for `stream`, which may be NULL
 * for none, and not for the whole context as cuMemFree() does. */
void *fusion_cuda_device_alloc(FusionCudaContext *context, gsize row_bytes, gsize rows,
                               gsize *pitch, GError **error);
void fusion_cuda_device_free(FusionCudaContext *context, void *data, void *stream);

/* Page-locked host memory, which the GPU copies several times as fast. Freeing it waits for
 * nothing, so copies from it and to it must be over. */
void *fusion_cuda_pinned_alloc(FusionCudaContext *context, gsize size, GError **error);
void fusion_cuda_pinned_free(FusionCudaContext *context, void *data);

/* It does not take turns with the default stream, where an application may run its model. */
void *fusion_cuda_stream_new(FusionCudaContext *context, GError **error);
void fusion_cuda_stream_free(FusionCudaContext *context, void *stream);
gboolean fusion_cuda_stream_wait(FusionCudaContext *context, void *stream, GError **error);

/* Marks a point in a stream. It can be placed again and again. */
typedef struct FusionFence FusionFence;
FusionFence *fusion_fence_new(FusionCudaContext *context, GError **error);
void fusion_fence_free(FusionFence *fence);
gboolean fusion_fence_place(FusionFence *fence, void *stream, GError **error);
gboolean fusion_fence_wait(FusionFence *fence, GError **error);
/* Places `fence` and then waits for `earlier`, of the same context, with fewer driver calls. */
gboolean fusion_fence_relieve(FusionFence *fence, void *stream, FusionFence *earlier,
                              GError **error);
/* Makes later work on `stream` wait for the fence, without blocking the caller. */
gboolean fusion_fence_hold_stream(FusionFence *fence, void *stream, GError **error);
