/* Operations: immutable, reference-counted descriptions of work, safe to share between threads.
 * Constructors copy what they are given, and return NULL with an error for bad settings. */
#pragma once

#include "fusion/picture.h"

typedef struct FusionOp FusionOp;

FusionOp *fusion_op_ref(FusionOp *op);
void fusion_op_unref(FusionOp *op);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FusionOp, fusion_op_unref)

const FusionPicture *fusion_op_input(const FusionOp *op);
const FusionPicture *fusion_op_output(const FusionOp *op);
/* Whether the output is the input, byte for byte, so that its buffer can be passed on. */
gboolean fusion_op_is_identity(const FusionOp *op);
/* How many measure operations `op` holds. */
guint fusion_op_n_measures(const FusionOp *op);

/* Turns a sequence into one operation. Each operation's input must equal the output of the one
 * before it. A runner remembers its plan by the address of the result, so keep the result for as
 * long as the sequence stays the same. */
FusionOp *fusion_fuse(FusionOp *const *ops, guint n_ops);

/* Starts a chain with one source. `visible` is the region of a stored picture whose top left pixel
 * is (left, top). `is_interlaced` says what this frame is wherever the chain's pictures are
 * FUSION_MIXED. */
FusionOp *fusion_op_new_read(const FusionPicture *visible, int left, int top,
                             gboolean is_interlaced, GError **error);

/* Starts a chain whose slots come from a job's inputs. The rest are black, or zero in a tensor. */
FusionOp *fusion_op_new_stack(const FusionPicture *batch, GError **error);
/* Rounds and subsamples as storing `picture` would. It must be progressive, with integer samples.
 */
FusionOp *fusion_op_new_reread(const FusionPicture *picture);

/* Crop and resize */

typedef enum {
  FUSION_NEAREST,
  FUSION_BILINEAR,
  FUSION_BICUBIC,
  FUSION_LANCZOS,
  FUSION_AREA,
} FusionMethod;

/* Numbered as GstVideoOrientationMethod. */
typedef enum {
  FUSION_UPRIGHT,
  FUSION_TURN_RIGHT,
  FUSION_TURN_HALF,
  FUSION_TURN_LEFT,
  FUSION_MIRROR_X,
  FUSION_MIRROR_Y,
  FUSION_TRANSPOSE,
  FUSION_ANTI_TRANSPOSE,
} FusionDirection;

/* Pixel i covers i to i + 1. */
typedef struct {
  double x, y, width, height;
} FusionRect;

/* One output slot. Pixels whose centre is not in `picture` get the border colour. */
typedef struct {
  gboolean valid;     /* FALSE: all border, and the other fields are ignored */
  int from;           /* the input slot */
  FusionRect crop;    /* in that slot, before the direction; not empty and not sticking out */
  FusionRect picture; /* where the turned crop lands in the output; may stick out */
} FusionWindow;

typedef enum { FUSION_BOTH_FIELDS, FUSION_TOP_FIELD, FUSION_BOTTOM_FIELD } FusionField;

typedef struct {
  int width, height; /* of an output slot */
  int n_windows;
  const FusionWindow *windows;
  FusionDirection direction;
  FusionMethod method;
  gboolean antialias;
  guint32 border_color;  /* 0xAARRGGBB */
  gboolean mixes_fields; /* the output is progressive, whatever the input is */
  /* Of an interlaced frame, the one to keep: the other's rows become the means of its own. */
  FusionField field;
  gboolean weighs_alpha; /* a pixel's colour counts as far as it is opaque */
  /* Hints that never change a result. They keep later windows on the same compiled kernel. */
  gboolean may_move;   /* other windows may follow with this output size */
  gboolean may_pad;    /* and some of them may leave a border */
  gboolean keeps_size; /* inputs of any size give this output size, and can share a kernel */
} FusionResize;

FusionOp *fusion_op_new_resize(const FusionPicture *input, const FusionResize *resize,
                               GError **error);

/* Warp */

typedef enum { FUSION_NO_LENS, FUSION_PINHOLE, FUSION_FISHEYE } FusionLensModel;

/* Pixel i covers i to i + 1. `distortion` is in OpenCV's order. */
typedef struct {
  FusionLensModel model;
  double fx, fy, cx, cy;
  double distortion[8];
} FusionLens;

/* One output slot. `matrix` takes its (x, y, 1) to the input, or with a lens to the normalised
 * plane. Where the third result is not positive, there is border. */
