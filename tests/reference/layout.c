/* Which part of its input each slot of a fusedcropresize shows, and how large that comes out. */
#include "tests/reference/reference.h"

static const char *const side_names[] = {"width", "height"};

static gboolean transposes(const Step *step) {
  return strstr("90r 90l ul-lr ur-ll", setting_text(step, "video-direction", "none")) != NULL;
}

double layout_pixel_stretch(const Step *step) {
  double aspect = step->previous->format.pixel_aspect;
  return (transposes(step) ? 1 / aspect : aspect) / step->format.pixel_aspect;
}

void layout_margins(const Step *step, Span room[2]) {
  static const char *const names[][2] = {{"left", "right"}, {"top", "bottom"}};
  for (int a = 0; a < 2; a++) {
    double size = step->previous->format.size[a], kept = step->format.size[a ^ transposes(step)];
    double before = setting_number(step, names[a][0], 0);
    double after = setting_number(step, names[a][1], 0);
    if (before >= 0)
      room[a] = (Span){before, after < 0 ? kept : size - before - after};
    else
      room[a] = (Span){after < 0 ? floor((size - kept) / 2) : size - after - kept, kept};
  }
}

/* SAHI's loop: on by a step until a tile reaches the end, which then moves back inside. */
static GArray *list_tiles(const Step *step, int a, Span room) {
  static const char *const names[] = {"tile-width", "tile-height"};
  GArray *tiles = g_array_new(FALSE, FALSE, sizeof(Span));
  double size = setting_number(step, names[a], setting_number(step, names[1 - a], 0));
  int overlap = (int)(setting_number(step, "tile-overlap", 0.2) * size);
  for (int start = 0, end = 0; end < room.length; start = end - overlap) {
    end = start + (int)size;
    double last = MIN(end, room.length), first = MAX(last - size, 0);
    g_array_append_val(tiles, ((Span){room.start + first, last - first}));
  }
  return tiles;
}

/* Pairs of Span. */
static GArray *list_boxes(const Step *step, const Span room[2]) {
  GArray *boxes = g_array_new(FALSE, FALSE, 2 * sizeof(Span));
  g_auto(Numbers) regions = setting_numbers(step, "regions");
  for (int i = 0; i < regions.shape[0]; i++) {
    const double *box = &regions.values[(gsize)4 * i];
    g_array_append_vals(boxes, ((Span[]){{box[0], box[2]}, {box[1], box[3]}}), 1);
  }
  if (setting_number(step, "tile-width", 0) || setting_number(step, "tile-height", 0)) {
    g_autoptr(GArray) columns = list_tiles(step, 0, room[0]);
    g_autoptr(GArray) rows = list_tiles(step, 1, room[1]);
    for (guint y = 0; y < rows->len; y++)
      for (guint x = 0; x < columns->len; x++)
        g_array_append_vals(
            boxes, ((Span[]){g_array_index(columns, Span, x), g_array_index(rows, Span, y)}), 1);
  }
  if (boxes->len == 0 || setting_is(step, "tile-overview", "true"))
    g_array_append_vals(boxes, room, 1);
  return boxes;
}

int layout_count_boxes(const Step *step) {
  Span room[2];
  layout_margins(step, room);
  g_autoptr(GArray) boxes = list_boxes(step, room);
  return (int)boxes->len;
}

static Span clipped(Span span, Span room) {
  double start = MAX(span.start, room.start);
  return (Span){start, MIN(span.start + span.length, room.start + room.length) - start};
}

static gboolean overlaps(const Span box[2], const Span room[2]) {
  return clipped(box[0], room[0]).length > 0 && clipped(box[1], room[1]).length > 0;
}

static Span grown(Span span, double length) {
  return (Span){span.start + (span.length - length) / 2, length};
}

