/* The inside of an operation. Each kind of operation is one class, in a file under fusion/ops/. */
#pragma once

#include "fusion/fields.h"
#include "fusion/planner.h"

typedef struct {

  /* The node for `demand` on this operation's output. */
  FusionNode *(*lower)(FusionPlannedOp *planned, const FusionDemand *demand);
  void (*clear)(FusionOp *op); /* may be NULL */
  /* The input slot that output `slot` is made from. NULL: the one of the same number. */
  int (*input_slot)(const FusionOp *op, int slot);
  /* For fusion_op_slice(). NULL: a copy of the operation serves any slots. */
  FusionOp *(*slice)(FusionOp *op, FusionSlots in, FusionSlots out);
  gboolean is_read, is_measure;
  gboolean is_stored; /* its chroma is on its format's grid, as a read's is */
} FusionOpClass;

struct FusionOp {
  const FusionOpClass *class; /* NULL for a fused operation */
  FusionPicture input, output;
  gboolean keeps_values;       /* every channel comes out as it went in, in whatever format */
  gboolean keeps_grids;        /* subsampled chroma stays on its grid */
  gboolean keeps_field_rows;   /* rows only move, in whole groups of FUSION_FIELD_GROUP */
  gboolean is_interlaced;      /* of a read: what its frame is, in a stream that is mixed */
  gboolean picks_field;        /* it takes an interlaced frame's chroma to full size */
  gboolean depends_on_slot;    /* a slice differs by where its slots lie */
  gboolean needs_single_slots; /* a slice takes one input slot */
  FusionOp *original;          /* of a copy, which points into its memory */
  /* The operations that were fused. One that is not fused lists only `itself`. */
  guint sequence_length;
  FusionOp **sequence;
  FusionOp *itself;
};

/* `size` is that of the class's own structure, which starts with a FusionOp. */
void *fusion_op_alloc(const FusionOpClass *class, gsize size, const FusionPicture *input,
                      const FusionPicture *output);

/* The operation that makes the slots `out` of `op` from an input that is only the slots `in`. */
FusionOp *fusion_op_slice(FusionOp *op, FusionSlots in, FusionSlots out);
/* A copy of the first `size` bytes of `op` with room for `extra` more, and with these numbers of
 * slots. */
void *fusion_op_copy(FusionOp *op, gsize size, gsize extra, int input_slots, int output_slots);
/* Makes an interlaced frame progressive from the rows of one parity. */
FusionOp *fusion_op_new_field(const FusionPicture *input, int parity);
/* Keeps only `slots` of its input. */
FusionOp *fusion_op_new_select(const FusionPicture *input, FusionSlots slots);
