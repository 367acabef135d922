/* Tone mapping and gamut conversion. */
#include "tests/reference/reference.h"

#define WHITE_NITS 203.0
/* What float32 may lose of a linear channel, as a share of the pixel's brightest. */
#define LINEAR_ERROR 1e-5

/* SMPTE ST 2084 */
#define PQ_M1 (2610.0 / 16384)
#define PQ_M2 (2523.0 / 32)
#define PQ_C1 (107.0 / 128)
#define PQ_C2 (2413.0 / 128)
#define PQ_C3 (2392.0 / 128)

static gboolean is_plausible(double nits) {
  return nits >= 100 && nits <= 10000;
}

Light light_from_caps(const GstCaps *caps) {
  const char *text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry named = {0};
  GstVideoContentLightLevel content;
  GstVideoMasteringDisplayInfo display;
  if (text)
    gst_video_colorimetry_from_string(&named, text);
  Light light = {named.transfer, named.primaries, 1000};
  if (light.transfer != GST_VIDEO_TRANSFER_SMPTE2084)
    return light;
  if (gst_video_mastering_display_info_from_caps(&display, caps) &&
      is_plausible(display.max_display_mastering_luminance / 1e4))
    light.peak = display.max_display_mastering_luminance / 1e4;
  if (gst_video_content_light_level_from_caps(&content, caps) &&
      is_plausible(content.max_content_light_level))
    light.peak = content.max_content_light_level;
  return light;
}

static gboolean is_hdr(const Light *light) {
  return light->transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         light->transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

typedef enum { GAMUT_BT709, GAMUT_P3, GAMUT_BT2020 } Gamut;

static Gamut gamut_of(const Light *light) {
  switch (light->primaries) {
  case GST_VIDEO_COLOR_PRIMARIES_BT2020:
    return GAMUT_BT2020;
  case GST_VIDEO_COLOR_PRIMARIES_SMPTERP431:
  case GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432:
    return GAMUT_P3;
  default:
    return GAMUT_BT709;
  }
}

gboolean light_is_converted(const Step *step) {
  const Light *in = &step->previous->format.light, *out = &step->format.light;
  if (setting_is(step, "tone-map", "none") || (!is_hdr(in) && gamut_of(in) == GAMUT_BT709))
    return FALSE;
  if (setting_is(step, "tone-map", "bt2390") || setting_is(step, "tone-map", "clip"))
    return TRUE;
  if (is_hdr(out))
    return FALSE;
  return is_hdr(in)
             ? out->transfer != GST_VIDEO_TRANSFER_UNKNOWN
             : out->primaries != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN && gamut_of(out) != gamut_of(in);
}

static double determinant(const double *a, const double *b, const double *c) {
  double sum = 0;
  for (int i = 0; i < 3; i++)
    sum += a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]);
  return sum;
}

/* The x, y and z of red, green and blue. */
static const double primaries[][3][3] = {
    [GAMUT_BT709] = {{0.64, 0.33, 0.03}, {0.3, 0.6, 0.1}, {0.15, 0.06, 0.79}},
    [GAMUT_P3] = {{0.68, 0.32, 0}, {0.265, 0.69, 0.045}, {0.15, 0.06, 0.79}},
    [GAMUT_BT2020] = {{0.708, 0.292, 0}, {0.17, 0.797, 0.033}, {0.131, 0.046, 0.823}},
};
static const double d65[3] = {0.3127, 0.329, 0.3583};

/* How much of one primary a colour holds, by Cramer's rule. */
static double amount_of(Gamut gamut, int channel, const double xyz[3]) {
  const double(*p)[3] = primaries[gamut];
  return determinant(xyz, p[(channel + 1) % 3], p[(channel + 2) % 3]) /
         determinant(p[0], p[1], p[2]);
}

static void change_gamut(Gamut from, Gamut to, double rgb[3]) {
  double xyz[3] = {0};
  for (int i = 0; i < 9; i++)
    xyz[i % 3] += rgb[i / 3] * amount_of(from, i / 3, d65) * primaries[from][i / 3][i % 3];
  for (int c = 0; c < 3 && from != to; c++)
    rgb[c] = amount_of(to, c, xyz) / amount_of(to, c, d65);
}

static double pq_to_nits(double signal) {
  const double root = pow(signal, 1 / PQ_M2);
  return 10000 * pow(MAX(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root), 1 / PQ_M1);
}

static double nits_to_pq(double nits) {
  const double power = pow(nits / 10000, PQ_M1);
  return pow((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power), PQ_M2);
}

