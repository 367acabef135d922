// Samples its inputs wherever a map says. They have no buffers, and their channels are laid end to
// end. Input number Chroma, if there is one, is subsampled.

template <int Offset, int Table, int Taps, int Lens, int Chroma, int ShiftX, int ShiftY,
          class... In>
struct Warped {
  static constexpr int channels = (In::channels + ...);

  struct Line {
    int index[Taps];
    float weight[Taps], share; // of the taps that lie in the picture
  };

  // A tap outside still loads, so that all loads are in flight together.
  template <bool Repeats>
  static INLINE Line line(WarpPosition at, int size) {
    Line line;
    const int first = warp_taps(at, Taps, line.weight);
    line.share = 0;
    EACH (k, Taps) {
      line.index[k] = clamp(first + k, 0, size - 1);
      line.weight[k] = Repeats || line.index[k] == first + k ? line.weight[k] : 0.0f;
      line.share += line.weight[k];
    }
    return line;
  }

  // Adds the input's weighted taps, times `factor`, from `column` on.
  template <class Input>
  static INLINE void add(Context &context, const Line &x, const Line &y, int slot, float factor,
                         float (&sums)[channels], int column) {
    using Values = Unscaled<Input>;
    EACH (v, Taps) {
      float row[Input::channels] = {};
      EACH (u, Taps) {
        const auto in =
            Values::template at<1, 1>(context, InsidePosition{x.index[u], y.index[v], slot});
        EACH (c, Input::channels)
          row[c] = fmaf(x.weight[u] * Values::first_factor, in.v[0][0][c], row[c]);
      }
      EACH (c, Input::channels)
        sums[column + c] =
            fmaf(y.weight[v] * (factor * Values::second_factor), row[c], sums[column + c]);
    }
  }

  // Returns the share of the sample that is picture.
  static INLINE float add_sample(Context &context, const WarpMapParams &map, double x, double y,
                                 float (&sums)[channels]) {
    const WarpParams &p = context.params<WarpParams, Offset>();
    const WarpPoint point = warp_locate(&map, Lens, &p.lens, x, y);
    const WarpPosition u = warp_split(point.x, point.is_in_front, p.size[0]);
    const WarpPosition v = warp_split(point.y, true, p.size[1]);
    const Line across = line<false>(u, p.size[0]), down = line<false>(v, p.size[1]);
    const float share = across.share * down.share;
    int input = 0, column = 0;
    ((input++ == Chroma
          ? add<In>(context, line<true>(warp_on_grid(u, ShiftX, p.site[0]), p.chroma_size[0]),
                    line<true>(warp_on_grid(v, ShiftY, p.site[1]), p.chroma_size[1]), map.from,
                    share, sums, column)
          : add<In>(context, across, down, map.from, 1.0f, sums, column),
      column += In::channels),
     ...);
    return share;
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
      ROLLED for (int column = 0; column < map.samples; column++, x += step) {
        EACH (j, H)
          EACH (i, W)
            shares[j][i] += add_sample(context, map, x + i, y + j, out.v[j][i]);
      }
    }
    const float each = (float)(step * step);
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels)
          out.v[j][i][c] = fmaf(out.v[j][i][c], each, p.color[c] * (1.0f - shares[j][i] * each));
    return out;
  }

  static INLINE void want(Context &, Rect) {}
};
