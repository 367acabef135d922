/**
 * SECTION:element-fusedclip
 * @title: fusedclip
 *
 * Gives the last frames of one stream as a batch, oldest first, for action and video models. Each
 * frame goes through the fused chain before it once, however many clips hold it.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc num-buffers=20 ! fusedcropresize width=112 height=112 \
 *   ! fusedclip frames=8 hop=4 ! fusedconvert layout=cnhw ! fakesink
 * ]|
 */
#include "base/transform.h"
#include "chain/stack.h"
#include "elements/elements.h"
#include "memory/pool.h"
#include "meta/geometry.h"

#define DEFAULT_FRAMES 16
#define MAX_STEP 32767 /* so that stride times hop is an int */

typedef struct {
  FusedSettings base;
  guint frames, stride, hop;
} Settings;

/* A frame after its chain, kept for later clips. Keeping the chain instead would hold a decoder's
 * surface, and repeat the work. */
typedef struct {
  FusedBufferLayout layout; /* holds its buffer, which also has the frame's boxes */
  GBytes *geometry;
  GstFusedSourceInfo source;
} Stored;

typedef struct {
  GstFusedTransform parent;
  GQueue ring;             /* of Stored, oldest first: the start of the next clip */
  guint64 frame_number;    /* of the next frame that comes */
  guint to_stride, to_hop; /* the frames, and the used frames, that no clip will hold */
  gboolean has_sent_clip, has_warned_of_fields;

  FusedCaps slot;   /* one stored frame */
  FusedStep *adapt; /* from the input to that */
  FusionOp *read;   /* of that */
  FusedCache cache; /* for `adapt` */
  FusionOp *reread; /* of that, or NULL if storing loses nothing */
  FusedCache reread_cache;
  GstBufferPool *pool;
  FusedDevice *pool_device;
} GstFusedClip;
typedef GstFusedTransformClass GstFusedClipClass;

