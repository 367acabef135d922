/* The warps of the geometry meta, whose stages lie after its records. */
#pragma once

#include "meta/records.h"
#include "placement.h"

/* Records that are still being written. */
typedef struct {
  GBytes *records;
  GArray *stages; /* of GstFusedWarp; NULL until a record has any */
} FusedGeometryDraft;

/* A record's size without the GstFusedWarpLink that it may have; a draft's have none. */
gsize fused_stages_unlinked_size(gsize record_size);
/* The warp of a record in `geometry`; NULL if it has none, or one that leaves the meta. */
const GstFusedWarp *fused_stages_of(GBytes *geometry, const GstFusedGeometry *record);
/* Gives the valid `record` of `draft` the map that is `first`, unless that is NULL, and then
 * `second`. The result is that map, until the next call. */
const GstFusedWarp *fused_stages_attach(FusedGeometryDraft *draft, GstFusedGeometry *record,
                                        const GstFusedWarp *first, const GstFusedWarp *second);
/* Empties `draft`, and returns the meta's bytes. */
GBytes *fused_stages_finish(FusedGeometryDraft *draft);
