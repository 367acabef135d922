#!/bin/sh
# A square, mirrored view of a webcam. CAMERA and DISPLAY_SINK replace the pipeline's two ends.
set -euf

# shellcheck disable=SC2086 # each of the variables holds several words
exec gst-launch-1.0 -q ${CAMERA:-v4l2src device=${1:-/dev/video0}} ! decodebin \
  ! fusedcropresize width=480 height=480 fit=cover video-direction=horiz \
  ! fusedconvert ! video/x-raw,format=BGRx ! ${DISPLAY_SINK:-autovideosink}
