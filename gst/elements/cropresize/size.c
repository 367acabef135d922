/* Choosing the size and pixel aspect ratio of fusedcropresize's output. */
#include "crop.h"

#include <math.h>

static gboolean same_ratio(FusedRatio a, FusedRatio b) {
  return (gint64)a.n * b.d == (gint64)b.n * a.d;
}

typedef struct {
  const FusedCrop *crop;
  const GstStructure *output;
  int slots;
  FusedSize size;   /* of the turned crop */
  FusedRatio pixel; /* its pixel aspect ratio */
  FusedSize shown;  /* its proportions in the pixels of a scaled output */
  int width, height;
} Sizing;

static FusedSize shown_size(FusedSize size, FusedRatio pixel, FusedRatio scaled) {
  return (FusedSize){size.width * pixel.n * scaled.d, size.height * pixel.d * scaled.n};
}

static int height_by_aspect(FusedSize shown, int width) {
  return fused_round_side(width * shown.height / shown.width);
}

static int width_by_aspect(FusedSize shown, int height) {
  return fused_round_side(height * shown.width / shown.height);
}

static int height_for(const Sizing *sizing, int width) {
  return fused_nearest_height(sizing->output, sizing->slots,
                              height_by_aspect(sizing->shown, width));
}

static int width_for(const Sizing *sizing, int height) {
  return fused_nearest_width(sizing->output, width_by_aspect(sizing->shown, height));
}

/* With both sides this is DETR's arithmetic, in its order, so that the truncation falls alike. */
static FusedSize size_by_side(const FusedCrop *crop, FusedSize size, FusedSize shown) {
  const double least = MIN(shown.width, shown.height), most = MAX(shown.width, shown.height);
  double shorter = crop->short_side, longer = floor(shorter * most / least);
  if (!crop->short_side) {
    longer = crop->long_side;
    shorter = longer * least / most;
  } else if (crop->long_side && most / least * shorter > crop->long_side) {
    const double exact = crop->long_side * least / most;
    shorter = nearbyint(exact);
    longer = floor((shorter == MIN(size.width, size.height) ? shorter : exact) * most / least);
  }
  return shown.width <= shown.height
             ? (FusedSize){fused_round_side(shorter), fused_round_side(longer)}
             : (FusedSize){fused_round_side(longer), fused_round_side(shorter)};
}

/* The crop's own size if downstream takes that with its pixel shape; else the nearest that keeps
 * the picture's proportions. */
static void size_freely(Sizing *sizing) {
  const int width = fused_round_side(sizing->size.width);
  const int height = fused_round_side(sizing->size.height);
  sizing->width = fused_nearest_width(sizing->output, width);
  sizing->height = fused_nearest_height(sizing->output, sizing->slots, height);
  if (sizing->crop->fit == FUSED_FIT_CENTER ||
      (sizing->width == width && sizing->height == height &&
       same_ratio(fused_nearest_pixel_aspect(sizing->output, sizing->pixel), sizing->pixel)))
    return;
  sizing->width = width_for(sizing, sizing->height);
  if (sizing->width != width_by_aspect(sizing->shown, sizing->height))
    sizing->height = height_for(sizing, sizing->width);
}

static gboolean choose_size(Sizing *sizing, GError **error) {
  const FusedCrop *crop = sizing->crop;
  const gboolean has_width = gst_structure_get_int(sizing->output, "width", &sizing->width);
  const gboolean has_height = gst_structure_get_int(sizing->output, "height", &sizing->height);
  sizing->height = MAX(sizing->height / sizing->slots, 1);
  if (fused_crop_makes_batch(crop) && !fused_crop_has_tiles(crop) && !(has_width && has_height))
    return fusion_refuse(error, "width and height are both needed for a batch of regions; set "
                                "them, or fix them in the caps downstream");
  if (fused_crop_sizes_by_side(crop)) {
    const FusedSize size = size_by_side(crop, sizing->size, sizing->shown);
    sizing->width = (int)size.width;
    sizing->height = (int)size.height;
  } else if (has_width && !has_height) {
    sizing->height = height_for(sizing, sizing->width);
  } else if (has_height && !has_width) {
    sizing->width = width_for(sizing, sizing->height);
  } else if (!has_width) {
    size_freely(sizing);
  }
  return TRUE;
}

/* A side that is fixed does not follow from the input. */
static int to_multiple(const FusedCrop *crop, int side, gboolean is_fixed) {
  if (is_fixed && !fused_crop_sizes_by_side(crop))
    return side;
  if (crop->size_rounding == FUSED_ROUNDING_PAD)
    return fusion_round_up(side, crop->size_multiple);
  return MAX(side / crop->size_multiple, 1) * crop->size_multiple;
}

