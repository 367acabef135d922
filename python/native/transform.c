#include "transform.h"

#include "chain.h"
#include "gst/meta/box-list.h"

#include <gst/video/video.h>

#define BACKLOG_POLL_MICROSECONDS 200

struct Transform {
  GstElement *chain;
  GstElement *cutter;          /* borrowed: the element that takes the boxes, or NULL */
  const GstMetaInfo *box_list; /* NULL if boxes must be ROI metas */
  GstBus *bus;
  GstPad *inlet, *outlet;
  GpuBacklog *backlog;
  GstCaps *caps;   /* of the latest frame */
  GThread *caller; /* atomic; set while a frame is pushed, and only that thread uses the rest */
  GPtrArray *tensors;
  gboolean had_gap, has_warned_of_rounding;
  GError *error;
};

static Transform *transform_of(GstPad *outlet) {
  Transform *transform = gst_pad_get_element_private(outlet);
  return g_atomic_pointer_get(&transform->caller) == g_thread_self() ? transform : NULL;
}

static GstFlowReturn take_tensor(GstPad *pad, GstObject *parent, GstBuffer *given) {
  g_autoptr(GstBuffer) buffer = given;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  Transform *transform = transform_of(pad);
  Tensor *tensor = transform && caps && !transform->error
                       ? tensor_new(buffer, caps, transform->backlog, &transform->error)
                       : NULL;
  if (!tensor)
    return GST_FLOW_ERROR;
  g_ptr_array_add(transform->tensors, tensor);
  return GST_FLOW_OK;
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  Transform *transform = transform_of(pad);
  if (transform && GST_EVENT_TYPE(event) == GST_EVENT_GAP)
    transform->had_gap = TRUE;
  gst_event_unref(event);
  return TRUE;
}

static gboolean has_roi_type(GstElement *element) {
  g_autofree char *type = NULL;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "roi-type"))
    g_object_get(element, "roi-type", &type, NULL);
  return type && *type;
}

static gboolean may_read_boxes(GstElement *element) {
  return chain_is_fused(element) ? has_roi_type(element) : !has_type(element, "GstCapsFilter");
}

static gboolean remove_if_box(GstBuffer *buffer, GstMeta **meta, gpointer box_api) {
  if ((*meta)->info->api == *(GType *)box_api)
    *meta = NULL;
  return TRUE;
}

static GstPadProbeReturn drop_boxes(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  GType box_api = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  if (gst_buffer_is_writable(info->data))
    gst_buffer_foreach_meta(info->data, remove_if_box, &box_api);
  return GST_PAD_PROBE_OK;
}

/* Every box is meant, whatever type the text names. Returns the element, borrowed. */
static GstElement *prepare_for_boxes(GstElement *chain, guint slots, gboolean *is_only_reader,
                                     GError **error) {
  g_autoptr(GPtrArray) elements = chain_list_elements(chain);
  GstElement *cutter = NULL;
  guint n_readers = 0;
  for (guint i = 0; i < elements->len; i++) {
    n_readers += may_read_boxes(elements->pdata[i]);
    if (!cutter && has_roi_type(elements->pdata[i]))
      cutter = elements->pdata[i];
  }
  if (!cutter) {
    (void)FAIL(error, "the chain takes no boxes; give its fusedcropresize or fusedwarp roi-type=*");
    return NULL;
  }
  g_object_set(cutter, "roi-type", "*", "batch-size", slots, NULL);
  *is_only_reader = n_readers == 1 && chain_is_fused(cutter);
  /* A Batch shows no boxes, and each later element would copy them all. */
  g_autoptr(GstPad) output = gst_element_get_static_pad(cutter, "src");
  if (*is_only_reader)
    gst_pad_add_probe(output, GST_PAD_PROBE_TYPE_BUFFER, drop_boxes, NULL, NULL);
  return cutter;
}

