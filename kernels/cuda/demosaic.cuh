// A Bayer mosaic of at least 2 by 2 to R, G and B. Red lies at (RedX, RedY), and edges are
// reflected.

template <int Offset, class In, bool Malvar, int RedX, int RedY>
struct Demosaic {
  static constexpr int channels = 3, reach = Malvar ? 2 : 1;

  template <class L>
  static INLINE int is_odd(int start, int i, int red) {
    return ((L::modulus > 1 ? L::phase : start) + i + red) & 1;
  }

  // Fills the columns next to each edge, outwards, from their mirror images in the same patch.
  template <int Columns, int Rows>
  static INLINE void reflect_columns(Patch<Columns, Rows, 1> &in, int first, int last) {
    const auto copy = [&](bool applies, int to, int from) {
      if (to >= 0 && to < Columns && from >= 0 && from < Columns) {
        EACH (j, Rows)
          in.v[j][to][0] = applies ? in.v[j][from][0] : in.v[j][to][0];
      }
    };
    EACH (distance, reach)
      EACH (edge, Columns) {
        copy(edge == first, edge - distance - 1, edge + distance + 1);
        copy(edge == last, edge + distance + 1, edge - distance - 1);
      }
  }

  template <int Columns, int Rows, class X>
  static INLINE Patch<Columns, Rows, 1> window(Context &context, int left, int top, int slot) {
    const DemosaicParams &p = context.params<DemosaicParams, Offset>();
    if (left >= 0 && left + Columns <= p.width && top >= 0 && top + Rows <= p.height)
      return In::template at<Columns, Rows>(context, Position<X, Lattice<>, true>{left, top, slot});
    Patch<Columns, Rows, 1> in;
    EACH (j, Rows) {
      // Twice covers a picture of two rows, without the remainder that any distance would need.
      int y = top + j;
      EACH (turn, 2)
        y = p.height - 1 - abs(p.height - 1 - abs(y));
      in.put(0, j, In::template at<Columns, 1>(context, Position<X>{left, max(y, 0), slot}));
    }
    if (left < 0 || left + Columns > p.width)
      reflect_columns(in, -left, p.width - 1 - left);
    return in;
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, 3> at(Context &context, At at) {
    const DemosaicParams &p = context.params<DemosaicParams, Offset>();
    const auto in = window<W + 2 * reach, H + 2 * reach, typename At::X::template Moved<-reach>>(
        context, at.x - reach, at.y - reach, at.slot);
    Patch<W, H, 3> out;
    EACH (j, H)
      EACH (i, W) {
        const auto sample = [&](int x, int y) { return in.v[j + reach + y][i + reach + x][0]; };
        const auto pair = [&](int x, int y) { return sample(x, -y) + sample(x, y); };
        const Mosaic mosaic = {sample(0, 0),
                               sample(-1, 0) + sample(1, 0),
                               pair(0, 1),
                               pair(-1, 1) + pair(1, 1),
                               sample(-reach, 0) + sample(reach, 0),
                               pair(0, reach)};
        demosaic_pixel(mosaic, Malvar, is_odd<typename At::X>(at.x, i, RedX),
                       is_odd<typename At::Y>(at.y, j, RedY), p.limit, out.v[j][i]);
      }
    return out;
  }

  static INLINE void want(Context &context, Rect r) {
    In::want(context, {r.x0 - reach, r.y0 - reach, r.x1 + reach, r.y1 + reach, r.slot});
  }
};