/* Caps hold only the padded size, so this finds the way in which choose_size() came to it. */
FusedSize fused_crop_unpadded_size(const FusedCrop *crop, const FusedNegotiated *negotiated) {
  const FusionPicture *out = &negotiated->out.picture;
  const FusedSize whole = {out->width, out->height};
  if (crop->size_multiple == 1 || crop->size_rounding != FUSED_ROUNDING_PAD)
    return whole;
  const FusedSize size = fused_crop_turned_size(crop, &negotiated->in.picture);
  const FusedRatio scaled = fused_pixel_aspect(&negotiated->out);
  const FusedSize shown = shown_size(size, fused_crop_turned_aspect(crop, &negotiated->in), scaled);
  if (fused_crop_sizes_by_side(crop)) {
    const FusedSize by_side = size_by_side(crop, size, shown);
    return (FusedSize){MIN(by_side.width, whole.width), MIN(by_side.height, whole.height)};
  }
  const int own_height = fused_round_side(size.height);
  const FusedSize ways[] = {
      {fused_round_side(size.width * fused_crop_stretch(crop, negotiated)), own_height},
      {out->width, height_by_aspect(shown, out->width)},
      {width_by_aspect(shown, out->height), out->height}};
  const guint first = negotiated->is_width_fixed ? 1 : negotiated->is_height_fixed ? 2 : 0;
  for (guint i = first; i < G_N_ELEMENTS(ways); i++)
    if (to_multiple(crop, (int)ways[i].width, negotiated->is_width_fixed) == out->width &&
        to_multiple(crop, (int)ways[i].height, negotiated->is_height_fixed) == out->height)
      return ways[i];
  return whole;
}

static gboolean is_plain_crop(const Sizing *sizing) {
  const FusedCrop *crop = sizing->crop;
  if (crop->fit == FUSED_FIT_CENTER)
    return TRUE;
  return (!fused_crop_makes_batch(crop) || fused_crop_has_tiles(crop)) &&
         !fused_crop_sizes_by_side(crop) && sizing->width == fused_round_side(sizing->size.width) &&
         sizing->height == fused_round_side(sizing->size.height) &&
         (crop->fit == FUSED_FIT_STRETCH || !(crop->slots.width || crop->slots.height));
}

gboolean fused_crop_mixes_fields(const FusedCrop *crop, const FusedCaps *in, FusedSize size) {
  const FusedSize own = fused_crop_turned_size(crop, &in->picture);
  const double spare_width = size.width - own.width, spare_height = size.height - own.height;
  if (fused_crop_turn(crop).swaps || fused_crop_makes_batch(crop))
    return TRUE;
  switch (crop->fit) {
  case FUSED_FIT_CENTER:
    return FALSE;
  case FUSED_FIT_CONTAIN:
    return MIN(spare_width, spare_height) != 0;
  case FUSED_FIT_COVER:
    return MAX(spare_width, spare_height) != 0;
  case FUSED_FIT_EXPAND:
    return spare_width != 0 || spare_height != 0;
  default:
    return spare_height != 0;
  }
}

static gboolean fixate_interlacing(const FusedCrop *crop, const FusedCaps *in, FusedSize unpadded,
                                   GstStructure *output) {
  return (fused_caps_are_interlaced(in) && crop->field == FUSION_BOTH_FIELDS &&
          !fused_crop_mixes_fields(crop, in, unpadded) &&
          fused_structure_prefer_string(
              output, "interlace-mode",
              gst_video_interlace_mode_to_string(in->info.interlace_mode))) ||
         fused_fixate_progressive(output);
}

/* As videocrop, it takes as much as downstream allows. */
static gboolean close_margins(FusedCrop *crop, const FusedCaps *in, GstStructure *output,
                              GError **error) {
  const FusedSize room = fused_crop_turned_size(crop, &in->picture);
  const int slots = fused_crop_slots(crop, &in->picture);
  const int width = fused_nearest_width(output, (int)room.width);
  const int height = fused_nearest_height(output, slots, (int)room.height);
  if (fused_nearest_height(output, 1, height * slots) != height * slots)
    return FALSE;
  fused_structure_set_size(output, width, height, slots);
  return fused_crop_find_margins(crop, &in->picture, width, height, error);
}

gboolean fused_crop_fixate(const FusedCrop *settings, const FusedCaps *in, GstStructure *output,
                           GError **error) {
  FusedCrop crop = *settings;
  if (fused_crop_has_open_margin(&crop) && !close_margins(&crop, in, output, error))
    return FALSE;
  Sizing sizing = {.crop = &crop,
                   .output = output,
                   .slots = fused_crop_slots(&crop, &in->picture),
                   .size = fused_crop_turned_size(&crop, &in->picture),
                   .pixel = fused_crop_turned_aspect(&crop, in)};
  const FusedRatio scaled = fused_nearest_pixel_aspect(
      output, crop.fit == FUSED_FIT_CENTER ? sizing.pixel : (FusedRatio){1, 1});
  sizing.shown = shown_size(sizing.size, sizing.pixel, scaled);
  if (scaled.n <= 0 || !choose_size(&sizing, error))
    return FALSE;
  const int width =
      to_multiple(&crop, sizing.width, gst_structure_has_field_typed(output, "width", G_TYPE_INT));
  const int height = to_multiple(&crop, sizing.height,
                                 gst_structure_has_field_typed(output, "height", G_TYPE_INT));
  if (fused_nearest_width(output, width) != width ||
      fused_nearest_height(output, 1, height * sizing.slots) != height * sizing.slots)
    return FALSE;
  fused_structure_set_size(output, width, height, sizing.slots);
  if (fused_structure_is_tensor(output))
    return TRUE;
  if (crop.size_rounding == FUSED_ROUNDING_SHRINK) {
    sizing.width = width;
    sizing.height = height;
  }
  const FusedRatio pixel =
      is_plain_crop(&sizing) ? fused_nearest_pixel_aspect(output, sizing.pixel) : scaled;
  gst_structure_set(output, "pixel-aspect-ratio", GST_TYPE_FRACTION, pixel.n, pixel.d, NULL);
  return fixate_interlacing(&crop, in, (FusedSize){sizing.width, sizing.height}, output);
}
