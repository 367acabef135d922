/* What fusedcropresize's settings say whatever the frame, and which of them go together. */
#include "crop.h"

FusionDirection fused_crop_direction(const FusedCrop *crop) {
  return (FusionDirection)(crop->direction == GST_VIDEO_ORIENTATION_AUTO ? crop->tagged_direction
                                                                         : crop->direction);
}

FusedTurn fused_crop_turn(const FusedCrop *crop) {
  static const FusedTurn turns[] = {
      [FUSION_UPRIGHT] = {FALSE, FALSE, FALSE},  [FUSION_TURN_RIGHT] = {TRUE, FALSE, TRUE},
      [FUSION_TURN_HALF] = {FALSE, TRUE, TRUE},  [FUSION_TURN_LEFT] = {TRUE, TRUE, FALSE},
      [FUSION_MIRROR_X] = {FALSE, TRUE, FALSE},  [FUSION_MIRROR_Y] = {FALSE, FALSE, TRUE},
      [FUSION_TRANSPOSE] = {TRUE, FALSE, FALSE}, [FUSION_ANTI_TRANSPOSE] = {TRUE, TRUE, TRUE},
  };
  const guint direction = fused_crop_direction(crop);
  return turns[direction < G_N_ELEMENTS(turns) ? direction : FUSION_UPRIGHT];
}

FusedSize fused_crop_turn_size(const FusedCrop *crop, double width, double height) {
  return fused_crop_turn(crop).swaps ? (FusedSize){height, width} : (FusedSize){width, height};
}

FusedRatio fused_crop_turned_aspect(const FusedCrop *crop, const FusedCaps *in) {
  const FusedRatio pixel = fused_pixel_aspect(in);
  return fused_crop_turn(crop).swaps ? (FusedRatio){pixel.d, pixel.n} : pixel;
}

double fused_crop_stretch(const FusedCrop *crop, const FusedNegotiated *negotiated) {
  const FusedRatio in = fused_crop_turned_aspect(crop, &negotiated->in);
  const FusedRatio out = fused_pixel_aspect(&negotiated->out);
  return (double)in.n * out.d / ((double)in.d * out.n);
}

gboolean fused_crop_has_tiles(const FusedCrop *crop) {
  return crop->tile_width || crop->tile_height;
}

gboolean fused_crop_has_open_margin(const FusedCrop *crop) {
  return MIN(MIN(crop->left, crop->right), MIN(crop->top, crop->bottom)) < 0;
}

gboolean fused_crop_sizes_by_side(const FusedCrop *crop) {
  return crop->short_side || crop->long_side;
}

gboolean fused_crop_makes_batch(const FusedCrop *crop) {
  return crop->slots.roi.types || fused_crop_has_tiles(crop) || crop->regions->size[0] > 1 ||
         (crop->regions->size[0] == 1 && crop->slots.batch_size > 1);
}

gboolean fused_crop_may_pad(const FusedCrop *crop) {
  return crop->fit == FUSED_FIT_CONTAIN || crop->fit == FUSED_FIT_CENTER || crop->slots.roi.types ||
         crop->outside == FUSED_OUTSIDE_BORDER ||
         (crop->size_multiple > 1 && crop->size_rounding == FUSED_ROUNDING_PAD) ||
         (crop->slots.batch_size > 1 && fused_crop_makes_batch(crop));
}

static gboolean check_regions(const FusedCrop *crop, GError **error) {
  const FusedArray *regions = crop->regions;
  const char *form = "<<x,y,width,height>,...>";
  if (crop->slots.roi.types)
    return fusion_refuse(error, "regions and roi-type cannot both be set");
  if (!fused_array_check(regions, 2, "regions", form, error))
    return FALSE;
  if (regions->size[1] != 4)
    return fusion_refuse(error, "regions has %d numbers in a region; write %s", regions->size[1],
                         form);
  return fused_slots_check_count(&crop->slots, "regions", regions->size[0], 1, error);
}

static gboolean check_size(const FusedCrop *crop, GError **error) {
  const char *side = crop->short_side ? "short-side" : "long-side";
  if (fused_crop_sizes_by_side(crop) && (crop->slots.width || crop->slots.height))
    return fusion_refuse(error, "%s cannot be set together with width or height", side);
  if (fused_crop_sizes_by_side(crop) && fused_crop_makes_batch(crop))
    return fusion_refuse(error, "%s cannot size a batch; set width and height", side);
  if (fused_crop_has_open_margin(crop) &&
      (fused_crop_sizes_by_side(crop) || fused_crop_makes_batch(crop) ||
       crop->regions->size[0] > 0 || crop->size_multiple > 1))
    return fusion_refuse(error, "a left, right, top or bottom of -1 crops to the output's size, so "
                                "it excludes regions, roi-type, tiles, short-side, long-side and "
                                "size-multiple");
  return TRUE;
}

gboolean fused_crop_check(gconstpointer settings, GError **error) {
  const FusedCrop *crop = settings;
  if (crop->direction == GST_VIDEO_ORIENTATION_CUSTOM)
    return fusion_refuse(error, "video-direction=custom is not supported");
  if (!(crop->roi_scale > 0))
    return fusion_refuse(error, "roi-scale must be above 0");
  if (!(crop->tile_overlap < 1))
    return fusion_refuse(error, "tile-overlap is a share of the tile, and must be under 1");
  if (fused_crop_has_tiles(crop) && (crop->slots.roi.types || crop->regions->size[0] > 0))
    return fusion_refuse(error, "tile-width and tile-height exclude regions and roi-type");
  return check_size(crop, error) && (crop->regions->size[0] == 0 || check_regions(crop, error));
}
