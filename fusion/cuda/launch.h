/* One kernel launch: the glue that composes its device functions, and its argument. */
#pragma once

#include "fusion/cuda/driver.h"
#include "fusion/picture.h"
#include "fusion/text.h"
#include "kernels/cuda/parameters.h"

typedef enum {
  FUSION_BIND_SOURCE,
  FUSION_BIND_TARGET,
  FUSION_BIND_COPY,
  FUSION_BIND_CUT,   /* the picture of a node, between two launches */
  FUSION_BIND_SAVED, /* a reducer's previous frame */
} FusionBindKind;

/* A place in the argument for addresses that can differ from frame to frame. */
typedef struct {
  FusionBindKind kind;
  int offset;          /* of an ImageParams or ReducerParams */
  int top;             /* rows to skip */
  const void *subject; /* the cut node, or the reducer */
} FusionBinding;

typedef struct {
  /* Set by the caller. */
  int argument_limit;
  gboolean is_subjob, slots_vary;                        /* see FusionSubjobShape */
  gboolean source_aligned, target_aligned, copy_aligned; /* all rows start on 16 bytes */

  FusionText glue;
  GByteArray *argument;
  GByteArray *overflow; /* what the argument has no room for; goes in device memory */
  GArray *bindings;
  unsigned blocks, shared_bytes;
  int n_buffers;
  int most_blocks; /* on a multiprocessor, as far as registers go */
} FusionLaunch;

void fusion_launch_reset(FusionLaunch *launch);
void fusion_launch_clear(FusionLaunch *launch);

/* Adds `size` bytes, zeroed or copied from `data`. Returns the offset that Context::table takes. */
int fusion_launch_add(FusionLaunch *launch, const void *data, gsize size);
/* Adds a table with an entry of `size` bytes for each of `slots`, and gives their zeroed memory,
 * which is valid until more is added. Returns the offset that Context::table takes. */
int fusion_launch_add_table(FusionLaunch *launch, int slots, gsize size, void *entries);
/* Valid until more is added. */
void *fusion_launch_at(FusionLaunch *launch, int offset);
void fusion_launch_bind(FusionLaunch *launch, FusionBinding binding);

/* Queues `function` on a grid of `columns` by `rows` blocks. */
gboolean fusion_launch_kernel(CUfunction function, unsigned columns, unsigned rows,
                              unsigned shared_bytes, void *argument, size_t size, CUstream stream,
                              GError **error);
