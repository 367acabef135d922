/* A Transform's boxes, quads or landmarks as metas. */
#pragma once

#include "common.h"

typedef struct {
  const double *numbers;
  gsize count, n_numbers; /* of regions; in each */
  const char *param; /* "quad" or "landmarks", whose points they are; NULL for x0, y0, x1, y1 */
} Regions;

/* Whether `cutter`, the element with the roi-type, can use them. */
gboolean regions_suit(const Regions *regions, GstElement *cutter, GError **error);
/* Fails if a box is so small that rounding its corners matters. */
gboolean regions_check_rounding(const Regions *regions, GError **error);
/* Their indices are their ids. Those that no meta can hold are left out. */
void regions_attach(const Regions *regions, GstBuffer *buffer);
/* The same for plain boxes, in one FusedBoxList, whose `info` that is. */
void regions_attach_as_list(const Regions *regions, const GstMetaInfo *info, GstBuffer *buffer);
