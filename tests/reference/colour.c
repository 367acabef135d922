#include "tests/reference/reference.h"

/* code = zero + span * value */
static void code_scale(const Format *format, int channel, double *zero, double *span) {
  gboolean chroma = format_is_chroma(format, channel);
  gboolean limited = !format->full_range && channel < 3;
  double eighth = ldexp(1, format->bits - 8);
  *zero = chroma ? 128 * eighth : limited ? 16 * eighth : 0;
  *span = limited ? (chroma ? 224 : 219) * eighth : format_max_code(format);
}

double code_to_unit(const Format *format, int channel, double code) {
  double zero, span;
  code_scale(format, channel, &zero, &span);
  return (code - zero) / span;
}

static void to_rgb(const Format *from, double v[3]) {
  if (from->family == FAMILY_GRAY)
    v[1] = v[2] = v[0];
  if (from->family != FAMILY_YUV)
    return;
  double y = v[0], r = y + 2 * (1 - from->kr) * v[2], b = y + 2 * (1 - from->kb) * v[1];
  v[0] = r;
  v[1] = (y - from->kr * r - from->kb * b) / (1 - from->kr - from->kb);
  v[2] = b;
}

static void from_rgb(const Format *to, double v[3]) {
  double r = v[0], g = v[1], b = v[2];
  if (to->family == FAMILY_GRAY)
    v[0] = 0.299 * r + 0.587 * g + 0.114 * b;
  if (to->family != FAMILY_YUV)
    return;
  v[0] = to->kr * r + (1 - to->kr - to->kb) * g + to->kb * b;
  v[1] = (b - v[0]) / (2 * (1 - to->kb));
  v[2] = (r - v[0]) / (2 * (1 - to->kr));
}

void convert_pixel(const Format *from, const double in[4], const Format *to, double out[4]) {
  double v[4] = {0, 0, 0, 1};
  for (int c = 0; c < from->channels; c++)
    v[c] = code_to_unit(from, c, in[c]);
  if (from->family != FAMILY_YUV || to->family != FAMILY_GRAY) {
    to_rgb(from, v);
    from_rgb(to, v);
  }
  for (int c = 0; c < to->channels; c++) {
    double zero, span;
    code_scale(to, c, &zero, &span);
    out[c] = zero + span * v[c];
  }
}

void picture_convert(Picture *picture, const Format *to) {
  picture_to_full_size(picture);
  Picture result = {*to};
  for (int c = 0; c < to->channels; c++)
    result.planes[c] = plane_new(picture->planes[0].grid);
  for (gsize i = 0; i < plane_count(&picture->planes[0]); i++) {
    double in[4] = {0}, out[4] = {0};
    for (int c = 0; c < picture->format.channels; c++)
      in[c] = picture->planes[c].samples[i];
    convert_pixel(&picture->format, in, to, out);
    for (int c = 0; c < to->channels; c++)
      result.planes[c].samples[i] = out[c];
  }
  picture_clamp(&result);
  picture_clear(picture);
  *picture = result;
}

/* Chroma keeps its grid. Its new value does not depend on luma. */
static Picture convert_yuv_to_yuv(const Step *step, int slot, const Grid *wanted) {
  Picture picture = step_evaluate(step->previous, slot, NULL);
  picture_convert(&picture, &step->format);
  g_auto(Picture) own = step_evaluate(step->previous, slot, wanted);
  double *u = own.planes[1].samples, *v = own.planes[2].samples;
  for (gsize i = 0; i < plane_count(&own.planes[1]); i++) {
    double out[4] = {0};
    convert_pixel(&own.format, (double[]){0, u[i], v[i], 0}, &step->format, out);
    u[i] = out[1];
    v[i] = out[2];
  }
  for (int c = 1; c < 3; c++)
    plane_replace(&picture.planes[c], plane_copy(&own.planes[c]));
  picture_clamp(&picture);
  return picture;
}

static double channel_setting(const Step *step, const char *name, int place, double fallback) {
  g_auto(Numbers) list = setting_numbers(step, name);
  return list.shape[0] ? list.values[list.shape[0] == 1 ? 0 : place] : fallback;
}

static void normalise(const Step *step, Picture *tensor, gboolean undo) {
  double scale = setting_number(step, "scale", 1);
  for (int c = 0; c < tensor->format.channels; c++) {
    double mean = channel_setting(step, "mean", format_place(&tensor->format, c), 0);
    double std = channel_setting(step, "std", format_place(&tensor->format, c), 1);
    for (gsize i = 0; i < plane_count(&tensor->planes[c]); i++) {
      double *v = &tensor->planes[c].samples[i];
      *v = undo ? (*v * std + mean) / scale : (CLAMP(*v, 0, 1) * scale - mean) / std;
    }
  }
}

static gboolean has_background(const Step *step) {
  return step->previous->format.channels == 4 && step->format.channels < 4 &&
         setting_number(step, "background", 0) >= 0xff000000;
}

static void lay_over_background(const Step *step, Picture *picture) {
  static const Format rgb = {.family = FAMILY_RGB, .bits = 8, .channels = 3, .full_range = TRUE};
  const guint32 argb = (guint32)setting_number(step, "background", 0);
  double background[4] = {0};
  convert_pixel(&rgb, (double[4]){argb >> 16 & 255, argb >> 8 & 255, argb & 255}, &picture->format,
                background);
  picture_to_full_size(picture);
  for (gsize i = 0; i < plane_count(&picture->planes[3]); i++) {
    const double alpha = code_to_unit(&picture->format, 3, picture->planes[3].samples[i]);
    for (int c = 0; c < 3; c++) {
      double *code = &picture->planes[c].samples[i];
      *code = background[c] + (*code - background[c]) * alpha;
    }
  }
}

gboolean convert_keeps_grids(const Step *step) {
  return step->previous->format.family == FAMILY_YUV && step->format.family == FAMILY_YUV &&
         !has_background(step) && !light_is_converted(step);
}

Picture convert_evaluate(const Step *step, int slot, const Grid *wanted) {
  const Format *from = &step->previous->format, *to = &step->format;
  if (convert_keeps_grids(step))
    return convert_yuv_to_yuv(step, slot, wanted);
  Picture picture = step_evaluate(step->previous, slot, NULL);
  if (!from->bits && to->bits)
    normalise(step, &picture, TRUE);
  if (light_is_converted(step))
    light_convert(step, &picture);
  if (has_background(step))
    lay_over_background(step, &picture);
  picture_convert(&picture, to);
  if (from->bits && !to->bits)
    normalise(step, &picture, FALSE);
  return picture;
}

static double normalised_span(const Step *step, const Format *tensor, int channel) {
  double std = channel_setting(step, "std", format_place(tensor, channel), 1);
  return fabs(setting_number(step, "scale", 1) / std);
}

void convert_track_error(Step *step) {
  const Step *previous = step->previous;
  const Format *from = &previous->format, *to = &step->format;
  step->is_tone_mapped |= light_is_converted(step);
  for (int c = 0; c < to->channels && from->bits && !to->bits; c++)
    step->full_scale[c] = normalised_span(step, to, c);
  for (int c = 0; c < from->channels && !from->bits && to->bits; c++) {
    double magnified = previous->full_scale[c] / normalised_span(step, from, c);
    step->gain = MAX(step->gain, previous->gain * magnified);
  }
}
