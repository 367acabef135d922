#include "config.h"

#include "caps/caps.h"

#include "caps/light.h"
#include "errors.h"

#define LAST_SD_HEIGHT 576

static FusionMatrix matrix_of(GstVideoColorMatrix matrix) {
  switch (matrix) {
  case GST_VIDEO_COLOR_MATRIX_BT709:
    return FUSION_BT709;
  case GST_VIDEO_COLOR_MATRIX_BT2020:
    return FUSION_BT2020;
  case GST_VIDEO_COLOR_MATRIX_FCC:
    return FUSION_FCC;
  case GST_VIDEO_COLOR_MATRIX_SMPTE240M:
    return FUSION_SMPTE240M;
  default:
    return FUSION_BT601;
  }
}

static FusionInterlacing interlacing_of(GstVideoInterlaceMode mode) {
  return mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ? FUSION_INTERLEAVED
         : mode == GST_VIDEO_INTERLACE_MODE_MIXED     ? FUSION_MIXED
                                                      : FUSION_PROGRESSIVE;
}

static gboolean is_yuv_matrix(GstVideoColorMatrix matrix) {
  double kr = 0, kb = 0;
  return gst_video_color_matrix_get_Kr_Kb(matrix, &kr, &kb);
}

/* GstVideoInfo will not do: it leaves unknown fields unknown, and for a matrix that does not suit
 * the format it drops the other three as well. */
GstVideoColorimetry fused_colorimetry_parse(const char *text, const GstVideoInfo *info) {
  GstVideoInfo plain;
  GstVideoColorimetry given;
  gst_video_info_set_format(&plain, GST_VIDEO_INFO_FORMAT(info), 1, info->height);
  GstVideoColorimetry colour = plain.colorimetry;
  if (!text || !gst_video_colorimetry_from_string(&given, text))
    return colour;
  if (given.range == GST_VIDEO_COLOR_RANGE_0_255 || given.range == GST_VIDEO_COLOR_RANGE_16_235)
    colour.range = given.range;
  if (!GST_VIDEO_INFO_IS_RGB(info) && is_yuv_matrix(given.matrix))
    colour.matrix = given.matrix;
  fused_colorimetry_carry(&colour, &given);
  return colour;
}

