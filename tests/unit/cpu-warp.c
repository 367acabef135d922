/* Each level's curves, and its taps from stored pixels between pages that fault, against float64.
 */
#include "kernels/cpu/kernels.h"
#include "tests/unit/cpu-support.h"

#include <math.h>

enum { X, Y, ROUNDS = 3000, ROOM = CPU_WARP_SOURCE_POINTS + CPU_SLACK };

typedef struct {
  int32_t whole[2][ROOM];
  float fraction[2][ROOM];
} Points;

static CpuPoints lists_of(Points *points) {
  return (CpuPoints){{points->whole[X], points->whole[Y]},
                     {points->fraction[X], points->fraction[Y]}};
}

static double position_of(const Points *points, int axis, int i) {
  return points->whole[axis][i] + (double)points->fraction[axis][i];
}

static double around(double middle, double reach) {
  return middle + reach * g_test_rand_double_range(-1, 1);
}

static gboolean true_position(const CpuWarpLine *line, int i, double *at) {
  const double from[] = {(line->x + i + 0.5) / line->map->samples,
                         (line->y + 0.5) / line->map->samples, 1};
  const double *k = line->lens->k;
  double to[3] = {0};
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 3; column++)
      to[row] += line->map->matrix[row][column] * from[column];
  const double u = to[0] / to[2], v = to[1] / to[2], r = hypot(u, v), angle = atan(r);
  at[X] = u;
  at[Y] = v;
  if (line->model == WARP_PINHOLE) {
    const double radial = (1 + k[0] * r * r + k[1] * pow(r, 4) + k[4] * pow(r, 6)) /
                          (1 + k[5] * r * r + k[6] * pow(r, 4) + k[7] * pow(r, 6));
    at[X] = u * radial + 2 * k[2] * u * v + k[3] * (r * r + 2 * u * u);
    at[Y] = v * radial + 2 * k[3] * u * v + k[2] * (r * r + 2 * v * v);
  } else if (line->model == WARP_FISHEYE) {
    double bent = angle;
    for (int term = 0; term < 4; term++)
      bent += k[term] * pow(angle, 2 * term + 3);
    at[X] = u * bent / r;
    at[Y] = v * bent / r;
  }
  if (line->model != WARP_NO_LENS) {
    at[X] = line->lens->cx + line->lens->fx * at[X];
    at[Y] = line->lens->cy + line->lens->fy * at[Y];
  }
  return to[2] > 0;
}

/* From the middle of the output to that of the input, now and then past a horizon. */
static WarpMapParams pick_map(const CpuWarpLine *line) {
  const gboolean has_lens = line->model != WARP_NO_LENS;
  const double angle = around(0, G_PI), tilt = one_in(2) ? 0 : exp2(around(-11, 3));
  const double scale = exp2(around(0, 2.5)) / (has_lens ? line->lens->fx : 1);
  WarpMapParams map = {{{scale * cos(angle), -scale * sin(angle), has_lens ? 0 : line->lens->cx},
                        {scale * sin(angle), scale * cos(angle), has_lens ? 0 : line->lens->cy},
                        {around(0, tilt), around(0, tilt), 1}},
                       .samples = one_in(2) ? 1 : pick(2, WARP_MOST_SAMPLES)};
  for (int row = 0; row < 3; row++)
    map.matrix[row][2] -= 500 * (map.matrix[row][0] + map.matrix[row][1]);
  return map;
}

static void check_curve(const CpuKernels *kernels, const CpuCurves *curves, CpuWarpLine line) {
  const int skipped = one_in(2) ? 0 : pick(1, CPU_CURVE_POINTS - 1);
  Points points;
  const CpuPoints lists = lists_of(&points);
  line.x += skipped;
  kernels->trace_curve(&lists, curves, &line, CPU_CURVE_POINTS - skipped);
  for (int i = 0; i < CPU_CURVE_POINTS - skipped; i++) {
    double at[2];
    g_assert_true(true_position(&line, i, at));
    for (int axis = X; axis <= Y; axis++) {
      const double got = position_of(&points, axis, i);
      const int size = line.size[axis];
      if (curves->is_inside[line.y % CPU_CURVES])
        g_assert_true(got >= CPU_WARP_MARGIN && got <= size - CPU_WARP_MARGIN);
      if (at[axis] > -2.5 && at[axis] < size + 1.5)
        g_assert_cmpfloat_with_epsilon(got, at[axis], CPU_CURVE_ERROR);
      else
        g_assert_true(at[axis] < 0 ? got >= -3 && got <= -2 : got >= size + 1 && got <= size + 3);
    }
  }
}

