#include "tests/reference/verify.h"

#include <gst/fused/meta.h>

/* Either way is right for a sample that is half way between two codes. */
static gboolean is_tie(double value) {
  return fabs(value - floor(value) - 0.5) < 0.01;
}

double bias_bound(const Step *step, const Plane *want) {
  double ties = 0, count = 0;
  for (gsize i = 0; i < plane_count(want); i++) {
    ties += is_tie(want->samples[i]);
    count += !isnan(want->samples[i]);
  }
  /* A bias shows only over many samples; a few may all be rounded the other way by chance. */
  return count < 100 ? step_tolerance(step, 0, 0) + 0.5
                     : 0.1 * step->gain * step_codes(step) + ties / count;
}

/* Returns how many samples were in doubt. */
static gsize verify_plane(const Step *step, int slot, int channel, const Plane *got,
                          const Plane *want, const Plane *slack, gboolean exact) {
  gsize count = plane_count(want), doubtful = 0, wrong = 0, worst = 0;
  double worst_error = 0, drift = 0;
  for (gsize i = 0; i < count; i++) {
    double value = want->samples[i];
    if (isnan(value)) {
      doubtful++;
      continue;
    }
    double error = isnan(got->samples[i]) ? INFINITY : fabs(got->samples[i] - value);
    drift += got->samples[i] - rint(value);
    if (error <= (exact ? 1e-9 : step_tolerance(step, channel, value) + slack->samples[i]))
      continue;
    wrong++;
    if (error > worst_error) {
      worst_error = error;
      worst = i;
    }
  }
  gsize width = want->grid.axis[0].count;
  fail_if(wrong, "slot %d, channel %d: %zu of %zu samples are wrong; (%zu, %zu) is %.9g, not %.9g",
          slot, channel, wrong, count, worst % width, worst / width, got->samples[worst],
          want->samples[worst]);
  if (step->format.bits && doubtful < count) {
    double bias = drift / (double)(count - doubtful);
    fail_unless(fabs(bias) < bias_bound(step, want), "slot %d, channel %d has a bias of %g", slot,
                channel, bias);
  }
  return doubtful;
}

static void verify_pixels(const Step *last, GstSample *output, const Expected *expected) {
  GstBuffer *buffer = gst_sample_get_buffer(output);
  fail_if(gst_buffer_get_video_crop_meta(buffer), "the output has a crop meta");
  if (last->format.is_tensor) {
    Frame tensor = frame_describe(last->caps);
    fail_unless_equals_int(gst_buffer_n_memory(buffer), 1);
    fail_unless_equals_uint64(gst_buffer_get_size(buffer), frame_tensor_size(&tensor));
  }
  gsize count = 0, doubtful = 0;
  for (int slot = 0; slot < last->format.slots; slot++) {
    g_auto(Picture) want = step_evaluate_stored(last, slot);
    g_auto(Picture) slack = light_slack(last, slot, &want);
    g_auto(Picture) got = picture_load(buffer, gst_sample_get_caps(output), slot);
    for (int c = 0; c < want.format.channels; c++) {
      fail_unless_equals_uint64(plane_count(&got.planes[c]), plane_count(&want.planes[c]));
      doubtful += verify_plane(last, slot, c, &got.planes[c], &want.planes[c], &slack.planes[c],
                               expected->exact);
      count += plane_count(&want.planes[c]);
    }
  }
  if (expected->checked)
    *expected->checked = 1 - (double)doubtful / (double)count;
  else
    fail_unless(doubtful < count / 2 + 1, "most samples went unchecked");
}

static void verify_geometry(const Step *last, GstBuffer *output) {
  fail_if(gst_fused_buffer_get_geometry(output, last->format.slots), "geometry of too many slots");
  for (int slot = 0; slot < last->format.slots; slot++) {
    const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(output, slot);
    fail_unless(geometry, "slot %d has no geometry", slot);
    fail_unless_equals_int(geometry->valid != 0, step_trace(last, slot, (double[]){0, 0}));
    for (int corner = 0; corner < 4 && geometry->valid; corner++) {
      double x = corner & 1 ? last->format.size[0] : 0, y = corner & 2 ? last->format.size[1] : 0;
      double want[2] = {x, y};
      step_trace(last, slot, want);
      gst_fused_geometry_map_point(geometry, &x, &y);
      fail_unless(isnan(want[0]) || hypot(x - want[0], y - want[1]) < 1e-6 * (1 + hypot(x, y)),
                  "a corner of slot %d maps to (%g, %g), not (%g, %g)", slot, x, y, want[0],
                  want[1]);
    }
  }
}

