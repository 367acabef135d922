/* The walk along the pads. The allocation meta alone would also come back through a queue or an
 * in-place filter. */
#include "element.h"

#define MAX_PADS 1024 /* a pipeline may hold a loop */

/* The converters strip the allocation meta unless they are passing buffers through. */
static const char *const transparent_factories[] = {"capsfilter",
                                                    "identity",
                                                    "tee",
                                                    "valve",
                                                    "funnel",
                                                    "input-selector",
                                                    "output-selector",
                                                    "videorate",
                                                    "videoconvert",
                                                    "videoscale",
                                                    "videoconvertscale",
                                                    NULL};

static gboolean is_transparent(GstElement *element) {
  GstElementFactory *factory = gst_element_get_factory(element);
  return factory && g_strv_contains(transparent_factories, GST_OBJECT_NAME(factory));
}

static gboolean push_pad(GstElement *element, GstPad *pad, gpointer pads) {
  g_queue_push_tail(pads, gst_object_ref(pad));
  return TRUE;
}

/* Queues the source pads beyond `sinkpad`, or notes the neighbour. FALSE if it is neither. */
static gboolean visit(GstPad *sinkpad, GQueue *srcpads, FusedWishes *neighbours, guint *count) {
  if (GST_IS_PROXY_PAD(sinkpad)) {
    GstProxyPad *inner = gst_proxy_pad_get_internal(GST_PROXY_PAD(sinkpad));
    if (inner)
      g_queue_push_tail(srcpads, inner);
    return inner != NULL;
  }
  g_autoptr(GstElement) element = gst_pad_get_parent_element(sinkpad);
  if (element && GST_IS_FUSED_ELEMENT(element) && *count < FUSED_MAX_NEIGHBOURS) {
    neighbours[(*count)++] = fused_element_wishes(GST_FUSED_ELEMENT(element));
    return TRUE;
  }
  if (!element || !is_transparent(element))
    return FALSE;
  gst_element_foreach_src_pad(element, push_pad, srcpads);
  return TRUE;
}

guint fused_find_neighbours(GstPad *srcpad, FusedWishes neighbours[FUSED_MAX_NEIGHBOURS]) {
  GQueue srcpads = G_QUEUE_INIT;
  gboolean all_fused = TRUE;
  guint count = 0;
  g_queue_push_tail(&srcpads, gst_object_ref(srcpad));
  for (int seen = 0; all_fused && !g_queue_is_empty(&srcpads); seen++) {
    g_autoptr(GstPad) pad = g_queue_pop_head(&srcpads);
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    all_fused = seen < MAX_PADS && (!peer || visit(peer, &srcpads, neighbours, &count));
  }
  g_queue_clear_full(&srcpads, gst_object_unref);
  return all_fused ? count : 0;
}
