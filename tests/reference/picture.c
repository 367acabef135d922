#include "tests/reference/reference.h"

/* 1.22's GstVideoInfo has the site wrong unless the caps give both it and a colorimetry. */
static GstVideoChromaSite chroma_site_of(const GstCaps *caps, int height) {
  const char *site = gst_structure_get_string(gst_caps_get_structure(caps, 0), "chroma-site");
  return gst_video_chroma_site_from_string(site ? site : height > 576 ? "mpeg2" : "jpeg");
}

static void describe_video(Format *format, const GstVideoInfo *info, const GstCaps *caps) {
  format->full_range = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  format->interlace_mode = info->interlace_mode;
  format->pixel_aspect = (double)info->par_n / info->par_d;
  format->light = light_from_caps(caps);
  if (!GST_VIDEO_INFO_IS_YUV(info))
    return;
  format->family = FAMILY_YUV;
  fail_unless(gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &format->kr, &format->kb),
              "YUV caps have no matrix");
  format->chroma_step[0] = 1 << info->finfo->w_sub[1];
  format->chroma_step[1] = 1 << info->finfo->h_sub[1];
  GstVideoChromaSite site = chroma_site_of(caps, info->height);
  format->cosited[0] = (site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0;
  format->cosited[1] = (site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0;
}

Format format_from_caps(const GstCaps *caps) {
  Frame frame = frame_describe(caps);
  Format format = {
      .family = frame.channels == 1 && !frame.mosaic[0] ? FAMILY_GRAY : FAMILY_RGB,
      .type = frame.type,
      .bits = frame.bits,
      .channels = frame.mosaic[0] ? 3 : frame.channels,
      .is_tensor = frame.is_tensor,
      .is_bgr = frame.is_bgr,
      .full_range = TRUE,
      .size = {frame.width, frame.height},
      .slots = frame.slots,
      .chroma_step = {1, 1},
      .pixel_aspect = 1,
  };
  if (!frame.is_tensor)
    describe_video(&format, &frame.info, caps);
  return format;
}

double format_max_code(const Format *format) {
  return format->bits ? (1 << format->bits) - 1 : 1;
}

int format_place(const Format *format, int channel) {
  return format->is_bgr ? 2 - channel : channel;
}

gboolean format_is_chroma(const Format *format, int channel) {
  return format->family == FAMILY_YUV && (channel == 1 || channel == 2);
}

Grid grid_of_pixels(int width, int height) {
  return (Grid){{{0.5, 0, 1, width, 0, width}, {0.5, 0, 1, height, 0, height}}};
}

Grid grid_as_stored(const Format *format, int channel) {
  Grid grid = grid_of_pixels(format->size[0], format->size[1]);
  for (int a = 0; a < 2; a++) {
    const int step = format->chroma_step[a];
    if (format_is_chroma(format, channel) && step > 1)
      grid.axis[a] = (Axis){format->cosited[a] ? 0.5 : step / 2.0,
                            0,
                            step,
                            (format->size[a] + step - 1) / step,
                            .kept_to = format->size[a],
                            .far_edge = format->size[a],
                            .site = format->cosited[0] +
                                    (format->chroma_step[1] == 2 ? 2 + 2 * format->cosited[1] : 0)};
  }
  return grid;
}

Plane plane_new(Grid grid) {
  Plane plane = {grid};
  plane.samples = g_new0(double, plane_count(&plane));
  return plane;
}

Plane plane_copy(const Plane *plane) {
  return (Plane){plane->grid, g_memdup2(plane->samples, plane_count(plane) * sizeof(double))};
}

void plane_clear(Plane *plane) {
  g_clear_pointer(&plane->samples, g_free);
}

void plane_replace(Plane *plane, Plane with) {
  plane_clear(plane);
  *plane = with;
}

Picture picture_load(GstBuffer *buffer, const GstCaps *caps, int slot) {
  Picture picture = {format_from_caps(caps)};
  g_auto(Frame) frame = frame_map(buffer, caps, GST_MAP_READ);
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  int corner[2] = {crop ? (int)crop->x : 0, crop ? (int)crop->y : 0};
  for (int c = 0; c < frame.channels; c++) {
    Grid grid = grid_as_stored(&picture.format, c);
    int first[2], place = format_place(&picture.format, c);
    for (int a = 0; a < 2; a++) {
      Axis *axis = &grid.axis[a];
      first[a] = corner[a] / axis->step;
      axis->start = -(corner[a] % axis->step);
      axis->centre += axis->start;
      axis->count = (corner[a] + picture.format.size[a] - 1) / axis->step - first[a] + 1;
    }
    first[1] += slot * frame.channel[place].height;
    picture.planes[c] = plane_new(grid);
    for (int y = 0; y < grid.axis[1].count; y++)
      for (int x = 0; x < grid.axis[0].count; x++)
        *plane_at(&picture.planes[c], x, y) = frame_get(&frame, place, first[0] + x, first[1] + y);
  }
  return picture;
}

void picture_clear(Picture *picture) {
  for (int c = 0; c < 4; c++)
    plane_clear(&picture->planes[c]);
}

void picture_clamp(Picture *picture) {
  double most = format_max_code(&picture->format);
  for (int c = 0; c < picture->format.channels && picture->format.bits; c++) {
    Plane *plane = &picture->planes[c];
    for (gsize i = 0; i < plane_count(plane); i++)
      plane->samples[i] = CLAMP(plane->samples[i], 0, most);
  }
}

void picture_regrid(Picture *picture, Grid chroma) {
  const Format *format = &picture->format;
  Mapping in_place = mapping_in_place(format);
  for (int c = 0; c < format->channels; c++) {
    Grid grid = format_is_chroma(format, c) ? chroma : grid_as_stored(format, 0);
    plane_replace(&picture->planes[c], plane_resample(&picture->planes[c], &in_place, grid));
  }
}

void picture_to_full_size(Picture *picture) {
  picture_regrid(picture, grid_as_stored(&picture->format, 0));
}
