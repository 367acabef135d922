/**
 * SECTION:element-fusedcropresize
 * @title: fusedcropresize
 *
 * Crops, turns, resizes and letterboxes video or tensors, and makes batches of regions, tiles or
 * detected boxes, in the one kernel of its fused neighbours. A GstFusedGeometryMeta maps the output
 * back.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc num-buffers=10 \
 *   ! fusedcropresize width=640 height=640 fit=contain ! fakesink
 * ]|
 */
#include "base/slips.h"
#include "crop.h"
#include "elements/elements.h"

typedef struct {
  GstFusedTransform parent;
  gboolean has_moved, has_warned_of_fields;
  GstEvent *tags[2];          /* by GstTagScope: the last that named an orientation, as it came */
  GArray *boxes, *last_boxes; /* of FusedRegion: this frame's, and those of `box_steps` */
  FusedStep *box_steps;
} GstFusedCropResize;
typedef GstFusedTransformClass GstFusedCropResizeClass;

G_DEFINE_TYPE_WITH_CODE(GstFusedCropResize, gst_fused_crop_resize, GST_TYPE_FUSED_TRANSFORM,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_VIDEO_DIRECTION, NULL))
GST_ELEMENT_REGISTER_DEFINE(fusedcropresize, "fusedcropresize", GST_RANK_NONE,
                            gst_fused_crop_resize_get_type())

static gboolean restrict_caps(gconstpointer settings, const FusedCaps *in, GstCaps *outputs,
                              GError **error) {
  const FusedCrop *crop = settings;
  g_autoptr(GArray) regions = fused_crop_list_regions(crop, &in->picture, error);
  if (!regions)
    return FALSE;
  fused_slots_restrict_caps(&crop->slots, fused_crop_slots(crop, &in->picture), outputs);
  return TRUE;
}

static int fixate_caps(gconstpointer settings, const FusedCaps *in, GstStructure *output,
                       GError **error) {
  return fused_crop_fixate(settings, in, output, error) ? 0 : -1;
}

static gboolean size_alike(const FusedCrop *a, const FusedCrop *b) {
  return a->slots.width == b->slots.width && a->slots.height == b->slots.height &&
         a->short_side == b->short_side && a->long_side == b->long_side &&
         a->size_multiple == b->size_multiple && a->size_rounding == b->size_rounding &&
         a->fit == b->fit && a->field == b->field &&
         fused_crop_makes_batch(a) == fused_crop_makes_batch(b) &&
         fused_crop_has_tiles(a) == fused_crop_has_tiles(b) &&
         fused_crop_has_open_margin(a) == fused_crop_has_open_margin(b) &&
         fused_crop_turn(a).swaps == fused_crop_turn(b).swaps;
}

static gboolean keeps_caps(const GstFusedTransform *base, gconstpointer settings) {
  const FusedCrop *before = (const FusedCrop *)base->parent.settings, *after = settings;
  const FusedNegotiated *negotiated = &base->parent.negotiated;
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  FusedCrop closed = *after;
  if (!size_alike(before, after) || fused_crop_slots(after, in) != out->slots ||
      !fused_crop_find_margins(&closed, in, out->width, out->height, NULL) ||
      (fused_caps_are_interlaced(&negotiated->out) &&
       fused_crop_mixes_fields(&closed, &negotiated->in,
                               fused_crop_unpadded_size(&closed, negotiated))))
    return FALSE;
  const FusedSize old = fused_crop_turned_size(before, in), now = fused_crop_turned_size(after, in);
  return fused_size_is_fixed(negotiated) || (old.width == now.width && old.height == now.height);
}

static gboolean is_controlled(const GstFusedTransform *base) {
  static const char *const margins[] = {"left", "right", "top", "bottom"};
  for (guint i = 0; i < G_N_ELEMENTS(margins); i++)
    if (fused_property_is_controlled(&base->parent, margins[i]))
      return TRUE;
  return FALSE;
}

static gboolean moves(const GstFusedTransform *base, const FusedCrop *after) {
  const FusedCrop *before = (const FusedCrop *)base->parent.settings;
  return base->has_streamed && (before->left != after->left || before->right != after->right ||
                                before->top != after->top || before->bottom != after->bottom ||
                                before->regions != after->regions);
}

