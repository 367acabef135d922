/* Lowering: chooses the device functions that compute a node within one pass plan. */
#pragma once

#include "fusion/cuda/functions.h"

/* Users in one coordinate space ask for rectangles a fixed distance apart, so they can share a
 * buffer. */
typedef struct {
  int space;
  gboolean for_stencil;
} CudaUse;

CudaDeviceFunction *cuda_function_for(CudaLowering *lowering, const FusionNode *node, CudaUse use);
