/* The metas that the gst-fused elements attach to buffers. There is no library to link.
 *
 * The geometry and the statistics are each a GstCustomMeta whose structure has one field,
 * "records": a GBytes that holds a GstFusedRecords header and then its records, in the host's byte
 * order and with no hidden padding. Later releases only add fields at the end of a record, so step
 * by `record_size`. Pointers that these functions return are valid for as long as the buffer is. */
#pragma once

#include "warp.h"

#include <gst/gst.h>
#include <string.h>

G_BEGIN_DECLS

#define GST_FUSED_GEOMETRY_META_NAME "GstFusedGeometryMeta"
#define GST_FUSED_STATS_META_NAME "GstFusedStatsMeta"
#define GST_FUSED_RECORDS_FIELD "records"

/* Changes only if an existing field moves or changes its meaning. */
#define GST_FUSED_RECORDS_VERSION 1

/* 16 bytes; "=4I" to Python's struct. */
typedef struct {
  guint32 version;
  guint32 n_records;
  guint32 record_size;
  guint32 reserved; /* bits such as the one below; ignore those that are not named here */
} GstFusedRecords;

/* In the geometry meta's `reserved`: more slots of the same frame follow in the next buffer. */
#define GST_FUSED_RECORDS_CONTINUED 1

/* Pixel i covers i to i + 1, so the centre of the first pixel is (0.5, 0.5). */
typedef struct {
  gdouble x, y, width, height;
} GstFusedBox;

/* GstFusedGeometryMeta has one of these for each slot, in order. The source is the visible frame
 * that entered the first fused element. 104 bytes; "=Ii4I6d4d". */
typedef struct {
  /* 0: an unused slot, which holds the border colour. Else 1, or another odd number where a
   * GstFusedWarpLink follows. */
  guint32 valid;
  gint32 region_id;      /* the ROI's or analytics id, or the index in `regions`; else -1 */
  guint32 width, height; /* of this slot */
  guint32 source_width, source_height;
  /* source x = m[0] x + m[1] y + m[2] and source y = m[3] x + m[4] y + m[5], with (x, y) counted
   * from the slot's own top left corner. With a warp, this holds at the slot's centre. */
  gdouble to_source[6];
  GstFusedBox picture; /* around the part of the slot that is not border */
} GstFusedGeometry;

/* After fusedbatch or fusedclip, this follows the GstFusedGeometry in each record, which is then
 * 152 bytes. All is 0 in an unused slot. 48 bytes; "=2I5Q". */
typedef struct {
  guint32 source_id;    /* the number of the fusedbatch's sink pad; else 0 */
  guint32 is_last;      /* no further slot, in this buffer or a later one, is of this frame */
  guint64 frame_number; /* counts the source's frames from 0, dropped and empty ones too */
  /* The frame's own; GST_CLOCK_TIME_NONE where it had none. */
  guint64 timestamp, duration, stream_time, running_time;
} GstFusedSourceInfo;

/* If a perspective or a lens has bent any slot's map, this comes next in each record, which is then
 * 112 or 160 bytes. 8 bytes; "=2I". */
typedef struct {
  guint32 offset; /* of the slot's first GstFusedWarp, in bytes from its record; 0 if it has none */
  guint32 reserved;
} GstFusedWarpLink;

/* With fusedbatch's `keep-frames`, this GstCustomMeta has a GstSample for each source in the
 * buffer. The field's name is a format for the source's id. */
#define GST_FUSED_FRAMES_META_NAME "GstFusedFramesMeta"
#define GST_FUSED_FRAMES_FIELD "source-%u"

