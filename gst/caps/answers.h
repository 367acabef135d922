/* A pad's answers to caps queries, kept so that a long chain negotiates in linear time.
 *
 * Fused elements that are linked directly make a *run*. An answer rests on the settings of the
 * run's elements beyond the pad, and on what the foreign element at its end says. That one may
 * change its mind without notice, so it is asked again at every query. */
#pragma once

#include <gst/gst.h>

typedef struct FusedBasis FusedBasis;

typedef struct {
  GstCaps *caps; /* NULL if there is none */
  int slots;
  FusedBasis *bases[2]; /* by whether the end was asked for slots; one may be NULL */
} FusedAnswer;

/* For any thread. It takes no other lock under its own. */
typedef struct {
  GMutex lock;
  guint n_changes;
  FusedAnswer kept[2][2]; /* by whether they name slots, and whether a fused element has asked */
} FusedAnswers;

void fused_answers_init(FusedAnswers *answers);
void fused_answers_finalize(FusedAnswers *answers);

/* Call when the element would answer otherwise. All answers that rest on these go too. */
void fused_answers_forget(FusedAnswers *answers);

typedef struct {
  GstQuery *query;
  GstPad *pad, *other; /* that is asked; the element's other one */
  int slots;           /* as fused_caps_asked_slots() gives them */
} FusedQuestion;

/* Returns what the pad can have, if the other pad's peer can have `beyond`. */
typedef GstCaps *(*FusedAnswerMaker)(gpointer element, const FusedQuestion *question,
                                     const GstCaps *beyond);

/* The answer, before the query's filter. Pads with the same query function count as fused. */
GstCaps *fused_answers_get(FusedAnswers *answers, const FusedQuestion *question,
                           FusedAnswerMaker make, gpointer element);
