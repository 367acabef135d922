/* The batch that fusedbatch or fusedclip makes of other chains' slots. */
#include "tests/reference/reference.h"

void stack_add(Step *stack, const Step *chain, int slot) {
  const Format *from = &chain->format, *to = &stack->format;
  fail_unless(from->family == to->family && from->type == to->type && from->bits == to->bits &&
                  from->channels == to->channels && from->size[0] == to->size[0] &&
                  from->size[1] == to->size[1],
              "a batch changes the format or size of its input");
  g_array_append_val(stack->inputs, ((StackInput){chain, slot}));
  stack->is_tone_mapped |= chain->is_tone_mapped;
  stack->gain = MAX(stack->gain, chain->gain);
  for (int c = 0; c < to->channels; c++)
    stack->full_scale[c] = MAX(stack->full_scale[c], chain->full_scale[c]);
}

const StackInput *stack_input_of(const Step *stack, int slot) {
  return slot < (int)stack->inputs->len ? &g_array_index(stack->inputs, StackInput, slot) : NULL;
}

static Picture blank(const Format *format, const Grid *wanted) {
  static const Format rgb = {.family = FAMILY_RGB, .bits = 8, .channels = 3, .full_range = TRUE};
  Picture picture = {*format};
  double colour[4] = {0};
  if (!format->is_tensor)
    convert_pixel(&rgb, (double[4]){0}, format, colour);
  for (int c = 0; c < format->channels; c++) {
    picture.planes[c] =
        plane_new(wanted && format_is_chroma(format, c) ? *wanted : grid_as_stored(format, 0));
    for (gsize i = 0; i < plane_count(&picture.planes[c]); i++)
      picture.planes[c].samples[i] = colour[c];
  }
  return picture;
}

Picture stack_evaluate(const Step *stack, int slot, const Grid *wanted) {
  const StackInput *input = stack_input_of(stack, slot);
  if (!input)
    return blank(&stack->format, wanted);
  const Format *from = &input->chain->format, *to = &stack->format;
  g_autoptr(GstStructure) settings =
      gst_structure_new("adapter", "tone-map", G_TYPE_STRING, "none", NULL);
  const Step adapter = {
      .kind = STEP_CONVERT, .settings = settings, .previous = (Step *)input->chain, .format = *to};
  const gboolean differs = from->full_range != to->full_range || from->kr != to->kr;
  Picture picture = step_evaluate(differs ? &adapter : input->chain, input->slot, wanted);
  picture.format = *to;
  return picture;
}

gboolean stack_trace(const Step *stack, int slot, double point[2]) {
  const StackInput *input = stack_input_of(stack, slot);
  return input && step_trace(input->chain, input->slot, point);
}

int step_first_slot(const Step *step, int slot) {
  for (; step->previous && slot >= 0; step = step->previous)
    slot = step->kind == STEP_CROPRESIZE ? cropresize_input_slot(step, slot)
           : step->kind == STEP_WARP     ? warp_map_of(step, slot).from
           : step->kind == STEP_FILTER   ? filter_input_slot(step, slot)
                                         : slot;
  return slot;
}