Transform *transform_new(const char *text, int device, guint slots, GError **error) {
  g_autoptr(GstElement) chain = chain_new(text, device, error);
  gboolean is_only_reader = FALSE;
  GstElement *cutter =
      chain && slots > 0 ? prepare_for_boxes(chain, slots, &is_only_reader, error) : NULL;
  if (!chain || (slots > 0 && !cutter))
    return NULL;
  Transform *transform = g_new0(Transform, 1);
  transform->chain = g_steal_pointer(&chain);
  transform->cutter = cutter;
  if (is_only_reader && chain_starts_with(cutter))
    transform->box_list = gst_meta_get_info(FUSED_BOX_LIST_NAME);
  transform->bus = gst_bus_new();
  transform->backlog = gpu_backlog_new();
  transform->inlet = gst_object_ref_sink(gst_pad_new("inlet", GST_PAD_SRC));
  transform->outlet = chain_new_outlet(device, take_tensor, take_event, transform);
  g_autoptr(GstPad) input = gst_element_get_static_pad(transform->chain, "sink");
  g_autoptr(GstPad) output = gst_element_get_static_pad(transform->chain, "src");
  gst_element_set_bus(transform->chain, transform->bus);
  gst_pad_set_active(transform->inlet, TRUE);
  gst_pad_link_full(transform->inlet, input, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(output, transform->outlet, GST_PAD_LINK_CHECK_NOTHING);
  if (gst_element_set_state(transform->chain, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    chain_explain_failure(transform->bus, "the chain does not start", error);
    transform_free(transform);
    return NULL;
  }
  gst_pad_push_event(transform->inlet, gst_event_new_stream_start("frames"));
  return transform;
}

void transform_free(Transform *transform) {
  gst_element_set_state(transform->chain, GST_STATE_NULL);
  gst_bus_set_flushing(transform->bus, TRUE); /* messages refer to the chain */
  gst_object_unref(transform->chain);
  gst_object_unref(transform->bus);
  gst_object_unref(transform->inlet);
  gst_object_unref(transform->outlet);
  gpu_backlog_unref(transform->backlog);
  gst_clear_caps(&transform->caps);
  g_free(transform);
}

static void announce_caps(Transform *transform, GstCaps *caps) {
  const gboolean is_first = !transform->caps;
  if (!is_first && (caps == transform->caps || gst_caps_is_equal(caps, transform->caps)))
    return;
  gst_caps_replace(&transform->caps, caps);
  gst_pad_push_event(transform->inlet, gst_event_new_caps(caps));
  if (is_first) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(transform->inlet, gst_event_new_segment(&segment));
  }
}

/* The frame's pixels, with the metas that say where they lie, and `regions`. */
static GstBuffer *with_regions(const Transform *transform, GstBuffer *frame,
                               const Regions *regions) {
  const GstMeta *layout[] = {gst_buffer_get_meta(frame, GST_VIDEO_META_API_TYPE),
                             gst_buffer_get_meta(frame, GST_VIDEO_CROP_META_API_TYPE)};
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_copy_into(buffer, frame,
                       GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS | GST_BUFFER_COPY_MEMORY,
                       0, -1);
  gst_buffer_add_parent_buffer_meta(buffer, frame);
  for (gsize i = 0; i < G_N_ELEMENTS(layout); i++)
    if (layout[i])
      layout[i]->info->transform_func(buffer, (GstMeta *)layout[i], frame,
                                      g_quark_from_static_string("gst-copy"),
                                      &(GstMetaTransformCopy){.size = -1});
  if (transform->box_list && !regions->param)
    regions_attach_as_list(regions, transform->box_list, buffer);
  else
    regions_attach(regions, buffer);
  return buffer;
}

static void warn_of_rounding(Transform *transform, const Regions *regions) {
  g_autoptr(GError) warning = NULL;
  if (transform->has_warned_of_rounding || regions_check_rounding(regions, &warning))
    return;
  transform->has_warned_of_rounding = TRUE;
  gst_bus_post(transform->bus, gst_message_new_warning(NULL, warning, NULL));
}

GPtrArray *transform_run(Transform *transform, GstSample *frame, const Regions *regions,
                         GError **error) {
  g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify)tensor_unref);
  GstBuffer *buffer = gst_sample_get_buffer(frame);
  if (regions && !regions_suit(regions, transform->cutter, error))
    return NULL;
  if (regions)
    warn_of_rounding(transform, regions);
  while (gpu_backlog_is_full(transform->backlog))
    g_usleep(BACKLOG_POLL_MICROSECONDS);
  transform->tensors = tensors;
  transform->had_gap = FALSE;
  g_atomic_pointer_set(&transform->caller, g_thread_self());
  announce_caps(transform, gst_sample_get_caps(frame));
  const GstFlowReturn flow =
      gst_pad_push(transform->inlet,
                   regions ? with_regions(transform, buffer, regions) : gst_buffer_ref(buffer));
  g_atomic_pointer_set(&transform->caller, NULL);
  if (transform->error) {
    g_propagate_error(error, g_steal_pointer(&transform->error));
  } else if (flow != GST_FLOW_OK) {
    g_autofree char *caps = gst_caps_to_string(transform->caps);
    g_autofree char *fallback =
        g_strdup_printf("the chain fails with %s on %s", gst_flow_get_name(flow), caps);
    chain_explain_failure(transform->bus, fallback, error);
  } else if (tensors->len > 0 || transform->had_gap ||
             FAIL(error, "the chain holds the frame back, as a queue or a fusedclip does")) {
    return g_steal_pointer(&tensors);
  }
  return NULL;
}

char *transform_next_warning(Transform *transform) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(transform->bus, GST_MESSAGE_WARNING);
  return message ? chain_describe_message(message) : NULL;
}
