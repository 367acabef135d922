// What the emulated driver and a kernel compiled for the host know of each other.
// Kernels see this file, so it includes nothing.
#pragma once

namespace emulator {

struct Index {
  unsigned x, y, z;
};

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMaxSharedBytes = 227 * 1024;
constexpr unsigned kSharedGuardBytes = 4096;
constexpr unsigned kMaxArguments = 32;

struct Machine {
  Index thread, block, block_size, grid_size;
  // Waits for the block's threads, and counts those that voted.
  unsigned (*barrier)(bool vote);
  // Waits for the lanes in `mask`, and gives every lane's value; those of others are 0.
  const unsigned long long *(*exchange)(unsigned mask, unsigned long long value);
};

// Exported as "emulated_" and the kernel's name.
struct Kernel {
  Machine *machine;
  unsigned char *shared; // kMaxSharedBytes + kSharedGuardBytes
  void (*run)(void *const *arguments);
  unsigned n_arguments;
  unsigned sizes[kMaxArguments], alignments[kMaxArguments];
};

} // namespace emulator
