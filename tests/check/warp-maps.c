/* Points, boxes and metas through warps, both ways. */
#include "tests/reference/verify.h"

#include <gst/fused/meta.h>

#define SOURCE VIDEO(GRAY8, 400, 300)
#define PINHOLE "fusedwarp camera-matrix=<300,310,204,148> distortion=<-0.3,0.08,0.002,-0.001>"
#define FISHEYE                                                                                    \
  "fusedwarp lens=fisheye camera-matrix=<170,170,199,151> distortion=<-0.04,0.01,0,0> "            \
  "new-camera-matrix=<90,90,199,151>"
#define QUAD "fusedwarp quads=<<60,30,350,10,390,290,20,240>> width=300 height=260"
#define LETTERBOX " ! fusedcropresize left=20 top=10 right=5 width=320 height=320 fit=contain"

static const char *const lines[] = {
    PINHOLE LETTERBOX,
    "fusedcropresize left=8 video-direction=horiz ! " FISHEYE LETTERBOX,
    QUAD " ! queue" LETTERBOX,
    "fusedwarp angle=25",
    PINHOLE
    " ! " QUAD
    " ! fusedbatch batch-size=1 ! fusedwarp camera-matrix=<300,300,150,130> distortion=<0.1>",
};

static const double marks[][2] = {{200.3, 150.8}, {110.6, 80.2}, {300.1, 215.5}, {120.9, 205.4}};

static double marked(const Frame *frame, int channel, int x, int y, gconstpointer mark) {
  const double *at = mark, distance = hypot(x + 0.5 - at[0], y + 0.5 - at[1]);
  return rint(255 * exp(-distance * distance / 8));
}

static const GstFusedGeometry *push(Rig *rig, GstBuffer *buffer) {
  const guint outputs = rig->samples->len;
  rig_push(rig, buffer);
  rig_wait_for_outputs(rig, outputs + 1);
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(rig_buffer(rig, -1), 0);
  fail_unless(geometry && geometry->valid);
  return geometry;
}

static void find_centroid(Rig *rig, double point[2]) {
  g_auto(Frame) out = rig_frame(rig, -1);
  double total = 0;
  point[0] = point[1] = 0;
  for (int y = 0; y < out.height; y++)
    for (int x = 0; x < out.width; x++) {
      const double value = frame_get(&out, 0, x, y);
      total += value;
      point[0] += value * (x + 0.5);
      point[1] += value * (y + 0.5);
    }
  point[0] /= total;
  point[1] /= total;
}

static void expect_point(double x, double y, const double want[2], double bound) {
  fail_unless(hypot(x - want[0], y - want[1]) <= bound, "the point is (%g, %g), not (%g, %g)", x, y,
              want[0], want[1]);
}

static void mark_maps_back(const char *line, double bound) {
  g_autoptr(Rig) rig = rig_new(SOURCE, "%s", line);
  for (guint i = 0; i < G_N_ELEMENTS(marks); i++) {
    const GstFusedGeometry *geometry = push(rig, frame_new(rig->caps, NULL, marked, marks[i]));
    double found[2];
    find_centroid(rig, found);
    gst_fused_geometry_map_point(geometry, &found[0], &found[1]);
    expect_point(found[0], found[1], marks[i], bound);
  }
}

BACKEND_TEST(a_mark_maps_back_through_lens_crop_and_letterbox) {
  mark_maps_back(lines[0], 0.05);
}

/* A map that shrinks unevenly shifts a mark's centroid a little. */
CPU_TEST(and_through_other_warps) {
  for (guint i = 1; i < G_N_ELEMENTS(lines); i++)
    mark_maps_back(lines[i], 0.15);
}

static GstBuffer *new_frame_with_box(Rig *rig, GstFusedBox box, const double point[2]) {
  GstBuffer *buffer = frame_allocate(rig->caps, NULL);
  g_autofree char *text =
      g_strdup_printf("landmarks,points=(double)<%g,%g>,kind=nose", point[0], point[1]);
  gst_video_region_of_interest_meta_add_param(
      gst_buffer_add_video_region_of_interest_meta(buffer, "box", (int)box.x, (int)box.y,
                                                   (int)box.width, (int)box.height),
      gst_structure_from_string(text, NULL));
  return buffer;
}

static GstVideoRegionOfInterestMeta *roi_of(Rig *rig) {
  return gst_buffer_get_video_region_of_interest_meta_id(rig_buffer(rig, -1), 0);
}

