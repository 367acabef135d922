/* Interlaced video. Rows are numbered as they are stored, so a row's parity is its field. */
#include "tests/reference/reference.h"

static gboolean is_interlaced(const Step *step) {
  GstVideoInterlaceMode mode = step->format.interlace_mode;
  return mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
         (mode == GST_VIDEO_INTERLACE_MODE_MIXED && step->is_flagged);
}

gboolean step_has_fields(const Step *step) {
  return step->format.chroma_step[1] == 2 && is_interlaced(step);
}

static double chroma_centre(const Format *format, int row) {
  return 2 * row + (format->cosited[1] ? 0.5 : 1);
}

/* Chroma rows of one field are 4 luma rows apart, whichever way the resampling goes. */
static double weight_between(const Format *format, int luma_row, int chroma_row) {
  double distance = fabs(luma_row + 0.5 - chroma_centre(format, chroma_row));
  return luma_row % 2 == chroma_row % 2 ? MAX(1 - distance / 4, 0) : 0;
}

static int own_chroma_row(int luma_row) {
  return luma_row / 4 * 2 + luma_row % 2;
}

static Grid grid_as_422(const Format *format) {
  Format tall = *format;
  tall.chroma_step[1] = 1;
  return grid_as_stored(&tall, 1);
}

/* From the chroma rows `first` ... `last` of a stored frame. */
static double chroma_at(const Format *format, const Frame *frame, int channel, int slot, int x,
                        int luma_row, int first, int last) {
  int above = slot * frame->channel[channel].height;
  double sum = 0, total = 0;
  for (int row = MAX(first, luma_row / 2 - 4); row <= MIN(last, luma_row / 2 + 4); row++) {
    double weight = first == last ? 1 : weight_between(format, luma_row, row);
    sum += weight * frame_get(frame, channel, x, above + row);
    total += weight;
  }
  return sum / total;
}

Picture fields_load(const Step *source, int slot) {
  Picture picture = picture_load(source->buffer, source->caps, slot);
  const Format *format = &source->format;
  g_auto(Frame) frame = frame_map(source->buffer, source->caps, GST_MAP_READ);
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(source->buffer);
  int left = crop ? (int)crop->x : 0, top = crop ? (int)crop->y : 0;
  int first = MIN(own_chroma_row(top), own_chroma_row(top + 1));
  int last = (top + format->size[1] - 1) / 2;
  for (int c = 1; c < 3; c++) {
    Grid grid = {{picture.planes[c].grid.axis[0], grid_as_422(format).axis[1]}};
    grid.axis[0].site = grid_as_422(format).axis[0].site;
    Plane plane = plane_new(grid);
    for (int y = 0; y < grid.axis[1].count; y++)
      for (int x = 0; x < grid.axis[0].count; x++)
        *plane_at(&plane, x, y) =
            chroma_at(format, &frame, c, slot, left / 2 + x, top + y, first, last);
    plane_replace(&picture.planes[c], plane);
  }
  return picture;
}

static Plane subsample(const Format *format, const Plane *tall) {
  Plane plane = plane_new(grid_as_stored(format, 1));
  for (int row = 0; row < plane.grid.axis[1].count; row++) {
    for (int x = 0; x < plane.grid.axis[0].count; x++) {
      double sum = 0, total = 0;
      for (int y = MAX(2 * row - 6, 0); y < MIN(2 * row + 6, format->size[1]); y++) {
        double weight = weight_between(format, y, row);
        sum += weight ? weight * *plane_at(tall, x, y) : 0;
        total += weight;
      }
      *plane_at(&plane, x, row) = sum / total;
    }
  }
  return plane;
}

/* Whether chroma rows go from the source to the step's output as they are. */
static gboolean keeps_chroma_rows(const Step *last) {
  const Step *step = last;
  int resizes = 0;
  for (; step->kind != STEP_SOURCE; step = step->previous) {
    gboolean only_moves = TRUE;
    if (step->format.family != FAMILY_YUV || step->kind == STEP_FILTER || step->kind == STEP_WARP ||
        (step->kind == STEP_CONVERT && !convert_keeps_grids(step)) ||
        (step->kind == STEP_CROPRESIZE && !cropresize_moves_groups_of_rows(step, &only_moves)) ||
        (!only_moves && (++resizes > 1 || step->format.chroma_step[0] == 1)))
      return FALSE;
  }
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(step->buffer);
  return step_has_fields(step) && step->format.cosited[1] == last->format.cosited[1] &&
         (!crop || crop->y % 4 == 0);
}

/* A copy of the chain for progressive frames with vertically centred chroma. Such a chain moves
 * chroma rows unmixed wherever keeps_chroma_rows() holds. */
static Step *copy_as_progressive(const Step *step) {
  Step *copy = g_memdup2(step, sizeof *step);
  copy->settings = gst_structure_copy(step->settings);
  copy->caps = gst_caps_copy(step->caps);
  gst_caps_set_simple(copy->caps, "chroma-site", G_TYPE_STRING,
                      step->format.cosited[0] ? "mpeg2" : "jpeg", NULL);
  copy->format.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  copy->format.cosited[1] = FALSE;
  copy->previous = step->previous ? copy_as_progressive(step->previous) : NULL;
  return copy;
}

Picture fields_evaluate_stored(const Step *step, int slot) {
  Grid tall = grid_as_422(&step->format);
  Picture picture = step_evaluate(step, slot, &tall);
  picture_regrid(&picture, tall);
  g_autoptr(Step) progressive = keeps_chroma_rows(step) ? copy_as_progressive(step) : NULL;
  g_auto(Picture) moved = progressive ? step_evaluate_stored(progressive, slot) : (Picture){0};
  for (int c = 1; c < 3; c++)
    plane_replace(&picture.planes[c], progressive ? plane_copy(&moved.planes[c])
                                                  : subsample(&step->format, &picture.planes[c]));
  return picture;
}

gboolean fields_picks_one(const Step *step) {
  return is_interlaced(step->previous) && setting_choice(step, "fields", "both top bottom", 0);
}

Picture fields_evaluate_one(const Step *step, int slot) {
  Picture picture = step_evaluate(step->previous, slot, NULL);
  picture_to_full_size(&picture);
  const int width = picture.format.size[0], height = picture.format.size[1];
  for (int c = 0; c < picture.format.channels && height > 1; c++)
    for (int y = setting_is(step, "fields", "top"); y < height; y += 2)
      for (int x = 0; x < width; x++) {
        const Plane *plane = &picture.planes[c];
        const int above = y > 0 ? y - 1 : y + 1, below = y + 1 < height ? y + 1 : y - 1;
        *plane_at(plane, x, y) = (*plane_at(plane, x, above) + *plane_at(plane, x, below)) / 2;
      }
  return picture;
}
