#include "fusion/split.h"

#include <string.h>

#include "fusion/op-class.h"
#include "fusion/subjob.h"

#define BLANK_ID G_MAXUINT64
#define MOST_DESCRIPTIONS 16

struct FusionSplit {
  FusionBackend *backend;
  FusionSubjobs kept;
  /* Of the present job. */
  GPtrArray *taken; /* of FusionKeptSubjob */
  gboolean has_slot_histories;

  /* What is known of the last job's chain. */
  FusionOp *tail;
  FusionSlots **users; /* [operation][input slot]: the output slots to look among, or NULL */
  FusionSlots *slots;  /* room for a path */
  gboolean needs_single_slots, changes_slots;

  GArray *descriptions; /* of FusionText: the different graphs so far */
  char *description;
  const char *split_reason; /* that it names */
};

/* The input that is being split, or the slots that have none. */
typedef struct {
  const FusionJob *job;
  const FusionInput *input;
  guint64 id;
  FusionSlotPath path;
  gboolean is_blank, is_spare;
} Splitting;

FusionSplit *fusion_split_new(FusionBackend *backend) {
  FusionSplit *split = g_new0(FusionSplit, 1);
  split->backend = backend;
  split->taken = g_ptr_array_new();
  split->descriptions = g_array_new(FALSE, TRUE, sizeof(FusionText));
  g_array_set_clear_func(split->descriptions, (GDestroyNotify)fusion_text_clear);
  return split;
}

static void forget_tail(FusionSplit *split) {
  for (guint i = 0; split->tail && i < split->tail->sequence_length; i++)
    g_free(split->users[i]);
  g_free(split->users);
  g_free(split->slots);
  g_clear_pointer(&split->tail, fusion_op_unref);
}

void fusion_split_free(FusionSplit *split) {
  fusion_subjobs_clear(&split->kept, split->backend);
  forget_tail(split);
  g_ptr_array_unref(split->taken);
  g_array_unref(split->descriptions);
  g_free(split->description);
  g_free(split);
}

static gboolean has_slot_histories(const FusionJob *job) {
  for (guint i = job->readouts ? fusion_op_n_measures(job->chain) : 0; i > 0; i--)
    if (job->readouts[i - 1].stats && job->readouts[i - 1].slot_histories)
      return TRUE;
  return FALSE;
}

gboolean fusion_job_needs_split(const FusionJob *job) {
  return !job->source || has_slot_histories(job);
}

static FusionSlots span_of(FusionSlots a, FusionSlots b) {
  if (a.count == 0 || b.count == 0)
    return a.count ? a : b;
  const int first = MIN(a.first, b.first);
  return (FusionSlots){first, MAX(a.first + a.count, b.first + b.count) - first};
}

static FusionSlots *list_users(const FusionOp *op) {
  FusionSlots *users = g_new0(FusionSlots, op->input.slots);
  for (int slot = 0; slot < op->output.slots; slot++) {
    FusionSlots *span = &users[op->class->input_slot(op, slot)];
    *span = span_of(*span, (FusionSlots){slot, 1});
  }
  return users;
}

static void study_tail(FusionSplit *split, FusionOp *tail) {
  if (split->tail == tail)
    return;
  forget_tail(split);
  split->tail = fusion_op_ref(tail);
  split->users = g_new0(FusionSlots *, tail->sequence_length);
  split->slots = g_new(FusionSlots, tail->sequence_length);
  split->needs_single_slots = split->changes_slots = FALSE;
  for (guint i = 1; i < tail->sequence_length; i++) {
    const FusionOp *op = tail->sequence[i];
    split->users[i] = op->class->input_slot ? list_users(op) : NULL;
    split->needs_single_slots |= op->needs_single_slots;
    split->changes_slots |= op->input.slots != op->output.slots;
  }
}

static FusionReadout readout_from(const FusionReadout *whole, const FusionOp *measure, int slot) {
  FusionHistory *history = whole->slot_histories ? whole->slot_histories[slot] : whole->history;
  const gsize bins = (gsize)measure->input.format->channels * FUSION_HISTOGRAM_BINS;
  if (!whole->stats || (whole->slot_histories && !history))
    return (FusionReadout){0};
  return (FusionReadout){.stats = whole->stats + slot,
                         .histograms = whole->histograms ? whole->histograms + slot * bins : NULL,
                         .history = history};
}

