/**
 * SECTION:element-fusedconvert
 * @title: fusedconvert
 *
 * Converts between video formats and colorimetries, and to normalised tensors and back, in the one
 * kernel of its fused neighbours. It also demosaics Bayer, and maps HDR to SDR.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc num-buffers=10 ! fusedconvert mean='<0.5>' std='<0.5>' ! fakesink
 * ]|
 */
#include "caps/fixate.h"
#include "caps/templates.h"
#include "convert.h"
#include "elements/elements.h"

#define COST_OF_OTHER_KIND (1 << 20)

enum { MALVAR, BILINEAR };

static const GEnumValue layouts[] = {{0, "As the caps say, else nchw", "auto"},
                                     {1, "NCHW", "nchw"},
                                     {2, "NHWC", "nhwc"},
                                     {3, "CNHW", "cnhw"},
                                     {0}};
static const GEnumValue channel_orders[] = {{0, "As the caps say, else rgb", "auto"},
                                            {1, "RGB", "rgb"},
                                            {2, "BGR", "bgr"},
                                            {3, "RGBA", "rgba"},
                                            {4, "GRAY", "gray"},
                                            {4, "The same as gray", "grey"},
                                            {0}};

static const GEnumValue demosaics[] = {{MALVAR, "Malvar, He and Cutler's 5x5 filters", "malvar"},
                                       {BILINEAR, "Bilinear", "bilinear"},
                                       {0}};
static const GEnumValue tone_maps[] = {
    {FUSED_TONE_MAP_AUTO, "bt2390 if the output caps name SDR or BT.709, else none", "auto"},
    {FUSED_TONE_MAP_NONE, "Carry the values", "none"},
    {FUSED_TONE_MAP_BT2390, "Compress highlights by BT.2390", "bt2390"},
    {FUSED_TONE_MAP_CLIP, "Clip above 203 nit", "clip"},
    {0}};

typedef GstFusedTransform GstFusedConvert;
typedef GstFusedTransformClass GstFusedConvertClass;

