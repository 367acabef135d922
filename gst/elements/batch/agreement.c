/* Sources agree on the format and size of a slot. The first to negotiate decides them, within what
 * downstream takes, and the others are then offered those first. */
#include "caps/peer.h"
#include "caps/templates.h"
#include "elements/batch/batch.h"

static const char *const format_fields[] = {"format", "types", "layout", "channels", NULL};
static const char *const size_fields[] = {"width", "height", NULL};

static void copy_fields(GstStructure *to, const GstStructure *from, const char *const *fields) {
  for (; *fields; fields++)
    if (gst_structure_has_field(from, *fields))
      gst_structure_set_value(to, *fields, gst_structure_get_value(from, *fields));
}

/* A batch is progressive, since its frames' fields have nothing to do with each other. */
static BatchFormat *format_of(const GstCaps *caps, const FusedCaps *parsed, guint source_id) {
  BatchFormat *format = g_atomic_rc_box_new0(BatchFormat);
  GstStructure *slot = format->structure = fused_structure_new_sized(caps, parsed);
  fused_structure_set_size(slot, parsed->picture.width, parsed->picture.height, 1);
  gst_structure_remove_fields(slot, "framerate", "max-framerate", "field-order", NULL);
  if (!fused_structure_is_tensor(slot))
    gst_structure_set(slot, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
  format->key = gst_structure_new_empty(gst_structure_get_name(slot));
  copy_fields(format->key, slot, format_fields);
  copy_fields(format->key, slot, size_fields);
  format->caps = *parsed;
  format->caps.picture.slots = 1;
  format->caps.picture.interlacing = FUSION_PROGRESSIVE;
  format->source_id = source_id;
  return format;
}

/* Whether another source that goes on has the present format. The object lock must be held. */
static gboolean has_other_holder(GstFusedBatch *self, const GstFusedBatchPad *pad) {
  for (const GList *link = GST_ELEMENT(self)->sinkpads; link; link = link->next) {
    const GstFusedBatchPad *other = link->data;
    if (other != pad && other->format && other->format == self->format &&
        !batch_collector_has_ended(&self->collector, &other->source))
      return TRUE;
  }
  return FALSE;
}

/* Sets `*is_held`, unless that is NULL, by has_other_holder(). */
static BatchFormat *get_format(GstFusedBatch *self, const GstFusedBatchPad *pad,
                               gboolean *is_held) {
  GST_OBJECT_LOCK(self);
  BatchFormat *format = self->format ? g_atomic_rc_box_acquire(self->format) : NULL;
  if (is_held)
    *is_held = has_other_holder(self, pad);
  GST_OBJECT_UNLOCK(self);
  return format;
}

/* What downstream takes, and the slots that a batch has or would have now. */
typedef struct {
  GstCaps *taken; /* sized where downstream says a size */
  int slots;
} Downstream;

static void clear_downstream(Downstream *downstream) {
  gst_caps_unref(downstream->taken);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Downstream, clear_downstream)

/* Its `slots` are the first that downstream names when asked about `slots`; else 0. */
static Downstream ask_about(GstFusedBatch *self, int slots) {
  Downstream downstream = {
      .taken = gst_caps_make_writable(fused_peer_query_slots(self->parent.srcpad, slots))};
  for (guint i = 0; i < gst_caps_get_size(downstream.taken); i++) {
    GstStructure *structure = gst_caps_get_structure(downstream.taken, i);
    if (fused_structure_is_tensor(structure))
      fused_tensor_add_size(structure, NULL);
    if (downstream.slots == 0)
      gst_structure_get_int(structure, FUSED_BATCH_FIELD, &downstream.slots);
  }
  return downstream;
}

static Downstream ask_downstream(GstFusedBatch *self) {
  const int chosen = (int)batch_get_settings(self).batch_size;
  GST_OBJECT_LOCK(self);
  const int own = chosen        ? chosen
                  : self->slots ? self->slots
                                : MAX(GST_ELEMENT(self)->numsinkpads, 1);
  GST_OBJECT_UNLOCK(self);
  Downstream downstream = ask_about(self, 1);
  if (downstream.slots == 1 && own > 1) { /* another fusedbatch names what it is asked about */
    clear_downstream(&downstream);
    downstream = ask_about(self, own);
  }
  if (chosen || downstream.slots == 0)
    downstream.slots = own;
  downstream.slots = MIN(downstream.slots, FUSION_MAX_SLOTS + 1); /* refused, but by no overflow */
  return downstream;
}

static GstStructure *sized_for(const GstStructure *slot, const BatchFormat *format, int slots) {
  GstStructure *sized = gst_structure_copy(slot);
  fused_structure_set_size(sized, format->caps.picture.width, format->caps.picture.height, slots);
  return sized;
}

/* The sized outputs of `format` that downstream takes. `rate_d` is 0 for any frame rate. */
static GstCaps *list_outputs(GstFusedBatch *self, const BatchFormat *format, int slots, int rate_n,
                             int rate_d) {
  g_autoptr(GstCaps) output = gst_caps_new_full(sized_for(format->structure, format, slots), NULL);
  if (rate_d)
    gst_caps_set_simple(output, "framerate", GST_TYPE_FRACTION, rate_n, rate_d, NULL);
  return fused_peer_list_outputs(self->parent.srcpad, output, format->caps.cuda);
}

static gboolean fits(GstFusedBatch *self, const BatchFormat *format, const Downstream *downstream) {
  g_autoptr(GstCaps) outputs = list_outputs(self, format, downstream->slots, 0, 0);
  return !gst_caps_is_empty(outputs);
}

/* What a sink pad offers: structures for a source whose buffers have `slots`, best first. */
typedef struct {
  GstCaps *caps;
  int slots;
  gboolean names_batch;
} Offer;

/* Takes `sized`. */
static void offer_sized(Offer *offer, GstStructure *sized, gboolean cuda_first) {
  if (fused_structure_is_tensor(sized)) {
    if (!gst_structure_has_field(sized, "dimensions") && gst_structure_has_field(sized, "width"))
      fused_tensor_spell_out(sized);
    fused_tensor_remove_size(sized);
    if (gst_structure_has_field(sized, "dimensions"))
      gst_structure_set(sized, FUSED_ANY_SLOTS_FIELD, G_TYPE_BOOLEAN, TRUE, NULL);
  } else if (!offer->names_batch) {
    gst_structure_remove_field(sized, FUSED_BATCH_FIELD);
  }
  offer->caps = fused_caps_merge_structure(offer->caps, sized, cuda_first);
}

static void offer_downstream(Offer *offer, const Downstream *downstream, gboolean with_size) {
  for (guint i = 0; i < gst_caps_get_size(downstream->taken); i++) {
    GstStructure *each = gst_structure_copy(gst_caps_get_structure(downstream->taken, i));
    int rate_n = 0, rate_d = 1;
    /* A rate of 0/1 downstream is the output's own; a source would take it for a still picture. */
    if (gst_structure_get_fraction(each, "framerate", &rate_n, &rate_d) && rate_n == 0)
      gst_structure_remove_field(each, "framerate");
    gst_structure_remove_field(each, "interlace-mode");
    if (with_size)
      fused_structure_change_slots(each, downstream->slots, offer->slots);
    else
      gst_structure_remove_fields(each, "width", "height", "dimensions", FUSED_BATCH_FIELD, NULL);
    if (fused_structure_is_tensor(each))
      fused_tensor_remove_size(each);
    offer_sized(offer, each, fused_caps_are_cuda(downstream->taken, i));
  }
}

/* Only the format and size. Were colorimetry or the pixels' aspect offered too, a chain's pixels
 * would depend on whether it asked before or after the decision. The offer must be empty. */
static void offer_decided(Offer *offer, const BatchFormat *format, const Downstream *downstream) {
  offer_sized(offer, sized_for(format->key, format, offer->slots), FALSE);
  GstCaps *decided = offer->caps;
  offer->caps = gst_caps_new_empty();
  offer_downstream(offer, downstream, FALSE);
  offer->caps = fused_caps_narrow(offer->caps, decided);
  offer->caps = gst_caps_merge(offer->caps, decided);
}

/* Caps that will not do come last instead of being left out. A source that has no others then still
 * sends them, and the error can name the pad and the field. */
static GstCaps *make_offer(GstFusedBatch *self, gboolean is_strict, int asked_slots) {
  Offer offer = {
      .caps = gst_caps_new_empty(), .slots = MAX(asked_slots, 1), .names_batch = asked_slots > 0};
  g_auto(Downstream) downstream = ask_downstream(self);
  g_autoptr(BatchFormat) format = get_format(self, NULL, NULL);
  const gboolean is_decided = format && fits(self, format, &downstream);
  if (is_decided)
    offer_decided(&offer, format, &downstream);
  if (is_decided && is_strict) {
    GstStructure *unsized = gst_structure_copy(format->key);
    gst_structure_remove_fields(unsized, "width", "height", NULL);
    offer_sized(&offer, unsized, FALSE);
  } else {
    offer_downstream(&offer, &downstream, TRUE);
    offer_downstream(&offer, &downstream, FALSE);
  }
  return offer.caps;
}

void batch_query_caps(GstFusedBatch *self, GstFusedBatchPad *pad, GstQuery *query) {
  GstCaps *filter = NULL;
  gst_query_parse_caps(query, &filter);
  GST_OBJECT_LOCK(self);
  const gboolean is_strict = pad->is_strict;
  GST_OBJECT_UNLOCK(self);
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(self->parent.srcpad);
  g_autoptr(GstCaps) answer =
      fused_caps_narrow(make_offer(self, is_strict, fused_caps_asked_slots(filter)), template);
  if (!fused_query_is_own(query))
    answer = fused_caps_add_read_only(answer);
  if (filter) /* in our order, since a source takes the first that it can */
    answer = fused_caps_narrow(answer, filter);
  GST_LOG_OBJECT(pad, "can have %" GST_PTR_FORMAT, answer);
  gst_query_set_caps_result(query, answer);
}

gboolean batch_peer_could_agree(GstFusedBatch *self, GstFusedBatchPad *pad) {
  g_autoptr(GstCaps) offer = make_offer(self, TRUE, 0);
  g_autoptr(GstCaps) possible = gst_pad_peer_query_caps(GST_PAD(pad), NULL);
  g_autoptr(GstCaps) own = gst_caps_copy(pad->caps);
  /* A peer that can only give what it gave would fail with no word of the pad or the field. */
  return gst_caps_can_intersect(possible, offer) && !gst_caps_is_subset(possible, own);
}

static gboolean allow_colour_video(const GstCaps *caps) {
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    const GstStructure *each = gst_caps_get_structure(caps, i);
    const char *format = gst_structure_get_string(each, "format");
    if (!fused_structure_is_tensor(each) && !(format && g_str_has_prefix(format, "GRAY")))
      return TRUE;
  }
  return FALSE;
}

