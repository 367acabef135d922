/* The pixels of a fusedwarp. */
#include "tests/reference/reference.h"

#define MOST_POINTS 8
/* A point this far below a sample's edge counts as on it. */
#define EDGE_SLACK 0x1p-18
/* Nearer than this to an edge, but not on it, a position in float may fall either way. */
#define EDGE_DOUBT 1e-3

typedef struct {
  int first, count;
  double weights[4];
} Taps;

/* Sample j lies at j. The weight is NaN where the nearest sample is in doubt. */
static Taps find_taps(Method method, double position) {
  position = CLAMP(position, -1e6, 1e6);
  if (method == METHOD_NEAREST) {
    const double off_edge = fabs(position + 0.5 - rint(position + 0.5));
    return (Taps){(int)floor(position + 0.5 + EDGE_SLACK),
                  1,
                  {off_edge > 1e-9 && off_edge < EDGE_DOUBT ? NAN : 1}};
  }
  const int reach = method == METHOD_BICUBIC ? 2 : 1;
  Taps taps = {(int)floor(position) - reach + 1, 2 * reach};
  for (int i = 0; i < taps.count; i++) {
    const double distance = fabs(taps.first + i - position);
    taps.weights[i] = method == METHOD_BICUBIC ? cubic_weight(distance, -0.75) : 1 - distance;
  }
  return taps;
}

/* Taps outside the plane repeat its edges. `outside` gets their share, and `inside` the sum of the
 * others alone. */
static double sample(const Plane *plane, Method method, const double point[2], double *inside,
                     double *outside) {
  const Axis *axis = plane->grid.axis;
  const Taps across = find_taps(method, (point[0] - axis[0].centre) / axis[0].step);
  const Taps down = find_taps(method, (point[1] - axis[1].centre) / axis[1].step);
  double sum = 0;
  *inside = *outside = 0;
  for (int j = 0; j < down.count; j++)
    for (int i = 0; i < across.count; i++) {
      const int x = across.first + i, y = down.first + j;
      const int near_x = CLAMP(x, 0, axis[0].count - 1), near_y = CLAMP(y, 0, axis[1].count - 1);
      const double weight = across.weights[i] * down.weights[j];
      const double part = weight * *plane_at(plane, near_x, near_y);
      sum += part;
      if (x == near_x && y == near_y)
        *inside += part;
      else
        *outside += weight;
    }
  return sum;
}

static double value_at(const Picture *input, int channel, Method method, const double point[2],
                       double border) {
  const Plane *plane = &input->planes[channel];
  double inside = 0, outside = 0;
  if (isnan(point[0]))
    return border;
  const double repeated = sample(plane, method, point, &inside, &outside);
  if (plane->grid.axis[0].step == 1 && plane->grid.axis[1].step == 1)
    return inside + outside * border;
  sample(&input->planes[0], method, point, &inside, &outside);
  return repeated + (border - repeated) * outside;
}

static int points_a_side(const Step *step, const WarpMap *map) {
  double longest = 0;
  if (!setting_is(step, "antialias", "true") || setting_is(step, "method", "nearest-neighbour"))
    return 1;
  for (int a = 0; a < 2; a++) {
    double ends[2][2];
    for (int end = 0; end < 2; end++) {
      for (int b = 0; b < 2; b++)
        ends[end][b] = step->format.size[b] / 2.0 + (a == b ? end - 0.5 : 0);
      warp_map_apply(map, ends[end]);
    }
    longest = MAX(longest, hypot(ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]));
  }
  return (int)CLAMP(ceil(longest - 1e-6), 1, MOST_POINTS);
}

static gboolean is_subsampled(const Format *format) {
  return format->chroma_step[0] > 1 || format->chroma_step[1] > 1;
}

static gboolean has_source_chroma(const Step *step, int slot) {
  switch (step->kind) {
  case STEP_SOURCE:
    return is_subsampled(&step->format);
  case STEP_STACK: {
    const StackInput *input = stack_input_of(step, slot);
    return input && has_source_chroma(input->chain, input->slot);
  }
  case STEP_CROPRESIZE:
    return cropresize_keeps_grids(step) &&
           has_source_chroma(step->previous, cropresize_input_slot(step, slot));
  case STEP_CONVERT:
  case STEP_REDUCE:
    return convert_keeps_grids(step) && has_source_chroma(step->previous, slot);
  default:
    return FALSE;
  }
}

static Picture evaluate_input(const Step *input, int slot) {
  if (is_subsampled(&input->format) && !step_has_fields(input) && has_source_chroma(input, slot))
    return step_evaluate_stored(input, slot);
  Picture picture = step_evaluate(input, slot, NULL);
  picture_to_full_size(&picture);
  return picture;
}

Picture warp_evaluate(const Step *step, int slot) {
  const WarpMap map = warp_map_of(step, slot);
  const Method method =
      setting_choice(step, "method", "nearest-neighbour bilinear bicubic", METHOD_BILINEAR);
  const int n = points_a_side(step, &map), *size = step->format.size;
  g_auto(Picture) input = map.from >= 0 ? evaluate_input(step->previous, map.from) : (Picture){0};
  Picture picture = {step->format};
  double border[4] = {0};
  step_border_colour(step, border);
  for (int c = 0; c < picture.format.channels; c++)
    picture.planes[c] = plane_new(grid_of_pixels(size[0], size[1]));
  for (int y = 0; y < size[1] * n; y++)
    for (int x = 0; x < size[0] * n; x++) {
      double point[2] = {(x + 0.5) / n, (y + 0.5) / n};
      warp_map_apply(&map, point);
      for (int c = 0; c < picture.format.channels; c++)
        *plane_at(&picture.planes[c], x / n, y / n) +=
            (map.from < 0 ? border[c] : value_at(&input, c, method, point, border[c])) / (n * n);
    }
  picture_clamp(&picture);
  return picture;
}
