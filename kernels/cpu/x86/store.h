/* What AVX-512 leaves to AVX2. */
#pragma once

#include "kernels/cpu/kernels.h"

CpuStore cpu_store_u8_avx2;
