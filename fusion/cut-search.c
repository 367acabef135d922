/* The search starts with every possible cut, and takes away those that do not pay. Each step prices
 * only the passes around one node, and no pass grows past a limit, so its time is linear. */
#include "fusion/cut-search.h"

#include <string.h>

enum { MOST_NODES_A_PASS = 64, MOST_SWEEPS = 3 };

/* Cuts must promise this much, since prices are rough and one launch is the rule. */
#define WORTHWHILE 0.75
#define CLEARLY_LESS 0.95

/* A place is a node's id, or the number of nodes plus the index of one of the graph's passes. */
typedef struct Link Link;
struct Link {
  int place;
  Link *next;
};

typedef struct {
  Link *users;
  gboolean may_cut;
  FusionScheduledPass pass; /* if it is a pass, or may be cut */
  FusionPrice price, tried; /* of that pass, as things are and with one node changed */
  guint visit;
} Place;

typedef struct {
  const FusionGraph *graph;
  FusionPricing *price;
  void *data;
  gboolean *is_cut;
  FusionArena arena;
  Place *places;
  int n_places;
  guint visit;
} Search;

static void add_user(Search *search, const FusionNode *node, int user) {
  Link **users = &search->places[node->id].users;
  Link *link = fusion_arena_new(&search->arena, Link, 1);
  *link = (Link){user, *users};
  *users = link;
}

static void link_places(Search *search) {
  const FusionGraph *graph = search->graph;
  for (int n = 0; n < graph->n_nodes; n++)
    for (int i = 0; i < graph->nodes[n]->n_inputs; i++)
      add_user(search, graph->nodes[n]->inputs[i], n);
  for (int p = 0; p < graph->n_passes; p++) {
    search->places[graph->n_nodes + p].pass.pass = &graph->passes[p];
    for (int o = 0; o < graph->passes[p].n_outputs; o++)
      add_user(search, graph->passes[p].outputs[o]->node, graph->n_nodes + p);
  }
}

/* Whether a node may ask for a sample of its input more than once, or in an awkward order. */
static gboolean rereads(const FusionNode *node) {
  const FusionNode *input = node->inputs[0];
  switch (node->type) {
  case FUSION_NODE_RESAMPLE:
  case FUSION_NODE_FIELDS:
  case FUSION_NODE_PAD:
  case FUSION_NODE_WARP:
    return TRUE;
  case FUSION_NODE_MOVE:
    return node->move.transpose || node->slots > input->slots;
  case FUSION_NODE_STENCIL:
    return input->type == FUSION_NODE_STENCIL &&
           node->stencil.window_width * node->stencil.window_height > 1;
  case FUSION_NODE_READ:
  case FUSION_NODE_AFFINE:
  case FUSION_NODE_ROUND:
  case FUSION_NODE_BORDER:
  case FUSION_NODE_PIXEL:
  case FUSION_NODE_DEMOSAIC:
  case FUSION_N_NODE_TYPES:
    break;
  }
  return FALSE;
}

/* A node that is shared may be cut too, unless a border hides that parts of it do not exist. */
static gboolean find_possible_cuts(Search *search) {
  const FusionGraph *graph = search->graph;
  gboolean *is_hidden = fusion_arena_new(&search->arena, gboolean, graph->n_nodes);
  gboolean has_any = FALSE;
  for (int n = graph->n_nodes - 1; n >= 0; n--) {
    FusionNode *node = graph->nodes[n];
    Place *place = &search->places[n];
    gboolean is_reread = FALSE, is_shared = FALSE;
    for (const Link *link = place->users; link; link = link->next) {
      const FusionNode *user = link->place < graph->n_nodes ? graph->nodes[link->place] : NULL;
      is_shared |= link->place != place->users->place;
      is_reread |= user && rereads(user);
      is_hidden[n] |=
          user && !rereads(user) && (user->type == FUSION_NODE_BORDER || is_hidden[user->id]);
    }
    place->may_cut = node->n_inputs > 0 && node->type != FUSION_NODE_PAD &&
                     (is_reread || (is_shared && !is_hidden[n]));
    if (place->may_cut)
      place->pass = fusion_cut_pass(&search->arena, node);
    has_any |= place->may_cut;
  }
  return has_any;
}

