#include "meta/geometry.h"

#include "meta/foreign.h"
#include "meta/witness.h"

G_STATIC_ASSERT(sizeof(GstFusedGeometry) == 104);
G_STATIC_ASSERT(sizeof(GstFusedSourceInfo) == 48);

static GstFusedGeometry record_of_whole(int width, int height) {
  return (GstFusedGeometry){.valid = TRUE,
                            .region_id = -1,
                            .width = width,
                            .height = height,
                            .source_width = width,
                            .source_height = height,
                            .to_source = {1, 0, 0, 0, 1, 0},
                            .picture = {0, 0, width, height}};
}

/* For records that are not shared yet. */
static GstFusedGeometry *writable_at(GBytes *records, int slot) {
  return (GstFusedGeometry *)fused_geometry_at(records, slot);
}

static GstFusedSourceInfo *writable_source_at(GBytes *records, int slot) {
  return (GstFusedSourceInfo *)fused_geometry_source_at(records, slot);
}

static void place_record(GstFusedGeometry *record, const FusedPlacement *placement) {
  const double *inner = placement->to_input;
  for (double *row = record->to_source; row < record->to_source + 6; row += 3) {
    const double x = row[0], y = row[1];
    row[0] = x * inner[0] + y * inner[3];
    row[1] = x * inner[1] + y * inner[4];
    row[2] += x * inner[2] + y * inner[5];
  }
  if (placement->region_id != -1 || placement->origin.kind != FUSED_FROM_SETTINGS)
    record->region_id = placement->region_id;
}

/* `record` still has the affine map from before the placement. */
static void place_warped(FusedGeometryDraft *draft, GstFusedGeometry *record,
                         const FusedPlacement *placement, const GstFusedWarp *earlier) {
  const GstFusedWarp inner = fused_warp_of_map(placement->to_input);
  const GstFusedWarp outer = fused_warp_of_map(record->to_source);
  const GstFusedWarp *warp = fused_stages_attach(
      draft, record, placement->warp ? placement->warp : &inner, earlier ? earlier : &outer);
  place_record(record, placement);
  fused_warp_tangent(warp, record->width / 2.0, record->height / 2.0, record->to_source);
}

/* Finds the first slot of each slot's frame. Notes there whether a later buffer shows that frame.
 */
static void list_frames(GBytes *geometry, const FusedStep *step, int *frames, gboolean *is_open) {
  for (int slot = 0; slot < step->input.slots; slot++) {
    const GstFusedSourceInfo *info = fused_geometry_source_at(geometry, slot);
    const GstFusedSourceInfo *before = slot ? fused_geometry_source_at(geometry, slot - 1) : NULL;
    const gboolean is_valid = fused_geometry_at(geometry, slot)->valid;
    const gboolean goes_on = is_valid && before && !before->is_last &&
                             before->source_id == info->source_id &&
                             before->frame_number == info->frame_number;
    frames[slot] = goes_on ? frames[slot - 1] : slot;
    is_open[frames[slot]] = !info->is_last;
  }
  for (int slot = 0; slot < step->input.slots; slot++)
    is_open[frames[slot]] |= fused_step_shows_later(step, slot);
}

static void compose_sources(GBytes *geometry, const FusedStep *step, GBytes *composed) {
  g_autofree int *frames = g_new0(int, step->input.slots);
  g_autofree gboolean *is_open = g_new0(gboolean, step->input.slots);
  list_frames(geometry, step, frames, is_open);
  for (int slot = step->output.slots - 1; slot >= 0; slot--) {
    const int from = step->placements[slot].from;
    GstFusedSourceInfo *info = writable_source_at(composed, slot);
    if (!fused_geometry_at(composed, slot)->valid)
      continue;
    *info = *fused_geometry_source_at(geometry, from);
    info->is_last = !is_open[frames[from]];
    is_open[frames[from]] = TRUE;
  }
}

GBytes *fused_geometry_compose(GBytes *geometry, const FusedStep *step) {
  const GstFusedGeometry source = record_of_whole(step->input.width, step->input.height);
  const gsize size = geometry
                         ? fused_stages_unlinked_size(fused_records_header(geometry)->record_size)
                         : sizeof source;
  gpointer first = NULL;
  GBytes *composed = fused_records_new(step->output.slots, size, 0, &first);
  FusedGeometryDraft draft = {composed};
  if (step->next || fused_geometry_is_continued(geometry))
    ((GstFusedRecords *)first - 1)->reserved = GST_FUSED_RECORDS_CONTINUED;
  for (int slot = 0; slot < step->output.slots; slot++) {
    const FusedPlacement *placement = &step->placements[slot];
    const GstFusedGeometry *before = fused_geometry_at(geometry, placement->from);
    GstFusedGeometry *record = writable_at(composed, slot);
    *record = before ? *before : source;
    const gboolean is_all_picture = record->picture.width == source.picture.width &&
                                    record->picture.height == source.picture.height;
    record->width = step->output.width;
    record->height = step->output.height;
    record->valid = record->valid && placement->is_valid;
    const GstFusedWarp *earlier = fused_stages_of(geometry, before);
    if (record->valid && (earlier || placement->warp))
      place_warped(&draft, record, placement, earlier);
    else if (record->valid)
      place_record(record, placement);
    else
      record->region_id = -1;
    if (record->valid && is_all_picture)
      record->picture = placement->picture;
    else if (!record->valid || !fused_placement_map_box(placement, &record->picture))
      record->picture = (GstFusedBox){0};
  }
  if (fused_geometry_source_at(geometry, 0))
    compose_sources(geometry, step, composed);
  return fused_stages_finish(&draft);
}

