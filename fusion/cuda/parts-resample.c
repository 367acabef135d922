/* The four ways to resample. */
#include <math.h>
#include <string.h>

#include "fusion/cuda/part.h"
#include "fusion/taps.h"

static const FusionAxis *axis_of(const FusionSampling *sampling, int axis) {
  return axis ? &sampling->y : &sampling->x;
}

static gboolean axis_doubles(const FusionAxis *axis) {
  return (axis->step == 1 || axis->step == 0.5) && 4 * axis->origin == floor(4 * axis->origin);
}

gboolean fusion_resample_doubles(const FusionNode *node) {
  const FusionSampling *first = &node->resample.samplings[0];
  if (node->resample.may_move || node->resample.method != FUSION_BILINEAR ||
      !axis_doubles(&first->x) || !axis_doubles(&first->y))
    return FALSE;
  for (int s = 0; s < node->slots; s++) {
    const FusionSampling *sampling = &node->resample.samplings[s];
    if (sampling->from != s)
      return FALSE;
    for (int axis = 0; axis < 2; axis++) {
      const FusionAxis *a = axis_of(first, axis), *b = axis_of(sampling, axis);
      if (a->origin != b->origin || a->step != b->step || a->first != b->first ||
          a->last != b->last)
        return FALSE;
    }
  }
  return TRUE;
}

/* With room for rounding, and for the whole pair that a doubling or a gather wants. */
static int footprint(const FusionPart *part, int axis) {
  double span = (fusion_extent_size(&part->wanted, axis) - 1) * part->step[axis];
  return (int)MIN(ceil(span) + part->taps[axis] + 2, 1 << 20);
}

static FusionExtent spread_unclamped(FusionPart *part) {
  return fusion_extent_of_size(footprint(part, 0), footprint(part, 1));
}

static FusionExtent spread_clamped(FusionPart *part) {
  const FusionNode *input = part->node->inputs[0];
  return fusion_extent_of_size(MIN(footprint(part, 0), input->width),
                               MIN(footprint(part, 1), input->height));
}

static void emit_doubled(FusionLaunch *launch, const FusionPart *part) {
  DoublingParams params;
  int quarters[2], halves[2];
  for (int i = 0; i < 2; i++) {
    const FusionAxis *axis = axis_of(part->node->resample.samplings, i);
    /* Only columns are loaded as vectors, so only they need their place in a group of four. */
    int group = i == 0 ? 4 : 1;
    params.origin[i] = (int)floor(axis->origin / group) * group;
    params.first[i] = axis->first;
    params.last[i] = axis->last;
    quarters[i] = (int)(4 * (axis->origin - params.origin[i]));
    halves[i] = axis->step < 1;
  }
  int offset = fusion_launch_add(launch, &params, sizeof params);
  fusion_text_add(&launch->glue, "Doubled<$, P$, DoublingAxis<$, $>, DoublingAxis<$, $>>", offset,
                  part->inputs[0]->number, halves[0], quarters[0], halves[1], quarters[1]);
}

const FusionPartClass fusion_part_doubled = {spread_unclamped, emit_doubled};

static long long fixed_point(double value) {
  return (long long)(value * 0x1p32 + copysign(0.5, value));
}

static int add_samplings(FusionLaunch *launch, const FusionNode *node) {
  int table = fusion_launch_add(launch, NULL, node->slots * sizeof(SamplingParams));
  SamplingParams *params = fusion_launch_at(launch, table);
  for (int s = 0; s < node->slots; s++) {
    params[s].from = node->resample.samplings[s].from;
    for (int i = 0; i < 2; i++) {
      const FusionAxis *axis = axis_of(&node->resample.samplings[s], i);
      FusionSupport support = fusion_taps_support(&node->resample, axis);
      params[s].origin[i] = fixed_point(axis->origin - support.reach + 1);
      params[s].length[i] = MIN(support.count, axis->last - axis->first + 1);
      params[s].step[i] = fixed_point(axis->step);
      params[s].first[i] = axis->first;
      params[s].last[i] = axis->last;
    }
  }
  return table;
}

static void emit_gathered(FusionLaunch *launch, const FusionPart *part) {
  int table = add_samplings(launch, part->node);
  fusion_text_add(&launch->glue, "Gathered<$, P$, $>", table, part->inputs[0]->number,
                  part->node->resample.method);
}

const FusionPartClass fusion_part_gathered = {spread_clamped, emit_gathered};

static void emit_looped(FusionLaunch *launch, const FusionPart *part) {
  const FusionResampleNode *resample = &part->node->resample;
  int table = add_samplings(launch, part->node);
  fusion_text_add(&launch->glue, "Looped<$, P$, Filter<$, $>>", table, part->inputs[0]->number,
                  resample->method, resample->antialias);
}

const FusionPartClass fusion_part_looped = {spread_clamped, emit_looped};

static FusionExtent spread_separable(FusionPart *part) {
  const FusionNode *input = part->node->inputs[0];
  const int limits[] = {input->width, input->height};
  FusionExtent from = spread_clamped(part);
  int rows = fusion_extent_size(&part->wanted, 1), run = part->fill.width;
  from.high[0] = fusion_round_up(from.high[0] + part->runs[0] - 1 + run - 1, run);
  part->layout.pitch = from.high[0] * part->node->channels;
  part->floats = (int)MIN((gint64)part->layout.pitch * rows, 1 << 24);
  part->cells = (FusionShape){from.high[0] / run, rows};
  for (int axis = 0; axis < 2; axis++) {
    /* An odd size keeps the entries of a warp's threads in different banks. */
    int size = (1 + fusion_round_up(MIN(part->taps[axis], limits[axis]), part->runs[axis])) | 1;
    part->layout.entry_sizes[axis] = size;
    part->table_floats[axis] =
        (int)MIN((gint64)size * fusion_extent_size(&part->wanted, axis), 1 << 24);
  }
  return from;
}

static void emit_separable(FusionLaunch *launch, const FusionPart *part) {
  const FusionResampleNode *resample = &part->node->resample;
  int offset = fusion_launch_add(launch, &part->layout, sizeof part->layout);
  int table = add_samplings(launch, part->node);

  fusion_text_add(&launch->glue, "Separable<$, $, $, P$, Filter<$, $>, $, $, $>", offset, table,
                  part->buffer, part->inputs[0]->number, resample->method, resample->antialias,
                  part->fill.width, part->runs[0], part->runs[1]);
}

const FusionPartClass fusion_part_separable = {spread_separable, emit_separable, TRUE};
