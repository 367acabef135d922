#include "tests/check/random-line.h"

#include "tests/support/gpu.h"

/* Keeps the reference quick. */
#define MOST_PIXELS 150000

/* The line so far, and the picture at its end. */
typedef struct {
  GRand *rand;
  RandomOptions options;
  GString *text;
  const char *format; /* NULL for a tensor */
  int size[2], slots;
  gboolean is_camera, is_tail;       /* before a fusedbatch, or after */
  gboolean is_bayer, is_hdr_or_wide; /* the source */
} Builder;

static int between(Builder *b, int low, int high) {
  return g_rand_int_range(b->rand, low, high + 1);
}

static gboolean one_in(Builder *b, int n) {
  return between(b, 1, n) == 1;
}

/* `choices` are separated by spaces. */
static const char *any_of(Builder *b, const char *choices) {
  g_auto(GStrv) list = g_strsplit(choices, " ", -1);
  return g_intern_string(list[between(b, 0, (int)g_strv_length(list) - 1)]);
}

/* Give it at most one random argument: compilers evaluate arguments in different orders. */
#define ADD(b, ...) g_string_append_printf((b)->text, __VA_ARGS__)

static void choose_size(Builder *b, int size[2]) {
  static const int ranges[][2] = {{1, 4}, {5, 40}, {5, 40}, {41, 140}, {141, 700}};
  const int *both = ranges[between(b, 0, 4)];
  for (int a = 0; a < 2; a++) {
    const int *range = one_in(b, 4) ? ranges[between(b, 0, 4)] : both;
    size[a] = between(b, range[0], range[1]);
    if (one_in(b, 4))
      size[a] = GST_ROUND_UP_8(size[a]);
  }
  while (size[0] * size[1] * b->slots > MOST_PIXELS)
    size[size[1] > size[0]] /= 2;
}

/* By kind first, since most formats are written. */
static const char *any_format_of_kind(Builder *b, FormatKind kind) {
  for (;;) {
    const char *format = formats_name(between(b, 0, (int)formats_count() - 1));
    if (formats_kind(format) == kind)
      return format;
  }
}

static const char *choose_format(Builder *b) {
  if (b->options.gentle)
    return any_of(b, "RGBA RGB BGR RGBx BGRA ARGB RGBP GBR");
  if (b->options.interlace_mode && !one_in(b, 3))
    return any_of(b, "NV12 NV21 I420 YV12 P010_10LE I420_10LE");
  if (one_in(b, 4))
    return any_format_of_kind(b, FORMAT_WRITTEN);
  return format_names[between(b, 0, one_in(b, 2) ? 2 : N_FORMATS - 1)];
}

static gboolean can_be_stored(const Builder *b) {
  return !b->format || b->slots == 1 || b->size[1] % 2 == 0 || !formats_info(b->format)->h_sub[1];
}

static void add_caps_of(Builder *b, const char *format) {
  b->format = format;
  ADD(b, "video/x-raw,format=%s", b->format);
  if (!GST_VIDEO_FORMAT_INFO_IS_YUV(formats_info(b->format)))
    return;
  if (one_in(b, 2))
    ADD(b, ",colorimetry=%s", any_of(b, "2:4:5:1 2:3:5:1 2:6:5:1 1:4:5:1 1:3:5:1"));
  if (one_in(b, 2))
    ADD(b, ",chroma-site=%s", any_of(b, "jpeg mpeg2 cosited"));
}

/* Also those that are only read. */
static void add_source_caps(Builder *b) {
  const char *format = choose_format(b);
  if (!b->options.gentle && one_in(b, 5))
    format = any_format_of_kind(b, one_in(b, 2) ? FORMAT_READ : FORMAT_UNPACKED);
  b->is_bayer = !b->options.gentle && !b->options.interlace_mode && one_in(b, 12);
  b->is_hdr_or_wide = !b->options.gentle && !b->is_bayer && !b->is_camera && one_in(b, 6);
  /* The rules do not say how fields share the chroma of 4:1:0. */
  if (b->options.interlace_mode && formats_info(format)->h_sub[1] > 1)
    format = "Y41B";
  if (b->is_bayer) {
    ADD(b, "video/x-bayer,format=%s", any_of(b, "rggb bggr grbg gbrg"));
    ADD(b, "%s", one_in(b, 2) ? "" : any_of(b, "10le 10be 12le 12be 14le 14be 16le 16be"));
    b->format = "RGB";
  } else if (b->is_hdr_or_wide) {
    const GstVideoFormatInfo *info = formats_info(b->format = format);
    ADD(b, "video/x-raw,format=%s,colorimetry=%s:%s", format,
        GST_VIDEO_FORMAT_INFO_IS_YUV(info)   ? "2:6"
        : GST_VIDEO_FORMAT_INFO_IS_RGB(info) ? "1:1"
                                             : "1:4",
        any_of(b, "14:7 14:7 14:11 15:7 5:7 7:11"));
    if (one_in(b, 2))
      ADD(b, ",content-light-level=(string)%d:0", between(b, 0, 5000));
  } else {
    add_caps_of(b, format);
  }
}