/* The bits of GstFusedStats.measures, and the values of fusedreduce's `measures`. */
typedef enum {
  GST_FUSED_MEASURE_MIN = 1 << 0,
  GST_FUSED_MEASURE_MAX = 1 << 1,
  GST_FUSED_MEASURE_SUM = 1 << 2,
  GST_FUSED_MEASURE_MEAN = 1 << 3,
  GST_FUSED_MEASURE_STDDEV = 1 << 4,
  GST_FUSED_MEASURE_NONZERO = 1 << 5,
  GST_FUSED_MEASURE_ARGMIN = 1 << 6,
  GST_FUSED_MEASURE_ARGMAX = 1 << 7,
  GST_FUSED_MEASURE_HISTOGRAM = 1 << 8,
  GST_FUSED_MEASURE_BRIGHTNESS = 1 << 9,
  GST_FUSED_MEASURE_DARK_FRACTION = 1 << 10,
  GST_FUSED_MEASURE_SHARPNESS = 1 << 11,
  GST_FUSED_MEASURE_MOTION = 1 << 12,
} GstFusedMeasures;

#define GST_FUSED_HISTOGRAM_BINS 256

/* GstFusedStatsMeta has one of these for each valid slot of each fusedreduce that the frame has
 * passed, upstream ones first. Lists are Y, U, V or R, G, B, A, or in a tensor's own order.
 * 376 bytes; "=64s6I32d4d". */
typedef struct {
  gchar element[64]; /* the fusedreduce's name, cut to fit and ended by a zero */
  guint32 slot;      /* counted at that element */
  guint32 measures;  /* GstFusedMeasures: the fields that are set; the others are 0 */
  guint32 channels;
  guint32 width, height;    /* of the slot that was measured */
  guint32 histogram_offset; /* in bytes from the start of this record; 0 if there is none */
  gdouble min[4], max[4], sum[4], mean[4], stddev[4], nonzero[4], argmin[4], argmax[4];
  gdouble brightness, dark_fraction, sharpness, motion;
} GstFusedStats;

/* The header of the meta called `meta_name`; NULL if `buffer` has none that this file can read. */
static inline const GstFusedRecords *gst_fused_records_get(GstBuffer *buffer,
                                                           const gchar *meta_name) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, meta_name);
  if (!meta)
    return NULL;
  const GValue *value =
      gst_structure_get_value(gst_custom_meta_get_structure(meta), GST_FUSED_RECORDS_FIELD);
  if (!value || !G_VALUE_HOLDS(value, G_TYPE_BYTES) || !g_value_get_boxed(value))
    return NULL;
  gsize size = 0;
  const GstFusedRecords *records =
      (const GstFusedRecords *)g_bytes_get_data((GBytes *)g_value_get_boxed(value), &size);
  if (size < sizeof *records || records->version != GST_FUSED_RECORDS_VERSION ||
      (guint64)records->n_records * records->record_size > size - sizeof *records)
    return NULL;
  return records;
}

/* Record `index`; NULL if there is none, or if it is shorter than `size`. */
static inline gconstpointer gst_fused_records_at(const GstFusedRecords *records, guint index,
                                                 gsize size) {
  if (!records || index >= records->n_records || records->record_size < size)
    return NULL;
  return (const guint8 *)(records + 1) + (gsize)index * records->record_size;
}

/* NULL past the last slot. */
static inline const GstFusedGeometry *gst_fused_buffer_get_geometry(GstBuffer *buffer, guint slot) {
  return (const GstFusedGeometry *)gst_fused_records_at(
      gst_fused_records_get(buffer, GST_FUSED_GEOMETRY_META_NAME), slot, sizeof(GstFusedGeometry));
}

/* Whose frame `slot` shows; NULL if it is unused, or no fusedbatch or fusedclip is upstream. */
static inline const GstFusedSourceInfo *gst_fused_buffer_get_source_info(GstBuffer *buffer,
                                                                         guint slot) {
  const GstFusedGeometry *geometry = (const GstFusedGeometry *)gst_fused_records_at(
      gst_fused_records_get(buffer, GST_FUSED_GEOMETRY_META_NAME), slot,
      sizeof(GstFusedGeometry) + sizeof(GstFusedSourceInfo));
  return geometry && geometry->valid ? (const GstFusedSourceInfo *)(gconstpointer)(geometry + 1)
                                     : NULL;
}

