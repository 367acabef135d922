#!/bin/sh
# A fisheye camera's first frame with straight lines, from what cv2.fisheye.calibrate() gave.
# Shorter focal lengths in the last argument show more of the scene.
set -eu
: "${4:?usage: $0 PHOTO-OR-VIDEO STRAIGHT.png fx,fy,cx,cy k1,k2,k3,k4 [fx,fy,cx,cy]}"

exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedwarp lens=fisheye camera-matrix="<$3>" distortion="<$4>" new-camera-matrix="<${5:-$3}>" \
  ! fusedconvert ! video/x-raw,format=RGB ! pngenc snapshot=true ! filesink location="$2"
