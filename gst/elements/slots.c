#include "elements/slots.h"

#include "base/slips.h"

#include <math.h>

#define DEFAULT_ROI_SLOTS 16
/* Far past the limit, which refuses it later, and yet an int when slots are stacked. */
#define LONGEST_ASKED (1 << 20)
#define OPAQUE 0xff000000U
#define GREY_STEP 0x010101U

static void add_roi_properties(GstFusedTransformClass *klass) {
  fused_class_add_property(
      klass, offsetof(FusedSlotSettings, roi.types),
      g_param_spec_string("roi-type", "ROI type",
                          "Make a batch of each buffer's region-of-interest metas and analytics "
                          "detections of these types, with commas between them (*: all)",
                          NULL, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedSlotSettings, roi.min_confidence),
      g_param_spec_double("roi-min-confidence", "Least confidence",
                          "Skip boxes of a lower confidence; a box that has none passes", 0,
                          G_MAXFLOAT, 0, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedSlotSettings, roi.min_size),
                           g_param_spec_uint("roi-min-size", "Least size",
                                             "Skip boxes that have a side of fewer pixels", 0,
                                             G_MAXINT, 0, FUSED_PARAM));
}

void fused_slots_add_properties(GstFusedTransformClass *klass) {
  add_roi_properties(klass);
  fused_class_add_property(
      klass, offsetof(FusedSlotSettings, batch_size),
      g_param_spec_uint("batch-size", "Batch size",
                        "Slots in a buffer; further boxes go in further buffers (0: as many as the "
                        "settings name, or 16 with roi-type)",
                        0, FUSION_MAX_SLOTS, 0, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedSlotSettings, width),
      g_param_spec_int(
          "width", "Width",
          "Width of an output slot (0: from downstream, else by the aspect, else unscaled)", 0,
          FUSION_MAX_SIDE, 0, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(FusedSlotSettings, height),
      g_param_spec_int(
          "height", "Height",
          "Height of an output slot (0: from downstream, else by the aspect, else unscaled)", 0,
          FUSION_MAX_SIDE, 0, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedSlotSettings, border_color),
                           g_param_spec_uint("border-color", "Border colour",
                                             "Colour of borders and unused slots, as 0xAARRGGBB", 0,
                                             G_MAXUINT32, OPAQUE, FUSED_PARAM_CONTROLLABLE));
}

int fused_slots_count(const FusedSlotSettings *settings, const FusionPicture *in, int count) {
  if (settings->batch_size)
    return settings->batch_size;
  return settings->roi.types ? DEFAULT_ROI_SLOTS : in->slots * MAX(count, 1);
}

gboolean fused_slots_check_count(const FusedSlotSettings *settings, const char *property,
                                 gint64 count, int input_slots, GError **error) {
  if (count * input_slots <= (gint64)FUSION_MAX_SLOTS * MAX(settings->batch_size, 1))
    return TRUE;
  return fusion_refuse(
      error, "%s: %" G_GINT64_FORMAT " slots%s are past the limit of %d %s", property,
      count * input_slots, input_slots > 1 ? " for this batch" : "", FUSION_MAX_SLOTS,
      settings->batch_size ? "buffers a frame" : "slots; batch-size spreads them over buffers");
}

GstCaps *fused_slots_transform_caps(gconstpointer settings, GstPadDirection direction,
                                    GstStructure *structure) {
  gst_structure_remove_fields(structure, "width", "height", FUSED_BATCH_FIELD, "dimensions",
                              "pixel-aspect-ratio", "interlace-mode", NULL);
  return gst_caps_new_full(structure, NULL);
}

void fused_slots_restrict_caps(const FusedSlotSettings *settings, int slots, GstCaps *outputs) {
  gst_caps_set_simple(outputs, FUSED_BATCH_FIELD, G_TYPE_INT, slots, NULL);
  if (settings->width)
    gst_caps_set_simple(outputs, "width", G_TYPE_INT, settings->width, NULL);
  if (settings->height)
    gst_caps_set_simple(outputs, "height", G_TYPE_INT, settings->height * slots, NULL);
}

FusedRatio fused_pixel_aspect(const FusedCaps *caps) {
  return fused_picture_is_tensor(&caps->picture) || caps->info.par_n <= 0
             ? (FusedRatio){1, 1}
             : (FusedRatio){caps->info.par_n, caps->info.par_d};
}

int fused_round_side(double length) {
  return (int)fmin(fmax(round(length), 1), LONGEST_ASKED);
}

static int nearest_int(const GstStructure *output, const char *field, int wanted) {
  g_autoptr(GstStructure) copy = gst_structure_copy(output);
  if (gst_structure_has_field(copy, field)) {
    gst_structure_fixate_field_nearest_int(copy, field, wanted);
    gst_structure_get_int(copy, field, &wanted);
  }
  return wanted;
}

int fused_nearest_width(const GstStructure *output, int wanted) {
  return nearest_int(output, "width", wanted);
}

int fused_nearest_height(const GstStructure *output, int slots, int wanted) {
  const int height = nearest_int(output, "height", wanted * slots) / slots;
  return MAX(height, 1);
}

FusedRatio fused_nearest_pixel_aspect(const GstStructure *output, FusedRatio wanted) {
  g_autoptr(GstStructure) copy = gst_structure_copy(output);
  if (gst_structure_has_field(copy, "pixel-aspect-ratio")) {
    gst_structure_fixate_field_nearest_fraction(copy, "pixel-aspect-ratio", wanted.n, wanted.d);
    gst_structure_get_fraction(copy, "pixel-aspect-ratio", &wanted.n, &wanted.d);
  }
  return wanted;
}

gboolean fused_fixate_progressive(GstStructure *output) {
  gst_structure_remove_field(output, "field-order");
  return fused_structure_prefer_string(output, "interlace-mode", "progressive");
}

FusedStep *fused_slots_make_steps(guint n_items, guint slots, FusedStepMaker make,
                                  gconstpointer data, GError **error) {
  g_autoptr(FusedStep) later = NULL;
  for (guint end = MAX(n_items, 1); end > 0;) {
    const guint first = (end - 1) / slots * slots;
    FusedStep *step = make(data, first, (int)(MIN(end, n_items) - first), error);
    if (!step)
      return NULL;
    fused_step_set_next(step, later);
    later = step;
    end = first;
  }
  return g_steal_pointer(&later);
}

GstFlowReturn fused_slots_emit(GstFusedTransform *self, FusedInput *input, FusedStep *steps) {
  GstFlowReturn flow = steps ? GST_FLOW_OK : fused_element_skip(&self->parent, input);
  for (FusedStep *step = steps; step && flow == GST_FLOW_OK; step = step->next)
    flow = fused_transform_emit(self, input, step, step->next == NULL);
  return flow;
}

static void check_border_color(GstFusedElement *self, guint color, const FusionPicture *out) {
  const guint first_byte = color >> 24;
  if (color > 0 && color <= 0xff)
    fused_warn_of_slip(self, "border-color",
                       "border-color=%u is a blue, since it is read as 0xAARRGGBB; write 0x%08x "
                       "for that level of grey, or 0x%08x for the blue",
                       color, OPAQUE | color * GREY_STEP, OPAQUE | color);
  else if (color > 0 && first_byte == 0 && out->format->channels == 4)
    fused_warn_of_slip(self, "border-color",
                       "border-color=0x%06x is transparent, since it is read as 0xAARRGGBB; write "
                       "0x%08x for an opaque border",
                       color, OPAQUE | color);
  else if (first_byte != 0xff && color == (first_byte * GREY_STEP << 8 | 0xff))
    fused_warn_of_slip(self, "border-color",
                       "border-color=0x%08x is a blue, since alpha comes first; write 0x%08x for "
                       "an opaque grey",
                       color, OPAQUE | color >> 8);
}

void fused_slots_warn_of_slips(GstFusedElement *self, const FusedSlotSettings *settings,
                               const FusionPicture *out, gboolean has_border) {
  const char *advice = "it chooses among the boxes of roi-type, which is not set";
  fused_warn_if_ignored(self, settings, "roi-min-confidence", settings->roi.types != 0, advice);
  fused_warn_if_ignored(self, settings, "roi-min-size", settings->roi.types != 0, advice);
  if (has_border)
    check_border_color(self, settings->border_color, out);
}
