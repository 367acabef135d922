/* What a picture is (format, size, colour) and where its samples lie in memory. */
#pragma once

#include "fusion/error.h"

#define FUSION_MAX_CHANNELS 4
#define FUSION_MAX_SIDE 16384
#define FUSION_MAX_SLOTS 1024
#define FUSION_MAX_BYTES (G_GUINT64_CONSTANT(1) << 31)

typedef enum {
  FUSION_U8,
  FUSION_U16,
  FUSION_F16,
  FUSION_F32,
  FUSION_S8, /* a float in all but how it is stored */
  /* These are only read. */
  FUSION_U16_BE,
  FUSION_U10_PACKED, /* three elements in each 32 bits, from the lowest */
} FusionSample;

typedef enum { FUSION_YUV, FUSION_RGB, FUSION_GRAY } FusionFamily;
typedef enum { FUSION_VIDEO, FUSION_NCHW, FUSION_NHWC, FUSION_CNHW } FusionLayout;
typedef enum {
  FUSION_BT601,
  FUSION_BT709,
  FUSION_BT2020,
  FUSION_FCC,
  FUSION_SMPTE240M
} FusionMatrix;

typedef enum {
  FUSION_PROGRESSIVE,
  FUSION_INTERLEAVED, /* even and odd rows are two fields */
  FUSION_MIXED,       /* each frame is one or the other, as its read says */
} FusionInterlacing;

/* Sample x of a channel is element `offset + x * pixel_stride` of its row in `plane`. */
typedef struct {
  guint8 plane, offset, pixel_stride;
} FusionComponent;

/* Channels are always numbered Y, U, V, A or R, G, B, A, whatever their order in memory. */
typedef struct {
  const char *name; /* GStreamer's for video; "float32 nchw rgb" for a tensor */
  FusionFamily family;
  FusionLayout layout;
  FusionSample sample;
  guint8 bits, shift; /* a code is (stored >> shift) & (2^bits - 1); bits is 0 for floats */
  guint8 channels, planes;
  guint8 chroma_shift_x, chroma_shift_y; /* log2 of the subsampling of U and V */
  /* With `has_filler`, components[channels] is a sample that means nothing, written as all ones. */
  gboolean has_filler;
  FusionComponent components[FUSION_MAX_CHANNELS];
  /* A Bayer mosaic is only read. Its three channels share one component. */
  struct {
    gboolean is_bayer, is_malvar;
    int red_x, red_y;
  } mosaic;
} FusionFormat;

/* The core's own formats; callers may describe others. Video comes first, the best first; NULL past
 * its end. */
const FusionFormat *fusion_format_at(guint index);
const FusionFormat *fusion_format_find(const char *name);
/* `channels` is "rgb", "bgr", "rgba" or "gray". NULL if there is no such tensor. */
const FusionFormat *fusion_format_tensor(FusionSample sample, FusionLayout layout,
                                         const char *channels);
/* The place of `channel` in per-channel lists: a tensor's own order, else Y, U, V or R, G, B, A. */
int fusion_format_listed_at(const FusionFormat *format, int channel);

/* Of one element, or of the word that holds several. */
static inline int fusion_sample_size(FusionSample sample) {
  if (sample == FUSION_U8 || sample == FUSION_S8)
    return 1;
  return sample == FUSION_F32 || sample == FUSION_U10_PACKED ? 4 : 2;
}

/* Where in its row the bytes that hold `element` begin. */
static inline gsize fusion_element_start(FusionSample sample, gsize element) {
  return (sample == FUSION_U10_PACKED ? element / 3 : element) * fusion_sample_size(sample);
}

/* The bytes that hold the first `count` elements of a row. */
static inline gsize fusion_elements_size(FusionSample sample, gsize count) {
  return fusion_element_start(sample, count + (sample == FUSION_U10_PACKED ? 2 : 0));
}

static inline gboolean fusion_plane_is_chroma(const FusionFormat *format, int plane) {
  const FusionComponent *at = format->components;
  return format->family == FUSION_YUV && at[0].plane != plane &&
         (at[1].plane == plane || at[2].plane == plane);
}

static inline int fusion_round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/* `slots` pictures of one size: a frame, or a batch. */
typedef struct {
  const FusionFormat *format;
  int width, height, slots;
  FusionMatrix matrix;           /* YUV only */
  gboolean full_range;           /* TRUE for tensors */
  gboolean cosited_x, cosited_y; /* chroma lies on the first luma sample, not between two */
  FusionInterlacing interlacing; /* matters to 4:2:0 only */
} FusionPicture;

typedef struct {
  int first, count;
} FusionSlots;

/* Ignores the fields that mean nothing for the format. */
gboolean fusion_picture_equal(const FusionPicture *a, const FusionPicture *b);
/* Checks the limits on sides and slots. */
gboolean fusion_picture_check(const FusionPicture *picture, GError **error);
/* Checks, beyond that, the limit on bytes, and that slots of 4:2:0 have an even height. */
gboolean fusion_picture_check_storable(const FusionPicture *picture, GError **error);
/* The used bytes of a row of `plane`, and its rows in one slot. */
gsize fusion_picture_row_bytes(const FusionPicture *picture, int plane);
int fusion_picture_rows(const FusionPicture *picture, int plane);
/* The size with no padding anywhere, which is a tensor's. */
guint64 fusion_picture_dense_size(const FusionPicture *picture);

typedef enum { FUSION_HOST, FUSION_DEVICE } FusionMemory;

/* Pointers and strides (in bytes, positive) need no alignment beyond one sample. */
typedef struct {
  FusionMemory memory;
  guint8 *data[FUSION_MAX_CHANNELS];
  gsize stride[FUSION_MAX_CHANNELS];
  gsize slot_stride[FUSION_MAX_CHANNELS];
} FusionImage;

/* Lays `picture` out with no padding, as a tensor is: slot after slot, or for FUSION_CNHW plane
 * after plane. */
FusionImage fusion_image_dense(const FusionPicture *picture, FusionMemory memory, void *data);
/* The image whose first slot is `slot` of `image`. */
FusionImage fusion_image_at_slot(const FusionImage *image, int slot);
