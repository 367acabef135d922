/* Each level's row functions against plain C, over swept sizes, between pages that fault. */
#include "kernels/cpu/kernels.h"
#include "tests/unit/cpu-support.h"

#include <math.h>
#include <string.h>

#define LONGEST 300
#define ROOM (LONGEST + CPU_SLACK)

static const int sizes[CPU_N_SAMPLES] = {1, 2, 2, 4};

static Fenced new_floats(int n, double low, double high) {
  Fenced floats = fenced_new((gsize)n * sizeof(float));
  for (int i = 0; i < n; i++)
    ((float *)floats.data)[i] = (float)g_test_rand_double_range(low, high);
  return floats;
}

#define FLOATS(name, n, low, high)                                                                 \
  g_auto(Fenced) name##_memory = new_floats(n, low, high);                                         \
  float *(name) = (float *)name##_memory.data

static double half_value(unsigned half) {
  int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
  double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return half & 0x8000 ? -size : size;
}

static CpuLayout pick_layout(CpuSample sample) {
  int bits = sample == CPU_U8 ? 8 : one_in(2) ? 10 : 16;
  return (CpuLayout){pick(1, 4), bits == 10 && one_in(2) ? 6 : 0, (1U << bits) - 1};
}

static double stored(const guint8 *row, gsize element, CpuSample sample, CpuLayout layout) {
  if (sample == CPU_F32)
    return ((const float *)row)[element];
  unsigned bits = sample == CPU_U8 ? row[element] : ((const guint16 *)row)[element];
  return sample == CPU_F16 ? half_value(bits) : (bits >> layout.shift) & layout.mask;
}

static void check_load(const CpuKernels *kernels, int n) {
  CpuSample sample = pick(0, CPU_U16);
  CpuRows rows = {.count = pick(1, 6), .readable = n + pick(0, 1) * pick(0, 40)};
  rows.layout = pick_layout(sample);
  rows.stride = ((gsize)(rows.readable - 1) * rows.layout.pixel_stride + 1) * sizes[sample];
  g_auto(Fenced) in = fenced_new(rows.stride * rows.count);
  rows.first = in.data;
  FLOATS(weights, rows.count, -0.3, 0.5);
  FLOATS(out, n + CPU_SLACK, 0, 1);
  kernels->load[sample](out, &rows, weights, n);
  guint16 codes[LONGEST];
  kernels->extract[sample](codes, in.data, &rows.layout, n);
  for (gsize i = 0; i < (gsize)n; i++) {
    double sum = 0;
    for (int k = 0; k < rows.count; k++)
      sum += weights[k] *
             stored(in.data + k * rows.stride, i * rows.layout.pixel_stride, sample, rows.layout);
    g_assert_cmpfloat_with_epsilon(out[i], sum, 1e-6 * rows.layout.mask);
    g_assert_cmpfloat(stored((guint8 *)codes, i, sample, (CpuLayout){1, 0, 0xffff}), ==,
                      stored(in.data, i * rows.layout.pixel_stride, sample, rows.layout));
  }
  /* The last sample alone, where no vector fits, has the same bits. */
  float alone[1 + CPU_SLACK];
  rows.first += (gsize)(n - 1) * rows.layout.pixel_stride * sizes[sample];
  rows.readable = 1;
  kernels->load[sample](alone, &rows, weights, 1);
  g_assert_cmpfloat(alone[0], ==, out[n - 1]);
}

static float awkward_code(unsigned mask) {
  static const float odd[] = {NAN, INFINITY, -INFINITY, 1e20F, -1e20F, -0.0F};
  return one_in(8) ? odd[pick(0, G_N_ELEMENTS(odd) - 1)] : (float)pick(-8, 4 * (int)mask + 8) / 4;
}

