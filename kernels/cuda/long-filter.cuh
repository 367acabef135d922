// Resamples along one axis whose windows are too long for one thread; the other axis only shifts.
// The tile is at most a block of cells, and the threads of a cell share its taps among them.

template <int Offset, int Table, int Buffer, class In, class F, int Axis, int CellW, int CellH>
struct LongFilter {
  static constexpr int channels = In::channels;
  static constexpr bool weighs = false, fills = true;
  static constexpr int values = CellW * CellH * channels;
  // The nearest sample gets this much more weight, to stand in where no tap has any.
  static constexpr float least_weight = 1e-12f;
  using Cell = Patch<CellW, CellH, channels>;

  static INLINE const SamplingParams &sampling(const Context &context) {
    return context.table<SamplingParams, Table>()[context.rects[Buffer].slot];
  }

  // Along the other axis. Along x it is a multiple of CellW.
  static INLINE int shift_of(const SamplingParams &s) {
    return first_tap(s, 1 - Axis, 0).index + F::lobes - 1;
  }

  static INLINE float *result(const Context &context, int x, int y) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    return shared_floats(buffer.offset + y * buffer.pitch + x * channels);
  }

  // A thread's sum for a value of its cell; those of the weights come last.
  static INLINE float *share(const Context &context, int value, int thread) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    return shared_floats(buffer.offset + buffer.channel_pitch + value * (BLOCK_THREADS + 1) +
                         thread);
  }

  static INLINE void want(Context &context, Rect r) {
    context.add_want<Buffer>({r.x0 & -CellW, r.y0, r.x1, r.y1, r.slot});
  }

  static INLINE void spread(Context &context) {
    const Rect r = context.rects[Buffer];
    if (r.empty())
      return;
    const SamplingParams &s = sampling(context);
    const int shift = shift_of(s);
    const int first = window_start(s, Axis, Axis ? r.y0 : r.x0);
    const int end = window_start(s, Axis, (Axis ? r.y1 : r.x1) - 1) + s.length[Axis];
    In::want(context, Axis ? Rect{shift + r.x0, first, shift + r.x0 + round_up(r.x1 - r.x0, CellW),
                                  end, s.from}
                           : Rect{first & -4, shift + r.y0, round_up(end, 4),
                                  shift + r.y0 + round_up(r.y1 - r.y0, CellH), s.from});
  }

  static INLINE void weigh(Context &) {}

  static INLINE float weight_of(const F &filter, int tap) {
    return filter.weight(filter.offset(tap)) + (tap == filter.nearest_end() ? least_weight : 0.0f);
  }

  // Adds every `step`-th row from the window's `first`, or every such group of four columns.
  static INLINE float add_taps(Context &context, int x, int y, int first, int step, Cell &sums) {
    constexpr int at_once = 4;
    const SamplingParams &s = sampling(context);
    const F filter(s, Axis, Axis ? y : x);
    const int end = filter.window + filter.length;
    const int across = shift_of(s) + (Axis ? x : y);
    float total = 0;
    int tap = Axis ? filter.window + first : (filter.window & -at_once) + at_once * first;
    ROLLED for (; tap < end && across <= s.last[1 - Axis]; tap += at_once * step) {
      Patch<Axis ? CellW : at_once, Axis ? at_once : CellH, channels> in;
      if constexpr (Axis) {
        EACH (k, at_once) {
          const Position<Lattice<CellW>> from = {across, min(tap + k * step, end - 1), s.from};
          in.put(0, k, Unscaled<In>::template at<CellW, 1>(context, from));
        }
      } else {
        in = Unscaled<In>::template at<at_once, CellH>(context,
                                                       Position<Lattice<4>>{tap, across, s.from});
      }
      EACH (k, at_once) {
        const int own = tap + (Axis ? k * step : k);
        if (own < filter.window || own >= end)
          continue;
        const float weight = weight_of(filter, own), scaled = weight * Unscaled<In>::first_factor;
        total += weight;
        EACH (j, CellH)
          EACH (i, CellW)
            EACH (c, channels) {
              sums.v[j][i][c] = fmaf(scaled, in.v[Axis ? k : j][Axis ? i : k][c], sums.v[j][i][c]);
            }
      }
    }
    return total;
  }

  static INLINE void fill(Context &context) {
    const Rect r = context.rects[Buffer];
    if (r.empty())
      return;
    const int columns = (r.x1 - r.x0 + CellW - 1) / CellW;
    const int cells = columns * ((r.y1 - r.y0 + CellH - 1) / CellH),
              sharers = BLOCK_THREADS / cells;
    // Neighbouring threads read neighbouring samples.
    const int cell_step = Axis ? 1 : sharers, sharer_step = Axis ? cells : 1;
    const int own = threadIdx.x / cell_step % cells, place = threadIdx.x / sharer_step % sharers;
    Cell sums = {};
    float total = 0;
    if (threadIdx.x < cells * sharers)
      total = add_taps(context, r.x0 + own % columns * CellW, r.y0 + own / columns * CellH, place,
                       sharers, sums);
    EACH (v, values)
      *share(context, v, threadIdx.x) =
          sums.v[v / channels / CellW][v / channels % CellW][v % channels];
    *share(context, values, threadIdx.x) = total;
    __syncthreads();

    ROLLED for (int i = threadIdx.x; i < cells * values; i += BLOCK_THREADS) {
      const int cell = i / values, v = i % values;
      float sum = 0, weight = 0;
      for (int k = 0; k < sharers; k++) {
        sum += *share(context, v, cell * cell_step + k * sharer_step);
        weight += *share(context, values, cell * cell_step + k * sharer_step);
      }
      result(context, cell % columns * CellW + v / channels % CellW,
             cell / columns * CellH + v / channels / CellW)[v % channels] =
          sum * Unscaled<In>::second_factor / fmaxf(weight, least_weight);
    }
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const Rect r = context.rects[Buffer];
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels)
          out.v[j][i][c] = result(context, at.x + i - r.x0, at.y + j - r.y0)[c];
    return out;
  }
};
