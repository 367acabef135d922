/* Resampling at extreme ratios, for a back end with many more threads than the result has pixels.
 */
#pragma once

#include "fusion/builder.h"

/* Builds the resample `draft`. If the builder asks for that and its windows are long, it becomes
 * one node for each axis, so that a picture with all the samples of the second lies between them.
 */
FusionNode *fusion_build_resample(FusionBuilder *builder, const FusionNode *draft);
