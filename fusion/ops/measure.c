/* Measures: which taps they need, and the statistics that follow from the tallies. */
#include "fusion/ops/measure.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "fusion/color.h"
#include "fusion/op-class.h"
#include "fusion/ops/stencils.h"

typedef struct {
  FusionOp op;
  FusionMeasure settings;
} MeasureOp;

typedef enum { OF_CHANNELS, OF_LUMA, OF_LAPLACIAN } Subject;

static const struct {
  FusionMeasures measure;
  Subject subject;
  FusionTallyFields fields;
} needs[] = {
    {FUSION_MEASURE_MIN, OF_CHANNELS, FUSION_TALLY_MIN},
    {FUSION_MEASURE_MAX, OF_CHANNELS, FUSION_TALLY_MAX},
    {FUSION_MEASURE_SUM, OF_CHANNELS, FUSION_TALLY_SUM},
    {FUSION_MEASURE_MEAN, OF_CHANNELS, FUSION_TALLY_SUM},
    {FUSION_MEASURE_STDDEV, OF_CHANNELS, FUSION_TALLY_SUM | FUSION_TALLY_SQUARES},
    {FUSION_MEASURE_NONZERO, OF_CHANNELS, FUSION_TALLY_NONZERO},
    {FUSION_MEASURE_ARGMIN, OF_CHANNELS, FUSION_TALLY_ARGMIN},
    {FUSION_MEASURE_ARGMAX, OF_CHANNELS, FUSION_TALLY_ARGMAX},
    {FUSION_MEASURE_HISTOGRAM, OF_CHANNELS, FUSION_TALLY_HISTOGRAM},
    {FUSION_MEASURE_BRIGHTNESS, OF_LUMA, FUSION_TALLY_SUM},
    {FUSION_MEASURE_DARK_FRACTION, OF_LUMA, FUSION_TALLY_BELOW},
    {FUSION_MEASURE_SHARPNESS, OF_LAPLACIAN, FUSION_TALLY_SUM | FUSION_TALLY_SQUARES},
    {FUSION_MEASURE_MOTION, OF_LUMA, FUSION_TALLY_CHANGE},
};

static FusionTallyFields fields_for(FusionMeasures measures, Subject subject) {
  FusionTallyFields fields = 0;
  for (guint i = 0; i < G_N_ELEMENTS(needs); i++)
    if (measures & needs[i].measure && needs[i].subject == subject)
      fields |= needs[i].fields;
  return fields;
}

static FusionNode *lower_measure(FusionStep *step, const FusionDemand *demand) {
  return fusion_step_demand(step->back, demand);
}

static const FusionOpClass measure_class = {FUSION_TAP, lower_measure};

FusionOp *fusion_op_new_measure(const FusionPicture *input, const FusionMeasure *measure,
                                GError **error) {
  if (input->format->layout != FUSION_VIDEO &&
      (fields_for(measure->measures, OF_LUMA) || fields_for(measure->measures, OF_LAPLACIAN))) {
    fusion_refuse(
        error,
        "measures: brightness, dark-fraction, sharpness and motion need video, not a tensor");
    return NULL;
  }
  double span = measure->histogram_max - measure->histogram_min;
  if (measure->measures & FUSION_MEASURE_HISTOGRAM && !input->format->bits &&
      !(span > 1e-30 && span <= FLT_MAX && fabs(measure->histogram_min) <= FLT_MAX)) {
    fusion_refuse(error,
                  "histogram-max (%g) must be above histogram-min (%g), and both finite floats",
                  measure->histogram_max, measure->histogram_min);
    return NULL;
  }
  MeasureOp *op = fusion_op_alloc(&measure_class, sizeof *op, input, input);
  op->settings = *measure;
  op->op.keeps_values = op->op.keeps_grids = TRUE;
  return &op->op;
}

static void add_tap(FusionStep *step, FusionOutput *output, FusionTallyFields fields) {
  const FusionMeasure *settings = &((const MeasureOp *)step->op)->settings;
  FusionArena *arena = &step->planner->builder.arena;
  int bits = output->packing.bits, count = output->node->slots * output->node->channels;
  output->tap = (FusionTap){fields, .threshold = (float)settings->dark_level,
                            .tallies = fusion_arena_new(arena, FusionTally, count)};
  if (fields & FUSION_TALLY_HISTOGRAM) {
    double span = bits ? 1 << bits : settings->histogram_max - settings->histogram_min;
    output->tap.bin_origin = bits ? 0 : (float)settings->histogram_min;
    output->tap.bin_scale = (float)(FUSION_HISTOGRAM_BINS / span);
    output->tap.histograms = fusion_arena_new(arena, guint32, count * FUSION_HISTOGRAM_BINS);
  }
}

/* From 0 to 1, of the codes as they would be stored. */
static FusionNode *build_luma(FusionStep *step) {
  FusionBuilder *builder = &step->planner->builder;
  const FusionPicture *picture = &step->op->output;
  FusionChannels channels = fusion_channels_all(picture->format->family == FUSION_RGB ? 3 : 1);
  FusionNode rounded = fusion_draft(FUSION_NODE_ROUND, fusion_step_whole(step, channels));
  FusionPicture grey = {fusion_format_tensor(FUSION_F32, FUSION_NCHW, "gray")};
  FusionAffineNode map = fusion_color_map(picture, &grey);
  return fusion_build_map(builder, fusion_build(builder, &rounded), channels, &map, FUSION_LUMA);
}

