/* The exact map of a slot that a perspective or a lens has bent. meta.h includes this, and its
 * functions are the usual way to it. Nothing here needs the maths library. */
#pragma once

#include <glib.h>
#include <math.h>

G_BEGIN_DECLS

typedef enum { GST_FUSED_LENS_NONE, GST_FUSED_LENS_PINHOLE, GST_FUSED_LENS_FISHEYE } GstFusedLens;

/* One stage of the way from a slot to its source. Stages follow each other in memory. A point
 * (x, y, 1) is multiplied by `matrix`, divided by its third coordinate, which is positive in front
 * of the horizon, and then distorted as by OpenCV. 144 bytes; "=9d2I8d". */
typedef struct {
  gdouble matrix[9]; /* row by row */
  guint32 lens;      /* GstFusedLens */
  guint32 is_last;
  gdouble distortion[8]; /* in OpenCV's order */
} GstFusedWarp;

static inline guint gst_fused_warp_count_stages(const GstFusedWarp *warp) {
  guint count = 1;
  while (!warp[count - 1].is_last)
    count++;
  return count;
}

/* atan(r) / r for the length r of (x, y), by Heron's root and Gauss's continued fraction. */
static inline gdouble gst_fused_warp_angle_per_radius(gdouble x, gdouble y) {
  const gdouble square = x * x + y * y, reduced = square > 1 ? 1 / square : square;
  gdouble fraction = 41, radius = ABS(x) + ABS(y);
  for (int n = 20; n > 0; n--)
    fraction = 2 * n - 1 + n * n * reduced / fraction;
  if (square <= 1)
    return 1 / fraction;
  for (int i = 0; i < 5; i++)
    radius = (radius + square / radius) / 2;
  return G_PI_2 / radius - reduced / fraction;
}

static inline void gst_fused_warp_distort(const GstFusedWarp *stage, gdouble *x, gdouble *y) {
  const gdouble *k = stage->distortion, u = *x, v = *y, s = u * u + v * v;
  if (stage->lens == GST_FUSED_LENS_FISHEYE) {
    const gdouble ratio = gst_fused_warp_angle_per_radius(u, v), t = s * ratio * ratio;
    const gdouble scale = ratio * (1 + t * (k[0] + t * (k[1] + t * (k[2] + t * k[3]))));
    *x = u * scale;
    *y = v * scale;
  } else if (stage->lens == GST_FUSED_LENS_PINHOLE) {
    const gdouble scale =
        (1 + s * (k[0] + s * (k[1] + s * k[4]))) / (1 + s * (k[5] + s * (k[6] + s * k[7])));
    *x = u * scale + 2 * k[2] * u * v + k[3] * (s + 2 * u * u);
    *y = v * scale + 2 * k[3] * u * v + k[2] * (s + 2 * v * v);
  }
}

/* Newton's method from the centre, in steps that stop short of where a lens folds back. */
static inline gboolean gst_fused_warp_undistort(const GstFusedWarp *stage, gdouble *x, gdouble *y) {
  gdouble u = 0, v = 0, du = *x, dv = *y, least = *x * *x + *y * *y;
  for (int tries = 0; tries < 200 && least > 1e-26; tries++) {
    const gdouble next_u = u + du, next_v = v + dv, h = 1e-7 * (1 + ABS(next_u) + ABS(next_v));
    gdouble at[3][2] = {{next_u, next_v}, {next_u + h, next_v}, {next_u, next_v + h}};
    for (int i = 0; i < 3; i++)
      gst_fused_warp_distort(stage, &at[i][0], &at[i][1]);
    const gdouble a = (at[1][0] - at[0][0]) / h, b = (at[2][0] - at[0][0]) / h;
    const gdouble c = (at[1][1] - at[0][1]) / h, d = (at[2][1] - at[0][1]) / h;
    const gdouble miss_x = *x - at[0][0], miss_y = *y - at[0][1], determinant = a * d - b * c;
    if (!(miss_x * miss_x + miss_y * miss_y < least && determinant > 0 && a + d > 0)) {
      du /= 2;
      dv /= 2;
      continue;
    }
    least = miss_x * miss_x + miss_y * miss_y;
    u = next_u;
    v = next_v;
    du = (d * miss_x - b * miss_y) / determinant;
    dv = (a * miss_y - c * miss_x) / determinant;
  }
  *x = u;
  *y = v;
  return least < 1e-18;
}

