#include "records.h"

#include "step.h"

G_STATIC_ASSERT(sizeof(GstFusedRecords) == 16);
G_STATIC_ASSERT(sizeof(GstFusedGeometry) == 104);
G_STATIC_ASSERT(sizeof(GstFusedStats) == 376);

static const GstMetaInfo *infos[FUSED_N_RECORD_KINDS];

/* Before 1.26 a field's name is looked up under a global lock; after, quarks are deprecated. */
#if GST_CHECK_VERSION(1, 26, 0)
#define GET_FIELD(structure) gst_structure_get_value(structure, GST_FUSED_RECORDS_FIELD)
#define TAKE_FIELD(structure, value)                                                               \
  gst_structure_take_value(structure, GST_FUSED_RECORDS_FIELD, value)
#else
static GQuark field;
#define GET_FIELD(structure) gst_structure_id_get_value(structure, field)
#define TAKE_FIELD(structure, value) gst_structure_id_take_value(structure, field, value)
#endif

GType fused_records_api(FusedRecordKind kind) {
  return infos[kind]->api;
}

GBytes *fused_records_new(guint count, gsize record_size, gsize extra, gpointer *first) {
  const gsize size = sizeof(GstFusedRecords) + count * record_size + extra;
  GstFusedRecords *header = g_malloc0(size);
  *header = (GstFusedRecords){GST_FUSED_RECORDS_VERSION, count, record_size};
  *first = header + 1;
  return g_bytes_new_take(header, size);
}

static GBytes *bytes_in(GstCustomMeta *meta) {
  const GValue *value = GET_FIELD(gst_custom_meta_get_structure(meta));
  return value && G_VALUE_TYPE(value) == G_TYPE_BYTES ? g_value_get_boxed(value) : NULL;
}

static GBytes *records_in(GstCustomMeta *meta, FusedRecordKind kind) {
  GBytes *records = bytes_in(meta);
  const GstFusedRecords *header = fused_records_header(records);
  const gsize record_size =
      kind == FUSED_GEOMETRY ? sizeof(GstFusedGeometry) : sizeof(GstFusedStats);
  if (!records || g_bytes_get_size(records) < sizeof *header ||
      header->version != GST_FUSED_RECORDS_VERSION || header->record_size != record_size ||
      header->n_records > (g_bytes_get_size(records) - sizeof *header) / record_size)
    return NULL;
  return header->n_records ? records : NULL;
}

GBytes *fused_records_get(GstBuffer *buffer, FusedRecordKind kind) {
  GstMeta *meta = gst_buffer_get_meta(buffer, infos[kind]->api);
  return meta ? records_in((GstCustomMeta *)meta, kind) : NULL;
}

GstMeta *fused_records_set(GstBuffer *buffer, FusedRecordKind kind, GBytes *records) {
  GstMeta *meta = gst_buffer_get_meta(buffer, infos[kind]->api);
  if (!records) {
    if (meta)
      gst_buffer_remove_meta(buffer, meta);
    return NULL;
  }
  if (!meta)
    meta = gst_buffer_add_meta(buffer, infos[kind], NULL);
  else if (bytes_in((GstCustomMeta *)meta) == records)
    return meta;
  GValue value = G_VALUE_INIT;
  g_value_set_boxed(g_value_init(&value, G_TYPE_BYTES), records);
  TAKE_FIELD(gst_custom_meta_get_structure((GstCustomMeta *)meta), &value);
  return meta;
}

static gsize histogram_bytes(GBytes *stats) {
  return g_bytes_get_size(stats) - sizeof(GstFusedRecords) -
         fused_records_header(stats)->n_records * sizeof(GstFusedStats);
}

/* Returns the end of the histograms. Each keeps its place among those of `stats`. */
static guint8 *copy_stats(GBytes *stats, GstFusedStats *records, guint8 *histograms) {
  const GstFusedRecords *header = fused_records_header(stats);
  const GstFusedStats *first = gst_fused_records_at(header, 0, sizeof *first);
  const gsize gap = histograms - (guint8 *)(records + header->n_records);
  for (guint i = 0; i < header->n_records; i++) {
    records[i] = first[i];
    if (records[i].histogram_offset)
      records[i].histogram_offset += gap;
  }
  memcpy(histograms, first + header->n_records, histogram_bytes(stats));
  return histograms + histogram_bytes(stats);
}

