/* Lowering: chooses the device functions that compute a node within one pass plan. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* Users in one coordinate space ask for rectangles a fixed distance apart, so they can share a
 * buffer. */
typedef struct {
  int space;
  gboolean for_stencil;
} CudaUse;

typedef struct CudaKnown CudaKnown;
struct CudaKnown {
  const FusionNode *node;
  CudaUse use;
  CudaDeviceFunction *fn;
  CudaKnown *next;
};

typedef struct {
  CudaPassPlan *plan;
  FusionArena *arena;
  const FusionChoices *choices;
  CudaKnown *known;
  int n_spaces, room;
} CudaLowering;

CudaDeviceFunction *cuda_function_for(CudaLowering *lowering, const FusionNode *node, CudaUse use);
/* The first input of `node`, in a form that any thread can read at many taps. */
CudaDeviceFunction *cuda_input_for_taps(CudaLowering *lowering, const FusionNode *node);
CudaDeviceFunction *cuda_lower_resample(CudaLowering *lowering, const FusionNode *node);

/* A new function of one input. `cost` leaves out the input's. */
CudaDeviceFunction *cuda_wrap(CudaLowering *lowering, const CudaDeviceFunctionClass *class,
                              const FusionNode *node, CudaDeviceFunction *input, double cost);
CudaDeviceFunction *cuda_called(CudaLowering *lowering, CudaDeviceFunction *input);
CudaDeviceFunction *cuda_widened(CudaLowering *lowering, CudaDeviceFunction *narrow);

FusionShape cuda_patch_or(const CudaLowering *lowering, FusionShape patch, FusionShape fallback);
gboolean cuda_is_unbuffered(const CudaLowering *lowering, const FusionNode *node);