GstFusedSourceInfo fused_source_info_new(guint source_id, guint64 frame_number,
                                         const GstSegment *segment, GstClockTime time,
                                         GstClockTime duration) {
  const gboolean is_timed = segment->format == GST_FORMAT_TIME;
  return (GstFusedSourceInfo){
      .source_id = source_id,
      .is_last = TRUE,
      .frame_number = frame_number,
      .timestamp = time,
      .duration = duration,
      .stream_time = is_timed ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME, time)
                              : GST_CLOCK_TIME_NONE,
      .running_time = is_timed ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, time)
                               : GST_CLOCK_TIME_NONE};
}

FusedGeometryDraft fused_geometry_new_stacked(const FusionPicture *picture) {
  gpointer first = NULL;
  GBytes *records = fused_records_new(
      picture->slots, sizeof(GstFusedGeometry) + sizeof(GstFusedSourceInfo), 0, &first);
  GstFusedGeometry unused = record_of_whole(picture->width, picture->height);
  unused.valid = FALSE;
  unused.picture = (GstFusedBox){0};
  for (int slot = 0; slot < picture->slots; slot++)
    *writable_at(records, slot) = unused;
  return (FusedGeometryDraft){records};
}

void fused_geometry_stack(FusedGeometryDraft *stacked, int to, GBytes *geometry, FusionSlots slots,
                          const GstFusedSourceInfo *source) {
  for (int i = 0; i < slots.count; i++) {
    GstFusedGeometry *record = writable_at(stacked->records, to + i);
    GstFusedSourceInfo *info = writable_source_at(stacked->records, to + i);
    const GstFusedGeometry *own = fused_geometry_at(geometry, slots.first + i);
    const GstFusedWarp *warp = fused_stages_of(geometry, own);
    *record = own ? *own : record_of_whole((int)record->width, (int)record->height);
    record->valid = record->valid != 0;
    if (warp)
      fused_stages_attach(stacked, record, NULL, warp);
    *info = *source;
    info->is_last = source->is_last && i == slots.count - 1;
  }
}

static GBytes *crop_geometry(GBytes *geometry, const FusedBufferLayout *layout) {
  const GstFusedGeometry *record = fused_geometry_at(geometry, 0);
  const FusionPicture whole = {
      .width = (int)record->width, .height = (int)record->height, .slots = 1};
  g_autoptr(FusedStep) step = fused_step_new_placed(NULL, &whole, &layout->picture);
  step->placements[0] = fused_placement_shifted(0, -layout->left, -layout->top, &layout->picture);
  return fused_geometry_compose(geometry, step);
}

static gboolean describes(GBytes *geometry, guint width, guint height) {
  const GstFusedGeometry *record = fused_geometry_at(geometry, 0);
  return record->width == width && record->height == height;
}

/* A meta that does not fit was copied blindly by some foreign element, and is ignored. */
gboolean fused_geometry_read(GstBuffer *buffer, const FusionPicture *in,
                             const FusedBufferLayout *source, GBytes **geometry, GError **error) {
  if (!fused_witness_check_slots(buffer, in, error))
    return FALSE;
  GBytes *records = fused_records_get(buffer, FUSED_GEOMETRY);
  if (!records || fused_records_header(records)->n_records != (guint)in->slots)
    return TRUE;
  const GstFusedGeometry *record = fused_geometry_at(records, 0);
  if (describes(records, in->width, in->height))
    *geometry = g_bytes_ref(records);
  else if (in->slots == 1 && source->buffer == buffer && source->is_cropped &&
           record->width >= (guint)(source->left + in->width) &&
           record->height >= (guint)(source->top + in->height))
    *geometry = crop_geometry(records, source);
  return TRUE;
}

/* A copy does not say what became of the frame, but a part of a batch is no batch, and a decoder's
 * smaller picture shows in its video meta. A larger one may be padding. */
static gboolean survives_copy(GBytes *geometry, const GstMetaTransformCopy *copy, GstBuffer *to) {
  const GstFusedGeometry *record = fused_geometry_at(geometry, 0);
  const guint slots = fused_records_header(geometry)->n_records;
  const GstVideoMeta *stored = gst_buffer_get_video_meta(to);
  return !(copy->region && slots > 1) &&
         !(stored && (stored->width < record->width || stored->height / slots < record->height));
}

static GBytes *transform_geometry(GBytes *geometry, GQuark type, gpointer data, GstBuffer *to) {
  const int slots = (int)fused_records_header(geometry)->n_records;
  FusedForeignMove move;
  if (GST_META_TRANSFORM_IS_COPY(type))
    return survives_copy(geometry, data, to) ? g_bytes_ref(geometry) : NULL;
  if (!fused_foreign_move_read(type, data, &move) || move.from->height % slots != 0 ||
      !describes(geometry, move.from->width, move.from->height / slots))
    return NULL;
  g_autoptr(FusedStep) step = fused_foreign_move_to_step(&move, slots);
  return step ? fused_geometry_compose(geometry, step) : NULL;
}

void fused_geometry_register(void) {
  static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                               GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  fused_records_register(FUSED_GEOMETRY, GST_FUSED_GEOMETRY_META_NAME, tags,
                         sizeof(GstFusedGeometry), transform_geometry);
}
