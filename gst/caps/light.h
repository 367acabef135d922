/* What caps say about light: transfer, gamut and peak, and the tone mapping between two of them. */
#pragma once

#include "caps/caps.h"

typedef enum {
  FUSED_TONE_MAP_AUTO,
  FUSED_TONE_MAP_NONE,
  FUSED_TONE_MAP_BT2390,
  FUSED_TONE_MAP_CLIP,
} FusedToneMap;

FusedLight fused_light_parse(const GstStructure *structure);

/* What `caps` say once their defaults are spelt out. */
FusedLight fused_light_or_default(const FusedCaps *caps);

/* Whether `mode` converts `in` whatever the output's caps say. */
gboolean fused_light_is_forced(FusedToneMap mode, const FusedCaps *in);
/* Whether `in` is converted on its way to an output that names `out`. */
gboolean fused_light_is_converted(FusedToneMap mode, const FusedCaps *in, const FusedLight *out);
/* Whether `out` then names a transfer or a gamut that the pixels do not have. */
gboolean fused_light_is_untrue(FusedToneMap mode, const FusedCaps *in, const FusedLight *out);
/* Fills in and returns `map` if `in` is converted; else NULL. */
const FusionToneMap *fused_light_choose_tone_map(FusedToneMap mode, const FusedCaps *in,
                                                 const FusedLight *out, FusionToneMap *map);

/* Makes `in` say what it is once converted. */
void fused_caps_relabel_as_sdr(FusedCaps *in);
void fused_structure_remove_light_levels(GstStructure *structure);
