/* What caps mean.
 *
 * While an output is being chosen, structures are in *sized* form: video and tensors alike have
 * `width`, `height` (of all slots together) and `fused-batch`, so one rule serves both. */
#pragma once

#include "caps/formats.h"
#include "fusion/fusion.h"

#define FUSED_VIDEO "video/x-raw"
#define FUSED_BAYER "video/x-bayer"
#define FUSED_TENSOR "other/tensors"
#define FUSED_BATCH_FIELD "fused-batch"
/* On a tensor in a fusedbatch's answer: its dimensions hold for any number of slots. */
#define FUSED_ANY_SLOTS_FIELD "fused-any-slots"
/* On Bayer caps that are about to be parsed: the demosaic is not the default. */
#define FUSED_BILINEAR_FIELD "fused-bilinear"
#define FUSED_CUDA_FEATURE "memory:CUDAMemory"

/* What caps name, with no defaults filled in. */
typedef struct {
  GstVideoTransferFunction transfer;
  GstVideoColorPrimaries primaries;
  double peak; /* in nits */
} FusedLight;

static inline gboolean fused_light_is_hdr(const FusedLight *light) {
  return light->transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         light->transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

/* Fixed caps, understood. */
typedef struct {
  FusionPicture picture;     /* in a format that is written; see FusedFormat */
  const FusedFormat *format; /* of a buffer; video only */
  FusedLight light;
  GstVideoInfo info;  /* video only, with colorimetry and chroma site filled in */
  gsize size;         /* of a buffer in the default layout */
  int rate_n, rate_d; /* 0/1 if the caps have none */
  gboolean cuda;
} FusedCaps;

static inline gboolean fused_picture_is_tensor(const FusionPicture *picture) {
  return picture->format->layout != FUSION_VIDEO;
}

static inline gboolean fused_structure_is_tensor(const GstStructure *structure) {
  return gst_structure_has_name(structure, FUSED_TENSOR);
}

static inline gboolean fused_caps_are_interlaced(const FusedCaps *caps) {
  return !fused_picture_is_tensor(&caps->picture) && GST_VIDEO_INFO_IS_INTERLACED(&caps->info);
}

/* Whether a buffer is in another format than `picture`. */
static inline gboolean fused_caps_are_read_only(const FusedCaps *caps) {
  return caps->format && caps->format->written != caps->format;
}

/* Also checks the limits. */
gboolean fused_caps_parse(FusedCaps *parsed, const GstCaps *caps, GError **error);

/* The colorimetry that `text`, which may be NULL, gives video of the format and height of `info`.
 * Each field that is unknown, or does not suit the format, gets its default alone. */
GstVideoColorimetry fused_colorimetry_parse(const char *text, const GstVideoInfo *info);
/* Copies transfer and primaries, where they are known. */
void fused_colorimetry_carry(GstVideoColorimetry *to, const GstVideoColorimetry *from);

gboolean fused_caps_are_cuda(const GstCaps *caps, guint index);
/* Adds `structure`, which it takes, in both kinds of memory. */
GstCaps *fused_caps_merge_structure(GstCaps *caps, GstStructure *structure, gboolean cuda_first);

/* Adds each of the sized `structures` in both kinds of memory, as other elements may see them. */
GstCaps *fused_caps_merge_public(GstCaps *caps, const GstCaps *structures, gboolean cuda_first);
/* Takes `caps`, and returns what `bounds` allows of them, in their order. */
GstCaps *fused_caps_narrow(GstCaps *caps, GstCaps *bounds);

/* Whether they are equal, and also prefer their structures and the items of lists alike. */
gboolean fused_caps_are_identical(const GstCaps *a, const GstCaps *b);

/* The sized form of `caps`, with every default spelt out. */
GstStructure *fused_structure_new_sized(const GstCaps *caps, const FusedCaps *parsed);
/* Turns a sized structure, which it takes, into fixed caps; NULL if it makes no sense. */
GstCaps *fused_caps_from_sized(GstStructure *structure, gboolean cuda);

void fused_structure_set_size(GstStructure *structure, int width, int height, int slots);
/* Makes a batch of `from` slots one of `to`. Where a slot's height is not known, it leaves both the
 * height and the slots open. */
void fused_structure_change_slots(GstStructure *structure, int from, int to);
/* Fixes `field` to `value` if it is missing or allows it. Returns whether it now has that value. */
gboolean fused_structure_prefer_string(GstStructure *structure, const char *field,
                                       const char *value);

/* Tensors */

typedef struct {
  const char *name; /* NULL after the last */
  FusionSample sample;
  gboolean is_released; /* as in FusedFormat */
} FusedTensorType;
extern const FusedTensorType fused_tensor_types[];
/* NULL if there is none such. `name` may be NULL. */
const FusedTensorType *fused_tensor_type_find(const char *name);
const FusedTensorType *fused_tensor_type_of(FusionSample sample);

/* `layout` stands in for a missing field, and may be NULL. */
gboolean fused_tensor_parse(FusionPicture *picture, const GstStructure *structure,
                            const char *layout, GError **error);
/* Adds the sized fields that `dimensions` implies, if it is there. FALSE if it is no picture. */
gboolean fused_tensor_add_size(GstStructure *structure, const char *layout);
/* Writes `layout` and `channels`, and `dimensions` unless it is there. */
gboolean fused_tensor_spell_out(GstStructure *structure);
void fused_tensor_remove_size(GstStructure *structure);
/* Rewrites `dimensions` for another number of slots, or removes them if they are no picture's. */
void fused_tensor_set_slots(GstStructure *structure, int slots);
const char *fused_tensor_layout_name(FusionLayout layout);
