#!/bin/sh
# A photographed page, flat and upright as A4. The corners go clockwise from its top left.
set -eu
: "${3:?usage: $0 PHOTO PAGE.png x0,y0,x1,y1,x2,y2,x3,y3}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedwarp quads="<<$3>>" width=840 height=1188 method=bicubic antialias=true \
  ! fusedconvert ! video/x-raw,format=RGB ! pngenc snapshot=true ! filesink location="$2"
