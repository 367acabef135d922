/* The boxes that a buffer carries: ROI metas, and analytics detections where GStreamer has them. */
#pragma once

#include "meta/region.h"

typedef struct {
  GQuark types; /* with commas between them; "*" is any, and 0 none */
  guint min_size;
  double min_confidence;
} FusedRoiFilter;

/* Appends a FusedRegion to `regions` for each box that passes `filter`, moved into the slot of `in`
 * that holds its centre. `rois`, unless NULL, gets all ROI metas, by their origin's index. */
void fused_roi_collect(GstBuffer *buffer, const FusedRoiFilter *filter, const FusionPicture *in,
                       GArray *regions, GPtrArray *rois);

gboolean fused_meta_holds_boxes(GType api);

/* A buffer's boxes, indexed so that each output buffer costs no more than what it shows. */
typedef struct FusedBoxes FusedBoxes;

/* For `step` and those linked after it. `buffer` is borrowed, and must outlive every mapping. */
FusedBoxes *fused_boxes_new(GstBuffer *buffer, const FusedStep *step);
void fused_boxes_free(FusedBoxes *boxes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FusedBoxes, fused_boxes_free)

/* Adds the boxes to those that `to` has, in each valid slot of `step` that shows them. A box of the
 * type that the slots were cut from goes only into its own. */
void fused_boxes_map(FusedBoxes *boxes, const FusedStep *step, GstBuffer *to);
