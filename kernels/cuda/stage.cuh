// Computes what a tile wants of a function once, into shared memory, where many taps can read it.
//
// A function with a buffer has three more members, which the block runs together before any at():
//   spread(context)  tells the functions behind it what it wants, once its own rectangle is known
//   weigh(context)   work that needs no input
//   fill(context)    the rest, once the buffers behind it are filled
// `weighs` and `fills` say whether each needs a barrier of its own.

struct FloatCell {
  float value;

  static INLINE FloatCell of(float value, float) {
    return {value};
  }
  INLINE float get(float) const {
    return value;
  }
};

// Halves are the most precise around 0, so they count from the middle of the picture's range.
struct HalfCell {
  unsigned short bits;

  static INLINE HalfCell of(float value, float middle) {
    return {(unsigned short)float_to_half(value - middle)};
  }
  static INLINE unsigned pair(float first, float second, float middle) {
    return two_halves(first - middle, second - middle);
  }
  INLINE float get(float middle) const {
    return half_to_float(bits) + middle;
  }
};

// A code with Fraction bits after the point.
template <int Fraction>
struct CodeCell {
  unsigned short bits;

  static INLINE CodeCell of(float value, float) {
    return {(unsigned short)pair(value, 0, 0)};
  }
  // The bits of a float this small are a whole number, or a negative one.
  static INLINE unsigned pair(float first, float second, float) {
    constexpr float scale = 0x1p-149f * (1 << Fraction);
    return two_codes(__float_as_int(first * scale), __float_as_int(second * scale));
  }
  INLINE float get(float) const {
    constexpr float unit = 1.0f / (1 << Fraction);
    return fmaf(__uint_as_float(bits | ROUNDER_BITS), unit, -ROUNDER * unit);
  }
};

// Where the patches lie that a warp fills together. After a quarter turn, those of one row would
// all read other lines.
enum Filling { ONE_ROW, FOUR_ROWS, WARP_WIDE };

template <int Offset, int Buffer, class In, int FillW, int FillH, int FillingKind, int EdgeKind,
          class Value>
struct Stage {
  static constexpr int channels = In::channels;
  static constexpr bool weighs = false, fills = true;
  static constexpr int row_modulus = lesser(FillH, 2);
  static constexpr int step_x = FillingKind == WARP_WIDE ? WARP_WIDTH : FillW,
                       step_y = FillingKind == WARP_WIDE ? 4 * FillH : FillH;

  static INLINE float middle(const Context &context) {
    return context.params<BufferParams, Offset>().middle;
  }

