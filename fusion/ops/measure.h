/* The measure operation, as the runner sees it. */
#pragma once

#include "fusion/planner.h"

/* The reducers that one measure operation has in a graph. */
typedef struct {
  const FusionOp *op;
  int n_planes;
  FusionOutput *planes[FUSION_MAX_PARTS]; /* the picture's own channels */
  FusionOutput *luma, *laplacian;
} FusionMeasureOutputs;

FusionMeasureOutputs fusion_measure_attach(FusionPlannedOp *planned);
/* Turns the filled reducers into statistics. */
void fusion_measure_read(const FusionMeasureOutputs *outputs, gboolean has_previous_frame,
                         const FusionReadout *readout);