G_DEFINE_TYPE(GstFusedClip, gst_fused_clip, GST_TYPE_FUSED_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(fusedclip, "fusedclip", GST_RANK_NONE, gst_fused_clip_get_type())

static guint hop_of(const Settings *settings) {
  return settings->hop ? settings->hop : settings->frames;
}

/* The frame that gives a fixed clip. */
static GstStructure *guess_input(const Settings *settings, const GstStructure *output) {
  GstStructure *input = gst_structure_copy(output);
  fused_structure_change_slots(input, (int)settings->frames, 1);
  gst_structure_remove_field(input, FUSED_BATCH_FIELD);
  return input;
}

static GstCaps *transform_caps(gconstpointer settings, GstPadDirection direction,
                               GstStructure *structure) {
  GstCaps *caps = gst_caps_new_empty();
  gst_structure_remove_fields(structure, "framerate", "max-framerate", "interlace-mode",
                              "field-order", NULL);
  if (direction == GST_PAD_SRC)
    gst_caps_append_structure(caps, guess_input(settings, structure));
  gst_structure_remove_fields(structure, "height", FUSED_BATCH_FIELD, "dimensions", NULL);
  gst_caps_append_structure(caps, structure);
  return caps;
}

static gboolean restrict_caps(gconstpointer data, const FusedCaps *in, GstCaps *outputs,
                              GError **error) {
  const Settings *settings = data;
  FusionPicture clip = in->picture;
  int rate_n = 0, rate_d = 1;
  if (in->picture.slots > 1)
    return fused_bad_input(error,
                           "A clip is of single frames, but the input is a batch of %d slots",
                           in->picture.slots);
  clip.slots = (int)settings->frames;
  if (fusion_picture_dense_size(&clip) > FUSION_MAX_BYTES &&
      !fusion_picture_check_storable(&clip, error)) {
    g_prefix_error(error, "frames=%u: ", settings->frames);
    return FALSE;
  }
  if (!gst_util_fraction_multiply(in->rate_n, in->rate_d, 1,
                                  (int)(settings->stride * hop_of(settings)), &rate_n, &rate_d)) {
    rate_n = 0;
    rate_d = 1;
  }
  fused_structure_set_size(gst_caps_get_structure(outputs, 0), clip.width, clip.height, clip.slots);
  gst_caps_set_simple(outputs, "framerate", GST_TYPE_FRACTION, rate_n, rate_d, NULL);
  if (!fused_picture_is_tensor(&clip))
    gst_caps_set_simple(outputs, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
  return TRUE;
}

static gboolean keeps_caps(const GstFusedTransform *base, gconstpointer data) {
  const Settings *before = (const Settings *)base->parent.settings, *after = data;
  return before->frames == after->frames && before->stride == after->stride &&
         hop_of(before) == hop_of(after);
}

static FusedStep *build_step(const GstFusedTransform *base, gconstpointer settings,
                             const FusedNegotiated *negotiated, GError **error) {
  return fused_step_new(fusion_op_new_stack(&negotiated->out.picture, error));
}

static void free_stored(gpointer data) {
  Stored *stored = data;
  gst_buffer_unref(stored->layout.buffer);
  g_clear_pointer(&stored->geometry, g_bytes_unref);
  g_free(stored);
}

static void start_anew(GstFusedClip *self) {
  g_queue_clear_full(&self->ring, free_stored);
  self->to_stride = self->to_hop = 0;
}

static void drop_pool(GstFusedClip *self) {
  if (self->pool)
    fused_pool_retire(self->pool);
  gst_clear_object(&self->pool);
  g_clear_pointer(&self->pool_device, fused_device_unref);
}

static void forget_slot(GstFusedClip *self) {
  start_anew(self);
  drop_pool(self);
  g_clear_pointer(&self->adapt, fused_step_unref);
  g_clear_pointer(&self->read, fusion_op_unref);
  g_clear_pointer(&self->reread, fusion_op_unref);
  fused_cache_clear(&self->cache);
  fused_cache_clear(&self->reread_cache);
}

static void warn_of_fields(GstFusedClip *self, const FusedCaps *in) {
  if (self->has_warned_of_fields || !fused_caps_are_interlaced(in) ||
      !in->picture.format->chroma_shift_y)
    return;
  self->has_warned_of_fields = TRUE;
  GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                      ("A clip of interlaced 4:2:0 mixes the fields' chroma; put deinterlace, or a "
                       "fusedconvert to RGB or a tensor, before this element"),
                      (NULL));
}

static void commit(GstFusedTransform *base, gconstpointer settings,
                   const FusedNegotiated *negotiated) {
  GstFusedClip *self = (GstFusedClip *)base;
  const FusionPicture *in = &negotiated->in.picture, *out = &negotiated->out.picture;
  const Settings *before = (const Settings *)base->parent.settings;
  warn_of_fields(self, &negotiated->in);
  if (before && before->stride != ((const Settings *)settings)->stride)
    start_anew(self);
  if (self->adapt && fusion_picture_equal(in, &self->adapt->input) &&
      fusion_picture_equal(out, &base->parent.negotiated.out.picture))
    return;
  forget_slot(self);
  FusedCaps *slot = &self->slot;
  *slot = (FusedCaps){.picture = *out, .format = negotiated->out.format};
  slot->picture.slots = 1;
  slot->size = fusion_picture_dense_size(&slot->picture);
  if (!fused_picture_is_tensor(out)) {
    gst_video_info_set_format(&slot->info, GST_VIDEO_INFO_FORMAT(&negotiated->out.info), out->width,
                              out->height);
    slot->size = slot->info.size;
  }
  self->adapt = fused_step_new(fusion_op_new_convert(in, &slot->picture, NULL, NULL));
  self->read = fusion_op_new_read(&slot->picture, 0, 0, FALSE, NULL);
  self->reread = out->format->bits ? fusion_op_new_reread(&slot->picture) : NULL;
}

/* Frames are stored where the chain runs. */
static gboolean make_pool(GstFusedClip *self, const FusedChain *chain, FusedDevice *gpu,
                          GError **error) {
  GstMemory *source = fused_buffer_layout_memory(&chain->source);
  FusedStream *of_source =
      gpu && source && fused_device_holds(gpu, source) ? fused_memory_stream(source) : NULL;
  drop_pool(self);
  self->slot.cuda = gpu != NULL;
  FusedPoolConfig config = {
      .caps = self->slot,
      .device = gpu,
      .stream = gpu ? fused_allocation_get_stream(&self->parent.parent.allocation, gpu, of_source)
                    : NULL};
  self->pool = fused_pool_new(&config, error);
  self->pool_device = gpu ? fused_device_ref(gpu) : NULL;
  gst_clear_mini_object(&config.stream);
  return self->pool != NULL;
}

/* Its pixels are not written yet. */
static Stored *new_stored(GstFusedClip *self, FusedInput *input, const FusedChain *chain,
                          const GstFusedSourceInfo *source, GError **error) {
  FusedDevice *gpu = fused_chain_info_gpu(chain->info);
  g_autoptr(GstBuffer) buffer = NULL;
  Stored stored = {.source = *source};
  if ((!self->pool || self->pool_device != gpu) && !make_pool(self, chain, gpu, error))
    return NULL;
  if (gst_buffer_pool_acquire_buffer(self->pool, &buffer, NULL) != GST_FLOW_OK) {
    fused_set_no_memory(error, &self->slot);
    return NULL;
  }
  if (!fused_buffer_layout_init(&stored.layout, buffer, &self->slot, error))
    return NULL;
  fused_metas_transform(input->buffer, &input->metas, self->adapt, g_steal_pointer(&buffer));
  stored.geometry = input->geometry ? g_bytes_ref(input->geometry) : NULL;
  return memcpy(g_new(Stored, 1), &stored, sizeof stored);
}

static GstFusedSourceInfo describe_frame(GstFusedClip *self, const FusedInput *input) {
  const GstFusedSourceInfo *stacked = fused_geometry_source_at(input->geometry, 0);
  if (stacked)
    return *stacked;
  return fused_source_info_new(0, self->frame_number, &self->parent.segment,
                               GST_BUFFER_PTS(input->buffer), GST_BUFFER_DURATION(input->buffer));
}

static FusedStack *stack_clip(GstFusedClip *self, const FusedInput *input, const FusedChain *chain,
                              const GstFusedSourceInfo *source) {
  FusedStack *stack = fused_stack_new(&self->parent.step->output);
  FusedStackInput each = {.chain = {.op = self->read, .info = chain->info}, .slots = {0, 1}};
  for (const GList *link = self->ring.head; link; link = link->next, each.id++) {
    Stored *stored = link->data;
    if (self->pool_device && !stored->layout.located_on) /* the launch would report a failure */
      fused_buffer_layout_locate(&stored->layout, self->pool_device, NULL);
    each.chain.source = stored->layout;
    fused_stack_add(stack, &each,
                    &(FusedStackLabel){.buffer = stored->layout.buffer,
                                       .geometry = stored->geometry,
                                       .source = stored->source});
  }
  each.chain = *chain;
  /* The steps after the clip must find its last frame as later clips will have it. */
  if (self->reread && self->parent.parent.neighbours.count > 0 && !fusion_op_is_identity(chain->op))
    each.chain.op = fused_cache_fuse(&self->reread_cache, chain->op, self->reread);
  fused_stack_add(
      stack, &each,
      &(FusedStackLabel){.buffer = input->buffer, .geometry = input->geometry, .source = *source});
  return stack;
}

static gboolean store(GstFusedClip *self, const FusedChain *chain, const Stored *stored,
                      GError **error) {
  return fused_executor_run(self->parent.parent.executor, chain, &stored->layout, (FusedRun){0},
                            error);
}

/* The launch that makes the clip also stores its last frame, unless downstream drops the clip or
 * runs it elsewhere. `stored` is NULL if no later clip has that frame. */
static GstFlowReturn send_clip(GstFusedClip *self, FusedInput *input, const FusedChain *chain,
                               const GstFusedSourceInfo *source, const Stored *stored) {
  GstFusedElement *element = &self->parent.parent;
  FusedStack *stack = stack_clip(self, input, chain, source);
  FusedInput clip = {0};
  GError *error = NULL;
  if (stored)
    stack->copy = stored->layout;
  clip.buffer = fused_stack_close(stack, input->chain.info, &clip.chain, &clip.geometry);
  gst_buffer_copy_into(clip.buffer, input->buffer, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  g_autoptr(GstBuffer) owner = stored ? gst_buffer_ref(clip.buffer) : NULL;
  GstFlowReturn flow = fused_element_emit(element, &clip, self->parent.step, TRUE);
  fused_input_clear(&clip);
  if (!stored)
    return flow;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stack->copy_lock);
  if (!stack->is_copied && !store(self, chain, stored, &error))
    flow = fused_element_fail(element, error);
  stack->is_copied = TRUE;
  return flow;
}

/* After a clip, its first `hop` frames are in no other. */
static void hop(GstFusedClip *self, const Settings *settings) {
  for (guint i = 0; i < hop_of(settings) && !g_queue_is_empty(&self->ring); i++)
    free_stored(g_queue_pop_head(&self->ring));
  self->to_hop = hop_of(settings) - MIN(hop_of(settings), settings->frames);
}

static GstFlowReturn use_frame(GstFusedClip *self, FusedInput *input, const FusedChain *chain,
                               const GstFusedSourceInfo *source) {
  GstFusedElement *element = &self->parent.parent;
  const Settings *settings = (const Settings *)element->settings;
  const gboolean ends_clip = self->ring.length + 1 == settings->frames;
  Stored *stored = NULL;
  GError *error = NULL;
  GstFlowReturn flow = GST_FLOW_OK;
  if ((!ends_clip || hop_of(settings) < settings->frames) &&
      !(stored = new_stored(self, input, chain, source, &error)))
    return fused_element_fail(element, error);
  if (ends_clip)
    flow = send_clip(self, input, chain, source, stored);
  else if (!store(self, chain, stored, &error))
    flow = fused_element_fail(element, error);
  if (stored)
    g_queue_push_tail(&self->ring, stored);
  if (ends_clip)
    hop(self, settings);
  self->has_sent_clip |= ends_clip;
  if (flow == GST_FLOW_ERROR)
    start_anew(self);
  return flow;
}

static gboolean is_used(GstFusedClip *self, const Settings *settings) {
  if (self->to_stride > 0) {
    self->to_stride--;
    return FALSE;
  }
  self->to_stride = settings->stride - 1;
  if (self->to_hop == 0)
    return TRUE;
  self->to_hop--;
  return FALSE;
}

static GstFlowReturn process(GstFusedTransform *base, FusedInput *input) {
  GstFusedClip *self = (GstFusedClip *)base;
  GstFusedElement *element = &base->parent;
  const GstFusedSourceInfo source = describe_frame(self, input);
  self->frame_number++;
  element->is_discont |= GST_BUFFER_IS_DISCONT(input->buffer);
  if (!is_used(self, (const Settings *)element->settings))
    return GST_FLOW_OK;
  FusedChain chain = input->chain;
  if (!fusion_op_is_identity(self->adapt->op))
    chain.op = fused_cache_fuse(&self->cache, chain.op, self->adapt->op);
  chain.info = fused_element_foresee_info(element, fused_element_extend_info(element, chain.info));
  const GstFlowReturn flow = use_frame(self, input, &chain, &source);
  fused_chain_info_unref(chain.info);
  return flow;
}

static void warn_if_too_short(GstFusedClip *self) {
  const Settings *settings = (const Settings *)self->parent.parent.settings;
  if (!self->has_sent_clip && self->ring.length > 0)
    GST_ELEMENT_WARNING(self, STREAM, FAILED,
                        ("The stream gave no clip: it ended after %u of the %u frames of one",
                         self->ring.length, settings->frames),
                        (NULL));
}

static GstEvent *sink_event(GstFusedTransform *base, GstEvent *event) {
  GstFusedClip *self = (GstFusedClip *)base;
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
    start_anew(self);
  if (type == GST_EVENT_STREAM_START)
    self->has_sent_clip = FALSE;
  if (type == GST_EVENT_EOS)
    warn_if_too_short(self);
  return event;
}

static void stop(GstFusedTransform *base) {
  GstFusedClip *self = (GstFusedClip *)base;
  forget_slot(self);
  self->frame_number = 0;
  self->has_warned_of_fields = FALSE;
}

static void gst_fused_clip_class_init(GstFusedClipClass *klass) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Fused clips", "Filter/Video",
      "Gives the last frames of a stream as a batch, in the kernel of its fused neighbours",
      "The gst-fused authors");
  klass->parent.schema.size = sizeof(Settings);
  klass->transform_caps = transform_caps;
  klass->restrict_caps = restrict_caps;
  klass->keeps_caps = keeps_caps;
  klass->build_step = build_step;
  klass->commit = commit;
  klass->process = process;
  klass->sink_event = sink_event;
  klass->stop = stop;
  fused_class_add_property(klass, offsetof(Settings, frames),
                           g_param_spec_uint("frames", "Frames", "Slots in a clip", 1,
                                             FUSION_MAX_SLOTS, DEFAULT_FRAMES, FUSED_PARAM));
  fused_class_add_property(klass, offsetof(Settings, stride),
                           g_param_spec_uint("stride", "Stride", "Every n-th frame is used", 1,
                                             MAX_STEP, 1, FUSED_PARAM));
  fused_class_add_property(
      klass, offsetof(Settings, hop),
      g_param_spec_uint("hop", "Hop", "Used frames from one clip's start to the next (0: frames)",
                        0, MAX_STEP, 0, FUSED_PARAM));
}

static void gst_fused_clip_init(GstFusedClip *self) {
  GST_FUSED_ELEMENT(self)->wanted->options.stacks = TRUE;
}
