// How samples lie in memory.

enum Sample { U8, U16, F16, F32, S8, U16_BE, U10_PACKED };

// Each component is plane * 256 + offset * 16 + pixel_stride, in samples.
template <int SampleType, int Bits, int Shift, int... Components>
struct Packing {
  static constexpr int sample = SampleType, bits = Bits, shift = Shift;
  static constexpr int count = sizeof...(Components);
  static constexpr int size = sample == U8 || sample == S8 ? 1 : sample == F32 ? 4 : 2;

  static constexpr int component(int index) {
    int found = 0, i = 0;
    ((found = i++ == index ? Components : found), ...);
    return found;
  }
  static constexpr int plane(int index) {
    return component(index) >> 8;
  }
  static constexpr int byte_offset(int index) {
    return (component(index) >> 4 & 15) * size;
  }
  // 0 for a plane that holds none of the components.
  static constexpr int pixel_bytes(int plane_index) {
    int pixel_stride = 0;
    ((pixel_stride = Components >> 8 == plane_index ? Components & 15 : pixel_stride), ...);
    return pixel_stride * size;
  }
  static constexpr bool fills(int plane_index) {
    return ((Components >> 8 == plane_index) + ...) * size == pixel_bytes(plane_index);
  }
};

INLINE float half_to_float(unsigned bits) {
  const unsigned short half = bits;
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
#else
  return __builtin_bit_cast(_Float16, half);
#endif
}

INLINE unsigned float_to_half(float value) {
#ifdef __CUDA_ARCH__
  unsigned short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
#else
  return __builtin_bit_cast(unsigned short, (_Float16)value);
#endif
}

// Adding this leaves the nearest whole number in a float's low bits, at four times the rate of
// the conversion instructions.
constexpr float ROUNDER = 12582912.0f;
constexpr unsigned ROUNDER_BITS = 0x4b400000;

template <int Bytes>
struct Unit;
template <>
struct Unit<1> {
  typedef unsigned char Type;
};
template <>
struct Unit<2> {
  typedef unsigned short Type;
};
template <>
struct Unit<4> {
  typedef unsigned Type;
};
template <>
struct Unit<8> {
  typedef uint2 Type;
};
template <>
struct Unit<16> {
  typedef uint4 Type;
};

// A run of a row's bytes in registers, one word for each unit of up to four bytes.
template <int UnitBytes, int Units>
struct Run {
  static constexpr int word_bytes = lesser(UnitBytes, 4), unit_words = UnitBytes / word_bytes;
  typedef typename Unit<UnitBytes>::Type Type;
  unsigned words[Units * unit_words];

  INLINE void load(int unit, const char *address) {
    const Type value = __ldg(reinterpret_cast<const Type *>(address));
    if constexpr (unit_words == 1)
      words[unit] = value;
    else
      memcpy(&words[unit * unit_words], &value, UnitBytes);
  }

  INLINE void store(int unit, char *address) const {
    Type value;
    if constexpr (unit_words == 1)
      value = words[unit];
    else
      memcpy(&value, &words[unit * unit_words], UnitBytes);
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(address));
#endif
    *reinterpret_cast<Type *>(address) = value;
  }

  // The code at `byte`, under the high bits of Fill.
  template <class P, unsigned Fill>
  INLINE unsigned get(int byte) const {
    const unsigned word = words[byte / word_bytes], at = byte % word_bytes;
    if constexpr (P::sample == U16_BE)
      return (__byte_perm(word, 0, 0x4401 + at * 0x11) >> P::shift & ((1u << P::bits) - 1)) | Fill;
    else if constexpr (P::bits && P::bits < 8 * P::size)
      return (word >> (8 * at + P::shift) & ((1u << P::bits) - 1)) | Fill;
    else if constexpr (P::size == word_bytes)
      return word | Fill;
    else
      return __byte_perm(word, Fill, P::size == 1 ? 0x7650 + at : 0x7610 + at * 0x11);
  }

  // Four bytes, from `byte` on and Step apart.
  template <int Step>
  INLINE unsigned gather(int byte) const {
    const auto word = [&](int i) { return words[(byte + i * Step) / word_bytes]; };
    const auto pair = [&](int i) {
      return __byte_perm(word(i), word(i + 1),
                         (byte + i * Step) % word_bytes |
                             (4 + (byte + i * Step + Step) % word_bytes) << 4);
    };
    if constexpr (Step == 1)
      return word(0);
    else if constexpr (Step == 2)
      return __byte_perm(word(0), word(2), byte % 2 ? 0x7531 : 0x6420);
    else
      return __byte_perm(pair(0), pair(2), 0x5410);
  }

  // Takes the low Size bytes of `value`. The other bytes of the word must be set too.
  template <int Size>
  INLINE void set(int byte, unsigned value) {
    unsigned &word = words[byte / word_bytes];
    const int at = byte % word_bytes;
    if constexpr (Size == word_bytes)
      word = value;
    else if constexpr (Size == 1)
      word = __byte_perm(word, value, 0x3210 + ((4 - at) << 4 * at));
    else
      word = __byte_perm(word, value, at ? 0x5410 : 0x3254);
  }
};

INLINE char *row_address(char *column, unsigned row, unsigned stride) {
  return column + (Word)row * stride;
}

// The same as one instruction. The compiler would take the sum apart, to share what it cannot.
INLINE char *whole_address(char *start, unsigned index, unsigned step) {
#ifdef __CUDA_ARCH__
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(start) : "r"(index), "r"(step));
  return start;
#else
  return row_address(start, index, step);
#endif
}

INLINE char *slot_address(const PlaneParams &plane, unsigned slot) {
  return reinterpret_cast<char *>(plane.data + (Word)slot * plane.slot_stride);
}
