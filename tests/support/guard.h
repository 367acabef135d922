/* Output buffers with known bytes before, between and after their rows, which show stray writes. */
#pragma once

#include "tests/support/rig.h"

/* Makes the sink offer a pool of such buffers. Video gets `row_padding` samples after each row. */
void guard_offer(Rig *rig, int row_padding);

/* Fails if a guard byte of the latest output has changed. FALSE if it is not from that pool. */
gboolean guard_check(Rig *rig);