static void check_store(const CpuKernels *kernels, int n) {
  CpuSample sample = one_in(2) ? CPU_U8 : pick(CPU_U16, CPU_F32);
  CpuLayout layout = pick_layout(sample);
  int channels = one_in(2) ? layout.pixel_stride : pick(1, layout.pixel_stride);
  float values[4][ROOM] = {{0}};
  const float *in[4];
  for (int c = 0; c < channels; c++) {
    in[c] = sample <= CPU_U16 && one_in(6) ? NULL : values[c];
    for (int i = 0; i < n; i++)
      values[c][i] = sample > CPU_U16 ? (float)pick(-2000, 2000) / 8
                     : in[c]          ? awkward_code(layout.mask)
                                      : (float)layout.mask;
  }
  int elements = (n - 1) * layout.pixel_stride + channels;
  g_auto(Fenced) out = fenced_new((gsize)elements * sizes[sample]);
  g_autofree guint8 *before = g_memdup2(out.data, out.size);
  kernels->store[sample](out.data, in, channels, &layout, n);
  for (int e = 0; e < elements; e++) {
    gsize at = (gsize)e * sizes[sample];
    double want = values[e % layout.pixel_stride][e / layout.pixel_stride];
    if (sample <= CPU_U16)
      want = isnan(want) ? 0 : ldexp(rint(CLAMP(want, 0, layout.mask)), layout.shift);
    if (e % layout.pixel_stride < channels)
      g_assert_cmpfloat(stored(out.data, e, sample, (CpuLayout){1, 0, 0xffff}), ==, want);
    else
      g_assert_cmpmem(out.data + at, sizes[sample], before + at, sizes[sample]);
  }
}

static void check_streamed_pixels(const CpuKernels *kernels, int n) {
  FLOATS(values, n + CPU_SLACK + 2, -20, 300);
  const float *in[] = {values, values + 1, values + 2, one_in(2) ? NULL : values};
  g_auto(Fenced) out = fenced_new((gsize)4 * (n + pick(0, 15)));
  g_autofree guint8 *plain = g_memdup2(out.data, out.size);
  kernels->store[CPU_U8](plain, in, 4, &(CpuLayout){4, 0, 255}, n);
  kernels->stream_pixels((uint32_t *)out.data, in, n);
  kernels->drain();
  g_assert_cmpmem(out.data, out.size, plain, out.size);
}

/* One pass gives just what a clamp, three sums and a store would. */
static void check_color_map(const CpuKernels *kernels, int n) {
  static const float whole = 1;
  FLOATS(values, n + CPU_SLACK + 2, -100, 400);
  FLOATS(factors, 12, -1, 2);
  CpuColorMap map = {{values, values + 1, values + 2},
                     .in_limit = one_in(2) ? 255 : 0,
                     .limit = one_in(4) ? 0 : 255};
  memcpy(map.matrix, factors, sizeof map.matrix);
  memcpy(map.bias, factors + 9, sizeof map.bias);
  float clamped[3][ROOM] = {{0}}, want[3][ROOM], got[3][ROOM];
  for (int c = 0; c < 3; c++)
    kernels->mix(clamped[c], &(CpuMix){&map.in[c], &whole, 1, 0, map.in_limit}, n);
  kernels->map_colors((float *[]){got[0], got[1], got[2]}, &map, n);
  for (int c = 0; c < 3; c++) {
    const float *in[] = {clamped[0], clamped[1], clamped[2]};
    kernels->mix(want[c], &(CpuMix){in, map.matrix[c], 3, map.bias[c], map.limit}, n);
    g_assert_cmpmem(got[c], n * sizeof(float), want[c], n * sizeof(float));
  }
  if (!kernels->store_colors || map.limit == 0)
    return;
  CpuColorPixels pixels = {.streams = one_in(2)};
  const float *picked[4];
  for (int c = 0; c < 4; c++) {
    pixels.picks[c] = pick(-1, 2);
    picked[c] = pixels.picks[c] < 0 ? NULL : want[pixels.picks[c]];
  }
  g_auto(Fenced) out = fenced_new((gsize)4 * (n + pick(0, 15)));
  g_autofree guint8 *plain = g_memdup2(out.data, out.size);
  kernels->store[CPU_U8](plain, picked, 4, &(CpuLayout){4, 0, 255}, n);
  kernels->store_colors(out.data, &map, &pixels, n);
  kernels->drain();
  g_assert_cmpmem(out.data, out.size, plain, out.size);
}

