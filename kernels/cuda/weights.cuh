// Where a resampled pixel's taps lie and what they weigh. Axis 0 is x and axis 1 is y.

enum Method { NEAREST, BILINEAR, BICUBIC, LANCZOS, AREA };

// A pixel's first tap, and how far its filter has slid past that.
struct FirstTap {
  int index;
  float fraction;
};

INLINE FirstTap first_tap(const SamplingParams &sampling, int axis, int pixel) {
  const long long position = sampling.origin[axis] + sampling.scale[axis] * pixel;
  return {(int)(position >> 32), __uint_as_float((unsigned)position >> 9 | 0x3f800000) - 1.0f};
}

// The start of a pixel's window: `length` samples within the crop that hold all of its taps.
INLINE int window_start(const SamplingParams &sampling, int axis, int pixel) {
  return clamp(first_tap(sampling, axis, pixel).index, sampling.first[axis],
               sampling.last[axis] + 1 - sampling.length[axis]);
}

// Calls body(first) for each run of taps. The last run may reach past `count`.
template <int Run, class Body>
INLINE void in_runs(int count, Body body) {
  int done = 0;
  ROLLED do {
    body(done);
  }
  while ((done += Run) < count)
    ;
}

// The weights of one pixel along one axis.
template <int MethodKind, bool Antialias>
struct Filter {
  // Taps outside the crop are dropped; otherwise they repeat its edge.
  static constexpr bool drops = Antialias || MethodKind == AREA;
  static constexpr int lobes = MethodKind == LANCZOS   ? (Antialias ? 3 : 4)
                               : MethodKind == BICUBIC ? 2
                                                       : 1;
  // Under this total no tap has any weight, and the nearest sample stands in.
  static constexpr float negligible = 1e-6f;

  FirstTap tap;
  int first, last, window, length;
  float reach, narrowing;

  INLINE Filter(const SamplingParams &s, int axis, int pixel)
      : tap(first_tap(s, axis, pixel)), first(s.first[axis]), last(s.last[axis]),
        window(window_start(s, axis, pixel)), length(s.length[axis]) {
    const float scale = (float)s.scale[axis] * 0x1p-32f;
    const float widening = Antialias ? fmaxf(scale, 1.0f) : 1.0f;
    reach = MethodKind == AREA ? (scale + 1.0f) / 2 : lobes * widening;
    narrowing =
        __fdividef(1.0f, MethodKind == AREA ? fminf(fmaxf(scale, 0x1p-20f), 1.0f) : widening);
  }

  // From the pixel's centre to a sample.
  INLINE float offset(int sample) const {
    return (float)(sample - tap.index + 1) - reach - tap.fraction;
  }

  INLINE int nearest_end() const {
    return offset(window) > 0 ? window : window + length - 1;
  }

  INLINE float weight(float offset) const {
    const float x = fabsf(offset) * narrowing;
    if constexpr (MethodKind == BILINEAR) {
      return __saturatef(1.0f - x);
    } else if constexpr (MethodKind == BICUBIC) {
      constexpr float a = Antialias ? -0.5f : -0.75f;
      return x < 1   ? ((a + 2) * x - (a + 3)) * x * x + 1
             : x < 2 ? a * (x - 1) * (x - 2) * (x - 2)
                     : 0.0f;
    } else if constexpr (MethodKind == LANCZOS) {
      // The quick sine is off by 4e-7: too much near 0, and where the weight is to be just 0.
      constexpr float pi = 3.14159265f, curvature = pi * pi / 6 * (1 + 1.0f / (lobes * lobes));
      const float whole = x + ROUNDER, rest = x - (whole - ROUNDER);
      const float sine =
          __uint_as_float(__float_as_uint(__sinf(pi * rest)) ^ __float_as_uint(whole) << 31);
      const float tail = __fdividef(lobes / (pi * pi) * sine * __sinf(pi / lobes * x), x * x);
      return x < 0.02f ? 1.0f - curvature * x * x : x < lobes ? tail : 0.0f;
    } else {
      return __saturatef((reach - fabsf(offset)) * narrowing);
    }
  }

  // Of a sample in the window, with that of the taps for which it stands.
  INLINE float weight_of(int sample) const {
    if (drops || (sample > first && sample < last))
      return weight(offset(sample));
    float sum = 0;
    ROLLED for (int k = tap.index; k < tap.index + 2 * lobes; k++) sum +=
        clamp(k, first, last) == sample ? weight(offset(k)) : 0.0f;
    return sum;
  }

  // Writes the window's weights, adding up to `total`, and zeros up to a whole number of runs.
  template <int Run>
  INLINE void weigh(float *weights, float total) const {
    float sum = 0;
    in_runs<Run>(length, [&](int done) {
      const float start = offset(window + done);
      EACH (k, Run)
        sum += weights[done + k] = drops && done + k < length ? weight(start + k) : 0.0f;
    });
    ROLLED for (int k = 0; !drops && k < 2 * lobes; k++) {
      const float w = weight(offset(tap.index + k));
      weights[clamp(tap.index + k, first, last) - window] += w;
      sum += w;
    }
    const float factor = sum < negligible ? 0.0f : __fdividef(total, sum);
    in_runs<Run>(length, [&](int done) {
      EACH (k, Run)
        weights[done + k] *= factor;
    });
    if (sum < negligible)
      weights[nearest_end() - window] = total;
  }
};
