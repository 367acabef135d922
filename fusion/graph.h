/* The intermediate form: what a chain computes, as the back ends see it.
 *
 * A node is a function from (slot, x, y) to 1 to 4 floats, on one grid of its own. Values are in
 * the codes of the format at that point of the chain. A node asks its inputs only for what it
 * needs, so evaluation runs backwards from the outputs. Nodes may be shared. */
#pragma once

#include "fusion/operation.h"
#include "fusion/text.h"
#include "kernels/common/parameters.h"

#define FUSION_MAX_INPUTS 4

/* Each type has a row in fusion/node.c, and a case in the lower_node() of each back end. */
typedef enum {
  FUSION_NODE_READ,
  FUSION_NODE_AFFINE,
  FUSION_NODE_ROUND, /* to the nearest whole number, ties to even */
  FUSION_NODE_MOVE,
  FUSION_NODE_RESAMPLE,
  FUSION_NODE_FIELDS,
  FUSION_NODE_BORDER,
  FUSION_NODE_PAD,
  FUSION_NODE_STENCIL,
  FUSION_NODE_PIXEL,
  FUSION_NODE_WARP,
  FUSION_NODE_DEMOSAIC,
  FUSION_N_NODE_TYPES,
} FusionNodeType;

/* Channels of a stored picture that share a grid, as a node reads or an output writes them. */
typedef struct {
  FusionSample sample;
  int bits, shift;
  gboolean has_filler; /* writes only: components[channels] is set to all ones */
  FusionComponent components[FUSION_MAX_CHANNELS];
} FusionPacking;

/* The source's sample (left + x, top + y). */
typedef struct {
  FusionPacking packing;
  int left, top;
} FusionReadNode;

/* out[o] = bias[o] + sum of matrix[o][i] * in[i], over the inputs' channels laid end to end; then,
 * if `limit` is not 0, clamped to 0 ... limit, NaN to 0. Terms with a factor of 0 are left out, so
 * this also joins, picks and reorders channels, and with no input it is a constant. */
typedef struct {
  double matrix[FUSION_MAX_CHANNELS][FUSION_MAX_CHANNELS];
  double bias[FUSION_MAX_CHANNELS];
  double limit;
} FusionAffineNode;

typedef struct {
  int from; /* the input's slot */
  int x, y;
} FusionShift;

/* With (u, v) = transpose ? (y, x) : (x, y), the input at (shift.x +- u, shift.y +- v), minus
 * where that axis is flipped. A position outside the input is only ever hidden by a border. */
typedef struct {
  gboolean transpose, flip_x, flip_y;
  const FusionShift *shifts; /* per slot */
} FusionMoveNode;

/* Output sample i is centred on input position origin + i * scale, where sample j is at j.
 * Only samples first ... last are read. */
typedef struct {
  double origin, scale; /* scale > 0 */
  int first, last;
} FusionAxis;

typedef struct {
  int from; /* the input's slot */
  FusionAxis x, y;
} FusionSampling;

/* An axis with very many taps. The other axis only shifts; see fusion/long-axis.h. */
typedef enum { FUSION_NO_LONG_AXIS, FUSION_LONG_X, FUSION_LONG_Y } FusionLongAxis;

/* A separable filter; fusion/weights.h gives its weights. */
typedef struct {
  FusionMethod method;
  gboolean antialias;
  gboolean may_move;               /* later graphs of this shape may have any other samplings */
  const FusionSampling *samplings; /* per slot */
  FusionLongAxis long_axis;
} FusionResampleNode;

/* Resamples down the columns without mixing two fields. Row y is centred on the input's row
 * origin + y * scale, and is made of the input's rows of parity `parities[y & 1]` alone, as by
 * antialiased bilinear within that field; fusion/weights.h gives the weights. */
typedef struct {
  double origin, scale; /* both in whole quarters; the scale is at most 2 */
  int parities[2];
} FusionFieldsNode;

/* x0 ... x1 - 1 by y0 ... y1 - 1. */
typedef struct {
  int x0, y0, x1, y1;
} FusionBox;

/* The input inside the slot's box, which may be empty, and `color` outside. */
typedef struct {
  double color[FUSION_MAX_CHANNELS];
  const FusionBox *boxes; /* per slot */
} FusionBorderNode;

/* The input at (x - left, y - top), continued past its edges, by any distance. */
typedef struct {
  FusionEdge edge;
  int left, top;
} FusionPadNode;

/* A function of a window of each input, applied to every channel alike. The back ends find its
 * code by `name`: in kernels/cuda/stencils.cuh and kernels/cpu/stencils.c. */
typedef struct FusionStencilNode FusionStencilNode;
typedef struct {
  const char *name;
  /* Turns finite bounds of its one input into its own, which may spare a clamp. May be NULL. */
  void (*bound)(const FusionStencilNode *node, double *low, double *high);
  gboolean is_linear; /* a sum of samples times the constants, which go input by input */
  double gain;        /* else, the most that it enlarges an error by; 0 if there is no telling */
} FusionStencil;

/* The window of output (x, y) has its top left at the inputs' (x, y), so the node is smaller than
 * its inputs by the window less one. Slot s uses set s % n_sets of the constants. */
