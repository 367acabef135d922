/* The runner's side of a history. */
#pragma once

#include "fusion/backend.h"

/* Takes the history for one job, and gives the memory for the samples of `node`. */
float *fusion_history_open(FusionHistory *history, FusionBackend *backend, const FusionNode *node,
                           GError **error);
/* Returns whether it held a frame when it was opened. */
gboolean fusion_history_close(FusionHistory *history, gboolean frame_saved);
