// Any resampling filter of a RawTile's codes, as two products with banded matrices. It is
// warp-wide.
//
// Each product takes the high and the low bytes of the weights in turn, and sums integers. That
// along the rows is rounded to 16 bits, and is then already laid out as an operand of that down the
// columns.
//
// A run of Blocks along x stays in registers, and wider windows take more runs.

template <int Offset, int Table, int Buffer, class In, class F, int Blocks>
struct Banded {
  using Raw = RawTile<In>;
  using Across = Band<0>;
  using Down = Band<1>;
  static constexpr int channels = In::channels, zero = BandScale<F>::zero;
  static constexpr bool weighs = !Raw::is_staged, fills = false,
                        overshoots = BandScale<F>::overshoots;
  static_assert(sizeof(Across) == 4 * BAND_HEAD);

  static INLINE const SamplingParams &sampling(const Context &context) {
    return context.table<SamplingParams, Table>()[context.rects[Buffer].slot];
  }

  static INLINE void want(Context &context, Rect rect) {
    context.add_want<Buffer>(rect);
  }

  static INLINE Rect footprint(const Context &context) {
    const Rect r = context.rects[Buffer];
    const SamplingParams &s = sampling(context);
    const int2 first = Raw::origin(context, window_start(s, 0, r.x0), window_start(s, 1, r.y0));
    return {first.x, first.y, window_start(s, 0, r.x1 - 1) + s.length[0],
            window_start(s, 1, r.y1 - 1) + s.length[1], s.from};
  }

  // Luma and chroma are prepared side by side, by half of the block each.
  static constexpr int threads = BLOCK_THREADS / lesser(N_BUFFERS, 2);

  static INLINE bool prepares(const Context &context) {
    return warp_index() / (threads / 32) == Buffer % 2 && !context.rects[Buffer].empty();
  }

  static INLINE void spread(Context &context) {
    if (Raw::is_staged ? !context.rects[Buffer].empty() : prepares(context))
      Raw::template start<threads>(context, context.params<BufferParams, Offset>(),
                                   footprint(context));
  }

