/* Runs a chain of operations on one back end, and remembers its plans. */
#pragma once

#include "fusion/cuda.h"
#include "fusion/operation.h"

/* One slot's results. Only what `measures` names is set; lists are in fusion_format_listed_at()
 * order. */
typedef struct {
  FusionMeasures measures; /* those asked for, less motion where there is no earlier frame */
  int channels;
  double min[FUSION_MAX_CHANNELS], max[FUSION_MAX_CHANNELS], sum[FUSION_MAX_CHANNELS];
  double mean[FUSION_MAX_CHANNELS], stddev[FUSION_MAX_CHANNELS], nonzero[FUSION_MAX_CHANNELS];
  double argmin[FUSION_MAX_CHANNELS], argmax[FUSION_MAX_CHANNELS];
  double brightness, dark_fraction, sharpness, motion;
} FusionStats;

/* The previous frame's luma, for motion. It follows the job to any back end, and starts anew when
 * the size changes; to forget a frame, make a new one. Jobs that share it take turns. */
typedef struct FusionHistory FusionHistory;
FusionHistory *fusion_history_new(void);
FusionHistory *fusion_history_ref(FusionHistory *history);
void fusion_history_unref(FusionHistory *history);

/* Where one measure operation's results go. */
typedef struct {
  FusionStats *stats;     /* one per slot; NULL leaves this measure out */
  guint32 *histograms;    /* [slot][channel][FUSION_HISTOGRAM_BINS], if it has a histogram */
  FusionHistory *history; /* if it has motion */
  /* Takes the place of `history` where slots belong to different sources, and after a stack. Each
   * slot has its own, but those that one slot of the source gives use their first. NULL leaves a
   * slot out. */
  FusionHistory *const *slot_histories;
} FusionReadout;

/* A frame that gives slots to a stack. */
typedef struct {
  guint64 id;                    /* of its source, whose plan is kept under it */
  FusionOp *chain;               /* starts with a read, and ends in slots like the stack's */
  const FusionImage *source;     /* as in FusionJob */
  const FusionReadout *readouts; /* likewise, but with no `slot_histories` */
  FusionSlots slots;             /* of the chain's output; at least one */
  const FusionImage *copy;       /* also gets all of that output, or NULL; as in FusionJob */
} FusionInput;

typedef struct {
  FusionOp *chain;               /* starts with a read or a stack */
  const FusionImage *source;     /* a read's whole stored picture; the CPU takes host memory only */
  const FusionImage *target;     /* NULL only measures */
  const FusionReadout *readouts; /* one per measure operation, in order; NULL leaves all out */
  guint n_threads;               /* CPU; 0 chooses */
  void *stream;                  /* CUDA: the CUstream that all work goes on */
  gboolean wait;                 /* CUDA: wait for the GPU even where no result needs it */
  const FusionInput *inputs;     /* a stack's, which fill its first slots in this order */
  guint n_inputs;
  /* Also gets the picture after `copy_after` operations, or NULL. In the back end's own memory. */
  const FusionImage *copy;
  guint copy_after;
  /* CUDA: only queues the kernels, and reads nothing back. A job like the one before it then makes
   * no call that a graph cannot capture, so a benchmark can replay it. */
  gboolean only_enqueues;
} FusionJob;

typedef struct {
  guint launches;          /* of kernels, or passes over the frame on the CPU */
  guint compiles;          /* NVRTC calls */
  gboolean finished;       /* FALSE: the GPU may still read the source and write the target */
  const char *description; /* valid until the runner's next job */
} FusionReport;

/* For one thread at a time. Freeing it waits for its work. */
typedef struct FusionRunner FusionRunner;
FusionRunner *fusion_runner_new_cpu(void);
FusionRunner *fusion_runner_new_cuda(FusionCudaContext *context, GError **error);
void fusion_runner_free(FusionRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FusionRunner, fusion_runner_free)

/* Runs `job`. On CUDA, host images are uploaded and downloaded inside, and it waits for the GPU
 * if the job asks or has a host target, and for any measures.
 *
 * Only the stream orders the jobs' use of the runner's device memory. So after a job that did not
 * finish, the caller must wait for its stream before it runs a job on another. */
gboolean fusion_runner_run(FusionRunner *runner, const FusionJob *job, FusionReport *report,
                           GError **error);
