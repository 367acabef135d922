/* Loads the 2 by 2 pixels at each of a vector of points. */
#pragma once

#include "kernels/cpu/vector.h"

#include <stdlib.h>
#include <string.h>

enum { TAPS = 4, WINDOW_PIXELS = 32, MOST_WINDOW_ROWS = 5 };

typedef struct {
  const uint8_t *pixels;
  ptrdiff_t stride;
  int width, height;
} Plane;

CPU_INLINE const uint8_t *pixel_at(const Plane *plane, int x, int y, int bytes) {
  return plane->pixels + (y * plane->stride + (ptrdiff_t)x * bytes);
}

/* Single loads beat the gathering instructions on AMD's processors, and on many of Intel's. */
CPU_INLINE VecMask with_word(VecMask words, int lane, const uint8_t *from, bool is_half) {
  int32_t word = 0;
  int16_t half = 0;
  memcpy(is_half ? (void *)&half : &word, from, is_half ? sizeof half : sizeof word);
#if LANES == 16
  return (VecMask)(is_half ? _mm512_mask_set1_epi16((__m512i)words, 1U << 2 * lane, half)
                           : _mm512_mask_set1_epi32((__m512i)words, 1U << lane, word));
#else
  words[lane] = is_half ? (uint16_t)half : word;
  return words;
#endif
}

/* The rows of a window that should hold the taps of any vector of these points, or 0. */
CPU_INLINE int window_rows(const Plane *plane, const CpuPoints *points, int n, int bytes) {
  if (LANES < 16 || bytes > 2 || plane->width < WINDOW_PIXELS)
    return 0;
  const int across = abs(points->whole[0][n - 1] - points->whole[0][0]);
  const int down = abs(points->whole[1][n - 1] - points->whole[1][0]);
  const int rows = 3 + (down + 2) * LANES / n;
  return across * LANES < WINDOW_PIXELS * n && rows <= MOST_WINDOW_ROWS && rows <= plane->height
             ? rows
             : 0;
}

#if LANES == 16
CPU_INLINE int window_start(const int32_t *wholes, int latest) {
  const int least = wholes[0] < wholes[LANES - 1] ? wholes[0] : wholes[LANES - 1];
  return least < latest ? least : latest;
}

/* Picks the taps out of `rows` rows of WINDOW_PIXELS, as 16 bits each, if they all lie there. */
CPU_INLINE bool fetch_from_window(VecMask *words, const Plane *plane, const int32_t *xs,
                                  const int32_t *ys, int rows, int bytes) {
  const int left = window_start(xs, plane->width - WINDOW_PIXELS);
  const int top = window_start(ys, plane->height - rows);
  const VecMask x = ints_load(xs) - left, y = ints_load(ys) - top;
  if (_mm512_cmpgt_epu32_mask((__m512i)x, _mm512_set1_epi32(WINDOW_PIXELS - 2)) |
      _mm512_cmpgt_epu32_mask((__m512i)y, _mm512_set1_epi32(rows - 2)))
    return false;
  const __m512i places = (__m512i)(x | (x + 1) << 16);
  const uint8_t *from = pixel_at(plane, left, top, bytes);
  __m512i upper = places, lower = places, row = _mm512_setzero_si512();
  __mmask16 starts_above = 0;
  for (int k = 0; k < rows; k++, from += plane->stride) {
    const __m512i pairs = _mm512_permutexvar_epi16(
        places, bytes == 1 ? _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i_u *)from))
                           : _mm512_loadu_si512(from));
    lower = _mm512_mask_mov_epi32(lower, starts_above, pairs);
    starts_above = _mm512_cmpeq_epi32_mask((__m512i)y, row);
    upper = _mm512_mask_mov_epi32(upper, starts_above, pairs);
    row = _mm512_add_epi32(row, _mm512_set1_epi32(1));
  }
  words[0] = (VecMask)upper;
  words[1] = (VecMask)lower;
  return true;
}
#endif

/* The bytes that a pixel takes in the words of fetch(). */
CPU_INLINE int room_for(int bytes) {
  return bytes > 2 ? 4 : 2;
}

/* Lays each point's four pixels end to end in `words`, the upper two first. */
CPU_INLINE void fetch(VecMask *words, const Plane *plane, const int32_t *xs, const int32_t *ys,
                      int rows, int bytes) {
#if LANES == 16
  if (bytes <= 2 && rows && fetch_from_window(words, plane, xs, ys, rows, bytes))
    return;
#endif
  VecMask left[2] = {{0}}, right[2] = {{0}};
#pragma GCC unroll 16
  for (int k = 0; k < LANES; k++) {
    const uint8_t *from = pixel_at(plane, xs[k], ys[k], bytes);
    for (int row = 0; row < 2; row++, from += plane->stride) {
      left[row] = with_word(left[row], k, from, bytes == 1);
      if (bytes > 2) /* ends with the pixel */
        right[row] = with_word(right[row], k, from + (2 * bytes - 4), false);
    }
  }
  for (ptrdiff_t row = 0; row < 2; row++) {
    if (bytes <= 2) {
      words[row] = bytes == 1 ? (left[row] & 0xff) | (left[row] & 0xff00) << 8 : left[row];
    } else {
      words[2 * row] = left[row];
      words[2 * row + 1] = right[row] >> (32 - 8 * bytes);
    }
  }
}