G_DEFINE_TYPE(GstFusedConvert, gst_fused_convert, GST_TYPE_FUSED_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(fusedconvert, "fusedconvert", GST_RANK_NONE,
                            gst_fused_convert_get_type())

static const char *layout_of(const FusedConvert *settings) {
  return settings->layout ? layouts[settings->layout].value_nick : NULL;
}

static const char *channels_of(const FusedConvert *settings) {
  return settings->channels ? channel_orders[settings->channels].value_nick : NULL;
}

static gboolean wants_tensor(const FusedConvert *settings) {
  return settings->layout || settings->channels || fused_convert_normalising_property(settings);
}

static void copy_field(GstStructure *to, const GstStructure *from, const char *field) {
  if (gst_structure_has_field(from, field))
    gst_structure_set_value(to, field, gst_structure_get_value(from, field));
}

static GstStructure *other_kind(const GstStructure *structure) {
  GstStructure *other =
      gst_structure_new_empty(fused_structure_is_tensor(structure) ? FUSED_VIDEO : FUSED_TENSOR);
  copy_field(other, structure, "width");
  copy_field(other, structure, "height");
  copy_field(other, structure, FUSED_BATCH_FIELD);
  copy_field(other, structure, "framerate");
  return other;
}

static void set_text(GstStructure *structure, const char *field, const char *text) {
  if (text)
    gst_structure_set(structure, field, G_TYPE_STRING, text, NULL);
}

static GstCaps *transform_caps(gconstpointer settings, GstPadDirection direction,
                               GstStructure *structure) {
  const gboolean is_tensor = fused_structure_is_tensor(structure);
  GstCaps *caps = gst_caps_new_empty();
  if (is_tensor)
    fused_tensor_add_size(structure, layout_of(settings));
  if (!is_tensor && direction == GST_PAD_SRC) /* a source that can should save us the chain */
    gst_caps_append_structure(caps, gst_structure_copy(structure));
  GstStructure *other = other_kind(structure);
  GstStructure *video = is_tensor ? other : structure, *tensor = is_tensor ? structure : other;
  gst_structure_remove_fields(video, "format", "colorimetry", "chroma-site", NULL);
  gst_structure_remove_fields(tensor, "types", "dimensions", "layout", NULL);
  if (direction == GST_PAD_SINK) {
    set_text(tensor, "layout", layout_of(settings));
    set_text(tensor, "channels", channels_of(settings));
  }
  gst_caps_append_structure(caps, video);
  gst_caps_append_structure(caps, tensor);
  return caps;
}

static gboolean downstream_takes_video(GstFusedTransform *self) {
  g_autoptr(GstCaps) video = gst_caps_from_string(FUSED_VIDEO "(ANY)");
  g_autoptr(GstCaps) taken = gst_pad_peer_query_caps(self->parent.srcpad, NULL);
  return gst_caps_can_intersect(taken, video);
}

static gboolean complete_field(GstStructure *input, const char *field, const char *value,
                               const char *advice, GError **error) {
  const char *given = gst_structure_get_string(input, field);
  if (value && given && !g_str_equal(value, given))
    return fusion_refuse(error,
                         "%s=%s contradicts the input tensor's caps, which say %s. If a fused "
                         "element upstream guessed that, add %s=%s to the source's caps%s",
                         field, value, given, field, value, advice);
  set_text(input, field, value);
  return TRUE;
}

/* A model's output has no such fields. Between two tensors, `layout` is the output's. */
static gboolean complete_caps(GstFusedTransform *self, gconstpointer settings, GstStructure *input,
                              GError **error) {
  if (gst_structure_has_name(input, FUSED_BAYER) &&
      ((const FusedConvert *)settings)->demosaic == BILINEAR)
    gst_structure_set(input, FUSED_BILINEAR_FIELD, G_TYPE_BOOLEAN, TRUE, NULL);
  if (!fused_structure_is_tensor(input))
    return TRUE;
  return complete_field(input, "channels", channels_of(settings), "", error) &&
         (!layout_of(settings) || !downstream_takes_video(self) ||
          complete_field(input, "layout", layout_of(settings),
                         ". To change the layout, put other/tensors after this element", error));
}

static gboolean read_list(const FusedArray *array, const char *property, double *list, int *count,
                          GError **error) {
  if (!fused_array_check(array, 1, property, "<0.5> or <0.485,0.456,0.406>", error))
    return FALSE;
  if (array->size[0] > FUSION_MAX_CHANNELS)
    return fusion_refuse(error, "%s has %d values; it needs one, or one for each channel", property,
                         array->size[0]);
  *count = array->size[0];
  memcpy(list, fused_array_numbers(array), *count * sizeof *list);
  return TRUE;
}

static gboolean read_normalization(const FusedConvert *settings, FusionNormalization *read,
                                   GError **error) {
  read->scale = settings->scale;
  return read_list(settings->mean, "mean", read->mean, &read->n_mean, error) &&
         read_list(settings->std, "std", read->std, &read->n_std, error);
}

static gboolean check_settings(gconstpointer settings, GError **error) {
  FusionNormalization normalization = {0};
  if (!read_normalization(settings, &normalization, error))
    return FALSE;
  for (int i = 0; i < normalization.n_std; i++)
    if (normalization.std[i] == 0)
      return fusion_refuse(error, "std holds a 0, which cannot divide");
  return TRUE;
}

static int fixate_video(const FusedConvert *settings, const FusedCaps *in, GstStructure *output,
                        GError **error) {
  FusedCaps seen = *in;
  if (fused_light_is_forced(settings->tone_map, in))
    fused_caps_relabel_as_sdr(&seen);
  const int loss = fused_fixate_video_format(output, &seen);
  if (loss < 0)
    return -1;
  gst_structure_fixate_field(output, "colorimetry");
  const FusedLight light = fused_light_parse(output);
  if (fused_light_is_converted(settings->tone_map, in, &light))
    fused_structure_remove_light_levels(output);
  if (settings->tone_map == FUSED_TONE_MAP_AUTO ||
      !fused_light_is_untrue(settings->tone_map, in, &light))
    return loss;
  fusion_refuse(error,
                "tone-map=%s cannot give the transfer and gamut of colorimetry=%s, which "
                "downstream asks for; leave one of the two out",
                tone_maps[settings->tone_map].value_nick,
                gst_structure_get_string(output, "colorimetry"));
  return -1;
}

static int fixate_caps(gconstpointer settings, const FusedCaps *in, GstStructure *output,
                       GError **error) {
  const gboolean from_tensor = fused_picture_is_tensor(&in->picture);
  const gboolean to_tensor = fused_structure_is_tensor(output);
  const int cost = to_tensor == (!from_tensor && wants_tensor(settings)) ? 0 : COST_OF_OTHER_KIND;
  if (!to_tensor) {
    const int loss = fixate_video(settings, in, output, error);
    return loss < 0 ? -1 : cost + loss;
  }
  if (from_tensor && !gst_structure_has_field(output, "dimensions"))
    fused_structure_prefer_string(output, "layout",
                                  fused_tensor_layout_name(in->picture.format->layout));
  const gboolean is_last_resort =
      fused_structure_is_unreleased(output) && fused_caps_are_released(in);
  return cost + FUSED_LAST_RESORT * is_last_resort +
         !fused_structure_prefer_string(output, "types", "float32");
}

static gboolean keeps_caps(const GstFusedTransform *self, gconstpointer data) {
  const FusedConvert *before = (const FusedConvert *)self->parent.settings, *after = data;
  return before->layout == after->layout && before->channels == after->channels &&
         wants_tensor(before) == wants_tensor(after) && before->demosaic == after->demosaic &&
         before->tone_map == after->tone_map;
}

static FusedStep *build_step(const GstFusedTransform *self, gconstpointer settings,
                             const FusedNegotiated *negotiated, GError **error) {
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  FusionNormalization normalization;
  if (!read_normalization(settings, &normalization, error))
    return NULL;
  const gboolean has_float = in->format->bits == 0 || out->format->bits == 0;
  if (!has_float && fused_convert_normalising_property(settings)) {
    fusion_refuse(error, "%s normalises, which needs a float tensor, but this converts %s to %s",
                  fused_convert_normalising_property(settings), in->format->name,
                  out->format->name);
    return NULL;
  }
  if (wants_tensor(settings) && !fused_picture_is_tensor(in) && !fused_picture_is_tensor(out)) {
    fusion_refuse(error, "%s describes a tensor, but downstream takes only video",
                  layout_of(settings) ? "layout" : "channels");
    return NULL;
  }
  const FusedToneMap mode = ((const FusedConvert *)settings)->tone_map;
  FusionToneMap tone_map;
  const FusionConversion conversion = {
      .normalization = has_float ? &normalization : NULL,
      .tone_map =
          fused_light_choose_tone_map(mode, &negotiated->in, &negotiated->out.light, &tone_map),
      .background = ((const FusedConvert *)settings)->background};
  return fused_step_new(fusion_op_new_conversion(in, out, &conversion, error));
}

static void commit(GstFusedTransform *self, gconstpointer settings,
                   const FusedNegotiated *negotiated) {
  fused_convert_warn_of_slips(&self->parent, settings, negotiated);
}

static void add_picture_properties(GstFusedConvertClass *klass) {
  fused_class_add_property(klass, offsetof(FusedConvert, demosaic),
                           fused_param_spec_enum("demosaic", "Demosaic",
                                                 "How Bayer input becomes RGB", "GstFusedDemosaic",
                                                 demosaics, MALVAR));
  fused_class_add_property(klass, offsetof(FusedConvert, tone_map),
                           fused_param_spec_enum("tone-map", "Tone map",
                                                 "How HDR and wide-gamut input becomes BT.709 SDR",
                                                 "GstFusedToneMap", tone_maps,
                                                 FUSED_TONE_MAP_AUTO));
  fused_class_add_property(
      klass, offsetof(FusedConvert, background),
      g_param_spec_uint(
          "background", "Background",
          "If opaque (0xffRRGGBB), the picture is laid over it where alpha is dropped", 0,
          G_MAXUINT32, 0, FUSED_PARAM));
}

static void gst_fused_convert_class_init(GstFusedConvertClass *klass) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Fused converter", "Filter/Converter/Video",
      "Converts between video formats and tensors in the kernel of its fused neighbours",
      "The gst-fused authors");
  klass->parent.schema.size = sizeof(FusedConvert);
  klass->parent.check_settings = check_settings;
  klass->transform_caps = transform_caps;
  klass->complete_caps = complete_caps;
  klass->fixate_caps = fixate_caps;
  klass->keeps_caps = keeps_caps;
  klass->build_step = build_step;
  klass->commit = commit;

  fused_class_add_property(klass, offsetof(FusedConvert, layout),
                           fused_param_spec_enum("layout", "Layout",
                                                 "The tensor's layout. Setting this or any of "
                                                 "channels, scale, mean and std asks for a tensor",
                                                 "GstFusedLayout", layouts, 0));
  fused_class_add_property(klass, offsetof(FusedConvert, channels),
                           fused_param_spec_enum("channels", "Channels",
                                                 "The tensor's channels, in order",
                                                 "GstFusedChannels", channel_orders, 0));
  fused_class_add_property(
      klass, offsetof(FusedConvert, scale),
      g_param_spec_double("scale", "Scale",
                          "A float tensor holds (v * scale - mean) / std, with v from 0 to 1",
                          -G_MAXFLOAT, G_MAXFLOAT, 1, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedConvert, mean),
      fused_param_spec_array("mean", "Mean",
                             "Is subtracted after scale: one value, or one for "
                             "each channel in the tensor's order, such as "
                             "<0.485,0.456,0.406>",
                             1));
  fused_class_add_property(
      klass, offsetof(FusedConvert, std),
      fused_param_spec_array("std", "Standard deviation",
                             "Divides last: one value, or one for each channel "
                             "in the tensor's order, such as <0.229,0.224,0.225>",
                             1));
  add_picture_properties(klass);
}

static void set_single(FusedArray **array, double number) {
  g_auto(GValue) list = G_VALUE_INIT;
  GValue item = G_VALUE_INIT;
  g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE), number);
  gst_value_array_append_and_take_value(g_value_init(&list, GST_TYPE_ARRAY), &item);
  fused_array_unref(*array);
  *array = fused_array_new(&list, 1);
}

/* An array property cannot declare a default. */
static void gst_fused_convert_init(GstFusedConvert *self) {
  FusedConvert *settings = (FusedConvert *)self->parent.wanted;
  set_single(&settings->mean, 0);
  set_single(&settings->std, 1);
}
