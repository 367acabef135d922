#include "fusion/cuda/workspace.h"

static gboolean check_allocation(CUresult result, gsize size, const char *kind, GError **error) {
  if (result == CUDA_SUCCESS)
    return TRUE;
  g_autofree char *action =
      g_strdup_printf("allocate %" G_GSIZE_FORMAT " bytes of %s memory", size, kind);
  return fusion_cuda_check(result, action, error);
}

gboolean fusion_workspace_reserve(FusionWorkspace *space, gsize size, guint8 fill, CUstream stream,
                                  GError **error) {
  if (size <= space->size)
    return TRUE;
  fusion_workspace_clear(space);
  if (check_allocation(fusion_cu.MemAlloc(&space->device, size), size, "device", error) &&
      fusion_cuda_check(fusion_cu.MemsetD8Async(space->device, fill, size, stream), "clear memory",
                        error)) {
    space->size = size;
    return TRUE;
  }
  fusion_workspace_clear(space);
  return FALSE;
}

gboolean fusion_workspace_reserve_pinned(FusionWorkspace *space, gsize size, GError **error) {
  if (size <= space->size)
    return TRUE;
  fusion_workspace_clear(space);
  CUresult result = fusion_cu.MemHostAlloc(&space->host, size, CU_MEMHOSTALLOC_DEVICEMAP);
  if (result == CUDA_SUCCESS)
    result = fusion_cu.MemHostGetDevicePointer(&space->device, space->host, 0);
  space->size = result == CUDA_SUCCESS ? size : 0;
  return check_allocation(result, size, "pinned", error);
}

/* Freeing waits for the work that is queued, so nothing can still be using the memory. */
void fusion_workspace_clear(FusionWorkspace *space) {
  if (space->host)
    fusion_cu.MemFreeHost(space->host);
  else if (space->device)
    fusion_cu.MemFree(space->device);
  *space = (FusionWorkspace){0};
}
