/**
 * SECTION:element-fusedreduce
 * @title: fusedreduce
 *
 * Measures frames or tensors as they pass, in the one kernel of its fused neighbours. The results
 * go out as `fusedreduce` element messages and as a GstFusedStatsMeta.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 -m videotestsrc num-buffers=10 ! fusedreduce measures=mean+motion ! fakesink
 * ]|
 */
#include "base/slips.h"
#include "base/transform.h"
#include "elements/elements.h"
#include "elements/reduce/histories.h"
#include "meta/geometry.h"

typedef struct {
  FusedSettings base;
  FusionMeasure measure;
  gboolean post_messages, attach_meta;
} Settings;

typedef struct {
  GstFusedTransform parent;
  FusedHistories histories;
  FusedPendingMeasurement *latest; /* if it has motion */
} GstFusedReduce;
typedef GstFusedTransformClass GstFusedReduceClass;

G_DEFINE_TYPE(GstFusedReduce, gst_fused_reduce, GST_TYPE_FUSED_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(fusedreduce, "fusedreduce", GST_RANK_NONE, gst_fused_reduce_get_type())

static GstCaps *transform_caps(gconstpointer settings, GstPadDirection direction,
                               GstStructure *structure) {
  if (direction == GST_PAD_SINK) /* downstream may spell them otherwise */
    gst_structure_remove_field(structure, "dimensions");
  return gst_caps_new_full(structure, NULL);
}

static void forget_frames(GstFusedTransform *base) {
  fused_histories_clear(&((GstFusedReduce *)base)->histories);
  g_clear_pointer(&((GstFusedReduce *)base)->latest, fused_measurement_unref);
}

static FusedStep *build_step(const GstFusedTransform *base, gconstpointer data,
                             const FusedNegotiated *negotiated, GError **error) {
  const Settings *settings = data;
  return fused_step_new(fusion_op_new_measure(&negotiated->in.picture, &settings->measure, error));
}

static void warn_of_ignored(GstFusedElement *self, const Settings *settings,
                            const FusionFormat *format) {
  const FusionMeasure *measure = &settings->measure;
  const gboolean has_histogram = (measure->measures & FUSION_MEASURE_HISTOGRAM) != 0;
  const gboolean names_all_codes =
      measure->histogram_min == 0 && (measure->histogram_max == (1 << format->bits) - 1 ||
                                      measure->histogram_max == 1 << format->bits);
  const gboolean holds = has_histogram && (format->bits == 0 || names_all_codes);
  const char *advice =
      has_histogram
          ? "the bins of integers always span all codes; measure a float tensor for another range"
          : "add histogram to measures";
  if (!fused_warn_if_ignored(self, settings, "histogram-min", holds, advice))
    fused_warn_if_ignored(self, settings, "histogram-max", holds, advice);
  fused_warn_if_ignored(self, settings, "dark-level",
                        (measure->measures & FUSION_MEASURE_DARK_FRACTION) != 0,
                        "add dark-fraction to measures");
}

static void commit(GstFusedTransform *base, gconstpointer data, const FusedNegotiated *negotiated) {
  const Settings *settings = data;
  if (!(settings->measure.measures & FUSION_MEASURE_MOTION))
    forget_frames(base);
  warn_of_ignored(&base->parent, settings, negotiated->in.picture.format);
}

static GstFlowReturn process(GstFusedTransform *base, FusedInput *input) {
  GstFusedReduce *self = (GstFusedReduce *)base;
  const Settings *settings = (const Settings *)base->parent.settings;
  const GstClockTime time = GST_BUFFER_PTS(input->buffer);
  const gboolean has_motion = (settings->measure.measures & FUSION_MEASURE_MOTION) != 0;
  const gboolean has_sources = input->chain.stack || fused_geometry_source_at(input->geometry, 0);
  const int slots = base->parent.negotiated.in.picture.slots;
  input->measurement = fused_measurement_new(&(FusedMeasurementRequest){
      .element = GST_ELEMENT(base),
      .previous = self->latest,
      .picture = &base->parent.negotiated.in.picture,
      .measures = settings->measure.measures,
      .history = has_motion && !has_sources
                     ? fused_histories_for_stream(&self->histories, time, input->geometry)
                     : NULL,
      .slot_histories = has_motion && has_sources
                            ? fused_histories_for_sources(&self->histories, input->geometry, slots)
                            : NULL,
      .geometry = input->geometry,
      .post_messages = settings->post_messages,
      .attach_meta = settings->attach_meta,
      .frame = fused_source_info_new(base->parent.source_id, 0, &base->segment, time,
                                     GST_BUFFER_DURATION(input->buffer)),
  });
  g_clear_pointer(&self->latest, fused_measurement_unref);
  if (has_motion && !has_sources)
    self->latest = fused_measurement_ref(input->measurement);
  return fused_transform_emit(base, input, base->step, TRUE);
}

static GstEvent *sink_event(GstFusedTransform *base, GstEvent *event) {
  guint source_id = 0;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    forget_frames(base);
  if (gst_event_has_name(event, FUSED_SOURCE_BREAK) &&
      gst_structure_get_uint(gst_event_get_structure(event), "source", &source_id))
    fused_histories_forget_source(&((GstFusedReduce *)base)->histories, source_id);
  return event;
}

static GParamSpec *measures_spec(void) {
  static const GFlagsValue measures[] = {
      {FUSION_MEASURE_MIN, "Least value of each channel", "min"},
      {FUSION_MEASURE_MAX, "Greatest value of each channel", "max"},
      {FUSION_MEASURE_SUM, "Sum of each channel", "sum"},
      {FUSION_MEASURE_MEAN, "Mean of each channel", "mean"},
      {FUSION_MEASURE_STDDEV, "Standard deviation of each channel, dividing by n", "stddev"},
      {FUSION_MEASURE_NONZERO, "Number of samples of each channel that are not 0", "nonzero"},
      {FUSION_MEASURE_ARGMIN, "y * width + x of each channel's first least sample", "argmin"},
      {FUSION_MEASURE_ARGMAX, "y * width + x of each channel's first greatest sample", "argmax"},
      {FUSION_MEASURE_HISTOGRAM, "256 uint32 counts for each channel", "histogram"},
      {FUSION_MEASURE_BRIGHTNESS, "Mean luma, from 0 for black to 1 for white", "brightness"},
      {FUSION_MEASURE_DARK_FRACTION, "Share of pixels with luma under dark-level", "dark-fraction"},
      {FUSION_MEASURE_SHARPNESS, "Variance of the Laplacian of luma times 255", "sharpness"},
      {FUSION_MEASURE_MOTION, "Mean absolute change of luma since the previous frame", "motion"},
      {0}};
  const GType type = g_flags_register_static("GstFusedMeasures", measures);
  gst_type_mark_as_plugin_api(type, 0);
  return g_param_spec_flags(
      "measures", "Measures",
      "What to measure, in code values, per channel as Y,U,V or R,G,B,A or in a tensor's order. "
      "The last four need video",
      type, FUSION_MEASURE_MIN | FUSION_MEASURE_MAX | FUSION_MEASURE_MEAN | FUSION_MEASURE_STDDEV,
      FUSED_PARAM);
}

static void gst_fused_reduce_class_init(GstFusedReduceClass *klass) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Fused measures", "Filter/Analyzer/Video",
      "Measures video or tensors in the kernel of its fused neighbours", "The gst-fused authors");
  klass->parent.schema.size = sizeof(Settings);
  klass->parent.needs_source_id = TRUE;
  klass->transform_caps = transform_caps;
  klass->build_step = build_step;
  klass->commit = commit;
  klass->process = process;
  klass->sink_event = sink_event;
  klass->stop = forget_frames;

  fused_class_add_property(klass, offsetof(Settings, measure.measures), measures_spec());
  fused_class_add_property(klass, offsetof(Settings, measure.histogram_min),
                           g_param_spec_double("histogram-min", "Histogram minimum",
                                               "Where a float tensor's first histogram bin starts",
                                               -G_MAXFLOAT, G_MAXFLOAT, 0, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(Settings, measure.histogram_max),
                           g_param_spec_double("histogram-max", "Histogram maximum",
                                               "Where a float tensor's last histogram bin ends",
                                               -G_MAXFLOAT, G_MAXFLOAT, 1, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(Settings, measure.dark_level),
                           g_param_spec_double("dark-level", "Dark level",
                                               "The luma under which dark-fraction counts a pixel",
                                               0, 1, 0.1, FUSED_PARAM_CONTROLLABLE));
  fused_class_add_property(
      klass, offsetof(Settings, post_messages),
      g_param_spec_boolean("post-messages", "Post messages",
                           "Post a fusedreduce element message for each frame or valid slot", TRUE,
                           FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(Settings, attach_meta),
      g_param_spec_boolean("attach-meta", "Attach meta",
                           "Put the results on the chain's output buffer as GstFusedStatsMeta",
                           TRUE, FUSED_PARAM));
}

static void gst_fused_reduce_init(GstFusedReduce *self) {}
