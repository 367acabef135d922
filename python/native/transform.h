/* A chain that is run on one frame at a time, in the caller's thread. */
#pragma once

#include "regions.h"
#include "tensor.h"

typedef struct Transform Transform;

/* Above 0, `slots` becomes the batch-size of the element that has a roi-type, which must exist. */
Transform *transform_new(const char *text, int device, guint slots, GError **error);
void transform_free(Transform *transform);

/* `regions`, unless NULL, replace the frame's own. Returns the Tensors that came out. After an
 * error the transform can only be freed. */
GPtrArray *transform_run(Transform *transform, GstSample *frame, const Regions *regions,
                         GError **error);

/* The next warning that the chain has posted, or NULL. */
char *transform_next_warning(Transform *transform);
