/* Which cuts are kept in 16-bit fixed point, which halves the bytes that their readers wait for. */
#pragma once

#include "fusion/cuts.h"

/* Where a cut is, and how it is stored. */
typedef struct {
  FusionImage image;
  float steps; /* of 16 bits to a value of 1; 0 for floats */
  float spare; /* the steps that a reader may be off by, beyond the rounding */
} StoredCut;

/* By node id: whether a cut there is large enough to gain, has the bounds for it, and changes no
 * rounding that an output shows. The caller frees the list. */
gboolean *cuts_that_may_be_narrow(const FusionGraph *graph);
/* Narrows those that may be, unless that takes an output near its bounds. `stored` is by node id.
 */
void narrow_cuts(const FusionGraph *graph, const FusionCuts *cuts, StoredCut *stored);

static inline guint8 *cut_address(const StoredCut *cut, int channel, int slot, int x, int y) {
  const FusionImage *image = &cut->image;
  return image->data[channel] + slot * image->slot_stride[channel] + y * image->stride[channel] +
         x * (cut->steps != 0 ? sizeof(guint16) : sizeof(float));
}