gboolean batch_imposes_grey(GstFusedBatch *self, GstFusedBatchPad *pad) {
  const FusionPicture *picture = &pad->format->caps.picture;
  if (fused_picture_is_tensor(picture) || picture->format->family != FUSION_GRAY ||
      pad->format->source_id == pad->source.id)
    return FALSE;
  g_auto(Downstream) downstream = ask_downstream(self);
  g_autoptr(GstCaps) possible = gst_pad_peer_query_caps(GST_PAD(pad), NULL);
  return allow_colour_video(downstream.taken) && allow_colour_video(possible);
}

/* Sets an error that names the first field of `have` that `want` does not allow. */
static void explain(GError **error, GstFusedBatchPad *pad, const GstStructure *have,
                    const GstStructure *want, const char *wanter, const char *advice) {
  const char *field = "the media type";
  g_autofree char *had = g_strdup(gst_structure_get_name(have));
  g_autofree char *wanted = g_strdup(want ? gst_structure_get_name(want) : "nothing that we give");
  for (int i = 0; g_str_equal(had, wanted) && i < gst_structure_n_fields(have); i++) {
    const char *name = gst_structure_nth_field_name(have, i);
    const GValue *ours = gst_structure_get_value(have, name);
    const GValue *theirs = gst_structure_get_value(want, name);
    if (!theirs || gst_value_intersect(NULL, ours, theirs))
      continue;
    field = name;
    g_free(had);
    g_free(wanted);
    had = gst_value_serialize(ours);
    wanted = gst_value_serialize(theirs);
    break;
  }
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
              "%s cannot agree on %s: it has %s, but %s %s. %s", GST_PAD_NAME(pad), field, had,
              wanter, wanted, advice);
}

