/* Settings of fusedconvert that can hardly be meant. */
#include "base/slips.h"
#include "convert.h"

#include <math.h>

/* A mean or std from here up is meant for codes, and a scale under this one to divide codes. */
#define LEAST_CODE 16
#define LEAST_SCALE 0.02

static double greatest(const FusedArray *array) {
  double most = 0;
  for (guint i = 0; i < array->numbers->len; i++)
    most = MAX(most, fabs(fused_array_numbers(array)[i]));
  return most;
}

/* Other tools normalise codes from 0 to 255, and their numbers get copied. */
static void warn_of_mixed_units(GstFusedElement *self, const FusedConvert *settings) {
  const double scale = fabs(settings->scale);
  const double mean = greatest(settings->mean), std = greatest(settings->std);
  const char *in_codes = mean >= LEAST_CODE ? "mean" : std >= LEAST_CODE ? "std" : NULL;
  if (scale > 0 && scale < LEAST_SCALE * MIN(std, 1))
    fused_warn_of_slip(self, "scale",
                       "scale=%g multiplies values that already run from 0 to 1; for that factor "
                       "on codes from 0 to 255, write scale=%.4g",
                       settings->scale, settings->scale * 255);
  else if (scale <= 1 && in_codes)
    fused_warn_of_slip(self, in_codes,
                       "%s holds %g, but values run from 0 to 1; for codes from 0 to 255, set "
                       "scale=255",
                       in_codes, mean >= LEAST_CODE ? mean : std);
  else if (scale == 255 && mean > 0 && mean < 1 && std < 1)
    fused_warn_of_slip(self, "scale",
                       "scale=255 gives codes from 0 to 255, but mean and std suit values from 0 "
                       "to 1; leave scale at 1");
}

static void warn_of_carried_light(GstFusedElement *self, const FusedConvert *settings,
                                  const FusedNegotiated *negotiated) {
  const FusedCaps *in = &negotiated->in, *out = &negotiated->out;
  if (settings->tone_map != FUSED_TONE_MAP_AUTO ||
      fused_light_is_converted(settings->tone_map, in, &out->light))
    return;
  if (fused_light_is_untrue(settings->tone_map, in, &out->light))
    fused_warn_of_slip(self, "tone-map",
                       "tone-map cannot make the transfer and gamut that downstream's colorimetry "
                       "names, so the values are carried under that name; leave it out");
  else if (fused_light_is_hdr(&in->light) && (!out->format || out->picture.format->bits == 8) &&
           in->picture.format != out->picture.format)
    fused_warn_of_slip(self, "tone-map",
                       "tone-map=auto carries HDR values into %s, where they look washed out; set "
                       "tone-map=bt2390 for SDR, or tone-map=none to keep them",
                       out->picture.format->name);
}

static void warn_of_format_slips(GstFusedElement *self, const FusedConvert *settings,
                                 const FusedNegotiated *negotiated) {
  const FusedFormat *in = negotiated->in.format;
  fused_warn_if_ignored(self, settings, "demosaic", in && fused_format_is_bayer(in),
                        "the input is not Bayer; make this the first element after the camera");
  if (settings->background && settings->background >> 24 != 0xff)
    fused_warn_of_slip(self, "background",
                       "background=0x%08x is not opaque, and so has no effect; write 0x%08x",
                       settings->background, settings->background | 0xff000000);
  else if (negotiated->in.picture.format->channels == 4)
    fused_warn_if_ignored(self, settings, "background",
                          negotiated->out.picture.format->channels < 4,
                          "the output keeps alpha; ask for a format without it, as in "
                          "video/x-raw,format=RGB");
}

static void warn_of_few_levels(GstFusedElement *self, const FusedConvert *settings) {
  const double levels = fabs(settings->scale) / greatest(settings->std);
  if (levels < LEAST_CODE)
    fused_warn_of_slip(
        self, "scale",
        "scale and std leave an int8 tensor only about %.0f values; for -128 to 127, "
        "set scale=255 mean=<128>, or multiply std by the model's quantisation scale",
        floor(levels) + 1);
}

void fused_convert_warn_of_slips(GstFusedElement *self, const FusedConvert *settings,
                                 const FusedNegotiated *negotiated) {
  const char *property = fused_convert_normalising_property(settings);
  warn_of_carried_light(self, settings, negotiated);
  warn_of_format_slips(self, settings, negotiated);
  if (property && !negotiated->in.picture.format->bits && !negotiated->out.picture.format->bits)
    fused_warn_of_slip(self, property,
                       "%s has no effect from one float tensor to another; set it on the "
                       "fusedconvert that makes the tensor",
                       property);
  else if (negotiated->out.picture.format->sample == FUSION_S8 &&
           negotiated->in.picture.format->bits)
    warn_of_few_levels(self, settings);
  else
    warn_of_mixed_units(self, settings);
}