static void choose_source_size(Builder *b) {
  choose_size(b, b->size);
  for (int a = 0; a < 2 && b->is_bayer; a++)
    b->size[a] = MAX(b->size[a], 2);
}

static void add_convert(Builder *b) {
  const gboolean is_first = b->text->len == 0;
  ADD(b, "fusedconvert");
  if (b->is_bayer && is_first && one_in(b, 2))
    ADD(b, " demosaic=bilinear");
  if (b->is_hdr_or_wide && b->format && !one_in(b, 3))
    ADD(b, " tone-map=%s", any_of(b, "bt2390 bt2390 clip"));
  if (b->format && !b->options.gentle && one_in(b, 4))
    ADD(b, " background=0xff%06x", between(b, 0, 0xffffff));
  if (!b->format || b->options.gentle || !one_in(b, 3)) {
    ADD(b, " ! ");
    add_caps_of(b, choose_format(b));
    return;
  }
  const char *type = any_of(b, "float32 float32 float32 float16 float16 uint8 uint8 uint16 int8");
  const char *channels = any_of(b, "rgb rgb bgr rgba gray");
  ADD(b, " layout=%s channels=%s", any_of(b, "nchw nhwc cnhw"), channels);
  if (type[0] == 'f' && one_in(b, 2))
    ADD(b, " mean=%s std=<0.8>", strlen(channels) == 3 ? "<0.1,0.4,0.2>" : "<0.3>");
  if (type[0] == 'i')
    ADD(b, " scale=%s mean=<128>", any_of(b, "255 300"));
  ADD(b, " ! other/tensors,types=%s", type);
  b->format = NULL;
}

/* A region that overlaps the pixels from `low` to before `high`, and may stick out. */
static void add_region(Builder *b, const int low[2], const int high[2], gboolean whole) {
  double start[2], length[2];
  for (int a = 0; a < 2; a++) {
    int inside = between(b, low[a], high[a] - 1), reach = high[a] - low[a];
    start[a] = inside - between(b, 0, reach / 2);
    length[a] = inside + 1 - start[a] + between(b, 0, reach / 2);
    if (!whole) {
      start[a] += between(b, 0, 31) / 64.0;
      length[a] -= between(b, 0, 31) / 64.0;
    }
  }
  ADD(b, "<%.10g,%.10g,%.10g,%.10g>", start[0], start[1], length[0], length[1]);
}

static void add_regions(Builder *b, const int low[2], const int high[2], gboolean whole) {
  int count = b->slots == 1 && one_in(b, 2) ? between(b, 2, 7) : 1;
  if (b->is_tail && b->slots > 1 && b->slots < 10)
    count = between(b, 1, 3);
  ADD(b, " regions=<");
  for (int i = 0; i < count; i++) {
    ADD(b, "%s", i ? "," : "");
    add_region(b, low, high, whole || one_in(b, 2));
  }
  ADD(b, ">");
  if (one_in(b, 4))
    ADD(b, " outside=border");
  if (!whole && one_in(b, 4))
    ADD(b, " roi-scale=%s", any_of(b, "1.25 1.5 3"));
  if (count > 1) {
    b->slots = b->slots * count + (one_in(b, 3) ? 2 : 0);
    ADD(b, " batch-size=%d", b->slots);
  }
}

/* Up to three each way. */
static void add_tiles(Builder *b, const int low[2], const int high[2]) {
  static const char *const names[] = {"tile-width", "tile-height"};
  const int quarters = between(b, 0, 2);
  int count = 1;
  for (int a = 0; a < 2; a++) {
    const int length = high[a] - low[a], size = between(b, length / 2 + 1, length + 2);
    const int step = size - size * quarters / 4;
    ADD(b, " %s=%d", names[a], size);
    count *= (MAX(length - size, 0) + step - 1) / step + 1;
  }
  ADD(b, " tile-overlap=%g", quarters / 4.0);
  if (one_in(b, 2)) {
    ADD(b, " tile-overview=true");
    count++;
  }
  b->slots *= count;
}

