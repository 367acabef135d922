/* NNStreamer's caps for one static tensor. */
#include "caps/caps.h"

#include "errors.h"

#include <string.h>

#define RANK 4

typedef struct {
  FusionLayout layout;
  int width, height, count, slots;
} Shape;

/* Innermost first. Trailing ones may be left out, or run on past the fourth. */
static gboolean read_dimensions(const char *text, int dimensions[RANK]) {
  g_auto(GStrv) numbers = g_strsplit(text, ":", -1);
  for (int i = 0; i < RANK; i++)
    dimensions[i] = 1;
  for (int i = 0; numbers[i]; i++) {
    gint64 value = 0;
    if (!g_ascii_string_to_signed(g_strstrip(numbers[i]), 10, 1, i < RANK ? G_MAXINT : 1, &value,
                                  NULL))
      return FALSE;
    if (i < RANK)
      dimensions[i] = (int)value;
  }
  return numbers[0] != NULL;
}

static const char *default_channels(int count) {
  return count == 1 ? "gray" : count == 3 ? "rgb" : count == 4 ? "rgba" : NULL;
}

static gboolean can_be_channels(int count, const char *channels) {
  const FusionFormat *format =
      channels ? fusion_format_tensor(FUSION_U8, FUSION_NCHW, channels) : NULL;
  return channels ? format && format->channels == count : default_channels(count) != NULL;
}

static gboolean read_shape(Shape *shape, const GstStructure *structure, const char *layout) {
  const char *text = gst_structure_get_string(structure, "dimensions");
  const char *channels = gst_structure_get_string(structure, "channels");
  int d[RANK];
  if (gst_structure_get_string(structure, "layout"))
    layout = gst_structure_get_string(structure, "layout");
  if (!text || !read_dimensions(text, d))
    return FALSE;
  if ((!layout || g_str_equal(layout, "nchw")) && can_be_channels(d[2], channels))
    *shape = (Shape){FUSION_NCHW, .width = d[0], .height = d[1], .count = d[2], .slots = d[3]};
  else if ((!layout || g_str_equal(layout, "nhwc")) && can_be_channels(d[0], channels))
    *shape = (Shape){FUSION_NHWC, .width = d[1], .height = d[2], .count = d[0], .slots = d[3]};
  else if (!g_strcmp0(layout, "cnhw") && can_be_channels(d[3], channels))
    *shape = (Shape){FUSION_CNHW, .width = d[0], .height = d[1], .count = d[3], .slots = d[2]};
  else
    return FALSE;
  return TRUE;
}

const FusedTensorType fused_tensor_types[] = {
    {"float32", FUSION_F32, .is_released = TRUE},
    {"float16", FUSION_F16, .is_released = TRUE},
    {"uint8", FUSION_U8, .is_released = TRUE},
    {"uint16", FUSION_U16},
    {"int8", FUSION_S8},
    {NULL},
};

const FusedTensorType *fused_tensor_type_find(const char *name) {
  const FusedTensorType *type = fused_tensor_types;
  while (type->name && g_strcmp0(type->name, name) != 0)
    type++;
  return type->name ? type : NULL;
}

const FusedTensorType *fused_tensor_type_of(FusionSample sample) {
  const FusedTensorType *type = fused_tensor_types;
  while (type->name && type->sample != sample)
    type++;
  return type->name ? type : NULL;
}

