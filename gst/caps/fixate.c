#include "caps/fixate.h"

/* In the order that videoconvert weighs them. */
enum {
  LOSS_CHANGE = 1,
  LOSS_GROWTH = 2,
  LOSS_FAMILY = 8,
  LOSS_DEPTH = 16,
  LOSS_ALPHA = 32,
  LOSS_CHROMA_Y = 64,
  LOSS_CHROMA_X = 128,
  LOSS_COLOUR = 512,
  LOSS_CANNOT_STORE = 2048,
};

static int loss_of(const FusionPicture *input, const FusionFormat *to) {
  const FusionFormat *from = input->format;
  const int from_bits = from->bits ? from->bits : 8;
  const gboolean grows = to->bits > from_bits || to->channels + to->has_filler > from->channels ||
                         to->chroma_shift_x < from->chroma_shift_x ||
                         to->chroma_shift_y < from->chroma_shift_y;
  const gboolean has_colour = from->family != FUSION_GRAY;
  const int loss = LOSS_CHANGE + LOSS_GROWTH * grows + LOSS_FAMILY * (to->family != from->family) +
                   LOSS_DEPTH * (to->bits < from_bits) +
                   LOSS_ALPHA * (from->channels == 4 && to->channels < 4) +
                   LOSS_CHROMA_Y * (has_colour && to->chroma_shift_y > from->chroma_shift_y) +
                   LOSS_CHROMA_X * (has_colour && to->chroma_shift_x > from->chroma_shift_x) +
                   LOSS_COLOUR * (has_colour && to->family == FUSION_GRAY);
  const gboolean cannot_store = to->chroma_shift_y && input->slots > 1 && input->height % 2;
  return (to == from ? 0 : loss) + LOSS_CANNOT_STORE * cannot_store;
}

gboolean fused_caps_are_released(const FusedCaps *caps) {
  return caps->format ? caps->format->is_released
                      : fused_tensor_type_of(caps->picture.format->sample)->is_released;
}

static const FusionFormat *best_format(const GValue *allowed, const FusedCaps *in, int *least) {
  const gboolean is_list = GST_VALUE_HOLDS_LIST(allowed);
  const FusionFormat *best = NULL;
  for (guint i = 0; i < (is_list ? gst_value_list_get_size(allowed) : 1); i++) {
    const GValue *name = is_list ? gst_value_list_get_value(allowed, i) : allowed;
    const FusedFormat *format = fused_format_find(g_value_get_string(name));
    if (!format || format->written != format)
      continue;
    const gboolean is_last_resort = !format->is_released && fused_caps_are_released(in);
    const int loss = loss_of(&in->picture, format->core) + FUSED_LAST_RESORT * is_last_resort;
    if (!best || loss < *least) {
      best = format->core;
      *least = loss;
    }
  }
  return best;
}

/* Downstream may list the same colorimetry with some of its fields unknown. */
static void prefer_colorimetry(GstStructure *output, const GstVideoInfo *info) {
  g_autofree char *text = gst_video_colorimetry_to_string(&info->colorimetry);
  if (fused_structure_prefer_string(output, "colorimetry", text))
    return;
  const GValue *allowed = gst_structure_get_value(output, "colorimetry");
  for (guint i = 0; GST_VALUE_HOLDS_LIST(allowed) && i < gst_value_list_get_size(allowed); i++) {
    const GValue *each = gst_value_list_get_value(allowed, i);
    const char *spelling = G_VALUE_HOLDS_STRING(each) ? g_value_get_string(each) : NULL;
    const GstVideoColorimetry colour = fused_colorimetry_parse(spelling, info);
    if (spelling && gst_video_colorimetry_is_equal(&colour, &info->colorimetry)) {
      fused_structure_prefer_string(output, "colorimetry", spelling);
      return;
    }
  }
}

/* Primaries and transfer are carried. Matrix, range and site are too, within a family. */
static void fixate_colour(GstStructure *output, const FusionFormat *format, const FusedCaps *in) {
  g_autoptr(GstCaps) plain =
      gst_caps_new_simple(FUSED_VIDEO, "format", G_TYPE_STRING, format->name, "width", G_TYPE_INT,
                          1, "height", G_TYPE_INT, in->picture.height, NULL);
  FusedCaps defaults;
  fused_caps_parse(&defaults, plain, NULL);
  const GstVideoInfo *info = &defaults.info;
  if (!fused_picture_is_tensor(&in->picture)) {
    fused_colorimetry_carry(&defaults.info.colorimetry, &in->info.colorimetry);
    if (format->family == in->picture.format->family)
      info = &in->info;
  }
  prefer_colorimetry(output, info);
  if (format->family == FUSION_YUV) {
    g_autofree char *site = gst_video_chroma_site_to_string(info->chroma_site);
    if (site)
      fused_structure_prefer_string(output, "chroma-site", site);
  }
}

int fused_fixate_video_format(GstStructure *output, const FusedCaps *in) {
  int loss = 0;
  const FusionFormat *format = best_format(gst_structure_get_value(output, "format"), in, &loss);
  if (!format)
    return -1;
  gst_structure_set(output, "format", G_TYPE_STRING, format->name, NULL);
  fixate_colour(output, format, in);
  if (!gst_structure_has_field(output, "pixel-aspect-ratio"))
    gst_structure_set(output, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, NULL);
  gst_structure_fixate_field_nearest_fraction(output, "pixel-aspect-ratio", 1, 1);
  fused_structure_prefer_string(output, "interlace-mode", "progressive");
  return loss;
}
