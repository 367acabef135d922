/* The core's own formats: the most common of video, and all tensors. */
#include "fusion/picture.h"

#include <string.h>

/* clang-format off */
#define PLANAR {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}, {3, 0, 1}}
#define PLANES(a, b, c) {{a, 0, 1}, {b, 0, 1}, {c, 0, 1}}
#define SEMI_PLANAR(u, v) {{0, 0, 1}, {1, u, 2}, {1, v, 2}}
#define PACKED(pixel_stride, a, b, c, d) {{0, a, pixel_stride}, {0, b, pixel_stride}, {0, c, pixel_stride}, {0, d, pixel_stride}}
#define PACKED_422(y, u, v) {{0, y, 2}, {0, u, 4}, {0, v, 4}}

#define VIDEO(name, family, sample, ...) \
  {name, FUSION_##family, FUSION_VIDEO, FUSION_##sample, __VA_ARGS__}
#define PLANAR_TENSORS(type, layout, sample, bits) \
  {type " rgb",  FUSION_RGB,  layout, sample, bits, 0, 3, 3, 0, 0, 0, PLANAR}, \
  {type " bgr",  FUSION_RGB,  layout, sample, bits, 0, 3, 3, 0, 0, 0, PLANES(2, 1, 0)}, \
  {type " rgba", FUSION_RGB,  layout, sample, bits, 0, 4, 4, 0, 0, 0, PLANAR}, \
  {type " gray", FUSION_GRAY, layout, sample, bits, 0, 1, 1, 0, 0, 0, PLANAR}
#define TENSORS(type, sample, bits) \
  PLANAR_TENSORS(type " nchw", FUSION_NCHW, sample, bits), \
  PLANAR_TENSORS(type " cnhw", FUSION_CNHW, sample, bits), \
  {type " nhwc rgb",  FUSION_RGB,  FUSION_NHWC, sample, bits, 0, 3, 1, 0, 0, 0, PACKED(3, 0, 1, 2, 0)}, \
  {type " nhwc bgr",  FUSION_RGB,  FUSION_NHWC, sample, bits, 0, 3, 1, 0, 0, 0, PACKED(3, 2, 1, 0, 0)}, \
  {type " nhwc rgba", FUSION_RGB,  FUSION_NHWC, sample, bits, 0, 4, 1, 0, 0, 0, PACKED(4, 0, 1, 2, 3)}, \
  {type " nhwc gray", FUSION_GRAY, FUSION_NHWC, sample, bits, 0, 1, 1, 0, 0, 0, PLANAR}

static const FusionFormat formats[] = {
  /* name, family, sample, bits, shift, channels, planes, chroma shifts, filler, components */
  VIDEO("NV12",      YUV,  U8,   8, 0, 3, 2, 1, 1, 0, SEMI_PLANAR(0, 1)),
  VIDEO("I420",      YUV,  U8,   8, 0, 3, 3, 1, 1, 0, PLANAR),
  VIDEO("RGBA",      RGB,  U8,   8, 0, 4, 1, 0, 0, 0, PACKED(4, 0, 1, 2, 3)),
  VIDEO("NV21",      YUV,  U8,   8, 0, 3, 2, 1, 1, 0, SEMI_PLANAR(1, 0)),
  VIDEO("YV12",      YUV,  U8,   8, 0, 3, 3, 1, 1, 0, PLANES(0, 2, 1)),
  VIDEO("NV16",      YUV,  U8,   8, 0, 3, 2, 1, 0, 0, SEMI_PLANAR(0, 1)),
  VIDEO("Y42B",      YUV,  U8,   8, 0, 3, 3, 1, 0, 0, PLANAR),
  VIDEO("Y444",      YUV,  U8,   8, 0, 3, 3, 0, 0, 0, PLANAR),
  VIDEO("YUY2",      YUV,  U8,   8, 0, 3, 1, 1, 0, 0, PACKED_422(0, 1, 3)),
  VIDEO("UYVY",      YUV,  U8,   8, 0, 3, 1, 1, 0, 0, PACKED_422(1, 0, 2)),
  VIDEO("P010_10LE", YUV,  U16, 10, 6, 3, 2, 1, 1, 0, SEMI_PLANAR(0, 1)),
  VIDEO("I420_10LE", YUV,  U16, 10, 0, 3, 3, 1, 1, 0, PLANAR),
  VIDEO("GRAY8",     GRAY, U8,   8, 0, 1, 1, 0, 0, 0, PLANAR),
  VIDEO("GRAY16_LE", GRAY, U16, 16, 0, 1, 1, 0, 0, 0, PLANAR),
  VIDEO("RGB",       RGB,  U8,   8, 0, 3, 1, 0, 0, 0, PACKED(3, 0, 1, 2, 0)),
  VIDEO("BGR",       RGB,  U8,   8, 0, 3, 1, 0, 0, 0, PACKED(3, 2, 1, 0, 0)),
  VIDEO("RGBx",      RGB,  U8,   8, 0, 3, 1, 0, 0, 1, PACKED(4, 0, 1, 2, 3)),
  VIDEO("BGRx",      RGB,  U8,   8, 0, 3, 1, 0, 0, 1, PACKED(4, 2, 1, 0, 3)),
  VIDEO("BGRA",      RGB,  U8,   8, 0, 4, 1, 0, 0, 0, PACKED(4, 2, 1, 0, 3)),
  VIDEO("ARGB",      RGB,  U8,   8, 0, 4, 1, 0, 0, 0, PACKED(4, 1, 2, 3, 0)),
  VIDEO("ABGR",      RGB,  U8,   8, 0, 4, 1, 0, 0, 0, PACKED(4, 3, 2, 1, 0)),
  VIDEO("RGBP",      RGB,  U8,   8, 0, 3, 3, 0, 0, 0, PLANAR),
  VIDEO("BGRP",      RGB,  U8,   8, 0, 3, 3, 0, 0, 0, PLANES(2, 1, 0)),
  VIDEO("GBR",       RGB,  U8,   8, 0, 3, 3, 0, 0, 0, PLANES(2, 0, 1)),
  TENSORS("float32", FUSION_F32, 0),
  TENSORS("float16", FUSION_F16, 0),
  TENSORS("uint8", FUSION_U8, 8),
  TENSORS("uint16", FUSION_U16, 16),
  TENSORS("int8", FUSION_S8, 0),
};
/* clang-format on */

const FusionFormat *fusion_format_at(guint index) {
  return index < G_N_ELEMENTS(formats) ? &formats[index] : NULL;
}

const FusionFormat *fusion_format_find(const char *name) {
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
    if (g_strcmp0(formats[i].name, name) == 0)
      return &formats[i];
  return NULL;
}

const FusionFormat *fusion_format_tensor(FusionSample sample, FusionLayout layout,
                                         const char *channels) {
  for (guint i = 0; layout != FUSION_VIDEO && i < G_N_ELEMENTS(formats); i++) {
    const FusionFormat *format = &formats[i];
    if (format->layout == layout && format->sample == sample &&
        g_strcmp0(strrchr(format->name, ' ') + 1, channels) == 0)
      return format;
  }
  return NULL;
}

int fusion_format_listed_at(const FusionFormat *format, int channel) {
  if (format->layout == FUSION_VIDEO)
    return channel;
  return format->components[channel].plane + format->components[channel].offset;
}
