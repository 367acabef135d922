// How blocks walk a picture, apart from what is computed there.

INLINE unsigned divide(unsigned n, const Divisor &divisor) {
  return (Word)n * divisor.factor >> divisor.shift;
}

// Functions whose buffers do not depend on each other, and so share a barrier.
template <class... Buffered>
struct Level {
  static constexpr bool weighs = (Buffered::weighs || ...);

  static INLINE void spread(Context &context) {
    (Buffered::spread(context), ...);
  }
  static INLINE void weigh(Context &context) {
    (Buffered::weigh(context), ...);
  }
  static INLINE void fill(Context &context) {
    (Buffered::fill(context), ...);
    if constexpr ((Buffered::fills || ...))
      __syncthreads();
  }
};

// Levels, from the source onwards.
template <class... L>
struct Levels {
  static constexpr bool any = sizeof...(L) > 0;

  static INLINE void prepare(Context &context) {
    [[maybe_unused]] int backwards;
    ((L::spread(context), backwards) = ... = 0);
    (L::weigh(context), ...);
    if constexpr ((L::weighs || ...)) {
      await_copies();
      __syncthreads();
    }
    (L::fill(context), ...);
  }
};

// A LogWidth under 0 takes the tile's size from the argument, so that it can follow the zoom.
template <int Offset, bool Batched, int LogWidth, int LogHeight, class Buffers, class... Outputs>
struct Pass {
  using Totals = Reduction<typename Outputs::Reducer...>;

  static INLINE void run_tile(Context &context, unsigned index, int slot,
                              typename Outputs::Reducer &...reducers) {
    const PassParams &pass = context.params<PassParams, Offset>();
    const int log_width = LogWidth < 0 ? pass.log_width : LogWidth;
    const int log_height = LogWidth < 0 ? pass.log_height : LogHeight;
    const int row = divide(index, pass.tiles_per_row),
              column = index - row * pass.tiles_per_row.value;
    const Tile tile = {column << log_width, row << log_height, log_width, log_height, slot};
    if constexpr (Buffers::any) {
      EACH (i, N_BUFFERS)
        context.rects[i] = {};
      (Outputs::want(context, tile), ...);
      Buffers::prepare(context);
    }
    (Outputs::template run<LogWidth, LogHeight>(context, tile, reducers), ...);
  }

  // A block that measures takes many tiles, so that there is less to join.
  static INLINE void run_block(Context &context, typename Outputs::Reducer... reducers) {
    const PassParams &pass = context.params<PassParams, Offset>();
    const int slot = Batched ? divide(context.block - pass.first_block, pass.blocks_per_slot) : 0;
    const unsigned block = context.block - pass.first_block - slot * pass.blocks_per_slot.value;
    if constexpr (Totals::words == 0) {
      run_tile(context, block, slot, reducers...);
    } else {
      Totals::begin(context);
      ROLLED for (unsigned tile = block; tile < pass.tiles; tile += pass.blocks_per_slot.value) {
        if (Buffers::any && tile != block)
          __syncthreads();
        run_tile(context, tile, slot, reducers...);
      }
      Totals::finish(context, pass, slot, block, reducers...);
    }
  }

  static INLINE bool run(Context &context, bool is_last) {
    if (!is_last && context.block >= context.params<PassParams, Offset>().end_block)
      return false;
    run_block(context, typename Outputs::Reducer()...);
    return true;
  }
};

template <class... P>
struct Passes {
  static INLINE void run(const void *argument, unsigned block) {
    Context context = {static_cast<const char *>(argument), block};
    int remaining = sizeof...(P);
    (P::run(context, --remaining == 0) || ...);
  }
};

// Each row of the grid works for one subjob, whose kind is one of these Passes.
template <class... Kinds>
INLINE void run_joint(const char *table) {
  const JointRow row =
      static_cast<const JointRow *>(__builtin_assume_aligned(table, JOINT_ALIGNMENT))[blockIdx.y];
  const void *argument = __builtin_assume_aligned(table + row.argument, JOINT_ALIGNMENT);
  const unsigned block = row.first_block + blockIdx.x;
  unsigned kind = 0;
  if (block < row.end_block)
    ((row.kind == kind++ && (Kinds::run(argument, block), true)) || ...);
}
