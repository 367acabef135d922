/* Caps queries, and choosing the output. */
#include "base/transform-private.h"
#include "caps/peer.h"
#include "caps/templates.h"

/* Above every cost that `fixate_caps` gives but that of the wrong kind of output. */
#define COST_OF_OTHER_MEMORY (1 << 16)
#define MAX_STRUCTURES_SHOWN 6
#define MAX_FORMATS_SHOWN 12

/* Adds to `answer` what `pad` can have under `settings`, if the other pad has any of `beyond`. */
static GstCaps *merge_options(GstFusedTransform *self, const FusedSettings *settings, GstPad *pad,
                              const GstCaps *beyond, gboolean with_batch, GstCaps *answer) {
  const gboolean is_sink = pad == self->sinkpad;
  for (guint i = 0; i < gst_caps_get_size(beyond); i++) {
    g_autoptr(GstCaps) options = GST_FUSED_TRANSFORM_GET_CLASS(self)->transform_caps(
        settings, is_sink ? GST_PAD_SRC : GST_PAD_SINK,
        gst_structure_copy(gst_caps_get_structure(beyond, i)));
    for (guint j = 0; is_sink && !with_batch && j < gst_caps_get_size(options); j++)
      gst_structure_remove_field(gst_caps_get_structure(options, j), FUSED_BATCH_FIELD);
    answer = fused_caps_merge_public(answer, options, fused_caps_are_cuda(beyond, i));
  }
  return answer;
}

static GstCaps *make_answer(gpointer element, const FusedQuestion *question,
                            const GstCaps *beyond) {
  GstFusedTransform *self = element;
  const gboolean is_sink = question->pad == self->sinkpad;
  const gboolean lists_formats = !fused_query_is_own(question->query);
  g_autoptr(GPtrArray) settings = fused_transform_promise_settings(self);
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(self->parent.srcpad);
  GstCaps *answer = gst_caps_new_empty();
  for (guint i = 0; i < (is_sink ? settings->len : 1); i++)
    answer =
        merge_options(self, settings->pdata[i], question->pad, beyond, question->slots > 0, answer);
  answer = fused_caps_narrow(answer, lists_formats ? template : fused_caps_any_format());
  return is_sink && lists_formats ? fused_caps_add_read_only(fused_caps_put_released_first(answer))
                                  : answer;
}

void fused_transform_query_caps(GstFusedTransform *self, GstPad *pad, GstQuery *query) {
  const gboolean is_sink = pad == self->sinkpad;
  GstCaps *filter = NULL;
  gst_query_parse_caps(query, &filter);
  const FusedQuestion question = {.query = query,
                                  .pad = pad,
                                  .other = is_sink ? self->parent.srcpad : self->sinkpad,
                                  .slots = is_sink ? fused_caps_asked_slots(filter) : 0};
  g_autoptr(GstCaps) answer =
      fused_answers_get(is_sink ? &self->parent.sink_answers : &self->parent.src_answers, &question,
                        make_answer, self);
  g_autoptr(GstCaps) result =
      filter ? fused_caps_narrow(gst_caps_ref(filter), answer) : gst_caps_ref(answer);
  GST_LOG_OBJECT(pad, "can have %" GST_PTR_FORMAT, result);
  gst_query_set_caps_result(query, result);
}

/* Returns the sized outputs that the settings allow for the sink caps. */
static GstCaps *list_outputs(GstFusedTransform *self, const FusedSettings *settings,
                             const GstCaps *sink_caps, FusedNegotiated *negotiated,
                             GError **error) {
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  g_autoptr(GstCaps) input = gst_caps_copy(sink_caps);
  if ((klass->complete_caps &&
       !klass->complete_caps(self, settings, gst_caps_get_structure(input, 0), error)) ||
      !fused_caps_parse(&negotiated->stored, input, error))
    return NULL;
  negotiated->in = negotiated->stored;
  if (self->visible_width && sink_caps == self->sink_caps) {
    negotiated->in.picture.width = self->visible_width;
    negotiated->in.picture.height = self->visible_height;
  }
  g_autoptr(GstCaps) outputs = klass->transform_caps(
      settings, GST_PAD_SINK, fused_structure_new_sized(input, &negotiated->in));
  if (klass->restrict_caps && !klass->restrict_caps(settings, &negotiated->in, outputs, error))
    return NULL;
  return g_steal_pointer(&outputs);
}

static void note_fixed_sides(FusedNegotiated *negotiated, const GstStructure *candidate) {
  negotiated->is_width_fixed = gst_structure_has_field_typed(candidate, "width", G_TYPE_INT);
  negotiated->is_height_fixed = gst_structure_has_field_typed(candidate, "height", G_TYPE_INT);
}