static FusionNode *build_laplacian(FusionStep *step) {
  static const float weights[] = {0, 1, 0, 1, -4, 1, 0, 1, 0};
  FusionBuilder *builder = &step->planner->builder;
  FusionNode *padded =
      fusion_build_pad(builder, build_luma(step), FUSION_REPLICATE, (FusionBox){1, 1, 1, 1});
  return fusion_build_convolve(builder, padded, weights, 3, 3, 1);
}

static FusionOutput *tap_values(FusionStep *step, Subject subject,
                                FusionNode *(*build)(FusionStep *step)) {
  FusionTallyFields fields = fields_for(((const MeasureOp *)step->op)->settings.measures, subject);
  if (!fields)
    return NULL;
  FusionOutput *output = fusion_planner_add_values(step, build(step));
  add_tap(step, output, fields);
  return output;
}

FusionProbe fusion_measure_attach(FusionStep *step) {
  FusionProbe probe = {step->op};
  FusionTallyFields fields =
      fields_for(((const MeasureOp *)step->op)->settings.measures, OF_CHANNELS);
  if (fields)
    probe.n_planes = fusion_planner_add_picture(step, probe.planes);
  for (int i = 0; i < probe.n_planes; i++)
    add_tap(step, probe.planes[i], fields);
  probe.luma = tap_values(step, OF_LUMA, build_luma);
  probe.laplacian = tap_values(step, OF_LAPLACIAN, build_laplacian);
  return probe;
}

static double sample_count(const FusionOutput *output) {
  return (double)output->node->width * output->node->height;
}

static double variance(const FusionOutput *output, const FusionTally *tally) {
  double n = sample_count(output);
  if (!output->packing.bits) {
    double mean = tally->sum / n, spread = tally->squares / n - mean * mean;
    return spread < 0 ? 0 : spread;
  }
  /* About the whole part of the mean, the sums stay exact and nothing large cancels. */
  guint64 count = (guint64)n, pivot = tally->whole_sum / count, rest = tally->whole_sum % count;
  guint64 squares = tally->whole_squares - pivot * (tally->whole_sum + rest);
  return ((double)squares - (double)rest * (double)rest / n) / n;
}

static void read_channel(const FusionOutput *output, gsize index, int place, FusionStats *stats) {
  const FusionTally *tally = &output->tap.tallies[index];
  stats->min[place] = tally->min;
  stats->max[place] = tally->max;
  stats->sum[place] = output->packing.bits ? (double)tally->whole_sum : tally->sum;
  stats->mean[place] = stats->sum[place] / sample_count(output);
  if (output->tap.fields & FUSION_TALLY_SQUARES)
    stats->stddev[place] = sqrt(variance(output, tally));
  stats->nonzero[place] = (double)tally->nonzero;
  stats->argmin[place] = (double)tally->argmin;
  stats->argmax[place] = (double)tally->argmax;
}

static void read_planes(const FusionProbe *probe, gsize slot, const FusionReadout *readout) {
  const FusionFormat *format = probe->op->input.format;
  for (int p = 0, channel = 0; p < probe->n_planes; p++) {
    const FusionOutput *output = probe->planes[p];
    for (int c = 0; c < output->node->channels; c++, channel++) {
      int place = fusion_format_listed_at(format, channel);
      gsize index = slot * output->node->channels + c;
      read_channel(output, index, place, &readout->stats[slot]);
      if (output->tap.histograms && readout->histograms)
        memcpy(readout->histograms + (slot * format->channels + place) * FUSION_HISTOGRAM_BINS,
               output->tap.histograms + index * FUSION_HISTOGRAM_BINS,
               FUSION_HISTOGRAM_BINS * sizeof(guint32));
    }
  }
}

void fusion_measure_read(const FusionProbe *probe, gboolean has_previous_frame,
                         const FusionReadout *readout) {
  FusionMeasures measures = ((const MeasureOp *)probe->op)->settings.measures;
  if (!has_previous_frame)
    measures &= ~FUSION_MEASURE_MOTION;
  for (int slot = 0; slot < probe->op->input.slots; slot++) {
    FusionStats *stats = &readout->stats[slot];
    *stats = (FusionStats){measures, probe->op->input.format->channels};
    read_planes(probe, slot, readout);
    if (probe->luma) {
      const FusionTally *tally = &probe->luma->tap.tallies[slot];
      stats->brightness = tally->sum / sample_count(probe->luma);
      stats->dark_fraction = (double)tally->below / sample_count(probe->luma);
      stats->motion = has_previous_frame ? tally->change / sample_count(probe->luma) : 0;
    }
    if (probe->laplacian)
      stats->sharpness =
          255 * 255 * variance(probe->laplacian, &probe->laplacian->tap.tallies[slot]);
  }
}
