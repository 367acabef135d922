#include "tests/reference/reference.h"

static const char *const element_names[] = {
    [STEP_CROPRESIZE] = "fusedcropresize", [STEP_CONVERT] = "fusedconvert",
    [STEP_FILTER] = "fusedfilter",         [STEP_WARP] = "fusedwarp",
    [STEP_REDUCE] = "fusedreduce",
};

static StepKind kind_named(const char *name) {
  for (StepKind kind = STEP_CROPRESIZE; kind <= STEP_REDUCE; kind++)
    if (g_strcmp0(name, element_names[kind]) == 0)
      return kind;
  return STEP_SOURCE;
}

/* The next fused element downstream, borrowed. */
static GstElement *next_fused(GstElement *element) {
  do {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
    fail_unless(pad, "the pipeline lacks an element of the line");
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    element = GST_PAD_PARENT(peer);
  } while (kind_named(GST_OBJECT_NAME(gst_element_get_factory(element))) == STEP_SOURCE);
  return element;
}

static GstStructure *parse_settings(char **words) {
  GstStructure *settings = gst_structure_new_empty(words[0]);
  for (char **word = words + 1; *word; word++) {
    g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
    if (pair[0])
      gst_structure_set(settings, pair[0], G_TYPE_STRING, pair[1], NULL);
  }
  return settings;
}

/* The reference takes formats and sizes from the caps, so check what each element may change. */
static void check_negotiation(const Step *step) {
  const Format *in = &step->previous->format, *out = &step->format;
  if (step->kind != STEP_CONVERT)
    fail_unless(in->family == out->family && in->type == out->type && in->bits == out->bits &&
                    in->channels == out->channels && in->full_range == out->full_range &&
                    in->kr == out->kr && in->chroma_step[0] == out->chroma_step[0] &&
                    in->chroma_step[1] == out->chroma_step[1] &&
                    (in->chroma_step[0] == 1 || in->cosited[0] == out->cosited[0]),
                "%s changes the format or its colorimetry", element_names[step->kind]);
  if (step->kind == STEP_CONVERT || step->kind == STEP_REDUCE)
    fail_unless(in->size[0] == out->size[0] && in->size[1] == out->size[1] &&
                    in->slots == out->slots,
                "%s changes the size", element_names[step->kind]);
  fail_unless_equals_int(out->size[0], (int)setting_number(step, "width", out->size[0]));
  fail_unless_equals_int(out->size[1], (int)setting_number(step, "height", out->size[1]));
  if (step->kind == STEP_CROPRESIZE && in->slots == 1)
    fail_unless_equals_int(out->slots,
                           setting_number(step, "batch-size", layout_count_boxes(step)));
  if (step->kind == STEP_WARP)
    fail_unless_equals_int(out->slots,
                           setting_number(step, "batch-size", in->slots * warp_count_maps(step)));
}

static gboolean is_never_written(const Step *source) {
  const Frame frame = frame_describe(source->caps);
  return frame.mosaic[0] ||
         (frame.is_packed && formats_kind(frame.info.finfo->name) != FORMAT_WRITTEN);
}

/* The fusedconvert that a format which is never written implies, to the format of `next`. */
static Step *imply_conversion(Step *source, const Format *next) {
  const Format *in = &source->format;
  fail_unless(next->family == in->family && next->channels >= in->channels &&
                  next->bits >= in->bits && next->full_range == in->full_range &&
                  next->kr == in->kr && next->chroma_step[0] == MIN(in->chroma_step[0], 2) &&
                  next->chroma_step[1] == MIN(in->chroma_step[1], 2),
              "the format that stands in for the source's loses something");
  Step *step = g_memdup2(source, sizeof *source);
  step->kind = STEP_CONVERT;
  step->previous = source;
  step->settings = gst_structure_new_empty("implied");
  gst_caps_ref(step->caps);
  step->format.type = next->type;
  step->format.bits = next->bits;
  step->format.channels = next->channels;
  memcpy(step->format.chroma_step, next->chroma_step, sizeof next->chroma_step);
  return step;
}

static Step *append_step(Step *previous, char **words) {
  Step *step = g_memdup2(previous, sizeof *previous);
  step->kind = kind_named(words[0]);
  step->previous = previous;
  step->inputs = NULL;
  step->settings = parse_settings(words);
  step->element = next_fused(previous->element);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(step->element, "src");
  step->caps = gst_pad_get_current_caps(pad);
  fail_unless(step->caps, "%s has no caps", words[0]);
  step->format = format_from_caps(step->caps);
  if (previous->kind == STEP_SOURCE && step->kind == STEP_CONVERT)
    gst_structure_set(previous->settings, "demosaic", G_TYPE_STRING,
                      setting_text(step, "demosaic", "malvar"), NULL);
  else if (previous->kind == STEP_SOURCE && is_never_written(previous))
    step->previous = imply_conversion(previous, &step->format);
  check_negotiation(step);
  if (previous->format.interlace_mode != GST_VIDEO_INTERLACE_MODE_PROGRESSIVE &&
      step->format.interlace_mode == GST_VIDEO_INTERLACE_MODE_PROGRESSIVE)
    step->is_flagged = FALSE;
  if (step->kind == STEP_CONVERT)
    convert_track_error(step);
  if (step->kind == STEP_FILTER)
    step->gain = MAX(step->gain * filter_gain(step), 1);
  return step;
}

