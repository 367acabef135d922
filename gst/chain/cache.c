#include "chain/cache.h"

#include "chain/deferred-memory.h"
#include "errors.h"
#include "meta/geometry.h"

/* Points `slot` at a new reference to `value`, which may be NULL. */
#define REPLACE(slot, value, ref, unref)                                                           \
  do {                                                                                             \
    gpointer replacement = (value) ? ref(value) : NULL;                                            \
    g_clear_pointer(&(slot), unref);                                                               \
    (slot) = replacement;                                                                          \
  } while (0)

static FusedChainInfo *source_info(FusedCache *cache, GstMemory *memory) {
  FusedChainInfo *info = cache->source_info;
  if (info && (memory ? fused_device_holds(info->device, memory) : !info->device))
    return info;
  cache->source_info = fused_chain_info_new(memory);
  g_clear_pointer(&info, fused_chain_info_unref);
  return cache->source_info;
}

static FusionOp *new_read(const FusedBufferLayout *layout, gboolean is_interlaced, GError **error) {
  g_autoptr(FusionOp) read =
      fusion_op_new_read(&layout->picture, layout->left, layout->top, is_interlaced, error);
  if (!read || !layout->format || layout->format->written == layout->format)
    return g_steal_pointer(&read);
  FusionPicture seen = layout->picture;
  seen.format = layout->format->written->core;
  g_autoptr(FusionOp) convert = fusion_op_new_convert(&layout->picture, &seen, NULL, NULL);
  return fusion_fuse((FusionOp *[]){read, convert}, 2);
}

