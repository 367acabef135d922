// The functions of single pixels: above all, the affine map that does the colour arithmetic.

enum Clamp {
  NO_CLAMP,
  EXACT_CLAMP,
  FREE_CLAMP, // the map gives 0 to 1, which a multiply-add can clamp at no cost
};

// Terms and Ones have bit 4 * row + column set where the factor is not 0, and where it is 1.
template <int Offset, int Rows, int Terms, int Ones, int Biased, int ClampKind, class... In>
struct Affine {
  static constexpr int channels = Rows;

  template <class Input, int W, int H, class At>
  static INLINE void gather(Context &context, At at, Patch<W, H, 4> &all, int &column) {
    const auto patch = Input::template at<W, H>(context, at);
    EACH (j, H)
      EACH (i, W)
        EACH (c, Input::channels)
          all.v[j][i][column + c] = patch.v[j][i][c];
    column += Input::channels;
  }

  static INLINE float apply(const AffineParams &map, int row, const float (&in)[4]) {
    float sum = map.bias[row];
    bool started = Biased >> row & 1;
    if (!(Terms >> 4 * row & 15))
      return sum;
    EACH (c, 4) {
      if (!(Terms >> (4 * row + c) & 1))
        continue;
      const float factor = Ones >> (4 * row + c) & 1 ? 1.0f : map.matrix[row][c];
      sum = started ? fmaf(factor, in[c], sum) : factor * in[c];
      started = true;
    }
    return ClampKind == FREE_CLAMP    ? __saturatef(sum) * map.limit
           : ClampKind == EXACT_CLAMP ? fminf(fmaxf(sum, 0.0f), map.limit)
                                      : sum;
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, Rows> at(Context &context, At at) {
    Patch<W, H, 4> in = {};
    [[maybe_unused]] int column = 0;
    (gather<In>(context, at, in, column), ...);
    Patch<W, H, Rows> out;
    EACH (j, H)
      EACH (i, W)
        EACH (row, Rows) {
          out.v[j][i][row] = apply(context.params<AffineParams, Offset>(), row, in.v[j][i]);
        }
    return out;
  }

  static INLINE void want(Context &context, Rect rect) {
    (In::want(context, rect), ...);
  }
};

// F::apply changes the channels of one pixel.
template <class In, class F>
struct Pointwise {
  static constexpr int channels = In::channels;

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    auto patch = In::template at<W, H>(context, at);
    EACH (j, H)
      EACH (i, W)
        F::apply(context, patch.v[j][i]);
    return patch;
  }

  static INLINE void want(Context &context, Rect rect) {
    In::want(context, rect);
  }
};

template <class In>
struct Round : Pointwise<In, Round<In>> {
  static INLINE void apply(const Context &, float *pixel) {
    EACH (c, In::channels)
      pixel[c] = (pixel[c] + ROUNDER) - ROUNDER;
  }
};

template <int Offset, class In, int Function>
struct Mapped : Pointwise<In, Mapped<Offset, In, Function>> {
  static INLINE void apply(const Context &context, float *pixel) {
    apply_to_pixel(Function, &context.params<PixelParams, Offset>(), pixel);
  }
};

// Between values and 16-bit codes that have Fraction bits after the point.
template <class In, int Fraction, bool ToCodes>
struct FixedPoint : Pointwise<In, FixedPoint<In, Fraction, ToCodes>> {
  static INLINE void apply(const Context &, float *pixel) {
    constexpr float scale = 1 << Fraction;
    EACH (c, In::channels)
      pixel[c] = ToCodes ? fmaxf(pixel[c] * scale, 0.0f) : pixel[c] * (1 / scale);
  }
};
