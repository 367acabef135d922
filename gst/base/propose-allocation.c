/* GstFusedTransform's answer to upstream's allocation query. */
#include "base/proposal.h"
#include "base/transform-private.h"
#include "meta/transform.h"

static gboolean passes_buffers(GstFusedTransform *self, const GstCaps *caps) {
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->sinkpad);
  return current && gst_caps_is_equal(current, caps) && fusion_op_is_identity(self->step->op) &&
         self->parent.negotiated.in.cuda == self->parent.negotiated.out.cuda &&
         !self->visible_width && !fused_caps_are_read_only(&self->parent.negotiated.in);
}

/* Upstream's buffers go on as they are, so it should get downstream's pool. What downstream says
 * about memory metas is not ours to promise. */
static void forward(GstFusedTransform *self, GstQuery *query) {
  GST_DEBUG_OBJECT(self, "buffers pass through, so the allocation query does too");
  gst_pad_peer_query(self->parent.srcpad, query);
  for (guint i = gst_query_get_n_allocation_metas(query); i > 0; i--) {
    const GType api = gst_query_parse_nth_allocation_meta(query, i - 1, NULL);
    if (api == GST_VIDEO_CROP_META_API_TYPE || fused_meta_describes_memory(api))
      gst_query_remove_nth_allocation_meta(query, i - 1);
  }
}

gboolean fused_transform_propose_allocation(GstFusedTransform *self, GstQuery *query) {
  GstFusedElement *element = &self->parent;
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || fused_transform_catch_up(self) != GST_FLOW_OK)
    return FALSE;
  if (passes_buffers(self, caps))
    forward(self, query);
  /* Each deferred frame holds its source. A forwarded query has downstream's count already. */
  const gboolean holds_sources = element->settings->fuse && element->neighbours.count > 0 &&
                                 gst_query_get_n_allocation_pools(query) == 0;
  return fused_element_propose_allocation(element, query,
                                          holds_sources ? element->allocation.min_buffers : 0);
}
