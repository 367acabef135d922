#include "tests/unit/chains.h"

#include <math.h>
#include <string.h>

static double setting(char **words, const char *name, double fallback) {
  size_t length = strlen(name);
  for (; *words; words++)
    if (strncmp(*words, name, length) == 0 && (*words)[length] == '=')
      return g_ascii_strtod(*words + length + 1, NULL);
  return fallback;
}

static int whole(char **words, const char *name, int fallback) {
  return (int)setting(words, name, fallback);
}

/* One of each kind that the core's own table lacks. */
/* clang-format off */
static const FusionFormat other_formats[] = {
  {"grbg", FUSION_RGB, FUSION_VIDEO, FUSION_U8, 8, 0, 3, 1, 0, 0, 0, {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}, {TRUE, TRUE, 1, 0}},
  {"v210", FUSION_YUV, FUSION_VIDEO, FUSION_U10_PACKED, 10, 0, 3, 1, 1, 0, 0, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
  {"P010_10BE", FUSION_YUV, FUSION_VIDEO, FUSION_U16_BE, 10, 6, 3, 2, 1, 1, 0, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
  {"A420", FUSION_YUV, FUSION_VIDEO, FUSION_U8, 8, 0, 4, 4, 1, 1, 0, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}, {3, 0, 1}}},
};
/* clang-format on */

static void set_format(FusionPicture *picture, char *name, char **words) {
  picture->format = fusion_format_find(name);
  for (guint i = 0; i < G_N_ELEMENTS(other_formats); i++)
    if (strcmp(other_formats[i].name, name) == 0)
      picture->format = &other_formats[i];
  if (!picture->format)
    picture->format = fusion_format_find(g_strdelimit(name, "_", ' '));
  g_assert_nonnull(picture->format);
  picture->full_range = whole(words, "full", picture->format->family != FUSION_YUV);
  picture->matrix = whole(words, "matrix", FUSION_BT709);
  picture->cosited_x = !whole(words, "centred", 0);
}

static FusionOp *parse_read(char **words, GError **error) {
  FusionPicture picture = {NULL, whole(words, "w", 0), whole(words, "h", 0),
                           whole(words, "slots", 1)};
  set_format(&picture, words[0], words);
  picture.interlacing = whole(words, "fields", 0) ? FUSION_INTERLEAVED : FUSION_PROGRESSIVE;
  return fusion_op_new_read(&picture, whole(words, "left", 0), whole(words, "top", 0), FALSE,
                            error);
}

static FusionOp *parse_resize(const FusionPicture *input, char **words, GError **error) {
  int width = whole(words, "w", input->width), height = whole(words, "h", input->height);
  int boxes = whole(words, "boxes", 0), count = boxes ? boxes : input->slots;
  double x = setting(words, "x", 0), y = setting(words, "y", 0);
  FusionRect crop = {x, y, setting(words, "cw", input->width - x),
                     setting(words, "ch", input->height - y)};
  FusionRect picture = {setting(words, "px", 0), setting(words, "py", 0),
                        setting(words, "pw", width), setting(words, "ph", height)};
  g_autofree FusionWindow *windows = g_new(FusionWindow, count);
  for (int k = 0; k < count; k++) {
    if (boxes) {
      crop.width = MIN(60 + 3 * k, input->width / 2);
      crop.height = MIN(120 + 5 * k, input->height / 2);
      crop.x = (37 * k + (int)x) % (int)(input->width - crop.width);
      crop.y = 53 * k % (int)(input->height - crop.height);
    }
    windows[k] = (FusionWindow){TRUE, boxes ? 0 : k, crop, picture};
  }
  FusionResize resize = {width,
                         height,
                         count,
                         windows,
                         whole(words, "turn", 0),
                         whole(words, "method", FUSION_BILINEAR),
                         whole(words, "aa", 1),
                         0xff3070b0,
                         .field = whole(words, "field", 0),
                         .weighs_alpha = whole(words, "weigh", 0),
                         .may_move = whole(words, "move", 0)};
  return fusion_op_new_resize(input, &resize, error);
}

