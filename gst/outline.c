#include "outline.h"

/* A rectangle gains a corner at each of four cuts, but rounding could double them. */
#define MOST_CORNERS 64
#define SLACK 1e-7
#define PIXELS_A_PROBE 16
#define LEAST_PROBES 4
#define MOST_PROBES 128
#define HALVINGS 24

typedef struct {
  double x, y;
} Point;

typedef struct {
  Point low, high;
} Bounds;

static void include(Bounds *bounds, Point point) {
  bounds->low = (Point){MIN(bounds->low.x, point.x), MIN(bounds->low.y, point.y)};
  bounds->high = (Point){MAX(bounds->high.x, point.x), MAX(bounds->high.y, point.y)};
}

/* Clockwise from the top left, and round again. */
static Point corner_of(const GstFusedBox *box, int index) {
  index %= 4;
  return (Point){box->x + (index == 1 || index == 2 ? box->width : 0),
                 box->y + (index >= 2 ? box->height : 0)};
}

static Point between(Point a, Point b, double share) {
  return (Point){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

/* Keeps the part of a polygon where `line` times (x, y, 1) is not negative. */
static int cut_polygon(Point *corners, int count, const double line[3]) {
  Point kept[MOST_CORNERS];
  int n_kept = 0;
  for (int i = 0; i < count; i++) {
    const Point a = corners[i], b = corners[(i + 1) % count];
    const double at_a = line[0] * a.x + line[1] * a.y + line[2];
    const double at_b = line[0] * b.x + line[1] * b.y + line[2];
    if (at_a >= 0)
      kept[n_kept++] = a;
    if ((at_a >= 0) != (at_b >= 0))
      kept[n_kept++] = between(a, b, at_a / (at_a - at_b));
  }
  memcpy(corners, kept, n_kept * sizeof *kept);
  return n_kept;
}

/* Each side of the box is a line in the slot too, even where the box reaches past the horizon. */
static void bound_straight(const double m[9], const GstFusedBox *picture, const GstFusedBox *box,
                           Bounds *bounds) {
  const double sides[] = {box->x, box->y, box->x + box->width, box->y + box->height};
  Point corners[MOST_CORNERS];
  int count = 4;
  for (int i = 0; i < count; i++)
    corners[i] = corner_of(picture, i);
  for (int side = 0; side < 4; side++) {
    double line[3];
    for (int i = 0; i < 3; i++)
      line[i] = (side < 2 ? 1 : -1) * (m[side % 2 * 3 + i] - sides[side] * m[6 + i]);
    count = cut_polygon(corners, count, line);
  }
  for (int i = 0; i < count; i++)
    include(bounds, corners[i]);
}

/* The outline of one rectangle, and the other, on the far side of the warp. */
typedef struct {
  const GstFusedWarp *warp;
  const GstFusedBox *own, *other;
  gboolean is_in_slot;
  Bounds *bounds;
} Walk;

/* Includes a point of the outline if it is in the other rectangle too, and returns whether. */
static gboolean probe(const Walk *walk, Point point) {
  const GstFusedBox *other = walk->other;
  Point far = point;
  (walk->is_in_slot ? gst_fused_warp_apply : gst_fused_warp_undo)(walk->warp, &far.x, &far.y);
  const gboolean is_in = far.x >= other->x - SLACK && far.x <= other->x + other->width + SLACK &&
                         far.y >= other->y - SLACK && far.y <= other->y + other->height + SLACK;
  if (is_in)
    include(walk->bounds, walk->is_in_slot ? point : far);
  return is_in;
}

static void find_crossing(const Walk *walk, Point inside, Point outside) {
  for (int i = 0; i < HALVINGS; i++) {
    const Point middle = between(inside, outside, 0.5);
    *(probe(walk, middle) ? &inside : &outside) = middle;
  }
}

static void walk_outline(const Walk *walk) {
  Point last = corner_of(walk->own, 0);
  gboolean was_in = probe(walk, last);
  for (int edge = 0; edge < 4; edge++) {
    const double length = edge % 2 ? walk->own->height : walk->own->width;
    const int probes = (int)CLAMP(length / PIXELS_A_PROBE, LEAST_PROBES, MOST_PROBES);
    for (int i = 1; i <= probes; i++) {
      const Point point =
          between(corner_of(walk->own, edge), corner_of(walk->own, edge + 1), (double)i / probes);
      const gboolean is_in = probe(walk, point);
      if (is_in != was_in)
        find_crossing(walk, is_in ? point : last, is_in ? last : point);
      last = point;
      was_in = is_in;
    }
  }
}

gboolean fused_outline_find(const GstFusedWarp *warp, const GstFusedBox *picture,
                            const GstFusedBox *box, GstFusedBox *shown) {
  Bounds bounds = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
  if (warp->is_last && !warp->lens) {
    bound_straight(warp->matrix, picture, box, &bounds);
  } else {
    walk_outline(&(Walk){warp, picture, box, TRUE, &bounds});
    walk_outline(&(Walk){warp, box, picture, FALSE, &bounds});
  }
  *shown = (GstFusedBox){bounds.low.x, bounds.low.y, bounds.high.x - bounds.low.x,
                         bounds.high.y - bounds.low.y};
  return shown->width > SLACK && shown->height > SLACK;
}