/* Takes the nodes that a pass computes for `node` from `room`, and stops when that is gone. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `room` */
static void count_nodes(Search *search, const FusionNode *node, const FusionNode *stores,
                        int *room) {
  Place *place = &search->places[node->id];
  if (*room < 0 || place->visit == search->visit || (search->is_cut[node->id] && node != stores))
    return;
  place->visit = search->visit;
  --*room;
  for (int i = 0; i < node->n_inputs; i++)
    count_nodes(search, node->inputs[i], stores, room);
}

static FusionPrice price_of(Search *search, const FusionScheduledPass *pass) {
  int room = MOST_NODES_A_PASS;
  search->visit++;
  for (int o = 0; o < pass->pass->n_outputs; o++)
    count_nodes(search, pass->pass->outputs[o]->node, pass->stores, &room);
  if (room < 0)
    return (FusionPrice){.obstacle = FUSION_PASS_TOO_LONG};
  if (pass->stores && fusion_cut_size(pass->stores) > FUSION_MAX_BYTES)
    return (FusionPrice){.obstacle = FUSION_CUT_TOO_LARGE};
  return search->price(search->data, pass, search->is_cut);
}

static void add_price(FusionPrice *total, FusionPrice more) {
  total->microseconds += more.microseconds;
  total->surcharge += more.surcharge;
  total->obstacle = MAX(total->obstacle, more.obstacle);
}

static double amount(FusionPrice price) {
  return price.microseconds + price.surcharge;
}

static gboolean is_pass(const Search *search, int place) {
  return place >= search->graph->n_nodes || search->is_cut[place];
}

/* Adds the places of the passes that compute or read node `n`, but for its own. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a pass is long */
static void find_readers(Search *search, int n, GArray *readers) {
  for (const Link *link = search->places[n].users; link; link = link->next) {
    if (search->places[link->place].visit == search->visit)
      continue;
    search->places[link->place].visit = search->visit;
    if (is_pass(search, link->place))
      g_array_append_val(readers, link->place);
    else
      find_readers(search, link->place, readers);
  }
}

/* The passes that read a node, with their prices before and after a change of cuts. */
typedef struct {
  GArray *readers;
  FusionPrice now, tried;
} Trial;

static Trial try_readers(Search *search, int n) {
  Trial trial = {g_array_new(FALSE, FALSE, sizeof(int))};
  search->visit++;
  find_readers(search, n, trial.readers);
  for (guint i = 0; i < trial.readers->len; i++) {
    Place *reader = &search->places[g_array_index(trial.readers, int, i)];
    reader->tried = price_of(search, &reader->pass);
    add_price(&trial.now, reader->price);
    add_price(&trial.tried, reader->tried);
  }
  return trial;
}

static gboolean end_trial(Search *search, Trial *trial, gboolean is_kept) {
  for (guint i = 0; is_kept && i < trial->readers->len; i++) {
    Place *reader = &search->places[g_array_index(trial->readers, int, i)];
    reader->price = reader->tried;
  }
  g_array_unref(trial->readers);
  return is_kept;
}

/* Cuts node `n`, or stops cutting it, if that is better. Returns whether it has. */
static gboolean reconsider(Search *search, int n) {
  Place *own = &search->places[n];
  const gboolean was_cut = search->is_cut[n];
  search->is_cut[n] = !was_cut;
  Trial trial = try_readers(search, n);
  if (!was_cut)
    own->price = price_of(search, &own->pass);
  add_price(was_cut ? &trial.now : &trial.tried, own->price);

  const FusionPrice cut = was_cut ? trial.now : trial.tried;
  const FusionPrice fused = was_cut ? trial.tried : trial.now;
  search->is_cut[n] = fused.obstacle || (!cut.obstacle && amount(cut) < amount(fused));
  return end_trial(search, &trial, search->is_cut[n] != was_cut);
}

/* Cuts the input of `n` in its place, if that is better. Other readers may gain by that, where
 * neither half of the change would pay alone. */
static gboolean cut_earlier(Search *search, int n) {
  const FusionNode *node = search->graph->nodes[n];
  const int input = node->inputs[0]->id;
  Place *earlier = &search->places[input];
  if (!search->is_cut[n] || search->is_cut[input] || !earlier->may_cut)
    return FALSE;
  search->is_cut[n] = FALSE;
  search->is_cut[input] = TRUE;
  Trial trial = try_readers(search, input);
  earlier->price = price_of(search, &earlier->pass);
  add_price(&trial.now, search->places[n].price);
  add_price(&trial.tried, earlier->price);
  search->is_cut[input] =
      !trial.tried.obstacle && amount(trial.tried) < CLEARLY_LESS * amount(trial.now);
  search->is_cut[n] = !search->is_cut[input];
  return end_trial(search, &trial, search->is_cut[input]);
}

