#!/bin/sh
# SAHI's slices for a detector of small objects: each frame as a batch of overlapping 640x640
# tiles and one overview. 4K gives 33 slots of uint8, channels first.
set -eu
: "${2:?usage: $0 VIDEO TENSORS.raw}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedcropresize tile-width=640 tile-height=640 tile-overview=true width=640 height=640 \
  fit=contain border-color=0xff727272 \
  ! fusedconvert layout=nchw ! other/tensors,types=uint8 ! filesink location="$2"
