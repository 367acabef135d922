/* The base class, which owns everything about fusing. A subclass supplies its properties, its caps
 * rules and its operations.
 *
 * It is not a GstBaseTransform, because it must try new settings before it takes them, choose for
 * each buffer between deferring, passing and storing, and act after its push. */
#pragma once

#include "engine.h"
#include "errors.h"
#include "outlet.h"
#include "settings.h"
#include "step.h"

#define GST_TYPE_FUSED_ELEMENT (gst_fused_element_get_type())
#define GST_FUSED_ELEMENT(object) ((GstFusedElement *)(object))
#define GST_IS_FUSED_ELEMENT(object) G_TYPE_CHECK_INSTANCE_TYPE(object, GST_TYPE_FUSED_ELEMENT)
#define GST_FUSED_ELEMENT_GET_CLASS(object) ((GstFusedElementClass *)G_OBJECT_GET_CLASS(object))
GType gst_fused_element_get_type(void);

/* Results that stay the same from frame to frame, each with references to what it was made from.
 * The core remembers a plan by the address of the fused operation. */
typedef struct {
  FusedRoute *source_route;
  FusedRoute *route_in, *route_out;
  FusionOp *read;
  int read_left, read_top;
  FusionOp *op_in, *op_own, *op_out;
  FusedStep *geometry_step;
  GBytes *geometry_in, *geometry_out;
} FusedCache;

/* What settings and caps have settled on. */
typedef struct {
  FusedCaps stored;       /* the input as its caps describe it */
  FusedCaps in, out;      /* `in` has the size that a crop meta leaves */
  gboolean is_size_fixed; /* by properties or by downstream, whatever the input */
} FusedDeal;

typedef struct {
  GstElement parent;
  GstPad *sinkpad, *srcpad;

  /* Under the object lock. The streaming thread alone writes the second group. */
  FusedSettings *wanted;
  gboolean is_dirty;  /* `wanted` has changed since it was tried; atomic */
  FusedCounts counts; /* of the engine that has gone */
  guint64 frames;     /* atomic */

  FusedSettings *settings; /* the last good ones */
  FusedDevice *device;
  FusedEngine *engine;
  FusedStep *last_step; /* for navigation */

  /* The streaming thread's. */
  GstCaps *sink_caps;
  GstSegment segment;
  int visible_width, visible_height; /* by the crop meta; 0 is by the caps */
  gboolean is_negotiated, has_streamed, has_warned_of_compiler;
  char *last_complaint;
  FusedDeal deal;
  FusedStep *step;
  FusedOutlet outlet;
  GstBufferPool *shells;
  FusedCache cache;
} GstFusedElement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstFusedElement, gst_object_unref)

/* One input buffer on its way through an element. */
typedef struct {
  GstBuffer *buffer; /* NULL once the last output has been made */
  FusedWork work;
  GBytes *geometry;
  FusedReading *reading; /* this element's own */
  guint n_outputs;
} FusedInput;

/* `settings` is the subclass's struct. Only `transform` and `prepare` are required. The functions
 * that take an error must change nothing when they fail. */
typedef struct {
  GstElementClass parent;
  FusedSchema schema;

  /* Finds what is wrong with the settings whatever the input, so that the start can fail. */
  gboolean (*check)(gconstpointer settings, GError **error);
  /* Returns what the other pad can have, best first, if the pad of `direction` has `structure`,
   * which it takes. Memory kinds are added later. Called from any thread, with any settings. */
  GstCaps *(*transform)(gconstpointer settings, GstPadDirection direction, GstStructure *structure);
  /* Adds to the input's caps what the settings say about them. */
  gboolean (*label)(GstFusedElement *self, gconstpointer settings, GstStructure *input,
                    GError **error);
  /* Checks the settings against `in`, and narrows the sized `outputs` that `transform` gave. */
  gboolean (*offer)(gconstpointer settings, const FusedCaps *in, GstCaps *outputs, GError **error);
  /* Fixes the fields of a sized output that downstream takes. Returns a cost, of which the least
   * wins, or -1 if the output will not do; there need be no error then. */
  int (*fixate)(gconstpointer settings, const FusedCaps *in, GstStructure *output, GError **error);
  /* Whether the present caps also serve `settings`. NULL: they always do. */
  gboolean (*keeps_caps)(GstFusedElement *self, gconstpointer settings);
  /* Makes the step. It may also be called on trial, for an input that never comes. */
  FusedStep *(*prepare)(GstFusedElement *self, gconstpointer settings, const FusedDeal *deal,
                        GError **error);

  /* Calls fused_element_emit() for each output, or fused_element_skip(). NULL: emits the step. */
  GstFlowReturn (*process)(GstFusedElement *self, FusedInput *input);
  /* Sees each serialized event from upstream, and returns the one to send on. */
  GstEvent *(*filter_event)(GstFusedElement *self, GstEvent *event);
  /* Frees what streaming has left. */
  void (*stop)(GstFusedElement *self);
} GstFusedElementClass;

/* For class_init. `offset` is into the subclass's settings, whose size is `schema.size`. */
void fused_element_class_add(GstFusedElementClass *klass, gsize offset, GParamSpec *spec);

GstFlowReturn fused_element_emit(GstFusedElement *self, FusedInput *input, FusedStep *step,
                                 gboolean is_last);
/* Sends a gap in place of the frame. */
GstFlowReturn fused_element_skip(GstFusedElement *self, FusedInput *input);
/* Posts the error, which it takes. */
GstFlowReturn fused_element_fail(GstFusedElement *self, GError *error);

FusedWishes fused_element_wishes(GstFusedElement *self);

GST_ELEMENT_REGISTER_DECLARE(fusedcropresize)
GST_ELEMENT_REGISTER_DECLARE(fusedconvert)
GST_ELEMENT_REGISTER_DECLARE(fusedreduce)
GST_ELEMENT_REGISTER_DECLARE(fusedfilter)