/* A size that follows from the picture's. */
static void add_long_side(Builder *b) {
  const int longer = b->size[1] > b->size[0], multiple = between(b, 1, 16);
  const int side = between(b, 1, 100), shrinks = multiple > 1 && one_in(b, 3);
  ADD(b, " long-side=%d size-multiple=%d%s", side, multiple,
      shrinks ? " size-rounding=shrink" : "");
  b->size[!longer] =
      MAX((2 * side * b->size[!longer] + b->size[longer]) / (2 * b->size[longer]), 1);
  b->size[longer] = side;
  for (int a = 0; a < 2; a++)
    b->size[a] = MAX((b->size[a] + (shrinks ? 0 : multiple - 1)) / multiple, 1) * multiple;
}

static void add_open_margins(Builder *b) {
  ADD(b, " %s", any_of(b, "left=-1 right=-1"));
  ADD(b, " top=-1%s", one_in(b, 2) ? " bottom=-1" : "");
  for (int a = 0; a < 2; a++)
    b->size[a] = between(b, (b->size[a] + 1) / 2, b->size[a]);
  ADD(b, " width=%d height=%d", b->size[0], b->size[1]);
}

static void add_resize(Builder *b, const int low[2], const int high[2]) {
  const char *fit = any_of(b, "stretch stretch contain cover center expand");
  if (one_in(b, 3))
    add_regions(b, low, high, g_str_equal(fit, "center"));
  else if (b->slots == 1 && one_in(b, 8))
    add_tiles(b, low, high);
  int height = b->size[1];
  choose_size(b, b->size);
  /* Video stays interlaced only if its rows are not scaled. */
  if (b->options.interlace_mode && one_in(b, 2) && b->size[0] * height * b->slots <= MOST_PIXELS)
    b->size[1] = height;
  ADD(b, " width=%d height=%d fit=%s", b->size[0], b->size[1], fit);
  /* Negative weights could leave an alpha near 0, which magnifies errors without bound. */
  const gboolean weighs_alpha = !b->options.gentle && one_in(b, 5);
  ADD(b, " method=%s%s",
      any_of(b, b->options.gentle || weighs_alpha
                    ? "bilinear area nearest-neighbour"
                    : "bilinear bilinear bicubic lanczos area nearest-neighbour"),
      weighs_alpha ? " weigh-alpha=true" : "");
  if (one_in(b, 3))
    ADD(b, " antialias=false");
  if (one_in(b, 4))
    ADD(b, " align=%s", any_of(b, "top-left center-floor"));
  if (one_in(b, 2))
    ADD(b, " border-color=0x%08x", g_rand_int(b->rand));
}

static void add_cropresize(Builder *b) {
  static const char *const margins[][2] = {{"left", "right"}, {"top", "bottom"}};
  int low[2] = {0, 0}, high[2] = {b->size[0], b->size[1]};
  ADD(b, "fusedcropresize");
  if (b->options.interlace_mode && one_in(b, 4))
    ADD(b, " fields=%s", any_of(b, "top bottom"));
  if (one_in(b, 16)) {
    add_open_margins(b);
    return;
  }
  for (int a = 0; a < 2 && one_in(b, 2); a++) {
    low[a] = between(b, 0, b->size[a] / 3);
    high[a] -= between(b, 0, b->size[a] / 3);
    ADD(b, " %s=%d %s=%d", margins[a][0], low[a], margins[a][1], b->size[a] - high[a]);
  }
  gboolean transposes = one_in(b, 6);
  if (transposes || one_in(b, 5))
    ADD(b, " video-direction=%s", any_of(b, transposes ? "90r 90l ul-lr ur-ll" : "180 horiz vert"));
  for (int a = 0; a < 2; a++)
    b->size[a ^ transposes] = high[a] - low[a];
  if (b->slots < 10 && one_in(b, 12))
    add_long_side(b);
  else if (!one_in(b, 4))
    add_resize(b, low, high);
}

static double uniform(Builder *b, double low, double high) {
  return g_rand_double_range(b->rand, low, high);
}

