/* Caps queries along fused elements: how many there are, and that no answer is out of date. */
#include "tests/reference/verify.h"

/* A tracer sees each query without a probe, which the elements would notice. */
typedef GstTracer QueryCounter;
typedef GstTracerClass QueryCounterClass;
GType query_counter_get_type(void);
G_DEFINE_TYPE(QueryCounter, query_counter, GST_TYPE_TRACER)

static int n_queries;

static void count_query(GObject *tracer, GstClockTime time, GstPad *pad, GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
    g_atomic_int_inc(&n_queries);
}

static void query_counter_class_init(QueryCounterClass *klass) {}

static void query_counter_init(QueryCounter *self) {
  gst_tracing_register_hook(self, "pad-query-pre", G_CALLBACK(count_query));
}

typedef struct {
  int start, change;
} Counts;

/* From parsing the line to its first frame, and then for a frame of another size. */
static Counts count_queries(const char *link, int links) {
  g_autoptr(GString) line = g_string_new(link);
  for (int i = 1; i < links; i++)
    g_string_append_printf(line, " ! %s", link);
  const int before = g_atomic_int_get(&n_queries);
  g_autoptr(Rig) rig = rig_new(VIDEO(RGB, 16, 16), "%s", line->str);
  rig_push_noise(rig, 1);
  const int started = g_atomic_int_get(&n_queries);
  rig_set_caps(rig, VIDEO(RGB, 24, 8));
  rig_push_noise(rig, 2);
  rig_expect_caps(rig, VIDEO(RGB, 24, 8));
  return (Counts){started - before, g_atomic_int_get(&n_queries) - started};
}

PLAIN_TEST(their_number_grows_no_faster_than_the_chain) {
  static const char *const links[] = {"fusedfilter backend=cpu",
                                      "fusedcropresize backend=cpu ! fusedconvert backend=cpu"};
  gst_object_unref(gst_object_ref_sink(g_object_new(query_counter_get_type(), NULL)));
  for (guint i = 0; i < G_N_ELEMENTS(links); i++) {
    const Counts few = count_queries(links[i], 6), many = count_queries(links[i], 24);
    fail_unless(few.start > 10 && few.change > 10, "queries are not counted");
    fail_unless(many.start < 5 * few.start && many.change < 5 * few.change,
                "%s: %d and %d queries for 6, but %d and %d for 24", links[i], few.start,
                few.change, many.start, many.change);
  }
}

/* Three elements and a pad after them, which changes its mind and tells nobody. */
typedef struct {
  GstElement *elements[3];
  GstPad *end;
  const char *taken;
  gboolean is_fickle;
  int n_asked;
} Line;

static gboolean answer(GstPad *pad, GstObject *parent, GstQuery *query) {
  Line *line = gst_pad_get_element_private(pad);
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
    return FALSE;
  g_autoptr(GstCaps) caps = gst_caps_from_string(line->taken);
  if (line->is_fickle)
    gst_caps_set_simple(caps, "width", G_TYPE_INT, ++line->n_asked, NULL);
  gst_query_set_caps_result(query, caps);
  return TRUE;
}

static GstPad *pad_of(GstElement *element, GstPadDirection direction) {
  return (direction == GST_PAD_SRC ? element->srcpads : element->sinkpads)->data;
}

static void link_pads(GstElement *element, GstPad *sinkpad) {
  fail_unless(gst_pad_link_full(pad_of(element, GST_PAD_SRC), sinkpad,
                                GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK);
}

static void init_line(Line *line, const char *last, const char *taken) {
  *line = (Line){.end = gst_object_ref_sink(gst_pad_new("end", GST_PAD_SINK)), .taken = taken};
  gst_pad_set_element_private(line->end, line);
  gst_pad_set_query_function(line->end, answer);
  for (int i = 2; i >= 0; i--) {
    line->elements[i] = gst_object_ref_sink(gst_parse_launch(i == 2 ? last : "fusedreduce", NULL));
    link_pads(line->elements[i], i == 2 ? line->end : pad_of(line->elements[i + 1], GST_PAD_SINK));
  }
}

static void clear_line(Line *line) {
  for (int i = 0; i < 3; i++)
    gst_object_unref(line->elements[i]);
  gst_object_unref(line->end);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, clear_line)

/* Asks twice, since the second answer may come another way. */
static void expect_first(GstPad *pad, const char *filter_text, const char *field,
                         const char *wanted) {
  g_autoptr(GstCaps) filter = filter_text ? gst_caps_from_string(filter_text) : NULL;
  for (int i = 0; i < 2; i++) {
    g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, filter);
    fail_if(gst_caps_is_empty(caps), "no %s is possible", field);
    caps = gst_caps_fixate(caps);
    const GValue *value = gst_structure_get_value(gst_caps_get_structure(caps, 0), field);
    g_autofree char *text = value ? gst_value_serialize(value) : g_strdup("none");
    fail_unless_equals_string(text, wanted);
  }
}

#define INPUT(line) pad_of((line).elements[0], GST_PAD_SINK)

PLAIN_TEST(a_silent_change_downstream_shows) {
  g_auto(Line) line;
  init_line(&line, "fusedreduce", "video/x-raw,format={RGB,NV12},width=8");
  expect_first(INPUT(line), NULL, "format", "RGB");
  line.taken = "video/x-raw,format={NV12,RGB},width=8";
  expect_first(INPUT(line), NULL, "format", "NV12");
  line.taken = "video/x-raw,format={NV12,RGB},width=9";
  expect_first(INPUT(line), NULL, "width", "9");
}

