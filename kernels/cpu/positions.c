/* Where a warp's points lie: exactly, in doubles, or along curves that were fitted to a few. */
#include "kernels/cpu/vector.h"
#include "kernels/cpu/warp-position.h"

enum { NODES = 8, FRACTION_BITS = 22 };
/* In pixels. Floats of up to this size, and the terms left out, keep within CPU_CURVE_ERROR. */
#define FURTHEST 128
#define MOST_LEFT_OUT 0x1p-18

#define SPECIALISE_MODEL(model, function, ...)                                                     \
  ((model) == WARP_PINHOLE   ? function(__VA_ARGS__, WARP_PINHOLE)                                 \
   : (model) == WARP_FISHEYE ? function(__VA_ARGS__, WARP_FISHEYE)                                 \
                             : function(__VA_ARGS__, WARP_NO_LENS))

CPU_INLINE void locate_as(int32_t *restrict xs, int32_t *restrict ys, float *restrict x_fractions,
                          float *restrict y_fractions, CpuWarpLine line, int n, int model) {
  const WarpMapParams map = *line.map;
  const LensParams lens = *line.lens;
  const double step = 1.0 / map.samples, y = (line.y + 0.5) / map.samples;
  for (int i = 0; i < (n + LANES - 1) / LANES * LANES; i++) {
    const WarpPoint point = warp_locate(&map, model, &lens, (line.x + i + 0.5) * step, y);
    const WarpPosition across = warp_split(point.x, point.is_in_front, line.size[0]);
    const WarpPosition down = warp_split(point.y, true, line.size[1]);
    xs[i] = across.whole;
    ys[i] = down.whole;
    x_fractions[i] = across.fraction;
    y_fractions[i] = down.fraction;
  }
}

static void locate(const CpuPoints *points, const CpuWarpLine *line, int n) {
  SPECIALISE_MODEL(line->model, locate_as, points->whole[0], points->whole[1], points->fraction[0],
                   points->fraction[1], *line, n);
}

/* cos(k pi / 7). For k below NODES these are Chebyshev's nodes, which include a curve's ends. */
CPU_INLINE double cosine(int k) {
  static const double first[] = {1, 0.9009688679024191, 0.6234898018587336, 0.2225209339563144};
  k = k % 14 > 7 ? 14 - k % 14 : k % 14;
  return k < 4 ? first[k] : -first[7 - k];
}

/* Behind the horizon they are NaN. */
CPU_INLINE void locate_nodes(double (*restrict nodes)[NODES][CPU_CURVES], CpuWarpLine line,
                             int model) {
  const WarpMapParams map = *line.map;
  const LensParams lens = *line.lens;
  const double step = 1.0 / map.samples;
  for (int k = 0; k < NODES; k++) {
    const double x = (line.x + 0.5 + (1 + cosine(k)) * CPU_CURVE_POINTS / 2) * step;
    for (int j = 0; j < CPU_CURVES; j++) {
      const WarpPoint point = warp_locate(&map, model, &lens, x, (line.y + j + 0.5) * step);
      nodes[0][k][j] = point.is_in_front ? point.x : NAN;
      nodes[1][k][j] = point.y;
    }
  }
}

/* The factor of Chebyshev's polynomial of `degree` in the curve through line `j`'s nodes. */
CPU_INLINE double chebyshev_term(const double (*nodes)[CPU_CURVES], int j, int degree) {
  double sum = 0;
#pragma GCC unroll 4
  for (int k = 0; k < NODES / 2; k++) {
    const double mirrored = degree % 2 ? -nodes[NODES - 1 - k][j] : nodes[NODES - 1 - k][j];
    sum += (nodes[k][j] + mirrored) *
           (cosine(k * degree) * (k ? 2 : 1) * (degree % (NODES - 1) ? 1 : 0.5) / (NODES - 1));
  }
  return sum;
}

