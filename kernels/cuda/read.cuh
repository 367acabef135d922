// Read: any format, merging planes. Aligned says that rows start on 16 bytes; the picture's left
// edge is a multiple of LeftModulus.

template <int Offset, class P, bool Aligned, int LeftModulus>
struct Read {
  static constexpr int channels = P::count;
  static constexpr bool has_codes = P::bits > 0;

  // Addresses are clamped, not tested, so that all of a patch's loads are in flight together.
  template <int Plane, unsigned Fill, bool Pairs, int W, int H, class At>
  static INLINE void read_plane(const ImageParams &image, At at,
                                Patch<W, H, channels, unsigned> &out) {
    constexpr int pixel = P::pixel_bytes(Plane), bytes = W * pixel;
    constexpr int known =
        Aligned ? power_of_two_in(pixel) * lesser(At::X::modulus, LeftModulus) : P::size;
    // Where the place in a word is not known, whole words are loaded and then shifted.
    constexpr bool shifts = Aligned && known < 4 && bytes > 3 * known;
    constexpr int unit = shifts ? 4 : lesser(known, bytes >= 16 ? 16 : bytes >= 8 ? 8 : 4);
    constexpr int lead = shifts ? 0 : At::X::phase * pixel % unit;
    constexpr int units = (shifts ? bytes + 3 : lead + bytes - 1) / unit + 1;

    const PlaneParams &plane = image.planes[Plane];
    char *base = slot_address(plane, at.slot);
    const int first = (image.left + at.x) * pixel;
    const int start = shifts ? first & ~3 : first - lead;
    const unsigned last = ((image.left + image.width) * pixel - 1) & -unit;
    constexpr bool inside = At::inside && !shifts;
    EACH (j, H) {
      const unsigned y =
          At::inside ? at.y + j : min((unsigned)(at.y + j), (unsigned)image.height - 1);
      Run<unit, units> run;
      EACH (u, units) {
        if constexpr (inside)
          run.load(u,
                   whole_address(whole_address(base, image.left + at.x, pixel), y, plane.stride) +
                       (u * unit - lead));
        else
          run.load(u, row_address(base + min((unsigned)(start + u * unit), last), y, plane.stride));
      }
      if constexpr (shifts) {
        EACH (u, units - 1)
          run.words[u] = __funnelshift_r(run.words[u], run.words[u + 1], first * 8);
      }
      EACH (i, W)
        EACH (c, channels) {
          if (P::plane(c) == Plane && Pairs)
            out.v[j][i][c] = __byte_perm(run.words[i * pixel / 4], 0,
                                         (i * pixel + P::byte_offset(c)) & 1 ? 0x4341 : 0x4240);
          else if (P::plane(c) == Plane)
            out.v[j][i][c] = run.template get<P, Fill>(lead + i * pixel + P::byte_offset(c));
        }
    }
  }

  // Three elements to a word. The words are shifted so that the patch starts with one.
  template <unsigned Fill, int W, int H, class At>
  static INLINE void read_packed(const ImageParams &image, At at,
                                 Patch<W, H, channels, unsigned> &out) {
    constexpr int pixel = P::component(0) & 15, lead = P::component(0) >> 4 & 15, bias = 1 << 20;
    constexpr int spread = (P::component(channels - 1) >> 4 & 15) - lead;
    constexpr int count = ((W - 1) * pixel + spread) / 3 + 1;
    const PlaneParams &plane = image.planes[0];
    const unsigned element = (image.left + at.x) * pixel + lead + 3 * bias;
    const unsigned first = element / 3 - bias, skipped = 10 * (element % 3);
    const unsigned last = ((image.left + image.width) * pixel - 1) / 3u;
    EACH (j, H) {
      const unsigned y = min((unsigned)(at.y + j), (unsigned)image.height - 1);
      const char *row = row_address(slot_address(plane, at.slot), y, plane.stride);
      Run<4, count + 1> run;
      EACH (k, count + 1)
        run.load(k, row + 4 * min(first + k, last));
      EACH (k, count)
        run.words[k] = __funnelshift_r(run.words[k] << 2, run.words[k + 1], skipped + 2);
      EACH (i, W)
        EACH (c, channels) {
          const int place = i * pixel + (P::component(c) >> 4 & 15) - lead;
          out.v[j][i][c] = (run.words[place / 3] >> 10 * (place % 3) & 1023) | Fill;
        }
    }
  }

