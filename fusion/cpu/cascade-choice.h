/* How far back a cascade goes: as far as its wider filter costs less than the pictures it saves. */
#pragma once

#include "fusion/cpu/cascade.h"
#include "kernels/cpu/kernels.h"

/* All zero is fit to begin. */
typedef struct {
  const CpuKernels *kernels;
  const gboolean *is_cut;
  GArray *notes; /* by node id */
  guint pass;    /* notes of earlier ones are stale */
} CascadeChoice;

/* Comes before the choices of each pass. */
void cascade_choice_begin(CascadeChoice *self, const CpuKernels *kernels, int n_nodes,
                          const gboolean *is_cut);
/* Whether the cascade should take in its input: a stage, or a map that then follows it. */
gboolean cascade_goes_on(CascadeChoice *self, const Cascade *cascade);
void cascade_choice_clear(CascadeChoice *self);
