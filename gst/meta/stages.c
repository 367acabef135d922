#include "meta/stages.h"

G_STATIC_ASSERT(sizeof(GstFusedWarp) == 144);
G_STATIC_ASSERT(sizeof(GstFusedWarpLink) == 8);

/* In a draft, `valid` is this plus the index of the record's first stage. */
#define FIRST_STAGE 2

gsize fused_stages_unlinked_size(gsize record_size) {
  const gsize stacked = sizeof(GstFusedGeometry) + sizeof(GstFusedSourceInfo);
  return record_size < stacked ? sizeof(GstFusedGeometry) : stacked;
}

/* By the link and not by the seal, so that records whose bytes were moved keep their warps. */
const GstFusedWarp *fused_stages_of(GBytes *geometry, const GstFusedGeometry *record) {
  if (!record || record->valid <= TRUE)
    return NULL;
  const GstFusedRecords *header = fused_records_header(geometry);
  const gsize unlinked = fused_stages_unlinked_size(header->record_size);
  const guint8 *start = (const guint8 *)record;
  const gsize room = (const guint8 *)header + g_bytes_get_size(geometry) - start;
  const gsize offset = header->record_size > unlinked
                           ? ((const GstFusedWarpLink *)(gconstpointer)(start + unlinked))->offset
                           : 0;
  for (gsize at = offset; offset && at % sizeof(double) == 0 && at + sizeof(GstFusedWarp) <= room;
       at += sizeof(GstFusedWarp))
    if (((const GstFusedWarp *)(gconstpointer)(start + at))->is_last)
      return (gconstpointer)(start + offset);
  return NULL;
}

/* A warp's last stage has no lens, so it and the next one's first make one. */
const GstFusedWarp *fused_stages_attach(FusedGeometryDraft *draft, GstFusedGeometry *record,
                                        const GstFusedWarp *first, const GstFusedWarp *second) {
  if (!draft->stages)
    draft->stages = g_array_new(FALSE, FALSE, sizeof(GstFusedWarp));
  const guint start = draft->stages->len;
  const guint before = first ? gst_fused_warp_count_stages(first) - 1 : 0;
  g_array_append_vals(draft->stages, first, before);
  g_array_append_vals(draft->stages, second, gst_fused_warp_count_stages(second));
  GstFusedWarp *warp = &g_array_index(draft->stages, GstFusedWarp, start);
  if (first)
    fused_matrix_multiply(second->matrix, first[before].matrix, warp[before].matrix);
  record->valid = FIRST_STAGE + start;
  return warp;
}

GBytes *fused_stages_finish(FusedGeometryDraft *draft) {
  g_autoptr(GArray) stages = g_steal_pointer(&draft->stages);
  if (!stages)
    return g_steal_pointer(&draft->records);
  g_autoptr(GBytes) unlinked = g_steal_pointer(&draft->records);
  const GstFusedRecords *header = fused_records_header(unlinked);
  const gsize old_size = header->record_size, size = old_size + sizeof(GstFusedWarpLink);
  const gsize extra = stages->len * sizeof(GstFusedWarp);
  gpointer first = NULL;
  GBytes *linked = fused_records_new(header->n_records, size, extra, &first);
  guint8 *end = (guint8 *)first + header->n_records * size;
  ((GstFusedRecords *)first - 1)->reserved = header->reserved;
  memcpy(end, stages->data, extra);
  for (guint slot = 0; slot < header->n_records; slot++) {
    guint8 *start = (guint8 *)first + slot * size;
    GstFusedGeometry *record =
        memcpy(start, gst_fused_records_at(header, slot, old_size), old_size);
    if (record->valid < FIRST_STAGE)
      continue;
    const GstFusedWarpLink link = {.offset = end - start +
                                             (record->valid - FIRST_STAGE) * sizeof(GstFusedWarp)};
    memcpy(start + old_size, &link, sizeof link);
    record->valid = gst_fused_geometry_seal(record, old_size > sizeof *record);
  }
  return linked;
}
