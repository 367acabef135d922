/* What an element does to make one output buffer: its operation, and where that puts things.
 * A step is immutable once it is shared. */
#pragma once

#include "caps/caps.h"
#include "fused/meta.h"

/* Which of a buffer's boxes a slot was cut from. */
typedef struct {
  enum { FUSED_FROM_SETTINGS, FUSED_FROM_ROI, FUSED_FROM_DETECTION } kind;
  guint index; /* among the buffer's metas of that kind */
} FusedOrigin;

/* One output slot. Maps are laid out as GstFusedGeometry.to_source. */
typedef struct {
  gboolean is_valid;
  int from; /* the input slot */
  int region_id;
  FusedOrigin origin;
  double to_input[6];
  GstFusedBox picture; /* within the slot */
} FusedPlacement;

typedef struct FusedStep FusedStep;
struct FusedStep {
  gatomicrefcount references;
  FusionOp *op;
  FusedStep *next; /* for a further buffer from the same frame */
  FusionPicture input, output;
  gboolean is_placed; /* FALSE: every pixel stays where it is, and there are no placements */
  GQuark roi_type;    /* of the boxes that became slots, or 0 */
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

/* The placement that shows input slot `from` with its corner at (x, y) of an output slot. */
FusedPlacement fused_placement_shifted(int from, int x, int y, const FusionPicture *output);

/* Maps a box of the input slot, and clips it to the picture. Returns whether any of it is left. */
gboolean fused_placement_map_box(const FusedPlacement *placement, GstFusedBox *box);

/* Whether every pixel, and so every box, stays where it is. */
gboolean fused_step_stays_put(const FusedStep *step);
/* Whether a placed step is what a GstVideoMetaTransform can describe. */
gboolean fused_step_scales_whole_frame(const FusedStep *step);
/* These four work on whole frames, with their slots stacked. The box is clipped to the picture of
 * `slot`, and the result says whether any of it is left. */
gboolean fused_step_box_to_output(const FusedStep *step, int slot, GstFusedBox *box);
gboolean fused_step_point_to_output(const FusedStep *step, int slot, double *x, double *y);
gboolean fused_step_point_to_input(const FusedStep *step, double *x, double *y);
/* The part of the input that the valid `slot` shows. */
GstFusedBox fused_step_window(const FusedStep *step, int slot);

gboolean fused_map_invert(const double map[6], double inverse[6]);
/* Returns whether anything is left. */
gboolean fused_box_clip(GstFusedBox *box, const GstFusedBox *bounds);
/* The box of that size about the same centre. */
GstFusedBox fused_box_grow(const GstFusedBox *box, double width, double height);
