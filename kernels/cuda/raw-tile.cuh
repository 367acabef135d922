// What a Banded resample reads: a rectangle of its input as codes in shared memory. Each kind has
//   origin(context, x, y)                  where a tile from (x, y) on starts
//   start<Threads>(context, buffer, rect)  sets the filling going
//   is_staged                              whether all threads start it, and not only Threads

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

// Takes no more than `room` bytes beyond the first unit.
template <int UnitBytes>
INLINE uint4 load_piece(const char *from, int room) {
  typedef typename Unit<UnitBytes>::Type Type;
  Vector<Type, 16 / UnitBytes> units;
  EACH (u, 16 / UnitBytes)
    units.v[u] = __ldg(reinterpret_cast<const Type *>(from + (u ? min(u * UnitBytes, room) : 0)));
  uint4 piece;
  memcpy(&piece, &units, sizeof piece);
  return piece;
}

template <class P>
struct PackedTile {
  static constexpr bool has_low_bytes = P::bits > 8;

  // `pitch` and `channel_pitch` are in bytes, and the latter is from plane to plane.
  static INLINE char *plane_start(const BufferParams &buffer, int plane) {
    int earlier = 0;
    EACH (p, 4)
      earlier += p < plane && P::pixel_bytes(p) > 0;
    return reinterpret_cast<char *>(shared_floats(buffer.offset)) + earlier * buffer.channel_pitch;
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
    EACH (i, P::sample == U16_BE ? 2 * pixel : 0)
      run.words[i] = __byte_perm(run.words[i], 0, 0x2301);
    if constexpr (P::bits > 8 && P::bits < 16) {
      EACH (i, 2 * pixel)
        run.words[i] =
            run.words[i] << (16 - P::bits - P::shift) & (0x10000 - (0x10000 >> P::bits)) * 0x10001u;
    }
    const auto eight = [&](int byte) {
      return uint2{run.template gather<pixel>(byte), run.template gather<pixel>(byte + 4 * pixel)};
    };
    return {eight(P::byte_offset(Channel) + P::size - 1), eight(P::byte_offset(Channel))};
  }
};

template <class In>
struct RawTile;

// Byte for byte. Whole lines of memory get there with no register between, while the block goes on.
template <int Offset, class P, bool Aligned, int LeftModulus>
struct RawTile<Read<Offset, P, Aligned, LeftModulus>> : PackedTile<P> {
  static constexpr int bits = P::bits;
  static constexpr bool is_staged = false;

  // The first column is a multiple of 16 in the stored row.
  static INLINE int2 origin(const Context &context, int x, int y) {
    const int left = context.params<ImageParams, Offset>().left;
    return {((left + x) & -16) - left, y};
  }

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
    *reinterpret_cast<uint4 *>(to) = load_piece<(Aligned ? 16 : P::size)>(from, room);
  }

  template <int Threads>
  static INLINE void start(const Context &context, const BufferParams &buffer, Rect r) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    repeat<4>([&](auto index) {
      constexpr int p = decltype(index)::value, pixel = P::pixel_bytes(p);
      if constexpr (pixel > 0) {
        const PlaneParams &plane = image.planes[p];
        char *from = row_address(slot_address(plane, r.slot) + (image.left + r.x0) * pixel, r.y0,
                                 plane.stride);
        const int bytes = (r.x1 - r.x0) * pixel;
        for_each_cell<Threads>((unsigned)(bytes + 15) / 16, r.y1 - r.y0, [&](int piece, int row) {
          copy_piece(PackedTile<P>::plane_start(buffer, p) + 16 * piece + row * buffer.pitch,
                     row_address(from + 16 * piece, row, plane.stride),
                     bytes - 16 * piece - P::size);
        });
      }
    });
  }
};

// Three codes to a word are unpacked on the way, a group of four words at a time, to one or two
// channels of 16 bits.
template <int Offset, int Bits, int Shift, int... Components, bool Aligned, int LeftModulus>
struct RawTile<Read<Offset, Packing<U10_PACKED, Bits, Shift, Components...>, Aligned, LeftModulus>>
    : PackedTile<Packing<U16, 16, 0, sizeof...(Components), 16 + sizeof...(Components)>> {
  using P = Packing<U10_PACKED, Bits, Shift, Components...>;
  static constexpr int bits = Bits, stride = P::component(0) & 15, pixels = 12 / stride;
  static constexpr int codes = pixels * P::count, rows = 4;
  static constexpr bool is_staged = false;

  static INLINE int2 origin(const Context &context, int x, int y) {
    const int left = context.params<ImageParams, Offset>().left;
    return {x - (int)((unsigned)(left + x) % pixels), y};
  }

  static INLINE void unpack(uint4 group, char *to) {
    const unsigned words[] = {group.x, group.y, group.z, group.w};
    const auto at_top = [&](int code) {
      const int element = code / P::count * stride + (P::component(code % P::count) >> 4 & 15);
      return words[element / 3] << (22 - 10 * (element % 3));
    };
    EACH (k, codes % 2 ? codes : 0)
      reinterpret_cast<unsigned short *>(to)[k] = at_top(k) >> 16 & 0xffc0;
    EACH (k, codes % 2 ? 0 : codes / 2)
      reinterpret_cast<unsigned *>(to)[k] =
          __byte_perm(at_top(2 * k), at_top(2 * k + 1), 0x7632) & 0xffc0ffc0;
  }

  template <int Threads>
  static INLINE void start(const Context &context, const BufferParams &buffer, Rect r) {
    const ImageParams &image = context.params<ImageParams, Offset>();
    const PlaneParams &plane = image.planes[0];
    const unsigned first = (unsigned)(image.left + r.x0) / pixels, height = r.y1 - r.y0;
    const unsigned last_word = ((image.left + image.width) * stride - 1) / 3u;
    char *from = row_address(slot_address(plane, r.slot), r.y0, plane.stride);
    char *tile = reinterpret_cast<char *>(shared_floats(buffer.offset));
    for_each_cell<Threads>(
        (unsigned)(r.x1 - r.x0 + pixels - 1) / pixels, (height + rows - 1) / rows,
        [&](int column, int cell) {
          const auto row = [&](int j) { return min(rows * cell + j, (int)height - 1); };
          const unsigned byte = 16 * (first + column);
          uint4 groups[rows];
          EACH (j, rows)
            groups[j] = load_piece<(Aligned ? 16 : 4)>(
                row_address(from + byte, row(j), plane.stride), 4 * last_word - byte);
          EACH (j, rows)
            unpack(groups[j], tile + row(j) * buffer.pitch + column * 2 * codes);
        });
  }
};

// Any other function is computed by a Stage, whose layout `buffer` repeats.
template <int Offset, int Buffer, class In, int FillW, int FillH, int FillingKind, int Fraction>
struct RawTile<Stage<Offset, Buffer, In, FillW, FillH, FillingKind, NO_EDGE, CodeCell<Fraction>>>
    : PackedTile<Packing<U16, 16, 0, 0x001, 0x101, 0x201, 0x301>> {
  using Staged = Stage<Offset, Buffer, In, FillW, FillH, FillingKind, NO_EDGE, CodeCell<Fraction>>;
  static constexpr int bits = 16 - Fraction;
  static constexpr bool is_staged = true;

  static INLINE int2 origin(const Context &, int x, int y) {
    return Staged::origin(x, y);
  }

  template <int Threads>
  static INLINE void start(Context &context, const BufferParams &, Rect r) {
    Staged::want(context, r);
  }
};
