/* How long a pass plan takes with the tile that it has. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* On one multiprocessor at a time. */
int cuda_resident_blocks(const CudaPassPlan *plan, const FusionDeviceInfo *device);
double cuda_estimate_cycles(const CudaPassPlan *plan, const FusionDeviceInfo *device, double tiles);
