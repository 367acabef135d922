/* The row nodes that make a pixel's colours together. */
#include "fusion/cpu/row-node.h"

#include <string.h>

enum { ALPHA = 3, MOSAIC_ROWS = 2 * FUSION_DEMOSAIC_REACH + 1 };

static void pixel_fill(RowNode *self, Row *row, int y) {
  const FusionPixelNode *pixel = &self->node->pixel;
  const int n = span_length(self->span);
  Row *held = row_node_pull(self->inputs[0], y);
  const float *in[FUSION_MAX_CHANNELS] = {NULL};
  for (int c = 0; c < self->channels; c++)
    in[c] = row_at(held, c, self->span.x0);
  self->context->kernels->map_pixels(row->channels, in, pixel->function, &pixel->params, n);
  if (in[ALPHA])
    memcpy(row->channels[ALPHA], in[ALPHA], n * sizeof(float));
  row_release(held);
}

const RowNodeClass pixel_row_class = {.bind = row_node_bind_in_place, .fill = pixel_fill};

static void demosaic_bind(RowNode *self) {
  row_node_demand(self->inputs[0], self->slot,
                  (Span){self->span.x0, self->span.x1 + MOSAIC_ROWS - 1});
}

static void demosaic_fill(RowNode *self, Row *row, int y) {
  const FusionDemosaicNode *demosaic = &self->node->demosaic;
  CpuMosaic mosaic = {.is_malvar = demosaic->is_malvar,
                      .odd_x = (self->span.x0 + demosaic->red_x) & 1,
                      .odd_y = (y + demosaic->red_y) & 1,
                      .limit = (float)self->node->high[0]};
  Row *held[MOSAIC_ROWS];
  for (int k = 0; k < MOSAIC_ROWS; k++) {
    held[k] = row_node_pull(self->inputs[0], y + k);
    mosaic.rows[k] = row_at(held[k], 0, self->span.x0);
  }
  self->context->kernels->demosaic(row->channels, &mosaic, span_length(self->span));
  for (int k = 0; k < MOSAIC_ROWS; k++)
    row_release(held[k]);
}

const RowNodeClass demosaic_row_class = {.bind = demosaic_bind, .fill = demosaic_fill};
