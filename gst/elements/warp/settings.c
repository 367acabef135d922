/* Checking fusedwarp's settings, and the maps that they name. */
#include "warp.h"

#define CAMERA_FORM "<fx,fy,cx,cy>"
#define FISHEYE_COEFFICIENTS 4

static gboolean is_set(const FusedArray *array) {
  return array->size[0] > 0;
}

const char *fused_warp_mode_name(FusedWarpMode mode) {
  static const char *const names[] = {"angle", "quads", "matrices", "roi-type", "camera-matrix"};
  return names[mode];
}

static gboolean asks_for(const FusedWarp *warp, FusedWarpMode mode) {
  const gboolean asked[] = {warp->angle != 0, is_set(warp->quads), is_set(warp->matrices),
                            warp->slots.roi.types != 0, is_set(warp->camera_matrix)};
  return asked[mode];
}

FusedWarpMode fused_warp_mode(const FusedWarp *warp) {
  FusedWarpMode mode = FUSED_WARP_LENS;
  while (mode > FUSED_WARP_ANGLE && !asks_for(warp, mode))
    mode--;
  return mode;
}

int fused_warp_count(const FusedWarp *warp) {
  return MAX(MAX(warp->quads->size[0], warp->matrices->size[0]), !warp->slots.roi.types);
}

static const double *row_of(const FusedArray *array, int index) {
  return fused_array_numbers(array) + (gsize)index * array->size[1];
}

static gboolean check_quads(const FusedArray *quads, GError **error) {
  const char *form = "<<x0,y0,x1,y1,x2,y2,x3,y3>,...>";
  if (!fused_array_check(quads, 2, "quads", form, error))
    return FALSE;
  if (quads->size[1] != 8)
    return fusion_refuse(error, "quads has %d numbers in a quad; write %s", quads->size[1], form);
  for (int i = 0; i < quads->size[0]; i++)
    if (!fused_quad_is_convex(row_of(quads, i)))
      return fusion_refuse(error,
                           "quads: quad %d crosses itself, is flat or is not convex; its corners "
                           "go clockwise from the top left",
                           i);
  return TRUE;
}

static gboolean check_matrices(const FusedArray *matrices, GError **error) {
  const char *form = "each matrix row by row in one pair of brackets, as <<1,0,0,0,1,0>,...>";
  double matrix[9];
  if (!fused_array_check(matrices, 2, "matrices", form, error))
    return FALSE;
  if (matrices->size[1] != 6 && matrices->size[1] != 9)
    return fusion_refuse(error, "matrices has %d numbers in a matrix, not 6 or 9; write %s",
                         matrices->size[1], form);
  for (int i = 0; i < matrices->size[0]; i++)
    if (!fused_matrix_of_opencv(row_of(matrices, i), matrices->size[1], matrix))
      return fusion_refuse(error, "matrices: matrix %d is singular", i);
  return TRUE;
}

static gboolean check_template(const FusedArray *template, GError **error) {
  const char *form = "<<x,y>,...>";
  const double *points = fused_array_numbers(template);
  double matrix[9];
  if (!fused_array_check(template, 2, "template", form, error))
    return FALSE;
  if (template->size[1] != 2)
    return fusion_refuse(error, "template has %d numbers in a point; write %s", template->size[1],
                         form);
  return fused_matrix_of_landmarks(points, points, template->size[0], matrix) ||
         fusion_refuse(error, "template needs at least two different points");
}

/* OpenCV's 3x3 matrix is taken too. */
static FusionLens read_camera(const FusedArray *camera) {
  const double *k = fused_array_numbers(camera);
  return camera->numbers->len == 9
             ? (FusionLens){.fx = k[0], .fy = k[4], .cx = k[2] + 0.5, .cy = k[5] + 0.5}
             : (FusionLens){.fx = k[0], .fy = k[1], .cx = k[2] + 0.5, .cy = k[3] + 0.5};
}

static gboolean check_camera(const FusedArray *camera, const char *property, GError **error) {
  const double *k = fused_array_numbers(camera);
  if (!fused_array_check(camera, camera->numbers->len == 9 ? camera->depth : 1, property,
                         CAMERA_FORM, error))
    return FALSE;
  if (camera->numbers->len != 4 && camera->numbers->len != 9)
    return fusion_refuse(error, "%s has %u numbers; write " CAMERA_FORM, property,
                         camera->numbers->len);
  if (camera->numbers->len == 9 && (k[1] != 0 || k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1))
    return fusion_refuse(error, "%s has a skew, or is not row by row; write " CAMERA_FORM,
                         property);
  const FusionLens lens = read_camera(camera);
  return (lens.fx > 0 && lens.fy > 0) ||
         fusion_refuse(error, "%s needs focal lengths above 0; write " CAMERA_FORM, property);
}

static gboolean check_distortion(const FusedWarp *warp, GError **error) {
  const FusedArray *distortion = warp->distortion;
  const gboolean is_fisheye = warp->lens == FUSION_FISHEYE;
  const char *form = is_fisheye ? "<k1,k2,k3,k4>" : "<k1,k2,p1,p2,k3,k4,k5,k6>, or its start";
  const guint most = is_fisheye ? FISHEYE_COEFFICIENTS : G_N_ELEMENTS((FusionLens){0}.distortion);
  /* OpenCV gives one row, or for a fisheye one column. */
  const gboolean is_nested =
      distortion->depth == 2 && (distortion->size[0] == 1 || distortion->size[1] == 1);
  if (!fused_array_check(distortion, is_nested ? 2 : 1, "distortion", form, error))
    return FALSE;
  for (guint i = most; i < distortion->numbers->len; i++)
    if (fused_array_numbers(distortion)[i] != 0)
      return fusion_refuse(error, "distortion has more than this lens's %u coefficients; write %s",
                           most, form);
  return TRUE;
}

