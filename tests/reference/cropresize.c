#include "tests/reference/reference.h"

/* A transposition, then mirrors. */
typedef struct {
  gboolean transpose, mirror[2];
} Turn;

/* One output slot. The crop is in the coordinates of the turned input. */
typedef struct {
  gboolean valid;
  int from;
  Turn turn;
  int turned_size[2];
  Mapping mapping;
} Window;

static Turn read_turn(const Step *step) {
  static const Turn turns[] = {{0, {0, 0}}, {1, {1, 0}}, {0, {1, 1}}, {1, {0, 1}},
                               {0, {1, 0}}, {0, {0, 1}}, {1, {0, 0}}, {1, {1, 1}}};
  return turns[setting_choice(step, "video-direction",
                              "identity 90r 180 90l horiz vert ul-lr ur-ll", 0)];
}

void cropresize_set_boxes(Step *step, const int (*boxes)[5], int count) {
  g_autoptr(GString) regions = g_string_new(NULL);
  g_autoptr(GString) slots = g_string_new(NULL);
  for (int i = 0; i < count; i++) {
    const int *box = boxes[i];
    g_string_append_printf(regions, "%c<%d,%d,%d,%d>", i ? ',' : '<', box[0], box[1], box[2],
                           box[3]);
    g_string_append_printf(slots, "%c%d", i ? ',' : '<', box[4]);
  }
  gst_structure_set(step->settings, "regions", G_TYPE_STRING, g_string_append(regions, ">")->str,
                    "region-slots", G_TYPE_STRING, g_string_append(slots, ">")->str, NULL);
}

int cropresize_input_slot(const Step *step, int slot) {
  return layout_find_window(step, slot, (Span[2]){0});
}

static void place_crop(const Step *step, Window *window) {
  enum { STRETCH, CONTAIN, COVER, CENTER };
  int fit = setting_choice(step, "fit", "stretch contain cover center expand", STRETCH);
  int size[2];
  layout_unpadded_size(step, size);
  const Span *crop = window->mapping.crop;
  double shown[2] = {crop[0].length * layout_pixel_stretch(step), crop[1].length};
  double ratio[2] = {size[0] / shown[0], size[1] / shown[1]};
  for (int a = 0; a < 2; a++) {
    Span *place = &window->mapping.place[a];
    place->length = fit == CENTER ? crop[a].length : size[a];
    if (fit == CONTAIN && ratio[a] > ratio[1 - a])
      place->length = MAX(floor(shown[a] * size[1 - a] / shown[1 - a] + 0.5), 1);
    if (fit == COVER && ratio[a] < ratio[1 - a])
      place->length = shown[a] * size[1 - a] / shown[1 - a];
    double half = (size[a] - place->length) / 2;
    place->start = fit == COVER ? half : half < 0 ? rint(half) : floor(half);
    if (setting_is(step, "align", "center-floor") && half < 0)
      place->start = -floor(-half);
    place->start += floor((step->format.size[a] - size[a]) / 2.0);
    if (setting_is(step, "align", "top-left"))
      place->start = 0;
  }
}

/* Leaves of the crop what lies in `room`, and of its place what shows that. */
static void keep_inside(Span *crop, Span *place, Span room) {
  double start = MAX(crop->start, room.start);
  double end = MIN(crop->start + crop->length, room.start + room.length);
  if (start == crop->start && end == crop->start + crop->length)
    return;
  place->start += (start - crop->start) * place->length / crop->length;
  place->length = (end - start) * place->length / crop->length;
  *crop = (Span){start, end - start};
}

static Span turn_span(const Window *window, const Span spans[2], int a) {
  Span span = spans[a ^ window->turn.transpose];
  if (window->turn.mirror[a])
    span.start = window->turned_size[a] - span.start - span.length;
  return span;
}

static Window find_window(const Step *step, int slot) {
  const Format *in = &step->previous->format;
  Span crop[2], room[2];
  Window window = {.from = layout_find_window(step, slot, crop), .turn = read_turn(step)};
  window.valid = window.from >= 0;
  if (!window.valid)
    return window;
  for (int a = 0; a < 2; a++) {
    window.turned_size[a] = in->size[a ^ window.turn.transpose];
    window.mapping.crop[a] = turn_span(&window, crop, a);
  }
  window.mapping.method = setting_choice(
      step, "method", "nearest-neighbour bilinear bicubic lanczos area", METHOD_BILINEAR);
  window.mapping.antialias = !setting_is(step, "antialias", "false");
  place_crop(step, &window);
  layout_margins(step, room);
  for (int a = 0; a < 2 && setting_is(step, "outside", "border"); a++)
    keep_inside(&window.mapping.crop[a], &window.mapping.place[a], turn_span(&window, room, a));
  return window;
}

