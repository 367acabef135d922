#include "tests/reference/reference.h"

const char *setting_text(const Step *step, const char *name, const char *fallback) {
  const char *text = gst_structure_get_string(step->settings, name);
  return text ? text : fallback;
}

double setting_number(const Step *step, const char *name, double fallback) {
  const char *text = setting_text(step, name, NULL);
  return text ? g_ascii_strtod(text, NULL) : fallback;
}

gboolean setting_is(const Step *step, const char *name, const char *value) {
  return g_str_equal(setting_text(step, name, ""), value);
}

int setting_choice(const Step *step, const char *name, const char *choices, int fallback) {
  if (!setting_text(step, name, NULL))
    return fallback;
  g_auto(GStrv) list = g_strsplit(choices, " ", -1);
  for (int i = 0; list[i]; i++)
    if (setting_is(step, name, list[i]))
      return i;
  fail("%s is none of: %s", name, choices);
}

Numbers setting_numbers(const Step *step, const char *name) {
  Numbers numbers = {0};
  GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
  int depth = -1;
  for (const char *at = setting_text(step, name, ""); *at;) {
    char *end = NULL;
    double value = g_ascii_strtod(at, &end);
    if (end != at)
      g_array_append_val(values, value);
    depth += (*at == '<') - (*at == '>');
    if (*at == '<' || *at == ',') {
      fail_unless(depth >= 0 && depth < 3, "%s is nested wrongly", name);
      numbers.shape[depth] = *at == '<' ? 1 : numbers.shape[depth] + 1;
    }
    at = end != at ? end : at + 1;
  }
  numbers.values = (double *)g_array_free(values, FALSE);
  return numbers;
}

void numbers_clear(Numbers *numbers) {
  g_clear_pointer(&numbers->values, g_free);
}