CPU_TEST(points_go_there_and_back) {
  for (guint n = 0; n < G_N_ELEMENTS(lines) * G_N_ELEMENTS(marks); n++) {
    const double *mark = marks[n % G_N_ELEMENTS(marks)];
    g_autoptr(Rig) rig = rig_new(SOURCE, "%s", lines[n / G_N_ELEMENTS(marks)]);
    g_autofree GstFusedGeometry *geometry = gst_fused_geometry_copy(
        push(rig, new_frame_with_box(rig, (GstFusedBox){100, 100, 99, 99}, mark)));
    const GstStructure *param =
        gst_video_region_of_interest_meta_get_param(roi_of(rig), "landmarks");
    double x = mark[0], y = mark[1];
    fail_unless(gst_fused_geometry_point_to_slot(geometry, &x, &y));
    expect_point(message_number(param, "points", 0), message_number(param, "points", 1),
                 (double[]){x, y}, 1e-6);
    fail_unless_equals_string(gst_structure_get_string(param, "kind"), "nose");
    g_clear_pointer(&rig, rig_free);
    gst_fused_geometry_map_point(geometry, &x, &y);
    expect_point(x, y, mark, 1e-6);
  }
}

typedef struct {
  double low[2], high[2];
} Hull;

static const Hull no_hull = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};

static void hull_add(Hull *hull, const double point[2]) {
  for (int a = 0; a < 2; a++) {
    hull->low[a] = MIN(hull->low[a], point[a]);
    hull->high[a] = MAX(hull->high[a], point[a]);
  }
}

static void expect_hull(GstFusedBox box, const Hull *hull, double bound) {
  expect_point(box.x, box.y, hull->low, bound);
  expect_point(box.x + box.width, box.y + box.height, hull->high, bound);
}

CPU_TEST(a_box_maps_back_to_the_hull_of_its_bent_edges) {
  const GstFusedBox box = {31, 47, 250, 170};
  const int probes = 1000;
  for (guint n = 0; n < 4; n++) {
    g_autoptr(Rig) rig = rig_new(SOURCE, "%s", lines[n]);
    const GstFusedGeometry *geometry = push(rig, frame_allocate(rig->caps, NULL));
    g_autoptr(Step) chain = chain_new(rig->pipeline, rig->line, NULL, rig->caps);
    Hull hull = no_hull;
    for (int i = 0; i < 4 * (probes + 1); i++) {
      const int place = i / 4;
      const double along = (double)place / probes, side = i & 1;
      double point[2] = {box.x + box.width * (i & 2 ? along : side),
                         box.y + box.height * (i & 2 ? side : along)};
      step_trace(chain, 0, point);
      hull_add(&hull, point);
    }
    expect_hull(gst_fused_geometry_map_box(geometry, box), &hull, 1e-3);
  }
}

/* The hull of the output's points that come from `box`. */
static Hull find_shown(const Step *warp, GstFusedBox box) {
  const WarpMap map = warp_map_of(warp, 0);
  Hull hull = no_hull;
  for (int y = 0; y <= 3 * warp->format.size[1]; y++)
    for (int x = 0; x <= 3 * warp->format.size[0]; x++) {
      double point[2] = {x / 3.0, y / 3.0};
      warp_map_apply(&map, point);
      if (point[0] >= MAX(box.x, 0) && point[0] <= MIN(box.x + box.width, 400) &&
          point[1] >= MAX(box.y, 0) && point[1] <= MIN(box.y + box.height, 300))
        hull_add(&hull, (double[]){x / 3.0, y / 3.0});
    }
  return hull;
}

CPU_TEST(a_meta_becomes_the_box_around_what_is_shown_of_it) {
  /* The last quad's horizon runs through the picture, and so through the boxes. */
  static const char *const warps[] = {
      /* NOLINTNEXTLINE(bugprone-suspicious-missing-comma): the macros are long */
      PINHOLE, FISHEYE, QUAD, "fusedwarp angle=45",
      "fusedwarp quads=<<180,150,220,150,400,300,0,300>> width=100 height=100"};
  static const GstFusedBox boxes[] = {
      {150, 100, 120, 90}, {-50, 20, 200, 400}, {0, 0, 12, 12}, {0, 0, 400, 300}};
  for (guint n = 0; n < G_N_ELEMENTS(warps) * G_N_ELEMENTS(boxes); n++) {
    const GstFusedBox box = boxes[n % G_N_ELEMENTS(boxes)];
    g_autoptr(Rig) rig = rig_new(SOURCE, "%s", warps[n / G_N_ELEMENTS(boxes)]);
    const GstFusedGeometry *geometry = push(rig, new_frame_with_box(rig, box, marks[0]));
    g_autoptr(Step) chain = chain_new(rig->pipeline, rig->line, NULL, rig->caps);
    const Hull hull = find_shown(chain, box);
    const GstVideoRegionOfInterestMeta *roi = roi_of(rig);
    fail_unless_equals_int(roi != NULL, isfinite(hull.low[0]));
    if (roi)
      expect_hull((GstFusedBox){roi->x, roi->y, roi->w, roi->h}, &hull, 1.5);
    if (box.width == 400)
      expect_hull(geometry->picture, &hull, 0.75);
  }
}

CPU_TEST(a_lens_that_folds_back_loses_no_box) {
  g_autoptr(Rig) rig =
      rig_new(SOURCE, "fusedwarp camera-matrix=<300,300,200,150> distortion=<-0.3> "
                      "new-camera-matrix=<100,100,150,150> width=300 height=300");
  const GstFusedGeometry *geometry =
      push(rig, new_frame_with_box(rig, (GstFusedBox){385, 145, 10, 10}, marks[0]));
  double x = 390, y = 150;
  fail_unless(gst_fused_geometry_point_to_slot(geometry, &x, &y) && roi_of(rig));
  fail_unless(roi_of(rig)->x < x && x < roi_of(rig)->x + roi_of(rig)->w);
}

