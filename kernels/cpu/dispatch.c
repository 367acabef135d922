/* Chooses the row functions for the processor at hand. */
#include "kernels/cpu/families.h"

CpuLevel cpu_best_level(void) {
#ifdef CPU_HAVE_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
    return CPU_BASELINE;
  bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? CPU_AVX512 : CPU_AVX2;
#else
  return CPU_BASELINE;
#endif
}

const char *cpu_level_name(CpuLevel level) {
  static const char *const names[CPU_N_LEVELS] = {"baseline", "avx2", "avx512"};
  return names[level];
}

#define CALL(family, level) CPU_INIT_NAME(family, level)(kernels);

void cpu_kernels_init(CpuKernels *kernels, CpuLevel level) {
  *kernels = (CpuKernels){0};
  CPU_FAMILIES(CALL, baseline)
#ifdef CPU_HAVE_X86
  if (level >= CPU_AVX2) {
    CPU_FAMILIES(CALL, avx2)
    if (level >= CPU_AVX512) {
      CPU_FAMILIES(CALL, avx512)
    }
    CPU_OVERRIDES(CALL)
  }
  if (level >= CPU_AVX512) {
    CPU_WIDE_OVERRIDES(CALL)
  }
#endif
}
