/* Where a point of a fusedwarp's slot lies in its input. */
#include "tests/reference/reference.h"

#define MOST_UNKNOWNS 8

/* By Gauss and Jordan. Each row ends in its right side, where the solution is left. */
static void solve(int n, double rows[][MOST_UNKNOWNS + 1]) {
  for (int column = 0; column < n; column++) {
    int pivot = column;
    for (int row = column; row < n; row++)
      pivot = fabs(rows[row][column]) > fabs(rows[pivot][column]) ? row : pivot;
    const double divisor = rows[pivot][column];
    for (int i = 0; i <= n; i++) {
      const double value = rows[pivot][i] / divisor;
      rows[pivot][i] = rows[column][i];
      rows[column][i] = value;
    }
    for (int row = 0; row < n; row++)
      for (int i = n; row != column && i >= column; i--)
        rows[row][i] -= rows[row][column] * rows[column][i];
  }
}

/* The eight equations of cv2.getPerspectiveTransform. */
static void fit_quad(const double *quad, const int size[2], double matrix[3][3]) {
  double rows[MOST_UNKNOWNS][MOST_UNKNOWNS + 1] = {0};
  for (int i = 0; i < 8; i++) {
    const double x = i / 2 == 1 || i / 2 == 2 ? size[0] : 0, y = i / 2 >= 2 ? size[1] : 0;
    memcpy(&rows[i][i % 2 ? 3 : 0], (double[]){x, y, 1}, sizeof(double[3]));
    memcpy(&rows[i][6], (double[]){-x * quad[i], -y * quad[i], quad[i]}, sizeof(double[3]));
  }
  solve(8, rows);
  for (int i = 0; i < 9; i++)
    matrix[i / 3][i % 3] = i < 8 ? rows[i][8] : 1;
}

static void invert(const double *numbers, int count, double matrix[3][3]) {
  for (int column = 0; column < 3; column++) {
    double rows[3][MOST_UNKNOWNS + 1] = {0};
    for (int i = 0; i < 9; i++)
      rows[i / 3][i % 3] = i < count ? numbers[i] : i == 8;
    rows[column][3] = 1;
    solve(3, rows);
    for (int row = 0; row < 3; row++)
      matrix[row][column] = rows[row][3];
  }
}

static void turn_about_centres(const Step *step, double matrix[3][3]) {
  const Format *in = &step->previous->format, *out = &step->format;
  const double angle = setting_number(step, "angle", 0) * G_PI / 180;
  /* The output's x runs along the first row of a clockwise turn, and its y along the second. */
  const double turn[2][2] = {{cos(angle), -sin(angle)}, {sin(angle), cos(angle)}};
  for (int a = 0; a < 2; a++) {
    matrix[a][2] = in->size[a] / 2.0;
    for (int b = 0; b < 2; b++) {
      matrix[a][b] = turn[b][a] * (b ? 1 : out->pixel_aspect) / (a ? 1 : in->pixel_aspect);
      matrix[a][2] -= matrix[a][b] * out->size[b] / 2;
    }
  }
  matrix[2][2] = 1;
}

static void read_lens(const Step *step, WarpMap *map) {
  g_auto(Numbers) camera = setting_numbers(step, "camera-matrix");
  g_auto(Numbers) view = setting_numbers(step, "new-camera-matrix");
  g_auto(Numbers) distortion = setting_numbers(step, "distortion");
  const double *k = view.shape[0] ? view.values : camera.values;
  invert((double[]){k[0], 0, k[2], 0, k[1], k[3]}, 6, map->matrix);
  memcpy(map->camera, camera.values, sizeof map->camera);
  for (int i = 0; i < distortion.shape[0]; i++)
    map->distortion[i] = distortion.values[i];
  map->is_fisheye = setting_is(step, "lens", "fisheye");
}

int warp_count_maps(const Step *step) {
  g_auto(Numbers) quads = setting_numbers(step, "quads");
  g_auto(Numbers) matrices = setting_numbers(step, "matrices");
  return MAX(quads.shape[0] + matrices.shape[0], 1);
}

WarpMap warp_map_of(const Step *step, int slot) {
  g_auto(Numbers) quads = setting_numbers(step, "quads");
  g_auto(Numbers) matrices = setting_numbers(step, "matrices");
  const int count = warp_count_maps(step), from = slot / count;
  const gsize index = slot % count;
  WarpMap map = {.from = from < step->previous->format.slots ? from : -1};
  map.has_lens = setting_text(step, "camera-matrix", NULL) != NULL;
  map.shift = map.has_lens || matrices.shape[0] ? 0.5 : 0;
  if (quads.shape[0])
    fit_quad(&quads.values[8 * index], step->format.size, map.matrix);
  else if (matrices.shape[0])
    invert(&matrices.values[matrices.shape[1] * index], matrices.shape[1], map.matrix);
  else if (map.has_lens)
    read_lens(step, &map);
  else
    turn_about_centres(step, map.matrix);
  const double *last = map.matrix[2];
  map.front = last[0] * step->format.size[0] / 2 + last[1] * step->format.size[1] / 2 + last[2];
  return map;
}

static void distort(const WarpMap *map, double point[2]) {
  const double *k = map->distortion, x = point[0], y = point[1], r = hypot(x, y);
  if (map->is_fisheye) {
    double bent = atan(r);
    for (int i = 0; i < 4; i++)
      bent += k[i] * pow(atan(r), 2 * i + 3);
    point[0] = r > 0 ? x * bent / r : 0;
    point[1] = r > 0 ? y * bent / r : 0;
  } else {
    const double q = (1 + k[0] * pow(r, 2) + k[1] * pow(r, 4) + k[4] * pow(r, 6)) /
                     (1 + k[5] * pow(r, 2) + k[6] * pow(r, 4) + k[7] * pow(r, 6));
    point[0] = x * q + 2 * k[2] * x * y + k[3] * (r * r + 2 * x * x);
    point[1] = y * q + k[2] * (r * r + 2 * y * y) + 2 * k[3] * x * y;
  }
  for (int a = 0; a < 2; a++)
    point[a] = map->camera[a] * point[a] + map->camera[2 + a];
}

void warp_map_apply(const WarpMap *map, double point[2]) {
  double image[3];
  for (int row = 0; row < 3; row++)
    image[row] = map->matrix[row][0] * (point[0] - map->shift) +
                 map->matrix[row][1] * (point[1] - map->shift) + map->matrix[row][2];
  for (int a = 0; a < 2; a++)
    point[a] = image[2] * map->front > 0 ? image[a] / image[2] : NAN;
  if (map->has_lens)
    distort(map, point);
  for (int a = 0; a < 2; a++)
    point[a] += map->shift;
}

gboolean warp_trace(const Step *step, int slot, double point[2]) {
  const WarpMap map = warp_map_of(step, slot);
  warp_map_apply(&map, point);
  return map.from >= 0 && step_trace(step->previous, map.from, point);
}