static void explain_downstream(GError **error, GstFusedBatchPad *pad, const BatchFormat *own,
                               const Downstream *downstream) {
  g_autoptr(GstStructure) sized = sized_for(own->structure, own, downstream->slots);
  const GstStructure *want = NULL;
  int wanted_slots = downstream->slots;
  for (guint i = gst_caps_get_size(downstream->taken); i > 0; i--) {
    const GstStructure *each = gst_caps_get_structure(downstream->taken, i - 1);
    if (!want || gst_structure_has_name(each, gst_structure_get_name(sized)))
      want = each;
  }
  if (want)
    gst_structure_get_int(want, FUSED_BATCH_FIELD, &wanted_slots);
  if (wanted_slots != downstream->slots) {
    g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
                "%s cannot agree on the number of slots: batch-size is %d, but downstream takes %d",
                GST_PAD_NAME(pad), downstream->slots, wanted_slots);
    return;
  }
  g_autofree char *advice = g_strdup_printf(
      "Downstream's height is that of all %d slots together, and so a multiple of %d.",
      downstream->slots, downstream->slots);
  explain(error, pad, sized, want, "downstream takes", advice);
}

static void explain_sources(GError **error, GstFusedBatchPad *pad, const BatchFormat *own,
                            const BatchFormat *format) {
  g_autofree char *wanter =
      g_strdup_printf("the batch, as sink_%u decided, has", format->source_id);
  explain(error, pad, own->key, format->key, wanter,
          "Give each source a fusedcropresize and a fusedconvert that lead to the same caps.");
}