/* Every comparison fails for NaN. */
CPU_INLINE void fit_axis(CpuCurves *restrict curves, const double (*nodes)[CPU_CURVES], int size,
                         int axis) {
  for (int j = 0; j < CPU_CURVES; j++) {
    double a[NODES];
#pragma GCC unroll 8
    for (int k = 0; k < NODES; k++)
      a[k] = chebyshev_term(nodes, j, k);
    const double reach = fabs(a[1]) + fabs(a[2]) + fabs(a[3]) + fabs(a[4]) + fabs(a[5]) + 1;
    const int fits =
        (fabs(a[6]) + fabs(a[7]) < MOST_LEFT_OUT) & (reach < FURTHEST) & (fabs(a[0]) < 0x1p19);
    const int anchor = (int)(fits ? a[0] : 0);
    const double powers[CPU_CURVE_TERMS] = {a[0] - anchor - a[2] + a[4],
                                            a[1] - 3 * a[3] + 5 * a[5],
                                            2 * a[2] - 8 * a[4],
                                            4 * a[3] - 20 * a[5],
                                            8 * a[4],
                                            16 * a[5]};
#pragma GCC unroll 8
    for (int k = 0; k < CPU_CURVE_TERMS; k++)
      curves->terms[axis][k][j] = (float)(powers[k] * (1 << FRACTION_BITS));
    curves->anchors[axis][j] = anchor;
    curves->fits[j] &= fits;
    curves->is_inside[j] &=
        fits & (a[0] - reach > CPU_WARP_MARGIN) & (a[0] + reach < size - CPU_WARP_MARGIN);
  }
}

static void fit_curves(CpuCurves *curves, const CpuWarpLine *line) {
  double nodes[2][NODES][CPU_CURVES];
  SPECIALISE_MODEL(line->model, locate_nodes, nodes, *line);
  for (int j = 0; j < CPU_CURVES; j++)
    curves->fits[j] = curves->is_inside[j] = 1;
  for (int axis = 0; axis < 2; axis++)
    fit_axis(curves, nodes[axis], line->size[axis], axis);
}

CPU_INLINE void trace_as(CpuPoints points, const CpuCurves *curves, CpuWarpLine line, int n,
                         bool clamps) {
  const unsigned j = (unsigned)line.y % CPU_CURVES;
  const float unit = 2.0F / CPU_CURVE_POINTS;
  Vec terms[2][CPU_CURVE_TERMS];
  const int anchors[2] = {curves->anchors[0][j], curves->anchors[1][j]};
  for (int axis = 0; axis < 2; axis++)
    for (int k = 0; k < CPU_CURVE_TERMS; k++)
      terms[axis][k] = vec_all(curves->terms[axis][k][j]);
  Vec t = vec_from_ints(ints_counting((int)((unsigned)line.x % CPU_CURVE_POINTS))) * unit - 1;
  for (int i = 0; i < n; i += LANES, t += LANES * unit) {
    for (int axis = 0; axis < 2; axis++) {
      Vec sum = terms[axis][CPU_CURVE_TERMS - 1];
      for (int k = CPU_CURVE_TERMS - 2; k >= 0; k--)
        sum = vec_madd(sum, t, terms[axis][k]);
      const VecMask fixed = __builtin_convertvector(sum, VecMask);
      VecMask whole = (fixed >> FRACTION_BITS) + anchors[axis];
      if (clamps)
        whole = ints_clamp(whole, -WARP_OUTSIDE, line.size[axis] - 1 + WARP_OUTSIDE);
      ints_store(points.whole[axis] + i, whole);
      vec_store(points.fraction[axis] + i,
                vec_from_ints(fixed & ((1 << FRACTION_BITS) - 1)) * (1.0F / (1 << FRACTION_BITS)));
    }
  }
}

static void trace_curve(const CpuPoints *points, const CpuCurves *curves, const CpuWarpLine *line,
                        int n) {
  if (curves->is_inside[line->y % CPU_CURVES])
    trace_as(*points, curves, *line, n, false);
  else
    trace_as(*points, curves, *line, n, true);
}

CPU_INIT(positions) {
  kernels->locate = locate;
  kernels->fit_curves = fit_curves;
  kernels->trace_curve = trace_curve;
}
