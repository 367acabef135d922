// Samples its inputs wherever a map says. They have no buffers, and their channels are laid end to
// end. Input number Chroma, if there is one, is subsampled.

template <int Offset, int Table, int Taps, int Lens, int Chroma, int ShiftX, int ShiftY,
          class... In>
struct Warped {
  static constexpr int channels = (In::channels + ...);

  struct Line {
    int first, last;           // of the taps, and of the picture
    float weight[Taps], share; // of the taps that count
  };

  template <bool Drops>
  static INLINE Line line(WarpPosition at, int size) {
    Line line = {0, size - 1, {}, Drops ? 0.0f : 1.0f};
    line.first = warp_taps(at, Taps, line.weight);
    EACH (k, Drops ? Taps : 0) {
      line.weight[k] = (unsigned)(line.first + k) < (unsigned)size ? line.weight[k] : 0.0f;
      line.share += line.weight[k];
    }
    return line;
  }

  // Adds the input's weighted taps, times `factor`, from `column` on. A tap outside still loads, so
  // that all loads are in flight together.
  template <class Input, bool Inside>
  static INLINE void add(Context &context, const Line &x, const Line &y, int slot, float factor,
                         float (&sums)[channels], int column) {
    using Values = Unscaled<Input>;
    constexpr int run = Inside ? Taps : 1;
    EACH (v, Taps) {
      Patch<Taps, 1, Input::channels> in;
      EACH (u, Taps / run) {
        const InsidePosition from = {Inside ? x.first : clamp(x.first + u, 0, x.last),
                                     Inside ? y.first + v : clamp(y.first + v, 0, y.last), slot};
        in.put(u, 0, Values::template at<run, 1>(context, from));
      }
      EACH (c, Input::channels) {
        float row = x.weight[0] * Values::first_factor * in.v[0][0][c];
        EACH (u, Taps - 1)
          row = fmaf(x.weight[u + 1] * Values::first_factor, in.v[0][u + 1][c], row);
        sums[column + c] =
            fmaf(y.weight[v] * (factor * Values::second_factor), row, sums[column + c]);
      }
    }
  }

  // Returns the share of the sample that is picture.
  template <bool Inside>
  static INLINE float add_sample(Context &context, const WarpPosition (&at)[2], int slot,
                                 float (&sums)[channels]) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const Line across = line<!Inside>(at[0], p.size[0]), down = line<!Inside>(at[1], p.size[1]);
    const Line chroma_x = line<false>(warp_on_grid(at[0], ShiftX, p.site[0]), p.chroma_size[0]);
    const Line chroma_y = line<false>(warp_on_grid(at[1], ShiftY, p.site[1]), p.chroma_size[1]);
    const float share = across.share * down.share;
    int input = 0, column = 0;
    ((input++ == Chroma ? add<In, Inside>(context, chroma_x, chroma_y, slot, share, sums, column)
                        : add<In, Inside>(context, across, down, slot, 1.0f, sums, column),
      column += In::channels),
     ...);
    return share;
  }

  // Whether all taps of every input lie in the picture.
  static INLINE bool is_inside(WarpPosition at, int size, int shift) {
    const int margin = (Taps > 2 ? 2 : 1) << shift;
    return at.whole >= margin && at.whole < size - margin;
  }

  template <int W, int H>
  static INLINE void add_samples(Context &context, const WarpMapParams &map, double x, double y,
                                 Patch<W, H, channels> &sums, float (&shares)[H][W]) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    WarpPosition at[H][W][2];
    bool inside = true;
    EACH (j, H)
      EACH (i, W) {
        const WarpPoint point = warp_locate(&map, Lens, &p.lens, i ? x + i : x, j ? y + j : y);
        at[j][i][0] = warp_split(point.x, point.is_in_front, p.size[0]);
        at[j][i][1] = warp_split(point.y, true, p.size[1]);
        inside &=
            is_inside(at[j][i][0], p.size[0], ShiftX) & is_inside(at[j][i][1], p.size[1], ShiftY);
      }
    if (inside) {
      EACH (j, H)
        EACH (i, W)
          shares[j][i] += add_sample<true>(context, at[j][i], map.from, sums.v[j][i]);
    } else {
      EACH (j, H)
        EACH (i, W)
          shares[j][i] += add_sample<false>(context, at[j][i], map.from, sums.v[j][i]);
    }
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const WarpMapParams &map = context.table<WarpMapParams, Table>()[at.slot];
    const double step = p.steps[map.samples], left = at.x + 0.5 * step;
    Patch<W, H, channels> out = {};
    float shares[H][W] = {};
    double y = at.y + 0.5 * step;
    ROLLED for (int row = 0; row < map.samples; row++, y += step) {
      double x = left;
      ROLLED for (int column = 0; column < map.samples; column++, x += step)
          add_samples(context, map, x, y, out, shares);
    }
    const float each = (float)(step * step);
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels)
          out.v[j][i][c] = fmaf(out.v[j][i][c], each, p.color[c] * (1.0f - shares[j][i] * each));
    return out;
  }

  // The inputs have no buffers, so this only lets them prefetch around the tile's corners.
  static INLINE void want(Context &context, Rect r) {
#ifdef __CUDA_ARCH__
    if (threadIdx.x / 32 % (BLOCK_WARPS / 2) != BLOCK_WARPS / 2 - 1)
      return;
    const WarpParams &p = context.params<WarpParams, Offset>();
    const WarpMapParams &map = context.table<WarpMapParams, Table>()[r.slot];
    const WarpPoint corner = warp_locate(&map, Lens, &p.lens, threadIdx.x & 1 ? r.x1 : r.x0,
                                         threadIdx.x & 2 ? r.y1 : r.y0);
    const int x = warp_split(corner.x, corner.is_in_front, p.size[0]).whole;
    const int y = warp_split(corner.y, true, p.size[1]).whole;
    Rect box = {x, y, x + 2, y + 2, map.from};
    EACH (step, 2)
      box = {min(box.x0, __shfl_xor_sync(~0u, box.x0, 1 << step)),
             min(box.y0, __shfl_xor_sync(~0u, box.y0, 1 << step)),
             max(box.x1, __shfl_xor_sync(~0u, box.x1, 1 << step)),
             max(box.y1, __shfl_xor_sync(~0u, box.y1, 1 << step)), box.slot};
    const Rect chroma = {box.x0 >> ShiftX, box.y0 >> ShiftY, (box.x1 >> ShiftX) + 1,
                         (box.y1 >> ShiftY) + 1, box.slot};
    int input = 0;
    (In::want(context, input++ == Chroma ? chroma : box), ...);
#endif
  }
};
