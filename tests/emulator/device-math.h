// CUDA's arithmetic functions and intrinsics, for device.h.
#pragma once

#define UNARY(name)                                                                                \
  inline float name##f(float x) {                                                                  \
    return __builtin_##name##f(x);                                                                 \
  }                                                                                                \
  inline double name(double x) {                                                                   \
    return __builtin_##name(x);                                                                    \
  }
#define BINARY(name)                                                                               \
  inline float name##f(float x, float y) {                                                         \
    return __builtin_##name##f(x, y);                                                              \
  }                                                                                                \
  inline double name(double x, double y) {                                                         \
    return __builtin_##name(x, y);                                                                 \
  }

// A namespace keeps these apart from the C library's, which the built-ins may call.
namespace emulator::math {

UNARY(floor)
UNARY(ceil)
UNARY(trunc)
UNARY(rint)
UNARY(nearbyint)
UNARY(round)
UNARY(fabs)
UNARY(sqrt)
UNARY(sin)
UNARY(cos)
UNARY(exp)
UNARY(exp2)
UNARY(log)
UNARY(log2)
BINARY(fmin)
BINARY(fmax)
BINARY(fmod)
BINARY(pow)
BINARY(hypot)
BINARY(copysign)
inline float fmaf(float x, float y, float z) {
  return __builtin_fmaf(x, y, z);
}
inline double fma(double x, double y, double z) {
  return __builtin_fma(x, y, z);
}
inline bool isnan(double x) {
  return x != x;
}
inline bool isinf(double x) {
  return __builtin_isinf(x);
}
inline bool isfinite(double x) {
  return __builtin_isfinite(x);
}
inline int abs(int x) {
  return x < 0 ? -x : x;
}

} // namespace emulator::math
using namespace emulator::math;
#undef UNARY
#undef BINARY

template <class A, class B>
inline auto min(A a, B b) {
  using T = decltype(a + b);
  return a != a || T(b) < T(a) ? T(b) : T(a);
}
template <class A, class B>
inline auto max(A a, B b) {
  using T = decltype(a + b);
  return a != a || T(b) > T(a) ? T(b) : T(a);
}

inline float sinpif(float x) {
  return x == rintf(x) ? 0 : sin(3.14159265358979323846 * x);
}
inline float cospif(float x) {
  return sinpif(0.5f - x);
}
inline float rsqrtf(float x) {
  return 1 / sqrtf(x);
}
#define __sinf sinf
#define __cosf cosf
#define __expf expf
inline float __saturatef(float x) {
  return x > 0 ? (x < 1 ? x : 1) : 0;
}
inline float __fdividef(float x, float y) {
  return x / y;
}
inline float __fdiv_rn(float x, float y) {
  return x / y;
}
inline float __log2f(float x) {
  return log2f(x);
}
inline float __frcp_rn(float x) {
  return 1 / x;
}
inline float __fsqrt_rn(float x) {
  return sqrtf(x);
}
inline float __fadd_rn(float x, float y) {
  return x + y;
}
inline float __fsub_rn(float x, float y) {
  return x - y;
}
inline float __fmul_rn(float x, float y) {
  return x * y;
}
inline float __fmaf_rn(float x, float y, float z) {
  return fmaf(x, y, z);
}

#define REINTERPRET(name, From, To)                                                                \
  inline To name(From value) {                                                                     \
    return __builtin_bit_cast(To, value);                                                          \
  }
REINTERPRET(__float_as_uint, float, unsigned)
REINTERPRET(__float_as_int, float, int)
REINTERPRET(__uint_as_float, unsigned, float)
REINTERPRET(__int_as_float, int, float)
REINTERPRET(__double_as_longlong, double, long long)
REINTERPRET(__longlong_as_double, long long, double)
#undef REINTERPRET

inline int __double2hiint(double value) {
  return (int)(__double_as_longlong(value) >> 32);
}
inline int __double2loint(double value) {
  return (int)__double_as_longlong(value);
}
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((long long)((unsigned long long)high << 32 | (unsigned)low));
}

// The GPU saturates, and takes NaN to 0.
#define TO_INTEGER(name, To, low, high, whole)                                                     \
  inline To name(double x) {                                                                       \
    return x != x ? 0 : (To)min(max(whole(x), low), high);                                         \
  }
#define ROUNDINGS(name, To, low, high)                                                             \
  TO_INTEGER(name##_rn, To, low, high, rint)                                                       \
  TO_INTEGER(name##_rz, To, low, high, trunc)                                                      \
  TO_INTEGER(name##_rd, To, low, high, floor)                                                      \
  TO_INTEGER(name##_ru, To, low, high, ceil)
ROUNDINGS(__float2int, int, -0x1p31, 0x1p31 - 1)
ROUNDINGS(__double2int, int, -0x1p31, 0x1p31 - 1)
ROUNDINGS(__float2uint, unsigned, 0.0, 0x1p32 - 1)
ROUNDINGS(__float2ll, long long, -0x1p63, 0x1p63 - 1024)
ROUNDINGS(__double2ll, long long, -0x1p63, 0x1p63 - 1024)
#undef ROUNDINGS
#undef TO_INTEGER
inline float __int2float_rn(int x) {
  return x;
}
inline float __uint2float_rn(unsigned x) {
  return x;
}

inline int __popc(unsigned x) {
  return __builtin_popcount(x);
}
inline int __ffs(int x) {
  return __builtin_ffs(x);
}
inline int __clz(int x) {
  return x ? __builtin_clz(x) : 32;
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return (unsigned long long)a * b >> 32;
}
inline int __mulhi(int a, int b) {
  return (long long)a * b >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> (shift & 31);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int at = 0; at < 32; at += 8)
    sum += (a >> at & 255) * (b >> at & 255);
  return sum;
}
inline int __dp4a(int a, int b, int sum) {
  for (int at = 0; at < 32; at += 8)
    sum += (signed char)(a >> at) * (signed char)(b >> at);
  return sum;
}
inline unsigned __dp2a_lo(unsigned a, unsigned b, unsigned sum) {
  return sum + (a & 65535) * (b & 255) + (a >> 16) * (b >> 8 & 255);
}
inline unsigned __dp2a_hi(unsigned a, unsigned b, unsigned sum) {
  return __dp2a_lo(a, b >> 16, sum);
}

#define PER_PART(name, bits, part)                                                                 \
  inline unsigned name(unsigned first, unsigned second) {                                          \
    unsigned result = 0, ones = (1u << bits) - 1;                                                  \
    for (int at = 0; at < 32; at += bits) {                                                        \
      unsigned a = first >> at & ones, b = second >> at & ones;                                    \
      result |= (part) << at;                                                                      \
    }                                                                                              \
    return result;                                                                                 \
  }
PER_PART(__vminu2, 16, min(a, b))
PER_PART(__vmaxu2, 16, max(a, b))
PER_PART(__vminu4, 8, min(a, b))
PER_PART(__vmaxu4, 8, max(a, b))
PER_PART(__vabsdiffu4, 8, max(a, b) - min(a, b))
PER_PART(__vsetne4, 8, a != b)
#undef PER_PART
