/* The generator: writes the glue that composes a launch's device functions, and its argument. */
#pragma once

#include "fusion/cuda/route.h"

/* Returns how many words of partial tallies the launch needs. */
gsize fusion_generate(FusionLaunch *launch, const FusionGraph *graph, FusionRoute *routes,
                      int n_routes, const FusionDeviceInfo *device);
/* The whole source that the glue stands for. */
char *fusion_generate_source(const FusionText *glue);
