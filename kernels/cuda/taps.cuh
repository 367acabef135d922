// Where a resampled pixel's taps lie and what they weigh. Axis 0 is x and axis 1 is y.

enum Method { NEAREST, BILINEAR, BICUBIC, LANCZOS, AREA };

struct Centre {
  int whole;
  float fraction;
};

INLINE Centre centre_of(const SamplingParams &sampling, int axis, int index) {
  const long long position = sampling.origin[axis] + sampling.step[axis] * index;
  return {(int)(position >> 32), __uint_as_float((unsigned)position >> 9 | 0x3f800000) - 1.0f};
}

template <int MethodKind, bool Antialias>
struct Filter {
  // Taps outside the crop are dropped; otherwise they repeat its edge.
  static constexpr bool drops = Antialias || MethodKind == AREA;
  static constexpr int lobes = MethodKind == LANCZOS ? (Antialias ? 3 : 4) : MethodKind == BICUBIC ? 2 : 1;

  const SamplingParams &sampling;
  const int axis, first, last;
  float reach, narrowing;
  int count; // of taps, before the crop limits them

  INLINE Filter(const SamplingParams &sampling, int axis)
      : sampling(sampling), axis(axis), first(sampling.first[axis]), last(sampling.last[axis]) {
    const float step = (float)sampling.step[axis] * 0x1p-32f;
    const float widening = Antialias ? fmaxf(step, 1.0f) : 1.0f;
    reach = MethodKind == NEAREST ? 0.5f : MethodKind == AREA ? (step + 1.0f) / 2 : lobes * widening;
    narrowing = __fdividef(1.0f, MethodKind == AREA ? fminf(fmaxf(step, 0x1p-20f), 1.0f) : widening);
    count = (int)ceilf(2 * reach);
  }

  INLINE int start(Centre centre) const {
    return centre.whole + (int)floorf(centre.fraction - reach) + 1;
  }

  // The window: `length` samples within the crop that hold all of a pixel's taps.
  INLINE int length() const {
    return min(count, last - first + 1);
  }
  INLINE int window(int index) const {
    return clamp(start(centre_of(sampling, axis, index)), first, last + 1 - length());
  }

  INLINE float weight(Centre centre, int tap) const {
    const float distance = fabsf((float)(tap - centre.whole) - centre.fraction);
    const float x = distance * narrowing;
    if constexpr (MethodKind == BILINEAR) {
      return __saturatef(1.0f - x);
    } else if constexpr (MethodKind == BICUBIC) {
      constexpr float a = Antialias ? -0.5f : -0.75f;
      return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0.0f;
    } else if constexpr (MethodKind == LANCZOS) {
      constexpr float scale = lobes / 9.8696044f;
      return x < 1e-4f ? 1.0f : x < lobes ? __fdividef(scale * sinpif(x) * sinpif(x * (1.0f / lobes)), x * x) : 0.0f;
    } else if constexpr (MethodKind == AREA) {
      return __saturatef((reach - distance) * narrowing);
    } else {
      return 1.0f;
    }
  }

  // Writes the weights of pixel `index`'s window, `stride` apart, adding up to `total`.
  INLINE void weigh(int index, int window, float *weights, int stride, float total) const {
    const Centre centre = centre_of(sampling, axis, index);
    const int n = length();
    float sum = 0;
    _Pragma("unroll 1") for (int k = 0; k < n; k++) sum += weights[k * stride] = drops ? weight(centre, window + k) : 0.0f;
    if constexpr (!drops) {
      _Pragma("unroll 1") for (int tap = start(centre), end = tap + count; tap < end; tap++) {
        const float w = weight(centre, tap);
        weights[(clamp(tap, first, last) - window) * stride] += w;
        sum += w;
      }
    }
    const float scale = sum < 1e-6f ? 0.0f : __fdividef(total, sum);
    _Pragma("unroll 1") for (int k = 0; k < n; k++) weights[k * stride] *= scale;
    if (sum < 1e-6f)
      weights[(centre.whole < window ? 0 : n - 1) * stride] = total;
  }
};

// The input that the pixels of `r` read.
template <class F>
INLINE Rect footprint(const SamplingParams &sampling, Rect r) {
  const F x(sampling, 0), y(sampling, 1);
  return {x.window(r.x0), y.window(r.y0), x.window(r.x1 - 1) + x.length(), y.window(r.y1 - 1) + y.length(), sampling.from};
}
