#include "meta/records.h"

#include "meta/witness.h"

G_STATIC_ASSERT(sizeof(GstFusedRecords) == 16);

static struct {
  const char *name;
  const GstMetaInfo *info;
  gsize record_size;
  FusedRecordsTransform transform;
} kinds[FUSED_N_RECORD_KINDS];

/* Before 1.26 a field's name is looked up under a global lock; after, quarks are deprecated. */
#if GST_CHECK_VERSION(1, 26, 0)
static GstIdStr field = GST_ID_STR_INIT;
#define GET_FIELD(structure) gst_structure_id_str_get_value(structure, &field)
#define TAKE_FIELD(structure, value) gst_structure_id_str_take_value(structure, &field, value)
#else
static GQuark field;
#define GET_FIELD(structure) gst_structure_id_get_value(structure, field)
#define TAKE_FIELD(structure, value) gst_structure_id_take_value(structure, field, value)
#endif

GType fused_records_api(FusedRecordKind kind) {
  return kinds[kind].info->api;
}

GBytes *fused_records_new(guint count, gsize record_size, gsize extra, gpointer *first) {
  const gsize size = sizeof(GstFusedRecords) + count * record_size + extra;
  GstFusedRecords *header = g_malloc0(size);
  *header = (GstFusedRecords){GST_FUSED_RECORDS_VERSION, count, record_size};
  *first = header + 1;
  return g_bytes_new_take(header, size);
}

/* g_value_get_boxed() would check the type again, which costs as much as the look-up. */
static GBytes *bytes_in(GstCustomMeta *meta) {
  const GValue *value = GET_FIELD(gst_custom_meta_get_structure(meta));
  return value && G_VALUE_TYPE(value) == G_TYPE_BYTES ? value->data[0].v_pointer : NULL;
}

static gboolean is_record_size(gsize size, FusedRecordKind kind) {
  const gsize extra = size - kinds[kind].record_size, info = sizeof(GstFusedSourceInfo);
  return extra == 0 ||
         (kind == FUSED_GEOMETRY && (extra == info || extra == sizeof(GstFusedWarpLink) ||
                                     extra == info + sizeof(GstFusedWarpLink)));
}

static GBytes *records_in(GstCustomMeta *meta, FusedRecordKind kind) {
  GBytes *records = bytes_in(meta);
  const GstFusedRecords *header = fused_records_header(records);
  if (!records || g_bytes_get_size(records) < sizeof *header ||
      header->version != GST_FUSED_RECORDS_VERSION || !is_record_size(header->record_size, kind) ||
      header->n_records > (g_bytes_get_size(records) - sizeof *header) / header->record_size)
    return NULL;
  return header->n_records ? records : NULL;
}

GBytes *fused_records_get(GstBuffer *buffer, FusedRecordKind kind) {
  GstMeta *meta = gst_buffer_get_meta(buffer, kinds[kind].info->api);
  return meta ? records_in((GstCustomMeta *)meta, kind) : NULL;
}

GstMeta *fused_records_set(GstBuffer *buffer, FusedRecordKind kind, GBytes *records) {
  GstMeta *meta = gst_buffer_get_meta(buffer, kinds[kind].info->api);
  if (!records) {
    if (meta)
      gst_buffer_remove_meta(buffer, meta);
    return NULL;
  }
  if (!meta)
    meta = gst_buffer_add_meta(buffer, kinds[kind].info, NULL);
  else if (bytes_in((GstCustomMeta *)meta) == records)
    return meta;
  GValue value = G_VALUE_INIT;
  g_value_set_boxed(g_value_init(&value, G_TYPE_BYTES), records);
  TAKE_FIELD(gst_custom_meta_get_structure((GstCustomMeta *)meta), &value);
  return meta;
}

/* A buffer that is made of several frames gets the meta of each in turn. It keeps the meta only if
 * they all agree. `records` is NULL for a frame whose own are lost. */
static void merge(GstBuffer *to, FusedRecordKind kind, GBytes *records) {
  GBytes *present = fused_records_get(to, kind);
  if (!records || (present && !g_bytes_equal(present, records)))
    fused_witness_bar(to, kinds[kind].name);
  else if (!fused_witness_bars(to, kinds[kind].name))
    fused_records_set(to, kind, records);
}

/* Always TRUE, or videoscale would try again with sizes alone. */
static gboolean transform_meta(GstBuffer *to, GstCustomMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data, gpointer kind_pointer) {
  const FusedRecordKind kind = GPOINTER_TO_INT(kind_pointer);
  GBytes *records = records_in(meta, kind);
  g_autoptr(GBytes) transformed = NULL;
  if (!records)
    return TRUE;
  if (kinds[kind].transform)
    records = transformed = kinds[kind].transform(records, type, data, to);
  if (to != from)
    merge(to, kind, records);
  else if (records)
    fused_records_set(to, kind, records);
  else /* the caller still holds the meta */
    gst_structure_remove_all_fields(gst_custom_meta_get_structure(meta));
  return TRUE;
}

void fused_records_register(FusedRecordKind kind, const char *name, const char **tags,
                            gsize record_size, FusedRecordsTransform transform) {
#if GST_CHECK_VERSION(1, 26, 0)
  gst_id_str_set_static_str(&field, GST_FUSED_RECORDS_FIELD);
#else
  field = g_quark_from_static_string(GST_FUSED_RECORDS_FIELD);
#endif
  kinds[kind].name = name;
  kinds[kind].record_size = record_size;
  kinds[kind].transform = transform;
  kinds[kind].info =
      gst_meta_register_custom(name, tags, transform_meta, GINT_TO_POINTER(kind), NULL);
}