typedef struct {
  gboolean valid; /* FALSE: all border, and the other fields are ignored */
  int from;       /* the input slot */
  double matrix[3][3];
} FusionWarpMap;

typedef struct {
  int width, height; /* of an output slot */
  int n_maps;
  const FusionWarpMap *maps;
  FusionLens lens;
  FusionMethod method; /* nearest, bilinear or bicubic */
  gboolean antialias;
  guint32 border_color; /* 0xAARRGGBB */
} FusionWarp;

/* The output is progressive. */
FusionOp *fusion_op_new_warp(const FusionPicture *input, const FusionWarp *warp, GError **error);

/* Convert */

/* float = (v * scale - mean) / std, with v from 0 to 1. Lists have one value, or one per channel
 * in the tensor's order. It applies where exactly one side is a float tensor. */
typedef struct {
  double scale;
  int n_mean, n_std;
  double mean[FUSION_MAX_CHANNELS], std[FUSION_MAX_CHANNELS];
} FusionNormalization;

/* `output` has the size and slots of `input`. `normalization` may be NULL. */
FusionOp *fusion_op_new_convert(const FusionPicture *input, const FusionPicture *output,
                                const FusionNormalization *normalization, GError **error);

typedef enum { FUSION_SDR, FUSION_PQ, FUSION_HLG } FusionTransferFunction;

/* To SDR with a white of 203 nit. */
typedef struct {
  FusionTransferFunction transfer;
  gboolean compresses;         /* by BT.2390; otherwise highlights are clipped */
  double peak;                 /* in nits */
  double from[3][2], to[3][2]; /* the x and y of red, green and blue; white is D65 */
} FusionToneMap;

typedef struct {
  const FusionNormalization *normalization; /* may be NULL */
  const FusionToneMap *tone_map;            /* likewise */
  guint32 background;                       /* 0xAARRGGBB; used if opaque, where alpha is dropped */
} FusionConversion;

/* fusion_op_new_convert(), with more steps if `conversion` needs them. */
FusionOp *fusion_op_new_conversion(const FusionPicture *input, const FusionPicture *output,
                                   const FusionConversion *conversion, GError **error);

/* Filter */

#define FUSION_MAX_KERNEL_SIDE 127

typedef enum { FUSION_REPLICATE, FUSION_REFLECT, FUSION_ZERO } FusionEdge;

typedef struct {
  const char *name, *summary;
} FusionFilterInfo;

/* The filters there are; NULL past the last. */
const FusionFilterInfo *fusion_filter_at(guint index);

typedef struct {
  guint filter; /* an index for fusion_filter_at() */
  int n_kernels, kernel_width, kernel_height;
  const double *kernels; /* [kernel][row][column] */
  double sigma, sigma2, amount, gain, offset;
  int radius;
  FusionEdge border;
  gboolean expand, all_pairs;
  gboolean may_resize; /* a hint: blurs of other sizes may follow, and should share a kernel */
} FusionFilter;

/* Whether both are the same filter, and blur over windows of different sizes. */
gboolean fusion_filter_sizes_differ(const FusionFilter *a, const FusionFilter *b);

/* The output may differ from the input in size (`expand`) and slots (several kernels). */
FusionOp *fusion_op_new_filter(const FusionPicture *input, const FusionFilter *filter,
                               GError **error);

/* Measure */

typedef enum {
  FUSION_MEASURE_MIN = 1 << 0,
  FUSION_MEASURE_MAX = 1 << 1,
  FUSION_MEASURE_SUM = 1 << 2,
  FUSION_MEASURE_MEAN = 1 << 3,
  FUSION_MEASURE_STDDEV = 1 << 4,
  FUSION_MEASURE_NONZERO = 1 << 5,
  FUSION_MEASURE_ARGMIN = 1 << 6,
  FUSION_MEASURE_ARGMAX = 1 << 7,
  FUSION_MEASURE_HISTOGRAM = 1 << 8,
  FUSION_MEASURE_BRIGHTNESS = 1 << 9,
  FUSION_MEASURE_DARK_FRACTION = 1 << 10,
  FUSION_MEASURE_SHARPNESS = 1 << 11,
  FUSION_MEASURE_MOTION = 1 << 12,
} FusionMeasures;

#define FUSION_HISTOGRAM_BINS 256

typedef struct {
  FusionMeasures measures;
  double histogram_min, histogram_max; /* floats only */
  double dark_level;
} FusionMeasure;

FusionOp *fusion_op_new_measure(const FusionPicture *input, const FusionMeasure *measure,
                                GError **error);
