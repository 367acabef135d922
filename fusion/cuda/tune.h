#pragma once
#include <stdlib.h>
static inline int fusion_tune(const char *name, int fallback) {
  const char *value = getenv(name);
  return value ? atoi(value) : fallback;
}
#ifdef FUSION_TUNE
#define TUNE(name, fallback) fusion_tune("T_" name, fallback)
#else
#define TUNE(name, fallback) (fallback)
#endif
