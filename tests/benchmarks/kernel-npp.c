/* NPP's kernels for one window of NV12 to RGBA or RGBP: convert, resize, repack. NPP is loaded at
 * run time, so its few types are declared here. Borders are drawn once, outside the timing. */
#include "tests/benchmarks/replay.h"

#define NPP_LINEAR 2

typedef struct {
  int width, height;
} Size;

typedef struct {
  int x, y;
  Size size;
} Rect;

typedef struct {
  CUstream stream;
  int device, multiprocessors, threads_per_multiprocessor, threads_per_block;
  size_t shared_per_block;
  int major, minor;
  unsigned stream_flags;
  int reserved;
} StreamContext;

typedef struct {
  int (*to_rgb)(const guint8 *const planes[2], int, guint8 *, int, Size, StreamContext);
  int (*resize)(const guint8 *, int, Size, Rect, guint8 *, int, Size, Rect, int, StreamContext);
  int (*add_alpha)(const guint8 *, int, guint8 *, int, Size, const int order[4], guint8,
                   StreamContext);
  int (*split)(const guint8 *, int, guint8 *const planes[3], int, Size, StreamContext);
  StreamContext context;
  Size input, output;
  Rect crop, picture;
  gboolean resizes, planar;
  Ring inputs, converted, resized, outputs;
} Npp;

static void *find(const char *part, const char *name) {
  const char *versions[] = {"", ".13", ".12"};
  for (guint i = 0; i < G_N_ELEMENTS(versions); i++) {
    g_autofree char *file = g_strconcat("libnpp", part, ".so", versions[i], NULL);
    GModule *library = g_module_open(file, G_MODULE_BIND_LAZY);
    if (library)
      return must_find(library, name);
  }
  return NULL;
}

static void must_run(int status) {
  fail_if(status < 0, "NPP failed with status %d", status);
}

static void enqueue(int frame, void *data) {
  const Npp *npp = data;
  const gsize stride = npp->input.width, x = npp->crop.x, y = npp->crop.y;
  const guint8 *luma = ring_at(&npp->inputs, frame), *chroma = luma + stride * npp->input.height;
  const guint8 *const planes[] = {luma + y * stride + x, chroma + y / 2 * stride + x};
  const Size cropped = npp->crop.size, size = npp->picture.size;
  guint8 *rgb = ring_at(&npp->converted, 0);
  must_run(npp->to_rgb(planes, (int)stride, rgb, 3 * cropped.width, cropped, npp->context));
  if (npp->resizes) {
    guint8 *small = ring_at(&npp->resized, 0);
    /* NPP lines up the centres of the first pixels, where we line up their corners. */
    const gsize shift = cropped.width / size.width / 2;
    must_run(npp->resize(rgb + 3 * shift * (cropped.width + 1), 3 * cropped.width, cropped,
                         (Rect){0, 0, cropped}, small, 3 * size.width, size, (Rect){0, 0, size},
                         NPP_LINEAR, npp->context));
    rgb = small;
  }
  const gsize width = npp->output.width, area = width * npp->output.height;
  const gsize corner = npp->picture.y * width + npp->picture.x;
  guint8 *out = ring_at(&npp->outputs, frame);
  if (npp->planar)
    must_run(npp->split(rgb, 3 * size.width,
                        (guint8 *[]){out + corner, out + area + corner, out + 2 * area + corner},
                        (int)width, size, npp->context));
  else
    must_run(npp->add_alpha(rgb, 3 * size.width, out + 4 * corner, 4 * (int)width, size,
                            (int[]){0, 1, 2, 3}, 255, npp->context));
}

static StreamContext stream_context(void) {
  return (StreamContext){
      .stream = driver()->stream,
      .multiprocessors = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .threads_per_multiprocessor =
          device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .threads_per_block = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .shared_per_block = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
      .major = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      .minor = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
  };
}

static Rect rect_at(const GArray *numbers, int first) {
  const double *n = &g_array_index(numbers, double, first);
  return (Rect){(int)n[0], (int)n[1], {(int)n[2], (int)n[3]}};
}

static gsize rgb_bytes(Size size) {
  return (gsize)3 * size.width * size.height;
}

void time_npp_kernels(Job *job) {
  Npp npp = {
      .to_rgb = find("icc", "nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx"),
      .resize = find("ig", "nppiResize_8u_C3R_Ctx"),
      .add_alpha = find("idei", "nppiSwapChannels_8u_C3C4R_Ctx"),
      .split = find("idei", "nppiCopy_8u_C3P3R_Ctx"),
      .context = stream_context(),
      .input = {job_int(job, "width"), job_int(job, "height")},
      .output = {job_int(job, "out-width"), job_int(job, "out-height")},
      .planar = g_str_equal(job_text(job, "target"), "RGBP"),
  };
  if (!npp.to_rgb || !npp.resize || !npp.add_alpha || !npp.split) {
    answer_text("absent", "no NPP library");
    return;
  }
  g_autoptr(GArray) window = job_numbers(job, "windows");
  npp.resizes = window->len > 0;
  npp.crop = npp.resizes ? rect_at(window, 0) : (Rect){0, 0, npp.input};
  npp.picture = npp.resizes ? rect_at(window, 4) : npp.crop;
  npp.inputs = ring_of_inputs(job);
  npp.converted = ring_new(job, rgb_bytes(npp.crop.size));
  npp.resized = ring_new(job, rgb_bytes(npp.picture.size));
  npp.outputs = ring_new(job, rgb_bytes(npp.output) / 3 * (npp.planar ? 3 : 4));
  enqueue(0, &npp);
  ring_zero(&npp.outputs);
  replay(job, enqueue, &npp);
  ring_save(&npp.outputs, job);
  ring_free(&npp.inputs);
  ring_free(&npp.converted);
  ring_free(&npp.resized);
  ring_free(&npp.outputs);
}
