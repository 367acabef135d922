/* Setting up the demuxers, parsers and decoders that decodebin makes. */
#pragma once

#include "common.h"

typedef struct {
  gboolean is_http, is_jpeg_file;
  gboolean is_live; /* atomic; a demuxer may show that it is */
} StreamTraits;

/* For those of any decodebin within `bin`, from now on. `traits` must last as long as `bin`. */
void children_set_up(GstElement *bin, StreamTraits *traits);
