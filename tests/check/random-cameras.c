/* Seeded random sets of cameras. Each part runs FUSED_TEST_COUNT of them, from FUSED_TEST_SEED. */
#include "tests/check/random-line.h"
#include "tests/reference/verify.h"
#include "tests/support/cameras.h"

#include <gst/fused/meta.h>

enum { PARTS = 16, MOST_CAMERAS = 5, ROUNDS = 3, MOST_BOXES = 6 };

typedef struct {
  int count, at[MOST_BOXES][5]; /* as for cropresize_set_boxes() */
} Boxes;

typedef struct {
  guint id;
  RandomLine random;
  gboolean has_boxes;
  int n_frames;
  GstBuffer *frames[ROUNDS]; /* NULL for a gap */
  Boxes boxes[ROUNDS];
  Camera *camera; /* in the latest run */
} Source;

typedef struct {
  Source sources[MOST_CAMERAS];
  int n_sources, batch_size;
  char *tail;
  RandomSlot slot;
  Boxes found; /* that a detector adds to each batch */
} Set;

static void clear_set(Set *set) {
  for (Source *source = set->sources; source < set->sources + set->n_sources; source++) {
    random_line_clear(&source->random);
    for (int n = 0; n < ROUNDS; n++)
      gst_clear_buffer(&source->frames[n]);
  }
  g_free(set->tail);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Set, clear_set)

static gboolean one_in(GRand *rand, int n) {
  return g_rand_int_range(rand, 0, n) == 0;
}

static Boxes choose_boxes(GRand *rand, int least, const int size[2], int slots) {
  Boxes boxes = {.count = g_rand_int_range(rand, least, MOST_BOXES + 1)};
  for (int i = 0; i < boxes.count; i++) {
    for (int a = 0; a < 2; a++) {
      boxes.at[i][a] = g_rand_int_range(rand, 0, size[a]);
      boxes.at[i][2 + a] = g_rand_int_range(rand, 0, size[a] - boxes.at[i][a]) + 1;
    }
    boxes.at[i][4] = g_rand_int_range(rand, 0, slots);
  }
  /* As a detector reports them, slot by slot. */
  for (int i = 1; i < boxes.count; i++)
    boxes.at[i][4] = MAX(boxes.at[i][4], boxes.at[i - 1][4]);
  return boxes;
}

static void choose_frame(GRand *rand, Source *source, int n) {
  g_autoptr(GstCaps) caps = rig_parse_caps(source->random.caps);
  const FrameLayout *layout = &source->random.layout;
  const Format format = format_from_caps(caps);
  GstBuffer *frame = source->frames[n] = frame_new_noise(caps, layout, g_rand_int(rand));
  if (format.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED && one_in(rand, 2))
    GST_BUFFER_FLAG_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  if (source->has_boxes)
    source->boxes[n] = choose_boxes(rand, n == 0, format.size, 1);
  for (int i = 0; i < source->boxes[n].count; i++) {
    const int *box = source->boxes[n].at[i];
    gst_buffer_add_video_region_of_interest_meta(frame, "box", box[0], box[1], box[2], box[3]);
  }
}

static void choose_source(GRand *rand, RandomOptions options, const RandomSlot *slot,
                          Source *source) {
  source->has_boxes = one_in(rand, 5);
  if (one_in(rand, 5))
    options.interlace_mode = one_in(rand, 2) ? "mixed" : "interleaved";
  source->random = random_camera_new(rand, options, slot, source->has_boxes);
  source->n_frames = one_in(rand, 3) ? g_rand_int_range(rand, 1, ROUNDS) : ROUNDS;
  for (int n = 0; n < source->n_frames; n++)
    if (n == 0 || !one_in(rand, 6))
      choose_frame(rand, source, n);
}

static Set set_new(guint seed) {
  g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
  const RandomOptions options = {.cuda_memory = test_on_cuda(), .no_thresholds = TRUE};
  Set set = {.slot = random_slot_new(rand)};
  set.n_sources = g_rand_int_range(rand, 1, MOST_CAMERAS + 1);
  set.batch_size = one_in(rand, 2) ? 0 : g_rand_int_range(rand, 1, 8);
  for (int i = 0; i < set.n_sources; i++) {
    set.sources[i].id = 3 * i + g_rand_int_range(rand, 0, 3);
    choose_source(rand, options, &set.slot, &set.sources[i]);
  }
  const int slots = set.batch_size ? set.batch_size : set.n_sources;
  if (set.slot.format && one_in(rand, 6))
    set.found = choose_boxes(rand, 1, set.slot.size, slots);
  set.tail = random_tail_new(rand, options, &set.slot, slots,
                             set.found.count ? set.found.count + one_in(rand, 2) : 0);
  return set;
}

