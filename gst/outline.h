/* What a slot shows of a box through a map that turns or bends it. */
#pragma once

#include "fused/meta.h"

/* The upright box around the points of `picture` that `warp` takes into `box`. FALSE if none. */
gboolean fused_outline_find(const GstFusedWarp *warp, const GstFusedBox *picture,
                            const GstFusedBox *box, GstFusedBox *shown);
