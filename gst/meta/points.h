/* The points that an ROI meta carries, in a parameter called `quad` or `landmarks`. */
#pragma once

#include "step.h"

#define FUSED_QUAD_PARAM "quad"
#define FUSED_LANDMARKS_PARAM "landmarks"

/* FALSE, leaving `*number` alone, if `value` holds none. */
gboolean fused_value_get_number(const GValue *value, double *number);

/* Sets `points`, an array of double, to the x and y of each. FALSE unless `param` has a flat array
 * of such pairs. */
gboolean fused_points_read(const GstStructure *param, GArray *points);
/* A copy of any parameter, with its points where `slot` shows them; NaN for one that it cannot. */
GstStructure *fused_points_map_param(const GstStructure *param, const FusedStep *step, int slot);
