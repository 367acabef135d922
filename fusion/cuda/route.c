#include "fusion/cuda/route.h"

#include <math.h>
#include <string.h>

#include "fusion/node.h"
#include "fusion/taps.h"

enum { LONGEST_RUN = 6 };

/* Users in one frame ask for rectangles a fixed distance apart, so they can share a buffer. */
typedef struct {
  int frame;
  gboolean for_stencil;
} Use;

typedef struct Known Known;
struct Known {
  const FusionNode *node;
  Use use;
  FusionPart *part;
  Known *next;
};

typedef struct {
  FusionRoute *route;
  FusionArena *arena;
  const FusionChoices *choices;
  Known *known;
  int n_frames, room;
} Finder;

static FusionPart *part_for(Finder *finder, const FusionNode *node, Use use);

static FusionPart *input_in_new_frame(Finder *finder, const FusionNode *node) {
  return part_for(finder, node->inputs[0], (Use){finder->n_frames++});
}

/* `cost` is its own. It takes its other properties from its inputs. */
static FusionPart *add_part(Finder *finder, const FusionPartClass *class, const FusionNode *node,
                            FusionPart *const *inputs, int n_inputs, double cost) {
  FusionRoute *route = finder->route;
  FusionPart *part = fusion_arena_new(finder->arena, FusionPart, 1);
  *part = (FusionPart){class, node, .n_inputs = n_inputs, .cost = cost, .edge = -1};
  for (int i = 0; i < n_inputs; i++) {
    part->inputs[i] = inputs[i];
    part->cost += inputs[i]->cost;
    part->bulk = MAX(part->bulk, inputs[i]->bulk);
    part->level = MAX(part->level, inputs[i]->level);
    if (!part->patch.width)
      part->patch = inputs[i]->patch;
  }
  if (class->has_buffer) {
    part->buffer = route->n_buffers++;
    part->level++;
    route->n_levels = MAX(route->n_levels, part->level);
  }
  if (route->n_parts == finder->room) {
    FusionPart **parts =
        fusion_arena_new(finder->arena, FusionPart *, finder->room = 2 * finder->room + 16);
    for (int i = 0; i < route->n_parts; i++)
      parts[i] = route->parts[i];
    route->parts = parts;
  }
  route->parts[route->n_parts++] = part;
  return part;
}

static FusionPart *wrap(Finder *finder, const FusionPartClass *class, const FusionNode *node,
                        FusionPart *input, double cost) {
  return add_part(finder, class, node, &input, 1, cost);
}

static FusionShape patch_or(const Finder *finder, FusionShape patch, FusionShape fallback) {
  return finder->choices->small_patches ? (FusionShape){1, 1} : patch.width ? patch : fallback;
}

static FusionPart *stage(Finder *finder, FusionPart *input, int edge) {
  int channels = input->node->channels;
  FusionPart *part = wrap(finder, &fusion_part_stage, input->node, input, 0);
  part->edge = edge;
  part->fill = patch_or(finder, input->patch, (FusionShape){4, 2});
  part->fill_cost = input->cost + channels;
  part->cost = channels;
  part->bulk = FUSION_TRIVIAL;
  part->patch = (FusionShape){0};
  return part;
}

static FusionPart *shifted(Finder *finder, const FusionNode *node, FusionPart *input, int x,
                           int y) {
  FusionPart *part = wrap(finder, &fusion_part_shifted, node, input, 0);
  part->offset[0] = x;
  part->offset[1] = y;
  return part;
}

static FusionPart *called(Finder *finder, FusionPart *input) {
  FusionPart *part = wrap(finder, &fusion_part_called, input->node, input, 20);
  part->patch = (FusionShape){1, 1};
  part->bulk = FUSION_MODEST;
  return part;
}

static FusionPart *route_read(Finder *finder, const FusionNode *node, Use use) {
  return add_part(finder, &fusion_part_read, node, NULL, 0, 1 + 2 * node->channels);
}

static FusionPart *route_pointwise(Finder *finder, const FusionNode *node, Use use) {
  FusionPart *inputs[FUSION_MAX_INPUTS];
  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = part_for(finder, node->inputs[i], (Use){use.frame});
  return add_part(finder,
                  node->type == FUSION_NODE_ROUND ? &fusion_part_round : &fusion_part_affine, node,
                  inputs, node->n_inputs, 3 * node->channels);
}

static FusionPart *route_move(Finder *finder, const FusionNode *node, Use use) {
  const FusionShift *shift = node->move.shifts;
  if (use.for_stencil && node->inputs[0]->type == FUSION_NODE_PAD && fusion_move_is_window(node))
    return shifted(finder, node, part_for(finder, node->inputs[0], use), shift->x, shift->y);
  FusionPart *part = wrap(finder, &fusion_part_move, node, input_in_new_frame(finder, node), 1);
  if (node->move.transpose)
    part->patch = part->patch.width ? (FusionShape){part->patch.height, part->patch.width}
                                    : (FusionShape){4, 4};
  return part;
}

