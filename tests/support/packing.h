/* A frame's samples by way of gstreamer-video's functions, for layouts that its tables do not
 * describe. */
#pragma once

#include "tests/support/frames.h"

/* Fills every channel's `codes` from the mapped bytes. */
void frame_unpack(Frame *frame);
/* The reverse. Some formats lose bits on the way. */
void frame_pack(const Frame *frame);
