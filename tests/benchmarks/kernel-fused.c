/* Our kernel's time, through the core and with no GStreamer in the way. */
#include "fusion/fusion.h"
#include "gst/caps/formats.h"
#include "tests/benchmarks/replay.h"

#define MAX_STEPS 5
/* A crop and where it lands, as the job's "windows" lists them. */
#define WINDOW_NUMBERS 8
/* The first two rows of a matrix, as the job's "maps" lists them. */
#define MAP_NUMBERS 6

/* One launch: the whole chain, or with fuse=0 one step of it. */
typedef struct {
  FusionRunner *runner;
  FusionOp *chain;
  FusionOp *stack; /* that takes each camera's `chain`, as fusedbatch does; NULL for one camera */
  int cameras;
  const Ring *source;
  Ring target;        /* none if it only measures */
  FusionStats *stats; /* one for each camera */
} Stage;

typedef struct {
  FusionCudaContext *context;
  FusionPicture stored, input; /* the steps see a format that is written */
  Ring inputs;
  const Ring *outputs;
  int n_stages;
  Stage stages[MAX_STEPS];
} Chain;

/* A "lens" is fx, fy, cx, cy and its coefficients, and keeps the input's size. */
static FusionOp *new_warp(Job *job, const FusionPicture *input, GError **error) {
  g_autoptr(GArray) numbers = job_numbers(job, "maps");
  g_autoptr(GArray) lens = job_numbers(job, "lens");
  const int count = (int)numbers->len / MAP_NUMBERS;
  g_autofree FusionWarpMap *maps = g_new(FusionWarpMap, count);
  for (int i = 0; i < count; i++) {
    const double *n = &g_array_index(numbers, double, (gsize)i *MAP_NUMBERS);
    maps[i] = (FusionWarpMap){TRUE, 0, {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, {0, 0, 1}}};
  }
  FusionWarp warp = {.width = lens->len ? input->width : job_int(job, "out-width"),
                     .height = lens->len ? input->height : job_int(job, "out-height"),
                     .n_maps = count,
                     .maps = maps,
                     .method = FUSION_BILINEAR,
                     .border_color = 0xff000000};
  if (lens->len) {
    const double *n = &g_array_index(lens, double, 0);
    warp.lens = (FusionLens){FUSION_PINHOLE, n[0], n[1], n[2], n[3]};
    memcpy(warp.lens.distortion, n + 4, (lens->len - 4) * sizeof *n);
  }
  return fusion_op_new_warp(input, &warp, error);
}

static FusionOp *new_resize(Job *job, const FusionPicture *input, GError **error) {
  g_autoptr(GArray) numbers = job_numbers(job, "windows");
  const int count = (int)numbers->len / WINDOW_NUMBERS;
  g_autofree FusionWindow *windows = g_new(FusionWindow, count);
  for (int i = 0; i < count; i++) {
    const double *n = &g_array_index(numbers, double, (gsize)i *WINDOW_NUMBERS);
    windows[i] = (FusionWindow){TRUE, 0, {n[0], n[1], n[2], n[3]}, {n[4], n[5], n[6], n[7]}};
  }
  const FusionResize resize = {
      .width = job_int(job, "out-width"),
      .height = job_int(job, "out-height"),
      .n_windows = count,
      .windows = windows,
      .method = g_str_equal(job_text(job, "method"), "lanczos") ? FUSION_LANCZOS : FUSION_BILINEAR,
      .antialias = job_int(job, "antialias"),
      .border_color = 0xff000000,
      /* The hints of a fusedcropresize that has a width and a height. */
      .may_move = TRUE,
      .keeps_size = TRUE,
      .may_pad = job_int(job, "moving"),
  };
  return fusion_op_new_resize(input, &resize, error);
}

