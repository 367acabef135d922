/* The GPU as tests see it, through libgstcuda and the driver, never through the product. */
#pragma once

#include <gst/gst.h>

#define CUDA_VIDEO "video/x-raw(memory:CUDAMemory)"
#define CUDA_TENSOR "other/tensors(memory:CUDAMemory)"

/* NULL if there is a GPU, else a reason that starts with "no GPU". A GPU's primary context is kept
 * from then on, so that each pipeline need not create it again. */
const char *test_gpu_missing(void);
void test_gpu_release(void);

/* Device 0's primary context as a GstCudaContext, borrowed. */
GstObject *test_gpu_context(void);
/* Gives that context to a pipeline. */
void test_gpu_share_context(GstElement *pipeline);

gboolean test_caps_are_cuda(const GstCaps *caps);
gboolean test_buffer_is_cuda(GstBuffer *buffer);

/* An inactive GstCudaBufferPool of that context, or NULL for caps that libgstcuda cannot hold. */
GstBufferPool *test_gpu_pool(GstCaps *caps);

/* GstCudaBufferPool's type, and a new pool of a subtype of it in that context. */
GType test_gpu_pool_type(void);
GstBufferPool *test_gpu_pool_of_type(GType subtype);

/* Takes `buffer` and returns it in CUDA memory, with its metas. A frame with a video meta keeps its
 * strides and offsets. One without is pitched, as a decoder's is. */
GstBuffer *test_gpu_upload(GstBuffer *buffer, GstCaps *caps);
