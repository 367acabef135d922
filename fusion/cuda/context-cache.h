/* What all users of one CUcontext share. Freeing pinned memory, and loading or unloading a module,
 * wait for all work in the context and block other threads' calls meanwhile. A thread of our own
 * would therefore not hide them, so these things are kept for the next user instead. */
#pragma once

#include "fusion/cuda/driver.h"
#include "fusion/text.h"

#define FUSION_SPARE_PINNED_BYTES ((gsize)256 << 20)

typedef struct {
  FusionText glue;
  CUmodule module;
  CUfunction function;
  int users;
} FusionModule;

typedef struct {
  CUcontext handle;
  int references;

  GMutex lock; /* for the rest */
  CUstream stream;
  GHashTable *pinned_sizes; /* by address, spare or not */
  GQueue spare_pinned;      /* the latest first */
  gsize spare_bytes;
  GQueue modules; /* of FusionModule, the latest first */
} FusionContextCache;

/* The last release frees what is kept, and so waits for the context. */
FusionContextCache *fusion_context_cache_acquire(CUcontext handle);
void fusion_context_cache_release(FusionContextCache *cache);

/* Makes the context current, and this thread's calls harmless to another's graph capture. */
gboolean fusion_context_enter(FusionContextCache *cache, GError **error);
/* Saves two driver calls where all others only queue kernels and events, which no capture minds.
 * Before any other call, fusion_context_relax() makes up the difference. */
gboolean fusion_context_enter_to_queue(FusionContextCache *cache, GError **error);
void fusion_context_relax(void);
void fusion_context_leave(void);

/* The rest need an entered context. */
FusionContextCache *fusion_context_cache_current(void);
/* A stream that waits for no other, for short work that belongs to no job. */
CUresult fusion_context_stream(CUstream *stream);
CUresult fusion_context_alloc_pinned(void **data, gsize size);
/* These wait for nothing, so the caller's work on the memory must be over. */
void fusion_context_free_pinned(void *data);
void fusion_context_free_device(CUdeviceptr address);
void fusion_module_free(gpointer module);
