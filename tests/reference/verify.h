/* Checks what a rig has put out against the reference: pixels, geometry meta and measures.
 * The line must be straight, with no space inside a value. */
#pragma once

#include "tests/reference/reference.h"
#include "tests/support/cameras.h"

typedef struct {
  GstBuffer *input;
  GstBuffer *earlier_input; /* the frame before, if motion is expected */
  const char *line;         /* the settings that now hold; NULL for the rig's line */
  gboolean exact;           /* no tolerance at all */
  /* Most samples must be far enough from a threshold to be checked. If this is set, it gets the
   * share that was, and the caller answers for it. */
  double *checked;
} Expected;

/* Checks the rig's latest output. */
void verify_output(Rig *rig, Expected expected);
/* Checks the pixels and geometry of any output. Returns the share of the samples that it could
 * check. */
double verify_sample(const Step *last, GstSample *output);
/* Pushes noise that is laid out as `layout` (or NULL) and checks the output. */
void verify_noise(Rig *rig, const FrameLayout *layout, Expected expected);
/* Only a filter, a quarter turn, a warp, or a second resize or measure, can make
 * a chain worth cutting. */
gboolean verify_may_split(const char *line);
/* So can a resample of a computed picture, which its taps or the luma beside it would compute
 * again. */
gboolean verify_resamples_a_result(Rig *rig, const char *line);
/* After one frame: it took one launch at most, or it may split and its plan says why. */
void verify_launches(Rig *rig);
/* Runs one frame of noise through a new rig, and checks the output and the launches. */
void verify_line(const char *caps, const char *line_format, ...) G_GNUC_PRINTF(2, 3);
void verify_line_exactly(const char *caps, const char *line_format, ...) G_GNUC_PRINTF(2, 3);

/* The two arguments for a list of cameras. */
#define CAMERAS(...) (Camera *const[]){__VA_ARGS__}, G_N_ELEMENTS(((Camera *const[]){__VA_ARGS__}))
/* Pushes a frame of noise into each. */
void push_round(Camera *const *cameras, guint count);
/* Checks that `output` is the last such frame of each, in this order, after the line `tail`. */
void verify_batch(GstSample *output, const char *tail, Camera *const *cameras, guint count);
/* Pushes a round, waits for its one output, and checks that. */
void verify_round(Camera *const *cameras, guint count);

/* Checks one fusedreduce's messages and records for the latest output. `earlier` is the same step
 * on the frame before, or NULL. With `is_last`, what it measured is what was put out. */
void verify_measures(Rig *rig, const Step *step, const Step *earlier, gboolean is_last);
/* Checks one message on `now`, a slot of a fusedreduce, and its record if there is an `output`.
 * `earlier` is what motion compares with; its chain may be NULL. */
void verify_message(const GstStructure *message, StackInput now, StackInput earlier,
                    GstBuffer *output);
/* How far the mean of a channel's rounded samples may be from the reference's. */
double bias_bound(const Step *step, const Plane *want);
