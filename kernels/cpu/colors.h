/* A CpuColorMap in registers. */
#pragma once

#include "kernels/cpu/vector.h"

typedef struct {
  const float *in[3];
  Vec matrix[3][3], bias[3], in_limit, limit;
} ColorMap;

CPU_INLINE ColorMap color_map_of(const CpuColorMap *from) {
  ColorMap map = {.in_limit = vec_all(from->in_limit), .limit = vec_all(from->limit)};
  for (int c = 0; c < 3; c++) {
    map.in[c] = from->in[c];
    map.bias[c] = vec_all(from->bias[c]);
    for (int i = 0; i < 3; i++)
      map.matrix[c][i] = vec_all(from->matrix[c][i]);
  }
  return map;
}

/* The colours of LANES pixels from `x`, before their own clamp. */
CPU_INLINE void colors_at(Vec *colors, const ColorMap *map, ptrdiff_t x, bool clamps_input) {
  Vec in[3];
  for (int i = 0; i < 3; i++)
    in[i] = clamps_input ? vec_clamp(vec_load(map->in[i] + x), map->in_limit)
                         : vec_load(map->in[i] + x);
  for (int c = 0; c < 3; c++) {
    colors[c] = map->bias[c];
    for (int i = 0; i < 3; i++)
      colors[c] = vec_madd(map->matrix[c][i], in[i], colors[c]);
  }
}
