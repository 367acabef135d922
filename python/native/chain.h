/* Users' launch text as a bin, set up for a device, and the pad that takes its tensors. */
#pragma once

#include "common.h"

#define RAW_VIDEO "video/x-raw(ANY); video/x-bayer(ANY)"

/* A bin with the ghost pad "src", and "sink" if `has_input`. The caller owns it. */
GstElement *chain_parse(const char *text, gboolean has_input, GError **error);

/* Sets what all fused elements in `bin` need for `device`, unless the text has set it. */
void chain_set_device(GstElement *bin, int device);

/* As chain_parse() for a chain from video to tensors, and then chain_set_device(). */
GstElement *chain_new(const char *text, int device, GError **error);

/* Finds the faults that need no frame to show. */
gboolean chain_check(const char *text, int device, GError **error);

/* Whether the plugin can work on that GPU. */
gboolean chain_check_device(int device, GError **error);

/* An active sink pad that takes tensors in the device's memory, and keeps `data` as its private. */
GstPad *chain_new_outlet(int device, GstPadChainFunction take, GstPadEventFunction take_event,
                         gpointer data);

/* An error's or a warning's text, with the reason that GStreamer keeps in its debug string. */
char *chain_describe_message(GstMessage *message);

/* Sets `error` from the first error on `bus`, or else to `fallback`. Returns FALSE. */
gboolean chain_explain_failure(GstBus *bus, const char *fallback, GError **error);

/* Each element in `bin`, at any depth, with a reference. */
GPtrArray *chain_list_elements(GstElement *bin);

/* Whether `element` gets the frames of its chain as they come. */
gboolean chain_starts_with(GstElement *element);

gboolean chain_is_fused(GstElement *element);