/* Corners near those of the picture, starting at any, so that it is convex and may stick out. */
static void add_quad(Builder *b, const int in[2]) {
  const int first = between(b, 0, 3), way = one_in(b, 4) ? 3 : 1;
  for (int i = 0; i < 8; i++) {
    const int corner = (first + way * (i / 2)) % 4;
    const gboolean is_far = i % 2 ? corner >= 2 : corner == 1 || corner == 2;
    const double inward = uniform(b, -0.15, 0.2);
    ADD(b, "%c%.5g", i ? ',' : '<', in[i % 2] * (is_far ? 1 - inward : inward));
  }
  ADD(b, ">");
}

/* Its perspective keeps the horizon well away from the output. */
static void add_matrix(Builder *b, const int in[2], int count) {
  for (int i = 0; i < count; i++) {
    const int row = i / 3, column = i % 3;
    const double scale = (row < 2 ? b->size[row] : 0.3) / (column < 2 ? in[column] : 1.0);
    const double share = row == column ? uniform(b, 0.7, 1.5) : uniform(b, -0.2, 0.2);
    ADD(b, "%c%.5g", i ? ',' : '<', i == 8 ? 1 : scale * share);
  }
  ADD(b, ">");
}

static void add_maps(Builder *b, const int in[2], int count) {
  const int numbers = one_in(b, 2) ? 8 : one_in(b, 2) ? 6 : 9;
  ADD(b, " %s=<", numbers == 8 ? "quads" : "matrices");
  for (int i = 0; i < count; i++) {
    ADD(b, "%s", i ? "," : "");
    if (numbers == 8)
      add_quad(b, in);
    else
      add_matrix(b, in, numbers);
  }
  ADD(b, ">");
}

static void add_camera(Builder *b, const char *property, const int size[2]) {
  for (int i = 0; i < 4; i++) {
    const double share = i < 2 ? uniform(b, 0.6, 1.2) : uniform(b, 0.4, 0.6);
    ADD(b, "%s%c%.5g", i ? "" : property, i ? ',' : '<', size[i % 2] * share);
  }
  ADD(b, ">");
}

static void add_lens(Builder *b, const int in[2]) {
  const gboolean is_fisheye = one_in(b, 2);
  const int count = is_fisheye || one_in(b, 3) ? 4 : one_in(b, 2) ? 5 : 8;
  add_camera(b, " camera-matrix=", in);
  add_camera(b, " new-camera-matrix=", b->size);
  ADD(b, " lens=%s distortion=", is_fisheye ? "fisheye" : "pinhole");
  for (int i = 0; i < count; i++)
    ADD(b, "%c%.3g", i ? ',' : '<', uniform(b, -1, 1) * (i ? 0.02 : 0.2));
  ADD(b, ">");
}

static void add_warp(Builder *b) {
  const int in[2] = {b->size[0], b->size[1]}, kind = between(b, 0, 4);
  const int count = kind > 1 && b->slots <= 4 && one_in(b, 3) ? between(b, 2, 4) : 1;
  const gboolean antialias = one_in(b, 4), has_spare_slots = count > 1 && one_in(b, 3);
  const int slots = b->slots * count + has_spare_slots;
  b->slots = antialias ? 16 * slots : slots; /* for the reference's time */
  choose_size(b, b->size);
  b->slots = slots;
  ADD(b, "fusedwarp width=%d height=%d", b->size[0], b->size[1]);
  if (kind == 0)
    ADD(b, " angle=%.5g", uniform(b, -360, 360));
  else if (kind == 1)
    add_lens(b, in);
  else
    add_maps(b, in, count);
  const char *method = any_of(b, "bilinear bilinear bicubic nearest-neighbour");
  if (b->options.gentle || (b->options.no_thresholds && method[0] == 'n'))
    method = "bilinear";
  ADD(b, " method=%s%s", method, antialias ? " antialias=true" : "");
  if (has_spare_slots)
    ADD(b, " batch-size=%d", slots);
  if (one_in(b, 2))
    ADD(b, " border-color=0x%08x", g_rand_int(b->rand));
}