static double hlg_to_scene(double signal) {
  return signal <= 0.5 ? signal * signal / 3
                       : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
}

static void to_nits(const Light *light, double rgb[3]) {
  const gboolean is_hlg = light->transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
  for (int c = 0; c < 3; c++) {
    const double signal = CLAMP(rgb[c], 0, 1);
    rgb[c] = is_hlg          ? hlg_to_scene(signal)
             : is_hdr(light) ? pq_to_nits(signal)
                             : WHITE_NITS * pow(signal, 2.4);
  }
  const double luminance = 0.2627 * rgb[0] + 0.678 * rgb[1] + 0.0593 * rgb[2];
  for (int c = 0; c < 3 && is_hlg; c++)
    rgb[c] *= 1000 * pow(luminance, 0.2);
}

/* BT.2390, from 0 ... peak to 0 ... white. */
static double eetf(double nits, double peak) {
  if (nits >= peak)
    return WHITE_NITS;
  const double top = nits_to_pq(peak), e = nits_to_pq(nits) / top;
  const double most = nits_to_pq(WHITE_NITS) / top, knee = 1.5 * most - 0.5;
  if (e <= knee)
    return nits;
  const double t = (e - knee) / (1 - knee), t2 = t * t, t3 = t2 * t;
  return pq_to_nits(top * ((2 * t3 - 3 * t2 + 1) * knee + (t3 - 2 * t2 + t) * (1 - knee) +
                           (3 * t2 - 2 * t3) * most));
}

static void map_pixel(const Step *step, gboolean compresses, double rgb[3]) {
  const Light *in = &step->previous->format.light;
  to_nits(in, rgb);
  change_gamut(gamut_of(in), gamut_of(&step->format.light), rgb);
  const double brightest = MAX(rgb[0], MAX(rgb[1], rgb[2]));
  const double scale = compresses && brightest > 0 ? eetf(brightest, in->peak) / brightest : 1;
  for (int c = 0; c < 3; c++) {
    const double linear = (rgb[c] + step->nudge[c] * brightest) * scale / WHITE_NITS;
    rgb[c] = pow(CLAMP(linear, 0, 1), 1 / 2.4);
  }
}

void light_convert(const Step *step, Picture *picture) {
  const Light *in = &step->previous->format.light;
  const gboolean compresses =
      is_hdr(in) && in->peak > WHITE_NITS && !setting_is(step, "tone-map", "clip");
  Format unit = {.family = FAMILY_RGB,
                 .channels = MAX(picture->format.channels, 3),
                 .full_range = TRUE,
                 .chroma_step = {1, 1}};
  memcpy(unit.size, picture->format.size, sizeof unit.size);
  picture_convert(picture, &unit);
  for (gsize i = 0; i < plane_count(&picture->planes[0]); i++) {
    double rgb[3];
    for (int c = 0; c < 3; c++)
      rgb[c] = picture->planes[c].samples[i];
    map_pixel(step, compresses, rgb);
    for (int c = 0; c < 3; c++)
      picture->planes[c].samples[i] = rgb[c];
  }
}

/* Returns whether any step converts light. */
static gboolean nudge_chain(const Step *last, int channel, double nudge) {
  gboolean found = FALSE;
  for (Step *step = (Step *)last; step; step = step->previous) {
    step->nudge[channel] = nudge;
    found |= step->kind == STEP_CONVERT && light_is_converted(step);
    for (guint i = 0; step->inputs && i < step->inputs->len; i++)
      found |= nudge_chain(g_array_index(step->inputs, StackInput, i).chain, channel, nudge);
  }
  return found;
}

Picture light_slack(const Step *last, int slot, const Picture *stored) {
  Picture slack = {stored->format};
  for (int c = 0; c < slack.format.channels; c++)
    slack.planes[c] = plane_new(stored->planes[c].grid);
  for (int nudged = 0; nudged < 3 && nudge_chain(last, nudged, LINEAR_ERROR); nudged++) {
    g_auto(Picture) above = step_evaluate_stored(last, slot);
    nudge_chain(last, nudged, -LINEAR_ERROR);
    g_auto(Picture) below = step_evaluate_stored(last, slot);
    nudge_chain(last, nudged, 0);
    for (int c = 0; c < slack.format.channels; c++) {
      for (gsize i = 0; i < plane_count(&slack.planes[c]); i++) {
        const double value = stored->planes[c].samples[i];
        slack.planes[c].samples[i] += fmax(0, fmax(fabs(above.planes[c].samples[i] - value),
                                                   fabs(below.planes[c].samples[i] - value)));
      }
    }
  }
  nudge_chain(last, 0, 0);
  return slack;
}