PLAIN_TEST(each_batch_size_gets_its_own_answer) {
  g_auto(Line) line;
  init_line(&line, "fusedreduce",
            "video/x-raw,fused-batch=2,width=20; video/x-raw,fused-batch=3,width=30");
  for (int round = 0; round < 2; round++) {
    expect_first(INPUT(line), "video/x-raw,fused-batch=2", "width", "20");
    expect_first(INPUT(line), "video/x-raw,fused-batch=3", "width", "30");
    expect_first(INPUT(line), NULL, "fused-batch", "none");
  }
}

PLAIN_TEST(a_property_further_on_shows) {
  g_auto(Line) line;
  init_line(&line, "fusedconvert layout=nchw", "other/tensors,dimensions=3:4:3:1");
  expect_first(INPUT(line), "video/x-raw", "height", "4");
  gst_util_set_object_arg(G_OBJECT(line.elements[2]), "layout", "nhwc");
  expect_first(INPUT(line), "video/x-raw", "height", "3");
}

PLAIN_TEST(a_new_link_shows_both_ways) {
  g_auto(Line) line;
  init_line(&line, "fusedcropresize", "video/x-raw,width=8");
  GstPad *output = pad_of(line.elements[2], GST_PAD_SRC);
  expect_first(INPUT(line), NULL, "width", "1");
  gst_pad_unlink(output, line.end);
  gst_element_unlink(line.elements[1], line.elements[2]);
  link_pads(line.elements[1], line.end);
  expect_first(INPUT(line), NULL, "width", "8");

  g_autoptr(GstElement) source =
      gst_object_ref_sink(gst_parse_launch("capsfilter caps=video/x-raw,format=BGR", NULL));
  gst_pad_unlink(pad_of(line.elements[1], GST_PAD_SRC), line.end);
  link_pads(line.elements[1], pad_of(line.elements[2], GST_PAD_SINK));
  expect_first(output, "video/x-raw,format={NV12,BGR}", "format", "NV12");
  link_pads(source, INPUT(line));
  expect_first(output, "video/x-raw,format={NV12,BGR}", "format", "BGR");
}

static GstPadProbeReturn impose_width(GstPad *pad, GstPadProbeInfo *info, gpointer width) {
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, *(int *)width, NULL);
  if (GST_QUERY_TYPE(info->data) == GST_QUERY_CAPS)
    gst_query_set_caps_result(info->data, caps);
  return GST_PAD_PROBE_OK;
}

PLAIN_TEST(a_probe_between_two_elements_is_heard) {
  g_auto(Line) line;
  int width = 5;
  init_line(&line, "fusedreduce", "video/x-raw,width=8");
  expect_first(INPUT(line), NULL, "width", "8");
  GstPad *pad = pad_of(line.elements[1], GST_PAD_SRC);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL,
                    impose_width, &width, NULL);
  gst_pad_set_active(pad, TRUE);
  gst_pad_send_event(pad, gst_event_new_reconfigure());
  expect_first(INPUT(line), NULL, "width", "5");
  width = 6;
  expect_first(INPUT(line), NULL, "width", "6");
}

PLAIN_TEST(a_peer_that_never_says_the_same_is_asked_once) {
  g_auto(Line) line;
  init_line(&line, "fusedreduce", "video/x-raw");
  line.is_fickle = TRUE;
  for (int i = 1; i <= 3; i++) {
    g_autoptr(GstCaps) caps = gst_pad_query_caps(INPUT(line), NULL);
    int width = 0;
    gst_structure_get_int(gst_caps_get_structure(caps, 0), "width", &width);
    fail_unless_equals_int(width, i);
  }
}

typedef struct {
  GstPad *pad;
  gboolean is_over; /* atomic */
} Asker;

static gpointer keep_asking(gpointer data) {
  Asker *asker = data;
  g_autoptr(GstCaps) batch = gst_caps_from_string("video/x-raw,fused-batch=2");
  for (int i = 0; !g_atomic_int_get(&asker->is_over); i++)
    gst_caps_unref(gst_pad_query_caps(asker->pad, i % 2 ? batch : NULL));
  return NULL;
}

PLAIN_TEST(no_other_thread_leaves_an_old_answer_behind) {
  g_auto(Line) line;
  init_line(&line, "fusedconvert layout=nchw", "other/tensors,dimensions=3:4:3:1");
  Asker askers[] = {{INPUT(line)}, {pad_of(line.elements[1], GST_PAD_SINK)}};
  GThread *threads[] = {g_thread_new("ask", keep_asking, &askers[0]),
                        g_thread_new("ask", keep_asking, &askers[1])};
  for (int i = 0; i < 200; i++) {
    gst_util_set_object_arg(G_OBJECT(line.elements[2]), "layout", i % 2 ? "nchw" : "nhwc");
    expect_first(INPUT(line), "video/x-raw", "height", i % 2 ? "4" : "3");
  }
  for (int i = 0; i < 2; i++) {
    g_atomic_int_set(&askers[i].is_over, TRUE);
    g_thread_join(threads[i]);
  }
}
