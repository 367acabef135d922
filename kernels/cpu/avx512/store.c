/* Floats to pixels of four bytes with AVX-512. */
#include "kernels/cpu/x86/store.h"
#include "kernels/cpu/vector.h"
#include "kernels/cpu/x86/words.h"

/* NaN converts to the least integer, and so packs to 0. */
CPU_INLINE Ints codes_at(const float *values, ptrdiff_t i) {
  return values ? _mm512_cvtps_epi32(vec_min(vec_all(255), vec_load(values + i)))
                : _mm512_set1_epi32(255);
}

CPU_INLINE Ints pixels_at(const float *const *in, ptrdiff_t i) {
  const Ints bytes =
      _mm512_packus_epi16(_mm512_packs_epi32(codes_at(in[0], i), codes_at(in[1], i)),
                          _mm512_packs_epi32(codes_at(in[2], i), codes_at(in[3], i)));
  return _mm512_shuffle_epi8(
      bytes, in_all_parts(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15)));
}

static void store_u8(uint8_t *out, const float *const *in, int channels, const CpuLayout *layout,
                     int n) {
  if (channels < 4) {
    cpu_store_u8_avx2(out, in, channels, layout, n);
    return;
  }
  const float *const channel[4] = {in[0], in[1], in[2], in[3]};
  ptrdiff_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    __builtin_prefetch(out + 4 * i + AHEAD);
    store_ints(out + 4 * i, pixels_at(channel, i));
  }
  if (i < n)
    _mm512_mask_storeu_epi32(out + 4 * i, (__mmask16)((1U << (n - i)) - 1), pixels_at(channel, i));
}

CPU_INIT(store) {
  kernels->store[CPU_U8] = store_u8;
}
