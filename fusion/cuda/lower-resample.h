/* Chooses among the device functions of a resample. */
#pragma once

#include "fusion/cuda/functions.h"

CudaDeviceFunction *cuda_lower_resample(CudaLowering *lowering, const FusionNode *node,
                                        CudaDeviceFunction *input);
