// The products of the mma instruction, with the operands shared among the lanes as PTX has them.
#pragma once

namespace emulator {

struct Operands {
  unsigned a[4], b[2];
};

// `dot` multiplies what one word of each operand holds. Warps run one at a time.
template <class T, class Dot>
void add_product(T (&sums)[4], Operands own, Dot dot) {
  static Operands lanes[kWarpSize];
  lanes[lane()] = own;
  __syncwarp();
  for (unsigned i = 0; i < 4; i++) {
    const unsigned row = lane() / 4, column = lane() % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 8; k++)
      sums[i] +=
          dot(lanes[4 * row + k % 4].a[k / 4 * 2 + i / 2], lanes[4 * column + k % 4].b[k / 4]);
  }
  __syncwarp();
}

template <bool SignedA, bool SignedB>
void add_byte_product(int (&sums)[4], Operands own) {
  add_product(sums, own, [](unsigned a, unsigned b) {
    int sum = 0;
    for (int i = 0; i < 4; i++, a >>= 8, b >>= 8)
      sum +=
          (SignedA ? (signed char)a : (int)(a & 255)) * (SignedB ? (signed char)b : (int)(b & 255));
    return sum;
  });
}

inline void add_half_product(float (&sums)[4], Operands own) {
  add_product(sums, own, [](unsigned a, unsigned b) {
    const auto half = [](unsigned bits) {
      return (float)__builtin_bit_cast(_Float16, (unsigned short)bits);
    };
    return half(a) * half(b) + half(a >> 16) * half(b >> 16);
  });
}

} // namespace emulator