static void check_curves(const CpuKernels *kernels) {
  int fitted = 0;
  for (int round = 0; round < ROUNDS; round++) {
    const int side = one_in(2) ? 2000 : 16384;
    const double focus = exp2(around(9, 2));
    LensParams lens = {focus, around(focus, 20), around(side / 2.0, 99), around(side / 2.0, 99)};
    for (int k = 0; k < 8; k++)
      lens.k[k] = around(0, k == 2 || k == 3 ? 0.01 : 0.3);
    CpuWarpLine line = {.model = pick(0, WARP_FISHEYE), .lens = &lens, .size = {side, side}};
    const WarpMapParams map = pick_map(&line);
    line.map = &map;
    line.x = pick(0, 1000 * map.samples / CPU_CURVE_POINTS) * CPU_CURVE_POINTS;
    line.y = pick(0, 1000 * map.samples / CPU_CURVES) * CPU_CURVES;
    CpuCurves curves;
    kernels->fit_curves(&curves, &line);
    const int which = pick(0, CPU_CURVES - 1);
    line.y += which;
    fitted += curves.fits[which];
    if (curves.fits[which])
      check_curve(kernels, &curves, line);
    else
      g_assert_false(curves.is_inside[which]);
  }
  g_assert_cmpint(fitted, >, ROUNDS / 2);
  g_assert_cmpint(fitted, <, ROUNDS);
}

static double true_sample(const CpuWarpSource *source, int c, const Points *points, int i) {
  double at[2], sum = 0;
  for (int axis = X; axis <= Y; axis++) {
    at[axis] = ldexp(position_of(points, axis, i) - source->site[axis], -source->shift[axis]);
    at[axis] = source->taps == 1 ? floor(at[axis] + 0.5) : at[axis];
  }
  for (int tap = 0; tap < 4; tap++) {
    const int x = (int)floor(at[X]) + tap % 2, y = (int)floor(at[Y]) + tap / 2;
    const CpuWarpChannel *channel = &source->channel[c];
    const guint8 *pixel = channel->pixels + CLAMP(y, 0, source->size[Y] - 1) * channel->stride +
                          CLAMP(x, 0, source->size[X] - 1) * source->pixel_bytes;
    guint32 bits = 0;
    for (int byte = 0; byte < source->pixel_bytes; byte++)
      bits |= (guint32)pixel[byte] << 8 * byte;
    sum += (1 - fabs(at[X] - x)) * (1 - fabs(at[Y] - y)) * (bits >> channel->bit & source->mask);
  }
  return sum;
}

/* A line, mostly a level one, with a few strays. Returns whether it keeps the margin. */
static gboolean pick_points(Points *points, const CpuWarpSource *source) {
  const int margin = one_in(2) ? CPU_WARP_MARGIN : -3;
  const double steps[] = {around(0, 2.5), around(0, one_in(3) ? 2 : 0.15)};
  gboolean is_inside = margin > 0;
  for (int axis = X; axis <= Y; axis++) {
    const int size = source->size[axis] << source->shift[axis];
    const int least = size > 2 * margin ? margin : -3;
    const double start = g_test_rand_double_range(0, size);
    is_inside = is_inside && least == margin;
    for (int i = 0; i < ROOM; i++) {
      const double free = one_in(300) ? around(start, size) : start + i * steps[axis];
      const double at = floor(CLAMP(free, least, size - least - 0.01) * 1024) / 1024;
      points->whole[axis][i] = (int)floor(at);
      points->fraction[axis][i] = (float)(at - floor(at));
    }
  }
  return is_inside;
}

static void check_source(const CpuKernels *kernels) {
  const int bytes = pick(1, 4), sample_bytes = bytes % 2 == 0 && one_in(2) ? 2 : 1;
  const int bits = sample_bytes == 1 ? 8 : pick(9, 16), n = pick(1, CPU_WARP_SOURCE_POINTS);
  const gboolean is_planar = bytes == sample_bytes;
  CpuWarpSource source = {.channels = pick(1, is_planar ? 4 : bytes / sample_bytes),
                          .pixel_bytes = bytes,
                          .mask = (1 << bits) - 1,
                          .size = {pick(2, 120), pick(2, 30)},
                          .taps = pick(1, 2)};
  for (int axis = X; axis <= Y; axis++) {
    source.shift[axis] = pick(0, 2);
    source.site[axis] = one_in(2) ? 0 : (float)((1 << source.shift[axis]) - 1) / 2;
  }
  const ptrdiff_t stride = source.size[X] * bytes, plane = stride * source.size[Y];
  g_auto(Fenced) pixels = fenced_new(plane * (is_planar ? source.channels : 1));
  float values[4][ROOM];
  for (int c = 0; c < source.channels; c++)
    source.channel[c] =
        (CpuWarpChannel){pixels.data + (is_planar ? c * plane : 0), stride,
                         (is_planar ? 0 : pick(0, bytes / sample_bytes - 1)) * 8 * sample_bytes +
                             pick(0, 8 * sample_bytes - bits)};
  Points points;
  const gboolean is_inside = pick_points(&points, &source);
  const CpuPoints lists = lists_of(&points);
  kernels->sample_source((float *[]){values[0], values[1], values[2], values[3]}, &source, &lists,
                         is_inside, n);
  for (int c = 0; c < source.channels; c++)
    for (int i = 0; i < n; i++)
      g_assert_cmpfloat_with_epsilon(values[c][i], true_sample(&source, c, &points, i),
                                     source.mask * 1e-6);
}

static void check_level(const CpuKernels *kernels, CpuLevel level) {
  check_curves(kernels);
  for (int round = 0; round < ROUNDS; round++)
    check_source(kernels);
}

int main(int argc, char **argv) {
  init_with_fixed_seed(argc, argv);
  return run_at_each_level(check_level);
}
