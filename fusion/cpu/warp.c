/* The row node that warps any inputs. It makes WARP_ROWS rows at a time, piece by piece: it finds
 * where a piece's points lie, has each input compute the rectangle around them, and samples that.
 */
#include "fusion/cpu/warp.h"

#include <string.h>

enum { X, Y };
enum { MOST_POINTS = 8192, POINTS_PITCH = MOST_POINTS + CPU_SLACK, BLOCK_FLOATS = 1 << 16 };
/* Points with more samples each than this between them are better taken in two groups. */
enum { SPARSEST = 64 };

struct WarpRoom {
  int32_t whole[2][POINTS_PITCH];
  float fraction[2][POINTS_PITCH];
  float values[FUSION_MAX_CHANNELS][POINTS_PITCH];
  float block[]; /* BLOCK_FLOATS for each channel */
};

static void warp_reserve(RowNode *self, Arena *arena) {
  const gsize line = self->channels * sizeof(float);
  self->warp.locator = warp_locator_new(self, arena);
  self->warp.room = arena_take(arena, sizeof(WarpRoom) + line * BLOCK_FLOATS);
  self->warp.rows = arena_take(arena, line * WARP_ROWS * ring_pitch(self->width));
}

static void warp_bind(RowNode *self) {
  warp_locator_bind(self->warp.locator);
  self->warp.first = -1;
}

static CpuPoints points_from(WarpRoom *room, int first) {
  const CpuPoints all = {{room->whole[X], room->whole[Y]}, {room->fraction[X], room->fraction[Y]}};
  return cpu_points_from(&all, first);
}

/* The samples that hold all taps of points within `bounds`, on a grid of `shift`. */
static Span reached(const int32_t bounds[2], int taps, int shift) {
  const int before = (taps > 2) + (shift > 0), after = taps > 2 ? 2 : 1;
  return (Span){(bounds[0] >> shift) - before, (bounds[1] >> shift) + after + 1};
}

static Span within(Span span, int size) {
  return (Span){CLAMP(span.x0, 0, size - 1), CLAMP(span.x1, 1, size)};
}

/* One channel of a block's row. `color` is NULL to repeat the edges of the picture. */
static void lay_row(float *out, Span wanted, const float *in, Span has, const double *color) {
  const int left = CLAMP(has.x0 - wanted.x0, 0, span_length(wanted));
  const int right = CLAMP(has.x1 - wanted.x0, left, span_length(wanted));
  for (int i = 0; i < left; i++)
    out[i] = color ? (float)*color : in[0];
  if (right > left)
    memcpy(out + left, in, (right - left) * sizeof *in);
  for (int i = right; i < span_length(wanted); i++)
    out[i] = color ? (float)*color : in[span_length(has) - 1];
}

/* The row nodes under a warp are its own, and are bound anew to each rectangle. */
static void fill_block(RowNode *self, RowNode *input, const Span wanted[2], const double *colors) {
  const int pitch = span_length(wanted[X]);
  const Span has = within(wanted[X], input->width);
  row_nodes_clear(input);
  row_node_demand(input, self->node->warp.maps[self->slot].from, has);
  row_nodes_bind(input);
  for (int y = wanted[Y].x0; y < wanted[Y].x1; y++) {
    float *out = self->warp.room->block + (gsize)(y - wanted[Y].x0) * pitch;
    const int nearest = CLAMP(y, 0, input->height - 1);
    Row *row = row_node_pull(input, nearest);
    for (int c = 0; c < input->channels; c++, out += BLOCK_FLOATS) {
      if (colors && y != nearest)
        self->context->kernels->fill(out, (float)colors[c], pitch);
      else
        lay_row(out, wanted[X], row_at(row, c, has.x0), has, colors ? colors + c : NULL);
    }
    row_release(row);
  }
}

