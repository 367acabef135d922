/**
 * SECTION:element-fusedwarp
 * @title: fusedwarp
 *
 * Resamples video or tensors through a perspective map or a lens model, in the one kernel of its
 * fused neighbours. It flattens quads, sets oriented boxes and faces upright, and undistorts
 * cameras. A GstFusedGeometryMeta maps the output back.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc num-buffers=10 \
 *   ! fusedwarp quads='<<60,20,280,40,300,220,20,200>>' width=210 height=297 ! fakesink
 * ]|
 */
#include "base/slips.h"
#include "elements/elements.h"
#include "warp.h"

/* 1600x900 to 1280x720 is 1.25. */
#define OTHER_SIZE_RATIO 1.24

typedef struct {
  GstFusedTransform parent;
  gboolean has_warned_of_fields;
  GArray *slots, *last_slots; /* of FusedWarpSlot: this frame's, and those of `box_steps` */
  FusedStep *box_steps;
} GstFusedWarpElement;
typedef GstFusedTransformClass GstFusedWarpElementClass;

static GObjectClass *parent_class;

static int count_slots(const FusedWarp *warp, const FusionPicture *in) {
  return fused_slots_count(&warp->slots, in, fused_warp_count(warp));
}

static gboolean restrict_caps(gconstpointer settings, const FusedCaps *in, GstCaps *outputs,
                              GError **error) {
  const FusedWarp *warp = settings;
  if (!fused_slots_check_count(&warp->slots, fused_warp_mode_name(fused_warp_mode(warp)),
                               fused_warp_count(warp), in->picture.slots, error))
    return FALSE;
  fused_slots_restrict_caps(&warp->slots, count_slots(warp, &in->picture), outputs);
  return TRUE;
}

/* Of a quad, the longer of each two opposite sides, in square pixels; else the input's. */
static void find_own_size(const FusedWarp *warp, const FusedCaps *in, double size[2]) {
  const FusedRatio pixel = fused_pixel_aspect(in);
  const gboolean has_quad = fused_warp_mode(warp) == FUSED_WARP_QUADS;
  size[0] = has_quad ? 0 : in->picture.width;
  size[1] = has_quad ? 0 : in->picture.height;
  for (gsize side = 0; has_quad && side < 4; side++) {
    const double *quad = fused_array_numbers(warp->quads);
    const double *a = &quad[2 * side], *b = &quad[(2 * side + 2) % 8];
    size[side % 2] = fmax(size[side % 2], hypot((b[0] - a[0]) * pixel.n / pixel.d, b[1] - a[1]));
  }
}

static gboolean makes_batch(const FusedWarp *warp) {
  return fused_warp_count(warp) != 1;
}

static int fixate_caps(gconstpointer settings, const FusedCaps *in, GstStructure *output,
                       GError **error) {
  const FusedWarp *warp = settings;
  const FusedWarpMode mode = fused_warp_mode(warp);
  const int slots = count_slots(warp, &in->picture);
  int width = 0, height = 0;
  const gboolean has_width = gst_structure_get_int(output, "width", &width);
  const gboolean has_height = gst_structure_get_int(output, "height", &height);
  if (makes_batch(warp) && !(has_width && has_height)) {
    fusion_refuse(error,
                  "width and height are both needed for a batch of %s; set them, or fix them "
                  "in the caps downstream",
                  mode == FUSED_WARP_BOXES ? "boxes" : fused_warp_mode_name(mode));
    return -1;
  }
  double own[2];
  find_own_size(warp, in, own);
  const double scale = has_width ? width / own[0] : has_height ? height / (own[1] * slots) : 1;
  width = fused_nearest_width(output, fused_round_side(own[0] * scale));
  height = fused_nearest_height(output, slots, fused_round_side(own[1] * scale));
  if (fused_nearest_height(output, 1, height * slots) != height * slots)
    return -1;
  fused_structure_set_size(output, width, height, slots);
  if (fused_structure_is_tensor(output))
    return 0;
  const FusedRatio pixel = fused_nearest_pixel_aspect(
      output, mode == FUSED_WARP_QUADS || mode == FUSED_WARP_BOXES ? (FusedRatio){1, 1}
                                                                   : fused_pixel_aspect(in));
  gst_structure_set(output, "pixel-aspect-ratio", GST_TYPE_FRACTION, pixel.n, pixel.d, NULL);
  return pixel.n > 0 && fused_fixate_progressive(output) ? 0 : -1;
}