static GstPadProbeReturn detect(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Set *set = data;
  info->data = gst_buffer_make_writable(info->data);
  for (int i = 0; i < set->found.count; i++) {
    const int *box = set->found.at[i];
    gst_buffer_add_video_region_of_interest_meta(
        info->data, "found", box[0], box[1] + box[4] * set->slot.size[1], box[2], box[3]);
  }
  return GST_PAD_PROBE_OK;
}

static Rig *run_set(Set *set) {
  Rig *rig =
      rig_new_without_source("fusedbatch name=b batch-size=%d%s", set->batch_size, set->tail);
  g_autoptr(GString) text = g_string_new(rig->line);
  g_autoptr(GstPad) outlet = gst_element_get_static_pad(rig_element(rig, "b"), "src");
  if (set->found.count)
    gst_pad_add_probe(outlet, GST_PAD_PROBE_TYPE_BUFFER, detect, set, NULL);
  for (Source *each = set->sources; each < set->sources + set->n_sources; each++) {
    each->camera = camera_add(rig, each->id, each->random.caps, "%s", each->random.line);
    g_string_append_printf(text, "\n  sink_%u, %d frames: %s ! %s", each->id, each->n_frames,
                           each->random.caps, each->random.line);
  }
  test_set_context("%s", text->str);
  for (Source *each = set->sources; each < set->sources + set->n_sources; each++) {
    for (int n = 0; n < each->n_frames; n++) {
      if (each->frames[n])
        camera_push_buffer(each->camera, gst_buffer_copy_deep(each->frames[n]));
      else
        camera_push_gap(each->camera);
    }
  }
  cameras_finish(rig);
  return rig;
}

/* One slot that a camera gives. */
typedef struct {
  const Source *source;
  int frame;
  StackInput input;
} Given;

/* What the reference has worked out so far. */
typedef struct {
  const Set *set;
  Rig *rig;
  GPtrArray *chains;
  GHashTable *earlier; /* of StackInput, by element, source and place among its frame's slots */
  GHashTable *places;  /* how many slots have been measured, by element, source and frame */
  guint outputs;
} Model;

/* Takes the next message of a fusedreduce on the frame at `time` out of the rig's. */
static GstMessage *take_message(Rig *rig, GstElement *element, GstClockTime time) {
  for (guint i = 0; i < rig->messages->len; i++) {
    GstMessage *message = rig->messages->pdata[i];
    GstClockTime its_time = GST_CLOCK_TIME_NONE;
    gst_structure_get_clock_time(gst_message_get_structure(message), "timestamp", &its_time);
    if (message->src == GST_OBJECT(element) && its_time == time)
      return g_ptr_array_steal_index(rig->messages, i);
  }
  fail("%s posted too few messages", GST_OBJECT_NAME(element));
}

static void check_measures(Model *model, const Given *given, StackInput now, GstBuffer *output) {
  const char *name = GST_OBJECT_NAME(now.chain->element);
  const guint id = given->source->id;
  char *frame_key = g_strdup_printf("%s %u %d", name, id, given->frame);
  const int place = GPOINTER_TO_INT(g_hash_table_lookup(model->places, frame_key));
  g_hash_table_replace(model->places, frame_key, GINT_TO_POINTER(place + 1));
  char *key = g_strdup_printf("%s %u %d", name, id, place);
  const StackInput *earlier = g_hash_table_lookup(model->earlier, key);
  g_autoptr(GstMessage) message = take_message(model->rig, now.chain->element,
                                               camera_time(given->source->camera, given->frame));
  const GstStructure *fields = gst_message_get_structure(message);
  guint source = G_MAXUINT;
  gst_structure_get_uint(fields, "source", &source);
  fail_unless_equals_int(source, id);
  verify_message(fields, now, earlier ? *earlier : (StackInput){0}, output);
  g_hash_table_replace(model->earlier, key, g_memdup2(&now, sizeof now));
}