static void check_narrow(const CpuKernels *kernels, int n) {
  const float steps = 256, weights[] = {0.25F, 0.75F};
  const gsize stride = (gsize)n * sizeof(guint16);
  FLOATS(values, 2 * n + CPU_SLACK, -1, 257);
  FLOATS(out, n + CPU_SLACK, 0, 1);
  g_auto(Fenced) codes = fenced_new(2 * stride + CPU_SLACK * sizeof(guint16));
  for (gsize k = 2; k-- > 0;)
    kernels->store_narrow((gint16 *)(codes.data + k * stride), values + k * n, steps, n);
  kernels->load_narrow(out, &(CpuRows){codes.data, stride, 2}, weights, steps, n);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < 2; k++)
      sum += weights[k] * CLAMP(rintf(values[k * n + i] * steps), 0, G_MAXUINT16) / steps;
    g_assert_cmpfloat_with_epsilon(out[i], sum, 1e-4);
  }
}

static void check_sum_narrow(const CpuKernels *kernels, int n) {
  const int count = pick(1, 9);
  const gsize stride = (gsize)n * sizeof(gint16);
  g_auto(Fenced) codes = fenced_new(count * stride + CPU_SLACK * sizeof(gint16));
  FLOATS(out, n + CPU_SLACK, 0, 1);
  gint16 weights[10] = {0};
  for (int k = 0; k < count; k++)
    weights[k] = (gint16)pick(-G_MAXINT16 / count, MIN(G_MAXUINT16 / count, G_MAXINT16));
  const CpuWholeTaps taps = {weights, 0x1p-24F, 128, pick(0, count)};
  kernels->sum_narrow(out, &(CpuRows){codes.data, stride, count}, &taps, n);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < count; k++)
      sum += (double)weights[k] * ((const gint16 *)codes.data)[k * n + i];
    g_assert_cmpfloat_with_epsilon(out[i], sum * taps.unit + taps.bias, 1e-4);
  }
}

static void check_mix_pair(const CpuKernels *kernels, int n) {
  CpuMixPair mix = {.count = pick(1, CPU_MIX_PAIR_ROWS)};
  FLOATS(in, mix.count * n + CPU_SLACK, 0, 1);
  FLOATS(upper, n + CPU_SLACK, 0, 1);
  FLOATS(lower, n + CPU_SLACK, 0, 1);
  float *const out[] = {upper, lower};
  for (int k = 0; k < mix.count; k++) {
    mix.in[k] = in + k * n;
    for (int row = 0; row < 2; row++)
      mix.factors[row][k] = (float)g_test_rand_double_range(-1, 1);
  }
  kernels->mix_pair(out, &mix, n);
  for (int i = 0; i < 2 * n; i++) {
    double sum = 0;
    for (int k = 0; k < mix.count; k++)
      sum += (double)mix.factors[i / n][k] * mix.in[k][i % n];
    g_assert_cmpfloat_with_epsilon(out[i / n][i % n], sum, 1e-4);
  }
}

/* Every half loads exactly, and floats around each tie go to the right neighbour. */
static void check_halves(const CpuKernels *kernels, int n) {
  static const float whole = 1;
  CpuLayout layout = {1};
  for (unsigned half = n - 1; half < 0x10000; half += LONGEST) {
    guint16 bits[9] = {half};
    float values[ROOM] = {0};
    kernels->load[CPU_F16](values, &(CpuRows){(guint8 *)bits, 0, 1, 1, layout}, &whole, 1);
    g_assert_true(values[0] == half_value(half) || (isnan(values[0]) && isnan(half_value(half))));
    if (!isfinite(values[0]))
      continue;
    float next =
        (half & 0x7fff) == 0x7bff ? copysignf(65536, values[0]) : (float)half_value(half + 1);
    float tie = (values[0] + next) / 2;
    const float tried[] = {values[0], nextafterf(tie, 0), tie, nextafterf(tie, next), NAN};
    const unsigned wanted[] = {half, half, (half + 1) & ~1U, half + 1, 0x7e00};
    for (int i = 0; i < 9; i++)
      values[i] = tried[(i + half) % 5];
    kernels->store[CPU_F16]((guint8 *)bits, (const float *[]){values}, 1, &layout, 9);
    for (int i = 0; i < 9; i++)
      g_assert_cmphex(bits[i], ==, wanted[(i + half) % 5]);
  }
}