static FusionOp *new_convert(Job *job, const FusionPicture *input, GError **error) {
  g_autoptr(GArray) mean = job_numbers(job, "mean");
  g_autoptr(GArray) std = job_numbers(job, "std");
  FusionNormalization normalization = {1, (int)mean->len, (int)std->len};
  for (guint c = 0; c < mean->len; c++) {
    normalization.mean[c] = g_array_index(mean, double, c);
    normalization.std[c] = g_array_index(std, double, c);
  }
  const char *target = job_text(job, "target");
  const FusionSample sample =
      g_str_equal(job_text(job, "type"), "float16") ? FUSION_F16 : FUSION_F32;
  const FusionPicture output = {
      .format = g_str_equal(target, "tensor") ? fusion_format_tensor(sample, FUSION_NCHW, "rgb")
                                              : fusion_format_find(target),
      .width = input->width,
      .height = input->height,
      .slots = input->slots,
      .full_range = TRUE,
  };
  static const FusionToneMap pq = {FUSION_PQ,
                                   TRUE,
                                   1000,
                                   {{0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}},
                                   {{0.64, 0.33}, {0.3, 0.6}, {0.15, 0.06}}};
  const FusionConversion conversion = {mean->len ? &normalization : NULL,
                                       job_int(job, "hdr") ? &pq : NULL};
  return fusion_op_new_conversion(input, &output, &conversion, error);
}

static FusionOp *new_filter(Job *job, const FusionPicture *input, GError **error) {
  FusionFilter filter = {
      .sigma = job_int(job, "sigma"), .sigma2 = 2, .amount = 1, .gain = 1, .radius = 1};
  while (!g_str_equal(fusion_filter_at(filter.filter)->name, job_text(job, "filter")))
    filter.filter++;
  return fusion_op_new_filter(input, &filter, error);
}

static FusionOp *new_measure(Job *job, const FusionPicture *input, GError **error) {
  const FusionMeasure measure = {FUSION_MEASURE_MIN | FUSION_MEASURE_MAX | FUSION_MEASURE_MEAN |
                                     FUSION_MEASURE_STDDEV,
                                 0, 1, 0.1};
  return fusion_op_new_measure(input, &measure, error);
}

/* In the order in which they run; each is there if the job has its key. */
static const struct {
  const char *key;
  FusionOp *(*create)(Job *job, const FusionPicture *input, GError **error);
} step_kinds[MAX_STEPS] = {
    {"maps", new_warp},     {"windows", new_resize},  {"target", new_convert},
    {"filter", new_filter}, {"measure", new_measure},
};

static FusionOp *new_read(const FusionPicture *stored, const FusionPicture *seen) {
  GError *error = NULL;
  g_autoptr(FusionOp) read = fusion_op_new_read(stored, 0, 0, FALSE, &error);
  must_succeed(error);
  if (stored->format == seen->format)
    return g_steal_pointer(&read);
  g_autoptr(FusionOp) convert = fusion_op_new_convert(stored, seen, NULL, &error);
  must_succeed(error);
  return fusion_fuse((FusionOp *[]){read, convert}, 2);
}

static void add_stage(Chain *chain, Job *job, FusionOp *step) {
  GError *error = NULL;
  Stage *stage = &chain->stages[chain->n_stages++];
  g_autoptr(FusionOp) read = new_read(chain->n_stages == 1 ? &chain->stored : fusion_op_input(step),
                                      fusion_op_input(step));
  stage->chain = fusion_fuse((FusionOp *[]){read, step}, 2);
  stage->runner = fusion_runner_new_cuda(chain->context, &error);
  must_succeed(error);
  stage->source = chain->outputs;
  stage->cameras = job_cameras(job);
  FusionPicture output = *fusion_op_output(step);
  output.slots *= stage->cameras;
  if (stage->cameras > 1)
    stage->stack = fusion_op_new_stack(&output, &error);
  must_succeed(error);
  if (fusion_op_n_measures(step))
    stage->stats = g_new0(FusionStats, output.slots);
  if (!stage->stats || !fusion_picture_equal(fusion_op_input(step), fusion_op_output(step))) {
    stage->target = ring_new(job, fusion_picture_dense_size(&output));
    chain->outputs = &stage->target;
  }
}

static void release_nothing(gpointer owner) {}

