/* What the elements that cut a frame into slots share: fusedcropresize and fusedwarp. */
#pragma once

#include "base/transform.h"
#include "meta/roi.h"

/* Their settings start with this. */
typedef struct {
  FusedSettings base;
  FusedRoiFilter roi;
  int batch_size;
  int width, height;
  guint border_color;
} FusedSlotSettings;

/* For class_init. */
void fused_slots_add_properties(GstFusedTransformClass *klass);

/* The slots of an output buffer, where the settings name `count` for each slot of `in`. */
int fused_slots_count(const FusedSlotSettings *settings, const FusionPicture *in, int count);
/* Refuses a `count` of slots, which `property` names, that is past the limit. */
gboolean fused_slots_check_count(const FusedSlotSettings *settings, const char *property,
                                 gint64 count, int input_slots, GError **error);

/* The `transform_caps` hook. */
GstCaps *fused_slots_transform_caps(gconstpointer settings, GstPadDirection direction,
                                    GstStructure *structure);
void fused_slots_restrict_caps(const FusedSlotSettings *settings, int slots, GstCaps *outputs);

typedef struct {
  int n, d;
} FusedRatio;

/* Square for a tensor. */
FusedRatio fused_pixel_aspect(const FusedCaps *caps);
int fused_round_side(double length);
/* What the sized `output` allows that is nearest to `wanted`. A height is that of one slot. */
int fused_nearest_width(const GstStructure *output, int wanted);
int fused_nearest_height(const GstStructure *output, int slots, int wanted);
FusedRatio fused_nearest_pixel_aspect(const GstStructure *output, FusedRatio wanted);
gboolean fused_fixate_progressive(GstStructure *output);

/* Makes the step of one output buffer, which shows `count` of the items from `first` on. */
typedef FusedStep *(*FusedStepMaker)(gconstpointer data, guint first, int count, GError **error);
/* One step for each output buffer, linked; with no items, one that is all border. */
FusedStep *fused_slots_make_steps(guint n_items, guint slots, FusedStepMaker make,
                                  gconstpointer data, GError **error);
/* Emits each of the linked `steps`, or skips the frame if that is NULL. */
GstFlowReturn fused_slots_emit(GstFusedTransform *self, FusedInput *input, FusedStep *steps);

/* For the `commit` hook. */
void fused_slots_warn_of_slips(GstFusedElement *self, const FusedSlotSettings *settings,
                               const FusionPicture *out, gboolean has_border);
