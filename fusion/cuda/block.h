/* Device memory that holds its context, and so may outlive a back end. */
#pragma once

#include "fusion/backend.h"

FusionBlock *fusion_cuda_block_new(FusionCudaContext *context, const void *contents, gsize size,
                                   GError **error);
