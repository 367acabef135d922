/* Shortcuts: quicker ways that are less precise, and where the precision bounds allow them. */
#pragma once

#include "fusion/cuda/driver.h"
#include "fusion/graph.h"

typedef enum {
  CUDA_NARROW_CUTS = 1 << 0, /* in 16 bits of fixed point */
  /* On the matrix units: */
  CUDA_BANDED_READS = 1 << 1, /* resamples of the source */
  CUDA_BANDED_CUTS = 1 << 2,  /* resamples of narrow cuts */
  CUDA_BANDED_STENCILS = 1 << 3,
  CUDA_BANDED_STAGES = 1 << 4, /* with CUDA_BANDED_CUTS: the same where the picture is not cut */
  CUDA_FINE_STENCILS = 1 << 5, /* slower and more precise, in place of CUDA_BANDED_STENCILS */
  CUDA_BANDS = CUDA_BANDED_READS | CUDA_BANDED_CUTS | CUDA_BANDED_STENCILS | CUDA_BANDED_STAGES |
               CUDA_FINE_STENCILS,
} CudaShortcuts;

#define CUDA_NARROW_PACKING                                                                        \
  ((FusionPacking){FUSION_U16, 16, .components = {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}, {3, 0, 1}}})

/* Those that can be taken wherever they apply, however the graph is cut. */
CudaShortcuts cuda_shortcuts_allowed(const FusionGraph *graph, const FusionDeviceInfo *device);

gboolean cuda_narrows_cut(CudaShortcuts shortcuts, const FusionNode *node);
/* The bits after the point, if it does. */
int cuda_narrow_fraction(const FusionNode *node);
FusionPacking cuda_cut_packing(CudaShortcuts shortcuts, const FusionNode *node);
/* Unless its input is the source, that must be cut or staged in narrow codes. */
gboolean cuda_bands_resample(CudaShortcuts shortcuts, const FusionNode *node);
/* `node` is the half along the rows, whose input is the half down the columns. */
gboolean cuda_bands_stencil(CudaShortcuts shortcuts, const FusionNode *node);

const FusionNode *cuda_stencil_pad(const FusionNode *node);
/* What the halves count from, in which a banded stencil's padded picture is staged. */
double cuda_stencil_middle(const FusionNode *node);
/* The sum of a convolution's weights, without their signs. */
double cuda_stencil_gain(const FusionStencilNode *stencil);
