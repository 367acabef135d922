/* Demosaicing, by whole 5x5 kernels. */
#include "tests/reference/reference.h"

typedef enum { OWN, GREEN, ALONG_ROW, ALONG_COLUMN, DIAGONAL } Wanted;

/* In eighths, by the distance in rows and then in columns. ALONG_COLUMN is ALONG_ROW transposed. */
static const double malvar[][3][3] = {
    [OWN] = {{8}},
    [GREEN] = {{4, 2, -1}, {2, 0, 0}, {-1, 0, 0}},
    [ALONG_ROW] = {{5, 4, -1}, {0, -1, 0}, {0.5, 0, 0}},
    [DIAGONAL] = {{6, 0, -1.5}, {0, 2, 0}, {-1.5, 0, 0}},
};
static const double bilinear[][3][3] = {
    [OWN] = {{8}},
    [GREEN] = {{0, 2}, {2, 0}},
    [ALONG_ROW] = {{0, 4}},
    [DIAGONAL] = {{0}, {0, 2}},
};

static Wanted find_colour(const Frame *frame, char colour, int x, int y) {
  const int place = y % 2 * 2 + x % 2;
  return frame->mosaic[place] == colour       ? OWN
         : colour == 'g'                      ? GREEN
         : frame->mosaic[place ^ 1] == colour ? ALONG_ROW
         : frame->mosaic[place ^ 2] == colour ? ALONG_COLUMN
                                              : DIAGONAL;
}

static int reflect(int at, int size) {
  while (at < 0 || at >= size)
    at = at < 0 ? -at : 2 * (size - 1) - at;
  return at;
}

Picture bayer_load(const Step *source) {
  Picture picture = {source->format};
  const int width = picture.format.size[0], height = picture.format.size[1];
  g_auto(Frame) frame = frame_map(source->buffer, source->caps, GST_MAP_READ);
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(source->buffer);
  const int left = crop ? (int)crop->x : 0, top = crop ? (int)crop->y : 0;
  const double(*kernels)[3][3] = setting_is(source, "demosaic", "bilinear") ? bilinear : malvar;
  for (int c = 0; c < 3; c++) {
    picture.planes[c] = plane_new(grid_of_pixels(width, height));
    for (int i = 0; i < width * height; i++) {
      const int x = i % width, y = i / width;
      const Wanted wanted = find_colour(&frame, "rgb"[c], left + x, top + y);
      for (int tap = 0; tap < 25; tap++) {
        const int across = tap % 5 - 2, down = tap / 5 - 2;
        const double eighths = wanted == ALONG_COLUMN ? kernels[ALONG_ROW][ABS(across)][ABS(down)]
                                                      : kernels[wanted][ABS(down)][ABS(across)];
        if (eighths != 0)
          picture.planes[c].samples[i] += eighths / 8 *
                                          frame_get(&frame, 0, left + reflect(x + across, width),
                                                    top + reflect(y + down, height));
      }
    }
  }
  picture_clamp(&picture);
  return picture;
}
