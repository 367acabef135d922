/* A resample node's axes, and the weights of its filter. */
#pragma once

#include "fusion/graph.h"

static inline const FusionAxis *fusion_resample_axis(const FusionNode *node, int slot,
                                                     gboolean horizontal) {
  return horizontal ? &node->resample.samplings[slot].x : &node->resample.samplings[slot].y;
}

static inline gboolean fusion_axis_equal(const FusionAxis *a, const FusionAxis *b) {
  return a->origin == b->origin && a->scale == b->scale && a->first == b->first &&
         a->last == b->last;
}

static inline gboolean fusion_samplings_equal(const FusionSampling *a, const FusionSampling *b) {
  return a->from == b->from && fusion_axis_equal(&a->x, &b->x) && fusion_axis_equal(&a->y, &b->y);
}

/* The input samples in the windows of all slots. */
double fusion_resample_window_samples(const FusionNode *node);
double fusion_resample_greatest_scale(const FusionNode *node, gboolean horizontal);

/* Output sample i uses the `count` input samples from floor(centre - reach) + 1, where centre is
 * origin + i * scale. */
typedef struct {
  double reach;
  int count;
} FusionSupport;

FusionSupport fusion_resample_support(const FusionResampleNode *resample, const FusionAxis *axis);
/* The greatest count of any slot. */
int fusion_resample_most_taps(const FusionNode *node, gboolean horizontal);

/* The most that the weights of a pixel, along both axes, add up to without their signs. */
static inline double fusion_method_gain(FusionMethod method) {
  return method == FUSION_LANCZOS ? 3 : method == FUSION_BICUBIC ? 2 : 1;
}

/* The weights of output sample `index`, with the edge rule applied and adding up to 1. They belong
 * to the returned number of samples from `*start`, all within first ... last. `weights` has room
 * for the support's count. */
int fusion_resample_weights(const FusionResampleNode *resample, const FusionAxis *axis, int index,
                            int *start, float *weights);

#define FUSION_MAX_FIELD_TAPS 4

/* Input rows first, first + 2 and so on, and their weights, which add up to 1. */
typedef struct {
  int first, count;
  float weights[FUSION_MAX_FIELD_TAPS];
} FusionFieldTaps;

/* The most taps that a row of a FIELDS node has. It is also their reach, in input rows. */
static inline int fusion_field_tap_count(const FusionNode *node) {
  return node->fields.scale > 1 ? FUSION_MAX_FIELD_TAPS : 2;
}

FusionFieldTaps fusion_field_taps(const FusionNode *node, int y);
