/* Runs chains for one element, from any thread. Deferred frames keep it alive after the element. */
#pragma once

#include "frame.h"
#include "reading.h"
#include "route.h"

#define FUSED_MAX_READINGS 16

/* A frame that has not been computed yet. It borrows all it points to. */
typedef struct {
  FusedFrame source;
  FusionOp *op; /* a Read of the source */
  FusedRoute *route;
  guint n_readings;
  FusedReading *readings[FUSED_MAX_READINGS]; /* one for each measure in `op` */
} FusedWork;

typedef struct {
  guint64 launches, compiles;
} FusedCounts;

typedef struct FusedEngine FusedEngine;

FusedEngine *fused_engine_new(GstElement *element);
FusedEngine *fused_engine_ref(FusedEngine *engine);
void fused_engine_unref(FusedEngine *engine);
FusedCounts fused_engine_counts(FusedEngine *engine);
/* Posts an error for the element, if it still exists. */
void fused_engine_post_error(FusedEngine *engine, const GError *error);

typedef enum {
  FUSED_RUN_ANNOUNCE = 1 << 0, /* this is the chain's own run, so post its plan if that is new */
  FUSED_RUN_WAIT = 1 << 1,     /* the target must be complete on return */
} FusedRunFlags;

/* Computes `work` into `target`, and takes the readings that nobody has yet. With no target and no
 * such readings it runs nothing. */
gboolean fused_engine_run(FusedEngine *engine, const FusedWork *work, const FusedFrame *target,
                          FusedRunFlags flags, GError **error);