static Step *step_with_boxes(Step *step) {
  while (!setting_text(step, "roi-type", NULL))
    step = step->previous;
  return step;
}

/* Adds the valid slots of a camera's frame to `round`, and checks that camera's own measures. */
static void give_frame(Model *model, const Source *source, int n, GArray *round) {
  const Camera *camera = source->camera;
  const Boxes *boxes = &source->boxes[n];
  Step *chain = chain_new(camera->bin, camera->line, source->frames[n], camera->caps);
  g_ptr_array_add(model->chains, chain);
  if (boxes->count)
    cropresize_set_boxes(step_with_boxes(chain), boxes->at, boxes->count);
  Given given = {.source = source, .frame = n, .input = {chain}};
  const guint stacked = model->set->batch_size ? model->set->batch_size : model->set->n_sources;
  GstBuffer *first = source->has_boxes && !boxes->count
                         ? NULL
                         : rig_buffer(model->rig, (int)(model->outputs + round->len / stacked));
  for (; given.input.slot < (source->has_boxes ? boxes->count : chain->format.slots);
       given.input.slot++)
    if (step_trace(chain, given.input.slot, (double[]){0, 0}))
      g_array_append_val(round, given);
  for (const Step *step = chain; step; step = step->previous)
    for (int slot = 0; step->kind == STEP_REDUCE && slot < step->format.slots; slot++)
      if (step_trace(step, slot, (double[]){0, 0}))
        check_measures(model, &given, (StackInput){step, slot}, first);
}

/* `given` are the slots of this buffer's batch, followed by those of the round's later buffers. */
static void check_source_info(const Step *last, GstBuffer *output, const Given *given, int used,
                              int left) {
  gboolean is_shown_later[3 * MOST_CAMERAS] = {0};
  for (int i = used; i < left; i++)
    is_shown_later[given[i].source->id] = TRUE;
  for (int slot = last->format.slots - 1; slot >= 0; slot--) {
    const int from = step_first_slot(last, slot);
    const GstFusedSourceInfo *info = gst_fused_buffer_get_source_info(output, slot);
    fail_unless_equals_int(info != NULL, from >= 0 && from < used);
    if (!info)
      continue;
    const Camera *camera = given[from].source->camera;
    const Frame source = frame_describe(camera->caps);
    const GstFusedGeometry *geometry = gst_fused_buffer_get_geometry(output, slot);
    const GstClockTime time = camera_time(camera, given[from].frame);
    fail_unless_equals_int(info->source_id, camera->id);
    fail_unless_equals_int(info->frame_number, given[from].frame);
    fail_unless_equals_int(info->is_last, !is_shown_later[camera->id]);
    fail_unless(info->timestamp == time && info->stream_time == time &&
                info->running_time == time && info->duration == RIG_FRAME_TIME);
    fail_unless((int)geometry->source_width == source.width &&
                (int)geometry->source_height == source.height);
    is_shown_later[camera->id] = TRUE;
  }
}

/* Returns how many of the `left` slots went into the next output. */
static int check_output(Model *model, const Given *given, int left) {
  Step *stack = stack_new(rig_element(model->rig, "b"));
  const int used = MIN(left, stack->format.slots);
  fail_unless_equals_int(stack->format.slots,
                         model->set->batch_size ? model->set->batch_size : model->set->n_sources);
  for (int i = 0; i < used; i++)
    stack_add(stack, given[i].input.chain, given[i].input.slot);
  Step *last = chain_extend(stack, model->rig->line);
  g_ptr_array_add(model->chains, last);
  if (model->set->found.count)
    cropresize_set_boxes(step_with_boxes(last), model->set->found.at, model->set->found.count);
  GstSample *sample = rig_sample(model->rig, (int)model->outputs++);
  GstBuffer *output = gst_sample_get_buffer(sample);
  fail_unless(verify_sample(last, sample) == 1, "some samples went unchecked");
  check_source_info(last, output, given, used, left);
  for (const Step *step = last; step; step = step->previous)
    for (int slot = 0; step->kind == STEP_REDUCE && slot < step->format.slots; slot++)
      if (step_trace(step, slot, (double[]){0, 0}))
        check_measures(model, &given[step_first_slot(step, slot)], (StackInput){step, slot},
                       output);
  return used;
}

