#include "fusion/node.h"

#include <math.h>
#include <string.h>

#include "fusion/weights.h"

static gboolean same_table(const void *a, const void *b, gsize size) {
  return a == b || memcmp(a, b, size) == 0;
}

#define SAME_FIELD(field) same_table(&a->field, &b->field, sizeof a->field)
#define SAME_SLOTS(field) same_table(a->field, b->field, a->slots * sizeof *a->field)

static void bound_all(FusionNode *node, double low, double high) {
  for (int c = 0; c < node->channels; c++) {
    node->low[c] = low;
    node->high[c] = high;
  }
}

static void bound_as_input(FusionNode *node) {
  memcpy(node->low, node->inputs[0]->low, sizeof node->low);
  memcpy(node->high, node->inputs[0]->high, sizeof node->high);
}

static void bound_to_include(FusionNode *node, const double *values) {
  bound_as_input(node);
  for (int c = 0; c < node->channels; c++) {
    node->low[c] = MIN(node->low[c], values[c]);
    node->high[c] = MAX(node->high[c], values[c]);
  }
}

static void bound_nothing(FusionNode *node) {
  bound_all(node, -INFINITY, INFINITY);
}

static gboolean no_settings(const FusionNode *a, const FusionNode *b) {
  return TRUE;
}

static double no_error(const FusionNode *node, int channel, const FusionErrors *errors) {
  return 0;
}

static double error_as_inputs(const FusionNode *node, int channel, const FusionErrors *errors) {
  double error = 0;
  for (int i = 0; i < node->n_inputs; i++)
    error = fmax(error, errors[node->inputs[i]->id].of[channel]);
  return error;
}

void fusion_box_widen(FusionBox *box, FusionBox more) {
  *box = box->x1 <= box->x0 ? more
                            : (FusionBox){MIN(box->x0, more.x0), MIN(box->y0, more.y0),
                                          MAX(box->x1, more.x1), MAX(box->y1, more.y1)};
}

static void describe_read(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  const FusionFormat *format = graph->source.format;
  static const char *const names[][FUSION_MAX_CHANNELS] = {[FUSION_YUV] = {"Y", "U", "V", "A"},
                                                           [FUSION_RGB] = {"R", "G", "B", "A"},
                                                           [FUSION_GRAY] = {"Y"}};
  fusion_text_add(text, "read @ @", FUSION_WORD(format->name),
                  FUSION_WORD(format->mosaic.is_bayer ? "mosaic" : ""));
  for (int c = 0; !format->mosaic.is_bayer && c < format->channels; c++)
    for (int i = 0; i < node->channels; i++)
      if (memcmp(&format->components[c], &node->read.packing.components[i],
                 sizeof(FusionComponent)) == 0)
        fusion_text_add(text, names[format->family][c]);
}

static void bound_read(FusionNode *node) {
  if (node->read.packing.bits)
    bound_all(node, 0, (1 << node->read.packing.bits) - 1);
  else
    bound_nothing(node);
}

static gboolean same_read(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(read.packing.components) && SAME_FIELD(read.left) && SAME_FIELD(read.top);
}

void fusion_affine_bounds(const FusionNode *node, int channel, double *low, double *high) {
  *low = *high = node->affine.bias[channel];
  const double *factor = node->affine.matrix[channel];
  for (int i = 0; i < node->n_inputs; i++) {
    const FusionNode *input = node->inputs[i];
    for (int c = 0; c < input->channels; c++, factor++) {
      if (*factor == 0)
        continue;
      *low += *factor * (*factor > 0 ? input->low[c] : input->high[c]);
      *high += *factor * (*factor > 0 ? input->high[c] : input->low[c]);
    }
  }
}

int fusion_affine_pick(const FusionNode *node, int channel) {
  int pick = -1;
  for (int i = 0; i < FUSION_MAX_CHANNELS; i++) {
    const double factor = node->affine.matrix[channel][i];
    if (factor != 0 && (factor != 1 || pick >= 0))
      return -1;
    pick = factor != 0 ? i : pick;
  }
  return node->affine.limit == 0 && node->affine.bias[channel] == 0 ? pick : -1;
}

static void bound_affine(FusionNode *node) {
  for (int c = 0; c < node->channels; c++) {
    fusion_affine_bounds(node, c, &node->low[c], &node->high[c]);
    if (node->affine.limit) {
      node->low[c] = CLAMP(node->low[c], 0, node->affine.limit);
      node->high[c] = CLAMP(node->high[c], 0, node->affine.limit);
    }
  }
}

