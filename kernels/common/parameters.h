/* The settings of the functions that both back ends share. */
#ifndef FUSED_COMMON_PARAMETERS_H
#define FUSED_COMMON_PARAMETERS_H

enum { WARP_NO_LENS, WARP_PINHOLE, WARP_FISHEYE };
enum { WARP_MOST_SAMPLES = 8 };

/* From an output position (x, y, 1), where pixel i covers i to i + 1, to the input's, where pixel i
 * lies at i; or with a lens, to its normalised plane. */
typedef struct {
  double matrix[3][3];
  int from;      /* the input's slot */
  short samples; /* that a pixel is the mean of, along each axis; 0 for a slot of border alone */
  short divides; /* unless the last row is 0, 0, 1 and the lens has no denominator */
} WarpMapParams;

/* Pixel i lies at i. The coefficients are in OpenCV's order. */
typedef struct {
  double fx, fy, cx, cy, k[8];
} LensParams;

typedef enum {
  PIXEL_PREMULTIPLY,
  PIXEL_UNPREMULTIPLY,
  /* To BT.709 SDR. */
  PIXEL_SDR_CLIP,
  PIXEL_PQ_CLIP,
  PIXEL_HLG_CLIP,
  PIXEL_PQ_BT2390,
  PIXEL_HLG_BT2390,
} PixelFunction;

typedef struct {
  float full_scale;
  float zero[3];     /* the codes that alpha draws a colour towards */
  float luma[3];     /* the luminance of each of the input's primaries */
  float gamut[3][3]; /* from them to BT.709's */
  /* BT.2390's curve, in PQ: the source's peak, and as shares of it the knee and the target's. */
  float peak, knee, target;
} PixelParams;

#endif
