/* From regions to the core's windows: where each lands in its slot. */
#include "crop.h"

#include <math.h>

/* What all of a frame's slots share. */
typedef struct {
  const FusedCrop *crop;
  const FusedNegotiated *negotiated;
  const GArray *regions;
  FusedCropHints hints;
  GstFusedBox margins;
  FusedSize room; /* for the picture, in a slot */
  double stretch;
} Layout;

static double offset_of(const FusedCrop *crop, double slack) {
  if (crop->align == FUSED_ALIGN_TOP_LEFT)
    return 0;
  if (crop->align == FUSED_ALIGN_CENTER_FLOOR)
    return trunc(slack / 2);
  if (crop->fit == FUSED_FIT_COVER)
    return slack / 2;
  return slack >= 0 ? floor(slack / 2) : -nearbyint(-slack / 2);
}

static double padding_before(const FusedCrop *crop, double padding) {
  return crop->align == FUSED_ALIGN_TOP_LEFT ? 0 : floor(padding / 2);
}

/* Where a turned window of `size` lands. */
static FusionRect fit_picture(const Layout *layout, FusedSize size) {
  const FusedCrop *crop = layout->crop;
  const FusionPicture *out = &layout->negotiated->out.picture;
  const FusedSize room = layout->room;
  const double shown_width = size.width * layout->stretch;
  const gboolean is_wider = shown_width * room.height > size.height * room.width;
  const gboolean keeps_shape = crop->fit == FUSED_FIT_CONTAIN || crop->fit == FUSED_FIT_COVER;
  FusionRect picture = {0, 0, room.width, room.height};
  if (crop->fit == FUSED_FIT_CENTER)
    picture = (FusionRect){0, 0, size.width, size.height};
  else if (keeps_shape && is_wider == (crop->fit == FUSED_FIT_CONTAIN))
    picture.height = room.width * size.height / shown_width;
  else if (keeps_shape)
    picture.width = room.height * shown_width / size.height;
  if (crop->fit == FUSED_FIT_CONTAIN) {
    picture.width = MAX(round(picture.width), 1);
    picture.height = MAX(round(picture.height), 1);
  }
  picture.x =
      offset_of(crop, room.width - picture.width) + padding_before(crop, out->width - room.width);
  picture.y = offset_of(crop, room.height - picture.height) +
              padding_before(crop, out->height - room.height);
  return picture;
}

static GstFusedBox expand(const Layout *layout, const GstFusedBox *box) {
  const FusedSize shape =
      fused_crop_turn_size(layout->crop, layout->room.width, layout->room.height * layout->stretch);
  return fused_box_grow(box, MAX(box->width, box->height * shape.width / shape.height),
                        MAX(box->height, box->width * shape.height / shape.width));
}

/* One row of the map from the output to the input. */
static void map_axis(double *row, double start, double length, gboolean flips, gboolean from_y,
                     const FusionRect *picture) {
  const double scale = (flips ? -length : length) / (from_y ? picture->height : picture->width);
  row[from_y] = scale;
  row[2] = (flips ? start + length : start) - scale * (from_y ? picture->y : picture->x);
}

/* Narrows one axis of `picture`, where a span of `whole` lands, to the `part` after `skipped`. */
static void narrow_axis(FusionRect *picture, gboolean is_y, gboolean flips, double whole,
                        double skipped, double part) {
  double *start = is_y ? &picture->y : &picture->x;
  double *length = is_y ? &picture->height : &picture->width;
  if (part == whole)
    return;
  *start += (flips ? whole - skipped - part : skipped) * *length / whole;
  *length = part * *length / whole;
}

static void place(const Layout *layout, const FusedRegion *region, FusionWindow *window,
                  FusedPlacement *placement) {
  const FusedCrop *crop = layout->crop;
  const FusionPicture *out = &layout->negotiated->out.picture;
  const FusedTurn turn = fused_crop_turn(crop);
  GstFusedBox box = crop->fit == FUSED_FIT_EXPAND ? expand(layout, &region->box) : region->box;
  GstFusedBox inside = box;
  const gboolean has_inside = fused_box_clip(&inside, &layout->margins);
  if (crop->outside == FUSED_OUTSIDE_CLIP)
    box = inside;
  FusionRect picture = fit_picture(layout, fused_crop_turn_size(crop, box.width, box.height));
  *placement = (FusedPlacement){
      .is_valid = TRUE, .from = region->slot, .region_id = region->id, .origin = region->origin};
  map_axis(placement->to_input, box.x, box.width, turn.flips_x, turn.swaps, &picture);
  map_axis(placement->to_input + 3, box.y, box.height, turn.flips_y, !turn.swaps, &picture);
  narrow_axis(&picture, turn.swaps, turn.flips_x, box.width, inside.x - box.x, inside.width);
  narrow_axis(&picture, !turn.swaps, turn.flips_y, box.height, inside.y - box.y, inside.height);

  /* Of a vast window, the input may be less than a pixel, or trimmed away. */
  const FusedSize read = fused_crop_turn_size(crop, inside.width, inside.height);
  GstFusedBox shown = {picture.x, picture.y, picture.width, picture.height};
  if (!has_inside || !fused_box_clip(&shown, &(GstFusedBox){0, 0, out->width, out->height}) ||
      MAX(read.width / picture.width, read.height / picture.height) > FUSION_MAX_SIDE)
    return;
  placement->picture = shown;
  *window = (FusionWindow){
      TRUE, region->slot, {inside.x, inside.y, inside.width, inside.height}, picture};
}

static FusedStep *make_step(gconstpointer data, guint first, int count, GError **error) {
  const Layout *layout = data;
  const FusedCrop *crop = layout->crop;
  const FusedCaps *in = &layout->negotiated->in, *out = &layout->negotiated->out;
  const FusionPicture *slots = &out->picture;
  g_autoptr(FusedStep) step = fused_step_new_placed(NULL, &in->picture, slots);
  g_autofree FusionWindow *windows = g_new0(FusionWindow, slots->slots);
  for (int i = 0; i < count; i++)
    place(layout, &g_array_index(layout->regions, FusedRegion, first + i), &windows[i],
          &step->placements[i]);
  const FusionResize resize = {
      .width = slots->width,
      .height = slots->height,
      .n_windows = slots->slots,
      .windows = windows,
      .direction = fused_crop_direction(crop),
      .method = crop->method,
      .antialias = crop->antialias,
      .border_color = crop->slots.border_color,
      .may_move = layout->hints.may_move,
      .keeps_size = layout->hints.keeps_size,
      .mixes_fields = !fused_caps_are_interlaced(out),
      .field = crop->field,
      .weighs_alpha = crop->weigh_alpha,
      .may_pad = fused_crop_may_pad(crop),
  };
  step->roi_type = crop->slots.roi.types;
  step->op = fusion_op_new_resize(&in->picture, &resize, error);
  return step->op ? g_steal_pointer(&step) : NULL;
}

FusedStep *fused_crop_make_steps(const FusedCrop *crop, const FusedNegotiated *negotiated,
                                 const GArray *regions, FusedCropHints hints, GError **error) {
  const Layout layout = {.crop = crop,
                         .negotiated = negotiated,
                         .regions = regions,
                         .hints = hints,
                         .margins = fused_crop_margins(crop, &negotiated->in.picture),
                         .room = fused_crop_unpadded_size(crop, negotiated),
                         .stretch = fused_crop_stretch(crop, negotiated)};
  return fused_slots_make_steps(regions->len, negotiated->out.picture.slots, make_step, &layout,
                                error);
}