static gboolean is_move(const Step *step, const Window *window) {
  gboolean whole = step->format.slots == step->previous->format.slots;
  for (int a = 0; a < 2; a++) {
    Span crop = window->mapping.crop[a], place = window->mapping.place[a];
    whole &= crop.length == place.length && crop.length == rint(crop.length) &&
             crop.start == rint(crop.start) && place.start == rint(place.start);
  }
  return whole;
}

static gboolean is_picture(const Window *window, int a, int pixel) {
  Span place = window->mapping.place[a];
  return window->valid && pixel + 0.5 >= place.start && pixel + 0.5 < place.start + place.length;
}

static gboolean has_border(const Step *step, const Window *window) {
  return !is_picture(window, 0, 0) || !is_picture(window, 0, step->format.size[0] - 1) ||
         !is_picture(window, 1, 0) || !is_picture(window, 1, step->format.size[1] - 1);
}

static Axis mirror_axis(Axis axis, int size) {
  axis.centre = size - (axis.centre + (axis.count - 1) * axis.step);
  axis.start = size - (axis.start + axis.count * axis.step);
  int kept_to = size - axis.kept_from;
  axis.kept_from = size - axis.kept_to;
  axis.kept_to = kept_to;
  axis.far_edge = size - axis.far_edge;
  axis.mirrored = !axis.mirrored;
  return axis;
}

static Axis turn_axis(const Grid *grid, const Window *window, int a) {
  Axis axis = grid->axis[a ^ window->turn.transpose];
  return window->turn.mirror[a] ? mirror_axis(axis, window->turned_size[a]) : axis;
}

static Plane turn_plane(const Plane *plane, const Window *window) {
  Plane turned =
      plane_new((Grid){{turn_axis(&plane->grid, window, 0), turn_axis(&plane->grid, window, 1)}});
  int width = turned.grid.axis[0].count, height = turned.grid.axis[1].count;
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int u = window->turn.mirror[0] ? width - 1 - x : x;
      int v = window->turn.mirror[1] ? height - 1 - y : y;
      *plane_at(&turned, x, y) =
          window->turn.transpose ? *plane_at(plane, v, u) : *plane_at(plane, u, v);
    }
  }
  return turned;
}

static int move_distance(const Window *window, int a) {
  return (int)(window->mapping.place[a].start - window->mapping.crop[a].start);
}

static void shift_axis(Axis *axis, int distance) {
  axis->start += distance;
  axis->centre += distance;
  axis->kept_from += distance;
  axis->kept_to += distance;
  axis->far_edge += distance;
}

/* Narrows what is kept to a move's picture, unless none of that is kept. */
static Axis keep_picture(Axis axis, Span place) {
  int from = MAX(axis.kept_from, (int)place.start),
      to = MIN(axis.kept_to, (int)(place.start + place.length));
  axis.kept_from = from < to ? from : (int)place.start;
  axis.kept_to = from < to ? to : (int)(place.start + place.length);
  return axis;
}

/* The grid in the input that a move puts on `grid`. */
static Grid move_back(const Window *window, const Grid *grid) {
  Grid back;
  for (int a = 0; a < 2; a++) {
    Axis axis = keep_picture(grid->axis[a], window->mapping.place[a]);
    shift_axis(&axis, -move_distance(window, a));
    back.axis[a ^ window->turn.transpose] =
        window->turn.mirror[a] ? mirror_axis(axis, window->turned_size[a]) : axis;
  }
  return back;
}

/* Multiplies the colours by alpha, or divides them. */
static void weigh_by_alpha(Picture *picture, gboolean undo) {
  const double full = format_max_code(&picture->format);
  for (gsize i = 0; i < plane_count(&picture->planes[3]); i++) {
    const double alpha = picture->planes[3].samples[i] / full;
    for (int c = 0; c < 3; c++) {
      const double neutral = format_is_chroma(&picture->format, c) ? (full + 1) / 2 : 0;
      double *code = &picture->planes[c].samples[i];
      *code = neutral + (*code - neutral) * (undo ? 1 / MAX(alpha, 1.0 / 1024) : alpha);
    }
  }
}

static Picture evaluate_turned(const Step *step, const Window *window, const Grid *wanted,
                               gboolean weighs) {
  Picture picture = fields_picks_one(step) ? fields_evaluate_one(step, window->from)
                                           : step_evaluate(step->previous, window->from, wanted);
  if (weighs) {
    picture_to_full_size(&picture);
    weigh_by_alpha(&picture, FALSE);
  }
  picture.format = step->format;
  for (int c = 0; c < picture.format.channels; c++)
    plane_replace(&picture.planes[c], turn_plane(&picture.planes[c], window));
  return picture;
}

static Picture evaluate_moved(const Step *step, const Window *window, const Grid *wanted) {
  Grid back = wanted ? move_back(window, wanted) : (Grid){0};
  Picture picture = evaluate_turned(step, window, wanted ? &back : NULL, FALSE);
  for (int c = 0; c < picture.format.channels; c++)
    for (int a = 0; a < 2; a++)
      shift_axis(&picture.planes[c].grid.axis[a], move_distance(window, a));
  return picture;
}

