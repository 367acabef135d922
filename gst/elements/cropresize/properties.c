/* The properties of fusedcropresize. */
#include "crop.h"

static void add_margin(GstFusedTransformClass *klass, gsize offset, const char *name,
                       const char *nick, const char *blurb) {
  fused_class_add_property(
      klass, offset,
      g_param_spec_int(name, nick, blurb, -1, G_MAXINT, 0, FUSED_PARAM_CONTROLLABLE));
}

static void add_side(GstFusedTransformClass *klass, gsize offset, const char *name,
                     const char *nick, const char *blurb) {
  fused_class_add_property(klass, offset,
                           g_param_spec_int(name, nick, blurb, 0, FUSION_MAX_SIDE, 0, FUSED_PARAM));
}

static void add_crop_properties(GstFusedTransformClass *klass) {
  static const GEnumValue outsides[] = {
      {FUSED_OUTSIDE_CLIP, "It is clipped", "clip"},
      {FUSED_OUTSIDE_BORDER, "It keeps its shape, with the border colour outside", "border"},
      {0}};
  add_margin(klass, offsetof(FusedCrop, left), "left", "Left",
             "Pixels to crop at the left (-1: by the output's size)");
  add_margin(klass, offsetof(FusedCrop, right), "right", "Right",
             "Pixels to crop at the right (-1: by the output's size)");
  add_margin(klass, offsetof(FusedCrop, top), "top", "Top",
             "Pixels to crop at the top (-1: by the output's size)");
  add_margin(klass, offsetof(FusedCrop, bottom), "bottom", "Bottom",
             "Pixels to crop at the bottom (-1: by the output's size)");
  fused_class_add_property(
      klass, offsetof(FusedCrop, regions),
      fused_param_spec_array("regions", "Regions",
                             "<<x,y,width,height>,...> in the visible frame, whole or fractional, "
                             "clipped to the margins. One is a window; several are a batch",
                             2));
  fused_class_add_property(klass, offsetof(FusedCrop, roi_scale),
                           g_param_spec_double("roi-scale", "ROI scale",
                                               "Scales each box or region about its centre", 0,
                                               G_MAXFLOAT, 1, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedCrop, outside),
                           fused_param_spec_enum("outside", "Outside",
                                                 "What becomes of a window that sticks out",
                                                 "GstFusedOutside", outsides, FUSED_OUTSIDE_CLIP));
  fused_class_add_property(
      klass, offsetof(FusedCrop, direction),
      g_param_spec_enum("video-direction", "Video direction",
                        "Turns or flips the crop before it is resized; auto follows the "
                        "image-orientation tag and rewrites it",
                        GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_IDENTITY,
                        FUSED_PARAM));
}

static void add_resize_properties(GstFusedTransformClass *klass) {
  static const GEnumValue fits[] = {
      {FUSED_FIT_STRETCH, "Distort to fill", "stretch"},
      {FUSED_FIT_CONTAIN, "Show all, with a border", "contain"},
      {FUSED_FIT_COVER, "Fill, and trim the rest", "cover"},
      {FUSED_FIT_CENTER, "Do not scale: trim or pad", "center"},
      {FUSED_FIT_EXPAND, "Grow the window to the output's shape", "expand"},
      {FUSED_FIT_CONTAIN, "The same as contain", "letterbox"},
      {FUSED_FIT_CENTER, "The same as center", "centre"},
      {0}};
  static const GEnumValue aligns[] = {
      {FUSED_ALIGN_CENTER, "In the centre", "center"},
      {FUSED_ALIGN_TOP_LEFT, "At the top left", "top-left"},
      {FUSED_ALIGN_CENTER_FLOOR, "In the centre; a trim starts at half the excess, rounded down",
       "center-floor"},
      {FUSED_ALIGN_CENTER, "centre", "center"},
      {0}};
  static const GEnumValue methods[] = {
      {FUSION_NEAREST, "The nearest sample", "nearest-neighbour"},
      {FUSION_BILINEAR, "Bilinear", "bilinear"},
      {FUSION_BICUBIC, "Bicubic", "bicubic"},
      {FUSION_LANCZOS, "Lanczos", "lanczos"},
      {FUSION_AREA, "By the area that is covered", "area"},
      {FUSION_NEAREST, "The same as nearest-neighbour", "nearest"},
      {FUSION_NEAREST, "The same as nearest-neighbour", "nearest-neighbor"},
      {FUSION_BILINEAR, "linear", "bilinear"},
      {FUSION_BICUBIC, "The same as bicubic", "cubic"},
      {0}};
  fused_class_add_property(klass, offsetof(FusedCrop, fit),
                           fused_param_spec_enum("fit", "Fit",
                                                 "How a crop of another shape fills the output",
                                                 "GstFusedFit", fits, FUSED_FIT_STRETCH));
  fused_class_add_property(
      klass, offsetof(FusedCrop, align),
      fused_param_spec_enum("align", "Align", "Where the picture lies when it is padded or trimmed",
                            "GstFusedAlign", aligns, FUSED_ALIGN_CENTER));
  fused_class_add_property(klass, offsetof(FusedCrop, method),
                           fused_param_spec_enum("method", "Method", "The resampling filter",
                                                 "GstFusedMethod", methods, FUSION_BILINEAR));
  fused_class_add_property(
      klass, offsetof(FusedCrop, antialias),
      g_param_spec_boolean("antialias", "Antialias",
                           "Widen the filter when shrinking, as Pillow does; if false it has a "
                           "fixed width, as in OpenCV",
                           TRUE, FUSED_PARAM));
}