double verify_sample(const Step *last, GstSample *output) {
  double checked = 0;
  verify_pixels(last, output, &(Expected){.checked = &checked});
  verify_geometry(last, gst_sample_get_buffer(output));
  return checked;
}

void verify_output(Rig *rig, Expected expected) {
  const char *line = expected.line ? expected.line : rig->line;
  g_autoptr(Step) chain = chain_new(rig->pipeline, line, expected.input, rig->caps);
  g_autoptr(Step) earlier_chain =
      expected.earlier_input ? chain_new(rig->pipeline, line, expected.earlier_input, rig->caps)
                             : NULL;
  verify_pixels(chain, rig_sample(rig, -1), &expected);
  if (strstr(line, "fusedcropresize") || strstr(line, "fusedwarp"))
    verify_geometry(chain, rig_buffer(rig, -1));
  gboolean is_last = TRUE;
  for (const Step *step = chain, *earlier = earlier_chain; step; step = step->previous) {
    is_last &= step->kind == STEP_REDUCE;
    if (step->kind == STEP_REDUCE)
      verify_measures(rig, step, earlier, is_last);
    earlier = earlier ? earlier->previous : NULL;
  }
}

void verify_noise(Rig *rig, const FrameLayout *layout, Expected expected) {
  g_autoptr(GstBuffer) input = frame_new_noise(rig->caps, layout, rig->pushed + 1);
  guint outputs = rig->samples->len;
  rig_push(rig, gst_buffer_copy_deep(input));
  fail_unless_equals_int(rig->samples->len, outputs + 1);
  expected.input = input;
  verify_output(rig, expected);
}

gboolean verify_may_split(const char *line) {
  return g_getenv("GST_FUSED_CUTS") ||
         g_regex_match_simple("fusedfilter|direction=(90|ul|ur)|fusedwarp|"
                              "fused(cropresize|reduce).*fused(cropresize|reduce)",
                              line, 0, 0);
}

gboolean verify_resamples_a_result(Rig *rig, const char *line) {
  const char *description =
      gst_structure_get_string(rig_message(rig, "fused-plan", -1), "description");
  return g_regex_match_simple("fusedcropresize|tone-map", line, 0, 0) &&
         g_regex_match_simple("(#\\d+) = (?!read)[^|]* = resample[^;]* of \\1;", description, 0, 0);
}

void verify_launches(Rig *rig) {
  guint64 launches = rig_counter(rig, NULL, "launches");
  if (launches <= 1)
    return;
  const GstStructure *plan = rig_message(rig, "fused-plan", -1);
  const char *description = gst_structure_get_string(plan, "description");
  const gboolean has_extreme_ratio =
      strstr(description, " down ") || strstr(description, " across ");
  fail_unless(verify_may_split(rig->line) || has_extreme_ratio ||
                  verify_resamples_a_result(rig, rig->line),
              "the chain took more than one launch");
  guint planned = 0;
  gst_structure_get_uint(plan, "launches", &planned);
  fail_unless_equals_int(launches, planned);
  fail_unless_contains(description, "because");
}

G_GNUC_PRINTF(3, 0)
static void verify_new_rig(const char *caps, gboolean exact, const char *format, va_list args) {
  g_autofree char *line = g_strdup_vprintf(format, args);
  g_autoptr(Rig) rig = rig_new(caps, "%s", line);
  verify_noise(rig, NULL, (Expected){.exact = exact});
  verify_launches(rig);
  /* Sweeps and random chains also try settings that nobody would mean. */
  for (guint i = 0; i < rig->warnings->len; i++)
    fail_unless_contains(rig->warnings->pdata[i], "is probably a slip");
}

void verify_line(const char *caps, const char *line_format, ...) {
  va_list args;
  va_start(args, line_format);
  verify_new_rig(caps, FALSE, line_format, args);
  va_end(args);
}

void verify_line_exactly(const char *caps, const char *line_format, ...) {
  va_list args;
  va_start(args, line_format);
  verify_new_rig(caps, TRUE, line_format, args);
  va_end(args);
}
