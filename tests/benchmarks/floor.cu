// Kernels that move a workload's bytes and compute nothing.

struct Move {
  const unsigned char *source;
  unsigned char *target;
  unsigned width, height; // of NV12; or the numbers of 16-byte words to read and to write
};

// NV12 in and four bytes a pixel out, 4x2 pixels a thread.
extern "C" __global__ void move_picture(const Move move) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x, across = move.width / 4;
  const unsigned x = index % across, y = index / across * 2;
  if (y >= move.height)
    return;
  const unsigned *in = (const unsigned *)move.source;
  const unsigned top = in[y * across + x], bottom = in[(y + 1) * across + x];
  const unsigned chroma = in[(move.height + y / 2) * across + x];
  uint4 *out = (uint4 *)move.target;
  out[y * across + x] = make_uint4(top, chroma, top, chroma);
  out[(y + 1) * across + x] = make_uint4(bottom, chroma, bottom, chroma);
}

// Up to four words in and four out, a thread.
extern "C" __global__ void move_words(const Move move) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
  uint4 all = make_uint4(0, 0, 0, 0);
#pragma unroll
  for (unsigned i = 0; i < 4; i++)
    if (index + i * step < move.width) {
      const uint4 word = ((const uint4 *)move.source)[index + i * step];
      all = make_uint4(all.x ^ word.x, all.y ^ word.y, all.z ^ word.z, all.w ^ word.w);
    }
  uint4 *out = (uint4 *)move.target;
#pragma unroll
  for (unsigned i = 0; i < 4; i++)
    if (index + i * step < move.height)
      out[index + i * step] = all;
  // Keeps the loads of threads that write nothing.
  if ((all.x ^ all.y ^ all.z ^ all.w) == 0x5eed5eed)
    out[0] = all;
}
