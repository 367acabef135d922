// CUDA C++'s built-in words for the host compiler. Like NVRTC, it offers no standard header.
#pragma once

#include "abi.h"

#define __global__
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_trap())

typedef __SIZE_TYPE__ size_t;

#include "device-math.h"

#define VECTORS(name, T)                                                                           \
  struct name##1 {                                                                                 \
    T x;                                                                                           \
  };                                                                                               \
  struct alignas(2 * sizeof(T)) name##2 {                                                          \
    T x, y;                                                                                        \
  };                                                                                               \
  struct name##3 {                                                                                 \
    T x, y, z;                                                                                     \
  };                                                                                               \
  struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 {                                     \
    T x, y, z, w;                                                                                  \
  };                                                                                               \
  inline name##1 make_##name##1(T x) {                                                             \
    return {x};                                                                                    \
  }                                                                                                \
  inline name##2 make_##name##2(T x, T y) {                                                        \
    return {x, y};                                                                                 \
  }                                                                                                \
  inline name##3 make_##name##3(T x, T y, T z) {                                                   \
    return {x, y, z};                                                                              \
  }                                                                                                \
  inline name##4 make_##name##4(T x, T y, T z, T w) {                                              \
    return {x, y, z, w};                                                                           \
  }
VECTORS(char, signed char)
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
VECTORS(float, float)
VECTORS(double, double)
#undef VECTORS

// The only shared memory there is.
float4 arena[(emulator::kMaxSharedBytes + emulator::kSharedGuardBytes) / sizeof(float4)];

namespace emulator {

inline Machine machine;

template <unsigned... I>
struct Indices {};

template <class... A, unsigned... I>
inline void call(void (*kernel)(A...), void *const *arguments, Indices<I...>) {
  kernel(*static_cast<const A *>(arguments[I])...);
}

template <auto kernel, class... A>
Kernel describe(void (*)(A...)) {
  auto run = [](void *const *arguments) {
    call(kernel, arguments, Indices<__integer_pack(sizeof...(A))...>());
  };
  return {&machine, (unsigned char *)arena, run, sizeof...(A), {sizeof(A)...}, {alignof(A)...}};
}

inline unsigned lane() {
  const Index &at = machine.thread, &size = machine.block_size;
  return (at.x + size.x * (at.y + size.y * at.z)) % kWarpSize;
}

// Reads lane `from` of the caller's group of `width`, or the caller's own value outside of it.
template <class T>
T shuffle(unsigned mask, T value, int from, int width) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const unsigned long long *lanes = machine.exchange(mask, bits);
  if (from >= 0 && from < width)
    __builtin_memcpy(&value, &lanes[lane() / width * width + from], sizeof value);
  return value;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const unsigned long long *lanes = machine.exchange(mask, value);
  for (unsigned i = 0; i < kWarpSize; i++)
    if (mask >> i & 1 && i != lane())
      value = combine(value, (T)lanes[i]);
  return value;
}

// Keeps an argument from taking part in deducing T.
template <class T>
struct Same {
  typedef T Type;
};

} // namespace emulator

#define EMULATE_KERNEL(name)                                                                       \
  extern "C" {                                                                                     \
  __attribute__((visibility("default"))) emulator::Kernel emulated_##name =                        \
      emulator::describe<name>(name);                                                              \
  }

#define threadIdx (emulator::machine.thread)
#define blockIdx (emulator::machine.block)
#define blockDim (emulator::machine.block_size)
#define gridDim (emulator::machine.grid_size)
constexpr int warpSize = emulator::kWarpSize;

extern "C" int printf(const char *format, ...);
inline void *memcpy(void *to, const void *from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
inline void __trap() {
  __builtin_trap();
}
inline void __nanosleep(unsigned) {}
inline long long clock64() {
  static long long now;
  return now += 1000;
}

inline void __syncthreads() {
  emulator::machine.barrier(false);
}
inline int __syncthreads_count(int vote) {
  return emulator::machine.barrier(vote);
}
inline int __syncthreads_or(int vote) {
  return __syncthreads_count(vote) != 0;
}
inline int __syncthreads_and(int vote) {
  return __syncthreads_count(!vote) == 0;
}
inline void __syncwarp(unsigned mask = ~0u) {
  emulator::machine.exchange(mask, 0);
}
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

#define SHUFFLE(name, from)                                                                        \
  template <class T>                                                                               \
  T name(unsigned mask, T value, int by, int width = warpSize) {                                   \
    [[maybe_unused]] int own = emulator::lane() % width;                                           \
    return emulator::shuffle(mask, value, from, width);                                            \
  }
SHUFFLE(__shfl_sync, by &(width - 1))
SHUFFLE(__shfl_up_sync, own - by)
SHUFFLE(__shfl_down_sync, own + by)
SHUFFLE(__shfl_xor_sync, own ^ by)
#undef SHUFFLE

#define REDUCE(name, result)                                                                       \
  template <class T>                                                                               \
  T name(unsigned mask, T value) {                                                                 \
    return emulator::reduce(mask, value, [](T a, T b) { return result; });                         \
  }
REDUCE(__reduce_add_sync, a + b)
REDUCE(__reduce_or_sync, a | b)
REDUCE(__reduce_min_sync, min(a, b))
REDUCE(__reduce_max_sync, max(a, b))
#undef REDUCE

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __reduce_or_sync(mask, (vote ? 1u : 0u) << emulator::lane());
}
inline int __any_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, !vote) == 0;
}

#include "device-matrix.h"

// One thread runs at a time, so nothing needs to be atomic.
#define ATOMIC(name, result)                                                                       \
  template <class T>                                                                               \
  T name(T *address, typename emulator::Same<T>::Type value) {                                     \
    T old = *address;                                                                              \
    *address = result;                                                                             \
    return old;                                                                                    \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicAnd, old &value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
#undef ATOMIC

template <class T>
T atomicCAS(T *address, typename emulator::Same<T>::Type expected,
            typename emulator::Same<T>::Type value) {
  return atomicExch(address, *address == expected ? value : *address);
}

#define LOAD(name)                                                                                 \
  template <class T>                                                                               \
  T name(const T *address) {                                                                       \
    return *address;                                                                               \
  }
#define STORE(name)                                                                                \
  template <class T>                                                                               \
  void name(T *address, typename emulator::Same<T>::Type value) {                                  \
    *address = value;                                                                              \
  }
LOAD(__ldg)
LOAD(__ldca)
LOAD(__ldcg)
LOAD(__ldcs)
LOAD(__ldcv)
STORE(__stcg)
STORE(__stcs)
STORE(__stwt)
#undef LOAD
#undef STORE