/* Each slot is turned further and shrunk more about the centre, and reaches past the picture. */
static FusionOp *parse_warp(const FusionPicture *input, char **words, GError **error) {
  const double x = input->width / 2.0, y = input->height / 2.0;
  FusionWarp warp = {whole(words, "w", input->width),
                     whole(words, "h", input->height),
                     whole(words, "boxes", 1),
                     .lens = {whole(words, "lens", 0), x, x, x, y, {-0.1, 0.02, 0.003, 0.002}},
                     whole(words, "method", FUSION_BILINEAR),
                     whole(words, "aa", 1),
                     0xff3070b0};
  g_autofree FusionWarpMap *maps = g_new(FusionWarpMap, warp.n_maps);
  for (int k = 0; k < warp.n_maps; k++) {
    const double scale = setting(words, "scale", 1) * (1 + 0.3 * k) / (warp.lens.model ? x : 1);
    const double c = scale * cos(0.3 + k), s = scale * sin(0.3 + k), inside = !warp.lens.model;
    maps[k] =
        (FusionWarpMap){.valid = k != 2,
                        .matrix = {{c, -s, inside * x - (c * warp.width - s * warp.height) / 2},
                                   {s, c, inside * y - (s * warp.width + c * warp.height) / 2},
                                   {0, setting(words, "tilt", 0) / warp.height, 1}}};
  }
  warp.maps = maps;
  return fusion_op_new_warp(input, &warp, error);
}

static FusionOp *parse_convert(const FusionPicture *input, char **words, GError **error) {
  FusionPicture output = *input;
  set_format(&output, words[1], words);
  double std = setting(words, "std", 1);
  FusionNormalization normalization = {1, 1, 1, {std == 1 ? 0 : 0.5}, {std}};
  const FusionToneMap tone_map = {whole(words, "tone", 0),
                                  TRUE,
                                  1000,
                                  {{0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}},
                                  {{0.64, 0.33}, {0.3, 0.6}, {0.15, 0.06}}};
  const FusionConversion conversion = {&normalization, tone_map.transfer ? &tone_map : NULL};
  return fusion_op_new_conversion(input, &output, &conversion, error);
}

static FusionOp *parse_filter(const FusionPicture *input, char **words, GError **error) {
  FusionFilter filter = {0,
                         whole(words, "kernels", 1),
                         whole(words, "kw", 3),
                         whole(words, "kh", 3),
                         .sigma = setting(words, "sigma", 1),
                         .sigma2 = 2,
                         .amount = 1,
                         .gain = 1,
                         .radius = whole(words, "radius", 1),
                         .border = whole(words, "border", 0),
                         .expand = whole(words, "expand", 0)};
  while (strcmp(fusion_filter_at(filter.filter)->name, words[1]) != 0)
    filter.filter++;
  int size = filter.kernel_width * filter.kernel_height;
  g_autofree double *kernels = g_new(double, (gsize)filter.n_kernels *size);
  for (int i = 0; i < filter.n_kernels * size; i++)
    kernels[i] = (i * (i % 7) % 11 - 2) / (3.0 * size);
  filter.kernels = kernels;
  return fusion_op_new_filter(input, &filter, error);
}

static FusionOp *parse_measure(const FusionPicture *input, char **words, GError **error) {
  int usual = FUSION_MEASURE_MIN | FUSION_MEASURE_MAX | FUSION_MEASURE_MEAN | FUSION_MEASURE_STDDEV;
  return fusion_op_new_measure(input, &(FusionMeasure){whole(words, "which", usual), 0, 1, 0.3},
                               error);
}

static FusionOp *parse_op(const FusionPicture *input, char **words, GError **error) {
  if (!input)
    return parse_read(words, error);
  if (strcmp(words[0], "resize") == 0)
    return parse_resize(input, words, error);
  if (strcmp(words[0], "warp") == 0)
    return parse_warp(input, words, error);
  if (strcmp(words[0], "convert") == 0)
    return parse_convert(input, words, error);
  return (strcmp(words[0], "filter") == 0 ? parse_filter : parse_measure)(input, words, error);
}

FusionOp *chain_parse(const char *line) {
  g_auto(GStrv) texts = g_strsplit(line, " ! ", 0);
  g_autoptr(GPtrArray) ops = g_ptr_array_new_with_free_func((GDestroyNotify)fusion_op_unref);
  const FusionPicture *picture = NULL;
  for (char **text = texts; *text; text++) {
    g_auto(GStrv) words = g_strsplit(*text, " ", 0);
    GError *error = NULL;
    FusionOp *op = parse_op(picture, words, &error);
    g_assert_no_error(error);
    picture = fusion_op_output(op);
    g_ptr_array_add(ops, op);
  }
  return fusion_fuse((FusionOp **)ops->pdata, ops->len);
}
