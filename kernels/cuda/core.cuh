// What all device functions share.
//
// A device function is a type with `channels` and two members:
//   at<W, H>(context, position)  the W by H values from that position, in registers
//   want(context, rect)          announces the rectangle that a tile will ask for
// It composes by taking the function behind it as a template argument. Positions outside the
// picture are safe to ask for, and give values that nobody may use.

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); i++)

typedef unsigned long long Word;

extern __shared__ float4 arena[];

INLINE float *shared_floats(int offset) {
  return reinterpret_cast<float *>(arena) + offset;
}

template <int N>
struct Int {
  static constexpr int value = N;
};

template <int N, class F>
INLINE void repeat(F body) {
  if constexpr (N > 0) {
    repeat<N - 1>(body);
    body(Int<N - 1>());
  }
}

constexpr int lesser(int a, int b) {
  return a < b ? a : b;
}

constexpr int greater(int a, int b) {
  return a > b ? a : b;
}

constexpr int power_of_two_in(int n) {
  return n & -n;
}

constexpr int round_up(int n, int multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

INLINE int clamp(int value, int low, int high) {
  return min(max(value, low), high);
}

INLINE float at_least(float value, float low) {
  return fmaxf(value, low);
}

INLINE float at_most(float value, float high) {
  return fminf(value, high);
}

// The special function unit's own instructions, without the steps that keep tiny numbers.
#ifdef __CUDA_ARCH__
#define SPECIAL_FUNCTION(name, instruction, exactly)                                               \
  INLINE float name(float value) {                                                                 \
    asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(value));                                      \
    return value;                                                                                  \
  }
#else
#define SPECIAL_FUNCTION(name, instruction, exactly)                                               \
  INLINE float name(float value) {                                                                 \
    return exactly;                                                                                \
  }
#endif
SPECIAL_FUNCTION(quick_log2, "lg2", log2f(value))
SPECIAL_FUNCTION(quick_exp2, "ex2", exp2f(value))
SPECIAL_FUNCTION(quick_reciprocal, "rcp", 1 / value)

INLINE float quick_quotient(float dividend, float divisor) {
  return dividend * quick_reciprocal(divisor);
}

// 0 unless the base is above 0, which the exponent must be.
INLINE float raised(float base, float exponent) {
  return quick_exp2(exponent * quick_log2(at_least(base, 0)));
}

// Of a normal double, to a few units in the last place.
INLINE double quick_inverse(double value) {
#ifdef __CUDA_ARCH__
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(value));
  const double error = fma(-value, rough, 1.0);
  return fma(rough, fma(error, error, error), rough);
#else
  return 1 / value;
#endif
}

template <int W, int H, int C, class T = float>
struct Patch {
  T v[H][W][C];

  template <int PatchW, int PatchH>
  INLINE void put(int x, int y, const Patch<PatchW, PatchH, C, T> &patch) {
    EACH (j, PatchH)
      EACH (i, PatchW)
        EACH (c, C)
          v[y + j][x + i][c] = patch.v[j][i][c];
  }
};

// A coordinate that is known to be Phase modulo Modulus. That is what allows vector accesses.
template <int Modulus = 1, int Phase = 0>
struct Lattice {
  static constexpr int modulus = Modulus, phase = Phase & (Modulus - 1);
  template <int Distance>
  using Moved = Lattice<Modulus, phase + Distance>;
};

template <class LatticeX = Lattice<>, class LatticeY = Lattice<>, bool Inside = false>
struct Position {
  static constexpr bool inside = Inside;
  using X = LatticeX;
  using Y = LatticeY;
  int x, y, slot;

  template <int Dx, int Dy>
  INLINE auto moved() const {
    return Position<typename X::template Moved<Dx>, typename Y::template Moved<Dy>>{x + Dx, y + Dy,
                                                                                    slot};
  }
};

// Of a patch that is known to be in the picture.
using InsidePosition = Position<Lattice<>, Lattice<>, true>;

struct Rect {
  int x0, y0, x1, y1, slot;

  INLINE bool empty() const {
    return x1 <= x0 || y1 <= y0;
  }
};

// `rects` holds, for each function with a buffer in shared memory, what this tile wants of it.
struct Context {
  const char *argument;
  unsigned block; // among those that share the argument
  Rect rects[greater(N_BUFFERS, 1)];

  // A negative offset is the complement of one into the overflow. In the joint kernel, it is that
  // of a word that says how far before the argument the table lies.
  template <class T, int Offset>
  INLINE const T *table() const {
    if constexpr (Offset >= 0)
      return reinterpret_cast<const T *>(argument + Offset);
    else
#ifdef JOINT
      return reinterpret_cast<const T *>(argument - *table<unsigned, ~Offset>());
#else
      return reinterpret_cast<const T *>(table<GlobalParams, 0>()->overflow + ~Offset);
#endif
  }

  template <class T, int Offset>
  INLINE const T &params() const {
    return *table<T, Offset>();
  }

  template <int Buffer>
  INLINE void add_want(Rect more) {
    Rect &rect = rects[Buffer];
    if (rect.empty())
      rect = more;
    else if (!more.empty())
      rect = {min(rect.x0, more.x0), min(rect.y0, more.y0), max(rect.x1, more.x1),
              max(rect.y1, more.y1), rect.slot};
  }
};

// Keeps a value in a register. The compiler would rather work it out again in every iteration.
INLINE int held(int value) {
#ifdef __CUDA_ARCH__
  asm volatile("mov.b32 %0, %0;" : "+r"(value));
#endif
  return value;
}

// Shares the cells of a grid among the block's threads, or each group of Threads. A thread stays in
// its column, so that all that depends on x alone is worked out once.
template <int Threads = BLOCK_THREADS, class F>
INLINE void for_each_cell(int columns, int rows, F body) {
  const unsigned thread = Threads < BLOCK_THREADS ? threadIdx.x % Threads : threadIdx.x;
  const int across = clamp(columns, 1, Threads);
  const float per_column = __fdividef(1.0f, (float)across);
  const int top = held((int)(((float)thread + 0.5f) * per_column));
  const int down = held((int)((Threads + 0.5f) * per_column));
  const int left = held(top < down ? thread - top * across : columns);
  columns = held(columns);
  rows = held(rows);
  ROLLED for (int column = left; column < columns; column += Threads) {
    ROLLED for (int row = top; row < rows; row += down) body(column, row);
  }
}

// The same where cells are dear, so that no thread should stay idle.
template <class F>
INLINE void for_each_cell_evenly(int columns, int rows, F body) {
  const float per_column = __fdividef(1.0f, (float)columns);
  const int down = held((int)((BLOCK_THREADS + 0.5f) * per_column));
  const int across = held(BLOCK_THREADS - down * columns);
  int row = (int)(((float)threadIdx.x + 0.5f) * per_column), column = threadIdx.x - row * columns;
  ROLLED while (row < rows) {
    body(column, row);
    const bool wraps = column + across >= columns;
    column += wraps ? across - columns : across;
    row += down + wraps;
  }
}

// Count values that are loaded or stored at once.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T v[Count];
};