static void add_kernels(Builder *b) {
  int width = between(b, 1, 6), height = between(b, 1, 6);
  int count =
      b->slots <= 4 && b->size[0] * b->size[1] < 5000 && one_in(b, 3) ? between(b, 2, 3) : 1;
  gboolean separable = one_in(b, 2);
  ADD(b, " kernels=<");
  for (int k = 0; k < count; k++) {
    int factors[12];
    for (int i = 0; i < 12; i++)
      factors[i] = between(b, -1, 4);
    for (int i = 0; i < width * height; i++) {
      int weight = separable ? factors[i % width] * factors[6 + i / width] : between(b, -4, 9);
      ADD(b, "%s%.6g%s",
          i % width ? ","
          : i       ? ",<"
          : k       ? ",<<"
                    : "<<",
          weight / (double)(2 << g_bit_storage(width * height)), i % width == width - 1 ? ">" : "");
    }
    ADD(b, ">");
  }
  ADD(b, ">");
  if (count > 1 && (count != b->slots || one_in(b, 2))) {
    ADD(b, " pairing=all");
    b->slots *= count;
  }
  if (one_in(b, 4)) {
    ADD(b, " expand=true");
    b->size[0] += width - 1;
    b->size[1] += height - 1;
  }
}

static void add_filter(Builder *b) {
  const char *filter = any_of(
      b, b->options.gentle ? "gaussian box"
                           : "gaussian box dog sobel unsharp edge-laplace convolve convolve");
  if (b->options.no_thresholds && g_str_equal(filter, "edge-laplace"))
    filter = "sobel";
  int reach = one_in(b, 6) ? 63 : 6;
  ADD(b, "fusedfilter filter=%s border=%s", filter, any_of(b, "replicate reflect zero"));
  if (g_str_equal(filter, "convolve"))
    add_kernels(b);
  if (g_str_equal(filter, "box"))
    ADD(b, " radius=%d", between(b, 1, reach));
  if (strstr("gaussian dog unsharp", filter))
    ADD(b, " sigma=%g", between(b, 3, reach * 10 / 3) / 10.0);
  if (g_str_equal(filter, "unsharp"))
    ADD(b, " amount=%g", between(b, 1, 20) / 10.0);
  if (!b->options.gentle && one_in(b, 3))
    ADD(b, " %s", any_of(b, "gain=0.3 gain=1.5 offset=0.25 offset=-0.1"));
}

static void add_reduce(Builder *b) {
  g_auto(GStrv) names = g_strsplit("min max sum mean stddev nonzero argmin argmax histogram "
                                   "brightness dark-fraction sharpness motion",
                                   " ", -1);
  int count = b->format ? 13 : 9, surely = between(b, 0, count - 1);
  ADD(b, "fusedreduce measures=%s", names[surely]);
  for (int i = 0; i < count; i++)
    if (i != surely && one_in(b, 3))
      ADD(b, "+%s", names[i]);
}

static void add_link(Builder *b) {
  ADD(b, "%s", b->text->len || b->is_tail ? " ! " : "");
}

static void add_element(Builder *b) {
  int choice = between(b, b->format ? 0 : 4, 11);
  add_link(b);
  if (choice < 4)
    add_cropresize(b);
  else if (choice < 7)
    add_convert(b);
  else if (choice < 9)
    add_filter(b);
  else if (choice < 10)
    add_reduce(b);
  else
    add_warp(b);
}

/* Draws again if the result would be a 4:2:0 batch that cannot be stored. */
static void add_storable_element(Builder *b) {
  const Builder before = *b;
  gsize length = b->text->len;
  do {
    *b = before;
    g_string_truncate(b->text, length);
    add_element(b);
  } while (!can_be_stored(b));
}

static FrameLayout choose_layout(Builder *b) {
  FrameLayout layout = {0};
  int *padding[] = {&layout.lead, &layout.row_padding, &layout.plane_gap};
  int *around[] = {&layout.left, &layout.top, &layout.right, &layout.bottom};
  for (int i = one_in(b, 2) ? 0 : 3; i < 3; i++)
    *padding[i] = between(b, 0, 17);
  for (int i = one_in(b, 4) ? 0 : 4; i < 4; i++)
    *around[i] = between(b, 0, 9);
  return layout;
}

static char *in_cuda_memory(char *caps) {
  GString *text = g_string_new(caps);
  g_free(caps);
  g_string_replace(text, ",", "(memory:CUDAMemory),", 1);
  return g_string_free(text, FALSE);
}

/* A capsfilter with no feature would ask for system memory. */
static char *finish_line(Builder *b) {
  if (b->options.cuda_memory) {
    g_string_replace(b->text, "video/x-raw", "video/x-raw(ANY)", 0);
    g_string_replace(b->text, "other/tensors", "other/tensors(ANY)", 0);
  }
  return g_string_free(b->text, FALSE);
}

