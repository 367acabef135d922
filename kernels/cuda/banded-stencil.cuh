// A separable convolution as two products with banded matrices, in half precision. It is warp-wide.
// The weights of a row and then of a column are at Table, followed by a factor and a bias for the
// result. In is a Stage of halves, where a pixel's window starts at a distance of Dx and Dy.

template <int Offset, int Table, class In, int Width, int Height, int Dx, int Dy>
struct BandedStencil {
  static constexpr int channels = In::channels;
  static constexpr bool weighs = true, fills = false;
  static constexpr int lead = Dx & 3; // columns that align the loads
  static constexpr int columns = round_up(lead + WARP_WIDTH + Width - 1, 4), rows = 16 + Height - 1;

  // Entry i holds weights i and i + 1, and there are zeros around them.
  static INLINE unsigned *pairs(const Context &context, int axis) {
    return reinterpret_cast<unsigned *>(
        shared_floats(context.params<BufferParams, Offset>().tables[axis] + BAND_MARGIN));
  }

  static INLINE void want(Context &context, Rect r) {
    In::want(context, {r.x0 + Dx - lead, r.y0 + Dy, r.x1 + Dx - lead + columns - WARP_WIDTH,
                       r.y1 + Dy + Height - 1, r.slot});
  }

  static INLINE void spread(Context &) {}
  static INLINE void fill(Context &) {}

  static INLINE void weigh(Context &context) {
    const int axis = threadIdx.x / (BLOCK_THREADS / 2), size = axis ? Height : Width;
    const auto weight = [&](int i) {
      return i >= 0 && i < size ? context.table<float, Table>()[axis * Width + i] : 0.0f;
    };
    ROLLED for (int i = (int)threadIdx.x % (BLOCK_THREADS / 2) - BAND_MARGIN;
                i < size + BAND_MARGIN; i += BLOCK_THREADS / 2) pairs(context, axis)[i] =
        two_halves(weight(i), weight(i + 1));
  }

  // Calls body(first) for each block of 16. Unrolled, a block's weights stay in registers.
  template <int Size, class Body>
  static INLINE void in_blocks(Body body) {
    _Pragma("unroll (Size > 48 ? 1 : 3)") for (int first = 0; first < Size; first += 16)
        body(first);
  }

  // Filters eight rows from `y`, to two rows for each of the lane's two columns.
  static INLINE void filter_rows(Context &context, int left, int y, unsigned (&out)[channels][2]) {
    const unsigned *weights = pairs(context, 0) + 4 * lane_place() - 2 * lane_group() - lead;
    float sums[channels][4] = {};
    in_blocks<columns>([&](int k) {
      // Samples past the window have no weight, but must be numbers.
      const int x =
          left + (k + 16 > columns ? min(k + 4 * lane_place(), columns - 4) : k + 4 * lane_place());
      EACH (c, channels)
        add_product(sums[c], {weights[k], weights[k - 1], weights[k + 2], weights[k + 1]},
                    *reinterpret_cast<const uint2 *>(In::cell(context, x, y, c)));
    });
    EACH (c, channels)
      EACH (i, 2)
        out[c][i] = two_halves(sums[c][2 * i], sums[c][2 * i + 1]);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    static_assert(W == 2 && H == 4);
    const int left = at.x + Dx - lead - 2 * lane_group(), top = at.y + Dy - H * lane_place();
    const unsigned *weights =
        pairs(context, 1) + 2 * lane_place() - (lane_group() & 6) * 2 - (lane_group() & 1);
    float sums[2][channels][4] = {};
    in_blocks<rows>([&](int k) {
      unsigned in[2][channels][2] = {};
      EACH (j, 2) {
        if (k + 8 * j < rows)
          filter_rows(context, left, top + min(k + 8 * j + lane_group(), rows - 1), in[j]);
      }
      EACH (j, 2)
        EACH (c, channels)
          add_product(sums[j][c], {in[0][c][0], in[0][c][1], in[1][c][0], in[1][c][1]},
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
