#include "fusion/cuda/block.h"

#include "fusion/cuda/workspace.h"

typedef struct {
  FusionBlock block;
  FusionCudaContext *context;
  FusionWorkspace space;
} CudaBlock;

/* No job's stream is known here, so copies are over before anything else starts. */
static gboolean finish_copy(CUresult result, GError **error) {
  return fusion_cuda_check(result == CUDA_SUCCESS ? fusion_cu.StreamSynchronize(NULL) : result,
                           "copy the previous frame", error);
}

static gboolean read_block(const FusionBlock *block, void *to, gsize size, GError **error) {
  const CudaBlock *self = (const CudaBlock *)block;
  if (!fusion_cuda_push(self->context, error))
    return FALSE;
  gboolean copied =
      finish_copy(fusion_cu.MemcpyDtoHAsync(to, self->space.device, size, NULL), error);
  fusion_cuda_pop();
  return copied;
}

static void free_block(FusionBlock *block) {
  CudaBlock *self = (CudaBlock *)block;
  if (fusion_cuda_push(self->context, NULL)) {
    fusion_workspace_clear(&self->space);
    fusion_cuda_pop();
  }
  fusion_cuda_context_unref(self->context);
  g_free(self);
}

FusionBlock *fusion_cuda_block_new(FusionCudaContext *context, const void *contents, gsize size,
                                   GError **error) {
  FusionWorkspace space = {0};
  if (!fusion_cuda_push(context, error))
    return NULL;
  if (!fusion_workspace_reserve(&space, size, 0, NULL, error) ||
      !finish_copy(contents ? fusion_cu.MemcpyHtoDAsync(space.device, contents, size, NULL)
                            : CUDA_SUCCESS,
                   error))
    fusion_workspace_clear(&space);
  fusion_cuda_pop();
  if (!space.size)
    return NULL;
  CudaBlock *block = g_new(CudaBlock, 1);
  *block = (CudaBlock){{fusion_device_pointer(space.device), read_block, free_block},
                       fusion_cuda_context_ref(context),
                       space};
  return &block->block;
}
