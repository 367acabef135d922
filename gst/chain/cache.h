/* What an element makes anew only when its input or settings change. The core remembers a plan by
 * the address of the fused operation, so steady frames must get the very same one. */
#pragma once

#include "chain/chain.h"
#include "step.h"

/* Each result lies beside references to what it was made from. */
typedef struct {
  FusedChainInfo *source_info;
  FusionOp *read;
  int read_left, read_top;
  gboolean read_is_interlaced;
  FusedChainInfo *info_in, *info_out;
  FusionOp *op_in, *op_own, *op_out;
  FusedStep *geometry_step;
  GBytes *geometry_in, *geometry_out;
  gboolean has_warned_of_depth;
} FusedCache;

/* All results are borrowed from the cache. */

/* The chain that an element with `options` extends: the one that is deferred in `buffer` if it can
 * go on, else a new one that reads `buffer`. */
gboolean fused_cache_open_chain(FusedCache *cache, GstElement *element,
                                const FusedExecOptions *options, GstBuffer *buffer,
                                const FusedCaps *caps, FusedChain *chain, GError **error);
/* A chain that reads `buffer`. The caller fills in its `source_caps`. */
gboolean fused_cache_start_chain(FusedCache *cache, GstBuffer *buffer, const FusedCaps *caps,
                                 FusedChain *chain, GError **error);
FusedChainInfo *fused_cache_extend_info(FusedCache *cache, FusedChainInfo *upstream,
                                        GstElement *element, const FusedExecOptions *options,
                                        FusedDevice *device);
/* For when the options or the device change. */
void fused_cache_forget_info(FusedCache *cache);
/* `upstream` is NULL for a stack's first operation. */
FusionOp *fused_cache_fuse(FusedCache *cache, FusionOp *upstream, FusionOp *own);
GBytes *fused_cache_geometry(FusedCache *cache, FusedStep *step, GBytes *upstream);
void fused_cache_clear(FusedCache *cache);
