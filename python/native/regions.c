#include "regions.h"

#include "gst/meta/box-list.h"

#include <gst/video/video.h>
#include <math.h>

/* Beyond any frame, and far from the end of an int. */
#define FARTHEST 1e6
/* Of a box's side: a corner that is rounded by more than this shows in its slot. */
#define NOTICEABLE_SHARE 0.05

/* A template that is set is a list of pairs. */
static guint count_template(GstElement *cutter) {
  g_auto(GValue) template = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(cutter), "template", &template);
  return gst_value_array_get_size(&template);
}

gboolean regions_suit(const Regions *regions, GstElement *cutter, GError **error) {
  if (!regions->param)
    return TRUE;
  if (!cutter || !g_object_class_find_property(G_OBJECT_GET_CLASS(cutter), "template"))
    return FAIL(error, "quads and landmarks need a chain whose roi-type is a fusedwarp's");
  if (!g_str_equal(regions->param, "landmarks"))
    return TRUE;
  const guint points = count_template(cutter);
  if (points == 0)
    return FAIL(error,
                "landmarks need fusedwarp's template, which is not set; give it the %zu points "
                "where they belong in a slot, as template=<<x,y>,...>",
                regions->n_numbers / 2);
  return 2 * (gsize)points == regions->n_numbers ||
         FAIL(error,
              "there are %zu landmarks for each slot, but fusedwarp's template has %u points",
              regions->n_numbers / 2, points);
}

/* ROI metas hold whole pixels. A span that is not empty keeps at least one. */
static gboolean round_span(double from, double to, int *start, guint *length) {
  if (!(from < to) || to <= -FARTHEST || from >= FARTHEST || isinf(from) || isinf(to))
    return FALSE;
  const double first = rint(MAX(from, -FARTHEST)), end = rint(MIN(to, FARTHEST));
  *start = (int)(end > first ? first : floor((from + to) / 2));
  *length = end > first ? (guint)(end - first) : 1;
  /* What reaches into the frame by a fraction keeps that pixel. */
  *length += to > 0 && end == 0 && first < 0;
  return TRUE;
}

static gboolean is_coarse(double from, double to) {
  const double most = NOTICEABLE_SHARE * (to - from);
  return most > 0 && most < 0.5 && (fabs(rint(from) - from) > most || fabs(rint(to) - to) > most);
}

gboolean regions_check_rounding(const Regions *regions, GError **error) {
  for (gsize i = 0; !regions->param && i < regions->count; i++) {
    const double *box = regions->numbers + i * regions->n_numbers;
    if (is_coarse(box[0], box[2]) || is_coarse(box[1], box[3]))
      return FAIL(error,
                  "boxes are rounded to whole pixels, which changes the box (%g, %g, %g, %g) "
                  "noticeably; %s",
                  box[0], box[1], box[2], box[3],
                  MAX(box[2], box[3]) <= 1
                      ? "if these are fractions of the frame, multiply them by its size"
                      : "for exact corners, give quads to a fusedwarp");
  }
  return TRUE;
}

/* FALSE if a point is not finite. */
static gboolean find_corners(const double *points, gsize n_numbers, double corners[4]) {
  for (gsize i = 0; i < n_numbers; i++) {
    double *low = &corners[i % 2], *high = &corners[2 + i % 2];
    if (!isfinite(points[i]))
      return FALSE;
    *low = i < 2 ? points[i] : MIN(*low, points[i]);
    *high = i < 2 ? points[i] : MAX(*high, points[i]);
  }
  /* Landmarks may lie on one line. */
  for (int a = 0; a < 2; a++)
    corners[2 + a] = MAX(corners[2 + a], corners[a] + 1);
  return TRUE;
}

static GstStructure *new_param(const char *name, const double *points, gsize n_numbers) {
  GstStructure *param = gst_structure_new_empty(name);
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, n_numbers);
  for (gsize i = 0; i < n_numbers; i++) {
    GValue number = G_VALUE_INIT;
    g_value_set_double(g_value_init(&number, G_TYPE_DOUBLE), points[i]);
    gst_value_array_append_and_take_value(&array, &number);
  }
  gst_structure_take_value(param, "points", &array);
  return param;
}

/* FALSE if no meta can hold it. */
static gboolean find_box(const Regions *regions, gsize index, FusedListedBox *box) {
  const double *numbers = regions->numbers + index * regions->n_numbers;
  double hull[4] = {0};
  const double *corners = regions->param ? hull : numbers;
  box->id = (int)index;
  return (!regions->param || find_corners(numbers, regions->n_numbers, hull)) &&
         round_span(corners[0], corners[2], &box->x, &box->width) &&
         round_span(corners[1], corners[3], &box->y, &box->height);
}

void regions_attach(const Regions *regions, GstBuffer *buffer) {
  const GQuark type = g_quark_from_static_string("box");
  for (gsize i = 0; i < regions->count; i++) {
    FusedListedBox box;
    if (!find_box(regions, i, &box))
      continue;
    GstVideoRegionOfInterestMeta *roi = gst_buffer_add_video_region_of_interest_meta_id(
        buffer, type, box.x, box.y, box.width, box.height);
    roi->id = box.id;
    if (regions->param)
      gst_video_region_of_interest_meta_add_param(
          roi,
          new_param(regions->param, regions->numbers + i * regions->n_numbers, regions->n_numbers));
  }
}

void regions_attach_as_list(const Regions *regions, const GstMetaInfo *info, GstBuffer *buffer) {
  GArray *boxes = g_array_sized_new(FALSE, FALSE, sizeof(FusedListedBox), regions->count);
  guint count = 0;
  g_array_set_size(boxes, regions->count);
  for (gsize i = 0; i < regions->count; i++)
    count += find_box(regions, i, &g_array_index(boxes, FusedListedBox, count));
  ((FusedBoxList *)gst_buffer_add_meta(buffer, info, NULL))->boxes = g_array_set_size(boxes, count);
}
