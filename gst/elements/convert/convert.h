/* The settings of fusedconvert. */
#pragma once

#include "base/transform.h"
#include "caps/light.h"

typedef struct {
  FusedSettings base;
  int layout, channels; /* places in element.c's tables; 0 is auto */
  double scale;
  FusedArray *mean, *std;
  int demosaic;
  FusedToneMap tone_map;
  guint background;
} FusedConvert;

/* The name of a normalising property that is not at its default, or NULL. */
static inline const char *fused_convert_normalising_property(const FusedConvert *settings) {
  return !fused_array_is_all(settings->mean, 0)  ? "mean"
         : !fused_array_is_all(settings->std, 1) ? "std"
         : settings->scale != 1                  ? "scale"
                                                 : NULL;
}

/* likely-slips.c */

void fused_convert_warn_of_slips(GstFusedElement *self, const FusedConvert *settings,
                                 const FusedNegotiated *negotiated);
