#include "tests/reference/reference.h"

/* Undoes float64's error in a position that is really whole. */
#define NUDGE 1e-9

double cubic_weight(double distance, double a) {
  double d = distance;
  if (d < 1)
    return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
}

static double sinc(double x) {
  return x == 0 ? 1 : x == rint(x) ? 0 : sin(G_PI * x) / (G_PI * x);
}

static double filter_weight(const Mapping *mapping, double distance) {
  if (mapping->method == METHOD_BILINEAR)
    return MAX(1 - distance, 0);
  if (mapping->method == METHOD_BICUBIC)
    return cubic_weight(distance, mapping->antialias ? -0.5 : -0.75);
  double lobes = mapping->antialias ? 3 : 4;
  return distance < lobes ? sinc(distance) * sinc(distance / lobes) : 0;
}

/* The samples that a crop may use. */
static void find_usable(const Axis *axis, Span crop, int *first, int *last) {
  double first_pixel = floor(crop.start + NUDGE);
  double last_pixel = ceil(crop.start + crop.length - NUDGE) - 1;
  int extra = axis->step > 1;
  *first = CLAMP((int)floor((first_pixel - axis->start) / axis->step) - extra, 0, axis->count - 1);
  *last = CLAMP((int)floor((last_pixel - axis->start) / axis->step) + extra, 0, axis->count - 1);
}

typedef struct {
  int first, last;
  double *weights; /* of samples first ... last */
} Taps;

/* For an output sample at `centre` that is `scale` samples wide, with sample j at j. */
static Taps make_taps(const Mapping *mapping, double centre, double scale, int first, int last) {
  gboolean is_area = mapping->method == METHOD_AREA;
  double width = mapping->antialias || is_area ? MAX(scale, 1) : 1;
  int low = (int)floor(centre - 4 * width), high = (int)ceil(centre + 4 * width);
  Taps taps = {CLAMP(low, first, last), CLAMP(high, first, last)};
  taps.weights = g_new0(double, taps.last - taps.first + 1);
  double total = 0;
  for (int j = low; j <= high && mapping->method != METHOD_NEAREST; j++) {
    double covered = MIN(j + 0.5, centre + scale / 2) - MAX(j - 0.5, centre - scale / 2);
    double weight = is_area ? MAX(covered, 0) : filter_weight(mapping, fabs(j - centre) / width);
    if ((j < first || j > last) && (mapping->antialias || is_area))
      continue;
    taps.weights[CLAMP(j, first, last) - taps.first] += weight;
    total += weight;
  }
  if (total < NUDGE) {
    taps.first = taps.last = CLAMP((int)floor(centre + 0.5 + NUDGE), first, last);
    taps.weights[0] = total = 1;
  }
  for (int j = taps.first; j <= taps.last; j++)
    taps.weights[j - taps.first] /= total;
  return taps;
}

/* Whether a move takes subsampled samples as they are; if so, relabels them as lying on `target`.
 */
static void snap(Axis *source, const Axis *target) {
  gboolean half_block = source->mirrored != target->mirrored && source->far_edge == target->start &&
                        source->start == target->start - 1;
  int start = source->start + half_block;
  if (source->step == 2 && target->step == 2 && source->site == target->site &&
      (start - target->start) % 2 == 0)
    source->centre = start + target->centre - target->start;
}

static Plane resample_axis(const Plane *plane, const Mapping *mapping, int a, Axis target) {
  Axis own = plane->grid.axis[a], *source = &own;
  if (mapping->moves)
    snap(source, &target);
  Grid grid = plane->grid;
  grid.axis[a] = target;
  Plane result = plane_new(grid);
  double scale = mapping->crop[a].length / mapping->place[a].length;
  int first, last;
  find_usable(source, mapping->crop[a], &first, &last);
  for (int i = 0; i < target.count; i++) {
    double into_place = target.centre + i * target.step - mapping->place[a].start;
    double centre = (mapping->crop[a].start + into_place * scale - source->centre) / source->step;
    Taps taps = make_taps(mapping, centre, scale * target.step / source->step, first, last);
    for (int j = taps.first; j <= taps.last; j++) {
      double weight = taps.weights[j - taps.first];
      for (int k = 0; k < grid.axis[1 - a].count && weight != 0; k++)
        *plane_at(&result, a ? k : i, a ? i : k) += weight * *plane_at(plane, a ? k : j, a ? j : k);
    }
    g_free(taps.weights);
  }
  return result;
}

Plane plane_resample(const Plane *plane, const Mapping *mapping, Grid target) {
  /* The order changes nothing but the size of the plane in between. */
  const Axis *source = plane->grid.axis;
  int a =
      (gsize)target.axis[0].count * source[1].count < (gsize)source[0].count * target.axis[1].count;
  g_auto(Plane) half = resample_axis(plane, mapping, 1 - a, target.axis[1 - a]);
  return resample_axis(&half, mapping, a, target.axis[a]);
}

Mapping mapping_in_place(const Format *format) {
  Span x = {0, format->size[0]}, y = {0, format->size[1]};
  return (Mapping){{x, y}, {x, y}, METHOD_BILINEAR, TRUE, .moves = TRUE};
}
