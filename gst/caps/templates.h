/* What the pads can have, and how the formats that are only read enter a caps query. */
#pragma once

#include "caps/caps.h"

/* These are borrowed, and never freed. */
GstCaps *fused_caps_template(GstPadDirection direction);
/* The source pads' template with video of any format. */
GstCaps *fused_caps_any_format(void);

/* These take `caps`. */

/* Replaces each format that is only read by the one that it is read as. */
GstCaps *fused_caps_as_read(GstCaps *caps);
/* Appends the formats that are read as one of those in `caps`. */
GstCaps *fused_caps_add_read_only(GstCaps *caps);
/* Puts the released formats and types in structures before all others, which is the only order that
 * a source with a free choice heeds. */
GstCaps *fused_caps_put_released_first(GstCaps *caps);

/* Whether `structure` has a fixed format or tensor type that was not in the first release. */
gboolean fused_structure_is_unreleased(const GstStructure *structure);

/* Answers a sink pad's ACCEPT_CAPS query. Unknown formats are let in, so that the caps event can
 * refuse them by name; of foreign memory the pad's element warns. */
void fused_pad_answer_accept_caps(GstPad *pad, GstQuery *query);