/* Returns `own` if it is to be the batch's format, `format` if that stays, and else NULL. */
static BatchFormat *judge(GstFusedBatch *self, GstFusedBatchPad *pad, BatchFormat *own,
                          BatchFormat *format, gboolean is_held, GError **error) {
  g_auto(Downstream) downstream = ask_downstream(self);
  const gboolean still_fits = format && fits(self, format, &downstream);
  if (still_fits && gst_structure_is_equal(own->structure, format->structure))
    return format;
  const gboolean is_binding = still_fits && is_held;
  if (!is_binding && fits(self, own, &downstream))
    return own;
  if (still_fits && gst_structure_is_equal(own->key, format->key))
    return format;
  if (is_binding)
    explain_sources(error, pad, own, format);
  else
    explain_downstream(error, pad, own, &downstream);
  return NULL;
}

gboolean batch_would_agree(GstFusedBatch *self, GstFusedBatchPad *pad, const GstCaps *caps,
                           GError **error) {
  FusedCaps parsed;
  if (!fused_caps_parse(&parsed, caps, error))
    return FALSE;
  g_autoptr(BatchFormat) own = format_of(caps, &parsed, pad->source.id);
  gboolean is_held = FALSE;
  g_autoptr(BatchFormat) format = get_format(self, pad, &is_held);
  return judge(self, pad, own, format, is_held, error) != NULL;
}

/* The object lock must be held. */
static void replace_format(GstFusedBatch *self, BatchFormat *format) {
  g_clear_pointer(&self->format, batch_format_unref);
  g_atomic_int_inc(&self->format_serial);
  if (format) {
    format->serial = self->format_serial;
    self->format = g_atomic_rc_box_acquire(format);
  }
}

