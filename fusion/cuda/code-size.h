/* How much code a pass plan makes, as the milliseconds that NVRTC is likely to take over it.
 * Reducers are left out: no cut makes them smaller. */
#pragma once

#include "fusion/cuda/pass-plan.h"

/* A pass is the dearer the more it has above the first, and joins a kernel up to the second. */
#define CUDA_QUICK_CODE 1400
#define CUDA_MOST_CODE 2000
/* The passes with reducers in one kernel. Each takes over half a second. */
#define CUDA_MOST_MEASURING 3

double cuda_code_size(const CudaPassPlan *plan);
