#include "fusion/cpu/tap-tables.h"

#include <math.h>
#include <string.h>

/* More parts than this would be mostly padding. */
static int most_parts(int taps) {
  return taps <= 4 ? 4 : taps <= 8 ? 8 : CPU_WIDE_GROUP;
}

int tap_tables_padded(int taps) {
  return fusion_round_up(taps, most_parts(taps));
}

TapTables tap_tables_new(gsize outputs, gsize weights, gboolean has_windows, Arena *arena) {
  TapTables tables = {.starts = arena_take(arena, outputs * sizeof(int32_t))};
  tables.weights = arena_take(arena, weights * sizeof(float));
  if (has_windows) {
    tables.windows = arena_take(arena, outputs * sizeof(int32_t));
    tables.places = arena_take(arena, MIN(weights, outputs * CPU_WIDE_GROUP));
  }
  return tables;
}

static int padded_outputs(const Weights *weights) {
  return fusion_round_up(span_length(weights->outputs), CPU_WIDE_GROUP);
}

/* Runs of `count` taps that would pass the last sample start earlier, as far as they can. */
static void place_starts(int32_t *starts, const Weights *weights, int count) {
  const int latest = MAX(weights->first, weights->last + 1 - count);
  for (int i = 0; i < padded_outputs(weights); i++)
    starts[i] = MIN(weights->starts[MIN(i, span_length(weights->outputs) - 1)], latest);
}

static gboolean starts_are_near(const int32_t *starts, int n_outputs) {
  for (int i = 0; i < n_outputs; i++)
    if ((guint)(starts[i] - starts[i & ~3]) > 3)
      return FALSE;
  return TRUE;
}

/* Returns how far an output's start lies into its window at most. */
static int place_windows(const TapTables *tables, int n_outputs, int parts) {
  const int each = CPU_WIDE_GROUP / parts;
  int furthest = 0;
  for (int part = 0; part < n_outputs / each; part++) {
    const int32_t *starts = tables->starts + (gsize)part * each;
    int least = starts[0], most = starts[0];
    for (int i = 1; i < each; i++) {
      least = MIN(least, starts[i]);
      most = MAX(most, starts[i]);
    }
    tables->windows[part] = least;
    furthest = MAX(furthest, most - least);
  }
  return furthest;
}

/* Each part costs a reduction, and each window two loads. So it takes the fewest parts whose
 * windows serve two steps, or all. */
static gboolean try_windows(const TapTables *tables, Weights *weights, int count) {
  const int n_outputs = padded_outputs(weights);
  CpuTaps *taps = &weights->taps;
  for (taps->parts = 1; taps->parts <= most_parts(count); taps->parts *= 2) {
    taps->count = fusion_round_up(count, taps->parts);
    place_starts(tables->starts, weights, taps->count);
    taps->steps_per_window =
        (CPU_WINDOW - place_windows(tables, n_outputs, taps->parts)) / taps->parts;
    if (taps->steps_per_window < MIN(2, taps->count / taps->parts))
      continue;
    guint8 *place = tables->places;
    for (int i = 0; i < n_outputs; i++)
      for (int k = 0; k < taps->parts; k++)
        *place++ = tables->starts[i] + k - tables->windows[i * taps->parts / CPU_WIDE_GROUP];
    return TRUE;
  }
  return FALSE;
}

static CpuTapShape choose_shape(const TapTables *tables, Weights *weights, int count) {
  weights->taps = (CpuTaps){tables->starts, tables->weights, .windows = tables->windows,
                            .places = tables->places};
  if (tables->windows && try_windows(tables, weights, count))
    return CPU_TAPS_WINDOWS;
  weights->taps.count = count;
  place_starts(tables->starts, weights, count);
  if (starts_are_near(tables->starts, span_length(weights->outputs)))
    return CPU_TAPS_NEAR;
  weights->taps.count = count <= 2 ? 2 : fusion_round_up(count, 4);
  place_starts(tables->starts, weights, weights->taps.count);
  return count <= 2 ? CPU_TAPS_PAIRS : CPU_TAPS_QUADS;
}

void tap_tables_fill(const TapTables *tables, Weights *weights, int count) {
  const CpuTapShape shape = weights->shape = choose_shape(tables, weights, count);
  const CpuTaps *taps = &weights->taps;
  memset(tables->weights, 0, (gsize)padded_outputs(weights) * taps->count * sizeof(float));
  for (int i = 0; i < span_length(weights->outputs); i++) {
    const int skipped = weights->starts[i] - tables->starts[i];
    for (int k = 0; k < weights->counts[i]; k++)
      tables->weights[cpu_weight_index(shape, taps, i, skipped + k)] =
          weights->values[(gsize)i * weights->stride + k];
  }
}

void tap_tables_gather(Weights *weights, const FusionNode *read) {
  const int n_outputs = span_length(weights->outputs);
  int pitch = read->read.packing.components[0].pixel_stride;
  int latest = read->width * pitch - CPU_GATHER_WINDOW;
  for (int i = 0; i < fusion_round_up(n_outputs, CPU_GROUP); i++) {
    CpuGather *group = &weights->gathers[i / CPU_GROUP];
    int output = MIN(i, n_outputs - 1), tap = 2 * (i % CPU_GROUP);
    int first = weights->starts[output] * pitch, last = weights->counts[output] - 1;
    int32_t *window = &group->windows[tap / CPU_GROUP];
    if (tap % CPU_GROUP == 0)
      *window = MIN(first, latest);
    float second = last ? weights->values[(gsize)output * weights->stride + 1] : 0;
    group->places[tap] = first - *window;
    group->places[tap + 1] = first + last * pitch - *window;
    group->weights[tap + 1] = (int16_t)(second * CPU_GATHER_ONE + 0.5F);
    group->weights[tap] = (int16_t)(CPU_GATHER_ONE - group->weights[tap + 1]);
  }
}

/* The bias has the exact weights, so an error grows only with a sample's distance from the middle.
 */
static WholeTaps whole_taps(int16_t *out, const float *values, int count) {
  float sum = 0, size = 0, greatest = 0x1p-20F, error = 0;
  for (int k = 0; k < count; k++) {
    sum += values[k];
    size += fabsf(values[k]);
    greatest = MAX(greatest, fabsf(values[k]));
  }
  const float scale = MAX(G_MAXUINT16 - 16 - count, 1) / MAX(size, 2 * greatest);
  for (int k = 0; k < count; k++) {
    const float exact = values[k] * scale;
    out[k] = (int16_t)(exact + copysignf(0.5F, exact));
    error += fabsf(exact - out[k]);
  }
  out[count] = 0;
  return (WholeTaps){{out, 1 / scale, sum * CPU_NARROW_MIDDLE}, error / scale * CPU_NARROW_MIDDLE};
}

void tap_tables_whole(Weights *weights) {
  for (gsize i = 0; i < (gsize)span_length(weights->outputs); i++) {
    weights->wholes[i] = whole_taps(weights->whole_values + i * (weights->stride + 1),
                                    weights->values + i * weights->stride, weights->counts[i]);
    weights->wholes[i].taps.fresh =
        i ? ABS(weights->starts[i] - weights->starts[i - 1]) : weights->counts[i];
  }
}
