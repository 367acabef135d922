#include "caps/formats.h"

#include "caps/probe.h"

#include <string.h>

enum { MOST_FORMATS = 256, N_PATTERNS = 4, N_BAYER_DEPTHS = 9, NAME_SIZE = 80 };
enum { N_BAYER = N_PATTERNS * N_BAYER_DEPTHS };

typedef struct {
  FusedFormat format;
  FusionFormat own; /* unless the core's table has it */
  char name[NAME_SIZE];
  gsize probed; /* 1 + whether that has worked; 0 until then */
} Entry;

typedef struct {
  guint count;
  Entry raw[MOST_FORMATS], bayer[2][N_BAYER]; /* Malvar's first */
  GHashTable *by_name;
} Table;

static int sample_size(const GstVideoFormatInfo *info) {
  return info->depth[0] > 8 ? 2 : 1;
}

/* Whether each sample has one or two bytes to itself, at a fixed distance from the next. */
static gboolean has_whole_samples(const GstVideoFormatInfo *info) {
  const guint awkward =
      GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_PALETTE;
  double used[GST_VIDEO_MAX_PLANES] = {0};
  if (info->flags & awkward || info->depth[0] < 8 || info->depth[0] > 16)
    return FALSE;
  for (guint c = 0; c < info->n_components; c++) {
    if (info->depth[c] != info->depth[0] || info->pixel_stride[c] < sample_size(info) ||
        info->pixel_stride[c] > 4 * sample_size(info))
      return FALSE;
    if ((used[info->plane[c]] += (double)sample_size(info) / info->pixel_stride[c]) > 1.01)
      return FALSE;
  }
  return TRUE;
}

/* All but the layout, which GstVideoFormatInfo does not give reliably. */
static FusionFormat outline_of(const GstVideoFormatInfo *info) {
  const gboolean is_paletted = GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info);
  FusionFormat format = {.name = info->name,
                         .family = GST_VIDEO_FORMAT_INFO_IS_RGB(info)    ? FUSION_RGB
                                   : GST_VIDEO_FORMAT_INFO_IS_GRAY(info) ? FUSION_GRAY
                                                                         : FUSION_YUV,
                         .bits = CLAMP(info->depth[0], 8, 16),
                         .channels = is_paletted ? 4 : info->n_components,
                         .planes = info->n_planes};
  format.sample = format.bits == 8                     ? FUSION_U8
                  : g_str_has_suffix(info->name, "BE") ? FUSION_U16_BE
                                                       : FUSION_U16;
  if (format.family == FUSION_YUV) {
    format.chroma_shift_x = info->w_sub[1];
    format.chroma_shift_y = info->h_sub[1];
  }
  format.has_filler = format.channels == 3 && info->n_planes == 1 && !format.chroma_shift_x &&
                      info->pixel_stride[0] == 4 * sample_size(info);
  return format;
}

static gboolean is_read_directly(const FusedFormat *format) {
  return format->video == GST_VIDEO_FORMAT_v210 ||
         has_whole_samples(gst_video_format_get_info(format->video));
}

static gboolean is_written(const FusedFormat *format) {
  const FusionFormat *core = format->core;
  return is_read_directly(format) && core->sample <= FUSION_U16 && core->chroma_shift_x <= 1;
}

/* The format that holds all of `wanted` with the least to spare, among those written or else among
 * those read directly. Planar ones win a tie, since more elements take them. */
static const FusedFormat *nearest(const Table *table, const FusionFormat *wanted,
                                  gboolean must_be_written) {
  const FusedFormat *best = NULL;
  int least = G_MAXINT;
  for (const Entry *each = table->raw; each < table->raw + table->count; each++) {
    const FusionFormat *core = each->format.core;
    const int spare[] = {core->channels - wanted->channels,
                         wanted->chroma_shift_x - core->chroma_shift_x,
                         wanted->chroma_shift_y - core->chroma_shift_y, core->bits - wanted->bits};
    const gboolean is_plain =
        core->planes == core->channels || (core->family == FUSION_RGB && each->format.is_released);
    const int cost = 1024 * spare[0] + 64 * (spare[1] + spare[2]) + 2 * spare[3] + !is_plain;
    if (core->family == wanted->family &&
        MIN(MIN(spare[0], spare[1]), MIN(spare[2], spare[3])) >= 0 && cost < least &&
        core->sample <= FUSION_U16 &&
        (must_be_written ? is_written : is_read_directly)(&each->format)) {
      best = &each->format;
      least = cost;
    }
  }
  return best;
}