/* Other subjobs take the measures before operation `first_own`; 0 stands for the input. */
static void set_readouts(FusionKeptSubjob *kept, const Splitting *splitting, guint first_own) {
  const FusionInput *input = splitting->input;
  const FusionReadout *whole = splitting->is_blank ? NULL : splitting->job->readouts;
  FusionReadout *next = kept->readouts;
  for (guint i = 0, count = input ? fusion_op_n_measures(input->chain) : 0; i < count; i++)
    *next++ = first_own == 0 && input->readouts ? input->readouts[i] : (FusionReadout){0};
  for (guint i = 1, index = 0; i < splitting->path.length; i++) {
    const FusionOp *op = splitting->path.tail->sequence[i];
    if (!op->class->is_measure)
      continue;
    *next++ = whole && i >= first_own
                  ? readout_from(&whole[index], op, splitting->path.slots[i].first)
                  : (FusionReadout){0};
    index++;
  }
}

static void add_subjob(FusionSplit *split, const Splitting *splitting, guint first_own) {
  const FusionJob *job = splitting->job;
  const FusionInput *input = splitting->input;
  const FusionSlotPath *path = &splitting->path;
  FusionKeptSubjob *kept = fusion_subjobs_take(&split->kept, splitting->id, path);
  FusionSubjob *subjob = &kept->subjob;
  if (job->source)
    kept->source = fusion_image_at_slot(job->source, path->slots[0].first);
  set_readouts(kept, splitting, first_own);
  subjob->job =
      (FusionJob){.chain = subjob->job.chain,
                  .source = input ? input->source : (job->source ? &kept->source : NULL),
                  .target = path->length == path->tail->sequence_length ? job->target : NULL,
                  .readouts = kept->readouts,
                  .copy = input && first_own == 0 ? input->copy : NULL,
                  .copy_after = input ? input->chain->sequence_length : 0};
  subjob->first_slot = path->slots[path->length - 1].first;
  subjob->is_spare = splitting->is_spare;

  kept->plan.planner.use_hints = split->backend->compiles;
  kept->plan.planner.subjob =
      (FusionSubjobShape){.share = (double)path->slots[0].count / path->tail->input.slots,
                          .slots_vary = splitting->is_blank || split->changes_slots ||
                                        (input && input->chain->output.slots > 1)};
  fusion_plan_update(&kept->plan, &subjob->job);
  subjob->graph = &kept->plan.planner.graph;
  subjob->graph_changed = kept->plan.graph_changed;
  if (subjob->graph->n_passes > 0)
    g_ptr_array_add(split->taken, kept);
}

static gboolean comes_from(const FusionOp *op, int slot, FusionSlots in) {
  const int from = op->class->input_slot(op, slot);
  return from >= in.first && from < in.first + in.count;
}

/* Extends the path through the operation after its end: once for each run of that operation's
 * output slots that come from the path's. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each operation that picks slots */
static void follow(FusionSplit *split, Splitting splitting, guint first_own) {
  FusionSlotPath *path = &splitting.path;
  for (; path->length < split->tail->sequence_length && !split->users[path->length]; path->length++)
    path->slots[path->length] = path->slots[path->length - 1];
  const guint index = path->length;
  const FusionSlots in = path->slots[index - 1];
  FusionSlots span = {0};
  for (int i = 0; index < split->tail->sequence_length && i < in.count; i++)
    span = span_of(span, split->users[index][in.first + i]);
  if (span.count == 0) {
    add_subjob(split, &splitting, first_own);
    return;
  }
  path->length++;
  const int longest = split->has_slot_histories && !splitting.is_blank ? 1 : span.count;
  for (int slot = span.first, end = span.first + span.count; slot < end;) {
    FusionSlots run = {slot};
    while (slot + run.count < end && run.count < longest &&
           comes_from(split->tail->sequence[index], slot + run.count, in))
      run.count++;
    slot += MAX(run.count, 1);
    path->slots[index] = run;
    if (run.count > 0)
      follow(split, splitting, run.first == span.first ? first_own : index);
  }
}

