/* Functions of a window. To add one, write its function and give it a row in the table below. */
#include "kernels/cpu/vector.h"

#include <string.h>

/* Defines the row function `name` by the block that follows, which gives LANES outputs from x. */
#define STENCIL(name)                                                                              \
  CPU_INLINE Vec name##_at(const CpuWindow *window, ptrdiff_t x);                                  \
  static void name(float *restrict out, const CpuWindow *window, int n) {                          \
    for (ptrdiff_t x = 0; x < n; x += LANES)                                                       \
      vec_store(out + x, name##_at(window, x));                                                    \
  }                                                                                                \
  CPU_INLINE Vec name##_at(const CpuWindow *window, ptrdiff_t x)

/* A second input's rows follow the first's. */
#define AT(column, row) vec_load(window->rows[row] + x + (column))

STENCIL(blend) {
  return window->constants[0] * AT(0, 0) + window->constants[1] * AT(0, 1);
}

STENCIL(sobel) {
  Vec falling = AT(2, 2) - AT(0, 0);
  Vec rising = AT(2, 0) - AT(0, 2);
  Vec across = falling + rising + 2 * (AT(2, 1) - AT(0, 1));
  Vec down = falling - rising + 2 * (AT(1, 2) - AT(1, 0));
  return vec_sqrt(across * across + down * down);
}

STENCIL(laplace_gradient) {
  Vec centre = AT(1, 1);
  /* Differences first, so that a flat area gives exactly 0. */
  Vec up = AT(1, 0) - centre, down = AT(1, 2) - centre;
  Vec left = AT(0, 1) - centre, right = AT(2, 1) - centre;
  Vec corners = (AT(0, 0) - centre) + (AT(2, 0) - centre) + //
                ((AT(0, 2) - centre) + (AT(2, 2) - centre));
  Vec highest = vec_max(vec_max(up, down), vec_max(left, right));
  Vec lowest = vec_min(vec_min(up, down), vec_min(left, right));
  Vec gradient = 0.5F * vec_max(highest, -lowest);
  VecMask negates = (up + down) + (left + right) + corners < window->constants[0];
  return (Vec)((VecMask)gradient ^ (negates & INT32_MIN));
}

STENCIL(zero_crossing) {
  Vec lowest = vec_all(0);
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 3; column++)
      lowest = vec_min(AT(column, row), lowest);
  return (Vec)((VecMask)vec_max(AT(1, 1), vec_all(0)) & (lowest < 0));
}

/* Several sums at once hide the latency of each. */
enum { SUMS = 8 };

CPU_INLINE void convolve_vectors(float *out, const CpuWindow *window, ptrdiff_t x, int vectors) {
  Vec sums[SUMS] = {{0}};
  const float *weight = window->constants;
  for (int row = 0; row < window->height; row++)
    for (int column = 0; column < window->width; column++, weight++)
      for (ptrdiff_t v = 0; v < vectors; v++)
        sums[v] = vec_madd(vec_all(*weight), AT(column + v * LANES, row), sums[v]);
  for (ptrdiff_t v = 0; v < vectors; v++)
    vec_store(out + x + v * LANES, sums[v]);
}

static void convolve(float *restrict out, const CpuWindow *window, int n) {
  int x = 0;
  for (; x + SUMS * LANES <= n; x += SUMS * LANES)
    convolve_vectors(out, window, x, SUMS);
  for (; x < n; x += LANES)
    convolve_vectors(out, window, x, 1);
}

static const struct {
  const char *name;
  CpuStencil *function;
} stencils[] = {
    {"convolve", convolve},
    {"blend", blend},
    {"sobel", sobel},
    {"laplace_gradient", laplace_gradient},
    {"zero_crossing", zero_crossing},
};

static CpuStencil *find_stencil(const char *name) {
  for (size_t i = 0; i < sizeof stencils / sizeof *stencils; i++)
    if (strcmp(stencils[i].name, name) == 0)
      return stencils[i].function;
  return NULL;
}

CPU_INIT(stencils) {
  kernels->find_stencil = find_stencil;
}
