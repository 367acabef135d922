/* The row node that warps the source or a narrow cut, row by row and with no picture in between. */
#include "fusion/cpu/warp.h"
#include "kernels/common/warp.h"

enum { X, Y, PITCH = CPU_WARP_SOURCE_POINTS + CPU_SLACK, ROWS_AHEAD = 8 };

struct WarpSourceRoom {
  int32_t whole[2][PITCH];
  float fraction[2][PITCH];
  float values[FUSION_MAX_CHANNELS][WARP_MOST_SAMPLES * PITCH];
  CpuWarpSource sources[FUSION_MAX_INPUTS];
};

static int pixel_bytes(const FusionPacking *packing, int channel) {
  return packing->components[channel].pixel_stride * fusion_sample_size(packing->sample);
}

static gboolean is_readable(const FusionNode *node) {
  if (node->type != FUSION_NODE_READ)
    return FALSE;
  const FusionPacking *packing = &node->read.packing;
  for (int c = 0; c < node->channels; c++)
    if (pixel_bytes(packing, c) != pixel_bytes(packing, 0) ||
        packing->components[c].offset >= packing->components[c].pixel_stride)
      return FALSE;
  return packing->sample <= FUSION_U16 && pixel_bytes(packing, 0) <= 4;
}

gboolean warp_can_read_source(const FusionNode *node, const StoredCut *const *cuts) {
  for (int i = 0; i < node->n_inputs; i++) {
    const FusionNode *input = node->inputs[i];
    if (MIN(input->width, input->height) < 2 ||
        !(cuts[i] ? cuts[i]->steps != 0 : is_readable(input)))
      return FALSE;
  }
  return G_BYTE_ORDER == G_LITTLE_ENDIAN && node->warp.taps <= 2;
}

static void source_reserve(RowNode *self, Arena *arena) {
  self->warp.locator = warp_locator_new(self, arena);
  self->warp.source_room = arena_take(arena, sizeof(WarpSourceRoom));
}

static CpuWarpSource describe_read(const FusionNode *read, const FusionImage *image, int slot) {
  const FusionPacking *packing = &read->read.packing;
  CpuWarpSource source = {.pixel_bytes = pixel_bytes(packing, 0), .mask = (1 << packing->bits) - 1};
  for (int c = 0; c < read->channels; c++) {
    const FusionComponent at = packing->components[c];
    source.channel[c] = (CpuWarpChannel){
        .pixels = read_pixel_address(read, c, image, slot, 0, 0),
        .stride = (ptrdiff_t)image->stride[at.plane],
        .bit = 8 * at.offset * fusion_sample_size(packing->sample) + packing->shift};
  }
  return source;
}

static CpuWarpSource describe_cut(const StoredCut *cut, int channels, int slot) {
  CpuWarpSource source = {.pixel_bytes = 2, .mask = G_MAXUINT16, .steps = cut->steps};
  for (int c = 0; c < channels; c++)
    source.channel[c] = (CpuWarpChannel){.pixels = cut_address(cut, c, slot, 0, 0),
                                         .stride = (ptrdiff_t)cut->image.stride[c]};
  return source;
}

static CpuWarpSource describe_input(const RowNode *self, int index) {
  const FusionWarpNode *warp = &self->node->warp;
  const FusionNode *input = self->node->inputs[index];
  const StoredCut *cut = self->warp.cuts[index];
  const int slot = warp->maps[self->slot].from;
  CpuWarpSource source = cut ? describe_cut(cut, input->channels, slot)
                             : describe_read(input, self->context->source, slot);
  source.channels = input->channels;
  source.size[X] = input->width;
  source.size[Y] = input->height;
  source.taps = warp->taps;
  for (int axis = X; index == warp->chroma && axis <= Y; axis++) {
    source.shift[axis] = warp->shift[axis];
    source.site[axis] = warp->site[axis];
  }
  return source;
}

