/* A graph's nodes as one pass of a kernel evaluates them: instances of the templates in
 * kernels/cuda/. One node can become several, and a resample can become any of six. */
#pragma once

#include "fusion/cuda/launch.h"
#include "fusion/graph.h"

typedef struct {
  int width, height;
} FusionShape;

/* A bound on what any tile wants of a device function, along x and y. Where two users of a device
 * function add their wants up, both count from the same origin. */
typedef struct {
  int low[2], high[2];
} FusionExtent;

/* How much it would hurt to compute a device function again at every tap. */
typedef enum { FUSION_TRIVIAL, FUSION_MODEST, FUSION_HEAVY } FusionBulk;

/* What a stage holds. Halves and narrow codes are for bands. */
typedef enum { CUDA_FLOAT_CELLS, CUDA_HALF_CELLS, CUDA_CODE_CELLS } CudaCells;

typedef struct CudaDeviceFunction CudaDeviceFunction;

typedef struct {
  /* What it wants of its inputs, given what is wanted of it. NULL: the same. */
  FusionExtent (*spread)(CudaDeviceFunction *fn);
  /* Adds its type to the source, and its parameters to the argument. */
  void (*emit)(FusionLaunch *launch, const CudaDeviceFunction *fn);
  gboolean has_buffer;
  gboolean only_weighs; /* its buffer holds no pixels, so it reads its inputs when it is read */
} CudaDeviceFunctionClass;

struct CudaDeviceFunction {
  const CudaDeviceFunctionClass *class;
  const FusionNode *node;
  int index;  /* among its pass plan's functions */
  int number; /* it is the type Fn<number> */
  int n_inputs;
  CudaDeviceFunction *inputs[FUSION_MAX_INPUTS];

  FusionBulk bulk;
  FusionShape patch;     /* the pixels that one thread best computes at once */
  gboolean is_warp_wide; /* see kernels/cuda/matrix.cuh */
  gboolean is_staged;    /* it reads nothing but stages */
  gboolean is_turned;    /* its rows are columns of something else that it reads */
  double cost;           /* instructions a pixel, with those of its inputs as far as buffers */
  double warp_samples;   /* the most that a warp among those takes for a pixel; 0 with no warp */
  int level;             /* the longest run of buffers up to and with it */
  int last_use;          /* the last level that reads it */

  /* Settings, each of some classes only. */
  int offset[2];         /* of a fixed shift */
  double scale[2];       /* the largest of any slot */
  int taps[2];           /* the most of any slot */
  int runs[2];           /* taps that are unrolled together */
  int edge;              /* a FusionEdge, or -1 */
  FusionPacking packing; /* of a read */
  int fraction;          /* of narrow codes, in bits */
  const FusionNode *cut; /* that it reads in place of the source, or NULL */

  /* With a buffer. */
  int buffer;
  FusionShape fill; /* one thread's patch while it is filled */
  double fill_cost; /* instructions a pixel to fill it */
  gboolean fills_warp_wide;
  CudaCells holds;
  int load_width; /* the cells of a row that bands load at once */

  /* For the tile size being tried. */
  FusionExtent wanted;
  FusionShape cells; /* the patches that fill the buffer */
  int least_rows;    /* of a stage, which its reader's bands may reach */
  int floats, table_floats[2];
  BufferParams layout;
};

extern const CudaDeviceFunctionClass cuda_read_class, cuda_affine_class, cuda_round_class;
extern const CudaDeviceFunctionClass cuda_shifted_class, cuda_move_class, cuda_border_class;
extern const CudaDeviceFunctionClass cuda_extend_class, cuda_called_class, cuda_stage_class;
extern const CudaDeviceFunctionClass cuda_stencil_class, cuda_narrowed_class, cuda_widened_class;
extern const CudaDeviceFunctionClass cuda_doubled_class, cuda_gathered_class, cuda_looped_class;
extern const CudaDeviceFunctionClass cuda_separable_class, cuda_long_filter_class,
    cuda_fields_class;
extern const CudaDeviceFunctionClass cuda_banded_class, cuda_banded_stencil_class;
extern const CudaDeviceFunctionClass cuda_pixel_class, cuda_warp_class, cuda_demosaic_class;

/* The blocks of a band that stay in registers together. */
enum { CUDA_LONGEST_BAND_RUN = 3 };

/* The pixels of a thread, or of a warp. */
static inline FusionShape cuda_step(FusionShape patch, gboolean is_warp_wide) {
  return is_warp_wide ? (FusionShape){8 * patch.width, 4 * patch.height} : patch;
}

/* Bands load a `segment` of several rows at once, which this pitch keeps in other banks. */
static inline int cuda_band_pitch(int length, int segment) {
  return fusion_round_up(length + segment, 2 * segment) - segment;
}

static inline int fusion_extent_size(const FusionExtent *extent, int axis) {
  return extent->high[axis] - extent->low[axis];
}

static inline FusionExtent fusion_extent_of_size(int width, int height) {
  return (FusionExtent){{0, 0}, {width, height}};
}

/* Whether a resample is linear at scale 1/2 or 1, from a whole quarter, in every slot alike. */
gboolean fusion_resample_doubles(const FusionNode *node);
/* What a tile reads of a resample's input, within the picture. */
FusionExtent cuda_resample_footprint(CudaDeviceFunction *fn);
/* The template `name`, up to the arguments that follow its filter. */
void cuda_emit_buffered_resample(FusionLaunch *launch, const CudaDeviceFunction *fn,
                                 const BufferParams *layout, const char *name);
/* The halves whose sum is each operand of a banded stencil. */
int cuda_stencil_parts(const CudaDeviceFunction *fn);
/* Of a pixel in the widest plane of a raw tile. */
int cuda_raw_pixel_bytes(const CudaDeviceFunction *input);
/* The blocks of a band's samples, if the first starts with them. */
double cuda_band_blocks(const CudaDeviceFunction *fn, int axis);
void fusion_emit_packing(FusionLaunch *launch, const FusionPacking *packing, int components);
