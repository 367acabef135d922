/* An application that reads both metas. It is built with the released header in include/, which
 * shows that old binaries work, and with the current one, which shows that old sources do. */
#include <gst/app/app.h>
#include <gst/fused/meta.h>

#define assert_near(got, want) g_assert_cmpfloat_with_epsilon(got, want, 1e-5)

/* Runs a grey 64x32 frame whose left half is 10 and right half is `right`, for each of `rights`.
 * Returns the last output. */
static GstSample *run(const char *chain, const char *rights) {
  g_autoptr(GError) error = NULL;
  g_autofree char *line = g_strdup_printf(
      "appsrc name=src caps=video/x-raw,format=GRAY8,width=64,height=32,framerate=1/1 format=time "
      "! %s ! appsink name=sink",
      chain);
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(line, &error));
  g_assert_no_error(error);
  g_autoptr(GstElement) src = gst_bin_get_by_name(GST_BIN(pipeline), "src");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstSample *sample = NULL;
  for (const char *right = rights; *right; right++) {
    guint8 pixels[32 * 64];
    for (gsize i = 0; i < sizeof pixels; i++)
      pixels[i] = i % 64 < 32 ? 10 : *right;
    gst_app_src_push_buffer(GST_APP_SRC(src), gst_buffer_new_memdup(pixels, sizeof pixels));
    g_clear_pointer(&sample, gst_sample_unref);
    sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 60 * GST_SECOND);
    g_assert_nonnull(sample);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return sample;
}

static void assert_box(GstFusedBox got, GstFusedBox want) {
  assert_near(got.x, want.x);
  assert_near(got.y, want.y);
  assert_near(got.width, want.width);
  assert_near(got.height, want.height);
}

static void test_geometry(void) {
  g_autoptr(GstSample) sample = run("fusedcropresize regions=<<0,0,8,8>,<20,4,40,20>> batch-size=3 "
                                    "width=20 height=16 fit=contain",
                                    "\x64");
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(buffer, 1);
  g_assert_nonnull(geometry);
  g_assert_true(geometry->valid);
  g_assert_cmpint(geometry->region_id, ==, 1);
  g_assert_cmpuint(geometry->width, ==, 20);
  g_assert_cmpuint(geometry->height, ==, 16);
  g_assert_cmpuint(geometry->source_width, ==, 64);
  g_assert_cmpuint(geometry->source_height, ==, 32);
  static const double to_source[] = {2, 0, 20, 0, 2, -2};
  for (int i = 0; i < 6; i++)
    assert_near(geometry->to_source[i], to_source[i]);
  GstFusedBox box = geometry->picture;
  assert_box(box, (GstFusedBox){0, 3, 20, 10});
  g_assert_true(gst_fused_buffer_box_to_source(buffer, 1, &box));
  assert_box(box, (GstFusedBox){20, 4, 40, 20});
  g_assert_false(gst_fused_buffer_get_geometry(buffer, 2)->valid);
  g_assert_null(gst_fused_buffer_get_geometry(buffer, 3));
}

/* Of the frame whose right half went from 50 to 100. */
static void assert_whole_frame(const GstFusedStats *stats) {
  g_assert_nonnull(stats);
  g_assert_cmphex(stats->measures, ==, 2 * GST_FUSED_MEASURE_MOTION - 1);
  g_assert_cmpuint(stats->channels, ==, 1);
  g_assert_cmpuint(stats->width, ==, 64);
  g_assert_cmpuint(stats->height, ==, 32);
  assert_near(stats->min[0], 10);
  assert_near(stats->max[0], 100);
  assert_near(stats->sum[0], 55 * 2048);
  assert_near(stats->mean[0], 55);
  assert_near(stats->stddev[0], 45);
  assert_near(stats->nonzero[0], 2048);
  assert_near(stats->argmin[0], 0);
  assert_near(stats->argmax[0], 32);
  assert_near(stats->brightness, 55 / 255.0);
  assert_near(stats->dark_fraction, 0.5);
  /* Two columns of the 64 have a Laplacian of 90 or -90. */
  g_assert_cmpfloat_with_epsilon(stats->sharpness, 90 * 90 / 32.0, 0.01);
  assert_near(stats->motion, 25 / 255.0);
  const guint32 *histogram = gst_fused_stats_get_histogram(stats, 0);
  g_assert_nonnull(histogram);
  for (int bin = 0; bin < GST_FUSED_HISTOGRAM_BINS; bin++)
    g_assert_cmpuint(histogram[bin], ==, bin == 10 || bin == 100 ? 1024 : 0);
}

