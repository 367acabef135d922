#include "meta/detections.h"

#include "meta/mtd.h"

#define LEAST_RESULTS 8
#define BYTES_A_RESULT 64

/* One result of the input, by its id. */
typedef struct {
  enum { REMOVED, DETECTION, OTHER } kind;
  GSList *related; /* the ids of the OTHERs that it is related to, either way round */
  guint round;     /* the last that reached it */
} Node;

/* A result on its way into an output buffer. */
typedef struct {
  guint id;
  const FusedShownBox *shown; /* a detection's appearances; else NULL */
  guint n_copies;
  int slot; /* the one by which another result would move, or -1 */
  guint first_copy;
} Kept;

struct FusedDetections {
  GstBuffer *buffer;
  GstAnalyticsRelationMeta *meta;
  GArray *unattached; /* of Kept: the results that belong to no detection */
  guint round, n_nodes;
  Node nodes[];
};

gboolean fused_meta_holds_detections(GType api) {
  return api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

void fused_detections_list(GstBuffer *buffer, GArray *regions) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  const GstAnalyticsMtdType type = gst_analytics_od_mtd_get_mtd_type();
  GstAnalyticsODMtd found;
  GstVideoRectangle box;
  float confidence = 0;
  for (gpointer state = NULL;
       meta && gst_analytics_relation_meta_iterate(meta, &state, type, &found);) {
    gst_analytics_od_mtd_get_location(&found, &box.x, &box.y, &box.w, &box.h, &confidence);
    const FusedRegion region = {.box = {box.x, box.y, box.w, box.h},
                                .origin = {FUSED_FROM_DETECTION, found.id},
                                .id = (int)found.id,
                                .type = gst_analytics_od_mtd_get_obj_type(&found),
                                .confidence = confidence};
    g_array_append_val(regions, region);
  }
}

void fused_detection_get_oriented(GstBuffer *buffer, guint id, GstFusedBox *box, double *angle) {
#if GST_CHECK_VERSION(1, 26, 0)
  const GstAnalyticsODMtd detection = {id, gst_buffer_get_analytics_relation_meta(buffer)};
  GstVideoRectangle own;
  float turn = 0;
  gst_analytics_od_mtd_get_oriented_location(&detection, &own.x, &own.y, &own.w, &own.h, &turn,
                                             NULL);
  *box = (GstFusedBox){own.x, own.y, own.w, own.h};
  *angle = turn;
#endif
}

static void link_to(FusedDetections *self, guint from, guint to) {
  if (to < self->n_nodes && from < self->n_nodes && self->nodes[to].kind == OTHER)
    self->nodes[from].related = g_slist_prepend(self->nodes[from].related, GUINT_TO_POINTER(to));
}

/* GStreamer keeps relations in a dense matrix, so this reads n squared bytes, once a frame. */
static void read_relations(FusedDetections *self) {
  GstAnalyticsMtd other;
  for (guint id = 0; id < self->n_nodes; id++)
    for (gpointer state = NULL; gst_analytics_relation_meta_get_direct_related(
             self->meta, id, GST_ANALYTICS_REL_TYPE_ANY, GST_ANALYTICS_MTD_TYPE_ANY, &state,
             &other);) {
      link_to(self, id, other.id);
      link_to(self, other.id, id);
    }
}

/* Appends the results that belong to those in `kept`, directly or through each other. */
static void add_related(FusedDetections *self, GArray *kept) {
  self->round++;
  for (guint i = 0; i < kept->len; i++) {
    const Kept owner = g_array_index(kept, Kept, i);
    for (const GSList *link = self->nodes[owner.id].related; link; link = link->next) {
      const Kept result = {.id = GPOINTER_TO_UINT(link->data), .slot = owner.slot};
      if (self->nodes[result.id].round != self->round)
        g_array_append_val(kept, result);
      self->nodes[result.id].round = self->round;
    }
  }
}

static void find_unattached(FusedDetections *self) {
  g_autoptr(GArray) attached = g_array_new(FALSE, FALSE, sizeof(Kept));
  for (guint id = 0; id < self->n_nodes; id++)
    if (self->nodes[id].kind == DETECTION)
      g_array_append_vals(attached, &(Kept){.id = id}, 1);
  add_related(self, attached);
  for (guint id = 0; id < self->n_nodes; id++)
    if (self->nodes[id].kind == OTHER && self->nodes[id].round != self->round)
      g_array_append_vals(self->unattached, &(Kept){.id = id}, 1);
}

FusedDetections *fused_detections_new(GstBuffer *buffer) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta)
    return NULL;
  const guint count = gst_analytics_relation_get_length(meta);
  FusedDetections *self = g_malloc0(sizeof *self + count * sizeof(Node));
  *self = (FusedDetections){.buffer = buffer,
                            .meta = meta,
                            .unattached = g_array_new(FALSE, FALSE, sizeof(Kept)),
                            .n_nodes = count};
  gboolean has_others = FALSE;
  for (guint id = 0; id < count; id++) {
    const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&(GstAnalyticsMtd){id, meta});
    if (type) /* a stock transform leaves a result that it drops, with no type */
      self->nodes[id].kind = type == gst_analytics_od_mtd_get_mtd_type() ? DETECTION : OTHER;
    has_others |= self->nodes[id].kind == OTHER;
  }
  if (has_others) {
    read_relations(self);
    find_unattached(self);
  }
  return self;
}

