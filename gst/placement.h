/* Where one output slot lies in its input, and mapping points and boxes between the two. */
#pragma once

#include "fused/meta.h"
#include "fusion/fusion.h"

/* Which of a buffer's boxes a slot was cut from. */
typedef struct {
  enum { FUSED_FROM_SETTINGS, FUSED_FROM_ROI, FUSED_FROM_DETECTION } kind;
  guint index; /* among the buffer's metas of that kind */
} FusedOrigin;

/* Maps are laid out as GstFusedGeometry.to_source. */
typedef struct {
  gboolean is_valid;
  int from; /* the input slot */
  int region_id;
  FusedOrigin origin;
  double to_input[6];
  const GstFusedWarp *warp; /* borrowed; the exact map where `to_input` is not, else NULL */
  GstFusedBox picture;      /* within the slot; the box around it, if it is not upright */
} FusedPlacement;

/* The placement that shows input slot `from` with its corner at (x, y) of an output slot. */
FusedPlacement fused_placement_shifted(int from, int x, int y, const FusionPicture *output);
/* Whether upright boxes stay upright boxes. */
gboolean fused_placement_is_upright(const FusedPlacement *placement);

/* These work within one slot on each side. FALSE if the point has no place on the other. */
gboolean fused_placement_point_to_input(const FusedPlacement *placement, double *x, double *y);
gboolean fused_placement_point_to_output(const FusedPlacement *placement, double *x, double *y);
/* The upright box around what the picture shows of an input's box. Returns whether that is any. */
gboolean fused_placement_map_box(const FusedPlacement *placement, GstFusedBox *box);
/* The upright box around the part of the input that the picture shows. */
GstFusedBox fused_placement_window(const FusedPlacement *placement);

/* The affine map that touches `warp` at (x, y). Leaves `map` alone where there is none. */
void fused_warp_tangent(const GstFusedWarp *warp, double x, double y, double map[6]);
/* An affine map as the one stage of a warp. */
GstFusedWarp fused_warp_of_map(const double map[6]);
/* `first` is applied first. `product` may be either of them. */
void fused_matrix_multiply(const double second[9], const double first[9], double product[9]);

gboolean fused_map_invert(const double map[6], double inverse[6]);
/* Returns whether anything is left. */
gboolean fused_box_clip(GstFusedBox *box, const GstFusedBox *bounds);
/* The box of that size about the same centre. */
GstFusedBox fused_box_grow(const GstFusedBox *box, double width, double height);