static void check_pointwise(const CpuKernels *kernels, int n) {
  FLOATS(in, n + CPU_SLACK + 8, -300, 300);
  FLOATS(factors, 8, -1, 1);
  FLOATS(out, n + CPU_SLACK, 0, 1);
  const float *terms[] = {in, in + 1, in + 2, in + 3, in + 4, in + 5, in + 6, in + 7};
  CpuMix mix = {terms, factors, pick(0, 8), 17, one_in(2) ? 255 : 0};
  kernels->mix(out, &mix, n);
  for (int i = 0; i < n; i++) {
    double sum = mix.bias;
    for (int k = 0; k < mix.count; k++)
      sum += (double)factors[k] * in[i + k];
    g_assert_cmpfloat_with_epsilon(out[i], mix.limit != 0 ? CLAMP(sum, 0, 255) : sum, 1e-3);
  }
  in[0] = (float)pick(-9, 9) + 0.5F;
  kernels->round(out, in, n);
  for (int i = 0; i < n; i++)
    g_assert_cmpfloat(out[i], ==, rintf(in[i]));
  FLOATS(exact, n, 0, 1);
  kernels->reverse(exact, in, n);
  for (int i = 0; i < n; i++)
    g_assert_cmpfloat(exact[i], ==, in[n - 1 - i]);
  if (kernels->stream) {
    kernels->stream(exact, in, n);
    kernels->drain();
    g_assert_cmpmem(exact, n * sizeof(float), in, n * sizeof(float));
  }
}

static void check_resample(const CpuKernels *kernels, int n) {
  CpuTapShape shape = pick(CPU_TAPS_NEAR, CPU_TAPS_QUADS);
  int count = shape == CPU_TAPS_NEAR ? pick(1, 8) : shape == CPU_TAPS_PAIRS ? 2 : 4 * pick(1, 6);
  int outputs = (n + CPU_GROUP - 1) / CPU_GROUP * CPU_GROUP, origin = pick(0, 99);
  int32_t starts[ROOM] = {origin};
  for (int i = 1; i < outputs; i++)
    starts[i] = starts[i - 1] + pick(0, shape == CPU_TAPS_NEAR ? 1 : 9);
  FLOATS(in, starts[outputs - 1] - origin + count + CPU_SLACK, 0, 255);
  FLOATS(weights, outputs * count, -0.2, 0.4);
  FLOATS(out, n + CPU_SLACK, 0, 1);
  const CpuTaps taps = {starts, weights, count};
  kernels->resample[shape](out, in, origin, &taps, n);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < count; k++)
      sum += (double)weights[cpu_weight_index(shape, &taps, i, k)] * in[starts[i] - origin + k];
    g_assert_cmpfloat_with_epsilon(out[i], sum, 1e-3);
  }
}

/* The stencils' meanings, over the nine values of a 3x3 window. */
static double sobel_of(const double *v) {
  return hypot(v[2] + 2 * v[5] + v[8] - v[0] - 2 * v[3] - v[6],
               v[6] + 2 * v[7] + v[8] - v[0] - 2 * v[1] - v[2]);
}

static double laplace_gradient_of(const double *v) {
  double gradient = 0, sum = 0;
  for (int i = 0; i < 9; i++) {
    gradient = i % 2 ? fmax(gradient, fabs(v[i] - v[4]) / 2) : gradient;
    sum += v[i] - v[4];
  }
  return sum < 0.5 ? -gradient : gradient;
}

