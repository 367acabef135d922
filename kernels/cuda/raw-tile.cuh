// A rectangle of a Read's picture in shared memory, byte for byte. Whole lines of memory get there
// with no register between, while the block goes on.

// Eight codes of one channel. Those of over 8 bits are moved to the top of 16.
struct Octets {
  uint2 high, low;
};

// Before the barrier after which the copies are read.
INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

template <class In>
struct RawTile;

template <int Offset, class P, bool Aligned, int LeftModulus>
struct RawTile<Read<Offset, P, Aligned, LeftModulus>> {
  static constexpr int bits = P::bits, channels = P::count;

  // The tile's first column is a multiple of 16 in the stored row.
  static INLINE int first_column(const Context &context, int wanted) {
    const int left = context.params<ImageParams, Offset>().left;
    return ((left + wanted) & -16) - left;
  }

  // `pitch` and `channel_pitch` are in bytes, and the latter is from plane to plane.
  static INLINE char *plane_start(const BufferParams &buffer, int plane) {
    int earlier = 0;
    EACH (p, 4)
      earlier += p < plane && P::pixel_bytes(p) > 0;
    return reinterpret_cast<char *>(shared_floats(buffer.offset)) + earlier * buffer.channel_pitch;
  }

  // Takes no more than `room` bytes beyond the first sample from a row that is not aligned.
  static INLINE void copy_piece(char *to, const char *from, int room) {
#ifdef __CUDA_ARCH__
    if constexpr (Aligned) {
      asm volatile(
          "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)),
          "l"(from)
          : "memory");
      return;
    }
#endif
    constexpr int unit = Aligned ? 16 : P::size;
    Vector<typename Unit<unit>::Type, 16 / unit> piece;
    EACH (u, 16 / unit)
      piece.v[u] =
          __ldg(reinterpret_cast<const typename Unit<unit>::Type *>(from + min(u * unit, room)));
    *reinterpret_cast<decltype(piece) *>(to) = piece;
  }

  // `r` lies within the picture, from first_column() on.
  template <int Threads>
  static INLINE void start_copying(const Context &context, const BufferParams &buffer, Rect r) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    repeat<4>([&](auto index) {
      constexpr int p = decltype(index)::value, pixel = P::pixel_bytes(p);
      if constexpr (pixel > 0) {
        const PlaneParams &plane = image.planes[p];
        char *from = row_address(slot_address(plane, r.slot) + (image.left + r.x0) * pixel, r.y0,
                                 plane.stride);
        const int bytes = (r.x1 - r.x0) * pixel;
        for_each_cell<Threads>((unsigned)(bytes + 15) / 16, r.y1 - r.y0, [&](int piece, int row) {
          copy_piece(plane_start(buffer, p) + 16 * piece + row * buffer.pitch,
                     row_address(from + 16 * piece, row, plane.stride),
                     bytes - 16 * piece - P::size);
        });
      }
    });
  }

  // `x` is a multiple of 8, and counts from the tile's first column as `y` does from its first row.
  template <int Channel>
  static INLINE Octets octets(const BufferParams &buffer, int x, int y) {
    constexpr int pixel = P::pixel_bytes(P::plane(Channel)),
                  unit = lesser(power_of_two_in(8 * pixel), 16);
    typedef typename Unit<unit>::Type Type;
    const char *start = plane_start(buffer, P::plane(Channel)) + y * buffer.pitch + x * pixel;
    Run<unit, 8 * pixel / unit> run;
    EACH (u, 8 * pixel / unit) {
      const Type value = reinterpret_cast<const Type *>(start)[u];
      memcpy(run.words + u * unit / 4, &value, unit);
    }
    if constexpr (bits > 8 && bits < 16) {
      EACH (i, 2 * pixel)
        run.words[i] =
            run.words[i] << (16 - bits - P::shift) & (0x10000 - (0x10000 >> bits)) * 0x10001u;
    }
    const auto eight = [&](int byte) {
      return uint2{run.template gather<pixel>(byte), run.template gather<pixel>(byte + 4 * pixel)};
    };
    return {eight(P::byte_offset(Channel) + P::size - 1), eight(P::byte_offset(Channel))};
  }
};