/* The text so far is the caps, but for their size. */
static RandomLine finish_input(Builder *b) {
  ADD(b, ",width=%d,height=%d", b->size[0], b->size[1]);
  if (b->options.interlace_mode)
    ADD(b, ",interlace-mode=%s", b->options.interlace_mode);
  RandomLine result = {.caps = g_strdup(b->text->str), .layout = choose_layout(b)};
  g_string_truncate(b->text, 0);
  return result;
}

RandomLine random_line_new(guint seed, RandomOptions options) {
  g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
  Builder b = {rand, options, g_string_new(NULL), .slots = 1};
  add_source_caps(&b);
  choose_source_size(&b);
  RandomLine result = finish_input(&b);
  result.n_elements = between(&b, 1, 5);
  for (int i = 0; i < result.n_elements; i++)
    add_storable_element(&b);
  if (options.cuda_memory && one_in(&b, 2))
    result.caps = in_cuda_memory(result.caps);
  result.line = finish_line(&b);
  return result;
}

RandomSlot random_slot_new(GRand *rand) {
  g_autoptr(GString) text = g_string_new(NULL);
  Builder b = {.rand = rand, .text = text, .format = "RGB", .slots = 20};
  add_convert(&b);
  RandomSlot slot = {.format = b.format, .tensor = b.format ? NULL : g_intern_string(text->str)};
  choose_size(&b, slot.size);
  if (b.format && formats_info(b.format)->h_sub[1])
    slot.size[1] = GST_ROUND_UP_2(slot.size[1]);
  return slot;
}

static void add_slot_resize(Builder *b, const int size[2]) {
  add_link(b);
  ADD(b, "fusedcropresize width=%d height=%d fit=%s", size[0], size[1],
      any_of(b, "stretch contain cover"));
  ADD(b, " method=%s", any_of(b, "bilinear bilinear bicubic area nearest-neighbour"));
  memcpy(b->size, size, sizeof b->size);
}

static void add_slot_format(Builder *b, const RandomSlot *slot) {
  add_link(b);
  ADD(b, "%s", slot->tensor ? slot->tensor : "fusedconvert ! ");
  b->format = NULL;
  if (slot->format)
    add_caps_of(b, slot->format);
}

static void add_camera_chain(Builder *b, const RandomSlot *slot, gboolean boxes) {
  for (int i = boxes ? 0 : between(b, -1, 3); i > 0; i--)
    add_storable_element(b);
  if (!b->format) {
    ADD(b, " ! fusedconvert ! video/x-raw,format=RGB");
  } else if (boxes && one_in(b, 3)) {
    add_reduce(b);
  }
  add_slot_resize(b, slot->size);
  if (boxes)
    ADD(b, " roi-type=box batch-size=%d", between(b, 2, 4));
  add_slot_format(b, slot);
  if (!boxes && one_in(b, 4)) {
    add_link(b);
    add_reduce(b);
  }
}

RandomLine random_camera_new(GRand *rand, RandomOptions options, const RandomSlot *slot,
                             gboolean boxes) {
  Builder b = {
      .rand = rand, .options = options, .text = g_string_new(NULL), .slots = 1, .is_camera = TRUE};
  const gboolean is_bare = slot->format && !boxes && one_in(&b, 5);
  if (is_bare) {
    add_caps_of(&b, slot->format);
    memcpy(b.size, slot->size, sizeof b.size);
  } else {
    add_source_caps(&b);
    choose_source_size(&b);
  }
  RandomLine result = finish_input(&b);
  if (!is_bare)
    add_camera_chain(&b, slot, boxes);
  if (options.cuda_memory && one_in(&b, 2))
    result.caps = in_cuda_memory(result.caps);
  result.line = finish_line(&b);
  return result;
}

char *random_tail_new(GRand *rand, RandomOptions options, const RandomSlot *slot, int slots,
                      int boxes) {
  Builder b = {.rand = rand,
               .options = options,
               .text = g_string_new(NULL),
               .format = slot->format,
               .size = {slot->size[0], slot->size[1]},
               .slots = slots,
               .is_tail = TRUE};
  if (boxes) {
    const int width = between(&b, 1, 40);
    add_slot_resize(&b, (int[]){width, 2 * between(&b, 1, 20)});
    ADD(&b, " roi-type=found batch-size=%d", boxes);
    b.slots = boxes;
  }
  for (int i = between(&b, 0, 3); i > 0; i--)
    add_storable_element(&b);
  return finish_line(&b);
}

void random_line_clear(RandomLine *line) {
  g_clear_pointer(&line->caps, g_free);
  g_clear_pointer(&line->line, g_free);
}