static void test_stats(void) {
  g_autoptr(GstSample) sample =
      run("fusedreduce name=whole measures=min+max+sum+mean+stddev+nonzero+argmin+argmax+histogram+"
          "brightness+dark-fraction+sharpness+motion "
          "! fusedcropresize regions=<<0,0,8,8>,<40,0,8,8>> width=8 height=8 "
          "! fusedreduce name=parts measures=max",
          "\x32\x64");
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  assert_whole_frame(gst_fused_buffer_get_stats(buffer, "whole", 0));
  const GstFusedStats *part = gst_fused_buffer_get_stats(buffer, NULL, 1);
  g_assert_nonnull(part);
  g_assert_cmpstr(part->element, ==, "parts");
  g_assert_cmpuint(part->slot, ==, 1);
  g_assert_cmphex(part->measures, ==, GST_FUSED_MEASURE_MAX);
  assert_near(part->max[0], 100);
  g_assert_null(gst_fused_stats_get_histogram(part, 0));
  g_assert_null(gst_fused_buffer_get_stats(buffer, "parts", 2));
}

/* Its records are longer than the released header knows. */
static void test_batch(void) {
  g_autoptr(GstSample) sample = run("fusedcropresize regions=<<0,0,8,8>,<20,4,40,20>> width=20 "
                                    "height=10 ! fusedbatch batch-size=3 ! fusedreduce",
                                    "\x64");
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  GstFusedBox box = {0, 0, 20, 10};
  g_assert_true(gst_fused_buffer_box_to_source(buffer, 1, &box));
  assert_box(box, (GstFusedBox){20, 4, 40, 20});
  g_assert_cmpint(gst_fused_buffer_get_geometry(buffer, 1)->region_id, ==, 1);
  g_assert_false(gst_fused_buffer_get_geometry(buffer, 2)->valid);
  g_assert_null(gst_fused_buffer_get_geometry(buffer, 3));
  assert_near(gst_fused_buffer_get_stats(buffer, NULL, 1)->max[0], 100);
}

/* The released header knows only the affine map, which holds at the slot's centre. */
static void test_warp(void) {
  g_autoptr(GstSample) sample = run("fusedwarp quads=<<16,0,48,0,64,30,0,30>> width=20 height=10 "
                                    "! fusedbatch batch-size=2 ! fusedreduce",
                                    "\x64");
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(buffer, 0);
  double x = 10, y = 5;
  g_assert_true(geometry->valid);
  gst_fused_geometry_map_point(geometry, &x, &y);
  assert_near(x, 32); /* where the diagonals cross */
  assert_near(y, 10);
  g_autofree GstFusedGeometry *copy = g_new(GstFusedGeometry, 1);
  *copy = *geometry;
  const GstFusedBox centre = gst_fused_geometry_map_box(copy, (GstFusedBox){10, 5, 0, 0});
  assert_box(centre, (GstFusedBox){32, 10, 0, 0});
  assert_near(geometry->to_source[0], 128 / 3.0 / 20);
  assert_box(geometry->picture, (GstFusedBox){0, 0, 20, 10});
  g_assert_false(gst_fused_buffer_get_geometry(buffer, 1)->valid);
  assert_near(gst_fused_buffer_get_stats(buffer, NULL, 0)->max[0], 100);
}

int main(int argc, char **argv) {
  gst_init(NULL, NULL);
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/geometry", test_geometry);
  g_test_add_func("/stats", test_stats);
  g_test_add_func("/batch", test_batch);
  g_test_add_func("/warp", test_warp);
  return g_test_run();
}
