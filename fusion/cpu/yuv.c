#include "fusion/cpu/yuv.h"

#include "fusion/weights.h"

#include <math.h>

/* What a matrix may differ by from the shape that is looked for. */
#define NEGLIGIBLE 1e-9

enum { Y, U, V };
enum { R, G, B, A };

static gboolean in_quarters(const FusionAxis *axis, int size) {
  return axis->origin * 4 == floor(axis->origin * 4) && axis->origin >= axis->first - 2 &&
         axis->origin + (size - 1) * axis->scale <= axis->last + 2;
}

/* With scales of at most 1, antialiasing changes nothing. */
static gboolean doubles_chroma(const FusionNode *node) {
  if (node->type != FUSION_NODE_RESAMPLE || node->resample.method != FUSION_BILINEAR)
    return FALSE;
  for (int slot = 0; slot < node->slots; slot++) {
    const FusionAxis *x = &node->resample.samplings[slot].x, *y = &node->resample.samplings[slot].y;
    if (x->scale != 0.5 || (y->scale != 0.5 && y->scale != 1) || !in_quarters(x, node->width) ||
        !in_quarters(y, node->height) || x->last - x->first + 1 < CPU_YUV_LEAST_CHROMA)
      return FALSE;
  }
  return TRUE;
}

/* Whether the rows of a FIELDS node, which weighs in eighths, go through `resample` unmixed. */
static gboolean takes_field_rows(const FusionNode *resample) {
  const FusionNode *input = resample->inputs[0];
  if (input->type != FUSION_NODE_FIELDS || input->fields.scale > 1)
    return FALSE;
  for (int slot = 0; slot < resample->slots; slot++) {
    const FusionAxis *y = &resample->resample.samplings[slot].y;
    if (y->scale != 1 || y->origin != floor(y->origin))
      return FALSE;
  }
  return TRUE;
}

static gboolean keeps_slots(const FusionNode *move) {
  for (int slot = 0; slot < move->slots; slot++)
    if (move->move.shifts[slot].from != slot)
      return FALSE;
  return TRUE;
}

static gboolean move_alike(const FusionNode *a, const FusionNode *b) {
  return a->type == FUSION_NODE_MOVE && b->type == FUSION_NODE_MOVE &&
         !a->move.transpose == !b->move.transpose && !a->move.flip_x == !b->move.flip_x &&
         !a->move.flip_y == !b->move.flip_y && b->slots == b->inputs[0]->slots && keeps_slots(b);
}

static gboolean match_source(YuvToRgb *yuv, const FusionNode *node) {
  if (node->n_inputs != 2 || node->inputs[0]->channels != 1 || node->inputs[1]->channels != 2)
    return FALSE;
  yuv->luma = node->inputs[0];
  yuv->resample = node->inputs[1];
  if (move_alike(yuv->luma, yuv->resample)) {
    yuv->luma_move = yuv->luma;
    yuv->chroma_move = yuv->resample;
    yuv->luma = yuv->luma->inputs[0];
    yuv->resample = yuv->resample->inputs[0];
  }
  if (!doubles_chroma(yuv->resample))
    return FALSE;
  yuv->fields = takes_field_rows(yuv->resample) ? yuv->resample->inputs[0] : NULL;
  yuv->chroma = (yuv->fields ? yuv->fields : yuv->resample)->inputs[0];
  if (yuv->luma->type != FUSION_NODE_READ || yuv->chroma->type != FUSION_NODE_READ)
    return FALSE;
  const FusionPacking *packing = &yuv->luma->read.packing;
  CpuYuvRow *row = &yuv->row;
  row->sample = packing_sample(packing);
  row->bits = packing->bits;
  row->luma_layout = packing_layout(packing, 0);
  row->luma_offset = packing->components[0].offset;
  row->chroma_layout = packing_layout(&yuv->chroma->read.packing, 0);
  const FusionComponent *chroma = yuv->chroma->read.packing.components;
  int size = fusion_sample_size(packing->sample);
  return (chroma[0].pixel_stride == 1 || chroma[0].plane == chroma[1].plane) &&
         packing->sample <= FUSION_U16 && packing->bits <= 10 &&
         row->luma_layout.pixel_stride * size <= 2 && row->chroma_layout.pixel_stride * size <= 4 &&
         row->chroma_layout.pixel_stride != 3;
}

