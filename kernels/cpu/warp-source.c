/* A warp's taps straight from stored pixels. */
#include "kernels/cpu/warp-fetch.h"
#include "kernels/cpu/warp-position.h"

enum { X, Y };

typedef struct {
  int32_t whole[2][CPU_WARP_SOURCE_POINTS];
  float fraction[2][CPU_WARP_SOURCE_POINTS];
} __attribute__((aligned(CPU_CACHE_LINE))) Placed;

CPU_INLINE void place_as(Placed *restrict placed, const CpuWarpSource *source,
                         const CpuPoints *points, int n, int axis, bool clamps, bool is_nearest) {
  const int32_t *whole = points->whole[axis];
  const float *fraction = points->fraction[axis], site = source->site[axis];
  const int shift = source->shift[axis], last = source->size[axis] - 2;
  for (int i = 0; i < n; i++) {
    WarpPosition at = warp_on_grid((WarpPosition){whole[i], fraction[i]}, shift, site);
    float weight;
    if (is_nearest)
      at = (WarpPosition){warp_taps(at, 1, &weight), 0};
    if (clamps)
      at = (WarpPosition){clamp(at.whole, 0, last),
                          at.whole < 0 ? 0 : (at.whole > last ? 1 : at.fraction)};
    placed->whole[axis][i] = at.whole;
    placed->fraction[axis][i] = at.fraction;
  }
}

/* Points `at` to each point's first tap along an axis, and to the weight of its second. */
CPU_INLINE void place(CpuPoints *at, Placed *placed, const CpuWarpSource *source, bool is_inside,
                      int n, int axis) {
  const bool is_full = source->shift[axis] == 0 && source->site[axis] == 0;
  if (source->taps == 1)
    place_as(placed, source, at, n, axis, true, true);
  else if (!is_inside)
    place_as(placed, source, at, n, axis, true, false);
  else if (!is_full)
    place_as(placed, source, at, n, axis, false, false);
  else
    return;
  at->whole[axis] = placed->whole[axis];
  at->fraction[axis] = placed->fraction[axis];
}

CPU_INLINE Vec blend(const VecMask *words, Vec right, Vec down, int bit, int mask, int sign,
                     int room) {
  Vec values[TAPS];
  for (int k = 0; k < TAPS; k++)
    values[k] = vec_from_ints((words[k * room / 4] >> (k * room % 4 * 8 + bit) & mask) ^ sign);
  const Vec upper = vec_madd(right, values[1] - values[0], values[0]);
  const Vec lower = vec_madd(right, values[3] - values[2], values[2]);
  return vec_madd(down, lower - upper, upper);
}

/* Channels `first` to `end` - 1 lie in the same pixels. */
CPU_INLINE void sample_plane(float *const *out, const CpuWarpSource *source, CpuPoints at,
                             int first, int end, int n, int bytes) {
  const CpuWarpChannel *channel = &source->channel[first];
  const Plane plane = {channel->pixels, channel->stride, source->size[X], source->size[Y]};
  const ptrdiff_t ahead = source->ahead[Y] * plane.stride + source->ahead[X] * bytes;
  const int rows = window_rows(&plane, &at, n, bytes), mask = bytes == 1 ? 0xffff : source->mask;
  const bool is_narrow = bytes == 2 && source->steps != 0;
  const float unit = is_narrow ? 1 / source->steps : 1;
  const int sign = is_narrow ? CPU_NARROW_MIDDLE : 0;
  for (int i = 0; i < n; i += LANES) {
    VecMask words[TAPS];
    for (int k = 0; k < LANES; k += 8)
      __builtin_prefetch(pixel_at(&plane, at.whole[X][i + k], at.whole[Y][i + k], bytes) + ahead, 0,
                         2);
    fetch(words, &plane, at.whole[X] + i, at.whole[Y] + i, rows, bytes);
    const Vec right = vec_load(at.fraction[X] + i), down = vec_load(at.fraction[Y] + i);
    for (int c = first; c < (bytes == 1 ? first + 1 : end); c++)
      vec_store(out[c] + i,
                unit * blend(words, right, down, bytes == 1 ? 0 : source->channel[c].bit, mask,
                             sign, room_for(bytes)));
  }
}

static void sample_source(float *const *out, const CpuWarpSource *source, const CpuPoints *points,
                          bool is_inside, int n) {
  Placed placed;
  CpuPoints at = *points;
  n = (n + LANES - 1) / LANES * LANES;
  if (n <= 0)
    return;
  place(&at, &placed, source, is_inside, n, X);
  place(&at, &placed, source, is_inside, n, Y);
  for (int first = 0, end = 1; first < source->channels; first = end++) {
    while (source->pixel_bytes > 1 && end < source->channels &&
           source->channel[end].pixels == source->channel[first].pixels)
      end++;
    CPU_SPECIALISE(source->pixel_bytes, sample_plane, out, source, at, first, end, n);
  }
}

CPU_INIT(warp_source) {
  kernels->sample_source = sample_source;
}
