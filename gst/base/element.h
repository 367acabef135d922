/* What every fused element has: the common properties, a device, an executor and a source pad.
 * output.h makes its buffers. */
#pragma once

#include "base/properties.h"
#include "base/qos.h"
#include "caps/answers.h"
#include "chain/cache.h"
#include "chain/executor.h"
#include "chain/neighbours.h"
#include "errors.h"
#include "memory/allocation.h"

#define GST_TYPE_FUSED_ELEMENT (gst_fused_element_get_type())
#define GST_FUSED_ELEMENT(object) ((GstFusedElement *)(object))
#define GST_FUSED_ELEMENT_GET_CLASS(object) ((GstFusedElementClass *)G_OBJECT_GET_CLASS(object))
GType gst_fused_element_get_type(void);

/* What settings and caps have settled on. */
typedef struct {
  FusedCaps stored;                         /* the input as its caps describe it */
  FusedCaps in, out;                        /* `in` has the size that a crop meta leaves */
  gboolean is_width_fixed, is_height_fixed; /* by properties or by downstream, whatever the input */
} FusedNegotiated;

static inline gboolean fused_size_is_fixed(const FusedNegotiated *negotiated) {
  return negotiated->is_width_fixed && negotiated->is_height_fixed;
}

typedef struct {
  GstElement parent;
  GstPad *srcpad;
  FusedAnswers sink_answers, src_answers; /* only a GstFusedTransform keeps any */

  /* Under the object lock. */
  FusedSettings *wanted; /* as the application set them */
  gboolean is_dirty;     /* `wanted` has changed since it was tried; atomic */
  guint n_changes;       /* of `wanted`; atomic */
  FusedCounts counts;    /* of the executor that has gone */
  guint64 frames;        /* atomic */

  /* Written under the object lock by the streaming thread, which may read them without it. */
  FusedSettings *settings; /* the last good ones */
  FusedDevice *device;
  FusedExecutor *executor;

  /* The streaming thread's. */
  FusedNegotiated negotiated;
  FusedAllocation allocation;
  guint source_id; /* of the fusedbatch pad that the output goes to; else 0 */
  FusedNeighbours neighbours;
  char *unfused_reason; /* `ended-by` for fuse=false */
  GstBufferPool *wrappers;
  GstAllocator *deferrer; /* of its deferred frames */
  FusedCache cache;
  FusedQos qos;
  GstBuffer *pending;  /* output that the GPU is writing, and that must be complete when pushed */
  gboolean is_discont; /* the next output buffer follows a break */
  gboolean has_warned_of_compiler, has_warned_of_conflict;
} GstFusedElement;

typedef struct {
  GstElementClass parent;
  FusedSchema schema;
  gboolean needs_source_id; /* without it, `source_id` stays 0 */

  /* Finds what is wrong with the subclass's settings whatever the input, so that the start can
   * fail. May be NULL. */
  gboolean (*check_settings)(gconstpointer settings, GError **error);
} GstFusedElementClass;

/* For class_init. `offset` is into the subclass's settings, whose size is `schema.size`. */
void fused_class_add_property(gpointer klass, gsize offset, GParamSpec *spec);

/* For a subclass's GstFusedConsumer interface. They are those of the last good settings, since
 * wanted ones may yet be refused or changed back, and upstream would then never be told. */
FusedExecOptions fused_element_get_options(GstFusedConsumer *consumer);

gboolean fused_element_check_settings(GstFusedElement *self, const FusedSettings *settings,
                                      GError **error);
/* Call after any change to what caps queries are answered by. It may be under any lock. */
void fused_element_forget_answers(GstFusedElement *self);
/* A copy of `wanted`, which from then on counts as tried. */
FusedSettings *fused_element_take_wanted(GstFusedElement *self);
/* Makes a copy of `settings` the last good ones. Returns whether upstream must be told, since it
 * decides by them whether to defer and which pool to use. */
gboolean fused_element_commit_settings(GstFusedElement *self, const FusedSettings *settings);

/* Sets `*device` to a new reference, or leaves it NULL where these options can do without. */
gboolean fused_element_find_device(GstFusedElement *self, const FusedExecOptions *options,
                                   gboolean cuda_output, FusedDevice **device, GError **error);
void fused_element_set_device(GstFusedElement *self, FusedDevice *device);
/* A new reference, or NULL. For any thread. */
FusedDevice *fused_element_get_device(GstFusedElement *self);
/* A new reference, for any thread. Once the element has stopped, it is one that counts nothing. */
FusedExecutor *fused_element_get_executor(GstFusedElement *self);
gboolean fused_element_answer_context(GstFusedElement *self, GstQuery *query);

/* For each QoS event from downstream, and each event that is about to go there. Borrows it. */
void fused_element_see_event(GstFusedElement *self, GstEvent *event);

/* Posts the error, which it takes. */
GstFlowReturn fused_element_fail(GstFusedElement *self, GError *error);