/* The first slot from `from` on that shows a frame of `source_id`; -1 if there is none. */
static inline gint gst_fused_buffer_find_source(GstBuffer *buffer, guint source_id, guint from) {
  for (guint slot = from; gst_fused_buffer_get_geometry(buffer, slot); slot++) {
    const GstFusedSourceInfo *info = gst_fused_buffer_get_source_info(buffer, slot);
    if (info && info->source_id == source_id)
      return (gint)slot;
  }
  return -1;
}

/* The whole frame that `slot` was made from, with its caps; NULL without `keep-frames`. Take a
 * reference to keep it for longer than `buffer`. */
static inline GstSample *gst_fused_buffer_get_source_frame(GstBuffer *buffer, guint slot) {
  const GstFusedSourceInfo *info = gst_fused_buffer_get_source_info(buffer, slot);
  GstCustomMeta *meta =
      info ? gst_buffer_get_custom_meta(buffer, GST_FUSED_FRAMES_META_NAME) : NULL;
  gchar field[24];
  if (!meta)
    return NULL;
  g_snprintf(field, sizeof field, GST_FUSED_FRAMES_FIELD, info->source_id);
  const GValue *value = gst_structure_get_value(gst_custom_meta_get_structure(meta), field);
  return value && GST_VALUE_HOLDS_SAMPLE(value) ? gst_value_get_sample(value) : NULL;
}

/* The `valid` of a record that has a warp. It depends on the record's address, so that a copy by
 * assignment, which nothing follows, is never taken for one. */
static inline guint32 gst_fused_geometry_seal(const GstFusedGeometry *geometry,
                                              gboolean has_source_info) {
  return 0x40000001U | (has_source_info ? 2U : 0U) |
         ((guint32)((guintptr)geometry >> 1) & 0x3ffffffcU);
}

/* The exact map, where a perspective or a lens has bent it. NULL where `to_source` is exact, and
 * for a copy by assignment, which then maps by `to_source` alone. */
static inline const GstFusedWarp *gst_fused_geometry_get_warp(const GstFusedGeometry *geometry) {
  const gboolean has_source_info = (geometry->valid & 2) != 0;
  /* As a number, since compilers would warn of the read past a copy that never happens. */
  const guintptr record = (guintptr)geometry;
  const guintptr link =
      record + sizeof *geometry + (has_source_info ? sizeof(GstFusedSourceInfo) : 0);
  if (geometry->valid != gst_fused_geometry_seal(geometry, has_source_info))
    return NULL;
  return (const GstFusedWarp *)(record + ((const GstFusedWarpLink *)link)->offset);
}

/* A copy with its warp, which may outlive the buffer. Free it with g_free(). */
static inline GstFusedGeometry *gst_fused_geometry_copy(const GstFusedGeometry *geometry) {
  const GstFusedWarp *warp = gst_fused_geometry_get_warp(geometry);
  const GstFusedWarpLink link = {sizeof *geometry + sizeof link, 0};
  const gsize extra = warp ? gst_fused_warp_count_stages(warp) * sizeof *warp : 0;
  GstFusedGeometry *copy = (GstFusedGeometry *)g_malloc(link.offset + extra);
  *copy = *geometry;
  copy->valid = warp ? gst_fused_geometry_seal(copy, FALSE) : geometry->valid != 0;
  if (warp) {
    memcpy(copy + 1, &link, sizeof link);
    memcpy((guint8 *)copy + link.offset, warp, extra);
  }
  return copy;
}

