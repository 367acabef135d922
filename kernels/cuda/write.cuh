// Write: any format, splitting planes. It is also where values are rounded and reduced.

struct Tile {
  int x, y, log_width, log_height, slot;
};

// Each thread takes patches of W by H. ShiftX and ShiftY are the output's subsampling.
template <int Offset, class In, class P, bool Writes, bool Aligned, class ReducerType, int W, int H,
          bool WarpWide, int ShiftX, int ShiftY>
struct Output {
  static constexpr int step_x = WarpWide ? WARP_WIDTH : W, step_y = WarpWide ? 4 * H : H;
  using Reducer = ReducerType;
  using Codes = Patch<W, H, In::channels, unsigned>;
  using At = Position<Lattice<W>, Lattice<H>>;

  // An integer's code is in the low bits, under whatever rounding left there.
  static INLINE Codes rounded(Context &context, At at) {
    if constexpr (gives_codes<In> && P::bits > 0) {
      return In::template codes<W, H>(context, at);
    } else {
      const auto values = In::template at<W, H>(context, at);
      Codes out;
      EACH (j, H)
        EACH (i, W)
          EACH (c, In::channels) {
            float value = values.v[j][i][c];
            if (P::sample == S8)
              value = fminf(fmaxf(value, -128.0f), 127.0f) + ROUNDER;
            out.v[j][i][c] = P::sample == F16 ? float_to_half(value)
                                              : __float_as_uint(P::bits ? value + ROUNDER : value);
          }
      return out;
    }
  }

  static INLINE unsigned stored(const Codes &codes, int j, int i, int c) {
    return c < In::channels ? codes.v[j][i][c] << P::shift : ~0u;
  }

  template <int Plane, bool Whole>
  static INLINE void write_plane(const ImageParams &image, const Codes &codes, At at) {
    constexpr int pixel = P::pixel_bytes(Plane);
    constexpr bool packs = Whole && Aligned && P::fills(Plane);
    constexpr int unit = packs ? lesser(power_of_two_in(W * pixel), 16) : P::size;
    const PlaneParams &plane = image.planes[Plane];
    EACH (j, H) {
      char *row = row_address(slot_address(plane, at.slot) + (unsigned)(at.x * pixel), at.y + j,
                              plane.stride);
      Run<unit, W *pixel / unit> run = {};
      EACH (i, W)
        EACH (c, P::count) {
          if (P::plane(c) != Plane)
            continue;
          const int byte = i * pixel + P::byte_offset(c);
          run.template set<P::size>(byte, stored(codes, j, i, c));
          if (!packs && (Whole || (at.x + i < image.width && at.y + j < image.height)))
            run.store(byte / unit, row + byte);
        }
      if constexpr (packs) {
        EACH (u, W * pixel / unit)
          run.store(u, row + u * unit);
      }
    }
  }

  template <bool Whole>
  static INLINE void consume(Context &context, Codes codes, At at, Reducer &reducer) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    repeat<Writes ? 4 : 0>([&](auto plane) {
      if constexpr (P::pixel_bytes(decltype(plane)::value) > 0)
        write_plane<decltype(plane)::value, Whole>(image, codes, at);
    });
    if constexpr (Reducer::words > 0) {
      EACH (j, H)
        EACH (i, W)
          EACH (c, In::channels) {
            unsigned &code = codes.v[j][i][c];
            if (P::sample == F16)
              code = __float_as_uint(half_to_float(code));
            else if (P::sample == S8)
              code = __float_as_uint(__uint_as_float(code) - ROUNDER);
            else if (P::bits && !gives_codes<In>)
              code -= ROUNDER_BITS;
          }
      reducer.template add<Whole>(context, codes, at, image.width, image.height);
    }
  }

  static INLINE void want(Context &context, Tile tile) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    const int x = tile.x >> ShiftX, y = tile.y >> ShiftY;
    In::want(context,
             {x, y, min(x + (1 << (tile.log_width - ShiftX)), (image.width + step_x - 1) & -step_x),
              min(y + (1 << (tile.log_height - ShiftY)), (image.height + step_y - 1) & -step_y),
              tile.slot});
  }

  static constexpr int log2(int n) {
    return n > 1 ? 1 + log2(n / 2) : 0;
  }

  static constexpr bool takes_pairs() {
    if constexpr (!Writes && W >= 4 && gives_codes<In> && Reducer::takes_pairs)
      return In::pair_distance > 0;
    return false;
  }

  static INLINE void run_patch(Context &context, At at, Reducer &reducer) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    const bool whole = at.x + W <= image.width && at.y + H <= image.height;
    if constexpr (takes_pairs()) {
      using Row = Output<Offset, In, P, Writes, Aligned, Reducer, W, 1, false, ShiftX, ShiftY>;
      if (whole)
        reducer.template add_pairs<In::pair_distance>(
            In::template codes<W, H, 0, true>(context, at));
      ROLLED for (int j = 0; !whole && j < H && at.y + j < image.height; j++) {
        const typename Row::At row = {at.x, at.y + j, at.slot};
        if (at.x + W <= image.width)
          reducer.template add_pairs<In::pair_distance>(
              In::template codes<W, 1, 0, true>(context, row));
        else
          Row::template consume<false>(context, Row::rounded(context, row), row, reducer);
      }
    } else {
      const Codes codes = rounded(context, at);
      if (whole)
        consume<true>(context, codes, at, reducer);
      else if (!WarpWide || (at.x < image.width && at.y < image.height))
        consume<false>(context, codes, at, reducer);
    }
  }

  // A tile is at most a step for each thread, or warp, wide. The logs are its size, if that is
  // fixed.
  template <int LogWidth, int LogHeight>
  static INLINE void run(Context &context, Tile tile, Reducer &reducer) {
    constexpr bool once =
        LogWidth >= 0 && LogWidth + LogHeight - ShiftX - ShiftY <= log2(BLOCK_THREADS * W * H);
    constexpr int together = WarpWide ? 32 : 1;
    const ImageParams &image = context.params<ImageParams, Offset>();
    const int log_columns = tile.log_width - Int<ShiftX + log2(step_x)>::value;

    const unsigned worker = WarpWide ? warp_index() : threadIdx.x;
    const int left = worker & ((1 << log_columns) - 1);
    const int down = BLOCK_THREADS / together >> log_columns;
    const int x = (tile.x >> ShiftX) + left * step_x, top = tile.y >> ShiftY;
    const int bottom = min(top + (1 << (tile.log_height - ShiftY)), image.height);
    int y = top + (worker >> log_columns) * step_y;
    ROLLED for (; x < image.width && y < bottom; y += down * step_y) {
      const auto own = lane_position<H>(x, y, tile.slot);
      run_patch(context, {WarpWide ? own.x : x, WarpWide ? own.y : y, tile.slot}, reducer);
      if (once)
        break;
    }
  }
};
