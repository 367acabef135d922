#include "chain/stack.h"

#include "meta/frames.h"
#include "meta/geometry.h"
#include "meta/roi.h"
#include "meta/stats.h"

FusedStack *fused_stack_new(const FusionPicture *picture) {
  FusedStack *stack = g_new0(FusedStack, 1);
  stack->picture = *picture;
  stack->inputs = g_array_sized_new(FALSE, FALSE, sizeof(FusedStackInput), picture->slots);
  g_mutex_init(&stack->copy_lock);
  stack->buffer = gst_buffer_new();
  stack->geometry = fused_geometry_new_stacked(picture);
  stack->stats = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  return stack;
}

static void free_stack(gpointer data) {
  FusedStack *stack = data;
  for (guint i = 0; i < stack->inputs->len; i++)
    fused_chain_release(&fused_stack_input(stack, i)->chain);
  g_array_unref(stack->inputs);
  g_mutex_clear(&stack->copy_lock);
  g_free(stack);
}

static void add_boxes(FusedStack *stack, const FusedStackInput *input, GstBuffer *buffer) {
  FusionPicture so_far = stack->picture;
  so_far.slots = stack->n_used + input->slots.count;
  g_autoptr(FusedStep) step =
      fused_step_new_placed(NULL, fusion_op_output(input->chain.op), &so_far);
  for (int i = 0; i < input->slots.count; i++)
    step->placements[stack->n_used + i] =
        fused_placement_shifted(input->slots.first + i, 0, 0, &so_far);
  g_autoptr(FusedBoxes) boxes = fused_boxes_new(buffer, step);
  fused_boxes_map(boxes, step, stack->buffer);
}

static gboolean has_boxes(GstBuffer *buffer) {
  gpointer state = NULL;
  for (const GstMeta *meta = NULL; (meta = gst_buffer_iterate_meta(buffer, &state));)
    if (fused_meta_holds_boxes(meta->info->api))
      return TRUE;
  return FALSE;
}

gboolean fused_stack_takes_metas_of(GstBuffer *buffer) {
  return fused_records_get(buffer, FUSED_STATS) || has_boxes(buffer);
}

void fused_stack_add(FusedStack *stack, const FusedStackInput *input,
                     const FusedStackLabel *label) {
  FusedStackInput kept = *input;
  GBytes *stats = label->buffer ? fused_records_get(label->buffer, FUSED_STATS) : NULL;
  if (label->is_more)
    kept.chain.n_measurements = 0;
  else if (stats)
    g_ptr_array_add(stack->stats, g_bytes_ref(stats));
  fused_chain_retain(&kept.chain);
  g_array_append_val(stack->inputs, kept);

  fused_geometry_stack(&stack->geometry, stack->n_used, label->geometry, input->slots,
                       &label->source);
  if (label->buffer && has_boxes(label->buffer))
    add_boxes(stack, input, label->buffer);
  if (label->frame)
    fused_frames_add(stack->buffer, label->source.source_id, label->frame);
  stack->n_used += input->slots.count;
}

GstBuffer *fused_stack_close(FusedStack *stack, FusedChainInfo *info, FusedChain *chain,
                             GBytes **geometry) {
  static gsize owner;
  if (g_once_init_enter(&owner))
    g_once_init_leave(&owner, g_quark_from_static_string("fused-stack"));
  GstBuffer *buffer = g_steal_pointer(&stack->buffer);
  g_autoptr(GPtrArray) lists = g_steal_pointer(&stack->stats);
  g_autoptr(GBytes) stats = fused_stats_join((GBytes **)lists->pdata, lists->len);
  fused_records_set(buffer, FUSED_STATS, stats);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(buffer), owner, stack, free_stack);
  *geometry = fused_stages_finish(&stack->geometry);
  *chain = (FusedChain){
      .source = {.buffer = buffer, .picture = stack->picture}, .stack = stack, .info = info};
  return buffer;
}
