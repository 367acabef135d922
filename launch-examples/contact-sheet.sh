#!/bin/sh
# Regions of the first frame as one batch, which is a picture with the slots stacked.
set -eu
: "${3:?usage: $0 PHOTO SHEET.png '<<x,y,width,height>,...>'}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedcropresize regions="$3" width=128 height=128 fit=contain \
  ! fusedconvert ! video/x-raw,format=RGB ! pngenc snapshot=true ! filesink location="$2"
