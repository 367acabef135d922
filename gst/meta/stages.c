#include "meta/stages.h"

G_STATIC_ASSERT(sizeof(GstFusedWarp) == 144);

static gsize offset_of(GBytes *records, const GstFusedGeometry *record) {
  return (const guint8 *)record - (const guint8 *)fused_records_header(records);
}

const GstFusedWarp *fused_stages_of(GBytes *geometry, const GstFusedGeometry *record) {
  if (!record || record->valid <= sizeof *record || (record->valid - 1) % sizeof(double) != 0)
    return NULL;
  const gsize size = g_bytes_get_size(geometry);
  const gsize start = offset_of(geometry, record) + record->valid - 1;
  for (gsize i = 0; start + (i + 1) * sizeof(GstFusedWarp) <= size; i++)
    if (gst_fused_geometry_get_warp(record)[i].is_last)
      return gst_fused_geometry_get_warp(record);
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
  record->valid = 1 + g_bytes_get_size(draft->records) + start * sizeof *warp -
                  offset_of(draft->records, record);
  return warp;
}

GBytes *fused_stages_finish(FusedGeometryDraft *draft) {
  g_autoptr(GArray) stages = g_steal_pointer(&draft->stages);
  if (!stages)
    return g_steal_pointer(&draft->records);
  GByteArray *bytes = g_bytes_unref_to_array(g_steal_pointer(&draft->records));
  g_byte_array_append(bytes, (const guint8 *)stages->data, stages->len * sizeof(GstFusedWarp));
  return g_byte_array_free_to_bytes(bytes);
}
