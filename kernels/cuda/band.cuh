// The weights of a warp's pixels along one axis, as 16-bit integers in shared memory. A head is
// followed by blocks of samples, whose high and low bytes are the operands of a product each.

template <class F>
struct BandScale {
  static constexpr bool overshoots = F::lobes > 1;
  // The weight at a filter's centre. Repeated edges add up to more.
  static constexpr float peak = !overshoots ? 32768 : F::drops ? 32767 : 24576;
  // Between the products, 16 bits span codes from 0 to 256, or from -128 to 384.
  static constexpr int zero = overshoots ? 1 << 14 : 0, full_scale = overshoots ? 1 << 23 : 1 << 24;
};

template <int Axis>
struct alignas(16) Band {
  static constexpr int pixels = Axis ? 8 : WARP_WIDTH, samples = Axis ? 16 : 32,
                       block_bytes = 2 * pixels * samples;

  int start, count, spare[2]; // of the samples, within the tile
  int multipliers[16];        // along x: what takes a pixel's sums to 32 bits
  float factors[16];          // what makes its weights add up to 1

  template <class T>
  INLINE const T *operands() const {
    return reinterpret_cast<const T *>(this + 1) + threadIdx.x % 32;
  }

  // Along x, a lane has eight samples in a row for two pixels. Down, it has the rows that the first
  // product leaves it with.
  INLINE void set(unsigned pixel, unsigned sample, int weight) {
    const unsigned of_pixel = Axis ? 32 * pixel : pixel / 2 * 64 + pixel % 2 * 4;
    const unsigned of_sample =
        Axis ? (sample & 6) * 4 + (sample & 8) / 4 + sample % 2 : (sample & 28) * 2 + sample % 4;
    char *high =
        reinterpret_cast<char *>(this + 1) + of_pixel + sample / samples * block_bytes + of_sample;
    high[0] = weight >> 8;
    high[Axis ? 4 : block_bytes / 2] = weight;
  }

  // `first` is where the pixel's window starts, from the band's start.
  template <class F>
  INLINE void weigh(int pixel, const F &filter, int first, float unit) {
    int total = 0;
    ROLLED for (int k = 0; k < filter.length; k++) {
      const float scaled = fmaf(filter.weight_of(filter.window + k), BandScale<F>::peak, ROUNDER);
      set(pixel, first + k, __float_as_int(scaled));
      total += __float_as_int(scaled) - ROUNDER_BITS;
    }
    // With lobes, only a pixel that a border hides can get here.
    if (total <= 0) {
      set(pixel, first + filter.nearest_end() - filter.window, 1);
      total = 1;
    }
    const int multiplier = Axis ? 1 : BandScale<F>::full_scale / total;
    multipliers[pixel] = multiplier;
    factors[pixel] = __fdividef(unit, multiplier * total);
    if (pixel == pixels - 1)
      count = first + filter.length;
  }

  // A warp makes the bands of `size` pixels from `pixel`, up to 32. They are `pitch` words apart
  // from `offset` on. The tile's samples start at `origin`, and a band's no later than `latest`.
  // Luma and chroma share one copy of this code.
  template <class F>
  static __device__ __noinline__ void make(SamplingParams sampling, int pixel, int size, int offset,
                                           int pitch, int origin, int latest, float unit) {
    const int lane = threadIdx.x % 32;
    ROLLED for (int word = 4 * lane; word < (unsigned)size / pixels * pitch; word += 4 * 32) *
        reinterpret_cast<uint4 *>(shared_floats(offset + word)) = {};
    __syncwarp();
    const F filter(sampling, Axis, pixel + lane);
    const int earliest = __shfl_sync(~0u, filter.window, 0, pixels) - origin;
    const int start = Axis ? min(earliest, latest) : earliest & -8;
    if (lane < size) {
      Band &own = *reinterpret_cast<Band *>(shared_floats(offset + lane / pixels * pitch));
      if (lane % pixels == 0)
        own.start = start;
      own.weigh(lane % pixels, filter, filter.window - origin - start, unit);
    }
  }
};