static void add_raw(Table *table, const char *name) {
  const GstVideoFormat video = gst_video_format_from_string(name);
  if (g_hash_table_contains(table->by_name, name) || video == GST_VIDEO_FORMAT_UNKNOWN ||
      table->count == MOST_FORMATS || !gst_video_format_get_info(video)->unpack_func)
    return;
  Entry *entry = &table->raw[table->count++];
  const FusionFormat *known = fusion_format_find(name);
  entry->own = outline_of(gst_video_format_get_info(video));
  if (video == GST_VIDEO_FORMAT_v210) {
    entry->own.sample = FUSION_U10_PACKED;
    memcpy(entry->own.components, fusion_format_find("UYVY")->components,
           sizeof entry->own.components);
  }
  entry->format = (FusedFormat){name, video, known ? known : &entry->own, .is_released = !!known};
  entry->probed = known || video == GST_VIDEO_FORMAT_v210 ? 2 : 0;
  g_hash_table_insert(table->by_name, (gpointer)name, entry);
}

static void add_bayer(Table *table, int index, gboolean is_malvar) {
  static const char *const patterns[N_PATTERNS] = {"rggb", "grbg", "gbrg", "bggr"};
  Entry *entry = &table->bayer[!is_malvar][index];
  const int pattern = index % N_PATTERNS, depth = index / N_PATTERNS,
            bits = 8 + (depth + 1) / 2 * 2;
  const gboolean is_little = depth % 2;
  g_snprintf(entry->name, NAME_SIZE, depth ? "%s%d%s" : "%s", patterns[pattern], bits,
             is_little ? "le" : "be");
  entry->own = (FusionFormat){.name = entry->name,
                              .family = FUSION_RGB,
                              .sample = !depth      ? FUSION_U8
                                        : is_little ? FUSION_U16
                                                    : FUSION_U16_BE,
                              .bits = bits,
                              .channels = 3,
                              .planes = 1,
                              .components = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}},
                              .mosaic = {TRUE, is_malvar, pattern % 2, pattern / 2}};
  entry->format =
      (FusedFormat){entry->name, .core = &entry->own, .written = nearest(table, &entry->own, TRUE)};
  entry->probed = 2;
}

static void fill(Table *table) {
  const FusionFormat *known = NULL;
  guint n_raw = 0;
  const GstVideoFormat *raw = gst_video_formats_raw(&n_raw);
  table->by_name = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; (known = fusion_format_at(i)) && known->layout == FUSION_VIDEO; i++)
    add_raw(table, known->name);
  for (guint i = 0; i < n_raw; i++)
    add_raw(table, gst_video_format_to_string(raw[i]));
  for (Entry *each = table->raw; each < table->raw + table->count; each++) {
    FusedFormat *format = &each->format;
    format->written = is_written(format) ? format : nearest(table, format->core, TRUE);
    format->unpacked = is_read_directly(format) ? NULL : nearest(table, format->core, FALSE);
  }
  for (int i = 0; i < 2 * N_BAYER; i++)
    add_bayer(table, i % N_BAYER, i < N_BAYER);
}

static const Table *get_table(void) {
  static Table table;
  static gsize is_filled;
  if (g_once_init_enter(&is_filled)) {
    fill(&table);
    g_once_init_leave(&is_filled, TRUE);
  }
  return &table;
}

const FusedFormat *fused_format_at(guint index) {
  return index < get_table()->count ? &get_table()->raw[index].format : NULL;
}

const FusedFormat *fused_format_find(const char *name) {
  return name ? g_hash_table_lookup(get_table()->by_name, name) : NULL;
}

const FusedFormat *fused_bayer_format_at(guint index) {
  return index < N_BAYER ? &get_table()->bayer[0][index].format : NULL;
}

const FusedFormat *fused_bayer_format_find(const char *name, gboolean is_malvar) {
  for (guint i = 0; i < N_BAYER; i++)
    if (g_strcmp0(fused_bayer_format_at(i)->name, name) == 0)
      return &get_table()->bayer[!is_malvar][i].format;
  return NULL;
}

static gboolean probe_alone(Entry *entry) {
  const FusedFormat *unpacked = entry->format.unpacked;
  if (!unpacked)
    return fused_probe_layout(&entry->own, gst_video_format_get_info(entry->format.video));
  if (!fused_format_probe(unpacked))
    return FALSE;
  const FusionFormat *from = unpacked->core;
  g_snprintf(entry->name, NAME_SIZE, "%s, unpacked by gstreamer-video to %s,", entry->format.name,
             from->name);
  entry->own = *from;
  entry->own.name = entry->name;
  return TRUE;
}

/* Only on demand, since each unpacking function is compiled when it is first called. */
gboolean fused_format_probe(const FusedFormat *format) {
  Entry *entry = (Entry *)format;
  if (g_once_init_enter(&entry->probed))
    g_once_init_leave(&entry->probed, 1 + !!probe_alone(entry));
  return entry->probed == 2 && (format->written == format || fused_format_probe(format->written));
}