static void add_size_properties(GstFusedTransformClass *klass) {
  static const GEnumValue roundings[] = {
      {FUSED_ROUNDING_PAD, "Pad up to the multiple", "pad"},
      {FUSED_ROUNDING_SHRINK, "Scale down to the multiple, as YOLOS does", "shrink"},
      {0}};
  add_side(
      klass, offsetof(FusedCrop, short_side), "short-side", "Short side",
      "Scale the shorter side to this, as torchvision does; excludes width and height (0: off)");
  add_side(klass, offsetof(FusedCrop, long_side), "long-side", "Long side",
           "Scale the longer side to this; with short-side it is only a cap, as in DETR (0: off)");
  fused_class_add_property(
      klass, offsetof(FusedCrop, size_multiple),
      g_param_spec_int("size-multiple", "Size multiple",
                       "Make each side that follows from the input a multiple of this", 1,
                       FUSION_MAX_SIDE, 1, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedCrop, size_rounding),
                           fused_param_spec_enum("size-rounding", "Size rounding",
                                                 "How a side gets to its size-multiple",
                                                 "GstFusedSizeRounding", roundings,
                                                 FUSED_ROUNDING_PAD));
}

static void add_tile_properties(GstFusedTransformClass *klass) {
  add_side(klass, offsetof(FusedCrop, tile_width), "tile-width", "Tile width",
           "Make a batch of tiles of this width, row by row, as SAHI does (0: as tile-height)");
  add_side(klass, offsetof(FusedCrop, tile_height), "tile-height", "Tile height",
           "Height of the tiles (0: as tile-width)");
  fused_class_add_property(klass, offsetof(FusedCrop, tile_overlap),
                           g_param_spec_double("tile-overlap", "Tile overlap",
                                               "The share of a tile that the next one covers too, "
                                               "under 1",
                                               0, G_MAXDOUBLE, 0.2, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(FusedCrop, tile_overview),
                           g_param_spec_boolean("tile-overview", "Tile overview",
                                                "Add a last slot with the whole frame", FALSE,
                                                FUSED_PARAM));
}

static void add_source_properties(GstFusedTransformClass *klass) {
  static const GEnumValue fields[] = {{FUSION_BOTH_FIELDS, "The whole frame", "both"},
                                      {FUSION_TOP_FIELD, "The even rows", "top"},
                                      {FUSION_BOTTOM_FIELD, "The odd rows", "bottom"},
                                      {0}};
  fused_class_add_property(
      klass, offsetof(FusedCrop, field),
      fused_param_spec_enum(
          "fields", "Fields",
          "Of interlaced video; one field gives progressive output of the same size",
          "GstFusedFields", fields, FUSION_BOTH_FIELDS));
  fused_class_add_property(
      klass, offsetof(FusedCrop, weigh_alpha),
      g_param_spec_boolean("weigh-alpha", "Weigh alpha",
                           "Weight colours by alpha while resizing, as Pillow does", FALSE,
                           FUSED_PARAM));
}

void fused_crop_add_properties(GstFusedTransformClass *klass) {
  fused_slots_add_properties(klass);
  add_crop_properties(klass);
  add_tile_properties(klass);
  add_size_properties(klass);
  add_resize_properties(klass);
  add_source_properties(klass);
}
