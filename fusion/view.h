/* A view: geometry that has been asked for but not yet applied. It is handed backwards along the
 * chain, gathering crops, turns and one resize, so that samples are resampled once, straight from
 * the grid they have to the grid that is needed. */
#pragma once

#include "fusion/builder.h"

/* Where samples lie along one axis of a picture. */
typedef struct {
  int shift; /* log2 of the subsampling */
  gboolean cosited;
  int parity;          /* pixels of the first sample's block that lie before the picture */
  gboolean alternates; /* the samples belong to two fields in turn, and so may only be moved */
} FusionGridAxis;

typedef struct {
  FusionGridAxis x, y;
} FusionGrid;

/* One operation's geometry: from its output's pixels to its input's, in the input's axes. */
typedef struct {
  gboolean transpose;
  const FusionSampling *samplings; /* per output slot */
  gboolean resizes;
  FusionMethod method;
  gboolean antialias, may_move;
} FusionAxisMap;

typedef struct {
  int width, height, slots; /* of the result, in its own samples */
  FusionGrid grid;          /* of the result */
  gboolean transpose;       /* the picture's x follows the result's y */
  /* Per slot, from the result's pixels to the picture's, along the picture's axes. Scales may be
   * negative. Outside `first` ... `last` the picture has been cropped away. */
  const FusionSampling *samplings;
  gboolean resizes; /* FALSE: it moves whole pixels, and the fields below are linear's */
  FusionMethod method;
  gboolean antialias;
  int tie_x, tie_y;           /* which way nearest-neighbour goes from halfway: 1 or -1 */
  const FusionAxisMap *mover; /* one on the way whose windows may change, or NULL */
} FusionView;

/* The grid of the U and V channels of a picture that starts at (left, top) of a stored one. */
FusionGrid fusion_grid_of_chroma(const FusionPicture *picture, int left, int top);
int fusion_grid_samples(const FusionGridAxis *axis, int pixels);
/* The pixel position of the first sample. */
double fusion_grid_site(const FusionGridAxis *axis);

static inline gboolean fusion_grid_is_full(const FusionGrid *grid) {
  return !grid->x.shift && !grid->y.shift;
}

/* All of `picture`, on `grid`. */
FusionView fusion_view_whole(FusionBuilder *builder, const FusionPicture *picture, FusionGrid grid);
gboolean fusion_views_equal(const FusionView *a, const FusionView *b);
/* The same view of the picture before `axis_map`. At most one of the two resizes. */
FusionView fusion_view_through(FusionBuilder *builder, const FusionView *view,
                               const FusionAxisMap *axis_map);
/* Which of the result's samples show the per-slot `boxes` of the picture. The view only moves. */
const FusionBox *fusion_view_boxes(FusionBuilder *builder, const FusionView *view,
                                   const FusionBox *boxes);
/* The view of a node that holds `picture` on `grid`. */
FusionNode *fusion_view_apply(FusionBuilder *builder, const FusionView *view, FusionNode *node,
                              const FusionPicture *picture, FusionGrid grid);
