/* YUV to 8-bit RGB at one size, which one fixed-point row function does from source to target. */
#pragma once

#include "fusion/cpu/row-node.h"

struct YuvToRgb {
  const FusionNode *luma, *chroma;           /* READ nodes */
  const FusionNode *resample;                /* of chroma */
  const FusionNode *fields;                  /* between those two, or NULL */
  const FusionNode *luma_move, *chroma_move; /* both NULL, or one flip or turn before the map */
  gboolean blue_first;
  int offsets[3]; /* of R, G and B in a pixel */
  CpuYuvRow row;
};

/* Whether `output` is such a conversion. If it is not written, its colours go to planes. */
gboolean yuv_match(YuvToRgb *yuv, const FusionOutput *output);
/* The row that starts at pixel (x, y) of `slot`, with its R, G and B going to `colors`. All three
 * are as before any move. The row `lookahead` below it is prefetched. */
CpuYuvRow *yuv_aim(YuvToRgb *yuv, const FusionImage *source, int slot, int x, int y, int lookahead,
                   guint8 *const *colors);

/* Pixels as the output has them, in four bytes each, before the move. */
extern const RowNodeClass yuv_row_class;
