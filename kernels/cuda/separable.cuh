// Any resampling filter in two halves. The block filters down the columns into its buffer, straight
// from the input, Pixels a thread; at() then filters along the rows.
//
// Taps go in unrolled runs, filled up with weights of zero, so one kernel serves every ratio.

template <int Offset, int Table, int Buffer, class In, class F, int Pixels, int RunX, int RunY>
struct Separable {
  static constexpr int channels = In::channels;
  static constexpr bool weighs = true, fills = true;
  static constexpr int unit = power_of_two_in(channels);

  static INLINE const SamplingParams &sampling(const Context &context) {
    return context.table<SamplingParams, Table>()[context.rects[Buffer].slot];
  }

  // Where a pixel's window starts, and then its weights. `place` counts within the rectangle.
  static INLINE float *entry(const Context &context, int axis, int place) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    return shared_floats(buffer.tables[axis] + place * buffer.entry_sizes[axis]);
  }

  static INLINE int start(const Context &context, int axis, int place) {
    return __float_as_int(*entry(context, axis, place));
  }

  // The columns of the buffer, given the last pixel's window.
  static INLINE int end_column(const Context &context, int window) {
    return (window + sampling(context).length[0] + RunX - 1 + Pixels - 1) & -Pixels;
  }

  static INLINE void want(Context &context, Rect rect) {
    context.add_want<Buffer>(rect);
  }

  static INLINE void spread(Context &context) {
    const Rect r = context.rects[Buffer];
    if (r.empty())
      return;
    const SamplingParams &s = sampling(context);
    In::want(context, {window_start(s, 0, r.x0) & -Pixels, window_start(s, 1, r.y0),
                       end_column(context, window_start(s, 0, r.x1 - 1)),
                       window_start(s, 1, r.y1 - 1) + s.length[1], s.from});
  }

  static INLINE void weigh(Context &context) {
    const Rect r = context.rects[Buffer];
    const int width = r.x1 - r.x0, height = r.y1 - r.y0;
    // Neighbouring buffers start on different warps.
    const int thread = (threadIdx.x + Buffer * (BLOCK_THREADS / 2)) % BLOCK_THREADS;
    ROLLED for (int i = thread; i < width + height; i += BLOCK_THREADS) {
      const int axis = i >= width, place = axis ? i - width : i;
      const F filter(sampling(context), axis, (axis ? r.y0 : r.x0) + place);
      float *first = entry(context, axis, place);
      *first = __int_as_float(filter.window);
      if (RunX == RunY)
        filter.template weigh<RunX>(first + 1, axis ? Unscaled<In>::first_factor
                                                    : Unscaled<In>::second_factor);
      else if (axis)
        filter.template weigh<RunY>(first + 1, Unscaled<In>::first_factor);
      else
        filter.template weigh<RunX>(first + 1, Unscaled<In>::second_factor);
    }
  }

  static INLINE void fill(Context &context) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect r = context.rects[Buffer];
    if (r.empty())
      return;
    const int left = start(context, 0, 0) & -Pixels;
    const int right = end_column(context, start(context, 0, r.x1 - r.x0 - 1));
    for_each_cell((unsigned)(right - left) / Pixels, r.y1 - r.y0, [&](int column, int row) {
      const float *weights = entry(context, 1, row) + 1;
      const int top = start(context, 1, row);
      Vector<float, 4> sums[Pixels * channels / 4] = {};
      in_runs<RunY>(sampling(context).length[1], [&](int done) {
        const Position<Lattice<Pixels>> at = {left + column * Pixels, top + done,
                                              sampling(context).from};
        const auto in = Unscaled<In>::template at<Pixels, RunY>(context, at);
        EACH (k, RunY)
          EACH (i, Pixels * channels) {
            float &sum = sums[i / 4].v[i % 4];
            sum = fmaf(weights[done + k], in.v[k][i / channels][i % channels], sum);
          }
      });
      float *cells = shared_floats(buffer.offset + row * buffer.pitch + column * Pixels * channels);
      EACH (u, Pixels * channels / 4)
        reinterpret_cast<Vector<float, 4> *>(cells)[u] = sums[u];
    });
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const BufferParams &buffer = context.params<BufferParams, Offset>();
    const Rect r = context.rects[Buffer];
    const int origin = buffer.offset + (at.y - r.y0) * buffer.pitch,
              left = start(context, 0, 0) & -Pixels;
    Patch<W, H, channels> out = {};
    in_runs<RunX>(sampling(context).length[0], [&](int done) {
      EACH (i, W) {
        const float *weights = entry(context, 0, at.x + i - r.x0) + 1;
        const float *window =
            shared_floats(origin + (start(context, 0, at.x + i - r.x0) - left + done) * channels);
        EACH (k, RunX)
          EACH (j, H)
            EACH (u, channels / unit) {
              const auto in = reinterpret_cast<const Vector<float, unit> *>(
                  window + j * buffer.pitch + k * channels)[u];
              EACH (c, unit)
                out.v[j][i][u * unit + c] =
                    fmaf(weights[done + k], in.v[c], out.v[j][i][u * unit + c]);
            }
      }
    });
    return out;
  }
};
