/* The parts of the input that become slots: inside the margins, regions, tiles or boxes. */
#include "crop.h"

#include <math.h>

/* A sliver under this has no scale that a double can hold well, and counts as empty. */
#define LEAST_SIDE 1e-6

GstFusedBox fused_crop_margins(const FusedCrop *crop, const FusionPicture *in) {
  const double left = MAX(crop->left, 0), top = MAX(crop->top, 0);
  return (GstFusedBox){left, top, in->width - left - MAX(crop->right, 0),
                       in->height - top - MAX(crop->bottom, 0)};
}

/* As videocrop: of two open margins, the second takes the odd pixel. */
static gboolean share_excess(int *first, int *second, double excess) {
  if (*first >= 0 && *second >= 0)
    return TRUE;
  const int all = (int)MAX(excess, 0), to_first = *first >= 0 ? 0 : *second < 0 ? all / 2 : all;
  *first = *first < 0 ? to_first : *first;
  *second = *second < 0 ? all - to_first : *second;
  return excess >= 0;
}

gboolean fused_crop_find_margins(FusedCrop *crop, const FusionPicture *in, int width, int height,
                                 GError **error) {
  const GstFusedBox room = fused_crop_margins(crop, in);
  const FusedSize size = fused_crop_turn_size(crop, width, height);
  if (!share_excess(&crop->left, &crop->right, room.width - size.width))
    return fusion_refuse(error, "a left or right of -1 cannot crop %g columns to %g", room.width,
                         size.width);
  if (!share_excess(&crop->top, &crop->bottom, room.height - size.height))
    return fusion_refuse(error, "a top or bottom of -1 cannot crop %g rows to %g", room.height,
                         size.height);
  return TRUE;
}

/* Tiles along one axis, by SAHI's rule: the last moves back, and none is padded. */
typedef struct {
  int size, step, count, last_start;
} TileRow;

static TileRow tile_row(int size, int other_size, double overlap, double room) {
  const int length = (int)MAX(room, 1);
  size = size ? size : other_size;
  const int step = MAX(size - (int)(overlap * size), 1), spare = MAX(length - size, 0);
  return (TileRow){MIN(size, length), step, (spare + step - 1) / step + 1, spare};
}

typedef struct {
  GstFusedBox margins;
  TileRow across, down;
} Tiling;

static Tiling tiling_of(const FusedCrop *crop, const FusionPicture *in) {
  const GstFusedBox margins = fused_crop_margins(crop, in);
  return (Tiling){
      margins, tile_row(crop->tile_width, crop->tile_height, crop->tile_overlap, margins.width),
      tile_row(crop->tile_height, crop->tile_width, crop->tile_overlap, margins.height)};
}

/* Past the last tile comes the overview. */
static GstFusedBox tile_at(const Tiling *tiling, int index) {
  const TileRow *across = &tiling->across, *down = &tiling->down;
  const int column = index % across->count, row = index / across->count;
  if (row == down->count)
    return tiling->margins;
  return (GstFusedBox){tiling->margins.x + MIN(column * across->step, across->last_start),
                       tiling->margins.y + MIN(row * down->step, down->last_start), across->size,
                       down->size};
}

/* Of one input slot; 0 if the settings name none. */
static int count_regions(const FusedCrop *crop, const FusionPicture *in) {
  if (!fused_crop_has_tiles(crop))
    return crop->regions->size[0];
  const Tiling tiling = tiling_of(crop, in);
  return tiling.across.count * tiling.down.count + (crop->tile_overview ? 1 : 0);
}

int fused_crop_slots(const FusedCrop *crop, const FusionPicture *in) {
  const int count = count_regions(crop, in);
  return fused_slots_count(&crop->slots, in, MIN(count, FUSION_MAX_SLOTS + 1));
}