Step *chain_new(GstElement *pipeline, const char *line, GstBuffer *input, GstCaps *caps) {
  g_autoptr(GstElement) src = gst_bin_get_by_name(GST_BIN(pipeline), "src");
  Step *last = g_new(Step, 1);
  *last =
      (Step){.kind = STEP_SOURCE,
             .format = format_from_caps(caps),
             .settings = gst_structure_new_empty("source"),
             .element = src,
             .buffer = input,
             .caps = gst_caps_ref(caps),
             .is_flagged = input && GST_BUFFER_FLAG_IS_SET(input, GST_VIDEO_BUFFER_FLAG_INTERLACED),
             .gain = 1,
             .full_scale = {1, 1, 1, 1}};
  return chain_extend(last, line);
}

Step *stack_new(GstElement *element) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
  GstCaps *caps = gst_pad_get_current_caps(pad);
  fail_unless(caps, "%s has no caps", GST_OBJECT_NAME(element));
  Step *stack = g_new(Step, 1);
  *stack = (Step){.kind = STEP_STACK,
                  .format = format_from_caps(caps),
                  .settings = gst_structure_new_empty("stack"),
                  .element = element,
                  .inputs = g_array_new(FALSE, FALSE, sizeof(StackInput)),
                  .caps = caps,
                  .gain = 1,
                  .full_scale = {1, 1, 1, 1}};
  fail_unless_equals_int(stack->format.interlace_mode, GST_VIDEO_INTERLACE_MODE_PROGRESSIVE);
  return stack;
}

Step *chain_extend(Step *last, const char *line) {
  g_auto(GStrv) parts = g_strsplit(line, " ! ", -1);
  for (char **part = parts; *part; part++) {
    g_auto(GStrv) words = g_strsplit(*part, " ", -1);
    if (kind_named(words[0]) != STEP_SOURCE)
      last = append_step(last, words);
  }
  return last;
}

void chain_free(Step *last) {
  while (last) {
    Step *previous = last->previous;
    gst_structure_free(last->settings);
    gst_caps_unref(last->caps);
    g_clear_pointer(&last->inputs, g_array_unref);
    g_free(last);
    last = previous;
  }
}

Picture step_evaluate(const Step *step, int slot, const Grid *wanted) {
  switch (step->kind) {
  case STEP_SOURCE:
    if (frame_describe(step->caps).mosaic[0])
      return bayer_load(step);
    return step_has_fields(step) ? fields_load(step, slot)
                                 : picture_load(step->buffer, step->caps, slot);
  case STEP_CROPRESIZE:
    return cropresize_evaluate(step, slot, wanted);
  case STEP_CONVERT:
    return convert_evaluate(step, slot, wanted);
  case STEP_FILTER:
    return filter_evaluate(step, slot);
  case STEP_WARP:
    return warp_evaluate(step, slot);
  case STEP_STACK:
    return stack_evaluate(step, slot, wanted);
  default:
    return step_evaluate(step->previous, slot, wanted);
  }
}

Picture step_evaluate_stored(const Step *step, int slot) {
  if (step_has_fields(step))
    return fields_evaluate_stored(step, slot);
  Grid stored = grid_as_stored(&step->format, 1);
  Picture picture = step_evaluate(step, slot, &stored);
  picture_regrid(&picture, stored);
  for (int c = 0; c < step->format.channels && step->format.type == SAMPLE_I8; c++)
    for (gsize i = 0; i < plane_count(&picture.planes[c]); i++)
      picture.planes[c].samples[i] = CLAMP(picture.planes[c].samples[i], -128, 127);
  return picture;
}

gboolean step_trace(const Step *step, int slot, double point[2]) {
  if (step->kind == STEP_CROPRESIZE)
    return cropresize_trace(step, slot, point);
  if (step->kind == STEP_FILTER)
    return filter_trace(step, slot, point);
  if (step->kind == STEP_WARP)
    return warp_trace(step, slot, point);
  if (step->kind == STEP_STACK)
    return stack_trace(step, slot, point);
  return step->kind == STEP_SOURCE || step_trace(step->previous, slot, point);
}

void step_border_colour(const Step *step, double colour[4]) {
  static const Format rgba = {.family = FAMILY_RGB, .bits = 8, .channels = 4, .full_range = TRUE};
  guint64 argb = g_ascii_strtoull(setting_text(step, "border-color", "0xff000000"), NULL, 0);
  guint8 r = argb >> 16, g = argb >> 8, b = argb, alpha = argb >> 24;
  convert_pixel(&rgba, (double[]){r, g, b, alpha}, &step->format, colour);
}

double step_codes(const Step *step) {
  return step->is_tone_mapped ? ldexp(1, MAX(step->format.bits - 8, 0)) : 1;
}

double step_tolerance(const Step *step, int channel, double value) {
  /* Half a code is the rounding, which no gain magnifies. */
  if (step->format.bits)
    return 0.5 + 0.5 * step->gain * step_codes(step);
  double error = FLOAT_BOUND * step->gain * step->full_scale[channel];
  if (step->format.type == SAMPLE_I8)
    return 0.5 + error;
  return error + (fabs(value) + error) * (step->format.type == SAMPLE_F16 ? 0x1p-11 : 0x1p-22);
}