void fused_colorimetry_carry(GstVideoColorimetry *to, const GstVideoColorimetry *from) {
  if (from->transfer != GST_VIDEO_TRANSFER_UNKNOWN)
    to->transfer = from->transfer;
  if (from->primaries != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    to->primaries = from->primaries;
}

/* GStreamer 1.22 forgets the site along with a missing or unsuitable colorimetry. */
static GstVideoChromaSite parse_chroma_site(const char *text, const GstVideoInfo *info) {
  const GstVideoChromaSite site =
      text ? gst_video_chroma_site_from_string(text) : GST_VIDEO_CHROMA_SITE_UNKNOWN;
  if (site != GST_VIDEO_CHROMA_SITE_UNKNOWN || !GST_VIDEO_INFO_IS_YUV(info))
    return site;
  return info->height <= LAST_SD_HEIGHT ? GST_VIDEO_CHROMA_SITE_JPEG : GST_VIDEO_CHROMA_SITE_MPEG2;
}

static gboolean parse_format(FusedCaps *parsed, const GstStructure *structure, GError **error) {
  const char *name = gst_structure_get_string(structure, "format");
  parsed->format =
      gst_structure_has_name(structure, FUSED_BAYER)
          ? fused_bayer_format_find(name, !gst_structure_has_field(structure, FUSED_BILINEAR_FIELD))
          : fused_format_find(name);
  if (name && !(parsed->format && fused_format_probe(parsed->format)))
    return fused_bad_input(error,
                           "Cannot read %s of the format %s. Have upstream give one that "
                           "videoconvert reads, with a filter such as video/x-raw,format=NV12",
                           gst_structure_get_name(structure), name);
  return TRUE;
}

static gboolean parse_video_size(FusedCaps *parsed, const GstStructure *structure, GError **error) {
  FusionPicture *picture = &parsed->picture;
  int height = 0;
  if (!parse_format(parsed, structure, error))
    return FALSE;
  if (!parsed->format || !gst_structure_get_int(structure, "width", &picture->width) ||
      !gst_structure_get_int(structure, "height", &height))
    return fused_bad_input(error, "Video caps need a width, a height and a supported format");
  picture->format = parsed->format->written->core;
  picture->slots = 1;
  if (gst_structure_has_field(structure, FUSED_BATCH_FIELD) &&
      (!gst_structure_get_int(structure, FUSED_BATCH_FIELD, &picture->slots) || picture->slots < 1))
    return fused_bad_input(error, FUSED_BATCH_FIELD " in the caps must be a positive int");
  if (height % picture->slots != 0)
    return fused_bad_input(error, "The caps' height of %d is not a multiple of %s=%d", height,
                           FUSED_BATCH_FIELD, picture->slots);
  picture->height = height / picture->slots;
  return TRUE;
}

static void describe_as_read(GstStructure *structure, const FusedFormat *format) {
  gst_structure_set_name(structure, FUSED_VIDEO);
  gst_structure_set(structure, "format", G_TYPE_STRING, format->written->name, NULL);
  gst_structure_remove_field(structure, FUSED_BILINEAR_FIELD);
}

/* GstVideoInfo knows no Bayer, so that gets the colours of its RGB and the layout of bayer2rgb. */
static gboolean read_info(GstVideoInfo *info, const GstCaps *caps, const FusedFormat *format) {
  if (!fused_format_is_bayer(format))
    return gst_video_info_from_caps(info, caps);
  g_autoptr(GstCaps) rgb = gst_caps_copy(caps);
  describe_as_read(gst_caps_get_structure(rgb, 0), format);
  if (!gst_video_info_from_caps(info, rgb))
    return FALSE;
  info->stride[0] = GST_ROUND_UP_4(info->width) * fusion_sample_size(format->core->sample);
  info->size = (gsize)info->stride[0] * info->height;
  return TRUE;
}

static gboolean parse_video_info(FusedCaps *parsed, const GstCaps *caps, GError **error) {
  GstVideoInfo *info = &parsed->info;
  FusionPicture *picture = &parsed->picture;
  if (!read_info(info, caps, parsed->format))
    return fused_bad_input(error,
                           "The video caps are invalid, or past the limit of 2 GiB a buffer");
  if (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE ||
      info->interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS)
    return fused_bad_input(error, "This interlace-mode has no whole frames; add deinterlace");
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  info->colorimetry =
      fused_colorimetry_parse(gst_structure_get_string(structure, "colorimetry"), info);
  info->chroma_site = parse_chroma_site(gst_structure_get_string(structure, "chroma-site"), info);
  picture->matrix = matrix_of(info->colorimetry.matrix);
  picture->full_range = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  picture->cosited_x = (info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0;
  picture->cosited_y = (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0;
  picture->interlacing = interlacing_of(info->interlace_mode);
  parsed->light = fused_light_parse(structure);
  parsed->size = info->size;
  return TRUE;
}

gboolean fused_caps_parse(FusedCaps *parsed, const GstCaps *caps, GError **error) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  const gboolean is_tensor = fused_structure_is_tensor(structure);
  FusionPicture *picture = &parsed->picture;
  *parsed = (FusedCaps){.rate_d = 1, .cuda = fused_caps_are_cuda(caps, 0)};
  gst_structure_get_fraction(structure, "framerate", &parsed->rate_n, &parsed->rate_d);
  if (is_tensor ? !fused_tensor_parse(picture, structure, NULL, error)
                : !parse_video_size(parsed, structure, error))
    return FALSE;
  if (!fusion_picture_check(picture, error))
    return FALSE;
  parsed->size = fusion_picture_dense_size(picture);
  if (parsed->size > FUSION_MAX_BYTES)
    return fusion_picture_check_storable(picture, error);
  return is_tensor || parse_video_info(parsed, caps, error);
}

gboolean fused_caps_are_cuda(const GstCaps *caps, guint index) {
  const GstCapsFeatures *features = gst_caps_get_features(caps, index);
  return features && gst_caps_features_contains(features, FUSED_CUDA_FEATURE);
}

GstCaps *fused_caps_merge_structure(GstCaps *caps, GstStructure *structure, gboolean cuda_first) {
#ifdef HAVE_CUDA
  GstStructure *on_device = gst_structure_copy(structure);
  GstCapsFeatures *cuda = gst_caps_features_from_string(FUSED_CUDA_FEATURE);
  if (!cuda_first)
    return gst_caps_merge_structure_full(gst_caps_merge_structure(caps, structure), on_device,
                                         cuda);
  caps = gst_caps_merge_structure_full(caps, on_device, cuda);
#endif
  return gst_caps_merge_structure(caps, structure);
}

/* Caps compare strings, so a spelling that already says all of it is kept. One that only leaves
 * transfer or primaries unknown stays as a second choice, for a downstream that repeats it. */
static void spell_out_colorimetry(GstStructure *structure, const GstVideoInfo *info) {
  const GstVideoColorimetry *colour = &info->colorimetry;
  const char *text = gst_structure_get_string(structure, "colorimetry");
  GstVideoColorimetry given;
  const gboolean tells_codes = text && gst_video_colorimetry_from_string(&given, text) &&
                               given.range == colour->range &&
                               (!GST_VIDEO_INFO_IS_YUV(info) || given.matrix == colour->matrix);
  if (tells_codes && given.transfer == colour->transfer && given.primaries == colour->primaries)
    return;
  g_auto(GValue) complete = G_VALUE_INIT;
  g_auto(GValue) both = G_VALUE_INIT;
  g_value_take_string(g_value_init(&complete, G_TYPE_STRING),
                      gst_video_colorimetry_to_string(colour));
  if (tells_codes)
    gst_value_list_concat(&both, &complete, gst_structure_get_value(structure, "colorimetry"));
  gst_structure_set_value(structure, "colorimetry", tells_codes ? &both : &complete);
}

static void spell_out_chroma_site(GstStructure *structure, const GstVideoInfo *info) {
  const char *given = gst_structure_get_string(structure, "chroma-site");
  if (GST_VIDEO_INFO_IS_YUV(info) &&
      (!given || gst_video_chroma_site_from_string(given) != info->chroma_site)) {
    g_autofree char *text = gst_video_chroma_site_to_string(info->chroma_site);
    gst_structure_set(structure, "chroma-site", G_TYPE_STRING, text, NULL);
  }
}

GstStructure *fused_structure_new_sized(const GstCaps *caps, const FusedCaps *parsed) {
  GstStructure *structure = gst_structure_copy(gst_caps_get_structure(caps, 0));
  const FusionPicture *picture = &parsed->picture;
  const GstVideoInfo *info = &parsed->info;
  fused_structure_set_size(structure, picture->width, picture->height, picture->slots);
  if (fused_picture_is_tensor(picture)) {
    fused_tensor_spell_out(structure);
    gst_structure_remove_field(structure, "dimensions");
    return structure;
  }
  describe_as_read(structure, parsed->format);
  spell_out_colorimetry(structure, info);
  spell_out_chroma_site(structure, info);
  gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, info->par_n, info->par_d,
                    "interlace-mode", G_TYPE_STRING,
                    gst_video_interlace_mode_to_string(info->interlace_mode), NULL);
  return structure;
}

GstCaps *fused_caps_from_sized(GstStructure *structure, gboolean cuda) {
  int slots = 1;
  if (fused_structure_is_tensor(structure)) {
    if (!fused_tensor_spell_out(structure)) {
      gst_structure_free(structure);
      return NULL;
    }
    fused_tensor_remove_size(structure);
    gst_structure_remove_field(structure, FUSED_ANY_SLOTS_FIELD);
  } else if (gst_structure_get_int(structure, FUSED_BATCH_FIELD, &slots) && slots == 1) {
    gst_structure_remove_field(structure, FUSED_BATCH_FIELD);
  }
  GstCaps *caps = gst_caps_new_empty();
  gst_caps_append_structure_full(caps, structure,
                                 cuda ? gst_caps_features_from_string(FUSED_CUDA_FEATURE) : NULL);
  return gst_caps_fixate(caps);
}

GstCaps *fused_caps_merge_public(GstCaps *caps, const GstCaps *structures, gboolean cuda_first) {
  for (guint i = 0; i < gst_caps_get_size(structures); i++) {
    GstStructure *structure = gst_structure_copy(gst_caps_get_structure(structures, i));
    if (fused_structure_is_tensor(structure))
      fused_tensor_remove_size(structure);
    caps = fused_caps_merge_structure(caps, structure, cuda_first);
  }
  return caps;
}

GstCaps *fused_caps_narrow(GstCaps *caps, GstCaps *bounds) {
  GstCaps *narrowed = gst_caps_intersect_full(caps, bounds, GST_CAPS_INTERSECT_FIRST);
  gst_caps_unref(caps);
  return narrowed;
}

void fused_structure_change_slots(GstStructure *structure, int from, int to) {
  int height = 0;
  gst_structure_get_int(structure, "height", &height);
  gst_structure_remove_fields(structure, "height", FUSED_BATCH_FIELD, NULL);
  if (fused_structure_is_tensor(structure))
    fused_tensor_set_slots(structure, to);
  else if (height >= from && height / from <= FUSION_MAX_SIDE)
    gst_structure_set(structure, "height", G_TYPE_INT, height / from * to, FUSED_BATCH_FIELD,
                      G_TYPE_INT, to, NULL);
}