gboolean batch_agree(GstFusedBatch *self, GstFusedBatchPad *pad, GError **error) {
  g_autoptr(BatchFormat) own = format_of(pad->caps, &pad->parsed, pad->source.id);
  for (gboolean is_settled = FALSE; !is_settled;) {
    gboolean is_held = FALSE;
    g_autoptr(BatchFormat) format = get_format(self, pad, &is_held);
    g_clear_error(error);
    BatchFormat *result = judge(self, pad, own, format, is_held, error);
    GST_OBJECT_LOCK(self);
    /* Another source may have decided, or taken the format up, while downstream was being asked. */
    is_settled = self->format == format && is_held == has_other_holder(self, pad);
    if (is_settled && result == own)
      replace_format(self, own);
    if (is_settled) {
      g_clear_pointer(&pad->format, batch_format_unref);
      pad->format = result ? g_atomic_rc_box_acquire(result) : NULL;
      pad->format_serial = self->format_serial;
    }
    GST_OBJECT_UNLOCK(self);
  }
  GST_DEBUG_OBJECT(pad, "%s %" GST_PTR_FORMAT,
                   !pad->format         ? "disagrees with"
                   : pad->format == own ? "decides on"
                                        : "agrees with",
                   own->structure);
  return pad->format != NULL;
}

void batch_revoke_format(GstFusedBatch *self, const BatchFormat *format) {
  GST_OBJECT_LOCK(self);
  if (self->format == format)
    replace_format(self, NULL);
  GST_OBJECT_UNLOCK(self);
}

static void find_common_rate(GstFusedBatch *self, int *rate_n, int *rate_d) {
  gboolean all_agree = TRUE;
  *rate_n = *rate_d = 0;
  GST_OBJECT_LOCK(self);
  for (const GList *link = GST_ELEMENT(self)->sinkpads; link; link = link->next) {
    const GstFusedBatchPad *pad = link->data;
    if (pad->rate_d == 0)
      continue;
    all_agree &= *rate_d == 0 || (*rate_n == pad->rate_n && *rate_d == pad->rate_d);
    *rate_n = pad->rate_n;
    *rate_d = pad->rate_d;
  }
  GST_OBJECT_UNLOCK(self);
  if (!all_agree || *rate_d == 0) {
    *rate_n = 0;
    *rate_d = 1;
  }
}

/* The memory is of the deciding source's kind, unless downstream takes only the other. */
static GstCaps *pick_output(GstFusedBatch *self, const GstCaps *outputs, gboolean cuda) {
  for (guint turn = 0, count = gst_caps_get_size(outputs); turn < 2 * count; turn++) {
    const guint index = turn < count ? turn : turn - count;
    const gboolean is_cuda = fused_caps_are_cuda(outputs, index);
    if ((is_cuda == cuda) != (turn < count))
      continue;
    g_autoptr(GstCaps) caps =
        fused_caps_from_sized(gst_structure_copy(gst_caps_get_structure(outputs, index)), is_cuda);
    if (caps && gst_pad_peer_query_accept_caps(self->parent.srcpad, caps))
      return g_steal_pointer(&caps);
  }
  return NULL;
}

GstCaps *batch_choose_output(GstFusedBatch *self, const BatchFormat *format, FusedCaps *parsed,
                             GError **error) {
  g_auto(Downstream) downstream = ask_downstream(self);
  g_autoptr(GstCaps) caps = NULL;
  int rate_n = 0, rate_d = 1;
  find_common_rate(self, &rate_n, &rate_d);
  for (int attempt = 0; attempt < 2 && !caps; attempt++) {
    g_autoptr(GstCaps) outputs =
        list_outputs(self, format, downstream.slots, attempt ? 0 : rate_n, attempt ? 1 : rate_d);
    caps = pick_output(self, outputs, format->caps.cuda);
  }
  if (!caps && fits(self, format, &downstream))
    g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
                "Downstream refuses batches with framerate=%d/%d, which is 0/1 unless all sources "
                "have the same",
                rate_n, rate_d);
  if (!caps || !fused_caps_parse(parsed, caps, error))
    return NULL;
  GST_OBJECT_LOCK(self);
  self->slots = downstream.slots;
  GST_OBJECT_UNLOCK(self);
  return g_steal_pointer(&caps);
}
