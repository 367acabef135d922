#!/bin/sh
# The edges of the first frame, white on black.
set -eu
: "${2:?usage: $0 PHOTO EDGES.png}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedconvert ! video/x-raw,format=GRAY8 \
  ! fusedfilter filter=gaussian sigma=1 ! fusedfilter filter=sobel \
  ! pngenc snapshot=true ! filesink location="$2"
