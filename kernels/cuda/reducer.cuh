// A reducer: a thread's share of a tuple of reductions. reduce.cuh joins the threads' shares.

enum Combine { GREATER_KEY, GREATER_WORD, ADD_WHOLE, ADD_REAL };

// Orders floats as unsigned numbers.
INLINE unsigned order_key(float value) {
  const unsigned bits = __float_as_uint(value + 0.0f);
  return bits >> 31 ? ~bits : bits | 0x80000000;
}

// Words has a bit for each of WORD_LEAST ... that is needed. Bits is 0 for floats. With Locates,
// the extremes carry their position.
template <int Offset, int Channels, int Bits, int Words, bool Locates, bool Histogram>
struct ThreadReducer {
  static constexpr bool has(int word) {
    return Words >> word & 1;
  }
  static constexpr int count_below(int word) {
    return word == 0 ? 0 : has(word - 1) + count_below(word - 1);
  }
  static constexpr int per_channel = count_below(N_WORDS), words = Channels * per_channel;
  static constexpr int bins = Histogram ? Channels * HISTOGRAM_BINS : 0;

  static constexpr int combine(int index) {
    const int place = index % greater(per_channel, 1);
    if (place < count_below(WORD_SUM))
      return Locates ? GREATER_WORD : GREATER_KEY;
    if (place < count_below(WORD_NONZERO))
      return Bits ? ADD_WHOLE : ADD_REAL;
    return place < count_below(WORD_CHANGE) ? ADD_WHOLE : ADD_REAL;
  }

  struct Channel {
    unsigned least_code = LEAST_KEY_BASE, greatest_code = 0, nonzero = 0, below = 0;
    float least = __uint_as_float(0x7fffffff), greatest = __uint_as_float(0x7fffffff);
    Word located[2] = {}, whole_sum = 0, whole_squares = 0;
    Moments moments;
    FloatSum change;
  } channels[Channels];

  static INLINE const ReducerParams &params(const Context &context) {
    return context.params<ReducerParams, Offset>();
  }
  static INLINE unsigned *shared_bins(const Context &context) {
    return reinterpret_cast<unsigned *>(shared_floats(params(context).shared_bins));
  }

  static INLINE void locate(Channel &totals, bool greatest, unsigned key, unsigned index) {
    totals.located[greatest] = max(totals.located[greatest], (Word)key << 32 | ~index);
  }

  // Within a patch, a code's key and its inverted place fit in 32 bits together.
  struct PatchTotals {
    unsigned sum, squares, located[2];
  };

  INLINE void add_code(const Context &context, int c, unsigned code, int place,
                       PatchTotals &patch) {
    Channel &totals = channels[c];
    totals.least_code = min(totals.least_code, code);
    totals.greatest_code = max(totals.greatest_code, code);
    patch.located[0] = max(patch.located[0], (LEAST_KEY_BASE - code) * 256 + (255 - place));
    patch.located[1] = max(patch.located[1], (GREATEST_KEY_BASE + code) * 256 + (255 - place));
    patch.sum += code;
    if (Bits > 12)
      totals.whole_squares += code * code;
    else
      patch.squares += code * code;
    totals.nonzero += code != 0;
    if (Histogram)
      atomicAdd(shared_bins(context) + c * HISTOGRAM_BINS + (code >> greater(Bits - 8, 0)), 1u);
  }

  INLINE void add_value(const Context &context, int c, float value, unsigned index) {
    const ReducerParams &settings = params(context);
    Channel &totals = channels[c];
    totals.least = fminf(totals.least, value);
    totals.greatest = fmaxf(totals.greatest, value);
    totals.nonzero += value != 0;
    totals.below += value < settings.threshold;
    if (value != value)
      return;
    locate(totals, false, ~order_key(value), index);
    locate(totals, true, order_key(value), index);
    const float bin =
        fminf(fmaxf((value - settings.bin_origin) * settings.bin_scale, 0.0f), HISTOGRAM_BINS - 1);
    if (Histogram)
      atomicAdd(shared_bins(context) + c * HISTOGRAM_BINS + (int)bin, 1u);
  }

  // Saves a patch of one channel, Unit values at a time, and returns its distance from what was
  // there. The stores depend on the loads: one that meets a line on its way into the cache holds up
  // the whole multiprocessor.
  template <int Unit, bool Whole, int W, int H>
  static INLINE float exchange(float *saved, const Patch<W, H, Channels, unsigned> &patch,
                               int width, int columns, int rows) {
    using Values = Vector<float, Unit>;
    const auto each_unit = [&](auto body) {
      EACH (j, H)
        EACH (u, W / Unit)
          if (Whole || (u * Unit < columns && j < rows))
            body(j, u, reinterpret_cast<Values *>(saved + j * width)[u]);
    };
    Values values[H][W / Unit];
    float change = 0;
    each_unit([&](int j, int u, const Values &place) { values[j][u] = place; });
    each_unit([&](int j, int u, const Values &) {
      EACH (k, Unit) {
        const float value = __uint_as_float(patch.v[j][u * Unit + k][0]);
        change += fabsf(value - values[j][u].v[k]);
        values[j][u].v[k] = value;
      }
    });
    if (change != 0)
      each_unit([&](int j, int u, Values &place) { place = values[j][u]; });
    return change;
  }