static gboolean shows_something(GstFusedBox box, const GstFusedBox *margins) {
  return isfinite(box.x + box.width) && isfinite(box.y + box.height) &&
         fused_box_clip(&box, margins) && box.width >= LEAST_SIDE && box.height >= LEAST_SIDE;
}

/* Scales a region or a meta's box. FALSE if it is to be skipped. */
static gboolean take_box(const FusedCrop *crop, const GstFusedBox *margins, GstFusedBox *box) {
  if (!shows_something(*box, margins))
    return FALSE;
  if (crop->roi_scale == 1)
    return TRUE;
  *box = fused_box_grow(box, box->width * crop->roi_scale, box->height * crop->roi_scale);
  return shows_something(*box, margins);
}

static gboolean region_at(const FusedCrop *crop, const FusionPicture *in, int index,
                          GstFusedBox *box) {
  if (fused_crop_has_tiles(crop)) {
    const Tiling tiling = tiling_of(crop, in);
    *box = tile_at(&tiling, index);
    return TRUE;
  }
  const GstFusedBox margins = fused_crop_margins(crop, in);
  memcpy(box, fused_array_numbers(crop->regions) + (gsize)4 * index, sizeof *box);
  return take_box(crop, &margins, box);
}

static gboolean check_against_input(const FusedCrop *crop, const FusionPicture *in,
                                    GError **error) {
  const GstFusedBox margins = fused_crop_margins(crop, in);
  if (margins.width <= 0)
    return fusion_refuse(error, "left=%d and right=%d leave an empty crop of a width of %d",
                         crop->left, crop->right, in->width);
  if (margins.height <= 0)
    return fusion_refuse(error, "top=%d and bottom=%d leave an empty crop of a height of %d",
                         crop->top, crop->bottom, in->height);
  return fused_slots_check_count(
      &crop->slots,
      fused_crop_has_tiles(crop) ? "tile-width, tile-height and tile-overlap" : "regions",
      count_regions(crop, in), in->slots, error);
}

GArray *fused_crop_list_regions(const FusedCrop *crop, const FusionPicture *in, GError **error) {
  if (!check_against_input(crop, in, error))
    return NULL;
  const GstFusedBox margins = fused_crop_margins(crop, in);
  const int count = count_regions(crop, in);
  GArray *regions = g_array_sized_new(FALSE, FALSE, sizeof(FusedRegion), MAX(count, 1));
  for (int slot = 0; slot < in->slots && !crop->slots.roi.types; slot++) {
    FusedRegion region = {.box = margins, .id = -1, .slot = slot};
    if (count == 0)
      g_array_append_val(regions, region);
    for (region.id = 0; region.id < count; region.id++)
      if (region_at(crop, in, region.id, &region.box))
        g_array_append_val(regions, region);
  }
  if (regions->len > 0 || crop->slots.roi.types)
    return regions;
  g_array_unref(regions);
  fusion_refuse(error, "regions leaves an empty crop: none has any part in the %gx%g at (%g, %g)",
                margins.width, margins.height, margins.x, margins.y);
  return NULL;
}

FusedSize fused_crop_turned_size(const FusedCrop *crop, const FusionPicture *in) {
  const GstFusedBox margins = fused_crop_margins(crop, in);
  GstFusedBox box;
  if (count_regions(crop, in) == 0 || !region_at(crop, in, 0, &box))
    box = margins;
  if (crop->outside == FUSED_OUTSIDE_CLIP)
    fused_box_clip(&box, &margins);
  return fused_crop_turn_size(crop, box.width, box.height);
}

void fused_crop_take_boxes(const FusedCrop *crop, const FusionPicture *in, GArray *regions) {
  const GstFusedBox margins = fused_crop_margins(crop, in);
  guint kept = 0;
  for (guint i = 0; i < regions->len; i++) {
    FusedRegion region = g_array_index(regions, FusedRegion, i);
    if (take_box(crop, &margins, &region.box))
      g_array_index(regions, FusedRegion, kept++) = region;
  }
  g_array_set_size(regions, kept);
}
