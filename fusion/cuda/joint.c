#include "fusion/cuda/joint.h"

#include <math.h>
#include <string.h>

#include "fusion/cuda/compiler.h"
#include "fusion/cuda/generate.h"

enum {
  MOST_IDLE_KINDS = 8, /* that the kernel keeps for sources that may come back */
  MOST_MODELS = 32,
  /* A subjob is tiled as if it had this many times its share of the GPU, since few batches are
     full. */
  OVERSUBSCRIPTION = 4,
  TABLE_GRAIN = 4096, /* so that batches of about one size share a kernel */
};

typedef struct {
  FusionKind kind;
  char *text; /* orders the kinds, so that the disk cache hits whichever source came first */
  int round;  /* as rounds that are left after it */
  guint last_used;
  guint argument_bytes;
  gboolean has_tables; /* whose size varies */
} KnownKind;

typedef struct {
  CudaJoint *joint;
  FusionSubjob *const *subjobs;
  guint count;
  const FusionDeviceInfo *device;
  CUstream stream;
} Batch;

static CudaProgram *program_of(const FusionSubjob *subjob) {
  return &((CudaSubjob *)subjob->state)->program;
}

static const FusionSchedule *find_model(const CudaJoint *joint, const FusionGraph *graph) {
  for (guint i = 0; i < joint->models->len; i++) {
    const FusionSchedule *model = &g_array_index(joint->models, FusionSchedule, i);
    if (fusion_text_equal(&model->cuts.shape, graph->description))
      return model;
  }
  return NULL;
}

static void add_model(CudaJoint *joint, const FusionSchedule *schedule, const FusionGraph *graph) {
  FusionSchedule model = {0};
  fusion_schedule_copy_choices(&model, schedule, graph);
  if (joint->models->len == MOST_MODELS)
    g_array_remove_index(joint->models, 0);
  g_array_append_val(joint->models, model);
}

/* Choices follow the first source of a shape, so that one of another size is of the same kind. */
static gboolean generate(const Batch *batch, const FusionSubjob *subjob, const CudaImages *images,
                         GError **error) {
  const FusionGraph *graph = subjob->graph;
  CudaProgram *program = program_of(subjob);
  const gboolean is_new_shape =
      !fusion_text_equal(&program->schedule.cuts.shape, graph->description);
  const FusionSchedule *model = is_new_shape ? find_model(batch->joint, graph) : NULL;
  FusionDeviceInfo share = *batch->device;
  share.multiprocessors =
      (int)ceil(share.multiprocessors * MIN(OVERSUBSCRIPTION * graph->subjob.share, 1));
  if (model)
    fusion_schedule_copy_choices(&program->schedule, model, graph);
  ((CudaSubjob *)subjob->state)->generation = 0;
  if (!cuda_program_generate(program, graph, images, &share, batch->stream, error))
    return FALSE;
  if (is_new_shape && !model)
    add_model(batch->joint, &program->schedule, graph);
  return TRUE;
}

static gboolean prepare(const Batch *batch, FusionSubjob *subjob, const FusionImage *target,
                        GError **error) {
  CudaImages images = {0};
  if (!subjob->state)
    subjob->state = g_new0(CudaSubjob, 1);
  if (subjob->job.target)
    images.target = fusion_image_at_slot(target, subjob->first_slot);
  if (subjob->job.copy)
    images.copy = *subjob->job.copy;
  CudaProgram *program = program_of(subjob);
  if (!cuda_program_take_source(program, subjob->graph, subjob->job.source, batch->stream, &images,
                                error) ||
      ((subjob->graph_changed || !cuda_program_suits(program, subjob->graph, &images)) &&
       !generate(batch, subjob, &images, error)))
    return FALSE;
  cuda_program_bind(program, &images);
  return TRUE;
}

static void free_kind(gpointer data) {
  KnownKind *known = data;
  fusion_text_clear(&known->kind.glue);
  g_free(known->text);
  g_free(known);
}

static KnownKind *new_kind(const FusionLaunch *launch, int round) {
  KnownKind *known = g_new0(KnownKind, 1);
  fusion_text_copy(&known->kind.glue, &launch->glue);
  known->kind.n_buffers = launch->n_buffers;
  known->kind.most_blocks = launch->most_blocks;
  known->text = fusion_text_format(&launch->glue);
  known->round = round;
  known->argument_bytes = fusion_round_up((int)launch->argument->len, JOINT_ALIGNMENT);
  known->has_tables = launch->overflow->len > 0;
  return known;
}

/* Its place among the round's kinds. Adds it at the end if it is new. */
static int kind_of(CudaJoint *joint, const FusionLaunch *launch, int round) {
  int place = 0;
  for (guint i = 0;; i++) {
    if (i == joint->kinds->len) {
      g_ptr_array_add(joint->kinds, new_kind(launch, round));
      g_array_set_size(joint->functions, 0);
    }
    KnownKind *known = joint->kinds->pdata[i];
    if (known->round == round && fusion_text_equal(&known->kind.glue, &launch->glue)) {
      known->last_used = joint->generation;
      return place;
    }
    place += known->round == round;
  }
}