static void sample_input(RowNode *self, int index, int32_t bounds[2][2], const CpuPoints *points,
                         float *const *out, const double *colors, int n) {
  const FusionWarpNode *warp = &self->node->warp;
  const gboolean is_chroma = index == warp->chroma;
  RowNode *input = self->inputs[index];
  CpuWarpBlock block = {.samples = self->warp.room->block,
                        .channels = input->channels,
                        .channel_pitch = BLOCK_FLOATS,
                        .taps = warp->taps};
  Span wanted[2];
  gboolean meets_border = FALSE;
  for (int axis = X; axis <= Y; axis++) {
    const Span pixels = reached(bounds[axis], warp->taps, 0);
    meets_border |= pixels.x0 < 0 || pixels.x1 > warp->size[axis];
    block.shift[axis] = is_chroma ? warp->shift[axis] : 0;
    block.site[axis] = is_chroma ? warp->site[axis] : 0;
    wanted[axis] = reached(bounds[axis], warp->taps, block.shift[axis]);
    block.origin[axis] = wanted[axis].x0;
  }
  block.pitch = span_length(wanted[X]);
  fill_block(self, input, wanted, is_chroma ? NULL : colors);
  self->context->kernels->sample(out, &block, points, n);
  for (int c = 0; is_chroma && meets_border && c < input->channels; c++)
    self->context->kernels->mix_border(out[c], points, warp->size, warp->taps, (float)colors[c], n);
}

double warp_largest_block(double points) {
  return MIN(BLOCK_FLOATS, SPARSEST * (points + 8));
}

/* Groups go in rising order, since each may write past its end. */
static void sample_points(RowNode *self, int first, int n) {
  const FusionWarpNode *warp = &self->node->warp;
  const CpuPoints points = points_from(self->warp.room, first);
  int32_t bounds[2][2] = {{G_MAXINT32, G_MININT32}, {G_MAXINT32, G_MININT32}};
  gint64 area = 1;
  for (int axis = X; axis <= Y; axis++) {
    self->context->kernels->bound(bounds[axis], points.whole[axis], n);
    area *= span_length(reached(bounds[axis], warp->taps, 0)) + 2; /* chroma reaches further */
  }
  if ((double)area > warp_largest_block(n)) {
    sample_points(self, first, n / 2);
    sample_points(self, first + n / 2, n - n / 2);
    return;
  }
  float *out[FUSION_MAX_CHANNELS];
  for (int c = 0; c < FUSION_MAX_CHANNELS; c++)
    out[c] = self->warp.room->values[c] + first;
  for (int i = 0, c = 0; i < self->n_inputs; c += self->inputs[i++]->channels)
    sample_input(self, i, bounds, &points, out + c, warp->color + c, n);
}

static void warp_piece(RowNode *self, Span columns, int top, int rows, gsize pitch) {
  const CpuKernels *kernels = self->context->kernels;
  const int side = self->node->warp.maps[self->slot].samples, across = span_length(columns) * side;
  for (int j = 0; j < rows * side; j++) {
    const CpuPoints points = points_from(self->warp.room, j * across);
    warp_locate_line(self->warp.locator, &points, columns.x0 * side, top * side + j, across);
  }
  sample_points(self, 0, rows * side * across);
  float *out = self->warp.rows + (columns.x0 - self->span.x0);
  for (int j = 0; j < rows; j++)
    for (int c = 0; c < self->channels; c++, out += pitch)
      kernels->average(out, self->warp.room->values[c] + j * side * across, side,
                       span_length(columns));
}

int warp_piece_width(int samples) {
  return MIN(128, MOST_POINTS / WARP_ROWS / MAX(samples, 1));
}

static void warp_rows(RowNode *self, int top, gsize pitch) {
  const FusionWarpNode *warp = &self->node->warp;
  const int side = warp->maps[self->slot].samples, width = warp_piece_width(side * side);
  const int rows = MIN(WARP_ROWS, self->height - top);
  for (int line = 0; side == 0 && line < rows * self->channels; line++)
    self->context->kernels->fill(self->warp.rows + line * pitch,
                                 (float)warp->color[line % self->channels],
                                 span_length(self->span));
  for (int x = self->span.x0; side > 0 && x < self->span.x1; x += width)
    warp_piece(self, (Span){x, MIN(x + width, self->span.x1)}, top, rows, pitch);
  self->warp.first = top;
}

static void warp_fill(RowNode *self, Row *row, int y) {
  const gsize floats = (gsize)row->pitch * self->channels;
  if (self->warp.first != y - y % WARP_ROWS)
    warp_rows(self, y - y % WARP_ROWS, row->pitch);
  row_node_take_line(self, row, self->warp.rows + y % WARP_ROWS * floats);
}

const RowNodeClass warp_row_class = {
    .reserve = warp_reserve, .bind = warp_bind, .fill = warp_fill, .owns_inputs = TRUE};