static gboolean same_affine(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(affine);
}

static void describe_affine(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  const char *name = node->affine.limit ? "affine+clamp" : "affine";
  fusion_text_add(text, "@", FUSION_WORD(node->n_inputs ? name : "constant"));
}

static double error_affine(const FusionNode *node, int channel, const FusionErrors *errors) {
  const double *factor = node->affine.matrix[channel];
  double sum = 0;
  for (int i = 0; i < node->n_inputs; i++)
    for (int c = 0; c < node->inputs[i]->channels; c++, factor++)
      if (*factor != 0)
        sum += fabs(*factor) * errors[node->inputs[i]->id].of[c];
  return sum;
}

static FusionBox reach_in_place(const FusionNode *node, FusionBox used) {
  return used;
}

static void bound_round(FusionNode *node) {
  for (int c = 0; c < node->channels; c++) {
    node->low[c] = rint(node->inputs[0]->low[c]);
    node->high[c] = rint(node->inputs[0]->high[c]);
  }
}

static gboolean same_move(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(move.transpose) && SAME_FIELD(move.flip_x) && SAME_FIELD(move.flip_y) &&
         SAME_SLOTS(move.shifts);
}

gboolean fusion_move_is_window(const FusionNode *node) {
  const FusionMoveNode *move = &node->move;
  const FusionNode *input = node->inputs[0];
  FusionShift first = move->shifts[0];
  if (move->transpose || move->flip_x || move->flip_y || node->slots != input->slots)
    return FALSE;
  for (int s = 0; s < node->slots; s++)
    if (move->shifts[s].from != s || move->shifts[s].x != first.x || move->shifts[s].y != first.y)
      return FALSE;
  return first.x >= 0 && first.y >= 0 && first.x + node->width <= input->width &&
         first.y + node->height <= input->height;
}

static void describe_resample(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  static const char *const methods[] = {"nearest-neighbour", "bilinear", "bicubic", "lanczos",
                                        "area"};
  FusionMethod method = node->resample.method;
  fusion_text_add(text, "resample @", FUSION_WORD(methods[method]));
  if (node->resample.antialias && method != FUSION_NEAREST && method != FUSION_AREA)
    fusion_text_add(text, " antialiased");
  if (node->resample.long_axis)
    fusion_text_add(text, " @",
                    FUSION_WORD(node->resample.long_axis == FUSION_LONG_X ? "across" : "down"));
  fusion_text_add(text, " $x$", node->width, node->height);
}

static double error_resample(const FusionNode *node, int channel, const FusionErrors *errors) {
  return error_as_inputs(node, channel, errors) * fusion_method_gain(node->resample.method);
}

static FusionBox reach_resample(const FusionNode *node, FusionBox used) {
  const FusionSampling *samplings = node->resample.samplings;
  FusionBox box = {0};
  for (const FusionSampling *s = samplings; s < samplings + node->slots; s++)
    fusion_box_widen(&box, (FusionBox){s->x.first, s->y.first, s->x.last + 1, s->y.last + 1});
  return box;
}

static void bound_resample(FusionNode *node) {
  if (fusion_method_gain(node->resample.method) > 1)
    bound_nothing(node);
  else
    bound_as_input(node);
}

static gboolean same_resample(const FusionNode *a, const FusionNode *b) {
  for (int s = 0; s < a->slots; s++)
    if (!fusion_samplings_equal(&a->resample.samplings[s], &b->resample.samplings[s]))
      return FALSE;
  return SAME_FIELD(resample.method) && SAME_FIELD(resample.antialias) &&
         SAME_FIELD(resample.long_axis);
}

static gboolean same_fields(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(fields);
}

static void describe_fields(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  fusion_text_add(text, "resample each field $x$", node->width, node->height);
}

static FusionBox reach_fields(const FusionNode *node, FusionBox used) {
  const FusionFieldsNode *fields = &node->fields;
  int reach = fusion_field_tap_count(node), height = node->inputs[0]->height;
  int first = (int)floor(fields->origin + used.y0 * fields->scale) - reach + 1;
  int last = (int)floor(fields->origin + (used.y1 - 1) * fields->scale) + reach;
  return (FusionBox){used.x0, MAX(first, 0), used.x1, MIN(last + 1, height)};
}

static void bound_border(FusionNode *node) {
  bound_to_include(node, node->border.color);
}

static gboolean same_border(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(border.color) && SAME_SLOTS(border.boxes);
}