/* From the slot to the source. A point on or behind a warp's horizon becomes NaN. */
static inline void gst_fused_geometry_map_point(const GstFusedGeometry *geometry, gdouble *x,
                                                gdouble *y) {
  const GstFusedWarp *warp = gst_fused_geometry_get_warp(geometry);
  const gdouble *m = geometry->to_source;
  const gdouble u = *x, v = *y;
  if (warp) {
    gst_fused_warp_apply(warp, x, y);
    return;
  }
  *x = m[0] * u + m[1] * v + m[2];
  *y = m[3] * u + m[4] * v + m[5];
}

/* From the source to the slot, or beyond its edges. FALSE, with NaN, if it has no place there. */
static inline gboolean gst_fused_geometry_point_to_slot(const GstFusedGeometry *geometry,
                                                        gdouble *x, gdouble *y) {
  const GstFusedWarp *warp = gst_fused_geometry_get_warp(geometry);
  const gdouble *m = geometry->to_source;
  const GstFusedWarp affine = {{m[0], m[1], m[2], m[3], m[4], m[5], 0, 0, 1}, 0, TRUE, {0}};
  return gst_fused_warp_undo(warp ? warp : &affine, x, y);
}

/* The smallest upright box in the source that holds `box`. It is not clipped, and is NaN if a part
 * is on or behind a warp's horizon. */
static inline GstFusedBox gst_fused_geometry_map_box(const GstFusedGeometry *geometry,
                                                     GstFusedBox box) {
  const GstFusedWarp *warp = gst_fused_geometry_get_warp(geometry);
  if (warp) {
    gdouble numbers[4] = {box.x, box.y, box.width, box.height};
    gst_fused_warp_map_box(warp, numbers);
    memcpy(&box, numbers, sizeof box);
    return box;
  }
  const gdouble *m = geometry->to_source;
  const gdouble across_x = m[0] * box.width, down_x = m[1] * box.height;
  const gdouble across_y = m[3] * box.width, down_y = m[4] * box.height;
  gst_fused_geometry_map_point(geometry, &box.x, &box.y);
  box.x += MIN(across_x, 0) + MIN(down_x, 0);
  box.y += MIN(across_y, 0) + MIN(down_y, 0);
  box.width = ABS(across_x) + ABS(down_x);
  box.height = ABS(across_y) + ABS(down_y);
  return box;
}

/* Maps `box` from a slot of `buffer` back to the source frame. Returns FALSE, and leaves the box
 * alone, if there is no such slot or it is unused. */
static inline gboolean gst_fused_buffer_box_to_source(GstBuffer *buffer, guint slot,
                                                      GstFusedBox *box) {
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(buffer, slot);
  if (!geometry || !geometry->valid)
    return FALSE;
  *box = gst_fused_geometry_map_box(geometry, *box);
  return TRUE;
}

/* What the fusedreduce called `element` (NULL: the last one) measured in `slot`, or NULL. */
static inline const GstFusedStats *gst_fused_buffer_get_stats(GstBuffer *buffer,
                                                              const gchar *element, guint slot) {
  const GstFusedRecords *records = gst_fused_records_get(buffer, GST_FUSED_STATS_META_NAME);
  for (guint i = records ? records->n_records : 0; i > 0; i--) {
    const GstFusedStats *stats =
        (const GstFusedStats *)gst_fused_records_at(records, i - 1, sizeof(GstFusedStats));
    if (!stats)
      return NULL;
    if (!element)
      element = stats->element;
    if (stats->slot == slot && strncmp(stats->element, element, sizeof stats->element - 1) == 0)
      return stats;
  }
  return NULL;
}

/* The GST_FUSED_HISTOGRAM_BINS counts of `channel`, or NULL. `stats` must not be a copy. */
static inline const guint32 *gst_fused_stats_get_histogram(const GstFusedStats *stats,
                                                           guint channel) {
  if (!stats->histogram_offset || channel >= stats->channels)
    return NULL;
  return (const guint32 *)(gconstpointer)((const guint8 *)stats + stats->histogram_offset) +
         (gsize)channel * GST_FUSED_HISTOGRAM_BINS;
}

G_END_DECLS
