/* How much code a pass plan makes, as the milliseconds that NVRTC is likely to take over it.
 * Reducers are left out: no cut makes them smaller, and a measure never costs a launch. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* A pass is the dearer the more it has above the first, and joins a kernel up to the second. */
#define CUDA_QUICK_CODE 1400
#define CUDA_MOST_CODE 2000

double cuda_code_size(const CudaPassPlan *plan);