static inline gboolean gst_fused_warp_project(const gdouble m[9], gdouble *x, gdouble *y) {
  const gdouble u = *x, v = *y, w = m[6] * u + m[7] * v + m[8];
  if (!(w > 0))
    return FALSE;
  *x = (m[0] * u + m[1] * v + m[2]) / w;
  *y = (m[3] * u + m[4] * v + m[5]) / w;
  return TRUE;
}

/* FALSE if `m` is singular, or so nearly that its determinant is all rounding. */
static inline gboolean gst_fused_warp_invert(const gdouble m[9], gdouble inverse[9]) {
  gdouble determinant = 0, magnitude = 0;
  for (int i = 0; i < 9; i++) {
    const int row = 3 * ((i + 1) % 3), next_row = 3 * ((i + 2) % 3);
    const int column = (i / 3 + 1) % 3, next_column = (i / 3 + 2) % 3;
    const gdouble plus = m[row + column] * m[next_row + next_column];
    const gdouble minus = m[row + next_column] * m[next_row + column];
    inverse[i] = plus - minus;
    if (i % 3 == 0) {
      determinant += m[i / 3] * inverse[i];
      magnitude += ABS(m[i / 3]) * (ABS(plus) + ABS(minus));
    }
  }
  if (!(ABS(determinant) > 1e-12 * magnitude))
    return FALSE;
  for (int i = 0; i < 9; i++)
    inverse[i] /= determinant;
  return TRUE;
}

/* From the slot to the source. A point on or behind the horizon becomes NaN, with FALSE. */
static inline gboolean gst_fused_warp_apply(const GstFusedWarp *warp, gdouble *x, gdouble *y) {
  for (; gst_fused_warp_project(warp->matrix, x, y); warp++) {
    gst_fused_warp_distort(warp, x, y);
    if (warp->is_last)
      return TRUE;
  }
  *x = *y = NAN;
  return FALSE;
}

/* From the source to the slot's plane. A point that lies nowhere on it becomes NaN, with FALSE. */
static inline gboolean gst_fused_warp_undo(const GstFusedWarp *warp, gdouble *x, gdouble *y) {
  for (guint left = gst_fused_warp_count_stages(warp); left > 0; left--) {
    const GstFusedWarp *stage = &warp[left - 1];
    gdouble inverse[9];
    if ((stage->lens && !gst_fused_warp_undistort(stage, x, y)) ||
        !gst_fused_warp_invert(stage->matrix, inverse) || !gst_fused_warp_project(inverse, x, y)) {
      *x = *y = NAN;
      return FALSE;
    }
  }
  return TRUE;
}

/* How far the source of a point on the outline of `box` lies to the left, top, right or bottom, as
 * `side` is 0 to 3. The corners are at whole values of `t`, which is from 0 to under 8. */
static inline gdouble gst_fused_warp_reach(const GstFusedWarp *warp, const gdouble box[4], int side,
                                           gdouble t) {
  const int edge = (int)t % 4;
  const gdouble along = edge < 2 ? t - (int)t : 1 - (t - (int)t);
  gdouble x = box[0] + box[2] * (edge % 2 ? edge == 1 : along);
  gdouble y = box[1] + box[3] * (edge % 2 ? along : edge == 2);
  gst_fused_warp_apply(warp, &x, &y);
  return (side < 2 ? -1 : 1) * (side % 2 ? y : x);
}

/* Replaces x, y, width and height by those of the smallest upright box that holds their source. All
 * are NaN if a part is on or behind the horizon. */
static inline void gst_fused_warp_map_box(const GstFusedWarp *warp, gdouble box[4]) {
  /* A lens bends the edges, so their farthest points are looked for and then narrowed down. */
  const int per_edge = warp->is_last && !warp->lens ? 1 : 8;
  gdouble farthest[4], total = 0;
  for (int side = 0; side < 4; side++) {
    gdouble best = 0;
    for (int i = 0; i < 4 * per_edge; i++) {
      const gdouble t = 2 + (gdouble)i / per_edge, reach = gst_fused_warp_reach(warp, box, side, t);
      total += reach;
      if (i == 0 || reach > farthest[side]) {
        farthest[side] = reach;
        best = t;
      }
    }
    for (int i = 0; per_edge > 1 && i < 32; i++) {
      const gdouble t = best + (i % 2 ? 0.5 : -0.5) / per_edge / (1 << i / 2);
      const gdouble reach = gst_fused_warp_reach(warp, box, side, t);
      if (reach > farthest[side]) {
        farthest[side] = reach;
        best = t;
      }
    }
  }
  for (int i = 0; i < 4; i++)
    box[i] = isnan(total) ? NAN : i < 2 ? -farthest[i] : farthest[i] + farthest[i - 2];
}

G_END_DECLS
