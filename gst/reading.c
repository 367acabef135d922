#include "reading.h"

G_STATIC_ASSERT((int)FUSION_MEASURE_MIN == (int)GST_FUSED_MEASURE_MIN);
G_STATIC_ASSERT((int)FUSION_MEASURE_HISTOGRAM == (int)GST_FUSED_MEASURE_HISTOGRAM);
G_STATIC_ASSERT((int)FUSION_MEASURE_MOTION == (int)GST_FUSED_MEASURE_MOTION);
G_STATIC_ASSERT(FUSION_HISTOGRAM_BINS == GST_FUSED_HISTOGRAM_BINS);

struct FusedReading {
  GMutex lock; /* held from the claim to the finish */
  gboolean is_claimed;
  FusedRequest request; /* the element is let go at the finish, so a kept frame does not hold it */
  FusionPicture picture;
  GBytes *records;
  guint32 *histograms;
  FusionStats stats[];
};

typedef struct {
  const char *name;
  gsize from, to; /* offsets in FusionStats and GstFusedStats */
  FusionMeasures measure;
  gboolean is_list;
} Field;

#define FIELD(name, member, measure, is_list)                                                      \
  { name, offsetof(FusionStats, member), offsetof(GstFusedStats, member), measure, is_list }

static const Field fields[] = {
    FIELD("min", min, FUSION_MEASURE_MIN, TRUE),
    FIELD("max", max, FUSION_MEASURE_MAX, TRUE),
    FIELD("sum", sum, FUSION_MEASURE_SUM, TRUE),
    FIELD("mean", mean, FUSION_MEASURE_MEAN, TRUE),
    FIELD("stddev", stddev, FUSION_MEASURE_STDDEV, TRUE),
    FIELD("nonzero", nonzero, FUSION_MEASURE_NONZERO, TRUE),
    FIELD("argmin", argmin, FUSION_MEASURE_ARGMIN, TRUE),
    FIELD("argmax", argmax, FUSION_MEASURE_ARGMAX, TRUE),
    FIELD("brightness", brightness, FUSION_MEASURE_BRIGHTNESS, FALSE),
    FIELD("dark-fraction", dark_fraction, FUSION_MEASURE_DARK_FRACTION, FALSE),
    FIELD("sharpness", sharpness, FUSION_MEASURE_SHARPNESS, FALSE),
    FIELD("motion", motion, FUSION_MEASURE_MOTION, FALSE),
};

static gsize histogram_size(const FusedReading *reading) {
  if (!(reading->request.measures & FUSION_MEASURE_HISTOGRAM))
    return 0;
  return sizeof(guint32) * FUSION_HISTOGRAM_BINS * reading->picture.format->channels;
}

FusedReading *fused_reading_new(const FusedRequest *request) {
  const int slots = request->picture->slots;
  FusedReading *reading = g_atomic_rc_box_alloc0(sizeof *reading + slots * sizeof(FusionStats));
  g_mutex_init(&reading->lock);
  reading->picture = *request->picture;
  reading->request = *request;
  reading->request.picture = &reading->picture;
  reading->histograms = g_malloc0(slots * histogram_size(reading));
  gst_object_ref(request->element);
  if (request->history)
    fusion_history_ref(request->history);
  if (request->geometry)
    g_bytes_ref(request->geometry);
  return reading;
}

FusedReading *fused_reading_ref(FusedReading *reading) {
  return g_atomic_rc_box_acquire(reading);
}

static void clear(gpointer data) {
  FusedReading *reading = data;
  gst_clear_object(&reading->request.element);
  g_clear_pointer(&reading->request.history, fusion_history_unref);
  g_clear_pointer(&reading->request.geometry, g_bytes_unref);
  g_clear_pointer(&reading->records, g_bytes_unref);
  g_free(reading->histograms);
  g_mutex_clear(&reading->lock);
}

void fused_reading_unref(FusedReading *reading) {
  g_atomic_rc_box_release_full(reading, clear);
}

gboolean fused_reading_claim(FusedReading *reading, FusionReadout *readout) {
  *readout = (FusionReadout){0};
  if (!g_mutex_trylock(&reading->lock))
    return FALSE;
  if (!g_atomic_int_compare_and_exchange(&reading->is_claimed, FALSE, TRUE)) {
    g_mutex_unlock(&reading->lock);
    return FALSE;
  }
  *readout = (FusionReadout){reading->stats, reading->histograms, reading->request.history};
  return TRUE;
}

