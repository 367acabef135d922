#include "fusion/cuda/library.h"

char *fusion_library_load(const char *file, const FusionSymbol *symbols, gsize n_symbols) {
  GModule *module = g_module_open(file, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  if (!module)
    return g_strdup(g_module_error());
  for (gsize i = 0; i < n_symbols; i++) {
    if (!g_module_symbol(module, symbols[i].name, symbols[i].address)) {
      g_module_close(module);
      return g_strdup_printf("%s is too old: it has no %s", file, symbols[i].name);
    }
  }
  g_module_make_resident(module);
  return NULL;
}
