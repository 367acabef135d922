/* The value of an array property: immutable, reference-counted, nested lists of numbers. */
#pragma once

#include <gst/gst.h>

#define FUSED_ARRAY_MAX_DEPTH 3

typedef struct {
  GValue value;    /* as it was set, with doubles for whole numbers */
  gboolean ragged; /* or holding something that is not a number */
  int depth;
  int size[FUSED_ARRAY_MAX_DEPTH]; /* outermost first */
  GArray *numbers;                 /* of double */
} FusedArray;

/* Takes any GstValueArray; fused_array_check() judges it. Where a list `depth` deep is wanted, one
 * item of it without the outer brackets is a list of one. */
FusedArray *fused_array_new(const GValue *value, int depth);
FusedArray *fused_array_ref(FusedArray *array);
void fused_array_unref(FusedArray *array);

/* Whether `array` is finite numbers, nested evenly `depth` deep. `form` shows what is wanted. */
gboolean fused_array_check(const FusedArray *array, int depth, const char *property,
                           const char *form, GError **error);

gboolean fused_array_is_all(const FusedArray *array, double value);

static inline const double *fused_array_numbers(const FusedArray *array) {
  return (const double *)(gconstpointer)array->numbers->data;
}