  static INLINE Value *cell(const Context &context, int x, int y, int channel) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect &rect = context.rects[Buffer];
    return reinterpret_cast<Value *>(shared_floats(buffer.offset)) +
           (channel * buffer.channel_pitch + (y - rect.y0) * buffer.pitch + (x - rect.x0));
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    constexpr int unit = lesser(At::X::modulus, W > 2 ? 4 : W), lead = At::X::phase % unit;
    Patch<W, H, channels> out;
    EACH (c, channels)
      EACH (j, H)
        EACH (u, round_up(lead + W, unit) / unit) {
          const auto values = reinterpret_cast<const Vector<Value, unit> *>(
              cell(context, at.x - lead, at.y + j, c))[u];
          EACH (k, unit) {
            if (u * unit + k >= lead && u * unit + k < lead + W)
              out.v[j][u * unit + k - lead][c] = values.v[k].get(middle(context));
          }
        }
    return out;
  }

  // Grows a span to hold the samples that its part outside the picture is copied from.
  static INLINE void include_sources(int &begin, int &end, int size, int margin) {
    const int deepest = EdgeKind == REFLECT ? margin : 0, before = -begin, beyond = end - size;
    end = before > 0 ? max(end, min(before, deepest) + 1) : end;
    begin = beyond > 0 ? min(begin, size - 1 - min(beyond, deepest)) : begin;
  }

  static INLINE int2 origin(int x, int y) {
    return {x & -4, y & -row_modulus};
  }

  static INLINE void want(Context &context, Rect r) {
    if constexpr (EdgeKind != NO_EDGE) {
      const BufferParams &buffer = context.params<BufferParams, Offset>();
      include_sources(r.x0, r.x1, buffer.width, buffer.margins[0]);
      include_sources(r.y0, r.y1, buffer.height, buffer.margins[1]);
    }
    const int2 first = origin(r.x0, r.y0);
    context.add_want<Buffer>({first.x, first.y, r.x1, r.y1, r.slot});
  }

  // The wanted part of the picture, in whole patches.
  static INLINE Rect computed(const Context &context) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect &r = context.rects[Buffer];
    const int x = max(r.x0, 0), y = max(r.y0, 0);
    return {x, y, x + ((min(r.x1, buffer.width) - x + step_x - 1) & -step_x),
            y + ((min(r.y1, buffer.height) - y + step_y - 1) & -step_y), r.slot};
  }

  static INLINE void spread(Context &context) {
    if (!computed(context).empty())
      In::want(context, computed(context));
  }

  static INLINE void weigh(Context &) {}

  template <class At>
  static INLINE void fill_patch(Context &context, At at) {
    constexpr int unit = At::X::modulus;
    const auto patch = In::template at<FillW, FillH>(context, at);
    EACH (c, channels)
      EACH (j, FillH)
        EACH (u, FillW / unit) {
          Value *cells = cell(context, at.x + u * unit, at.y + j, c);
          const auto value = [&](int k) { return patch.v[j][u * unit + k][c]; };
          if constexpr (sizeof(Value) == 2 && unit > 1) {
            Vector<unsigned, unit / 2> pairs;
            EACH (k, unit / 2)
              pairs.v[k] = Value::pair(value(2 * k), value(2 * k + 1), middle(context));
            *reinterpret_cast<Vector<unsigned, unit / 2> *>(cells) = pairs;
          } else {
            Vector<Value, unit> values;
            EACH (k, unit)
              values.v[k] = Value::of(value(k), middle(context));
            *reinterpret_cast<Vector<Value, unit> *>(cells) = values;
          }
        }
  }

  static INLINE void fill(Context &context) {
    const Rect r = computed(context);
    if (r.empty())
      return;
    const int columns = (unsigned)(r.x1 - r.x0) / step_x, rows = (unsigned)(r.y1 - r.y0) / step_y;
    if constexpr (FillingKind == WARP_WIDE) {
      ROLLED for (int i = warp_index(); i < columns * rows; i += BLOCK_WARPS)
          fill_patch(context, lane_position<FillH>(r.x0 + i % columns * step_x,
                                                   r.y0 + i / columns * step_y, r.slot));
    } else {
      constexpr unsigned deep = FillingKind == FOUR_ROWS ? 4 : 1;
      for_each_cell_evenly(columns * deep, (rows + deep - 1) / deep, [&](int place, int band) {
        const int column = place / deep, row = band * deep + place % deep;
        if (deep == 1 || row < rows)
          fill_patch(context, Position<Lattice<lesser(FillW, 4)>, Lattice<row_modulus>>{
                                  r.x0 + column * FillW, r.y0 + row * FillH, r.slot});
      });
    }
    if constexpr (EdgeKind != NO_EDGE)
      extend(context);
  }

  // Fills the cells outside the picture from those inside: the rows above and below, then the
  // columns to the left and right.
  static INLINE void extend(Context &context) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect r = context.rects[Buffer];
    const Rect in = {max(r.x0, 0), max(r.y0, 0), min(r.x1, buffer.width), min(r.y1, buffer.height)};
    const int rows = (r.y1 - r.y0) - (in.y1 - in.y0), columns = (r.x1 - r.x0) - (in.x1 - in.x0);
    if (rows + columns == 0)
      return;
    __syncthreads();
    const auto copy = [&](int x, int y) {
      const int from_x = clamp(edge_source<EdgeKind>(x, buffer.width), in.x0, in.x1 - 1);
      const int from_y = clamp(edge_source<EdgeKind>(y, buffer.height), in.y0, in.y1 - 1);
      EACH (c, channels)
        *cell(context, x, y, c) =
            EdgeKind == ZERO ? Value::of(0, middle(context)) : *cell(context, from_x, from_y, c);
    };
    const auto skipping = [](int i, int begin, int end) { return i < begin ? i : i + end - begin; };
    for_each_cell(r.x1 - r.x0, rows,
                  [&](int i, int j) { copy(r.x0 + i, skipping(r.y0 + j, in.y0, in.y1)); });
    for_each_cell(columns, in.y1 - in.y0,
                  [&](int i, int j) { copy(skipping(r.x0 + i, in.x0, in.x1), in.y0 + j); });
  }
};
