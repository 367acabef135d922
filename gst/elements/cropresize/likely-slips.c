/* Settings of fusedcropresize that can hardly be meant. */
#include "base/slips.h"
#include "crop.h"

#include <math.h>

static void check_regions(GstFusedElement *self, const FusedArray *regions,
                          const FusionPicture *in) {
  const double *box = fused_array_numbers(regions);
  if (regions->numbers->len == 0 || MIN(in->width, in->height) <= 2)
    return;
  for (guint i = 0; i < regions->numbers->len; i++)
    if (fabs(box[i]) > 1)
      return;
  fused_warn_of_slip(self, "regions",
                     "regions is in pixels, so this takes one pixel at most; for those fractions "
                     "of %dx%d, write <<%.0f,%.0f,%.0f,%.0f>%s>",
                     in->width, in->height, box[0] * in->width, box[1] * in->height,
                     box[2] * in->width, box[3] * in->height, regions->size[0] > 1 ? ",..." : "");
}

/* Whether one side was given, and the other follows from the crop's shape. */
static gboolean shape_follows_crop(const FusedCrop *crop, const FusedNegotiated *negotiated) {
  const FusedSize size = fused_crop_turned_size(crop, &negotiated->in.picture);
  const FusionPicture *out = &negotiated->out.picture;
  return !fused_size_is_fixed(negotiated) &&
         (fused_crop_sizes_by_side(crop) || crop->slots.width || crop->slots.height) &&
         fabs(out->width * size.height - out->height * size.width) <= MAX(size.width, size.height);
}

static void check_unused(GstFusedElement *self, const FusedCrop *crop,
                         const FusedNegotiated *negotiated) {
  const gboolean has_boxes = crop->slots.roi.types || crop->regions->size[0] > 0;
  const char *no_tiles = "there are no tiles; set tile-width and tile-height";
  fused_warn_if_ignored(self, crop, "roi-scale", has_boxes,
                        "it scales the boxes of roi-type or regions, and neither is set");
  fused_warn_if_ignored(self, crop, "outside", has_boxes || crop->fit == FUSED_FIT_EXPAND,
                        "only regions, roi-type and fit=expand give windows that stick out");
  fused_warn_if_ignored(self, crop, "tile-overlap", fused_crop_has_tiles(crop), no_tiles);
  fused_warn_if_ignored(self, crop, "tile-overview", fused_crop_has_tiles(crop), no_tiles);
  fused_warn_if_ignored(self, crop, "size-multiple",
                        !fused_size_is_fixed(negotiated) || fused_crop_sizes_by_side(crop),
                        "width and height are both fixed; set long-side in their place");
  fused_warn_if_ignored(self, crop, "size-rounding", crop->size_multiple > 1, "set size-multiple");
}

void fused_crop_warn_of_slips(GstFusedElement *self, const FusedCrop *crop,
                              const FusedNegotiated *negotiated) {
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  const gboolean has_border = fused_crop_may_pad(crop) || out->slots > in->slots;
  const gboolean keeps_shape = crop->fit == FUSED_FIT_CONTAIN || crop->fit == FUSED_FIT_COVER ||
                               crop->fit == FUSED_FIT_EXPAND;
  const gboolean only_moves = crop->fit == FUSED_FIT_CENTER && !fused_crop_makes_batch(crop) &&
                              crop->regions->size[0] == 0 && out->slots == in->slots;
  fused_warn_if_ignored(self, crop, "fit",
                        !keeps_shape || crop->tile_overview ||
                            !shape_follows_crop(crop, negotiated),
                        "the output has the crop's own shape; set both width and height");
  fused_warn_if_ignored(self, crop, "method", !only_moves,
                        "fit=center does not scale; fit=cover scales and then trims");
  /* One forgotten `fit` is one warning. */
  if (!fused_warn_if_ignored(self, crop, "border-color", has_border,
                             "this fit leaves no border; set fit=contain for a letterbox"))
    fused_warn_if_ignored(self, crop, "align", crop->fit != FUSED_FIT_STRETCH || has_border,
                          "fit=stretch fills the output; set fit=contain, cover or center");
  fused_slots_warn_of_slips(self, &crop->slots, out, has_border);
  check_unused(self, crop, negotiated);
  check_regions(self, crop->regions, in);
}
