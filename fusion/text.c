#include "fusion/text.h"

#include <string.h>

void fusion_text_append(FusionText *text, const gintptr *items, gsize count) {
  if (text->length + count > text->room) {
    text->room = 2 * (text->length + count);
    text->items = g_renew(gintptr, text->items, text->room);
  }
  for (gsize i = 0; i < count; i++)
    text->items[text->length++] = items[i];
}

gboolean fusion_text_equal(const FusionText *a, const FusionText *b) {
  return a->length == b->length &&
         (a->length == 0 || memcmp(a->items, b->items, a->length * sizeof(gintptr)) == 0);
}

void fusion_text_copy(FusionText *to, const FusionText *from) {
  to->length = 0;
  fusion_text_append(to, from->items, from->length);
}

static const char *as_string(gintptr item) {
  return (const char *)item; /* NOLINT(performance-no-int-to-ptr) */
}

char *fusion_text_format(const FusionText *text) {
  GString *result = g_string_new("");
  for (gsize next = 0; next < text->length;) {
    for (const char *c = as_string(text->items[next++]); *c; c++) {
      if (*c == '$')
        g_string_append_printf(result, "%" G_GINTPTR_FORMAT, text->items[next++]);
      else if (*c == '@')
        g_string_append(result, as_string(text->items[next++]));
      else
        g_string_append_c(result, *c);
    }
  }
  return g_string_free(result, FALSE);
}

void fusion_text_clear(FusionText *text) {
  g_free(text->items);
  *text = (FusionText){0};
}
