/* A graph in words. Windows and other values that may change every frame are left out. */
#pragma once

#include "fusion/graph.h"
#include "fusion/text.h"

void fusion_describe(FusionText *text, const FusionGraph *graph);
