/* The geometry of fusedcropresize: margins, regions, direction, size and fit. */
#pragma once

#include "elements/slots.h"

typedef enum {
  FUSED_FIT_STRETCH,
  FUSED_FIT_CONTAIN,
  FUSED_FIT_COVER,
  FUSED_FIT_CENTER,
  FUSED_FIT_EXPAND
} FusedFit;
typedef enum { FUSED_ALIGN_CENTER, FUSED_ALIGN_TOP_LEFT, FUSED_ALIGN_CENTER_FLOOR } FusedAlign;
typedef enum { FUSED_OUTSIDE_CLIP, FUSED_OUTSIDE_BORDER } FusedOutside;
typedef enum { FUSED_ROUNDING_PAD, FUSED_ROUNDING_SHRINK } FusedRounding;

typedef struct {
  FusedSlotSettings slots;
  int left, right, top, bottom; /* -1 counts as 0 until fused_crop_find_margins() */
  FusedArray *regions;
  double roi_scale;
  FusedOutside outside;
  int tile_width, tile_height;
  double tile_overlap;
  gboolean tile_overview;
  int short_side, long_side, size_multiple;
  FusedRounding size_rounding;
  FusedFit fit;
  FusedAlign align;
  FusionMethod method;
  gboolean antialias, weigh_alpha;
  FusionField field;
  GstVideoOrientationMethod direction;
  GstVideoOrientationMethod tagged_direction; /* what `auto` means; not a property */
} FusedCrop;

typedef struct {
  double width, height;
} FusedSize;

/* properties.c */

void fused_crop_add_properties(GstFusedTransformClass *klass);

/* settings.c */

/* All functions below need settings that have passed this. */
gboolean fused_crop_check(gconstpointer settings, GError **error);
FusionDirection fused_crop_direction(const FusedCrop *crop);

/* Whether the output's axes are the crop's swapped, and which of the crop's run backwards. */
typedef struct {
  gboolean swaps, flips_x, flips_y;
} FusedTurn;

FusedTurn fused_crop_turn(const FusedCrop *crop);
/* A size before the direction as it is after it, or the other way round. */
FusedSize fused_crop_turn_size(const FusedCrop *crop, double width, double height);
/* The input's pixel aspect ratio after the direction. */
FusedRatio fused_crop_turned_aspect(const FusedCrop *crop, const FusedCaps *in);
/* How many times as wide as the output's pixels those of the turned input are. */
double fused_crop_stretch(const FusedCrop *crop, const FusedNegotiated *negotiated);
gboolean fused_crop_has_tiles(const FusedCrop *crop);
/* Whether a margin is -1. */
gboolean fused_crop_has_open_margin(const FusedCrop *crop);
/* Whether `short-side` or `long-side` gives the size. */
gboolean fused_crop_sizes_by_side(const FusedCrop *crop);
/* Whether one slot of the input may become several. */
gboolean fused_crop_makes_batch(const FusedCrop *crop);
/* Whether some input or box can leave a border. */
gboolean fused_crop_may_pad(const FusedCrop *crop);

/* regions.c */

GstFusedBox fused_crop_margins(const FusedCrop *crop, const FusionPicture *in);
/* Replaces margins of -1 by those that leave a slot of this size unscaled. */
gboolean fused_crop_find_margins(FusedCrop *crop, const FusionPicture *in, int width, int height,
                                 GError **error);
/* Needs an input for which fused_crop_list_regions() succeeds, or gives a number past the limit. */
int fused_crop_slots(const FusedCrop *crop, const FusionPicture *in);
/* The first region's or tile's size after the direction; else that inside the margins. */
FusedSize fused_crop_turned_size(const FusedCrop *crop, const FusionPicture *in);
/* Checks the settings against `in`, and returns the FusedRegions that they name. */
GArray *fused_crop_list_regions(const FusedCrop *crop, const FusionPicture *in, GError **error);
/* Scales the boxes of metas, and drops those that show nothing. */
void fused_crop_take_boxes(const FusedCrop *crop, const FusionPicture *in, GArray *regions);

/* size.c */

/* The part of a slot that `size-multiple` has not added. */
FusedSize fused_crop_unpadded_size(const FusedCrop *crop, const FusedNegotiated *negotiated);
/* Whether the fields of interlaced input would be mixed in a slot of that unpadded `size`. */
gboolean fused_crop_mixes_fields(const FusedCrop *crop, const FusedCaps *in, FusedSize size);
/* Fixes the size, pixel aspect ratio and interlace mode of the sized `output`. */
gboolean fused_crop_fixate(const FusedCrop *settings, const FusedCaps *in, GstStructure *output,
                           GError **error);

/* windows.c */

/* See FusionResize. */
typedef struct {
  gboolean may_move, keeps_size;
} FusedCropHints;

/* One step for each output buffer, linked; with no regions, one that is all border. */
FusedStep *fused_crop_make_steps(const FusedCrop *crop, const FusedNegotiated *negotiated,
                                 const GArray *regions, FusedCropHints hints, GError **error);

/* likely-slips.c */

void fused_crop_warn_of_slips(GstFusedElement *self, const FusedCrop *crop,
                              const FusedNegotiated *negotiated);