/* Returns the input slot, or -1. Boxes that show nothing are skipped. */
static int find_box(const Step *step, int slot, const Span room[2], Span box[2]) {
  g_autoptr(GArray) boxes = list_boxes(step, room);
  g_auto(Numbers) owners = setting_numbers(step, "region-slots");
  const int count = (int)boxes->len;
  const double scale =
      setting_text(step, "regions", NULL) ? setting_number(step, "roi-scale", 1) : 1;
  for (int n = 0; n < count * (owners.shape[0] ? 1 : step->previous->format.slots); n++) {
    const Span *given = (const Span *)(gconstpointer)boxes->data + (gsize)2 * (n % count);
    for (int a = 0; a < 2; a++)
      box[a] = grown(given[a], given[a].length * scale);
    if (overlaps(given, room) && overlaps(box, room) && slot-- == 0)
      return owners.shape[0] ? (int)owners.values[n] : n / count;
  }
  return -1;
}

static void clip_unless_bordered(const Step *step, const Span room[2], Span box[2]) {
  for (int a = 0; a < 2 && !setting_is(step, "outside", "border"); a++)
    box[a] = clipped(box[a], room[a]);
}

/* `own` is the turned crop as it is shown. */
static void size_by_side(const Step *step, const double own[2], int size[2]) {
  const double wanted = setting_number(step, "short-side", 0);
  const double cap = setting_number(step, "long-side", INFINITY);
  const int s = own[0] > own[1], l = 1 - s;
  const double capped = cap * own[s] / own[l];
  size[s] = (int)wanted;
  size[l] = (int)(wanted * own[l] / own[s]);
  if (!wanted) {
    size[s] = (int)floor(capped + 0.5);
    size[l] = (int)cap;
  } else if (own[l] / own[s] * wanted > cap) {
    size[s] = (int)rint(capped);
    size[l] = (int)(size[s] == own[s] ? own[l] : capped * own[l] / own[s]);
  }
  size[s] = MAX(size[s], 1);
  size[l] = MAX(size[l], 1);
}

/* By the properties alone, before `size-multiple`. */
static void size_by_settings(const Step *step, int size[2]) {
  Span room[2], box[2];
  layout_margins(step, room);
  fail_unless(find_box(step, 0, room, box) >= 0);
  clip_unless_bordered(step, room, box);
  const double own[2] = {box[transposes(step)].length * layout_pixel_stretch(step),
                         box[!transposes(step)].length};
  for (int a = 0; a < 2; a++) {
    double other = setting_number(step, side_names[1 - a], 0);
    double follows = other ? other * own[a] / own[1 - a] : own[a];
    size[a] = (int)setting_number(step, side_names[a], MAX(floor(follows + 0.5), 1));
  }
  if (setting_number(step, "short-side", 0) || setting_number(step, "long-side", 0))
    size_by_side(step, own, size);
}

void layout_unpadded_size(const Step *step, int size[2]) {
  const int multiple = (int)setting_number(step, "size-multiple", 1);
  const gboolean shrinks = setting_is(step, "size-rounding", "shrink");
  memcpy(size, step->format.size, sizeof step->format.size);
  if (multiple == 1 && !setting_number(step, "long-side", 0))
    return;
  size_by_settings(step, size);
  for (int a = 0; a < 2; a++) {
    double multiples = (double)size[a] / multiple;
    int rounded = multiple * (int)(shrinks ? MAX(floor(multiples), 1) : ceil(multiples));
    fail_unless_equals_int(step->format.size[a], (int)setting_number(step, side_names[a], rounded));
    size[a] = shrinks ? step->format.size[a] : size[a];
  }
}

int layout_find_window(const Step *step, int slot, Span window[2]) {
  Span room[2];
  layout_margins(step, room);
  const int from = find_box(step, slot, room, window);
  if (from >= 0 && setting_is(step, "fit", "expand")) {
    int size[2];
    layout_unpadded_size(step, size);
    const double shape[2] = {size[0], size[1] * layout_pixel_stretch(step)};
    const Span box[2] = {window[0], window[1]};
    for (int a = 0, t = transposes(step); a < 2; a++)
      window[a] =
          grown(box[a], MAX(box[a].length, box[1 - a].length * shape[a ^ t] / shape[(1 - a) ^ t]));
  }
  clip_unless_bordered(step, room, window);
  return from;
}