  // With Pairs, the first half of the pixels in each word holds two codes each, in 16 bits apiece.
  static constexpr int pair_distance =
      P::bits == 8 && Aligned && LeftModulus >= 4 && P::pixel_bytes(P::plane(0)) <= 2
          ? 2 / P::pixel_bytes(P::plane(0))
          : 0;

  template <int W, int H, unsigned Fill = 0, bool Pairs = false, class At>
  static INLINE Patch<W, H, channels, unsigned> codes(Context &context, At at) {
    Patch<W, H, channels, unsigned> out;
    if constexpr (P::sample == U10_PACKED)
      read_packed<Fill>(context.params<ImageParams, Offset>(), at, out);
    repeat<P::sample == U10_PACKED ? 0 : 4>([&](auto plane) {
      if constexpr (P::pixel_bytes(decltype(plane)::value) > 0)
        read_plane<decltype(plane)::value, Fill, Pairs>(context.params<ImageParams, Offset>(), at,
                                                        out);
    });
    return out;
  }

  template <int W, int H, class At>
  static INLINE Patch<W, H, channels> at(Context &context, At at) {
    const auto stored = codes<W, H, (has_codes ? ROUNDER_BITS : 0)>(context, at);
    Patch<W, H, channels> out;
    EACH (j, H)
      EACH (i, W)
        EACH (c, channels) {
          const unsigned word = stored.v[j][i][c];
          out.v[j][i][c] = has_codes          ? __uint_as_float(word) - ROUNDER
                           : P::sample == S8  ? (float)(signed char)word
                           : P::sample == F16 ? half_to_float(word)
                                              : __uint_as_float(word);
        }
    return out;
  }

  // One warp, a late one that seldom has weights to work out, starts the tile towards the cache.
  static INLINE void want(Context &context, Rect r) {
#ifdef __CUDA_ARCH__
    constexpr int line = 128, most_bytes = 4 * line, most_rows = 128;
    if (P::sample == U10_PACKED ||
        threadIdx.x / 32 != (P::plane(0) ? BLOCK_WARPS : BLOCK_WARPS / 2) - 1)
      return;
    const ImageParams &image = context.params<ImageParams, Offset>();
    const int left = max(r.x0, 0), width = min(r.x1, image.width) - left;
    const int top = max(r.y0, 0), bottom = min(min(r.y1, image.height), top + most_rows);
    ROLLED for (int y = top + threadIdx.x % 32; y < bottom; y += 32) {
      EACH (p, 4) {
        const PlaneParams &plane = image.planes[p];
        const int pixel = P::pixel_bytes(p);
        const char *row =
            row_address(slot_address(plane, r.slot) + (image.left + left) * pixel, y, plane.stride);
        EACH (k, pixel ? most_bytes / line : 0) {
          if (k * line < width * pixel)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(row + k * line));
        }
      }
    }
#endif
  }
};

template <class In>
constexpr bool gives_codes = false;
template <int Offset, class P, bool Aligned, int LeftModulus>
constexpr bool gives_codes<Read<Offset, P, Aligned, LeftModulus>> = P::bits > 0;

// Values for a weighted sum. A code's bits are already a float, 2^-149 times its value, and the
// GPU multiplies those at full speed: so the conversion is left to two factors in the weights.
template <class In>
struct Unscaled {
  static constexpr float first_factor = gives_codes<In> ? 0x1p100f : 1;
  static constexpr float second_factor = gives_codes<In> ? 0x1p49f : 1;

  template <int W, int H, class At>
  static INLINE Patch<W, H, In::channels> at(Context &context, At at) {
    if constexpr (gives_codes<In>) {
      const auto codes = In::template codes<W, H>(context, at);
      Patch<W, H, In::channels> out;
      EACH (j, H)
        EACH (i, W)
          EACH (c, In::channels)
            out.v[j][i][c] = __uint_as_float(codes.v[j][i][c]);
      return out;
    } else {
      return In::template at<W, H>(context, at);
    }
  }
};