static void split_slots(FusionSplit *split, Splitting splitting, FusionSlots slots) {
  const gboolean has_histories = !splitting.is_blank && split->has_slot_histories;
  const int run = split->needs_single_slots || has_histories ? 1 : slots.count;
  const FusionInput *input = splitting.input;
  for (int done = 0; done < slots.count; done += run) {
    split->slots[0] = (FusionSlots){slots.first + done, run};
    splitting.id = input ? input->id : splitting.is_blank ? BLANK_ID - done : (guint64)done;
    splitting.path = (FusionSlotPath){.input = input ? input->chain : NULL,
                                      .selected = {input ? input->slots.first + done : 0, run},
                                      .tail = split->tail,
                                      .length = 1,
                                      .slots = split->slots};
    follow(split, splitting, done > 0);
  }
}

/* A full batch still brings a blank slot, as a spare, so that a later gap compiles nothing. */
static void split_job(FusionSplit *split, const FusionJob *job) {
  const int slots = job->chain->input.slots;
  int used = 0;
  study_tail(split, job->chain);
  split->has_slot_histories = has_slot_histories(job);
  fusion_subjobs_begin_job(&split->kept);
  g_ptr_array_set_size(split->taken, 0);
  for (const FusionInput *input = job->inputs; input < job->inputs + job->n_inputs; input++) {
    split_slots(split, (Splitting){.job = job, .input = input},
                (FusionSlots){used, input->slots.count});
    used += input->slots.count;
  }
  if (job->source || used < slots)
    split_slots(split, (Splitting){.job = job, .is_blank = !job->source},
                (FusionSlots){used, slots - used});
  else if (split->backend->compiles)
    split_slots(split, (Splitting){.job = job, .is_blank = TRUE, .is_spare = TRUE},
                (FusionSlots){slots - 1, 1});
}

static gboolean is_described(const FusionSplit *split, const FusionText *description) {
  for (guint i = 0; i < split->descriptions->len; i++)
    if (fusion_text_equal(&g_array_index(split->descriptions, FusionText, i), description))
      return TRUE;
  return FALSE;
}

static gboolean note_graphs(FusionSplit *split) {
  gboolean has_news = FALSE;
  for (guint i = 0; i < split->taken->len; i++) {
    const FusionKeptSubjob *kept = split->taken->pdata[i];
    const FusionText *description = kept->subjob.graph->description;
    if (!kept->subjob.graph_changed || !kept->subjob.job.source || is_described(split, description))
      continue;
    if (split->descriptions->len == MOST_DESCRIPTIONS)
      g_array_remove_index(split->descriptions, 0);
    FusionText copy = {0};
    fusion_text_copy(&copy, description);
    g_array_append_val(split->descriptions, copy);
    has_news = TRUE;
  }
  return has_news;
}

/* Lists every kind of input so far, so that a source that misses a batch is no new plan. */
static const char *describe(FusionSplit *split) {
  if (!note_graphs(split) && split->description &&
      split->split_reason == split->backend->split_reason)
    return split->description;
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < split->descriptions->len; i++) {
    g_autofree char *graph = fusion_text_format(&g_array_index(split->descriptions, FusionText, i));
    g_string_append_printf(text, "%s%s", i ? " | " : "", graph);
  }
  fusion_backend_describe(split->backend, text);
  split->split_reason = split->backend->split_reason;
  g_free(split->description);
  return split->description = g_string_free(text, FALSE);
}

gboolean fusion_split_run(FusionSplit *split, const FusionJob *job, FusionReport *report,
                          GError **error) {
  G_STATIC_ASSERT(offsetof(FusionKeptSubjob, subjob) == 0);
  split_job(split, job);
  FusionKeptSubjob **taken = (FusionKeptSubjob **)split->taken->pdata;
  const guint count = split->taken->len;
  gboolean done = TRUE;
  for (guint i = 0; i < count && done; i++)
    done = fusion_plan_open(&taken[i]->plan, &taken[i]->subjob.job, split->backend, error);
  report->finished = count == 0;
  done = done && (count == 0 || split->backend->run_subjobs(split->backend, (FusionSubjob **)taken,
                                                            count, job, report, error));
  for (guint i = 0; i < count; i++)
    fusion_plan_close(&taken[i]->plan, &taken[i]->subjob.job, done, done && !job->only_enqueues);
  if (done)
    report->description = describe(split);
  return done;
}
