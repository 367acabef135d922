#include "fusion/weights.h"

#include <math.h>

double fusion_resample_window_samples(const FusionNode *node) {
  double samples = 0;
  for (int slot = 0; slot < node->slots; slot++) {
    const FusionSampling *window = &node->resample.samplings[slot];
    samples += (window->x.last - window->x.first + 1.0) * (window->y.last - window->y.first + 1);
  }
  return samples;
}

double fusion_resample_greatest_scale(const FusionNode *node, gboolean horizontal) {
  double greatest = 0;
  for (int slot = 0; slot < node->slots; slot++)
    greatest = MAX(greatest, fusion_resample_axis(node, slot, horizontal)->scale);
  return greatest;
}

static double widening(const FusionResampleNode *resample, const FusionAxis *axis) {
  return resample->antialias ? MAX(axis->scale, 1.0) : 1.0;
}

static int lanczos_lobes(const FusionResampleNode *resample) {
  return resample->antialias ? 3 : 4;
}

FusionSupport fusion_resample_support(const FusionResampleNode *resample, const FusionAxis *axis) {
  double reach = 0.5;
  if (resample->method == FUSION_AREA)
    reach = (axis->scale + 1) / 2;
  else if (resample->method == FUSION_BILINEAR)
    reach = widening(resample, axis);
  else if (resample->method == FUSION_BICUBIC)
    reach = 2 * widening(resample, axis);
  else if (resample->method == FUSION_LANCZOS)
    reach = lanczos_lobes(resample) * widening(resample, axis);
  return (FusionSupport){reach, (int)ceil(2 * reach)};
}

int fusion_resample_most_taps(const FusionNode *node, gboolean horizontal) {
  const FusionAxis widest = {.scale = fusion_resample_greatest_scale(node, horizontal)};
  return fusion_resample_support(&node->resample, &widest).count;
}

static double cubic(double x, double a) {
  if (x < 1)
    return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

static double lanczos(double x, int lobes) {
  if (x < 1e-9)
    return 1;
  if (x >= lobes || x == floor(x))
    return 0;
  return lobes * sin(G_PI * x) * sin(G_PI * x / lobes) / (G_PI * G_PI * x * x);
}

static double weigh(const FusionResampleNode *resample, const FusionAxis *axis, double distance) {
  double x = distance / widening(resample, axis);
  switch (resample->method) {
  case FUSION_BILINEAR:
    return MAX(1 - x, 0);
  case FUSION_BICUBIC:
    return cubic(x, resample->antialias ? -0.5 : -0.75);
  case FUSION_LANCZOS:
    return lanczos(x, lanczos_lobes(resample));
  case FUSION_AREA:
    return CLAMP((axis->scale + 1) / (2 * MIN(axis->scale, 1)) - distance / MIN(axis->scale, 1), 0,
                 1);
  default:
    return 1;
  }
}

int fusion_resample_weights(const FusionResampleNode *resample, const FusionAxis *axis, int index,
                            int *start, float *weights) {
  FusionSupport support = fusion_resample_support(resample, axis);
  double centre = axis->origin + index * axis->scale;
  int begin = (int)floor(centre - support.reach) + 1;
  int end = begin + support.count - 1;
  int first = CLAMP(begin, axis->first, axis->last);
  int last = CLAMP(end, axis->first, axis->last);
  int count = last - first + 1;
  for (int i = 0; i < count; i++)
    weights[i] = 0;

  if (resample->antialias || resample->method == FUSION_AREA) {
    begin = MAX(begin, axis->first);
    end = MIN(end, axis->last);
  }
  double total = 0;
  for (int tap = begin; tap <= end; tap++) {
    double weight = weigh(resample, axis, fabs(tap - centre));
    weights[CLAMP(tap, first, last) - first] += (float)weight;
    total += weight;
  }
  if (total < 1e-6) {
    *start = centre < first ? first : last;
    weights[0] = 1;
    return 1;
  }
  for (int i = 0; i < count; i++)
    weights[i] = (float)(weights[i] / total);
  *start = first;
  return count;
}

FusionFieldTaps fusion_field_taps(const FusionNode *node, int y) {
  const FusionFieldsNode *fields = &node->fields;
  int reach = fusion_field_tap_count(node), parity = fields->parities[y & 1];
  double centre = fields->origin + y * fields->scale;
  int begin = MAX((int)floor(centre) - reach + 1, 0);
  FusionFieldTaps taps = {.first = begin + ((begin ^ parity) & 1)};
  float total = 0;
  for (int row = taps.first; row < centre + reach && row < node->inputs[0]->height; row += 2)
    total += taps.weights[taps.count++] = (float)(reach - fabs(row - centre));
  for (int i = 0; i < taps.count; i++)
    taps.weights[i] /= total;
  return taps;
}
