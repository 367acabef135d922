#include "meta/describe.h"

#if GST_CHECK_VERSION(1, 28, 0)
static gboolean fill_matrix(const FusedStep *step, int slot, const GstVideoMetaTransform *sizes,
                            GstVideoMetaTransformMatrix *matrix) {
  const FusedPlacement *placement = &step->placements[slot];
  const GstFusedBox *shown = &placement->picture, crop = fused_step_window(step, slot);
  double forward[6];
  if (!placement->is_valid || !fused_placement_is_upright(placement) ||
      !fused_map_invert(placement->to_input, forward))
    return FALSE;
  const GstVideoRectangle in = {(int)(crop.x + 0.5), (int)(crop.y + 0.5),
                                MAX((int)(crop.width + 0.5), 1), MAX((int)(crop.height + 0.5), 1)};
  const GstVideoRectangle out = {(int)shown->x, (int)shown->y + slot * step->output.height,
                                 MAX((int)shown->width, 1), MAX((int)shown->height, 1)};
  const int in_y = in.y - placement->from * step->input.height;
  gst_video_meta_transform_matrix_init(matrix, sizes->in_info, &in, sizes->out_info, &out);
  for (gsize row = 0; row < 2; row++) {
    const double *map = &forward[3 * row];
    matrix->matrix[row][0] = (float)map[0];
    matrix->matrix[row][1] = (float)map[1];
    matrix->matrix[row][2] =
        (float)(map[0] * in.x + map[1] * in_y + map[2] - (int)(row ? shown->y : shown->x));
  }
  return TRUE;
}
#endif

static void describe_size(GstVideoInfo *info, const FusionPicture *picture) {
  const GstVideoFormat format = fused_picture_is_tensor(picture)
                                    ? GST_VIDEO_FORMAT_RGB
                                    : gst_video_format_from_string(picture->format->name);
  gst_video_info_set_format(info, format, picture->width, picture->height * picture->slots);
}

gboolean fused_step_describe(const FusedStep *step, int slot, FusedTransformFunc transform,
                             gpointer user_data) {
  GstVideoInfo input, output;
  GstVideoMetaTransform sizes = {&input, &output};
  describe_size(&input, &step->input);
  describe_size(&output, &step->output);
#if GST_CHECK_VERSION(1, 28, 0)
  GstVideoMetaTransformMatrix matrix;
  if (fill_matrix(step, slot, &sizes, &matrix) &&
      transform(gst_video_meta_transform_matrix_get_quark(), &matrix, user_data))
    return TRUE;
#endif
  return fused_step_scales_whole_frame(step) &&
         transform(gst_video_meta_transform_scale_get_quark(), &sizes, user_data);
}
