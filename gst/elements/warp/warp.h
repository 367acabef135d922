/* The maps of fusedwarp, from its settings or from a buffer's boxes. */
#pragma once

#include "elements/slots.h"

typedef struct {
  FusedSlotSettings slots;
  FusedArray *quads, *matrices, *template;
  double angle;
  FusedArray *camera_matrix, *new_camera_matrix, *distortion;
  FusionLensModel lens;
  FusionMethod method;
  gboolean antialias;
} FusedWarp;

/* One slot that is wanted. */
typedef struct {
  double matrix[9]; /* as FusionWarpMap's */
  int from, id;
  FusedOrigin origin;
} FusedWarpSlot;

/* matrices.c: each gives the map from an output slot to the input. Points are x, y, x, y... */

gboolean fused_quad_is_convex(const double quad[8]);
void fused_matrix_of_quad(const double quad[8], const FusionPicture *out, double matrix[9]);
/* From 6 or 9 numbers as OpenCV takes them. FALSE if they are singular. */
gboolean fused_matrix_of_opencv(const double *numbers, int count, double matrix[9]);
/* The aspects are those of each side's pixels. */
void fused_matrix_of_angle(double degrees, const FusionPicture *in, double in_aspect,
                           const FusionPicture *out, double out_aspect, double matrix[9]);
/* Undoes the least-squares similarity from `landmarks` to `template`. FALSE if there is none. */
gboolean fused_matrix_of_landmarks(const double *landmarks, const double *template, int count,
                                   double matrix[9]);

typedef enum { FUSED_MATRIX_SOUND, FUSED_MATRIX_HORIZON, FUSED_MATRIX_VAST } FusedMatrixFault;

/* Scales `matrix` so that its third coordinate is 1 at the slot's centre, and judges the corners.
 */
FusedMatrixFault fused_matrix_normalise(double matrix[9], const FusionPicture *out);

/* settings.c */

typedef enum {
  FUSED_WARP_ANGLE,
  FUSED_WARP_QUADS,
  FUSED_WARP_MATRICES,
  FUSED_WARP_BOXES,
  FUSED_WARP_LENS
} FusedWarpMode;

/* All functions below need settings that have passed this. */
gboolean fused_warp_check(gconstpointer settings, GError **error);
FusedWarpMode fused_warp_mode(const FusedWarp *warp);
/* The property that chooses the mode. */
const char *fused_warp_mode_name(FusedWarpMode mode);
/* The maps that the settings name for each input slot. */
int fused_warp_count(const FusedWarp *warp);
FusionLens fused_warp_lens(const FusedWarp *warp);
/* The FusedWarpSlots that the settings name. */
GArray *fused_warp_list_slots(const FusedWarp *warp, const FusedNegotiated *negotiated,
                              GError **error);

/* boxes.c */

/* Appends a FusedWarpSlot for each good box of `buffer`. FALSE if the landmarks of one
 * went unused, for want of a template. */
gboolean fused_warp_read_boxes(const FusedWarp *warp, const FusedNegotiated *negotiated,
                               GstBuffer *buffer, GArray *slots);

/* steps.c */

/* Whether a slot without a lens shows any of the input. */
gboolean fused_warp_shows_input(const double matrix[9], const FusedNegotiated *negotiated);
/* One step for each output buffer, linked; with no slots, one that is all border. */
FusedStep *fused_warp_make_steps(const FusedWarp *warp, const FusedNegotiated *negotiated,
                                 const GArray *slots, GError **error);

/* properties.c */

void fused_warp_add_properties(GstFusedTransformClass *klass);
