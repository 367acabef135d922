/* Adds device functions to a pass plan. */
#pragma once

#include "fusion/cuda/pass-plan.h"

typedef struct CudaKnown CudaKnown;

typedef struct {
  CudaPassPlan *plan;
  FusionArena *arena;
  const FusionChoices *choices;
  CudaKnown *known;
  int n_spaces, room;
} CudaLowering;

/* `cost` leaves out the inputs'. The new function takes its bulk, level and patch from them. */
CudaDeviceFunction *cuda_add_function(CudaLowering *lowering, const CudaDeviceFunctionClass *class,
                                      const FusionNode *node, CudaDeviceFunction *const *inputs,
                                      int n_inputs, double cost);
/* The same, of one input. */
CudaDeviceFunction *cuda_wrap(CudaLowering *lowering, const CudaDeviceFunctionClass *class,
                              const FusionNode *node, CudaDeviceFunction *input, double cost);
CudaDeviceFunction *cuda_called(CudaLowering *lowering, CudaDeviceFunction *input);
CudaDeviceFunction *cuda_widened(CudaLowering *lowering, CudaDeviceFunction *narrow, int fraction);
/* `edge` is a FusionEdge, or -1. */
CudaDeviceFunction *cuda_staged(CudaLowering *lowering, CudaDeviceFunction *input, int edge);

FusionShape cuda_patch_or(const CudaLowering *lowering, FusionShape patch, FusionShape fallback);
gboolean cuda_is_unbuffered(const CudaLowering *lowering, const FusionNode *node);