/* Returns the cheapest candidate as fixed caps; else NULL, perhaps with an error. */
static GstCaps *pick(GstFusedTransform *self, const FusedSettings *settings,
                     const GstCaps *candidates, FusedNegotiated *negotiated, GError **error) {
  const GstFusedTransformClass *klass = GST_FUSED_TRANSFORM_GET_CLASS(self);
  g_autoptr(GError) first_error = NULL;
  GstCaps *best = NULL;
  int least = G_MAXINT;
  for (guint i = 0; i < gst_caps_get_size(candidates) && least > 0; i++) {
    const GstStructure *candidate = gst_caps_get_structure(candidates, i);
    const gboolean cuda = fused_caps_are_cuda(candidates, i);
    g_autoptr(GstStructure) output = gst_structure_copy(candidate);
    int cost = klass->fixate_caps ? klass->fixate_caps(settings, &negotiated->in, output,
                                                       first_error ? NULL : &first_error)
                                  : 0;
    if (cost < 0 || (cost += cuda == negotiated->in.cuda ? 0 : COST_OF_OTHER_MEMORY) >= least)
      continue;
    g_autoptr(GstCaps) caps = fused_caps_from_sized(g_steal_pointer(&output), cuda);
    const gboolean is_accepted = caps && gst_pad_peer_query_accept_caps(self->parent.srcpad, caps);
    GST_LOG_OBJECT(self, "%s at a cost of %d: %" GST_PTR_FORMAT,
                   is_accepted ? "possible" : "refused downstream", cost, caps);
    if (is_accepted) {
      gst_caps_replace(&best, caps);
      least = cost;
      note_fixed_sides(negotiated, candidate);
    }
  }
  if (!best && first_error)
    g_propagate_error(error, g_steal_pointer(&first_error));
  return best;
}

/* Leaves out repeats in the other memory kind, and long lists of formats. */
static void append_caps(GString *text, const GstCaps *caps) {
  const GstStructure *last = NULL;
  for (guint i = 0; i < gst_caps_get_size(caps) && i < MAX_STRUCTURES_SHOWN; i++) {
    const GstStructure *structure = gst_caps_get_structure(caps, i);
    if (last && gst_structure_is_equal(last, structure))
      continue;
    g_autoptr(GstCaps) one = gst_caps_copy_nth(caps, i);
    GstStructure *shown = gst_caps_get_structure(one, 0);
    const GValue *formats = gst_structure_get_value(shown, "format");
    if (formats && GST_VALUE_HOLDS_LIST(formats) &&
        gst_value_list_get_size(formats) > MAX_FORMATS_SHOWN)
      gst_structure_remove_field(shown, "format");
    g_autofree char *line = gst_caps_to_string(one);
    g_string_append_printf(text, "\n  %s", line);
    last = structure;
  }
}

static int slots_of(const GstCaps *caps) {
  int slots = 0;
  if (gst_caps_get_size(caps) > 0)
    gst_structure_get_int(gst_caps_get_structure(caps, 0), FUSED_BATCH_FIELD, &slots);
  return slots;
}

static gboolean shares_a_format(const GstCaps *taken, const GstCaps *outputs) {
  for (guint i = 0; i < gst_caps_get_size(taken); i++) {
    for (guint k = 0; k < gst_caps_get_size(outputs); k++) {
      const GValue *theirs = gst_structure_get_value(gst_caps_get_structure(taken, i), "format");
      const GValue *ours = gst_structure_get_value(gst_caps_get_structure(outputs, k), "format");
      if (!theirs || !ours || gst_value_intersect(NULL, theirs, ours))
        return TRUE;
    }
  }
  return gst_caps_is_empty(taken) || gst_caps_is_empty(outputs);
}

static void explain_mismatch(GstFusedTransform *self, const GstCaps *outputs, GError **error) {
  g_autoptr(GstCaps) taken = fused_peer_query_slots(self->parent.srcpad, 1);
  g_autoptr(GString) text =
      g_string_new("Downstream takes nothing that this input and these properties can give.");
  if (slots_of(taken) && slots_of(outputs) && slots_of(taken) != slots_of(outputs))
    g_string_append_printf(text, " It wants %d slots, not %d; see batch-size and regions.",
                           slots_of(taken), slots_of(outputs));
  if (!shares_a_format(taken, outputs))
    g_string_append(text, " It takes none of the formats; fusedconvert changes those.");
  if (gst_caps_is_empty(taken)) {
    gst_caps_unref(taken);
    taken = gst_pad_peer_query_caps(self->parent.srcpad, NULL);
  }
  g_string_append(text, "\nIt takes:");
  append_caps(text, taken);
  g_string_append(text, "\nThis can give:");
  append_caps(text, outputs);
  g_set_error_literal(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION, text->str);
}

GstCaps *fused_transform_choose_caps(GstFusedTransform *self, const FusedSettings *settings,
                                     const GstCaps *sink_caps, FusedNegotiated *negotiated,
                                     GError **error) {
  g_autoptr(GstCaps) outputs = list_outputs(self, settings, sink_caps, negotiated, error);
  if (!outputs)
    return NULL;
  g_autoptr(GstCaps) candidates =
      fused_peer_list_outputs(self->parent.srcpad, outputs, negotiated->in.cuda);
  g_autoptr(GstCaps) caps = pick(self, settings, candidates, negotiated, error);
  GST_DEBUG_OBJECT(self, "for %" GST_PTR_FORMAT ", the best of %u outputs is %" GST_PTR_FORMAT,
                   sink_caps, gst_caps_get_size(candidates), caps);
  if (!caps && !*error)
    explain_mismatch(self, outputs, error);
  return caps && fused_caps_parse(&negotiated->out, caps, error) ? g_steal_pointer(&caps) : NULL;
}