static FusionPart *route_border(Finder *finder, const FusionNode *node, Use use) {
  return wrap(finder, &fusion_part_border, node, input_in_new_frame(finder, node), 3);
}

static FusionPart *route_pad(Finder *finder, const FusionNode *node, Use use) {
  FusionPart *input = input_in_new_frame(finder, node), *extended;
  if (use.for_stencil && !finder->choices->unbuffered[node->inputs[0]->id]) {
    extended = stage(finder, input, node->pad.edge);
    extended->layout.margins[0] = node->pad.left;
    extended->layout.margins[1] = node->pad.top;
  } else {
    extended = wrap(finder, &fusion_part_extend, node->inputs[0],
                    input->bulk == FUSION_TRIVIAL ? input : called(finder, input), 12);
    extended->edge = node->pad.edge;
    extended->bulk = MAX(extended->bulk, FUSION_MODEST);
  }
  return shifted(finder, node, extended, -node->pad.left, -node->pad.top);
}

static FusionPart *route_stencil(Finder *finder, const FusionNode *node, Use use) {
  int width = node->stencil.window_width, height = node->stencil.window_height;
  FusionPart *inputs[FUSION_MAX_INPUTS];
  for (int i = 0; i < node->n_inputs; i++) {
    inputs[i] = part_for(finder, node->inputs[i], (Use){use.frame, TRUE});
    if (width * height > 1 && inputs[i]->bulk == FUSION_HEAVY)
      inputs[i] = finder->choices->unbuffered[node->inputs[i]->id] ? called(finder, inputs[i])
                                                                   : stage(finder, inputs[i], -1);
  }
  FusionPart *part = add_part(finder, &fusion_part_stencil, node, inputs, node->n_inputs, 0);
  part->bulk = FUSION_HEAVY;
  if (width * height > 1)
    part->patch = height > width ? (FusionShape){1, 8} : (FusionShape){4, 2};
  FusionShape patch = patch_or(finder, part->patch, (FusionShape){1, 1});
  part->cost *= (double)(patch.width + width - 1) * (patch.height + height - 1) /
                (patch.width * patch.height);
  part->cost += node->channels * (width * height + 2);
  return part;
}

static void find_largest_filter(const FusionNode *node, double step[2], int taps[2]) {
  step[0] = step[1] = 0;
  for (int s = 0; s < node->slots; s++) {
    step[0] = MAX(step[0], node->resample.samplings[s].x.step);
    step[1] = MAX(step[1], node->resample.samplings[s].y.step);
  }
  for (int axis = 0; axis < 2; axis++)
    taps[axis] = fusion_taps_support(&node->resample, &(FusionAxis){.step = step[axis]}).count;
}

static const FusionPartClass *resample_class(const Finder *finder, const FusionNode *node,
                                             const int taps[2]) {
  const FusionResampleNode *resample = &node->resample;
  gboolean two_taps = !resample->antialias || (!resample->may_move && taps[0] <= 2 && taps[1] <= 2);
  if (fusion_resample_doubles(node))
    return &fusion_part_doubled;
  if (resample->method == FUSION_NEAREST || (resample->method == FUSION_BILINEAR && two_taps))
    return &fusion_part_gathered;
  return finder->choices->unbuffered[node->id] ? &fusion_part_looped : &fusion_part_separable;
}

/* The fewest equal runs that cover the taps. Their zero weights meet samples past the window,
 * which are only sure to be finite where they come from codes, and not through a buffer. */
static void choose_runs(const Finder *finder, FusionPart *part) {
  const FusionPart *input = part->inputs[0];
  int *run = &finder->choices->runs[part->node->id];
  if (!*run) {
    int taps = MAX(part->taps[0], part->taps[1]), count = (taps + LONGEST_RUN - 1) / LONGEST_RUN;
    *run = (taps + count - 1) / count;
  }
  gboolean finite = input->level == 0;
  for (int c = 0; c < input->node->channels; c++)
    finite = finite && isfinite(input->node->high[c] - input->node->low[c]);
  part->runs[0] = finite ? *run : 1;
  part->runs[1] = finite && input->bulk == FUSION_TRIVIAL ? *run : 1;
}

