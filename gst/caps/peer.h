/* Asking the element beyond a pad what it takes. */
#pragma once

#include <gst/gst.h>

/* gst_pad_peer_query_caps(), made to suit NNStreamer's elements. `filter` may be NULL. `note` is
 * for a peer that is a fused element, and else NULL. */
GstCaps *fused_peer_query_caps(GstPad *pad, GstCaps *filter, gpointer note);

/* Whether a caps query comes straight from that function. Its answer then need not list formats,
 * which would make a long chain slow to negotiate. */
gboolean fused_query_is_own(GstQuery *query);
/* The `note` that such a query was sent with, or NULL. */
gpointer fused_query_get_note(GstQuery *query);

/* The slots that a caps query's filter asks about: 0 if it names no batch, 1 if it leaves them
 * open. */
int fused_caps_asked_slots(const GstCaps *filter);
/* A filter of `template` that asks about `slots`. */
GstCaps *fused_caps_asking_slots(const GstCaps *template, int slots);
/* What the peer can have of the pad's template. With `slots` of 1 or more it also says which batch
 * sizes, and a fusedbatch answers for that many slots first. */
GstCaps *fused_peer_query_slots(GstPad *pad, int slots);
/* Those of the sized `outputs` that downstream takes, in its order. */
GstCaps *fused_peer_list_outputs(GstPad *srcpad, const GstCaps *outputs, gboolean cuda_first);
