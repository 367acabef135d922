// The matrix units, from compute capability 8.0 on. All lanes of a warp must take part in a
// product. Each holds a share of the operands, by its group (0 to 7) and its place in it (0 to 3).

// A warp-wide function has at<2, H>() alone, which a whole warp calls for 16 by 4 * H pixels.
constexpr int WARP_WIDTH = 16;

// The shuffle shows the compiler that all lanes agree, which spares their registers.
INLINE unsigned warp_index() {
  return __shfl_sync(~0u, threadIdx.x / 32, 0);
}

INLINE int lane_group() {
  return threadIdx.x % 32 / 4;
}

INLINE int lane_place() {
  return threadIdx.x % 4;
}

template <int H>
INLINE auto lane_position(int x, int y, int slot) {
  return Position<Lattice<2>, Lattice<2>>{x + 2 * lane_group(), y + H * lane_place(), slot};
}

#define BYTE_PRODUCT(shape, types, operands, ...)                                                  \
  asm("mma.sync.aligned." shape ".row.col.s32." types ".s32 {%0,%1,%2,%3}," operands               \
      ",{%0,%1,%2,%3};"                                                                            \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                                 \
      : __VA_ARGS__)

// Adds 16x32 bytes times 32x8 bytes.
template <bool SignedA>
INLINE void add_product(int (&sums)[4], uint4 a, uint2 b) {
#ifdef __CUDA_ARCH__
  if constexpr (SignedA)
    BYTE_PRODUCT("m16n8k32", "s8.u8", "{%4,%5,%6,%7},{%8,%9}", "r"(a.x), "r"(a.y), "r"(a.z),
                 "r"(a.w), "r"(b.x), "r"(b.y));
  else
    BYTE_PRODUCT("m16n8k32", "u8.u8", "{%4,%5,%6,%7},{%8,%9}", "r"(a.x), "r"(a.y), "r"(a.z),
                 "r"(a.w), "r"(b.x), "r"(b.y));
#else
  emulator::add_byte_product<SignedA, false>(sums, {a.x, a.y, a.z, a.w, b.x, b.y});
#endif
}

// Adds 16x16 bytes times 16x8 bytes.
template <bool SignedB>
INLINE void add_product(int (&sums)[4], uint2 a, unsigned b) {
#ifdef __CUDA_ARCH__
  if constexpr (SignedB)
    BYTE_PRODUCT("m16n8k16", "u8.s8", "{%4,%5},{%6}", "r"(a.x), "r"(a.y), "r"(b));
  else
    BYTE_PRODUCT("m16n8k16", "u8.u8", "{%4,%5},{%6}", "r"(a.x), "r"(a.y), "r"(b));
#else
  emulator::add_byte_product<false, SignedB>(sums, {a.x, a.y, 0, 0, b, 0});
#endif
}

// Adds 16x16 halves times 16x8 halves.
INLINE void add_product(float (&sums)[4], uint4 a, uint2 b) {
#ifdef __CUDA_ARCH__
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},"
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
  emulator::add_half_product(sums, {a.x, a.y, a.z, a.w, b.x, b.y});
#endif
}

INLINE unsigned two_halves(float first, float second) {
#ifdef __CUDA_ARCH__
  unsigned pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return float_to_half(first) | float_to_half(second) << 16;
#endif
}

// Each is clamped to 16 bits without a sign.
INLINE unsigned two_codes(int first, int second) {
#ifdef __CUDA_ARCH__
  unsigned pair;
  asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(pair) : "r"(second), "r"(first));
  return pair;
#else
  return clamp(first, 0, 0xffff) | (unsigned)clamp(second, 0, 0xffff) << 16;
#endif
}