  static INLINE void weigh(Context &context) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect r = context.rects[Buffer];
    const int width = r.x1 - r.x0, height = r.y1 - r.y0, across = round_up(width, 32);
    if (!prepares(context))
      return;
    ROLLED for (int x = 32 * warp_index() % threads; x < across + height; x += threads) {
      const int y = x - across;
      if (y < 0)
        Across::make<F>(sampling(context), r.x0 + x, min(width - x, 32),
                        buffer.tables[0] + (unsigned)x / Across::pixels * buffer.entry_sizes[0],
                        buffer.entry_sizes[0], footprint(context).x0, 0, 1 << 8 << Raw::bits);
      else
        Down::make<F>(sampling(context), r.y0 + y, min(height - y, 32),
                      buffer.tables[1] + (unsigned)y / Down::pixels * buffer.entry_sizes[1],
                      buffer.entry_sizes[1], footprint(context).y0, buffer.margins[1], 256);
    }
  }

  static INLINE void fill(Context &) {}

  // Products of high and low bytes, by their rank.
  struct Sums {
    int top[4], middle[4], bottom[4];

    INLINE int in_256ths(int i) const {
      return top[i] * 256 + middle[i] + (bottom[i] >> 8);
    }
  };

  struct RowWeights {
    uint4 high[Blocks], low[Blocks];
    Vector<int, 2> multipliers;
  };

  // Of a block's 16 rows, a lane gets four for each of its two columns.
  template <int Channel>
  static INLINE Octets filter_rows(const BufferParams &buffer, int x, int y,
                                   const RowWeights &weights) {
    unsigned pairs[2][2];
    EACH (j, 2) {
      Sums sums = {};
      EACH (k, Blocks) {
        const Octets in = Raw::template octets<Channel>(buffer, x + 32 * k, y + 8 * j);
        add_product<overshoots>(sums.top, weights.high[k], in.high);
        add_product<false>(sums.middle, weights.low[k], in.high);
        if constexpr (Raw::has_low_bytes) {
          add_product<overshoots>(sums.middle, weights.high[k], in.low);
          add_product<false>(sums.bottom, weights.low[k], in.low);
        }
      }
      const auto scaled = [&](int i) {
        return (unsigned)sums.in_256ths(i) * weights.multipliers.v[i / 2] + (zero << 16 | 1 << 15);
      };
      EACH (i, 2)
        pairs[i][j] = __byte_perm(scaled(2 * i), scaled(2 * i + 1), 0x7362);
    }
    const auto bytes = [&](int which) {
      return uint2{__byte_perm(pairs[0][0], pairs[0][1], which),
                   __byte_perm(pairs[1][0], pairs[1][1], which)};
    };
    return {bytes(0x7632), bytes(0x5410)};
  }

  // Filters without lobes can spare the product of the low bytes.
  static INLINE void add_down(Sums &sums, Octets in, uint2 weights) {
    add_product<overshoots>(sums.top, in.high, weights.x);
    if constexpr (overshoots) {
      add_product<false>(sums.middle, in.high, weights.y);
      add_product<true>(sums.middle, in.low, weights.x);
      add_product<false>(sums.bottom, in.low, weights.y);
    } else {
      add_product<false>(sums.middle, uint4{in.low.x, in.low.y, in.high.x, in.high.y}, weights);
    }
  }

  // More channels at once would not fit in the registers.
  template <int First, int Count = lesser(channels - First, 2)>
  static INLINE void filter_channels(const BufferParams &buffer, const Across &across,
                                     const Down &down, Patch<2, 2, channels> &out) {
    Sums sums[Count] = {};
    float zeros = 0;
    in_runs<32 * Blocks>(across.count, [&](int x) {
      RowWeights along;
      along.multipliers =
          reinterpret_cast<const Vector<int, 2> *>(across.multipliers)[lane_group()];
      EACH (k, Blocks) {
        along.high[k] = across.operands<uint4>()[2 * x + 64 * k];
        along.low[k] = across.operands<uint4>()[2 * x + 64 * k + 32];
      }
      zeros += zero;
      const int left = across.start + x + 8 * lane_place(), top = down.start + lane_group();
      in_runs<16>(down.count, [&](int y) {
        const uint2 weights = down.operands<uint2>()[2 * y];
        repeat<Count>([&](auto index) {
          constexpr int c = decltype(index)::value;
          add_down(sums[c], filter_rows<First + c>(buffer, left, top + y, along), weights);
        });
      });
    });
    const auto columns = reinterpret_cast<const Vector<float, 2> *>(across.factors)[lane_group()];
    const auto lines = reinterpret_cast<const Vector<float, 2> *>(down.factors)[lane_place()];
    EACH (c, Count)
      EACH (j, 2)
        EACH (i, 2) {
          const float sum = sums[c].in_256ths(2 * i + j);
          out.v[j][i][First + c] = overshoots ? fmaf(sum, lines.v[j], -zeros) * columns.v[i]
                                              : sum * (lines.v[j] * columns.v[i]);
        }
    if constexpr (First + Count < channels)
      filter_channels<First + Count>(buffer, across, down, out);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    static_assert(W == 2 && H == 2);
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect r = context.rects[Buffer];
    const unsigned x = at.x - 2 * lane_group() - r.x0, y = at.y - H * lane_place() - r.y0;
    Patch<W, H, channels> out;
    filter_channels<0>(buffer,
                       *reinterpret_cast<Across *>(shared_floats(
                           buffer.tables[0] + x / Across::pixels * buffer.entry_sizes[0])),
                       *reinterpret_cast<Down *>(shared_floats(
                           buffer.tables[1] + y / Down::pixels * buffer.entry_sizes[1])),
                       out);
    return out;
  }
};