/* The first pixel that a sample covers, as it will be stored. */
static int first_pixel(const Axis *axis, int sample, int size) {
  int pixel = axis->start + sample * axis->step + (axis->mirrored ? axis->step - 1 : 0);
  return CLAMP(pixel, 0, size - 1);
}

static void paint_border(const Step *step, const Window *window, Picture *picture) {
  double colour[4] = {0};
  step_border_colour(step, colour);
  for (int c = 0; c < picture->format.channels; c++) {
    const Axis *axis = picture->planes[c].grid.axis;
    for (int y = 0; y < axis[1].count; y++) {
      for (int x = 0; x < axis[0].count; x++) {
        int left = first_pixel(&axis[0], x, step->format.size[0]);
        int top = first_pixel(&axis[1], y, step->format.size[1]);
        if (!is_picture(window, 0, left) || !is_picture(window, 1, top))
          *plane_at(&picture->planes[c], x, y) = colour[c];
      }
    }
  }
}

static gboolean all_slots_move(const Step *step) {
  for (int slot = 0; slot < step->format.slots; slot++) {
    Window window = find_window(step, slot);
    if (window.valid && !is_move(step, &window))
      return FALSE;
  }
  return TRUE;
}

Picture cropresize_evaluate(const Step *step, int slot, const Grid *wanted) {
  Window window = find_window(step, slot);
  gboolean weighs = window.valid && step->format.channels == 4 &&
                    setting_is(step, "weigh-alpha", "true") && !all_slots_move(step);
  gboolean moves = window.valid && !weighs && is_move(step, &window);
  if (moves && !has_border(step, &window))
    return evaluate_moved(step, &window, wanted);

  if (step->format.chroma_step[0] == 1 || weighs)
    wanted = NULL;
  Picture picture = {step->format};
  Grid full = grid_as_stored(&step->format, 0);
  Mapping mapping = window.mapping;
  if (moves) {
    picture = evaluate_moved(step, &window, wanted);
    mapping = (Mapping){.method = METHOD_BILINEAR, .antialias = TRUE, .moves = TRUE};
    for (int a = 0; a < 2; a++) {
      Axis kept = keep_picture((wanted ? wanted : &full)->axis[a], window.mapping.place[a]);
      mapping.crop[a] = mapping.place[a] = (Span){kept.kept_from, kept.kept_to - kept.kept_from};
    }
  } else if (window.valid) {
    picture = evaluate_turned(step, &window, NULL, weighs);
  }
  for (int c = 0; c < picture.format.channels; c++) {
    Plane *plane = &picture.planes[c];
    gboolean chosen = wanted && format_is_chroma(&picture.format, c);
    Grid grid = chosen ? *wanted : full;
    plane_replace(plane, window.valid ? plane_resample(plane, &mapping, grid) : plane_new(grid));
  }
  if (weighs)
    weigh_by_alpha(&picture, TRUE);
  paint_border(step, &window, &picture);
  picture_clamp(&picture);
  return picture;
}

gboolean cropresize_keeps_grids(const Step *step) {
  for (int slot = 0; slot < step->format.slots; slot++) {
    Window window = find_window(step, slot);
    if (!window.valid || !is_move(step, &window) || has_border(step, &window))
      return FALSE;
  }
  return !fields_picks_one(step);
}

gboolean cropresize_moves_groups_of_rows(const Step *step, gboolean *only_moves) {
  *only_moves = TRUE;
  for (int slot = 0; slot < step->format.slots; slot++) {
    Window window = find_window(step, slot);
    Span crop = window.mapping.crop[1], place = window.mapping.place[1];
    /* The edge of the input, unturned, that the output's top edge comes from. */
    double edge = crop.start - place.start;
    edge = window.turn.mirror[1] ? window.turned_size[1] - edge : edge;
    if (window.turn.transpose || !is_picture(&window, 1, 0) ||
        !is_picture(&window, 1, step->format.size[1] - 1) || crop.length != place.length ||
        fmod(edge, 4) != 0)
      return FALSE;
    *only_moves &= is_move(step, &window) && !has_border(step, &window);
  }
  return TRUE;
}

gboolean cropresize_trace(const Step *step, int slot, double point[2]) {
  Window window = find_window(step, slot);
  if (!window.valid)
    return FALSE;
  double before[2];
  for (int a = 0; a < 2; a++) {
    Span crop = window.mapping.crop[a], place = window.mapping.place[a];
    double turned = crop.start + (point[a] - place.start) * crop.length / place.length;
    before[a ^ window.turn.transpose] =
        window.turn.mirror[a] ? window.turned_size[a] - turned : turned;
  }
  memcpy(point, before, sizeof before);
  return step_trace(step->previous, window.from, point);
}