static double zero_crossing_of(const double *v) {
  for (int i = 0; i < 9; i++)
    if (v[4] > 0 && v[i] < 0)
      return v[4];
  return 0;
}

static void check_stencils(const CpuKernels *kernels, int n) {
  static const char *const names[] = {"sobel", "laplace_gradient", "zero_crossing"};
  static double (*const meanings[])(const double *) = {sobel_of, laplace_gradient_of,
                                                       zero_crossing_of};
  FLOATS(in, 3 * (n + 2) + CPU_SLACK, -2, 20);
  for (int i = 0; i < 3 * (n + 2); i++)
    in[i] = rintf(in[i]);
  FLOATS(out, n + CPU_SLACK, 0, 1);
  const float *rows[] = {in, in + n + 2, in + n + n + 4}, threshold = 0.5F;
  for (guint s = 0; s < G_N_ELEMENTS(names); s++) {
    kernels->find_stencil(names[s])(out, &(CpuWindow){rows, 3, 3, &threshold}, n);
    for (int i = 0; i < n; i++) {
      double window[9];
      for (int k = 0; k < 9; k++)
        window[k] = rows[k / 3][i + k % 3];
      g_assert_cmpfloat_with_epsilon(out[i], meanings[s](window), 1e-4);
    }
  }
  g_assert_null(kernels->find_stencil("unheard of"));
}

static void check_whole_totals(const CpuKernels *kernels, int n) {
  CpuSample sample = pick(0, CPU_U16);
  gboolean greatest = n == LONGEST || n == LONGEST - 1;
  sample = greatest ? (CpuSample)(n % 2) : sample;
  n = greatest ? 32768 : n;
  g_auto(Fenced) codes = fenced_new((gsize)n * sizes[sample]);
  memset(codes.data, greatest ? 255 : 0, greatest ? codes.size : (gsize)pick(0, n / 2));
  CpuWholeTotals got = kernels->total_whole[sample](codes.data, n), want = {G_MAXUINT};
  for (int i = 0; i < n; i++) {
    guint64 code = (guint64)stored(codes.data, i, sample, (CpuLayout){1, 0, 0xffff});
    want = (CpuWholeTotals){MIN(want.min, code), MAX(want.max, code), want.nonzero + (code != 0),
                            want.sum + code, want.squares + code * code};
  }
  g_assert_true(got.min == want.min && got.max == want.max && got.nonzero == want.nonzero);
  g_assert_true(got.sum == want.sum && got.squares == want.squares);
}

static void check_float_totals(const CpuKernels *kernels, int n) {
  FLOATS(values, n, -1, 2);
  FLOATS(saved, n, 0, 1);
  double change = 0, sum = 0;
  for (int i = 0; i < n; i++) {
    change += fabsf(values[i] - saved[i]);
    sum += values[i];
  }
  g_assert_cmpfloat_with_epsilon(kernels->change(values, saved, n, n), change, 1e-9);
  g_assert_cmpmem(saved, n * sizeof(float), values, n * sizeof(float));
  g_assert_cmpfloat_with_epsilon(kernels->total_floats(values, n).sum, sum, 1e-9);

  values[pick(0, n - 1)] = NAN;
  CpuHistogram histogram = {0};
  kernels->bin_floats(&histogram, values, 0, CPU_BINS, n);
  float min = INFINITY, max = -INFINITY;
  guint32 bins[CPU_BINS] = {0};
  for (int i = 0; i < n; i++) {
    min = fminf(min, values[i]);
    max = fmaxf(max, values[i]);
    if (!isnan(values[i]))
      bins[CLAMP((int)floorf(values[i] * CPU_BINS), 0, CPU_BINS - 1)]++;
  }
  CpuFloatTotals got = kernels->total_floats(values, n);
  g_assert_true(got.min == min && got.max == max && isnan(got.sum));
  for (int bin = 0; bin < CPU_BINS; bin++) {
    for (int copy = 0; copy < CPU_HISTOGRAM_COPIES; copy++)
      bins[bin] -= histogram.counts[copy][bin];
    g_assert_cmpuint(bins[bin], ==, 0);
  }
}