static void bound_pad(FusionNode *node) {
  static const double zeros[FUSION_MAX_CHANNELS];
  if (node->pad.edge == FUSION_ZERO)
    bound_to_include(node, zeros);
  else
    bound_as_input(node);
}

static gboolean same_pad(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(pad);
}

static void bound_stencil(FusionNode *node) {
  bound_as_input(node);
  for (int c = 0; c < node->channels; c++) {
    if (node->stencil.function->bound && isfinite(node->high[c] - node->low[c])) {
      node->stencil.function->bound(&node->stencil, &node->low[c], &node->high[c]);
    } else {
      node->low[c] = -INFINITY;
      node->high[c] = INFINITY;
    }
  }
}

static gboolean same_stencil(const FusionNode *a, const FusionNode *b) {
  return a->stencil.function == b->stencil.function && a->stencil.constants == b->stencil.constants;
}

static void describe_stencil(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  fusion_text_add(text, "@ $x$", FUSION_WORD(node->stencil.function->name),
                  node->stencil.window_width, node->stencil.window_height);
}

/* A function that is not linear may have thresholds, where any error can flip the result. */
static double error_stencil(const FusionNode *node, int channel, const FusionErrors *errors) {
  const FusionStencilNode *stencil = &node->stencil;
  const double error = error_as_inputs(node, channel, errors);
  if (error == 0 || isinf(error))
    return error;
  if (!stencil->function->is_linear)
    return stencil->function->gain > 0 ? error * stencil->function->gain : INFINITY;
  const int per_input = stencil->n_constants / node->n_inputs;
  const float *constant = stencil->constants;
  double most = 0;
  for (int set = 0; set < stencil->n_sets; set++) {
    double sum = 0;
    for (int i = 0; i < stencil->n_constants; i++)
      sum += fabsf(*constant++) * errors[node->inputs[i / per_input]->id].of[channel];
    most = fmax(most, sum);
  }
  return most;
}

static void describe_pixel(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  static const char *const names[] = {
      [PIXEL_PREMULTIPLY] = "premultiply", [PIXEL_UNPREMULTIPLY] = "unpremultiply",
      [PIXEL_SDR_CLIP] = "map gamut",      [PIXEL_PQ_CLIP] = "clip PQ",
      [PIXEL_HLG_CLIP] = "clip HLG",       [PIXEL_PQ_BT2390] = "tone-map PQ",
      [PIXEL_HLG_BT2390] = "tone-map HLG"};
  fusion_text_add(text, "@", FUSION_WORD(names[node->pixel.function]));
}

static gboolean same_pixel(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(pixel);
}

static void bound_pixel(FusionNode *node) {
  const double full_scale = node->pixel.params.full_scale;
  const gboolean is_tame = node->inputs[0]->low[3] >= 0 && node->inputs[0]->high[3] <= full_scale;
  bound_as_input(node);
  for (int c = 0; c < 3; c++) {
    if (node->pixel.function > PIXEL_UNPREMULTIPLY) {
      node->low[c] = 0;
      node->high[c] = full_scale;
    } else if (node->pixel.function == PIXEL_PREMULTIPLY && is_tame) {
      node->low[c] = fmin(node->low[c], node->pixel.params.zero[c]);
      node->high[c] = fmax(node->high[c], node->pixel.params.zero[c]);
    } else {
      node->low[c] = -INFINITY;
      node->high[c] = INFINITY;
    }
  }
}

/* A division by alpha, or a root near black, enlarges an error without limit. */
static double error_pixel(const FusionNode *node, int channel, const FusionErrors *errors) {
  for (int c = 0; c < node->channels; c++)
    if (error_as_inputs(node, c, errors) > 0)
      return INFINITY;
  return 0;
}

double fusion_warp_mean_samples(const FusionNode *node) {
  double sum = 0;
  for (const WarpMapParams *map = node->warp.maps; map < node->warp.maps + node->slots; map++)
    sum += map->samples * map->samples;
  return sum / node->slots;
}

static void describe_warp(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  static const char *const methods[] = {[1] = "nearest-neighbour", "bilinear", [4] = "bicubic"};
  static const char *const lenses[] = {"", " through a pinhole lens", " through a fisheye lens"};
  fusion_text_add(text, "warp @@ $x$", FUSION_WORD(methods[node->warp.taps]),
                  FUSION_WORD(lenses[node->warp.model]), node->width, node->height);
}

static gboolean same_warp(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(warp.maps) && SAME_FIELD(warp.lens) && SAME_FIELD(warp.color);
}

