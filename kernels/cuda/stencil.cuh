// Applies a function of stencils.cuh to a window of one input, or of two.

template <int Table, int Constants, int Sets, class Function, int Width, int Height, class In,
          class Second = In>
struct Stencil {
  static constexpr int channels = In::channels;

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const float *constants = context.table<float, Table>() + (unsigned)at.slot % Sets * Constants;
    // The second is the blurred one, which needs the registers.
    const auto second = Second::template at<W + Width - 1, H + Height - 1>(context, at);
    const auto in = In::template at<W + Width - 1, H + Height - 1>(context, at);
    Patch<W, H, channels> out;
    EACH (c, channels)
      EACH (j, H)
        EACH (i, W) {
          out.v[j][i][c] = Function::template apply<Width, Height>(
              [&](int x, int y) { return in.v[j + y][i + x][c]; },
              [&](int x, int y) { return second.v[j + y][i + x][c]; }, constants);
        }
    return out;
  }

  static INLINE void want(Context &context, Rect r) {
    r = {r.x0, r.y0, r.x1 + Width - 1, r.y1 + Height - 1, r.slot};
    In::want(context, r);
    Second::want(context, r);
  }
};

// A convolution in pieces of the kernel, so that neither code nor registers grow with its size.
template <int Table, int Constants, int Sets, int Width, int Height, class In>
struct Stencil<Table, Constants, Sets, stencils::convolve, Width, Height, In, In> {
  static constexpr int channels = In::channels;
  static constexpr int piece_width = Height == 1 && Width <= 33 ? Width : lesser(Width, 8);
  static constexpr int piece_height = Width == 1             ? (Height <= 33 ? Height : 8)
                                      : Width * Height <= 25 ? Height
                                                             : 1;

  // Row by row, so that each sample is used up as soon as it is loaded.
  template <int PieceW, int PieceH, int W, int H, class At>
  static INLINE void add_piece(Context &context, At at, const float *weights,
                               Patch<W, H, channels> &sum) {
    EACH (row, H + PieceH - 1) {
      const Position<typename At::X> from = {at.x, at.y + row, at.slot};
      const auto in = In::template at<W + PieceW - 1, 1>(context, from);
      EACH (j, H) {
        if (row - j < 0 || row - j >= PieceH)
          continue;
        EACH (c, channels)
          EACH (k, PieceW)
            EACH (i, W) {
              sum.v[j][i][c] =
                  fmaf(weights[(row - j) * Width + k], in.v[0][i + k][c], sum.v[j][i][c]);
            }
      }
    }
  }

  template <int PieceH, int W, int H, class At>
  static INLINE void add_rows(Context &context, At at, int y, const float *weights,
                              Patch<W, H, channels> &sum) {
    using From = Position<Lattice<lesser(At::X::modulus, 8), At::X::phase>>;
    constexpr int whole = Width / piece_width * piece_width;
    ROLLED for (int x = 0; x < whole; x += piece_width) add_piece<piece_width, PieceH>(
        context, From{at.x + x, at.y + y, at.slot}, weights + y * Width + x, sum);
    if constexpr (whole < Width)
      add_piece<Width - whole, PieceH>(context, From{at.x + whole, at.y + y, at.slot},
                                       weights + y * Width + whole, sum);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const float *weights = context.table<float, Table>() + (unsigned)at.slot % Sets * Constants;
    constexpr int whole = Height / piece_height * piece_height;
    Patch<W, H, channels> sum = {};
    ROLLED for (int y = 0; y < whole; y += piece_height)
        add_rows<piece_height>(context, at, y, weights, sum);
    if constexpr (whole < Height)
      add_rows<Height - whole>(context, at, whole, weights, sum);
    return sum;
  }

  static INLINE void want(Context &context, Rect r) {
    In::want(context, {r.x0, r.y0, r.x1 + Width - 1, r.y1 + Height - 1, r.slot});
  }
};
