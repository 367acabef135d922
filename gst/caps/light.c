#include "caps/light.h"

#define MASTERING_FIELD "mastering-display-info"
#define LIGHT_LEVEL_FIELD "content-light-level"

/* In nits. */
enum { LEAST_PEAK = 100, USUAL_PEAK = 1000, GREATEST_PEAK = 10000 };

static gboolean is_plausible(double peak) {
  return peak >= LEAST_PEAK && peak <= GREATEST_PEAK;
}

static double parse_peak(const GstStructure *structure) {
  const char *levels = gst_structure_get_string(structure, LIGHT_LEVEL_FIELD);
  const char *mastering = gst_structure_get_string(structure, MASTERING_FIELD);
  GstVideoContentLightLevel content;
  GstVideoMasteringDisplayInfo display;
  if (levels && gst_video_content_light_level_from_string(&content, levels) &&
      is_plausible(content.max_content_light_level))
    return content.max_content_light_level;
  if (mastering && gst_video_mastering_display_info_from_string(&display, mastering) &&
      is_plausible(display.max_display_mastering_luminance / 1e4))
    return display.max_display_mastering_luminance / 1e4;
  return USUAL_PEAK;
}

FusedLight fused_light_parse(const GstStructure *structure) {
  const char *text = gst_structure_get_string(structure, "colorimetry");
  GstVideoColorimetry given;
  if (!text || !gst_video_colorimetry_from_string(&given, text))
    return (FusedLight){0};
  const gboolean is_pq = given.transfer == GST_VIDEO_TRANSFER_SMPTE2084;
  return (FusedLight){given.transfer, given.primaries, is_pq ? parse_peak(structure) : USUAL_PEAK};
}

FusedLight fused_light_or_default(const FusedCaps *caps) {
  return (FusedLight){caps->info.colorimetry.transfer, caps->info.colorimetry.primaries,
                      caps->light.peak};
}

static FusionTransferFunction transfer_of(const FusedLight *light) {
  return light->transfer == GST_VIDEO_TRANSFER_SMPTE2084      ? FUSION_PQ
         : light->transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67 ? FUSION_HLG
                                                              : FUSION_SDR;
}

/* Gamuts that are not wide count as one. */
static GstVideoColorPrimaries gamut_of(const FusedLight *light) {
  switch (light->primaries) {
  case GST_VIDEO_COLOR_PRIMARIES_BT2020:
    return GST_VIDEO_COLOR_PRIMARIES_BT2020;
  case GST_VIDEO_COLOR_PRIMARIES_SMPTERP431:
  case GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432:
    return GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432;
  default:
    return GST_VIDEO_COLOR_PRIMARIES_BT709;
  }
}

static gboolean is_wide(const FusedLight *light) {
  return gamut_of(light) != GST_VIDEO_COLOR_PRIMARIES_BT709;
}

gboolean fused_light_is_forced(FusedToneMap mode, const FusedCaps *in) {
  return mode >= FUSED_TONE_MAP_BT2390 && (fused_light_is_hdr(&in->light) || is_wide(&in->light));
}

gboolean fused_light_is_converted(FusedToneMap mode, const FusedCaps *in, const FusedLight *out) {
  if (mode != FUSED_TONE_MAP_AUTO)
    return fused_light_is_forced(mode, in);
  if (fused_light_is_hdr(&in->light))
    return out->transfer && !fused_light_is_hdr(out);
  return is_wide(&in->light) && out->primaries && gamut_of(out) != gamut_of(&in->light) &&
         !fused_light_is_hdr(out);
}

gboolean fused_light_is_untrue(FusedToneMap mode, const FusedCaps *in, const FusedLight *out) {
  /* Video that names nothing has the defaults; a tensor may hold anything. */
  const FusedLight own = in->format ? fused_light_or_default(in) : in->light;
  if (fused_light_is_converted(mode, in, out))
    return fused_light_is_hdr(out);
  return (own.transfer && out->transfer && transfer_of(&own) != transfer_of(out)) ||
         (own.primaries && out->primaries && gamut_of(&own) != gamut_of(out));
}

static void copy_primaries(double to[3][2], const FusedLight *light) {
  const GstVideoColorPrimariesInfo *info = gst_video_color_primaries_get_info(gamut_of(light));
  const double xy[3][2] = {{info->Rx, info->Ry}, {info->Gx, info->Gy}, {info->Bx, info->By}};
  memcpy(to, xy, sizeof xy);
}

const FusionToneMap *fused_light_choose_tone_map(FusedToneMap mode, const FusedCaps *in,
                                                 const FusedLight *out, FusionToneMap *map) {
  if (!fused_light_is_converted(mode, in, out))
    return NULL;
  *map = (FusionToneMap){.transfer = transfer_of(&in->light),
                         .compresses = mode != FUSED_TONE_MAP_CLIP,
                         .peak = in->light.peak};
  copy_primaries(map->from, &in->light);
  copy_primaries(map->to, out);
  return map;
}

void fused_caps_relabel_as_sdr(FusedCaps *in) {
  GstVideoColorimetry *colour = &in->info.colorimetry;
  colour->transfer = GST_VIDEO_TRANSFER_BT709;
  colour->primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  if (GST_VIDEO_INFO_IS_YUV(&in->info))
    colour->matrix = GST_VIDEO_COLOR_MATRIX_BT709;
}

void fused_structure_remove_light_levels(GstStructure *structure) {
  gst_structure_remove_fields(structure, MASTERING_FIELD, LIGHT_LEVEL_FIELD, NULL);
}
