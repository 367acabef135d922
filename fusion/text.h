/* Text that is recorded as static templates and numbers, and formatted only when it is new. The
 * record is a cheap and exact key for the text, and nothing that a user typed can get into it. */
#pragma once

#include <glib.h>

/* All zero is an empty text. */
typedef struct {
  gintptr *items;
  gsize length, room;
} FusionText;

/* In the static template, each '$' takes a number and each '@' a FUSION_WORD(static string). */
#define FUSION_WORD(string) ((gintptr)(string))
#define fusion_text_add(text, ...)                                                                 \
  fusion_text_append(text, (const gintptr[]){(gintptr)__VA_ARGS__},                                \
                     sizeof((const gintptr[]){(gintptr)__VA_ARGS__}) / sizeof(gintptr))

void fusion_text_append(FusionText *text, const gintptr *items, gsize count);
gboolean fusion_text_equal(const FusionText *a, const FusionText *b);
void fusion_text_copy(FusionText *to, const FusionText *from);
char *fusion_text_format(const FusionText *text);
void fusion_text_clear(FusionText *text);