static FusionPart *route_resample(Finder *finder, const FusionNode *node, Use use) {
  FusionPart *input = input_in_new_frame(finder, node);
  if (input->bulk == FUSION_HEAVY)
    input = finder->choices->unbuffered[node->inputs[0]->id] ? called(finder, input)
                                                             : stage(finder, input, -1);
  double step[2];
  int taps[2], channels = node->channels;
  find_largest_filter(node, step, taps);
  FusionPart *part = wrap(finder, resample_class(finder, node, taps), node, input, 0);
  memcpy(part->step, step, sizeof step);
  memcpy(part->taps, taps, sizeof taps);

  if (part->class == &fusion_part_doubled) {
    part->cost = 4 * channels + input->cost * step[0];
    part->bulk = input->bulk == FUSION_TRIVIAL ? FUSION_MODEST : FUSION_HEAVY;
    return part;
  }
  part->bulk = FUSION_HEAVY;
  part->patch = (FusionShape){1, 4};
  if (part->class == &fusion_part_separable) {
    choose_runs(finder, part);
    part->fill = (FusionShape){channels == 1 && input->bulk == FUSION_TRIVIAL ? 8 : 4, 1};
    part->fill_cost =
        taps[1] * (input->cost + (input->bulk == FUSION_TRIVIAL ? 0 : channels)) + channels;
    part->cost = taps[0] * (1.5 + 2 * channels);
    return part;
  }
  part->patch = (FusionShape){2, 2};
  part->cost = (double)taps[0] * taps[1] * (input->cost + 4) + 8;
  return part->class == &fusion_part_looped ? called(finder, part) : part;
}

static FusionPart *(*const routers[FUSION_N_NODE_TYPES])(Finder *, const FusionNode *, Use) = {
    [FUSION_NODE_READ] = route_read,         [FUSION_NODE_AFFINE] = route_pointwise,
    [FUSION_NODE_ROUND] = route_pointwise,   [FUSION_NODE_MOVE] = route_move,
    [FUSION_NODE_RESAMPLE] = route_resample, [FUSION_NODE_BORDER] = route_border,
    [FUSION_NODE_PAD] = route_pad,           [FUSION_NODE_STENCIL] = route_stencil,
};

static FusionPart *part_for(Finder *finder, const FusionNode *node, Use use) {
  for (const Known *known = finder->known; known; known = known->next)
    if (known->node == node && known->use.frame == use.frame &&
        known->use.for_stencil == use.for_stencil)
      return known->part;
  gboolean from_cut = finder->choices->cut[node->id] && node != finder->route->stores_cut;
  FusionPart *part =
      from_cut ? route_read(finder, node, use) : routers[node->type](finder, node, use);
  part->from_cut |= from_cut;
  Known *known = fusion_arena_new(finder->arena, Known, 1);
  *known = (Known){node, use, part, finder->known};
  finder->known = known;
  return part;
}

/* Where nothing else matters, a patch is as wide as a 16-byte access. */
static FusionShape plain_patch(const FusionOutput *output, const FusionPart *root) {
  int bytes = fusion_sample_size(output->packing.sample) * output->packing.components[0].step;
  int widest = root->bulk == FUSION_TRIVIAL ? 16 / output->node->channels : 8;
  if (!output->write && root->class != &fusion_part_read)
    widest = 4;
  int width = 4;
  while (2 * width <= widest && 2 * width * bytes <= 16)
    width *= 2;
  /* Bytes that are only summed up cost so little that loads must be many to keep memory busy. */
  const FusionTallyFields sums =
      FUSION_TALLY_MIN | FUSION_TALLY_MAX | FUSION_TALLY_SUM | FUSION_TALLY_SQUARES;
  gboolean only_sums = !output->write && root->class == &fusion_part_read &&
                       output->packing.bits == 8 && bytes <= 2 && !(output->tap.fields & ~sums);
  return (FusionShape){width, (only_sums ? 8 : 2) >> output->shift_y};
}

static void mark_last_uses(FusionRoute *route) {
  for (int o = 0; o < route->pass->n_outputs; o++)
    route->roots[o]->last_use = route->n_levels + 1;
  for (int p = route->n_parts - 1; p >= 0; p--) {
    const FusionPart *part = route->parts[p];
    int use = part->class->has_buffer ? part->level : part->last_use;
    for (int i = 0; i < part->n_inputs; i++)
      part->inputs[i]->last_use = MAX(part->inputs[i]->last_use, use);
  }
}

void fusion_route_find(FusionRoute *route, FusionArena *arena, const FusionChoices *choices) {
  /* The first frames are those of the outputs, one for each subsampling. */
  Finder finder = {route, arena, choices, .n_frames = 4};
  for (int o = 0; o < route->pass->n_outputs; o++) {
    const FusionOutput *output = route->pass->outputs[o];
    FusionPart *root =
        part_for(&finder, output->node, (Use){2 * output->shift_y + output->shift_x});
    route->roots[o] = root;
    route->patches[o] = patch_or(&finder, root->patch, plain_patch(output, root));
  }
  mark_last_uses(route);
}
