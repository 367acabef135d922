// A separable convolution as two products with banded matrices, in half precision. It is warp-wide.
// The weights of a row and then of a column are at Table, followed by a factor and a bias for the
// result. In is a Stage, where a pixel's window starts at a distance of Dx and Dy.
//
// With one Part, the Stage holds halves. With two it holds codes, and every operand is the sum of a
// large half and a small one.

template <int Offset, int Table, class In, int Width, int Height, int Dx, int Dy, int Parts>
struct BandedStencil {
  static constexpr int channels = In::channels;
  static constexpr bool weighs = false, fills = false; // the Stage's barrier will do
  static constexpr int lead = Dx & 3;                  // columns that align the loads
  static constexpr int columns = round_up(lead + WARP_WIDTH + Width - 1, 4), rows = 16 + Height - 1;

  // Two values, as two halves for each part.
  using Pair = Vector<unsigned, Parts>;

  static INLINE Pair pair_of(float first, float second) {
    Pair pair = {two_halves(first, second)};
    if constexpr (Parts > 1)
      pair.v[1] =
          two_halves(first - half_to_float(pair.v[0]), second - half_to_float(pair.v[0] >> 16));
    return pair;
  }

  // As halves, two codes are 2^-6 + 2^-24 times their value: the high byte under the exponent of
  // 2^-6, and the low byte under none.
  static INLINE Pair pair_of(unsigned cells) {
    if constexpr (Parts > 1)
      return {__byte_perm(cells, 0x24, 0x4341), __byte_perm(cells, 0, 0x4240)};
    return {cells};
  }

  // The product of two small parts is too small to matter.
  static INLINE void multiply(float (&sums)[4], const Pair (&a)[4], const Pair (&b)[2]) {
    EACH (i, Parts)
      EACH (k, Parts - i)
        add_product(sums, {a[0].v[i], a[1].v[i], a[2].v[i], a[3].v[i]}, {b[0].v[k], b[1].v[k]});
  }

  // Entry i holds weights i and i + 1, and there are zeros around them. Each part has a table.
  template <int Axis>
  struct Weights {
    static constexpr int entries = (Axis ? Height : Width) + 2 * BAND_MARGIN;
    unsigned *first;

    INLINE Weights(const Context &context, int entry)
        : first(reinterpret_cast<unsigned *>(shared_floats(
              context.params<BufferParams, Offset>().tables[Axis] + BAND_MARGIN + entry))) {}

    INLINE Pair operator[](int i) const {
      Pair pair;
      EACH (part, Parts)
        pair.v[part] = first[part * entries + i];
      return pair;
    }
  };

  static INLINE void want(Context &context, Rect r) {
    In::want(context, {r.x0 + Dx - lead, r.y0 + Dy, r.x1 + Dx - lead + columns - WARP_WIDTH,
                       r.y1 + Dy + Height - 1, r.slot});
  }

  static INLINE void spread(Context &) {}
  static INLINE void fill(Context &) {}

  template <int Axis>
  static INLINE void weigh_axis(Context &context) {
    constexpr int size = Axis ? Height : Width, threads = BLOCK_THREADS / 2;
    const auto weight = [&](int i) {
      return i >= 0 && i < size ? context.table<float, Table>()[Axis * Width + i] : 0.0f;
    };
    ROLLED for (int i = (int)threadIdx.x % threads - BAND_MARGIN; i < size + BAND_MARGIN;
                i += threads) {
      const Pair pair = pair_of(weight(i), weight(i + 1));
      EACH (part, Parts)
        Weights<Axis>(context, i).first[part * Weights<Axis>::entries] = pair.v[part];
    }
  }

  static INLINE void weigh(Context &context) {
    if (threadIdx.x < BLOCK_THREADS / 2)
      weigh_axis<0>(context);
    else
      weigh_axis<1>(context);
  }

  // Calls body(first) for each block of 16. Up to Most are unrolled, and then a block's weights
  // stay in registers.
  template <int Size, int Most, class Body>
  static INLINE void in_blocks(Body body) {
    _Pragma("unroll (Size > 16 * Most ? 1 : Most)") for (int first = 0; first < Size; first += 16)
        body(first);
  }

  // Filters eight rows from `y`, to two rows for each of the lane's two columns.
  static INLINE void filter_rows(Context &context, int left, int y, Pair (&out)[channels][2]) {
    const Weights<0> weights(context, 4 * lane_place() - 2 * lane_group() - lead);
    float sums[channels][4] = {};
    in_blocks<columns, 5>([&](int k) {
      // Samples past the window have no weight, but must be numbers.
      const int x =
          left + (k + 16 > columns ? min(k + 4 * lane_place(), columns - 4) : k + 4 * lane_place());
      EACH (c, channels) {
        const uint2 cells = *reinterpret_cast<const uint2 *>(In::cell(context, x, y, c));
        multiply(sums[c], {weights[k], weights[k - 1], weights[k + 2], weights[k + 1]},
                 {pair_of(cells.x), pair_of(cells.y)});
      }
    });
    EACH (c, channels)
      EACH (i, 2)
        out[c][i] = pair_of(sums[c][2 * i], sums[c][2 * i + 1]);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    static_assert(W == 2 && H == 4);
    const int left = at.x + Dx - lead - 2 * lane_group(), top = at.y + Dy - H * lane_place();
    const Weights<1> weights(context,
                             2 * lane_place() - (lane_group() & 6) * 2 - (lane_group() & 1));
    float sums[2][channels][4] = {};
    in_blocks<rows, (Parts > 1 ? 1 : 3)>([&](int k) {
      Pair in[2][channels][2] = {};
      EACH (j, 2) {
        if (k + 8 * j < rows)
          filter_rows(context, left, top + min(k + 8 * j + lane_group(), rows - 1), in[j]);
      }
      EACH (j, 2)
        EACH (c, channels)
          multiply(sums[j][c], {in[0][c][0], in[0][c][1], in[1][c][0], in[1][c][1]},
                   {weights[k - 2 * j], weights[k - 2 * j + 8]});
    });
    const float *finish = context.table<float, Table>() + Width + Height;
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels) {
          out.v[j][i][c] = fmaf(sums[j / 2][c][2 * i + j % 2], finish[0], finish[1]);
        }
    return out;
  }
};