static void check_repack(const CpuKernels *kernels, int n) {
  CpuRepack how = {pick(1, 4), pick(1, 4)};
  for (int c = 0; c < how.out_pixel_stride; c++)
    how.picks[c] = pick(-1, how.in_pixel_stride - 1);
  g_auto(Fenced) in = fenced_new((gsize)n * how.in_pixel_stride);
  g_auto(Fenced) out = fenced_new((gsize)n * how.out_pixel_stride);
  kernels->repack(out.data, in.data, &how, n);
  for (int i = 0; i < n * how.out_pixel_stride; i++) {
    int from = how.picks[i % how.out_pixel_stride];
    g_assert_cmpint(out.data[i], ==,
                    from < 0 ? 255
                             : in.data[i / how.out_pixel_stride * how.in_pixel_stride + from]);
  }
}

/* Streaming starts at a cache line, wherever that lies in the row, and must change nothing. */
static void check_streamed_yuv(const CpuKernels *kernels, int n) {
  n += one_in(8) ? 4096 : 0;
  int samples = MAX(n / 2 + 1, CPU_YUV_LEAST_CHROMA), spare = 4 * pick(0, 15);
  g_auto(Fenced) luma = fenced_new(n), chroma = fenced_new((gsize)4 * samples);
  g_auto(Fenced) out = fenced_new((gsize)4 * n + spare);
  g_autofree guint8 *plain = g_memdup2(out.data, out.size);
  const guint8 *lower = chroma.data + chroma.size / 2;
  CpuYuvRow row = {.matrix = {9539, {14686, 17305}, {-4366, -1747}, {-7923, 2476, -9233}},
                   .bits = 8,
                   .luma_layout = {1, 0, 255},
                   .chroma_layout = {2, 0, 255},
                   .luma = luma.data,
                   .chroma = {{chroma.data, lower}, {chroma.data, lower}},
                   .chroma_offsets = {1, 0},
                   .lower_weight = pick(0, 3),
                   .origin = pick(-1, 2),
                   .last = samples - 1,
                   .out_pixel_stride = 4};
  for (int streams = 0; streams < 2; streams++) {
    row.streams = streams;
    for (int c = 0; c < 3; c++)
      row.out[c] = (streams ? out.data : plain) + c;
    kernels->yuv_to_rgb(&row, n);
  }
  kernels->drain();
  g_assert_cmpmem(out.data, out.size, plain, out.size);
}

static const struct {
  const char *name;
  void (*check)(const CpuKernels *kernels, int n);
  CpuLevel least_level;
} checks[] = {
    {"load", check_load},
    {"store", check_store},
    {"streamed-pixels", check_streamed_pixels, CPU_AVX512},
    {"color-map", check_color_map},
    {"narrow", check_narrow},
    {"sum-narrow", check_sum_narrow, CPU_AVX2},
    {"mix-pair", check_mix_pair},
    {"halves", check_halves},
    {"pointwise", check_pointwise},
    {"resample", check_resample},
    {"stencils", check_stencils},
    {"whole-totals", check_whole_totals},
    {"float-totals", check_float_totals},
    {"repack", check_repack, CPU_AVX2},
    {"streamed-yuv", check_streamed_yuv, CPU_AVX2},
};

static void check_level(const CpuKernels *kernels, CpuLevel level) {
  for (guint i = 0; i < G_N_ELEMENTS(checks); i++) {
    g_test_message("%s", checks[i].name);
    for (int round = 0; round < 3 * LONGEST && level >= checks[i].least_level; round++)
      checks[i].check(kernels, round % LONGEST + 1);
  }
}

int main(int argc, char **argv) {
  init_with_fixed_seed(argc, argv);
  return run_at_each_level(check_level);
}
