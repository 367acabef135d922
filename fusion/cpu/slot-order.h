/* The order in which a pass takes its slots. Windows that overlap follow each other, so that what
 * they share is still in the cache. */
#pragma once

#include "fusion/graph.h"

/* Appends each of the pass's slots to `order`, an array of int. */
void slot_order_append(GArray *order, const FusionPass *pass, const gboolean *is_cut);