const FusionNode *fusion_warped_input(const FusionNode *node, int *channel) {
  int i = 0;
  for (; *channel >= node->inputs[i]->channels; i++)
    *channel -= node->inputs[i]->channels;
  return node->inputs[i];
}

static void bound_warp(FusionNode *node) {
  bound_nothing(node);
  for (int c = 0; node->warp.taps <= 2 && c < node->channels; c++) {
    int own = c;
    const FusionNode *input = fusion_warped_input(node, &own);
    node->low[c] = fmin(input->low[own], node->warp.color[c]);
    node->high[c] = fmax(input->high[own], node->warp.color[c]);
  }
}

static double error_warp(const FusionNode *node, int channel, const FusionErrors *errors) {
  const FusionNode *input = fusion_warped_input(node, &channel);
  return errors[input->id].of[channel] *
         fusion_method_gain(node->warp.taps > 2 ? FUSION_BICUBIC : FUSION_BILINEAR);
}

static void describe_demosaic(FusionText *text, const FusionGraph *graph, const FusionNode *node) {
  fusion_text_add(text, "demosaic @",
                  FUSION_WORD(node->demosaic.is_malvar ? "malvar" : "bilinear"));
}

static gboolean same_demosaic(const FusionNode *a, const FusionNode *b) {
  return SAME_FIELD(demosaic);
}

static void bound_demosaic(FusionNode *node) {
  bound_all(node, 0, node->inputs[0]->high[0]);
}

const FusionNodeClass fusion_node_classes[] = {
    [FUSION_NODE_READ] = {.name = "read",
                          .describe = describe_read,
                          .same_settings = same_read,
                          .bound = bound_read,
                          .error = no_error},
    [FUSION_NODE_AFFINE] = {.name = "affine",
                            .describe = describe_affine,
                            .same_settings = same_affine,
                            .bound = bound_affine,
                            .error = error_affine,
                            .reach = reach_in_place},
    /* Rounded codes stand for a stored picture, so what follows takes them as exact. */
    [FUSION_NODE_ROUND] = {.name = "round",
                           .same_settings = no_settings,
                           .bound = bound_round,
                           .error = no_error},
    [FUSION_NODE_MOVE] = {.name = "move",
                          .same_settings = same_move,
                          .bound = bound_as_input,
                          .error = error_as_inputs},
    [FUSION_NODE_RESAMPLE] = {.name = "resample",
                              .describe = describe_resample,
                              .same_settings = same_resample,
                              .bound = bound_resample,
                              .error = error_resample,
                              .reach = reach_resample},
    [FUSION_NODE_FIELDS] = {.name = "fields",
                            .describe = describe_fields,
                            .same_settings = same_fields,
                            .bound = bound_as_input,
                            .error = error_as_inputs,
                            .reach = reach_fields},
    [FUSION_NODE_BORDER] = {.name = "border",
                            .same_settings = same_border,
                            .bound = bound_border,
                            .error = error_as_inputs},
    [FUSION_NODE_PAD] = {.name = "pad",
                         .same_settings = same_pad,
                         .bound = bound_pad,
                         .error = error_as_inputs},
    [FUSION_NODE_STENCIL] = {.name = "stencil",
                             .describe = describe_stencil,
                             .same_settings = same_stencil,
                             .bound = bound_stencil,
                             .error = error_stencil},
    [FUSION_NODE_PIXEL] = {.name = "pixel",
                           .describe = describe_pixel,
                           .same_settings = same_pixel,
                           .bound = bound_pixel,
                           .error = error_pixel,
                           .reach = reach_in_place},
    [FUSION_NODE_WARP] = {.name = "warp",
                          .describe = describe_warp,
                          .same_settings = same_warp,
                          .bound = bound_warp,
                          .error = error_warp},
    /* Its input is the source, and so exact. */
    [FUSION_NODE_DEMOSAIC] = {.name = "demosaic",
                              .describe = describe_demosaic,
                              .same_settings = same_demosaic,
                              .bound = bound_demosaic,
                              .error = no_error},
};
G_STATIC_ASSERT(G_N_ELEMENTS(fusion_node_classes) == FUSION_N_NODE_TYPES);

gboolean fusion_node_equal(const FusionNode *a, const FusionNode *b) {
  return a->type == b->type && a->width == b->width && a->height == b->height &&
         a->slots == b->slots && a->channels == b->channels && a->n_inputs == b->n_inputs &&
         same_table(a->inputs, b->inputs, a->n_inputs * sizeof(FusionNode *)) &&
         fusion_node_classes[a->type].same_settings(a, b);
}
