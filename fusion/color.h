/* Colour arithmetic, all of it as affine maps between the codes of two pictures. */
#pragma once

#include "fusion/graph.h"

/* 2^bits - 1, or 1 for floats. */
double fusion_color_full_scale(const FusionFormat *format);

FusionAffineNode fusion_affine_identity(void);
/* `outer` after `inner`, with the limit of `outer`. */
FusionAffineNode fusion_affine_compose(const FusionAffineNode *outer,
                                       const FusionAffineNode *inner);
void fusion_affine_apply(const FusionAffineNode *map, const double *in, double *out);

/* From the codes of `from` to those of `to`, clamped. Floats count as codes from 0 to 1. */
FusionAffineNode fusion_color_map(const FusionPicture *from, const FusionPicture *to);
/* For weighing the colours of `format` by its alpha. */
PixelParams fusion_color_alpha_params(const FusionFormat *format);
/* The codes of 0xAARRGGBB in `picture`. */
void fusion_color_from_argb(const FusionPicture *picture, guint32 argb, double *codes);
