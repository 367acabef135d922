/* Keeps input buffers alive until the GPU has read them, without stopping the stream for it. */
#pragma once

#include "device.h"

typedef struct FusedKeeper FusedKeeper;

FusedKeeper *fused_keeper_new(FusionCudaContext *context, GError **error);
/* Waits for the work, and lets everything go. */
void fused_keeper_drain(FusedKeeper *keeper);
void fused_keeper_free(FusedKeeper *keeper);

/* Holds `buffer` until the work now on `stream` is done. Drain before changing streams. */
void fused_keeper_hold(FusedKeeper *keeper, GstBuffer *buffer, void *stream);
