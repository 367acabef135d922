/* GStreamer's analytics meta: its detections, and the results that are related to them, such as
 * classes, tracks and masks. Without the analytics library, no buffer has any. */
#pragma once

#include "meta/region.h"

gboolean fused_meta_holds_detections(GType api);
/* Appends a FusedRegion for each detection. That of an oriented one is the upright box around it.
 */
void fused_detections_list(GstBuffer *buffer, GArray *regions);
/* The detection `id` before it is turned clockwise about its centre by `angle`, in radians. Leaves
 * both alone where GStreamer has no oriented boxes. */
void fused_detection_get_oriented(GstBuffer *buffer, guint id, GstFusedBox *box, double *angle);

typedef struct FusedDetections FusedDetections;

/* Borrows `buffer`. NULL if it has no analytics meta. */
FusedDetections *fused_detections_new(GstBuffer *buffer);
void fused_detections_free(FusedDetections *detections);

/* Adds to `to` the `shown` detections, which are in the order of their ids, the results that belong
 * to them or to no detection at all, and the relations among these. */
void fused_detections_map(FusedDetections *detections, const FusedStep *step,
                          const FusedShownBox *shown, guint n_shown, GstBuffer *to);