static gboolean check_lens(const FusedWarp *warp, GError **error) {
  if (!is_set(warp->camera_matrix))
    return (!is_set(warp->distortion) && !is_set(warp->new_camera_matrix)) ||
           fusion_refuse(error, "distortion and new-camera-matrix need a camera-matrix");
  return check_camera(warp->camera_matrix, "camera-matrix", error) &&
         (!is_set(warp->new_camera_matrix) ||
          check_camera(warp->new_camera_matrix, "new-camera-matrix", error)) &&
         (!is_set(warp->distortion) || check_distortion(warp, error));
}

gboolean fused_warp_check(gconstpointer settings, GError **error) {
  const FusedWarp *warp = settings;
  const FusedWarpMode mode = fused_warp_mode(warp);
  for (FusedWarpMode other = FUSED_WARP_ANGLE; other < mode; other++)
    if (asks_for(warp, other))
      return fusion_refuse(error, "%s and %s cannot both be set; use a fusedwarp for each",
                           fused_warp_mode_name(other), fused_warp_mode_name(mode));
  if (!isfinite(warp->angle))
    return fusion_refuse(error, "angle is not finite");
  return (!is_set(warp->quads) || check_quads(warp->quads, error)) &&
         (!is_set(warp->matrices) || check_matrices(warp->matrices, error)) &&
         (!is_set(warp->template) || check_template(warp->template, error)) &&
         check_lens(warp, error) &&
         fused_slots_check_count(&warp->slots, fused_warp_mode_name(mode), fused_warp_count(warp),
                                 1, error);
}

FusionLens fused_warp_lens(const FusedWarp *warp) {
  if (!is_set(warp->camera_matrix))
    return (FusionLens){FUSION_NO_LENS};
  FusionLens lens = read_camera(warp->camera_matrix);
  lens.model = warp->lens;
  for (guint i = 0; i < MIN(warp->distortion->numbers->len, G_N_ELEMENTS(lens.distortion)); i++)
    lens.distortion[i] = fused_array_numbers(warp->distortion)[i];
  return lens;
}

static void matrix_of_view(const FusedWarp *warp, double matrix[9]) {
  const FusionLens view =
      read_camera(is_set(warp->new_camera_matrix) ? warp->new_camera_matrix : warp->camera_matrix);
  const double to_plane[] = {
      1 / view.fx, 0, -view.cx / view.fx, 0, 1 / view.fy, -view.cy / view.fy, 0, 0, 1};
  memcpy(matrix, to_plane, sizeof to_plane);
}

static double pixel_aspect(const FusedCaps *caps) {
  const FusedRatio pixel = fused_pixel_aspect(caps);
  return (double)pixel.n / pixel.d;
}

static gboolean find_matrix(const FusedWarp *warp, const FusedNegotiated *negotiated, int index,
                            double matrix[9], GError **error) {
  const FusedCaps *in = &negotiated->in, *out = &negotiated->out;
  const FusedWarpMode mode = fused_warp_mode(warp);
  if (mode == FUSED_WARP_QUADS)
    fused_matrix_of_quad(row_of(warp->quads, index), &out->picture, matrix);
  else if (mode == FUSED_WARP_MATRICES)
    fused_matrix_of_opencv(row_of(warp->matrices, index), warp->matrices->size[1], matrix);
  else if (mode == FUSED_WARP_LENS)
    matrix_of_view(warp, matrix);
  else
    fused_matrix_of_angle(warp->angle, &in->picture, pixel_aspect(in), &out->picture,
                          pixel_aspect(out), matrix);
  const FusedMatrixFault fault = fused_matrix_normalise(matrix, &out->picture);
  return fault == FUSED_MATRIX_SOUND ||
         fusion_refuse(error, "%s: map %d puts a corner of the %dx%d output %s",
                       is_set(warp->new_camera_matrix) ? "new-camera-matrix"
                                                       : fused_warp_mode_name(mode),
                       index, out->picture.width, out->picture.height,
                       fault == FUSED_MATRIX_HORIZON ? "on or behind the horizon"
                                                     : "millions of pixels from the picture");
}

GArray *fused_warp_list_slots(const FusedWarp *warp, const FusedNegotiated *negotiated,
                              GError **error) {
  const FusedWarpMode mode = fused_warp_mode(warp);
  const gboolean is_list = mode == FUSED_WARP_QUADS || mode == FUSED_WARP_MATRICES;
  g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(FusedWarpSlot));
  for (int from = 0; from < negotiated->in.picture.slots; from++)
    for (int i = 0; i < fused_warp_count(warp); i++) {
      FusedWarpSlot slot = {.from = from, .id = is_list ? i : -1};
      if (!find_matrix(warp, negotiated, i, slot.matrix, error))
        return NULL;
      g_array_append_val(slots, slot);
    }
  return g_steal_pointer(&slots);
}