struct FusionStencilNode {
  const FusionStencil *function;
  int window_width, window_height;
  int n_constants, n_sets;
  const float *constants; /* [set][constant] */
};

/* A function of a whole pixel; kernels/common/pixel.h defines each. */
typedef struct {
  PixelFunction function;
  PixelParams params;
} FusionPixelNode;

/* The inputs' channels laid end to end, each pixel the mean of the samples that its slot's map
 * gives; kernels/common/warp.h has the weights. Taps outside the picture have `color`. Input number
 * `chroma` is subsampled: its edges are repeated, and it is mixed with `color` as far as the others
 * are. */
typedef struct {
  int taps; /* along each axis: 1, 2 or 4 */
  FusionLensModel model;
  const LensParams *lens;
  const WarpMapParams *maps; /* per slot */
  int size[2];               /* of the inputs, in pixels */
  int chroma;                /* -1 if there is none */
  int shift[2];
  float site[2]; /* the pixel position of chroma's first sample */
  double color[FUSION_MAX_CHANNELS];
} FusionWarpNode;

/* R, G and B from a Bayer mosaic of at least 2 by 2. The input is a PAD that reflects it. */
#define FUSION_DEMOSAIC_REACH 2
typedef struct {
  gboolean is_malvar;
  int red_x, red_y;
} FusionDemosaicNode;

typedef struct FusionNode FusionNode;
struct FusionNode {
  FusionNodeType type;
  int id; /* its place in FusionGraph.nodes */
  int width, height, slots, channels;
  int n_inputs;
  FusionNode *inputs[FUSION_MAX_INPUTS];
  FusionNode *first_user, *next_user; /* the builder's list of the nodes with one first input */
  double low[FUSION_MAX_CHANNELS], high[FUSION_MAX_CHANNELS]; /* no value lies outside these */
  union {
    FusionReadNode read;
    FusionAffineNode affine;
    FusionMoveNode move;
    FusionResampleNode resample;
    FusionFieldsNode fields;
    FusionBorderNode border;
    FusionPadNode pad;
    FusionStencilNode stencil;
    FusionPixelNode pixel;
    FusionWarpNode warp;
    FusionDemosaicNode demosaic;
  };
};

typedef enum {
  FUSION_REDUCE_MIN = 1 << 0, /* NaN is never the least or the greatest */
  FUSION_REDUCE_MAX = 1 << 1,
  FUSION_REDUCE_ARGMIN = 1 << 2,
  FUSION_REDUCE_ARGMAX = 1 << 3,
  FUSION_REDUCE_SUM = 1 << 4,
  FUSION_REDUCE_SQUARES = 1 << 5,
  FUSION_REDUCE_NONZERO = 1 << 6,
  FUSION_REDUCE_BELOW = 1 << 7,
  FUSION_REDUCE_CHANGE = 1 << 8,
  FUSION_REDUCE_HISTOGRAM = 1 << 9,
} FusionReductions;

/* One channel of one slot, reduced. Sums must not depend on how the work was scheduled. */
typedef struct {
  double min, max;                  /* +inf and -inf if all is NaN */
  guint64 argmin, argmax;           /* y * width + x of the first such sample; 0 if all is NaN */
  guint64 whole_sum, whole_squares; /* integer samples */
  double sum, squares;              /* float samples, added up as doubles */
  guint64 nonzero, below;
  double change; /* the sum of |value - saved value|; the value is then saved */
} FusionTotals;

/* Reduces an output to totals. A value goes in bin floor((value - bin_origin) * bin_scale), in
 * float, clamped to the first and last; NaN goes in none. */
typedef struct {
  FusionReductions reductions; /* 0: no reducer */
  float bin_origin, bin_scale;
  float threshold;      /* `below` counts the values under this */
  FusionTotals *totals; /* [slot][channel], filled by the back end */
  guint32 *histograms;  /* [slot][channel][bin], likewise */
  float *saved;         /* [slot][y][x] in the back end's memory; set anew before each run */
} FusionReducer;

/* A node's values, rounded to `packing.sample` (ties to even), then written, reduced or both.
 * Integer values are already within the format's range, but for float error. */
typedef struct {
  FusionNode *node;
  int shift_x, shift_y; /* log2 of its subsampling against its pass */
  FusionPacking packing;
  gboolean write;
  gboolean is_copy; /* it is written to the job's copy instead of its target */
  FusionReducer reducer;
} FusionOutput;

#define FUSION_MAX_OUTPUTS 16

/* Outputs that cover one picture, and so are best computed together, tile by tile. */
typedef struct {
  int width, height, slots;
  int n_outputs;
  FusionOutput *outputs[FUSION_MAX_OUTPUTS];
} FusionPass;

/* All zero for a graph that runs alone. */
typedef struct {
  double share;        /* of the slots of its job */
  gboolean slots_vary; /* graphs that differ in their numbers of slots alone are of one shape */
} FusionSubjobShape;

/* Passes do not depend on each other. */
typedef struct {
  FusionPicture source, target, copy; /* the source's visible region */
  FusionSubjobShape subjob;
  int n_nodes, n_passes;
  FusionNode **nodes; /* inputs before their users; all are used */
  FusionPass *passes;
  const FusionText *description; /* equal for graphs of one shape; see fusion/describe.h */
} FusionGraph;
