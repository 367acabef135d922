/* Runs jobs on one CUDA context, in order with the streams of their input and output. */
#pragma once

#include "device.h"

/* For one thread at a time. Freeing it waits for its work. */
typedef struct FusedGpu FusedGpu;
FusedGpu *fused_gpu_new(FusedDevice *device, GError **error);
void fused_gpu_free(FusedGpu *gpu);

/* Work goes on the target's stream, so that consumers find it there; with none, it is waited for.
 * `source` and `target` are NULL unless they are on the device. `input` holds the source. */
gboolean fused_gpu_run(FusedGpu *gpu, FusionJob *job, GstBuffer *input, GstMemory *source,
                       GstMemory *target, FusionReport *report, GError **error);
