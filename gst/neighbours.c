/* The walk along the pads. The allocation meta alone would also come back through a queue or an
 * in-place filter. */
#include "element.h"

#define MAX_PADS 1024 /* a pipeline may hold a loop */

static const char *const plumbing[] = {"capsfilter",      "identity",  "tee",
                                       "valve",           "funnel",    "input-selector",
                                       "output-selector", "videorate", NULL};
/* These strip the allocation meta unless they are passing buffers through. */
static const char *const converters[] = {"videoconvert", "videoscale", "videoconvertscale", NULL};

typedef struct {
  gboolean passes_converters;
  GQueue srcpads; /* still to follow */
  GPtrArray *found;
} Walk;

static gboolean is_transparent(const Walk *walk, GstElement *element) {
  GstElementFactory *factory = gst_element_get_factory(element);
  return factory &&
         (g_strv_contains(plumbing, GST_OBJECT_NAME(factory)) ||
          (walk->passes_converters && g_strv_contains(converters, GST_OBJECT_NAME(factory))));
}

static gboolean push_pad(GstElement *element, GstPad *pad, gpointer pads) {
  g_queue_push_tail(pads, gst_object_ref(pad));
  return TRUE;
}

/* Queues the source pads beyond `sinkpad`, or notes the neighbour. FALSE if it is neither. */
static gboolean visit(Walk *walk, GstPad *sinkpad) {
  if (GST_IS_PROXY_PAD(sinkpad)) {
    GstProxyPad *inner = gst_proxy_pad_get_internal(GST_PROXY_PAD(sinkpad));
    if (inner)
      g_queue_push_tail(&walk->srcpads, inner);
    return inner != NULL;
  }
  g_autoptr(GstElement) element = gst_pad_get_parent_element(sinkpad);
  if (element && GST_IS_FUSED_ELEMENT(element)) {
    g_ptr_array_add(walk->found, g_steal_pointer(&element));
    return TRUE;
  }
  if (!element || !is_transparent(walk, element))
    return FALSE;
  gst_element_foreach_src_pad(element, push_pad, &walk->srcpads);
  return TRUE;
}

/* Returns whether every branch ends in a fused element. */
static gboolean walk_from(Walk *walk, GstPad *srcpad) {
  gboolean all_fused = TRUE;
  walk->found = g_ptr_array_new_with_free_func(gst_object_unref);
  g_queue_push_tail(&walk->srcpads, gst_object_ref(srcpad));
  for (int seen = 0; seen < MAX_PADS && !g_queue_is_empty(&walk->srcpads); seen++) {
    g_autoptr(GstPad) pad = g_queue_pop_head(&walk->srcpads);
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    all_fused &= !peer || visit(walk, peer);
  }
  all_fused &= g_queue_is_empty(&walk->srcpads);
  g_queue_clear_full(&walk->srcpads, gst_object_unref);
  return all_fused;
}

guint fused_find_neighbours(GstPad *srcpad, FusedWishes neighbours[FUSED_MAX_NEIGHBOURS]) {
  Walk walk = {.passes_converters = TRUE};
  const gboolean all_fused = walk_from(&walk, srcpad);
  g_autoptr(GPtrArray) found = walk.found;
  if (!all_fused || found->len > FUSED_MAX_NEIGHBOURS)
    return 0;
  for (guint i = 0; i < found->len; i++)
    neighbours[i] = fused_element_wishes(found->pdata[i]);
  return found->len;
}

GPtrArray *fused_find_receivers(GstPad *srcpad) {
  Walk walk = {0};
  walk_from(&walk, srcpad);
  return walk.found;
}
