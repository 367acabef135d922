#include "placement.h"

#include "outline.h"

/* In pixels. The error of a central difference falls with its square, and rounding's grows. */
#define TANGENT_STEP 0x1p-6

FusedPlacement fused_placement_shifted(int from, int x, int y, const FusionPicture *output) {
  return (FusedPlacement){.is_valid = TRUE,
                          .from = from,
                          .region_id = -1,
                          .to_input = {1, 0, -x, 0, 1, -y},
                          .picture = {0, 0, output->width, output->height}};
}

gboolean fused_map_invert(const double map[6], double inverse[6]) {
  const double determinant = map[0] * map[4] - map[1] * map[3];
  if (!isnormal(determinant))
    return FALSE;
  const double reciprocal = 1 / determinant;
  inverse[0] = map[4] * reciprocal;
  inverse[1] = -map[1] * reciprocal;
  inverse[3] = -map[3] * reciprocal;
  inverse[4] = map[0] * reciprocal;
  inverse[2] = -(inverse[0] * map[2] + inverse[1] * map[5]);
  inverse[5] = -(inverse[3] * map[2] + inverse[4] * map[5]);
  return TRUE;
}

static gboolean clip_span(double *start, double *length, double low, double high) {
  const double end = MIN(*start + *length, high);
  if (*start < low || end < *start + *length) {
    *start = MAX(*start, low);
    *length = end - *start;
  }
  return *length > 0;
}

gboolean fused_box_clip(GstFusedBox *box, const GstFusedBox *bounds) {
  return clip_span(&box->x, &box->width, bounds->x, bounds->x + bounds->width) &&
         clip_span(&box->y, &box->height, bounds->y, bounds->y + bounds->height);
}

GstFusedBox fused_box_grow(const GstFusedBox *box, double width, double height) {
  return (GstFusedBox){box->x - (width - box->width) / 2, box->y - (height - box->height) / 2,
                       width, height};
}

static GstFusedGeometry record_of(const double map[6]) {
  return (GstFusedGeometry){.to_source = {map[0], map[1], map[2], map[3], map[4], map[5]}};
}

gboolean fused_placement_is_upright(const FusedPlacement *placement) {
  const double *m = placement->to_input;
  return !placement->warp && ((m[1] == 0 && m[3] == 0) || (m[0] == 0 && m[4] == 0));
}

gboolean fused_placement_point_to_input(const FusedPlacement *placement, double *x, double *y) {
  if (placement->warp)
    return gst_fused_warp_apply(placement->warp, x, y);
  const GstFusedGeometry back = record_of(placement->to_input);
  gst_fused_geometry_map_point(&back, x, y);
  return TRUE;
}

gboolean fused_placement_point_to_output(const FusedPlacement *placement, double *x, double *y) {
  GstFusedGeometry forward = {0};
  if (placement->warp)
    return gst_fused_warp_undo(placement->warp, x, y);
  if (!fused_map_invert(placement->to_input, forward.to_source))
    return FALSE;
  gst_fused_geometry_map_point(&forward, x, y);
  return TRUE;
}

gboolean fused_placement_map_box(const FusedPlacement *placement, GstFusedBox *box) {
  if (fused_placement_is_upright(placement)) {
    GstFusedGeometry forward = {0};
    if (!fused_map_invert(placement->to_input, forward.to_source))
      return FALSE;
    *box = gst_fused_geometry_map_box(&forward, *box);
  } else {
    const GstFusedWarp affine = fused_warp_of_map(placement->to_input);
    const GstFusedBox given = *box;
    if (!fused_outline_find(placement->warp ? placement->warp : &affine, &placement->picture,
                            &given, box))
      return FALSE;
  }
  return fused_box_clip(box, &placement->picture);
}

GstFusedBox fused_placement_window(const FusedPlacement *placement) {
  const GstFusedBox *shown = &placement->picture;
  if (!placement->warp) {
    const GstFusedGeometry back = record_of(placement->to_input);
    return gst_fused_geometry_map_box(&back, *shown);
  }
  double box[4] = {shown->x, shown->y, shown->width, shown->height};
  gst_fused_warp_map_box(placement->warp, box);
  return (GstFusedBox){box[0], box[1], box[2], box[3]};
}

void fused_warp_tangent(const GstFusedWarp *warp, double x, double y, double map[6]) {
  const double h = TANGENT_STEP;
  double at[5][2] = {{x, y}, {x - h, y}, {x + h, y}, {x, y - h}, {x, y + h}};
  for (int i = 0; i < 5; i++)
    if (!gst_fused_warp_apply(warp, &at[i][0], &at[i][1]) || !isfinite(at[i][0] + at[i][1]))
      return;
  for (gsize a = 0; a < 2; a++) {
    double *row = &map[3 * a];
    row[0] = (at[2][a] - at[1][a]) / (2 * h);
    row[1] = (at[4][a] - at[3][a]) / (2 * h);
    row[2] = at[0][a] - row[0] * x - row[1] * y;
  }
}

GstFusedWarp fused_warp_of_map(const double map[6]) {
  return (GstFusedWarp){.matrix = {map[0], map[1], map[2], map[3], map[4], map[5], 0, 0, 1},
                        .is_last = TRUE};
}

void fused_matrix_multiply(const double second[9], const double first[9], double product[9]) {
  double result[9];
  for (gsize i = 0; i < 9; i++) {
    const double *row = &second[i / 3 * 3], *column = &first[i % 3];
    result[i] = row[0] * column[0] + row[1] * column[3] + row[2] * column[6];
  }
  memcpy(product, result, sizeof result);
}
