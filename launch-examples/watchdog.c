/* Reports when a camera's video has been black, frozen or blurred for a while, and when it is well
 * again.
 *
 *   cc watchdog.c $(pkg-config --cflags --libs gstreamer-1.0)
 */
#include <gst/gst.h>

#define PIPELINE                                                                                   \
  "uridecodebin name=camera caps=video/x-raw(ANY) expose-all-streams=false"                        \
  " ! fusedreduce measures=dark-fraction+sharpness+motion ! fakesink sync=false"

static double hold = 2, most_dark = 0.98, least_motion = 1e-4, least_sharpness = 10;

static const GOptionEntry options[] = {
    {"hold", 0, 0, G_OPTION_ARG_DOUBLE, &hold, "How long a state must last (2)", "SECONDS"},
    {"dark", 0, 0, G_OPTION_ARG_DOUBLE, &most_dark, "Black above this share (0.98)", "SHARE"},
    {"motion", 0, 0, G_OPTION_ARG_DOUBLE, &least_motion, "Frozen below this (0.0001)", "CHANGE"},
    {"sharpness", 0, 0, G_OPTION_ARG_DOUBLE, &least_sharpness, "Blurred below this (10)",
     "VARIANCE"},
    {NULL},
};

typedef enum { WELL, BLACK, FROZEN, BLURRED } State;
static const char *const state_names[] = {"well", "black", "frozen", "blurred"};

typedef struct {
  State reported, seen;
  GstClockTime seen_since;
} Watch;

/* Black video is also still and smooth, so the order matters. */
static State judge(const GstStructure *measures) {
  double value;
  if (gst_structure_get_double(measures, "dark-fraction", &value) && value > most_dark)
    return BLACK;
  if (gst_structure_get_double(measures, "motion", &value) && value < least_motion)
    return FROZEN;
  if (gst_structure_get_double(measures, "sharpness", &value) && value < least_sharpness)
    return BLURRED;
  return WELL;
}

static void observe(Watch *watch, const GstStructure *measures) {
  const State state = judge(measures);
  GstClockTime now = 0;
  gst_structure_get_clock_time(measures, "running-time", &now);
  if (state != watch->seen) {
    watch->seen = state;
    watch->seen_since = now;
  }
  if (state != watch->reported && (double)(now - watch->seen_since) >= hold * GST_SECOND) {
    watch->reported = state;
    g_print("%s since %.1f s\n", state_names[state], (double)watch->seen_since / GST_SECOND);
  }
}

static void watch_camera(const char *location, GError **error) {
  g_autofree char *uri =
      gst_uri_is_valid(location) ? g_strdup(location) : gst_filename_to_uri(location, error);
  g_autoptr(GstElement) pipeline = uri ? gst_parse_launch(PIPELINE, error) : NULL;
  if (*error)
    return;
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "camera::uri", uri, NULL);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  Watch watch = {WELL, WELL, 0};
  while (!*error) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, GST_CLOCK_TIME_NONE);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
      break;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
      gst_message_parse_error(message, error, NULL);
    if (gst_message_has_name(message, "fusedreduce"))
      observe(&watch, gst_message_get_structure(message));
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

int main(int argc, char **argv) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GOptionContext) context = g_option_context_new("FILE|URI");
  g_option_context_add_main_entries(context, options, NULL);
  g_option_context_add_group(context, gst_init_get_option_group());
  if (g_option_context_parse(context, &argc, &argv, &error) && argc == 2)
    watch_camera(argv[1], &error);
  if (error || argc != 2)
    g_printerr("%s\n", error ? error->message : "give one file or URI; see --help");
  return error || argc != 2;
}