CPU_TEST(clips_keep_their_warps) {
  mark_maps_back(PINHOLE LETTERBOX " ! fusedclip frames=1", 0.05);
}

CPU_TEST(behind_the_horizon_nothing_maps) {
  g_autoptr(Rig) rig =
      rig_new(SOURCE, "fusedwarp quads=<<180,150,220,150,400,300,0,300>> width=100 height=100");
  const GstFusedGeometry *geometry = push(rig, frame_allocate(rig->caps, NULL));
  double x = 50, y = 120;
  gst_fused_geometry_map_point(geometry, &x, &y);
  fail_unless(isnan(x) && isnan(y));
  fail_unless(isnan(gst_fused_geometry_map_box(geometry, (GstFusedBox){0, 0, 100, 120}).width));
  x = 200;
  y = 100;
  fail_if(gst_fused_geometry_point_to_slot(geometry, &x, &y));
}

CPU_TEST(the_affine_map_touches_the_exact_one_at_the_centre) {
  for (guint n = 0; n < G_N_ELEMENTS(lines); n++) {
    g_autoptr(Rig) rig = rig_new(SOURCE, "%s", lines[n]);
    const GstFusedGeometry *geometry = push(rig, frame_allocate(rig->caps, NULL));
    const double *m = geometry->to_source;
    double x = geometry->width / 2.0 + 0.1, y = geometry->height / 2.0 - 0.2;
    const double near[2] = {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]};
    gst_fused_geometry_map_point(geometry, &x, &y);
    expect_point(x, y, near, 1e-3);
    fail_unless_equals_int(geometry->valid == 1, strstr(lines[n], "angle") != NULL);
  }
}

CPU_TEST(a_copy_by_assignment_maps_by_the_affine_map) {
  g_autoptr(Rig) rig = rig_new(SOURCE, QUAD);
  const GstFusedGeometry copy = *push(rig, frame_allocate(rig->caps, NULL));
  double x = 0, y = 0;
  gst_fused_geometry_map_point(&copy, &x, &y);
  expect_point(x, y, (double[]){copy.to_source[2], copy.to_source[5]}, 0);
}

/* As when a meta has been serialised. A cut leaves the stages out. */
static GstPadProbeReturn move_records(GstPad *pad, GstPadProbeInfo *info, gpointer cut) {
  info->data = gst_buffer_make_writable(info->data);
  GstStructure *meta = gst_custom_meta_get_structure(
      gst_buffer_get_custom_meta(info->data, GST_FUSED_GEOMETRY_META_NAME));
  GBytes *records = g_value_get_boxed(gst_structure_get_value(meta, GST_FUSED_RECORDS_FIELD));
  g_autoptr(GBytes) moved = g_bytes_new(g_bytes_get_data(records, NULL),
                                        g_bytes_get_size(records) - GPOINTER_TO_INT(cut));
  gst_structure_set(meta, GST_FUSED_RECORDS_FIELD, G_TYPE_BYTES, moved, NULL);
  return GST_PAD_PROBE_OK;
}

CPU_TEST(the_next_element_reads_moved_records_but_not_past_their_end) {
  for (int cut = 0; cut <= 8; cut += 8) {
    g_autoptr(Rig) rig = rig_new(SOURCE, QUAD " name=w fuse=false ! fusedcropresize bottom=9");
    gst_pad_add_probe(rig_element(rig, "w")->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, move_records,
                      GINT_TO_POINTER(cut), NULL);
    const GstFusedGeometry *geometry = push(rig, frame_allocate(rig->caps, NULL));
    double x = 300, y = 0;
    gst_fused_geometry_map_point(geometry, &x, &y);
    fail_unless_equals_int(hypot(x - 350, y - 10) < 1e-6, !cut);
  }
}

CPU_TEST(the_map_survives_a_foreign_scale) {
  mark_maps_back(PINHOLE " ! videoscale ! video/x-raw,width=800,height=600", 0.1);
}

static GstPadProbeReturn note_pointer(GstPad *pad, GstPadProbeInfo *info, gpointer point) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_NAVIGATION)
    gst_navigation_event_get_coordinates(info->data, point, (double *)point + 1);
  return GST_PAD_PROBE_OK;
}

CPU_TEST(a_click_goes_to_the_source) {
  g_autoptr(Rig) rig = rig_new(SOURCE, QUAD);
  double point[2] = {0};
  gst_pad_add_probe(rig->src->srcpads->data, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, note_pointer, point,
                    NULL);
  rig_push_noise(rig, 1);
  gst_pad_push_event(rig->sink->sinkpads->data, gst_navigation_event_new_mouse_move(300, 0, 0));
  expect_point(point[0], point[1], (double[]){350, 10}, 1e-9);
}
