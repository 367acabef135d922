/* A box that a buffer carries, and where a step puts it. */
#pragma once

#include "step.h"

typedef struct {
  GstFusedBox box;
  FusedOrigin origin;
  int id;
  GQuark type;
  float confidence; /* NaN if it has none */
  int slot;         /* of the input, once the box has been given to one */
} FusedRegion;

/* One appearance of a box in an output buffer. */
typedef struct {
  FusedOrigin origin;
  int slot;
  gboolean is_own_slot;  /* the slot was cut from this box */
  GstVideoRectangle box; /* clipped to the slot's picture, in the whole frame's coordinates */
} FusedShownBox;
