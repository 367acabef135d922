/* The simplifier: small rewrites that keep every value. */
#pragma once

#include "fusion/builder.h"

/* A simpler node that means the same as `draft`, or NULL. A rewrite makes its result with
 * fusion_build(), so rewriting goes on until none applies. */
FusionNode *fusion_simplify(FusionBuilder *builder, const FusionNode *draft);
