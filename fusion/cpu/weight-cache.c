#include "fusion/cpu/weight-cache.h"

#include "fusion/cpu/tap-tables.h"
#include "fusion/cpu/weigher.h"

#include <math.h>
#include <string.h>

#define MOST_PREFETCHED 4096 /* weights */

typedef struct {
  Weights weights;
  TapTables tables;
} Entry;

typedef struct {
  gsize outputs, values, padded_values;
} Room;

struct WeightCache {
  const Cascade *cascade;
  WeightUse use;
  int n_entries, latest_slot;
  Entry *entries;
  Weigher *weigher;
};

static gboolean is_horizontal(WeightUse use) {
  return use != WEIGHTS_DOWN && use != WEIGHTS_DOWN_WHOLE;
}

static gboolean has_tap_tables(WeightUse use) {
  return use == WEIGHTS_ACROSS || use == WEIGHTS_IN_WINDOWS;
}

/* Most outputs under a wide border are out of the samples' reach, and each would take a whole
 * stride. A gather's stride is 2, so it can list them all; longer cascades are chosen to fit. */
static Span listed_outputs(const WeightCache *cache, int slot) {
  const FusionNode *node = cache->cascade->stages[0];
  int n = cascade_outputs(cache->cascade, is_horizontal(cache->use));
  if (cache->use == WEIGHTS_GATHERED || cache->cascade->n_stages > 1)
    return (Span){0, n};
  const FusionAxis *axis = fusion_resample_axis(node, slot, is_horizontal(cache->use));
  double reach = fusion_resample_support(&node->resample, axis).reach + 1;
  double before = floor((axis->first - reach - axis->origin) / axis->scale);
  double after = ceil((axis->last + reach - axis->origin) / axis->scale);
  return (Span){(int)CLAMP(before, 0, n - 1) / CPU_WIDE_GROUP * CPU_WIDE_GROUP,
                (int)CLAMP(after, 0, n - 1) + 1};
}

/* Slots are measured one by one: that with the most outputs may have the fewest taps. */
static Room room_for_any_slot(const WeightCache *cache) {
  Room room = {0};
  for (int slot = 0; slot < cascade_slots(cache->cascade); slot++) {
    gsize outputs = span_length(listed_outputs(cache, slot));
    int taps = cascade_reach(cache->cascade, slot, is_horizontal(cache->use)).taps;
    room.values = MAX(room.values, outputs * taps);
    outputs = fusion_round_up((int)outputs, CPU_WIDE_GROUP);
    room.outputs = MAX(room.outputs, outputs);
    room.padded_values = MAX(room.padded_values, outputs * tap_tables_padded(taps));
  }
  return room;
}

static Entry entry_new(WeightUse use, const Room *room, Arena *arena) {
  Entry entry = {.weights = {.slot = -1}};
  entry.weights.starts = arena_take(arena, room->outputs * sizeof(int32_t));
  entry.weights.counts = arena_take(arena, room->outputs * sizeof(int32_t));
  entry.weights.values = arena_take(arena, room->values * sizeof(float));
  if (use == WEIGHTS_GATHERED)
    entry.weights.gathers = arena_take(arena, room->outputs / CPU_GROUP * sizeof(CpuGather));
  if (use == WEIGHTS_DOWN_WHOLE) {
    entry.weights.wholes = arena_take(arena, room->outputs * sizeof(WholeTaps));
    entry.weights.whole_values =
        arena_take(arena, (room->values + room->outputs) * sizeof(int16_t));
  }
  if (has_tap_tables(use))
    entry.tables =
        tap_tables_new(room->outputs, room->padded_values, use == WEIGHTS_IN_WINDOWS, arena);
  return entry;
}

