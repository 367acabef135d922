#!/bin/sh
# A thumbnail of the first frame, 320 pixels wide, sharpened after it is scaled.
set -eu
: "${2:?usage: $0 PHOTO THUMBNAIL.png}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedcropresize width=320 method=lanczos ! fusedconvert ! video/x-raw,format=RGB \
  ! fusedfilter filter=unsharp sigma=1 amount=0.6 \
  ! pngenc snapshot=true ! filesink location="$2"