static gboolean match_target(YuvToRgb *yuv, const FusionOutput *output) {
  const FusionComponent *at = output->packing.components;
  int n_channels = output->node->channels + (output->packing.has_filler ? 1 : 0);
  yuv->row.out_pixel_stride = output->write ? at[R].pixel_stride : 1;
  if (yuv->row.out_pixel_stride == 1)
    return !yuv->luma_move && (!output->write || n_channels == 3);
  if (yuv->luma_move)
    yuv->row.out_pixel_stride = 4;
  for (int color = R; color <= B; color++)
    yuv->offsets[color] = at[color].offset;
  yuv->blue_first = at[B].offset < at[R].offset;
  yuv->row.alpha_first = at[G].offset == 2;
  return n_channels == at[R].pixel_stride && ABS(at[R].offset - at[G].offset) == 1 &&
         ABS(at[B].offset - at[G].offset) == 1;
}

static gboolean has_yuv_shape(const FusionNode *node) {
  const double(*matrix)[FUSION_MAX_CHANNELS] = node->affine.matrix;
  double stray = fabs(matrix[R][U]) + fabs(matrix[B][V]) + fabs(matrix[R][Y] - matrix[G][Y]) +
                 fabs(matrix[B][Y] - matrix[G][Y]);
  if (node->channels > A)
    stray += fabs(matrix[A][Y]) + fabs(matrix[A][U]) + fabs(matrix[A][V]) +
             fabs(node->affine.bias[A] - 255);
  return stray < NEGLIGIBLE;
}

/* Whether each term, and twice the chroma's part of each colour, fit in 16 bits. */
static gboolean fits(const FusionAffineNode *affine, int bits) {
  const double most = (G_MAXINT16 >> (CPU_YUV_FRACTION + 1)) - 1;
  for (int color = R; color <= B; color++) {
    const double *factors = affine->matrix[color];
    double luma = ldexp(factors[Y], bits), u = ldexp(factors[U], bits), v = ldexp(factors[V], bits);
    double middle = affine->bias[color] + (u + v) / 2;
    if (!(luma >= 0 && luma < most && fabs(middle) + (fabs(u) + fabs(v)) / 2 < most))
      return FALSE;
  }
  return TRUE;
}

static void set_matrix(YuvToRgb *yuv, const FusionAffineNode *affine) {
  CpuYuvMatrix *matrix = &yuv->row.matrix;
  int bits = yuv->row.bits, neutral = 1 << (bits - 1);
  int16_t factors[3][3];
  for (int color = R; color <= B; color++) {
    const double *row = affine->matrix[color];
    for (int c = U; c <= V; c++)
      factors[color][c] = (int16_t)lrint(ldexp(row[c], bits + CPU_YUV_FRACTION));
    /* Neutral chroma's terms are taken out as the row function will find them, so grey is grey.
     * The half rounds the sum; the shifts of luma and of the sum each lose half a unit. */
    double grey = affine->bias[color] + (row[U] + row[V]) * neutral;
    matrix->bias[yuv->blue_first ? B - color : color] =
        (int16_t)(lrint(ldexp(grey + 0.5, CPU_YUV_FRACTION)) - ((factors[color][U] + 1) >> 1) -
                  ((factors[color][V] + 1) >> 1));
  }
  int v = yuv->blue_first, u = !v;
  matrix->luma = (uint16_t)lrint(ldexp(affine->matrix[G][Y], bits + CPU_YUV_FRACTION));
  matrix->outer[v] = factors[R][V];
  matrix->outer[u] = factors[B][U];
  matrix->green[v] = factors[G][V];
  matrix->green[u] = factors[G][U];
}

