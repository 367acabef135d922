/* The 3x3 matrix that each way of naming a map comes to. */
#include "warp.h"

/* A position beyond this is no picture's, and leaves no fraction of a pixel in a float. */
#define FARTHEST (1 << 24)
/* The sine of the flattest corner, and the least share of the depth at a slot's centre. */
#define LEAST_SHARE 1e-9
/* In pixels squared: landmarks that lie closer together have no direction. */
#define LEAST_SPREAD 1e-9

/* Either way round, since an anticlockwise quad is a mirror. */
gboolean fused_quad_is_convex(const double quad[8]) {
  int turns = 0;
  for (int i = 0; i < 8; i += 2) {
    const double *a = &quad[i], *b = &quad[(i + 2) % 8], *c = &quad[(i + 4) % 8];
    const double in_x = b[0] - a[0], in_y = b[1] - a[1], out_x = c[0] - b[0], out_y = c[1] - b[1];
    const double cross = in_x * out_y - in_y * out_x;
    const double least = LEAST_SHARE * (fabs(in_x) + fabs(in_y)) * (fabs(out_x) + fabs(out_y));
    turns += (cross > least) - (cross < -least);
  }
  return ABS(turns) == 4;
}

/* Heckbert's map from the unit square, with the slot's size divided out. */
void fused_matrix_of_quad(const double quad[8], const FusionPicture *out, double matrix[9]) {
  double skew[2], right[2], bottom[2];
  for (int a = 0; a < 2; a++) {
    skew[a] = (quad[a] - quad[2 + a]) + (quad[4 + a] - quad[6 + a]);
    right[a] = quad[2 + a] - quad[4 + a];
    bottom[a] = quad[6 + a] - quad[4 + a];
  }
  const double determinant = right[0] * bottom[1] - bottom[0] * right[1];
  const double g = (skew[0] * bottom[1] - bottom[0] * skew[1]) / determinant;
  const double h = (right[0] * skew[1] - skew[0] * right[1]) / determinant;
  for (gsize a = 0; a < 2; a++) {
    matrix[3 * a] = (quad[2 + a] - quad[a] + g * quad[2 + a]) / out->width;
    matrix[3 * a + 1] = (quad[6 + a] - quad[a] + h * quad[6 + a]) / out->height;
    matrix[3 * a + 2] = quad[a];
  }
  matrix[6] = g / out->width;
  matrix[7] = h / out->height;
  matrix[8] = 1;
}

/* OpenCV puts a pixel's centre on the whole number, and we half a pixel further. */
gboolean fused_matrix_of_opencv(const double *numbers, int count, double matrix[9]) {
  static const double to_theirs[] = {1, 0, -0.5, 0, 1, -0.5, 0, 0, 1};
  static const double to_ours[] = {1, 0, 0.5, 0, 1, 0.5, 0, 0, 1};
  double forward[9] = {[8] = 1};
  memcpy(forward, numbers, count * sizeof *numbers);
  if (!gst_fused_warp_invert(forward, matrix))
    return FALSE;
  fused_matrix_multiply(matrix, to_theirs, matrix);
  fused_matrix_multiply(to_ours, matrix, matrix);
  return TRUE;
}

void fused_matrix_of_angle(double degrees, const FusionPicture *in, double in_aspect,
                           const FusionPicture *out, double out_aspect, double matrix[9]) {
  const double radians = fmod(degrees, 360) * (G_PI / 180);
  const gboolean is_quarter = fmod(degrees, 90) == 0;
  const double c = is_quarter ? round(cos(radians)) : cos(radians);
  const double s = is_quarter ? round(sin(radians)) : sin(radians);
  const double from_centre[] = {1, 0, -out->width / 2.0, 0, 1, -out->height / 2.0, 0, 0, 1};
  const double turn[] = {c * out_aspect / in_aspect,
                         s / in_aspect,
                         in->width / 2.0,
                         -s * out_aspect,
                         c,
                         in->height / 2.0,
                         0,
                         0,
                         1};
  fused_matrix_multiply(turn, from_centre, matrix);
}

static void find_mean(const double *points, int count, double mean[2]) {
  mean[0] = mean[1] = 0;
  for (int i = 0; i < 2 * count; i++)
    mean[i % 2] += points[i];
  mean[0] /= count;
  mean[1] /= count;
}

/* As complex numbers about their means, the similarity is the one factor (along + i across) /
 * spread. */
gboolean fused_matrix_of_landmarks(const double *landmarks, const double *template, int count,
                                   double matrix[9]) {
  double from[2], to[2], along = 0, across = 0, spread = 0;
  find_mean(landmarks, count, from);
  find_mean(template, count, to);
  for (int i = 0; i < 2 * count; i += 2) {
    const double x = landmarks[i] - from[0], y = landmarks[i + 1] - from[1];
    const double u = template[i] - to[0], v = template[i + 1] - to[1];
    along += x * u + y * v;
    across += x * v - y * u;
    spread += x * x + y * y;
  }
  const double norm = along * along + across * across;
  if (!(spread > LEAST_SPREAD && norm > LEAST_SPREAD * spread))
    return FALSE;
  const double c = spread * along / norm, s = spread * across / norm;
  const double from_template[] = {1, 0, -to[0] - 0.5, 0, 1, -to[1] - 0.5, 0, 0, 1};
  fused_matrix_multiply((double[]){c, s, from[0], -s, c, from[1], 0, 0, 1}, from_template, matrix);
  return TRUE;
}

FusedMatrixFault fused_matrix_normalise(double matrix[9], const FusionPicture *out) {
  const double depth = matrix[6] * out->width / 2 + matrix[7] * out->height / 2 + matrix[8];
  const double tilt = fabs(matrix[6]) * out->width / 2 + fabs(matrix[7]) * out->height / 2;
  if (!isfinite(depth + tilt))
    return FUSED_MATRIX_VAST;
  if (tilt >= fabs(depth) * (1 - LEAST_SHARE))
    return FUSED_MATRIX_HORIZON;
  for (int i = 0; i < 9; i++)
    matrix[i] /= depth;
  /* What rounding leaves of a parallelogram's perspective would cost it the affine kernel. */
  if (tilt < 1e-13 * fabs(depth)) {
    matrix[6] = matrix[7] = 0;
    matrix[8] = 1;
  }
  for (int corner = 0; corner < 4; corner++) {
    double x = corner & 1 ? out->width : 0, y = corner & 2 ? out->height : 0;
    if (!gst_fused_warp_project(matrix, &x, &y) || !(fabs(x) < FARTHEST && fabs(y) < FARTHEST))
      return FUSED_MATRIX_VAST;
  }
  return FUSED_MATRIX_SOUND;
}
