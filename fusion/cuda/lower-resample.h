/* Chooses among the device functions of a resample. */
#pragma once

#include "fusion/cuda/functions.h"

/* Whether its input is to be staged in narrow codes, for bands. */
gboolean cuda_bands_stage(const CudaLowering *lowering, const FusionNode *node);
CudaDeviceFunction *cuda_lower_resample(CudaLowering *lowering, const FusionNode *node,
                                        CudaDeviceFunction *input);
/* Whether the resample filters whole rows of its input, which may have a stage for that. */
gboolean cuda_resample_reads_rows(const CudaLowering *lowering, const FusionNode *node);