static FusionOp *read_op(FusedCache *cache, const FusedBufferLayout *layout, GError **error) {
  const gboolean is_interlaced =
      GST_BUFFER_FLAG_IS_SET(layout->buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  if (!cache->read || cache->read_left != layout->left || cache->read_top != layout->top ||
      cache->read_is_interlaced != is_interlaced ||
      fusion_op_input(cache->read)->interlacing != layout->picture.interlacing ||
      !fusion_picture_equal(fusion_op_input(cache->read), &layout->picture)) {
    g_clear_pointer(&cache->read, fusion_op_unref);
    cache->read = new_read(layout, is_interlaced, error);
    cache->read_is_interlaced = is_interlaced;
    cache->read_left = layout->left;
    cache->read_top = layout->top;
  }
  return cache->read;
}

/* Why a deferred frame must be read like any other, which computes it; NULL if it need not. */
static const char *why_not_extend(const FusedChain *chain, const FusedExecOptions *options,
                                  GstBuffer *buffer, const FusedCaps *caps) {
  if (chain->n_measurements == FUSED_MAX_MEASUREMENTS)
    return "it has as many measurements as a chain can";
  for (guint i = 0; options->stacks && i < chain->n_measurements; i++)
    if (fused_measurement_has_slot_histories(chain->measurements[i]))
      return "it measures the motion of several sources";
  if (options->stacks && chain->stack)
    return "it has a stack already";
  if (fused_exec_options_conflict(&chain->info->options, options) &&
      fusion_picture_check_storable(&caps->picture, NULL))
    return "it has another backend or cuda-device-id";
  if (!fusion_picture_equal(fusion_op_output(chain->op), &caps->picture) ||
      fused_caps_are_read_only(caps))
    return "the caps describe another picture";
  return gst_buffer_get_video_crop_meta(buffer) ? "it has gained a crop meta" : NULL;
}

/* A buffer that is too large can still be read, and may be meant. */
static void warn_of_bayer_depth(FusedCache *cache, GstElement *element, GstBuffer *buffer,
                                const FusedCaps *caps) {
  g_autoptr(GError) warning = NULL;
  if (cache->has_warned_of_depth || fused_buffer_check_bayer_depth(buffer, caps, &warning))
    return;
  cache->has_warned_of_depth = TRUE;
  fused_post_error(element, GST_MESSAGE_WARNING, warning);
}

gboolean fused_cache_open_chain(FusedCache *cache, GstElement *element,
                                const FusedExecOptions *options, GstBuffer *buffer,
                                const FusedCaps *caps, FusedChain *chain, GError **error) {
  const FusedChain *deferred = fused_deferred_peek(buffer);
  const char *reason = deferred ? why_not_extend(deferred, options, buffer, caps) : NULL;
  if (deferred && !reason) {
    *chain = *deferred;
    return TRUE;
  }
  if (reason)
    GST_DEBUG_OBJECT(element, "not extending %s: %s", deferred->info->elements, reason);
  if (!fused_cache_start_chain(cache, buffer, caps, chain, error))
    return FALSE;
  warn_of_bayer_depth(cache, element, buffer, caps);
  return TRUE;
}

gboolean fused_cache_start_chain(FusedCache *cache, GstBuffer *buffer, const FusedCaps *caps,
                                 FusedChain *chain, GError **error) {
  if (!fused_buffer_layout_init(&chain->source, buffer, caps, error))
    return FALSE;
  chain->source_caps = NULL;
  chain->stack = NULL;
  chain->n_measurements = 0;
  chain->info = source_info(cache, fused_buffer_layout_memory(&chain->source));
  chain->op = read_op(cache, &chain->source, error);
  return chain->op != NULL;
}

FusedChainInfo *fused_cache_extend_info(FusedCache *cache, FusedChainInfo *upstream,
                                        GstElement *element, const FusedExecOptions *options,
                                        FusedDevice *device) {
  if (cache->info_in != upstream) {
    g_autofree char *name = gst_element_get_name(element);
    REPLACE(cache->info_in, upstream, fused_chain_info_ref, fused_chain_info_unref);
    g_clear_pointer(&cache->info_out, fused_chain_info_unref);
    cache->info_out = fused_chain_info_extend(upstream, name, options, device);
    GST_DEBUG_OBJECT(element, "the chain so far is %s", cache->info_out->elements);
  }
  return cache->info_out;
}

void fused_cache_forget_info(FusedCache *cache) {
  g_clear_pointer(&cache->info_in, fused_chain_info_unref);
}

FusionOp *fused_cache_fuse(FusedCache *cache, FusionOp *upstream, FusionOp *own) {
  if (!upstream)
    return own;
  if (cache->op_in != upstream || cache->op_own != own) {
    FusionOp *const ops[] = {upstream, own};
    REPLACE(cache->op_in, upstream, fusion_op_ref, fusion_op_unref);
    REPLACE(cache->op_own, own, fusion_op_ref, fusion_op_unref);
    g_clear_pointer(&cache->op_out, fusion_op_unref);
    cache->op_out = fusion_fuse(ops, G_N_ELEMENTS(ops));
  }
  return cache->op_out;
}

GBytes *fused_cache_geometry(FusedCache *cache, FusedStep *step, GBytes *upstream) {
  if (!step->is_placed)
    return upstream;
  if (cache->geometry_step != step || cache->geometry_in != upstream) {
    REPLACE(cache->geometry_step, step, fused_step_ref, fused_step_unref);
    REPLACE(cache->geometry_in, upstream, g_bytes_ref, g_bytes_unref);
    g_clear_pointer(&cache->geometry_out, g_bytes_unref);
    cache->geometry_out = fused_geometry_compose(upstream, step);
  }
  return cache->geometry_out;
}

void fused_cache_clear(FusedCache *cache) {
  cache->has_warned_of_depth = FALSE;
  g_clear_pointer(&cache->source_info, fused_chain_info_unref);
  g_clear_pointer(&cache->info_in, fused_chain_info_unref);
  g_clear_pointer(&cache->info_out, fused_chain_info_unref);
  g_clear_pointer(&cache->read, fusion_op_unref);
  g_clear_pointer(&cache->op_in, fusion_op_unref);
  g_clear_pointer(&cache->op_own, fusion_op_unref);
  g_clear_pointer(&cache->op_out, fusion_op_unref);
  g_clear_pointer(&cache->geometry_step, fused_step_unref);
  g_clear_pointer(&cache->geometry_in, g_bytes_unref);
  g_clear_pointer(&cache->geometry_out, g_bytes_unref);
}
