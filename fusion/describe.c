#include "fusion/describe.h"

#include <string.h>

/* The same walk first lists what it would print, and prints only if that list is new. */
typedef struct {
  GArray *shape;
  GString *text;
  gsize count;
} Writer;

static void note(Writer *writer, gintptr item) {
  if (writer->count >= writer->shape->len)
    g_array_set_size(writer->shape, 2 * writer->count + 64);
  g_array_index(writer->shape, gintptr, writer->count++) = item;
}

/* `word` is a static string. */
static void put(Writer *writer, const char *word) {
  if (writer->text)
    g_string_append(writer->text, word);
  else
    note(writer, (gintptr)word);
}

static void put_number(Writer *writer, const char *prefix, int number) {
  put(writer, prefix);
  if (writer->text)
    g_string_append_printf(writer->text, "%d", number);
  else
    note(writer, number);
}

static void put_size(Writer *writer, int width, int height) {
  put_number(writer, " ", width);
  put_number(writer, "x", height);
}

static void put_read(Writer *writer, const FusionGraph *graph, const FusionNode *node) {
  static const char *const names[][FUSION_MAX_CHANNELS] = {
      [FUSION_YUV] = {"Y", "U", "V"}, [FUSION_RGB] = {"R", "G", "B", "A"}, [FUSION_GRAY] = {"Y"}};
  const FusionFormat *format = graph->source.format;
  put(writer, "read ");
  put(writer, format->name);
  put(writer, " ");
  for (int c = 0; c < format->channels; c++)
    for (int i = 0; i < node->channels; i++)
      if (memcmp(&format->components[c], &node->read.packing.components[i],
                 sizeof(FusionComponent)) == 0)
        put(writer, names[format->family][c]);
}

static void put_resample(Writer *writer, const FusionNode *node) {
  static const char *const methods[] = {"nearest-neighbour", "bilinear", "bicubic", "lanczos",
                                        "area"};
  FusionMethod method = node->resample.method;
  put(writer, "resample ");
  put(writer, methods[method]);
  if (node->resample.antialias && method != FUSION_NEAREST && method != FUSION_AREA)
    put(writer, " antialiased");
  put_size(writer, node->width, node->height);
}

static void put_node(Writer *writer, const FusionGraph *graph, const FusionNode *node) {
  static const char *const plain[FUSION_N_NODE_TYPES] = {[FUSION_NODE_ROUND] = "round",
                                                         [FUSION_NODE_MOVE] = "move",
                                                         [FUSION_NODE_BORDER] = "border",
                                                         [FUSION_NODE_PAD] = "pad"};
  put_number(writer, "#", node->id);
  put(writer, " = ");
  if (node->type == FUSION_NODE_READ) {
    put_read(writer, graph, node);
  } else if (node->type == FUSION_NODE_RESAMPLE) {
    put_resample(writer, node);
  } else if (node->type == FUSION_NODE_AFFINE) {
    put(writer, !node->n_inputs ? "constant" : node->affine.limit ? "affine+clamp" : "affine");
  } else if (node->type == FUSION_NODE_STENCIL) {
    put(writer, node->stencil.function->name);
    put_size(writer, node->stencil.window_width, node->stencil.window_height);
  } else {
    put(writer, plain[node->type]);
  }
  for (int i = 0; i < node->n_inputs; i++)
    put_number(writer, i ? ", #" : " of #", node->inputs[i]->id);
  put(writer, "; ");
}

static void put_graph(Writer *writer, const FusionGraph *graph) {
  for (int i = 0; i < graph->n_nodes; i++)
    put_node(writer, graph, graph->nodes[i]);
  const char *separator = "";
  for (int p = 0; p < graph->n_passes; p++) {
    for (int o = 0; o < graph->passes[p].n_outputs; o++, separator = "; ") {
      const FusionOutput *output = graph->passes[p].outputs[o];
      put(writer, separator);
      put_number(writer,
                 !output->write       ? "measure #"
                 : output->tap.fields ? "measure and write #"
                                      : "write #",
                 output->node->id);
      if (output->write) {
        put(writer, " as ");
        put(writer, graph->target.format->name);
      }
      put_size(writer, output->node->width, output->node->height);
      if (output->node->slots > 1)
        put_number(writer, ", slots: ", output->node->slots);
    }
  }
}

gboolean fusion_description_update(FusionDescription *description, const FusionGraph *graph) {
  gboolean first = !description->text;
  if (first)
    *description =
        (FusionDescription){g_array_new(FALSE, FALSE, sizeof(gintptr)),
                            g_array_new(FALSE, FALSE, sizeof(gintptr)), g_string_new("")};
  Writer lister = {description->next_shape};
  put_graph(&lister, graph);
  GArray *shape = g_array_set_size(lister.shape, lister.count);
  if (!first && shape->len == description->shape->len &&
      (shape->len == 0 ||
       memcmp(shape->data, description->shape->data, shape->len * sizeof(gintptr)) == 0))
    return FALSE;
  description->next_shape = description->shape;
  description->shape = shape;
  put_graph(&(Writer){.text = g_string_truncate(description->text, 0)}, graph);
  return TRUE;
}

void fusion_description_clear(FusionDescription *description) {
  if (!description->text)
    return;
  g_array_unref(description->shape);
  g_array_unref(description->next_shape);
  g_string_free(description->text, TRUE);
}