/* Takes `event`. With `auto` the picture leaves upright, and the tag must not turn it again. */
static GstEvent *rewrite_tags(GstEvent *event, GstVideoOrientationMethod direction) {
  GstTagList *tags = NULL;
  if (direction != GST_VIDEO_ORIENTATION_AUTO)
    return event;
  gst_event_parse_tag(event, &tags);
  tags = gst_tag_list_copy(tags);
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);
  GstEvent *rewritten = gst_event_new_tag(tags);
  gst_event_set_seqnum(rewritten, gst_event_get_seqnum(event));
  gst_event_unref(event);
  return rewritten;
}

static void push_tags(GstFusedCropResize *self, const FusedCrop *crop) {
  for (guint scope = 0; scope < G_N_ELEMENTS(self->tags); scope++)
    if (self->tags[scope])
      gst_pad_push_event(GST_FUSED_ELEMENT(self)->srcpad,
                         rewrite_tags(gst_event_ref(self->tags[scope]), crop->direction));
}

static FusedStep *build_step(const GstFusedTransform *base, gconstpointer settings,
                             const FusedNegotiated *negotiated, GError **error) {
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  FusedCrop crop = *(const FusedCrop *)settings;
  const gboolean may_move = ((const GstFusedCropResize *)base)->has_moved || moves(base, &crop) ||
                            fused_crop_makes_batch(&crop) || crop.regions->size[0] > 0 ||
                            (crop.slots.width && crop.slots.height) || is_controlled(base);
  const FusedCropHints hints = {.may_move = may_move,
                                .keeps_size = fused_size_is_fixed(negotiated)};
  if (!fused_crop_find_margins(&crop, in, out->width, out->height, error))
    return NULL;
  g_autoptr(GArray) regions = fused_crop_list_regions(&crop, in, error);
  return regions ? fused_crop_make_steps(&crop, negotiated, regions, hints, error) : NULL;
}

static void commit(GstFusedTransform *base, gconstpointer settings,
                   const FusedNegotiated *negotiated) {
  GstFusedCropResize *self = (GstFusedCropResize *)base;
  const FusedCrop *crop = settings, *before = (const FusedCrop *)base->parent.settings;
  self->has_moved |= moves(base, crop);
  fused_crop_warn_of_slips(&base->parent, crop, negotiated);
  g_clear_pointer(&self->box_steps, fused_step_unref);
  if (before && (before->direction == GST_VIDEO_ORIENTATION_AUTO) !=
                    (crop->direction == GST_VIDEO_ORIENTATION_AUTO))
    push_tags(self, crop);
  if (fused_caps_are_interlaced(&negotiated->in) && !fused_caps_are_interlaced(&negotiated->out) &&
      crop->field == FUSION_BOTH_FIELDS && !self->has_warned_of_fields) {
    self->has_warned_of_fields = TRUE;
    GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                        ("Interlaced video is scaled as whole frames, which mixes its fields; set "
                         "fields=top, or put "
                         "deinterlace before this element"),
                        (NULL));
  }
}

/* Boxes that stay the same keep their steps, and with them the core's plan. */
static gboolean read_boxes(GstFusedCropResize *self, GstBuffer *buffer, GError **error) {
  const FusedCrop *crop = (const FusedCrop *)GST_FUSED_ELEMENT(self)->settings;
  const FusedNegotiated *negotiated = &GST_FUSED_ELEMENT(self)->negotiated;
  GArray *boxes = self->boxes, *last = self->last_boxes;
  g_array_set_size(boxes, 0);
  fused_roi_collect(buffer, &crop->slots.roi, &negotiated->in.picture, boxes, NULL);
  fused_crop_take_boxes(crop, &negotiated->in.picture, boxes);
  if (self->box_steps && boxes->len == last->len &&
      memcmp(boxes->data, last->data, boxes->len * sizeof(FusedRegion)) == 0)
    return TRUE;
  self->boxes = last;
  self->last_boxes = boxes;
  g_clear_pointer(&self->box_steps, fused_step_unref);
  if (boxes->len > 0)
    self->box_steps =
        fused_crop_make_steps(crop, negotiated, boxes, (FusedCropHints){.may_move = TRUE}, error);
  return self->box_steps || boxes->len == 0;
}

