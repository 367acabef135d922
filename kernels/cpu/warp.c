/* A warp's steps on floats, each over a list of points. */
#include "kernels/cpu/vector.h"
#include "kernels/cpu/warp-position.h"

enum { BATCH = 128, MOST_TAPS = 4 };

static void bound(int32_t *bounds, const int32_t *values, int n) {
  int32_t least = bounds[0], greatest = bounds[1];
  for (int i = 0; i < n; i++) {
    least = values[i] < least ? values[i] : least;
    greatest = values[i] > greatest ? values[i] : greatest;
  }
  bounds[0] = least;
  bounds[1] = greatest;
}

typedef struct {
  int32_t offsets[BATCH]; /* of each point's first tap */
  float weights[2][MOST_TAPS][BATCH];
} Batch;

CPU_INLINE void weigh(Batch *restrict batch, const CpuWarpBlock *block, const CpuPoints *points,
                      int first, int n, int taps, int axis) {
  const int32_t *whole = points->whole[axis] + first;
  const float *fraction = points->fraction[axis] + first, site = block->site[axis];
  const int shift = block->shift[axis], origin = block->origin[axis], pitch = block->pitch;
  for (int i = 0; i < n; i++) {
    float weights[MOST_TAPS];
    const WarpPosition at = warp_on_grid((WarpPosition){whole[i], fraction[i]}, shift, site);
    const int index = warp_taps(at, taps, weights) - origin;
    batch->offsets[i] = axis ? batch->offsets[i] + index * pitch : index;
    for (int k = 0; k < taps; k++)
      batch->weights[axis][k][i] = weights[k];
  }
}

CPU_INLINE Quad weights_of(const Batch *batch, int axis, int tap, int i) {
  return *(const Quad *)&batch->weights[axis][tap][i];
}

CPU_INLINE Quad two_pairs(const float *first, const float *second) {
  typedef double Pairs __attribute__((vector_size(16)));
  double a, b;
  memcpy(&a, first, sizeof a);
  memcpy(&b, second, sizeof b);
  return (Quad)(Pairs){a, b};
}

/* One row of taps of the four points from `i`, weighted. */
CPU_INLINE Quad filter_row(const float *row, const Batch *batch, int i, int taps) {
  const int32_t *at = batch->offsets + i;
  if (taps == 1)
    return (Quad){row[at[0]], row[at[1]], row[at[2]], row[at[3]]};
  if (taps == 2) {
    const Quad a = two_pairs(row + at[0], row + at[1]), b = two_pairs(row + at[2], row + at[3]);
    return QUAD_PICK(a, b, 0, 2, 4, 6) * weights_of(batch, 0, 0, i) +
           QUAD_PICK(a, b, 1, 3, 5, 7) * weights_of(batch, 0, 1, i);
  }
  Quad quads[4];
  for (int k = 0; k < 4; k++)
    quads[k] = *(const Quad *)(row + at[k]);
  quad_transpose(quads);
  Quad sum = quads[0] * weights_of(batch, 0, 0, i);
  for (int k = 1; k < 4; k++)
    sum += quads[k] * weights_of(batch, 0, k, i);
  return sum;
}

CPU_INLINE void sample_as(float *const *out, const CpuWarpBlock *block, const CpuPoints *points,
                          int n, int taps) {
  for (int first = 0; first < n; first += BATCH) {
    const int count = n - first < BATCH ? n - first : BATCH;
    const ptrdiff_t pitch = block->pitch;
    Batch batch;
    weigh(&batch, block, points, first, count, taps, 0);
    weigh(&batch, block, points, first, count, taps, 1);
    for (int i = count; i % 4; i++)
      batch.offsets[i] = 0;
    for (int c = 0; c < block->channels; c++) {
      const float *samples = block->samples + c * block->channel_pitch;
      float *to = out[c] + first;
      for (int i = 0; i < count; i += 4) {
        Quad sum = filter_row(samples, &batch, i, taps) * weights_of(&batch, 1, 0, i);
        for (int k = 1; k < taps; k++)
          sum += filter_row(samples + k * pitch, &batch, i, taps) * weights_of(&batch, 1, k, i);
        *(Quad *)(to + i) = sum;
      }
    }
  }
}

static void sample(float *const *out, const CpuWarpBlock *block, const CpuPoints *points, int n) {
  if (block->taps == 1)
    sample_as(out, block, points, n, 1);
  else if (block->taps == 2)
    sample_as(out, block, points, n, 2);
  else
    sample_as(out, block, points, n, MOST_TAPS);
}

CPU_INLINE float share_inside(WarpPosition at, int size, int taps) {
  float weights[MOST_TAPS], share = 0;
  const int first = warp_taps(at, taps, weights);
  for (int k = 0; k < taps; k++)
    share += (unsigned)(first + k) < (unsigned)size ? weights[k] : 0;
  return (first >= 0) & (first + taps <= size) ? 1 : share;
}

CPU_INLINE void mix_border_as(float *restrict values, CpuPoints points, const int *size,
                              float color, int n, int taps) {
  const int width = size[0], height = size[1];
  for (int i = 0; i < (n + LANES - 1) / LANES * LANES; i++) {
    const float share =
        share_inside((WarpPosition){points.whole[0][i], points.fraction[0][i]}, width, taps) *
        share_inside((WarpPosition){points.whole[1][i], points.fraction[1][i]}, height, taps);
    values[i] = share * values[i] + (1 - share) * color;
  }
}

static void mix_border(float *values, const CpuPoints *points, const int *size, int taps,
                       float color, int n) {
  if (taps == 1)
    mix_border_as(values, *points, size, color, n, 1);
  else if (taps == 2)
    mix_border_as(values, *points, size, color, n, 2);
  else
    mix_border_as(values, *points, size, color, n, MOST_TAPS);
}

CPU_INLINE void average_as(float *restrict out, const float *in, int n, int side) {
  for (ptrdiff_t i = 0; i < n; i++) {
    float sum = 0;
    for (ptrdiff_t j = 0; j < side; j++)
      for (int k = 0; k < side; k++)
        sum += in[(j * n + i) * side + k];
    out[i] = sum * (1.0F / (float)(side * side));
  }
}

static void average(float *out, const float *in, int side, int n) {
  if (side <= 4)
    CPU_SPECIALISE(side, average_as, out, in, n);
  else
    average_as(out, in, n, side);
}

CPU_INIT(warp) {
  kernels->bound = bound;
  kernels->sample = sample;
  kernels->mix_border = mix_border;
  kernels->average = average;
}
