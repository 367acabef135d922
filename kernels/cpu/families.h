/* Each portable file is compiled once per level, with CPU_LEVEL naming it, and fills its part of
 * the table. The files in x86/ then override some entries, and those in avx512/ some of theirs. */
#pragma once

#include "kernels/cpu/kernels.h"

#define CPU_FAMILIES(each, level)                                                                  \
  each(load, level) each(store, level) each(pointwise, level) each(resample, level)                \
      each(stencils, level) each(reduce, level) each(narrow, level) each(pixel, level)             \
          each(positions, level) each(warp, level) each(warp_source, level)
#define CPU_OVERRIDES(each)                                                                        \
  each(load, x86) each(store, x86) each(resample, x86) each(reduce, x86) each(yuv, x86)            \
      each(repack, x86) each(narrow, x86)
#define CPU_WIDE_OVERRIDES(each)                                                                   \
  each(load, x86_wide) each(store, x86_wide) each(resample, x86_wide) each(yuv, x86_wide)          \
      each(narrow, x86_wide)

#define CPU_INIT_NAME(family, level) cpu_init_##family##_##level
#define CPU_INIT_AT(family, level) void CPU_INIT_NAME(family, level)(CpuKernels * kernels)
#define CPU_INIT(family) CPU_INIT_AT(family, CPU_LEVEL)

#define CPU_DECLARE(family, level) CPU_INIT_AT(family, level);
CPU_FAMILIES(CPU_DECLARE, baseline)
CPU_FAMILIES(CPU_DECLARE, avx2)
CPU_FAMILIES(CPU_DECLARE, avx512)
CPU_OVERRIDES(CPU_DECLARE)
CPU_WIDE_OVERRIDES(CPU_DECLARE)

/* For functions that are specialised by constant arguments. */
#define CPU_INLINE static inline __attribute__((always_inline))

/* Calls `function` with `value`, which is 1 to 4, as a constant last argument. */
#define CPU_SPECIALISE(value, function, ...)                                                       \
  ((value) == 1   ? function(__VA_ARGS__, 1)                                                       \
   : (value) == 2 ? function(__VA_ARGS__, 2)                                                       \
   : (value) == 3 ? function(__VA_ARGS__, 3)                                                       \
                  : function(__VA_ARGS__, 4))
