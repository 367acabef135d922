// The device functions that move whole pixels: crops, flips, turns, borders and edges.

template <class In, int Dx, int Dy>
struct Shifted {
  static constexpr int channels = In::channels;

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    return In::template at<W, H>(context, at.template moved<Dx, Dy>());
  }

  static INLINE void want(Context &context, Rect r) {
    In::want(context, {r.x0 + Dx, r.y0 + Dy, r.x1 + Dx, r.y1 + Dy, r.slot});
  }
};

// One axis of a move. The shift, plus one if flipped, is a multiple of Modulus.
template <bool Flip, int Modulus>
struct MoveAxis {
  template <class L, int Count>
  using After = Lattice<lesser(L::modulus, Modulus), Flip ? -L::phase - Count : L::phase>;

  static INLINE int start(int shift, int from, int count) {
    return Flip ? shift + 1 - from - count : shift + from;
  }
  static constexpr int index(int i, int count) {
    return Flip ? count - 1 - i : i;
  }
};

template <int Table, class In, bool Transpose, class AxisX, class AxisY>
struct Move {
  static constexpr int channels = In::channels;

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> flipped(Context &context, At at) {
    const ShiftParams shift = context.table<ShiftParams, Table>()[at.slot];
    const Position<typename AxisX::template After<typename At::X, W>,
                   typename AxisY::template After<typename At::Y, H>>
        from = {AxisX::start(shift.x, at.x, W), AxisY::start(shift.y, at.y, H), shift.from};
    const auto in = In::template at<W, H>(context, from);
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels)
          out.v[j][i][c] = in.v[AxisY::index(j, H)][AxisX::index(i, W)][c];
    return out;
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    if constexpr (Transpose) {
      const auto in =
          flipped<H, W>(context, Position<typename At::Y, typename At::X>{at.y, at.x, at.slot});
      Patch<W, H, channels> out;
      EACH (j, H)
        EACH (i, W)
          EACH (c, channels)
            out.v[j][i][c] = in.v[i][j][c];
      return out;
    } else {
      return flipped<W, H>(context, at);
    }
  }

  static INLINE void want(Context &context, Rect r) {
    if (Transpose)
      r = {r.y0, r.x0, r.y1, r.x1, r.slot};
    const ShiftParams shift = context.table<ShiftParams, Table>()[r.slot];
    const int width = r.x1 - r.x0, height = r.y1 - r.y0;
    const int x = AxisX::start(shift.x, r.x0, width), y = AxisY::start(shift.y, r.y0, height);
    In::want(context, {x, y, x + width, y + height, shift.from});
  }
};

template <int Offset, int Table, class In, bool WarpWide>
struct Border {
  static constexpr int channels = In::channels;

  static INLINE bool touches(const BoxParams &box, Rect r) {
    return max(r.x0, box.x0) < min(r.x1, box.x1) && max(r.y0, box.y0) < min(r.y1, box.y1);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const BoxParams box = context.table<BoxParams, Table>()[at.slot];
    const BorderParams &border = context.params<BorderParams, Offset>();
    Patch<W, H, channels> out = {};
    const bool shows = touches(box, {at.x, at.y, at.x + W, at.y + H});
    if (WarpWide ? __any_sync(~0u, shows) : shows)
      out = In::template at<W, H>(context, at);
    if (at.x >= box.x0 && at.x + W <= box.x1 && at.y >= box.y0 && at.y + H <= box.y1)
      return out;
    EACH (j, H)
      EACH (i, W) {
        const bool inside =
            at.x + i >= box.x0 && at.x + i < box.x1 && at.y + j >= box.y0 && at.y + j < box.y1;
        EACH (c, channels)
          out.v[j][i][c] = inside ? out.v[j][i][c] : border.color[c];
      }
    return out;
  }

  static INLINE void want(Context &context, Rect rect) {
    if (touches(context.table<BoxParams, Table>()[rect.slot], rect))
      In::want(context, rect);
  }
};

enum Edge { NO_EDGE = -1, REPLICATE, REFLECT, ZERO };

// The sample of 0 ... size - 1 that stands for position i.
template <int EdgeKind>
INLINE int edge_source(int i, int size) {
  if (EdgeKind != REFLECT || size == 1 || (unsigned)i < (unsigned)size)
    return clamp(i, 0, size - 1);
  const int folded = (i < 0 ? -i : i) % (2 * size - 2);
  return folded < size ? folded : 2 * size - 2 - folded;
}

// Continues a picture past its edges sample by sample, where there is no buffer to do it in.
template <int Offset, class In, int EdgeKind>
struct Extend {
  static constexpr int channels = In::channels;

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const BufferParams &size = context.params<BufferParams, Offset>();
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W) {
        const Position<> from = {edge_source<EdgeKind>(at.x + i, size.width),
                                 edge_source<EdgeKind>(at.y + j, size.height), at.slot};
        const auto in = In::template at<1, 1>(context, from);
        const bool blank = EdgeKind == ZERO && (from.x != at.x + i || from.y != at.y + j);
        EACH (c, channels)
          out.v[j][i][c] = blank ? 0.0f : in.v[0][0][c];
      }
    return out;
  }

  // Only replicated edges have buffers behind them.
  static INLINE void want(Context &context, Rect r) {
    const BufferParams &size = context.params<BufferParams, Offset>();
    In::want(context, {clamp(r.x0, 0, size.width - 1), clamp(r.y0, 0, size.height - 1),
                       clamp(r.x1, 1, size.width), clamp(r.y1, 1, size.height), r.slot});
  }
};

// One copy of a large function's code, where it is recomputed at many taps.
template <class In>
struct Called {
  static constexpr int channels = In::channels;

  static __device__ __noinline__ Patch<1, 1, channels> one(Context &context, Position<> at) {
    return In::template at<1, 1>(context, at);
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W)
        out.put(i, j, one(context, {at.x + i, at.y + j, at.slot}));
    return out;
  }

  static INLINE void want(Context &context, Rect rect) {
    In::want(context, rect);
  }
};
