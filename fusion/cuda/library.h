/* Finds the functions of a library that is opened at run time. */
#pragma once

#include <gmodule.h>

typedef struct {
  const char *name;
  gpointer *address;
} FusionSymbol;

/* Opens `file` for good and fills in `symbols`. Returns NULL, or why it could not, to be freed. */
char *fusion_library_load(const char *file, const FusionSymbol *symbols, gsize n_symbols);
