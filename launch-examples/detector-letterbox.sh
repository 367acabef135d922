#!/bin/sh
# A detector's input: each frame letterboxed into a 640x640 float32 NCHW tensor, and measured.
set -eu
: "${2:?usage: $0 VIDEO TENSORS.raw}"

exec gst-launch-1.0 -m filesrc location="$1" ! decodebin \
  ! fusedcropresize width=640 height=640 fit=contain border-color=0xff727272 \
  ! fusedconvert ! other/tensors,types=float32 ! fusedreduce ! filesink location="$2"
