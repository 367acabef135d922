/* A graph in words. Windows and other values that may change every frame are left out. */
#pragma once

#include "fusion/graph.h"

typedef struct {
  GArray *shape, *next_shape; /* the numbers that the text follows from */
  GString *text;
} FusionDescription;

/* Returns whether the text changed. Formats nothing if it does not. All zero is a valid start. */
gboolean fusion_description_update(FusionDescription *description, const FusionGraph *graph);
void fusion_description_clear(FusionDescription *description);
