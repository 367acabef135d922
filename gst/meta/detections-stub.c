/* For a GStreamer without the analytics library. */
#include "meta/detections.h"

gboolean fused_meta_holds_detections(GType api) {
  return FALSE;
}

void fused_detections_list(GstBuffer *buffer, GArray *regions) {}

void fused_detection_get_oriented(GstBuffer *buffer, guint id, GstFusedBox *box, double *angle) {}

FusedDetections *fused_detections_new(GstBuffer *buffer) {
  return NULL;
}

void fused_detections_free(FusedDetections *detections) {}

void fused_detections_map(FusedDetections *detections, const FusedStep *step,
                          const FusedShownBox *shown, guint n_shown, GstBuffer *to) {}
