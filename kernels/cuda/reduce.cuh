// Joins the taps of a slot's threads within the launch: warp shuffles, then shared memory, then
// the slot's last block. The order is fixed, so sums of floats repeat from run to run.

constexpr Word NOT_YET = ~0ull;

INLINE Word combine(int kind, Word a, Word b) {
  if (kind == ADD_REAL)
    return __double_as_longlong(__longlong_as_double(a) + __longlong_as_double(b));
  return kind == ADD_WHOLE ? a + b : max(a, b);
}

INLINE Word across_warp(int kind, Word word) {
#if __CUDA_ARCH__ >= 800
  if (kind == GREATER_KEY)
    return (Word)__reduce_max_sync(~0u, (unsigned)(word >> 32)) << 32;
  if (kind == ADD_WHOLE) {
    Word sum = 0;
    EACH(part, 3) sum += (Word)__reduce_add_sync(~0u, (unsigned)(word >> 22 * part) & 0x3fffff) << 22 * part;
    return sum;
  }
#endif
  EACH(level, 5) word = combine(kind, word, __shfl_xor_sync(~0u, word, 1 << level));
  return word;
}

template <class... Taps>
struct Reduction {
  static constexpr int words = (Taps::words + ...);
  static constexpr bool has_bins = (Taps::bins + ...) > 0;

  static constexpr int kind(int index) {
    int found = 0;
    ((found = index >= 0 && index < Taps::words ? Taps::combine(index) : found, index -= Taps::words), ...);
    return found;
  }

  // Stores the block's total of each word, `stride` apart.
  static INLINE void across_block(const Word *mine, Word *scratch, volatile Word *totals, unsigned stride) {
    EACH(i, words) {
      const Word total = across_warp(kind(i), mine[i]);
      if (threadIdx.x % 32 == 0)
        scratch[threadIdx.x / 32 * words + i] = total;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < words; i += BLOCK_THREADS) {
      const int how = kind(i);
      Word total = scratch[i];
      EACH(warp, BLOCK_WARPS - 1) total = combine(how, total, scratch[(warp + 1) * words + i]);
      totals[i * stride] = total;
    }
  }

  // Each word is its own flag, which spares every block a fence and a counter. The block that
  // waits was started after all that it waits for, so they do not wait for it.
  static INLINE void collect(volatile Word *partials, unsigned blocks, Word *sum) {
    EACH(i, words) sum[i] = 0;
    _Pragma("unroll 1") for (unsigned block = threadIdx.x; block < blocks; block += BLOCK_THREADS) {
      Word seen[words];
      for (bool complete = false; !complete;) {
        complete = true;
        EACH(i, words) complete &= (seen[i] = partials[i * blocks + block]) != NOT_YET;
      }
      EACH(i, words) {
        sum[i] = combine(kind(i), sum[i], seen[i]);
        partials[i * blocks + block] = NOT_YET;
      }
    }
  }

  template <class T, class F>
  static INLINE void for_each_bin(const Context &context, int slot, F body) {
    const GlobalParams &global = context.params<GlobalParams, 0>();
    for (int i = threadIdx.x; i < T::bins; i += BLOCK_THREADS) {
      const TapParams &tap = T::params(context);
      body(T::shared_bins(context)[i], reinterpret_cast<unsigned *>(global.bins) + tap.bins + slot * T::bins + i,
           reinterpret_cast<unsigned *>(global.results) + tap.result_bins + slot * T::bins + i);
    }
  }

  static INLINE void begin(const Context &context) {
    if constexpr (has_bins) {
      (for_each_bin<Taps>(context, 0, [](unsigned &count, unsigned *, unsigned *) { count = 0; }), ...);
      __syncthreads();
    }
  }

  static INLINE void finish(const Context &context, const PassParams &pass, int slot, unsigned block, const Taps &...taps) {
    const GlobalParams &global = context.params<GlobalParams, 0>();
    const unsigned blocks = pass.blocks_per_slot.value;
    Word *scratch = reinterpret_cast<Word *>(shared_floats(pass.scratch));
    Word *partials = reinterpret_cast<Word *>(global.partials) + pass.partials + slot * words * blocks;
    if constexpr (has_bins) {
      __syncthreads();
      (for_each_bin<Taps>(context, slot, [](unsigned count, unsigned *total, unsigned *) {
         if (count)
           atomicAdd(total, count);
       }), ...);
      __threadfence();
    }

    Word mine[words];
    int place = 0;
    ((taps.list(mine + place), place += Taps::words), ...);
    across_block(mine, scratch, partials + block, blocks);
    if (block != blocks - 1)
      return;

    __syncthreads();
    collect(partials, blocks, mine);
    across_block(mine, scratch, reinterpret_cast<Word *>(global.results) + pass.results + slot * words, 1);
    if constexpr (has_bins) {
      __threadfence();
      (for_each_bin<Taps>(context, slot, [](unsigned, unsigned *total, unsigned *result) { *result = atomicExch(total, 0u); }), ...);
    }
  }
};