/* Each round is one frame of every camera that has not ended. */
static void check_rounds(const Set *set, Rig *rig) {
  g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func((GDestroyNotify)chain_free);
  g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Model model = {.set = set, .rig = rig, .chains = chains, .earlier = earlier, .places = places};
  for (int n = 0; n < ROUNDS; n++) {
    g_autoptr(GArray) round = g_array_new(FALSE, FALSE, sizeof(Given));
    for (const Source *each = set->sources; each < set->sources + set->n_sources; each++)
      if (each->frames[n])
        give_frame(&model, each, n, round);
    for (guint done = 0; done < round->len;)
      done += check_output(&model, &g_array_index(round, Given, done), (int)(round->len - done));
  }
  fail_unless_equals_int(rig->samples->len, model.outputs);
  fail_unless_equals_int(rig_count_messages(rig, "fusedreduce"), 0);
}

/* A frame with no box is measured on its own, and for motion so are
 * the frames before it that still wait. */
static void check_launches(const Set *set, Rig *rig) {
  gboolean may_split = FALSE;
  guint least = rig->samples->len, early = 0;
  for (const Source *each = set->sources; each < set->sources + set->n_sources; each++) {
    const char *line = each->random.line;
    g_autofree char *whole = g_strconcat(line, set->tail, NULL);
    may_split |= verify_may_split(whole) || (least > 0 && verify_resamples_a_result(rig, whole));
    for (int n = 0; n < ROUNDS && each->has_boxes && strstr(line, "fusedreduce"); n++) {
      const gboolean is_empty = each->frames[n] && each->boxes[n].count == 0;
      least += is_empty;
      early += is_empty && strstr(line, "motion") ? n : 0;
    }
  }
  const guint64 launches = rig_counter(rig, NULL, "launches");
  fail_unless(launches >= least && (may_split || launches <= least + early),
              "%u batches took %u launches", rig->samples->len, (guint)launches);
}

static void check_same_outputs(Rig *one, Rig *other) {
  fail_unless_equals_int(one->samples->len, other->samples->len);
  for (int i = 0; i < (int)one->samples->len; i++) {
    g_auto(Frame) a = rig_frame(one, i);
    g_auto(Frame) b = rig_frame(other, i);
    fail_unless(frame_distance(&a, &b) == 0 &&
                    GST_BUFFER_PTS(a.buffer) == GST_BUFFER_PTS(b.buffer) &&
                    gst_caps_is_equal(gst_sample_get_caps(rig_sample(one, i)),
                                      gst_sample_get_caps(rig_sample(other, i))),
                "output %d differs between two runs", i);
  }
}

static void check_set(guint seed) {
  g_auto(Set) set = set_new(seed);
  g_autoptr(Rig) rig = run_set(&set);
  for (guint w = 0; w < rig->warnings->len; w++)
    if (!strstr(rig->warnings->pdata[w], "mixes its fields"))
      fail_unless_contains(rig->warnings->pdata[w], "is probably a slip");
  check_rounds(&set, rig);
  check_launches(&set, rig);
  g_autoptr(Rig) again = run_set(&set);
  check_same_outputs(rig, again);
}

static void check_sets(int part) {
  const guint first = test_setting("FUSED_TEST_SEED", 0);
  for (guint i = 0; i < test_setting("FUSED_TEST_COUNT", test_on_cuda() ? 1 : 10); i++) {
    g_printerr("FUSED_TEST_SEED=%u FUSED_TEST_COUNT=1\n", first + i);
    check_set((first + i) * PARTS + part);
  }
}

BACKEND_LOOP_TEST(each_slot_matches_the_reference, PARTS) {
  check_sets(part);
}

BACKEND_LOOP_TEST(each_slot_matches_the_reference_with_every_cut, PARTS / 4) {
  g_setenv("GST_FUSED_CUTS", "all", TRUE);
  check_sets(part);
  g_unsetenv("GST_FUSED_CUTS");
}

/* In this set's blank slots, a filter takes a window of a padded picture that has constant
 * channels. */
CPU_TEST(planning_ends_for_a_window_on_constants) {
  check_set(101 * PARTS + 2);
}
