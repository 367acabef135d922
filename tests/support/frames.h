/* Makes and reads frames and tensors, sample by sample, with gstreamer-video's format tables. */
#pragma once

#include "tests/support/formats.h"

/* Caps as text, from literals. More fields may follow: VIDEO(NV12, 64, 48) ",colorimetry=bt709". */
#define VIDEO(pixels, w, h) "video/x-raw,format=" #pixels ",width=" #w ",height=" #h
#define TENSOR(type, sizes)                                                                        \
  "other/tensors,format=static,num_tensors=1,types=" #type ",dimensions=(string)" sizes

/* VIDEO() from variables, or Bayer caps for a format such as rggb12le. The text is never freed, and
 * need not be. */
const char *video_caps(const char *format, int width, int height);

/* What fills the bytes of a new frame that belong to no sample. */
#define FRAME_PADDING 0xff

typedef enum { SAMPLE_U8, SAMPLE_I8, SAMPLE_U16, SAMPLE_F16, SAMPLE_F32 } SampleType;

typedef struct {
  gsize offset, step, stride, slot_stride; /* in bytes */
  int width, height;                       /* of a slot, on the channel's own grid */
  guint16 *codes;                          /* unpacked, if the frame `is_packed` */
} FrameChannel;

/* A mapped buffer. Channels are Y, U, V or R, G, B, A; a tensor's are in its own order. With a
 * crop meta, it is the whole stored picture. */
typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  gboolean is_tensor, is_bgr;
  gboolean is_packed; /* read and written by gstreamer-video's functions */
  gboolean is_big_endian;
  char mosaic[5];    /* a Bayer frame's first four colours, else empty. It has one channel. */
  GstVideoInfo info; /* video only */
  SampleType type;
  int bits, shift; /* bits is 0 for floats, and for int8, which stands for them */
  int width, height, slots, channels;
  FrameChannel channel[4];
} Frame;

/* What caps alone tell; the result has no buffer. */
Frame frame_describe(const GstCaps *caps);
gsize frame_tensor_size(const Frame *tensor);
Frame frame_map(GstBuffer *buffer, const GstCaps *caps, GstMapFlags flags);
Frame frame_of_sample(GstSample *sample);
void frame_unmap(Frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frame, frame_unmap)

/* `y` counts through the slots, so slot s starts at s times the channel's height. */
double frame_get(const Frame *frame, int channel, int x, int y);
void frame_set(Frame *frame, int channel, int x, int y, double value);
gsize frame_offset(const Frame *frame, int channel, int x, int y);

/* The greatest difference between two frames of one shape. */
double frame_distance(const Frame *a, const Frame *b);
/* Fails unless all of a channel's rows from `top` to before `bottom` are within `bound` of `value`.
 */
void frame_expect_rows(const Frame *frame, int channel, int top, int bottom, double value,
                       double bound);

/* How a video frame lies in its buffer. All zero is the default layout, with no meta. */
typedef struct {
  int lead, row_padding;        /* samples before each plane, and after each row */
  int plane_gap;                /* rows after each plane */
  int left, top, right, bottom; /* pixels stored around the visible ones, under a crop meta */
} FrameLayout;

/* A buffer in system memory, all FRAME_PADDING. `layout` may be NULL. */
GstBuffer *frame_allocate(const GstCaps *caps, const FrameLayout *layout);

typedef double (*FramePattern)(const Frame *frame, int channel, int x, int y, gconstpointer data);
GstBuffer *frame_new(const GstCaps *caps, const FrameLayout *layout, FramePattern pattern,
                     gconstpointer data);

/* Noise over all codes, or from 0 to 1 for floats. It depends on the seed and position alone, but
 * for a frame that `is_packed`: there every bit of the buffer is noise. */
GstBuffer *frame_new_noise(const GstCaps *caps, const FrameLayout *layout, guint seed);
GstBuffer *frame_new_flat(const GstCaps *caps, double c0, double c1, double c2, double c3);
/* Every channel is x, or y. */
double frame_ramp_x(const Frame *frame, int channel, int x, int y, gconstpointer unused);
double frame_ramp_y(const Frame *frame, int channel, int x, int y, gconstpointer unused);
