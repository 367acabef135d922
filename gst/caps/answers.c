#include "caps/answers.h"

#include "caps/peer.h"
#include "caps/templates.h"

/* What the end of a run has said. The run's answers share it, so one flag voids them all. */
struct FusedBasis {
  GstPad *end; /* the run's last pad */
  int slots;
  GstCaps *said;
  gboolean is_void; /* atomic; not first, since ThreadSanitizer orders owners by that address */
};

/* Goes along a run with a query. */
typedef struct {
  FusedBasis **heard; /* two, as in FusedAnswer: what the end has said since the query began */
  FusedAnswer *asker; /* gets the bases of each answer */
} Trail;

static void clear_basis(gpointer data) {
  FusedBasis *basis = data;
  gst_object_unref(basis->end);
  gst_caps_unref(basis->said);
}

static void drop_bases(FusedBasis **bases) {
  for (int i = 0; i < 2; i++)
    if (bases[i])
      g_atomic_rc_box_release_full(g_steal_pointer(&bases[i]), clear_basis);
}

/* Of two bases in one place, the earlier is void, and so must stay. */
static void add_bases(FusedAnswer *to, const FusedAnswer *from) {
  for (int i = 0; i < 2; i++)
    if (from->bases[i] && !to->bases[i])
      to->bases[i] = g_atomic_rc_box_acquire(from->bases[i]);
}

static FusedAnswer copy_answer(const FusedAnswer *answer) {
  FusedAnswer copy = {answer->caps ? gst_caps_ref(answer->caps) : NULL, answer->slots};
  add_bases(&copy, answer);
  return copy;
}

static void clear_answer(FusedAnswer *answer) {
  gst_clear_caps(&answer->caps);
  drop_bases(answer->bases);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FusedAnswer, clear_answer)

/* Those that rest on an answer have all its bases, so one will do. The last is shared by fewest. */
static void make_void(const FusedAnswer *answer) {
  FusedBasis *basis = answer->bases[answer->bases[1] != NULL];
  if (basis)
    g_atomic_int_set(&basis->is_void, TRUE);
}

void fused_answers_init(FusedAnswers *answers) {
  *answers = (FusedAnswers){0};
  g_mutex_init(&answers->lock);
}

void fused_answers_finalize(FusedAnswers *answers) {
  for (int i = 0; i < 4; i++)
    clear_answer(&answers->kept[i / 2][i % 2]);
  g_mutex_clear(&answers->lock);
}

void fused_answers_forget(FusedAnswers *answers) {
  g_mutex_lock(&answers->lock);
  answers->n_changes++;
  for (int i = 0; i < 4; i++)
    make_void(&answers->kept[i / 2][i % 2]);
  g_mutex_unlock(&answers->lock);
}

static gboolean has_probes(GstPad *pad) {
  GST_OBJECT_LOCK(pad);
  const gboolean has_any = pad->num_probes > 0;
  GST_OBJECT_UNLOCK(pad);
  return has_any;
}

/* A probe may rewrite an answer, as a foreign element does. */
static gboolean run_goes_on(GstPad *pad) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  return peer && GST_PAD_QUERYFUNC(peer) == GST_PAD_QUERYFUNC(pad) && !has_probes(pad) &&
         !has_probes(peer);
}

static GstCaps *bounds_of(GstPad *pad, int slots) {
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
  return fused_caps_asking_slots(GST_PAD_IS_SRC(pad) ? fused_caps_any_format() : template, slots);
}

static GstCaps *ask_peer(GstPad *pad, int slots, Trail *trail) {
  g_autoptr(GstCaps) filter = slots > 0 ? bounds_of(pad, slots) : NULL;
  return fused_peer_query_caps(pad, filter, trail);
}

/* Asks once for a whole query, or the cost would double with each run. The result is borrowed. */
static FusedBasis *ask_end(FusedBasis **heard, GstPad *end, int slots) {
  FusedBasis **basis = &heard[slots > 0];
  if (*basis && (*basis)->end == end && (*basis)->slots == slots &&
      !g_atomic_int_get(&(*basis)->is_void))
    return *basis;
  if (*basis)
    g_atomic_rc_box_release_full(*basis, clear_basis);
  *basis = g_atomic_rc_box_new(FusedBasis);
  **basis =
      (FusedBasis){.end = gst_object_ref(end), .slots = slots, .said = ask_peer(end, slots, NULL)};
  return *basis;
}

static gboolean still_holds(const FusedAnswer *answer, FusedBasis **heard) {
  for (int i = 0; i < 2; i++) {
    const FusedBasis *basis = answer->bases[i];
    if (basis &&
        (g_atomic_int_get(&basis->is_void) || run_goes_on(basis->end) ||
         !fused_caps_are_identical(basis->said, ask_end(heard, basis->end, basis->slots)->said)))
      return FALSE;
  }
  return answer->bases[0] || answer->bases[1];
}

/* Fills in the bases of `answer`. */
static GstCaps *ask_beyond(GstPad *pad, FusedBasis **heard, FusedAnswer *answer) {
  if (run_goes_on(pad))
    return ask_peer(pad, answer->slots, &(Trail){heard, answer});
  FusedBasis *basis = ask_end(heard, pad, answer->slots);
  answer->bases[answer->slots > 0] = g_atomic_rc_box_acquire(basis);
  return gst_caps_ref(basis->said);
}

/* Takes `said`. */
static GstCaps *narrow_for(GstPad *pad, int slots, GstCaps *said) {
  g_autoptr(GstCaps) bounds = bounds_of(pad, slots);
  GstCaps *caps = fused_caps_narrow(said, bounds);
  return GST_PAD_IS_SRC(pad) ? caps : fused_caps_as_read(caps);
}

/* What is replaced becomes void, since no later change could reach those who rest on it. */
static void keep(FusedAnswers *answers, FusedAnswer *place, const FusedAnswer *answer,
                 guint n_changes) {
  g_mutex_lock(&answers->lock);
  g_auto(FusedAnswer) old = *place;
  make_void(&old);
  *place = copy_answer(answer);
  if (answers->n_changes != n_changes)
    make_void(answer);
  g_mutex_unlock(&answers->lock);
}

GstCaps *fused_answers_get(FusedAnswers *answers, const FusedQuestion *question,
                           FusedAnswerMaker make, gpointer element) {
  const Trail *trail = fused_query_get_note(question->query);
  FusedBasis *own_heard[2] = {0}, **heard = trail ? trail->heard : own_heard;
  FusedAnswer *place = &answers->kept[question->slots > 0][fused_query_is_own(question->query)];
  g_mutex_lock(&answers->lock);
  const guint n_changes = answers->n_changes;
  g_auto(FusedAnswer) answer = copy_answer(place);
  g_mutex_unlock(&answers->lock);
  if (answer.slots != question->slots || !still_holds(&answer, heard)) {
    clear_answer(&answer);
    keep(answers, place, &answer, n_changes);
    answer.slots = question->slots;
    g_autoptr(GstCaps) beyond =
        narrow_for(question->other, answer.slots, ask_beyond(question->other, heard, &answer));
    answer.caps = make(element, question, beyond);
    keep(answers, place, &answer, n_changes);
  }
  if (trail)
    add_bases(trail->asker, &answer);
  drop_bases(own_heard);
  return g_steal_pointer(&answer.caps);
}