void fused_detections_free(FusedDetections *detections) {
  for (guint id = 0; id < detections->n_nodes; id++)
    g_slist_free(detections->nodes[id].related);
  g_array_unref(detections->unattached);
  g_free(detections);
}

static int compare_ids(gconstpointer a, gconstpointer b) {
  const guint first = ((const Kept *)a)->id, second = ((const Kept *)b)->id;
  return (first > second) - (first < second);
}

/* In the input's order, so that ids stay as they are if nothing is dropped. A mask cannot be
 * clipped, and would reach into other slots of a batch unless its own was cut for it. */
static GArray *list_kept(FusedDetections *self, const FusedStep *step, const FusedShownBox *shown,
                         guint n_shown) {
  const int only_slot = step->input.slots == 1 && step->output.slots == 1 ? 0 : -1;
  GArray *kept = g_array_new(FALSE, FALSE, sizeof(Kept));
  for (guint i = 0; i < n_shown; i++) {
    const Kept detection = {.id = shown[i].origin.index,
                            .shown = &shown[i],
                            .slot = shown[i].is_own_slot ? shown[i].slot : only_slot};
    if (i == 0 || shown[i - 1].origin.index != detection.id)
      g_array_append_val(kept, detection);
    g_array_index(kept, Kept, kept->len - 1).n_copies++;
  }
  add_related(self, kept);
  for (guint i = 0; i < self->unattached->len; i++)
    g_array_append_vals(
        kept, &(Kept){.id = g_array_index(self->unattached, Kept, i).id, .slot = only_slot}, 1);
  g_array_sort(kept, compare_ids);
  return kept;
}

/* The meta grows by the size that it began with, and copies its whole matrix each time. So it is
 * made to measure, and does not stay in a pool. */
static GstAnalyticsRelationMeta *ensure_meta(GstBuffer *buffer, gsize results) {
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta && (gst_analytics_relation_get_length(meta) > 0 ||
               GST_META_FLAG_IS_SET(meta, GST_META_FLAG_LOCKED)))
    return meta;
  if (meta)
    gst_buffer_remove_meta(buffer, (GstMeta *)meta);
  results = MAX(results, LEAST_RESULTS);
  meta = gst_buffer_add_analytics_relation_meta_full(
      buffer, &(GstAnalyticsRelationMetaInitParams){results, results * BYTES_A_RESULT});
  GST_META_FLAG_UNSET(meta, GST_META_FLAG_POOLED);
  return meta;
}

static void copy_kept(const FusedDetections *self, const FusedMtdTarget *target, Kept *kept) {
  GstAnalyticsMtd original = {kept->id, self->meta}, copy;
  kept->first_copy = gst_analytics_relation_get_length(target->meta);
  if (!kept->shown)
    kept->n_copies = fused_mtd_copy_result(target, &original, kept->slot, &copy);
  for (guint i = 0; kept->shown && i < kept->n_copies; i++)
    fused_mtd_copy_detection(target, &original, &kept->shown[i], &copy);
}

/* Of detections that appear several times, only the copies that share a slot are related. */
static void relate(GstAnalyticsRelationMeta *meta, GstAnalyticsRelTypes relation, const Kept *a,
                   const Kept *b) {
  const gboolean by_slot = a->shown && b->shown && MAX(a->n_copies, b->n_copies) > 1;
  for (guint i = 0; i < a->n_copies; i++)
    for (guint j = 0; j < b->n_copies; j++)
      if (!by_slot || a->shown[i].slot == b->shown[j].slot)
        gst_analytics_relation_meta_set_relation(meta, relation, a->first_copy + i,
                                                 b->first_copy + j);
}

void fused_detections_map(FusedDetections *detections, const FusedStep *step,
                          const FusedShownBox *shown, guint n_shown, GstBuffer *to) {
  g_autoptr(GArray) list = list_kept(detections, step, shown, n_shown);
  Kept *kept = (Kept *)list->data;
  gsize results = 0;
  for (guint i = 0; i < list->len; i++)
    results += MAX(kept[i].n_copies, 1);
  const FusedMtdTarget target = {step, detections->buffer, to, ensure_meta(to, results)};
  for (guint i = 0; i < list->len; i++)
    copy_kept(detections, &target, &kept[i]);
  for (guint i = 0; i < list->len; i++)
    for (guint j = 0; j < list->len; j++) {
      const GstAnalyticsRelTypes relation =
          gst_analytics_relation_meta_get_relation(detections->meta, kept[i].id, kept[j].id);
      if (relation)
        relate(target.meta, relation, &kept[i], &kept[j]);
    }
}
