/* GstFusedGeometryMeta: where each slot's pixels lay in the source frame. */
#pragma once

#include "memory/layout.h"
#include "meta/records.h"
#include "meta/stages.h"
#include "step.h"

void fused_geometry_register(void);

static inline const GstFusedGeometry *fused_geometry_at(GBytes *records, guint slot) {
  return gst_fused_records_at(fused_records_header(records), slot, sizeof(GstFusedGeometry));
}

/* NULL unless the records come from a stack. */
static inline const GstFusedSourceInfo *fused_geometry_source_at(GBytes *records, guint slot) {
  const GstFusedGeometry *record = gst_fused_records_at(
      fused_records_header(records), slot, sizeof *record + sizeof(GstFusedSourceInfo));
  return record ? (gconstpointer)(record + 1) : NULL;
}

/* Whether a further buffer has more slots of the same frame. */
static inline gboolean fused_geometry_is_continued(GBytes *records) {
  return records && fused_records_header(records)->reserved & GST_FUSED_RECORDS_CONTINUED;
}

/* Sets `*geometry` to the records of `buffer` as they hold for its visible picture `in`, or leaves
 * it NULL. `source` is the layout that its chain reads. Fails for a batch whose slots were mixed.
 */
gboolean fused_geometry_read(GstBuffer *buffer, const FusionPicture *in,
                             const FusedBufferLayout *source, GBytes **geometry, GError **error);
/* The records after `step`, given those before it, which may be NULL. */
GBytes *fused_geometry_compose(GBytes *geometry, const FusedStep *step);

GstFusedSourceInfo fused_source_info_new(guint source_id, guint64 frame_number,
                                         const GstSegment *segment, GstClockTime time,
                                         GstClockTime duration);
/* Records with room for their sources, all unused. */
FusedGeometryDraft fused_geometry_new_stacked(const FusionPicture *picture);
/* Fills the records of `stacked` from slot `to` on with `slots` of `geometry`. That is NULL for
 * whole frames. */
void fused_geometry_stack(FusedGeometryDraft *stacked, int to, GBytes *geometry, FusionSlots slots,
                          const GstFusedSourceInfo *source);
