/* Random input caps and launch lines, all valid. */
#pragma once

#include "tests/support/frames.h"

typedef struct {
  /* Only steps through which a rounding stays as small as it was, on 8-bit RGB. */
  gboolean gentle;
  gboolean no_thresholds; /* no edge-laplace or nearest warp, whose results may fall either way */
  gboolean cuda_memory;   /* either end may be in CUDA memory */
  const char *interlace_mode; /* of the input, whose formats are then mostly 4:2:0; or NULL */
} RandomOptions;

typedef struct {
  char *caps, *line;
  FrameLayout layout;
  int n_elements;

} RandomLine;

/* What the cameras of a batch agree on. */
typedef struct {
  const char *format; /* NULL for a tensor */
  const char *tensor; /* fusedconvert's settings and the caps after it */
  int size[2];
} RandomSlot;

RandomSlot random_slot_new(GRand *rand);
/* A camera whose line, which may be empty, ends in `slot`. With `boxes` it has a roi-type=box,
 * which sees the source's own coordinates. */
RandomLine random_camera_new(GRand *rand, RandomOptions options, const RandomSlot *slot,
                             gboolean boxes);
/* A line, which may be empty, for a batch of `slots`. Each element has " ! " before it. With
 * `boxes` it starts with a roi-type=found of that batch-size. */
char *random_tail_new(GRand *rand, RandomOptions options, const RandomSlot *slot, int slots,
                      int boxes);

RandomLine random_line_new(guint seed, RandomOptions options);
void random_line_clear(RandomLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RandomLine, random_line_clear)
