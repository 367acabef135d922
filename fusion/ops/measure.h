/* The measure operation, as the runner sees it. */
#pragma once

#include "fusion/planner.h"

/* The taps that one measure operation has in a graph. */
typedef struct {
  const FusionOp *op;
  int n_planes;
  FusionOutput *planes[2]; /* the picture's own channels */
  FusionOutput *luma, *laplacian;
} FusionProbe;

FusionProbe fusion_measure_attach(FusionStep *step);
/* Turns the filled taps into statistics. */
void fusion_measure_read(const FusionProbe *probe, gboolean has_previous_frame,
                         const FusionReadout *readout);