WeightCache *weight_cache_new(const Cascade *cascade, WeightUse use, Arena *arena) {
  WeightCache cache = {cascade, use};
  Room room = room_for_any_slot(&cache);
  Arena one = {0};
  entry_new(use, &room, &one);
  cache.n_entries =
      (int)CLAMP(WEIGHT_CACHE_BYTES / MAX(one.used, 1), 1, (gsize)cascade_slots(cascade));
  cache.entries = arena_take(arena, cache.n_entries * sizeof(Entry));
  cache.weigher = weigher_new(cascade, is_horizontal(use), arena);
  for (int i = 0; i < cache.n_entries; i++) {
    Entry entry = entry_new(use, &room, arena);
    if (cache.entries)
      cache.entries[i] = entry;
  }
  WeightCache *result = arena_take(arena, sizeof cache);
  if (result)
    *result = cache;
  return result;
}

/* Returns the greatest count. */
static int compute(const WeightCache *cache, int slot, Weights *weights) {
  const Reach reach = cascade_reach(cache->cascade, slot, is_horizontal(cache->use));
  int most = 1;
  weights->outputs = listed_outputs(cache, slot);
  weights->stride = reach.taps;
  weights->first = reach.first;
  weights->last = reach.last;
  for (int i = 0; i < span_length(weights->outputs); i++) {
    int start = 0, count = 0;
    const float *values =
        weigher_weigh(cache->weigher, slot, weights->outputs.x0 + i, &start, &count);
    for (; count > 1 && values[0] == 0; count--, start++)
      values++;
    while (count > 1 && values[count - 1] == 0)
      count--;
    g_assert(count <= weights->stride);
    weights->starts[i] = start;
    weights->counts[i] = count;
    for (int k = 0; k < count; k++)
      weights->values[(gsize)i * weights->stride + k] = values[k];
    most = MAX(most, count);
  }
  return most;
}

static void prefetch(const void *from, gsize bytes) {
  for (gsize at = 0; from && at < bytes; at += CPU_CACHE_LINE) {
    __builtin_prefetch((const char *)from + at);
    __asm__ volatile(""); /* GCC drops a function that only prefetches */
  }
}

/* The tables of many slots leave the cache from frame to frame, and are too short for a processor
 * to foresee. */
static void prefetch_tables(const WeightCache *cache, const Weights *weights) {
  const gsize n = span_length(weights->outputs);
  if (n * weights->stride > MOST_PREFETCHED)
    return;
  if (has_tap_tables(cache->use)) {
    prefetch(weights->taps.starts, n * sizeof(int32_t));
    prefetch(weights->taps.places, n * weights->taps.parts);
    prefetch(weights->taps.weights, n * weights->taps.count * sizeof(float));
  } else if (!is_horizontal(cache->use)) {
    prefetch(weights->starts, n * sizeof(int32_t));
    prefetch(weights->counts, n * sizeof(int32_t));
    prefetch(weights->wholes, n * sizeof(WholeTaps));
    prefetch(weights->whole_values, n * (weights->stride + 1) * sizeof(int16_t));
    prefetch(weights->wholes ? NULL : weights->values, n * weights->stride * sizeof(float));
  }
}

/* All slots that do not fit share the last entry, and the others stay. */
const Weights *weight_cache_get(WeightCache *cache, int slot) {
  Entry *entry = &cache->entries[MIN(slot, cache->n_entries - 1)];
  if (entry->weights.slot != slot) {
    int count = compute(cache, slot, &entry->weights);
    if (has_tap_tables(cache->use))
      tap_tables_fill(&entry->tables, &entry->weights, count);
    if (cache->use == WEIGHTS_GATHERED)
      tap_tables_gather(&entry->weights, cache->cascade->input);
    if (cache->use == WEIGHTS_DOWN_WHOLE)
      tap_tables_whole(&entry->weights);
    entry->weights.slot = slot;
  } else if (slot != cache->latest_slot) {
    prefetch_tables(cache, &entry->weights);
  }
  cache->latest_slot = slot;
  return &entry->weights;
}
