/* The rules of docs/pixels.md in float64, slow and plain. It shares no code with the product.
 *
 * A NaN marks a sample in doubt: it lies too near a threshold for the rules to fix its value. */
#pragma once

#include "tests/support/frames.h"
#include "tests/support/test.h"

/* What float32 results may be off by, as a share of full scale. */
#define FLOAT_BOUND (0.25 / 255)

typedef enum { FAMILY_YUV, FAMILY_RGB, FAMILY_GRAY } Family;

typedef struct {
  GstVideoTransferFunction transfer;
  GstVideoColorPrimaries primaries;
  double peak; /* in nits */
} Light;

/* What caps say. Pairs are x, then y. */
typedef struct {
  Family family;
  SampleType type;
  int bits, channels; /* bits is 0 for floats */
  gboolean is_tensor, is_bgr, full_range;
  double kr, kb;
  Light light;
  int size[2], slots;
  int chroma_step[2];
  gboolean cosited[2];
  GstVideoInterlaceMode interlace_mode;
  double pixel_aspect;
} Format;

Format format_from_caps(const GstCaps *caps);
double format_max_code(const Format *format);
/* Where channel Y, U, V or R, G, B, A comes in a Frame and in per-channel lists. */
int format_place(const Format *format, int channel);
gboolean format_is_chroma(const Format *format, int channel);

/* In pixels, sample j is centred on centre + j * step and covers `step` from start + j * step. */
typedef struct {
  double centre;
  int start, step, count;
  int kept_from, kept_to; /* on a grid that is wanted: the pixels that later crops leave */
  /* Of the picture that the samples were stored in, for moving them as they are: */
  int far_edge;      /* where its last pixel ends */
  int site;          /* a number for its subsampling and site */
  gboolean mirrored; /* since then */
} Axis;

typedef struct {
  Axis axis[2];
} Grid;

Grid grid_of_pixels(int width, int height);
Grid grid_as_stored(const Format *format, int channel);

typedef struct {
  Grid grid;
  double *samples;
} Plane;

Plane plane_new(Grid grid);
Plane plane_copy(const Plane *plane);
void plane_clear(Plane *plane);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plane, plane_clear)
/* Takes `with`. */
void plane_replace(Plane *plane, Plane with);

static inline gsize plane_count(const Plane *plane) {
  return (gsize)plane->grid.axis[0].count * plane->grid.axis[1].count;
}

static inline double *plane_at(const Plane *plane, int x, int y) {
  return &plane->samples[(gsize)y * plane->grid.axis[0].count + x];
}

/* One slot, in the codes of its format. A plane may lie on any grid, and reach past the edges. */
typedef struct {
  Format format;
  Plane planes[4];
} Picture;

/* The visible part of a slot, as it is stored. */
Picture picture_load(GstBuffer *buffer, const GstCaps *caps, int slot);
void picture_clear(Picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)
void picture_clamp(Picture *picture);
/* Puts chroma on the given grid, and all else on the picture's pixels. */
void picture_regrid(Picture *picture, Grid chroma);
void picture_to_full_size(Picture *picture);

/* Resampling */

typedef enum {
  METHOD_NEAREST,
  METHOD_BILINEAR,
  METHOD_BICUBIC,
  METHOD_LANCZOS,
  METHOD_AREA
} Method;

typedef struct {
  double start, length;
} Span;

/* `crop` of the input lands on `place` in the output. */
typedef struct {
  Span crop[2], place[2];
  Method method;
  gboolean antialias, moves;
} Mapping;

double cubic_weight(double distance, double a);
Plane plane_resample(const Plane *plane, const Mapping *mapping, Grid target);
Mapping mapping_in_place(const Format *format);

/* Colour */

/* A code on the scale of 0 to 1, or -0.5 to 0.5 for chroma. */
double code_to_unit(const Format *format, int channel, double code);
/* Converts one pixel, with no clamp. A float tensor stands for 0 to 1 here. */
void convert_pixel(const Format *from, const double in[4], const Format *to, double out[4]);
/* Converts at full size and clamps. */
void picture_convert(Picture *picture, const Format *to);

/* Chains */

typedef enum {
  STEP_SOURCE,
  STEP_CROPRESIZE,
  STEP_CONVERT,
  STEP_FILTER,
  STEP_WARP,
  STEP_REDUCE,
  STEP_STACK
} StepKind;

typedef struct Step Step;

typedef struct {
  const Step *chain;
  int slot;
} StackInput;

struct Step {
  StepKind kind;
  Step *previous;
  Format format;          /* of its output */
  GstStructure *settings; /* its properties, as the text in the launch line */
  GstElement *element;
  GstBuffer *buffer; /* the source's */
  GArray *inputs;    /* a stack's, of StackInput: its valid slots */
  GstCaps *caps;
  gboolean is_flagged;     /* its output buffer is flagged as interlaced */
  double gain;             /* by how much the filters so far can magnify an error */
  double full_scale[4];    /* of each channel, in its own units */
  gboolean is_tone_mapped; /* here or before */
  double nudge[3];         /* see light_slack() */
};

/* The steps of `line`, on the caps that `pipeline` has negotiated. Returns the last. */
Step *chain_new(GstElement *pipeline, const char *line, GstBuffer *input, GstCaps *caps);
/* A chain that starts at the batch of `element`, a fusedbatch or fusedclip. Its slots are blank
 * until stack_add() fills the next with one of `chain`, which it borrows. */
