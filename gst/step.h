/* What an element does to make one output buffer: its operation, and where that puts things.
 * A step is immutable once it is shared. */
#pragma once

#include "caps/caps.h"
#include "placement.h"

typedef struct FusedStep FusedStep;
struct FusedStep {
  gatomicrefcount references;
  FusionOp *op;
  FusedStep *next; /* for a further buffer from the same frame */
  FusionPicture input, output;
  gboolean is_placed;   /* FALSE: every pixel stays where it is, and there are no placements */
  gboolean is_warp;     /* its maps may turn by any angle, and bend */
  GstFusedWarp *stages; /* owned; where the placements' warps lie */
  GQuark roi_type;      /* of the boxes that became slots, or 0 */
  guint32
      shown_later[FUSION_MAX_SLOTS / 32]; /* the input slots that `next` and on show, a bit each */
  FusedPlacement placements[];
};

/* Takes `op`, and returns NULL if that is NULL. */
FusedStep *fused_step_new(FusionOp *op);
/* Takes `op`, which may be NULL. The caller fills in a placement for each output slot. */
FusedStep *fused_step_new_placed(FusionOp *op, const FusionPicture *input,
                                 const FusionPicture *output);
FusedStep *fused_step_ref(FusedStep *step);
void fused_step_unref(FusedStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FusedStep, fused_step_unref)

/* Takes `next`, which may be NULL, and whose own `next` must be set already. */
void fused_step_set_next(FusedStep *step, FusedStep *next);
gboolean fused_step_shows_later(const FusedStep *step, int input_slot);

/* Whether every pixel, and so every box, stays where it is. */
gboolean fused_step_stays_put(const FusedStep *step);
/* Whether a placed step is what a GstVideoMetaTransform can describe. */
gboolean fused_step_scales_whole_frame(const FusedStep *step);
/* These four work on whole frames, with their slots stacked. The box is clipped to the picture of
 * `slot`, and the result says whether any of it is left. */
gboolean fused_step_box_to_output(const FusedStep *step, int slot, GstFusedBox *box);
gboolean fused_step_point_to_output(const FusedStep *step, int slot, double *x, double *y);
gboolean fused_step_point_to_input(const FusedStep *step, double *x, double *y);
/* A box that holds the part of the input that the valid `slot` shows. */
GstFusedBox fused_step_window(const FusedStep *step, int slot);