static void name_kinds(const Batch *batch) {
  for (guint i = 0; i < batch->count; i++) {
    CudaSubjob *state = batch->subjobs[i]->state;
    for (int k = 0; state->generation != batch->joint->generation &&
                    k < cuda_program_n_kernels(&state->program);
         k++) {
      CudaKernel *kernel = cuda_program_kernel(&state->program, k);
      kernel->kind =
          kind_of(batch->joint, &kernel->launch, cuda_program_n_kernels(&state->program) - 1 - k);
    }
    state->generation = batch->joint->generation;
  }
}

static int by_last_use(gconstpointer a, gconstpointer b) {
  return (int)((*(KnownKind *const *)b)->last_used - (*(KnownKind *const *)a)->last_used);
}

static int by_text(gconstpointer a, gconstpointer b) {
  return strcmp((*(KnownKind *const *)a)->text, (*(KnownKind *const *)b)->text);
}

/* A kernel reads its argument with a sixth fewer instructions than device memory. The table goes
 * there only if every batch of these kinds fits, since a move would be a compile. */
static guint choose_table_bytes(const Batch *batch) {
  const CudaJoint *joint = batch->joint;
  const guint limit = fusion_compiler_largest_argument(batch->device->architecture);
  guint64 bytes = 0;
  for (guint i = 0; i < joint->kinds->len; i++) {
    const KnownKind *known = joint->kinds->pdata[i];
    if (known->has_tables)
      return 0;
    bytes = MAX(bytes, joint->most_subjobs * (known->argument_bytes + 2 * sizeof(JointRow)));
  }
  return bytes > limit ? 0 : MIN((guint)fusion_round_up((int)bytes, TABLE_GRAIN), limit);
}

static CUfunction compile_round(const Batch *batch, int round, int rounds, FusionReport *report,
                                GError **error) {
  CudaJoint *joint = batch->joint;
  g_autoptr(GPtrArray) own = g_ptr_array_new();
  for (guint i = 0; i < joint->kinds->len; i++) {
    KnownKind *known = joint->kinds->pdata[i];
    if (known->round == round)
      g_ptr_array_add(own, &known->kind);
  }
  FusionText glue = {0};
  fusion_generate_joint(&glue, (const FusionKind *const *)own->pdata, own->len, joint->table_bytes);
  CUfunction function = fusion_kernels_get(&joint->loaded, &glue, rounds, batch->device,
                                           batch->stream, &report->compiles, error);
  fusion_text_clear(&glue);
  return function;
}

static gboolean rebuild_kernels(const Batch *batch, int rounds, FusionReport *report,
                                GError **error) {
  CudaJoint *joint = batch->joint;
  GPtrArray *kinds = joint->kinds;
  guint in_use = 0;
  g_array_set_size(joint->functions, 0);
  joint->generation++;
  name_kinds(batch);
  g_ptr_array_sort(kinds, by_last_use);
  while (in_use < kinds->len && ((KnownKind *)kinds->pdata[in_use])->last_used == joint->generation)
    in_use++;
  g_ptr_array_set_size(kinds, (int)MIN(kinds->len, in_use + MOST_IDLE_KINDS));
  g_ptr_array_sort(kinds, by_text);
  joint->generation++;
  name_kinds(batch);

  joint->table_bytes = choose_table_bytes(batch);
  for (int round = 0; round < rounds; round++) {
    CUfunction function = compile_round(batch, round, rounds, report, error);
    if (!function) {
      g_array_set_size(joint->functions, 0);
      return FALSE;
    }
    g_array_append_val(joint->functions, function);
  }
  return TRUE;
}

/* The subjob's launch that is `rounds_left` before its last, or NULL. */
static const CudaKernel *kernel_in_round(const FusionSubjob *subjob, int rounds_left) {
  const int index = cuda_program_n_kernels(program_of(subjob)) - 1 - rounds_left;
  return index < 0 || subjob->is_spare ? NULL : cuda_program_kernel(program_of(subjob), index);
}

typedef struct {
  unsigned columns, rows, shared_bytes;
} Grid;

/* Rows are as long as the average launch, which leaves no block idle where all are alike, and
 * makes at most twice as many rows as launches. */
static Grid plan_grid(const Batch *batch, int rounds_left) {
  Grid grid = {0};
  guint64 blocks = 0, launches = 0;
  for (guint i = 0; i < batch->count; i++) {
    const CudaKernel *kernel = kernel_in_round(batch->subjobs[i], rounds_left);
    if (!kernel)
      continue;
    blocks += kernel->launch.blocks;
    launches++;
    grid.shared_bytes = MAX(grid.shared_bytes, kernel->launch.shared_bytes);
  }
  grid.columns = launches ? (blocks + launches - 1) / launches : 0;
  for (guint i = 0; i < batch->count; i++) {
    const CudaKernel *kernel = kernel_in_round(batch->subjobs[i], rounds_left);
    grid.rows += kernel ? (kernel->launch.blocks + grid.columns - 1) / grid.columns : 0;
  }
  return grid;
}