gboolean fused_reading_is_claimed(FusedReading *reading) {
  return g_atomic_int_get(&reading->is_claimed);
}

static gboolean is_valid(const FusedReading *reading, int slot) {
  const GstFusedGeometry *geometry = fused_geometry_at(reading->request.geometry, slot);
  return !geometry || geometry->valid;
}

static void pack_slot(const FusedReading *reading, int slot, GstFusedStats *record) {
  const FusionStats *stats = &reading->stats[slot];
  g_strlcpy(record->element, GST_OBJECT_NAME(reading->request.element), sizeof record->element);
  record->slot = slot;
  record->measures = stats->measures;
  record->channels = reading->picture.format->channels;
  record->width = reading->picture.width;
  record->height = reading->picture.height;
  for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++)
    if (stats->measures & field->measure)
      memcpy((char *)record + field->to, (const char *)stats + field->from,
             sizeof(double) * (field->is_list ? record->channels : 1));
}

static GBytes *pack(const FusedReading *reading) {
  const gsize size = histogram_size(reading);
  guint count = 0;
  for (int slot = 0; slot < reading->picture.slots; slot++)
    count += is_valid(reading, slot);
  if (count == 0)
    return NULL;
  GstFusedStats *record = NULL;
  GBytes *records = fused_records_new(count, sizeof *record, count * size, (gpointer *)&record);
  guint8 *histogram = (guint8 *)(record + count);
  for (int slot = 0; slot < reading->picture.slots; slot++) {
    if (!is_valid(reading, slot))
      continue;
    pack_slot(reading, slot, record);
    if (size) {
      memcpy(histogram, (const guint8 *)reading->histograms + slot * size, size);
      record->histogram_offset = histogram - (guint8 *)record;
      histogram += size;
    }
    record++;
  }
  return records;
}

static void write_field(GstStructure *structure, const Field *field, const GstFusedStats *record) {
  const double *numbers = (gconstpointer)((const char *)record + field->to);
  GValue value = G_VALUE_INIT;
  if (field->is_list) {
    gst_value_array_init(&value, record->channels);
    for (guint channel = 0; channel < record->channels; channel++) {
      GValue item = G_VALUE_INIT;
      g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE), numbers[channel]);
      gst_value_array_append_and_take_value(&value, &item);
    }
  } else {
    g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), *numbers);
  }
  gst_structure_take_value(structure, field->name, &value);
}

static GstStructure *describe(const FusedReading *reading, const GstFusedStats *record) {
  const FusedRequest *request = &reading->request;
  GstStructure *structure = gst_structure_new(
      "fusedreduce", "timestamp", G_TYPE_UINT64, request->timestamp, "stream-time", G_TYPE_UINT64,
      request->stream_time, "running-time", G_TYPE_UINT64, request->running_time, "duration",
      G_TYPE_UINT64, request->duration, "slot", G_TYPE_UINT, record->slot, NULL);
  for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++)
    if (record->measures & field->measure)
      write_field(structure, field, record);
  if (record->histogram_offset) {
    g_autoptr(GBytes) counts =
        g_bytes_new(gst_fused_stats_get_histogram(record, 0), histogram_size(reading));
    gst_structure_set(structure, "histogram", G_TYPE_BYTES, counts, NULL);
  }
  return structure;
}

void fused_reading_finish(FusedReading *reading, gboolean is_filled) {
  reading->records = is_filled ? pack(reading) : NULL;
  g_autoptr(GstElement) element = g_steal_pointer(&reading->request.element);
  g_mutex_unlock(&reading->lock);

  const GstFusedRecords *header = fused_records_header(reading->records);
  for (guint i = 0; header && reading->request.post_messages && i < header->n_records; i++) {
    GstStructure *structure =
        describe(reading, gst_fused_records_at(header, i, sizeof(GstFusedStats)));
    gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), structure));
  }
}

GBytes *fused_reading_wait(FusedReading *reading) {
  g_mutex_lock(&reading->lock);
  GBytes *records = reading->request.attach_meta ? reading->records : NULL;
  g_mutex_unlock(&reading->lock);
  return records;
}
