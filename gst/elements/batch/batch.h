/* fusedbatch and its sink pads, as its files share them.
 *
 * The object lock comes before the collector's. The task lock comes before the source pad's stream
 * lock, which the task holds. */
#pragma once

#include "base/output.h"
#include "elements/batch/collector.h"

#define BATCH_MAX_PADS 1024

typedef struct {
  FusedSettings base;
  guint batch_size;
  BatchRules rules;
  gboolean keep_frames;
} BatchSettings;

typedef struct {
  GstPad parent;
  BatchSource source;
  BatchCounters *counters;

  /* Under its own object lock. */
  int n_users; /* calls that are under way */
  gboolean is_released;

  /* Written under the element's object lock by the pad's thread, which may read them without it. */
  BatchFormat *format;  /* NULL unless its caps agree with it */
  FusedChainInfo *info; /* of its last frame */
  int rate_n, rate_d;   /* 0/0 before it has caps */
  gboolean is_strict;   /* it has disagreed, and so offers upstream no other format */

  /* Under its stream lock. */
  BatchSettings settings; /* a copy of the wanted ones; it has no schema until it is made */
  guint n_changes;        /* the element's, when it was made */
  GstCaps *caps;
  FusedCaps parsed;
  guint format_serial;  /* the element's, when `caps` were last compared with it */
  GError *disagreement; /* NULL if they agreed */
  gint64 disagreed_at;
  gboolean has_lost_frames, knows_liveness;
  gboolean may_lose_colour; /* by batch_imposes_grey(), until a colour frame has shown it */
  char *last_complaint;
  GstSegment segment;
  guint64 frame_number;
  FusedCache cache;
  FusionOp *adapter;        /* from its colorimetry and fields to the batch's, or NULL */
  FusedChainInfo *rejected; /* an upstream chain whose options conflict with another pad's */
  BatchFrame *unfinished;   /* more of its buffers are to come */
} GstFusedBatchPad;

typedef struct {
  GstFusedElement parent;
  BatchCollector collector;

  /* Under the object lock. */
  BatchFormat *format; /* NULL until a source has decided it */
  guint format_serial; /* atomic */
  int slots;           /* 0 until the first batch */
  GstClockTime latency;
  gboolean sources_changed; /* a pad's `info` or rate; atomic */

  GRecMutex task_lock; /* for starting and stopping the task */
  gboolean has_task;   /* under that lock */

  /* The task's. */
  BatchFormat *output_format; /* that the source pad's caps are for */
  FusedChainInfo *joined_info;
  FusedStep *step;
  GstSegment segment;
  guint32 seqnum;
  gboolean has_stream, has_segment, has_sent_eos;
  GstClockTime last_time;
  GstFlowReturn flow;
} GstFusedBatch;

static inline BatchSettings batch_get_settings(GstFusedBatch *self) {
  GST_OBJECT_LOCK(self);
  const BatchSettings settings = *(const BatchSettings *)self->parent.wanted;
  GST_OBJECT_UNLOCK(self);
  return settings;
}

/* agreement.c: the format that all sources share, and the output's caps */

void batch_query_caps(GstFusedBatch *self, GstFusedBatchPad *pad, GstQuery *query);
/* Sets the pad's `format` for its caps, which may decide the element's anew. */
gboolean batch_agree(GstFusedBatch *self, GstFusedBatchPad *pad, GError **error);
/* Whether that would succeed with `caps`. Changes nothing. */
gboolean batch_would_agree(GstFusedBatch *self, GstFusedBatchPad *pad, const GstCaps *caps,
                           GError **error);
/* Whether the pad's peer says that it can give what was refused. */
gboolean batch_peer_could_agree(GstFusedBatch *self, GstFusedBatchPad *pad);
/* Whether the pad's video is grey only because another source has decided so. */
gboolean batch_imposes_grey(GstFusedBatch *self, GstFusedBatchPad *pad);
/* Makes all pads agree anew, unless `format` has been replaced already. */
void batch_revoke_format(GstFusedBatch *self, const BatchFormat *format);
/* NULL with no error if downstream no longer takes `format`. */
GstCaps *batch_choose_output(GstFusedBatch *self, const BatchFormat *format, FusedCaps *parsed,
                             GError **error);

/* pad.c: a source's stream. These borrow what they are given. */

GstFlowReturn batch_pad_take_buffer(GstFusedBatch *self, GstFusedBatchPad *pad, GstBuffer *buffer);
gboolean batch_pad_take_event(GstFusedBatch *self, GstFusedBatchPad *pad, GstEvent *event);
gboolean batch_pad_answer(GstFusedBatch *self, GstFusedBatchPad *pad, GstQuery *query);
/* Drops all that the pad holds. Its stream must have stopped. */
void batch_pad_reset(GstFusedBatch *self, GstFusedBatchPad *pad);

/* pad-object.c */

GType gst_fused_batch_pad_get_type(void);
void batch_pad_release(GstFusedBatch *self, GstFusedBatchPad *pad);

/* task.c: the source pad's thread */

gboolean batch_task_activate(GstPad *srcpad, GstObject *parent, GstPadMode mode, gboolean active);
/* Takes `event`, and sends it to every source. */
gboolean batch_task_seek(GstFusedBatch *self, GstEvent *event);