/* Returns where the argument starts. Its tables lie just before it. */
static guint append_argument(GByteArray *table, const FusionLaunch *launch) {
  const guint start = fusion_round_up((int)(table->len + launch->overflow->len), JOINT_ALIGNMENT);
  g_byte_array_set_size(table, start - launch->overflow->len);
  g_byte_array_append(table, launch->overflow->data, launch->overflow->len);
  g_byte_array_append(table, launch->argument->data, launch->argument->len);
  return start;
}

/* The last subjob starts first. In a clip it is the slow one, which the copies then hide. */
static void fill_table(const Batch *batch, int rounds_left, const Grid *grid) {
  GByteArray *table = batch->joint->table;
  g_byte_array_set_size(table, grid->rows * sizeof(JointRow));
  for (guint i = batch->count, row = 0; i > 0; i--) {
    const CudaKernel *kernel = kernel_in_round(batch->subjobs[i - 1], rounds_left);
    if (!kernel)
      continue;
    JointRow entry = {.argument = append_argument(table, &kernel->launch),
                      .kind = kernel->kind,
                      .end_block = kernel->launch.blocks};
    for (; entry.first_block < entry.end_block; entry.first_block += grid->columns)
      memcpy(table->data + row++ * sizeof entry, &entry, sizeof entry);
  }
}

static gboolean upload_table(const Batch *batch, GError **error) {
  CudaJoint *joint = batch->joint;
  /* A power of two, since growing waits for the stream. */
  const gsize room = (gsize)1 << g_bit_storage(joint->table->len);
  return fusion_workspace_reserve(&joint->device_table, room, 0, batch->stream, error) &&
         fusion_cuda_check(fusion_cu.MemcpyHtoDAsync(joint->device_table.device, joint->table->data,
                                                     joint->table->len, batch->stream),
                           "upload the kernel's tables", error);
}

static gboolean launch_round(const Batch *batch, int rounds_left, FusionReport *report,
                             GError **error) {
  CudaJoint *joint = batch->joint;
  const Grid grid = plan_grid(batch, rounds_left);
  void *argument = &joint->device_table.device;
  if (grid.rows == 0)
    return TRUE;
  fill_table(batch, rounds_left, &grid);
  if (joint->table_bytes) {
    g_assert(joint->table->len <= joint->table_bytes);
    argument = g_byte_array_set_size(joint->table, joint->table_bytes)->data;
  } else if (!upload_table(batch, error)) {
    return FALSE;
  }
  report->launches++;
  return fusion_launch_kernel(g_array_index(joint->functions, CUfunction, rounds_left),
                              grid.columns, grid.rows, grid.shared_bytes, argument,
                              joint->table_bytes ? joint->table_bytes : sizeof(CUdeviceptr),
                              batch->stream, error);
}

static void init(CudaJoint *joint) {
  joint->kinds = g_ptr_array_new_with_free_func(free_kind);
  joint->functions = g_array_new(FALSE, FALSE, sizeof(CUfunction));
  joint->generation = 1;
  joint->models = g_array_new(FALSE, FALSE, sizeof(FusionSchedule));
  g_array_set_clear_func(joint->models, (GDestroyNotify)fusion_schedule_clear);
  joint->table = g_byte_array_new();
}

gboolean cuda_joint_launch(CudaJoint *joint, FusionSubjob *const *subjobs, guint count, int slots,
                           const FusionImage *target, const FusionDeviceInfo *device,
                           CUstream stream, FusionReport *report, GError **error) {
  const Batch batch = {
      .joint = joint, .subjobs = subjobs, .count = count, .device = device, .stream = stream};
  int rounds = 0;
  guint launched = 0;
  if (!joint->kinds)
    init(joint);
  for (guint i = 0; i < count; i++) {
    if (!prepare(&batch, subjobs[i], target, error))
      return FALSE;
    rounds = MAX(rounds, cuda_program_n_kernels(program_of(subjobs[i])));
    launched += !subjobs[i]->is_spare;
  }
  if (MAX(launched, (guint)slots) > joint->most_subjobs) {
    joint->most_subjobs = MAX(launched, (guint)slots);
    g_array_set_size(joint->functions, 0);
  }
  name_kinds(&batch);
  if (joint->functions->len < (guint)rounds && !rebuild_kernels(&batch, rounds, report, error))
    return FALSE;
  while (rounds > 0)
    if (!launch_round(&batch, --rounds, report, error))
      return FALSE;
  return TRUE;
}

void cuda_joint_clear(CudaJoint *joint) {
  g_clear_pointer(&joint->kinds, g_ptr_array_unref);
  g_clear_pointer(&joint->functions, g_array_unref);
  g_clear_pointer(&joint->models, g_array_unref);
  g_clear_pointer(&joint->table, g_byte_array_unref);
  fusion_kernels_clear(&joint->loaded);
  fusion_workspace_clear(&joint->device_table);
}