  template <bool Whole, int W, int H, class At>
  INLINE void add_change(const Context &context, const Patch<W, H, Channels, unsigned> &patch,
                         At at, int width, int height) {
    constexpr int unit = Whole ? lesser(W, 4) : 1;
    float *saved = reinterpret_cast<float *>(params(context).saved) +
                   ((Word)at.slot * height + at.y) * width + at.x;
    const bool is_aligned = (params(context).saved / sizeof(float) | width) % unit == 0;
    channels[0].change.add(
        is_aligned ? exchange<unit, Whole>(saved, patch, width, width - at.x, height - at.y)
                   : exchange<1, Whole>(saved, patch, width, width - at.x, height - at.y));
  }

  // `patch` holds codes, or the bits of floats.
  template <bool Whole, int W, int H, class At>
  INLINE void add(const Context &context, const Patch<W, H, Channels, unsigned> &patch, At at,
                  int width, int height) {
    static_assert(W * H <= 256);
    const auto index_of = [&](unsigned place) {
      return (at.y + place / W) * width + at.x + place % W;
    };
    if constexpr (has(WORD_CHANGE))
      add_change<Whole>(context, patch, at, width, height);
    EACH (c, Channels) {
      PatchTotals totals = {};
      EACH (j, H)
        EACH (i, W) {
          if (!Whole && (at.x + i >= width || at.y + j >= height))
            continue;
          if constexpr (Bits > 0)
            add_code(context, c, patch.v[j][i][c], j * W + i, totals);
          else
            add_value(context, c, __uint_as_float(patch.v[j][i][c]), index_of(j * W + i));
        }
      channels[c].whole_sum += totals.sum;
      channels[c].whole_squares += totals.squares;
      EACH (end, Bits ? 2 : 0)
        locate(channels[c], end, totals.located[end] / 256, index_of(~totals.located[end] % 256));
      if constexpr (Bits == 0) {
        channels[c].moments.add(__uint_as_float(patch.v[0][0][c]), [&](auto body) {
          EACH (j, H)
            EACH (i, W)
              if (Whole || i + j == 0 || (at.x + i < width && at.y + j < height))
                body(__uint_as_float(patch.v[j][i][c]));
        });
      }
    }
  }

  static constexpr bool takes_pairs =
      Bits == 8 && Words < 1 << WORD_NONZERO && !Locates && !Histogram;

  // Two codes an instruction. The patch is whole, and is as Read::codes gives it with Pairs.
  template <int Distance, int W, int H>
  INLINE void add_pairs(const Patch<W, H, Channels, unsigned> &patch) {
    EACH (c, Channels) {
      unsigned least = ~0u, greatest = 0, sums = 0, squares = 0;
      EACH (j, H)
        EACH (i, W) {
          if (i / Distance % 2)
            continue;
          const unsigned pair = patch.v[j][i][c];
          least = __vminu2(least, pair);
          greatest = __vmaxu2(greatest, pair);
          sums += pair;
          squares = __dp4a(pair, pair, squares);
        }
      Channel &totals = channels[c];
      totals.least_code = min(totals.least_code, min(least & 0xffff, least >> 16));
      totals.greatest_code = max(totals.greatest_code, max(greatest & 0xffff, greatest >> 16));
      totals.whole_sum += (sums & 0xffff) + (sums >> 16);
      totals.whole_squares += squares;
    }
  }

  static INLINE Word extreme(const Channel &totals, bool greatest) {
    if (Locates)
      return totals.located[greatest];
    if (Bits)
      return (Word)(greatest ? GREATEST_KEY_BASE + totals.greatest_code
                             : LEAST_KEY_BASE - totals.least_code)
             << 32;
    const float value = greatest ? totals.greatest : totals.least;
    return value != value ? 0 : (Word)(greatest ? order_key(value) : ~order_key(value)) << 32;
  }

  INLINE void list(Word *out) const {
    EACH (c, Channels) {
      const Channel &totals = channels[c];
      const Word all[N_WORDS] = {
          extreme(totals, false),
          extreme(totals, true),
          Bits ? totals.whole_sum : __double_as_longlong(totals.moments.total()),
          Bits ? totals.whole_squares : __double_as_longlong(totals.moments.total_of_squares()),
          totals.nonzero,
          totals.below,
          (Word)__double_as_longlong(totals.change.total())};
      int place = c * per_channel;
      EACH (word, N_WORDS) {
        if (has(word))
          out[place++] = all[word];
      }
    }
  }
};

using NoReducer = ThreadReducer<0, 1, 8, 0, false, false>;