static void source_bind(RowNode *self) {
  warp_locator_bind(self->warp.locator);
  self->warp.first = -1;
  for (int i = 0; i < self->node->n_inputs; i++)
    self->warp.source_room->sources[i] = describe_input(self, i);
}

/* The middle of the span stands for all of it, and row `y` for its neighbours. */
static void aim_prefetches(RowNode *self, int y) {
  const FusionWarpNode *warp = &self->node->warp;
  CpuWarpSource *sources = self->warp.source_room->sources;
  WarpPoint at[2];
  for (int k = 0; k < 2; k++)
    at[k] = warp_locate(&warp->maps[self->slot], (int)warp->model, warp->lens,
                        (self->span.x0 + self->span.x1) / 2.0,
                        y + k * (self->runs_upwards ? -ROWS_AHEAD : ROWS_AHEAD));
  const double moves[2] = {at[1].x - at[0].x, at[1].y - at[0].y};
  for (int i = 0; i < self->node->n_inputs; i++)
    for (int axis = X; axis <= Y; axis++)
      sources[i].ahead[axis] =
          fabs(moves[axis]) < warp->size[axis] ? (int)moves[axis] >> sources[i].shift[axis] : 0;
}

static void complete_group(WarpSourceRoom *room, int n) {
  for (int axis = X; axis <= Y; axis++)
    for (int i = n; i % CPU_WIDE_GROUP; i++) {
      room->whole[axis][i] = room->whole[axis][n - 1];
      room->fraction[axis][i] = 0;
    }
}

static void sample_line(RowNode *self, float *const *out, int x, int y, int n) {
  const CpuKernels *kernels = self->context->kernels;
  const FusionWarpNode *warp = &self->node->warp;
  WarpSourceRoom *room = self->warp.source_room;
  const CpuPoints points = {{room->whole[X], room->whole[Y]},
                            {room->fraction[X], room->fraction[Y]}};
  const gboolean is_inside = warp_locate_line(self->warp.locator, &points, x, y, n);
  complete_group(room, n);
  for (int i = 0, c = 0; c < self->channels; c += room->sources[i++].channels)
    kernels->sample_source(out + c, &room->sources[i], &points, is_inside, n);
  for (int c = 0; !is_inside && c < self->channels; c++)
    kernels->mix_border(out[c], &points, warp->size, warp->taps, (float)warp->color[c], n);
}

static void sample_pixels(RowNode *self, Row *row, int x, int y, int n, int side) {
  WarpSourceRoom *room = self->warp.source_room;
  float *out[FUSION_MAX_CHANNELS] = {NULL};
  for (int j = 0; j < side; j++) {
    for (int c = 0; c < self->channels; c++)
      out[c] = side == 1 ? row_at(row, c, x) : room->values[c] + j * n * side;
    sample_line(self, out, x * side, y * side + j, n * side);
  }
  for (int c = 0; side > 1 && c < self->channels; c++)
    self->context->kernels->average(row_at(row, c, x), room->values[c], side, n);
}

static void source_fill(RowNode *self, Row *row, int y) {
  const FusionWarpNode *warp = &self->node->warp;
  const int side = warp->maps[self->slot].samples;
  if (side == 0) {
    for (int c = 0; c < self->channels; c++)
      self->context->kernels->fill(row->channels[c], (float)warp->color[c],
                                   span_length(self->span));
    return;
  }
  if (self->warp.first != y - y % WARP_ROWS)
    aim_prefetches(self, y);
  self->warp.first = y - y % WARP_ROWS;
  const int width = CPU_WARP_SOURCE_POINTS / side;
  for (int x = self->span.x0; x < self->span.x1; x += width)
    sample_pixels(self, row, x, y, MIN(width, self->span.x1 - x), side);
}

const RowNodeClass warp_source_row_class = {
    .reserve = source_reserve, .bind = source_bind, .fill = source_fill};