gboolean yuv_match(YuvToRgb *yuv, const FusionOutput *output) {
  const FusionNode *node = output->node;
  *yuv = (YuvToRgb){0};
  if (output->packing.sample != FUSION_U8 || node->type != FUSION_NODE_AFFINE ||
      node->affine.limit != 255 || node->channels < 3 || !match_source(yuv, node) ||
      !match_target(yuv, output) || !has_yuv_shape(node) || !fits(&node->affine, yuv->row.bits))
    return FALSE;
  set_matrix(yuv, &node->affine);
  return TRUE;
}

/* The two chroma rows around row `y`. Returns the lower one's weight, in eighths. */
static int find_lines(const YuvToRgb *yuv, const FusionAxis *axis, int y, int lines[2]) {
  int quarters = (int)(4 * (axis->origin + y * axis->scale));
  lines[0] = CLAMP(quarters >> 2, axis->first, axis->last);
  lines[1] = CLAMP((quarters + 3) >> 2, axis->first, axis->last);
  if (!yuv->fields)
    return 2 * (quarters & 3);
  FusionFieldTaps taps = fusion_field_taps(yuv->fields, lines[0]);
  lines[0] = taps.first;
  lines[1] = taps.first + 2 * (taps.count - 1);
  return (int)(8 * taps.weights[1]);
}

CpuYuvRow *yuv_aim(YuvToRgb *yuv, const FusionImage *source, int slot, int x, int y, int lookahead,
                   guint8 *const *colors) {
  const FusionSampling *sampling = &yuv->resample->resample.samplings[slot];
  int lines[2];
  CpuYuvRow *row = &yuv->row;
  FusionShift luma = {slot, x, y};
  if (yuv->luma_move) {
    const FusionShift *own = &yuv->luma_move->move.shifts[slot],
                      *chroma = &yuv->chroma_move->move.shifts[slot];
    luma = (FusionShift){own->from, x + own->x - chroma->x, y + own->y - chroma->y};
  }
  row->luma = read_pixel_address(yuv->luma, 0, source, luma.from, luma.x, luma.y);
  row->luma_ahead =
      (ptrdiff_t)source->stride[yuv->luma->read.packing.components[0].plane] * lookahead;
  row->lower_weight = find_lines(yuv, &sampling->y, y, lines);
  row->origin = (int)(4 * sampling->x.origin) + 2 * x;
  row->first = sampling->x.first;
  row->last = sampling->x.last;
  for (int k = 0; k < 2; k++) {
    int channel = k == yuv->blue_first ? 1 : 0;
    row->chroma_offsets[k] = yuv->chroma->read.packing.components[channel].offset;
    for (int line = 0; line < 2; line++)
      row->chroma[k][line] =
          read_pixel_address(yuv->chroma, channel, source, sampling->from, 0, lines[line]);
    const int next = lookahead < 0 ? lines[0] : lines[1];
    row->next_chroma[k] = read_pixel_address(
        yuv->chroma, channel, source, sampling->from, MAX(row->origin >> 2, 0),
        CLAMP(next + (int)(lookahead * sampling->y.scale), sampling->y.first, sampling->y.last));
  }
  for (int color = R; color <= B; color++)
    row->out[yuv->blue_first ? B - color : color] = colors[color];
  return row;
}

static void yuv_fill(RowNode *self, Row *row, int y) {
  guint8 *colors[3];
  for (int color = R; color <= B; color++)
    colors[color] = (guint8 *)row->room + self->yuv->offsets[color];
  self->context->kernels->yuv_to_rgb(yuv_aim(self->yuv, self->context->source, self->slot,
                                             self->span.x0, y, row_node_lookahead(self, row, y),
                                             colors),
                                     span_length(self->span));
}

const RowNodeClass yuv_row_class = {.fill = yuv_fill};