Step *stack_new(GstElement *element);
void stack_add(Step *stack, const Step *chain, int slot);
/* Adds the steps of `line`, and returns the last. */
Step *chain_extend(Step *last, const char *line);
void chain_free(Step *last);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, chain_free)

/* A slot of a step's output. `wanted` is the grid that chroma will end on, should the step be free
 * to choose; NULL asks for full size. */
Picture step_evaluate(const Step *step, int slot, const Grid *wanted);
/* The same, on the grids it is stored on, but not yet rounded. */
Picture step_evaluate_stored(const Step *step, int slot);
/* Takes a point of a slot back to the source, or to NaN if it is behind a horizon. FALSE if the
 * slot is unused. */
gboolean step_trace(const Step *step, int slot, double point[2]);
/* The slot of the chain's first step that a slot is made of; -1 if there is none. */
int step_first_slot(const Step *step, int slot);
/* Its `border-color`, in the codes of its format. */
void step_border_colour(const Step *step, double colour[4]);
/* By how much the product's value for `value` may differ from it. */
double step_tolerance(const Step *step, int channel, double value);

Picture cropresize_evaluate(const Step *step, int slot, const Grid *wanted);
/* Whether all slots only move rows, in whole groups of four; and whether they only move pixels. */
gboolean cropresize_moves_groups_of_rows(const Step *step, gboolean *only_moves);
/* Whether all slots are moves with no border. */
gboolean cropresize_keeps_grids(const Step *step);
gboolean cropresize_trace(const Step *step, int slot, double point[2]);
int cropresize_input_slot(const Step *step, int slot);
/* Stands in for the metas of `roi-type`. Each box is x, y, width, height and its input slot. */
void cropresize_set_boxes(Step *step, const int (*boxes)[5], int count);
Picture convert_evaluate(const Step *step, int slot, const Grid *wanted);
/* Whether chroma stays on its own grid. */
gboolean convert_keeps_grids(const Step *step);
void convert_track_error(Step *step);
/* How many codes of the step's format make the one that its bounds speak of. */
double step_codes(const Step *step);
Picture filter_evaluate(const Step *step, int slot);
gboolean filter_trace(const Step *step, int slot, double point[2]);
int filter_input_slot(const Step *step, int slot);
double filter_gain(const Step *step);
/* NULL for a blank slot. */
const StackInput *stack_input_of(const Step *stack, int slot);
Picture stack_evaluate(const Step *stack, int slot, const Grid *wanted);
gboolean stack_trace(const Step *stack, int slot, double point[2]);

/* Warps */

typedef struct {
  int from; /* the input slot, or -1 */
  double matrix[3][3];
  double front; /* has the sign of the third coordinate before the horizon */
  double shift; /* 0.5 where the numbers count pixels as OpenCV does */
  gboolean has_lens, is_fisheye;
  double camera[4], distortion[8];
} WarpMap;

/* For each input slot. */
int warp_count_maps(const Step *step);
WarpMap warp_map_of(const Step *step, int slot);
void warp_map_apply(const WarpMap *map, double point[2]);
gboolean warp_trace(const Step *step, int slot, double point[2]);
Picture warp_evaluate(const Step *step, int slot);

/* The layout of a fusedcropresize. Spans are in its input, before the direction. */

void layout_margins(const Step *step, Span room[2]);
/* Of one input slot, with those that show nothing. */
int layout_count_boxes(const Step *step);
/* Returns the input slot that `slot` shows, or -1. With outside=border the window may stick out. */
int layout_find_window(const Step *step, int slot, Span window[2]);
/* Also checks the size in the caps, where `long-side` or `size-multiple` gives it. */
void layout_unpadded_size(const Step *step, int size[2]);
/* How many times as wide as the output's pixels those of the turned input are. */
double layout_pixel_stretch(const Step *step);

/* The visible part of a Bayer source, as RGB. */
Picture bayer_load(const Step *source);

/* Tone mapping and gamuts */

Light light_from_caps(const GstCaps *caps);
/* Whether a fusedconvert does either; and that, which leaves RGB from 0 to 1. */
gboolean light_is_converted(const Step *step);
void light_convert(const Step *step, Picture *picture);
/* The power 1 / 2.4 is infinitely steep at 0, so near a gamut's edge float32's error shows. This is
 * how far each sample of step_evaluate_stored() moves when linear light is nudged by that error. */
Picture light_slack(const Step *last, int slot, const Picture *stored);

/* Interlaced 4:2:0 */

/* Whether that is what the step puts out in this frame. */
gboolean step_has_fields(const Step *step);
/* The source of such a chain, as 4:2:2. */
Picture fields_load(const Step *source, int slot);
Picture fields_evaluate_stored(const Step *step, int slot);
/* Whether a fusedcropresize takes one field of this frame; and its input slot then. */
gboolean fields_picks_one(const Step *step);
Picture fields_evaluate_one(const Step *step, int slot);

/* Settings */

double setting_number(const Step *step, const char *name, double fallback);
const char *setting_text(const Step *step, const char *name, const char *fallback);
gboolean setting_is(const Step *step, const char *name, const char *value);
/* The place of the value among `choices`, which are separated by spaces. */
int setting_choice(const Step *step, const char *name, const char *choices, int fallback);

/* A nested array, flattened. `shape` is outermost first, and all 0 if the setting is missing. */
typedef struct {
  int shape[3];
  double *values;
} Numbers;

Numbers setting_numbers(const Step *step, const char *name);
void numbers_clear(Numbers *numbers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Numbers, numbers_clear)