static FusionPrice price_all(Search *search) {
  FusionPrice total = {0};
  for (int i = 0; i < search->n_places; i++) {
    if (!is_pass(search, i))
      continue;
    search->places[i].price = price_of(search, &search->places[i].pass);
    add_price(&total, search->places[i].price);
  }
  return total;
}

static gboolean sweep(Search *search, gboolean backwards) {
  const int n_nodes = search->graph->n_nodes;
  gboolean has_changed = FALSE;
  for (int i = 0; i < n_nodes; i++) {
    const int n = backwards ? n_nodes - 1 - i : i;
    if (search->places[n].may_cut)
      has_changed |= reconsider(search, n) || cut_earlier(search, n);
  }
  return has_changed;
}

static gboolean has_cut(const Search *search) {
  for (int n = 0; n < search->graph->n_nodes; n++)
    if (search->is_cut[n])
      return TRUE;
  return FALSE;
}

static void cut_all(Search *search) {
  for (int n = 0; n < search->graph->n_nodes; n++)
    search->is_cut[n] = search->places[n].may_cut;
}

static FusionPrice settle(Search *search, gboolean backwards) {
  cut_all(search);
  price_all(search);
  for (int i = 0; i < MOST_SWEEPS && sweep(search, backwards); i++)
    continue;
  return price_all(search);
}

/* Backwards, a small crop at the end is known to all before it. But that leaves the earliest of
 * several cuts that would do, which before reductions is the largest. */
static FusionPrice settle_either_way(Search *search) {
  const gsize size = search->graph->n_nodes * sizeof *search->is_cut;
  const FusionPrice backwards = settle(search, TRUE);
  if (!has_cut(search))
    return backwards;
  g_autofree gboolean *first = g_memdup2(search->is_cut, size);
  const FusionPrice forwards = settle(search, FALSE);
  if (!forwards.obstacle && amount(forwards) < CLEARLY_LESS * amount(backwards))
    return forwards;
  memcpy(search->is_cut, first, size);
  return backwards;
}

/* NULL if one pass is better. */
static const char *reason_to_split(FusionPrice fused, FusionPrice split) {
  if (fused.obstacle == FUSION_TILE_TOO_LARGE)
    return "Split, because one tile would not fit in shared memory";
  if (fused.obstacle)
    return "Split, because the chain is too long for one pass";
  if (split.obstacle || amount(split) >= WORTHWHILE * amount(fused))
    return NULL;
  return split.microseconds < WORTHWHILE * fused.microseconds
             ? "Split, because storing a picture is faster than recomputing it"
             : FUSION_SPLIT_FOR_CODE;
}

static const char *choose(Search *search) {
  const int n_nodes = search->graph->n_nodes;
  const char *forced = g_getenv("GST_FUSED_CUTS");
  const FusionPrice fused = price_all(search);
  if (g_strcmp0(forced, "none") == 0)
    return NULL;
  if (g_strcmp0(forced, "all") == 0) {
    cut_all(search);
    return "Split, because GST_FUSED_CUTS is \"all\"";
  }
  const FusionPrice split = settle_either_way(search);
  const char *reason = has_cut(search) ? reason_to_split(fused, split) : NULL;
  if (!reason)
    memset(search->is_cut, 0, n_nodes * sizeof *search->is_cut);
  return reason;
}

FusionCutChoice fusion_choose_cuts(const FusionGraph *graph, FusionPricing *price, void *data,
                                   gboolean *is_cut) {
  Search search = {.graph = graph,
                   .price = price,
                   .data = data,
                   .is_cut = is_cut,
                   .n_places = graph->n_nodes + graph->n_passes};
  search.places = fusion_arena_new(&search.arena, Place, search.n_places);
  link_places(&search);
  FusionCutChoice choice = {.may_cut = find_possible_cuts(&search)};
  if (choice.may_cut)
    choice.reason = choose(&search);
  fusion_arena_clear(&search.arena);
  return choice;
}
