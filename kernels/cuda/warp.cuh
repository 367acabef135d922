// Samples its inputs wherever a map says. They have no buffers, and their channels are laid end to
// end. Input number Chroma, if there is one, is subsampled.

// A position with WARP_ORIGIN added, which leaves the whole part in the high word and the fraction
// in the low. Infinities and NaN have a whole part far outside any picture.
struct WarpCoordinate {
  double value;

  INLINE int whole() const {
    return __double2hiint(value) - __double2hiint(WARP_ORIGIN);
  }
  INLINE float fraction_of(float total) const {
    return (float)(unsigned)__double2loint(value) * (total * 0x1p-32f);
  }
  INLINE WarpCoordinate near_picture(int size) const {
    const int zero = __double2hiint(WARP_ORIGIN);
    return {__hiloint2double(
        clamp(__double2hiint(value), zero - WARP_OUTSIDE, zero + size - 1 + WARP_OUTSIDE),
        __double2loint(value))};
  }
};

// The taps along one axis, whose weights add up to `total`.
template <int Taps>
struct WarpTaps {
  int first;
  float weight[Taps];

  INLINE WarpTaps(WarpCoordinate at, float total) : first(at.whole()) {
    if constexpr (Taps == 2) {
      weight[1] = at.fraction_of(total);
      weight[0] = total - weight[1];
    } else {
      first = warp_taps({first, at.fraction_of(1)}, Taps, weight);
      EACH (k, Taps)
        weight[k] *= total;
    }
  }

  // Returns the weight that is left.
  INLINE float drop_outside(int size) {
    float left = 0;
    EACH (k, Taps)
      left += weight[k] = (unsigned)(first + k) < (unsigned)size ? weight[k] : 0.0f;
    return left;
  }
};

template <int Offset, int Table, int Taps, int Lens, int Chroma, int ShiftX, int ShiftY,
          class... In>
struct Warped {
  static constexpr int channels = (In::channels + ...);
  using Line = WarpTaps<Taps>;
  using Sums = float[channels];

  struct Point {
    WarpCoordinate x, y;
  };

  static INLINE Point locate(const WarpParams &p, const WarpMapParams &map, bool divides, double x,
                             double y) {
    const WarpPoint point = warp_locate_as(&map, Lens, &p.lens, divides, x, y);
    return {{point.is_in_front ? point.x + WARP_ORIGIN : 0}, {point.y + WARP_ORIGIN}};
  }

  // Whether all taps of every input lie in the picture.
  static INLINE bool is_inside(const WarpParams &p, Point at) {
    constexpr int margin = Taps > 2 ? 2 : 1;
    return ((unsigned)at.x.whole() - (margin << ShiftX) <
            max(p.size[0] - (2 * margin << ShiftX), 0)) &
           ((unsigned)at.y.whole() - (margin << ShiftY) <
            max(p.size[1] - (2 * margin << ShiftY), 0));
  }

  // Adds `share` of the input's sample. As in Unscaled, codes are converted by the weights. A tap
  // outside still loads, so that all loads are in flight together.
  template <class Input, bool Inside>
  static INLINE void add(Context &context, Point at, bool is_chroma, int slot, float share,
                         float *sums) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const int *size = is_chroma ? p.chroma_size : p.size;
    if (is_chroma)
      at = {{fma(at.x.value, 1.0 / (1 << ShiftX), p.chroma_origin[0])},
            {fma(at.y.value, 1.0 / (1 << ShiftY), p.chroma_origin[1])}};
    Line x(at.x, gives_codes<Input> ? 0x1p32f : 1),
        y(at.y, gives_codes<Input> ? 0x1p117f * share : share);
    Patch<Taps, Taps, Input::channels> in;
    if constexpr (Inside) {
      in =
          Unscaled<Input>::template at<Taps, Taps>(context, InsidePosition{x.first, y.first, slot});
    } else {
      if (!is_chroma) {
        x.drop_outside(size[0]);
        y.drop_outside(size[1]);
      }
      EACH (v, Taps)
        EACH (u, Taps) {
          const InsidePosition tap = {clamp(x.first + u, 0, size[0] - 1),
                                      clamp(y.first + v, 0, size[1] - 1), slot};
          in.put(u, v, Unscaled<Input>::template at<1, 1>(context, tap));
        }
    }
    EACH (v, Taps)
      EACH (c, Input::channels) {
        float row = x.weight[0] * in.v[v][0][c];
        EACH (u, Taps - 1)
          row = fmaf(x.weight[u + 1], in.v[v][u + 1][c], row);
        sums[c] = fmaf(y.weight[v], row, sums[c]);
      }
  }

  template <bool Inside>
  static INLINE void add_inputs(Context &context, Point at, int slot, float share,
                                float chroma_share, Sums &sums) {
    int input = 0, column = 0;
    ((add<In, Inside>(context, at, input == Chroma, slot, input == Chroma ? chroma_share : share,
                      sums + column),
      input++, column += In::channels),
     ...);
  }

  static INLINE void add_near_edge(Context &context, Point at, int slot, float share, Sums &sums) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    at = {at.x.near_picture(p.size[0]), at.y.near_picture(p.size[1])};
    const float shown =
        Line(at.x, 1).drop_outside(p.size[0]) * Line(at.y, share).drop_outside(p.size[1]);
    EACH (c, channels)
      sums[c] = fmaf(p.color[c], share - shown, sums[c]);
    if (shown != 0)
      add_inputs<false>(context, at, slot, share, shown, sums);
  }

  static INLINE void any_pixel(Context &context, const WarpMapParams &map, int x, int y,
                               Sums &sums) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const double step = p.steps[map.samples];
    const float share = (float)(step * step);
    EACH (c, channels)
      sums[c] = map.samples ? 0.0f : p.color[c];
    ROLLED for (int row = 0; row < map.samples; row++) {
      ROLLED for (int column = 0; column < map.samples; column++) {
        const Point at = locate(p, map, true, x + (column + 0.5) * step, y + (row + 0.5) * step);
        if (is_inside(p, at))
          add_inputs<true>(context, at, map.from, share, share, sums);
        else
          add_near_edge(context, at, map.from, share, sums);
      }
    }
  }

  // Only the usual patch is unrolled: that with one sample a pixel, and no tap outside.
  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const WarpMapParams &map = context.table<WarpMapParams, Table>()[at.slot];
    Patch<W, H, channels> out = {};
    Point points[W * H];
    const auto locate_all = [&](bool divides) {
      EACH (k, W * H)
        points[k] = locate(p, map, divides, at.x + (k % W + 0.5), at.y + (k / W + 0.5));
    };
    if (map.divides)
      locate_all(true);
    else
      locate_all(false);
    bool is_usual = map.samples == 1;
    EACH (k, W * H)
      is_usual &= is_inside(p, points[k]);
    if (is_usual) {
      EACH (k, W * H)
        add_inputs<true>(context, points[k], map.from, 1, 1, out.v[k / W][k % W]);
      return out;
    }
    ROLLED for (unsigned pixel = 0; pixel < W * H; pixel++) {
      Sums sums;
      any_pixel(context, map, at.x + pixel % W, at.y + pixel / W, sums);
      EACH (k, W * H)
        EACH (c, channels)
          out.v[k / W][k % W][c] = k == pixel ? sums[c] : out.v[k / W][k % W][c];
    }
    return out;
  }

  static INLINE void want(Context &, Rect) {}
};
