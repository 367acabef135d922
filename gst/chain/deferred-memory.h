/* The deferred frame: a read-only memory that holds a chain in place of pixels. A fused neighbour
 * extends the chain; anyone who maps the memory gets it computed, once, in the default layout. */
#pragma once

#include "chain/executor.h"

void fused_deferred_register(void);

/* The allocation meta by which a fused element tells upstream that it takes such frames. It is
 * tagged `memory`, so an element that copies pixels strips it. */
GType fused_deferred_api(void);

/* Each memory holds its allocator, so threads that shared one would contend for its count. */
GstAllocator *fused_deferred_allocator_new(void);
GstMemory *fused_deferred_new(GstAllocator *allocator, const FusedChain *chain,
                              const FusedCaps *caps, FusedExecutor *executor);
gboolean fused_memory_is_deferred(const GstMemory *memory);
/* The chain in `buffer`, if that is one whole deferred memory; else NULL. */
const FusedChain *fused_deferred_peek(GstBuffer *buffer);