gboolean fused_tensor_parse(FusionPicture *picture, const GstStructure *structure,
                            const char *layout, GError **error) {
  const char *channels = gst_structure_get_string(structure, "channels");
  const char *dimensions = gst_structure_get_string(structure, "dimensions");
  const char *name = gst_structure_get_string(structure, "types");
  const FusedTensorType *type = fused_tensor_type_find(name);
  Shape shape;
  if (!type)
    return fused_bad_input(error,
                           "A tensor's types must be float32, float16, uint8, uint16 or int8, not "
                           "%s; tensor_transform mode=typecast converts it",
                           name ? name : "missing");
  if (!read_shape(&shape, structure, layout))
    return fused_bad_input(error,
                           "dimensions=%s is not W:H:C:N (nchw), C:W:H:N (nhwc) or W:H:N:C (cnhw) "
                           "with a C of 1, 3 or 4 that agrees with layout and channels",
                           dimensions ? dimensions : "");
  *picture = (FusionPicture){
      .format = fusion_format_tensor(type->sample, shape.layout,
                                     channels ? channels : default_channels(shape.count)),
      .width = shape.width,
      .height = shape.height,
      .slots = shape.slots,
      .full_range = TRUE,
  };
  return TRUE;
}

gboolean fused_tensor_add_size(GstStructure *structure, const char *layout) {
  Shape shape;
  if (!gst_structure_has_field(structure, "dimensions"))
    return TRUE;
  if (!read_shape(&shape, structure, layout) || shape.height > G_MAXINT / shape.slots)
    return FALSE;
  fused_structure_set_size(structure, shape.width, shape.height, shape.slots);
  return TRUE;
}

void fused_tensor_remove_size(GstStructure *structure) {
  gst_structure_remove_fields(structure, "width", "height", FUSED_BATCH_FIELD, NULL);
}

const char *fused_tensor_layout_name(FusionLayout layout) {
  return layout == FUSION_NHWC ? "nhwc" : layout == FUSION_CNHW ? "cnhw" : "nchw";
}

static void write_shape(GstStructure *structure, const Shape *shape) {
  const int w = shape->width, h = shape->height, c = shape->count, n = shape->slots;
  const int orders[][RANK] = {
      [FUSION_NCHW] = {w, h, c, n}, [FUSION_NHWC] = {c, w, h, n}, [FUSION_CNHW] = {w, h, n, c}};
  const int *d = orders[shape->layout];
  g_autofree char *text = g_strdup_printf("%d:%d:%d:%d", d[0], d[1], d[2], d[3]);
  gst_structure_set(structure, "dimensions", G_TYPE_STRING, text, NULL);
}

void fused_tensor_set_slots(GstStructure *structure, int slots) {
  Shape shape;
  if (!read_shape(&shape, structure, NULL)) {
    gst_structure_remove_field(structure, "dimensions");
    return;
  }
  shape.slots = slots;
  write_shape(structure, &shape);
}

static gboolean write_dimensions(GstStructure *structure) {
  const char *layout = gst_structure_get_string(structure, "layout");
  const char *channels = gst_structure_get_string(structure, "channels");
  const FusionFormat *format =
      channels ? fusion_format_tensor(FUSION_U8, FUSION_NCHW, channels) : NULL;
  int width = 0, height = 0, slots = 0;
  if (!format || !gst_structure_get(structure, "width", G_TYPE_INT, &width, "height", G_TYPE_INT,
                                    &height, FUSED_BATCH_FIELD, G_TYPE_INT, &slots, NULL))
    return FALSE;
  Shape shape = {FUSION_NCHW, .width = width, .height = height / slots, .count = format->channels,
                 .slots = slots};
  while (shape.layout < FUSION_CNHW && g_strcmp0(layout, fused_tensor_layout_name(shape.layout)))
    shape.layout++;
  write_shape(structure, &shape);
  return TRUE;
}

gboolean fused_tensor_spell_out(GstStructure *structure) {
  Shape shape = {FUSION_NCHW, .count = 3};
  const gboolean has_dimensions = gst_structure_has_field(structure, "dimensions");
  if (has_dimensions && !read_shape(&shape, structure, NULL))
    return FALSE;
  fused_structure_prefer_string(structure, "layout", fused_tensor_layout_name(shape.layout));
  fused_structure_prefer_string(structure, "channels", default_channels(shape.count));
  gst_structure_fixate_field(structure, "layout");
  gst_structure_fixate_field(structure, "channels");
  return has_dimensions || write_dimensions(structure);
}