static gboolean keeps_caps(const GstFusedTransform *base, gconstpointer settings) {
  const FusedWarp *before = (const FusedWarp *)base->parent.settings, *after = settings;
  const FusedNegotiated *negotiated = &base->parent.negotiated;
  double old[2], now[2];
  find_own_size(before, &negotiated->in, old);
  find_own_size(after, &negotiated->in, now);
  return before->slots.width == after->slots.width && before->slots.height == after->slots.height &&
         fused_warp_mode(before) == fused_warp_mode(after) &&
         fused_warp_count(before) == fused_warp_count(after) &&
         count_slots(after, &negotiated->in.picture) == negotiated->out.picture.slots &&
         (fused_size_is_fixed(negotiated) || (old[0] == now[0] && old[1] == now[1]));
}

static FusedStep *build_step(const GstFusedTransform *base, gconstpointer settings,
                             const FusedNegotiated *negotiated, GError **error) {
  g_autoptr(GArray) slots = fused_warp_list_slots(settings, negotiated, error);
  return slots ? fused_warp_make_steps(settings, negotiated, slots, error) : NULL;
}

static gboolean holds_fractions(const FusedArray *array) {
  for (guint i = 0; i < array->numbers->len; i++)
    if (fabs(fused_array_numbers(array)[i]) > 1)
      return FALSE;
  return array->numbers->len > 0;
}

/* A lens's centre lies near the frame's. A crop may move it too, but seldom the same way in both
 * directions. */
static void warn_of_other_calibration(GstFusedElement *self, const FusionLens *lens,
                                      const FusionPicture *in) {
  const double across = 2 * lens->cx / in->width, down = 2 * lens->cy / in->height;
  if (MIN(across, down) > OTHER_SIZE_RATIO || MAX(across, down) < 1 / OTHER_SIZE_RATIO)
    fused_warn_of_slip(self, "camera-matrix",
                       "camera-matrix has its centre in the middle of a frame of about %.0fx%.0f, "
                       "but the input is %dx%d; scale fx, fy, cx and cy to that size, or undistort "
                       "before resizing",
                       2 * lens->cx, 2 * lens->cy, in->width, in->height);
}

static void warn_of_slips(GstFusedElement *self, const FusedWarp *warp,
                          const FusedNegotiated *negotiated) {
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  const FusedWarpMode mode = fused_warp_mode(warp);
  fused_slots_warn_of_slips(self, &warp->slots, out, TRUE);
  fused_warn_if_ignored(self, warp, "lens", mode == FUSED_WARP_LENS, "set camera-matrix");
  fused_warn_if_ignored(self, warp, "antialias", warp->method != FUSION_NEAREST,
                        "method=nearest-neighbour never mixes samples");
  const FusionLens lens = fused_warp_lens(warp);
  if (mode == FUSED_WARP_LENS)
    warn_of_other_calibration(self, &lens, in);
  if (warp->template->size[0] > 0 && mode != FUSED_WARP_BOXES)
    fused_warn_of_slip(self, "template",
                       "template has no effect: it is for the landmarks of roi-type's boxes");
  if (holds_fractions(warp->template) && MIN(out->width, out->height) > 2)
    fused_warn_of_slip(self, "template", "template is in pixels; multiply those fractions by %dx%d",
                       out->width, out->height);
  if (holds_fractions(warp->quads) && MIN(in->width, in->height) > 2)
    fused_warn_of_slip(self, "quads", "quads is in pixels; multiply those fractions by %dx%d",
                       in->width, in->height);
}