static void build_chain(Chain *chain, Job *job) {
  const FusedFormat *format = fused_format_find(job_text(job, "format"));
  if (!format)
    format = fused_bayer_format_find(job_text(job, "format"), TRUE);
  fail_unless(format && fused_format_probe(format));
  *chain = (Chain){
      .context = fusion_cuda_context_wrap(driver()->context, NULL, release_nothing),
      .input = {format->written->core, job_int(job, "width"), job_int(job, "height"), 1,
                job_int(job, "hdr") ? FUSION_BT2020 : FUSION_BT709, .cosited_x = TRUE},
      .inputs = ring_of_inputs(job),
      .outputs = &chain->inputs,
  };
  g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func((GDestroyNotify)fusion_op_unref);
  chain->input.full_range = chain->input.format->family == FUSION_RGB;
  chain->stored = chain->input;
  chain->stored.format = format->core;
  const FusionPicture *picture = &chain->input;
  for (int i = 0; i < MAX_STEPS; i++) {
    if (!job_text(job, step_kinds[i].key))
      continue;
    GError *error = NULL;
    FusionOp *step = step_kinds[i].create(job, picture, &error);
    must_succeed(error);
    g_ptr_array_add(steps, step);
    picture = fusion_op_output(step);
    if (!job_int(job, "fuse"))
      add_stage(chain, job, step);
  }
  if (job_int(job, "fuse")) {
    g_autoptr(FusionOp) all = fusion_fuse((FusionOp **)steps->pdata, steps->len);
    add_stage(chain, job, all);
  }
}

static void clear_chain(Chain *chain) {
  for (Stage *stage = chain->stages; stage < chain->stages + chain->n_stages; stage++) {
    fusion_runner_free(stage->runner);
    fusion_op_unref(stage->chain);
    g_clear_pointer(&stage->stack, fusion_op_unref);
    ring_free(&stage->target);
    g_free(stage->stats);
  }
  ring_free(&chain->inputs);
  fusion_cuda_context_unref(chain->context);
}

static FusionReport run_stage(const Stage *stage, int frame, gboolean only_enqueues) {
  const int cameras = stage->cameras;
  g_autofree FusionImage *sources = g_new(FusionImage, cameras);
  g_autofree FusionReadout *readouts = g_new(FusionReadout, cameras);
  g_autofree FusionInput *inputs = g_new(FusionInput, cameras);
  for (int i = 0; i < cameras; i++) {
    sources[i] = fusion_image_dense(fusion_op_input(stage->chain), FUSION_DEVICE,
                                    ring_at(stage->source, frame * cameras + i));
    readouts[i] = (FusionReadout){stage->stats ? &stage->stats[i] : NULL};
    inputs[i] = (FusionInput){i, stage->chain, &sources[i], &readouts[i], {0, 1}};
  }
  FusionJob job = stage->stack ? (FusionJob){stage->stack, .inputs = inputs, .n_inputs = cameras}
                               : (FusionJob){stage->chain, sources, NULL, readouts};
  job.stream = driver()->stream;
  job.only_enqueues = only_enqueues;
  FusionImage target;
  if (stage->target.start) {
    target = fusion_image_dense(fusion_op_output(job.chain), FUSION_DEVICE,
                                ring_at(&stage->target, frame));
    job.target = &target;
  }
  FusionReport report;
  GError *error = NULL;
  fusion_runner_run(stage->runner, &job, &report, &error);
  must_succeed(error);
  return report;
}

static void enqueue(int frame, void *data) {
  const Chain *chain = data;
  for (int i = 0; i < chain->n_stages; i++)
    run_stage(&chain->stages[i], frame, TRUE);
}

void prepare_fused_kernel(Job *job) {
  Chain chain;
  build_chain(&chain, job);
  for (int i = 0; i < chain.n_stages; i++)
    run_stage(&chain.stages[i], 0, FALSE);
  clear_chain(&chain);
}

void time_fused_kernel(Job *job) {
  Chain chain;
  build_chain(&chain, job);
  for (int i = 0; i < chain.n_stages; i++)
    answer_text("plan", run_stage(&chain.stages[i], 0, FALSE).description);
  if (chain.outputs != &chain.inputs)
    ring_zero(chain.outputs);
  replay(job, enqueue, &chain);
  ring_save(chain.outputs, job);

  const Stage *last = &chain.stages[chain.n_stages - 1];
  if (last->stats)
    run_stage(last, 0, FALSE);
  for (int i = 0; last->stats && i < last->cameras; i++) {
    const FusionStats *stats = &last->stats[i];
    answer_numbers("min", stats->min, stats->channels);
    answer_numbers("max", stats->max, stats->channels);
    answer_numbers("mean", stats->mean, stats->channels);
    answer_numbers("stddev", stats->stddev, stats->channels);
  }
  clear_chain(&chain);
}
