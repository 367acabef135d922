/* Writing the metas that fused/meta.h reads. */
#pragma once

#include "fused/meta.h"

typedef enum { FUSED_GEOMETRY, FUSED_STATS, FUSED_N_RECORD_KINDS } FusedRecordKind;

void fused_records_register(void);
GType fused_records_api(FusedRecordKind kind);

/* Zeroed records, followed by `extra` bytes. `*first` is where to write them. */
GBytes *fused_records_new(guint count, gsize record_size, gsize extra, gpointer *first);

static inline const GstFusedRecords *fused_records_header(GBytes *records) {
  return records ? g_bytes_get_data(records, NULL) : NULL;
}

static inline const GstFusedGeometry *fused_geometry_at(GBytes *records, guint slot) {
  return gst_fused_records_at(fused_records_header(records), slot, sizeof(GstFusedGeometry));
}

/* Borrowed; NULL if the meta is missing or unreadable. */
GBytes *fused_records_get(GstBuffer *buffer, FusedRecordKind kind);
/* Adds the meta, replaces its records, or with NULL removes it. Returns the meta. */
GstMeta *fused_records_set(GstBuffer *buffer, FusedRecordKind kind, GBytes *records);

/* The records of `earlier`, which may be NULL, and then those of `later`. */
GBytes *fused_stats_join(GBytes *earlier, GBytes *later);
