/* The horizontal filter, four outputs at a time. */
#include "kernels/cpu/vector.h"

CPU_INLINE Quad weights_at(const CpuTaps *taps, CpuTapShape shape, int output, int tap) {
  return *(const Quad *)(taps->weights + cpu_weight_index(shape, taps, output, tap));
}

CPU_INLINE Quad near_outputs(const float *const *from, const CpuTaps *taps, int output) {
  Quad sum = {0};
  for (int k = 0; k < taps->count; k++)
    sum += weights_at(taps, CPU_TAPS_NEAR, output, k) *
           (Quad){from[0][k], from[1][k], from[2][k], from[3][k]};
  return sum;
}

CPU_INLINE Quad pairs_outputs(const float *const *from, const CpuTaps *taps, int output) {
  Quad products[2];
  for (int j = 0; j < 4; j += 2)
    products[j / 2] = weights_at(taps, CPU_TAPS_PAIRS, output + j, 0) *
                      QUAD_PICK(*(const Quad *)from[j], *(const Quad *)from[j + 1], 0, 1, 4, 5);
  return QUAD_PICK(products[0], products[1], 0, 2, 4, 6) +
         QUAD_PICK(products[0], products[1], 1, 3, 5, 7);
}

CPU_INLINE Quad quads_outputs(const float *const *from, const CpuTaps *taps, int output) {
  Quad sums[4] = {{0}};
  for (int k = 0; k < taps->count / 4; k++)
    for (int j = 0; j < 4; j++)
      sums[j] += weights_at(taps, CPU_TAPS_QUADS, output + j, 4 * k) *
                 *(const Quad *)(from[j] + (ptrdiff_t)4 * k);
  quad_transpose(sums);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

#define DEFINE_RESAMPLE(name, outputs)                                                             \
  static void name(float *out, const float *in, int origin, const CpuTaps *taps, int n) {          \
    CpuTaps group = *taps;                                                                         \
    for (int i = 0; i < n; i += CPU_GROUP, group.weights += (size_t)CPU_GROUP * group.count)       \
      for (int half = 0; half < CPU_GROUP; half += 4) {                                            \
        const float *from[4];                                                                      \
        for (int j = 0; j < 4; j++)                                                                \
          from[j] = in + (group.starts[i + half + j] - origin);                                    \
        *(Quad *)(out + i + half) = outputs(from, &group, half);                                   \
      }                                                                                            \
  }
DEFINE_RESAMPLE(resample_near, near_outputs)
DEFINE_RESAMPLE(resample_pairs, pairs_outputs)
DEFINE_RESAMPLE(resample_quads, quads_outputs)

CPU_INIT(resample) {
  kernels->resample[CPU_TAPS_NEAR] = resample_near;
  kernels->resample[CPU_TAPS_PAIRS] = resample_pairs;
  kernels->resample[CPU_TAPS_QUADS] = resample_quads;
}