static GstFlowReturn process(GstFusedTransform *base, FusedInput *input) {
  GstFusedCropResize *self = (GstFusedCropResize *)base;
  GError *error = NULL;
  if (!base->step->roi_type)
    return fused_slots_emit(base, input, base->step);
  if (!read_boxes(self, input->buffer, &error))
    return fused_element_fail(&base->parent, error);
  return fused_slots_emit(base, input, self->box_steps);
}

static gboolean read_orientation(GstEvent *event, GstVideoOrientationMethod *direction,
                                 GstTagScope *scope) {
  GstTagList *tags = NULL;
  if (!event)
    return FALSE;
  gst_event_parse_tag(event, &tags);
  *scope = gst_tag_list_get_scope(tags);
  return gst_video_orientation_from_tag(tags, direction);
}

/* The stream's own tag comes before the file's. Returns the `video-direction` property. */
static GstVideoOrientationMethod follow_tags(GstFusedCropResize *self) {
  GstVideoOrientationMethod tagged = GST_VIDEO_ORIENTATION_IDENTITY;
  GstTagScope scope = GST_TAG_SCOPE_STREAM;
  if (!read_orientation(self->tags[GST_TAG_SCOPE_STREAM], &tagged, &scope))
    read_orientation(self->tags[GST_TAG_SCOPE_GLOBAL], &tagged, &scope);
  GST_OBJECT_LOCK(self);
  FusedCrop *wanted = (FusedCrop *)GST_FUSED_ELEMENT(self)->wanted;
  const GstVideoOrientationMethod direction = wanted->direction;
  if (wanted->tagged_direction != tagged) {
    g_atomic_int_set(&GST_FUSED_ELEMENT(self)->is_dirty, TRUE);
    fused_element_forget_answers(GST_FUSED_ELEMENT(self));
  }
  wanted->tagged_direction = tagged;
  GST_OBJECT_UNLOCK(self);
  return direction;
}

static void forget_tags(GstFusedCropResize *self) {
  gst_clear_event(&self->tags[GST_TAG_SCOPE_STREAM]);
  gst_clear_event(&self->tags[GST_TAG_SCOPE_GLOBAL]);
  follow_tags(self);
}

static GstEvent *sink_event(GstFusedTransform *base, GstEvent *event) {
  GstFusedCropResize *self = (GstFusedCropResize *)base;
  GstVideoOrientationMethod tagged = GST_VIDEO_ORIENTATION_IDENTITY;
  GstTagScope scope = GST_TAG_SCOPE_STREAM;
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
    forget_tags(self);
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG || !read_orientation(event, &tagged, &scope))
    return event;
  gst_event_replace(&self->tags[scope], event);
  return rewrite_tags(event, follow_tags(self));
}

static void stop(GstFusedTransform *base) {
  GstFusedCropResize *self = (GstFusedCropResize *)base;
  forget_tags(self);
  g_clear_pointer(&self->box_steps, fused_step_unref);
  self->has_moved = self->has_warned_of_fields = FALSE;
}

static void finalize(GObject *object) {
  GstFusedCropResize *self = (GstFusedCropResize *)object;
  g_array_unref(self->boxes);
  g_array_unref(self->last_boxes);
  G_OBJECT_CLASS(gst_fused_crop_resize_parent_class)->finalize(object);
}

static void gst_fused_crop_resize_class_init(GstFusedCropResizeClass *klass) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Fused crop and resize", "Filter/Converter/Video/Scaler",
      "Crops, turns, resizes, letterboxes and batches in the kernel of its fused neighbours",
      "The gst-fused authors");
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->parent.schema.size = sizeof(FusedCrop);
  klass->parent.check_settings = fused_crop_check;
  klass->transform_caps = fused_slots_transform_caps;
  klass->restrict_caps = restrict_caps;
  klass->fixate_caps = fixate_caps;
  klass->keeps_caps = keeps_caps;
  klass->build_step = build_step;
  klass->commit = commit;
  klass->process = process;
  klass->sink_event = sink_event;
  klass->stop = stop;
  fused_crop_add_properties(klass);
}

static void gst_fused_crop_resize_init(GstFusedCropResize *self) {
  self->boxes = g_array_new(FALSE, FALSE, sizeof(FusedRegion));
  self->last_boxes = g_array_new(FALSE, FALSE, sizeof(FusedRegion));
}