static void commit(GstFusedTransform *base, gconstpointer settings,
                   const FusedNegotiated *negotiated) {
  GstFusedWarpElement *self = (GstFusedWarpElement *)base;
  g_clear_pointer(&self->box_steps, fused_step_unref);
  warn_of_slips(&base->parent, settings, negotiated);
  if (fused_caps_are_interlaced(&negotiated->in) && !self->has_warned_of_fields) {
    self->has_warned_of_fields = TRUE;
    GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                        ("Interlaced video is warped as whole frames, which mixes its fields; put "
                         "fusedcropresize fields=top, or deinterlace, before this element"),
                        (NULL));
  }
}

/* Boxes that stay the same keep their steps, and with them the core's plan. */
static gboolean read_boxes(GstFusedWarpElement *self, GstBuffer *buffer, GError **error) {
  GstFusedElement *element = GST_FUSED_ELEMENT(self);
  const FusedWarp *warp = (const FusedWarp *)element->settings;
  GArray *slots = g_array_set_size(self->slots, 0), *last = self->last_slots;
  if (!fused_warp_read_boxes(warp, &element->negotiated, buffer, slots))
    fused_warn_of_slip(element, "template",
                       "template is empty, so boxes are cut without their landmarks; set it to "
                       "where those belong");
  if (self->box_steps && slots->len == last->len &&
      memcmp(slots->data, last->data, slots->len * sizeof(FusedWarpSlot)) == 0)
    return TRUE;
  self->slots = last;
  self->last_slots = slots;
  g_clear_pointer(&self->box_steps, fused_step_unref);
  if (slots->len > 0)
    self->box_steps = fused_warp_make_steps(warp, &element->negotiated, slots, error);
  return self->box_steps || slots->len == 0;
}

static GstFlowReturn process(GstFusedTransform *base, FusedInput *input) {
  GstFusedWarpElement *self = (GstFusedWarpElement *)base;
  GError *error = NULL;
  if (!base->step->roi_type)
    return fused_slots_emit(base, input, base->step);
  if (!read_boxes(self, input->buffer, &error))
    return fused_element_fail(&base->parent, error);
  return fused_slots_emit(base, input, self->box_steps);
}

static void stop(GstFusedTransform *base) {
  GstFusedWarpElement *self = (GstFusedWarpElement *)base;
  g_clear_pointer(&self->box_steps, fused_step_unref);
  self->has_warned_of_fields = FALSE;
}

static void finalize(GObject *object) {
  GstFusedWarpElement *self = (GstFusedWarpElement *)object;
  g_array_unref(self->slots);
  g_array_unref(self->last_slots);
  parent_class->finalize(object);
}

static void class_init(gpointer class, gpointer unused) {
  GstFusedWarpElementClass *klass = class;
  parent_class = g_type_class_peek_parent(klass);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Fused warp", "Filter/Effect/Video",
      "Flattens quads, aligns boxes and undistorts lenses in the kernel of its fused neighbours",
      "The gst-fused authors");
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->parent.schema.size = sizeof(FusedWarp);
  klass->parent.check_settings = fused_warp_check;
  klass->transform_caps = fused_slots_transform_caps;
  klass->restrict_caps = restrict_caps;
  klass->fixate_caps = fixate_caps;
  klass->keeps_caps = keeps_caps;
  klass->build_step = build_step;
  klass->commit = commit;
  klass->process = process;
  klass->stop = stop;
  fused_warp_add_properties(klass);
}

static void instance_init(GTypeInstance *instance, gpointer unused) {
  GstFusedWarpElement *self = (GstFusedWarpElement *)instance;
  self->slots = g_array_new(FALSE, FALSE, sizeof(FusedWarpSlot));
  self->last_slots = g_array_new(FALSE, FALSE, sizeof(FusedWarpSlot));
}

/* By hand, since elements are named after their type, and in C that name is fused/warp.h's. */
static GType get_type(void) {
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type,
                      g_type_register_static_simple(GST_TYPE_FUSED_TRANSFORM, "GstFusedWarp",
                                                    sizeof(GstFusedWarpElementClass), class_init,
                                                    sizeof(GstFusedWarpElement), instance_init, 0));
  return type;
}

GST_ELEMENT_REGISTER_DEFINE(fusedwarp, "fusedwarp", GST_RANK_NONE, get_type())