GBytes *fused_stats_join(GBytes *earlier, GBytes *later) {
  if (!earlier)
    return g_bytes_ref(later);
  const guint n_earlier = fused_records_header(earlier)->n_records;
  const guint count = n_earlier + fused_records_header(later)->n_records;
  GstFusedStats *records = NULL;
  GBytes *joined =
      fused_records_new(count, sizeof *records, histogram_bytes(earlier) + histogram_bytes(later),
                        (gpointer *)&records);
  copy_stats(later, records + n_earlier, copy_stats(earlier, records, (guint8 *)(records + count)));
  return joined;
}

/* Describes what a foreign element did to the frame; FALSE if that is not known. */
static gboolean read_transform(GQuark type, gpointer data, FusedPlacement *placement,
                               const GstVideoInfo **from, const GstVideoInfo **to) {
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const GstVideoMetaTransform *scale = data;
    *from = scale->in_info;
    *to = scale->out_info;
    placement->to_input[0] = (double)(*from)->width / (*to)->width;
    placement->to_input[4] = (double)(*from)->height / (*to)->height;
    placement->picture = (GstFusedBox){0, 0, (*to)->width, (*to)->height};
    return TRUE;
  }
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const GstVideoMetaTransformMatrix *matrix = data;
    const GstVideoRectangle *in = &matrix->in_rectangle, *out = &matrix->out_rectangle;
    const float *x = matrix->matrix[0], *y = matrix->matrix[1];
    const double forward[6] = {
        x[0], x[1], x[2] + out->x - (double)x[0] * in->x - (double)x[1] * in->y,
        y[0], y[1], y[2] + out->y - (double)y[0] * in->x - (double)y[1] * in->y};
    *from = matrix->in_info;
    *to = matrix->out_info;
    placement->picture = (GstFusedBox){out->x, out->y, out->w, out->h};
    return fused_map_invert(forward, placement->to_input);
  }
#endif
  return FALSE;
}

/* A batch survives only what keeps its slots apart and alike: a scale of the whole frame. */
static GBytes *transform_geometry(GBytes *geometry, GQuark type, gpointer data) {
  FusedPlacement placement = {.is_valid = TRUE, .region_id = -1};
  const GstVideoInfo *from = NULL, *to = NULL;
  const int slots = (int)fused_records_header(geometry)->n_records;
  if (!read_transform(type, data, &placement, &from, &to) || to->height % slots != 0 ||
      (slots > 1 && (placement.picture.height != to->height || placement.to_input[4] <= 0 ||
                     placement.to_input[5] != 0)))
    return NULL;
  const FusionPicture input = {
      .width = from->width, .height = from->height / slots, .slots = slots};
  const FusionPicture output = {.width = to->width, .height = to->height / slots, .slots = slots};
  g_autoptr(FusedStep) step = fused_step_new_placed(NULL, &input, &output);
  placement.picture.height /= slots;
  for (; placement.from < slots; placement.from++)
    step->placements[placement.from] = placement;
  return fused_step_compose(step, geometry);
}

static gboolean transform_meta(GstBuffer *to, GstCustomMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data, gpointer kind_pointer) {
  const FusedRecordKind kind = GPOINTER_TO_INT(kind_pointer);
  GBytes *records = records_in(meta, kind);
  g_autoptr(GBytes) transformed = NULL;
  if (records && kind == FUSED_GEOMETRY && !GST_META_TRANSFORM_IS_COPY(type))
    records = transformed = transform_geometry(records, type, data);
  if (records)
    fused_records_set(to, kind, records);
  return TRUE;
}

void fused_records_register(void) {
  static const char *positioned[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                     GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  static const char *untagged[] = {NULL};
#if !GST_CHECK_VERSION(1, 26, 0)
  field = g_quark_from_static_string(GST_FUSED_RECORDS_FIELD);
#endif
  infos[FUSED_GEOMETRY] =
      gst_meta_register_custom(GST_FUSED_GEOMETRY_META_NAME, positioned, transform_meta,
                               GINT_TO_POINTER(FUSED_GEOMETRY), NULL);
  infos[FUSED_STATS] = gst_meta_register_custom(GST_FUSED_STATS_META_NAME, untagged, transform_meta,
                                                GINT_TO_POINTER(FUSED_STATS), NULL);
}
